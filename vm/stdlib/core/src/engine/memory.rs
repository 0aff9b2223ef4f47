//! Memory use and the cycle collector.

use hathi_runtime::prelude::*;
use hathi_runtime::vm::parse_flag;

php_ini!("zend.enable_gc" = Some("1"), |vm, value| {
    *vm.collects_cycles() = parse_flag(value);
    Ok(true)
});

/// Free blocks stay with the heap until the request ends, so only what the VM itself keeps is given back.
#[php("gc_mem_caches(): int")]
fn gc_mem_caches(vm: &mut Vm) -> usize {
    let before = vm.memory_used();
    vm.release_caches();
    before - vm.memory_used()
}

#[php("gc_collect_cycles(): int")]
fn gc_collect_cycles(vm: &mut Vm) -> Res<usize> {
    vm.collect_cycles()
}

#[php("gc_enabled(): bool")]
fn gc_enabled(vm: &mut Vm) -> bool {
    *vm.collects_cycles()
}

#[php("gc_enable(): void")]
fn gc_enable(vm: &mut Vm) -> Res<()> {
    vm.set_ini(b"zend.enable_gc", Str::new("1")).map(drop)
}

#[php("gc_disable(): void")]
fn gc_disable(vm: &mut Vm) -> Res<()> {
    vm.set_ini(b"zend.enable_gc", Str::new("0")).map(drop)
}

/// The collector keeps no buffer of roots, and does not time destructors and freeing apart from the rest.
#[php("gc_status(): array")]
fn gc_status(vm: &mut Vm) -> Array {
    let status = vm.collector_status();
    Array::from_pairs::<_, Value>([
        ("running", status.running.into()),
        ("protected", false.into()),
        ("full", false.into()),
        ("runs", status.runs.into()),
        ("collected", status.collected.into()),
        ("threshold", status.at_objects.into()),
        ("buffer_size", 0.into()),
        ("roots", 0.into()),
        ("application_time", status.started.elapsed().as_secs_f64().into()),
        ("collector_time", status.spent.as_secs_f64().into()),
        ("destructor_time", 0.0.into()),
        ("free_time", 0.0.into()),
    ])
}

#[php("memory_get_usage(bool $real_usage = false): int")]
fn memory_get_usage(vm: &mut Vm, real: bool) -> usize {
    if real { vm.memory_footprint() } else { vm.memory_used() }
}

#[php("memory_get_peak_usage(bool $real_usage = false): int")]
fn memory_get_peak_usage(vm: &mut Vm, real: bool) -> usize {
    memory_get_usage(vm, real).max(*vm.memory_peak())
}

#[php("memory_reset_peak_usage(): void")]
fn memory_reset_peak_usage(vm: &mut Vm) {
    *vm.memory_peak() = 0;
}
