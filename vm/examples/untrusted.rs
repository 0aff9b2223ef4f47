//! Runs scripts that may misbehave. Each is stopped, and the VM then serves the next.

use hathi::{Engine, ErrorKind, Limits, Result};
use std::time::Duration;

pub fn main() -> Result<()> {
    let limits = Limits { memory: Some(8 << 20), time: Some(Duration::from_millis(500)), output: Some(1 << 10) };
    let mut vm = Engine::builder().limits(limits).build()?.vm();
    for (code, expected) in [
        ("while (true);", ErrorKind::TimedOut),
        ("return str_repeat('x', 1 << 30);", ErrorKind::OutOfMemory),
        ("while (true) echo 'spam';", ErrorKind::Output),
        ("require 'Cargo.toml';", ErrorKind::Exception),
    ] {
        let error = vm.request().scope(|php| php.eval::<()>(code)).expect_err("it must be stopped");
        println!("{code:<36} {error}");
        assert_eq!(error.kind(), expected);
    }
    assert_eq!(vm.request().scope(|php| php.eval::<i64>("return 6 * 7;"))?, 42);
    Ok(())
}
