//! Traces: what one region did along the paths that were recorded from its start, through calls.
//!
//! A trace is a tree of frames. Its root has its function's own feedback. Every other frame has feedback of its own, so a
//! callee is compiled for what this chain of calls gives it, whatever its other callers do. A side trace only adds to the
//! tree. Any thread may record, and as with all feedback every access is relaxed.

use crate::feedback::Site;
use crate::{Function, Label};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// The most frames in one trace, besides its root.
const FRAME_LIMIT: u8 = 64;

#[derive(Default)]
pub struct Trace {
    pub callees: Callees,
    frames: AtomicU8,
    /// The recordings in a row that have shown nothing new.
    quiet_recordings: AtomicU8,
    aborts: AtomicU8,
}

/// The calls that were followed from one frame, as a list that only grows.
#[derive(Default)]
pub struct Callees(OnceLock<Box<Callee>>);

pub struct Callee {
    /// The caller's `Call`.
    pub label: Label,
    pub function: &'static Function,
    sites: Box<[Site]>,
    callees: Callees,
    next: Callees,
}

/// What is known of one frame of a region.
#[derive(Clone, Copy)]
pub struct Feedback {
    pub sites: &'static [Site],
    /// `None` outside a trace.
    pub callees: Option<&'static Callees>,
}

/// Why a recording was cut short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abort {
    TooLong,
    /// An exception, or the exit of an inner loop's code, led out of the frames that were being followed.
    LeftFrames,
}

impl Abort {
    pub fn name(self) -> &'static str {
        match self {
            Self::TooLong => "too long",
            Self::LeftFrames => "left its frames",
        }
    }
}

impl Callees {
    pub fn iter(&self) -> impl Iterator<Item = &Callee> {
        std::iter::successors(self.0.get(), |callee| callee.next.0.get()).map(|callee| &**callee)
    }
}

impl Callee {
    pub fn feedback(&'static self) -> Feedback {
        Feedback { sites: &self.sites, callees: Some(&self.callees) }
    }
}

impl Feedback {
    /// What is known of a function when this frame calls it at a label.
    pub fn of_callee(self, label: Label, function: &'static Function) -> Option<Self> {
        match self.callees {
            Some(callees) => {
                callees.iter().find(|it| it.label == label && it.function == function).map(Callee::feedback)
            }
            None => function.sites().map(|sites| Self { sites, callees: None }),
        }
    }
}

impl Trace {
    /// The frame for a call that is being recorded, which is added if there is room.
    pub fn follow(&self, caller: Feedback, label: Label, function: &'static Function) -> Option<Feedback> {
        let mut list = caller.callees?;
        loop {
            if list.0.get().is_none() && self.frames.load(Relaxed) >= FRAME_LIMIT {
                return None;
            }
            let callee = list.0.get_or_init(|| {
                self.frames.fetch_add(1, Relaxed);
                let (sites, (callees, next)) = (Site::all_of(function.code), Default::default());
                Box::new(Callee { label, function, sites, callees, next })
            });
            if callee.label == label && callee.function == function {
                return Some(callee.feedback());
            }
            list = &callee.next;
        }
    }

    /// Counts a whole recording, and gives the number of those in a row that have shown nothing new.
    pub fn note_recording(&self, is_new: bool) -> u8 {
        let quiet = if is_new { 0 } else { self.quiet_recordings.load(Relaxed).saturating_add(1) };
        self.quiet_recordings.store(quiet, Relaxed);
        quiet
    }

    pub fn aborts(&self) -> u8 {
        self.aborts.load(Relaxed)
    }

    pub fn note_abort(&self) -> u8 {
        self.aborts.store(self.aborts().saturating_add(1), Relaxed);
        self.aborts()
    }
}
