//! `ReflectionAttribute`.

use crate::describe::Text;
use crate::subject::*;
use hathi_runtime::Name;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::{Attribute, Modifiers};

php_class!(
    "class ReflectionAttribute implements Reflector { const int IS_INSTANCEOF = 2; public string $name; }",
    HOOKS
);

const IS_INSTANCEOF: i64 = 2;
const ANY_TARGET: i64 = 127;
const REPEATABLE: i64 = 128;
const TARGET_NAMES: [&str; 7] = ["class", "function", "method", "property", "class constant", "parameter", "constant"];

/// In the order of the bits of `Attribute::TARGET_*`.
#[derive(Clone, Copy)]
pub enum Target {
    Class,
    Function,
    Method,
    Property,
    ClassConstant,
    Parameter,
    Constant,
}

/// An attribute, and what it stands on.
#[derive(Clone, Copy)]
pub struct Placed {
    pub attribute: &'static Attribute,
    target: Target,
    is_repeated: bool,
    scope: Option<&'static Class>,
    file: Name,
}

accessor!(placed_of -> Placed, Subject::Attribute(placed) => placed);

/// The body of every `getAttributes()`.
pub fn reflect_attributes(
    vm: &mut Vm,
    call: &Call,
    all: &'static [Attribute],
    target: Target,
    scope: Option<&'static Class>,
    file: Name,
) -> Res<Array> {
    let (name, flags) = (call.argument(0).as_str(), call.argument(1).as_int().unwrap_or(0));
    if flags & !IS_INSTANCEOF != 0 {
        return Err(vm.value_error(2, "must be a valid attribute filter flag"));
    }
    let base = name.filter(|_| flags != 0).map(|name| vm.class(name)).transpose()?;
    let mut reflectors = Array::new();
    for attribute in all {
        let is_wanted = match (base, name) {
            (Some(base), _) => vm.load_class(&attribute.name.name)?.is_some_and(|class| class.is_a(base)),
            (None, name) => name
                .is_none_or(|name| name.strip_prefix(b"\\").unwrap_or(name).eq_ignore_ascii_case(&attribute.name.key)),
        };
        if is_wanted {
            let is_repeated = all.iter().filter(|other| other.name.key == attribute.name.key).count() > 1;
            reflectors.push(reflector(
                vm,
                "ReflectionAttribute",
                Subject::Attribute(Placed { attribute, target, is_repeated, scope, file }),
            )?);
        }
    }
    Ok(reflectors)
}

/// The flags in a class's `#[Attribute]`.
fn flags_of(vm: &mut Vm, class: &'static Class) -> Res<i64> {
    let marker = class.decl.attributes.iter().find(|attribute| attribute.name.key == "attribute");
    let marker = marker
        .ok_or_else(|| vm.error(format_args!("Attempting to use non-attribute class \"{class}\" as attribute")))?;
    let flags = vm.attribute_arguments(marker, Some(class))?.values().next().map_or(ANY_TARGET.into(), Peek::owned);
    match flags.as_int() {
        Some(flags) if flags & !(ANY_TARGET | REPEATABLE) == 0 => Ok(flags),
        Some(_) => Err(vm.error("Invalid attribute flags specified")),
        None => Err(vm.error(format_args!(
            "Attribute::__construct(): Argument #1 ($flags) must be of type int, {} given",
            flags.given_name()
        ))),
    }
}

fn instantiate(vm: &mut Vm, Placed { attribute, target, is_repeated, scope, file }: Placed) -> Res<Object> {
    let name = attribute.name;
    let class =
        vm.load_class(&name.name)?.ok_or_else(|| vm.error(format_args!("Attribute class \"{name}\" not found")))?;
    let flags = flags_of(vm, class)?;
    if let Some(error) = &attribute.delayed_error {
        return Err(vm.error(error));
    }
    if flags >> target as u8 & 1 == 0 {
        let allowed: Vec<_> =
            (0..TARGET_NAMES.len()).filter(|bit| flags >> bit & 1 != 0).map(|bit| TARGET_NAMES[bit]).collect();
        let (target, allowed) = (TARGET_NAMES[target as usize], allowed.join(", "));
        return Err(vm.error(format_args!("Attribute \"{name}\" cannot target {target} (allowed targets: {allowed})")));
    }
    if is_repeated && flags & REPEATABLE == 0 {
        return Err(vm.error(format_args!("Attribute \"{name}\" must not be repeated")));
    }
    let (arguments, object) = (vm.attribute_arguments(attribute, scope)?, vm.instantiate(class)?);
    let constructed = match class.magic.construct {
        Some(method) if method.modifiers.contains(Modifiers::PUBLIC) => {
            let construct = |vm: &mut Vm| vm.call_with_array(&Callable::method(method, &object), &arguments).map(drop);
            vm.at_attribute(attribute, file, construct)
        }
        Some(_) => Err(vm.error(format_args!("Attribute constructor of class {class} must be public"))),
        None if arguments.is_empty() => Ok(()),
        None => {
            Err(vm.error(format_args!("Attribute class {class} does not have a constructor, cannot pass arguments")))
        }
    };
    constructed.inspect_err(|_| object.skip_destructor()).map(|()| object)
}

getters! { |vm, placed| placed_of;
    "public ReflectionAttribute::getName(): string" => placed.attribute.name.name;
    "public ReflectionAttribute::getTarget(): int" => 1i64 << placed.target as u8;
    "public ReflectionAttribute::isRepeated(): bool" => placed.is_repeated;
    "public ReflectionAttribute::getArguments(): array" => vm.attribute_arguments( placed.attribute, placed.scope)?;
    "public ReflectionAttribute::newInstance(): object" => instantiate(vm, placed)?;
    "public ReflectionAttribute::__toString(): string" => Text::of(vm, |text| text.attribute(placed.attribute))?;
}

#[php("private ReflectionAttribute::__construct()")]
fn construct(vm: &mut Vm) -> Res<()> {
    Err(refuse(vm, "Cannot directly instantiate ReflectionAttribute"))
}
