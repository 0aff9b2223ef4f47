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

fn list_of(array: &Array) -> Option<&'static mut Bookmarks> {
    Some(&mut heap().bookmarks.lists[array.header().bookmarks.checked_sub(1)? as usize])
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
                self.header_mut().bookmarks = heap().bookmarks.lists.insert(list) as u32 + 1;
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
        #[cold]
        fn remove(key: u32) {
            heap().bookmarks.lists.remove(key as usize - 1);
        }
        if self.has_bookmarks() {
            // SAFETY: nobody else has the array.
            remove(std::mem::take(unsafe { &mut self.0.as_mut().bookmarks }));
        }
    }

    #[cold]
    pub(super) fn copy_bookmarks(&mut self, source: &Self) {
        let mut list = source.moved_bookmarks(|position| position);
        list.iter_mut().for_each(|mark| mark.role = Role::Copy);
        self.set_bookmarks(list);
    }

    /// After the array has lost its last positions, so that walks meet what is appended.
    #[cold]
    pub(super) fn clamp_bookmarks(&mut self) {
        list_of(self).into_iter().flatten().for_each(|mark| mark.position = mark.position.min(self.end()));
    }

    /// Gives the walk a new bookmark, and so voids those that other arrays have for it. `walk` must not move.
    pub fn start_walk(&mut self, walk: &mut Value, position: usize) {
        let table = &mut heap().bookmarks;
        table.last_id = table.last_id.wrapping_add(1);
        let (id, owner) = (table.last_id, std::ptr::from_mut(walk).addr());
        let mut list = self.moved_bookmarks(|position| position);
        list.retain(|mark| mark.owner != owner);
        list.push(Bookmark { id, owner, position, role: Role::Current });
        self.set_bookmarks(list);
        *walk = (i64::from(id) << 32).into();
    }

    /// The position of the walk's next element.
    #[inline]
    pub fn step_walk(&mut self, walk: &mut Value) -> Option<usize> {
        let (id, reached) = walk.as_int().map(|bits| ((bits >> 32) as u32, bits as u32 as usize))?;
        let bookmark_in = |array: &Self| list_of(array)?.iter_mut().find(|mark| mark.id == id);
        let mark = match bookmark_in(self) {
            Some(mark) if mark.role == Role::Current && self.is_unique() => mark,
            Some(mark) if mark.role != Role::Copy => {
                let was_twin = std::mem::replace(&mut mark.role, Role::Twin) == Role::Twin;
                self.separate();
                let mark = bookmark_in(self)?;
                (mark.role, mark.position) = (Role::Current, if was_twin { reached } else { mark.position });
                mark
            }
            copied => {
                self.start_walk(walk, copied.map_or(self.cursor(), |mark| mark.position));
                return self.step_walk(walk);
            }
        };
        let Some(position) = self.position_from(mark.position) else {
            let mut list = self.moved_bookmarks(|position| position);
            list.retain(|mark| mark.id != id);
            self.set_bookmarks(list);
            return None;
        };
        mark.position = position + 1;
        *walk = (i64::from(id) << 32 | mark.position as i64).into();
        Some(position)
    }
}
