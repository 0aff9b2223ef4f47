//! A client's socket. The event loop watches it only once it has had to wait, which a short exchange never does.
#![allow(unsafe_code)]

use super::PATIENCE;
use nix::libc;
use socket2::Socket;
use std::io::{self, ErrorKind, IoSlice, Read};
use std::net::{Shutdown, SocketAddr};
use std::os::fd::{AsRawFd, RawFd};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use tokio::io::unix::{AsyncFd, AsyncFdReadyGuard};
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};
use tokio::time::Sleep;

pub type Listener = AsyncFd<Socket>;
type Watch = AsyncFd<RawFd>;
type Readiness = for<'a> fn(&'a Watch, &mut Context) -> Poll<io::Result<AsyncFdReadyGuard<'a, RawFd>>>;

/// Gives the address that was bound too.
pub async fn listen(address: &str) -> io::Result<(Listener, SocketAddr)> {
    let listener = tokio::net::TcpListener::bind(address).await?.into_std()?;
    let (bound, socket) = (listener.local_addr()?, Socket::from(listener));
    // Connections inherit it.
    socket.set_tcp_nodelay(true)?;
    // SAFETY: a socket owns its descriptor, and never changes it.
    Ok((unsafe { AsyncFd::register(socket) }?, bound))
}

/// Its writes fail once the client has taken nothing for too long.
pub struct Connection {
    /// It comes first, so that it ends before the socket is closed.
    watch: Option<Watch>,
    socket: Socket,
    stalled: Option<Pin<Box<Sleep>>>,
    /// Set when the connection ends with the next answer. Its last bytes then leave in one packet with the end.
    pub is_closing: Arc<AtomicBool>,
}

impl Connection {
    pub async fn accept(listener: &Listener) -> io::Result<(Self, SocketAddr)> {
        let accept = |listener: &Socket| listener.accept4(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK);
        let (socket, address) = listener.async_io(Interest::READABLE, accept).await?;
        let address = address.as_socket().ok_or(ErrorKind::InvalidData)?;
        Ok((Self { watch: None, socket, stalled: None, is_closing: Arc::default() }, address))
    }

    fn poll_io(
        &mut self,
        task: &mut Context,
        readiness: Readiness,
        mut work: impl FnMut(&Socket) -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        let watch = match &mut self.watch {
            Some(watch) => watch,
            unwatched => match work(&self.socket) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    // SAFETY: the socket outlives the watch.
                    unwatched.insert(unsafe { AsyncFd::register(self.socket.as_raw_fd()) }?)
                }
                result => return Poll::Ready(result),
            },
        };
        loop {
            if let Ok(result) = ready!(readiness(watch, task))?.try_io(|_| work(&self.socket)) {
                return Poll::Ready(result);
            }
        }
    }
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, task: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let room = buffer.initialize_unfilled();
        let count = ready!(self.poll_io(task, Watch::poll_read_ready, |mut socket| socket.read(room)))?;
        buffer.advance(count);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Connection {
    fn poll_write(self: Pin<&mut Self>, task: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(task, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(mut self: Pin<&mut Self>, task: &mut Context, parts: &[IoSlice]) -> Poll<io::Result<usize>> {
        let flags = libc::MSG_NOSIGNAL | if self.is_closing.load(Relaxed) { libc::MSG_MORE } else { 0 };
        let send = |socket: &Socket| socket.send_vectored_with_flags(parts, flags);
        if let written @ Poll::Ready(_) = self.poll_io(task, Watch::poll_write_ready, send) {
            self.stalled = None;
            return written;
        }
        let stalled = self.stalled.get_or_insert_with(|| Box::pin(tokio::time::sleep(PATIENCE)));
        stalled.as_mut().poll(task).map(|()| Err(ErrorKind::TimedOut.into()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(self.socket.shutdown(Shutdown::Write))
    }
}
