//! Words syntax errors as PHP does.

use crate::source::SourceText;
use hathi_shared::{Diagnostic, Level};
use php_ast::Span;
use php_lexer::{Lexer, Token, TokenKind};
use php_rs_parser::diagnostics::{ForbiddenRule, ParseError};

const ACCESS: &str = r#""->" or "?->" or "[""#;
const LIST_OR_END: &str = r#""," or ";""#;
/// PHP cuts a token's text to this many bytes.
const LONGEST_QUOTE: usize = 30;

/// What precedes the unexpected token.
struct Context {
    open_brackets: Vec<Token>,
    previous: TokenKind,
    /// The first two tokens of the statement.
    statement: Vec<TokenKind>,
}

pub fn describe(error: &ParseError, source: &SourceText) -> Diagnostic {
    let (offset, expecting) = locate(error, source);
    let token = source.token_at(offset);
    if let Some(unexpected) = unterminated_string(error, token, source) {
        let line = source.line(if unexpected.starts_with("end") { u32::MAX } else { token.span.start });
        return Diagnostic { level: Level::Parse, message: format!("syntax error, unexpected {unexpected}"), line };
    }
    let line =
        source.line(token.span.start + if token.kind == TokenKind::Heredoc { first_line(token, source) } else { 0 });
    let message = match read_up_to(token, source) {
        Err(imbalance) => return imbalance,
        Ok(context) => match expecting.or_else(|| expected(error, &context)) {
            Some(expecting) => format!("syntax error, unexpected {}, expecting {expecting}", name(token, source)),
            None => format!("syntax error, unexpected {}", name(token, source)),
        },
    };
    Diagnostic { level: Level::Parse, message, line }
}

/// The length of a token's first line, with its line break.
fn first_line(token: Token, source: &SourceText) -> u32 {
    source.slice(token.span).find('\n').map_or(0, |at| at as u32 + 1)
}

/// The text after a heredoc's first line. That line ends right after its label, or else `<<` is an operator.
fn heredoc_body(text: &str) -> Option<&str> {
    let opening = text.strip_prefix("<<<")?.trim_start_matches([' ', '\t']);
    let (label, body) = opening.split_at(opening.find(['\r', '\n'])?);
    let unquoted = ['"', '\''].into_iter().find_map(|quote| label.strip_prefix(quote)?.strip_suffix(quote));
    let label = unquoted.unwrap_or(label);
    let is_label = label.starts_with(|first: char| !first.is_ascii_digit()) && label.chars().all(is_in_label);
    is_label.then(|| body.strip_prefix("\r\n").unwrap_or(&body[1..]))
}

fn is_in_label(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || !character.is_ascii()
}

/// What PHP finds unexpected in a string that never ends.
fn unterminated_string(error: &ParseError, token: Token, source: &SourceText) -> Option<String> {
    let rest = source.after(token.span.start);
    let open_heredoc = heredoc_body(rest).filter(|_| token.kind == TokenKind::ShiftLeft);
    if open_heredoc.is_none() && !matches!(error, ParseError::UnterminatedString { .. }) {
        return None;
    }
    Some(match rest.strip_prefix('\'') {
        Some(content) => quote("string content", content),
        None if rest.contains('$') || open_heredoc == Some("") => "end of file".into(),
        None if open_heredoc.is_some() => r#"end of file, expecting variable or heredoc end or "${" or "{$""#.into(),
        None => r#"end of file, expecting variable or "${" or "{$""#.into(),
    })
}

/// The parser points at a whole construct where PHP points at the token that rules it out.
fn locate(error: &ParseError, source: &SourceText) -> (u32, Option<&'static str>) {
    use ForbiddenRule::*;
    let span = error.span();
    match error.forbidden_rule() {
        Some(ReferenceToNonReferenceable | InvalidWriteContext) => (span.end, Some(ACCESS)),
        Some(WhitespaceInNamespacedName) => (span.start + source.slice(span).find('\\').unwrap_or(0) as u32, None),
        Some(UnparenthesizedNewDereference) if source.slice(span) == "::" => (span.end, Some(r#"variable or "$""#)),
        Some(ListOutsideDestructuring) => (span.end, Some(r#""=""#)),
        Some(KeywordAsDeclarationName) if error.to_string().contains("function name") => (span.start, Some(r#""(""#)),
        Some(KeywordAsDeclarationName | ReservedClassName) => (span.start, Some("identifier")),
        Some(InvalidNumericLiteral) => (span.start + valid_number(source.slice(span)) as u32, None),
        _ => (span.start, None),
    }
}

/// The length of the number that a malformed literal starts with.
pub fn valid_number(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_digit = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_hexdigit);
    let is_hex = text.starts_with("0x") || text.starts_with("0X");
    let is_decimal = |at: usize| is_digit(at) && (is_hex || bytes[at].is_ascii_digit());
    let ends_at = |&at: &usize| match bytes[at] {
        b'_' => !(at > 0 && is_decimal(at - 1) && is_decimal(at + 1)),
        b'x' | b'X' | b'b' | b'B' | b'o' | b'O' | b'e' | b'E' if !is_decimal(at) => bytes.get(at + 1) == Some(&b'_'),
        _ => false,
    };
    (0..bytes.len()).find(ends_at).unwrap_or(bytes.len())
}

/// PHP's lexer pairs brackets, and so reports an imbalance before its parser sees the token.
fn read_up_to(last: Token, source: &SourceText) -> Result<Context, Diagnostic> {
    use TokenKind::*;
    let mut context = Context { open_brackets: Vec::new(), previous: OpenTag, statement: Vec::new() };
    let mut lexer = Lexer::new(&source.text);
    loop {
        let token = lexer.next_token();
        let (line, text) = (source.line(token.span.start), source.slice(token.span));
        let unclosed = |open: &Token| {
            let opened = source.line(open.span.start);
            let place = if opened == line { String::new() } else { format!(" on line {opened}") };
            format!("Unclosed '{}'{place}", source.slice(open.span).trim_start_matches('#'))
        };
        let problem = match (context.open_brackets.last().map(|open| (open.kind, open)), token.kind) {
            (Some((_, open)), Eof) => Some(unclosed(open)),
            (Some((LeftParen, _)), RightParen) | (Some((LeftBrace, _)), RightBrace) => None,
            (Some((LeftBracket | HashBracket, _)), RightBracket) => None,
            (Some((_, open)), RightParen | RightBrace | RightBracket) => {
                Some(format!("{} does not match '{text}'", unclosed(open)))
            }
            (None, RightParen | RightBrace | RightBracket) => Some(format!("Unmatched '{text}'")),
            _ => None,
        };
        if let Some(message) = problem {
            return Err(Diagnostic { level: Level::Parse, message, line });
        }
        match token.kind {
            _ if token.kind == Eof || token.span.end > last.span.start => return Ok(context),
            kind if kind.is_comment() => continue,
            LeftParen | LeftBrace | LeftBracket | HashBracket => context.open_brackets.push(token),
            RightParen | RightBrace | RightBracket => drop(context.open_brackets.pop()),
            _ => {}
        }
        let in_group_use = token.kind == LeftBrace && context.previous == Backslash;
        if matches!(token.kind, Semicolon | OpenTag | LeftBrace | RightBrace) && !in_group_use {
            context.statement.clear();
        } else if context.statement.len() < 2 {
            context.statement.push(token.kind);
        }
        context.previous = token.kind;
    }
}

fn expected(error: &ParseError, context: &Context) -> Option<&'static str> {
    use TokenKind::*;
    let wanted = match error {
        ParseError::Expected { expected, .. } | ParseError::ExpectedAfter { expected, .. } => &**expected,
        ParseError::UnclosedDelimiter { delimiter, .. } => &**delimiter,
        _ => "end of expression",
    };
    if error.forbidden_rule() == Some(ForbiddenRule::StaticTypePosition) && context.previous != LeftParen {
        return None;
    }
    let open = context.open_brackets.last().map(|open| open.kind);
    let after_operand = matches!(wanted, "';'" | "end of expression");
    Some(match (wanted, &context.statement[..], context.previous, open) {
        (_, [Use, ..], Comma, Some(LeftBrace)) => r#""}""#,
        (_, [Use, Function | Const], LeftBrace, _) => "identifier or namespaced name",
        (_, [Use, ..], LeftBrace, _) => r#"identifier or namespaced name or "function" or "const""#,
        (_, [Readonly | Abstract | Final], _, None) => r#""abstract" or "final" or "readonly" or "class""#,
        (_, _, _, Some(LeftParen)) if after_operand => r#"")""#,
        (_, [Echo | Global | Const | Static | Use, ..], _, _) if after_operand => LIST_OR_END,
        (_, [Public | Protected | Private, ..], _, _) if after_operand => LIST_OR_END,
        (_, [Return | Break | Continue | Goto, ..], _, _) if after_operand => r#"";""#,
        ("expression", [Return | Break | Continue], _, _) => r#"";""#,
        ("expression", _, Comma | LeftBracket, Some(LeftBracket)) | ("']'", ..) => r#""]""#,
        ("expression", _, Comma, Some(LeftParen)) | ("')'", ..) => r#"")""#,
        ("expression" | "statement", [], _, None) => "end of file",
        (_, _, Arrow | NullsafeArrow, _) => r#"identifier or variable or "{" or "$""#,
        (_, _, HashBracket | DoubleColon | Colon, _) => return None,
        (_, _, New, _) => r#""class""#,
        ("'=>'", ..) => r#""=>""#,
        ("'{'", ..) => r#""{""#,
        ("'('", ..) => r#""(""#,
        ("'='", ..) => r#""=""#,
        ("identifier" | "class name", ..) => "identifier",
        ("variable", ..) => "variable",
        ("class member", [], ..) => r#""function""#,
        _ => return None,
    })
}

fn name(token: Token, source: &SourceText) -> String {
    use TokenKind::*;
    let is_name = |next: char| is_in_label(next) || next == '\\';
    let rest = source.after(token.span.start);
    let word = rest.split(|next| !is_name(next)).next().unwrap_or_default().trim_end_matches('\\');
    let text = source.slice(token.span);
    let inner = source.slice(Span::new(token.span.start + 1, token.span.end.saturating_sub(1)));
    let (kind, text) = match token.kind {
        Eof => return "end of file".into(),
        IntLiteral | HexIntLiteral | BinIntLiteral | OctIntLiteral | OctIntLiteralNew => ("integer", text),
        FloatLiteral | FloatLiteralSimple | FloatLiteralLeadingDot => ("floating-point number", text),
        Backslash if !word.is_empty() => ("fully qualified name", word),
        Namespace if word.contains('\\') => ("namespace-relative name", word),
        _ if word.contains('\\') => ("namespaced name", word),
        Identifier | True | False | Null | Self_ | Parent_ => ("identifier", text),
        Variable => ("variable", text),
        SingleQuotedString => ("single-quoted string", inner),
        DoubleQuotedString if inner.contains('$') => return "double-quote mark".into(),
        DoubleQuotedString => ("double-quoted string", inner),
        Heredoc | Nowdoc => ("heredoc start", text.lines().next().unwrap_or_default().trim_end_matches(['"', '\''])),
        BacktickString => ("token", "`"),
        CloseTag => ("token", ";"),
        Die => ("token", "exit"),
        LeftParen if rest.starts_with("(void)") => ("token", "(void)"),
        _ if text.len() == 1 && text.as_bytes()[0].is_ascii_control() => {
            return format!("character 0x{:02X}", text.as_bytes()[0]);
        }
        _ if text.starts_with("__") && token.kind != HaltCompiler => {
            return format!("token \"{}\"", text.to_uppercase());
        }
        _ => return format!("token \"{}\"", text.to_lowercase()),
    };
    quote(kind, text)
}

fn quote(kind: &str, text: &str) -> String {
    let text = text.lines().next().unwrap_or_default();
    if text.len() > LONGEST_QUOTE + "...".len() {
        return format!("{kind} \"{}...\"", &text[..text.floor_char_boundary(LONGEST_QUOTE)]);
    }
    format!("{kind} \"{text}\"")
}
