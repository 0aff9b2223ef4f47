//! `switch` and `match`.

use super::exit::Breakable;
use crate::body::Value;
use crate::compiler::Compiler;
use crate::syntax::is_boolean;
use foldhash::HashSet;
use hathi_shared::{BinaryOp, Label, Literal, LiteralKey, Op};
use php_ast::{Expr, ExprKind, MatchArm, MatchExpr, Span, SwitchCase, SwitchStmt};
use php_lexer::TokenKind;

/// The fewest cases for which a table beats comparisons.
const SMALLEST_TABLE: usize = 2;

impl Compiler<'_> {
    pub fn switch(&mut self, span: Span, parts: &SwitchStmt) {
        let subject = self.expr(&parts.expr);
        let end = self.label();
        let cases = &parts.body.cases;
        cases.iter().for_each(|case| self.check_case_separator(case));
        let bodies: Vec<_> = cases.iter().map(|_| self.label()).collect();
        let default = cases.iter().position(|case| case.value.is_none()).map_or(end, |index| bodies[index]);
        let tests = cases.iter().zip(&bodies).filter_map(|(case, &body)| Some((case.value.as_ref()?, body)));
        self.at(parts.expr.span);
        self.select(&subject, BinaryOp::Equal, tests, default);
        self.breakable(span, Breakable { end, next: None, temp: subject.temp() }, |this| {
            for (case, body) in cases.iter().zip(bodies) {
                this.bind(body);
                this.statements(&case.body);
            }
        });
        self.bind(end);
        self.free(subject.temp());
    }

    fn check_case_separator(&mut self, case: &SwitchCase) {
        let end = case.value.as_ref().map_or(case.span.start + "default".len() as u32, |value| value.span.end);
        if self.source.token_at(end).kind != TokenKind::Colon {
            self.at(case.span);
            self.deprecate("Case statements followed by a semicolon (;) are deprecated, use a colon (:) instead");
        }
    }

    pub fn match_expression(&mut self, parts: &MatchExpr) -> Value {
        let base = self.top();
        let written = self.expr(parts.subject);
        // PHP reads a variable once if the conditions make a table, and otherwise for each of them.
        let conditions = || parts.arms.iter().flat_map(conditions_of);
        let is_table = conditions().count() >= SMALLEST_TABLE
            && conditions().all(|condition| matches!(condition.kind, ExprKind::Int(_) | ExprKind::String(_)));
        let subject = if is_table { self.snapshot(written.clone()) } else { written.clone() };
        let (unhandled, end, line) = (self.label(), self.label(), self.line);
        let bodies: Vec<_> = parts.arms.iter().map(|_| self.label()).collect();
        let default = parts.arms.iter().position(|arm| arm.conditions.is_none());
        let tests = parts
            .arms
            .iter()
            .zip(&bodies)
            .flat_map(|(arm, &body)| conditions_of(arm).iter().map(move |condition| (condition, body)));
        self.select(&subject, BinaryOp::Identical, tests, default.map_or(unhandled, |index| bodies[index]));
        self.bind(unhandled);
        self.line = line;
        let unmatched = self.operand(written);
        self.emit(Op::MatchError { subject: unmatched });
        for (arm, body) in parts.arms.iter().zip(bodies) {
            self.bind(body);
            self.free(subject.temp());
            self.expr_into(base, &arm.body);
            self.jump(end);
        }
        self.bind(end);
        Value::Temp(self.claim(base))
    }

    /// Jumps to the first case that compares equal to the subject, which stays live.
    fn select<'e>(
        &mut self,
        subject: &Value,
        op: BinaryOp,
        tests: impl Iterator<Item = (&'e Expr<'e, 'e>, Label)>,
        default: Label,
    ) {
        let base = self.top();
        // The table's place is held by a jump to the next op until every case has proved to be a literal.
        let (table_position, comparisons) = (self.body.ops.len(), self.label());
        self.jump(comparisons);
        self.bind(comparisons);
        let mut table = Some(Vec::new());
        for (test, body) in tests {
            if matches!(subject, Value::Known(Literal::Bool(true))) && (op == BinaryOp::Equal || is_boolean(test)) {
                self.jump_if(test, true, body);
                continue;
            }
            let line = self.line;
            let value = self.expr(test);
            // PHP has folded these constants, which then have no line of their own.
            if matches!(test.kind, ExprKind::Null | ExprKind::Bool(_)) {
                self.line = line;
            }
            match (&mut table, table_key(&value, op)) {
                (Some(table), Some(key)) => table.push((key, body)),
                _ => table = None,
            }
            let is_equal = self.combine(base, op, subject.borrowed(), value);
            if self.branch_on(is_equal, true, body) == Some(true) {
                self.jump(body);
            }
            self.set_top(base);
        }
        self.jump(default);

        let is_int = |case: &(LiteralKey, Label)| matches!(case.0, LiteralKey::Int(_));
        if let Some(mut cases) = table.filter(|cases| cases.len() >= SMALLEST_TABLE)
            && !matches!(subject, Value::Known(_))
            && cases.iter().all(|case| is_int(case) == is_int(&cases[0]))
        {
            let mut seen = HashSet::default();
            cases.retain(|(key, _)| seen.insert(*key));
            let subject = self.operand(subject.borrowed());
            self.body.ops[table_position] = Op::Switch { subject, cases: cases.into(), default };
        }
    }
}

fn conditions_of<'e>(arm: &'e MatchArm<'e, 'e>) -> &'e [Expr<'e, 'e>] {
    arm.conditions.as_deref().unwrap_or_default()
}

fn table_key(value: &Value, op: BinaryOp) -> Option<LiteralKey> {
    match *value {
        Value::Known(Literal::Int(key)) => Some(LiteralKey::Int(key)),
        Value::Known(Literal::Str(key)) if op == BinaryOp::Identical || !may_be_numeric(&key) => {
            Some(LiteralKey::Str(key))
        }
        _ => None,
    }
}

fn may_be_numeric(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_digit) && text.iter().all(|byte| b"0123456789+-.eE \t\n\r\x0b\x0c".contains(byte))
}
