//! One request and its answer, in the event loop.

use super::body::{Body, PIECE_BYTES};
use super::route::Route;
use super::worker::{Job, Queue};
use super::{PATIENCE, Site, log};
use hyper::body::{Body as _, Incoming};
use hyper::header::{ALLOW, CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use tokio::io::AsyncReadExt;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

/// A body earns one more second for each of these that it delivers.
const SLOWEST_BYTES_PER_SECOND: usize = 1024;

/// What the requests of one connection have in common.
pub struct Client {
    pub site: Arc<Site>,
    pub queue: Queue,
    pub address: SocketAddr,
    /// Shared with the [`super::Connection`].
    pub is_closing: Arc<AtomicBool>,
}

pub async fn answer(client: Arc<Client>, request: Request<Incoming>) -> Result<Response<Body>, Infallible> {
    let Client { site, queue, address, is_closing } = &*client;
    let line = (!site.is_quiet).then(|| format!("{} {}", request.method(), request.uri()));
    let is_last = request.headers().get_all(CONNECTION).iter().eq(["close"]);
    let response = respond(site, queue, *address, request).await.unwrap_or_else(refusal);
    is_closing.store(is_last && matches!(response.body(), Body::Whole(_)), Relaxed);
    if let Some(line) = line {
        log(format!("{address} [{}]: {line}", response.status().as_u16()).as_bytes());
    }
    Ok(response)
}

fn refusal(status: StatusCode) -> Response<Body> {
    let mut response = Response::new(Body::Whole(format!("{status}\n").into()));
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=UTF-8"));
    match status {
        StatusCode::METHOD_NOT_ALLOWED => headers.insert(ALLOW, HeaderValue::from_static("GET, HEAD, POST")),
        StatusCode::NOT_FOUND => None,
        _ => headers.insert(CONNECTION, HeaderValue::from_static("close")),
    };
    response
}

async fn respond(
    site: &Site,
    queue: &Queue,
    client: SocketAddr,
    request: Request<Incoming>,
) -> Result<Response<Body>, StatusCode> {
    let route = Route::find(&site.root, request.uri().path()).ok_or(StatusCode::BAD_REQUEST)?;
    let method = request.method().clone();
    if site.router.is_some() || route.script().is_some() {
        let (head, body) = request.into_parts();
        let request = Request::from_parts(head, read_body(body, site.max_body_bytes).await?);
        let (reply, answer) = oneshot::channel();
        queue
            .send(Job { request, route: route.clone(), client, reply })
            .map_err(|_| StatusCode::SERVICE_UNAVAILABLE)?;
        if let Some(response) = answer.await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)? {
            return Ok(response);
        }
    }
    let file = route.public_file(&site.root).ok_or(StatusCode::NOT_FOUND)?;
    if ![Method::GET, Method::HEAD, Method::POST].contains(&method) {
        return Err(StatusCode::METHOD_NOT_ALLOWED);
    }
    send_file(&file).map_err(|_| StatusCode::NOT_FOUND)
}

async fn read_body(mut body: Incoming, most: usize) -> Result<Vec<u8>, StatusCode> {
    let (mut bytes, start) = (Vec::new(), Instant::now());
    while !body.is_end_stream() {
        if body.size_hint().lower() > (most - bytes.len()) as u64 {
            return Err(StatusCode::PAYLOAD_TOO_LARGE);
        }
        let earned = Duration::from_secs((bytes.len() / SLOWEST_BYTES_PER_SECOND) as u64);
        let deadline = (start + earned).min(Instant::now()) + PATIENCE;
        let frame = timeout_at(deadline, std::future::poll_fn(|task| Pin::new(&mut body).poll_frame(task))).await;
        let Some(frame) = frame.map_err(|_| StatusCode::REQUEST_TIMEOUT)? else { break };
        let piece = frame.map_err(|_| StatusCode::BAD_REQUEST)?.into_data().unwrap_or_default();
        if piece.len() > most - bytes.len() {
            return Err(StatusCode::PAYLOAD_TOO_LARGE);
        }
        bytes.extend_from_slice(&piece);
    }
    Ok(bytes)
}

fn send_file(path: &std::path::Path) -> io::Result<Response<Body>> {
    let file = std::fs::File::open(path)?;
    let length = file.metadata()?.len();
    let (sender, body) = Body::channel();
    tokio::spawn(async move {
        let mut file = tokio::fs::File::from_std(file).take(length);
        while file.limit() > 0 {
            let mut piece = Vec::with_capacity(PIECE_BYTES.min(file.limit() as usize));
            let piece = match file.read_buf(&mut piece).await {
                Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
                result => result.map(|_| piece.into()),
            };
            if sender.send(piece).await.is_err() {
                break;
            }
        }
    });
    let kind = mime_guess::from_path(path).first_raw().unwrap_or("application/octet-stream");
    let charset = if kind.starts_with("text/") { "; charset=UTF-8" } else { "" };
    let response = Response::builder().header(CONTENT_TYPE, format!("{kind}{charset}")).header(CONTENT_LENGTH, length);
    response.body(body).map_err(io::Error::other)
}
