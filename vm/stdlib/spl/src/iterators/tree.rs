//! `RecursiveTreeIterator`, which draws a tree in text.

use super::recursive::{self, Walk, walk};
use hathi_runtime::prelude::*;

const BYPASS_CURRENT: i64 = 4;
const BYPASS_KEY: i64 = 8;
const LEFT: usize = 0;
const MID_HAS_NEXT: usize = 1;
const END_HAS_NEXT: usize = 3;
const RIGHT: usize = 5;

php_class!(
    "class RecursiveTreeIterator extends RecursiveIteratorIterator {
        const int BYPASS_CURRENT = 4; const int BYPASS_KEY = 8; const int PREFIX_LEFT = 0; const int PREFIX_MID_HAS_NEXT = 1;
        const int PREFIX_MID_LAST = 2; const int PREFIX_END_HAS_NEXT = 3; const int PREFIX_END_LAST = 4; const int PREFIX_RIGHT = 5;
    }"
);

#[derive(Clone)]
pub struct Decoration {
    prefix: [Str; 6],
    postfix: Str,
}

impl Default for Decoration {
    fn default() -> Self {
        Self { prefix: ["", "| ", "  ", "|-", "\\-", ""].map(Str::new), postfix: Str::default() }
    }
}

#[php(
    "RecursiveTreeIterator::__construct($iterator, int $flags = self::BYPASS_KEY, int $cachingIteratorFlags = CachingIterator::CATCH_GET_CHILD, int $mode = self::SELF_FIRST)"
)]
fn construct(vm: &mut Vm, this: &Object, iterator: &Value, flags: i64, caching_flags: i64, mode: i64) -> Res<()> {
    let iterator = iterator.as_object().ok_or_else(|| vm.wrong_type(1, "object", iterator))?;
    let (class, iterator) = (vm.builtin_class("RecursiveCachingIterator"), recursive::unwrap_aggregate(vm, iterator)?);
    let caching = vm.construct(class, [iterator.into(), caching_flags.into()])?;
    recursive::construct(vm, this, &caching, mode, flags)
}

fn decorate(vm: &mut Vm, this: &Object, text: &Str) -> Res {
    Ok(Str::concat(&[&get_prefix(vm, this)?, text, &get_postfix(vm, this)?]).into())
}

#[php("RecursiveTreeIterator::key(): mixed", tentative)]
fn key(vm: &mut Vm, this: &Object) -> Res {
    let key = recursive::key(vm, this)?;
    if walk(vm, this)?.flags.get() & BYPASS_KEY != 0 {
        return Ok(key);
    }
    let text = vm.to_str(&key)?;
    decorate(vm, this, &text)
}

#[php("RecursiveTreeIterator::current(): mixed", tentative)]
fn current(vm: &mut Vm, this: &Object) -> Res {
    if walk(vm, this)?.flags.get() & BYPASS_CURRENT != 0 {
        return recursive::current(vm, this);
    }
    let text = get_entry(vm, this)?;
    decorate(vm, this, &text)
}

#[php("RecursiveTreeIterator::getPrefix(): string", tentative)]
fn get_prefix(vm: &mut Vm, this: &Object) -> Res<Str> {
    let walk = walk(vm, this)?;
    let parts = walk.decoration.borrow().prefix.clone();
    let mut prefix = parts[LEFT].clone();
    for (depth, iterator) in (0..).map_while(|depth| Some((depth, walk.level(depth)?))) {
        let is_last = !vm.call_method(&iterator, "hasnext", [])?.is_truthy();
        prefix.push(&parts[if depth < walk.depth() { MID_HAS_NEXT } else { END_HAS_NEXT } + usize::from(is_last)]);
    }
    prefix.push(&parts[RIGHT]);
    Ok(prefix)
}

#[php("RecursiveTreeIterator::setPostfix(string $postfix): void", tentative)]
fn set_postfix(this: &Object, postfix: &Str) {
    this.state::<Walk>().decoration.borrow_mut().postfix = postfix.clone();
}

#[php("RecursiveTreeIterator::setPrefixPart(int $part, string $value): void", tentative)]
fn set_prefix_part(vm: &mut Vm, this: &Object, part: i64, value: &Str) -> Res<()> {
    if part as usize > RIGHT {
        return Err(vm.value_error(1, "must be a RecursiveTreeIterator::PREFIX_* constant"));
    }
    this.state::<Walk>().decoration.borrow_mut().prefix[part as usize] = value.clone();
    Ok(())
}

#[php("RecursiveTreeIterator::getEntry(): string", tentative)]
fn get_entry(vm: &mut Vm, this: &Object) -> Res<Str> {
    let value = recursive::current(vm, this)?;
    if value.as_array().is_some() { Ok(Str::new("Array")) } else { vm.to_str(&value) }
}

#[php("RecursiveTreeIterator::getPostfix(): string", tentative)]
fn get_postfix(vm: &mut Vm, this: &Object) -> Res<Str> {
    Ok(walk(vm, this)?.decoration.borrow().postfix.clone())
}
