//! Short, seeded runs of the stress run and the fuzzer.

use std::process::Command;

fn output_of(program: &str, arguments: &[&str]) -> String {
    let ended = Command::new(program).args(arguments).output().unwrap();
    let output = String::from_utf8_lossy(&[ended.stdout, ended.stderr].concat()).into_owned();
    assert!(ended.status.success(), "{}: {output}", ended.status);
    output
}

#[test]
fn stress_runs_clean() {
    for regions in ["--jit=auto", "--jit=trace"] {
        let report = output_of(env!("CARGO_BIN_EXE_stress"), &["--threads=4", "--seconds=2", "--seed=1", regions]);
        assert!(report.contains("regions evicted"), "{report}");
    }
}

#[test]
fn generated_programs_agree_in_every_mode() {
    let report = output_of(
        env!("CARGO_BIN_EXE_fuzz"),
        &["--programs", "40", "--no-shrink", "--out", env!("CARGO_TARGET_TMPDIR")],
    );
    assert_eq!(report, "40 agreed, 0 hit a limit, 0 differed\n");
}
