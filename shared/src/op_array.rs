//! The compiled form of one function, script or constant expression.

use crate::{Initializer, Label, Literal, Modifiers, Name, Op, Reg, Symbol, Type};

#[derive(Debug)]
pub struct OpArray {
    pub kind: CodeKind,
    /// As PHP shows it: `App\run`, `method`, `$property::get` or `{closure:file:line}`. Empty for a script.
    pub name: Symbol,
    pub modifiers: Modifiers,
    pub flags: CodeFlags,
    pub params: Vec<Param>,
    /// The parameters up to and including the last one that must be passed.
    pub required_params: u32,
    pub return_type: Option<Type>,
    pub attributes: Vec<Attribute>,
    pub source: Source,

    /// Empty for a built-in.
    pub ops: Vec<Op>,
    /// The line of each op.
    pub lines: Vec<u32>,
    pub literals: Vec<Literal>,
    /// The names of the locals, from [`Reg::FIRST_LOCAL`] on, in the order that PHP would first compile them.
    pub locals: Vec<Name>,
    /// The size of a frame, in registers. Those after the locals are temporaries.
    pub registers: u32,
    /// Where two overlap, the inner one comes first.
    pub regions: Vec<Region>,
    pub captures: Vec<Capture>,
    pub statics: Vec<StaticVariable>,
}

impl OpArray {
    #[inline]
    pub fn first_temp(&self) -> Reg {
        Reg::local(self.locals.len())
    }

    #[inline]
    pub fn is_variadic(&self) -> bool {
        self.params.last().is_some_and(|param| param.variadic)
    }

    /// The parameters that are not variadic.
    #[inline]
    pub fn fixed_params(&self) -> &[Param] {
        &self.params[..self.params.len() - usize::from(self.is_variadic())]
    }

    /// The parameter that receives positional argument `index`.
    #[inline]
    pub fn param_for(&self, index: usize) -> Option<&Param> {
        self.params.get(index).or_else(|| self.params.last().filter(|param| param.variadic))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeKind {
    /// A file or the code of `eval`. Its locals belong to the scope that runs it.
    Script,
    Function,
    /// A method or a property hook.
    Method,
    Closure,
    Initializer,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct CodeFlags: u16 {
        const STRICT_TYPES = 1;
        const GENERATOR = 1 << 1;
        const RETURNS_REF = 1 << 2;
        const USES_THIS = 1 << 3;
        /// Its locals can be reached by name: it is a script, uses `$$x`, `include` or `eval`, or may call `compact`,
        /// `extract` or `get_defined_vars`.
        const DYNAMIC_SCOPE = 1 << 4;
        /// A `goto` enters a loop from outside, or jumps backward.
        const IRREGULAR_LOOPS = 1 << 5;
        /// It has `#[\Deprecated]`.
        const DEPRECATED = 1 << 6;
        /// It has `#[\NoDiscard]`.
        const NO_DISCARD = 1 << 7;
        /// It may call `func_get_args`, `func_get_arg` or `func_num_args`.
        const READS_ARGUMENTS = 1 << 8;
    }
}

/// Where a declaration stands.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub file: Name,
    pub line: u32,
    pub end_line: u32,
    pub doc_comment: Option<Name>,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: Name,
    /// Includes null where a null default implies it.
    pub ty: Option<Type>,
    /// `None` for a parameter that a required one follows. A literal is already checked and coerced.
    pub default: Option<Initializer>,
    pub by_ref: bool,
    pub variadic: bool,
    /// It declares a property. Ops at the start of the constructor assign it.
    pub promoted: bool,
    pub attributes: Vec<Attribute>,
    pub line: u32,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Symbol,
    pub arguments: Vec<(Option<Name>, Initializer)>,
    pub line: u32,
    pub strict_types: bool,
    /// The error that `#[\DelayedTargetValidation]` put off until the attribute is instantiated.
    pub delayed_error: Option<String>,
}

/// A variable that a closure takes from the scope that creates it.
#[derive(Clone, Copy, Debug)]
pub struct Capture {
    /// The closure's own local.
    pub local: Reg,
    pub by_ref: bool,
    /// Captured by an arrow function, so it may be unset without a warning.
    pub implicit: bool,
}

#[derive(Clone, Debug)]
pub struct StaticVariable {
    pub name: Name,
    /// Its initial value, if that is a literal.
    pub literal: Option<Literal>,
}

/// What unwinding does when it passes through the ops `start..end`.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub start: Label,
    pub end: Label,
    pub kind: RegionKind,
}

/// Temporaries are allocated as a stack, so those from some register up are the ones that a region's ops made.
#[derive(Clone, Copy, Debug)]
pub enum RegionKind {
    /// Frees the temporaries from `exception` up, puts the exception there and jumps to `target`. That code tests
    /// the exception's class, and throws it again if no `catch` takes it.
    Catch { target: Label, exception: Reg },
    /// Frees the temporaries from `pending` up, puts the exception there and jumps to `target`, which runs the
    /// `finally` block. When a suspended generator is destroyed, `pending` gets `true`.
    Finally { target: Label, pending: Reg },
    /// The body of a `finally` block. An exception in `pending` becomes the new one's previous exception.
    InFinally { pending: Reg },
    /// The operand of `@`: restores the error level.
    Silence { saved: Reg },
}
