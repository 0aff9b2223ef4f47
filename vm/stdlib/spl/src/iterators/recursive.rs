//! `RecursiveIteratorIterator`: a stack of iterators, each with the step that it takes next.

use super::caching::CATCH_GET_CHILD;
use super::not_constructed;
use crate::support::overridden;
use hathi_runtime::ops::ObjectIterator;
use hathi_runtime::prelude::*;
use std::cell::{Cell, RefCell};

const LEAVES_ONLY: i64 = 0;
const SELF_FIRST: i64 = 1;
const CHILD_FIRST: i64 = 2;

php_class!(
    "class RecursiveIteratorIterator implements OuterIterator {
        const int LEAVES_ONLY = 0; const int SELF_FIRST = 1; const int CHILD_FIRST = 2; const int CATCH_GET_CHILD = 16;
    }",
    ClassHooks {
        flags: ClassFlags::NOT_CLONEABLE,
        delegate: Some(innermost),
        iterator: Some(check_initialized),
        ..ClassHooks::NONE
    }
);

#[derive(Clone, Copy)]
enum Step {
    Start,
    Next,
    /// Stop at the element that has children.
    Parent,
    Descend,
}

#[derive(Default)]
pub struct Walk {
    /// Empty until the constructor has run.
    levels: RefCell<Vec<(Object, Step)>>,
    mode: Cell<i64>,
    pub flags: Cell<i64>,
    max_depth: Cell<Option<usize>>,
    is_under_way: Cell<bool>,
    pub decoration: RefCell<super::tree::Decoration>,
}

impl NativeState for Walk {
    fn trace(&self, tracer: &mut Tracer) {
        self.levels.borrow().iter().for_each(|level| tracer.object(&level.0));
    }
}

fn innermost(this: &Object) -> Option<Object> {
    this.native::<Walk>().and_then(|walk| walk.level(walk.depth()))
}

fn check_initialized(vm: &mut Vm, this: &Object) -> Res<Option<Object>> {
    let is_usable = innermost(this).is_some() || overridden(this, "rewind").is_some();
    if is_usable { Ok(None) } else { Err(vm.error("Object is not initialized")) }
}

pub fn walk<'a>(vm: &mut Vm, this: &'a Object) -> Res<&'a Walk> {
    let walk: &Walk = this.state();
    if walk.levels.borrow().is_empty() { Err(not_constructed(vm)) } else { Ok(walk) }
}

/// Calls one of the methods that do nothing unless they are overridden.
fn notify(vm: &mut Vm, this: &Object, key: &str) -> Res<()> {
    overridden(this, key).map_or(Ok(()), |method| vm.call_on(method, this, []).map(drop))
}

impl Walk {
    pub fn depth(&self) -> usize {
        self.levels.borrow().len().saturating_sub(1)
    }

    pub fn level(&self, depth: usize) -> Option<Object> {
        self.levels.borrow().get(depth).map(|level| level.0.clone())
    }

    fn top(&self) -> (ObjectIterator, Step) {
        let (object, step) = self.levels.borrow()[self.depth()].clone();
        (ObjectIterator(object), step)
    }

    fn plan(&self, step: Step) {
        self.levels.borrow_mut().last_mut().into_iter().for_each(|level| level.1 = step);
    }

    /// Swallows an exception if the flags say so.
    fn guard<T>(&self, vm: &mut Vm, action: impl FnOnce(&mut Vm) -> Res<T>) -> Res<Option<T>> {
        match action(vm) {
            Err(unwind) if self.flags.get() & CATCH_GET_CHILD != 0 => vm.catch(unwind).map(|_| None),
            result => result.map(Some),
        }
    }

    /// Asks the script's override of a method, or else the innermost iterator.
    fn ask(&self, vm: &mut Vm, this: &Object, own: &str, inner: &str) -> Res<Option<Value>> {
        self.guard(vm, |vm| match overridden(this, own) {
            Some(method) => vm.call_on(method, this, []),
            None => vm.call_method(&self.top().0.0, inner, []),
        })
    }

    fn advance(&self, vm: &mut Vm, this: &Object) -> Res<()> {
        loop {
            vm.poll()?;
            let has_stopped = match self.top() {
                (iterator, step @ (Step::Start | Step::Next)) => {
                    if matches!(step, Step::Next) {
                        self.guard(vm, |vm| iterator.next(vm))?;
                    }
                    if iterator.valid(vm)? { self.visit(vm, this)? } else { !self.ascend(vm, this)? }
                }
                (_, Step::Parent) => {
                    self.plan(if self.mode.get() == SELF_FIRST { Step::Descend } else { Step::Next });
                    return notify(vm, this, "nextelement");
                }
                (_, Step::Descend) => self.descend(vm, this).map(|()| false)?,
            };
            if has_stopped {
                return Ok(());
            }
        }
    }

    /// Whether the walk stops at the element.
    fn visit(&self, vm: &mut Vm, this: &Object) -> Res<bool> {
        self.plan(Step::Next);
        if self.ask(vm, this, "callhaschildren", "haschildren")?.is_some_and(|answer| answer.is_truthy()) {
            let mode = self.mode.get();
            if self.max_depth.get().is_none_or(|most| most > self.depth())
                && (LEAVES_ONLY..=CHILD_FIRST).contains(&mode)
            {
                self.plan(if mode == SELF_FIRST { Step::Parent } else { Step::Descend });
                return Ok(false);
            }
            if mode == LEAVES_ONLY {
                return Ok(false);
            }
        }
        self.guard(vm, |vm| notify(vm, this, "nextelement")).map(|_| true)
    }

    fn descend(&self, vm: &mut Vm, this: &Object) -> Res<()> {
        let Some(children) = self.ask(vm, this, "callgetchildren", "getchildren")? else {
            self.plan(Step::Next);
            return Ok(());
        };
        let Some(children) =
            children.into_object().filter(|children| children.class().is_a_builtin("recursiveiterator"))
        else {
            let problem = "Objects returned by RecursiveIterator::getChildren() must implement RecursiveIterator";
            return Err(vm.throw("UnexpectedValueException", problem));
        };
        self.plan(if self.mode.get() == CHILD_FIRST { Step::Parent } else { Step::Next });
        self.levels.borrow_mut().push((children.clone(), Step::Start));
        ObjectIterator(children).rewind(vm)?;
        self.guard(vm, |vm| notify(vm, this, "beginchildren")).map(drop)
    }

    /// False at the outermost level.
    fn ascend(&self, vm: &mut Vm, this: &Object) -> Res<bool> {
        if self.depth() == 0 {
            return Ok(false);
        }
        self.guard(vm, |vm| notify(vm, this, "endchildren"))?;
        let remaining = self.depth().max(1);
        self.levels.borrow_mut().truncate(remaining);
        Ok(true)
    }
}

/// What an `IteratorAggregate` gives, or the object itself.
pub fn unwrap_aggregate(vm: &mut Vm, traversable: &Object) -> Res<Object> {
    let class = traversable.class();
    if !class.is_a_builtin("iteratoraggregate") {
        return Ok(traversable.clone());
    }
    let inner =
        Some(vm.call_method(traversable, "getiterator", [])?).filter(Value::is_iterable).and_then(Value::into_object);
    inner.ok_or_else(|| {
        vm.throw(
            "LogicException",
            format_args!("{class}::getIterator() must return an object that implements Traversable"),
        )
    })
}

#[php(
    "RecursiveIteratorIterator::__construct(Traversable $iterator, int $mode = RecursiveIteratorIterator::LEAVES_ONLY, int $flags = 0)"
)]
pub fn construct(vm: &mut Vm, this: &Object, iterator: &Object, mode: i64, flags: i64) -> Res<()> {
    let iterator = unwrap_aggregate(vm, iterator)?;
    if !iterator.class().is_a_builtin("recursiveiterator") {
        return Err(vm.throw(
            "InvalidArgumentException",
            "An instance of RecursiveIterator or IteratorAggregate creating it is required",
        ));
    }
    let walk: &Walk = this.state();
    walk.levels.replace(vec![(iterator, Step::Start)]);
    walk.mode.set(mode);
    walk.flags.set(flags);
    walk.max_depth.set(None);
    walk.is_under_way.set(false);
    Ok(())
}

#[php("RecursiveIteratorIterator::rewind(): void", tentative)]
fn rewind(vm: &mut Vm, this: &Object) -> Res<()> {
    let walk = walk(vm, this)?;
    while walk.depth() > 0 {
        walk.levels.borrow_mut().pop();
        notify(vm, this, "endchildren")?;
    }
    walk.plan(Step::Start);
    walk.top().0.rewind(vm)?;
    if !walk.is_under_way.replace(true) {
        notify(vm, this, "beginiteration")?;
    }
    walk.advance(vm, this)
}

#[php("RecursiveIteratorIterator::valid(): bool", tentative)]
fn valid(vm: &mut Vm, this: &Object) -> Res<bool> {
    let walk = walk(vm, this)?;
    for iterator in (0..=walk.depth()).rev().filter_map(|depth| walk.level(depth)) {
        if ObjectIterator(iterator).valid(vm)? {
            return Ok(true);
        }
    }
    if walk.is_under_way.replace(false) {
        notify(vm, this, "enditeration")?;
    }
    Ok(false)
}

#[php("RecursiveIteratorIterator::key(): mixed", tentative)]
pub fn key(vm: &mut Vm, this: &Object) -> Res {
    walk(vm, this)?.top().0.key(vm)
}

#[php("RecursiveIteratorIterator::current(): mixed", tentative)]
pub fn current(vm: &mut Vm, this: &Object) -> Res {
    walk(vm, this)?.top().0.current(vm)
}

#[php("RecursiveIteratorIterator::next(): void", tentative)]
fn next(vm: &mut Vm, this: &Object) -> Res<()> {
    walk(vm, this)?.advance(vm, this)
}

#[php("RecursiveIteratorIterator::getDepth(): int", tentative)]
fn get_depth(this: &Object) -> usize {
    this.state::<Walk>().depth()
}

#[php("RecursiveIteratorIterator::getSubIterator(?int $level = null): ?RecursiveIterator", tentative)]
fn get_sub_iterator(vm: &mut Vm, this: &Object, level: Option<i64>) -> Res<Option<Object>> {
    let walk = walk(vm, this)?;
    Ok(walk.level(level.map_or(walk.depth(), |level| level as usize)))
}

#[php("RecursiveIteratorIterator::getInnerIterator(): RecursiveIterator", tentative)]
fn get_inner_iterator(vm: &mut Vm, this: &Object) -> Res<Object> {
    Ok(walk(vm, this)?.top().0.0)
}

#[php("RecursiveIteratorIterator::callHasChildren(): bool", tentative)]
fn call_has_children(vm: &mut Vm, this: &Object) -> Res {
    let walk: &Walk = this.state();
    walk.level(walk.depth()).map_or(Ok(Value::FALSE), |iterator| vm.call_method(&iterator, "haschildren", []))
}

#[php("RecursiveIteratorIterator::callGetChildren(): ?RecursiveIterator", tentative)]
fn call_get_children(vm: &mut Vm, this: &Object) -> Res {
    let iterator = get_inner_iterator(vm, this)?;
    vm.call_method(&iterator, "getchildren", [])
}

#[php("RecursiveIteratorIterator::setMaxDepth(int $maxDepth = -1): void", tentative)]
fn set_max_depth(vm: &mut Vm, this: &Object, depth: i64) -> Res<()> {
    if depth < -1 {
        return Err(vm.value_error(1, "must be greater than or equal to -1"));
    }
    this.state::<Walk>().max_depth.set(depth.min(i32::MAX.into()).try_into().ok());
    Ok(())
}

#[php("RecursiveIteratorIterator::getMaxDepth(): int|false", tentative)]
fn get_max_depth(this: &Object) -> OrFalse<usize> {
    OrFalse(this.state::<Walk>().max_depth.get())
}
