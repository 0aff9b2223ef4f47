//! Lazy objects: ghosts, which an initialiser fills in, and proxies, which stand for the object that a factory gives.
//!
//! A lazy object has `LAZY` and lacks `DESTRUCTS`. The slots that wait are undefined, so no plain read succeeds.

use crate::vm::instance_flags;
use crate::{Array, Callable, Class, Object, Res, Tracer, Value, Vm};
use hathi_shared::Modifiers;
use hathi_shared::layout::{LAZY_PROPERTY, ObjectFlags};
use std::ops::Range;

#[derive(Clone)]
pub struct LazyPlan {
    /// As it was given.
    pub initializer: Value,
    pub callable: Callable,
    pub is_proxy: bool,
    pub stays_lazy_when_serialized: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Laziness {
    None,
    Ghost,
    Proxy,
    /// A proxy whose factory has run.
    Proxying,
}

pub(crate) enum Lazy {
    Waiting(LazyPlan),
    Initializing,
    Proxying(Object),
}

impl Lazy {
    pub fn trace(&self, tracer: &mut Tracer) {
        match self {
            Self::Waiting(plan) => {
                tracer.value(&plan.initializer);
                plan.callable.trace(tracer);
            }
            Self::Initializing => {}
            Self::Proxying(instance) => tracer.object(instance),
        }
    }
}

impl Object {
    fn lazy(&self) -> Option<&Lazy> {
        self.extra()?.lazy.as_deref()
    }

    fn set_lazy(&self, lazy: Option<Lazy>) {
        let is_lazy = matches!(lazy, Some(Lazy::Waiting(_) | Lazy::Proxying(_)));
        let mut flags = self.flags();
        flags.set(ObjectFlags::LAZY, is_lazy);
        flags.set(ObjectFlags::DESTRUCTS, !is_lazy && self.class().magic.destruct.is_some());
        self.set_flags(flags);
        let old = std::mem::replace(&mut self.extra_mut().lazy, lazy.map(Box::new));
        drop(old);
    }

    #[inline(always)]
    pub fn is_lazy(&self) -> bool {
        self.flags().contains(ObjectFlags::LAZY)
    }

    pub fn laziness(&self) -> Laziness {
        match self.lazy() {
            Some(Lazy::Waiting(plan)) if plan.is_proxy => Laziness::Proxy,
            Some(Lazy::Waiting(_)) => Laziness::Ghost,
            Some(Lazy::Proxying(_)) => Laziness::Proxying,
            Some(Lazy::Initializing) | None => Laziness::None,
        }
    }

    pub fn awaits_initializer(&self) -> bool {
        matches!(self.lazy(), Some(Lazy::Waiting(_)))
    }

    pub fn lazy_plan(&self) -> Option<LazyPlan> {
        if let Some(Lazy::Waiting(plan)) = self.lazy() { Some(plan.clone()) } else { None }
    }

    pub(crate) fn proxied(&self) -> Option<Self> {
        if let Some(Lazy::Proxying(instance)) = self.lazy() { Some(instance.clone()) } else { None }
    }

    /// The object at the end of a chain of initialised proxies.
    pub fn behind_proxies(&self) -> Self {
        std::iter::successors(self.proxied(), Self::proxied).last().unwrap_or_else(|| self.clone())
    }

    pub fn is_lazy_slot(&self, index: usize) -> bool {
        self.is_lazy() && self.slots().get(index).is_some_and(is_waiting)
    }

    fn take_dynamic(&self) -> Option<Array> {
        self.extra_mut().dynamic.take()
    }

    /// Stores a value that may be a reference, which the property then types.
    fn restore_slot(&self, index: usize, value: Value) {
        value.as_reference().inspect(|reference| reference.add_holder(self.class().slots[index]));
        self.set_slot(index, value);
    }

    /// An object with no property left to wait for is an ordinary one.
    fn settle_if_complete(&self) {
        if self.awaits_initializer() && !self.slots().iter().any(is_waiting) {
            self.set_lazy(None);
        }
    }

    fn become_proxy_of(&self, instance: Self) {
        drop(self.take_dynamic());
        (0..self.slots().len()).for_each(|index| self.set_slot(index, Value::LAZY_PROPERTY));
        self.set_lazy(Some(Lazy::Proxying(instance)));
    }
}

fn is_waiting(slot: &Value) -> bool {
    slot.is_undef() && slot.raw().bits == LAZY_PROPERTY
}

fn can_proxy(proxy: &Class, real: &Class) -> bool {
    proxy.is_a(real)
        && proxy.slots.len() == real.slots.len()
        && (proxy.magic.destruct, proxy.magic.clone) == (real.magic.destruct, real.magic.clone)
}

impl Vm {
    fn check_can_be_lazy(&mut self, class: &'static Class) -> Res<()> {
        let problem = match class.ancestry().find(|class| class.is_builtin && class.name.key != "stdclass") {
            None => return Ok(()),
            Some(builtin) if builtin == class => "is internal".into(),
            Some(builtin) => format!("inherits internal class {builtin}"),
        };
        Err(self.error(format_args!("Cannot make instance of internal class lazy: {class} {problem}")))
    }

    pub fn new_lazy(&mut self, class: &'static Class, plan: LazyPlan) -> Res<Object> {
        self.check_can_be_lazy(class)?;
        let object = self.instantiate(class)?;
        (0..object.slots().len()).for_each(|index| object.set_slot(index, Value::LAZY_PROPERTY));
        object.set_lazy(Some(Lazy::Waiting(plan)));
        object.settle_if_complete();
        Ok(object)
    }

    /// Makes the properties that `class` declares wait again.
    pub fn reset_as_lazy(&mut self, object: &Object, class: &Class, plan: LazyPlan, destructs: bool) -> Res<()> {
        let own_class = object.class();
        self.check_can_be_lazy(own_class)?;
        if matches!(object.lazy(), Some(Lazy::Initializing)) {
            return Err(self.error("Can not reset an object while it is being initialized"));
        }
        if destructs {
            self.destruct(object)?;
        }
        object.set_lazy(None);
        drop(object.take_dynamic());
        self.poll()?;
        for (index, property) in own_class.slots.iter().enumerate().take(class.slots.len()) {
            let is_fixed = (property.modifiers | own_class.decl.modifiers).contains(Modifiers::FINAL);
            if !(property.is_readonly() && is_fixed) || object.slots()[index].is_undef() {
                object.set_slot(index, Value::LAZY_PROPERTY);
                self.poll()?;
            }
        }
        object.set_lazy(Some(Lazy::Waiting(plan)));
        object.settle_if_complete();
        Ok(())
    }

    /// Runs the initialiser unless that has happened, and gives the object that holds the properties.
    pub fn initialize_lazy(&mut self, object: &Object) -> Res<Object> {
        let object = object.behind_proxies();
        let Some(plan) = object.lazy_plan() else { return Ok(object) };
        self.before_effect()?;
        let (slots, dynamic) = (object.slots().to_vec(), object.dynamic_properties().cloned());
        object.set_lazy(Some(Lazy::Initializing));
        let result =
            if plan.is_proxy { self.run_factory(&object, &plan) } else { self.run_initializer(&object, &plan) };
        if result.is_err() {
            if !plan.is_proxy {
                slots.into_iter().enumerate().for_each(|(index, value)| object.restore_slot(index, value));
                drop(std::mem::replace(&mut object.extra_mut().dynamic, dynamic));
            }
            object.set_lazy(Some(Lazy::Waiting(plan)));
        }
        result.map(|()| object.behind_proxies())
    }

    fn run_initializer(&mut self, object: &Object, plan: &LazyPlan) -> Res<()> {
        self.give_defaults(object, 0..object.slots().len())?;
        if !self.call(&plan.callable, [object.into()])?.is_null() {
            return Err(self.type_error("Lazy object initializer must return NULL or no value"));
        }
        object.set_lazy(None);
        Ok(())
    }

    fn run_factory(&mut self, object: &Object, plan: &LazyPlan) -> Res<()> {
        let (class, result) = (object.class(), self.call(&plan.callable, [object.into()])?);
        let Some(instance) = result.as_object() else {
            let given = result.given_name();
            return Err(self.type_error(format_args!(
                "Lazy proxy factory must return an instance of a class compatible with {class}, {given} returned"
            )));
        };
        if !can_proxy(class, instance.class()) {
            return Err(self.type_error(format_args!(
                "The real instance class {} is not compatible with the proxy class {class}. The proxy must be a \
                 instance of the same class as the real instance, or a sub-class with no additional properties, and \
                 no overrides of the __destructor or __clone methods.",
                instance.class()
            )));
        }
        if instance.is_lazy() || instance.is(object) {
            return Err(self.error("Lazy proxy factory must return a non-lazy object"));
        }
        object.become_proxy_of(instance.clone());
        Ok(())
    }

    fn give_defaults(&mut self, object: &Object, slots: Range<usize>) -> Res<()> {
        for index in slots.filter(|&index| is_waiting(&object.slots()[index])) {
            object.set_slot(index, self.default_value(object.class().slots[index])?);
        }
        Ok(())
    }

    /// Gives waiting slots their defaults, with no initialiser.
    pub fn skip_lazy_slots(&mut self, object: &Object, slots: Range<usize>) -> Res<()> {
        if object.awaits_initializer() {
            self.give_defaults(object, slots)?;
            object.settle_if_complete();
        }
        Ok(())
    }

    /// Lets `write` set a slot with no initialiser. The slot waits again if that fails.
    pub fn fill_lazy_slot(
        &mut self,
        object: &Object,
        index: usize,
        write: impl FnOnce(&mut Self) -> Res<()>,
    ) -> Res<()> {
        if !object.is_lazy_slot(index) {
            return write(self);
        }
        object.set_slot(index, Value::UNDEF);
        let result = write(self);
        if result.is_err() && object.awaits_initializer() && object.slots()[index].is_undef() {
            object.set_slot(index, Value::LAZY_PROPERTY);
        }
        object.settle_if_complete();
        result
    }

    /// The clone of an initialised proxy: a new proxy of a clone of its instance.
    pub(crate) fn proxy_like(&mut self, proxy: &Object, instance: Object) -> Object {
        let class = proxy.class();
        let copy = Object::allocate(class, instance_flags(class), class.slots.iter().map(|_| Value::UNDEF));
        copy.become_proxy_of(instance);
        copy
    }
}
