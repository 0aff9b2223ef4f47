//! The functions of OPcache that are about the JIT.

use hathi_runtime::prelude::*;

#[php("opcache_get_status(bool $include_scripts = true): array|false")]
fn opcache_get_status(vm: &mut Vm, _include_scripts: bool) -> Array {
    let (is_on, (budget, used)) = (vm.code_memory().is_some(), vm.code_memory().unwrap_or_default());
    let jit = Array::from_pairs::<_, Value>([
        ("enabled", is_on.into()),
        ("on", is_on.into()),
        ("buffer_size", budget.into()),
        ("buffer_free", budget.saturating_sub(used).into()),
    ]);
    Array::from_pairs::<_, Value>([("opcache_enabled", true.into()), ("jit", jit.into())])
}

#[php("opcache_jit_blacklist(Closure $closure): void")]
fn opcache_jit_blacklist(vm: &mut Vm, closure: &Object) {
    closure.closure_function().into_iter().for_each(|function| vm.blacklist(function));
}
