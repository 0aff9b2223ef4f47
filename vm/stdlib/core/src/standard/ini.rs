//! Reading and changing settings.

use hathi_runtime::builtin::registry;
use hathi_runtime::prelude::*;
use hathi_runtime::vm::check_quantity;

#[php("ini_get(string $option): string|false", pure)]
fn ini_get(vm: &mut Vm, name: &Str) -> OrFalse<Str> {
    OrFalse(vm.setting_named(name))
}

#[php("ini_set(string $option, string|int|float|bool|null $value): string|false", unchecked)]
#[php("ini_alter(string $option, string|int|float|bool|null $value): string|false", unchecked)]
fn ini_set(vm: &mut Vm, name: &Str, value: &Value) -> Res<OrFalse<Str>> {
    if value.tag() > Tag::Str {
        return Err(vm.argument_error("TypeError", 2, "must be of type string|int|float|bool|null"));
    }
    let (old, value) = (ini_get(vm, name), vm.to_str(value)?);
    Ok(if vm.set_ini(name, value)? { old } else { OrFalse(None) })
}

#[php("ini_restore(string $option): void")]
fn ini_restore(vm: &mut Vm, name: &[u8]) -> Res<()> {
    vm.restore_ini(name)
}

#[php("ini_get_all(?string $extension = null, bool $details = true): array|false")]
fn ini_get_all(vm: &mut Vm, extension: Option<&Str>, details: bool) -> Res {
    let wanted = extension.and_then(|name| registry::extension(name));
    if let Some(name) = extension.filter(|_| wanted.is_none()) {
        return vm
            .complain(Level::Warning, format_args!("Extension \"{name}\" cannot be found"))
            .map(|()| Value::FALSE);
    }
    let mut settings: Vec<_> = registry::SETTINGS.iter().collect();
    settings.retain(|setting| {
        wanted.is_none_or(|wanted| wanted == "Core" || registry::extension_of(setting.module) == wanted)
    });
    settings.sort_by_key(|setting| setting.name.to_ascii_lowercase());
    let describe = |setting: &registry::Setting| {
        let local = Value::from(vm.ini(setting.name));
        if !details {
            return local;
        }
        let (global, access) = (vm.initial_ini(setting).into(), if setting.is_fixed { 4 } else { 7 });
        Array::from_pairs([("global_value", global), ("local_value", local), ("access", access.into())]).into()
    };
    Ok(Array::from_pairs(settings.into_iter().map(|setting| (setting.name, describe(setting)))).into())
}

#[php("get_cfg_var(string $option): string|array|false")]
fn get_cfg_var(vm: &mut Vm, name: &[u8]) -> OrFalse<Str> {
    OrFalse(vm.configured_ini(name))
}

#[php("ini_parse_quantity(string $shorthand): int")]
fn ini_parse_quantity(vm: &mut Vm, text: &[u8]) -> Res<i64> {
    let (quantity, problem) = check_quantity(text);
    problem.map_or(Ok(()), |problem| vm.warn(problem)).map(|()| quantity)
}
