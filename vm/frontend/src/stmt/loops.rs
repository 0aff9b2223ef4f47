//! Loops. Each has one jump back to its head, as its last op.

use super::exit::Breakable;
use crate::compiler::Compiler;
use crate::syntax::{binds_reference, is_local, variable_name};
use hathi_shared::{Label, Op, Reg};
use php_ast::{DoWhileStmt, Expr, ForeachStmt, Span, Stmt};

impl Compiler<'_> {
    /// `finish` works out where the loop ends.
    pub fn loop_head(&mut self, head: Label) -> Label {
        self.bind(head);
        self.emit(Op::Loop { end: head });
        head
    }

    fn start_loop(&mut self) -> (Label, Label) {
        let head = self.label();
        (self.loop_head(head), self.label())
    }

    fn loop_body(&mut self, span: Span, body: &Stmt, end: Label, temp: Option<Reg>) {
        let next = self.label();
        self.breakable(span, Breakable { end, next: Some(next), temp }, |this| this.statement(body));
        self.bind(next);
    }

    pub fn for_loop(&mut self, span: Span, conditions: &[Expr], body: &Stmt, steps: &[Expr]) {
        let (head, end) = self.start_loop();
        if let Some((condition, earlier)) = conditions.split_last() {
            earlier.iter().for_each(|expr| self.effect(expr));
            self.jump_if(condition, false, end);
        }
        self.loop_body(span, body, end, None);
        steps.iter().for_each(|expr| self.effect(expr));
        self.at(span);
        self.jump(head);
        self.bind(end);
    }

    pub fn do_while(&mut self, span: Span, parts: &DoWhileStmt) {
        let (head, end) = self.start_loop();
        self.loop_body(span, parts.body, end, None);
        self.jump_if(&parts.condition, false, end);
        self.jump(head);
        self.bind(end);
    }

    pub fn foreach(&mut self, span: Span, parts: &ForeachStmt) {
        let iterator = self.top();
        let by_ref = parts.by_ref || binds_reference(&parts.value);
        let subject = if by_ref {
            let start = self.label();
            if variable_name(&parts.expr).is_some_and(is_local) {
                // One that is undefined gets its warning, and stays so.
                self.expr_into(iterator, &parts.expr);
                self.emit(Op::BranchNull { temp: iterator, when: true, target: start });
                self.free(Some(iterator));
                self.set_top(iterator);
            }
            let subject = self.reference_or_value(&parts.expr);
            self.settle(iterator, subject);
            self.bind(start);
            hathi_shared::Operand::Temp(iterator)
        } else {
            self.expr_operand(&parts.expr)
        };
        let line = self.at(parts.expr.span);
        self.emit(Op::IterStart { iterator, subject, by_ref });
        self.set_top(iterator.plus(2));

        let (head, done) = self.start_loop();
        let (value, key) = (self.temp(), parts.key.as_ref().map(|_| self.temp()));
        self.emit(Op::IterNext { iterator, value, key, by_ref, done });
        self.assign_temp(&parts.value, value, by_ref);
        if let (Some(target), Some(key)) = (&parts.key, key) {
            self.assign_temp(target, key, false);
        }
        self.set_top(value);
        self.loop_body(span, parts.body, done, Some(iterator));
        self.line = line;
        self.jump(head);
        self.bind(done);
        self.free(Some(iterator));
    }
}
