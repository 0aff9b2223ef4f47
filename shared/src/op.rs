//! The instruction set.
//!
//! Every `dst` is a dead temporary, and may be one that the same op consumes. Code is laid out in source order: only
//! a jump to a [`Op::Loop`] goes backward.

use crate::{Attribute, ClassDecl, ClassRef, HookKind, LiteralKey, Name, OpArray, Operand, Place, Reg, Symbol};

/// An index into an op array.
pub type Label = u32;

#[derive(Clone, Debug)]
pub enum Op {
    /// The first op of every op array, and no other. Checks the arguments, fills in defaults and copies a closure's
    /// captured variables into their locals.
    Receive,
    /// Heads a loop, which spans the ops from here to just before `end`. Every backward jump to it lies in that span.
    /// Only `goto` enters a loop other than through its head, or makes loops overlap.
    Loop {
        end: Label,
    },
    /// Follows every `CreateGenerator`, `Yield` and `YieldFrom`: where a generator may re-enter native code.
    Resume,

    Copy {
        dst: Reg,
        src: Operand,
    },
    /// Consumes a temporary.
    Free {
        temp: Reg,
    },
    Unary {
        op: UnaryOp,
        dst: Reg,
        src: Operand,
    },
    Binary {
        op: BinaryOp,
        dst: Reg,
        lhs: Operand,
        rhs: Operand,
    },
    /// Joins two or more parts, converting each to a string in order.
    Concat {
        dst: Reg,
        parts: Box<[Operand]>,
    },
    Echo {
        value: Operand,
    },

    Jump {
        target: Label,
    },
    /// Jumps if the truth of `condition` equals `when`.
    Branch {
        condition: Operand,
        when: bool,
        target: Label,
    },
    /// Jumps if "`temp` is null" equals `when`. The temporary stays live on both paths.
    BranchNull {
        temp: Reg,
        when: bool,
        target: Label,
    },
    /// Jumps by a table if the subject, never a `Temp`, has the type of the table's keys (all integers or all strings).
    /// Otherwise it goes on to the next op, silently, where comparisons follow.
    Switch {
        subject: Operand,
        cases: Box<[(LiteralKey, Label)]>,
        default: Label,
    },
    /// Throws `UnhandledMatchError`.
    MatchError {
        subject: Operand,
    },

    Fetch {
        dst: Reg,
        place: Place,
        mode: FetchMode,
    },
    Isset {
        dst: Reg,
        place: Place,
    },
    Assign {
        dst: Option<Reg>,
        place: Place,
        value: Operand,
    },
    /// A compound assignment.
    Modify {
        op: BinaryOp,
        dst: Option<Reg>,
        place: Place,
        value: Operand,
    },
    /// `++` and `--`.
    Count {
        up: bool,
        yields_old: bool,
        dst: Option<Reg>,
        place: Place,
    },
    /// Makes the place a reference, creating it if need be, and puts the reference in `dst`.
    MakeRef {
        dst: Reg,
        place: Place,
    },
    /// `place = &source`, consuming `source`. If that is the result of a call and no reference, it gives PHP's notice
    /// and assigns by value. `dst` gets the value.
    BindRef {
        dst: Option<Reg>,
        place: Place,
        source: Reg,
    },
    Unset {
        place: Place,
    },
    /// Throws unless there is a `$this`. Only a non-static method may use [`Reg::THIS`] without it.
    CheckThis,
    /// `isset($this)`.
    HasThis {
        dst: Reg,
    },
    /// A copy of `$GLOBALS`.
    Globals {
        dst: Reg,
    },
    /// If static variable `index` is initialised, binds `local` to it and jumps to `done`.
    BindStatic {
        local: Reg,
        index: u32,
        done: Label,
    },
    /// Initialises static variable `index`, unless that happened meanwhile, and binds `local` to it.
    InitStatic {
        local: Reg,
        index: u32,
        value: Operand,
    },

    /// Builds a list. With `shape`, a literal array that has one distinct key for each item, it builds that array
    /// with the items as its values. A `Temp` item may be a reference.
    NewArray {
        dst: Reg,
        items: Box<[Operand]>,
        shape: Option<u32>,
    },
    /// Adds to the array being built in a temporary. A `Temp` value may be a reference.
    ArrayAdd {
        array: Reg,
        key: Option<Operand>,
        value: Operand,
    },
    ArraySpread {
        array: Reg,
        source: Operand,
    },

    /// Starts a `foreach` in `iterator` and the temporary after it. `Free` on `iterator` alone ends it.
    /// By reference, the subject is a `Temp` that may be a reference.
    IterStart {
        iterator: Reg,
        subject: Operand,
        by_ref: bool,
    },
    /// Jumps to `done`, or fills the temporaries `value` (a reference if `by_ref`) and `key`.
    IterNext {
        iterator: Reg,
        value: Reg,
        key: Option<Reg>,
        by_ref: bool,
        done: Label,
    },

    /// `name` has its namespace in lower case. `fallback` is the global name to try next, for an unqualified name in a
    /// namespace. `written` is for messages.
    Constant {
        dst: Reg,
        name: Name,
        fallback: Option<Name>,
        written: Name,
    },
    ClassConstant {
        dst: Reg,
        class: ClassRef,
        name: Operand,
    },
    /// `X::class`, where the name is unknown until run time.
    ClassName {
        dst: Reg,
        class: ClassRef,
    },
    InstanceOf {
        dst: Reg,
        value: Operand,
        class: ClassRef,
    },
    Clone {
        dst: Reg,
        src: Operand,
    },
    DeclareConstant {
        name: Name,
        value: Operand,
        attributes: &'static Vec<Attribute>,
    },
    /// Declares a function that is not among [`crate::Script::functions`].
    DeclareFunction {
        code: &'static OpArray,
    },
    /// Does nothing if the class was declared when the script was loaded.
    DeclareClass {
        decl: &'static ClassDecl,
    },
    /// `captured` holds this frame's local for each of `code.captures`.
    MakeClosure {
        dst: Reg,
        code: &'static OpArray,
        captured: Box<[Reg]>,
    },

    /// Starts a call. Like every `Init` op and `New`, it fills `call` with the callee and `call + 1` with its `$this`
    /// or class. Argument `n` then goes in `call + 2 + n`.
    InitFunction {
        call: Reg,
        name: Symbol,
        fallback: Option<Symbol>,
    },
    InitMethod {
        call: Reg,
        object: Operand,
        name: MethodName,
    },
    InitStaticMethod {
        call: Reg,
        class: ClassRef,
        name: MethodName,
    },
    /// `$callee(...)`.
    InitDynamic {
        call: Reg,
        callee: Operand,
    },
    /// `parent::$property::get()` or `set()`.
    InitParentHook {
        call: Reg,
        property: Name,
        hook: HookKind,
    },
    /// Creates an object and starts the call of its constructor, which a [`CallResult::Object`] call ends.
    New {
        call: Reg,
        class: ClassRef,
    },
    /// Passes a variable as argument `index`: by reference if the callee takes it so, else by value.
    Send {
        call: Reg,
        index: u32,
        argument: Argument,
        place: Place,
    },
    /// Consumes the callee and its arguments.
    Call {
        dst: Option<Reg>,
        call: Reg,
        arguments: Box<[Argument]>,
        result: CallResult,
    },
    /// Ends a call as `f(...)` does.
    MakeCallable {
        dst: Reg,
        call: Reg,
    },
    Include {
        dst: Reg,
        kind: IncludeKind,
        source: Operand,
    },

    /// Checks and coerces a value against the return type. A `Temp` may be a reference, and then so is `dst`.
    CheckReturn {
        dst: Reg,
        value: Operand,
    },
    /// Throws, since a function with a return type ran off its end.
    MissingReturn,
    /// No other temporary is live. In a function that returns by reference, a `Temp` may be a reference; any other
    /// value gives PHP's notice, unless the function is a generator.
    Return {
        value: Operand,
    },
    Throw {
        value: Operand,
    },
    /// Ends a `finally` block: consumes `pending`, and goes on unwinding unless it is null.
    EndFinally {
        pending: Reg,
    },

    /// Follows `Receive` in a generator: moves the frame into a new `Generator` and returns that.
    CreateGenerator,
    /// In a generator that yields by reference, a `Temp` value may be a reference; any other gives PHP's notice.
    Yield {
        dst: Option<Reg>,
        key: Option<Operand>,
        value: Option<Operand>,
    },
    YieldFrom {
        dst: Option<Reg>,
        source: Operand,
    },

    /// Starts `@`, keeping the error level in the temporary `saved`.
    BeginSilence {
        saved: Reg,
    },
    EndSilence {
        saved: Reg,
    },
    /// Jumps over a call of `assert()` while `zend.assertions` is not 1.
    SkipAssertion {
        target: Label,
    },
    /// Follows each statement under `declare(ticks=every)`.
    Tick {
        every: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum UnaryOp {
    Not,
    BitNot,
    ToBool,
    ToInt,
    ToFloat,
    ToString,
    ToArray,
    ToObject,
    /// Keeps a string or an integer, and converts anything else to a string. It fixes the moment of conversion for a
    /// part of a later `Concat`.
    ToText,
}

/// `a > b` is `b < a`, `-a` is `a * -1` and `+a` is `a * 1`, as in PHP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Mod,
    Pow,
    /// Only in `Modify`; expressions use [`Op::Concat`].
    Concat,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Xor,
    Equal,
    NotEqual,
    Identical,
    NotIdentical,
    Less,
    LessOrEqual,
    Spaceship,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FetchMode {
    Read,
    /// For `??` and `empty()`: what is missing reads as null, silently.
    Quiet,
    /// One element of a destructuring assignment.
    List,
}

#[derive(Clone, Copy, Debug)]
pub enum MethodName {
    Fixed(Symbol),
    Dynamic(Operand),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Argument {
    pub kind: ArgumentKind,
    pub name: Option<Name>,
}

impl Argument {
    /// Whether it goes to the parameter at its own position.
    #[inline]
    pub fn is_positional(&self) -> bool {
        self.name.is_none() && self.kind != ArgumentKind::Spread
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    /// An expression, computed straight into its temporary. Taking it by reference is an error.
    Value,
    /// Put there by `Send`.
    Variable,
    /// The result of a [`CallResult::Reference`] call, or of `new` or an assignment by reference. Taking it by
    /// reference gives a notice unless it is one.
    Result,
    /// `...$values`, computed into its temporary or put there by `Send`.
    Spread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallResult {
    /// The returned value. With no `dst`, it is unused, which `#[\NoDiscard]` warns about.
    Value,
    /// The returned reference, if the callee returns one, else the value.
    Reference,
    /// The object that `New` created.
    Object,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IncludeKind {
    Include,
    IncludeOnce,
    Require,
    RequireOnce,
    Eval,
}
