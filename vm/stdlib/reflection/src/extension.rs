//! `ReflectionExtension`. Every extension is linked into the engine.

use crate::class::by_name;
use crate::describe::Text;
use crate::function::reflect_function;
use crate::subject::*;
use hathi_runtime::builtin::registry::{self, BuiltinConstant, Setting, extension_of};
use hathi_runtime::prelude::*;

php_class!("class ReflectionExtension implements Reflector { public string $name; }", HOOKS);
php_class!("class ReflectionZendExtension { public string $name; }", HOOKS);

accessor!(name_of -> &'static str, Subject::Extension(name) => name);

pub fn reflect_extension(vm: &mut Vm, name: Option<&'static str>) -> Res<Option<Object>> {
    name.map(|name| reflector(vm, "ReflectionExtension", Subject::Extension(name))).transpose()
}

pub fn functions(vm: &mut Vm, extension: &str) -> Vec<&'static Function> {
    let mut own: Vec<_> =
        registry::functions().filter(|function| extension_of(function.origin.0) == extension).collect();
    own.sort_by_key(|function| function.origin);
    own.iter().filter_map(|function| vm.find_function(function.name.as_bytes())).collect()
}

pub fn classes(vm: &mut Vm, extension: &str) -> Vec<&'static Class> {
    registry::CLASSES
        .iter()
        .filter(|class| extension_of(class.module) == extension)
        .map(|class| vm.builtin_class(class.name()))
        .collect()
}

pub fn constants(extension: &str) -> Vec<&'static BuiltinConstant> {
    registry::CONSTANTS
        .iter()
        .filter(|group| extension_of(group.module) == extension)
        .flat_map(|group| group.constants)
        .collect()
}

pub fn settings(extension: &str) -> Vec<&'static Setting> {
    registry::SETTINGS.iter().filter(|setting| extension_of(setting.module) == extension).collect()
}

pub fn version(vm: &mut Vm) -> Option<Str> {
    vm.find_constant(b"PHP_VERSION")?.0.into_str()
}

#[php("public ReflectionExtension::__construct(string $name)")]
fn construct(vm: &mut Vm, this: &Object, name: &Str) -> Res<()> {
    let extension =
        registry::extension(name).ok_or_else(|| refuse(vm, format_args!("Extension \"{name}\" does not exist")))?;
    point(this, Subject::Extension(extension));
    Ok(())
}

#[php("public ReflectionZendExtension::__construct(string $name)")]
fn construct_zend(vm: &mut Vm, name: &Str) -> Res<()> {
    Err(refuse(vm, format_args!("Zend Extension \"{name}\" does not exist")))
}

getters! { |vm, name| name_of;
    "public ReflectionExtension::__toString(): string" => Text::of(vm, |text| text.extension(name))?;
    tentative "public ReflectionExtension::getName(): string" => name;
    tentative "public ReflectionExtension::getVersion(): ?string" => version(vm);
    tentative "public ReflectionExtension::getFunctions(): array" => {
        let pairs = functions(vm, name).into_iter().map(|it| Ok((it.name.name, reflect_function(vm, Func::new(it, None))?)));
        Array::from_pairs(pairs.collect::<Res<Vec<_>>>()?)
    };
    tentative "public ReflectionExtension::getConstants(): array" => Array::from_pairs(constants(name).iter().map(|it| (it.name, (it.value)())));
    tentative "public ReflectionExtension::getINIEntries(): array" => Array::from_pairs(settings(name).iter().map(|it| (it.name, vm.ini(it.name))));
    tentative "public ReflectionExtension::getClasses(): array" => {
        let classes = classes(vm, name);
        by_name(vm, &classes)?
    };
    tentative "public ReflectionExtension::getClassNames(): array" => classes(vm, name).iter().map(|class| class.name.name).collect::<Array>();
    tentative "public ReflectionExtension::getDependencies(): array" => Array::new();
    tentative "public ReflectionExtension::info(): void" => vm.echo(format!("\n{name}\n\n{name} => enabled\n").as_bytes())?;
    tentative "public ReflectionExtension::isPersistent(): bool" => true;
    tentative "public ReflectionExtension::isTemporary(): bool" => false;
}
