//! Where each *walk* stands: a `foreach` by reference or an `array_walk()`, under which the array may change.
//!
//! The array has a bookmark for the walk, and moves it along with its elements. A copy has the bookmarks too. So a walk
//! that finds another array in its variable goes on if that is a copy, and otherwise starts afresh, as in PHP.
//!
//! The walk itself keeps only an integer: the id of its bookmark, and in the low half the position after its element.

use super::Array;
use crate::Value;
use crate::heap::heap;
use slab::Slab;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The walk is in this array.
    Current,
    /// The array was copied from that one, when the walk stood at the bookmark.
    Copy,
    /// The walk has left this array only because it was shared. PHP would have stayed, so it counts as the same one.
    Twin,
}

#[derive(Clone, Copy)]
pub struct Bookmark {
    id: u32,
    /// The address of the walk's integer. A walk that is broken off leaves its bookmark, until another has that address.
    owner: usize,
    /// Where the search for the next element starts.
    position: usize,
    role: Role,
}

pub type Bookmarks = SmallVec<[Bookmark; 2]>;

#[derive(Default)]
pub(crate) struct BookmarkTable {
    /// An array's header holds its key here, plus one.
    lists: Slab<Bookmarks>,
    last_id: u32,
}

/// Valid until another array gets or loses its list.
#[inline(always)]
fn list_of(array: &Array) -> Option<&'static mut Bookmarks> {
    Some(&mut heap().bookmarks.lists[array.header().bookmarks.checked_sub(1)? as usize])
}

#[inline(always)]
fn bookmark_in(array: &Array, walk: &Value) -> Option<&'static mut Bookmark> {
    let id = (walk.as_int()? >> 32) as u32;
    list_of(array)?.iter_mut().rfind(|mark| mark.id == id)
}

impl Array {
    #[inline(always)]
    pub fn has_bookmarks(&self) -> bool {
        self.header().bookmarks != 0
    }

    /// Its bookmarks, each at the position that `moved` gives for the old one.
    pub fn moved_bookmarks(&self, moved: impl Fn(usize) -> usize) -> Bookmarks {
        let move_one = |mark: &Bookmark| Bookmark { position: moved(mark.position), ..*mark };
        list_of(self).map_or_else(Bookmarks::new, |list| list.iter().map(move_one).collect())
    }

    pub fn set_bookmarks(&mut self, list: Bookmarks) {
        if self.has_bookmarks() || !list.is_empty() {
            self.separate();
            self.forget_bookmarks();
            if !list.is_empty() {
                *self.own_list() = list;
            }
        }
    }

    /// For an array that takes the place of `unsorted`: walks go on after as many elements as they had passed.
    pub fn with_bookmarks_of(mut self, unsorted: &Self) -> Self {
        self.set_bookmarks(unsorted.moved_bookmarks(|position| unsorted.count_before(position)));
        self
    }

    /// Only for an array that nothing shares, or that is being freed.
    #[inline(always)]
    pub(super) fn forget_bookmarks(&mut self) {
        #[inline(never)]
        fn remove(key: u32) {
            heap().bookmarks.lists.remove(key as usize - 1);
        }
        if self.has_bookmarks() {
            // SAFETY: nobody else has the array.
            remove(std::mem::take(unsafe { &mut self.0.as_mut().bookmarks }));
        }
    }

    #[inline(never)]
    pub(super) fn copy_bookmarks(&mut self, source: &Self) {
        // Adding a list may move the others.
        let list = self.own_list();
        list_of(source).into_iter().flatten().for_each(|mark| list.push(Bookmark { role: Role::Copy, ..*mark }));
    }

    /// After the array has lost its last positions, so that walks meet what is appended.
    #[cold]
    pub(super) fn clamp_bookmarks(&mut self) {
        list_of(self).into_iter().flatten().for_each(|mark| mark.position = mark.position.min(self.end()));
    }

    /// Gives the walk a new bookmark, and so voids those that other arrays have for it. `walk` must not move.
    #[inline]
    pub fn start_walk(&mut self, walk: &mut Value, position: usize) {
        self.separate();
        let table = &mut heap().bookmarks;
        table.last_id = table.last_id.wrapping_add(1);
        let (id, owner) = (table.last_id, std::ptr::from_mut(walk).addr());
        let list = self.own_list();
        let mark = Bookmark { id, owner, position, role: Role::Current };
        match list.iter_mut().find(|old| old.owner == owner) {
            Some(old) => *old = mark,
            None => list.push(mark),
        }
        *walk = (i64::from(id) << 32).into();
    }

    /// The position of the walk's next element.
    #[inline(always)]
    pub fn step_walk(&mut self, walk: &mut Value) -> Option<usize> {
        let mark = match bookmark_in(self, walk) {
            Some(mark) if mark.role == Role::Current && self.is_unique() => mark,
            _ => self.resume_walk(walk)?,
        };
        let Some(position) = self.position_from(mark.position) else {
            self.end_walk(mark.id);
            return None;
        };
        mark.position = position + 1;
        *walk = (i64::from(mark.id) << 32 | mark.position as i64).into();
        Some(position)
    }

    /// Makes this the array that the walk is in, and unshared.
    #[cold]
    fn resume_walk(&mut self, walk: &mut Value) -> Option<&'static mut Bookmark> {
        match bookmark_in(self, walk) {
            Some(mark) if mark.role != Role::Copy => {
                let was_twin = std::mem::replace(&mut mark.role, Role::Twin) == Role::Twin;
                self.separate();
                let (mark, reached) = (bookmark_in(self, walk)?, walk.as_int()? as u32 as usize);
                (mark.role, mark.position) = (Role::Current, if was_twin { reached } else { mark.position });
            }
            copied => self.start_walk(walk, copied.map_or(self.cursor(), |mark| mark.position)),
        }
        bookmark_in(self, walk)
    }

    #[inline(never)]
    fn end_walk(&mut self, id: u32) {
        match list_of(self) {
            Some(list) if list.len() > 1 => list.retain(|mark| mark.id != id),
            _ => self.forget_bookmarks(),
        }
    }

    /// The bookmarks of an unshared array, which is about to get some.
    #[inline(always)]
    fn own_list(&mut self) -> &'static mut Bookmarks {
        list_of(self).unwrap_or_else(|| {
            let entry = heap().bookmarks.lists.vacant_entry();
            self.header_mut().bookmarks = entry.key() as u32 + 1;
            entry.insert(Bookmarks::new())
        })
    }
}
