//! Declarations: functions, classes and what they are made of.

mod attribute;
mod class;
mod function;
mod initializer;
mod param;
mod property;
mod types;

pub use attribute::Target;

use hathi_shared::Modifiers;
use php_ast::Visibility;

fn visibility(written: Visibility) -> Modifiers {
    match written {
        Visibility::Private => Modifiers::PRIVATE,
        Visibility::Protected => Modifiers::PROTECTED,
        _ => Modifiers::PUBLIC,
    }
}

/// A member's modifiers, other than its set visibility.
fn member_modifiers(written: &php_ast::Modifiers) -> Modifiers {
    let mut modifiers = written.visibility.map_or(Modifiers::PUBLIC, visibility);
    modifiers.set(Modifiers::STATIC, written.is_static);
    modifiers.set(Modifiers::ABSTRACT, written.is_abstract);
    modifiers.set(Modifiers::FINAL, written.is_final);
    modifiers.set(Modifiers::READONLY, written.is_readonly);
    modifiers
}
