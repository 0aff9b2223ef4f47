//! What the events say of one region.

use crate::record::Record;
use crate::summary::counted;
use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub file: String,
    pub line: u64,
    pub function: String,
}

impl Place {
    pub fn of(record: &Record) -> Self {
        Self { file: record.file.clone(), line: record.line, function: record.function.clone() }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Region {
    #[serde(flatten)]
    pub place: Place,
    pub kind: String,
    /// Whether its latest code is a trace.
    pub trace: bool,
    /// `native`, or the name of the event that has left it without code.
    pub status: &'static str,
    /// Why a job for it failed.
    pub failure: Option<String>,
    /// Why it is no longer traced.
    pub blacklisting: Option<String>,
    pub compilations: u64,
    pub generation: u64,
    pub evictions: u64,
    pub inlined: u64,
    pub bytes: u64,
    pub waited_us: u64,
    pub compile_us: u64,
    pub samples: u64,
}

impl Region {
    pub fn new(record: &Record) -> Self {
        Self { place: Place::of(record), kind: record.kind.clone(), status: "hot", ..Self::default() }
    }

    pub fn add(&mut self, record: &Record) {
        self.waited_us += record.waited_us;
        self.compile_us += record.compile_us;
        match record.name {
            "installed" => {
                self.compilations += 1;
                (self.trace, self.generation) = (record.trace, record.generation);
                (self.inlined, self.bytes) = (record.inlined, record.bytes);
            }
            "failed" => self.failure = Some(record.reason.clone()),
            "blacklisted" => self.blacklisting = Some(record.reason.clone()),
            "evicted" => (self.bytes, self.evictions) = (0, self.evictions + 1),
            _ => {}
        }
        self.status = match (self.status, record.name) {
            (_, "installed" | "relinked") => "native",
            (_, "unlinked" | "evicted") => record.name,
            // Code stays in use while its successor is on the way, and if that never comes.
            ("native", _) => return,
            (_, "queued" | "compiling" | "failed" | "stale" | "cancelled") => record.name,
            // The notes of a script's thread have their own mailbox, so a later job may have passed them.
            ("queued" | "compiling" | "failed", _) => return,
            (_, "dropped" | "aborted" | "blacklisted") => record.name,
            _ => return,
        };
    }

    /// Such as `loop`, or `loop trace`.
    pub fn form(&self) -> String {
        format!("{}{}", self.kind, if self.trace { " trace" } else { "" })
    }

    /// The start of a sentence about it.
    pub fn subject(&self) -> String {
        let noun = match &*self.kind {
            "loop" => "loop in",
            "resume" => "generator",
            _ => "function",
        };
        format!("The {}{noun} {}", if self.trace { "trace of the " } else { "" }, self.place.function)
    }

    /// Why it runs in the interpreter, if it does although it is hot. The earlier in this list, the more it matters.
    pub fn why_interpreted(&self) -> Option<(u8, String)> {
        Some(match self.status {
            "failed" => (0, format!("it could not be compiled: {}", self.failure.as_ref()?)),
            "blacklisted" => (1, format!("its trace was blacklisted: {}", self.abort()?)),
            // Code that is evicted once has shown only that it was cold.
            "evicted" if self.evictions > 1 => (2, format!("its code was evicted {}", counted(self.evictions, "time"))),
            "dropped" => (3, "it found the queue full".into()),
            "queued" => (4, "it is waiting for a compiler".into()),
            "cancelled" => (4, "it was still waiting for a compiler at the end".into()),
            "aborted" => (5, "the recording of its trace was cut short, and will be tried again".into()),
            "compiling" => (6, "it is being compiled".into()),
            _ => return None,
        })
    }

    /// What cut its last recording short, if it was blacklisted.
    pub fn abort(&self) -> Option<&str> {
        self.blacklisting.as_deref().map(|reason| match reason {
            "too long" => "its path is too long to record",
            "left its frames" => "an exception or an inner loop's exit keeps leading out of the recording",
            other => other,
        })
    }
}
