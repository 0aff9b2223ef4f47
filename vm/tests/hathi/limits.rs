//! Limits and cancellation. Each script here would run without end, or for far longer than any test, if they failed.

use hathi::{Canceller, Engine, ErrorKind, Limits};
use std::time::Duration;

const ENDLESS: [&str; 6] = [
    "while (true);",
    "function f($n) { return $n ? f($n - 1) + f($n - 1) : 1; } f(100);",
    "sleep(100000);",
    "$ends = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0); stream_set_timeout($ends[0], 100000); fgets($ends[0]);",
    "ini_set('pcre.backtrack_limit', '4000000000'); preg_match('/(?:a|aa)+[bc]/', str_repeat(str_repeat('a', 42) . ' ', 10000));",
    "preg_match('/(?=a*+[bc])./', str_repeat('a', 20_000_000));",
];

fn outcome(limits: Limits, code: &str) -> Option<ErrorKind> {
    Engine::default().vm().request().limits(limits).scope(|php| php.eval::<()>(code)).err().map(|error| error.kind())
}

fn briefly() -> Limits {
    Limits { time: Some(Duration::from_millis(100)), ..Limits::default() }
}

#[test]
fn the_time_limit_holds() {
    for code in ENDLESS {
        assert_eq!(outcome(briefly(), &format!("set_time_limit(0); {code}")), Some(ErrorKind::TimedOut), "{code}");
    }
}

#[test]
fn shutdown_functions_get_a_limited_grace() {
    let code = "register_shutdown_function(function () { echo 'bye'; while (true); });
        ob_start(function ($text) { while (true); });
        ob_end_flush();";
    let mut output = Vec::new();
    let result =
        Engine::default().vm().request().limits(briefly()).output(&mut output).scope(|php| php.eval::<()>(code));
    assert_eq!((result.unwrap_err().kind(), &output[..]), (ErrorKind::TimedOut, &b"bye"[..]));
}

#[test]
fn a_script_can_limit_its_own_processor_time() {
    assert_eq!(outcome(Limits::NONE, "set_time_limit(1); while (true);"), Some(ErrorKind::TimedOut));
}

#[test]
fn supervised_patterns_match_as_others_do() {
    let code = r"return [preg_match_all('/(\d+)-(*MARK:m)\w/', str_repeat('word 12-a ', 20000), $m), $m[1][19999], $m['MARK'][0]];";
    let found = Engine::default().vm().request().scope(|php| php.eval::<(i64, String, String)>(code));
    assert_eq!(found.unwrap(), (20000, "12".into(), "m".into()));
}

#[test]
fn the_memory_limit_holds() {
    let limits = Limits { memory: Some(8 << 20), ..Limits::default() };
    for code in [
        "for ($a = [];;) $a[] = new stdClass;",
        "for ($s = 'x';;) $s .= $s;",
        "function f() { f(); } f();",
        "for ($a = [];;) $a[] = new SplFixedArray(100000);",
        "for ($q = new SplQueue;;) $q[] = 1;",
        "for ($f = fopen('php://temp', 'w');;) fwrite($f, str_repeat('x', 100000));",
        "for ($i = 0;; $i++) eval(\"return $i;\" . str_repeat(' ', 10000));",
    ] {
        assert_eq!(
            outcome(limits, &format!("ini_set('memory_limit', -1); {code}")),
            Some(ErrorKind::OutOfMemory),
            "{code}"
        );
    }
}

#[test]
fn the_output_limit_holds() {
    let (mut vm, mut output) = (Engine::default().vm(), Vec::new());
    let request = vm.request().limits(Limits { output: Some(10), ..Limits::default() }).output(&mut output);
    assert_eq!(request.scope(|php| php.eval::<()>("while (true) echo 'abc';")).unwrap_err().kind(), ErrorKind::Output);
    assert_eq!(output, b"abcabcabca");
}

#[test]
fn another_thread_can_cancel() {
    let (started, starts) = std::sync::mpsc::channel::<Canceller>();
    let announce = move |php: &mut hathi::Context, ()| {
        Ok(php.data::<Canceller>().is_some_and(|own| started.send(own.clone()).is_ok()))
    };
    let mut vm = Engine::builder().limits(Limits::NONE).function("started(): bool", announce).build().unwrap().vm();
    std::thread::spawn(move || starts.iter().for_each(|canceller| canceller.cancel()));
    for code in ENDLESS {
        let (canceller, mut output) = (Canceller::default(), Vec::new());
        let code = format!("register_shutdown_function(function () {{ while (true); }}); started(); {code}");
        let request = vm.request().data(canceller.clone()).cancelled_by(&canceller).output(&mut output);
        assert_eq!(request.scope(|php| php.eval::<()>(&code)).unwrap_err().kind(), ErrorKind::Cancelled, "{code}");
        canceller.cancel();
        assert_eq!(vm.request().scope(|php| php.eval::<i64>("return 1;")).unwrap(), 1);
    }
}

#[test]
fn a_request_that_is_cancelled_beforehand_runs_nothing() {
    let (canceller, mut output) = (Canceller::default(), Vec::new());
    canceller.cancel();
    let result =
        Engine::default().vm().request().cancelled_by(&canceller).output(&mut output).scope(|php| php.echo("a"));
    assert_eq!((result.unwrap_err().kind(), output.len()), (ErrorKind::Cancelled, 0));
}
