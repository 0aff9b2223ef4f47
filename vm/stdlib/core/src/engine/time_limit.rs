//! `max_execution_time`. As on PHP, it counts processor time, so waiting is free.

use hathi_runtime::number::string_to_int;
use hathi_runtime::prelude::*;
use std::time::Duration;

php_ini!("max_execution_time" = Some("0"), |vm, value| {
    let seconds = Some(string_to_int(value)).filter(|seconds| (1..=999_999_999).contains(seconds));
    vm.limit_processor_time(seconds.map(|seconds| Duration::from_secs(seconds as u64))).map(|()| true)
});

#[php("set_time_limit(int $seconds): bool")]
fn set_time_limit(vm: &mut Vm, seconds: i64) -> Res<bool> {
    vm.set_ini(b"max_execution_time", Str::from_int(seconds))
}
