//! `try`, `catch` and `finally`.

use super::exit::{Exit, ScopeKind};
use crate::body::Value;
use crate::compiler::Compiler;
use hathi_shared::{Base, BinaryOp, Label, Literal, Op, Operand, Place, Reg, RegionKind};
use php_ast::{CatchClause, Span, TryCatchStmt};

/// A `finally` block. Its temporaries are reserved for the whole statement, but live only in the block.
#[derive(Clone, Copy)]
pub struct Finally {
    entry: Label,
    /// The exception in flight, or null.
    pending: Reg,
    /// The number of the exit to take afterwards. Zero goes on to the next statement.
    continuation: Reg,
    /// The value being returned, or null.
    returned: Reg,
}

impl Finally {
    pub fn temps(self) -> [Reg; 3] {
        [self.pending, self.continuation, self.returned]
    }
}

fn number(number: usize) -> Value {
    Value::Known(Literal::Int(number as i64))
}

impl Compiler<'_> {
    pub fn try_statement(&mut self, span: Span, parts: &TryCatchStmt) {
        let Some(block) = parts.finally else { return self.try_catch(parts) };
        let (entry, unwinding) = (self.label(), self.label());
        let finally = Finally { entry, pending: self.temp(), continuation: self.temp(), returned: self.temp() };
        let pending = finally.pending;

        let guarded = Span::new(span.start, block.span.start);
        let region = RegionKind::Finally { target: unwinding, pending };
        let exits = self.scoped(guarded, ScopeKind::Guarded(finally, Vec::new()), Some(region), |this| {
            this.try_catch(parts);
            this.enter_finally(finally, 0, None);
        });
        self.bind(unwinding);
        self.copy(finally.continuation, number(0));
        self.copy(finally.returned, Value::NULL);
        self.bind(entry);
        let region = RegionKind::InFinally { pending };
        self.scoped(block.span, ScopeKind::InFinally(finally), Some(region), |this| this.statements(&block.stmts));
        self.emit(Op::EndFinally { pending });
        self.resume_exits(finally, exits);
    }

    pub fn enter_finally(&mut self, finally: Finally, continuation: usize, exit: Option<Exit>) {
        match exit {
            Some(Exit::Return { value: Value::Temp(temp), is_reference: true }) => {
                let place = Place { base: Base::Operand(Operand::Temp(temp)), steps: Box::default() };
                self.emit(Op::MakeRef { dst: finally.returned, place });
            }
            Some(Exit::Return { value, .. }) => self.copy(finally.returned, value),
            _ => self.copy(finally.returned, Value::NULL),
        }
        self.copy(finally.pending, Value::NULL);
        self.copy(finally.continuation, number(continuation));
        self.jump(finally.entry);
    }

    fn resume_exits(&mut self, finally: Finally, exits: Vec<Exit>) {
        let (scratch, continuation) = (self.top(), Value::Var(finally.continuation));
        for (index, mut exit) in exits.into_iter().enumerate() {
            let next = self.label();
            let is_taken = self.combine(scratch, BinaryOp::Identical, continuation.clone(), number(index + 1));
            self.branch_on(is_taken, false, next);
            self.free(Some(finally.continuation));
            match &mut exit {
                Exit::Return { value, .. } => *value = Value::Temp(finally.returned),
                Exit::Jump { .. } => self.free(Some(finally.returned)),
            }
            self.leave(exit);
            self.bind(next);
        }
        self.free(Some(finally.continuation));
        self.free(Some(finally.returned));
    }

    fn try_catch(&mut self, parts: &TryCatchStmt) {
        if parts.catches.is_empty() {
            return self.statements(&parts.body.stmts);
        }
        let (exception, target, end) = (self.top(), self.label(), self.label());
        let region = RegionKind::Catch { target, exception };
        self.scoped(parts.body.span, ScopeKind::Catch, Some(region), |this| this.statements(&parts.body.stmts));
        self.jump(end);
        self.bind(target);
        for clause in parts.catches.iter() {
            self.catch(clause, exception, end);
        }
        self.emit(Op::Throw { value: Operand::Temp(exception) });
        self.bind(end);
    }

    fn catch(&mut self, clause: &CatchClause, exception: Reg, end: Label) {
        let (caught, next) = (self.label(), self.label());
        self.at(clause.span);
        for name in clause.types.iter() {
            let (value, class) = (Operand::Var(exception), self.named_class(name));
            let matches = self.produce(exception.plus(1), |dst| Op::InstanceOf { dst, value, class });
            self.branch_on(matches, true, caught);
        }
        self.jump(next);
        self.bind(caught);
        match &clause.var {
            Some(name) => {
                let place = Place::var(self.local(name.or_error()));
                self.emit(Op::Assign { dst: None, place, value: Operand::Temp(exception) });
            }
            None => self.free(Some(exception)),
        }
        self.set_top(exception);
        self.statements(&clause.body.stmts);
        self.jump(end);
        self.bind(next);
    }
}
