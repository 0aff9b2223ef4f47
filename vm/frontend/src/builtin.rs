//! Compiles the declarations of built-in functions and classes, which have no bodies.

use crate::compiler::Compiler;
use crate::source::SourceText;
use crate::{Options, syntax};
use hathi_shared::{Arena, ClassDecl, OpArray, Symbol};
use php_ast::bumpalo::Bump;
use php_ast::{Stmt, StmtKind};
use php_lexer::{Lexer, TokenKind};
use php_rs_parser::diagnostics::Phase;
use std::ops::Range;

const OPTIONS: Options =
    Options { file: b"", is_eval: false, short_open_tag: false, skip_shebang: false, compile_assertions: false };

/// Compiles a signature such as `#[\Deprecated] &name(int $a, $b = UNKNOWN): int`. A default of `UNKNOWN` makes a
/// parameter optional without giving it a value.
pub fn compile_builtin_function(arena: &Arena, signature: &str) -> Result<OpArray, String> {
    let name = find_name(signature).ok_or_else(|| format!("no name in `{signature}`"))?;
    let head = signature[..name.start].trim_end();
    let (attributes, by_ref) = head.strip_suffix('&').map_or((head, ""), |attributes| (attributes, "&"));
    let text = format!("<?php {attributes} function {by_ref}f{} {{}}", &signature[name.end..]);
    compile(arena, &text, &signature[name], |compiler, statement, name| match statement.kind {
        StmtKind::Function(decl) => Some(compiler.named_function(decl, name, statement.span)),
        _ => None,
    })
}

/// Compiles one class, interface or enum whose methods all end in `;`. Every name in it is fully qualified.
pub fn compile_builtin_class(arena: &Arena, source: &str) -> Result<ClassDecl, String> {
    let name = find_name(source).ok_or_else(|| format!("no name in `{source}`"))?;
    let text = format!("<?php {}C{}", &source[..name.start], &source[name.end..]);
    compile(arena, &text, &source[name], |compiler, statement, name| compiler.named_class_like(statement, Some(name)))
}

/// The declared name is replaced before parsing, since it may be qualified or a reserved word.
fn find_name(source: &str) -> Option<Range<usize>> {
    use TokenKind::*;
    let mut lexer = Lexer::new_at(source, 0);
    let mut depth = 0;
    loop {
        let token = lexer.next_token();
        let start = token.span.start as usize;
        match token.kind {
            Eof => return None,
            HashBracket | LeftBracket => depth += 1,
            RightBracket => depth -= 1,
            Ampersand | Final | Abstract | Class | Interface | Trait | Enum_ => {}
            Readonly if lexer.peek().kind != LeftParen => {}
            kind if depth > 0 || kind.is_comment() => {}
            _ => {
                let length = source[start..].find(|next: char| !next.is_alphanumeric() && !"_\\".contains(next))?;
                return Some(start..start + length);
            }
        }
    }
}

fn compile<T>(
    arena: &Arena,
    text: &str,
    name: &str,
    declare: impl FnOnce(&mut Compiler, &Stmt, Symbol) -> Option<T>,
) -> Result<T, String> {
    let nodes = Bump::with_capacity(4096);
    let parsed = syntax::parse(&nodes, text);
    if let Some(error) = parsed.errors.iter().find(|error| error.phase() == Phase::Parse) {
        return Err(format!("{name}: {error}"));
    }
    let source = SourceText::plain(text);
    let mut compiler = Compiler::new(arena, &source, &OPTIONS, &[]);
    compiler.is_builtin = true;
    let declared = match &parsed.program.stmts[..] {
        [statement] => declare(&mut compiler, statement, arena.symbol(name.trim_start_matches('\\'))),
        _ => None,
    };
    match compiler.error {
        Some(error) => Err(format!("{name}: {}", error.message)),
        None => declared.ok_or_else(|| format!("{name}: expected one declaration")),
    }
}
