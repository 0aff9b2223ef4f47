//! A request's output.

use super::{Res, Vm};
use std::io::{BufWriter, Write};

pub struct Output {
    sink: BufWriter<Box<dyn Write>>,
}

impl Output {
    pub(super) fn new(sink: Box<dyn Write>) -> Self {
        Self { sink: BufWriter::new(sink) }
    }

    /// Call it before anything else writes to the same place, or waits.
    pub fn flush(&mut self) {
        _ = self.sink.flush();
    }
}

impl Vm {
    pub fn echo(&mut self, bytes: &[u8]) -> Res<()> {
        self.before_effect()?;
        self.output.sink.write_all(bytes).map_err(|_| self.die())
    }
}
