//! What `parent::$property::get()` and `set()` call when the parent has no such hook.

use crate::builtin::registry::{Builtin, BuiltinFlags, Run};
use crate::prelude::*;

const fn accessor(name: &'static str, signature: &'static str, run: Run) -> Builtin {
    Builtin {
        class: "",
        name,
        signature,
        flags: BuiltinFlags::empty(),
        accepts: &[],
        origin: (module_path!(), line!()),
        run,
    }
}

pub(crate) static GET: Builtin = accessor("get", "get(): mixed", |vm, call| {
    let (name, access) = hooked_property(vm)?;
    vm.read_property(call.this_object(), &name, access, false)
});

pub(crate) static SET: Builtin = accessor("set", "set(mixed $value): mixed", |vm, call| {
    let (name, access) = hooked_property(vm)?;
    vm.write_property(call.this_object(), &name, call.argument(0).clone(), access)
});

/// Only a hook of the same property may make the call, and it is named `$property::get` or `$property::set`.
fn hooked_property(vm: &mut Vm) -> Res<(Str, Access)> {
    let hook = vm.user_frame().ok_or_else(|| vm.error("No hook is running"))?;
    let name = hook.function().name.name;
    Ok((Str::new(name.get(1..name.len().saturating_sub("::get".len())).unwrap_or_default()), Access::of(hook)))
}
