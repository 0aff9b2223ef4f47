//! Conditions, and the operators that choose between operands.

use super::Intent;
use crate::body::Value;
use crate::compiler::Compiler;
use crate::fold;
use crate::syntax::{bare, descend};
use hathi_shared::{Label, Literal, Op};
use php_ast::{BinaryOp, Expr, ExprKind, TernaryExpr, UnaryPrefixOp};

impl Compiler<'_> {
    /// Jumps to `target` if the truth of the condition equals `when`.
    pub fn jump_if(&mut self, condition: &Expr, when: bool, target: Label) {
        if self.branch(condition, when, target) == Some(when) {
            self.jump(target);
        }
    }

    /// Like `jump_if`, except that for a condition whose truth is known it returns that and emits no jump.
    fn branch(&mut self, condition: &Expr, when: bool, target: Label) -> Option<bool> {
        let base = self.top();
        let truth = descend(|| match &bare(condition).kind {
            ExprKind::UnaryPrefix(unary) if unary.op == UnaryPrefixOp::BooleanNot => {
                self.branch(unary.operand, !when, target).map(|truth| !truth)
            }
            ExprKind::Binary(binary) if matches!(binary.op, BinaryOp::BooleanAnd | BinaryOp::LogicalAnd) => {
                self.short_circuit([binary.left, binary.right], false, when, target, Self::branch)
            }
            ExprKind::Binary(binary) if matches!(binary.op, BinaryOp::BooleanOr | BinaryOp::LogicalOr) => {
                self.short_circuit([binary.left, binary.right], true, when, target, Self::branch)
            }
            ExprKind::Isset(variables) => {
                self.short_circuit(variables.iter(), false, when, target, |this, variable, when, target| {
                    let value = this.isset(variable);
                    this.set_top(base);
                    this.branch_on(value, when, target)
                })
            }
            ExprKind::Empty(operand) => {
                let value = self.quietly(operand);
                self.branch_on(value, !when, target).map(|truth| !truth)
            }
            _ => {
                let value = self.expr(condition);
                self.branch_on(value, when, target)
            }
        });
        self.set_top(base);
        truth
    }

    pub fn branch_on(&mut self, value: Value, when: bool, target: Label) -> Option<bool> {
        if let Value::Known(literal) = &value {
            return Some(fold::truth(literal));
        }
        let condition = self.operand(value);
        self.emit(Op::Branch { condition, when, target });
        None
    }

    /// Branches on a chain that ends at the first term whose truth is `decisive`.
    fn short_circuit<'e>(
        &mut self,
        terms: impl IntoIterator<Item = &'e Expr<'e, 'e>>,
        decisive: bool,
        when: bool,
        target: Label,
        branch: impl Fn(&mut Self, &'e Expr<'e, 'e>, bool, Label) -> Option<bool>,
    ) -> Option<bool> {
        let end = self.label();
        let decided = if decisive == when { target } else { end };
        let mut terms = terms.into_iter().peekable();
        let (mut truth, mut has_branched) = (None, false);
        while let Some(term) = terms.next() {
            let (when, target) = if terms.peek().is_some() { (decisive, decided) } else { (when, target) };
            truth = branch(self, term, when, target);
            has_branched |= truth.is_none();
            if truth == Some(decisive) {
                break;
            }
        }
        if has_branched && truth == Some(when) {
            self.jump(target);
        }
        self.bind(end);
        truth.filter(|_| !has_branched)
    }

    /// The truth of a condition, as a value.
    pub fn boolean(&mut self, condition: &Expr) -> Value {
        self.choose(condition, |_, truth| Value::bool(truth))
    }

    fn choose(&mut self, condition: &Expr, mut arm: impl FnMut(&mut Self, bool) -> Value) -> Value {
        let base = self.top();
        let (otherwise, end) = (self.label(), self.label());
        if let Some(truth) = self.branch(condition, false, otherwise) {
            let value = arm(self, truth);
            return self.snapshot(value);
        }
        let value = arm(self, true);
        self.settle(base, value);
        self.jump(end);
        self.bind(otherwise);
        self.set_top(base);
        let value = arm(self, false);
        self.settle(base, value);
        self.bind(end);
        Value::Temp(base)
    }

    pub fn ternary(&mut self, ternary: &TernaryExpr) -> Value {
        if let ExprKind::Ternary(inner) = &ternary.condition.kind {
            self.check_nesting(inner.then_expr.is_some(), ternary.then_expr.is_some());
        }
        if let Some(then) = ternary.then_expr {
            return self
                .choose(ternary.condition, |this, truth| this.expr(if truth { then } else { ternary.else_expr }));
        }
        let base = self.top();
        let first = self.expr(ternary.condition);
        self.or_else(base, first, ternary.else_expr, fold::truth, |target| Op::Branch {
            condition: hathi_shared::Operand::Var(base),
            when: true,
            target,
        })
    }

    /// Only short ternaries may be chained without parentheses.
    fn check_nesting(&mut self, inner_is_full: bool, outer_is_full: bool) {
        let [written, left, right] = match (inner_is_full, outer_is_full) {
            (true, true) => ["a ? b : c ? d : e", "(a ? b : c) ? d : e", "a ? b : (c ? d : e)"],
            (true, false) => ["a ? b : c ?: d", "(a ? b : c) ?: d", "a ? b : (c ?: d)"],
            (false, true) => ["a ?: b ? c : d", "(a ?: b) ? c : d", "a ?: (b ? c : d)"],
            (false, false) => return,
        };
        self.fail(format!("Unparenthesized `{written}` is not supported. Use either `{left}` or `{right}`"));
    }

    pub fn coalesce(&mut self, left: &Expr, right: &Expr) -> Value {
        let base = self.top();
        let first = self.read(left, Intent::Quiet);
        let is_set = |value: &Literal| *value != Literal::Null;
        self.or_else(base, first, right, is_set, |target| Op::BranchNull { temp: base, when: false, target })
    }

    /// Keeps `first` if it is good, which `test` finds out at run time, and else evaluates `second`.
    fn or_else(
        &mut self,
        base: hathi_shared::Reg,
        first: Value,
        second: &Expr,
        is_good: impl Fn(&Literal) -> bool,
        test: impl Fn(Label) -> Op,
    ) -> Value {
        if let Value::Known(literal) = &first {
            let value = if is_good(literal) { first } else { self.expr(second) };
            return self.snapshot(value);
        }
        let end = self.label();
        self.settle(base, first);
        self.emit(test(end));
        self.free(Some(base));
        self.expr_into(base, second);
        self.bind(end);
        Value::Temp(base)
    }
}
