//! The `tracing` events of a job's life. Only the service's own threads emit them, so a subscriber never delays a script.

use hathi_shared::job::RegionId;
use hathi_shared::snapshot::{ExitReason, Snapshot};
use hathi_shared::{Function, Label};

/// How many exits may wait to be reported.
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

pub fn wants_exits() -> bool {
    tracing::Level::DEBUG <= tracing::level_filters::LevelFilter::current()
}

/// A guard that has failed, as a VM thread reports it.
pub struct Exit {
    region: RegionId,
    function: &'static Function,
    label: Label,
    reason: ExitReason,
    count: u32,
}

impl Exit {
    pub fn of(exit: &Snapshot, count: u32) -> Self {
        Self { region: exit.region, function: exit.frame.function, label: exit.frame.label, reason: exit.reason, count }
    }

    pub fn emit(&self) {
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
            "exit"
        );
    }
}
