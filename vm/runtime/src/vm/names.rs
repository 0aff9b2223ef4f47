//! What a request's function, class and constant names are bound to. A name is bound once, and stays so.

use super::{Callable, Res, Shortcuts, Unwind, Vm};
use crate::builtin::registry;
use crate::heap::heap;
use crate::{Level, Str, Value};
use hathi_shared::{Attribute, Class, Function, Name, NameMap};
use indexmap::IndexMap;
use smallvec::SmallVec;

pub type StrMap<V> = IndexMap<Str, V, foldhash::fast::RandomState>;

pub struct Constant {
    /// As it was written.
    pub name: Str,
    /// The script that defined it, unless the host did.
    pub file: Option<Name>,
    pub value: Value,
    pub attributes: &'static [Attribute],
}

/// Built-ins are in the registry, not here.
#[derive(Default)]
pub struct Names {
    pub functions: NameMap<&'static Function>,
    /// By lower-case name, aliases too.
    pub classes: StrMap<&'static Class>,
    /// By name, with the namespace in lower case. The map's values may move, so nothing points at them.
    pub constants: StrMap<Constant>,
    pub autoloaders: Vec<Callable>,
    /// The real paths of the files that were run.
    pub included: StrMap<()>,
    pub(super) autoloading: Vec<Str>,
    pub(super) linking: Vec<&'static Class>,
    pub(super) awaiting_bases: Vec<&'static hathi_shared::ClassDecl>,
    /// The addresses of the declarations that were bound early, until their own op runs.
    pub(super) hoisted: foldhash::HashSet<usize>,
    /// `__COMPILER_HALT_OFFSET__`, by file.
    pub(crate) halt_offsets: NameMap<usize>,
    class_shortcuts: Shortcuts<&'static Class>,
    /// A name that meant nothing has the number of functions that there were.
    function_shortcuts: Shortcuts<Result<&'static Function, usize>>,
}

impl Names {
    /// How many functions, classes and files there are.
    pub(super) fn counts(&self) -> [usize; 3] {
        [self.functions.len(), self.classes.len(), self.included.len()]
    }

    /// A request is likely to declare as much as the one before.
    pub(super) fn with_room([functions, classes, included]: [usize; 3]) -> Self {
        let mut names = Self::default();
        names.functions.reserve(functions);
        names.classes.reserve(classes);
        names.included.reserve(included);
        names
    }
}

/// Without a leading backslash, and in lower case.
fn key_of(name: &[u8]) -> SmallVec<[u8; 96]> {
    let mut key = SmallVec::from_slice(name.strip_prefix(b"\\").unwrap_or(name));
    key.make_ascii_lowercase();
    key
}

fn constant_key(name: &[u8]) -> Str {
    let mut key = Str::new(name.strip_prefix(b"\\").unwrap_or(name));
    if let Some(last) = memchr::memrchr(b'\\', &key) {
        key.bytes_mut()[..last].make_ascii_lowercase();
    }
    key
}

impl Vm {
    pub fn find_function(&mut self, name: &[u8]) -> Option<&'static Function> {
        let key = key_of(name);
        self.names
            .functions
            .get(&*key)
            .copied()
            .or_else(|| self.image.builtin_function(&key).filter(|_| !self.is_disabled(&key)))
    }

    /// By a lower-case name from the source.
    pub(crate) fn function_with_key(&mut self, key: Name) -> Option<&'static Function> {
        let builtin = self.noted_builtin_function(key).filter(|_| !self.is_disabled(&key));
        builtin.or_else(|| self.names.functions.get(&key).copied())
    }

    /// By a lower-case name from the source. It never autoloads.
    pub(super) fn class_with_key(&mut self, key: Name) -> Option<&'static Class> {
        self.names.classes.get(key.bytes()).copied().or_else(|| self.noted_builtin_class(key))
    }

    /// As [`Self::find_function`], and faster when the same name comes again.
    #[inline]
    pub fn function_named(&mut self, name: &Str) -> Option<&'static Function> {
        let count = self.names.functions.len();
        let known =
            self.names.function_shortcuts.get(name).filter(|known| known.err().is_none_or(|then| then == count));
        known.map_or_else(|| self.learn_function(name), Result::ok)
    }

    fn learn_function(&mut self, name: &Str) -> Option<&'static Function> {
        let found = self.find_function(name);
        self.names.function_shortcuts.set(name, &found.ok_or(self.names.functions.len()));
        found
    }

    /// As [`Self::load_class`] or [`Self::find_class`], and faster when the same name comes again.
    #[inline]
    pub fn class_named(&mut self, name: &Str, autoloads: bool) -> Res<Option<&'static Class>> {
        match self.names.class_shortcuts.get(name) {
            None if autoloads => self.load_class(name),
            None => Ok(self.find_class(name)),
            known => Ok(known),
        }
    }

    /// Lets go of the strings that were kept to find classes and functions again, and of spare room for frames.
    pub fn release_caches(&mut self) {
        self.stack.free_spare();
        self.names.class_shortcuts.clear();
        self.names.function_shortcuts.clear();
    }

    /// Whether `disable_functions` hides a built-in.
    pub fn is_disabled(&self, key: &[u8]) -> bool {
        self.settings.disabled_functions.iter().any(|name| name.bytes() == key)
    }

    /// Never autoloads.
    pub fn find_class(&mut self, name: &[u8]) -> Option<&'static Class> {
        self.names.class_shortcuts.get_bytes(name).or_else(|| {
            let key = key_of(name);
            let class = self.names.classes.get(&*key).copied().or_else(|| self.image.builtin_class(&key));
            class.inspect(|class| self.names.class_shortcuts.set(&Str::new(name), class))
        })
    }

    /// A class that the engine or an extension declares.
    pub fn builtin_class(&mut self, name: &str) -> &'static Class {
        self.find_class(name.as_bytes()).unwrap_or_else(|| panic!("no built-in class {name}"))
    }

    /// Autoloads if need be.
    pub fn load_class(&mut self, name: &[u8]) -> Res<Option<&'static Class>> {
        if let Some(class) = self.find_class(name) {
            return Ok(Some(class));
        }
        let name = Str::new(name.strip_prefix(b"\\").unwrap_or(name));
        let key = name.to_lowercase();
        let is_valid = !name.is_empty()
            && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"_\\".contains(&byte) || byte > 127);
        if !is_valid
            || self.names.autoloaders.is_empty()
            || self.names.autoloading.contains(&key)
            || self.names.awaiting_bases.iter().any(|decl| *decl.name.key == *key)
        {
            return Ok(None);
        }
        self.before_effect()?;
        self.names.autoloading.push(key.clone());
        let result = self.run_autoloaders(&name);
        self.names.autoloading.retain(|loading| *loading != key);
        result
    }

    /// Calls the autoloaders until one has declared the class.
    pub fn run_autoloaders(&mut self, name: &Str) -> Res<Option<&'static Class>> {
        let mut next = 0;
        while let Some(loader) = self.names.autoloaders.get(next).cloned() {
            self.call(&loader, [name.into()])?;
            if let Some(class) = self.find_class(name) {
                return Ok(Some(class));
            }
            // A loader may register or remove others, so find it again.
            next =
                self.names.autoloaders.iter().position(|other| other.is_same(&loader)).map_or(next, |index| index + 1);
        }
        Ok(None)
    }

    /// Autoloads if need be, and throws if there is no such class.
    pub fn class(&mut self, name: &[u8]) -> Res<&'static Class> {
        self.load_class(name)?.ok_or_else(|| self.not_found("Class", name))
    }

    #[cold]
    pub(super) fn not_found(&mut self, kind: &str, name: &[u8]) -> Unwind {
        self.error(format_args!(
            "{kind} \"{}\" not found",
            String::from_utf8_lossy(name.strip_prefix(b"\\").unwrap_or(name))
        ))
    }

    /// False if the name is taken.
    pub fn alias_class(&mut self, class: &'static Class, alias: &[u8]) -> bool {
        let is_free = self.find_class(alias).is_none();
        if is_free {
            self.names.classes.insert(Str::new(key_of(alias)), class);
            heap().state.has_class_aliases = true;
        }
        is_free
    }

    /// `instanceof` by a lower-case name from the source. It never autoloads.
    #[inline]
    pub fn is_instance(&self, class: &Class, key: Name) -> bool {
        class.has_supertype(key)
            || heap().state.has_class_aliases
                && self.names.classes.get(key.bytes()).is_some_and(|other| class.is_a(other))
    }

    /// A global constant that is not built in.
    pub fn declared_constant(&self, name: &[u8]) -> Option<&Constant> {
        self.names.constants.get(&constant_key(name))
    }

    /// The value of a global constant, and whether using it is deprecated.
    pub fn find_constant(&mut self, name: &[u8]) -> Option<(Value, bool)> {
        let key = constant_key(name);
        if let Some(constant) = self.names.constants.get(&key) {
            return Some((
                constant.value.clone(),
                constant.attributes.iter().any(|attribute| attribute.name.key == "deprecated"),
            ));
        }
        if let Some(constant) = registry::constant(&key) {
            return Some(((constant.value)(), !constant.deprecation.is_empty()));
        }
        let keywords = [("true", Value::TRUE), ("false", Value::FALSE), ("null", Value::NULL)];
        keywords
            .into_iter()
            .find(|(word, _)| key.eq_ignore_ascii_case(word.as_bytes()))
            .map(|(_, value)| (value, false))
    }

    /// Raises the deprecation of a constant that has one.
    pub fn deprecate_constant(&mut self, name: &[u8]) -> Res<()> {
        let (level, note) = match self.names.constants.get(&constant_key(name)).map(|constant| constant.attributes) {
            Some(attributes) => match self.attribute_note(attributes, "deprecated", None)? {
                Some(note) => (Level::UserDeprecated, note),
                None => return Ok(()),
            },
            None => (
                Level::Deprecated,
                Str::concat(&[b" ", registry::constant(name).map_or("", |constant| constant.deprecation).as_bytes()]),
            ),
        };
        self.raise(level, format_args!("Constant {} is deprecated{note}", String::from_utf8_lossy(name)))
    }

    /// Warns and gives false if the name is taken.
    pub fn define_constant(&mut self, name: &[u8], value: Value, attributes: &'static [Attribute]) -> Res<bool> {
        let key = constant_key(name);
        if self.find_constant(name).is_some() || key.bytes() == b"__COMPILER_HALT_OFFSET__" {
            self.warn(format_args!("Constant {key} already defined, this will be an error in PHP 9"))?;
            return Ok(false);
        }
        let file = self.user_frame().map(|frame| frame.function().code.source.file);
        self.names.constants.insert(key, Constant { name: Str::new(name), file, value, attributes });
        Ok(true)
    }
}
