//! `foreach` by value, over arrays and generators.

use super::arrays::{Field, element_tag, sole_kind};
use super::facts::{ANY, Memory, Range};
use super::value::{Owner, Val};
use super::{Builder, Odds, Res, Stop};
use crate::ir::{V, Width};
use cranelift_codegen::ir::condcodes::IntCC;
use hathi_shared::abi::GeneratorHead;
use hathi_shared::feedback::Seen;
use hathi_shared::layout::{ArrayKind, Bucket, STRING_KEY_BIT};
use hathi_shared::snapshot::ExitReason;
use hathi_shared::{Label, Operand, Reg, Tag, TypeMask};
use std::mem::offset_of;

impl Builder {
    pub fn start_iteration(&mut self, subject: Operand) -> Res<()> {
        let (array, start) = (self.read(subject)?, self.integer(0));
        if self.is(array, TypeMask::ARRAY) { self.finish_with_two(array, start) } else { Err(Stop::Declined) }
    }

    pub fn iterate(&mut self, iterator: Reg, wants_key: bool, done: Label) -> Res<()> {
        let (subject, progress) = (self.read(Operand::Var(iterator))?, self.read(Operand::Var(iterator.plus(1)))?);
        let is_array = self.has_type(progress.tag, TypeMask::INT);
        if self.case(is_array)? {
            let array = self.expect(subject, TypeMask::ARRAY)?;
            return self.next_element(iterator, array, progress, wants_key, done);
        }
        let (classes, generator_class) =
            (self.probe_of(Operand::Var(iterator)).classes(), self.runtime.generator_class);
        if !self.is(progress, TypeMask::BOOL) || !classes.eq([generator_class]) {
            return Err(Stop::Declined);
        }
        let generator = self.expect(subject, TypeMask::OBJECT)?.bits;
        let class = self.class_of(generator);
        let is_generator = self.is_among(class, [generator_class]);
        self.guard(is_generator, ExitReason::Class)?;
        self.next_yielded(iterator, generator, progress, done)
    }

    /// The loop's second register stays in memory, where its low half tells the position after each element.
    pub fn iterate_by_reference(&mut self, iterator: Reg, wants_key: bool, done: Label) -> Res<()> {
        let (subject, progress) = (self.read(Operand::Var(iterator))?, self.read(Operand::Var(iterator.plus(1)))?);
        if !self.is(subject, TypeMask::ARRAY) || !self.is(progress, TypeMask::INT) {
            return Err(Stop::Declined);
        }
        let (index, reference) = (self.index(iterator), self.raw(Operand::Var(iterator)));
        let reference = self.expect(reference, TypeMask::REF)?;
        self.own_heap_values(TypeMask::ARRAY);
        [index, index + 1].into_iter().for_each(|index| self.unload(index));
        let at = self.address_of(index);
        let registers = self.plus(at.base, at.offset.into());
        let element = self.call(self.helpers.next_reference, [registers]);
        self.state.facts.forget(|memory, _| memory != Memory::Property);
        let is_done = self.equals(element, 0);
        self.jump_if(is_done, done)?;
        let mut key = self.null();
        if wants_key {
            let (array, next) =
                (self.referenced(reference).bits, self.load_afresh(Width::U32, self.address_of(index + 1)));
            let position = self.plus(next, -1);
            let [bits, tag] = self.call_for_two(self.helpers.key_at, [array, position]);
            key = Val::new(self.typed(tag, TypeMask::INT | TypeMask::STRING), bits, Owner::Heap);
        }
        let element = self.counted_reference(element);
        self.finish_with_two(element, key)
    }

    fn next_element(&mut self, iterator: Reg, subject: Val, progress: Val, wants_key: bool, done: Label) -> Res<()> {
        let (array, probe, start) = (self.word(subject), self.site().result(), self.word(progress));
        let kind = sole_kind(self.split_kinds(array, self.probe_of(Operand::Var(iterator)))?);
        let mut position = self.bounded(start, Range::U32);
        if probe.seen().contains(Seen::MISSING) && kind.is_none_or(|kind| element_tag(kind).is_none()) {
            let holes = self.field(array, Field::Holes);
            let is_dense = self.equals(holes, 0);
            position = self.choose(
                is_dense,
                Odds::Even,
                |_| start,
                |this| this.call(this.helpers.next_position, [array, start]),
            );
        }
        let used = self.field(array, Field::Used);
        let is_done = self.compare(IntCC::UnsignedGreaterThanOrEqual, position, used);
        self.jump_if(is_done, done)?;
        let value = match kind {
            Some(kind) => {
                let fits = self.has_kind(array, kind);
                self.guard(fits, ExitReason::Layout)?;
                self.element_at(array, position, kind, subject.owner)
            }
            None => {
                let [bits, tag] = self.call_for_two(self.helpers.value_at, [array, position]);
                Val::new(self.typed(tag, ANY), bits, subject.owner)
            }
        };
        let value = self.narrow(value, probe, TypeMask::empty())?;
        let key = match kind {
            Some(ArrayKind::Map) if wants_key => self.key_of_bucket(array, position, subject.owner),
            None if wants_key => {
                let [bits, tag] = self.call_for_two(self.helpers.key_at, [array, position]);
                Val::new(self.typed(tag, TypeMask::INT | TypeMask::STRING), bits, subject.owner)
            }
            _ => self.number(position),
        };
        let next = self.plus(position, 1);
        let next = self.number(next);
        self.set(self.index(iterator.plus(1)), next);
        self.finish_with_two(value, key)
    }

    fn key_of_bucket(&mut self, array: V, position: V, owner: Owner) -> Val {
        let bucket = self.element_address(array, position, ArrayKind::Map);
        let bits = self.load_afresh(Width::Word, bucket.plus(offset_of!(Bucket, key)));
        let hash = self.load_afresh(Width::U32, bucket.plus(offset_of!(Bucket, hash)));
        let is_string = self.compare_to(IntCC::UnsignedGreaterThanOrEqual, hash, STRING_KEY_BIT.into());
        let (string, int) = (self.tag(Tag::Str), self.tag(Tag::Int));
        let tag = self.select(is_string, string, int);
        Val::new(self.typed(tag, TypeMask::INT | TypeMask::STRING), bits, owner)
    }

    fn next_yielded(&mut self, iterator: Reg, generator: V, progress: Val, done: Label) -> Res<()> {
        let started = self.truth(true);
        let started = self.boolean(started);
        self.set(self.index(iterator.plus(1)), started);
        self.prepare_for_php();
        let head = self.call(self.helpers.step_generator, [self.vm, self.record, generator, progress.tag]);
        self.recover_from_php();
        self.unwind_if_failed(head)?;
        let is_done = self.equals(head, 0);
        self.jump_if(is_done, done)?;
        let [value, key] = [offset_of!(GeneratorHead, value), offset_of!(GeneratorHead, key)]
            .map(|offset| self.load_value_afresh(head.at(offset), Owner::Heap));
        self.typed(key.tag, TypeMask::MIXED);
        let value = self.look_through(value)?;
        self.typed(value.tag, TypeMask::MIXED);
        self.finish_with_two(value, key)
    }
}
