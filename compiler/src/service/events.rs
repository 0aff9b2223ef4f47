//! The `tracing` events of a job's life. Only the service's own threads emit them, so a subscriber never delays a script.

use crate::seen_types::SeenTypes;
use hathi_shared::job::RegionId;
use hathi_shared::snapshot::{ExitReason, Snapshot};
use hathi_shared::trace::Abort;
use hathi_shared::{Function, Label};

/// How many notes may wait.
pub const RING_LENGTH: usize = 256;

/// Emits an event about a region, with its name, kind, file and line.
macro_rules! region_event {
    ($level:ident, $region:expr, $name:literal $(, $($fields:tt)+)?) => {{
        let region: hathi_shared::job::RegionId = $region;
        tracing::event!(
            name: $name,
            target: "hathi::jit",
            tracing::Level::$level,
            function = %region.function,
            kind = region.kind(),
            file = %region.function.code.source.file,
            line = region.line(),
            $($($fields)+,)?
            $name
        )
    }};
}

pub(super) use region_event;

pub fn wants_notes() -> bool {
    tracing::Level::DEBUG <= tracing::level_filters::LevelFilter::current()
}

/// What a VM thread leaves for the scheduler to emit.
pub enum Note {
    Exit(Exit),
    /// A job found the mailbox full.
    Dropped(RegionId),
    Aborted(RegionId, Abort),
    Blacklisted(RegionId, Abort),
}

impl Note {
    pub fn emit(&self) {
        match self {
            Self::Exit(exit) => exit.emit(),
            Self::Dropped(region) => region_event!(DEBUG, *region, "dropped"),
            Self::Aborted(region, abort) => region_event!(DEBUG, *region, "aborted", reason = abort.name()),
            Self::Blacklisted(region, abort) => region_event!(DEBUG, *region, "blacklisted", reason = abort.name()),
        }
    }
}

/// A guard that has failed.
pub struct Exit {
    region: RegionId,
    function: &'static Function,
    label: Label,
    reason: ExitReason,
    count: u32,
    types: SeenTypes,
}

impl Exit {
    pub fn of(exit: &Snapshot, count: u32) -> Self {
        Self {
            region: exit.region,
            function: exit.frame.function,
            label: exit.frame.label,
            reason: exit.reason,
            count,
            types: SeenTypes::at(&exit.frame.feedback.sites[exit.frame.label as usize]),
        }
    }

    fn emit(&self) {
        let code = self.function.code;
        tracing::event!(
            name: "exit",
            target: "hathi::jit",
            tracing::Level::DEBUG,
            function = %self.function,
            region = %self.region.function,
            file = %code.source.file,
            line = code.lines[self.label as usize],
            reason = self.reason.name(),
            count = self.count,
            op = self.label,
            types = %self.types,
            "exit"
        );
    }
}
