//! Iterating over a `Traversable`.

use crate::builtin::Step;
use crate::classes::generator;
use crate::{Object, Res, Value, View, Vm};
use hathi_shared::{Function, IteratorMethods};

/// An `Iterator`, reached from any `Traversable`.
#[derive(Clone)]
pub struct ObjectIterator(pub Object);

impl ObjectIterator {
    pub fn of(vm: &mut Vm, traversable: &Object) -> Res<Self> {
        let (object, class) = (traversable.clone(), traversable.class());
        if class.magic.iterator.is_none() {
            let inner = vm.call_method(&object, "getiterator", [])?.into_object();
            let inner = inner.filter(|inner| inner.class().is_a_builtin("traversable") && !inner.is(&object));
            let inner = inner.ok_or_else(|| {
                let problem = "must be traversable or implement interface Iterator";
                vm.throw("Exception", format_args!("Objects returned by {class}::getIterator() {problem}"))
            })?;
            // An endless chain of aggregates runs out of stack, as it does on PHP.
            return vm.check_stack().and_then(|()| Self::of(vm, &inner));
        }
        generator::check_traversable(vm, &object)?;
        let own = crate::ClassHooks::of(object.class()).iterator.map(|iterator| iterator(vm, &object)).transpose()?;
        Ok(Self(own.flatten().unwrap_or(object)))
    }

    #[inline]
    fn call(&self, vm: &mut Vm, pick: impl FnOnce(&IteratorMethods) -> &'static Function) -> Res {
        let class = self.0.class();
        let method = class
            .magic
            .iterator
            .as_ref()
            .map(pick)
            .ok_or_else(|| vm.error(format_args!("{class} is not an Iterator")))?;
        vm.call_on(method, &self.0, [])
    }

    /// The class's own way to take a whole step, if nothing overrides a part of it.
    #[inline]
    fn native_step(&self) -> Option<Step> {
        let class = self.0.class();
        let is_native = |own: &IteratorMethods| {
            class.is_builtin
                || [own.rewind, own.valid, own.current, own.key, own.next].iter().all(|it| it.builtin.is_some())
        };
        crate::ClassHooks::of(class).step.filter(|_| class.magic.iterator.as_ref().is_some_and(is_native))
    }

    /// One round of `foreach`: the key, if wanted, and the value. `None` at the end.
    #[inline]
    pub fn step(&self, vm: &mut Vm, has_started: bool, wants_key: bool) -> Res<Option<(Value, Value)>> {
        if let Some(step) = self.native_step() {
            return step(vm, &self.0, has_started, wants_key);
        }
        if has_started { self.next(vm) } else { self.rewind(vm) }?;
        if !self.valid(vm)? {
            return Ok(None);
        }
        let value = self.current(vm)?;
        Ok(Some((if wants_key { self.key(vm)? } else { Value::NULL }, value)))
    }

    pub fn rewind(&self, vm: &mut Vm) -> Res<()> {
        match generator::of(&self.0) {
            Some(generator) => generator.rewind(vm),
            None => self.call(vm, |methods| methods.rewind).map(drop),
        }
    }

    pub fn valid(&self, vm: &mut Vm) -> Res<bool> {
        match generator::of(&self.0) {
            Some(generator) => generator.valid(vm),
            None => Ok(self.call(vm, |methods| methods.valid)?.is_truthy()),
        }
    }

    pub fn current(&self, vm: &mut Vm) -> Res {
        match generator::of(&self.0) {
            Some(generator) => generator.current(vm).map(Value::into_plain),
            None => self.call(vm, |methods| methods.current),
        }
    }

    pub fn key(&self, vm: &mut Vm) -> Res {
        match generator::of(&self.0) {
            Some(generator) => generator.key(vm),
            None => self.call(vm, |methods| methods.key),
        }
    }

    pub fn next(&self, vm: &mut Vm) -> Res<()> {
        match generator::of(&self.0) {
            Some(generator) => generator.next(vm),
            None => self.call(vm, |methods| methods.next).map(drop),
        }
    }
}

impl Vm {
    /// Visits the keys and values of an array or a `Traversable`, while `visit` gives true. Anything else is empty.
    pub fn for_each(
        &mut self,
        iterable: &Value,
        mut visit: impl FnMut(&mut Self, Value, Value) -> Res<bool>,
    ) -> Res<()> {
        match iterable.plain().clone().view() {
            View::Array(array) => {
                for (key, value) in array.iter() {
                    if !visit(self, key.into(), value.owned())? {
                        break;
                    }
                }
            }
            View::Object(object) => {
                let iterator = ObjectIterator::of(self, object)?;
                iterator.rewind(self)?;
                while iterator.valid(self)? {
                    let (value, key) = (iterator.current(self)?, iterator.key(self)?);
                    if !visit(self, key, value)? {
                        break;
                    }
                    self.poll()?;
                    iterator.next(self)?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl Value {
    /// An array or a `Traversable`.
    pub fn is_iterable(&self) -> bool {
        self.plain().as_array().is_some() || self.plain().class().is_some_and(|class| class.is_a_builtin("traversable"))
    }
}
