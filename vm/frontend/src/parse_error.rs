//! Sorts the parser's errors into PHP's kinds, and rewords those that differ.

use crate::source::SourceText;
use crate::{Failure, syntax_error};
use hathi_shared::{Diagnostic, Level};
use php_rs_parser::diagnostics::{ForbiddenRule, ParseError, Phase};

enum Verdict {
    /// PHP accepts it, or the code generator has its own check.
    Ignored,
    /// A token that PHP's grammar does not allow.
    Syntax,
    /// Thrown while parsing.
    Thrown(Level),
    Fatal,
}

fn verdict(error: &ParseError) -> Verdict {
    use ForbiddenRule::*;
    match error.forbidden_rule() {
        None if matches!(error, ParseError::NestingTooDeep { .. }) => Verdict::Thrown(Level::Parse),
        None => Verdict::Syntax,
        Some(
            AttributeTargetMismatch
            | AttributeOnInvalidClass
            | DeprecatedOnInvalidTarget
            | RepeatedAttribute
            | AllowDynamicPropertiesOnInvalidClass
            | DefaultValueType
            | ClassConstantValueType
            | UseNameConflict
            | EnumCaseValueType
            | DuplicateEnumCaseValue,
        ) => Verdict::Ignored,
        Some(InvalidNumericLiteral | InvalidCodepointEscape | MixedHeredocIndentation | HeredocBodyIndentation) => {
            Verdict::Thrown(Level::Parse)
        }
        Some(
            MultipleVisibilityModifiers
            | MultipleSetVisibilityModifiers
            | DuplicateModifier
            | AbstractFinalConflict
            | InvalidConstantModifier
            | ModifierNotAllowed,
        ) => Verdict::Thrown(Level::CompileError),
        Some(ReservedClassName) => Verdict::Fatal,
        Some(_) if error.phase() == Phase::Parse => Verdict::Syntax,
        Some(_) => Verdict::Fatal,
    }
}

/// The first error that stops PHP before it compiles anything.
pub fn while_parsing(errors: &[ParseError], source: &SourceText) -> Option<Failure> {
    let failures = errors.iter().filter(|error| matches!(verdict(error), Verdict::Syntax | Verdict::Thrown(_)));
    let first = failures.min_by_key(|error| error.span().start)?;
    let error = match verdict(first) {
        Verdict::Thrown(level) => diagnostic(first, level, source),
        _ => syntax_error::describe(first, source),
    };
    Some(Failure { earlier: Vec::new(), error, is_throwable: true })
}

pub fn while_compiling(errors: &[ParseError], source: &SourceText) -> Option<Diagnostic> {
    let fatal = errors.iter().filter(|error| matches!(verdict(error), Verdict::Fatal));
    Some(diagnostic(fatal.min_by_key(|error| error.span().start)?, Level::CompileError, source))
}

fn diagnostic(error: &ParseError, level: Level, source: &SourceText) -> Diagnostic {
    Diagnostic { level, message: error.to_string(), line: source.line(error.span().start) }
}
