//! `Generator`: a frame on the heap, resumed by the interpreter. Its `pc` rests on the op that suspended it.
#![allow(unsafe_code)]

use crate::heap::heap;
use crate::ops::ObjectIterator;
use crate::prelude::*;
use crate::vm::{FrameRef, Pending};
use hathi_shared::abi::{Frame, FrameFlags, GeneratorHead};
use hathi_shared::layout::ObjectFlags;
use hathi_shared::{CodeFlags, RawValue, Reg, RegionKind};
use std::cell::{Cell, RefCell};

php_class!(
    "final class Generator implements Iterator {}",
    ClassHooks {
        refuses_new: Some("The \"Generator\" class is reserved for internal use and cannot be manually instantiated"),
        ..ClassHooks::OPAQUE
    }
);

/// How many generators of a chain of `yield from` show in backtraces. Linking more would make each step slow.
const SHOWN_DELEGATES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
enum Status {
    Fresh,
    Suspended,
    Running,
    Finished,
}

#[derive(Clone)]
enum Delegate {
    Array(Array, usize),
    /// With whether it has given a value.
    Iterator(ObjectIterator, bool),
    Generator(Object),
}

pub struct Generator {
    frame: FrameRef,
    status: Cell<Status>,
    has_advanced: Cell<bool>,
    is_closing: Cell<bool>,
    is_delegating: Cell<bool>,
    delegate: RefCell<Option<Delegate>>,
    /// The chain of `yield from` below it, as last seen, so that a step costs the same at any depth.
    path: RefCell<Vec<Object>>,
    result: RefCell<Value>,
}

/// [`GeneratorHead`], owning its values.
#[repr(C, align(16))]
pub(crate) struct Head {
    pub value: Value,
    pub key: Value,
    pub next_key: i64,
    generator: *const Generator,
}

const _: () = assert!(size_of::<Head>() == size_of::<GeneratorHead>());

fn block_size(function: &Function) -> usize {
    size_of::<Head>() + Reg(function.code.registers).offset()
}

#[inline(always)]
pub(crate) fn head_of(frame: FrameRef) -> &'static mut Head {
    // SAFETY: only a generator's frame comes here, and callers keep the borrow short.
    unsafe { &mut *frame.as_ptr().cast::<Head>().sub(1) }
}

#[inline(always)]
pub fn of(object: &Object) -> Option<&Generator> {
    object.native()
}

/// The state of a generator that the caller, or a chain of `yield from`, keeps alive.
#[inline(always)]
pub(crate) fn state(object: &Object) -> &'static Generator {
    // SAFETY: callers have a `Generator`, whose state is of this type, is boxed, and stays as long as its object.
    unsafe { &*std::ptr::from_ref(object.any_native().expect("only the engine makes generators")).cast() }
}

/// A generator, and those that it delegates to in turn.
pub fn chain(object: &Object) -> Vec<Object> {
    let inner = |outer: &Object| match &*state(outer).delegate.borrow() {
        Some(Delegate::Generator(inner)) if !state(inner).is_finished() => Some(inner.clone()),
        _ => None,
    };
    std::iter::successors(Some(object.clone()), inner).collect()
}

/// The generator whose frame is running.
pub(crate) fn running(frame: FrameRef) -> &'static Generator {
    // SAFETY: `create` set the pointer, and whoever resumed the generator holds it.
    unsafe { &*head_of(frame).generator }
}

/// Moves a running frame's registers into a new generator.
pub(crate) fn create(vm: &mut Vm, from: FrameRef) -> Object {
    let function = from.function();
    let block = heap().allocate(block_size(function)).cast::<Head>();
    // SAFETY: the block is fresh, and has room for the head and the frame.
    let frame = unsafe {
        block.write(Head { value: Value::NULL, key: Value::NULL, next_key: 0, generator: std::ptr::null() });
        let frame = block.add(1).cast::<Frame>();
        let flags = FrameFlags::GENERATOR | FrameFlags::ENTRY;
        frame.write(Frame { prev: std::ptr::null_mut(), pc: from.head().pc, function, flags, detail: 0 });
        frame.add(1).cast::<RawValue>().write_bytes(0, function.code.registers as usize);
        FrameRef::new(frame)
    };
    [Reg::CALLEE, Reg::THIS].into_iter().for_each(|reg| frame.put(reg, from.reg(reg).clone()));
    (Reg::ARGUMENTS.0..function.code.first_temp().0).for_each(|reg| frame.put(Reg(reg), from.reg(Reg(reg)).take()));
    let needs_closing = function.code.flags.contains(CodeFlags::DYNAMIC_SCOPE)
        || function.code.regions.iter().any(|region| matches!(region.kind, RegionKind::Finally { .. }));
    let flags = if needs_closing { ObjectFlags::DESTRUCTS } else { ObjectFlags::empty() };
    let object = Object::allocate(vm.image.generator_class(), flags, std::iter::empty());
    object.set_native(Box::new(Generator {
        frame,
        status: Cell::new(Status::Fresh),
        has_advanced: Cell::new(false),
        is_closing: Cell::new(false),
        is_delegating: Cell::new(false),
        delegate: RefCell::default(),
        path: RefCell::default(),
        result: RefCell::new(Value::UNDEF),
    }));
    head_of(frame).generator = state(&object);
    object
}

pub(crate) fn check_traversable(vm: &mut Vm, object: &Object) -> Res<()> {
    match of(object) {
        Some(generator) if generator.is_finished() => {
            Err(vm.throw("Exception", "Cannot traverse an already closed generator"))
        }
        _ => Ok(()),
    }
}

impl NativeState for Generator {
    fn trace(&self, tracer: &mut Tracer) {
        // Native code may hold a running frame's values elsewhere.
        if self.status.get() == Status::Running {
            return;
        }
        (0..self.function().code.registers).for_each(|reg| tracer.value(self.frame.reg(Reg(reg))));
        [&head_of(self.frame).value, &head_of(self.frame).key, &self.result.borrow()]
            .into_iter()
            .for_each(|value| tracer.value(value));
        self.path.borrow().iter().for_each(|inner| tracer.object(inner));
        match &*self.delegate.borrow() {
            Some(Delegate::Array(array, _)) => tracer.array(array),
            Some(Delegate::Iterator(ObjectIterator(object), _) | Delegate::Generator(object)) => tracer.object(object),
            None => {}
        }
    }

    /// Runs the `finally` blocks that it is suspended in.
    fn close(&self, vm: &mut Vm) -> Res<()> {
        // It runs in a suspended fiber, which unwinds it in turn.
        if self.leaf().is_running() {
            return Ok(());
        }
        self.set_delegate(None);
        drop(self.path.take());
        if self.status.get() != Status::Suspended {
            return Ok(());
        }
        self.is_closing.set(true);
        let unwind = vm.unwind(Pending::Close);
        let result = self.run(vm, vm.frame, Err(unwind));
        if matches!(vm.pending, Pending::Close) {
            vm.pending = Pending::Nothing;
            return Ok(());
        }
        result
    }
}

impl Drop for Generator {
    fn drop(&mut self) {
        self.release_registers();
        drop(self.frame.reg(Reg::CALLEE).take());
        // SAFETY: `create` made the block with this size, and nothing refers to it any more.
        unsafe {
            let (block, size) = (std::ptr::from_mut(head_of(self.frame)), block_size(self.function()));
            block.drop_in_place();
            heap().free(block.cast(), size);
        }
    }
}

impl Generator {
    pub fn function(&self) -> &'static Function {
        self.frame.function()
    }

    /// Its frame, until it finishes.
    pub fn frame(&self) -> Option<FrameRef> {
        (!self.is_finished()).then_some(self.frame)
    }

    #[inline]
    pub fn is_finished(&self) -> bool {
        self.status.get() == Status::Finished
    }

    pub(crate) fn is_running(&self) -> bool {
        self.status.get() == Status::Running
    }

    /// The closure that made it.
    pub fn closure(&self) -> Option<Object> {
        self.frame.callee().as_object().cloned()
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.is_closing.get()
    }

    fn release_registers(&self) {
        let registers = Reg::ARGUMENTS.0..self.function().code.registers;
        registers.chain([Reg::THIS.0]).for_each(|reg| drop(self.frame.reg(Reg(reg)).take()));
    }

    /// Its frame has returned `result`, or has unwound if that is `Undef`.
    pub(crate) fn finish(&self, result: Value) {
        self.status.set(Status::Finished);
        self.result.replace(result);
        self.release_registers();
    }

    fn set_delegate(&self, delegate: Option<Delegate>) {
        self.is_delegating.set(delegate.is_some());
        drop(self.delegate.replace(delegate));
    }

    /// Starts `yield from`.
    pub(crate) fn delegate_to(&self, vm: &mut Vm, source: Value) -> Res<()> {
        let delegate = match source.view() {
            View::Array(array) => Delegate::Array(array.clone(), 0),
            View::Object(object) if of(object).is_some() => {
                let inner = state(object);
                if inner.is_finished() && inner.result.borrow().is_undef() {
                    return Err(vm.error(
                        "Generator passed to yield from was aborted without proper return and is unable to continue",
                    ));
                }
                if inner.leaf().status.get() == Status::Running {
                    return Err(vm.error("Impossible to yield from the Generator being currently run"));
                }
                Delegate::Generator(object.clone())
            }
            View::Object(object) if source.is_iterable() => Delegate::Iterator(ObjectIterator::of(vm, object)?, false),
            _ => return Err(vm.error("Can use \"yield from\" only with arrays and Traversables")),
        };
        self.set_delegate(Some(delegate));
        Ok(())
    }

    /// The innermost unfinished generator that it delegates to, or itself.
    #[inline(always)]
    pub fn leaf(&self) -> &Self {
        if !self.is_delegating.get() {
            return self;
        }
        let last = self.path.borrow().last().map(state);
        last.filter(|last| !last.is_finished() && !last.is_delegating.get()).unwrap_or_else(|| self.find_leaf())
    }

    #[inline(never)]
    fn find_leaf(&self) -> &Self {
        let mut path = self.path.borrow_mut();
        while path.pop_if(|inner| state(inner).is_finished()).is_some() {}
        loop {
            let leaf = path.last().map_or(self, |inner| state(inner));
            match &*leaf.delegate.borrow() {
                Some(Delegate::Generator(inner)) if !state(inner).is_finished() => path.push(inner.clone()),
                _ => return leaf,
            }
        }
    }

    /// Runs its own frame until it yields, delegates or ends.
    #[inline(always)]
    fn run(&self, vm: &mut Vm, caller: *mut Frame, input: Res<()>) -> Res<()> {
        self.status.set(Status::Running);
        let result = crate::interp::resume(vm, self.frame, caller, input);
        if self.status.get() == Status::Running {
            self.status.set(Status::Suspended);
        }
        result
    }

    /// Moves to the next value. An `Err` input is thrown where it is suspended.
    #[inline(always)]
    fn advance(&self, vm: &mut Vm, input: Res<()>) -> Res<()> {
        if self.is_delegating.get() || self.status.get() >= Status::Running {
            std::hint::cold_path();
            return self.advance_chain(vm, input, false);
        }
        vm.check_stack()?;
        self.run(vm, vm.frame, input)?;
        if self.is_delegating.get() { self.advance_chain(vm, Ok(()), true) } else { Ok(()) }
    }

    /// With `is_settling`, a generator that has a current value keeps it.
    fn advance_chain(&self, vm: &mut Vm, mut input: Res<()>, mut is_settling: bool) -> Res<()> {
        vm.check_stack()?;
        while !self.is_finished() {
            let leaf = self.leaf();
            let _alive = self.path.borrow().last().cloned();
            match leaf.status.get() {
                Status::Running => return Err(vm.error("Cannot resume an already running generator")),
                Status::Suspended if is_settling && input.is_ok() && leaf.has_value() => return Ok(()),
                _ => {}
            }
            let caller = self.link_frames(vm, leaf);
            if leaf.is_delegating.get() {
                match input.and_then(|()| leaf.step_delegate(vm, caller)) {
                    Ok(true) => return Ok(()),
                    outcome => input = outcome.map(drop),
                }
                leaf.set_delegate(None);
            }
            input = leaf.run(vm, caller, input);
            if leaf.status.get() == Status::Suspended && !leaf.is_delegating.get() {
                break;
            }
            is_settling = true;
        }
        if !self.is_delegating.get() {
            drop(self.path.take());
        }
        input
    }

    /// False while a `yield from` has yet to give its first value, or has run dry.
    fn has_value(&self) -> bool {
        !matches!(
            *self.delegate.borrow(),
            Some(Delegate::Array(_, 0) | Delegate::Iterator(_, false) | Delegate::Generator(_))
        )
    }

    /// Links the frames that delegate to `leaf` into the call stack, and returns the innermost.
    fn link_frames(&self, vm: &Vm, leaf: &Self) -> *mut Frame {
        let path = self.path.borrow();
        let inner =
            path.iter().take(if path.len() <= SHOWN_DELEGATES { path.len() } else { 0 }).map(|inner| state(inner));
        std::iter::once(self).chain(inner).take_while(|&outer| !std::ptr::eq(outer, leaf)).fold(
            vm.frame,
            |caller, outer| {
                outer.frame.head().prev = caller;
                outer.frame.as_ptr()
            },
        )
    }

    /// Takes the next value of what it delegates to. False when that has ended.
    fn step_delegate(&self, vm: &mut Vm, caller: *mut Frame) -> Res<bool> {
        let Some(delegate) = self.delegate.borrow().clone() else { return Ok(false) };
        let (key, value, delegate) = match delegate {
            Delegate::Array(array, next) => {
                let Some(position) = array.position_from(next) else { return Ok(false) };
                let (key, value) = (array.key_at(position).into(), array.value_at(position).map(Peek::plain).into());
                (key, value, Delegate::Array(array, position + 1))
            }
            Delegate::Iterator(iterator, has_started) => {
                self.frame.head().prev = caller;
                let (outer, status) =
                    (std::mem::replace(&mut vm.frame, self.frame.as_ptr()), self.status.replace(Status::Running));
                let entry = iterator.step(vm, has_started, true);
                vm.frame = outer;
                self.status.set(status);
                let Some((key, value)) = entry? else { return Ok(false) };
                (key, value, Delegate::Iterator(iterator, true))
            }
            Delegate::Generator(inner) => {
                let result = state(&inner).result.borrow().clone();
                if result.is_undef() {
                    self.frame.head().prev = caller;
                    let outer = std::mem::replace(&mut vm.frame, self.frame.as_ptr());
                    let unwind = vm
                        .throw("ClosedGeneratorException", "Generator yielded from aborted, no return value available");
                    vm.frame = outer;
                    return Err(unwind);
                }
                self.deliver(result);
                return Ok(false);
            }
        };
        let head = head_of(self.frame);
        drop((head.key.replace(key), head.value.replace(value), self.delegate.replace(Some(delegate))));
        Ok(true)
    }

    /// Sets the result of the op that it is suspended at.
    fn deliver(&self, value: Value) {
        if let Some(dst) = self.frame.instr().op.results()[0] {
            drop(self.frame.reg(dst).replace(value));
        }
    }

    /// Runs it to its first `yield`, or on from a `yield from` whose generator somebody else has finished.
    #[inline]
    fn settle(&self, vm: &mut Vm) -> Res<()> {
        match self.status.get() {
            Status::Fresh => self.advance(vm, Ok(())),
            Status::Suspended if self.is_delegating.get() => self.settle_chain(vm),
            _ => Ok(()),
        }
    }

    /// Where somebody else has finished the generator that it delegates to, that one's last value stays current.
    fn settle_chain(&self, vm: &mut Vm) -> Res<()> {
        let leaf = self.leaf();
        if leaf.has_value() || leaf.is_running() {
            return Ok(());
        }
        if let Some(Delegate::Generator(inner)) = &*leaf.delegate.borrow()
            && !state(inner).result.borrow().is_undef()
        {
            head_of(leaf.frame).value = head_of(state(inner).frame).value.clone();
            return Ok(());
        }
        self.advance_chain(vm, Ok(()), true)
    }

    pub fn rewind(&self, vm: &mut Vm) -> Res<()> {
        self.settle(vm)?;
        if self.has_advanced.get() {
            Err(vm.throw("Exception", "Cannot rewind a generator that was already run"))
        } else {
            Ok(())
        }
    }

    #[inline]
    pub fn valid(&self, vm: &mut Vm) -> Res<bool> {
        self.settle(vm).map(|()| !self.is_finished())
    }

    /// A reference if it yields by reference.
    #[inline]
    pub fn current(&self, vm: &mut Vm) -> Res {
        self.settle(vm).map(|()| (!self.is_finished()).then(|| &head_of(self.leaf().frame).value).into())
    }

    #[inline]
    pub fn key(&self, vm: &mut Vm) -> Res {
        self.settle(vm).map(|()| (!self.is_finished()).then(|| &head_of(self.leaf().frame).key).into())
    }

    #[inline(always)]
    pub fn next(&self, vm: &mut Vm) -> Res<()> {
        if self.status.get() == Status::Fresh {
            self.advance_chain(vm, Ok(()), false)?;
        }
        self.has_advanced.set(true);
        self.advance(vm, Ok(()))
    }

    /// One round of `foreach`: the key and value, unless it has finished.
    #[inline(always)]
    pub(crate) fn step(&self, vm: &mut Vm, has_started: bool) -> Res<Option<(&'static Value, &'static Value)>> {
        if has_started { self.next(vm) } else { self.rewind(vm) }?;
        let head = head_of(self.leaf().frame);
        Ok((!self.is_finished()).then_some((&head.key, &head.value)))
    }

    /// Where its current value and key are, until it finishes.
    #[inline(always)]
    pub(crate) fn yielded(&self) -> Option<*const Head> {
        (!self.is_finished()).then(|| std::ptr::from_ref(head_of(self.leaf().frame)))
    }
}

#[php("public Generator::rewind(): void")]
fn rewind(vm: &mut Vm, this: &Object) -> Res<()> {
    state(this).rewind(vm)
}

#[php("public Generator::valid(): bool")]
fn valid(vm: &mut Vm, this: &Object) -> Res<bool> {
    state(this).valid(vm)
}

#[php("public Generator::current(): mixed")]
fn current(vm: &mut Vm, this: &Object) -> Res {
    state(this).current(vm).map(Value::into_plain)
}

#[php("public Generator::key(): mixed")]
fn key(vm: &mut Vm, this: &Object) -> Res {
    state(this).key(vm)
}

#[php("public Generator::next(): void")]
fn next(vm: &mut Vm, this: &Object) -> Res<()> {
    state(this).next(vm)
}

#[php("public Generator::send(mixed $value): mixed")]
fn send(vm: &mut Vm, this: &Object, value: &Value) -> Res {
    let generator = state(this);
    generator.settle(vm)?;
    let leaf = generator.leaf();
    if leaf.status.get() == Status::Suspended && !leaf.is_delegating.get() {
        leaf.deliver(value.clone());
    }
    generator.next(vm)?;
    current(vm, this)
}

#[php("public Generator::throw(Throwable $exception): mixed")]
fn throw(vm: &mut Vm, this: &Object, exception: &Object) -> Res {
    let generator = state(this);
    generator.settle(vm)?;
    generator.has_advanced.set(true);
    let unwind = vm.throw_object(exception.clone());
    generator.advance(vm, Err(unwind))?;
    current(vm, this)
}

#[php("public Generator::getReturn(): mixed")]
fn get_return(vm: &mut Vm, this: &Object) -> Res {
    state(this).settle(vm)?;
    let result = Some(state(this).result.borrow().clone()).filter(|result| !result.is_undef());
    result.ok_or_else(|| vm.throw("Exception", "Cannot get return value of a generator that hasn't returned"))
}

#[php("public Generator::__debugInfo(): array")]
fn debug_info(this: &Object) -> Array {
    let function = state(this).function();
    let class = function.scope.filter(|_| !function.is_closure());
    let name =
        class.map_or(function.name.name.into(), |class| Str::concat(&[&class.name.name, b"::", &function.name.name]));
    Array::from_pairs([("function", name)])
}
