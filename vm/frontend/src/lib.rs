//! Compiles PHP source to Hathi's op arrays.

use hathi_shared::{Arena, ClassDecl, Diagnostic, Level, OpArray, Script};

pub struct Options<'a> {
    pub file: &'a [u8],
    /// The source starts in PHP mode.
    pub is_eval: bool,
    pub short_open_tag: bool,
    pub skip_shebang: bool,
    /// `zend.assertions` is not -1.
    pub compile_assertions: bool,
}

#[derive(Debug)]
pub struct Failure {
    /// The warnings and deprecations that came before the error.
    pub earlier: Vec<Diagnostic>,
    pub error: Diagnostic,
    /// It is thrown, as `ParseError` for [`Level::Parse`] and else as `CompileError`, rather than being fatal.
    pub is_throwable: bool,
}

const UNAVAILABLE: &str = "This build has no code generator";

pub fn compile(_arena: &Arena, _source: &[u8], _options: &Options) -> Result<Script, Failure> {
    let error = Diagnostic { level: Level::CompileError, message: UNAVAILABLE.into(), line: 0 };
    Err(Failure { earlier: Vec::new(), error, is_throwable: false })
}

pub fn compile_builtin_function(_arena: &Arena, _signature: &str) -> Result<OpArray, String> {
    Err(UNAVAILABLE.into())
}

pub fn compile_builtin_class(_arena: &Arena, _source: &str) -> Result<ClassDecl, String> {
    Err(UNAVAILABLE.into())
}

pub fn dump(code: &OpArray) -> String {
    format!("{code:#?}")
}
