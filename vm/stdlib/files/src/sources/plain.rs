//! Streams over a file descriptor.

use crate::functions::status::forget_statuses;
use crate::report::describe;
use crate::stream::{SEEK_CUR, SEEK_END, SEEK_SET, Seek, Setting, Source, Status, Stream};
use crate::system::{Pause, creation_mode, wait_for};
use hathi_runtime::prelude::*;
use hathi_runtime::vm::PathUse;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc;
use nix::poll::PollFlags;
use std::cell::{Cell, OnceCell, RefCell};
use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Read, Seek as _, SeekFrom, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;
use std::process::Child;

/// Reads up to this size go through the stack, so that a short one leaves no spare room in a string.
const SMALL_READ: usize = 8192;

enum Descriptor {
    Owned(File),
    /// Standard input, output or error. It is copied on first use, so closing the stream leaves the process's open.
    Standard(u8, OnceCell<Option<File>>),
}

pub struct Plain {
    descriptor: Descriptor,
    is_regular: bool,
    is_greedy: bool,
    is_blocking: Cell<bool>,
    /// Removed when the stream closes.
    pub temporary: Option<Temporary>,
}

pub struct Temporary(pub PathBuf);

impl Drop for Temporary {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.0);
    }
}

impl Plain {
    pub fn new(file: impl Into<OwnedFd>, is_regular: bool) -> Self {
        Self::of(Descriptor::Owned(file.into().into()), is_regular)
    }

    pub fn standard(number: u8) -> Self {
        Self::of(Descriptor::Standard(number, OnceCell::new()), false)
    }

    fn of(descriptor: Descriptor, is_regular: bool) -> Self {
        Self { descriptor, is_regular, is_greedy: is_regular, is_blocking: true.into(), temporary: None }
    }

    pub fn file(&self) -> io::Result<&File> {
        match &self.descriptor {
            Descriptor::Owned(file) => Ok(file),
            Descriptor::Standard(number, copy) => {
                let duplicate = || match number {
                    0 => io::stdin().as_fd().try_clone_to_owned(),
                    1 => io::stdout().as_fd().try_clone_to_owned(),
                    _ => io::stderr().as_fd().try_clone_to_owned(),
                };
                copy.get_or_init(|| duplicate().ok().map(File::from))
                    .as_ref()
                    .ok_or(io::Error::from_raw_os_error(libc::EBADF))
            }
        }
    }

    pub fn can_seek(&self) -> bool {
        let is_stream = |kind: std::fs::FileType| kind.is_fifo() || kind.is_char_device() || kind.is_socket();
        self.is_regular || self.file().and_then(File::metadata).is_ok_and(|file| !is_stream(file.file_type()))
    }

    /// Lets earlier output out first, and waits where the request can still be stopped.
    fn prepare(&self, vm: &mut Vm, event: PollFlags) -> Res<()> {
        if self.is_regular {
            return Ok(());
        }
        vm.output.flush();
        match self.file() {
            Ok(file) if self.is_blocking.get() && event == PollFlags::POLLIN && allows_reading(file) => {
                wait_for(vm, file.as_fd(), event)
            }
            _ => Ok(()),
        }
    }

    fn read_some(&self, out: &mut Str, most: usize) -> io::Result<usize> {
        let mut file = self.file()?;
        let mut small = [0; SMALL_READ];
        let first = file.read(&mut small[..most.min(SMALL_READ)])?;
        out.push(&small[..first]);
        if first < SMALL_READ || first == most || !self.is_regular {
            return Ok(first);
        }
        let remaining = file.metadata()?.len().saturating_sub(file.stream_position()?);
        let start = out.len();
        out.pad(0, (most - first).min(remaining as usize));
        let rest = file.read(&mut out.bytes_mut()[start..]).unwrap_or(0);
        out.truncate(start + rest);
        Ok(first + rest)
    }

    fn flags(&self) -> Option<OFlag> {
        fcntl(self.file().ok()?, FcntlArg::F_GETFL).ok().map(OFlag::from_bits_retain)
    }
}

fn allows_reading(file: &File) -> bool {
    fcntl(file, FcntlArg::F_GETFL).is_ok_and(|flags| flags & libc::O_ACCMODE != libc::O_WRONLY)
}

/// The options for a mode of `fopen()`, unless it is invalid.
pub fn parse_mode(mode: &[u8]) -> Option<OpenOptions> {
    let flags = match mode.first()? {
        b'r' => 0,
        b'w' => libc::O_CREAT | libc::O_TRUNC,
        b'a' => libc::O_CREAT | libc::O_APPEND,
        b'x' => libc::O_CREAT | libc::O_EXCL,
        b'c' => libc::O_CREAT,
        _ => return None,
    };
    let (both, waits) = (mode.contains(&b'+'), if mode.contains(&b'n') { libc::O_NONBLOCK } else { 0 });
    Some(OpenOptions::new().read(both || flags == 0).write(both || flags != 0).custom_flags(flags | waits).clone())
}

pub fn open(vm: &mut Vm, path: &[u8], mode: &[u8], options: &OpenOptions) -> io::Result<Stream> {
    let writes = mode[0] != b'r' || mode.contains(&b'+');
    let path = vm.granted_path(path, if writes { PathUse::Write } else { PathUse::Read })?;
    let permissions = creation_mode(vm, 0o666).filter(|_| !path.exists());
    let file = options.open(&path)?;
    if let Some(permissions) = permissions {
        file.set_permissions(PermissionsExt::from_mode(permissions))?;
    }
    if writes {
        forget_statuses(vm);
    }
    let kind = file.metadata()?.file_type();
    let source = Plain {
        is_greedy: true,
        is_blocking: (!mode.contains(&b'n')).into(),
        ..Plain::new(file, kind.is_file() || kind.is_dir())
    };
    Ok(stream_of(source, mode))
}

/// A stream that seeks if the descriptor can.
pub fn stream_of(source: Plain, mode: &[u8]) -> Stream {
    let can_seek = source.can_seek();
    let stream = Stream::new(source, mode);
    stream.is_seekable.set(can_seek);
    stream
}

fn report(vm: &mut Vm, action: &str, count: usize, error: &io::Error) -> Res<()> {
    let (number, words) = (error.raw_os_error().unwrap_or(0), describe(error));
    vm.complain(Level::Notice, format_args!("{action} of {count} bytes failed with errno={number} {words}"))
}

impl Source for Plain {
    fn label(&self) -> &'static str {
        "STDIO"
    }

    fn read(&self, vm: &mut Vm, stream: &Stream, out: &mut Str, most: usize) -> Res<bool> {
        self.prepare(vm, PollFlags::POLLIN)?;
        match self.read_some(out, most) {
            Ok(count) => stream.at_end.set(count == 0),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Err(error) => {
                stream.at_end.set(error.raw_os_error() != Some(libc::EBADF));
                return report(vm, "Read", most.min(stream.chunk_size.get()), &error).map(|()| false);
            }
        }
        Ok(true)
    }

    fn write(&self, vm: &mut Vm, bytes: &[u8]) -> Res<Option<usize>> {
        self.prepare(vm, PollFlags::POLLOUT)?;
        forget_statuses(vm);
        match self.file().and_then(|mut file| file.write(bytes)) {
            Ok(count) => Ok(Some(count)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(Some(0)),
            Err(error) => report(vm, "Write", bytes.len(), &error).map(|()| None),
        }
    }

    fn seek(&self, _: &mut Vm, offset: i64, whence: i64) -> Res<Seek> {
        let target = match whence {
            SEEK_SET if offset >= 0 => SeekFrom::Start(offset as u64),
            SEEK_CUR => SeekFrom::Current(offset),
            SEEK_END => SeekFrom::End(offset),
            _ => return Ok(Seek::Failed),
        };
        Ok(match self.file().and_then(|mut file| file.seek(target)) {
            Ok(position) => Seek::To(position as i64),
            Err(error) if error.kind() == ErrorKind::NotSeekable => Seek::Unsupported,
            Err(_) => Seek::Failed,
        })
    }

    fn is_greedy(&self) -> bool {
        self.is_greedy
    }

    fn status(&self, _: &mut Vm) -> Res<Option<Status>> {
        Ok(self.file().and_then(File::metadata).ok().map(Status::from))
    }

    fn can_truncate(&self) -> bool {
        true
    }

    fn truncate(&self, vm: &mut Vm, size: u64) -> Res<bool> {
        forget_statuses(vm);
        Ok(self.file().and_then(|file| file.set_len(size)).is_ok())
    }

    fn can_lock(&self, _: &mut Vm) -> Res<bool> {
        Ok(true)
    }

    fn lock(&self, vm: &mut Vm, operation: i64) -> Res<Option<bool>> {
        let Ok(file) = self.file() else { return Ok(Some(false)) };
        let mut pause = Pause::default();
        loop {
            let result = match operation & 3 {
                1 => file.try_lock_shared(),
                2 => file.try_lock(),
                _ => file.unlock().map_err(TryLockError::Error),
            };
            match result {
                Err(TryLockError::WouldBlock) if operation & 4 != 0 => return Ok(None),
                Err(TryLockError::WouldBlock) => pause.take(vm)?,
                result => return Ok(Some(result.is_ok())),
            }
        }
    }

    fn configure(&self, _: &mut Vm, setting: Setting) -> Res<Option<bool>> {
        Ok(match (setting, self.file(), self.flags()) {
            (Setting::Blocking(blocks), Ok(file), Some(mut flags)) => {
                flags.set(OFlag::O_NONBLOCK, !blocks);
                self.is_blocking.set(blocks);
                Some(fcntl(file, FcntlArg::F_SETFL(flags)).is_ok())
            }
            (Setting::Blocking(_) | Setting::WriteBuffer(_), ..) => Some(false),
            _ => None,
        })
    }

    fn descriptor(&self, _: &mut Vm, _: bool) -> Res<Option<OwnedFd>> {
        Ok(self.file().and_then(File::try_clone).ok().map(OwnedFd::from))
    }

    fn metadata(&self, stream: &Stream) -> Option<Array> {
        let blocks = !self.flags()?.contains(OFlag::O_NONBLOCK);
        Some(Array::from_pairs([("timed_out", false), ("blocked", blocks), ("eof", stream.at_end.get())]))
    }
}

/// A pipe to or from a program, which closing waits for.
pub struct Piped {
    pub pipe: RefCell<Option<std::rc::Rc<Plain>>>,
    pub child: RefCell<Child>,
}

impl Piped {
    fn with<T: Default>(&self, action: impl FnOnce(&Plain) -> Res<T>) -> Res<T> {
        let pipe = self.pipe.borrow().clone();
        pipe.map_or_else(|| Ok(T::default()), |pipe| action(&pipe))
    }
}

impl Source for Piped {
    fn label(&self) -> &'static str {
        "STDIO"
    }

    fn read(&self, vm: &mut Vm, stream: &Stream, out: &mut Str, most: usize) -> Res<bool> {
        self.with(|pipe| pipe.read(vm, stream, out, most))
    }

    fn write(&self, vm: &mut Vm, bytes: &[u8]) -> Res<Option<usize>> {
        self.with(|pipe| pipe.write(vm, bytes))
    }

    fn close(&self, vm: &mut Vm) -> Res<i64> {
        self.pipe.take();
        crate::system::wait_for_exit(vm, &self.child)
    }

    fn closes_through_vm(&self) -> bool {
        true
    }

    fn status(&self, vm: &mut Vm) -> Res<Option<Status>> {
        self.with(|pipe| pipe.status(vm))
    }

    fn configure(&self, vm: &mut Vm, setting: Setting) -> Res<Option<bool>> {
        self.with(|pipe| pipe.configure(vm, setting))
    }

    fn descriptor(&self, vm: &mut Vm, for_select: bool) -> Res<Option<OwnedFd>> {
        self.with(|pipe| pipe.descriptor(vm, for_select))
    }
}
