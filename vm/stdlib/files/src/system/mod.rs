//! Processes, the environment, clocks, and waiting in a way that lets the request be stopped.

mod clock;
mod environment;
mod options;
mod process;
mod services;
mod shell;

pub use environment::creation_mode;

use hathi_runtime::prelude::*;
use nix::poll::{PollFd, PollFlags, poll};
use std::cell::RefCell;
use std::os::fd::BorrowedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::Child;
use std::time::{Duration, Instant};

/// The longest that a wait goes without obeying the VM's limits.
const SLICE: Duration = Duration::from_millis(20);

/// Calls `wait` with short durations until it gives true or the time is up.
fn wait_in_slices(vm: &mut Vm, timeout: Option<Duration>, mut wait: impl FnMut(Duration) -> bool) -> Res<()> {
    vm.output.flush();
    let start = Instant::now();
    loop {
        let left = timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(start.elapsed()));
        if wait(left.min(SLICE)) || left <= SLICE {
            return Ok(());
        }
        vm.poll()?;
    }
}

pub fn sleep(vm: &mut Vm, duration: Duration) -> Res<()> {
    wait_in_slices(vm, Some(duration), |slice| {
        std::thread::sleep(slice);
        false
    })
}

pub fn poll_until(vm: &mut Vm, descriptors: &mut [PollFd], timeout: Option<Duration>) -> Res<()> {
    wait_in_slices(vm, timeout, |slice| {
        poll(descriptors, slice.as_micros().div_ceil(1000) as u16).is_ok_and(|ready| ready > 0)
    })
}

pub fn wait_for(vm: &mut Vm, descriptor: BorrowedFd, event: PollFlags) -> Res<()> {
    poll_until(vm, &mut [PollFd::new(descriptor, event)], None)
}

/// Ever longer sleeps between tries of something that cannot be polled.
#[derive(Default)]
pub struct Pause(Duration);

impl Pause {
    pub fn take(&mut self, vm: &mut Vm) -> Res<()> {
        self.0 = (self.0 * 5 / 4).clamp(Duration::from_micros(50), SLICE);
        sleep(vm, self.0).and_then(|()| vm.poll())
    }
}

/// The exit code, or else the raw status.
pub fn wait_for_exit(vm: &mut Vm, child: &RefCell<Child>) -> Res<i64> {
    let mut pause = Pause::default();
    loop {
        let status = child.borrow_mut().try_wait();
        match status {
            Ok(Some(status)) => return Ok(status.code().unwrap_or(status.into_raw()).into()),
            Ok(None) => pause.take(vm)?,
            Err(_) => return Ok(-1),
        }
    }
}
