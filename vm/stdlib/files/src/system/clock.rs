//! Reading clocks, and sleeping.

use crate::functions::handle::not_negative;
use crate::report::fail;
use hathi_runtime::prelude::*;
use nix::sys::resource::{UsageWho, getrusage as usage_of};
use nix::time::ClockId;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

fn now() -> Duration {
    ClockId::CLOCK_REALTIME.now().map(Duration::from).unwrap_or_default()
}

#[php("hrtime(bool $as_number = false): array|int|float|false", pure)]
fn hrtime(as_number: bool) -> OrFalse<Value> {
    OrFalse(ClockId::CLOCK_MONOTONIC.now().ok().map(|time| match as_number {
        true => (time.tv_sec() * 1_000_000_000 + time.tv_nsec()).into(),
        false => [time.tv_sec(), time.tv_nsec()].into_iter().collect::<Array>().into(),
    }))
}

#[php("microtime(bool $as_float = false): string|float", pure)]
fn microtime(as_float: bool) -> Value {
    let now = now();
    if as_float {
        (now.as_secs() as f64 + f64::from(now.subsec_micros()) / 1e6).into()
    } else {
        format!("0.{:06}00 {}", now.subsec_micros(), now.as_secs()).into()
    }
}

#[php("gettimeofday(bool $as_float = false): array|float")]
fn gettimeofday(vm: &mut Vm, as_float: bool) -> Res {
    if as_float {
        return Ok(microtime(true));
    }
    let now = now();
    let mut local = |format: &str| vm.call_function("idate", [format.into()]).map(|value| value.as_int().unwrap_or(0));
    let fields = [
        ("sec", now.as_secs() as i64),
        ("usec", now.subsec_micros().into()),
        ("minuteswest", -local("Z")? / 60),
        ("dsttime", local("I")?),
    ];
    Ok(Array::from_pairs(fields).into())
}

#[php("uniqid(string $prefix = \"\", bool $more_entropy = false): string")]
fn uniqid(vm: &mut Vm, prefix: &[u8], has_more_entropy: bool) -> Str {
    #[derive(Default)]
    struct LastMicrosecond(u128);

    let last = &mut vm.persistent::<LastMicrosecond>().0;
    *last = std::iter::repeat_with(|| now().as_micros()).find(|micros| micros != last).unwrap_or_default();
    let mut id = format!("{:08x}{:05x}", *last / 1_000_000, *last % 1_000_000);
    if has_more_entropy {
        let digits = RandomState::new().hash_one(0) % 1_000_000_000;
        id += &format!("{}.{:08}", digits / 100_000_000, digits % 100_000_000);
    }
    Str::concat(&[hathi_strings::url::split_at_byte(prefix, 0).0, id.as_bytes()])
}

#[php("getrusage(int $mode = 0): array|false")]
fn getrusage(mode: i64) -> OrFalse<Array> {
    OrFalse(usage_of(if mode == 1 { UsageWho::RUSAGE_CHILDREN } else { UsageWho::RUSAGE_SELF }).ok().map(|usage| {
        Array::from_pairs([
            ("ru_oublock", usage.block_writes()),
            ("ru_inblock", usage.block_reads()),
            ("ru_msgsnd", usage.ipc_sends()),
            ("ru_msgrcv", usage.ipc_receives()),
            ("ru_maxrss", usage.max_rss()),
            ("ru_ixrss", usage.shared_integral()),
            ("ru_idrss", usage.unshared_data_integral()),
            ("ru_minflt", usage.minor_page_faults()),
            ("ru_majflt", usage.major_page_faults()),
            ("ru_nsignals", usage.signals()),
            ("ru_nvcsw", usage.voluntary_context_switches()),
            ("ru_nivcsw", usage.involuntary_context_switches()),
            ("ru_nswap", usage.full_swaps()),
            ("ru_utime.tv_usec", usage.user_time().tv_usec()),
            ("ru_utime.tv_sec", usage.user_time().tv_sec()),
            ("ru_stime.tv_usec", usage.system_time().tv_usec()),
            ("ru_stime.tv_sec", usage.system_time().tv_sec()),
        ])
    }))
}

#[php("sleep(int $seconds): int")]
fn sleep(vm: &mut Vm, seconds: i64) -> Res<i64> {
    let seconds = not_negative(vm, 1, seconds)?;
    super::sleep(vm, Duration::from_secs(seconds as u64)).map(|()| 0)
}

#[php("usleep(int $microseconds): void")]
fn usleep(vm: &mut Vm, microseconds: i64) -> Res<()> {
    let microseconds = not_negative(vm, 1, microseconds)?;
    super::sleep(vm, Duration::from_micros(microseconds as u64))
}

#[php("time_nanosleep(int $seconds, int $nanoseconds): array|bool")]
fn time_nanosleep(vm: &mut Vm, seconds: i64, nanoseconds: i64) -> Res<bool> {
    let (seconds, nanoseconds) = (not_negative(vm, 1, seconds)?, not_negative(vm, 2, nanoseconds)?);
    if nanoseconds > 999_999_999 {
        return Err(vm.throw("ValueError", "Nanoseconds was not in the range 0 to 999 999 999 or seconds was negative"));
    }
    super::sleep(vm, Duration::new(seconds as u64, nanoseconds as u32)).map(|()| true)
}

#[php("time_sleep_until(float $timestamp): bool")]
fn time_sleep_until(vm: &mut Vm, timestamp: f64) -> Res<bool> {
    const LATEST: u64 = u64::MAX / 1_000_000_000;
    if !(0.0..=LATEST as f64).contains(&timestamp) {
        return Err(vm.value_error(1, format_args!("must be between 0 and {LATEST}")));
    }
    match Duration::from_secs_f64(timestamp).checked_sub(now()) {
        Some(left) => super::sleep(vm, left).map(|()| true),
        None => fail(vm, "Argument #1 ($timestamp) must be greater than or equal to the current time"),
    }
}

#[php(
    "#[\\Deprecated(since: '8.2', message: 'use date_parse_from_format() (for locale-independent parsing), or \
    IntlDateFormatter::parse() (for locale-dependent parsing) instead')] \
    strptime(string $timestamp, string $format): array|false"
)]
#[allow(unsafe_code, reason = "it is defined as what the C library does")]
fn strptime(text: &[u8], format: &[u8]) -> OrFalse<Array> {
    let [text, format] = [text, format].map(|bytes| [hathi_strings::url::split_at_byte(bytes, 0).0, b"\0"].concat());
    // SAFETY: zeroes are a valid `tm`, both strings end in NUL, and the result is only compared.
    let (time, rest) = unsafe {
        let mut time: nix::libc::tm = std::mem::zeroed();
        let rest = nix::libc::strptime(text.as_ptr().cast(), format.as_ptr().cast(), &raw mut time);
        (time, rest)
    };
    let unparsed = rest.addr().checked_sub(text.as_ptr().addr()).and_then(|parsed| text.get(parsed..text.len() - 1));
    OrFalse(unparsed.map(|unparsed| {
        let mut fields = Array::from_pairs([
            ("tm_sec", time.tm_sec),
            ("tm_min", time.tm_min),
            ("tm_hour", time.tm_hour),
            ("tm_mday", time.tm_mday),
            ("tm_mon", time.tm_mon),
            ("tm_year", time.tm_year),
            ("tm_wday", time.tm_wday),
            ("tm_yday", time.tm_yday),
        ]);
        fields.set("unparsed", unparsed);
        fields
    }))
}
