//! PHP's array and math functions.

mod build;
mod callbacks;
mod cursor;
mod edit;
mod hybrid_sort;
mod math;
mod merge;
mod radix;
mod range;
mod reshape;
pub mod round;
mod scope;
mod search;
mod sets;
pub mod sort;
mod totals;

use hathi_runtime::prelude::*;

php_extension!("standard");

/// The most elements that an array may have.
const MAX_ELEMENTS: i64 = 1 << 30;

/// An argument that the signature cannot check, being variadic. `index` counts from zero.
#[inline]
fn array_argument<'a>(vm: &mut Vm, index: usize, value: &'a Value) -> Res<&'a Array> {
    value.plain().as_array().ok_or_else(|| vm.wrong_type(index + 1, "array", value))
}

/// The array in a parameter by reference that the signature has checked.
#[inline]
fn array_in(reference: &Ref) -> Array {
    reference.value().as_array().cloned().unwrap_or_default()
}

#[inline]
fn push_checked(vm: &mut Vm, array: &mut Array, value: Value) -> Res<()> {
    if array.push(value) {
        Ok(())
    } else {
        Err(vm.error("Cannot add element to the array as the next element is already occupied"))
    }
}

/// An empty array with room for as many elements as `model` has, under similar keys.
#[inline]
fn shaped_like(model: &Array) -> Array {
    if model.is_packed() { Array::with_capacity(model.len()) } else { Array::map_with_capacity(model.len()) }
}

/// The arrays that a recursive walk is inside. Only a reference can lead back to one of them.
#[derive(Default)]
struct Ancestors(Vec<usize>);

impl Ancestors {
    fn is_cycle(&self, element: &Value) -> bool {
        element.as_reference().and_then(|cell| cell.value().as_array()).is_some_and(|to| self.0.contains(&to.address()))
    }

    fn inside<T>(&mut self, array: &Array, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.0.push(array.address());
        let result = walk(self);
        self.0.pop();
        result
    }
}
