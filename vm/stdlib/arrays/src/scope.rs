//! Moving variables between an array and the caller's scope.

use crate::Ancestors;
use hathi_runtime::prelude::*;

php_constants! {
    EXTR_OVERWRITE: i64 = 0;
    EXTR_SKIP: i64 = 1;
    EXTR_PREFIX_SAME: i64 = 2;
    EXTR_PREFIX_ALL: i64 = 3;
    EXTR_PREFIX_INVALID: i64 = 4;
    EXTR_PREFIX_IF_EXISTS: i64 = 5;
    EXTR_IF_EXISTS: i64 = 6;
    EXTR_REFS: i64 = 256;
}

fn is_identifier(name: &[u8]) -> bool {
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80)
}

/// The variable that a key is extracted to, if any.
fn variable_for(vm: &mut Vm, key: Key, mode: i64, prefix: &[u8]) -> Option<Str> {
    let name = key.to_str();
    let is_this = name.bytes() == b"this";
    let mut exists = || !vm.caller_variable(&name).is_undef();
    let is_prefixed = match mode {
        EXTR_PREFIX_INVALID => is_this || !is_identifier(&name),
        _ if name.is_empty() => return None,
        EXTR_PREFIX_ALL => true,
        _ if matches!(key, Key::Int(_)) => return None,
        EXTR_SKIP if is_this || exists() => return None,
        EXTR_IF_EXISTS | EXTR_PREFIX_IF_EXISTS if !exists() => return None,
        EXTR_PREFIX_SAME => is_this || exists(),
        _ => mode == EXTR_PREFIX_IF_EXISTS,
    };
    Some(if is_prefixed { Str::concat(&[prefix, b"_", &name]) } else { name }).filter(|name| is_identifier(name))
}

#[php(r#"extract(array &$array, int $flags = EXTR_OVERWRITE, string $prefix = ""): int"#, prefer_ref, scoped)]
fn extract(vm: &mut Vm, call: &Call, source: &Value, flags: i64, prefix: &[u8]) -> Res<usize> {
    vm.check_called_by_name()?;
    let mode = flags & !EXTR_REFS;
    if !(EXTR_OVERWRITE..=EXTR_IF_EXISTS).contains(&mode) {
        return Err(vm.value_error(2, "must be a valid extract type"));
    }
    if (EXTR_PREFIX_SAME..=EXTR_PREFIX_IF_EXISTS).contains(&mode) && call.arguments.len() < 3 {
        return Err(vm.value_error(3, "is required when using this extract type"));
    }
    if !prefix.is_empty() && !is_identifier(prefix) {
        return Err(vm.value_error(3, "must be a valid identifier"));
    }
    let source = source.clone().make_ref();
    let entry = |array: &mut Array, position| {
        let value = array.value_at(position)?.plain().owned();
        let value = if flags & EXTR_REFS == 0 { value } else { array.slot_at(position).make_ref().into() };
        Some((Value::from(array.key_at(position)), value))
    };
    let entries =
        source.with_array(|array| (0..array.end()).filter_map(|position| entry(array, position)).collect::<Vec<_>>());
    let mut count = 0;
    for (key, value) in entries.unwrap_or_default() {
        let Some(name) = Key::of_value(&key).and_then(|key| variable_for(vm, key, mode, prefix)) else { continue };
        if name.bytes() == b"this" {
            return Err(vm.error("Cannot re-assign $this"));
        }
        count += 1;
        match vm.caller_variable(&name).as_reference().cloned() {
            _ if name.bytes() == b"GLOBALS" => {}
            Some(reference) if flags & EXTR_REFS == 0 => vm.assign_ref(&reference, value)?,
            _ => drop(vm.caller_variable(&name).replace(value)),
        }
    }
    Ok(count)
}

fn gather(vm: &mut Vm, result: &mut Array, names: &Value, position: usize, ancestors: &mut Ancestors) -> Res<()> {
    if ancestors.is_cycle(names) {
        return Err(vm.error("Recursion detected"));
    }
    match names.plain().clone().view() {
        View::Str(name) if name.bytes() == b"this" => {
            if let Some(this) = vm.user_frame().and_then(|frame| frame.this().as_object()) {
                result.set(name, this);
            }
        }
        View::Str(name) => match vm.user_frame().map_or(Value::UNDEF, |frame| vm.read_variable(frame, name)) {
            value if value.is_undef() => vm.complain(Level::Warning, format_args!("Undefined variable ${name}"))?,
            value => result.set(name, value),
        },
        View::Array(list) => {
            vm.check_stack()?;
            ancestors.inside(list, |ancestors| {
                list.values_with_refs().try_for_each(|names| gather(vm, result, &names, position, ancestors))
            })?;
        }
        _ => {
            let given = names.given_name();
            let message = format_args!("Argument #{position} must be string or array of strings, {given} given");
            vm.complain(Level::Warning, message)?;
        }
    }
    Ok(())
}

#[php("compact($var_name, ...$var_names): array", scoped)]
fn compact(vm: &mut Vm, names: Arguments) -> Res<Array> {
    vm.check_called_by_name()?;
    let mut result = Array::map_with_capacity(names.len());
    (1..)
        .zip(names)
        .try_for_each(|(position, names)| gather(vm, &mut result, names, position, &mut Ancestors::default()))?;
    Ok(result)
}
