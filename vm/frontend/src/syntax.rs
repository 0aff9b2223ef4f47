//! Questions about the parser's tree.

pub use crate::stack::descend;
use php_ast::bumpalo::Bump;
use php_ast::{ArrayElement, BinaryOp, Expr, ExprKind, NameKind, UnaryPrefixOp};
use php_rs_parser::{ArenaParseResult, ParseOptions, PhpVersion};

pub fn parse<'a>(nodes: &'a Bump, text: &'a str) -> ArenaParseResult<'a, 'a> {
    let options = ParseOptions::default().version(PhpVersion::Php85).source_map(false);
    php_rs_parser::parse_arena_with(nodes, text, &options)
}

/// The expression without its parentheses.
pub fn bare<'e, 'a, 's>(mut expr: &'e Expr<'a, 's>) -> &'e Expr<'a, 's> {
    while let ExprKind::Parenthesized(inner) = expr.kind {
        expr = inner;
    }
    expr
}

/// The name of a plain variable.
pub fn variable_name<'e>(expr: &'e Expr) -> Option<&'e str> {
    match &bare(expr).kind {
        ExprKind::Variable(name) => Some(name.as_str()),
        ExprKind::VariableVariable(name) => match &bare(name).kind {
            ExprKind::String(name) => name.to_str(),
            _ => None,
        },
        _ => None,
    }
}

pub fn is_superglobal(name: &str) -> bool {
    matches!(name, "_GET" | "_POST" | "_COOKIE" | "_SERVER" | "_ENV" | "_REQUEST" | "_FILES" | "_SESSION")
}

/// Whether a variable of this name lives in a register of its own.
pub fn is_local(name: &str) -> bool {
    !matches!(name, "this" | "GLOBALS") && !is_superglobal(name)
}

pub fn is_variable(expr: &Expr) -> bool {
    matches!(
        bare(expr).kind,
        ExprKind::Variable(_)
            | ExprKind::VariableVariable(_)
            | ExprKind::ArrayAccess(_)
            | ExprKind::PropertyAccess(_)
            | ExprKind::NullsafePropertyAccess(_)
            | ExprKind::StaticPropertyAccess(_)
            | ExprKind::StaticPropertyAccessDynamic { .. }
    )
}

pub fn is_call(expr: &Expr) -> bool {
    match &bare(expr).kind {
        ExprKind::Binary(binary) => binary.op == BinaryOp::Pipe,
        ExprKind::FunctionCall(_)
        | ExprKind::MethodCall(_)
        | ExprKind::NullsafeMethodCall(_)
        | ExprKind::StaticMethodCall(_)
        | ExprKind::StaticMethodCallDynamic(_) => true,
        _ => false,
    }
}

/// Whether a `?->` can cut the expression short.
pub fn is_nullsafe(mut expr: &Expr) -> bool {
    loop {
        expr = match &bare(expr).kind {
            ExprKind::NullsafePropertyAccess(_) | ExprKind::NullsafeMethodCall(_) => return true,
            ExprKind::ArrayAccess(access) => access.array,
            ExprKind::PropertyAccess(access) => access.object,
            ExprKind::StaticPropertyAccess(access) => access.class,
            ExprKind::StaticPropertyAccessDynamic { class, .. } => class,
            ExprKind::MethodCall(call) => call.object,
            ExprKind::StaticMethodCall(call) => call.class,
            ExprKind::StaticMethodCallDynamic(call) => call.class,
            _ => return false,
        };
    }
}

/// Whether a reference to the expression can be taken.
pub fn is_referable(expr: &Expr) -> bool {
    is_variable(expr) && !is_nullsafe(expr) && variable_name(expr) != Some("GLOBALS")
}

/// Whether the expression is the bare word `keyword`.
pub fn is_word(expr: &Expr, keyword: &str) -> bool {
    matches!(&expr.kind, ExprKind::Name(name)
        if name.kind() == NameKind::Unqualified && name.join_parts().eq_ignore_ascii_case(keyword))
}

/// Whether a destructuring pattern binds a reference, at any depth.
pub fn binds_reference(pattern: &Expr) -> bool {
    let binds = |element: &ArrayElement| element.is_by_ref() || binds_reference(element.value());
    matches!(&pattern.kind, ExprKind::Array(elements) if elements.iter().any(binds))
}

/// Whether the expression always gives `true` or `false`.
pub fn is_boolean(expr: &Expr) -> bool {
    use BinaryOp::*;
    match &bare(expr).kind {
        ExprKind::Binary(binary) => {
            matches!(binary.op, Equal | NotEqual | Identical | NotIdentical | Instanceof)
                || matches!(binary.op, Less | Greater | LessOrEqual | GreaterOrEqual)
                || matches!(binary.op, BooleanAnd | BooleanOr | LogicalAnd | LogicalOr | LogicalXor)
        }
        ExprKind::UnaryPrefix(unary) => unary.op == UnaryPrefixOp::BooleanNot,
        ExprKind::Isset(_) | ExprKind::Empty(_) | ExprKind::Bool(_) => true,
        _ => false,
    }
}

/// Whether the expression only reads: it has no call and no assignment. A deep one is assumed to do more.
pub fn only_reads(expr: &Expr) -> bool {
    only_reads_within(expr, 5)
}

fn only_reads_within(expr: &Expr, depth: u32) -> bool {
    let reads = |inner: &Expr| depth > 0 && only_reads_within(inner, depth - 1);
    match &bare(expr).kind {
        ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::String(_) | ExprKind::Bool(_) | ExprKind::Null => true,
        ExprKind::Variable(_) | ExprKind::Name(_) | ExprKind::Identifier(_) | ExprKind::MagicConst(_) => true,
        ExprKind::ArrayAccess(access) => reads(access.array) && access.index.is_none_or(reads),
        ExprKind::PropertyAccess(access) => reads(access.object) && reads(access.property),
        ExprKind::ClassConstAccess(access) => reads(access.class),
        ExprKind::Binary(binary) => binary.op != BinaryOp::Pipe && reads(binary.left) && reads(binary.right),
        ExprKind::UnaryPrefix(unary) => {
            !matches!(unary.op, UnaryPrefixOp::PreIncrement | UnaryPrefixOp::PreDecrement) && reads(unary.operand)
        }
        ExprKind::Array(elements) => elements.is_empty(),
        _ => false,
    }
}
