//! Streams over sockets. Every call on one is made not to block, so that all waiting obeys timeouts and limits.

use crate::report::describe;
use crate::stream::{Opened, Setting, Source, Status, Stream};
use crate::system::poll_until;
use hathi_runtime::number::string_to_float;
use hathi_runtime::prelude::*;
use hathi_runtime::vm::bytes_of;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags};
use nix::sys::socket::{self, MsgFlags, SockType, SockaddrStorage, sockopt};
use std::cell::{Cell, RefCell};
use std::io::IoSliceMut;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::Duration;

/// No datagram is longer, and a stream is read piece by piece anyway.
const LARGEST_READ: usize = 1 << 18;

/// What reads and writes go through, such as TLS. It never blocks, and fails with `EAGAIN` instead.
pub trait Layer: std::any::Any {
    fn read(&mut self, buffer: &mut [u8]) -> nix::Result<usize>;
    fn write(&mut self, bytes: &[u8]) -> nix::Result<usize>;
    /// What the last `EAGAIN` waits for. A read may have to write, and a write to read.
    fn awaits(&self) -> PollFlags;
    fn has_unread(&self) -> bool;
}

pub struct Socket {
    pub layer: RefCell<Option<Box<dyn Layer>>>,
    pub descriptor: OwnedFd,
    pub label: &'static str,
    is_blocking: Cell<bool>,
    timeout: Cell<Option<Duration>>,
    has_timed_out: Cell<bool>,
}

/// A negative number means no limit, and none at all means `default_socket_timeout`.
pub fn timeout_of(vm: &Vm, seconds: Option<f64>) -> Option<Duration> {
    let seconds = seconds.unwrap_or_else(|| string_to_float(&vm.ini("default_socket_timeout").unwrap_or_default()));
    Duration::try_from_secs_f64(seconds).ok()
}

/// Whether the descriptor became ready in time.
pub fn wait(vm: &mut Vm, descriptor: &OwnedFd, event: PollFlags, timeout: Option<Duration>) -> Res<bool> {
    let mut polled = [PollFd::new(descriptor.as_fd(), event)];
    poll_until(vm, &mut polled, timeout).map(|()| polled[0].any() == Some(true))
}

pub fn show(address: &SockaddrStorage) -> Str {
    match (address.as_sockaddr_in(), address.as_sockaddr_in6(), address.as_unix_addr()) {
        (Some(address), ..) => Str::new(address.to_string()),
        (_, Some(address), _) => Str::new(format!("[{}]:{}", address.ip(), address.port())),
        (.., unix) => unix.and_then(|address| address.path()).map(|path| Str::new(bytes_of(path))).unwrap_or_default(),
    }
}

impl Socket {
    pub fn open(vm: &Vm, descriptor: OwnedFd, label: &'static str, uri: Option<Str>) -> Opened {
        let timeout = timeout_of(vm, None).into();
        let source = Self {
            layer: None.into(),
            descriptor,
            label,
            is_blocking: true.into(),
            timeout,
            has_timed_out: false.into(),
        };
        let mut stream = Stream::new(source, "r+").unseekable();
        stream.uri = uri;
        stream.register()
    }

    pub fn is_blocking(&self) -> bool {
        self.is_blocking.get()
    }

    /// Tries an action until it need not wait. `EAGAIN` says that it does not block, or that its time is up.
    pub fn patiently<T>(
        &self,
        vm: &mut Vm,
        event: PollFlags,
        mut action: impl FnMut() -> nix::Result<T>,
    ) -> Res<nix::Result<T>> {
        self.has_timed_out.set(false);
        loop {
            match action() {
                Err(Errno::EAGAIN | Errno::EINTR) if self.is_blocking.get() && !self.has_timed_out.get() => {
                    let event = self.layer.borrow().as_ref().map_or(event, |layer| layer.awaits());
                    self.has_timed_out.set(!wait(vm, &self.descriptor, event, self.timeout.get())?);
                }
                result => return Ok(result),
            }
        }
    }

    /// The bytes, and their sender if the socket is not connected.
    pub fn receive(
        &self,
        vm: &mut Vm,
        most: usize,
        flags: MsgFlags,
    ) -> Res<nix::Result<(Str, Option<SockaddrStorage>)>> {
        let mut buffer = vec![0; most.min(LARGEST_READ)];
        let received = self.patiently(vm, PollFlags::POLLIN, || {
            if let Some(layer) = &mut *self.layer.borrow_mut() {
                return if flags.is_empty() {
                    layer.read(&mut buffer).map(|count| (count, None))
                } else {
                    Err(Errno::ENOTSUP)
                };
            }
            let (descriptor, mut parts) = (self.descriptor.as_raw_fd(), [IoSliceMut::new(&mut buffer)]);
            socket::recvmsg(descriptor, &mut parts, None, flags | MsgFlags::MSG_DONTWAIT)
                .map(|got| (got.bytes, got.address))
        })?;
        Ok(received.map(|(count, sender)| (Str::new(&buffer[..count]), sender)))
    }

    pub fn send(
        &self,
        vm: &mut Vm,
        bytes: &[u8],
        flags: MsgFlags,
        to: Option<&SockaddrStorage>,
    ) -> Res<nix::Result<usize>> {
        let (descriptor, flags) =
            (self.descriptor.as_raw_fd(), flags | MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_NOSIGNAL);
        self.patiently(vm, PollFlags::POLLOUT, || match (&mut *self.layer.borrow_mut(), to) {
            (Some(layer), _) => layer.write(bytes),
            (_, Some(address)) => socket::sendto(descriptor, bytes, address, flags),
            _ => socket::send(descriptor, bytes, flags),
        })
    }
}

impl Source for Socket {
    fn label(&self) -> &'static str {
        self.label
    }

    fn read(&self, vm: &mut Vm, stream: &Stream, out: &mut Str, most: usize) -> Res<bool> {
        let received = self.receive(vm, most, MsgFlags::empty())?;
        stream.at_end.set(received.as_ref().map_or_else(|&error| error != Errno::EAGAIN, |got| got.0.is_empty()));
        received.iter().for_each(|got| out.push(&got.0));
        Ok(received.is_ok() || !self.is_blocking.get() && !stream.at_end.get())
    }

    fn write(&self, vm: &mut Vm, bytes: &[u8]) -> Res<Option<usize>> {
        match self.send(vm, bytes, MsgFlags::empty(), None)? {
            Ok(count) => Ok(Some(count)),
            Err(Errno::EAGAIN) if !self.is_blocking.get() => Ok(Some(0)),
            Err(error) => {
                let cause = format_args!("errno={} {}", error as i32, describe(&error.into()));
                vm.complain(Level::Notice, format_args!("Send of {} bytes failed with {cause}", bytes.len()))
                    .map(|()| None)
            }
        }
    }

    fn has_unread(&self) -> bool {
        self.layer.borrow().as_ref().is_some_and(|layer| layer.has_unread())
    }

    fn has_ended(&self, _: &mut Vm) -> Res<bool> {
        let peeked = socket::recv(self.descriptor.as_raw_fd(), &mut [0], MsgFlags::MSG_PEEK | MsgFlags::MSG_DONTWAIT);
        let is_stream = socket::getsockopt(&self.descriptor, sockopt::SockType) == Ok(SockType::Stream);
        Ok(is_stream
            && !self.has_unread()
            && !matches!(peeked, Ok(1) | Err(Errno::EAGAIN | Errno::EINTR | Errno::ENOTCONN)))
    }

    fn status(&self, _: &mut Vm) -> Res<Option<Status>> {
        Ok(self.descriptor.try_clone().and_then(|copy| std::fs::File::from(copy).metadata()).ok().map(Status::from))
    }

    fn configure(&self, _: &mut Vm, setting: Setting) -> Res<Option<bool>> {
        match setting {
            Setting::Blocking(blocks) => self.is_blocking.set(blocks),
            Setting::Timeout(seconds, microseconds) => {
                self.timeout.set(Duration::try_from_secs_f64(seconds as f64 + microseconds as f64 / 1e6).ok());
                self.has_timed_out.set(false);
            }
            Setting::ReadBuffer(_) | Setting::WriteBuffer(_) => return Ok(None),
        }
        Ok(Some(true))
    }

    fn descriptor(&self, _: &mut Vm, _: bool) -> Res<Option<OwnedFd>> {
        Ok(self.descriptor.try_clone().ok())
    }

    fn metadata(&self, stream: &Stream) -> Option<Array> {
        let (timed_out, blocked) = (self.has_timed_out.get(), self.is_blocking.get());
        Some(Array::from_pairs([("timed_out", timed_out), ("blocked", blocked), ("eof", stream.at_end.get())]))
    }
}
