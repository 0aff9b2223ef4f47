//! Showing and logging the errors that no handler takes.

use super::{FATAL_LEVELS, LastError, Res, Vm, exception_slot, format_trace};
use crate::{Level, Object, Str, Value, php_ini};
use std::io::Write as _;

php_ini!("docref_ext" = Some(""));
php_ini!("docref_root" = Some(""));
php_ini!("error_append_string" = None);
php_ini!("error_log" = None);
php_ini!("error_prepend_string" = None);
php_ini!("fatal_error_backtraces" = Some("1"));
php_ini!("html_errors" = Some("0"));
php_ini!("ignore_repeated_errors" = Some("0"));
php_ini!("ignore_repeated_source" = Some("0"));

fn escape_html(text: &[u8]) -> Str {
    let mut escaped = Str::with_capacity(text.len());
    for byte in text {
        escaped.push(match byte {
            b'&' => b"&amp;",
            b'<' => b"&lt;",
            b'>' => b"&gt;",
            b'"' => b"&quot;",
            _ => std::slice::from_ref(byte),
        });
    }
    escaped
}

impl Vm {
    fn is_repeated(&self, error: &LastError) -> bool {
        self.errors.last.as_ref().is_some_and(|last| {
            last.message == error.message
                && self.ini_flag("ignore_repeated_errors")
                && (self.ini_flag("ignore_repeated_source") || (&last.file, last.line) == (&error.file, error.line))
        })
    }

    /// Shows and logs an error, as the settings say, with no handler and no unwinding.
    pub(crate) fn report(&mut self, error: LastError) -> Res<()> {
        let is_shown = self.errors.reporting & error.level as i64 != 0 && !self.is_repeated(&error);
        let error = self.errors.last.insert(error);
        if !is_shown {
            return Ok(());
        }
        let LastError { level, message, file, line, trace } = error.clone();
        if level as i64 & FATAL_LEVELS != 0 && self.output.is_in_handler() {
            self.output.discard_buffers();
        }
        let (label, line) = (level.label().as_bytes(), Str::from_int(line.into()));
        let trace = trace.map(|trace| format_trace(self, &trace, true)).transpose()?;
        let trace = trace.map(|trace| Str::concat(&[b"\nStack trace:\n", &trace])).unwrap_or_default();
        let text = Str::concat(&[&message, b" in ", &file, b" on line ", &line, &trace]);
        if self.settings.log_errors {
            self.log(&Str::concat(&[b"PHP ", label, b":  ", &text]))?;
        }
        if self.ini("display_errors").is_some_and(|target| target.eq_ignore_ascii_case(b"stderr")) {
            return self.log_to_host(&Str::concat(&[label, b": ", &text]));
        }
        if !self.settings.display_errors {
            return Ok(());
        }
        let [before, after] =
            ["error_prepend_string", "error_append_string"].map(|name| self.ini(name).unwrap_or_default());
        if !self.ini_flag("html_errors") {
            return self.echo(&Str::concat(&[&before, b"\n", label, b": ", &text, b"\n", &after]));
        }
        let [message, file, trace] = [message, file, trace].map(|text| escape_html(&text));
        let place = Str::concat(&[b" in <b>", &file, b"</b> on line <b>", &line, b"</b><br />", &trace]);
        self.echo(&Str::concat(&[&before, b"<br />\n<b>", label, b"</b>:  ", &message, &place, b"\n", &after]))
    }

    /// Reports an exception that nothing caught, and goes on.
    pub fn report_uncaught(&mut self, exception: &Object, level: Level) -> Res<()> {
        let slot = |index: usize| exception.slots()[index].plain().clone();
        let (level, message) = match exception.class().name.key.bytes() {
            b"parseerror" => (Level::Parse, self.to_str(&slot(exception_slot::MESSAGE))?),
            b"compileerror" => (Level::CompileError, self.to_str(&slot(exception_slot::MESSAGE))?),
            _ => (level, Str::concat(&[b"Uncaught ", &self.to_str(&Value::from(exception))?, b"\n  thrown"])),
        };
        let file = self.to_str(&slot(exception_slot::FILE))?;
        let file = if file.is_empty() { Str::new("Unknown") } else { file };
        let line = slot(exception_slot::LINE).as_int().unwrap_or(0) as u32;
        self.report(LastError { level, message, file, line, trace: None })
    }

    /// Writes a line to the file that `error_log` names, or else to the host's log.
    pub fn log(&mut self, message: &[u8]) -> Res<()> {
        let path = self.ini("error_log").filter(|path| !path.is_empty());
        let file = path.and_then(|path| self.granted_path(&path, super::PathUse::Write).ok());
        let Some(mut file) = file.and_then(|path| std::fs::File::options().append(true).create(true).open(path).ok())
        else {
            return self.log_to_host(message);
        };
        // What goes wrong with the date must not be logged in turn.
        let logs = std::mem::take(&mut self.settings.log_errors);
        let time = self.call_function("date", ["d-M-Y H:i:s e".into()]);
        self.settings.log_errors = logs;
        let time = time?.into_str().unwrap_or_default();
        _ = file.write_all(&[b"[", time.bytes(), b"] ", message, b"\n"].concat());
        Ok(())
    }

    pub fn log_to_host(&mut self, message: &[u8]) -> Res<()> {
        self.before_effect()?;
        self.output.flush();
        _ = self.output.log.write_all(&[message, b"\n"].concat());
        Ok(())
    }
}
