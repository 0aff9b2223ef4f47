//! Namespaces and imports.

use crate::compiler::Compiler;
use foldhash::{HashMap, HashSet};
use hathi_shared::{ClassRef, Level, Symbol};
use php_ast::{Ident, Name, NameKind, UseDecl, UseKind};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SymbolKind {
    Class,
    Function,
    Constant,
}

impl SymbolKind {
    fn key(self, name: &str) -> (Self, String) {
        (self, if self == Self::Constant { name.to_owned() } else { name.to_ascii_lowercase() })
    }
}

#[derive(Default)]
pub struct Namespace {
    pub name: String,
    imports: HashMap<(SymbolKind, String), String>,
    declared: HashSet<(SymbolKind, String)>,
}

/// The name of a function or constant.
pub struct Resolved {
    pub name: String,
    /// The global name to try next.
    pub fallback: Option<String>,
}

impl Resolved {
    /// The name that it may have in the global namespace.
    pub fn global(&self) -> &str {
        self.fallback.as_ref().unwrap_or(&self.name)
    }
}

impl Namespace {
    pub fn named(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    pub fn qualify(&self, name: &str) -> String {
        if self.name.is_empty() { name.to_owned() } else { format!("{}\\{name}", self.name) }
    }

    pub fn import(&self, kind: SymbolKind, alias: &str) -> Option<&String> {
        if self.imports.is_empty() { None } else { self.imports.get(&kind.key(alias)) }
    }

    pub fn resolve(&self, kind: SymbolKind, name: &Name) -> Resolved {
        let text = name.join_parts();
        let mut fallback = None;
        let name = match (name.kind(), text.split_once('\\')) {
            (NameKind::FullyQualified, _) => text.into_owned(),
            (NameKind::Relative, _) => self.qualify(&text),
            (_, Some((first, rest))) => match self.import(SymbolKind::Class, first) {
                Some(prefix) => format!("{prefix}\\{rest}"),
                None => self.qualify(&text),
            },
            (_, None) => self.import(kind, &text).cloned().unwrap_or_else(|| {
                fallback = (kind != SymbolKind::Class && !self.name.is_empty()).then(|| text.to_string());
                self.qualify(&text)
            }),
        };
        Resolved { name, fallback }
    }
}

/// What `self`, `parent` or `static` stands for.
pub fn class_keyword(name: &[u8]) -> Option<ClassRef> {
    [("self", ClassRef::SelfClass), ("parent", ClassRef::Parent), ("static", ClassRef::Static)]
        .into_iter()
        .find_map(|(keyword, class)| name.eq_ignore_ascii_case(keyword.as_bytes()).then_some(class))
}

impl Compiler<'_> {
    pub fn class_symbol(&self, name: &Name) -> Symbol {
        self.symbol(self.namespace.resolve(SymbolKind::Class, name).name)
    }

    pub fn named_class(&self, name: &Name) -> ClassRef {
        class_keyword(name.join_parts().as_bytes())
            .filter(|_| name.kind() == NameKind::Unqualified)
            .unwrap_or_else(|| ClassRef::Named(self.class_symbol(name)))
    }

    /// The full name of something that is being declared, which no import may stand in the way of.
    pub fn declare_name(&mut self, kind: SymbolKind, name: &Ident) -> String {
        let short = name.or_error();
        let full = self.namespace.qualify(short);
        if self.namespace.import(kind, short).is_some_and(|import| kind.key(import) != kind.key(&full)) {
            self.fail(match kind {
                SymbolKind::Class => format!("Cannot redeclare class {full} (previously declared as local import)"),
                SymbolKind::Function => {
                    format!("Cannot redeclare function {full}() (previously declared as local import)")
                }
                SymbolKind::Constant => format!("Cannot declare const {full} because the name is already in use"),
            });
        }
        self.namespace.declared.insert(kind.key(short));
        full
    }

    pub fn use_names(&mut self, decl: &UseDecl) {
        for item in decl.uses.iter() {
            let (kind, keyword) = match item.kind.unwrap_or(decl.kind) {
                UseKind::Function => (SymbolKind::Function, " function"),
                UseKind::Const => (SymbolKind::Constant, " const"),
                _ => (SymbolKind::Class, ""),
            };
            let name = item.name.join_parts();
            let last = name.rsplit('\\').next().unwrap_or_default();
            let alias = item.alias.as_ref().map_or(last, |alias| alias.or_error());
            if item.alias.is_none() && last == name && self.namespace.name.is_empty() {
                self.warn(Level::Warning, format!("The use statement with non-compound name '{name}' has no effect"));
            }
            let hides_declaration = self.namespace.declared.contains(&kind.key(alias))
                && !name.eq_ignore_ascii_case(&self.namespace.qualify(alias));
            if self.namespace.imports.insert(kind.key(alias), name.to_string()).is_some() || hides_declaration {
                self.fail(format!("Cannot use{keyword} {name} as {alias} because the name is already in use"));
            }
        }
    }
}
