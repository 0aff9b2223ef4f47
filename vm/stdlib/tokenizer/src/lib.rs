//! PHP's tokenizer extension, and the functions that show source by its tokens.

mod highlight;
mod kinds;
mod lexer;
mod token;

use hathi_runtime::prelude::*;
use kinds::*;
use lexer::{Lexer, Token, is_ignorable};

hathi_runtime::php_extension!("tokenizer");

/// Whether a keyword serves as a name, going by the two tokens before it and the one after.
fn is_name([earlier, previous]: [i64; 2], next: i64) -> bool {
    let is = |id: i64, bytes: &[u8]| bytes.iter().any(|&byte| id == byte.into());
    match previous {
        T_DOUBLE_COLON | T_FUNCTION | T_NAMESPACE => true,
        T_AMPERSAND_NOT_FOLLOWED_BY_VAR_OR_VARARG => earlier == T_FUNCTION,
        T_CASE | T_AS if is(next, b";") => true,
        _ => is(next, b"=") || is(previous, b"(,") && is(next, b":") || is(previous, b"{;") && next == T_AS,
    }
}

fn tokenize<'a>(vm: &mut Vm, source: &'a [u8], flags: i64) -> Res<Vec<Token<'a>>> {
    let mut tokens: Vec<_> = Lexer::new(source, vm.settings.short_open_tag).collect();
    vm.reserve(size_of_val(&*tokens))?;
    if flags & TOKEN_PARSE == 0 {
        return Ok(tokens);
    }
    if let Some(failure) = hathi_frontend::check_syntax(source, vm.settings.short_open_tag) {
        return Err(vm.throw_compile_error(&failure.error, b""));
    }
    let mut significant = tokens.iter_mut().filter(|token| !is_ignorable(token.id)).peekable();
    let mut before = [0; 2];
    while let Some(token) = significant.next() {
        let next = significant.peek().map_or(0, |next| next.id);
        if (T_INCLUDE..=T_NS_C).contains(&token.id) && is_name(before, next) {
            token.id =
                if before[1] == T_AS && (T_STATIC..=T_READONLY).contains(&token.id) { token.id } else { T_STRING };
        }
        before = [before[1], token.id];
    }
    Ok(tokens)
}

#[php("token_get_all(string $code, int $flags = 0): array")]
fn token_get_all(vm: &mut Vm, source: &[u8], flags: i64) -> Res<Array> {
    let as_value = |token: Token| match token.id {
        ..256 => Value::from(token.text),
        id => Array::from([Value::from(id), token.text.into(), token.line.into()]).into(),
    };
    Ok(tokenize(vm, source, flags)?.into_iter().map(as_value).collect())
}

#[php("token_name(int $id): string", pure)]
fn token_name(id: i64) -> &'static str {
    name_of(id).unwrap_or("UNKNOWN")
}
