//! Turns a class declaration into a linked class, with PHP's checks in PHP's order.
//!
//! The steps are: own members, traits, the parent, the traits' abstract methods, interfaces. None of them runs PHP
//! code. A check that needs an autoloader or a constant's value becomes an obligation, which is settled once the class
//! has its members, so that the code it runs can extend the class.

mod constants;
mod interfaces;
mod linker;
mod methods;
mod obligations;
mod properties;
mod signature;
mod trait_data;
mod trait_methods;
mod variance;
mod verify;

use hathi_shared::{
    Arena, Class, ClassDecl, ClassFlags, Function, Initializer, Level, Literal, Modifiers, Name, OpArray, Symbol,
};
use std::any::Any;

pub use linker::link;
pub use signature::signature;

/// What the linker needs from the runtime.
pub trait Environment {
    type Error;

    fn arena(&self) -> &Arena;

    /// A class that a variance check needs; may autoload. May return one that is still being linked: it has a name, a
    /// parent, interfaces and supertypes, but no members.
    fn find_class(&mut self, name: Symbol) -> Result<Option<&'static Class>, Self::Error>;

    /// Like [`Self::find_class`], but never autoloads. Without it, every check that needs another class waits until the
    /// end and asks for all the classes in both types, so errors and autoloads can differ in order from PHP's.
    fn loaded_class(&mut self, _name: Symbol) -> Option<&'static Class> {
        None
    }

    /// The declaration of a class whose parent, interfaces or traits are being autoloaded. Their methods may name it.
    fn pending_declaration(&mut self, _name: Symbol) -> Option<&'static ClassDecl> {
        None
    }

    /// A built-in class or interface by lower-case name, such as "stringable".
    fn builtin_class(&mut self, key: &str) -> &'static Class;

    /// Called once the class exists without members, so that autoloaded classes can extend or name it.
    fn announce(&mut self, class: &'static Class);

    /// Makes the function for a method or hook.
    fn function(
        &mut self,
        code: &'static OpArray,
        scope: &'static Class,
        name: Symbol,
        modifiers: Modifiers,
    ) -> &'static Function;

    /// `cases`, and for a backed enum `from` and `tryFrom`, as methods of this enum.
    fn enum_methods(&mut self, class: &'static Class) -> Vec<&'static Function>;

    /// Whether a built-in method's return type is only tentative.
    fn is_tentative(&self, function: &Function) -> bool;

    /// Whether two constant expressions give identical values in this scope, which has its members by then.
    fn same_value(
        &mut self,
        scope: &'static Class,
        a: &'static Initializer,
        b: &'static Initializer,
    ) -> Result<bool, Self::Error>;

    /// An argument of `#[\Deprecated]` as a string, or `None` for null. By default only string literals are read.
    fn text_value(
        &mut self,
        _scope: &'static Class,
        value: &'static Initializer,
    ) -> Result<Option<String>, Self::Error> {
        Ok(match value {
            Initializer::Literal(Literal::Str(text)) => Some(String::from_utf8_lossy(text).into_owned()),
            _ => None,
        })
    }

    fn diagnose(&mut self, level: Level, message: String, file: Name, line: u32) -> Result<(), Self::Error>;
}

/// A declaration with the classes that it names, in the order written.
pub struct Request {
    pub decl: &'static ClassDecl,
    pub parent: Option<&'static Class>,
    pub interfaces: Vec<&'static Class>,
    pub traits: Vec<&'static Class>,
    /// For a built-in class: its hooks (else it inherits the parent's) and its own flags.
    pub builtin: Option<(Option<&'static (dyn Any + Send + Sync)>, ClassFlags)>,
}

#[derive(Debug)]
pub enum LinkError<E> {
    Fatal {
        message: String,
        file: Name,
        line: u32,
    },
    /// A variance check needed a class that is not available. It is fatal, except that an early binding is silently
    /// put off; so the warnings of this attempt are not raised.
    Unresolved {
        message: String,
        file: Name,
        line: u32,
    },
    Environment(E),
}
