//! The threads that run PHP, each with a VM of its own.

use super::body::{Body, PIECE_BYTES};
use super::route::Route;
use super::turns::Turns;
use super::{Site, log};
use hathi::{Context, Engine, ErrorKind, Value, Vm};
use hyper::body::Bytes;
use hyper::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use hyper::{Method, Request, Response};
use std::cell::Cell;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;
use std::sync::Arc;
use std::thread::JoinHandle;
use tokio::sync::{Mutex, mpsc, oneshot};

const STACK_BYTES: usize = 8 << 20;

pub struct Job {
    pub request: Request<Vec<u8>>,
    pub route: Route,
    pub client: SocketAddr,
    /// `None` says that the router has left the request to a static file.
    pub reply: oneshot::Sender<Option<Response<Body>>>,
}

/// A connection has one job at a time, so the limit on connections bounds this too.
pub type Queue = mpsc::UnboundedSender<Job>;

/// The workers end once every copy of the queue is dropped.
pub fn start(
    engine: &Engine,
    site: &Arc<Site>,
    turns: &Arc<Turns>,
    count: usize,
) -> io::Result<(Queue, Vec<JoinHandle<()>>)> {
    let (queue, jobs) = mpsc::unbounded_channel::<Job>();
    let jobs = Arc::new(Mutex::new(jobs));
    let spawn = |number| {
        let (engine, site, turns, jobs) = (engine.clone(), site.clone(), turns.clone(), jobs.clone());
        std::thread::Builder::new().name(format!("hathi-php-{number}")).stack_size(STACK_BYTES).spawn(move || {
            let mut vm = engine.vm();
            turns.jobs(&jobs).filter(|job| !job.reply.is_closed()).for_each(|job| perform(&mut vm, &site, &turns, job));
        })
    };
    Ok((queue, (0..count).map(spawn).collect::<io::Result<_>>()?))
}

/// A script's output on its way to the client.
struct Answer<'a> {
    turns: &'a Turns,
    head: Rc<Cell<Option<Response<()>>>>,
    /// Taken when the head is sent.
    reply: Option<oneshot::Sender<Option<Response<Body>>>>,
    pieces: Option<mpsc::Sender<io::Result<Bytes>>>,
    buffer: Vec<u8>,
    /// The client wants only the head, so the script must not take the dropped body for a lost client.
    is_head_only: bool,
}

impl Answer<'_> {
    fn send_head(&mut self, body: Body) {
        let Some((mut head, reply)) = self.head.take().zip(self.reply.take()) else { return };
        // Framing is the server's business, and a wrong length would corrupt the connection's next answer.
        head.headers_mut().remove(TRANSFER_ENCODING);
        if matches!(body, Body::Whole(_)) && !self.is_head_only {
            head.headers_mut().remove(CONTENT_LENGTH);
        }
        _ = reply.send(Some(head.map(|()| body)));
    }

    fn finish(mut self, is_cut_short: bool) {
        if self.pieces.is_none() {
            let body = if self.is_head_only {
                Body::channel().1
            } else {
                Body::Whole(std::mem::take(&mut self.buffer).into())
            };
            return self.send_head(body);
        }
        _ = self.flush();
        if is_cut_short {
            _ = self.send_piece(Err(io::ErrorKind::Other.into()));
        }
    }

    fn send_piece(&self, piece: io::Result<Bytes>) -> io::Result<()> {
        let pieces = self.pieces.as_ref().ok_or(io::ErrorKind::BrokenPipe)?;
        self.turns.wait_for(async {
            let sent = pieces.send(piece).await;
            // The script may be about to sleep, so the piece leaves in this turn.
            tokio::task::yield_now().await;
            sent.map_err(|_| io::ErrorKind::BrokenPipe.into())
        })
    }
}

impl Write for Answer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() >= PIECE_BYTES {
            self.flush()?;
        }
        let bytes = &bytes[..bytes.len().min(PIECE_BYTES)];
        self.buffer.extend_from_slice(if self.is_head_only { &[] } else { bytes });
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        if self.pieces.is_none() {
            let (pieces, body) = Body::channel();
            self.pieces = Some(pieces);
            self.send_head(body);
        }
        let piece = std::mem::take(&mut self.buffer).into();
        self.send_piece(Ok(piece))
    }
}

/// Each write is a whole entry.
struct Log;

impl Write for Log {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        log(entry);
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn perform(vm: &mut Vm, site: &Site, turns: &Turns, Job { request, route, client, reply }: Job) {
    let head = Rc::new(Cell::new(None));
    let is_head_only = request.method() == Method::HEAD;
    let mut answer =
        Answer { turns, head: head.clone(), reply: Some(reply), pieces: None, buffer: Vec::new(), is_head_only };
    let file = route.file.as_ref().or(site.router.as_ref()).map(|file| file.as_os_str().as_bytes());
    let (address, ports) =
        (client.ip().to_canonical().to_string(), [client.port(), site.port].map(|port| port.to_string()));
    let own_path = [&route.name[..], &route.extra].concat();
    let variables = [
        ("DOCUMENT_ROOT", Some(site.root.as_os_str().as_bytes())),
        ("REMOTE_ADDR", Some(address.as_bytes())),
        ("REMOTE_PORT", Some(ports[0].as_bytes())),
        ("SERVER_SOFTWARE", Some(concat!("Hathi/", env!("CARGO_PKG_VERSION")).as_bytes())),
        ("SERVER_NAME", Some(site.host.as_bytes())),
        ("SERVER_PORT", Some(ports[1].as_bytes())),
        ("SCRIPT_NAME", Some(&route.name[..])),
        ("SCRIPT_FILENAME", file),
        ("PATH_INFO", Some(&route.extra[..]).filter(|extra| !extra.is_empty())),
        ("PHP_SELF", Some(&own_path[..])),
    ];
    let mut request = vm.request().http(request, move |sent| head.set(Some(sent))).sapi("cli-server");
    for (name, value) in variables {
        request = value.into_iter().fold(request, |request, value| request.server_variable(name, value));
    }
    let mut is_declined = false;
    let request = request.output(&mut answer).log(Log).limits(site.limits).cancelled_by(&site.shutdown);
    let result = request.main(|php| run(php, site, &route, &mut is_declined));
    match answer.reply.take_if(|_| is_declined) {
        Some(reply) => _ = reply.send(None),
        None => answer.finish(result.is_err_and(|error| error.kind() == ErrorKind::Cancelled)),
    }
}

fn run(php: &mut Context, site: &Site, route: &Route, is_declined: &mut bool) -> hathi::Result<()> {
    if let Some(router) = &site.router
        && php.require::<Value>(router)?.as_bool() != Some(false)
    {
        return Ok(());
    }
    let Some((script, folder)) = route.script().and_then(|script| Some((script, script.parent()?))) else {
        *is_declined = true;
        return Ok(());
    };
    php.set_directory(folder)?;
    php.with_auto_files(|php| php.require(script))
}
