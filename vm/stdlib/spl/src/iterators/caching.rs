//! `CachingIterator` and `RecursiveCachingIterator`, which run one element ahead.

use super::not_constructed;
use super::outer::{self, Kind, Outer, outer, start};
use hathi_runtime::prelude::*;
use std::cell::{Cell, RefCell};

const CALL_TOSTRING: i64 = 1;
const TOSTRING_USE_KEY: i64 = 2;
const TOSTRING_USE_CURRENT: i64 = 4;
const TOSTRING_USE_INNER: i64 = 8;
const ANY_TOSTRING: i64 = 15;
pub const CATCH_GET_CHILD: i64 = 16;
const FULL_CACHE: i64 = 256;

php_class!(
    "class CachingIterator extends IteratorIterator implements ArrayAccess, Countable, Stringable {
        const int CALL_TOSTRING = 1; const int CATCH_GET_CHILD = 16; const int TOSTRING_USE_KEY = 2;
        const int TOSTRING_USE_CURRENT = 4; const int TOSTRING_USE_INNER = 8; const int FULL_CACHE = 256;
    }"
);
php_class!("class RecursiveCachingIterator extends CachingIterator implements RecursiveIterator {}");

#[derive(Default)]
pub struct Caching {
    flags: Cell<i64>,
    cache: RefCell<Array>,
    text: RefCell<Str>,
    children: RefCell<Option<Object>>,
}

impl Caching {
    pub fn trace(&self, tracer: &mut Tracer) {
        tracer.array(&self.cache.borrow());
        self.children.borrow().iter().for_each(|children| tracer.object(children));
    }

    fn has(&self, flag: i64) -> bool {
        self.flags.get() & flag != 0
    }

    fn fetch_children(&self, vm: &mut Vm, outer: &Outer) -> Res<()> {
        if outer.call_inner(vm, "haschildren")?.is_truthy() {
            let (class, children) =
                (vm.builtin_class("RecursiveCachingIterator"), outer.call_inner(vm, "getchildren")?);
            self.children.replace(Some(vm.construct(class, [children, self.flags.get().into()])?));
        }
        Ok(())
    }
}

fn caching<'a>(vm: &mut Vm, this: &'a Object) -> Res<&'a Caching> {
    if let Kind::Caching(caching) = &outer(vm, this)?.kind { Ok(caching) } else { Err(not_constructed(vm)) }
}

fn checked_flags(vm: &mut Vm, position: usize, flags: i64) -> Res<i64> {
    let problem = "must contain only one of CachingIterator::CALL_TOSTRING, CachingIterator::TOSTRING_USE_KEY, \
        CachingIterator::TOSTRING_USE_CURRENT, or CachingIterator::TOSTRING_USE_INNER";
    if (flags & ANY_TOSTRING).count_ones() > 1 { Err(vm.value_error(position, problem)) } else { Ok(flags & 0xffff) }
}

#[php("CachingIterator::__construct(Iterator $iterator, int $flags = CachingIterator::CALL_TOSTRING)")]
fn construct(vm: &mut Vm, this: &Object, iterator: &Object, flags: i64) -> Res<()> {
    let flags = checked_flags(vm, 2, flags)?.into();
    start(vm, this, Some(iterator), Kind::Caching(Caching { flags, ..Caching::default() }))
}

#[php("RecursiveCachingIterator::__construct($iterator, int $flags = RecursiveCachingIterator::CALL_TOSTRING)")]
fn construct_recursive(vm: &mut Vm, this: &Object, iterator: &Value, flags: i64) -> Res<()> {
    match iterator.as_object().filter(|iterator| iterator.class().is_a_builtin("recursiveiterator")) {
        Some(iterator) => construct(vm, this, iterator, flags),
        None => Err(vm.wrong_type(1, "RecursiveIterator", iterator)),
    }
}

#[php("CachingIterator::rewind(): void", tentative)]
fn rewind(vm: &mut Vm, this: &Object) -> Res<()> {
    outer(vm, this)?.rewind(vm)?;
    caching(vm, this)?.cache.take();
    next(vm, this)
}

#[php("CachingIterator::valid(): bool", tentative)]
fn valid(vm: &mut Vm, this: &Object) -> Res<bool> {
    Ok(outer(vm, this)?.has_entry())
}

#[php("CachingIterator::next(): void", tentative)]
fn next(vm: &mut Vm, this: &Object) -> Res<()> {
    let (outer, caching) = (outer(vm, this)?, caching(vm, this)?);
    caching.text.take();
    caching.children.take();
    outer.fetch(vm)?;
    let Some((key, value)) = outer.key_and_value() else { return Ok(()) };
    if caching.has(FULL_CACHE) {
        let key = vm.to_key(&key)?;
        caching.cache.borrow_mut().set(&key, &value);
    }
    if this.class().is_a_builtin("recursivecachingiterator") {
        match caching.fetch_children(vm, outer) {
            Err(unwind) if caching.has(CATCH_GET_CHILD) => drop(vm.catch(unwind)?),
            result => result?,
        }
    }
    if caching.has(TOSTRING_USE_INNER | CALL_TOSTRING) {
        let source = if caching.has(TOSTRING_USE_INNER) { outer.inner().into() } else { value };
        caching.text.replace(vm.to_str(&source)?);
    }
    outer.step(vm)
}

#[php("CachingIterator::hasNext(): bool", tentative)]
fn has_next(vm: &mut Vm, this: &Object) -> Res<bool> {
    outer(vm, this)?.inner_valid(vm)
}

#[php("CachingIterator::__toString(): string")]
fn to_string(vm: &mut Vm, this: &Object) -> Res<Str> {
    let caching = caching(vm, this)?;
    let source = match caching.flags.get() & ANY_TOSTRING {
        0 => return Err(not_enabled(vm, this, "fetch string value")),
        TOSTRING_USE_KEY => outer::key(vm, this)?,
        TOSTRING_USE_CURRENT => outer::current(vm, this)?,
        _ => return Ok(caching.text.borrow().clone()),
    };
    vm.to_str(&source.into())
}

fn not_enabled(vm: &mut Vm, this: &Object, action: &str) -> Unwind {
    vm.throw(
        "BadMethodCallException",
        format_args!("{} does not {action} (see CachingIterator::__construct)", this.class()),
    )
}

#[php("CachingIterator::getFlags(): int", tentative)]
fn get_flags(vm: &mut Vm, this: &Object) -> Res<i64> {
    Ok(caching(vm, this)?.flags.get())
}

#[php("CachingIterator::setFlags(int $flags): void", tentative)]
fn set_flags(vm: &mut Vm, this: &Object, flags: i64) -> Res<()> {
    let (caching, flags) = (caching(vm, this)?, checked_flags(vm, 1, flags)?);
    for (flag, name) in [(CALL_TOSTRING, "CALL_TO_STRING"), (TOSTRING_USE_INNER, "TOSTRING_USE_INNER")] {
        if caching.has(flag) && flags & flag == 0 {
            return Err(vm.throw("InvalidArgumentException", format_args!("Unsetting flag {name} is not possible")));
        }
    }
    if !caching.has(FULL_CACHE) {
        caching.cache.take();
    }
    caching.flags.set(flags);
    Ok(())
}

fn cache<'a>(vm: &mut Vm, this: &'a Object) -> Res<&'a RefCell<Array>> {
    let caching = caching(vm, this)?;
    if caching.has(FULL_CACHE) { Ok(&caching.cache) } else { Err(not_enabled(vm, this, "use a full cache")) }
}

fn cache_key(vm: &mut Vm, key: &Value) -> Res<Str> {
    let is_text = match key.view() {
        View::Array(_) | View::Resource(_) => false,
        View::Object(object) => object.class().magic.to_string.is_some(),
        _ => true,
    };
    if is_text { vm.to_str(key) } else { Err(vm.wrong_type(1, "string", key)) }
}

#[php("CachingIterator::getCache(): array", tentative)]
fn get_cache(vm: &mut Vm, this: &Object) -> Res<Array> {
    Ok(cache(vm, this)?.borrow().clone())
}

#[php("CachingIterator::offsetGet($key): mixed", tentative)]
fn offset_get(vm: &mut Vm, this: &Object, key: &Value) -> Res {
    let key = cache_key(vm, key)?;
    let value = cache(vm, this)?.borrow().get(&key).map(Peek::owned);
    value.map_or_else(|| vm.warn(format_args!("Undefined array key \"{key}\"")).map(|()| Value::NULL), Ok)
}

#[php("CachingIterator::offsetSet($key, mixed $value): void", tentative)]
fn offset_set(vm: &mut Vm, this: &Object, key: &Value, value: &Value) -> Res<()> {
    let key = cache_key(vm, key)?;
    cache(vm, this).map(|cache| cache.borrow_mut().set(&key, value))
}

#[php("CachingIterator::offsetUnset($key): void", tentative)]
fn offset_unset(vm: &mut Vm, this: &Object, key: &Value) -> Res<()> {
    let key = cache_key(vm, key)?;
    cache(vm, this).map(|cache| drop(cache.borrow_mut().remove(&key)))
}

#[php("CachingIterator::offsetExists($key): bool", tentative)]
fn offset_exists(vm: &mut Vm, this: &Object, key: &Value) -> Res<bool> {
    let key = cache_key(vm, key)?;
    Ok(cache(vm, this)?.borrow().get(&key).is_some_and(|value| !value.is_null()))
}

#[php("CachingIterator::count(): int", tentative)]
fn count(vm: &mut Vm, this: &Object) -> Res<usize> {
    Ok(cache(vm, this)?.borrow().len())
}

#[php("RecursiveCachingIterator::hasChildren(): bool", tentative)]
fn has_children(vm: &mut Vm, this: &Object) -> Res<bool> {
    Ok(get_children(vm, this)?.is_some())
}

#[php("RecursiveCachingIterator::getChildren(): ?RecursiveCachingIterator", tentative)]
fn get_children(vm: &mut Vm, this: &Object) -> Res<Option<Object>> {
    Ok(caching(vm, this)?.children.borrow().clone())
}
