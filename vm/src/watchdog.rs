//! One thread for each engine that stops the requests which run out of time.
//!
//! It sleeps until the earliest deadline that it has seen. A request wakes it only for an earlier one, so a stream of
//! short requests costs no system call.

use hathi_runtime::{Interrupter, Stop};
use parking_lot::{Condvar, Mutex};
use std::io;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// The time that shutdown functions get after a timeout.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Watchdog(Arc<(Mutex<State>, Condvar)>);

#[derive(Default)]
struct State {
    alarms: Vec<Alarm>,
    wakes_at: Option<Instant>,
    /// Started by the first alarm, and taken to make it end.
    thread: Option<JoinHandle<()>>,
}

struct Alarm {
    request: Interrupter,
    at: Instant,
    reason: Stop,
}

/// Dropping it takes the alarm back.
pub(crate) struct Watched<'a>(&'a Watchdog, Interrupter);

impl Watchdog {
    pub fn watch(&self, request: Interrupter, limit: Duration) -> io::Result<Watched<'_>> {
        let Some(at) = Instant::now().checked_add(limit) else { return Ok(Watched(self, request)) };
        let mut state = self.0.0.lock();
        if state.thread.is_none() {
            let shared = self.0.clone();
            let thread = std::thread::Builder::new().name("hathi-watchdog".into());
            state.thread = Some(thread.spawn(move || keep_watch(&shared.0, &shared.1))?);
        }
        state.alarms.push(Alarm { request: request.clone(), at, reason: Stop::PastDeadline(limit) });
        if state.wakes_at.is_none_or(|planned| at < planned) {
            state.wakes_at = Some(at);
            self.0.1.notify_one();
        }
        Ok(Watched(self, request))
    }
}

fn keep_watch(state: &Mutex<State>, changed: &Condvar) {
    let mut state = state.lock();
    while state.thread.is_some() {
        let now = Instant::now();
        for alarm in state.alarms.iter_mut().filter(|alarm| alarm.at <= now) {
            alarm.request.stop(std::mem::replace(&mut alarm.reason, Stop::Cancelled));
            alarm.at = now + GRACE;
        }
        let planned = state.wakes_at.filter(|&planned| planned > now);
        state.wakes_at = state.alarms.iter().map(|alarm| alarm.at).chain(planned).min();
        match state.wakes_at {
            Some(at) => _ = changed.wait_until(&mut state, at),
            None => changed.wait(&mut state),
        }
    }
}

impl Drop for Watched<'_> {
    fn drop(&mut self) {
        self.0.0.0.lock().alarms.retain(|alarm| alarm.request != self.1);
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let thread = self.0.0.lock().thread.take();
        self.0.1.notify_one();
        _ = thread.map(JoinHandle::join);
    }
}
