//! A copy of all native code, in the format that `perf inject --jit` reads.
#![allow(unsafe_code)]

use crate::record::{self, Record};
use parking_lot::Mutex;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use tracing::{Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::registry::LookupSpan;

const MAGIC: u32 = 0x4A69_5444;
const VERSION: u32 = 1;
const HEADER_BYTES: u32 = 40;
/// The numbers that ELF has for the machines.
const MACHINE: u32 = if cfg!(target_arch = "aarch64") { 183 } else { 62 };
const CODE_LOAD: u32 = 0;
/// A record's length, without its name and code.
const CODE_LOAD_BYTES: usize = 56;

/// Writes each installed region to `jit-<pid>.dump`, with its time and its code. Unlike with a [`crate::PerfMap`],
/// `perf` can then disassemble it, and tell it from earlier code at the same address. It needs Linux.
pub struct Jitdump {
    /// The dump, and how many regions it has.
    dump: Mutex<(File, u64)>,
    /// Code may be evicted and unmapped at any time. A read through this file then fails, where a pointer would fault.
    memory: File,
}

impl Jitdump {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let (memory, process) = (File::open("/proc/self/mem")?, std::process::id());
        let mut dump = crate::perf_map::create_afresh(&folder.join(format!("jit-{process}.dump")))?;
        dump.write_all(&fields(&[MAGIC, VERSION, HEADER_BYTES, MACHINE, 0, process], &[now(), 0]))?;
        // `perf record` learns of the file by seeing it mapped as executable.
        let (length, protection) = (HEADER_BYTES as usize, libc::PROT_READ | libc::PROT_EXEC);
        // SAFETY: the kernel picks an unused address, which nothing ever reads or runs.
        let marker =
            unsafe { libc::mmap(std::ptr::null_mut(), length, protection, libc::MAP_PRIVATE, dump.as_raw_fd(), 0) };
        if marker == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { dump: Mutex::new((dump, 0)), memory })
    }

    pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(self) -> impl Layer<S> + Send + Sync {
        record::layer(Level::INFO, move |record| {
            if record.name == "installed" {
                _ = self.append(&record);
            }
        })
    }

    fn append(&self, record: &Record) -> io::Result<()> {
        let (name, mut code) = ((record.symbol() + "\0").into_bytes(), vec![0; record.bytes as usize]);
        self.memory.read_exact_at(&mut code, record.address)?;
        let (length, process) = (CODE_LOAD_BYTES + name.len() + code.len(), std::process::id());
        let (dump, count) = &mut *self.dump.lock();
        *count += 1;
        let start = fields(&[CODE_LOAD, length as u32], &[now()]);
        // Code belongs to no one thread, so the main one stands for all.
        let place = fields(&[process, process], &[record.address, record.address, record.bytes, *count]);
        dump.write_all(&[start, place, name, code].concat())
    }
}

fn fields(narrow: &[u32], wide: &[u64]) -> Vec<u8> {
    narrow.iter().flat_map(|it| it.to_ne_bytes()).chain(wide.iter().flat_map(|it| it.to_ne_bytes())).collect()
}

/// In nanoseconds, on the clock of `perf record -k mono`.
fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only writes the structure.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
