//! The report, the dashboard, the trace file and the logs.

use crate::support::{Answer, Client, Folder, Running};
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::process::Stdio;

/// Line 3 meets a float after it was compiled for integers.
const UNSTABLE: &str = "<?php
function total(array $prices) { $sum = 0.0; foreach ($prices as $item) {
    $sum += $item['price'];
} return $sum; }
total(array_fill(0, 20, ['price' => 1]));
total(array_fill(0, 20, ['price' => 1.5]));
echo \"done\\n\"; fgets(STDIN);";

fn folder() -> Folder {
    Folder::with(&[("a.php", UNSTABLE), ("secret.php", "<?php")])
}

/// The status and standard error.
fn run(folder: &Folder, options: &[&str]) -> (i32, String) {
    let output = folder.hathi(&["--jit-test=warm"]).args(options).arg("a.php").stdin(Stdio::null()).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn the_report_names_an_unstable_line_and_its_types() {
    let (status, report) = run(&folder(), &["--jit-report"]);
    assert_eq!(status, 0);
    assert!(report.contains("a.php:3: note: This line of total left native code"), "{report}");
    assert!(report.contains("it expected int and saw float."), "{report}");
}

#[test]
fn the_report_names_a_recompile_loop() {
    let cases: String = (0..7).map(|case| format!("case {case}: return $kind * {case};\n")).collect();
    let calls = "for ($kind = 0; $kind < 7; $kind++) array_map('pick', array_fill(0, 40, $kind));";
    let source = format!("<?php\nfunction pick($kind) {{ switch ($kind) {{\n{cases}}} }}\n{calls}");
    let (_, report) = run(&Folder::with(&[("a.php", &source)]), &["--jit-report"]);
    assert!(report.contains("a.php:2: problem: The function pick was compiled "), "{report}");
}

#[test]
fn the_report_names_a_full_code_budget() {
    let source = r#"<?php for ($n = 0; $n < 40; $n++) { eval("function f$n() { return $n; } f$n(); f$n(); f$n();"); }"#;
    let folder = Folder::with(&[("a.php", source)]);
    let is_full = |size| run(&folder, &["--jit-report", "-d", size]).1.contains("problem: Code memory is full");
    assert_eq!(["opcache.jit_buffer_size=64K", "opcache.jit_buffer_size=64M"].map(is_full), [true, false]);
}

#[test]
fn a_trace_has_a_whole_slice_for_each_job() {
    let folder = folder();
    assert_eq!(run(&folder, &["--trace-file=trace.json"]), (0, String::new()));
    let trace: Vec<Value> = serde_json::from_slice(&std::fs::read(folder.0.join("trace.json")).unwrap()).unwrap();
    let phases = trace.iter().filter(|entry| entry["args"]["job"] == 1).map(|entry| entry["ph"].as_str().unwrap());
    assert_eq!(phases.collect::<String>(), "bBEe");
    assert!(trace.iter().any(|entry| entry["name"] == "exit total:3" && entry["args"]["reason"] == "type"));
}

#[test]
fn json_logs_have_an_object_on_each_line() {
    let (_, log) = run(&folder(), &["--jit-log-json", "--jit-report"]);
    let lines = log.lines().take_while(|line| !line.is_empty());
    let events: Vec<Value> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(events.iter().all(|event| event["message"] == "installed"), "{log}");
    assert!(events.iter().any(|event| event["function"] == "total" && event["line"] == 2), "{log}");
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
    for (option, cause) in [("--dashboard=99999", "the dashboard on 99999"), ("--trace-file=no/t", "write no/t")] {
        let (status, error) = run(&folder(), &[option]);
        assert!(status == 1 && error.contains(cause), "{error}");
    }
}

#[test]
fn the_dashboard_shows_a_running_script_to_those_who_may_see_it() {
    const TOKEN: &str = "0123456789abcdef";
    let folder = folder();
    let mut command = folder.hathi(&["--jit-test=warm", "--dashboard", "0", "a.php"]);
    command.env("HATHI_DASHBOARD_TOKEN", TOKEN).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut process = Running(command.spawn().unwrap());
    let greeting = BufReader::new(process.0.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(BufReader::new(process.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap(), "done");
    let address = greeting.strip_prefix("Hathi dashboard: http://").unwrap().split_once('/').unwrap().0;
    assert!(address.starts_with("127.0.0.1:"));
    let ask = |target: &str, host: &str, token: &str| -> Answer {
        let mut client = Client(BufReader::new(TcpStream::connect(address).unwrap()));
        client.send(&format!("GET {target} HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\n\r\n"));
        client.answer()
    };
    let get = |target: &str| ask(target, address, TOKEN);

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
        assert_eq!([ask(target, "other.test", TOKEN).status, ask(target, address, "wrong").status], [403, 403]);
    }
}
