//! A function: an op array with the scope that gives it meaning, its handler cells and its feedback.
#![allow(unsafe_code)]

use crate::abi::Entry;
use crate::feedback::{Site, Tier};
use crate::{CacheSlot, Class, CodeFlags, CodeKind, Modifiers, Op, OpArray, RawValue, Reg, Symbol, Tag, TypeMask};
use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// The most ops in a function that is inlined, counting those that never run.
const LONGEST_INLINED: usize = 240;

const FIRST_MASKS: usize = 8;

pub struct Function {
    /// A built-in has a signature here, and no ops.
    pub code: &'static OpArray,
    /// Differs from the op array's under a trait alias.
    pub name: Symbol,
    pub modifiers: Modifiers,
    /// What `self` means in it.
    pub scope: Option<&'static Class>,
    /// The [`Entry`] to call. A worker release-stores native code here once it is executable.
    pub entry: AtomicUsize,
    /// The entry that it started with.
    pub first_entry: usize,
    /// For each parameter, the tags that need no closer look.
    pub masks: Box<[TypeMask]>,
    /// What every call needs of the op array, kept here to spare a cache miss.
    pub shape: FrameShape,
    pub takes_refs: bool,
    /// A call of it needs no arranging: nothing goes in or out by reference, and its result may be dropped.
    pub is_plain: bool,
    /// Its `Receive` is being profiled. Relaxed, as feedback is.
    pub watches_entry: AtomicBool,
    pub builtin: Option<BuiltinBody>,
    /// Made on the first call.
    pub body: OnceLock<Body>,
}

#[derive(Clone, Copy)]
pub struct FrameShape {
    /// The parameters that are not variadic.
    pub fixed_params: u32,
    pub first_temp: Reg,
    pub registers: u32,
    /// `Receive` has nothing to do for arguments that are all there and have their types.
    pub receives_simply: bool,
    /// The fewest arguments that need no error or deprecation.
    pub least_arguments: u32,
    /// For each of the first positions, the tags that need no closer look. Only a parameter by reference has `Ref`, which
    /// then says nothing of the value behind it.
    pub first_masks: [u16; FIRST_MASKS],
}

pub struct BuiltinBody {
    /// The address of its Rust function.
    pub run: usize,
    pub flags: BuiltinFlags,
    /// Immortal values, one for each parameter.
    pub defaults: OnceLock<Box<[RawValue]>>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct BuiltinFlags: u8 {
        /// Native code may call it without saving state, and it may be run again if it bails out.
        const PURE = 1;
        /// Its return type is only tentative for methods that override it.
        const TENTATIVE = 1 << 1;
        /// Its parameters by reference also take plain values, silently.
        const PREFER_REF = 1 << 2;
        /// Its variadic parameter collects named arguments.
        const NAMED = 1 << 3;
        /// It reaches into its caller's scope, so it may not be called dynamically.
        const SCOPED = 1 << 4;
        /// It checks its parameters of a union type itself, and gets them as they were passed.
        const UNCHECKED = 1 << 5;
    }
}

/// The runnable form of an op array.
pub struct Body {
    /// One for each op.
    pub instrs: Box<[Instr]>,
    /// The literals, as immortal values.
    pub constants: Box<[RawValue]>,
    /// Immortal values, one for each parameter: its default if that is a literal, else `Undef`.
    pub defaults: Box<[RawValue]>,
    /// Where a VM keeps the static variables, one slot for each.
    pub statics: CacheSlot,
    /// One for each op, made when the function turns warm.
    pub sites: OnceLock<Box<[Site]>>,
}

impl Body {
    /// The position of one of its instructions.
    #[inline]
    pub fn label_of(&self, instr: &Instr) -> crate::Label {
        ((std::ptr::from_ref(instr) as usize - self.instrs.as_ptr() as usize) / size_of::<Instr>()) as crate::Label
    }
}

/// An op as the interpreter runs it.
#[repr(C)]
pub struct Instr {
    /// The handler cell. Any thread may swap in a handler of the same meaning: plain, profiling or entering native code.
    pub handler: AtomicUsize,
    /// Operands as the plain handler wants them.
    pub words: [usize; 3],
    pub dst: u32,
    /// The first of the op's [`Op::cache_slots`].
    pub cache: CacheSlot,
    pub op: &'static Op,
    /// The handler for the cases that the plain one leaves.
    pub fallback: usize,
    /// The [`crate::abi::FrameEntry`] of the region that starts here, or zero. Release-stored before the handler is swapped.
    pub native: AtomicUsize,
}

impl Function {
    pub fn new(
        code: &'static OpArray,
        scope: Option<&'static Class>,
        entry: Entry,
        builtin: Option<BuiltinBody>,
    ) -> Self {
        let mask = |param: &crate::Param| match &param.ty {
            Some(ty) if builtin.is_none() || !ty.mask.contains(TypeMask::CALLABLE) => ty.mask,
            _ => TypeMask::MIXED,
        };
        let first_mask = |param: &crate::Param| {
            (mask(param) & TypeMask::MIXED | if param.by_ref { TypeMask::REF } else { TypeMask::empty() }).bits() as u16
        };
        let takes_refs = code.params.iter().any(|param| param.by_ref);
        Self {
            code,
            name: code.name,
            modifiers: code.modifiers,
            scope,
            entry: AtomicUsize::new(entry as usize),
            first_entry: entry as usize,
            masks: code.params.iter().map(mask).collect(),
            shape: FrameShape {
                fixed_params: code.fixed_params().len() as u32,
                first_temp: code.first_temp(),
                registers: code.registers,
                least_arguments: if code.flags.contains(CodeFlags::DEPRECATED) {
                    u32::MAX
                } else {
                    code.required_params
                },
                first_masks: std::array::from_fn(|index| code.param_for(index).map_or(0, first_mask)),
                receives_simply: !code.flags.contains(CodeFlags::DEPRECATED) && !code.is_variadic(),
            },
            takes_refs,
            is_plain: !takes_refs && !code.flags.intersects(CodeFlags::RETURNS_REF | CodeFlags::NO_DISCARD),
            watches_entry: AtomicBool::new(false),
            builtin,
            body: OnceLock::new(),
        }
    }

    #[inline(always)]
    pub fn entry(&self) -> Entry {
        // SAFETY: only entries are stored here.
        unsafe { std::mem::transmute::<usize, Entry>(crate::swap::code_in(&self.entry)) }
    }

    #[inline(always)]
    pub fn is_native(&self) -> bool {
        self.entry.load(Ordering::Relaxed) != self.first_entry
    }

    #[inline(always)]
    pub fn is_entry_watched(&self) -> bool {
        self.watches_entry.load(Ordering::Relaxed)
    }

    #[inline]
    pub fn is_strict(&self) -> bool {
        self.code.flags.contains(CodeFlags::STRICT_TYPES)
    }

    /// Its feedback, once it has turned warm.
    #[inline]
    pub fn sites(&self) -> Option<&[Site]> {
        self.body.get()?.sites.get().map(|sites| &**sites)
    }

    /// Whether native code can only run it by taking over an interpreter frame.
    pub fn needs_real_frame(&self) -> bool {
        let flags = CodeFlags::DYNAMIC_SCOPE | CodeFlags::GENERATOR | CodeFlags::DEPRECATED | CodeFlags::RETURNS_REF;
        self.code.flags.intersects(flags)
    }

    /// Whether it may be compiled into its callers, if it turns out to be small enough.
    pub fn is_inlinable(&self) -> bool {
        let is_refused = self.sites().is_some_and(|sites| sites[0].tier() == Tier::GivenUp);
        (1..=LONGEST_INLINED).contains(&self.code.ops.len()) && !self.needs_real_frame() && !is_refused
    }

    #[inline]
    pub fn is_closure(&self) -> bool {
        self.code.kind == CodeKind::Closure
    }

    #[inline]
    pub fn builtin_has(&self, flags: BuiltinFlags) -> bool {
        self.builtin.as_ref().is_some_and(|body| body.flags.contains(flags))
    }

    #[inline]
    pub fn takes_by_ref(&self, index: usize) -> bool {
        match self.shape.first_masks.get(index) {
            Some(mask) => mask >> Tag::Ref as u32 & 1 != 0,
            None => self.takes_refs && self.code.param_for(index).is_some_and(|param| param.by_ref),
        }
    }

    /// The tags that argument `index` may have without a closer look.
    #[inline(always)]
    pub fn mask_for(&self, index: usize) -> TypeMask {
        match self.masks.get(index) {
            Some(&mask) => mask,
            None if self.code.is_variadic() => self.masks[self.masks.len() - 1],
            None => TypeMask::empty(),
        }
    }

    /// Whether a call with arguments of these tags surely needs no coercion, error or deprecation.
    #[inline(always)]
    pub fn accepts_as_is(&self, tags: impl ExactSizeIterator<Item = Tag>) -> bool {
        let mut fits = (self.shape.least_arguments as usize..=FIRST_MASKS).contains(&tags.len());
        for (tag, mask) in tags.zip(&self.shape.first_masks) {
            fits &= mask >> tag as u32 & 1 != 0;
        }
        fits
    }
}

impl PartialEq for Function {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// As PHP's messages name it: `strlen` or `Class::method`.
impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scope {
            Some(class) => write!(f, "{class}::{}", self.name),
            None => write!(f, "{}", self.name),
        }
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
