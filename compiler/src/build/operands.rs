//! Reading operands, and narrowing values to the types that feedback has seen.

use super::facts::{ANY, Memory};
use super::value::{Owner, Val};
use super::{Builder, Known, Res, Stop};
use crate::ir::{Address, V};
use hathi_shared::feedback::{Probe, Seen};
use hathi_shared::layout::RefCell;
use hathi_shared::snapshot::ExitReason;
use hathi_shared::{Class, Function, Literal, Name, Operand, Tag, TypeMask};
use std::mem::offset_of;

/// Every type of a value that is read.
pub const PLAIN: TypeMask = ANY.difference(TypeMask::REF).difference(TypeMask::UNDEF);
pub const UNCOUNTED: TypeMask = ANY.difference(TypeMask::COUNTED);

/// The types to guard for. A site that has seen many gains nothing from their exact set, and would soon see more.
pub fn expected_types(probe: &Probe) -> TypeMask {
    let seen = probe.types();
    let seen = if seen.intersects(TypeMask::BOOL) { seen | TypeMask::BOOL } else { seen };
    match (seen - TypeMask::TRUE).bits().count_ones() {
        1..=4 => seen,
        _ => seen | PLAIN,
    }
}

pub fn cell_value(cell: V) -> Address {
    cell.at(offset_of!(RefCell, value))
}

impl Builder {
    pub fn probe_of(&self, operand: Operand) -> &'static Probe {
        let (mut index, mut found) = (0, None);
        self.op().for_each_operand(&mut |other| {
            found = found.or((other == operand).then_some(index));
            index += 1;
        });
        &self.site().probes[found.expect("it is one of the op's operands")]
    }

    /// Borrows an operand as it is.
    pub fn raw(&mut self, operand: Operand) -> Val {
        match operand {
            Operand::Const(index) => {
                self.literal_name(operand).map(|name| self.name(name));
                self.constant(self.frame().body.constants[index as usize])
            }
            Operand::Var(reg) | Operand::Temp(reg) => self.borrow(self.index(reg)),
        }
    }

    /// Borrows an operand's value, through any reference. It declines if a variable has been undefined here.
    pub fn read(&mut self, operand: Operand) -> Res<Val> {
        let (value, probe) = (self.raw(operand), self.probe_of(operand));
        if probe.types().has(Tag::Undef) && self.may_be(value, TypeMask::UNDEF) || self.is(value, TypeMask::UNDEF) {
            return Err(Stop::Declined);
        }
        self.narrow(value, probe, TypeMask::empty())
    }

    /// As [`Self::read`], assuming nothing.
    pub fn read_any(&mut self, operand: Operand) -> Res<Val> {
        let value = self.raw(operand);
        let value = self.look_through(value)?;
        self.expect_or(value, PLAIN, ExitReason::Handover)
    }

    pub fn referenced(&mut self, reference: Val) -> Val {
        let cell = self.word(reference);
        let value = self.load_value(Memory::Cell, cell_value(cell), Owner::Heap);
        self.typed(value.tag, TypeMask::MIXED);
        value
    }

    pub fn look_through(&mut self, value: Val) -> Res<Val> {
        let is_reference = self.has_type(value.tag, TypeMask::REF);
        self.either(is_reference, |this| Ok(this.referenced(value)), |_| Ok(value))
    }

    /// Looks through a reference if there have been any, and guards the types. `Undef` passes only if it is in `also`.
    pub fn narrow(&mut self, value: Val, probe: &Probe, also: TypeMask) -> Res<Val> {
        let seen = probe.seen();
        let value = if !seen.contains(Seen::REFERENCE) && !self.is(value, TypeMask::REF) {
            value
        } else if seen.contains(Seen::DIRECT) || !self.may_be(value, TypeMask::REF) {
            self.look_through(value)?
        } else {
            let reference = self.expect(value, TypeMask::REF)?;
            self.referenced(reference)
        };
        // Feedback is shared by all callers, so what is known here overrules it.
        let expected = expected_types(probe) - TypeMask::UNDEF;
        let types = if self.may_be(value, expected) && !self.is(value, TypeMask::BOOL) { expected } else { PLAIN };
        self.expect(value, types | also)
    }

    pub fn literal_name(&self, operand: Operand) -> Option<Name> {
        let Operand::Const(index) = operand else { return None };
        if let Literal::Str(name) = self.code().literals[index as usize] { Some(name) } else { None }
    }

    fn address(&mut self, address: usize, what: Known) -> V {
        self.addresses.insert(address as i64, what);
        self.int(address as i64)
    }

    pub fn name(&mut self, name: Name) -> V {
        self.address(name.header().as_ptr() as usize, Known::Name(name))
    }

    pub fn class(&mut self, class: &'static Class) -> V {
        self.address(std::ptr::from_ref(class) as usize, Known::Class(class))
    }

    /// The running function's class, or zero.
    pub fn scope(&mut self) -> V {
        self.function().scope.map(|scope| self.class(scope)).unwrap_or_else(|| self.int(0))
    }

    pub fn function_pointer(&mut self, function: &'static Function) -> V {
        self.address(std::ptr::from_ref(function) as usize, Known::Function(function))
    }

    fn identify(&self, value: V) -> Option<Known> {
        self.addresses.get(&self.known(value)?).copied()
    }

    pub fn known_name(&self, value: Val) -> Option<Name> {
        let known = self.identify(value.bits).filter(|_| self.is(value, TypeMask::STRING));
        if let Some(Known::Name(name)) = known { Some(name) } else { None }
    }

    pub fn known_class(&self, class: V) -> Option<&'static Class> {
        if let Some(Known::Class(class)) = self.identify(class) { Some(class) } else { None }
    }

    pub fn known_function(&self, function: V) -> Option<&'static Function> {
        if let Some(Known::Function(function)) = self.identify(function) { Some(function) } else { None }
    }
}

/// The only item, if there is exactly one.
pub fn sole<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
