//! Expressions.
//!
//! Compiling one leaves its temporary, if it has one, as the topmost. There may be dead ones below it.

mod array;
mod assign;
mod call;
mod condition;
mod constant;
mod like_ops;
mod place;
mod text;

pub use assign::borrow;
pub use constant::keyword_constant;
pub use place::{Chain, Intent};

use crate::body::Value;
use crate::compiler::Compiler;
use crate::fold;
use crate::syntax::{bare, descend, is_call, is_variable};
use hathi_shared::{
    BinaryOp, CallResult, CodeFlags, IncludeKind, Literal, Op, Operand, Reg, Region, RegionKind, UnaryOp,
};
use php_ast::{self as ast, CastKind, Expr, ExprKind, UnaryPostfixOp, UnaryPrefixOp};

impl Compiler<'_> {
    pub fn expr(&mut self, expr: &Expr) -> Value {
        self.evaluate(expr, true)
    }

    pub fn expr_operand(&mut self, expr: &Expr) -> Operand {
        let value = self.expr(expr);
        self.operand(value)
    }

    /// Computes an expression into `base`. Nothing from there up may be live.
    pub fn expr_into(&mut self, base: Reg, expr: &Expr) -> Reg {
        self.set_top(base);
        let value = self.expr(expr);
        self.settle(base, value)
    }

    /// Evaluates an expression for its effects.
    pub fn effect(&mut self, expr: &Expr) {
        let base = self.top();
        let value = self.evaluate(expr, false);
        self.free(value.temp());
        self.set_top(base);
    }

    fn evaluate(&mut self, expr: &Expr, is_used: bool) -> Value {
        descend(|| self.dispatch(bare(expr), is_used))
    }

    fn dispatch(&mut self, expr: &Expr, is_used: bool) -> Value {
        self.at(expr.span);
        let base = self.top();
        match &expr.kind {
            _ if is_variable(expr) => self.read(expr, Intent::Read),
            _ if is_call(expr) => self.whole_call(expr, CallResult::Value, is_used),
            ExprKind::Int(value) => Value::Known(Literal::Int(*value)),
            ExprKind::Float(value) => Value::Known(Literal::Float(*value)),
            ExprKind::Bool(value) => Value::bool(*value),
            ExprKind::Null => Value::NULL,
            ExprKind::String(text) => {
                self.check_escapes(expr.span);
                Value::string(self.name(text.as_bytes()))
            }
            ExprKind::Nowdoc { value, .. } => Value::string(self.name(value)),
            ExprKind::Identifier(name) => Value::string(self.name(name.as_str())),
            ExprKind::InterpolatedString(parts) | ExprKind::Heredoc { parts, .. } => self.interpolate(parts, expr.span),
            ExprKind::ShellExec(parts) => {
                self.deprecate("The backtick (`) operator is deprecated, use shell_exec() instead");
                self.call_builtin("shell_exec", is_used, [parts], |this, parts| this.interpolate(parts, expr.span))
            }
            ExprKind::Name(name) => self.constant(name),
            ExprKind::MagicConst(kind) => self.magic_constant(*kind),
            ExprKind::ClassConstAccess(access) => self.class_constant(access.class, access.member),
            ExprKind::ClassConstAccessDynamic { class, member } => self.class_constant(class, member),
            ExprKind::Array(elements) => self.array(elements),
            ExprKind::Assign(assign) => self.assignment(assign, is_used),
            ExprKind::Binary(binary) => self.binary(expr, binary),
            ExprKind::UnaryPrefix(unary) => self.prefix(unary, is_used),
            ExprKind::UnaryPostfix(unary) => {
                self.count(unary.operand, unary.op == UnaryPostfixOp::PostIncrement, is_used, is_used)
            }
            ExprKind::Cast(kind, operand) => self.cast(*kind, operand, expr.span),
            ExprKind::Ternary(ternary) => self.ternary(ternary),
            ExprKind::NullCoalesce(coalesce) => self.coalesce(coalesce.left, coalesce.right),
            ExprKind::Match(subject) => self.match_expression(subject),
            ExprKind::Isset(variables) => match &variables[..] {
                [variable] => self.isset(variable),
                _ => self.boolean(expr),
            },
            ExprKind::Empty(operand) => self.empty(operand),
            ExprKind::ErrorSuppress(operand) => self.silence(operand, is_used),
            ExprKind::Print(operand) => {
                self.echo(operand);
                Value::Known(Literal::Int(1))
            }
            ExprKind::Throw(operand) => {
                self.throw(operand);
                Value::NULL
            }
            ExprKind::Include(kind, source) => self.include(include_kind(*kind), source),
            ExprKind::Eval(source) => self.include(IncludeKind::Eval, source),
            ExprKind::Exit(status) => self.call_builtin("exit", is_used, *status, Self::expr),
            ExprKind::CloneWith(object, changes) => {
                self.call_builtin("clone", is_used, [*object, *changes], Self::expr)
            }
            ExprKind::Clone(object) => {
                let src = self.expr_operand(object);
                self.produce(base, |dst| Op::Clone { dst, src })
            }
            ExprKind::New(new) => self.instantiate(new, is_used),
            ExprKind::CallableCreate(callable) => self.callable(&callable.kind),
            ExprKind::Closure(closure) => self.closure(closure, expr.span),
            ExprKind::ArrowFunction(function) => self.arrow_function(function, expr.span),
            ExprKind::Yield(parts) => self.yield_expression(parts, is_used),
            _ => {
                self.fail("Cannot use empty array elements in arrays");
                Value::NULL
            }
        }
    }

    pub fn throw(&mut self, exception: &Expr) {
        let base = self.top();
        let value = self.expr_operand(exception);
        self.emit(Op::Throw { value });
        self.set_top(base);
    }

    pub fn unary(&mut self, base: Reg, op: UnaryOp, value: Value) -> Value {
        if let Value::Known(literal) = &value
            && let Some(folded) = fold::unary(op, literal)
        {
            return Value::Known(folded);
        }
        let src = self.operand(value);
        self.produce(base, |dst| Op::Unary { op, dst, src })
    }

    pub fn combine(&mut self, base: Reg, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        if let (Value::Known(lhs), Value::Known(rhs)) = (&lhs, &rhs)
            && let Some(folded) = fold::binary(op, lhs, rhs)
        {
            return Value::Known(folded);
        }
        let (lhs, rhs) = (self.operand(lhs), self.operand(rhs));
        self.produce(base, |dst| Op::Binary { op, dst, lhs, rhs })
    }

    fn binary(&mut self, expr: &Expr, binary: &ast::BinaryExpr) -> Value {
        use ast::BinaryOp as Written;
        let base = self.top();
        let op = match binary.op {
            Written::Concat => return self.concatenate(expr),
            Written::Instanceof => return self.instance_of(binary.left, binary.right),
            Written::Add => BinaryOp::Add,
            Written::Sub => BinaryOp::Sub,
            Written::Mul => BinaryOp::Mul,
            Written::Div => BinaryOp::Div,
            Written::Mod => BinaryOp::Mod,
            Written::Pow => BinaryOp::Pow,
            Written::Equal => BinaryOp::Equal,
            Written::NotEqual => BinaryOp::NotEqual,
            Written::Identical => BinaryOp::Identical,
            Written::NotIdentical => BinaryOp::NotIdentical,
            Written::Less | Written::Greater => BinaryOp::Less,
            Written::LessOrEqual | Written::GreaterOrEqual => BinaryOp::LessOrEqual,
            Written::Spaceship => BinaryOp::Spaceship,
            Written::BitwiseAnd => BinaryOp::BitAnd,
            Written::BitwiseOr => BinaryOp::BitOr,
            Written::BitwiseXor => BinaryOp::BitXor,
            Written::ShiftLeft => BinaryOp::Shl,
            Written::ShiftRight => BinaryOp::Shr,
            Written::LogicalXor => BinaryOp::Xor,
            Written::BooleanAnd | Written::BooleanOr | Written::LogicalAnd | Written::LogicalOr => {
                return self.boolean(expr);
            }
            _ => return self.unsupported(),
        };
        let (left, right) = (self.expr(binary.left), self.expr(binary.right));
        let is_swapped = match binary.op {
            Written::Greater | Written::GreaterOrEqual => true,
            _ => commutes(op) && self.operand_rank(binary.left, &left) < self.operand_rank(binary.right, &right),
        };
        if is_swapped { self.combine(base, op, right, left) } else { self.combine(base, op, left, right) }
    }

    /// For a node that the parser accepts only from a later PHP.
    pub fn unsupported(&mut self) -> Value {
        self.fail("Unsupported syntax");
        Value::NULL
    }

    fn prefix(&mut self, unary: &ast::UnaryPrefixExpr, is_used: bool) -> Value {
        if let UnaryPrefixOp::PreIncrement | UnaryPrefixOp::PreDecrement = unary.op {
            return self.count(unary.operand, unary.op == UnaryPrefixOp::PreIncrement, false, is_used);
        }
        let base = self.top();
        let value = self.expr(unary.operand);
        match unary.op {
            UnaryPrefixOp::BooleanNot => self.unary(base, UnaryOp::Not, value),
            UnaryPrefixOp::BitwiseNot => self.unary(base, UnaryOp::BitNot, value),
            UnaryPrefixOp::Negate => self.combine(base, BinaryOp::Mul, value, Value::Known(Literal::Int(-1))),
            _ => self.combine(base, BinaryOp::Mul, value, Value::Known(Literal::Int(1))),
        }
    }

    fn cast(&mut self, kind: CastKind, operand: &Expr, span: ast::Span) -> Value {
        let written = self.source.slice(span).split(')').next().unwrap_or_default().trim_matches(['(', ' ', '\t']);
        for (old, new) in [("integer", "int"), ("boolean", "bool"), ("double", "float"), ("binary", "string")] {
            if written.eq_ignore_ascii_case(old) {
                self.deprecate(format!("Non-canonical cast ({old}) is deprecated, use the ({new}) cast instead"));
            }
        }
        let base = self.top();
        let value = self.expr(operand);
        let op = match kind {
            CastKind::Int => UnaryOp::ToInt,
            CastKind::Float => UnaryOp::ToFloat,
            CastKind::String => UnaryOp::ToString,
            CastKind::Bool => UnaryOp::ToBool,
            CastKind::Array => UnaryOp::ToArray,
            CastKind::Object => UnaryOp::ToObject,
            _ => return value,
        };
        self.unary(base, op, value)
    }

    fn instance_of(&mut self, object: &Expr, class: &Expr) -> Value {
        let base = self.top();
        let value = self.expr(object);
        if let Value::Known(_) = value {
            return Value::bool(false);
        }
        let (value, class) = (self.operand(value), self.class_ref(class, None));
        self.produce(base, |dst| Op::InstanceOf { dst, value, class })
    }

    fn silence(&mut self, operand: &Expr, is_used: bool) -> Value {
        let saved = self.temp();
        self.emit(Op::BeginSilence { saved });
        let start = self.here();
        let value = self.evaluate(operand, is_used);
        let value = self.snapshot(value);
        let end = self.here();
        self.body.regions.push(Region { start, end, kind: RegionKind::Silence { saved } });
        self.emit(Op::EndSilence { saved });
        value
    }

    fn include(&mut self, kind: IncludeKind, source: &Expr) -> Value {
        self.body.flags |= CodeFlags::DYNAMIC_SCOPE;
        let base = self.top();
        let source = self.expr_operand(source);
        self.produce(base, |dst| Op::Include { dst, kind, source })
    }

    fn yield_expression(&mut self, parts: &ast::YieldExpr, is_used: bool) -> Value {
        let base = self.top();
        let key = parts.key.map(|key| self.expr_operand(key));
        let value = parts.value.map(|value| {
            let by_ref = self.body.flags.contains(CodeFlags::RETURNS_REF);
            let value = if by_ref { self.reference_or_value(value) } else { self.expr(value) };
            self.operand(value)
        });
        let dst = self.result(base, is_used);
        self.emit(match value {
            Some(source) if parts.is_from => Op::YieldFrom { dst, source },
            _ => Op::Yield { dst, key, value },
        });
        self.emit(Op::Resume);
        Value::of(dst)
    }
}

fn commutes(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Mul | BitAnd | BitOr | BitXor | Xor | Equal | NotEqual | Identical | NotIdentical)
}

fn include_kind(kind: ast::IncludeKind) -> IncludeKind {
    match kind {
        ast::IncludeKind::IncludeOnce => IncludeKind::IncludeOnce,
        ast::IncludeKind::Require => IncludeKind::Require,
        ast::IncludeKind::RequireOnce => IncludeKind::RequireOnce,
        _ => IncludeKind::Include,
    }
}
