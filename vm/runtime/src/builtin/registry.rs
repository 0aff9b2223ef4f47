//! The built-ins that are linked into the program. Nothing here is parsed or linked until a script uses it.
#![allow(unsafe_code)]

pub use super::{FromArgument, IntoResult};
pub use crate::vm::{SCRIPT_SOURCES, ScriptSource};
pub use hathi_shared::BuiltinFlags;
pub use linkme;

use crate::{Call, ClassHooks, Res, Value, Vm};
use foldhash::HashMap;
use hathi_shared::{ClassKind, TypeMask};
use std::sync::LazyLock;

pub type Run = for<'a> fn(&mut Vm, &'a Call<'a>) -> Res;

pub struct Builtin {
    /// In lower case, like the name. Empty for a function.
    pub class: &'static str,
    pub name: &'static str,
    pub signature: &'static str,
    pub flags: BuiltinFlags,
    /// What each Rust parameter can take.
    pub accepts: &'static [TypeMask],
    /// Its module and line, which order methods as they are written.
    pub origin: (&'static str, u32),
    pub run: Run,
}

pub struct BuiltinClass {
    pub source: &'static str,
    pub hooks: Option<&'static ClassHooks>,
    pub module: &'static str,
}

pub struct BuiltinConstant {
    pub name: &'static str,
    pub value: fn() -> Value,
    pub deprecation: &'static str,
}

pub struct ConstantGroup {
    pub module: &'static str,
    pub constants: &'static [BuiltinConstant],
}

pub struct Setting {
    pub name: &'static str,
    pub default: Option<&'static str>,
    /// Only the host may set it, before the script starts.
    pub is_fixed: bool,
    /// Gives false to refuse the value.
    pub apply: fn(&mut Vm, &[u8]) -> Res<bool>,
    pub module: &'static str,
}

pub struct Extension {
    pub name: &'static str,
    pub module: &'static str,
}

/// The extension that a module's built-ins belong to.
pub fn extension_of(module: &str) -> &'static str {
    let enclosing = EXTENSIONS.iter().filter(|extension| module.starts_with(extension.module));
    enclosing.max_by_key(|extension| extension.module.len()).map_or("Core", |extension| extension.name)
}

/// The names of the extensions, `Core` first.
pub fn extensions() -> Vec<&'static str> {
    let mut names: Vec<_> = EXTENSIONS.iter().map(|extension| extension.name).chain(["Core"]).collect();
    names.sort_by_key(|&name| (name != "Core", name.to_ascii_lowercase()));
    names.dedup();
    names
}

/// An extension's own spelling of its name.
pub fn extension(name: &[u8]) -> Option<&'static str> {
    EXTENSIONS
        .iter()
        .map(|extension| extension.name)
        .chain(["Core"])
        .find(|known| name.eq_ignore_ascii_case(known.as_bytes()))
}

#[linkme::distributed_slice]
pub static EXTENSIONS: [Extension];
#[linkme::distributed_slice]
pub static BUILTINS: [Builtin];
#[linkme::distributed_slice]
pub static CLASSES: [BuiltinClass];
#[linkme::distributed_slice]
pub static CONSTANTS: [ConstantGroup];
#[linkme::distributed_slice]
pub static SETTINGS: [Setting];

impl BuiltinClass {
    pub fn name(&self) -> &'static str {
        let mut words = self.source.split_ascii_whitespace();
        let keyword = |word: &str| matches!(word.trim_start_matches("/*strict*/"), "class" | "interface" | "enum");
        words.find(|word| keyword(word)).and(words.next()).unwrap_or_default().trim_end_matches(':')
    }

    pub fn kind(&self) -> ClassKind {
        match self.source[..self.source.find('{').unwrap_or(0)]
            .split([' ', '/'])
            .find(|word| matches!(*word, "interface" | "enum"))
        {
            Some("interface") => ClassKind::Interface,
            Some(_) => ClassKind::Enum,
            None => ClassKind::Class,
        }
    }

    pub fn methods(&self) -> Vec<&'static Builtin> {
        let name = self.name();
        let mut methods: Vec<_> = BUILTINS.iter().filter(|method| method.class.eq_ignore_ascii_case(name)).collect();
        methods.sort_by_key(|method| method.origin);
        methods
    }
}

pub fn functions() -> impl Iterator<Item = &'static Builtin> {
    BUILTINS.iter().filter(|builtin| builtin.class.is_empty())
}

pub fn constants() -> impl Iterator<Item = &'static BuiltinConstant> {
    CONSTANTS.iter().flat_map(|group| group.constants)
}

/// By lower-case name.
pub fn function(key: &[u8]) -> Option<&'static Builtin> {
    static INDEX: LazyLock<HashMap<&[u8], &Builtin>> = LazyLock::new(|| {
        let mut index = HashMap::with_capacity_and_hasher(BUILTINS.len(), Default::default());
        index.extend(functions().map(|function| (function.name.as_bytes(), function)));
        index
    });
    INDEX.get(key).copied()
}

/// By lower-case name.
pub fn class(key: &[u8]) -> Option<&'static BuiltinClass> {
    static INDEX: LazyLock<HashMap<Vec<u8>, &BuiltinClass>> =
        LazyLock::new(|| CLASSES.iter().map(|class| (class.name().to_ascii_lowercase().into(), class)).collect());
    INDEX.get(key).copied()
}

pub fn constant(name: &[u8]) -> Option<&'static BuiltinConstant> {
    static INDEX: LazyLock<HashMap<&[u8], &BuiltinConstant>> =
        LazyLock::new(|| constants().map(|constant| (constant.name.as_bytes(), constant)).collect());
    INDEX.get(name).copied()
}

pub fn setting(name: &[u8]) -> Option<&'static Setting> {
    static INDEX: LazyLock<HashMap<&[u8], &Setting>> =
        LazyLock::new(|| SETTINGS.iter().map(|setting| (setting.name.as_bytes(), setting)).collect());
    INDEX.get(name).copied()
}
