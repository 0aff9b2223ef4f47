//! Sorts the parser's errors into PHP's kinds, and gives them PHP's words and lines where those differ.

use crate::source::SourceText;
use crate::{Failure, syntax_error};
use hathi_shared::{Diagnostic, Level};
use php_lexer::TokenKind;
use php_rs_parser::diagnostics::ForbiddenRule::*;
use php_rs_parser::diagnostics::{ParseError, Phase};

const HOOK_NAME: &str = "'get' or 'set'";

enum Verdict {
    /// PHP accepts it, or the code generator or the linker has its own check.
    Ignored,
    /// A token that PHP's grammar does not allow.
    Syntax,
    /// Thrown while parsing.
    Thrown(Level),
    Fatal,
}

fn verdict(error: &ParseError, source: &SourceText) -> Verdict {
    let (span, says) = (error.span(), |words: &str| error.to_string().contains(words));
    let (text, before) = (source.slice(span), source.before(span.start).trim_end());
    let is_name = || {
        use TokenKind::*;
        matches!(source.token_at(span.start).kind, Identifier | Self_ | Parent_ | True | False | Null)
    };
    let Some(rule) = error.forbidden_rule() else {
        return match error {
            ParseError::NestingTooDeep { .. } => Verdict::Thrown(Level::Parse),
            _ if is_anonymous_class_modifier(error, text) => Verdict::Thrown(Level::CompileError),
            // These leave the tree incomplete, so compiling cannot go on to find them.
            _ if expects(error, HOOK_NAME) && is_name() || is_stray_case(error, text) => {
                Verdict::Thrown(Level::CompileError)
            }
            _ => Verdict::Syntax,
        };
    };
    match rule {
        AttributeTargetMismatch | AttributeOnInvalidClass | DeprecatedOnInvalidTarget | RepeatedAttribute => {
            Verdict::Ignored
        }
        AllowDynamicPropertiesOnInvalidClass | DefaultValueType | ClassConstantValueType => Verdict::Ignored,
        UseNameConflict | EnumCaseValueType | DuplicateEnumCaseValue | UnparenthesizedNestedTernary => Verdict::Ignored,
        UnparenthesizedArrowInPipe => Verdict::Ignored,
        AbstractMemberInConcreteClass if says(" contains ") => Verdict::Ignored,
        InvalidNumericLiteral if syntax_error::valid_number(text) < text.len() => Verdict::Syntax,
        InvalidNumericLiteral | InvalidCodepointEscape | UnterminatedComment | RealCast => {
            Verdict::Thrown(Level::Parse)
        }
        MixedHeredocIndentation | HeredocBodyIndentation => Verdict::Thrown(Level::Parse),
        MultipleVisibilityModifiers | MultipleSetVisibilityModifiers | DuplicateModifier => {
            Verdict::Thrown(Level::CompileError)
        }
        AbstractFinalConflict | InvalidConstantModifier | ModifierNotAllowed => Verdict::Thrown(Level::CompileError),
        OutermostScopeOnly if says("__HALT_COMPILER") => Verdict::Thrown(Level::CompileError),
        KeywordAsDeclarationName if is_name() && says("constant name") => Verdict::Ignored,
        ReservedClassName | KeywordAsDeclarationName => {
            if is_name() {
                Verdict::Fatal
            } else {
                Verdict::Syntax
            }
        }
        ReferenceToNonReferenceable if before.ends_with('=') => Verdict::Fatal,
        ListOutsideDestructuring if source.after(span.end).starts_with(']') => Verdict::Fatal,
        _ if error.phase() == Phase::Parse => Verdict::Syntax,
        _ => Verdict::Fatal,
    }
}

fn expects(error: &ParseError, wanted: &str) -> bool {
    matches!(error, ParseError::Expected { expected, .. } if expected == wanted)
}

fn is_stray_case(error: &ParseError, text: &str) -> bool {
    text.eq_ignore_ascii_case("case") && expects(error, "class member")
}

fn is_anonymous_class_modifier(error: &ParseError, text: &str) -> bool {
    matches!(text, "abstract" | "final") && expects(error, "class name")
}

/// The first error that stops PHP before it compiles anything.
pub fn while_parsing(errors: &[ParseError], source: &SourceText) -> Option<Failure> {
    let failures = errors.iter().filter(|error| matches!(verdict(error, source), Verdict::Syntax | Verdict::Thrown(_)));
    let first = failures.min_by_key(|error| error.span().start)?;
    let error = match verdict(first, source) {
        Verdict::Thrown(level) => {
            Diagnostic { level, message: message(first, source), line: source.line(blame(first, source)) }
        }
        _ => syntax_error::describe(first, source),
    };
    Some(Failure { earlier: Vec::new(), error, is_throwable: true })
}

pub fn while_compiling(errors: &[ParseError], source: &SourceText) -> Option<Diagnostic> {
    let fatal = errors.iter().filter(|error| matches!(verdict(error, source), Verdict::Fatal));
    let first = fatal.min_by_key(|error| error.span().start)?;
    Some(Diagnostic {
        level: Level::CompileError,
        message: message(first, source),
        line: source.line(blame(first, source)),
    })
}

fn message(error: &ParseError, source: &SourceText) -> String {
    let (message, span) = (error.to_string(), error.span());
    match error.forbidden_rule() {
        Some(InvalidCodepointEscape) => message.replace(": empty code point", ""),
        Some(UnterminatedComment) => format!("Unterminated comment starting line {}", source.line(span.start)),
        Some(RealCast) => "The (real) cast has been removed, use (float) instead".into(),
        Some(ListOutsideDestructuring) => "Cannot use list() as standalone expression".into(),
        Some(VirtualPropertyAsymmetricVisibility) => {
            message.replace("get-only", "Read-only").replace("set-only", "Write-only")
        }
        Some(HeredocBodyIndentation) => {
            format!(
                "{message} (expecting an indentation level of at least {})",
                closing_indentation(span.start, source)
            )
        }
        None if is_stray_case(error, source.slice(span)) => "Case can only be used in enums".into(),
        None if expects(error, HOOK_NAME) => {
            let (hook, property) = (source.slice(span), property_before(span.start, source));
            format!("Unknown hook \"{hook}\" for property {property}, expected \"get\" or \"set\"")
        }
        None if is_anonymous_class_modifier(error, source.slice(span)) => {
            format!("Cannot use the {} modifier on an anonymous class", source.slice(span))
        }
        _ => String::from_utf8_lossy(&source.decode(message.as_bytes())).into_owned(),
    }
}

/// `Class::$name` for the property whose hooks hold `offset`.
fn property_before(offset: u32, source: &SourceText) -> String {
    use TokenKind::*;
    let (mut class, mut variable, mut previous, mut owners) = ("", "", Eof, Vec::new());
    let start = source.text.find("<?").unwrap_or(0) as u32;
    for token in source.tokens_from(start).take_while(|token| token.span.start < offset) {
        match (previous, token.kind) {
            (Class | Interface | Trait, Identifier) => class = source.slice(token.span),
            (_, Variable) => variable = source.slice(token.span),
            (_, LeftBrace) => owners.push(variable),
            (_, RightBrace) => drop(owners.pop()),
            _ => {}
        }
        previous = token.kind;
    }
    format!("{class}::{}", owners.pop().unwrap_or_default())
}

fn heredoc_label<'s>(offset: u32, source: &'s SourceText) -> &'s str {
    let opening = source.before(offset).rsplit("<<<").next().and_then(|rest| rest.lines().next());
    opening.unwrap_or_default().trim_matches([' ', '\t', '\'', '"'])
}

/// The indentation of the end of the heredoc that holds `offset`.
fn closing_indentation(offset: u32, source: &SourceText) -> usize {
    let start = source.before(offset).rfind("<<<").unwrap_or(0);
    let last_line = source.slice(source.token_at(start as u32).span).lines().next_back().unwrap_or_default();
    last_line.len() - last_line.trim_start().len()
}

/// The offset of the construct whose line PHP reports.
fn blame(error: &ParseError, source: &SourceText) -> u32 {
    let offset = error.span().start;
    let back_to = |text: &str| source.before(offset).rfind(text).map(|at| at as u32);
    let on_to = |kind| source.tokens_from(offset).find(|token| token.kind == kind);
    let elsewhere = match error.forbidden_rule() {
        Some(NamespaceNotFirst) => on_to(TokenKind::Namespace).map(|token| token.span.start),
        Some(MixedHeredocIndentation)
            if source.after(offset).trim_start().starts_with(heredoc_label(offset, source)) =>
        {
            back_to("<<<").and_then(|start| Some(start + source.after(start).find('\n')? as u32 + 1))
        }
        Some(InvalidTraitAliasModifier) => back_to("use "),
        Some(ReservedClassReference) if error.to_string().contains("trait name") => back_to("use "),
        Some(VirtualPropertyAsymmetricVisibility | AbstractPropertyWithoutAbstractHook) => {
            let after_name = on_to(TokenKind::Variable).map(|name| source.token_at(name.span.end));
            after_name
                .filter(|it| it.kind == TokenKind::LeftBrace)
                .map(|brace| source.token_at(brace.span.end).span.start)
        }
        _ => back_to("#[").and_then(|start| attributed_declaration(start, offset, source)),
    };
    elsewhere.unwrap_or(offset)
}

/// What follows the attributes at `start`, if `offset` lies in them.
fn attributed_declaration(start: u32, offset: u32, source: &SourceText) -> Option<u32> {
    let mut depth = 0;
    let next = source.tokens_from(start).find(|token| {
        let is_outside = depth == 0 && token.kind != TokenKind::HashBracket;
        depth += i32::from(matches!(token.kind, TokenKind::HashBracket | TokenKind::LeftBracket));
        depth -= i32::from(token.kind == TokenKind::RightBracket);
        is_outside
    });
    next.map(|token| token.span.start).filter(|&next| next > offset)
}
