//! The `hathi` command.

use crate::support::Folder;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

/// The status, and standard output and error as one.
fn outcome(mut command: Command, input: &str) -> (i32, String) {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut child = command.stdin(Stdio::piped()).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
    drop(command);
    _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let mut output = String::new();
    reader.read_to_string(&mut output).unwrap();
    (child.wait().unwrap().code().unwrap(), output)
}

fn folder() -> Folder {
    Folder::with(&[
        ("args.php", "#!/usr/bin/env hathi\n<?php echo implode('|', $argv), ' ', $argc, ' ', $_SERVER['SCRIPT_NAME'];"),
        ("bad.php", "<?php echo ;"),
        ("before.php", "<?php echo 'before ';"),
        ("conf/php.ini", "\u{feff}; settings\r\n[PHP]\r\nprecision = 3\r\nerror_reporting = E_ALL & ~E_WARNING\r\n"),
        ("more/b.ini", "precision=5"),
    ])
}

#[track_caller]
fn check(arguments: &[&str], input: &str, status: i32, output: &str) {
    assert_eq!(outcome(folder().hathi(arguments), input), (status, output.into()));
}

#[test]
fn scripts_get_their_arguments() {
    check(&["args.php", "-v", "b c"], "", 0, "args.php|-v|b c 3 args.php");
    check(&["-n", "-f", "args.php", "--", "-v"], "", 0, "args.php|-v 2 args.php");
    check(&["-r", "echo implode('|', $argv), PHP_SAPI;", "--", "-a"], "", 0, "Standard input code|-acli");
    check(&["--", "a"], "<?php echo $argv[1], __FILE__;", 0, "aStandard input code");
    check(&["-r", "echo fgets(STDIN);"], "line\nrest", 0, "line\n");
}

#[test]
fn statuses_tell_what_happened() {
    check(&["-r", "exit(7);"], "", 7, "");
    check(&["-r", "exit('words');"], "", 0, "words");
    check(&["-d", "display_errors=Off", "-r", "throw new Error;"], "", 255, "");
    check(&["-r", "register_shutdown_function(fn () => exit(9));"], "", 9, "");
    check(&["missing.php"], "", 1, "Could not open input file: missing.php\n");
    check(&["-z"], "", 1, "hathi: invalid option '-z'\nTry 'hathi -h' for the options.\n");
}

#[test]
fn linting_runs_nothing() {
    check(&["-l", "args.php"], "", 0, "No syntax errors detected in args.php\n");
    let complaint =
        "\nParse error: syntax error, unexpected token \";\" in bad.php on line 1\nErrors parsing bad.php\n";
    check(&["-l", "bad.php", "args.php"], "", 255, &format!("{complaint}No syntax errors detected in args.php\n"));
}

#[test]
fn settings_come_from_files_and_then_from_flags() {
    const SHOW: &str = "echo 1 / 3, ' ', error_reporting(), ' ', basename(php_ini_loaded_file());";
    check(&["-c", "conf", "-r", SHOW], "", 0, "0.333 30717 php.ini");
    check(&["-d", "precision=2", "-c", "conf/php.ini", "-r", SHOW], "", 0, "0.33 30717 php.ini");
    check(&["-d", "a", "-d", "b=/x;y", "-d", "c=", "-r", "echo get_cfg_var('a'), get_cfg_var('b');"], "", 0, "1/x;y");
    check(&["-d", "auto_prepend_file=before.php"], "after", 0, "before after");
    check(&["-c", "nowhere", "-v"], "", 1, "Could not open ini file: nowhere\n");
    let folder = folder();
    for (flag, expected) in [("-q", "0.33333 30717 php.ini"), ("-n", "0.33333333333333 30719 ")] {
        let mut command = folder.hathi(&[flag, "-r", SHOW]);
        command.env("PHPRC", "conf").env("PHP_INI_SCAN_DIR", "more");
        assert_eq!(outcome(command, ""), (0, expected.into()));
    }
}

#[test]
fn output_stays_in_order() {
    let code =
        "echo 1; fwrite(STDERR, 2); echo 3; fwrite(STDOUT, 4); echo 5; proc_close(proc_open('printf 6', [], $p));
        echo 7; error_log('8'); echo 9;";
    check(&["-r", code], "", 0, "12345678\n9");
}

#[test]
fn a_closed_pipe_ends_the_script() {
    let mut child =
        folder().hathi(&["-r", "while (true) echo 'y';"]).current_dir("/").stdout(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(child.wait().unwrap().code(), Some(255));
}

#[test]
fn lines_are_processed() {
    check(&["-B", "$n = 0;", "-R", "$n += $argn * $argi;", "-E", "echo $n;"], "10\r\n20", 0, "50");
}

#[test]
fn the_shell_keeps_state_and_survives_errors() {
    let input = "$a = 2;\nfunction f($a) {\n  return $a * 3;\n}\ng();\necho f($a);\nexit(5);\n";
    let warning = "\nWarning: Uncaught Error: Call to undefined function g() in php shell code:1\n";
    check(&["-a"], input, 5, &format!("Interactive shell\n\n{warning}6\n"));
}

#[test]
fn it_describes_itself() {
    for (flag, expected) in
        [("-v", "PHP 8.5."), ("-m", "\nSPL\n"), ("-i", "\nmemory_limit => 128M => 128M\n"), ("-h", "-S")]
    {
        let (status, output) = outcome(folder().hathi(&[flag]), "");
        assert!(status == 0 && output.contains(expected), "{flag}: {output}");
    }
}

#[test]
fn mail_goes_to_the_mailer_with_its_text_kept_as_text() {
    let code = r#"mail("a@example.org\nBcc: b", 'Hi', 'Text', ['Cc' => 'c', 'X' => ['1', '2']]);
        var_export(@mail('a', 'b', 'c', "X: 1\r\n\r\nbody"));
        try { mail('a', 'b', 'c', ['X' => "1\nY: 2"]); } catch (ValueError) { echo ' refused'; }"#;
    let letter = "To: a@example.org Bcc: b\r\nSubject: Hi\r\nCc: c\r\nX: 1\r\nX: 2\r\n\r\nText\r\n";
    check(&["-d", "sendmail_path=cat", "-r", code], "", 0, &format!("{letter}false refused"));
}

/// The process gets what `MemoryDenyWriteExecute` gives a service. That needs Linux 6.3.
#[test]
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn without_executable_memory_it_interprets_and_says_so() {
    use nix::libc;
    use std::os::unix::process::CommandExt;
    let code = "for ($i = $sum = 0; $i < 1000; $i++) $sum += $i * preg_match('/^a+$/', 'aa'); echo $sum;";
    let note =
        "hathi: the JIT is off, because this host forbids executable memory. Pass --jit=off to leave out this note.\n";
    let folder = folder();
    for (flag, note) in [("--jit-test=warm", note), ("--jit=off", "")] {
        let mut command = folder.hathi(&[flag, "-r", code]);
        // SAFETY: the child makes one system call, which changes only itself.
        unsafe {
            command.pre_exec(|| {
                match libc::prctl(libc::PR_SET_MDWE, libc::PR_MDWE_REFUSE_EXEC_GAIN as u64, 0u64, 0u64, 0u64) {
                    0 => Ok(()),
                    _ => Err(std::io::Error::last_os_error()),
                }
            })
        };
        assert_eq!(outcome(command, ""), (0, format!("{note}499500")));
    }
}
