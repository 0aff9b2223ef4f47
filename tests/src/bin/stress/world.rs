//! The engine under stress, the files that it runs, and the faults that are done to it.

use fastrand::Rng;
use hathi::{Canceller, Engine, ErrorKind, Grants, JitRegions, Limits, Vm};
use std::path::PathBuf;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::*};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub const CODE_BUDGET: usize = 192 << 10;
/// Small enough that the image is replaced every few seconds.
const SCRIPT_CACHE: usize = 1 << 20;
const FILES: usize = 3;
const ROUTES: [&str; 5] = ["hot", "shifting", "throwing", "suspending", "yielding"];

/// Of this many jobs, one panics and one stalls.
const JOB_CYCLE: u64 = 12;
const STALL: Duration = Duration::from_millis(60);

/// What has happened so far.
#[derive(Default)]
pub struct Counts {
    pub answers: AtomicU64,
    pub edits: AtomicU64,
    pub cancellations: AtomicU64,
    pub panics: AtomicU64,
    pub stalls: AtomicU64,
    pub images: AtomicU64,
}

pub struct World {
    pub engine: Engine,
    pub counts: Arc<Counts>,
    folder: tempfile::TempDir,
    /// The version of each file, stored once it is in place.
    versions: [AtomicI64; FILES],
    /// The requests that run until they are cancelled.
    endless: Mutex<Vec<Canceller>>,
}

impl World {
    pub fn new(seed: u64, regions: JitRegions) -> Result<Self, Box<dyn std::error::Error>> {
        let (folder, counts, jobs) = (tempfile::tempdir()?, Arc::<Counts>::default(), AtomicU64::new(seed % JOB_CYCLE));
        let seen = counts.clone();
        let engine = Engine::builder()
            .grants(Grants::default().read(folder.path())?)
            .limits(Limits { time: None, ..Limits::default() })
            .script_cache_size(SCRIPT_CACHE)
            .code_memory_size(CODE_BUDGET)
            .jit_regions(regions)
            .jit_workers(2)
            .jit_queue_length(2)
            .before_jit_install(move |_| match jobs.fetch_add(1, Relaxed) % JOB_CYCLE {
                0 => {
                    seen.panics.fetch_add(1, Relaxed);
                    std::panic::resume_unwind(Box::new("on purpose"));
                }
                1 => {
                    seen.stalls.fetch_add(1, Relaxed);
                    std::thread::sleep(STALL);
                }
                _ => {}
            })
            .build()?;
        let world = Self { engine, counts, folder, versions: Default::default(), endless: Mutex::default() };
        (0..FILES).try_for_each(|file| world.write(file))?;
        Ok(world)
    }

    fn path(&self, file: usize) -> PathBuf {
        self.folder.path().join(format!("{file}.php"))
    }

    fn write(&self, file: usize) -> std::io::Result<()> {
        let (version, draft) = (self.versions[file].load(Relaxed) + 1, self.folder.path().join("draft"));
        std::fs::write(&draft, include_str!("work.php").replace("VERSION", &version.to_string()))?;
        std::fs::rename(draft, self.path(file))?;
        self.versions[file].store(version, Release);
        Ok(())
    }

    /// Only one thread may call it.
    pub fn edit_a_file(&self, random: &mut Rng) -> std::io::Result<()> {
        self.counts.edits.fetch_add(1, Relaxed);
        self.write(random.usize(..FILES))
    }

    pub fn cancel_the_endless(&self) {
        self.endless.lock().expect("no holder panics").drain(..).for_each(|canceller| canceller.cancel());
    }

    /// Runs one request, and says what was wrong with it.
    pub fn request(&self, vm: &mut Vm, random: &mut Rng) -> Result<(), String> {
        let (file, n, canceller) = (random.usize(..FILES), random.i64(1..2000), Canceller::default());
        let route = match random.u8(..64) {
            0 => "endless",
            1 => "lingering",
            _ => ROUTES[random.usize(..ROUTES.len())],
        };
        if route == "endless" {
            self.endless.lock().expect("no holder panics").push(canceller.clone());
        }
        let (oldest, path) = (self.versions[file].load(Acquire), self.path(file));
        let outcome = vm.request().cancelled_by(&canceller).scope(|php| {
            php.set_global("file", path.to_string_lossy().into_owned())?;
            let version: i64 = php.eval("require $GLOBALS['file']; return version();")?;
            Ok((version, php.call::<i64>(route, (n,))?))
        });
        let counter = match outcome {
            Err(error) if route == "endless" && error.kind() == ErrorKind::Cancelled => &self.counts.cancellations,
            Ok((version, answer)) if version >= oldest && answer == version * n + n * (n - 1) / 2 => {
                &self.counts.answers
            }
            _ => return Err(format!("{route}({n}) of version {oldest} or later gave {outcome:?}")),
        };
        counter.fetch_add(1, Relaxed);
        Ok(())
    }
}
