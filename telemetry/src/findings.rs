//! What holds the JIT back, in sentences.

use crate::region::Place;
use crate::state::{Exit, State};
use crate::summary::{Counters, counted};
use serde::Serialize;
use std::cmp::Reverse;
use std::time::Duration;

const MOST_OF_A_KIND: usize = 5;
const STALL: Duration = Duration::from_secs(1);
const RECOMPILE_LOOP: u64 = 5;
/// A guard that fails often enough to have its region recompiled reports at least this.
const NOTABLE_EXITS: u64 = 8;
/// Fewer are taken even while a region is being compiled again.
const COSTLY_EXITS: u64 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Problem,
    Note,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    pub severity: Severity,
    /// A fixed name, such as `recompile-loop`.
    pub kind: &'static str,
    /// The file and line.
    pub place: Option<(String, u64)>,
    pub text: String,
}

fn finding(severity: Severity, kind: &'static str, place: Option<&Place>, text: String) -> Finding {
    Finding { severity, kind, place: place.map(|place| (place.file.clone(), place.line)), text }
}

/// The few that weigh most, of those that reach `least`.
fn heaviest<'a, T>(items: impl IntoIterator<Item = &'a T>, least: u64, weight: impl Fn(&T) -> u64) -> Vec<&'a T> {
    let mut items: Vec<_> = items.into_iter().filter(|item| weight(item) >= least).collect();
    items.sort_by_key(|item| Reverse(weight(item)));
    items.truncate(MOST_OF_A_KIND);
    items
}

fn cause(exit: &Exit) -> String {
    match &*exit.reason {
        "type" if !exit.seen.is_empty() => return format!("it expected {} and saw {}", exit.expected, exit.seen),
        "type" => "a value had another type than before",
        "cold" => "it had never run when it was compiled",
        "class" => "an object had another class than before",
        "callee" => "it called another function than before",
        "layout" => "an array was stored in another way than before",
        "missing" => "an element or property did not exist",
        "range" => "an integer overflowed or left its range",
        "binding" => "a name meant something else in this request",
        "effect" => "it had a diagnostic to raise or other PHP to run",
        "interrupt" => "it had destructors to run",
        other => return format!("of a guard of the kind \"{other}\""),
    }
    .into()
}

fn exits(state: &State) -> impl Iterator<Item = Finding> {
    // Every program reaches new lines as it warms up.
    let least = |exit: &Exit| if exit.reason == "cold" { COSTLY_EXITS } else { NOTABLE_EXITS };
    let notable = state.exits.values().filter(|exit| exit.count >= least(exit) || !exit.seen.is_empty());
    heaviest(notable, 0, |exit| exit.count).into_iter().map(|exit| {
        let severity = if exit.count >= COSTLY_EXITS { Severity::Problem } else { Severity::Note };
        let kind = if exit.reason == "type" { "unstable-type" } else { "exits" };
        let (function, count, cause) = (&exit.place.function, counted(exit.count, "time"), cause(exit));
        let text = format!("This line of {function} left native code at least {count}, because {cause}.");
        finding(severity, kind, Some(&exit.place), text)
    })
}

fn recompile_loops(state: &State) -> impl Iterator<Item = Finding> {
    heaviest(&state.regions, RECOMPILE_LOOP, |region| region.generation).into_iter().map(|region| {
        let mut text =
            format!("{} was compiled {} times, as its guards kept failing.", region.subject(), region.generation);
        // Names such as `{main}` recur, so a line that was not inlined must be in the region's own file.
        let Place { function, file, .. } = &region.place;
        let is_near = |exit: &&Exit| exit.place.function != *function || exit.place.file == *file;
        let own = state.exits.values().filter(|exit| exit.regions.contains(function)).filter(is_near);
        if let Some(exit) = own.max_by_key(|exit| exit.count) {
            let Place { function, line, .. } = &exit.place;
            text += &format!(" Line {line} of {function} failed most, because {}.", cause(exit));
        }
        finding(Severity::Problem, "recompile-loop", Some(&region.place), text)
    })
}

fn failures(state: &State) -> impl Iterator<Item = Finding> {
    let failures = state.regions.iter().filter_map(|region| {
        let (failure, again) = (region.failure.as_ref()?, if region.compilations > 0 { " again" } else { "" });
        let text = format!("{} is hot, but could not be compiled{again}: {failure}.", region.subject());
        Some(finding(Severity::Problem, "failed", Some(&region.place), text))
    });
    failures.take(MOST_OF_A_KIND)
}

/// Unless only traces are wanted, such a region goes on to be compiled as a function.
fn blacklistings(state: &State) -> impl Iterator<Item = Finding> {
    let blacklistings = state.regions.iter().filter_map(|region| {
        let (severity, outcome) = match region.status {
            "blacklisted" => (Severity::Problem, "It stays interpreted."),
            _ => (Severity::Note, "It is left to the function compiler."),
        };
        let text = format!("{} cannot be traced, because {}. {outcome}", region.subject(), region.abort()?);
        Some(finding(severity, "blacklisted", Some(&region.place), text))
    });
    blacklistings.take(MOST_OF_A_KIND)
}

fn stall(state: &State, now: Duration) -> Option<Finding> {
    let waits = state.waiting.iter().map(|((region, _), queued)| (*region, now.saturating_sub(*queued)));
    let (region, wait) =
        waits.chain(state.abandoned).max_by_key(|(_, wait)| *wait).filter(|(_, wait)| *wait >= STALL)?;
    let region = &state.regions[region];
    let text = format!(
        "{} has waited {:.1} s for a compiler: the queue is stalled, or the compile threads get no CPU.",
        region.subject(),
        wait.as_secs_f64()
    );
    Some(finding(Severity::Problem, "stalled-queue", Some(&region.place), text))
}

fn full_budget(state: &State) -> Option<Finding> {
    let mut text = format!("Code memory is full: {} made room.", counted(state.totals.evicted, "eviction"));
    let thrashing = heaviest(&state.regions, 2, |region| region.evictions).first().copied();
    if let Some(region) = thrashing {
        text += &format!(" {} was evicted {} times.", region.subject(), region.evictions);
    }
    text += " Raise opcache.jit_buffer_size.";
    let place = thrashing.map(|region| &region.place);
    (state.totals.evicted > 0).then(|| finding(Severity::Problem, "code-budget", place, text))
}

fn losses(state: &State, counters: &Counters) -> impl Iterator<Item = Finding> {
    let count = |name| counters.get(name).copied().unwrap_or(0);
    let (dropped, lost) = (count("jobs_dropped"), count("events_lost") + state.totals.untracked);
    let dropped = (dropped > 0).then(|| {
        let text = format!("{} found the queue full. What stays hot is submitted again.", counted(dropped, "job"));
        finding(Severity::Note, "dropped-jobs", None, text)
    });
    let lost = (lost > 0).then(|| {
        let text = format!("The tables lack {}, for want of room.", counted(lost, "event"));
        finding(Severity::Note, "lost-events", None, text)
    });
    dropped.into_iter().chain(lost)
}

/// Problems come first.
pub(crate) fn find(state: &State, counters: &Counters, now: Duration) -> Vec<Finding> {
    let of_the_service = stall(state, now).into_iter().chain(full_budget(state)).chain(failures(state));
    let of_the_code = exits(state).chain(recompile_loops(state)).chain(blacklistings(state));
    let mut findings: Vec<_> = of_the_service.chain(of_the_code).chain(losses(state, counters)).collect();
    findings.sort_by_key(|finding| finding.severity);
    findings
}
