//! Concatenation, interpolation and `echo`.

use crate::body::Value;
use crate::compiler::Compiler;
use crate::fold;
use crate::syntax::{bare, only_reads};
use hathi_shared::{Level, Op, Reg, UnaryOp};
use php_ast::{BinaryOp, CastKind, Expr, ExprKind, Span, StringPart};

/// The most parts that wait in registers for one `Concat`.
const MOST_PARTS: usize = 32;

struct Rope {
    base: Reg,
    /// Each part, and whether it is sure to be text already.
    parts: Vec<(Value, bool)>,
    /// Known text that follows the parts.
    tail: Vec<u8>,
}

impl Compiler<'_> {
    pub fn echo(&mut self, expr: &Expr) {
        let base = self.top();
        let value = self.expr_operand(expr);
        self.emit(Op::Echo { value });
        self.set_top(base);
    }

    pub fn concatenate(&mut self, mut chain: &Expr) -> Value {
        let mut later_terms = Vec::new();
        while let ExprKind::Binary(binary) = &bare(chain).kind
            && binary.op == BinaryOp::Concat
        {
            later_terms.push(binary.right);
            chain = binary.left;
        }
        let mut rope = self.rope();
        self.add_term(&mut rope, chain, false);
        for (position, term) in later_terms.into_iter().rev().enumerate() {
            // PHP converts the first term only once it has evaluated the second.
            self.add_term(&mut rope, term, position > 0);
        }
        self.join(&mut rope)
    }

    pub fn interpolate(&mut self, parts: &[StringPart], span: Span) -> Value {
        self.check_escapes(span);
        let mut rope = self.rope();
        for part in parts {
            match part {
                StringPart::Literal(text) => rope.tail.extend_from_slice(&self.source.decode(text.as_bytes())),
                StringPart::Expr(expr) => {
                    self.check_dollar_brace(expr);
                    self.add_term(&mut rope, expr, true);
                }
                _ => drop(self.unsupported()),
            }
        }
        self.join(&mut rope)
    }

    fn rope(&self) -> Rope {
        Rope { base: self.top(), parts: Vec::new(), tail: Vec::new() }
    }

    fn add_term(&mut self, rope: &mut Rope, term: &Expr, converts_earlier: bool) {
        if rope.parts.len() >= MOST_PARTS {
            let joined = self.join(rope);
            rope.parts.push((joined, true));
        }
        if converts_earlier && !only_reads(term) {
            for (part, is_text) in rope.parts.iter_mut().filter(|(_, is_text)| !is_text) {
                let dst = part.temp().unwrap_or_else(|| self.temp());
                let src = self.operand(std::mem::replace(part, Value::Temp(dst)));
                self.emit(Op::Unary { op: UnaryOp::ToText, dst, src });
                *is_text = true;
            }
        }
        let value = self.expr(term);
        if let Value::Known(literal) = &value
            && let Some(text) = fold::text(literal)
        {
            return rope.tail.extend_from_slice(&text);
        }
        self.end_tail(rope);
        rope.parts.push((value, is_text(term)));
    }

    fn end_tail(&mut self, rope: &mut Rope) {
        if !rope.tail.is_empty() {
            rope.parts.push((Value::string(self.arena.name(std::mem::take(&mut rope.tail))), true));
        }
    }

    fn join(&mut self, rope: &mut Rope) -> Value {
        self.end_tail(rope);
        if rope.parts.len() < 2 {
            let only = rope.parts.pop().map_or(Value::string(hathi_shared::Name::empty()), |(part, _)| part);
            return self.unary(rope.base, UnaryOp::ToString, only);
        }
        let parts = rope.parts.drain(..).map(|(part, _)| self.operand(part)).collect();
        self.produce(rope.base, |dst| Op::Concat { dst, parts })
    }

    fn check_dollar_brace(&mut self, part: &Expr) {
        let start = part.span.start;
        let (before, after) = (self.source.before(start), self.source.after(start));
        if before.ends_with("${") || after.starts_with("${") && !before.ends_with('{') {
            self.at(part.span);
            self.deprecate(match part.kind {
                ExprKind::VariableVariable(_) => {
                    "Using ${expr} (variable variables) in strings is deprecated, use {${expr}} instead"
                }
                _ => "Using ${var} in strings is deprecated, use {$var} instead",
            });
        }
    }

    pub fn check_escapes(&mut self, string: Span) {
        let mut rest = self.source.slice(string).trim_start_matches(['b', 'B']).as_bytes();
        if rest.starts_with(b"'") {
            return;
        }
        while let Some(at) = memchr::memchr(b'\\', rest) {
            if let Some(digits @ [b'4'..=b'7', b'0'..=b'7', b'0'..=b'7']) = rest.get(at + 1..at + 4) {
                let message =
                    format!("Octal escape sequence overflow \\{} is greater than \\377", digits.escape_ascii());
                self.warn(Level::CompileWarning, message);
            }
            rest = rest.get(at + 2..).unwrap_or_default();
        }
    }
}

fn is_text(term: &Expr) -> bool {
    match &bare(term).kind {
        ExprKind::Binary(binary) => binary.op == BinaryOp::Concat,
        ExprKind::InterpolatedString(_) | ExprKind::Heredoc { .. } => true,
        ExprKind::Cast(kind, _) => matches!(kind, CastKind::String | CastKind::Int),
        _ => false,
    }
}
