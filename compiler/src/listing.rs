//! A job's input as text: the ops of its frames, each with whether it has run and the types that it saw.

use crate::seen_types::SeenTypes;
use hathi_shared::job::Job;
use hathi_shared::trace::{Callees, Feedback};
use hathi_shared::{Function, Label};
use std::fmt;

pub struct Listing<'a>(pub &'a Job);

impl fmt::Display for Listing<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_frame(out, self.0.region.function, self.0.region.feedback(self.0.trace), 0)
    }
}

/// In a trace, each call that was followed has its callee's ops indented below it.
fn write_frame(out: &mut fmt::Formatter<'_>, function: &Function, feedback: Feedback, indent: usize) -> fmt::Result {
    writeln!(out, "{:indent$}{function}:", "")?;
    for (label, (op, site)) in function.code.ops.iter().zip(feedback.sites).enumerate() {
        let (mark, line) = (if site.has_run() { '*' } else { ' ' }, function.code.lines[label]);
        writeln!(out, "{:indent$}{mark}{label:4}  line {line}  {op:?}  {}", "", SeenTypes::at(site))?;
        let callees = feedback.callees.into_iter().flat_map(Callees::iter);
        for callee in callees.filter(|callee| callee.label == label as Label) {
            write_frame(out, callee.function, callee.feedback(), indent + 4)?;
        }
    }
    Ok(())
}
