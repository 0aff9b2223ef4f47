//! The live page and `/metrics`, served from a thread of their own.

mod access;

use crate::{Monitor, sampler};
use access::Access;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, oneshot};

const MOST_CONNECTIONS: usize = 64;
const MOST_SOURCE_BYTES: u64 = 2 << 20;
/// How long a connection may last. Each serves one request.
const PATIENCE: Duration = Duration::from_secs(10);

const TEXT: &str = "text/plain; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; frame-ancestors 'none'";

type Refusal = (StatusCode, &'static str);

/// A running dashboard. Dropping it stops the server.
pub struct Dashboard {
    url: String,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

struct Site<C> {
    access: Access,
    monitor: Monitor,
    counters: C,
}

impl Dashboard {
    /// Listens on `HOST:PORT`, or on loopback for a bare port. Off loopback it makes up a token, if it is given none.
    /// `counters` gives `engine.jit_stats().fields().into()`.
    pub fn start(
        address: &str,
        token: Option<String>,
        monitor: Monitor,
        counters: impl Fn() -> Vec<(&'static str, u64)> + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let (name, port) = address.rsplit_once(':').unwrap_or(("127.0.0.1", address));
        let listener = std::net::TcpListener::bind(format!("{name}:{port}"))?;
        listener.set_nonblocking(true)?;
        let bound = listener.local_addr()?;
        let access = Access::new(name, bound.ip(), token)?;
        let url = url(bound, access.token.as_deref());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _context = runtime.enter();
            TcpListener::from_std(listener)?
        };
        runtime.spawn(accept(listener, Arc::new(Site { access, monitor, counters })));
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().name("hathi-dashboard".into()).spawn(move || {
            sampler::ignore_this_thread();
            _ = runtime.block_on(stopped);
        })?;
        Ok(Self { url, running: Some((stop, thread)) })
    }

    /// Where a browser finds the page, with the token if there is one.
    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

fn url(bound: SocketAddr, token: Option<&str>) -> String {
    let host = if bound.ip().is_unspecified() { format!("localhost:{}", bound.port()) } else { bound.to_string() };
    format!("http://{host}/{}", token.map_or_else(String::new, |token| format!("?token={token}")))
}

async fn accept<C: Fn() -> Vec<(&'static str, u64)> + Send + Sync + 'static>(
    listener: TcpListener,
    site: Arc<Site<C>>,
) {
    let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = room.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // Usually there are no descriptors left, which passes.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let site = site.clone();
        let answer = service_fn(move |request| std::future::ready(Ok::<_, Infallible>(site.answer(&request))));
        let connection = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), answer);
        tokio::spawn(async move { (tokio::time::timeout(PATIENCE, connection).await, drop(place)) });
    }
}

impl<C: Fn() -> Vec<(&'static str, u64)>> Site<C> {
    fn answer<B>(&self, request: &Request<B>) -> Response<String> {
        let (status, (content_type, body)) = match self.content(request) {
            Ok(content) => (StatusCode::OK, content),
            Err((status, reason)) => (status, (TEXT, reason.into())),
        };
        let mut response = Response::new(body);
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        for (name, value) in [
            ("content-security-policy", POLICY),
            ("cross-origin-resource-policy", "same-origin"),
            ("x-content-type-options", "nosniff"),
            ("referrer-policy", "no-referrer"),
            ("cache-control", "no-store"),
        ] {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }

    fn content<B>(&self, request: &Request<B>) -> Result<(&'static str, String), Refusal> {
        self.access.check_host(request)?;
        if !matches!(*request.method(), Method::GET | Method::HEAD) {
            return Err((StatusCode::NOT_IMPLEMENTED, "The dashboard can only be read.\n"));
        }
        let path = request.uri().path();
        // A browser asks for these without the page's token. They are the same for everybody.
        match path {
            "/page.js" => return Ok((SCRIPT, include_str!("page.js").into())),
            "/parts.js" => return Ok((SCRIPT, include_str!("parts.js").into())),
            "/source.js" => return Ok((SCRIPT, include_str!("source.js").into())),
            "/page.css" => return Ok(("text/css; charset=utf-8", include_str!("page.css").into())),
            _ => self.access.check_token(request)?,
        }
        match path {
            "/" => Ok(("text/html; charset=utf-8", include_str!("page.html").into())),
            "/metrics" => Ok((OPEN_METRICS, self.monitor.metrics(&(self.counters)()))),
            "/summary" => {
                let summary = serde_json::to_string(&self.monitor.summary(&(self.counters)()));
                Ok(("application/json", summary.expect("every key is a string")))
            }
            "/source" => {
                let source = self.source(request.uri().query().unwrap_or(""));
                Ok((TEXT, source.ok_or((StatusCode::NOT_FOUND, "This source cannot be shown.\n"))?))
            }
            _ => Err((StatusCode::NOT_FOUND, "There is no such page.\n")),
        }
    }

    /// Only a file that the JIT has worked on is read.
    fn source(&self, query: &str) -> Option<String> {
        let (_, file) = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "file")?;
        let path = Some(Path::new(&*file)).filter(|path| path.is_absolute() && self.monitor.knows_file(&file))?;
        path.metadata().ok().filter(|file| file.is_file() && file.len() <= MOST_SOURCE_BYTES)?;
        Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into())
    }
}
