//! `FilterIterator` and its subclasses, apart from the regular expressions.

use super::outer::{Kind, Outer, outer, start};
use hathi_runtime::prelude::*;

php_class!("abstract class FilterIterator extends IteratorIterator { abstract public function accept(): bool; }");
php_class!("class CallbackFilterIterator extends FilterIterator {}");
php_class!("class RecursiveCallbackFilterIterator extends CallbackFilterIterator implements RecursiveIterator {}");
php_class!("abstract class RecursiveFilterIterator extends FilterIterator implements RecursiveIterator {}");
php_class!("class ParentIterator extends RecursiveFilterIterator {}");

fn skip_rejected(vm: &mut Vm, this: &Object, outer: &Outer) -> Res<()> {
    while outer.fetch(vm)? && !vm.call_method(this, "accept", [])?.is_truthy() {
        outer.step(vm)?;
    }
    Ok(())
}

#[php("FilterIterator::rewind(): void", tentative)]
fn rewind(vm: &mut Vm, this: &Object) -> Res<()> {
    let outer = outer(vm, this)?;
    outer.rewind(vm)?;
    skip_rejected(vm, this, outer)
}

#[php("FilterIterator::next(): void", tentative)]
fn next(vm: &mut Vm, this: &Object) -> Res<()> {
    let outer = outer(vm, this)?;
    outer.next(vm)?;
    skip_rejected(vm, this, outer)
}

#[php("CallbackFilterIterator::__construct(Iterator $iterator, callable $callback)")]
#[php("RecursiveCallbackFilterIterator::__construct(RecursiveIterator $iterator, callable $callback)")]
fn construct(vm: &mut Vm, this: &Object, iterator: &Object, callback: &Value) -> Res<()> {
    let callable = vm.callback(2, callback)?;
    start(vm, this, Some(iterator), Kind::Callback(callable, callback.clone()))
}

#[php("CallbackFilterIterator::accept(): bool", tentative)]
fn accept(vm: &mut Vm, this: &Object) -> Res {
    let outer = outer(vm, this)?;
    let (Kind::Callback(callback, _), Some((key, value))) = (&outer.kind, outer.key_and_value()) else {
        return Ok(Value::FALSE);
    };
    vm.call(callback, [value, key, outer.inner().into()])
}

#[php("RecursiveFilterIterator::hasChildren(): bool", tentative)]
#[php("RecursiveCallbackFilterIterator::hasChildren(): bool", tentative)]
#[php("RecursiveRegexIterator::hasChildren(): bool", tentative)]
#[php("ParentIterator::accept(): bool", tentative)]
fn has_children(vm: &mut Vm, this: &Object) -> Res {
    outer(vm, this)?.call_inner(vm, "haschildren")
}

#[php("RecursiveFilterIterator::getChildren(): ?RecursiveFilterIterator", tentative)]
#[php("RecursiveCallbackFilterIterator::getChildren(): RecursiveCallbackFilterIterator", tentative)]
#[php("RecursiveRegexIterator::getChildren(): RecursiveRegexIterator", tentative)]
fn get_children(vm: &mut Vm, this: &Object) -> Res<Object> {
    let outer = outer(vm, this)?;
    let mut arguments = vec![outer.call_inner(vm, "getchildren")?];
    match &outer.kind {
        Kind::Callback(_, callback) => arguments.push(callback.clone()),
        Kind::Regex(regex) => arguments.extend(regex.arguments()),
        _ => {}
    }
    vm.construct(this.class(), arguments)
}
