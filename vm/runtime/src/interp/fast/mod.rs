//! Choosing each op's handler.

use super::Handler;
use hathi_shared::{Function, RawValue, Reg};

pub(crate) fn decode(function: &Function, _constants: &[RawValue], label: usize) -> (Handler, [usize; 3], Option<Reg>) {
    let op = &function.code.ops[label];
    (super::control::complete_handler(op), [0; 3], op.results()[0])
}
