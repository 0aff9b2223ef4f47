//! `Fiber`: a call with a machine stack and a frame stack of its own.
//!
//! A suspended fiber is never just dropped: it is resumed to unwind, since its stack holds values.
#![allow(unsafe_code)]

use super::generator;
use crate::builtin::registry::{Builtin, BuiltinFlags};
use crate::prelude::*;
use crate::vm::{FrameRef, Pending, STACK_RESERVE, Stack, parse_quantity};
use corosensei::stack::{DefaultStack, Stack as _};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use hathi_shared::abi::{CALL_HEAD, Frame, FrameFlags};
use hathi_shared::layout::ObjectFlags;
use hathi_shared::{Op, Reg};
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::ptr::null_mut;

const DEFAULT_STACK_SIZE: usize = 2 << 20;
const SMALLEST_STACK_SIZE: usize = 8 << 10;
const SPARE_STACKS: usize = 16;

php_class!("final class Fiber {}", ClassHooks::OPAQUE);
php_class!("final class FiberError extends Error {}");

php_ini!("fiber.stack_size" = None, |vm, value| match vm.ini_quantity("fiber.stack_size", value)? {
    ..0 => vm.warn("fiber.stack_size must be a positive number").map(|()| false),
    _ => Ok(true),
});

/// The function of the frame at the bottom of each fiber, which links it to whoever resumed it.
static BOTTOM: Builtin = Builtin {
    class: "",
    name: "",
    signature: "fiber()",
    flags: BuiltinFlags::empty(),
    accepts: &[],
    origin: (module_path!(), line!()),
    run: |_, _| Ok(Value::NULL),
};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Status {
    #[default]
    Fresh,
    Suspended,
    /// It runs, or waits for a fiber that it resumed.
    Running,
    Returned,
    Threw,
    Failed,
}

/// What each fiber has its own of in the VM.
struct Context {
    frame: *mut Frame,
    stack: Stack,
    stack_floor: usize,
    machine_stack: Range<usize>,
    reporting: i64,
    fiber: Option<u32>,
}

#[derive(Default)]
struct Fiber {
    status: Cell<Status>,
    is_closing: Cell<bool>,
    /// As it was given, and resolved.
    callback: RefCell<Option<(Value, Callable)>>,
    result: RefCell<Value>,
    coroutine: Cell<Option<Coroutine<Res, Value, Res>>>,
    yielder: Cell<Option<*const Yielder<Res, Value>>>,
    bottom: Cell<*mut Frame>,
    /// Its own while it is suspended, and its resumer's while it runs.
    parked: RefCell<Option<Context>>,
}

/// Machine stacks that finished fibers left, with their sizes.
#[derive(Default)]
struct SpareStacks(Vec<(usize, DefaultStack)>);

impl NativeState for Fiber {
    fn trace(&self, tracer: &mut Tracer) {
        if let Some((value, callable)) = &*self.callback.borrow() {
            tracer.value(value);
            callable.trace(tracer);
        }
        tracer.value(&self.result.borrow());
        if let Some(context) = self.parked.borrow().as_ref().filter(|_| self.status.get() == Status::Suspended) {
            trace_frames(context.frame, tracer);
        }
    }

    fn close(&self, vm: &mut Vm) -> Res<()> {
        self.unwind(vm, Pending::Close)
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        if let Some(mut coroutine) = self.coroutine.take() {
            // SAFETY: what is on its stack only leaks. Unwinding it as a panic does would abort in native code.
            unsafe { coroutine.force_reset() };
        }
    }
}

/// Shows the registers of suspended frames.
fn trace_frames(innermost: *mut Frame, tracer: &mut Tracer) {
    let mut callee_is_builtin = true;
    // SAFETY: the links of a suspended fiber are live, and end at its bottom frame.
    for (frame, owns) in unsafe { crate::jit::frames_with_owners(innermost) } {
        let has_lent_arguments = std::mem::replace(&mut callee_is_builtin, frame.is_builtin());
        let is_generator = frame.head().flags.contains(FrameFlags::GENERATOR);
        if frame.is_builtin() || is_generator && !generator::running(frame).is_running() {
            continue;
        }
        let first = if is_generator { Reg::CALLEE } else { Reg::ARGUMENTS };
        let end = match frame.instr().op {
            Op::Call { call, .. } if !has_lent_arguments => call.plus(CALL_HEAD).0,
            _ => frame.function().code.registers,
        };
        (first.0..end).map(Reg).filter(|&reg| owns(reg)).for_each(|reg| tracer.value(frame.reg(reg)));
    }
}

impl Fiber {
    fn swap_context(&self, vm: &mut Vm) {
        let mut parked = self.parked.borrow_mut();
        let Some(context) = parked.as_mut() else { return };
        std::mem::swap(&mut vm.frame, &mut context.frame);
        std::mem::swap(&mut vm.stack, &mut context.stack);
        std::mem::swap(&mut vm.machine_stack, &mut context.machine_stack);
        std::mem::swap(&mut vm.errors.reporting, &mut context.reporting);
        std::mem::swap(&mut vm.lifecycle.fiber, &mut context.fiber);
        let floor = std::mem::replace(&mut context.stack_floor, vm.stack_floor);
        vm.set_stack_floor(floor);
    }

    /// Runs it until it suspends or ends. An `Err` input unwinds it from where it is suspended.
    fn switch_to(&self, vm: &mut Vm, input: Res) -> Res {
        let Some(mut coroutine) = self.coroutine.take() else { return input };
        self.status.set(Status::Running);
        self.link_to(vm.frame);
        vm.mark_machine_stack();
        self.swap_context(vm);
        // The fiber reaches the VM through the heap, so hand it this very borrow.
        crate::heap::heap().vm = vm;
        let outcome = coroutine.resume(input);
        self.swap_context(vm);
        let result = match outcome {
            CoroutineResult::Return(result) => result,
            CoroutineResult::Yield(value) => {
                self.link_to(null_mut());
                self.status.set(Status::Suspended);
                self.coroutine.set(Some(coroutine));
                return Ok(value);
            }
        };
        self.status.set(match (&result, &vm.pending) {
            (Ok(_), _) | (_, Pending::Close) => Status::Returned,
            (_, Pending::Fatal) => Status::Failed,
            _ => Status::Threw,
        });
        self.bottom.set(null_mut());
        drop((self.parked.take(), self.callback.take()));
        let (stack, spare) = (coroutine.into_stack(), &mut vm.persistent::<SpareStacks>().0);
        if spare.len() < SPARE_STACKS {
            spare.push((stack.base().get() - stack.limit().get(), stack));
        }
        self.result.replace(result?);
        Ok(Value::NULL)
    }

    fn link_to(&self, resumer: *mut Frame) {
        // SAFETY: the bottom frame lies on the fiber's stack, and is null unless that is live.
        if let Some(bottom) = unsafe { self.bottom.get().as_mut() } {
            bottom.prev = resumer;
        }
    }

    fn unwind(&self, vm: &mut Vm, why: Pending) -> Res<()> {
        if self.status.get() != Status::Suspended {
            return Ok(());
        }
        self.is_closing.set(true);
        let unwind = vm.unwind(why);
        let result = self.switch_to(vm, Err(unwind));
        if matches!(vm.pending, Pending::Close) {
            vm.pending = Pending::Nothing;
            return Ok(());
        }
        result.map(drop)
    }

    /// The whole life of the fiber, on its own stack.
    fn run(&self, vm: &mut Vm, arguments: Res) -> Res {
        let head = [Value::NULL, Value::NULL];
        let prev = self.parked.borrow().as_ref().map_or(null_mut(), |resumer| resumer.frame);
        let function = vm.image.function_of(&BOTTOM);
        let mut bottom = Frame { prev, pc: head.as_ptr().cast(), function, flags: FrameFlags::BUILTIN, detail: 0 };
        self.bottom.set(&raw mut bottom);
        vm.frame = self.bottom.get();
        let callable = self.callback.borrow().as_ref().map(|(_, callable)| std::ptr::from_ref(callable));
        // SAFETY: the callback stays until the fiber ends. A count of it here would be hidden from the collector.
        let Some(callable) = callable.map(|callable| unsafe { &*callable }) else { return Ok(Value::NULL) };
        vm.call_and_release(callable, arguments?.into_array().unwrap_or_default())
    }
}

/// Unwinds a suspended fiber without running any more of its PHP.
pub(crate) fn abandon(vm: &mut Vm, object: &Object) {
    if let Some(fiber) = object.native::<Fiber>() {
        let outer = std::mem::take(&mut vm.pending);
        _ = fiber.unwind(vm, Pending::Fatal);
        vm.pending = outer;
    }
}

#[derive(Default)]
struct Garbage(Option<Object>);

static DESTRUCT_GARBAGE: Builtin = Builtin {
    signature: "gc_destructor_fiber()",
    run: |vm, _| vm.local::<Garbage>().0.take().map_or(Ok(()), |object| vm.destruct(&object)).map(Value::from),
    ..BOTTOM
};

/// Runs a destructor for the collector in a fiber of its own, so that suspending it does not hold the collector up.
pub(crate) fn destruct_apart(vm: &mut Vm, object: Object) -> Res<()> {
    let callback = Callable::of(vm.image.function_of(&DESTRUCT_GARBAGE));
    let fiber = vm.new_native("Fiber", Fiber::default())?;
    fiber.state::<Fiber>().callback.replace(Some((Value::NULL, callback)));
    vm.local::<Garbage>().0 = Some(object);
    let result = launch(vm, &fiber, Array::new());
    if fiber.peek().refcount() == 1 {
        vm.destruct(&fiber)?;
    }
    result.map(drop)
}

pub(crate) fn is_bottom(vm: &Vm, frame: FrameRef) -> bool {
    frame.is_builtin() && frame.function().name.key == "fiber" && frame.function() == vm.image.function_of(&BOTTOM)
}

/// The used part of the machine stack that waits on this object, if it is a fiber: its own, or its resumer's.
pub(crate) fn parked_machine_stack(object: &Object) -> Option<Range<usize>> {
    Some(object.native::<Fiber>()?.parked.borrow().as_ref()?.machine_stack.clone())
}

/// What a fiber was made from, until it ends.
pub fn callback(object: &Object) -> Option<Value> {
    object.state::<Fiber>().callback.borrow().as_ref().map(|(value, _)| value.clone())
}

/// The frames of a fiber that has started and not ended, innermost first.
pub fn frames(vm: &Vm, object: &Object) -> Option<Vec<FrameRef>> {
    let fiber = object.state::<Fiber>();
    let parked_frame = |fiber: &Fiber| fiber.parked.borrow().as_ref().map(|context| context.frame);
    let innermost = match fiber.status.get() {
        Status::Suspended => parked_frame(fiber)?,
        Status::Running => {
            let (mut running, mut frame) = (vm.lifecycle.fiber, vm.frame);
            while let Some(inner) = running.filter(|&id| id != object.id()).and_then(Object::with_id) {
                (running, frame) = inner.state::<Fiber>().parked.borrow().as_ref().map(|it| (it.fiber, it.frame))?;
            }
            frame
        }
        _ => return None,
    };
    Some(FrameRef::chain(innermost).take_while(|frame| frame.as_ptr() != fiber.bottom.get()).collect())
}

fn refuse(vm: &mut Vm, message: &str) -> Unwind {
    vm.throw("FiberError", message)
}

fn check_may_switch(vm: &mut Vm) -> Res<()> {
    if vm.lifecycle.ticking.is_empty() {
        Ok(())
    } else {
        Err(refuse(vm, "Cannot switch fibers in current execution context"))
    }
}

fn machine_stack(vm: &mut Vm) -> Res<DefaultStack> {
    let wanted = vm.ini("fiber.stack_size").map_or(DEFAULT_STACK_SIZE, |size| parse_quantity(&size) as usize);
    if wanted < SMALLEST_STACK_SIZE {
        let problem =
            format_args!("Fiber stack size is too small, it needs to be at least {SMALLEST_STACK_SIZE} bytes");
        return Err(vm.throw("Exception", problem));
    }
    let size = wanted.min(isize::MAX as usize / 2) + STACK_RESERVE;
    let spare = vm.persistent::<SpareStacks>().0.pop().filter(|(known, _)| (size..2 * size).contains(known));
    spare.map_or_else(|| DefaultStack::new(size), |(_, stack)| Ok(stack)).map_err(|error| {
        let (cause, code) = (crate::vm::describe_io_error(&error), error.raw_os_error().unwrap_or(0));
        vm.throw("Exception", format_args!("Fiber stack allocate failed: mmap failed: {cause} ({code})"))
    })
}

#[php("public Fiber::__construct(callable $callback)")]
fn construct(vm: &mut Vm, this: &Object, callback: &Value) -> Res<()> {
    let (callable, fiber) = (vm.callback(1, callback)?, this.state::<Fiber>());
    if fiber.status.get() != Status::Fresh || fiber.callback.borrow().is_some() {
        return Err(refuse(vm, "Cannot call constructor twice"));
    }
    fiber.callback.replace(Some((callback.clone(), callable)));
    Ok(())
}

#[php("public Fiber::start(mixed ...$args): mixed", named)]
fn start(vm: &mut Vm, call: &Call, this: &Object) -> Res {
    check_may_switch(vm)?;
    launch(vm, this, call.arguments_from(0))
}

fn launch(vm: &mut Vm, this: &Object, arguments: Array) -> Res {
    let fiber = this.state::<Fiber>();
    if fiber.status.get() != Status::Fresh {
        return Err(refuse(vm, "Cannot start a fiber that has already been started"));
    }
    let machine_stack = machine_stack(vm)?;
    fiber.parked.replace(Some(Context {
        frame: null_mut(),
        stack: Stack::default(),
        stack_floor: machine_stack.limit().get() + STACK_RESERVE,
        machine_stack: machine_stack.base().get()..machine_stack.base().get(),
        reporting: vm.configured_reporting(),
        fiber: Some(this.id()),
    }));
    let (state, address) = (vm.state, std::ptr::from_ref(fiber));
    fiber.coroutine.set(Some(Coroutine::with_stack(machine_stack, move |yielder, arguments| {
        // SAFETY: a fiber runs only inside `switch_to`, which has lent it both.
        let (vm, fiber) = unsafe { (Vm::of(state), &*address) };
        fiber.yielder.set(Some(yielder));
        fiber.run(vm, arguments)
    })));
    this.set_flags(this.flags() | ObjectFlags::DESTRUCTS);
    fiber.switch_to(vm, Ok(arguments.into()))
}

fn suspended<'a>(vm: &mut Vm, this: &'a Object) -> Res<&'a Fiber> {
    check_may_switch(vm)?;
    let fiber = Some(this.state::<Fiber>()).filter(|fiber| fiber.status.get() == Status::Suspended);
    fiber.ok_or_else(|| refuse(vm, "Cannot resume a fiber that is not suspended"))
}

#[php("public Fiber::resume(mixed $value = null): mixed")]
fn resume(vm: &mut Vm, this: &Object, value: &Value) -> Res {
    suspended(vm, this)?.switch_to(vm, Ok(value.clone()))
}

#[php("public Fiber::getReturn(): mixed")]
fn get_return(vm: &mut Vm, this: &Object) -> Res {
    let fiber = this.state::<Fiber>();
    let reason = match fiber.status.get() {
        Status::Returned => return Ok(fiber.result.borrow().clone()),
        Status::Threw => "threw an exception",
        Status::Failed => "exited with a fatal error",
        Status::Fresh => "has not been started",
        Status::Suspended | Status::Running => "has not returned",
    };
    Err(refuse(vm, &format!("Cannot get fiber return value: The fiber {reason}")))
}

#[php("public Fiber::throw(Throwable $exception): mixed")]
fn throw(vm: &mut Vm, this: &Object, exception: &Object) -> Res {
    let fiber = suspended(vm, this)?;
    let unwind = vm.throw_object(exception.clone());
    fiber.switch_to(vm, Err(unwind))
}

#[php("public Fiber::isStarted(): bool")]
fn is_started(this: &Object) -> bool {
    this.state::<Fiber>().status.get() != Status::Fresh
}

#[php("public Fiber::isSuspended(): bool")]
fn is_suspended(this: &Object) -> bool {
    this.state::<Fiber>().status.get() == Status::Suspended
}

#[php("public Fiber::isRunning(): bool")]
fn is_running(this: &Object) -> bool {
    this.state::<Fiber>().status.get() == Status::Running
}

#[php("public Fiber::isTerminated(): bool")]
fn is_terminated(this: &Object) -> bool {
    matches!(this.state::<Fiber>().status.get(), Status::Returned | Status::Threw | Status::Failed)
}

#[php("public static Fiber::suspend(mixed $value = null): mixed")]
fn suspend(vm: &mut Vm, value: &Value) -> Res {
    let running = current(vm).and_then(|object| {
        let fiber = object.state::<Fiber>();
        fiber.yielder.get().map(|yielder| (yielder, fiber.is_closing.get()))
    });
    let (yielder, is_closing) = running.ok_or_else(|| refuse(vm, "Cannot suspend outside of a fiber"))?;
    if is_closing {
        return Err(refuse(vm, "Cannot suspend in a force-closed fiber"));
    }
    check_may_switch(vm)?;
    vm.mark_machine_stack();
    // Others change the VM meanwhile, which the optimiser must see.
    crate::heap::heap().vm = vm;
    // SAFETY: the yielder lies on the stack that is running.
    unsafe { &*yielder }.suspend(value.clone())
}

#[php("public static Fiber::getCurrent(): ?Fiber")]
fn current(vm: &mut Vm) -> Option<Object> {
    vm.lifecycle.fiber.and_then(Object::with_id)
}

#[php("public FiberError::__construct()")]
fn construct_error(vm: &mut Vm) -> Res<()> {
    Err(vm.error("The \"FiberError\" class is reserved for internal use and cannot be manually instantiated"))
}
