//! The op array under construction.
//!
//! Until `finish` runs, a label is an index into `labels`, and temporaries count from [`FIRST_TEMP`], since the number
//! of locals is not yet known.

use crate::compiler::Compiler;
use crate::stmt::Scope;
use foldhash::HashMap;
use hathi_shared::{Capture, CodeFlags, Label, Literal, Name, NameMap, Op, Operand, Reg, Region, StaticVariable, Type};

pub const FIRST_TEMP: Reg = Reg(1 << 30);

/// The result of an expression. A known one has cost no op.
#[derive(Clone, Debug)]
pub enum Value {
    Known(Literal),
    Var(Reg),
    Temp(Reg),
}

impl Value {
    pub const NULL: Self = Self::Known(Literal::Null);

    pub fn bool(value: bool) -> Self {
        Self::Known(Literal::Bool(value))
    }

    pub fn string(value: Name) -> Self {
        Self::Known(Literal::Str(value))
    }

    /// The result of an op whose `dst` is optional.
    pub fn of(dst: Option<Reg>) -> Self {
        dst.map_or(Self::NULL, Self::Temp)
    }

    /// The same value, for an op that must leave it in place.
    pub fn borrowed(&self) -> Self {
        match self {
            Self::Temp(temp) => Self::Var(*temp),
            other => other.clone(),
        }
    }

    pub fn temp(&self) -> Option<Reg> {
        match self {
            Self::Temp(temp) => Some(*temp),
            _ => None,
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
enum ScalarKey {
    Null,
    Bool(bool),
    Int(i64),
    Float(u64),
    Str(Name),
}

/// The target of a `goto`.
#[derive(Clone, Copy)]
pub struct NamedLabel {
    pub label: Label,
    pub offset: u32,
}

#[derive(Default)]
pub struct Body {
    pub ops: Vec<Op>,
    pub lines: Vec<u32>,
    /// The op that each label stands before.
    pub labels: Vec<u32>,
    pub literals: Vec<Literal>,
    scalars: HashMap<ScalarKey, u32>,
    pub locals: NameMap<()>,
    temps_in_use: u32,
    pub most_temps: u32,
    pub regions: Vec<Region>,
    pub captures: Vec<Capture>,
    pub statics: Vec<StaticVariable>,
    pub flags: CodeFlags,
    /// It is inside a constant expression, which may not look into objects.
    pub is_constant: bool,
    /// `$this` needs no check.
    pub has_this: bool,
    pub has_set_response_header: bool,
    /// The type that `return` checks.
    pub return_type: Option<Type>,
    pub scopes: Vec<Scope>,
    pub named_labels: HashMap<String, NamedLabel>,
}

impl Compiler<'_> {
    pub fn emit(&mut self, op: Op) {
        self.body.ops.push(op);
        self.body.lines.push(self.line);
    }

    pub fn label(&mut self) -> Label {
        self.body.labels.push(0);
        self.body.labels.len() as Label - 1
    }

    pub fn bind(&mut self, label: Label) {
        self.body.labels[label as usize] = self.body.ops.len() as u32;
    }

    /// A label for the next op.
    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    pub fn jump(&mut self, target: Label) {
        self.emit(Op::Jump { target });
    }

    pub fn local(&mut self, name: &str) -> Reg {
        self.local_named(self.name(name))
    }

    pub fn local_named(&mut self, name: Name) -> Reg {
        Reg::local(self.body.locals.insert_full(name, ()).0)
    }

    /// The next temporary.
    pub fn top(&self) -> Reg {
        Reg(FIRST_TEMP.0 + self.body.temps_in_use)
    }

    /// Makes `top` the next temporary.
    pub fn set_top(&mut self, top: Reg) {
        self.body.temps_in_use = top.0 - FIRST_TEMP.0;
        self.body.most_temps = self.body.most_temps.max(self.body.temps_in_use);
    }

    pub fn temp(&mut self) -> Reg {
        self.claim(self.top())
    }

    /// Takes `temp` and gives back all those above it.
    pub fn claim(&mut self, temp: Reg) -> Reg {
        self.set_top(temp.plus(1));
        temp
    }

    /// The `dst` of an op that consumes everything from `base` up.
    pub fn result(&mut self, base: Reg, is_used: bool) -> Option<Reg> {
        self.set_top(base);
        is_used.then(|| self.temp())
    }

    /// Emits an op that consumes everything from `base` up and leaves its result there.
    pub fn produce(&mut self, base: Reg, op: impl FnOnce(Reg) -> Op) -> Value {
        self.emit(op(base));
        Value::Temp(self.claim(base))
    }

    pub fn literal(&mut self, literal: Literal) -> u32 {
        let next = self.body.literals.len() as u32;
        let key = match literal {
            Literal::Null => Some(ScalarKey::Null),
            Literal::Bool(value) => Some(ScalarKey::Bool(value)),
            Literal::Int(value) => Some(ScalarKey::Int(value)),
            Literal::Float(value) => Some(ScalarKey::Float(value.to_bits())),
            Literal::Str(value) => Some(ScalarKey::Str(value)),
            Literal::Array(_) => None,
        };
        let index = key.map_or(next, |key| *self.body.scalars.entry(key).or_insert(next));
        if index == next {
            self.body.literals.push(literal);
        }
        index
    }

    pub fn operand(&mut self, value: Value) -> Operand {
        match value {
            Value::Known(literal) => Operand::Const(self.literal(literal)),
            Value::Var(reg) => Operand::Var(reg),
            Value::Temp(reg) => Operand::Temp(reg),
        }
    }

    /// Puts a value in the temporary `dst`, unless it is there.
    pub fn copy(&mut self, dst: Reg, value: Value) {
        if value.temp() != Some(dst) {
            let src = self.operand(value);
            self.emit(Op::Copy { dst, src });
        }
    }

    /// Leaves a value in `base`, as the topmost temporary.
    pub fn settle(&mut self, base: Reg, value: Value) -> Reg {
        self.copy(base, value);
        self.claim(base)
    }

    /// Reads a variable now, rather than when its value is used.
    pub fn snapshot(&mut self, value: Value) -> Value {
        match value {
            Value::Var(reg) if reg != Reg::THIS => Value::Temp(self.settle(self.top(), value)),
            other => other,
        }
    }

    pub fn free(&mut self, temp: Option<Reg>) {
        if let Some(temp) = temp {
            self.emit(Op::Free { temp });
        }
    }
}
