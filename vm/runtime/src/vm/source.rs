//! Compiling source and running it, as a script, an included file or the code of `eval`.

use super::{FrameRef, GLOBAL_TABLE, Res, Vm, exception_slot};
use crate::{Level, Str, Value};
use hathi_frontend::Options;
use hathi_shared::{Diagnostic, Script};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SourceKind {
    /// The script that a request starts with. It may begin with `#!`.
    Main,
    Included,
    /// It starts in PHP mode.
    Eval,
}

impl Vm {
    /// Raises the diagnostics of compiling, also when the script comes from the cache.
    pub fn compile(&mut self, source: &[u8], file: &[u8], kind: SourceKind) -> Res<&'static Script> {
        self.before_effect()?;
        if !self.image.has_room() {
            return Err(self.fatal("The engine holds too much compiled code"));
        }
        let options = Options {
            file,
            is_eval: kind == SourceKind::Eval,
            short_open_tag: self.settings.short_open_tag,
            skip_shebang: kind != SourceKind::Eval,
            compile_assertions: self.settings.assertions >= 0,
        };
        let raise = |vm: &mut Self, said: &Diagnostic| {
            vm.raise_at(said.level, Str::new(&said.message), Str::new(file), said.line)
        };
        let held_before = self.image.bytes();
        let compiled = self.image.script(source, &options);
        self.account_for_code(self.image.bytes() - held_before, source.len())?;
        let failure = match compiled {
            Ok(script) => return self.replay_diagnostics(script, !options.is_eval).map(|()| script),
            Err(failure) => failure,
        };
        failure.earlier.iter().try_for_each(|said| raise(self, said))?;
        if !failure.is_throwable {
            raise(self, &failure.error)?;
        }
        Err(self.throw_compile_error(&failure.error, file))
    }

    /// Throws a `ParseError` or a `CompileError`.
    pub fn throw_compile_error(&mut self, error: &Diagnostic, file: &[u8]) -> super::Unwind {
        let class = if error.level == Level::Parse { "ParseError" } else { "CompileError" };
        self.exception(class, Str::new(&error.message), 0).map_or_else(
            |unwind| unwind,
            |exception| {
                exception.set_slot(exception_slot::FILE, file);
                exception.set_slot(exception_slot::LINE, error.line);
                self.throw_object(exception)
            },
        )
    }

    /// Runs a script among the globals, or in the scope of the frame that includes it.
    pub fn run_script(&mut self, script: &'static Script, includer: Option<FrameRef>) -> Res {
        let table = includer.map_or(GLOBAL_TABLE, |frame| self.table_of(frame));
        self.run_in_table(script, includer, table)
    }

    pub(super) fn run_in_table(&mut self, script: &'static Script, includer: Option<FrameRef>, table: u32) -> Res {
        let declared = self.check_stack().and_then(|()| self.hoist(script));
        self.aside(Self::raise_postponed).and(declared)?;
        if let Some(offset) = script.halt_offset {
            self.names.halt_offsets.insert(script.main.source.file, offset);
        }
        let function = self.noted_function(script.main, includer.and_then(|frame| frame.function().scope));
        let this = includer.map_or(Value::NULL, |frame| frame.this().clone());
        crate::interp::run_script(self, function, &this, table)
    }

    pub(crate) fn eval(&mut self, source: &[u8], frame: FrameRef) -> Res {
        let (file, line) = self.position();
        let name = Str::concat(&[&file, format!("({line}) : eval()'d code").as_bytes()]);
        let script = self.compile(source, &name, SourceKind::Eval)?;
        self.run_script(script, Some(frame))
    }
}
