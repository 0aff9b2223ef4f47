//! The identity of objects and the relatives of classes.

use crate::engine::classes::find_class;
use hathi_runtime::prelude::*;

#[php("spl_object_id(object $object): int", pure)]
fn spl_object_id(object: &Object) -> u32 {
    object.id()
}

#[php("spl_object_hash(object $object): string", pure)]
fn spl_object_hash(object: &Object) -> String {
    format!("{:016x}0000000000000000", object.id())
}

fn relatives(vm: &mut Vm, subject: &Value, autoload: bool, list: fn(&'static Class) -> Vec<&'static Class>) -> Res {
    let class = match subject.view() {
        View::Object(object) => object.class(),
        View::Str(name) => match find_class(vm, name, autoload)? {
            Some(class) => class,
            None => {
                let tried = if autoload { " and could not be loaded" } else { "" };
                return vm
                    .complain(Level::Warning, format_args!("Class {name} does not exist{tried}"))
                    .map(|()| Value::FALSE);
            }
        },
        _ => return Err(vm.wrong_type(1, "object|string", subject)),
    };
    let mut names = Array::new();
    list(class).iter().for_each(|class| names.set(&Str::from(class.name.name), class.name.name));
    Ok(names.into())
}

#[php("class_implements($object_or_class, bool $autoload = true): array|false")]
fn class_implements(vm: &mut Vm, subject: &Value, autoload: bool) -> Res {
    relatives(vm, subject, autoload, |class| class.interfaces.clone())
}

#[php("class_parents($object_or_class, bool $autoload = true): array|false")]
fn class_parents(vm: &mut Vm, subject: &Value, autoload: bool) -> Res {
    relatives(vm, subject, autoload, |class| class.ancestry().skip(1).collect())
}

#[php("class_uses($object_or_class, bool $autoload = true): array|false")]
fn class_uses(vm: &mut Vm, subject: &Value, autoload: bool) -> Res {
    relatives(vm, subject, autoload, |class| class.traits.clone())
}
