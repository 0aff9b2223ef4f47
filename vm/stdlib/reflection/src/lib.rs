//! PHP's Reflection extension.

mod attribute;
mod class;
mod class_members;
mod constant;
mod describe;
mod describe_class;
mod enums;
mod execution;
mod extension;
mod function;
mod instances;
mod method;
mod parameter;
mod property;
mod subject;
mod types;

use hathi_runtime::prelude::*;

hathi_runtime::php_extension!("Reflection");

php_class!("class ReflectionException extends Exception {}");
php_class!("interface Reflector extends Stringable {}");
php_class!("class Reflection {}");

#[php("public static Reflection::getModifierNames(int $modifiers): array", tentative)]
fn modifier_names(modifiers: i64) -> Array {
    const NAMES: [(i64, i64, &str); 10] = [
        (64, 64, "abstract"),
        (32, 32, "final"),
        (512, 512, "virtual"),
        (7, 1, "public"),
        (7, 2, "protected"),
        (7, 4, "private"),
        (7168, 2048, "protected(set)"),
        (7168, 4096, "private(set)"),
        (16, 16, "static"),
        (128, 128, "readonly"),
    ];
    let modifiers = modifiers | (modifiers >> 9 & 128);
    NAMES.iter().filter(|(mask, bits, _)| modifiers & mask == *bits).map(|(_, _, name)| *name).collect()
}
