//! Sorting the elements, by way of the array functions of the same names.

use super::backing::{self, state};
use hathi_runtime::prelude::*;

#[php("ArrayObject::asort(int $flags = SORT_REGULAR): true", tentative)]
#[php("ArrayObject::ksort(int $flags = SORT_REGULAR): true", tentative)]
#[php("ArrayObject::uasort(callable $callback): true", tentative)]
#[php("ArrayObject::uksort(callable $callback): true", tentative)]
#[php("ArrayObject::natsort(): true", tentative)]
#[php("ArrayObject::natcasesort(): true", tentative)]
#[php("ArrayIterator::asort(int $flags = SORT_REGULAR): true", tentative)]
#[php("ArrayIterator::ksort(int $flags = SORT_REGULAR): true", tentative)]
#[php("ArrayIterator::uasort(callable $callback): true", tentative)]
#[php("ArrayIterator::uksort(callable $callback): true", tentative)]
#[php("ArrayIterator::natsort(): true", tentative)]
#[php("ArrayIterator::natcasesort(): true", tentative)]
fn sort(vm: &mut Vm, call: &Call, this: &Object) -> Res<bool> {
    let name = call.function.name.to_string();
    if vm.find_function(name.as_bytes()).is_none() {
        return Err(vm.error(format_args!("Cannot call method {name} when function {name} is disabled")));
    }
    let array = Ref::new(backing::to_array(vm, this)?.into());
    let arguments = std::iter::once(Value::from(&array)).chain(call.arguments.iter().cloned());
    let was_sorting = state(this).is_sorting.replace(true);
    let result = vm.call_function(&name, arguments);
    state(this).is_sorting.set(was_sorting);
    result?;
    array.get().as_array().map_or(Ok(()), |sorted| backing::reorder(vm, this, sorted))?;
    Ok(true)
}
