//! Sending an answer's body, and giving up on a client that does not take it.

use super::PATIENCE;
use hyper::body::{Bytes, Frame, SizeHint};
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::time::Sleep;

/// Output up to this size is sent whole, with its length. More goes in pieces of about this size.
pub const PIECE_BYTES: usize = 64 << 10;

pub enum Body {
    Whole(Bytes),
    /// An error breaks the connection, so that the client cannot take a part for the whole.
    Pieces(mpsc::Receiver<io::Result<Bytes>>),
}

impl Body {
    pub fn channel() -> (mpsc::Sender<io::Result<Bytes>>, Self) {
        let (sender, pieces) = mpsc::channel(4);
        (sender, Self::Pieces(pieces))
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(self: Pin<&mut Self>, task: &mut Context) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let piece = match self.get_mut() {
            Self::Whole(bytes) => Some(std::mem::take(bytes)).filter(|bytes| !bytes.is_empty()).map(Ok),
            Self::Pieces(pieces) => ready!(pieces.poll_recv(task)),
        };
        Poll::Ready(piece.map(|piece| piece.map(Frame::data)))
    }

    fn is_end_stream(&self) -> bool {
        matches!(self, Self::Whole(bytes) if bytes.is_empty())
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            Self::Pieces(_) => SizeHint::default(),
        }
    }
}

/// A connection whose writes fail once the client has taken nothing for too long.
pub struct Impatient {
    stream: TcpStream,
    stalled: Option<Pin<Box<Sleep>>>,
    /// Set when the connection ends with the next answer. Its last bytes then leave in one packet with the end.
    is_closing: Arc<AtomicBool>,
}

impl Impatient {
    pub fn new(stream: TcpStream, is_closing: Arc<AtomicBool>) -> Self {
        Self { stream, stalled: None, is_closing }
    }
}

impl AsyncRead for Impatient {
    fn poll_read(mut self: Pin<&mut Self>, task: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(task, buffer)
    }
}

impl AsyncWrite for Impatient {
    fn poll_write(self: Pin<&mut Self>, task: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(task, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(mut self: Pin<&mut Self>, task: &mut Context, parts: &[IoSlice]) -> Poll<io::Result<usize>> {
        if self.is_closing.swap(false, Relaxed) {
            _ = socket2::SockRef::from(&self.stream).set_tcp_cork(true);
        }
        if let written @ Poll::Ready(_) = Pin::new(&mut self.stream).poll_write_vectored(task, parts) {
            self.stalled = None;
            return written;
        }
        let stalled = self.stalled.get_or_insert_with(|| Box::pin(tokio::time::sleep(PATIENCE)));
        stalled.as_mut().poll(task).map(|()| Err(io::ErrorKind::TimedOut.into()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(task)
    }
}
