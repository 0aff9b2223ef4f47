//! The report, the dashboard, the trace file and the logs.

use crate::support::{Answer, Client, Folder, Running};
use serde::Deserialize;
use serde_json::Value;
use std::io::{BufRead, BufReader, read_to_string};
use std::net::TcpStream;
use std::path::Path;
use std::process::{ChildStderr, Stdio};
use std::time::{Duration, Instant};

/// Scripts with one problem each, which print `done` and then wait for their input to end.
const PLANTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../telemetry/tests/planted");
/// Line 6 meets a float after it was compiled for integers.
const UNSTABLE: &str = include_str!("../../../telemetry/tests/planted/unstable.php");
/// Only `half` turns hot.
const HALVES: &str = r#"<?php function half($n) { return $n >> 1; }
array_map('half', range(1, 9)); echo "done\n"; fgets(STDIN);"#;
const TOKEN: &str = "0123456789abcdef";

fn folder() -> Folder {
    Folder::with(&[("a.php", UNSTABLE), ("secret.php", "<?php")])
}

/// The status and standard error.
fn run(folder: &Folder, options: &[&str]) -> (i32, String) {
    let output = folder.hathi(&["--jit-test=warm"]).args(options).arg("a.php").stdin(Stdio::null()).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// A script that has done its work, with its dashboard still up.
struct Watched {
    process: Running,
    errors: BufReader<ChildStderr>,
    address: String,
}

impl Watched {
    fn start(folder: &Folder, options: &[&str]) -> Self {
        let mut command = folder.hathi(options);
        command.args(["--dashboard", "0", "a.php"]).env("HATHI_DASHBOARD_TOKEN", TOKEN);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = Running(command.spawn().unwrap());
        let mut errors = BufReader::new(process.0.stderr.take().unwrap());
        let greeting = (&mut errors).lines().next().unwrap().unwrap();
        assert_eq!(BufReader::new(process.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap(), "done");
        let address = greeting.strip_prefix("Hathi dashboard: http://").unwrap().split_once('/').unwrap().0.into();
        Self { process, errors, address }
    }

    fn ask(&self, target: &str, host: &str, token: &str) -> Answer {
        let mut client = Client(BufReader::new(TcpStream::connect(&self.address).unwrap()));
        client.send(&format!("GET {target} HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\n\r\n"));
        client.answer()
    }

    fn get(&self, target: &str) -> Answer {
        self.ask(target, &self.address, TOKEN)
    }

    /// Lets the script end, and gives the rest of its standard error.
    fn finish(mut self) -> String {
        drop(self.process.0.stdin.take());
        read_to_string(self.errors).unwrap()
    }
}

#[derive(Deserialize)]
struct Problem {
    script: String,
    options: Vec<String>,
    line: u32,
    severity: String,
    text: String,
}

#[test]
fn each_planted_problem_is_found_on_its_line_and_taken_for_no_other() {
    let read = |name: &str| std::fs::read_to_string(Path::new(PLANTED).join(name)).unwrap();
    let problems: Vec<Problem> = serde_json::from_str(&read("problems.json")).unwrap();
    assert_eq!(problems.len(), 4);
    for Problem { script, options, line, severity, text } in &problems {
        let folder = Folder::with(&[("a.php", &read(script))]);
        let options: Vec<_> = options.iter().map(String::as_str).chain(["--jit-report"]).collect();
        let (watched, deadline) = (Watched::start(&folder, &options), Instant::now() + Duration::from_secs(120));
        // Exits arrive by a mailbox, and a queue takes time to count as stalled.
        while let summary = watched.get("/summary").body
            && !summary.contains(text)
        {
            assert!(Instant::now() < deadline, "{script}: {summary}");
            std::thread::sleep(Duration::from_millis(50));
        }
        let (report, start) = (watched.finish(), format!("a.php:{line}: {severity}: "));
        assert!(report.lines().any(|finding| finding.contains(&start) && finding.contains(text)), "{report}");
        assert_eq!(problems.iter().filter(|problem| report.contains(&problem.text)).count(), 1, "{report}");
    }
}

#[test]
fn the_report_names_hot_code_that_stays_interpreted() {
    let source = "<?php function fails() { throw new Exception; }
        for ($i = 0; $i < 5000; $i++) { try { array_map('fails', [1]); } catch (Exception) {} }";
    let (_, report) = run(&Folder::with(&[("a.php", source)]), &["--jit-report", "--jit=trace"]);
    assert!(report.contains("a.php:1: fails (function): its trace was blacklisted: an exception"), "{report}");
    assert!(report.contains("a.php:1: problem: The function fails cannot be traced, because"), "{report}");
}

#[test]
fn the_summary_tells_traces_from_functions_and_counts_each_workers_jobs() {
    let folder = Folder::with(&[("a.php", HALVES)]);
    for (option, is_trace) in [("--jit=trace", true), ("--jit=function", false)] {
        let summary = Watched::start(&folder, &["--jit-test=warm", option]).get("/summary").body;
        let summary: Value = serde_json::from_str(&summary).unwrap();
        let rows = |table: &str| summary[table].as_array().unwrap().iter();
        assert!(rows("regions").any(|region| region["function"] == "half" && region["trace"] == is_trace), "{summary}");
        let jobs: u64 = rows("workers").map(|worker| worker["jobs"].as_u64().unwrap()).sum();
        assert!(jobs > 0 && summary["totals"]["installed"] == jobs, "{summary}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_jitdump_has_the_name_place_and_code_of_each_region() {
    use std::os::unix::fs::FileExt;

    let folder = Folder::with(&[("a.php", HALVES)]);
    let watched = Watched::start(&folder, &["--jit-test=warm", "--jitdump=."]);
    let process = watched.process.0.id();
    let name = format!("jit-{process}.dump");
    let maps = std::fs::read_to_string(format!("/proc/{process}/maps")).unwrap();
    assert!(maps.lines().any(|map| map.contains("r-xp") && map.ends_with(&name)), "perf would not find it");

    let dump = std::fs::read(folder.0.join(name)).unwrap();
    let narrow = |at: usize| u32::from_ne_bytes(dump[at..at + 4].try_into().unwrap());
    let wide = |at: usize| u64::from_ne_bytes(dump[at..at + 8].try_into().unwrap());
    assert_eq!([0, 4, 8, 20].map(narrow), [0x4A69_5444, 1, 40, process]);
    assert_eq!([40, 44, 56].map(narrow), [0, dump.len() as u32 - 40, process]);
    assert!(wide(24) < wide(48), "code is loaded after the dump is begun");
    let mut code = vec![0; wide(80) as usize];
    std::fs::File::open(format!("/proc/{process}/mem")).unwrap().read_exact_at(&mut code, wide(72)).unwrap();
    assert_eq!(dump[96..], [b"php:half:1\0", &code[..]].concat());
}

#[test]
fn a_trace_has_a_whole_slice_for_each_job() {
    let folder = folder();
    assert_eq!(run(&folder, &["--trace-file=trace.json"]), (0, String::new()));
    let trace: Vec<Value> = serde_json::from_slice(&std::fs::read(folder.0.join("trace.json")).unwrap()).unwrap();
    let phases = trace.iter().filter(|entry| entry["args"]["job"] == 1).map(|entry| entry["ph"].as_str().unwrap());
    assert_eq!(phases.collect::<String>(), "bBEe");
    assert!(trace.iter().any(|entry| entry["name"] == "exit total:6" && entry["args"]["reason"] == "type"));
}

#[test]
fn json_logs_have_an_object_on_each_line() {
    let (_, log) = run(&folder(), &["--jit-log-json", "--jit-report"]);
    let lines = log.lines().take_while(|line| !line.is_empty());
    let events: Vec<Value> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(events.iter().all(|event| event["message"] == "installed"), "{log}");
    assert!(events.iter().any(|event| event["function"] == "total" && event["line"] == 3), "{log}");
}

#[test]
fn a_span_follows_each_job() {
    let (_, log) = run(&folder(), &["--jit-log-json", "--jit-log=debug", "--trace-file=trace.json"]);
    let events = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let steps: Vec<_> = events.filter(|event| event["span"]["id"] == 1).map(|event| event["message"].clone()).collect();
    assert_eq!(steps, ["hot", "queued", "compiling", "installed"]);
}

#[test]
fn bad_destinations_are_named() {
    let causes = [
        ("--dashboard=99999", "the dashboard on 99999"),
        ("--trace-file=no/t", "write no/t"),
        ("--jitdump=no", "write in no"),
        ("--otlp=nowhere", "OTLP"),
    ];
    for (option, cause) in causes {
        let (status, error) = run(&folder(), &[option]);
        assert!(status == 1 && error.contains(cause), "{error}");
    }
}

#[test]
fn the_dashboard_shows_a_running_script_to_those_who_may_see_it() {
    let folder = folder();
    let watched = Watched::start(&folder, &["--jit-test=warm"]);
    let (address, get) = (&watched.address, |target: &str| watched.get(target));
    assert!(address.starts_with("127.0.0.1:"));

    assert!(get("/").headers("content-security-policy")[0].starts_with("default-src 'none'"));
    let summary: Value = serde_json::from_str(&get("/summary").body).unwrap();
    let regions = summary["regions"].as_array().unwrap();
    assert!(regions.iter().any(|region| region["function"] == "total" && region["status"] == "native"), "{summary}");
    let compiled = format!("hathi_jit_functions_compiled_total {}\n", summary["totals"]["installed"]);
    assert!(get("/metrics").body.contains(&compiled));

    let source = |name| format!("/source?file={}", folder.0.join(name).display()).replace(' ', "+");
    assert_eq!(get(&source("a.php")).summary(), (200, UNSTABLE));
    assert_eq!(get(&source("secret.php")).status, 404);
    for target in ["/", "/summary", "/metrics", &source("a.php")] {
        let answers = [watched.ask(target, "other.test", TOKEN), watched.ask(target, address, "wrong")];
        assert_eq!(answers.map(|answer| answer.status), [403, 403]);
    }
}
