//! One thread that stops the requests which run out of time.
//!
//! It sleeps until the earliest deadline that it has seen. A request wakes it only for an earlier one, so a stream of
//! short requests costs it nothing.
#![allow(unsafe_code)]

use crate::{Interrupter, Res, Stop, Vm};
use parking_lot::{Condvar, Mutex};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// The time that shutdown functions get after the host's deadline.
const GRACE: Duration = Duration::from_secs(1);
const SHORTEST_SLEEP: Duration = Duration::from_millis(5);

#[derive(Default)]
pub(super) struct Watchdog(Arc<(Mutex<State>, Condvar)>);

#[derive(Default)]
struct State {
    alarms: Vec<Alarm>,
    wakes_at: Option<Instant>,
    /// Started by the first alarm, and taken to make it end.
    thread: Option<JoinHandle<()>>,
}

struct Alarm {
    request: Interrupter,
    /// It is not due before this.
    at: Instant,
    /// A clock of processor time, and the reading at which it is due.
    processor: Option<(libc::clockid_t, Duration)>,
    reason: Stop,
}

fn clock_of_this_thread() -> libc::clockid_t {
    let mut clock = libc::CLOCK_PROCESS_CPUTIME_ID;
    // SAFETY: the thread is our own, and the result goes to a local.
    unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
    clock
}

fn read(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the result goes to a local.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

impl Alarm {
    /// Rings if it is due, and gives whether it is still set.
    fn check(&mut self, now: Instant) -> bool {
        match self.processor.filter(|_| self.at <= now).map(|(clock, due)| due.checked_sub(read(clock))) {
            _ if self.at > now => {}
            Some(Some(left)) => self.at = now + left.max(SHORTEST_SLEEP),
            _ => {
                self.request.stop(self.reason);
                if let Stop::PastDeadline(limit) = self.reason {
                    self.reason = Stop::Overdue(limit);
                }
                self.at = now + GRACE;
                return self.processor.is_none();
            }
        }
        true
    }
}

fn keep_watch(state: &Mutex<State>, changed: &Condvar) {
    let mut state = state.lock();
    while state.thread.is_some() {
        let now = Instant::now();
        state.alarms.retain_mut(|alarm| alarm.check(now));
        let planned = state.wakes_at.filter(|&planned| planned > now);
        state.wakes_at = state.alarms.iter().map(|alarm| alarm.at).chain(planned).min();
        match state.wakes_at {
            Some(at) => _ = changed.wait_until(&mut state, at),
            None => changed.wait(&mut state),
        }
    }
}

impl Watchdog {
    fn set(&self, alarm: Alarm) -> std::io::Result<()> {
        let mut state = self.0.0.lock();
        if state.thread.is_none() {
            let shared = self.0.clone();
            let thread = std::thread::Builder::new().name("hathi-watchdog".into());
            state.thread = Some(thread.spawn(move || keep_watch(&shared.0, &shared.1))?);
        }
        if state.wakes_at.is_none_or(|planned| alarm.at < planned) {
            state.wakes_at = Some(alarm.at);
            self.0.1.notify_one();
        }
        state.alarms.push(alarm);
        Ok(())
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let thread = self.0.0.lock().thread.take();
        self.0.1.notify_one();
        _ = thread.map(JoinHandle::join);
    }
}

/// Takes a request's alarms back when it ends.
#[derive(Default)]
struct Watched(Option<(&'static Watchdog, Interrupter)>);

impl Drop for Watched {
    fn drop(&mut self) {
        if let Some((watchdog, request)) = &self.0 {
            watchdog.0.0.lock().alarms.retain(|alarm| alarm.request != *request);
        }
    }
}

impl Vm {
    fn set_alarm(&mut self, limit: Duration, clock: Option<libc::clockid_t>, reason: Stop) -> Res<()> {
        let Some(at) = Instant::now().checked_add(limit) else { return Ok(()) };
        let (watchdog, request) = (&self.image.watchdog, self.interrupter());
        self.local::<Watched>().0 = Some((watchdog, request.clone()));
        let processor = clock.map(|clock| (clock, read(clock) + limit));
        let result = watchdog.set(Alarm { request, at, processor, reason });
        result.map_err(|error| self.fatal(format_args!("Cannot start the thread that keeps time limits: {error}")))
    }

    /// Ends the request after this much time on the clock. Nothing lifts it.
    pub fn set_deadline(&mut self, limit: Duration) -> Res<()> {
        self.set_alarm(limit, None, Stop::PastDeadline(limit))
    }

    /// Replaces the limit on the processor time that the request may use from now on.
    pub fn limit_processor_time(&mut self, limit: Option<Duration>) -> Res<()> {
        if let Some((watchdog, request)) = &self.local::<Watched>().0 {
            watchdog.0.0.lock().alarms.retain(|alarm| alarm.request != *request || alarm.processor.is_none());
        }
        limit.map_or(Ok(()), |limit| self.set_alarm(limit, Some(clock_of_this_thread()), Stop::TimedOut))
    }
}
