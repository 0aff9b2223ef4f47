//! Stream contexts.

use crate::report::resource_state;
use crate::stream::Opened;
use hathi_runtime::prelude::*;
use std::cell::RefCell;
use std::rc::Rc;

#[derive(Default)]
struct Context {
    /// By wrapper, then by name.
    options: RefCell<Array>,
    notification: RefCell<Option<Value>>,
}

#[derive(Default)]
struct DefaultContext(Option<Resource>);

fn new_context() -> Resource {
    Resource::new("stream-context", Rc::new(Context::default()))
}

pub fn default_context(vm: &mut Vm) -> Resource {
    vm.local::<DefaultContext>().0.get_or_insert_with(new_context).clone()
}

/// The context in an optional argument, or else the default one.
pub fn argument(vm: &mut Vm, position: usize, value: &Value) -> Res<Resource> {
    match value.as_resource() {
        Some(resource) => resource_state::<Context>(vm, position, value, "Stream-Context").map(|_| resource.clone()),
        None if value.is_null() => Ok(default_context(vm)),
        None => Err(vm.wrong_type(position, "resource or null", value)),
    }
}

/// The context in the first argument, or that of the stream there.
fn context_of(vm: &mut Vm, value: &Value) -> Res<Rc<Context>> {
    let resource = match Opened::of(value) {
        Some(stream) => stream.context.borrow_mut().get_or_insert_with(new_context).clone(),
        None => value.as_resource().ok_or_else(|| vm.wrong_type(1, "resource", value))?.clone(),
    };
    resource.state().ok_or_else(|| vm.argument_error("TypeError", 1, "must be a valid stream/context"))
}

impl Context {
    fn set(&self, wrapper: &Str, name: &Str, value: &Value) {
        let options = &mut *self.options.borrow_mut();
        let mut group = options.slot(Key::Str(wrapper)).take().into_array().unwrap_or_default();
        group.set(Key::Str(name), value);
        options.set(Key::Str(wrapper), group);
    }

    fn set_all(&self, vm: &mut Vm, options: &Array) -> Res<()> {
        for (wrapper, group) in options.iter() {
            let (Key::Str(wrapper), Some(group)) = (wrapper, group.as_array()) else {
                return Err(
                    vm.throw("ValueError", "Options should have the form [\"wrappername\"][\"optionname\"] = $value")
                );
            };
            for (name, value) in group.iter() {
                if let Key::Str(name) = name {
                    self.set(wrapper, name, &value);
                }
            }
        }
        Ok(())
    }
}

/// The options that a context has for one wrapper.
pub fn options(context: Option<&Resource>, wrapper: &str) -> Array {
    let context = context.and_then(Resource::state::<Context>);
    context.and_then(|context| context.options.borrow().get(wrapper)?.as_array().cloned()).unwrap_or_default()
}

pub fn set(context: Option<&Resource>, wrapper: &str, name: &str, value: &Value) {
    context.and_then(Resource::state::<Context>).inspect(|it| it.set(&Str::new(wrapper), &Str::new(name), value));
}

#[php("stream_context_create(?array $options = null, ?array $params = null)")]
fn create(vm: &mut Vm, options: Option<&Array>, params: Option<&Array>) -> Res {
    let context = new_context().into();
    options.map(|options| set_options(vm, &context, options)).transpose()?;
    params.map(|params| set_params(vm, &context, params)).transpose()?;
    Ok(context)
}

#[php("stream_context_set_params($context, array $params): true")]
fn set_params(vm: &mut Vm, context: &Value, params: &Array) -> Res<bool> {
    let context = context_of(vm, context)?;
    if let Some(callback) = params.get("notification").map(Peek::owned) {
        if let Err(problem) = vm.resolve_callable(&callback)? {
            return Err(vm.argument_error(
                "TypeError",
                1,
                format_args!("must be an array with valid callbacks as values, {problem}"),
            ));
        }
        context.notification.replace(Some(callback));
    }
    match params.get("options").map(|options| options.as_array().cloned()) {
        Some(Some(options)) => context.set_all(vm, &options).map(|()| true),
        Some(None) => Err(vm.type_error("Invalid stream/context parameter")),
        None => Ok(true),
    }
}

#[php("stream_context_get_params($context): array")]
fn get_params(vm: &mut Vm, context: &Value) -> Res<Array> {
    let notification =
        context_of(vm, context)?.notification.borrow().clone().map(|callback| ("notification", callback));
    Ok(Array::from_pairs(notification.into_iter().chain([("options", get_options(vm, context)?.into())])))
}

#[php(
    "stream_context_set_option($context, array|string $wrapper_or_options, ?string $option_name = null, mixed $value = UNKNOWN): true"
)]
fn set_option(
    vm: &mut Vm,
    call: &Call,
    context: &Value,
    wrapper: &Value,
    name: Option<&Str>,
    value: &Value,
) -> Res<bool> {
    const WHEN: &str = "when argument #2 ($wrapper_or_options) is";
    let context = context_of(vm, context)?;
    if call.arguments.len() == 2 {
        let advice = "use stream_context_set_options() instead";
        vm.deprecate(format_args!("Calling stream_context_set_option() with 2 arguments is deprecated, {advice}"))?;
    }
    match (wrapper.view(), name, value.is_undef()) {
        (View::Array(options), None, true) => context.set_all(vm, options)?,
        (View::Array(_), Some(_), _) => return Err(vm.value_error(3, format_args!("must be null {WHEN} an array"))),
        (View::Array(_), ..) => return Err(vm.value_error(4, format_args!("cannot be provided {WHEN} an array"))),
        (View::Str(wrapper), Some(name), false) => context.set(wrapper, name, value),
        (_, None, _) => return Err(vm.value_error(3, format_args!("cannot be null {WHEN} a string"))),
        _ => return Err(vm.value_error(4, format_args!("must be provided {WHEN} a string"))),
    }
    Ok(true)
}

#[php("stream_context_set_options($context, array $options): true")]
fn set_options(vm: &mut Vm, context: &Value, options: &Array) -> Res<bool> {
    context_of(vm, context)?.set_all(vm, options).map(|()| true)
}

#[php("stream_context_get_options($stream_or_context): array")]
fn get_options(vm: &mut Vm, context: &Value) -> Res<Array> {
    Ok(context_of(vm, context)?.options.borrow().clone())
}

#[php("stream_context_get_default(?array $options = null)")]
#[php("stream_context_set_default(array $options)")]
fn get_default(vm: &mut Vm, options: Option<&Array>) -> Res {
    let context = default_context(vm).into();
    options.map(|options| set_options(vm, &context, options)).transpose()?;
    Ok(context)
}
