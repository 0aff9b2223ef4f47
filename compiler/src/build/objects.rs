//! Objects: their classes, properties and types, and making them.

use super::escape::Layout;
use super::facts::Memory;
use super::operands::sole;
use super::places::{Guardian, Location};
use super::value::{Owner, Val};
use super::{Builder, Odds, Res, Stop};
use crate::ir::{Address, V, Width};
use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use hathi_shared::abi::{CacheEntry, FINE_SIZE_LIMIT, VmState};
use hathi_shared::feedback::{Probe, Seen};
use hathi_shared::helpers::PropertyUse;
use hathi_shared::layout::{ObjectFlags, ObjectHeader, UNSET_PROPERTY, closure_slot};
use hathi_shared::snapshot::ExitReason;
use hathi_shared::*;
use std::mem::offset_of;

/// The most slots of an object that is made inline.
const INLINE_SLOTS: usize = (FINE_SIZE_LIMIT - size_of::<ObjectHeader>()) / size_of::<RawValue>();

/// A site that has seen more classes than this will see others yet.
const FEW_CLASSES: usize = 3;

pub fn slot_address(object: V, index: usize) -> Address {
    object.at(size_of::<ObjectHeader>() + index * size_of::<RawValue>())
}

fn slot_of(property: &Property) -> Option<usize> {
    if let Storage::Slot(index) = property.storage { Some(index as usize) } else { None }
}

/// The property, if `scope` reaches it in a slot with nothing in between.
fn plain_property(class: &Class, name: Name, scope: Option<&Class>, changes: bool) -> Option<&'static Property> {
    let Lookup::Found(property) = class.find_property(&name, scope) else { return None };
    let is_plain = !property.has_hooks()
        && slot_of(property).is_some()
        && !class.flags.contains(ClassFlags::INTERCEPTS_PROPERTIES);
    Some(property).filter(|_| is_plain && (!changes || property.is_writable_from(scope)))
}

impl Builder {
    pub fn class_of(&mut self, object: V) -> V {
        self.load_fixed(object.at(offset_of!(ObjectHeader, class)))
    }

    /// The classes to expect, and whether others are likely too.
    pub fn likely_classes(&self, class: V, probe: &Probe) -> (Vec<&'static Class>, bool) {
        match self.known_class(class) {
            Some(known) => (vec![known], false),
            None => (
                probe.classes().collect(),
                probe.seen().contains(Seen::MANY_TARGETS) || !(1..=FEW_CLASSES).contains(&probe.classes().count()),
            ),
        }
    }

    pub fn is_among(&mut self, class: V, classes: impl IntoIterator<Item = &'static Class>) -> V {
        let none = self.truth(false);
        classes.into_iter().fold(none, |found, other| {
            let other = self.class(other);
            let is_other = self.compare(IntCC::Equal, class, other);
            self.one_of(found, is_other)
        })
    }

    /// Whether a class extends one of these, or is one. For an ancestor that lies too deep, only itself counts.
    fn descends_from(&mut self, class: V, ancestors: impl IntoIterator<Item = &'static Class>) -> V {
        let (mut found, mut tested) = (self.truth(false), Vec::new());
        for ancestor in ancestors {
            if tested.contains(&ancestor) {
                continue;
            }
            tested.push(ancestor);
            let depth = ancestor.ancestry().count() - 1;
            let actual = match self.known_class(class) {
                Some(known) if known.is_a(ancestor) => self.class(ancestor),
                None if depth < Lineage::DEPTH && !ancestor.decl.modifiers.contains(Modifiers::FINAL) => {
                    self.load_fixed(class.at(offset_of!(Class, lineage) + depth * size_of::<usize>()))
                }
                _ => class,
            };
            let descends = self.is_among(actual, [ancestor]);
            found = self.one_of(found, descends);
        }
        found
    }

    /// Whether a class is surely one of those that `fits` accepts, with their subclasses. With one class seen, that is
    /// tested for exactly, since later ops gain from knowing it.
    fn surely_fits(&mut self, class: V, probe: &Probe, fits: impl Fn(&Class) -> bool) -> V {
        let (classes, has_more) = self.likely_classes(class, probe);
        if classes.len() == 1 && !has_more {
            return self.is_among(class, classes.into_iter().filter(|class| fits(class)));
        }
        let topmost = |class: &'static Class| class.ancestry().take_while(|ancestor| fits(ancestor)).last();
        self.descends_from(class, classes.into_iter().filter_map(topmost))
    }

    /// The class of the running method, if the object is its `$this`.
    pub fn scope_if_this(&mut self, object: V) -> Option<&'static Class> {
        let this = self.held(self.index(Reg::THIS));
        let is_this = self.code().kind == CodeKind::Method && self.is(this, TypeMask::OBJECT) && this.bits == object;
        self.function().scope.filter(|_| is_this)
    }

    pub fn lacks(&mut self, object: V, flags: ObjectFlags) -> V {
        let actual = self.load(Memory::Property, Width::U16, object.at(offset_of!(ObjectHeader, flags)));
        let flagged = self.compute_with(Opcode::Band, actual, flags.bits().into());
        self.equals(flagged, 0)
    }

    pub fn expect_without(&mut self, object: V, flags: ObjectFlags) -> Res<()> {
        let is_clear = self.lacks(object, flags);
        self.guard(is_clear, ExitReason::Class)
    }

    /// The plain property that a name means in an object. `None` if there are too many classes to tell.
    fn find_property(&mut self, object: V, name: Name, probe: &Probe, changes: bool) -> Res<Option<&'static Property>> {
        let (scope, class) = (self.function().scope, self.class_of(object));
        let (classes, has_more) = self.likely_classes(class, probe);
        if let Some(backing) = self.backing_property(object, name) {
            return Ok(Some(backing));
        }
        let own = self.scope_if_this(object).and_then(|own| plain_property(own, name, scope, changes));
        // A subclass keeps the slot and its type, but may add hooks.
        if let Some(property) =
            own.filter(|_| classes.iter().all(|&class| plain_property(class, name, scope, changes).is_some()))
            && self.known_class(class).is_none()
        {
            let is_final = scope.is_some_and(|scope| scope.decl.modifiers.contains(Modifiers::FINAL));
            if is_final || property.modifiers.is_private() {
                return Ok(Some(property));
            }
            if classes.iter().all(|class| !class.flags.contains(ClassFlags::HAS_HOOKS)) {
                return self.expect_without(object, ObjectFlags::HOOKED).map(|()| Some(property));
            }
        }
        // So does any subclass of the class that declares it, unless the scope's own private property comes first.
        let root =
            classes.first().and_then(|&class| plain_property(class, name, scope, changes)).map(|found| found.root);
        let inherited = root.and_then(|root| plain_property(root, name, scope, changes)).filter(|property| {
            let shadows = |own: &&Property| own.modifiers.is_private() && own.class != property.class;
            scope.and_then(|scope| scope.properties.get(&name)).is_none_or(|own| !shadows(own))
                && classes.iter().all(|class| class.is_a(property.root) && !class.flags.contains(ClassFlags::HAS_HOOKS))
        });
        if let Some(property) = inherited.filter(|_| classes.len() > 2) {
            let descends = self.descends_from(class, [property.root]);
            if !has_more {
                self.guard(descends, ExitReason::Class)?;
            }
            if self.case(descends)? {
                return self.expect_without(object, ObjectFlags::HOOKED).map(|()| Some(property));
            }
        }
        if has_more {
            return Ok(None);
        }
        let mut left: Vec<_> =
            classes.into_iter().map(|class| (class, plain_property(class, name, scope, changes))).collect();
        while let Some(&(_, found)) = left.first() {
            let identity = |property: &Property| (slot_of(property), changes.then_some(property.root));
            let (alike, others) =
                left.into_iter().partition::<Vec<_>, _>(|other| other.1.map(identity) == found.map(identity));
            let matches = self.is_among(class, alike.into_iter().map(|pair| pair.0));
            left = others;
            if left.is_empty() && found.is_some() {
                self.guard(matches, ExitReason::Class)?;
            }
            if found.is_none() && left.is_empty() || self.case(matches)? {
                return found.map(Some).ok_or(Stop::Declined);
            }
        }
        Err(Stop::Declined)
    }

    pub fn property_location(&mut self, object: Val, name: Operand, probe: &Probe, changes: bool) -> Res<Location> {
        let object = self.word(object);
        if self.is_found_by_name(name, probe) {
            let creates = matches!(self.op(), Op::Assign { .. })
                && std::ptr::eq(probe, &self.site().path()[self.site().path().len() - 2]);
            let at =
                self.named_property(object, name, if creates { PropertyUse::Write } else { PropertyUse::Change })?;
            return Ok(Location::Slot { memory: Memory::Element, at, guardian: Guardian::Nobody });
        }
        let name = self.literal_name(name).ok_or(Stop::Declined)?;
        let property = self.find_property(object, name, probe, changes)?.ok_or(Stop::Declined)?;
        let at = slot_address(object, slot_of(property).ok_or(Stop::Declined)?);
        Ok(Location::Slot { memory: Memory::Property, at, guardian: Guardian::Property(property, Some(object)) })
    }

    pub fn read_property(&mut self, object: Val, name: Operand, step: usize, quiet: bool) -> Res<Val> {
        let (object, container, content) =
            (self.word(object), &self.site().path()[step], &self.site().path()[step + 1]);
        if self.is_found_by_name(name, container) {
            let at =
                self.named_property(object, name, if quiet { PropertyUse::ReadQuietly } else { PropertyUse::Read })?;
            let value = self.load_value_afresh(at, Owner::Heap);
            return self.narrow(value, content, if quiet { TypeMask::NULL } else { TypeMask::empty() });
        }
        let name = self.literal_name(name).ok_or(Stop::Declined)?;
        let value = match self.find_property(object, name, container, false)?.and_then(slot_of) {
            Some(index) => self.load_value(Memory::Property, slot_address(object, index), Owner::Heap),
            None if content.seen().contains(Seen::MISSING) => return Err(Stop::Declined),
            None => {
                let offset = self.cached_property_offset(object, step)?;
                let slot = self.compute(Opcode::Iadd, object, offset);
                self.load_value_afresh(slot.at(0), Owner::Heap)
            }
        };
        // What is uninitialised may be lazy or magic, which the interpreter's code finds out.
        let is_set = self.has_type(value.tag, TypeMask::all() - TypeMask::UNDEF);
        if content.seen().contains(Seen::MISSING) && (!quiet || !self.case(is_set)?) {
            return Err(Stop::Declined);
        }
        self.narrow(value, content, TypeMask::empty())
    }

    /// Asks the interpreter's cache for the step, as `remember_property` fills it.
    fn cached_property_offset(&mut self, object: V, step: usize) -> Res<V> {
        let (entry, class) = (self.vm.at(self.instr().cache.plus(1 + step).offset()), self.class_of(object));
        let key = self.load_afresh(Width::Word, entry);
        let is_cached = self.compare(IntCC::Equal, key, class);
        let cached = |this: &mut Self| {
            let index = this.load_afresh(Width::U16, entry.plus(offset_of!(CacheEntry, value)));
            let first = this.int(size_of::<ObjectHeader>() as i64);
            this.item(first, index, size_of::<RawValue>())
        };
        let (function, instr, step) =
            (self.pointer(self.function()), self.pointer(self.instr()), self.int(step as i64));
        let find = |this: &mut Self| this.call(this.helpers.find_property, [this.vm, function, instr, step, object]);
        let offset = self.choose(is_cached, Odds::Even, cached, find);
        self.expect_pointer(offset, ExitReason::Effect)
    }

    /// Checks a write to a property that holds `old`, and gives the value to store.
    pub fn admit_to_property(
        &mut self,
        property: &'static Property,
        object: Option<V>,
        old: Val,
        value: Val,
        probe: &Probe,
    ) -> Res<Val> {
        let has_been_missing = self.site().path().last().is_some_and(|last| last.seen().contains(Seen::MISSING));
        let may_initialise = self.is(old, TypeMask::UNDEF) || has_been_missing && self.may_be(old, TypeMask::UNDEF);
        match object {
            Some(object) if may_initialise => {
                if property.is_readonly() {
                    self.expect_or(old, TypeMask::UNDEF, ExitReason::Effect)?;
                }
                self.expect_without(object, ObjectFlags::LAZY | ObjectFlags::CLONING)?;
                // A property that was unset goes through `__set`.
                let payload =
                    self.load(Memory::Property, Width::Word, slot_address(object, slot_of(property).unwrap_or(0)));
                let payload = self.as_kind(payload, crate::ir::Kind::Int);
                let (is_set, is_fresh) =
                    (self.has_type(old.tag, TypeMask::MIXED), self.differs(payload, UNSET_PROPERTY as i64));
                let is_direct = self.one_of(is_set, is_fresh);
                self.guard(is_direct, ExitReason::Effect)?;
            }
            _ if property.is_readonly() => return Err(Stop::Declined),
            Some(_) => drop(self.expect_or(old, TypeMask::MIXED, ExitReason::Missing)?),
            None => {}
        }
        property.ty().map_or(Ok(value), |ty| self.check_type(value, ty, Some(property.class), probe))
    }

    /// Guards that a value has a type, and gives it as a float if it is an integer where only a float will do.
    pub fn check_type(
        &mut self,
        value: Val,
        ty: &'static Type,
        scope: Option<&'static Class>,
        probe: &Probe,
    ) -> Res<Val> {
        let widens = ty.mask.has(Tag::Float) && !ty.mask.has(Tag::Int);
        let has_classes = !ty.classes.is_empty() || ty.mask.intersects(TypeMask::STATIC | TypeMask::CALLABLE);
        let mut allowed = ty.mask & TypeMask::MIXED;
        allowed |= if widens { TypeMask::INT } else { TypeMask::empty() };
        allowed |= if has_classes { TypeMask::OBJECT } else { TypeMask::empty() };
        if !self.may_be(value, allowed) || self.may_be(value, probe.types() - allowed - TypeMask::UNDEF) {
            return Err(Stop::Declined);
        }
        let value = self.expect(value, allowed)?;
        if !ty.mask.has(Tag::Object) {
            let is_object = self.has_type(value.tag, TypeMask::OBJECT);
            let check = |this: &mut Self| this.check_class(value, ty, scope, probe).map(|()| this.null());
            self.either(is_object, check, |this| Ok(this.null()))?;
        }
        let is_narrow = self.has_type(value.tag, if widens { TypeMask::INT } else { TypeMask::empty() });
        let widen = |this: &mut Self| {
            let float = this.float_of(value);
            Ok(this.number(float))
        };
        self.either(is_narrow, widen, |_| Ok(value))
    }

    fn check_class(&mut self, object: Val, ty: &'static Type, scope: Option<&'static Class>, probe: &Probe) -> Res<()> {
        let object = self.word(object);
        let admits = |class: &Class| ty.admits(class, scope, None, |key| class.has_supertype(key));
        let is_static = ty.mask.contains(TypeMask::STATIC);
        if self.scope_if_this(object).is_some_and(|own| is_static || admits(own)) {
            return Ok(());
        }
        let class = self.class_of(object);
        let (classes, has_more) = self.likely_classes(class, probe);
        let mut fits = self.surely_fits(class, probe, admits);
        if is_static {
            let called = self.called_class()?;
            let is_called = self.compare(IntCC::Equal, class, called);
            fits = self.one_of(fits, is_called);
        } else if has_more || classes.len() > 1 || !classes.iter().all(|class| admits(class)) {
            let (ty, scope) = (self.pointer(ty), scope.map(|scope| self.pointer(scope)));
            let scope = scope.unwrap_or_else(|| self.int(0));
            let ask = |this: &mut Self| this.call(this.helpers.has_type, [this.vm, class, ty, scope]);
            let answer = self.choose(fits, Odds::Even, |this| this.int(1), ask);
            fits = self.differs(answer, 0);
        }
        self.guard(fits, ExitReason::Class)
    }

    pub fn instance_of(&mut self, operand: Operand, other: ClassRef) -> Res<()> {
        let (value, probe) = (self.read(operand)?, self.probe_of(operand));
        let key = match other {
            ClassRef::Named(name) => name.key,
            ClassRef::SelfClass => self.function().scope.ok_or(Stop::Declined)?.name.key,
            ClassRef::Static => {
                let called = self.called_class()?;
                self.known_class(called).map_or_else(|| self.bound_class(other), Ok)?.name.key
            }
            _ => return Err(Stop::Declined),
        };
        let test = |this: &mut Self| {
            let object = this.word(value);
            let (class, name) = (this.class_of(object), this.name(key));
            let (classes, has_more) = this.likely_classes(class, probe);
            let is_member = this.surely_fits(class, probe, |class| class.has_supertype(key));
            let (filter, bit) = (this.load_fixed(class.at(offset_of!(Class, lineage.filter))), Lineage::bit(key));
            let found = this.compute_with(Opcode::Band, filter, bit as i64);
            let others = classes.into_iter().filter(|class| !class.has_supertype(key));
            let is_other = if has_more { this.equals(found, 0) } else { this.is_among(class, others) };
            // An alias can make a member of any class.
            let aliases = this.load(Memory::Cell, Width::U8, this.vm.at(offset_of!(VmState, has_class_aliases)));
            let has_no_aliases = this.equals(aliases, 0);
            let is_stranger = this.both(is_other, has_no_aliases);
            let is_decided = this.one_of(is_member, is_stranger);
            let ask = |this: &mut Self| {
                let answer = this.call(this.helpers.is_instance, [this.vm, class, name]);
                this.differs(answer, 0)
            };
            let truth = this.choose(is_decided, if has_more { Odds::Even } else { Odds::Rare }, |_| is_member, ask);
            Ok(this.boolean(truth))
        };
        let (is_object, no) = (self.has_type(value.tag, TypeMask::OBJECT), self.truth(false));
        let result = self.either(is_object, test, |this| Ok(this.boolean(no)))?;
        self.finish(result)
    }

    /// A new object, which takes the slots' values over. A closure's slots never change.
    fn make_object(&mut self, class: &'static Class, flags: ObjectFlags, slots: &[Val], memory: Memory) -> Val {
        let may_be_unmade = flags.is_empty() && memory == Memory::Property;
        let unmade = may_be_unmade.then(|| self.unmade(Layout::Object(class), slots)).flatten();
        let object = unmade.unwrap_or_else(|| self.allocate_object(flags, slots.len()));
        let (class, flags) = (self.class(class), self.int(flags.bits().into()));
        self.remember(Memory::Property, object.at(offset_of!(ObjectHeader, flags)), flags);
        self.initialise(Memory::Fixed, Width::Word, object.at(offset_of!(ObjectHeader, class)), class);
        for (index, &value) in slots.iter().enumerate() {
            self.initialise_value(memory, slot_address(object, index), value);
        }
        let object = self.val(Tag::Object, object, Owner::Itself);
        self.simplest(object)
    }

    /// A registered block with all of its header but the class.
    fn allocate_object(&mut self, flags: ObjectFlags, slots: usize) -> V {
        let object = self.allocate(size_of::<ObjectHeader>() + slots * size_of::<RawValue>());
        let (first_free, table) = (self.vm.at(offset_of!(VmState, free_id)), self.vm.at(offset_of!(VmState, objects)));
        let id = self.load_afresh(Width::U32, first_free);
        let has_id = self.differs(id, 0);
        let take_id = |this: &mut Self| {
            let table = this.load_afresh(Width::Word, table);
            let entry = this.item(table, id, size_of::<usize>()).at(0);
            let link = this.load_afresh(Width::Word, entry);
            let next = this.compute_with(Opcode::Sshr, link, 1);
            this.write(Width::U32, first_free, next);
            this.write(Width::Word, entry, object);
            id
        };
        let id = self.choose(has_id, Odds::Rare, take_id, |this| this.call(this.helpers.register_object, [object]));
        self.write_int(Width::Word, object.at(offset_of!(ObjectHeader, refcount)), 1);
        self.write(Width::U32, object.at(offset_of!(ObjectHeader, id)), id);
        self.write_int(
            Width::U32,
            object.at(offset_of!(ObjectHeader, flags)),
            i64::from(flags.bits()) | (slots as i64) << 16,
        );
        self.write_int(Width::Word, object.at(offset_of!(ObjectHeader, extra)), 0);
        object
    }

    /// The value of a literal, unless it is an array with elements, which only a VM can make.
    pub fn literal(&mut self, literal: &Literal) -> Option<Val> {
        let (tag, bits) = match *literal {
            Literal::Null => return Some(self.null()),
            Literal::Bool(truth) => (if truth { Tag::True } else { Tag::False }, self.int(0)),
            Literal::Int(int) => (Tag::Int, self.int(int)),
            Literal::Float(float) => (Tag::Float, self.float(float)),
            Literal::Str(name) => (Tag::Str, self.name(name)),
            Literal::Array(ref entries) if entries.is_empty() => {
                (Tag::Array, self.int(self.runtime.empty_array as i64))
            }
            Literal::Array(_) => return None,
        };
        Some(self.val(tag, bits, Owner::Lasting))
    }

    pub fn new_object(&mut self, class: ClassRef) -> Res<()> {
        let class = self.bound_class(class)?;
        let is_allowed = !matches!(class.find_method(b"__construct", self.function().scope), Lookup::Hidden(_));
        let is_plain = class.native.is_none() && !class.flags.contains(ClassFlags::HAS_HOOKS);
        if !is_allowed || !is_plain || !class.is_instantiable() || class.slots.len() > INLINE_SLOTS {
            return Err(Stop::Declined);
        }
        // The first instance of a request has the class evaluated, which may throw.
        let defaults = self.bound(class.defaults)?;
        let mut slots = Vec::new();
        for (index, property) in class.slots.iter().enumerate() {
            let known = match &property.decl.default {
                None => Some(if property.ty().is_some() { self.undef() } else { self.null() }),
                Some(Initializer::Literal(literal)) => self.literal(literal),
                Some(Initializer::Code { .. }) => None,
            };
            slots.push(known.unwrap_or_else(|| {
                let value = self.load_value_afresh(defaults.at(index * size_of::<RawValue>()), Owner::Lasting);
                self.retain(value);
                value
            }));
        }
        let flags = if class.magic.destruct.is_some() { ObjectFlags::DESTRUCTS } else { ObjectFlags::empty() };
        if !flags.is_empty() {
            self.write_int(Width::U8, self.vm.at(offset_of!(VmState, has_destructors)), 1);
        }
        let object = self.make_object(class, flags, &slots, Memory::Property);
        let constructor = class.magic.construct.map(|constructor| self.function_value(constructor));
        let constructor = constructor.unwrap_or_else(|| self.null());
        self.finish_with_two(constructor, object)
    }

    pub fn clone_object(&mut self, operand: Operand) -> Res<()> {
        let (object, mut classes) = (self.read(operand)?, self.probe_of(operand).classes());
        if !self.is(object, TypeMask::OBJECT)
            || classes.any(|class| class.magic.clone.is_some() || class.native.is_some())
        {
            return Err(Stop::Declined);
        }
        self.shared_with_contents(object);
        let (class, copy) = (self.class_of(object.bits), self.call(self.helpers.clone_object, [self.vm, object.bits]));
        self.expect_pointer(copy, ExitReason::Effect)?;
        self.remember(Memory::Fixed, copy.at(offset_of!(ObjectHeader, class)), class);
        let copy = self.val(Tag::Object, copy, Owner::Itself);
        self.finish(copy)
    }

    pub fn make_closure(&mut self, code: &'static OpArray, captured: &[Reg]) -> Res<()> {
        let function = sole(self.site().result().functions()).ok_or(Stop::Declined)?;
        if !code.statics.is_empty() || closure_slot::FIRST_CAPTURE + captured.len() > INLINE_SLOTS {
            return Err(Stop::Declined);
        }
        let mut this = self.borrow(self.index(Reg::THIS));
        if code.modifiers.is_static() {
            let is_object = self.has_type(this.tag, TypeMask::OBJECT);
            let class =
                |builder: &mut Self| builder.called_class().map(|class| builder.val(Tag::Class, class, Owner::Lasting));
            this = self.either(is_object, class, |_| Ok(this))?;
        }
        let mut captures = Vec::new();
        for (capture, &reg) in code.captures.iter().zip(captured) {
            let (index, probe) = (self.index(reg), self.probe_of(Operand::Var(reg)));
            captures.push(match capture {
                Capture { by_ref: true, .. } => Err(self.holds_reference(index, probe)?),
                Capture { implicit: true, .. } => {
                    let value = self.borrow(index);
                    Ok(self.narrow(value, probe, TypeMask::UNDEF)?)
                }
                _ => Ok(self.read(Operand::Var(reg))?),
            });
        }
        let mut slots = vec![self.function_value(function), this];
        for (capture, &reg) in captures.into_iter().zip(captured) {
            slots.push(capture.unwrap_or_else(|is_reference| self.reference_to(self.index(reg), is_reference)));
        }
        slots.iter().for_each(|&value| self.retain(value));
        let closure = self.make_object(self.runtime.closure_class, ObjectFlags::empty(), &slots, Memory::Fixed);
        self.finish(closure)
    }
}
