//! Constants, class constants and magic constants.

use crate::body::Value;
use crate::compiler::Compiler;
use crate::fold;
use crate::names::SymbolKind;
use hathi_shared::{ClassKind, ClassRef, CodeKind, Literal, Name, Op};
use php_ast::{Expr, ExprKind, MagicConstKind};

/// `true`, `false` and `null`, in any case.
pub fn keyword_constant(name: &str) -> Option<Literal> {
    [("true", Literal::Bool(true)), ("false", Literal::Bool(false)), ("null", Literal::Null)]
        .into_iter()
        .find_map(|(keyword, value)| name.eq_ignore_ascii_case(keyword).then_some(value))
}

impl Compiler<'_> {
    pub fn constant(&mut self, name: &php_ast::Name) -> Value {
        let resolved = self.namespace.resolve(SymbolKind::Constant, name);
        let known = match (resolved.global(), self.halt_offset) {
            ("__COMPILER_HALT_OFFSET__", Some(offset)) => Some(Literal::Int(offset as i64)),
            (global, _) => keyword_constant(global),
        };
        if let Some(value) = known.or_else(|| fold::engine_constant(&resolved.name).filter(|_| !self.keeps_constants)) {
            return Value::Known(value);
        }
        let (name, written) = (self.constant_key(&resolved.name), self.name(&resolved.name));
        let fallback = resolved.fallback.map(|fallback| self.name(fallback));
        self.produce(self.top(), |dst| Op::Constant { dst, name, fallback, written })
    }

    /// The name with its namespace in lower case.
    fn constant_key(&self, name: &str) -> Name {
        let (namespace, short) = name.split_at(name.rfind('\\').unwrap_or(0));
        self.name(namespace.to_ascii_lowercase() + short)
    }

    pub fn class_constant(&mut self, class: &Expr, member: &Expr) -> Value {
        let base = self.top();
        let class = self.class_ref(class, None);
        if matches!(&member.kind, ExprKind::Identifier(name) if name.eq_ignore_ascii_case("class")) {
            return match self.known_class_name(class) {
                Some(name) => Value::string(name),
                None => self.produce(base, |dst| Op::ClassName { dst, class }),
            };
        }
        let name = match self.expr(member) {
            Value::Known(Literal::Str(name)) => match self.own_constant(class, name) {
                Some(value) => return Value::Known(value.clone()),
                None => Value::string(name),
            },
            other @ Value::Known(_) => Value::Temp(self.settle(self.top(), other)),
            other => other,
        };
        let name = self.operand(name);
        self.produce(base, |dst| Op::ClassConstant { dst, class, name })
    }

    pub fn known_class_name(&self, class: ClassRef) -> Option<Name> {
        match class {
            ClassRef::Named(class) => Some(class.name),
            ClassRef::SelfClass => Some(self.known_class()?.name.name),
            ClassRef::Parent => Some(self.known_class()?.parent?.name),
            _ => None,
        }
    }

    fn own_constant(&self, class: ClassRef, name: Name) -> Option<&Literal> {
        let is_own = self.known_class_name(class)?.eq_ignore_ascii_case(&self.known_class()?.name.name);
        self.class.as_ref()?.known_constants.get(&name).filter(|_| is_own && !self.keeps_constants)
    }

    pub fn magic_constant(&mut self, kind: MagicConstKind) -> Value {
        let in_trait = self.in_class_of_kind(ClassKind::Trait);
        let function = self.function.filter(|function| function.kind != CodeKind::Function || self.class.is_none());
        let text = match kind {
            MagicConstKind::Line => return Value::Known(Literal::Int(self.line.into())),
            MagicConstKind::Class if in_trait => {
                return self.produce(self.top(), |dst| Op::ClassName { dst, class: ClassRef::SelfClass });
            }
            MagicConstKind::Class => Some(self.class_name()),
            MagicConstKind::Trait => in_trait.then(|| self.class_name()),
            MagicConstKind::File => Some(self.file),
            MagicConstKind::Dir => Some(self.directory()),
            MagicConstKind::Function => self.function.map(|function| function.name),
            MagicConstKind::Method => function.map(|function| function.full_name),
            MagicConstKind::Namespace => Some(self.name(&self.namespace.name)),
            MagicConstKind::Property => self.property,
            _ => return self.unsupported(),
        };
        Value::string(text.unwrap_or(Name::empty()))
    }

    fn directory(&self) -> Name {
        match memchr::memrchr(b'/', &self.file) {
            Some(slash) => self.arena.name(&self.file[..slash.max(1)]),
            None => self.arena.name(std::env::current_dir().unwrap_or_default().as_os_str().as_encoded_bytes()),
        }
    }
}
