//! What a thread remembers of the files that it has included, so that including one again costs one system call at most.
//!
//! That is a `stat`, or for a file in steady use a look at the image's watch. Either way an edit is seen by the first
//! `include` that could know of it: one look serves the next includes only until the script meets the outside world.

use super::{PathUse, Res, Vm, bytes_of};
use crate::Str;
use crate::heap::heap;
use crate::image::file_watch::{Epoch, FileWatch};
use hathi_shared::Script;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

/// File times may be this coarse, so a younger file could change again and keep its stamp. It is also how long a real
/// path and the watch are trusted. That matters only if a symlink moves to another name of the same file, or for a change
/// that the kernel does not announce, such as one by another client of a network file system.
const SETTLING_TIME: Duration = Duration::from_secs(2);
/// How long a look at the watch serves a script that has only computed since.
const LOOK_LIFETIME: Duration = Duration::from_millis(1);
const MAX_PATHS: usize = 1 << 16;

/// Differs after any change to a file.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stamp([i64; 5]);

impl Stamp {
    fn of(file: &Metadata, now: Duration) -> Option<Self> {
        let has_settled = file.ctime().saturating_add_unsigned(SETTLING_TIME.as_secs()) < now.as_secs() as i64;
        let fields = [file.dev() as i64, file.ino() as i64, file.size() as i64, file.ctime(), file.ctime_nsec()];
        // Files such as those of `/proc` have no size, and change unannounced.
        (has_settled && file.is_file() && file.size() > 0).then_some(Self(fields))
    }
}

/// A file's real path, or a URL.
pub(super) struct Found {
    pub path: Str,
    /// `None` if it must not be remembered.
    pub stamp: Option<Stamp>,
}

struct Resolved {
    real: Vec<u8>,
    resolved_at: Duration,
    stamp: Stamp,
    /// When the watch began to cover it.
    watched: Option<Epoch>,
}

impl Resolved {
    fn is_trusted(&self, now: Duration) -> bool {
        now.abs_diff(self.resolved_at) < SETTLING_TIME
    }

    fn is_unchanged(&self, look: &mut Look, watch: &FileWatch, now: Duration) -> bool {
        self.watched.is_some_and(|then| look.epoch(watch, now) == Some(then))
    }
}

/// What the watch last said, and when.
#[derive(Default)]
struct Look(Option<Epoch>, Duration);

impl Look {
    fn epoch(&mut self, watch: &FileWatch, now: Duration) -> Option<Epoch> {
        if std::mem::take(&mut heap().has_met_world) || now.abs_diff(self.1) > LOOK_LIFETIME {
            *self = Self(watch.epoch(), now);
        }
        self.0
    }
}

/// Whether a path leads to its real path as it is written.
fn has_no_symlinks(path: &Path, real: &Path) -> bool {
    let mut written = PathBuf::new();
    path.components()
        .for_each(|part| if part == Component::ParentDir { _ = written.pop() } else { written.push(part) });
    written == real
}

/// The settings that affect compiling.
type Switches = [bool; 2];

#[derive(Default)]
struct KnownFiles {
    look: Look,
    real_paths: foldhash::HashMap<Vec<u8>, Resolved>,
    scripts: foldhash::HashMap<Vec<u8>, ((Stamp, Switches), &'static Script)>,
}

impl Vm {
    pub(super) fn find_file(&mut self, path: &[u8]) -> Option<Found> {
        let (path, now) = (self.granted_path(path, PathUse::Read).ok()?, UNIX_EPOCH.elapsed().unwrap_or_default());
        let (watch, KnownFiles { look, real_paths: known, .. }) = (&self.image.file_watch, self.persistent());
        let read_stamp = || Some(Stamp::of(&path.metadata().ok()?, now));
        let earlier = known.get(bytes_of(&path));
        let trusted = earlier.filter(|entry| entry.is_trusted(now));
        let unchanged = trusted.filter(|entry| entry.is_unchanged(look, watch, now));
        let stamp = unchanged.map_or_else(read_stamp, |entry| Some(Some(entry.stamp)))?;
        if let Some(entry) = trusted.filter(|entry| Some(entry.stamp) == stamp) {
            return Some(Found { path: Str::new(&entry.real), stamp });
        }
        let real = path.canonicalize().ok()?;
        // A short script never gets here twice, and so is spared the milliseconds that closing a watch takes.
        let is_steady = earlier.is_some_and(|entry| Some(entry.stamp) == stamp) && has_no_symlinks(&path, &real);
        let watched = is_steady.then(|| watch.add(&real)).flatten().filter(|_| read_stamp() == Some(stamp));
        if known.len() == MAX_PATHS {
            known.clear();
        }
        let entry = stamp.map(|stamp| Resolved { real: bytes_of(&real).into(), resolved_at: now, stamp, watched });
        known.extend(entry.map(|entry| (bytes_of(&path).into(), entry)));
        Some(Found { path: Str::new(bytes_of(&real)), stamp })
    }

    /// As [`Self::real_path`], and faster when the same file comes again.
    pub fn known_real_path(&mut self, path: &[u8]) -> Option<Str> {
        self.find_file(path).map(|found| found.path)
    }

    /// Whether the watch vouches that this is a file. Autoloaders ask before they include one.
    pub fn is_watched_file(&mut self, path: &[u8]) -> bool {
        let (watch, KnownFiles { look, real_paths, .. }) = (&self.image.file_watch, self.persistent());
        real_paths.get(path).is_some_and(|entry| {
            let now = UNIX_EPOCH.elapsed().unwrap_or_default();
            entry.is_trusted(now) && entry.is_unchanged(look, watch, now)
        }) && self.granted_path(path, PathUse::Read).is_ok()
    }

    fn version_of(&self, file: &Found) -> Option<(Stamp, Switches)> {
        Some((file.stamp?, [self.settings.short_open_tag, self.settings.assertions >= 0]))
    }

    pub(super) fn known_script(&mut self, file: &Found) -> Option<&'static Script> {
        let version = self.version_of(file)?;
        let known = self.persistent::<KnownFiles>().scripts.get(file.path.bytes());
        known.filter(|known| known.0 == version).map(|known| known.1)
    }

    pub(super) fn remember_script(&mut self, file: &Found, script: &'static Script) {
        let entry = self.version_of(file).map(|version| (file.path.to_vec(), (version, script)));
        self.persistent::<KnownFiles>().scripts.extend(entry);
    }

    /// Holds what one request adds to the engine's cache to the host's memory limit. Other threads add to it too, so
    /// `grown` counts only as far as the source could have caused it.
    pub(super) fn account_for_code(&mut self, grown: usize, source_length: usize) -> Res<()> {
        #[derive(Default)]
        struct Added(usize);

        let (ceiling, added) = (self.memory_ceiling(), &mut self.local::<Added>().0);
        *added += grown.min(32 * source_length + 4096);
        if *added > ceiling { Err(self.out_of_memory(grown)) } else { Ok(()) }
    }

    /// Raises what compiling the script did. As on PHP, a handler hears of a file's only once its classes are declared.
    pub(super) fn replay_diagnostics(&mut self, script: &'static Script, is_file: bool) -> Res<()> {
        if is_file && self.errors.handler.is_some() {
            self.errors.postponed.get_or_insert_default();
        }
        let file = script.main.source.file;
        let raise = |said: &hathi_shared::Diagnostic| {
            self.raise_at(said.level, Str::new(&said.message), file.into(), said.line)
        };
        script.diagnostics.iter().try_for_each(raise)
    }
}
