//! Showing source in colour, or without comments and white space.

use crate::kinds::*;
use crate::lexer::Lexer;
use hathi_runtime::prelude::*;

hathi_runtime::php_extension!("standard");

php_ini!("highlight.comment" = Some("#FF8000"));
php_ini!("highlight.default" = Some("#0000BB"));
php_ini!("highlight.html" = Some("#000000"));
php_ini!("highlight.keyword" = Some("#007700"));
php_ini!("highlight.string" = Some("#DD0000"));

const HTML: &str = "highlight.html";

/// The setting that holds a token's colour.
fn colour_of(id: i64) -> &'static str {
    match id {
        T_INLINE_HTML => HTML,
        T_COMMENT | T_DOC_COMMENT => "highlight.comment",
        T_ENCAPSED_AND_WHITESPACE | T_CONSTANT_ENCAPSED_STRING => "highlight.string",
        _ if id == b'"'.into() => "highlight.string",
        T_LNUMBER..=T_NUM_STRING | T_LINE..=T_NS_C | T_OPEN_TAG..=T_CLOSE_TAG => "highlight.default",
        _ => "highlight.keyword",
    }
}

#[php("highlight_string(string $string, bool $return = false): string|true")]
fn highlight_string(vm: &mut Vm, source: &[u8], returns: bool) -> Res {
    let open =
        |tag: &[u8], colour| Str::concat(&[tag, b" style=\"color: ", &vm.ini(colour).unwrap_or_default(), b"\">"]);
    let (mut html, mut current) = (open(b"<pre><code", HTML), HTML);
    let close = |colour| if colour == HTML { &b""[..] } else { b"</span>" };
    for token in Lexer::new(source, vm.settings.short_open_tag) {
        if token.id != T_WHITESPACE && colour_of(token.id) != current {
            html.push(close(std::mem::replace(&mut current, colour_of(token.id))));
            html.push(&if current == HTML { Str::default() } else { open(b"<span", current) });
        }
        for byte in token.text.chunks(1) {
            html.push(match byte {
                b"<" => b"&lt;",
                b">" => b"&gt;",
                b"&" => b"&amp;",
                b"\t" => b"    ",
                _ => byte,
            });
        }
    }
    html.push(close(current));
    html.push(b"</code></pre>");
    if returns { Ok(html.into()) } else { vm.echo(&html).map(|()| Value::TRUE) }
}

#[php("highlight_file(string $filename, bool $return = false): string|bool")]
#[php("show_source(string $filename, bool $return = false): string|bool")]
fn highlight_file(vm: &mut Vm, path: &Str, returns: bool) -> Res {
    match vm.read_file(path)? {
        Some(source) => highlight_string(vm, &source, returns),
        None => {
            vm.complain(Level::Warning, format_args!("Failed opening '{path}' for highlighting")).map(|()| Value::FALSE)
        }
    }
}

#[php("php_strip_whitespace(string $filename): string")]
fn php_strip_whitespace(vm: &mut Vm, path: &Str) -> Res<Str> {
    let source = vm.read_file(path)?.unwrap_or_default();
    let (mut tokens, mut out, mut after_space) =
        (Lexer::new(&source, vm.settings.short_open_tag), Str::default(), false);
    while let Some(token) = tokens.next() {
        match token.id {
            T_COMMENT | T_DOC_COMMENT => continue,
            T_WHITESPACE => out.push(if after_space { b"" } else { b" " }),
            _ => out.push(token.text),
        }
        if token.id == T_END_HEREDOC {
            out.push(tokens.next().filter(|next| next.id != T_WHITESPACE).map_or(b"", |next| next.text));
            out.push(b"\n");
        }
        after_space = matches!(token.id, T_WHITESPACE | T_END_HEREDOC);
    }
    Ok(out)
}
