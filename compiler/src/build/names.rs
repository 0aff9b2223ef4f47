//! What names mean. A request binds each name once, so code checks the binding once and then treats it as a constant.

use super::facts::Memory;
use super::objects::slot_address;
use super::operands::sole;
use super::places::{Guardian, Location};
use super::value::{Owner, Val};
use super::{Builder, Odds, Res, Stop};
use crate::ir::{Address, V, Width};
use cranelift_codegen::ir::condcodes::IntCC;
use hathi_shared::abi::{CacheEntry, VmState};
use hathi_shared::feedback::Seen;
use hathi_shared::layout::{ObjectHeader, closure_slot};
use hathi_shared::snapshot::ExitReason;
use hathi_shared::*;
use std::mem::offset_of;
use std::sync::atomic::Ordering;

/// Keeps the bindings of one name apart, as offsets that no memory has.
#[derive(Clone, Copy)]
enum Namespace {
    Class = -1,
    Function = -2,
    Constant = -3,
}

impl Builder {
    /// The key of a cache slot, which the running op fills if it can.
    fn cache_key(&mut self, slot: CacheSlot) -> V {
        let at = self.vm.at(slot.offset());
        let key = self.load_afresh(Width::Word, at);
        let (is_filled, function, instr) =
            (self.differs(key, 0), self.pointer(self.function()), self.pointer(self.instr()));
        let fill = |this: &mut Self| {
            this.call(this.helpers.bind, [this.vm, function, instr]);
            this.load_afresh(Width::Word, at)
        };
        self.choose(is_filled, Odds::Rare, |_| key, fill)
    }

    /// Guards that a slot is filled. A key of one marks a constant that is being evaluated.
    fn expect_filled(&mut self, key: V) -> Res<V> {
        let is_filled = self.compare_to(IntCC::UnsignedGreaterThan, key, 1);
        self.guard(is_filled, ExitReason::Unbound).map(|()| key)
    }

    /// The address that a slot holds for the rest of the request.
    pub fn bound(&mut self, slot: CacheSlot) -> Res<V> {
        let key = self.remembered(Memory::Fixed, self.vm.at(slot.offset()), |this| this.cache_key(slot));
        self.expect_filled(key)
    }

    /// The key of the running op's first slot. Ops that give the same name share it.
    fn binding(&mut self, name: Option<(Namespace, Name)>) -> V {
        let slot = self.instr().cache;
        let shared = name.map(|(space, name)| Address { base: self.name(name), offset: space as i32 });
        self.remembered(Memory::Fixed, shared.unwrap_or(self.vm.at(slot.offset())), |this| this.cache_key(slot))
    }

    fn expect_binding(&mut self, name: Option<(Namespace, Name)>, expected: V) -> Res<()> {
        let key = self.binding(name);
        let is_expected = self.compare(IntCC::Equal, key, expected);
        self.unless(is_expected, Odds::Rare, |this| {
            let (is_filled, never) = (this.differs(key, 0), this.truth(false));
            this.guard_aside(is_filled, ExitReason::Unbound);
            this.guard_aside(never, ExitReason::Binding);
        });
        self.assume(is_expected, true);
        Ok(())
    }

    /// What `static` means.
    pub fn called_class(&mut self) -> Res<V> {
        let this = self.borrow(self.index(Reg::THIS));
        let this = self.expect(this, TypeMask::OBJECT | TypeMask::CLASS)?;
        let is_object = self.has_type(this.tag, TypeMask::OBJECT);
        Ok(self.choose(is_object, Odds::Even, |builder| builder.class_of(this.bits), |_| this.bits))
    }

    pub fn bound_class(&mut self, reference: ClassRef) -> Res<&'static Class> {
        let (scope, seen) = (self.function().scope, sole(self.site().result().classes()).ok_or(Stop::Declined));
        match reference {
            ClassRef::SelfClass => scope.ok_or(Stop::Declined),
            ClassRef::Parent => scope.and_then(|scope| scope.parent).ok_or(Stop::Declined),
            ClassRef::Static => {
                let called = self.called_class()?;
                let others: Vec<_> = self.site().result().classes().skip(1).collect();
                for other in others {
                    let is_other = self.is_among(called, [other]);
                    if self.case(is_other)? {
                        return Ok(other);
                    }
                }
                let is_open = self.site().result().seen().contains(Seen::MANY_TARGETS);
                let first = self.site().result().classes().next().filter(|_| !is_open);
                let class = self.known_class(called).or(first).ok_or(Stop::Declined)?;
                let is_class = self.is_among(called, [class]);
                self.guard(is_class, ExitReason::Class).map(|()| class)
            }
            ClassRef::Named(name) => {
                if let Some(own) = scope.and_then(|scope| scope.ancestry().find(|class| class.name.key == name.key)) {
                    return Ok(own);
                }
                let class = seen?;
                let expected = self.class(class);
                self.expect_binding(Some((Namespace::Class, name.key)), expected).map(|()| class)
            }
            ClassRef::Anonymous(_) => {
                let expected = self.class(seen?);
                self.expect_binding(None, expected).and(seen)
            }
            ClassRef::Dynamic(_) => Err(Stop::Declined),
        }
    }

    pub fn function_value(&mut self, function: &'static Function) -> Val {
        let address = self.function_pointer(function);
        self.val(Tag::Function, address, Owner::Lasting)
    }

    /// With a fallback to the global namespace, each site decides for itself on its first run.
    pub fn init_function(&mut self, name: Symbol, has_fallback: bool) -> Res<()> {
        let function = sole(self.site().result().functions()).ok_or(Stop::Declined)?;
        let callee = self.function_value(function);
        let is_running = self.frames.iter().any(|frame| frame.function == function);
        if has_fallback || function.builtin.is_none() && !is_running {
            self.expect_binding((!has_fallback).then_some((Namespace::Function, name.key)), callee.bits)?;
        } else if function.builtin.is_some() {
            let flag = self.load(Memory::Fixed, Width::U8, self.vm.at(offset_of!(VmState, has_disabled_functions)));
            let has_all = self.equals(flag, 0);
            self.guard(has_all, ExitReason::Binding)?;
        }
        let this = self.null();
        self.finish_with_two(callee, this)
    }

    pub fn global_constant(&mut self, name: Name, has_fallback: bool) -> Res<()> {
        let probe = self.site().result();
        if probe.types().is_empty() {
            return Err(Stop::Declined);
        }
        let kept = self.binding((!has_fallback).then_some((Namespace::Constant, name)));
        let kept = self.expect_filled(kept)?;
        let value = self.load_value(Memory::Fixed, kept.at(0), Owner::Lasting);
        let mut value = self.narrow(value, probe, TypeMask::empty())?;
        if let Some(tag @ (Tag::Int | Tag::Float)) =
            self.sole_tag(value).filter(|_| !probe.seen().contains(Seen::VARIES))
        {
            let (bits, usual) = (self.word(value), self.site().constant.load(Ordering::Relaxed) as u64);
            let is_usual = self.equals(bits, usual as i64);
            self.guard(is_usual, ExitReason::Binding)?;
            value = self.constant(RawValue { bits: usual, tag });
        }
        self.finish(value)
    }

    pub fn class_constant(&mut self, class: ClassRef, name: Operand) -> Res<()> {
        let (class, name) = (self.bound_class(class)?, self.literal_name(name).ok_or(Stop::Declined)?);
        let constant = *class.constants.get(&name).ok_or(Stop::Declined)?;
        let decl = constant.decl;
        let is_visible = is_visible(decl.modifiers, constant.class, constant.class, self.function().scope);
        if !is_visible || !decl.attributes.is_empty() || class.kind() == ClassKind::Trait {
            return Err(Stop::Declined);
        }
        let literal = match &decl.value {
            Some(Initializer::Literal(literal)) if !decl.is_case => self.literal(literal),
            _ => None,
        };
        if let Some(value) = literal.filter(|&value| decl.ty.as_ref().is_none_or(|ty| self.is(value, ty.mask))) {
            return self.finish(value);
        }
        let kept = self.bound(constant.value)?;
        let value = self.load_value(Memory::Fixed, kept.at(0), Owner::Lasting);
        self.typed(value.tag, if decl.is_case { TypeMask::OBJECT } else { TypeMask::MIXED });
        if decl.is_case {
            let class = self.class(constant.class);
            self.remember(Memory::Fixed, value.bits.at(offset_of!(ObjectHeader, class)), class);
        }
        self.finish(value)
    }

    pub fn static_property(&mut self, reference: ClassRef, name: Operand) -> Res<Location> {
        let (class, name) = (self.bound_class(reference)?, self.literal_name(name).ok_or(Stop::Declined)?);
        let (property, scope) = (*class.properties.get(&name).ok_or(Stop::Declined)?, self.function().scope);
        let Storage::Static(slot) = property.storage else { return Err(Stop::Declined) };
        if !property.is_readable_from(scope) || !property.is_writable_from(scope) || class.kind() == ClassKind::Trait {
            return Err(Stop::Declined);
        }
        let at = self.bound(slot)?.at(0);
        Ok(Location::Slot { memory: Memory::Cell, at, guardian: Guardian::Property(property, None) })
    }

    pub fn global(&mut self, name: Operand) -> Res<Location> {
        self.literal_name(name).ok_or(Stop::Declined)?;
        let variable = self.bound(self.instr().cache)?;
        let at = self.load(Memory::Cell, Width::Word, variable.at(offset_of!(CacheEntry, key))).at(0);
        Ok(Location::Slot { memory: Memory::Cell, at, guardian: Guardian::Nobody })
    }

    /// Once a static variable is a reference, it stays that one.
    pub fn bind_static(&mut self, local: Reg, index: u32, done: Label) -> Res<()> {
        let (at, owner) = if self.function().is_closure() {
            let closure = self.borrow(self.index(Reg::CALLEE));
            let slot = closure_slot::FIRST_CAPTURE + self.code().captures.len() + index as usize;
            (slot_address(closure.bits, slot), closure.owner)
        } else {
            (self.bound(self.frame().body.statics.plus(index as usize))?.at(0), Owner::Lasting)
        };
        let value = self.load_value(Memory::Fixed, at, owner);
        let reference = self.expect_or(value, TypeMask::REF, ExitReason::Unbound)?;
        let replaced = self.rebind(local, reference)?;
        self.finish_waiting(replaced)?;
        self.jump(done);
        Ok(())
    }
}
