//! What ops read and write: registers, operands and places.

use crate::{ClassDecl, Symbol};

/// A value in a frame: three fixed registers, then the locals (parameters first), then the temporaries.
///
/// A temporary is written once, while dead, and dies when an op consumes it. A dead one holds nothing counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u32);

impl Reg {
    /// The running function, or its closure.
    pub const CALLEE: Self = Self(0);
    /// `$this`, else the called class, else null.
    pub const THIS: Self = Self(1);
    /// The number of arguments passed, or an array of those beyond the parameters.
    pub const ARGUMENTS: Self = Self(2);
    pub const FIRST_LOCAL: Self = Self(3);

    #[inline]
    pub const fn local(index: usize) -> Self {
        Self::FIRST_LOCAL.plus(index)
    }

    #[inline]
    pub const fn plus(self, count: usize) -> Self {
        Self(self.0 + count as u32)
    }

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// An index into the op array's literals.
    Const(u32),
    /// Read, through any reference, and left in place: a local, `$this`, or a temporary that is needed again.
    /// An unset local warns and reads as null.
    Var(Reg),
    /// Consumed. It holds a reference only where the op says that it may.
    Temp(Reg),
}

impl Operand {
    pub fn reg(self) -> Option<Reg> {
        match self {
            Self::Const(_) => None,
            Self::Var(reg) | Self::Temp(reg) => Some(reg),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum ClassRef {
    Named(Symbol),
    SelfClass,
    Parent,
    Static,
    /// An object, or a class name.
    Dynamic(Operand),
    /// `new class`, declared on first use.
    Anonymous(&'static ClassDecl),
}

/// A variable and a path into it, such as `$a->b[1][]`.
///
/// Every operand is evaluated before the op that walks the path, as in PHP. So no pointer into an array or object
/// outlives an op.
#[derive(Clone, Debug)]
pub struct Place {
    pub base: Base,
    pub steps: Box<[Step]>,
}

#[derive(Clone, Copy, Debug)]
pub enum Base {
    /// A local or `$this` as `Var`; otherwise the value of an expression, which may be a reference.
    Operand(Operand),
    /// `$$name`.
    Named(Operand),
    /// `$GLOBALS[name]`, or a superglobal.
    Global(Operand),
    /// `Class::$name`.
    Static(ClassRef, Operand),
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// `[key]`. A literal key stays as written, since `ArrayAccess` sees `"1"` and `1` apart.
    Dim(Operand),
    /// `[]`.
    Append,
    /// `->name`.
    Prop(Operand),
}

impl Place {
    pub fn var(reg: Reg) -> Self {
        Self { base: Base::Operand(Operand::Var(reg)), steps: Box::default() }
    }

    /// The register, if the place is nothing more.
    #[inline]
    pub fn as_var(&self) -> Option<Reg> {
        match self.base {
            Base::Operand(Operand::Var(reg)) if self.steps.is_empty() => Some(reg),
            _ => None,
        }
    }

    /// Visits the operands in evaluation order.
    #[inline]
    pub fn for_each_operand(&self, visit: &mut impl FnMut(Operand)) {
        match self.base {
            Base::Operand(operand) | Base::Named(operand) | Base::Global(operand) => visit(operand),
            Base::Static(class, name) => {
                class.for_each_operand(visit);
                visit(name);
            }
        }
        for step in &self.steps {
            if let Step::Dim(operand) | Step::Prop(operand) = *step {
                visit(operand);
            }
        }
    }
}

impl ClassRef {
    #[inline]
    pub fn for_each_operand(self, visit: &mut impl FnMut(Operand)) {
        if let Self::Dynamic(operand) = self {
            visit(operand);
        }
    }
}
