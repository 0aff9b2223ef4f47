//! What `parent::$property::get()` and `set()` call when the parent has no such hook.

use crate::builtin::registry::{Builtin, BuiltinFlags, Run};
use crate::prelude::*;

const fn accessor(name: &'static str, signature: &'static str, run: Run) -> Builtin {
    Builtin {
        class: "",
        name,
        signature,
        flags: BuiltinFlags::NAMED,
        accepts: &[],
        origin: (module_path!(), line!()),
        run,
    }
}

pub(crate) static GET: Builtin = accessor("get", "get(...$arguments): mixed", |vm, call| {
    let (name, access) = hooked_property(vm, call, 0)?;
    vm.read_property(call.this_object(), &name, access, false)
});

pub(crate) static SET: Builtin = accessor("set", "set(mixed $value = UNKNOWN, ...$extra): mixed", |vm, call| {
    let (name, access) = hooked_property(vm, call, 1)?;
    vm.write_property(call.this_object(), &name, call.argument(0).clone(), access)
});

/// Only a hook of the same property may make the call, and it is named `$property::get` or `$property::set`.
fn hooked_property(vm: &mut Vm, call: &Call, expected: usize) -> Res<(Str, Access)> {
    if let Some(name) = call.named.and_then(|named| named.keys().next()) {
        return Err(vm.error(format_args!("Unknown named parameter ${}", name.to_str())));
    }
    let hook = vm.user_frame().ok_or_else(|| vm.error("No hook is running"))?;
    let name = hook.function().name.name;
    let name = Str::new(name.get(1..name.len().saturating_sub("::get".len())).unwrap_or_default());
    let Some(parent) =
        hook.function().scope.and_then(|scope| scope.parent).filter(|_| call.arguments.len() != expected)
    else {
        return Ok((name, Access::of(hook)));
    };
    let (kind, plural, given) = (call.function.name, if expected == 1 { "" } else { "s" }, call.arguments.len());
    let problem =
        format_args!("{parent}::${name}::{kind}() expects exactly {expected} argument{plural}, {given} given");
    Err(vm.throw("ArgumentCountError", problem))
}
