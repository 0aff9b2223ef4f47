//! All that the VMs of one engine share: scripts, functions, linked classes and, through them, native code.
#![allow(unsafe_code)]

mod builtins;
pub(crate) mod file_watch;
mod host;
mod scripts;
mod watchdog;

pub(crate) use builtins::enum_methods;
pub use builtins::is_tentative;

use crate::{Array, Key, Value};
use dashmap::DashMap;
use foldhash::fast::RandomState;
use hathi_shared::abi::CACHE_SLOTS;
use hathi_shared::*;
use std::sync::OnceLock;

/// Names that the runtime uses often.
pub struct Words {
    pub file: Name,
    pub line: Name,
    pub args: Name,
    pub function: Name,
    pub class: Name,
    pub object: Name,
    pub r#type: Name,
    pub arrow: Name,
    pub double_colon: Name,
}

/// One way in which a declaration was linked.
#[derive(Clone)]
pub(crate) struct Linked {
    pub class: &'static Class,
    /// Its parent, interfaces and traits, as written.
    pub bases: Vec<&'static Class>,
    /// What the names in its variance checks were bound to.
    pub consulted: Vec<(Symbol, &'static Class)>,
    /// What linking had to say, with the file and line. It is raised again each time.
    pub diagnostics: Vec<(Level, String, Name, u32)>,
}

pub struct Image {
    /// Dropped first, since its workers read the arena.
    pub(crate) jit: Option<crate::jit::Jit>,
    pub words: Words,
    scripts: scripts::Cache,
    /// By op array and scope.
    functions: DashMap<(usize, usize), &'static Function, RandomState>,
    /// By the address of the literal.
    arrays: DashMap<usize, RawValue, RandomState>,
    /// By declaration.
    pub(crate) linked: DashMap<usize, Vec<Linked>, RandomState>,
    builtins: builtins::Loaded,
    host: host::Declarations,
    watchdog: watchdog::Watchdog,
    pub(crate) file_watch: file_watch::FileWatch,
    closure_class: OnceLock<&'static Class>,
    generator_class: OnceLock<&'static Class>,
    arena: Arena,
}

pub(crate) fn address<T>(value: &T) -> usize {
    std::ptr::from_ref(value) as usize
}

fn map<K: Eq + std::hash::Hash, V>() -> DashMap<K, V, RandomState> {
    DashMap::with_hasher_and_shard_amount(RandomState::default(), 8)
}

impl Image {
    pub fn new(jit: Option<crate::jit::Jit>) -> Self {
        // SAFETY: every machine keeps its image alive, and values and classes do not outlive their machine's request.
        let arena = unsafe { Arena::new() };
        let [file, line, args, function, class, object, r#type, arrow, double_colon] =
            ["file", "line", "args", "function", "class", "object", "type", "->", "::"].map(|word| arena.name(word));
        Self {
            jit,
            words: Words { file, line, args, function, class, object, r#type, arrow, double_colon },
            scripts: Default::default(),
            functions: map(),
            arrays: map(),
            linked: map(),
            builtins: Default::default(),
            host: Default::default(),
            watchdog: Default::default(),
            file_watch: Default::default(),
            closure_class: OnceLock::new(),
            generator_class: OnceLock::new(),
            arena,
        }
    }

    #[inline]
    pub fn arena(&self) -> &Arena {
        &self.arena
    }

    /// Whether more code may be added. Half of the run-time cache is kept for the bodies of what is compiled already.
    pub(crate) fn has_room(&self) -> bool {
        self.arena.cache_slots_reserved() < CACHE_SLOTS / 2
    }

    /// An immortal value. A VM must be current.
    pub fn literal(&self, literal: &'static Literal) -> Value {
        match literal {
            Literal::Null => Value::NULL,
            Literal::Bool(value) => (*value).into(),
            Literal::Int(value) => (*value).into(),
            Literal::Float(value) => (*value).into(),
            Literal::Str(name) => (*name).into(),
            Literal::Array(entries) if entries.is_empty() => Array::new().into(),
            Literal::Array(entries) => {
                let known = self.arrays.get(&address(literal)).map(|known| *known);
                let raw = known.unwrap_or_else(|| {
                    let frozen = Value::from(self.array_of(entries).freeze(&self.arena)).raw();
                    *self.arrays.entry(address(literal)).or_insert(frozen)
                });
                // SAFETY: a frozen array is immortal.
                unsafe { Value::from_raw(raw) }
            }
        }
    }

    /// An immortal map whose keys are the mangled names of a class's slots.
    pub(crate) fn property_shape(&self, class: &Class) -> Array {
        let raw = class.property_shape.get_or_init(|| {
            let mut shape = Array::map_with_capacity(class.slots.len());
            class.slots.iter().for_each(|property| _ = shape.add(Key::Str(&property.mangled.into()), Value::NULL));
            Value::from(shape.freeze(&self.arena)).raw()
        });
        // SAFETY: a frozen array is immortal.
        unsafe { Value::from_raw(*raw) }.into_array().unwrap_or_default()
    }

    fn array_of(&self, entries: &'static [(LiteralKey, Literal)]) -> Array {
        let is_map = matches!(entries[0].0, LiteralKey::Str(_));
        let mut array =
            if is_map { Array::map_with_capacity(entries.len()) } else { Array::with_capacity(entries.len()) };
        for (key, value) in entries {
            match *key {
                LiteralKey::Next => _ = array.push(self.literal(value)),
                LiteralKey::Int(index) => array.set(index, self.literal(value)),
                LiteralKey::Str(name) => array.set(Key::Str(&name.into()), self.literal(value)),
            }
        }
        // A map that began as a list with gaps has holes, which a shape must not have.
        if array.kind() == layout::ArrayKind::Map && array.end() != array.len() {
            let mut dense = Array::map_with_capacity(array.len());
            array.iter().for_each(|(key, value)| dense.set(key, value));
            return dense;
        }
        array
    }

    /// The one function that an op array is in a scope.
    pub fn function(&self, code: &'static OpArray, scope: Option<&'static Class>) -> &'static Function {
        let key = (address(code), scope.map_or(0, address));
        let known = self.functions.get(&key).map(|known| *known);
        known.unwrap_or_else(|| {
            *self.functions.entry(key).or_insert_with(|| self.method(code, scope, code.name, code.modifiers))
        })
    }

    pub(crate) fn method(
        &self,
        code: &'static OpArray,
        scope: Option<&'static Class>,
        name: Symbol,
        modifiers: Modifiers,
    ) -> &'static Function {
        self.arena.alloc(Function { name, modifiers, ..Function::new(code, scope, crate::interp::entry, None) })
    }

    /// Code that stands where an attribute does, and does nothing.
    pub(crate) fn site_of(&self, attribute: &'static Attribute, file: Name) -> &'static Function {
        *self.functions.entry((address(attribute), 1)).or_insert_with(|| {
            let (name, line) = (Symbol { name: Name::empty(), key: Name::empty() }, attribute.line);
            let code = self.arena.alloc(OpArray {
                kind: CodeKind::Script,
                name,
                modifiers: Modifiers::empty(),
                flags: if attribute.strict_types { CodeFlags::STRICT_TYPES } else { CodeFlags::empty() },
                params: Vec::new(),
                required_params: 0,
                return_type: None,
                attributes: Vec::new(),
                source: Source { file, line, end_line: line, doc_comment: None },
                ops: vec![Op::Receive, Op::MissingReturn],
                lines: vec![line; 2],
                literals: Vec::new(),
                locals: Vec::new(),
                registers: Reg::FIRST_LOCAL.0,
                regions: Vec::new(),
                captures: Vec::new(),
                statics: Vec::new(),
            });
            self.method(code, None, name, code.modifiers)
        })
    }

    fn core_class(&self, cell: &OnceLock<&'static Class>, key: &str) -> &'static Class {
        cell.get_or_init(|| self.builtin_class(key.as_bytes()).expect("the runtime declares it"))
    }

    #[inline]
    pub fn closure_class(&self) -> &'static Class {
        self.core_class(&self.closure_class, "closure")
    }

    #[inline]
    pub fn generator_class(&self) -> &'static Class {
        self.core_class(&self.generator_class, "generator")
    }
}
