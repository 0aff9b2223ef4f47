//! The state of a JIT at one moment, for the page and for the terminal.

use crate::findings::{self, Finding, Severity};
use crate::region::{Place, Region};
use crate::state::{Exit, Second, State, Totals};
use crate::workers::Worker;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

const MOST_LISTED: usize = 500;
const MOST_REPORTED: usize = 5;
/// Warm-up is over once no job has come or finished for this long.
const QUIET: Duration = Duration::from_secs(2);
/// Fewer samples than this say too little about shares of time.
const ENOUGH_SAMPLES: u64 = 20;

/// An engine's own figures, by name.
pub type Counters = BTreeMap<&'static str, u64>;

/// What a JIT has done so far. It displays as a report, and serialises as the dashboard's data.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    seconds: f64,
    headline: String,
    findings: Vec<Finding>,
    counters: Counters,
    totals: Totals,
    queue_depth: usize,
    workers: Vec<Worker>,
    interpreted: Vec<Interpreted>,
    regions: Vec<Region>,
    exits: Vec<Exit>,
    timeline: Vec<Second>,
}

/// A hot region that has no native code in use.
#[derive(Clone, Debug, Serialize)]
struct Interpreted {
    #[serde(flatten)]
    place: Place,
    kind: String,
    why: String,
}

fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

fn interpreted(state: &State) -> Vec<Interpreted> {
    let mut all: Vec<_> = state.regions.iter().filter_map(|region| Some((region.why_interpreted()?, region))).collect();
    all.sort_by_key(|((rank, _), _)| *rank);
    let listed = all.into_iter().take(MOST_LISTED);
    listed
        .map(|((_, why), region)| Interpreted { place: region.place.clone(), kind: region.kind.clone(), why })
        .collect()
}

fn headline(state: &State, now: Duration) -> String {
    let warm_up = match state.last_job {
        None => "Nothing has been submitted for compiling.".into(),
        Some(_) if !state.waiting.is_empty() => {
            format!("Warm-up is not over, with {} in the queue.", counted(state.waiting.len() as u64, "job"))
        }
        Some(last) if now.saturating_sub(last) >= QUIET => format!("Warm-up ended after {:.2} s.", last.as_secs_f64()),
        Some(last) => format!("The JIT was last busy after {:.2} s.", last.as_secs_f64()),
    };
    match state.totals {
        Totals { samples: samples @ ENOUGH_SAMPLES.., native_samples, .. } => {
            format!("{}% of CPU time was in native code. {warm_up}", native_samples * 100 / samples)
        }
        _ => warm_up,
    }
}

fn first<'a, T: Clone + 'a, K: Ord>(rows: impl Iterator<Item = &'a T>, weight: impl Fn(&T) -> K) -> Vec<T> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|row| Reverse(weight(row)));
    rows.into_iter().take(MOST_LISTED).cloned().collect()
}

impl Summary {
    pub(crate) fn of(state: &mut State, counters: &[(&'static str, u64)], now: Duration) -> Self {
        state.second(now);
        let counters = counters.iter().copied().collect();
        Self {
            seconds: now.as_secs_f64(),
            headline: headline(state, now),
            findings: findings::find(state, &counters, now),
            counters,
            totals: state.totals.clone(),
            queue_depth: state.waiting.len(),
            workers: state.workers.at(now),
            interpreted: interpreted(state),
            regions: first(state.regions.iter(), |region| (region.samples, region.compile_us)),
            exits: first(state.exits.values(), |exit| exit.count),
            timeline: state.timeline.iter().copied().collect(),
        }
    }

    /// Problems come first.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (totals, count) = (&self.totals, |name| self.counters.get(name).copied().unwrap_or(0));
        let mean_ms = |micros: u64, count: u64| micros as f64 / 1e3 / count.max(1) as f64;
        writeln!(out, "JIT report after {:.2} s\n  {}", self.seconds, self.headline)?;
        writeln!(
            out,
            "  Jobs: {} installed, {} stale, {} dropped, {} failed; on average {:.1} ms waiting and {:.1} ms compiling.",
            totals.installed,
            totals.stale,
            count("jobs_dropped"),
            count("jobs_failed"),
            mean_ms(totals.waited_us, totals.started),
            mean_ms(totals.compile_us, totals.installed),
        )?;
        write!(out, "  Queue: at most {}", counted(totals.deepest_queue as u64, "job"))?;
        for (number, worker) in (1..).zip(&self.workers) {
            write!(out, "; worker {number} was busy {:.1}% of the time", worker.busy_us as f64 / 1e4 / self.seconds)?;
        }
        writeln!(out, ".")?;
        let (live, retired, freed) = (count("code_bytes_live"), totals.retired_bytes, count("code_bytes_freed"));
        let exits = counted(count("side_exits"), "exit");
        writeln!(out, "  Code: {live} bytes held, {retired} of them retired, and {freed} freed; {exits}.")?;
        if totals.samples >= ENOUGH_SAMPLES && totals.native_samples > 0 {
            writeln!(out, "Busiest native code")?;
            for region in self.regions.iter().filter(|region| region.samples > 0).take(MOST_REPORTED) {
                let (share, place) = (region.samples * 100 / totals.samples, &region.place);
                writeln!(out, "  {share:>3}%  {} ({})  {}:{}", place.function, region.form(), place.file, place.line)?;
            }
        }
        if !self.interpreted.is_empty() {
            writeln!(out, "Hot, but interpreted")?;
            for Interpreted { place, kind, why } in self.interpreted.iter().take(MOST_REPORTED) {
                writeln!(out, "  {}:{}: {} ({kind}): {why}.", place.file, place.line, place.function)?;
            }
            if self.interpreted.len() > MOST_REPORTED {
                writeln!(out, "  The dashboard lists more.")?;
            }
        }
        writeln!(out, "{}", if self.findings.is_empty() { "No findings." } else { "Findings" })?;
        self.findings.iter().try_for_each(|finding| {
            let severity = if finding.severity == Severity::Problem { "problem" } else { "note" };
            let place = finding.place.as_ref().map_or_else(String::new, |(file, line)| format!("{file}:{line}: "));
            writeln!(out, "  {place}{severity}: {}", finding.text)
        })
    }
}
