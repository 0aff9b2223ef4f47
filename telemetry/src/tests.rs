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

/// The lines of the report under one heading.
fn section(state: &mut State, seconds: u64, heading: &str) -> Vec<String> {
    let report = Summary::of(state, &[], Duration::from_secs(seconds)).to_string();
    let rest = report.lines().skip_while(|line| !line.starts_with(heading)).skip(1);
    rest.map_while(|line| Some(line.strip_prefix("  ")?.into())).collect()
}

fn findings(state: &mut State, seconds: u64) -> Vec<String> {
    section(state, seconds, "Findings")
}

#[test]
fn exits_are_findings_unless_they_are_few_or_part_of_warm_up() {
    let mut state = state(exits(3, "type", 16384).chain(exits(4, "class", 4)).chain(exits(5, "cold", 16)));
    let text = "This line of f left native code at least 16,384 times, because it expected int and saw float.";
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
    state
        .add(&Record { region: "caller".into(), count: 1, reason: "range".into(), ..event("exit", 7) }, Duration::ZERO);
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
fn only_hot_code_with_no_code_in_use_is_listed_as_interpreted() {
    let lives: [&[&str]; 8] = [
        &["queued"],
        &["queued", "compiling", "failed"],
        &["installed", "queued", "compiling", "failed"],
        &["queued", "stale"],
        &["installed", "unlinked", "evicted", "retired"],
        &["installed", "evicted", "installed", "evicted", "retired"],
        &["queued", "dropped"],
        &["dropped"],
    ];
    let records = (1..).zip(lives).flat_map(|(line, names)| names.iter().map(move |name| event(name, line)));
    let mut state = state(records.map(|record| Record { reason: "too large".into(), ..record }));
    let expected = [
        "/a.php:2: f (function): it could not be compiled: too large.",
        "/a.php:6: f (function): its code was evicted 2 times.",
        "/a.php:8: f (function): it found the queue full.",
        "/a.php:1: f (function): it is waiting for a compiler.",
        "/a.php:7: f (function): it is waiting for a compiler.",
    ];
    assert_eq!(section(&mut state, 0, "Hot, but interpreted"), expected);
}

#[test]
fn a_blacklisted_trace_is_a_problem_unless_its_region_is_compiled_instead() {
    let blacklisted = |line| Record { reason: "too long".into(), ..event("blacklisted", line) };
    let mut state = state([event("queued", 2), blacklisted(2), event("aborted", 4), blacklisted(4)]);
    let text = "The function f cannot be traced, because its path is too long to record.";
    let expected = [
        format!("/a.php:4: problem: {text} It stays interpreted."),
        format!("/a.php:2: note: {text} It is left to the function compiler."),
    ];
    assert_eq!(findings(&mut state, 0), expected);
}

#[test]
fn a_worker_is_busy_with_finished_failed_and_unfinished_jobs() {
    let by = |worker, name, compile_us| Record { worker, compile_us, ..event(name, 2) };
    let mut state = state([Record { workers: 3, ..event("queued", 2) }, by(1, "compiling", 0)]);
    for record in [by(1, "installed", 500_000), by(1, "compiling", 0), by(1, "failed", 750_000), by(2, "compiling", 0)]
    {
        state.add(&record, Duration::from_secs(6));
    }
    let expected = "Queue: at most 1 job; worker 1 was busy 12.5% of the time; worker 2 was busy 40.0% of the time; \
                    worker 3 was busy 0.0% of the time.";
    assert_eq!(section(&mut state, 10, "JIT report")[2], expected);
    assert!(crate::metrics::render(&state, &[]).contains("hathi_jit_worker_busy_seconds_total{worker=\"1\"} 1.25\n"));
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
