//! The interactive shell.

use hathi::{Context, Engine, Error, ErrorKind, Script};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

const NAME: &str = "php shell code";

/// Whether more lines could still make the code compile.
fn is_unfinished(engine: &Engine, code: &str) -> bool {
    const SIGNS: [&str; 4] = ["end of file", "Unclosed", "Unterminated", "unexpected string content"];
    let is_open =
        |problem: &str| SIGNS.iter().any(|sign| problem.contains(sign)) && !problem.contains("does not match");
    engine.compile(NAME, format!("<?php {code}")).is_err_and(|error| is_open(error.message()))
}

fn describe(error: &Error) -> String {
    let (file, line) = (error.file().unwrap_or(NAME), error.line().unwrap_or(1));
    match error.class().filter(|_| error.kind() == ErrorKind::Exception) {
        Some(class) => format!("\nWarning: Uncaught {class}: {} in {file}:{line}\n", error.message()),
        None => format!("\nParse error: {} in {file} on line {line}\n", error.message()),
    }
}

pub fn converse(php: &mut Context, engine: &Engine) -> hathi::Result<()> {
    let mut editor = DefaultEditor::new().map_err(std::io::Error::other)?;
    php.echo("Interactive shell\n\n")?;
    let mut code = String::new();
    loop {
        php.flush();
        match editor.readline(if code.is_empty() { "php > " } else { "php { " }) {
            Ok(line) if code.is_empty() && ["exit", "quit"].contains(&line.trim()) => return Ok(()),
            Ok(line) => code.extend([&line, "\n"]),
            Err(ReadlineError::Interrupted) => code.clear(),
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(std::io::Error::other(error).into()),
        }
        if is_unfinished(engine, &code) {
            continue;
        }
        _ = editor.add_history_entry(code.trim_end());
        match php.run(&Script::statements(NAME, std::mem::take(&mut code))) {
            Err(error) if error.class().is_some() => php.echo(describe(&error))?,
            result => result?,
        }
        // The next prompt would overwrite a line that was left open.
        php.flush();
        if crate::console::line_is_open() {
            php.echo("\n")?;
        }
    }
}
