//! PHP classes whose instances hold a Rust value.

use super::Body;
use crate::setup::HostState;
use crate::{Context, Error, ErrorKind, FromArguments, IntoPhp, Result, Value};
use hathi_runtime::NativeState;
use std::any::{TypeId, type_name};
use std::cell::{RefCell, RefMut};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Describes a final class whose instances each hold a `T`, for [`crate::Builder::class`]. They cannot be cloned or
/// serialized, and the `T` is dropped with its object, at the latest when the request ends.
///
/// ```
/// struct Counter(i64);
///
/// let counter = hathi::Class::new("Counter")
///     .constructor("int $start = 0", |_, (start,): (i64,)| Ok(Counter(start)))
///     .method("add(int $step): int", |_, counter: &mut Counter, (step,): (i64,)| {
///         counter.0 += step;
///         Ok(counter.0)
///     });
/// let mut vm = hathi::Engine::builder().class(counter).build()?.vm();
/// assert_eq!(vm.request().scope(|php| php.eval::<i64>("return new Counter(40)->add(2);"))?, 42);
/// # Ok::<(), hathi::Error>(())
/// ```
#[must_use]
pub struct Class<T> {
    pub(super) name: String,
    pub(super) methods: Vec<(String, Body)>,
    state: PhantomData<fn() -> T>,
}

/// Hands a `T` to PHP as a new instance of its [`Class`].
pub struct Instance<T>(pub T);

/// Empty only while it is dropped.
struct State<T>(RefCell<Option<T>>);

impl<T: 'static> NativeState for State<T> {}

impl<T> Drop for State<T> {
    fn drop(&mut self) {
        // The heap is in the midst of freeing an object, which must not be cut short.
        _ = catch_unwind(AssertUnwindSafe(|| drop(self.0.take())));
    }
}

impl<T: 'static> Class<T> {
    /// The name may have a namespace.
    pub fn new(name: &str) -> Self {
        Self { name: name.trim_start_matches('\\').into(), methods: Vec::new(), state: PhantomData }
    }

    fn with(mut self, signature: String, body: Body) -> Self {
        self.methods.push((signature, body));
        self
    }

    /// Lets scripts use `new`. `parameters` is what stands between the parentheses of `__construct`.
    pub fn constructor<A: for<'r> FromArguments<'r>>(
        self,
        parameters: &str,
        body: impl Fn(&mut Context<'_>, A) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        let body: Body = Box::new(move |php, this, arguments| {
            let arguments = A::from_arguments(php, arguments)?;
            let state = Box::new(State(RefCell::new(Some(body(php, arguments)?))));
            this.raw.as_object().into_iter().zip([state]).for_each(|(object, state)| object.set_native(state));
            php.value(())
        });
        self.with(format!("function __construct({parameters})"), body)
    }

    /// Adds a public method by its PHP signature. A call that comes back to the same object from inside it throws.
    pub fn method<A: for<'r> FromArguments<'r>, R: for<'r> IntoPhp<'r>>(
        self,
        signature: &str,
        body: impl Fn(&mut Context<'_>, &mut T, A) -> Result<R> + Send + Sync + 'static,
    ) -> Self {
        self.raw_method(signature, move |php, this, arguments| {
            let arguments = A::from_arguments(php, arguments)?;
            let result = body(php, &mut *this.state()?, arguments)?;
            result.into_php(php)
        })
    }

    /// Like [`Self::method`], on `$this` and the arguments as they are. [`Value::state`] gives the `T`.
    pub fn raw_method(
        self,
        signature: &str,
        body: impl for<'r> Fn(&mut Context<'r>, &Value<'r>, &[Value<'r>]) -> Result<Value<'r>> + Send + Sync + 'static,
    ) -> Self {
        self.with(format!("function {signature}"), Box::new(body))
    }

    /// Adds a public static method.
    pub fn static_method<A: for<'r> FromArguments<'r>, R: for<'r> IntoPhp<'r>>(
        self,
        signature: &str,
        body: impl Fn(&mut Context<'_>, A) -> Result<R> + Send + Sync + 'static,
    ) -> Self {
        let body: Body = Box::new(move |php, _, arguments| {
            let arguments = A::from_arguments(php, arguments)?;
            body(php, arguments)?.into_php(php)
        });
        self.with(format!("static function {signature}"), body)
    }
}

impl<'r, T: 'static> IntoPhp<'r> for Instance<T> {
    fn into_php(self, php: &mut Context<'r>) -> Result<Value<'r>> {
        let engine = php.vm.local::<HostState>().engine.clone();
        let mut classes = engine.iter().flat_map(|engine| &engine.0.config.host.classes);
        let Some((_, name, _)) = classes.find(|class| class.0 == TypeId::of::<T>()) else {
            return Err(Error::new(ErrorKind::Usage, format_args!("No class is declared for {}", type_name::<T>())));
        };
        let object = php.attempt(|vm| vm.new_native(name, State(RefCell::new(Some(self.0)))))?;
        Ok(Value::new(object.into()))
    }
}

impl Value<'_> {
    /// Borrows the `T` in an instance of a host [`Class`].
    pub fn state<T: 'static>(&self) -> Result<RefMut<'_, T>> {
        let refuse = |problem| Error::exception("Error", format_args!("The {} {problem}", self.type_name()));
        let state = self.raw.as_object().and_then(|object| object.native::<State<T>>());
        let state = state.ok_or_else(|| refuse("holds no such state"))?.0.try_borrow_mut();
        state.ok().and_then(|state| RefMut::filter_map(state, Option::as_mut).ok()).ok_or_else(|| refuse("is in use"))
    }
}
