//! Filters written in PHP, and the buckets that they pass around.

use super::{Filter, Flush, Outcome};
use crate::report::{fail, resource_state, text};
use crate::stream::{Opened, Stream};
use hathi_runtime::prelude::*;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

php_constants! {
    PSFS_PASS_ON: i64 = 2;
    PSFS_FEED_ME: i64 = 1;
    PSFS_ERR_FATAL: i64 = 0;
    PSFS_FLAG_NORMAL: i64 = 0;
    PSFS_FLAG_FLUSH_INC: i64 = 1;
    PSFS_FLAG_FLUSH_CLOSE: i64 = 2;
}

php_class!(
    "class php_user_filter { public string $filtername = \"\"; public mixed $params = \"\"; public $stream = null; }"
);
php_class!(
    "final class StreamBucket { public $bucket = null; public string $data; public int $datalen; public int $dataLength; }"
);

const BRIGADE: &str = "userfilter.bucket brigade";
const BUCKET: &str = "userfilter.bucket";

/// Each bucket's bytes, with the id of its resource if it has had one.
type Brigade = RefCell<VecDeque<(Str, Option<i64>)>>;

struct Bucket;

/// Filter names, and their classes' names.
#[derive(Default)]
struct Registry(Vec<(Str, Str)>);

pub fn names(vm: &mut Vm) -> Vec<Str> {
    vm.local::<Registry>().0.iter().map(|entry| entry.0.clone()).collect()
}

/// `a.b.c` is also found as `a.b.*` and `a.*`.
pub fn class_for(vm: &mut Vm, name: &[u8]) -> Option<Str> {
    let patterns = memchr::memrchr_iter(b'.', name).map(|dot| Str::concat(&[&name[..=dot], b"*"]));
    let registry = &vm.local::<Registry>().0;
    std::iter::once(Str::new(name))
        .chain(patterns)
        .find_map(|pattern| Some(registry.iter().find(|entry| entry.0 == pattern)?.1.clone()))
}

struct UserFilter(Object);

impl UserFilter {
    fn set(&self, vm: &mut Vm, name: &str, value: Value) -> Res<()> {
        vm.write_property(&self.0, &Str::new(name), value, Access::from_scope(Some(self.0.class()))).map(drop)
    }

    fn notify(&self, vm: &mut Vm, method: &str) -> Res {
        self.0.class().method(method).map_or(Ok(Value::NULL), |method| vm.call_on(method, &self.0, []))
    }

    fn lend_stream(&self, vm: &mut Vm, stream: Option<Resource>) -> Res<()> {
        if self.0.class().properties.contains_key(&b"stream"[..]) {
            self.set(vm, "stream", stream.into())
        } else {
            Ok(())
        }
    }
}

pub fn create(vm: &mut Vm, name: &[u8], class_name: &Str, params: Option<&Value>) -> Res<Option<Rc<dyn Filter>>> {
    let Some(class) = vm.load_class(class_name)? else {
        return fail(
            vm,
            format_args!(
                "User-filter \"{}\" requires class \"{class_name}\", but that class is not defined",
                text(name)
            ),
        );
    };
    let filter = UserFilter(vm.instantiate(class)?);
    filter.set(vm, "filtername", name.into())?;
    params.map(|params| filter.set(vm, "params", params.clone())).transpose()?;
    Ok(if filter.notify(vm, "oncreate")?.as_bool() == Some(false) { None } else { Some(Rc::new(filter)) })
}

impl Filter for UserFilter {
    fn run(&self, vm: &mut Vm, stream: &Stream, buckets: Vec<Str>, flush: Flush) -> Res<(Outcome, usize)> {
        let input: Rc<Brigade> = Rc::new(RefCell::new(buckets.into_iter().map(|bytes| (bytes, None)).collect()));
        let output = Rc::new(Brigade::default());
        let consumed = Ref::new(0.into());
        let by_ref = self.0.class().method("filter").is_some_and(|method| method.takes_by_ref(2));
        let [first, second] = [&input, &output].map(|brigade| Resource::new(BRIGADE, brigade.clone()).into());
        let arguments =
            [first, second, if by_ref { (&consumed).into() } else { 0.into() }, (flush == Flush::Close).into()];
        self.lend_stream(vm, stream.resource())?;
        let answer = stream.holding(|| vm.call_method(&self.0, "filter", arguments));
        vm.aside(|vm| self.lend_stream(vm, None))?;
        let answer = vm.to_int(&answer?)?;
        if !input.borrow().is_empty() {
            fail::<()>(vm, "Unprocessed filter buckets remaining on input brigade")?;
        }
        let outcome = match answer {
            PSFS_PASS_ON => Outcome::Pass(output.take().into_iter().map(|bucket| bucket.0).collect()),
            PSFS_FEED_ME => Outcome::FeedMe,
            _ => Outcome::Fatal,
        };
        Ok((outcome, vm.to_int(&consumed.get())? as usize))
    }

    fn close(&self, vm: &mut Vm) -> Res<()> {
        self.notify(vm, "onclose").map(drop)
    }
}

#[php("php_user_filter::filter($in, $out, &$consumed, bool $closing): int", tentative)]
fn filter() -> i64 {
    PSFS_ERR_FATAL
}

#[php("php_user_filter::onCreate(): bool", tentative)]
fn on_create() -> bool {
    true
}

#[php("php_user_filter::onClose(): void", tentative)]
fn on_close() {}

#[php("stream_filter_register(string $filter_name, string $class): bool")]
fn register(vm: &mut Vm, name: &Str, class: &Str) -> Res<bool> {
    if name.is_empty() || class.is_empty() {
        return Err(vm.value_error(if name.is_empty() { 1 } else { 2 }, "must be a non-empty string"));
    }
    let is_new =
        !names(vm).contains(name) && !super::builtin::NAMES.iter().any(|known| known.as_bytes() == name.bytes());
    vm.local::<Registry>().0.extend(is_new.then(|| (name.clone(), class.clone())));
    Ok(is_new)
}

fn new_bucket(vm: &mut Vm, bytes: &Str) -> Res<Object> {
    let class = vm.builtin_class("StreamBucket");
    let bucket = vm.instantiate(class)?;
    let slots: [Value; 4] =
        [Resource::new(BUCKET, Rc::new(Bucket)).into(), bytes.into(), bytes.len().into(), bytes.len().into()];
    slots.into_iter().enumerate().for_each(|(index, value)| bucket.set_slot(index, value));
    Ok(bucket)
}

#[php("stream_bucket_make_writeable($brigade): ?StreamBucket")]
fn make_writeable(vm: &mut Vm, brigade: &Value) -> Res<Option<Object>> {
    let first = resource_state::<Brigade>(vm, 1, brigade, BRIGADE)?.borrow_mut().pop_front();
    first.map(|bucket| new_bucket(vm, &bucket.0)).transpose()
}

#[php("stream_bucket_prepend($brigade, StreamBucket $bucket): void")]
#[php("stream_bucket_append($brigade, StreamBucket $bucket): void")]
fn add_bucket(vm: &mut Vm, call: &Call, brigade: &Value, bucket: &Object) -> Res<()> {
    let [resource, bytes] = [0, 1].map(|slot| bucket.slots()[slot].plain().clone());
    if resource.is_undef() {
        return Err(vm.value_error(2, "must have a \"bucket\" property"));
    }
    let brigade = resource_state::<Brigade>(vm, 1, brigade, BRIGADE)?;
    resource_state::<Bucket>(vm, 2, &resource, BUCKET)?;
    let entry = (bytes.into_str().unwrap_or_default(), resource.as_resource().map(Resource::id));
    let mut brigade = brigade.borrow_mut();
    brigade.retain(|known| known.1 != entry.1);
    if call.function.name.key == "stream_bucket_append" {
        brigade.push_back(entry)
    } else {
        brigade.push_front(entry)
    }
    Ok(())
}

#[php("stream_bucket_new($stream, string $buffer): StreamBucket")]
fn bucket_new(vm: &mut Vm, stream: &Value, bytes: &Str) -> Res<Object> {
    Opened::argument(vm, 1, stream)?;
    new_bucket(vm, bytes)
}
