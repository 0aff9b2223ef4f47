//! Variables and the chains of accesses that start from them.

use crate::body::Value;
use crate::compiler::Compiler;
use crate::fold;
use crate::names::class_keyword;
use crate::syntax::{bare, descend, is_call, is_local, is_referable, is_superglobal, is_variable, variable_name};
use hathi_shared::{
    Base, CallResult, ClassRef, CodeFlags, FetchMode, Label, Literal, Op, Operand, Place, Reg, Step, UnaryOp,
};
use php_ast::{Expr, ExprKind};

const ONLY_ENUMS: &str = "Fetching properties on non-enums in constant expressions is not allowed";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Read,
    Quiet,
    /// It may be written, so a call at its start should keep a returned reference.
    Write,
}

/// A chain of accesses and calls. Every link leaves its value in `base`, so when `?->` finds null there, that is also
/// the value of the chain.
pub struct Chain {
    pub base: Reg,
    pub cut_short: Option<Label>,
}

impl Compiler<'_> {
    pub fn start_chain(&self) -> Chain {
        Chain { base: self.top(), cut_short: None }
    }

    pub fn end_chain(&mut self, chain: Chain, value: Value) -> Value {
        let Some(end) = chain.cut_short else { return value };
        self.settle(chain.base, value);
        self.bind(end);
        Value::Temp(chain.base)
    }

    /// Evaluates the left side of `?->`.
    pub fn unless_null(&mut self, object: &Expr, intent: Intent, chain: &mut Chain) -> Value {
        let value = self.link(object, intent, chain);
        if matches!(value, Value::Var(Reg::THIS)) {
            return value;
        }
        let temp = self.settle(chain.base, value);
        let target = *chain.cut_short.get_or_insert_with(|| self.label());
        self.emit(Op::BranchNull { temp, when: true, target });
        Value::Temp(temp)
    }

    pub fn read(&mut self, expr: &Expr, intent: Intent) -> Value {
        let mut chain = self.start_chain();
        let value = self.link(expr, intent, &mut chain);
        self.end_chain(chain, value)
    }

    /// The value of an expression that is part of a chain.
    pub fn link(&mut self, expr: &Expr, intent: Intent, chain: &mut Chain) -> Value {
        if is_call(expr) {
            return self.call(expr, CallResult::Value, true, chain);
        }
        if !is_variable(expr) {
            return self.expr(expr);
        }
        let base = self.top();
        let place = self.place_in(expr, intent, chain);
        match place.base {
            Base::Operand(Operand::Temp(temp)) if place.steps.is_empty() => Value::Temp(temp),
            Base::Operand(Operand::Var(reg)) if place.steps.is_empty() && intent != Intent::Quiet => Value::Var(reg),
            _ => {
                let mode = if intent == Intent::Quiet { FetchMode::Quiet } else { FetchMode::Read };
                self.produce(base, |dst| Op::Fetch { dst, place, mode })
            }
        }
    }

    /// Evaluates the operands of a place that is about to be written.
    pub fn place(&mut self, expr: &Expr) -> Place {
        let mut chain = self.start_chain();
        let place = self.place_in(expr, Intent::Write, &mut chain);
        if let Some(end) = chain.cut_short {
            self.bind(end);
            self.fail("Can't use nullsafe operator in write context");
        }
        place
    }

    fn place_in(&mut self, expr: &Expr, intent: Intent, chain: &mut Chain) -> Place {
        let mut steps = Vec::new();
        let base = self.walk(expr, intent, chain, &mut steps);
        Place { base, steps: steps.into() }
    }

    fn walk(&mut self, expr: &Expr, intent: Intent, chain: &mut Chain, steps: &mut Vec<Step>) -> Base {
        let expr = bare(expr);
        self.at(expr.span);
        descend(|| match &expr.kind {
            ExprKind::Variable(name) => self.variable(name, intent),
            ExprKind::VariableVariable(name) => match variable_name(expr) {
                Some(name) => self.variable(name, intent),
                None => {
                    self.body.flags |= CodeFlags::DYNAMIC_SCOPE;
                    Base::Named(self.member_name(name))
                }
            },
            ExprKind::ArrayAccess(access) => {
                if let (Some("GLOBALS"), Some(name)) = (variable_name(access.array), access.index) {
                    return Base::Global(self.member_name(name));
                }
                let base = match self.body.is_constant {
                    true => self.constant_base(
                        access.array,
                        intent,
                        chain,
                        None,
                        "Cannot use [] on objects in constant expression",
                    ),
                    false => self.walk(access.array, intent, chain, steps),
                };
                let step = access.index.map_or(Step::Append, |key| Step::Dim(self.expr_operand(key)));
                steps.push(step);
                base
            }
            ExprKind::PropertyAccess(access) => {
                let base = match self.body.is_constant {
                    true => self.constant_base(access.object, intent, chain, Some("UnitEnum"), ONLY_ENUMS),
                    false => self.walk(access.object, intent, chain, steps),
                };
                self.property_step(base, access.property, steps)
            }
            ExprKind::NullsafePropertyAccess(access) => {
                let object = self.unless_null(access.object, intent, chain);
                let object = self.refuse_object(object, Some("UnitEnum"), ONLY_ENUMS);
                let base = Base::Operand(self.operand(object));
                self.property_step(base, access.property, steps)
            }
            ExprKind::StaticPropertyAccess(access) => {
                Base::Static(self.class_ref(access.class, Some(chain)), self.member_name(access.member))
            }
            ExprKind::StaticPropertyAccessDynamic { class, member } => {
                let name = if let ExprKind::VariableVariable(name) = member.kind { name } else { member };
                Base::Static(self.class_ref(class, Some(chain)), self.member_name(name))
            }
            _ => {
                let value = match intent {
                    Intent::Write if is_call(expr) => self.call(expr, CallResult::Reference, true, chain),
                    _ => self.link(expr, intent, chain),
                };
                Base::Operand(self.operand(value))
            }
        })
    }

    fn constant_base(
        &mut self,
        base: &Expr,
        intent: Intent,
        chain: &mut Chain,
        allowed: Option<&str>,
        refusal: &str,
    ) -> Base {
        let value = self.link(base, intent, chain);
        let value = self.refuse_object(value, allowed, refusal);
        Base::Operand(self.operand(value))
    }

    fn property_step(&mut self, base: Base, name: &Expr, steps: &mut Vec<Step>) -> Base {
        let name = self.member_name(name);
        if let (Base::Operand(Operand::Var(Reg::THIS)), [], Operand::Const(index)) = (base, &steps[..], name)
            && let (Some(function), Some(property)) = (&mut self.function, self.property)
        {
            function.uses_backing_value |= self.body.literals[index as usize] == Literal::Str(property);
        }
        steps.push(Step::Prop(name));
        base
    }

    /// Reading `$http_response_header` is deprecated, unless the function has set it.
    pub fn note_variable(&mut self, name: &str, intent: Intent) {
        if name == "http_response_header" {
            // Opening a URL sets it.
            self.body.flags |= CodeFlags::DYNAMIC_SCOPE;
            self.body.has_set_response_header |= intent == Intent::Write;
            if intent == Intent::Read && !self.body.has_set_response_header {
                let advice = "call http_get_last_response_headers() instead";
                self.deprecate(format!("The predefined locally scoped ${name} variable is deprecated, {advice}"));
            }
        }
    }

    fn variable(&mut self, name: &str, intent: Intent) -> Base {
        self.note_variable(name, intent);
        if is_local(name) {
            return Base::Operand(Operand::Var(self.local(name)));
        }
        if is_superglobal(name) {
            return Base::Global(self.operand(Value::string(self.name(name))));
        }
        if name == "GLOBALS" {
            let dst = self.temp();
            self.emit(Op::Globals { dst });
            return Base::Operand(Operand::Temp(dst));
        }
        self.body.flags |= CodeFlags::USES_THIS;
        if !self.body.has_this {
            self.emit(Op::CheckThis);
        }
        Base::Operand(Operand::Var(Reg::THIS))
    }

    /// The name of a variable or member. If it is a literal, it is a string.
    pub fn member_name(&mut self, name: &Expr) -> Operand {
        let base = self.top();
        let name = match self.expr(name) {
            Value::Known(literal) => match fold::text(&literal) {
                Some(text) => Value::string(self.arena.name(text)),
                None => self.unary(base, UnaryOp::ToString, Value::Known(literal)),
            },
            other => other,
        };
        self.operand(name)
    }

    pub fn class_ref(&mut self, class: &Expr, chain: Option<&mut Chain>) -> ClassRef {
        let value = match (&class.kind, chain) {
            (ExprKind::Name(name), _) => return self.named_class(name),
            (ExprKind::AnonymousClass(decl), _) => return ClassRef::Anonymous(self.anonymous_class(decl, class.span)),
            (_, Some(chain)) => self.link(class, Intent::Read, chain),
            (_, None) => self.expr(class),
        };
        match value {
            Value::Known(Literal::Str(name)) => class_keyword(&name)
                .unwrap_or_else(|| ClassRef::Named(self.arena.symbol(name.strip_prefix(b"\\").unwrap_or(&name)))),
            Value::Known(_) => {
                self.fail("Illegal class name");
                ClassRef::Static
            }
            other => ClassRef::Dynamic(self.operand(other)),
        }
    }

    /// A reference to a variable, or the result of a call, which may be one. Anything else gives its value.
    pub fn reference_or_value(&mut self, expr: &Expr) -> Value {
        let base = self.top();
        if is_call(expr) {
            return self.whole_call(expr, CallResult::Reference, true);
        }
        if let ExprKind::Assign(assign) = &bare(expr).kind
            && let Some(reference) = self.bound_reference(assign)
        {
            return reference;
        }
        if !is_referable(expr) {
            return self.expr(expr);
        }
        let mut place = self.place(expr);
        if place.as_var() == Some(Reg::THIS) {
            place.base = Base::Operand(Operand::Temp(self.settle(base, Value::Var(Reg::THIS))));
        }
        self.produce(base, |dst| Op::MakeRef { dst, place })
    }

    pub fn isset(&mut self, variable: &Expr) -> Value {
        let base = self.top();
        match variable_name(variable) {
            Some("GLOBALS") => return Value::bool(true),
            Some("this") => {
                self.body.flags |= CodeFlags::USES_THIS;
                return self.produce(base, |dst| Op::HasThis { dst });
            }
            _ => {}
        }
        let mut chain = self.start_chain();
        let place = self.place_in(variable, Intent::Quiet, &mut chain);
        let is_set = self.produce(base, |dst| Op::Isset { dst, place });
        let may_be_null = chain.cut_short.is_some();
        let is_set = self.end_chain(chain, is_set);
        if may_be_null { self.unary(base, UnaryOp::ToBool, is_set) } else { is_set }
    }

    /// A value that is false exactly when the operand is empty.
    pub fn quietly(&mut self, operand: &Expr) -> Value {
        if variable_name(operand) == Some("this") { self.isset(operand) } else { self.read(operand, Intent::Quiet) }
    }

    pub fn empty(&mut self, operand: &Expr) -> Value {
        let base = self.top();
        let value = self.quietly(operand);
        self.unary(base, UnaryOp::Not, value)
    }
}
