//! A stand-in for the runtime: it links a script's classes in order, and autoloads from among the later ones.

use hathi_frontend::Options;
use hathi_linker::{Environment, LinkError, Request, link};
use hathi_shared::RawValue;
use hathi_shared::abi::{Frame, VmState};
use hathi_shared::{
    Arena, Class, ClassDecl, ClassFlags, Function, Initializer, Level, Modifiers, Name, NameMap, OpArray, Symbol,
};

const BUILTINS: &str = "<?php
    interface Stringable { function __toString(): string; }
    interface Traversable {}
    interface IteratorAggregate extends Traversable { function getIterator(): Traversable; }
    interface Countable { function count(): int; }
    interface Throwable extends Stringable {}
    interface UnitEnum { static function cases(): array; }
    interface BackedEnum extends UnitEnum {}
    class EnumMethods { static function cases(): array {} }";

pub struct World {
    arena: &'static Arena,
    classes: NameMap<&'static Class>,
    undeclared: Vec<&'static ClassDecl>,
    pending: Vec<&'static ClassDecl>,
    pub autoloaded: Vec<String>,
    pub warnings: Vec<String>,
}

impl World {
    /// Links the classes of `source`, or gives the first error.
    pub fn of(source: &str) -> Result<Self, String> {
        let mut world = Self {
            arena: Arena::leaked(),
            classes: NameMap::default(),
            undeclared: Vec::new(),
            pending: Vec::new(),
            autoloaded: Vec::new(),
            warnings: Vec::new(),
        };
        world.load(BUILTINS, true)?;
        world.load(&format!("<?php {source}"), false)?;
        Ok(world)
    }

    pub fn class(&self, key: &str) -> &'static Class {
        self.classes[key.as_bytes()]
    }

    fn load(&mut self, source: &str, is_builtin: bool) -> Result<(), String> {
        let options = Options {
            file: b"t.php",
            is_eval: false,
            short_open_tag: false,
            skip_shebang: false,
            compile_assertions: true,
        };
        let script = hathi_frontend::compile(self.arena, source.as_bytes(), &options);
        self.undeclared = script.map_err(|failure| format!("does not compile: {}", failure.error.message))?.classes;
        while !self.undeclared.is_empty() {
            self.declare(0, is_builtin)?;
        }
        Ok(())
    }

    fn declare(&mut self, index: usize, is_builtin: bool) -> Result<&'static Class, String> {
        let decl = self.undeclared.remove(index);
        self.pending.push(decl);
        let request = Request {
            decl,
            parent: self.require(decl.parent.as_slice())?.pop(),
            interfaces: self.require(&decl.interfaces)?,
            traits: self.require(&decl.traits)?,
            builtin: is_builtin.then_some((None, ClassFlags::empty())),
        };
        self.pending.pop();
        link(self, request).map_err(|error| match error {
            LinkError::Unresolved { message, .. } => format!("unresolved: {message}"),
            LinkError::Fatal { message, .. } | LinkError::Environment(message) => message,
        })
    }

    fn require(&mut self, names: &[Symbol]) -> Result<Vec<&'static Class>, String> {
        names.iter().map(|&name| self.find_class(name)?.ok_or_else(|| format!("no class {name}"))).collect()
    }
}

impl Environment for World {
    type Error = String;

    fn arena(&self) -> &Arena {
        self.arena
    }

    fn find_class(&mut self, name: Symbol) -> Result<Option<&'static Class>, String> {
        let Some(index) = self.undeclared.iter().position(|decl| decl.name.key == name.key) else {
            return Ok(self.loaded_class(name));
        };
        self.autoloaded.push(name.to_string());
        self.declare(index, false).map(Some)
    }

    fn loaded_class(&mut self, name: Symbol) -> Option<&'static Class> {
        self.classes.get(&name.key).copied()
    }

    fn pending_declaration(&mut self, name: Symbol) -> Option<&'static ClassDecl> {
        self.pending.iter().copied().find(|decl| decl.name.key == name.key)
    }

    fn builtin_class(&mut self, key: &str) -> &'static Class {
        self.class(key)
    }

    fn announce(&mut self, class: &'static Class) {
        self.classes.insert(class.name.key, class);
    }

    fn function(
        &mut self,
        code: &'static OpArray,
        scope: &'static Class,
        name: Symbol,
        modifiers: Modifiers,
    ) -> &'static Function {
        extern "C" fn never_called(
            _: *mut VmState,
            _: *mut Frame,
            _: &'static Function,
            _: *mut RawValue,
            _: u32,
        ) -> RawValue {
            RawValue::UNDEF
        }
        self.arena.alloc(Function { name, modifiers, ..Function::new(code, Some(scope), never_called, None) })
    }

    fn enum_methods(&mut self, class: &'static Class) -> Vec<&'static Function> {
        let methods = &self.class("enummethods").decl.methods;
        methods.iter().map(|code| self.function(code, class, code.name, code.modifiers)).collect()
    }

    fn is_tentative(&self, function: &Function) -> bool {
        function.scope.is_some_and(|class| class.is_builtin && !function.name.key.starts_with(b"__"))
    }

    fn same_value(
        &mut self,
        _: &'static Class,
        a: &'static Initializer,
        b: &'static Initializer,
    ) -> Result<bool, String> {
        match (a, b) {
            (Initializer::Literal(a), Initializer::Literal(b)) => Ok(a == b),
            _ => Err("only literals can be compared".into()),
        }
    }

    fn diagnose(&mut self, _: Level, message: String, _: Name, _: u32) -> Result<(), String> {
        self.warnings.push(message);
        Ok(())
    }
}
