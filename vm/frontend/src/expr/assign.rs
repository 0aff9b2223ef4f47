//! Assignments, including destructuring.

use crate::body::Value;
use crate::compiler::Compiler;
use crate::syntax::{bare, binds_reference, descend, is_referable};
use hathi_shared::{Base, BinaryOp, FetchMode, Literal, Op, Operand, Place, Reg, Step};
use php_ast::{ArrayElement, ArrayElementKind, AssignExpr, AssignOp, Expr, ExprKind};

impl Compiler<'_> {
    pub fn assignment(&mut self, assign: &AssignExpr, is_used: bool) -> Value {
        if let ExprKind::Array(pattern) = &assign.target.kind {
            return self.destructuring_assignment(assign, pattern, is_used);
        }
        if assign.op == AssignOp::Coalesce {
            return self.assign_if_null(assign);
        }
        let base = self.top();
        let place = self.place(assign.target);
        if assign.by_ref {
            let source = self.top();
            let value = self.reference_or_value(assign.value);
            let source = value.temp().unwrap_or_else(|| self.settle(source, value));
            let dst = self.result(base, is_used);
            self.emit(Op::BindRef { dst, place, source });
            return Value::of(dst);
        }
        let value = self.value_for(&place, assign.value);
        self.at(assign.target.span);
        let dst = self.result(base, is_used);
        self.emit(match compound_operator(assign.op) {
            Some(op) => Op::Modify { op, dst, place, value },
            None => Op::Assign { dst, place, value },
        });
        Value::of(dst)
    }

    /// Does an assignment that binds a reference to a variable, and gives that reference.
    pub fn bound_reference(&mut self, assign: &AssignExpr) -> Option<Value> {
        if !(assign.by_ref || binds_reference(assign.target)) || !is_referable(assign.value) {
            return None;
        }
        if let ExprKind::Array(pattern) = &assign.target.kind {
            let source = self.reference_or_value(assign.value);
            self.destructure(pattern, source.temp()?);
            return Some(source);
        }
        let dst = self.temp();
        let place = self.place(assign.target);
        let source = self.reference_or_value(assign.value).temp()?;
        self.emit(Op::MakeRef { dst, place: Place::var(source) });
        self.emit(Op::BindRef { dst: None, place, source });
        Some(Value::Temp(self.claim(dst)))
    }

    /// The right side of an assignment. In `$a[0] = $a`, it is read before the array changes.
    fn value_for(&mut self, place: &Place, value: &Expr) -> Operand {
        let mut value = self.expr(value);
        if let (Value::Var(source), Base::Operand(Operand::Var(target))) = (&value, place.base)
            && *source == target
            && matches!(place.steps.last(), Some(Step::Dim(_) | Step::Append))
        {
            value = self.snapshot(value);
        }
        self.operand(value)
    }

    pub fn count(&mut self, target: &Expr, up: bool, yields_old: bool, is_used: bool) -> Value {
        let base = self.top();
        let place = self.place(target);
        let dst = self.result(base, is_used);
        self.emit(Op::Count { up, yields_old, dst, place });
        Value::of(dst)
    }

    /// `??=` evaluates the operands of its target once, for both the read and the write.
    fn assign_if_null(&mut self, assign: &AssignExpr) -> Value {
        let dst = self.temp();
        let place = self.place(assign.target);
        let fetch = Op::Fetch { dst, place: borrow_place(&place), mode: FetchMode::Quiet };
        let mut held = Vec::new();
        place.for_each_operand(&mut |operand| held.extend(operand.reg().filter(|&reg| reg > dst)));
        self.emit(fetch);
        let (is_set, end) = (self.label(), self.label());
        self.emit(Op::BranchNull { temp: dst, when: false, target: is_set });
        self.free(Some(dst));
        let value = self.value_for(&place, assign.value);
        self.emit(Op::Assign { dst: Some(dst), place, value });
        self.jump(end);
        self.bind(is_set);
        held.into_iter().for_each(|temp| self.free(Some(temp)));
        self.bind(end);
        Value::Temp(self.claim(dst))
    }

    fn destructuring_assignment(&mut self, assign: &AssignExpr, pattern: &[ArrayElement], is_used: bool) -> Value {
        let base = self.top();
        if let ExprKind::Array(items) = &bare(assign.value).kind
            && !is_used
            && !binds_reference(assign.target)
            && items.len() == pattern.len()
            && items.iter().chain(pattern).all(is_plain)
        {
            let temps: Vec<_> = items.iter().map(|item| self.expr_into(self.top(), item.value())).collect();
            pattern.iter().zip(temps).for_each(|(target, temp)| self.assign_temp(target.value(), temp, false));
            self.set_top(base);
            return Value::NULL;
        }
        let by_ref = binds_reference(assign.target);
        let source = if by_ref { self.reference_or_value(assign.value) } else { self.expr(assign.value) };
        let source = source.temp().unwrap_or_else(|| self.settle(base, source));
        self.destructure(pattern, source);
        if by_ref && is_used {
            let place = Place { base: Base::Operand(Operand::Temp(source)), steps: Box::default() };
            return self.produce(base, |dst| Op::Fetch { dst, place, mode: FetchMode::Read });
        }
        Value::Temp(source)
    }

    /// Assigns the elements of the array in `source`, which stays live.
    fn destructure(&mut self, pattern: &[ArrayElement], source: Reg) {
        let base = self.top();
        for (position, element) in pattern.iter().enumerate() {
            let target = element.value();
            if matches!(target.kind, ExprKind::Omit) {
                continue;
            }
            let key = element.key.as_ref().map_or(Value::Known(Literal::Int(position as i64)), |key| self.expr(key));
            let place = Place { steps: Box::new([Step::Dim(self.operand(key))]), ..Place::var(source) };
            let by_ref = element.is_by_ref() || binds_reference(target);
            self.produce(base, |dst| match by_ref {
                true => Op::MakeRef { dst, place },
                false => Op::Fetch { dst, place, mode: FetchMode::List },
            });
            self.assign_temp(target, base, by_ref);
            self.set_top(base);
        }
    }

    /// Consumes a temporary by assigning it to a variable or a pattern.
    pub fn assign_temp(&mut self, target: &Expr, temp: Reg, by_ref: bool) {
        let base = self.top();
        if let ExprKind::Array(pattern) = &target.kind {
            descend(|| self.destructure(pattern, temp));
            return self.free(Some(temp));
        }
        let place = self.place(target);
        self.emit(match by_ref {
            true => Op::BindRef { dst: None, place, source: temp },
            false => Op::Assign { dst: None, place, value: Operand::Temp(temp) },
        });
        self.set_top(base);
    }
}

fn is_plain(element: &ArrayElement) -> bool {
    element.key.is_none()
        && matches!(&element.kind, ArrayElementKind::Value(value) if !matches!(value.kind, ExprKind::Omit))
}

pub fn borrow(operand: Operand) -> Operand {
    operand.reg().map_or(operand, Operand::Var)
}

/// The same place, for an op that must not consume its operands.
fn borrow_place(place: &Place) -> Place {
    use hathi_shared::ClassRef::Dynamic;
    let base = match place.base {
        Base::Operand(operand) => Base::Operand(borrow(operand)),
        Base::Named(name) => Base::Named(borrow(name)),
        Base::Global(name) => Base::Global(borrow(name)),
        Base::Static(Dynamic(class), name) => Base::Static(Dynamic(borrow(class)), borrow(name)),
        Base::Static(class, name) => Base::Static(class, borrow(name)),
    };
    let steps = place.steps.iter().map(|step| match *step {
        Step::Dim(key) => Step::Dim(borrow(key)),
        Step::Prop(name) => Step::Prop(borrow(name)),
        Step::Append => Step::Append,
    });
    Place { base, steps: steps.collect() }
}

fn compound_operator(op: AssignOp) -> Option<BinaryOp> {
    Some(match op {
        AssignOp::Plus => BinaryOp::Add,
        AssignOp::Minus => BinaryOp::Sub,
        AssignOp::Mul => BinaryOp::Mul,
        AssignOp::Div => BinaryOp::Div,
        AssignOp::Mod => BinaryOp::Mod,
        AssignOp::Pow => BinaryOp::Pow,
        AssignOp::Concat => BinaryOp::Concat,
        AssignOp::BitwiseAnd => BinaryOp::BitAnd,
        AssignOp::BitwiseOr => BinaryOp::BitOr,
        AssignOp::BitwiseXor => BinaryOp::BitXor,
        AssignOp::ShiftLeft => BinaryOp::Shl,
        AssignOp::ShiftRight => BinaryOp::Shr,
        _ => return None,
    })
}
