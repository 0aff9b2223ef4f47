//! Events at chosen times, and what they add up to.

use crate::Summary;
use crate::record::Record;
use crate::state::{MOST_ROWS, MOST_SECONDS, State};
use std::time::Duration;

fn event(name: &'static str, line: u64) -> Record {
    let (function, kind, file) = ("f".into(), "function".into(), "/a.php".into());
    Record { name, line, function, kind, file, region: "f".into(), ..Record::default() }
}

fn exits(line: u64, reason: &str, until: u64) -> impl Iterator<Item = Record> {
    (0..=until.ilog2()).map(move |power| {
        let types = if power == 0 { "string,int" } else { "string,int|float" };
        Record { count: 1 << power, reason: reason.into(), types: types.into(), ..event("exit", line) }
    })
}

fn state(records: impl IntoIterator<Item = Record>) -> State {
    let mut state = State::default();
    records.into_iter().for_each(|record| state.add(&record, Duration::ZERO));
    state
}

/// The lines of the report that follow its heading for findings.
fn findings(state: &mut State, seconds: u64) -> Vec<String> {
    let report = Summary::of(state, &[], Duration::from_secs(seconds)).to_string();
    report.lines().skip_while(|line| *line != "Findings").skip(1).map(|line| line.trim().into()).collect()
}

#[test]
fn exits_are_findings_unless_they_are_few_or_part_of_warm_up() {
    let mut state = state(exits(3, "type", 16384).chain(exits(4, "class", 4)).chain(exits(5, "cold", 16)));
    let text = "This line of f left native code at least 16384 times, because it expected int and saw float.";
    assert_eq!(findings(&mut state, 0), [format!("/a.php:3: problem: {text}")]);
}

#[test]
fn the_types_of_different_ops_on_a_line_are_not_compared() {
    let exit = |(op, count, types): (u64, u64, &str)| Record {
        op,
        count,
        reason: "type".into(),
        types: types.into(),
        ..event("exit", 3)
    };
    let reports = [(4, 1, "array,int"), (6, 1, "int,int"), (4, 2, "array,int|string"), (6, 2, "int,int|float")];
    assert!(findings(&mut state(reports.map(exit)), 0)[0].ends_with("it expected int and saw string."));
}

#[test]
fn a_recompile_loop_names_the_line_that_fails_most() {
    let installed = |generation| Record { generation, ..event("installed", 2) };
    let mut state = state((1..=4).map(installed).chain(exits(3, "class", 2)).chain(exits(7, "range", 4)));
    assert!(findings(&mut state, 0).is_empty());
    state.add(&installed(5), Duration::ZERO);
    let text = "The function f was compiled 5 times, as its guards kept failing. Line 7 of f failed most, because an \
                integer overflowed or left its range.";
    assert_eq!(findings(&mut state, 0), [format!("/a.php:2: problem: {text}")]);
}

#[test]
fn a_queue_is_stalled_only_while_a_job_waits_long() {
    let mut state = state([event("queued", 2)]);
    assert!(findings(&mut state, 0).is_empty());
    assert!(findings(&mut state, 3)[0].starts_with("/a.php:2: problem: The function f has waited 3.0 s"));
    state.add(&event("compiling", 2), Duration::from_secs(3));
    assert!(findings(&mut state, 9).is_empty());
    state.add(&event("queued", 6), Duration::from_secs(9));
    state.add(&event("cancelled", 6), Duration::from_secs(11));
    assert!(findings(&mut state, 20)[0].starts_with("/a.php:6: problem: The function f has waited 2.0 s"));
}

#[test]
fn evictions_and_failures_are_problems() {
    let failed = Record { reason: "too large".into(), ..event("failed", 9) };
    let mut state = state([event("evicted", 2), event("evicted", 4), event("evicted", 4), failed]);
    let full = "/a.php:4: problem: Code memory is full: 3 evictions made room. The function f was evicted 2 times. \
                Raise opcache.jit_buffer_size.";
    let failure = "/a.php:9: problem: The function f is hot, but could not be compiled: too large.";
    assert_eq!(findings(&mut state, 0), [full, failure]);
}

#[test]
fn samples_are_native_only_inside_live_code() {
    let code = |name| Record { address: 100, bytes: 10, ..event(name, 2) };
    let mut state = state([code("installed"), code("retired")]);
    [99, 100, 109, 110].into_iter().for_each(|address| state.add_sample(address, Duration::ZERO));
    assert_eq!(state.totals.retired_bytes, 10);
    state.add(&code("freed"), Duration::ZERO);
    state.add_sample(105, Duration::ZERO);
    assert_eq!((state.totals.samples, state.totals.native_samples, state.regions[0].samples), (5, 2, 2));
    assert_eq!(state.totals.retired_bytes, 0);
}

#[test]
fn tables_are_bounded_and_say_what_they_lack() {
    let mut state =
        state((0..MOST_ROWS as u64 + 3).flat_map(|line| exits(line, "cold", 1).chain([event("hot", line)])));
    assert_eq!(findings(&mut state, 1 << 40), ["note: The tables lack 6 events, for want of room."]);
    assert_eq!([state.regions.len(), state.exits.len()], [MOST_ROWS; 2]);
    assert_eq!(state.timeline.len() as u64, MOST_SECONDS);
    let metrics = crate::metrics::render(&state, &[]);
    assert!(metrics.contains("hathi_jit_reported_exits_total{reason=\"cold\"} 4099\n"), "{metrics}");
}
