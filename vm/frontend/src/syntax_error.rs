//! Words syntax errors as PHP does.

use crate::source::SourceText;
use hathi_shared::{Diagnostic, Level};
use php_rs_parser::diagnostics::ParseError;

pub fn describe(error: &ParseError, source: &SourceText) -> Diagnostic {
    let token = source.token_at(error.span().start);
    let message = format!("syntax error, unexpected token \"{}\"", source.slice(token.span));
    Diagnostic { level: Level::Parse, message, line: source.line(token.span.start) }
}
