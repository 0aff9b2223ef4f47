//! Compiles PHP source to Hathi's op arrays.
//!
//! The parser finds syntax errors and most of PHP's compile errors, and `parse_error` puts them in PHP's words. The
//! code generator finds the rest, with all warnings and deprecations, in its one pass over the tree.

mod body;
mod builtin;
mod compiler;
mod decl;
mod dump;
mod expr;
mod finish;
mod fold;
mod names;
mod operands;
mod parse_error;
mod print;
mod scan;
mod source;
mod stack;
mod stmt;
mod syntax;
mod syntax_error;
mod verify;

pub use builtin::{compile_builtin_class, compile_builtin_function};
pub use dump::dump;
pub use verify::verify;

use compiler::Compiler;
use hathi_shared::{Arena, Diagnostic, Script};
use php_ast::bumpalo::Bump;
use source::SourceText;
use stack::on_parser_stack;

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
    /// It is thrown, as `ParseError` for `Level::Parse` and else as `CompileError`, rather than being fatal.
    pub is_throwable: bool,
}

/// Only parses a file, and gives its first syntax error.
pub fn check_syntax(source: &[u8], short_open_tag: bool) -> Option<Failure> {
    let options = Options { file: b"", is_eval: false, short_open_tag, skip_shebang: false, compile_assertions: true };
    on_parser_stack(source, || {
        let source = SourceText::new(source, &options);
        parse_error::while_parsing(&syntax::parse(&Bump::new(), &source.text).errors, &source)
    })
}

/// Compiles a file or the code of `eval`. It runs on a stack of its own, so the caller's may be small.
pub fn compile(arena: &Arena, source: &[u8], options: &Options) -> Result<Script, Failure> {
    on_parser_stack(source, || {
        let source = SourceText::new(source, options);
        let nodes = Bump::new();
        let parsed = syntax::parse(&nodes, &source.text);
        if let Some(failure) = parse_error::while_parsing(&parsed.errors, &source) {
            return Err(failure);
        }
        let mut compiler = Compiler::new(arena, &source, options, &parsed.comments);
        let main = compiler.script(&parsed.program.stmts);
        compiler.into_script(main, parse_error::while_compiling(&parsed.errors, &source))
    })
}
