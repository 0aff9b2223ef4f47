//! `break`, `continue`, `goto` and `return`, and the scopes that they leave.

use super::exception::Finally;
use crate::body::{NamedLabel, Value};
use crate::compiler::Compiler;
use crate::fold;
use crate::scan::Outline;
use crate::syntax::bare;
use hathi_shared::{CodeFlags, Label, Level, Op, Reg, Region, RegionKind};
use php_ast::{Expr, ExprKind, Span};

/// A construct that a jump cannot leave without some work.
pub struct Scope {
    span: Span,
    pub kind: ScopeKind,
    /// The ops that finish leaving the scope. They stand inside it, but its region must not cover them.
    gaps: Vec<(Label, Label)>,
}

pub enum ScopeKind {
    Breakable(Breakable),
    /// The body of a `try` that has a `catch`.
    Catch,
    /// What a `finally` block guards, with the exits that wait for that block.
    Guarded(Finally, Vec<Exit>),
    InFinally(Finally),
}

/// A loop or a `switch`.
#[derive(Clone, Copy)]
pub struct Breakable {
    /// Here `temp` is still live.
    pub end: Label,
    /// Where `continue` goes in a loop.
    pub next: Option<Label>,
    pub temp: Option<Reg>,
}

#[derive(Clone)]
pub enum Exit {
    /// `depth` scopes stay open.
    Jump {
        target: Label,
        depth: usize,
    },
    Return {
        value: Value,
        is_reference: bool,
    },
}

impl Compiler<'_> {
    pub fn start_body(&mut self, outline: Outline) {
        self.emit(Op::Receive);
        for (name, offset) in outline.labels {
            let label = self.label();
            self.body.named_labels.insert(name, NamedLabel { label, offset });
        }
    }

    /// Compiles the inside of a scope, and covers it with a region if one is given.
    pub fn scoped(
        &mut self,
        span: Span,
        kind: ScopeKind,
        region: Option<RegionKind>,
        inside: impl FnOnce(&mut Self),
    ) -> Vec<Exit> {
        let mut start = self.here();
        self.body.scopes.push(Scope { span, kind, gaps: Vec::new() });
        inside(self);
        let last = self.here();
        let Some(scope) = self.body.scopes.pop() else { return Vec::new() };
        for (end, next_start) in scope.gaps.into_iter().chain([(last, last)]) {
            self.body.regions.extend(region.map(|kind| Region { start, end, kind }));
            start = next_start;
        }
        if let ScopeKind::Guarded(_, exits) = scope.kind { exits } else { Vec::new() }
    }

    pub fn breakable(&mut self, span: Span, breakable: Breakable, inside: impl FnOnce(&mut Self)) {
        self.scoped(span, ScopeKind::Breakable(breakable), None, inside);
    }

    /// Leaves scopes from the innermost out, as far as the first `finally` block, which takes over from there.
    pub fn leave(&mut self, exit: Exit) {
        let done = self.label();
        let depth = if let Exit::Jump { depth, .. } = exit { depth } else { 0 };
        for index in (depth..self.body.scopes.len()).rev() {
            let here = self.here();
            let scope = &mut self.body.scopes[index];
            match &mut scope.kind {
                &mut ScopeKind::Breakable(breakable) => self.free(breakable.temp),
                ScopeKind::Catch => scope.gaps.push((here, done)),
                &mut ScopeKind::InFinally(finally) => {
                    scope.gaps.push((here, done));
                    finally.temps().into_iter().for_each(|temp| self.free(Some(temp)));
                }
                ScopeKind::Guarded(finally, exits) => {
                    exits.push(exit.clone());
                    let (finally, number) = (*finally, exits.len());
                    self.enter_finally(finally, number, Some(exit));
                    return self.bind(done);
                }
            }
        }
        match exit {
            Exit::Jump { target, .. } => self.jump(target),
            Exit::Return { value, .. } => {
                let value = self.operand(value);
                self.emit(Op::Return { value });
            }
        }
        self.bind(done);
    }

    pub fn leave_function(&mut self, value: Value) {
        self.leave(Exit::Return { value, is_reference: false });
    }

    pub fn return_statement(&mut self, value: Option<&Expr>) {
        let Some(expr) = value else { return self.leave_function(Value::NULL) };
        let base = self.top();
        let by_ref = self.body.flags & (CodeFlags::RETURNS_REF | CodeFlags::GENERATOR) == CodeFlags::RETURNS_REF;
        let mut value = if by_ref { self.reference_or_value(expr) } else { self.expr(expr) };
        let needs_check = self.body.return_type.as_ref().is_some_and(|ty| match &value {
            Value::Known(literal) => !ty.mask.contains(fold::type_of(literal).0),
            _ => !ty.mask.contains(hathi_shared::TypeMask::MIXED),
        });
        if needs_check {
            let unchecked = self.operand(value);
            value = self.produce(base, |dst| Op::CheckReturn { dst, value: unchecked });
        }
        let is_reference = by_ref && (crate::syntax::is_referable(expr) || crate::syntax::is_call(expr));
        self.leave(Exit::Return { value, is_reference });
    }

    pub fn break_or_continue(&mut self, levels: Option<&Expr>, continues: bool) {
        let levels = match levels.map(|levels| &bare(levels).kind) {
            Some(&ExprKind::Int(levels)) => usize::try_from(levels).unwrap_or(0),
            _ => 1,
        };
        let mut enclosing = self.body.scopes.iter().enumerate().rev().filter_map(|(index, scope)| match scope.kind {
            ScopeKind::Breakable(breakable) => Some((index, breakable)),
            _ => None,
        });
        let Some((index, breakable)) = enclosing.nth(levels.saturating_sub(1)) else {
            let keyword = if continues { "continue" } else { "break" };
            return self.fail(format!("Cannot '{keyword}' {levels} level{}", if levels == 1 { "" } else { "s" }));
        };
        if continues && breakable.next.is_none() {
            let count = if levels == 1 { String::new() } else { format!(" {levels}") };
            let mut message = format!("\"continue{count}\" targeting switch is equivalent to \"break{count}\"");
            if enclosing.next().is_some() {
                message += &format!(". Did you mean to use \"continue {}\"?", levels + 1);
            }
            self.warn(Level::CompileWarning, message);
        }
        let target = breakable.next.filter(|_| continues).unwrap_or(breakable.end);
        self.leave(Exit::Jump { target, depth: index + 1 });
    }

    pub fn goto(&mut self, name: &str, span: Span) {
        let Some(&NamedLabel { label, offset }) = self.body.named_labels.get(name) else {
            return self.fail(format!("'goto' to undefined label '{name}'"));
        };
        if offset < span.start {
            self.body.flags |= CodeFlags::IRREGULAR_LOOPS;
        }
        let holds_label = |scope: &&Scope| (scope.span.start..scope.span.end).contains(&offset);
        let depth = self.body.scopes.iter().take_while(holds_label).count();
        self.leave(Exit::Jump { target: label, depth });
    }

    pub fn goto_label(&mut self, name: &str) {
        if let Some(named) = self.body.named_labels.get(name) {
            self.loop_head(named.label);
        }
    }
}
