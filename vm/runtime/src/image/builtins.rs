//! Built-in functions and classes, which are parsed and linked when a script first names them.

use super::{Image, address, map};
use crate::builtin::invoke;
use crate::builtin::registry::{self, Builtin, BuiltinClass};
use dashmap::DashMap;
use foldhash::fast::RandomState;
use hathi_frontend::{compile_builtin_class, compile_builtin_function};
use hathi_linker::{Environment, Request};
use hathi_shared::*;
use parking_lot::ReentrantMutex;
use std::cell::RefCell;
use std::convert::Infallible;
use std::sync::OnceLock;

pub(super) struct Loaded {
    functions: DashMap<usize, &'static Function, RandomState>,
    classes: DashMap<usize, &'static Class, RandomState>,
    /// The classes that are being linked. Only one thread links at a time.
    linking: ReentrantMutex<RefCell<Vec<&'static Class>>>,
}

impl Default for Loaded {
    fn default() -> Self {
        Self { functions: map(), classes: map(), linking: Default::default() }
    }
}

fn body_of(builtin: &Builtin) -> BuiltinBody {
    BuiltinBody { run: builtin.run as usize, flags: builtin.flags, defaults: OnceLock::new() }
}

fn declared<T>(result: Result<T, String>) -> T {
    result.unwrap_or_else(|error| panic!("bad declaration of a built-in: {error}"))
}

impl Image {
    /// By lower-case name.
    pub fn builtin_function(&self, key: &[u8]) -> Option<&'static Function> {
        registry::function(key)
            .or_else(|| self.host.functions.get(key).copied())
            .map(|builtin| self.function_of(builtin))
    }

    pub(crate) fn function_of(&self, builtin: &'static Builtin) -> &'static Function {
        let known = self.builtins.functions.get(&address(builtin)).map(|known| *known);
        known.unwrap_or_else(|| {
            *self.builtins.functions.entry(address(builtin)).or_insert_with(|| {
                let code = self.arena.alloc(declared(compile_builtin_function(&self.arena, builtin.signature)));
                self.arena.alloc(Function::new(code, None, invoke::entry, Some(body_of(builtin))))
            })
        })
    }

    /// By lower-case name.
    pub fn builtin_class(&self, key: &[u8]) -> Option<&'static Class> {
        let builtin = registry::class(key).or_else(|| self.host.classes.get(key).copied())?;
        let known = || self.builtins.classes.get(&address(builtin)).map(|known| *known);
        known().or_else(|| {
            let linking = self.builtins.linking.lock();
            let under_way = linking.borrow().iter().copied().find(|class| *class.name.key == *key);
            under_way.or_else(known).or_else(|| Some(self.link_builtin(builtin, &linking)))
        })
    }

    fn link_builtin(&self, builtin: &'static BuiltinClass, linking: &RefCell<Vec<&'static Class>>) -> &'static Class {
        let mut methods = builtin.methods();
        methods.extend(self.host.methods.iter().filter(|method| method.class.eq_ignore_ascii_case(builtin.name())));
        let mut source =
            builtin.source.trim_start_matches("/*strict*/").trim_end().strip_suffix('}').unwrap_or_default().to_owned();
        methods.iter().for_each(|method| source.extend([" ", method.signature, ";"]));
        let decl = self.arena.alloc(declared(compile_builtin_class(&self.arena, &(source + "}"))));
        let base = |name: &Symbol| self.builtin_class(&name.key).unwrap_or_else(|| panic!("no built-in class {name}"));
        let request = Request {
            decl,
            parent: decl.parent.as_ref().map(base),
            interfaces: decl.interfaces.iter().map(base).collect(),
            traits: Vec::new(),
            builtin: Some((
                builtin.hooks.map(|hooks| hooks as _),
                builtin.hooks.map(|hooks| hooks.class_flags()).unwrap_or_default(),
            )),
        };
        // Linking its bases may have needed this very class.
        if let Some(known) = self.builtins.classes.get(&address(builtin)) {
            return *known;
        }
        let class = hathi_linker::link(&mut BuiltinLinker { image: self, methods, linking }, request);
        linking.borrow_mut().pop();
        let class = declared(class.map_err(|error| format!("{error:?}")));
        self.builtins.classes.insert(address(builtin), class);
        class
    }
}

/// `cases()`, and `from()` and `tryFrom()` if the enum is backed.
pub(crate) fn enum_methods(image: &Image, class: &'static Class) -> Vec<&'static Function> {
    let interfaces = if class.decl.backing.is_some() { &["unitenum", "backedenum"][..] } else { &["unitenum"] };
    let declarations = interfaces
        .iter()
        .filter_map(|key| image.builtin_class(key.as_bytes()))
        .flat_map(|interface| &interface.decl.methods);
    let method = |&code: &&'static OpArray| {
        let body = body_of(registry::BUILTINS.iter().find(|body| body.class == "enum" && code.name.key == body.name)?);
        let modifiers = code.modifiers - Modifiers::ABSTRACT;
        Some(image.arena.alloc(Function { modifiers, ..Function::new(code, Some(class), invoke::entry, Some(body)) }))
    };
    declarations.filter_map(method).collect()
}

/// Whether a method that overrides it need not keep to its return type.
pub fn is_tentative(function: &Function) -> bool {
    let declaration =
        function.scope.filter(|class| class.is_builtin).and_then(|class| registry::class(&class.name.key));
    match function.builtin {
        Some(_) => function.builtin_has(BuiltinFlags::TENTATIVE),
        None => declaration.is_some_and(|class| !class.source.starts_with("/*strict*/")),
    }
}

struct BuiltinLinker<'a> {
    image: &'a Image,
    methods: Vec<&'static Builtin>,
    linking: &'a RefCell<Vec<&'static Class>>,
}

impl Environment for BuiltinLinker<'_> {
    type Error = Infallible;

    fn arena(&self) -> &Arena {
        &self.image.arena
    }

    fn find_class(&mut self, name: Symbol) -> Result<Option<&'static Class>, Infallible> {
        Ok(self.image.builtin_class(&name.key))
    }

    fn builtin_class(&mut self, key: &str) -> &'static Class {
        self.image.builtin_class(key.as_bytes()).expect("the runtime declares what the linker names")
    }

    fn announce(&mut self, class: &'static Class) {
        self.linking.borrow_mut().push(class);
    }

    fn function(
        &mut self,
        code: &'static OpArray,
        scope: &'static Class,
        name: Symbol,
        modifiers: Modifiers,
    ) -> &'static Function {
        let body = self.methods.iter().find(|method| name.key == method.name).map(|method| body_of(method));
        self.image.arena.alloc(Function { name, modifiers, ..Function::new(code, Some(scope), invoke::entry, body) })
    }

    fn enum_methods(&mut self, class: &'static Class) -> Vec<&'static Function> {
        enum_methods(self.image, class)
    }

    fn is_tentative(&self, function: &Function) -> bool {
        is_tentative(function)
    }

    fn same_value(
        &mut self,
        _: &'static Class,
        a: &'static Initializer,
        b: &'static Initializer,
    ) -> Result<bool, Infallible> {
        Ok(std::ptr::eq(a, b))
    }

    /// Built-ins may break the rules that only warn.
    fn diagnose(&mut self, _: Level, _: String, _: Name, _: u32) -> Result<(), Infallible> {
        Ok(())
    }
}
