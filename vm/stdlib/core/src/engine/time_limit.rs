//! `max_execution_time`. As on PHP, it counts processor time, so waiting is free.
#![allow(unsafe_code)]

use hathi_runtime::number::string_to_int;
use hathi_runtime::prelude::*;
use hathi_runtime::{Interrupter, Stop};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

/// Dropping it ends the watching thread.
#[derive(Default)]
struct Timer(Option<(Sender<()>, JoinHandle<()>)>);

impl Drop for Timer {
    fn drop(&mut self) {
        if let Some((alive, thread)) = self.0.take() {
            drop(alive);
            _ = thread.join();
        }
    }
}

#[cfg(target_os = "linux")]
fn clock_of_this_thread() -> libc::clockid_t {
    let mut clock = libc::CLOCK_PROCESS_CPUTIME_ID;
    // SAFETY: the thread is our own, and the result goes to a local.
    unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
    clock
}

#[cfg(not(target_os = "linux"))]
fn clock_of_this_thread() -> libc::clockid_t {
    libc::CLOCK_PROCESS_CPUTIME_ID
}

fn read(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the result goes to a local.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn watch(clock: libc::clockid_t, deadline: Duration, alive: &Receiver<()>, interrupter: &Interrupter) {
    while let Some(left) = deadline.checked_sub(read(clock)) {
        if alive.recv_timeout(left.max(Duration::from_millis(5))) != Err(RecvTimeoutError::Timeout) {
            return;
        }
    }
    interrupter.stop(Stop::TimedOut);
}

php_ini!("max_execution_time" = Some("0"), |vm, value| {
    *vm.local() = Timer::default();
    let seconds @ 1..=999_999_999 = string_to_int(value) else { return Ok(true) };
    let (clock, interrupter, (sender, alive)) = (clock_of_this_thread(), vm.interrupter(), channel());
    let deadline = read(clock) + Duration::from_secs(seconds as u64);
    let thread =
        std::thread::Builder::new().stack_size(64 << 10).spawn(move || watch(clock, deadline, &alive, &interrupter));
    Ok(thread.map(|thread| vm.local::<Timer>().0 = Some((sender, thread))).is_ok())
});

#[php("set_time_limit(int $seconds): bool")]
fn set_time_limit(vm: &mut Vm, seconds: i64) -> Res<bool> {
    vm.set_ini(b"max_execution_time", Str::from_int(seconds))
}
