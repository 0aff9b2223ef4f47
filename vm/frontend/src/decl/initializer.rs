//! Constant expressions.

use crate::body::Value;
use crate::compiler::Compiler;
use crate::scan::{Outline, creates_objects};
use crate::syntax::bare;
use crate::{fold, print};
use hathi_shared::{ClassRef, CodeFlags, CodeKind, Initializer, Literal, Op, Operand, Type, TypeMask};
use php_ast::{Expr, ExprKind};

impl Compiler<'_> {
    pub fn initializer(&mut self, expr: &Expr) -> Initializer {
        let (outer, line) = (std::mem::take(&mut self.body), self.line);
        self.start_body(Outline::default());
        self.body.is_constant = true;
        let initializer = match self.expr(expr) {
            Value::Known(literal) if self.body.ops.len() == 1 => Initializer::Literal(literal),
            value => self.initializer_code(expr, value),
        };
        (self.body, self.line) = (outer, line);
        initializer
    }

    /// Throws if an operand of a constant expression is an object, other than one of the `allowed` class.
    pub fn refuse_object(&mut self, operand: Value, allowed: Option<&str>, message: &str) -> Value {
        let Some(temp) = operand.temp().filter(|_| self.body.is_constant) else { return operand };
        let (base, fine) = (self.top(), self.label());
        if let Some(allowed) = allowed {
            let class = ClassRef::Named(self.symbol(allowed));
            let is_allowed = self.produce(base, |dst| Op::InstanceOf { dst, value: Operand::Var(temp), class });
            self.branch_on(is_allowed, true, fine);
            self.set_top(base);
        }
        let is_object = self.call_builtin("is_object", true, [temp], |_, temp| Value::Var(temp));
        self.branch_on(is_object, false, fine);
        self.set_top(base);
        self.throw_error(message);
        self.bind(fine);
        self.set_top(base);
        operand
    }

    fn initializer_code(&mut self, expr: &Expr, value: Value) -> Initializer {
        self.leave_function(value);
        self.body.flags.set(CodeFlags::STRICT_TYPES, self.strict_types);
        let source = self.source_of(expr.span.start, expr.span, None);
        let code = std::mem::take(&mut self.body).finish(CodeKind::Initializer, self.symbol(""), source);
        let is_constant_name = match &bare(expr).kind {
            ExprKind::Name(_) | ExprKind::MagicConst(_) => true,
            ExprKind::ClassConstAccess(access) => access.member.name_str().is_none_or(|name| name != "class"),
            _ => false,
        };
        let text = print::constant_expression(self.source, &self.namespace, expr);
        let text = self.name(text.strip_prefix(b"\\").filter(|_| is_constant_name).unwrap_or(&text));
        Initializer::Code {
            code: self.arena.alloc(code),
            text,
            is_constant_name,
            creates_objects: creates_objects(expr),
        }
    }
}

/// Fits a literal default to its type. If it cannot, it gives the name of the literal's type.
pub fn coerce(initializer: &mut Initializer, ty: &Type) -> Result<(), &'static str> {
    let Initializer::Literal(literal) = initializer else { return Ok(()) };
    let (mask, name) = fold::type_of(literal);
    match *literal {
        _ if ty.mask.contains(mask) => {}
        Literal::Int(value) if ty.mask.contains(TypeMask::FLOAT) => *literal = Literal::Float(value as f64),
        _ => return Err(name),
    }
    Ok(())
}
