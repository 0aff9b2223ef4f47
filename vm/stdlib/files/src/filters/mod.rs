//! Stream filters, and the chains that they form.

mod builtin;
mod user;

use crate::report::{fail, resource_state, text};
use crate::stream::{Opened, Stream};
use hathi_runtime::prelude::*;
use std::cell::RefCell;
use std::rc::{Rc, Weak};

php_constants! {
    STREAM_FILTER_READ: i64 = 1;
    STREAM_FILTER_WRITE: i64 = 2;
    STREAM_FILTER_ALL: i64 = 3;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Flush {
    No,
    Partial,
    Close,
    /// The first filter closes, and the others go on. No filter sees this.
    Removal,
}

pub enum Outcome {
    Pass(Vec<Str>),
    FeedMe,
    Fatal,
}

pub trait Filter {
    /// Also gives the number of bytes that it consumed.
    fn run(&self, vm: &mut Vm, stream: &Stream, buckets: Vec<Str>, flush: Flush) -> Res<(Outcome, usize)>;

    fn close(&self, _vm: &mut Vm) -> Res<()> {
        Ok(())
    }
}

#[derive(Default)]
pub struct Chain(RefCell<Vec<Rc<dyn Filter>>>);

impl Chain {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub fn add(&self, filter: Rc<dyn Filter>, at_end: bool) {
        let mut filters = self.0.borrow_mut();
        let index = if at_end { filters.len() } else { 0 };
        filters.insert(index, filter);
    }

    fn index_of(&self, filter: &Rc<dyn Filter>) -> Option<usize> {
        self.0.borrow().iter().position(|known| Rc::ptr_eq(known, filter))
    }

    fn remove(&self, vm: &mut Vm, filter: &Rc<dyn Filter>) -> Res<()> {
        self.0.borrow_mut().retain(|known| !Rc::ptr_eq(known, filter));
        filter.close(vm)
    }

    /// Runs the filters from `start` on. The count is of what the first one consumed.
    pub fn run(&self, vm: &mut Vm, stream: &Stream, start: usize, bytes: Str, flush: Flush) -> Res<(Outcome, usize)> {
        let filters = self.0.borrow()[start..].to_vec();
        let (mut buckets, mut consumed) = (if bytes.is_empty() { Vec::new() } else { vec![bytes] }, None);
        for (index, filter) in filters.into_iter().enumerate() {
            let flush = match flush {
                Flush::Removal if index == 0 => Flush::Close,
                Flush::Removal => Flush::No,
                other => other,
            };
            let (outcome, count) = filter.run(vm, stream, buckets, flush)?;
            let consumed = *consumed.get_or_insert(count);
            buckets = match outcome {
                Outcome::Pass(buckets) => buckets,
                Outcome::FeedMe if flush == Flush::Close => Vec::new(),
                outcome => return Ok((outcome, consumed)),
            };
        }
        Ok((Outcome::Pass(buckets), consumed.unwrap_or(0)))
    }

    pub fn close(&self, vm: &mut Vm) -> Res<()> {
        self.0.take().iter().try_for_each(|filter| filter.close(vm))
    }
}

/// Warns if it fails.
pub fn create(vm: &mut Vm, name: &[u8], params: Option<&Value>) -> Res<Option<Rc<dyn Filter>>> {
    let filter = match user::class_for(vm, name) {
        Some(class) => user::create(vm, name, &class, params)?,
        None => builtin::create(vm, name, params)?,
    };
    if filter.is_some() {
        Ok(filter)
    } else {
        fail(vm, format_args!("Unable to create or locate filter \"{}\"", text(name)))
    }
}

/// The state of a filter's resource.
struct Attachment {
    filter: Weak<dyn Filter>,
    stream: i64,
}

/// Sends what is already buffered through a filter that was just appended.
fn filter_buffered(vm: &mut Vm, stream: &Stream, filter: &Rc<dyn Filter>) -> Res<bool> {
    let unread = stream.discard_buffer();
    match filter.run(vm, stream, vec![unread.clone()], Flush::No)?.0 {
        Outcome::Pass(buckets) => buckets.into_iter().for_each(|bucket| stream.add_to_buffer(bucket)),
        Outcome::FeedMe => {}
        Outcome::Fatal => {
            stream.add_to_buffer(unread);
            fail::<()>(vm, "Filter failed to process pre-buffered data")?;
            return stream.read_filters.remove(vm, filter).map(|()| false);
        }
    }
    Ok(true)
}

/// Sends the rest of a stream through a built-in filter.
pub fn decode_with(vm: &mut Vm, stream: &Stream, name: &[u8]) -> Res<()> {
    let Some(filter) = builtin::create(vm, name, None)? else { return Ok(()) };
    stream.read_filters.add(filter.clone(), true);
    filter_buffered(vm, stream, &filter).map(drop)
}

#[php("stream_filter_prepend($stream, string $filter_name, int $mode = 0, mixed $params = UNKNOWN)")]
#[php("stream_filter_append($stream, string $filter_name, int $mode = 0, mixed $params = UNKNOWN)")]
fn attach(vm: &mut Vm, call: &Call, stream: &Value, name: &[u8], mode: i64, params: &Value) -> Res<OrFalse<Resource>> {
    let (stream, at_end) = (Opened::argument(vm, 1, stream)?, call.function.name.key == "stream_filter_append");
    let mut attached = None;
    for (bit, letters, chain) in
        [(STREAM_FILTER_READ, &b"r+"[..], &stream.read_filters), (STREAM_FILTER_WRITE, b"wa+", &stream.write_filters)]
    {
        if mode & bit != 0 || mode & STREAM_FILTER_ALL == 0 && stream.has_mode(letters) {
            let Some(filter) = create(vm, name, Some(params).filter(|params| !params.is_undef()))? else {
                return Ok(OrFalse(None));
            };
            chain.add(filter.clone(), at_end);
            if at_end && bit == STREAM_FILTER_READ && stream.unread() > 0 && !filter_buffered(vm, &stream, &filter)? {
                return Ok(OrFalse(None));
            }
            attached = Some(Attachment { filter: Rc::downgrade(&filter), stream: stream.resource.id() });
        }
    }
    Ok(OrFalse(attached.map(|attachment| Resource::new("stream filter", Rc::new(attachment)))))
}

#[php("stream_filter_remove($stream_filter): bool")]
fn remove(vm: &mut Vm, resource: &Value) -> Res<bool> {
    let attachment = resource_state::<Attachment>(vm, 1, resource, "stream filter")?;
    let close = || resource.as_resource().map(Resource::close);
    let (Some(filter), Some(stream)) =
        (attachment.filter.upgrade(), Opened::of(&Resource::with_id(attachment.stream).into()))
    else {
        close();
        return resource_state::<Attachment>(vm, 1, resource, "stream filter").map(|_| false);
    };
    let reads = stream.read_filters.index_of(&filter).is_some();
    let chain = if reads { &stream.read_filters } else { &stream.write_filters };
    let Some(index) = chain.index_of(&filter) else { return Ok(false) };
    match chain.run(vm, &stream, index, Str::default(), Flush::Removal)?.0 {
        Outcome::Fatal => return fail(vm, "Unable to flush filter, not removing"),
        Outcome::FeedMe => {}
        Outcome::Pass(buckets) if reads => buckets.into_iter().for_each(|bucket| stream.add_to_buffer(bucket)),
        Outcome::Pass(buckets) => buckets.iter().try_for_each(|bucket| stream.write_raw(vm, bucket).map(drop))?,
    }
    close();
    chain.remove(vm, &filter).map(|()| true)
}

#[php("stream_get_filters(): array")]
fn get_filters(vm: &mut Vm) -> Array {
    builtin::NAMES.into_iter().map(Str::new).chain(user::names(vm)).collect()
}
