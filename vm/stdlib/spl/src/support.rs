//! What several of the classes need.

use hathi_runtime::Charge;
use hathi_runtime::ops::unmangle;
use hathi_runtime::prelude::*;

/// The object's properties, followed by state that is shown as private properties of `class`.
pub fn debug_info<const N: usize>(vm: &mut Vm, object: &Object, class: &str, state: [(&str, Value); N]) -> Res<Array> {
    let mut table = vm.property_table(object)?;
    add_private(&mut table, class, state);
    Ok(table)
}

pub fn add_private<const N: usize>(table: &mut Array, class: &str, state: [(&str, Value); N]) {
    for (name, value) in state {
        table.set(&Str::concat(&[b"\0", class.as_bytes(), b"\0", name.as_bytes()]), value);
    }
}

/// The object's properties as `__serialize()` lists them.
pub fn saved_properties(vm: &mut Vm, object: &Object) -> Res<Array> {
    let table = vm.property_table(object)?;
    Ok(Array::from_pairs(
        table
            .iter_with_refs()
            .map(|(key, value)| (Value::from(key), value.owned()))
            .collect::<Vec<_>>()
            .iter()
            .map(|(key, value)| (key, value)),
    ))
}

/// Restores properties from their mangled names.
pub fn load_properties(vm: &mut Vm, object: &Object, properties: &Array) -> Res<()> {
    for (key, value) in properties.iter() {
        let mangled = key.to_str();
        let (owner, name) = unmangle(&mangled);
        let scope = owner.and_then(|owner| vm.find_class(owner)).unwrap_or(object.class());
        if scope.properties.contains_key(name) {
            vm.write_property(object, &Str::new(name), value.owned(), Access::from_scope(Some(scope)))?;
        } else {
            vm.check_dynamic_property(object, &Str::new(name))?;
            object.set_dynamic(&mangled, value);
        }
    }
    Ok(())
}

/// The method with a lower-case name, if a script overrides it.
#[inline]
pub fn overridden(object: &Object, key: &str) -> Option<&'static Function> {
    let class = object.class();
    if class.is_builtin { None } else { class.method(key).filter(|method| method.builtin.is_none()) }
}

/// Obeys the memory limit before a full buffer of values doubles.
#[inline(always)]
pub fn reserve_next<T>(vm: &mut Vm, charge: &Charge, len: usize, capacity: usize) -> Res<()> {
    let bytes = capacity * size_of::<T>();
    if len < capacity { Ok(()) } else { vm.reserve(bytes).map(|()| charge.set(2 * bytes)) }
}
