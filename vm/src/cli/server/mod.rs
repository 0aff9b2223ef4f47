//! `hathi -S`. One event loop speaks HTTP with every client and sends the static files. Only a whole request becomes
//! a worker's job, so a slow client or an idle connection holds none of them.

mod body;
mod connection;
mod exchange;
mod route;
mod turns;
mod worker;

use crate::Failure;
use crate::options::Options;
use connection::{Connection, Listener};
use hathi::{Builder, Canceller, Engine, Limits};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::JoinSet;
use turns::Turns;

const MAX_CONNECTIONS: usize = 1024;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// How long a client may take over a head, or stay silent in a body, an answer or between two requests.
const PATIENCE: Duration = Duration::from_secs(30);
const DEFAULT_TIMEOUT_SECONDS: u64 = 300;
/// How long the requests under way get once the server is told to stop.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);

/// What every request of a server has in common.
struct Site {
    root: PathBuf,
    router: Option<PathBuf>,
    /// As it was given, and as it was bound.
    host: String,
    port: u16,
    max_body_bytes: usize,
    limits: Limits,
    is_quiet: bool,
    shutdown: Canceller,
}

pub fn with_defaults(builder: Builder) -> Builder {
    builder.ini("display_errors", "0").ini("log_errors", "1").ini("html_errors", "1").ini("max_execution_time", "30")
}

/// One write, so that the lines of several threads do not mix.
fn log(line: &[u8]) {
    let time = httpdate::fmt_http_date(SystemTime::now());
    _ = io::stderr().write_all(&[b"[", time.as_bytes(), b"] ", line.trim_ascii_end(), b"\n"].concat());
}

fn worker_count(options: &Options) -> Result<usize, Failure> {
    let count: NonZero<usize> = match (options.workers, std::env::var("PHP_CLI_SERVER_WORKERS")) {
        (Some(count), _) => count,
        (None, Ok(count)) => count.parse().map_err(|_| "PHP_CLI_SERVER_WORKERS must be a number above zero")?,
        (None, Err(_)) => std::thread::available_parallelism()?,
    };
    Ok(count.get())
}

fn site(engine: &Engine, address: &str, bound: SocketAddr, options: &Options) -> Result<Site, Failure> {
    let root = options.root.clone().unwrap_or_else(|| ".".into());
    let router = options
        .script
        .as_ref()
        .map(|router| router.canonicalize().map_err(|_| format!("Could not open input file: {}", router.display())));
    let body_limit = "return ini_parse_quantity(ini_get('post_max_size'));";
    let body_limit: i64 = engine.vm().request().scope(|php| php.eval(body_limit))?;
    let timeout = Some(options.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS)).filter(|&seconds| seconds > 0);
    Ok(Site {
        root: (root.canonicalize().ok().filter(|root| root.is_dir()))
            .ok_or_else(|| format!("Directory {} does not exist.", root.display()))?,
        router: router.transpose()?,
        host: address.rsplit_once(':').map_or(address, |parts| parts.0).into(),
        port: bound.port(),
        max_body_bytes: usize::try_from(body_limit).ok().filter(|&bytes| bytes > 0).unwrap_or(i32::MAX as usize),
        limits: Limits { time: timeout.map(Duration::from_secs), ..Limits::NONE },
        is_quiet: options.is_quiet,
        shutdown: Canceller::default(),
    })
}

pub fn serve(engine: &Engine, address: &str, options: &Options) -> Result<(), Failure> {
    let turns = Arc::new(Turns::new()?);
    let listener = turns.runtime.block_on(connection::listen(address));
    let (listener, bound) = listener.map_err(|error| format!("Failed to listen on {address} (reason: {error})"))?;
    let site = Arc::new(site(engine, address, bound, options)?);
    let signals = turns.runtime.block_on(async { [SignalKind::interrupt(), SignalKind::terminate()].map(signal) });
    let signals = signals.into_iter().collect::<io::Result<_>>()?;
    let (queue, workers) = worker::start(engine, &site, &turns, worker_count(options)?)?;
    let ending = turns.clone();
    turns.runtime.spawn(async move {
        accept(listener, signals, &site, queue).await;
        site.shutdown.cancel();
        ending.end();
    });
    turns.stand_in();
    workers.into_iter().for_each(|worker| _ = worker.join());
    Ok(())
}

/// Serves until a signal comes, and then lets the requests under way finish. The connections that are left are dropped,
/// and with them the last senders of the workers' queue.
async fn accept(listener: Listener, mut signals: Vec<Signal>, site: &Arc<Site>, queue: worker::Queue) {
    let mut protocol = http1::Builder::new();
    protocol.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MAX_HEAD_BYTES);
    protocol.title_case_headers(true).half_close(true);
    let (connections, mut tasks) = (GracefulShutdown::new(), JoinSet::new());
    log(format!("Hathi {} server (http://{}:{}) started", env!("CARGO_PKG_VERSION"), site.host, site.port).as_bytes());

    let serving = async {
        loop {
            while tasks.try_join_next().is_some() {}
            if tasks.len() == MAX_CONNECTIONS {
                tasks.join_next().await;
            }
            let (stream, address) = match Connection::accept(&listener).await {
                Ok(accepted) => accepted,
                Err(error) => {
                    // Usually there are no descriptors left, which passes as connections close.
                    log(format!("Failed to accept a connection: {error}").as_bytes());
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            let is_closing = stream.is_closing.clone();
            let client = Arc::new(exchange::Client { site: site.clone(), queue: queue.clone(), address, is_closing });
            let answer = service_fn(move |request| exchange::answer(client.clone(), request));
            tasks.spawn(connections.watch(protocol.serve_connection(TokioIo::new(stream), answer)));
        }
    };
    let mut is_signalled =
        |task: &mut std::task::Context| signals.iter_mut().any(|signal| signal.poll_recv(task).is_ready());
    until(&mut is_signalled, serving).await;
    drop(listener);
    until(&mut is_signalled, tokio::time::timeout(SHUTDOWN_GRACE, connections.shutdown())).await;
}

/// Runs `work` to its end, or until a signal comes.
async fn until(is_signalled: &mut impl FnMut(&mut std::task::Context) -> bool, work: impl Future) {
    let mut work = std::pin::pin!(work);
    let poll = |task: &mut std::task::Context| match is_signalled(task) {
        true => std::task::Poll::Ready(()),
        false => work.as_mut().poll(task).map(drop),
    };
    std::future::poll_fn(poll).await;
}
