//! The built-ins that PHP runs as ops, with no frame. That shows in when it reads variables, and in which operand of a
//! commutative operator it converts and frees first.

use crate::body::Value;
use crate::compiler::Compiler;
use crate::names::SymbolKind;
use crate::syntax::{bare, is_call};
use php_ast::{Arg, Expr, ExprKind};

/// Whether a format has nothing but `%s`, `%d` and `%%`, and takes this many values.
fn is_simple_format(format: &Expr, values: usize) -> bool {
    let ExprKind::String(text) = &bare(format).kind else { return false };
    let (mut bytes, mut count) = (text.as_bytes().iter(), 0);
    while bytes.any(|&byte| byte == b'%') {
        match bytes.next() {
            Some(b's' | b'd') => count += 1,
            Some(b'%') => {}
            _ => return false,
        }
    }
    count == values
}

impl Compiler<'_> {
    /// A function of the same name in the namespace is taken not to exist.
    pub fn runs_like_op(&self, callee: &Expr, args: &[Arg]) -> bool {
        let ExprKind::Name(name) = &callee.kind else { return false };
        if args.iter().any(|arg| arg.is_spread() || arg.name.is_some()) {
            return false;
        }
        let resolved = self.namespace.resolve(SymbolKind::Function, name);
        match (resolved.global().to_ascii_lowercase().as_str(), args.len()) {
            ("dechex" | "is_numeric", 1)
            | ("class_exists" | "dirname" | "implode" | "trim", 1..=2)
            | ("max" | "min" | "preg_match" | "property_exists" | "str_contains" | "str_starts_with", 2)
            | ("in_array" | "strpos" | "strstr" | "strtr" | "substr", 2..=3)
            | ("preg_replace" | "str_replace", 3) => true,
            _ if resolved.fallback.is_some() => false,
            ("count" | "floatval" | "gettype" | "intval" | "sizeof" | "strlen" | "strval", 1)
            | ("array_key_exists", 2) => true,
            ("sprintf", 1..) => args[0].value().is_some_and(|format| is_simple_format(format, args.len() - 1)),
            _ => false,
        }
    }

    /// Of the operands of a commutative operator, PHP puts the one of higher rank first.
    pub fn operand_rank(&self, expr: &Expr, value: &Value) -> u8 {
        match (value, &bare(expr).kind) {
            (Value::Known(_), _) => 0,
            (Value::Var(_), _) => 3,
            (_, ExprKind::FunctionCall(call)) if self.runs_like_op(call.name, &call.args) => 1,
            (_, ExprKind::New(_) | ExprKind::Yield(_) | ExprKind::Include(..) | ExprKind::Eval(_)) => 2,
            _ => 1 + u8::from(is_call(expr)),
        }
    }
}
