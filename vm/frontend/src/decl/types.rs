//! Declared types. The parser has rejected the ill-formed ones.

use crate::compiler::Compiler;
use crate::names::SymbolKind;
use hathi_shared::{ClassRef, Level, Symbol, Type, TypeMask};
use php_ast::{BuiltinType, Name, NameKind, TypeHint, TypeHintKind};

impl Compiler<'_> {
    pub fn declared_type(&mut self, hint: &TypeHint) -> Type {
        let mut ty = Type::default();
        self.add_to_union(&mut ty, hint);
        ty.spelled_iterable &= !matches!(hint.kind, TypeHintKind::Union(_));
        ty
    }

    fn add_to_union(&mut self, ty: &mut Type, hint: &TypeHint) {
        match &hint.kind {
            TypeHintKind::Nullable(inner) => {
                ty.mask |= TypeMask::NULL;
                self.add_to_union(ty, inner);
            }
            TypeHintKind::Union(members) => members.iter().for_each(|member| self.add_to_union(ty, member)),
            TypeHintKind::Intersection(members) => {
                let mut all = Type::default();
                members.iter().for_each(|member| self.add_to_union(&mut all, member));
                ty.classes.push(all.classes.concat());
            }
            TypeHintKind::Named(name) => {
                self.check_confusable(name);
                ty.classes.push(vec![self.class_symbol(name)]);
            }
            TypeHintKind::Keyword(BuiltinType::Self_, span) => {
                ty.classes.push(vec![self.relative_class(ClassRef::SelfClass, *span)]);
            }
            TypeHintKind::Keyword(BuiltinType::Parent_, span) => {
                ty.classes.push(vec![self.relative_class(ClassRef::Parent, *span)]);
            }
            TypeHintKind::Keyword(BuiltinType::Iterable, _) => {
                ty.mask |= TypeMask::ARRAY;
                ty.classes.push(vec![self.symbol("Traversable")]);
                ty.spelled_iterable = true;
            }
            TypeHintKind::Keyword(keyword, _) => ty.mask |= mask_of(*keyword),
            _ => drop(self.unsupported()),
        }
    }

    fn relative_class(&self, class: ClassRef, written: php_ast::Span) -> Symbol {
        self.known_class_name(class)
            .filter(|name| !name.contains(&0))
            .map_or_else(|| self.symbol(self.source.slice(written)), |name| self.arena.symbol(name))
    }

    fn check_confusable(&mut self, name: &Name) {
        let written = name.join_parts();
        let meant = match &*written {
            "boolean" => Some("bool"),
            "integer" => Some("int"),
            "double" => Some("float"),
            "resource" => None,
            _ => return,
        };
        if name.kind() != NameKind::Unqualified || self.namespace.import(SymbolKind::Class, &written).is_some() {
            return;
        }
        let problem = match meant {
            Some(meant) => format!("will be interpreted as a class name. Did you mean \"{meant}\"?"),
            None => "is not a supported builtin type and will be interpreted as a class name.".into(),
        };
        let import = if self.namespace.name.is_empty() { "" } else { " or import the class with \"use\"" };
        let class = self.class_symbol(name);
        let message = format!("\"{written}\" {problem} Write \"\\{class}\"{import} to suppress this warning");
        self.warn(Level::CompileWarning, message);
    }
}

fn mask_of(keyword: BuiltinType) -> TypeMask {
    match keyword {
        BuiltinType::Int => TypeMask::INT,
        BuiltinType::Float => TypeMask::FLOAT,
        BuiltinType::String => TypeMask::STRING,
        BuiltinType::Bool => TypeMask::BOOL,
        BuiltinType::Void => TypeMask::VOID,
        BuiltinType::Never => TypeMask::NEVER,
        BuiltinType::Object => TypeMask::OBJECT,
        BuiltinType::Callable => TypeMask::CALLABLE,
        BuiltinType::Array => TypeMask::ARRAY,
        BuiltinType::Static => TypeMask::STATIC,
        BuiltinType::Null => TypeMask::NULL,
        BuiltinType::True => TypeMask::TRUE,
        BuiltinType::False => TypeMask::FALSE,
        _ => TypeMask::MIXED,
    }
}
