//! The cycle collector.
//!
//! Every cycle passes through an object or a reference cell, and the heap can list both. So a collection counts the
//! pointers that each container gets from other containers; one with more owners than that is held from outside, and
//! whatever such containers do not reach is garbage. Releasing a value thus needs no barrier, in native code either.
//! A collection costs time in proportion to the live heap, so the next one waits until as much has been allocated.
#![allow(unsafe_code)]

use super::{Heap, RUN_BYTES, checks, heap};
use crate::{Array, Object, Ref, Value, View};
use hathi_shared::layout::{ArrayKind, ObjectFlags, RefCell};
use hathi_shared::{RawValue, Tag};
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

const MIN_OBJECTS_BETWEEN: usize = 10_000;
const LISTED: u32 = 1 << 31;
const REACHED: u32 = u32::MAX;

/// When cycles are collected, and what that has come to.
pub struct Schedule {
    pub enabled: bool,
    pub due: bool,
    pub running: bool,
    pub at_objects: usize,
    pub at_bytes: usize,
    min_bytes: usize,
    pub runs: usize,
    pub collected: usize,
    pub started: Instant,
    pub spent: Duration,
}

impl Schedule {
    pub(crate) fn new(min_bytes: usize) -> Self {
        let at_objects = MIN_OBJECTS_BETWEEN;
        Self {
            enabled: true,
            due: false,
            running: false,
            at_objects,
            at_bytes: min_bytes,
            min_bytes,
            runs: 0,
            collected: 0,
            started: Instant::now(),
            spent: Duration::ZERO,
        }
    }
}

impl Heap {
    pub(super) fn request_collection(&mut self) {
        if self.collection.enabled && !self.collection.running {
            self.collection.due = true;
            self.interrupt();
        }
    }
}

/// Is shown each value that a native object owns, once for each count that it holds.
pub struct Tracer<'a>(&'a mut dyn FnMut(RawValue, Option<u32>));

impl Tracer<'_> {
    pub fn value(&mut self, value: &Value) {
        (self.0)(value.raw(), None);
    }

    /// A value that its owner keeps alive only while the object with the id `key` lives.
    pub fn weak_entry(&mut self, key: u32, value: &Value) {
        (self.0)(value.raw(), Some(key));
    }

    pub fn array(&mut self, array: &Array) {
        (self.0)(array.peek().raw(), None);
    }

    pub fn object(&mut self, object: &Object) {
        (self.0)(object.peek().raw(), None);
    }
}

/// An array, object or reference cell. All start with a count and a mark, which is zero between collections.
#[derive(Clone, Copy)]
struct Node(RawValue);

impl Node {
    #[inline(always)]
    fn of(raw: RawValue) -> Option<Self> {
        let node = Self(raw);
        let can_be_in_cycle = match node.value().view() {
            View::Array(array) => !array.is_immortal() && array.kind() as u8 >= ArrayKind::Values as u8,
            View::Object(_) | View::Ref(_) => true,
            _ => false,
        };
        can_be_in_cycle.then_some(node)
    }

    #[inline(always)]
    fn value(self) -> ManuallyDrop<Value> {
        // SAFETY: nothing is freed while nodes exist, and this copy is never dropped.
        ManuallyDrop::new(unsafe { Value::from_raw(self.0) })
    }

    #[inline(always)]
    fn mark(self) -> &'static mut u32 {
        // SAFETY: the mark follows the count, and only the collector touches it.
        unsafe { &mut *(self.0.bits as *mut u32).add(1) }
    }

    #[inline(always)]
    fn for_each_child(self, mut visit: impl FnMut(Node, Option<u32>)) {
        let mut child = |raw, key| Self::of(raw).map_or((), |node| visit(node, key));
        match self.value().view() {
            View::Array(array) => array.values_with_refs().for_each(|value| child(value.raw(), None)),
            View::Object(object) => {
                object.slots().iter().for_each(|value| child(value.raw(), None));
                if let Some(extra) = object.extra() {
                    extra.trace(&mut Tracer(&mut child));
                }
            }
            View::Ref(reference) => child(reference.value().raw(), None),
            _ => {}
        }
    }
}

fn objects_and_cells() -> Vec<Node> {
    let heap = heap();
    let objects = (1..heap.id_limit()).filter_map(|id| heap.object(id));
    let mut nodes: Vec<_> = objects.map(|object| Node(RawValue { bits: object as u64, tag: Tag::Object })).collect();
    let cells =
        heap.ref_runs.iter().flat_map(|&run| (0..RUN_BYTES / size_of::<RefCell>()).map(move |i| run.wrapping_add(i)));
    // SAFETY: a run holds only cells, and a free cell's value is `Undef`.
    let live = cells.filter(|&cell| unsafe { (*cell).value.tag } != Tag::Undef);
    nodes.extend(live.map(|cell| Node(RawValue { bits: cell as u64, tag: Tag::Ref })));
    nodes
}

fn is_reached(id: u32) -> bool {
    heap()
        .object(id as usize)
        .is_none_or(|object| *Node(RawValue { bits: object as u64, tag: Tag::Object }).mark() == REACHED)
}

/// Finds what only cycles keep alive, and plans the next collection.
pub(crate) fn find_garbage() -> Vec<Value> {
    let mut nodes = objects_and_cells();
    nodes.iter().for_each(|node| *node.mark() = LISTED);
    let mut next = 0;
    while let Some(&node) = nodes.get(next) {
        next += 1;
        node.for_each_child(|child, _| {
            if *child.mark() == 0 {
                nodes.push(child);
            }
            *child.mark() = (*child.mark() | LISTED) + 1;
        });
    }

    if checks::ENABLED {
        let is_covered = |node: &Node| *node.mark() - LISTED <= node.value().refcount();
        assert!(nodes.iter().all(is_covered), "a value has more owners than its count says");
    }

    let mut work = 0;
    let mut pending = Vec::new();
    // The values of weak maps, by the id of a key that is not reached yet.
    let mut awaiting = foldhash::HashMap::<u32, Vec<Node>>::default();
    for &root in &nodes {
        if *root.mark() == REACHED || *root.mark() - LISTED == root.value().refcount() {
            continue;
        }
        *root.mark() = REACHED;
        pending.push(root);
        while let Some(node) = pending.pop() {
            work += 1 + node.value().as_array().map_or(0, |array| array.len() / 8);
            let mut reach = |child: Node| {
                if std::mem::replace(child.mark(), REACHED) != REACHED {
                    pending.push(child);
                }
            };
            if !awaiting.is_empty()
                && let Some(values) = node.value().as_object().and_then(|key| awaiting.remove(&key.id()))
            {
                values.into_iter().for_each(&mut reach);
            }
            node.for_each_child(|child, key| match key.filter(|&key| !is_reached(key)) {
                Some(key) => awaiting.entry(key).or_default().push(child),
                None => reach(child),
            });
        }
    }

    let live_objects = nodes.iter().filter(|node| node.0.tag == Tag::Object && *node.mark() == REACHED).count();
    heap().collection.at_objects = live_objects + MIN_OBJECTS_BETWEEN.max(work);
    nodes.retain(|node| std::mem::take(node.mark()) != REACHED);
    nodes.into_iter().map(|node| Value::clone(&node.value())).collect()
}

/// Breaks the cycles of garbage whose destructors have run.
pub(crate) fn free_garbage(garbage: Vec<Value>) {
    for value in &garbage {
        match value.view() {
            View::Object(object) => object.empty(),
            View::Ref(reference) => drop(reference.replace(Value::NULL)),
            _ => {}
        }
    }
    drop(garbage);
    let heap = heap();
    // Leave room below the limit, so that garbage alone never exhausts it.
    let headroom = heap.limit.saturating_sub(heap.state.used) / 2;
    heap.collection.at_bytes =
        heap.state.used + heap.state.used.max(heap.collection.min_bytes).min(headroom.max(1 << 20));
}

/// Empties every object and reference cell.
pub(super) fn break_all_cycles() {
    free_garbage(objects_and_cells().into_iter().map(|node| Value::clone(&node.value())).collect());
}

/// Drops everything in the heap that owns Rust memory or a handle of the system.
pub(super) fn finalize_all() {
    Object::for_each_live(|object| object.set_flags(object.flags() - ObjectFlags::DESTRUCTS));
    drop(std::mem::take(&mut heap().doomed));
    Object::for_each_live(|object| object.drop_extra());
    for node in objects_and_cells() {
        node.value().as_reference().map(Ref::forget_types);
    }
    crate::value::ResourceTable::close_all();
}
