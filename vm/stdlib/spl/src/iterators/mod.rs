//! The iterators that wrap other iterators.

mod append;
mod caching;
mod filter;
mod outer;
mod recursive;
mod regex;
mod tree;

use hathi_runtime::prelude::*;

php_class!(
    "interface RecursiveIterator extends Iterator { function hasChildren(): bool; function getChildren(): ?RecursiveIterator; }"
);
php_class!("interface OuterIterator extends Iterator { function getInnerIterator(): ?Iterator; }");
php_class!("interface SeekableIterator extends Iterator { function seek(int $offset): void; }");
php_class!("class EmptyIterator implements Iterator {}");

#[php("EmptyIterator::current(): never", tentative)]
fn current(vm: &mut Vm) -> Res<()> {
    Err(vm.throw("BadMethodCallException", "Accessing the value of an EmptyIterator"))
}

#[php("EmptyIterator::key(): never", tentative)]
fn key(vm: &mut Vm) -> Res<()> {
    Err(vm.throw("BadMethodCallException", "Accessing the key of an EmptyIterator"))
}

#[php("EmptyIterator::next(): void", tentative)]
#[php("EmptyIterator::rewind(): void", tentative)]
#[php("NoRewindIterator::rewind(): void", tentative)]
#[php("RecursiveIteratorIterator::beginIteration(): void", tentative)]
#[php("RecursiveIteratorIterator::endIteration(): void", tentative)]
#[php("RecursiveIteratorIterator::beginChildren(): void", tentative)]
#[php("RecursiveIteratorIterator::endChildren(): void", tentative)]
#[php("RecursiveIteratorIterator::nextElement(): void", tentative)]
fn do_nothing() {}

#[php("EmptyIterator::valid(): false", tentative)]
fn valid() -> bool {
    false
}

fn not_constructed(vm: &mut Vm) -> Unwind {
    vm.error("The object is in an invalid state as the parent constructor was not called")
}
