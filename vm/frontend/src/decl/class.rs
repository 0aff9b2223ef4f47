//! Classes, interfaces, traits and enums.

use super::initializer::coerce;
use super::property::plain_property;
use super::{Target, member_modifiers, visibility};
use crate::compiler::{ClassScope, Compiler};
use crate::names::SymbolKind;
use hathi_shared::{
    ClassDecl, ClassKind, ConstantDecl, Initializer, Literal, Modifiers, NameMap, Op, Source, Symbol, TraitRule, Type,
    TypeMask,
};
use php_ast::{
    Attribute, ClassConstDecl, ClassMember, ClassMemberKind, Comment, EnumCase, EnumDecl, EnumMemberKind, Ident, Name,
    Span, Stmt, StmtKind, TraitAdaptationKind, TraitUseDecl,
};

fn empty_class(kind: ClassKind, name: Symbol, source: Source) -> ClassDecl {
    ClassDecl {
        kind,
        name,
        is_anonymous: false,
        modifiers: Modifiers::empty(),
        parent: None,
        interfaces: Vec::new(),
        traits: Vec::new(),
        trait_rules: Vec::new(),
        constants: Vec::new(),
        properties: Vec::new(),
        methods: Vec::new(),
        backing: None,
        attributes: Vec::new(),
        source,
    }
}

impl Compiler<'_> {
    /// Compiles and declares the class, if the statement is one.
    pub fn class_declaration(&mut self, statement: &Stmt) -> Option<&'static ClassDecl> {
        let decl = self.arena.alloc(self.named_class_like(statement, None)?);
        self.line = decl.source.line;
        self.emit(Op::DeclareClass { decl });
        Some(decl)
    }

    pub fn named_class_like(&mut self, statement: &Stmt, given_name: Option<Symbol>) -> Option<ClassDecl> {
        let mut head = |kind: ClassKind, name: &Ident, doc_comment: &Option<Comment>| {
            self.at(name.span);
            if name.or_error() == "_" {
                let article = if matches!(kind, ClassKind::Interface | ClassKind::Enum) { "an" } else { "a" };
                self.deprecate(format!("Using \"_\" as {article} {} name is deprecated since 8.4", kind.keyword()));
            }
            let declared = self.declare_name(SymbolKind::Class, name);
            let source = self.source_of(name.span.start, statement.span, doc_comment.as_ref());
            empty_class(kind, given_name.unwrap_or_else(|| self.symbol(declared)), source)
        };
        Some(match statement.kind {
            StmtKind::Class(written) => {
                let decl = head(ClassKind::Class, written.name.as_ref()?, &written.doc_comment);
                self.class_proper(decl, written)
            }
            StmtKind::Interface(written) => {
                let mut decl = head(ClassKind::Interface, &written.name, &written.doc_comment);
                decl.interfaces = self.class_symbols(&written.extends);
                self.within(decl, &written.attributes, |this| this.members(&written.body.members))
            }
            StmtKind::Trait(written) => {
                let decl = head(ClassKind::Trait, &written.name, &written.doc_comment);
                self.within(decl, &written.attributes, |this| this.members(&written.body.members))
            }
            StmtKind::Enum(written) => {
                let decl = head(ClassKind::Enum, &written.name, &written.doc_comment);
                self.enumeration(decl, written)
            }
            _ => return None,
        })
    }

    pub fn anonymous_class(&mut self, written: &php_ast::ClassDecl, span: Span) -> &'static ClassDecl {
        let start = self.after_attributes(&written.attributes, span);
        let source = self.source_of(start, written.body.span, self.doc_comment_before(start));
        let supertype = written.extends.as_ref().or(written.implements.first());
        let prefix = supertype.map_or_else(|| self.name("class"), |name| self.class_symbol(name).name);
        // One line can be compiled many times, so the number comes from the arena, which never repeats one.
        let suffix = format!(":{}${:x}", source.line, self.arena.cache_slots(1).0);
        let name = self.arena.symbol([&prefix[..], b"@anonymous\0", &self.file, suffix.as_bytes()].concat());
        let decl = ClassDecl { is_anonymous: true, ..empty_class(ClassKind::Class, name, source) };
        self.arena.alloc(self.class_proper(decl, written))
    }

    fn class_symbols(&self, names: &[Name]) -> Vec<Symbol> {
        names.iter().map(|name| self.class_symbol(name)).collect()
    }

    fn class_proper(&mut self, mut decl: ClassDecl, written: &php_ast::ClassDecl) -> ClassDecl {
        decl.modifiers.set(Modifiers::ABSTRACT, written.modifiers.is_abstract);
        decl.modifiers.set(Modifiers::FINAL, written.modifiers.is_final);
        decl.modifiers.set(Modifiers::READONLY, written.modifiers.is_readonly);
        decl.parent = written.extends.as_ref().map(|parent| self.class_symbol(parent));
        decl.interfaces = self.class_symbols(&written.implements);
        self.within(decl, &written.attributes, |this| this.members(&written.body.members))
    }

    fn enumeration(&mut self, mut decl: ClassDecl, written: &EnumDecl) -> ClassDecl {
        decl.modifiers = Modifiers::FINAL;
        decl.interfaces = self.class_symbols(&written.implements);
        decl.backing = written.scalar_type.as_ref().map(|name| match name.join_parts().eq_ignore_ascii_case("int") {
            true => TypeMask::INT,
            false => TypeMask::STRING,
        });
        let modifiers = Modifiers::PUBLIC | Modifiers::READONLY | Modifiers::PROTECTED_SET;
        let source = Source { doc_comment: None, ..decl.source };
        for (name, mask) in [("name", Some(TypeMask::STRING)), ("value", decl.backing)] {
            decl.properties
                .extend(mask.map(|mask| plain_property(self.name(name), modifiers, Some(Type::of(mask)), source)));
        }
        self.within(decl, &written.attributes, |this| {
            for member in written.body.members.iter() {
                match &member.kind {
                    EnumMemberKind::Case(case) => this.enum_case(case, member.span),
                    EnumMemberKind::Method(method) => this.add_method(method, member.span),
                    EnumMemberKind::ClassConst(constant) => this.add_constant(constant, member.span),
                    EnumMemberKind::TraitUse(uses) => this.use_traits(uses),
                    _ => {}
                }
            }
        })
    }

    /// Fills in a class while it is the current one.
    fn within(&mut self, decl: ClassDecl, attributes: &[Attribute], members: impl FnOnce(&mut Self)) -> ClassDecl {
        let blank = empty_class(decl.kind, decl.name, decl.source);
        self.line = decl.source.line;
        let outer = self.class.replace(ClassScope { decl, known_constants: NameMap::default() });
        let outer_property = self.property.take();
        let attributes = self.attributes(attributes, Target::CLASS);
        members(self);
        self.property = outer_property;
        ClassDecl { attributes, ..std::mem::replace(&mut self.class, outer).map_or(blank, |class| class.decl) }
    }

    fn edit_class(&mut self, edit: impl FnOnce(&mut ClassScope)) {
        if let Some(class) = &mut self.class {
            edit(class);
        }
    }

    fn members(&mut self, members: &[ClassMember]) {
        for member in members {
            match &member.kind {
                ClassMemberKind::Property(property) => self.declared_property(property, member.span),
                ClassMemberKind::Method(method) => self.add_method(method, member.span),
                ClassMemberKind::ClassConst(constant) => self.add_constant(constant, member.span),
                ClassMemberKind::TraitUse(uses) => self.use_traits(uses),
                _ => drop(self.unsupported()),
            }
        }
    }

    fn add_method(&mut self, method: &php_ast::MethodDecl, span: Span) {
        let method = self.method(method, span);
        self.edit_class(|class| class.decl.methods.push(method));
    }

    fn add_constant(&mut self, written: &ClassConstDecl, span: Span) {
        self.at(written.name.span);
        let (class, name) = (self.class_name(), self.name(written.name.or_error()));
        let ty = written.type_hint.map(|hint| self.declared_type(hint));
        let mut value = self.initializer(&written.value);
        if let Some(ty) = &ty
            && let Err(given) = coerce(&mut value, ty)
        {
            self.fail(format!("Cannot use {given} as value for class constant {class}::{name} of type {ty}"));
        }
        let attributes = self.attributes(&written.attributes, Target::CLASS_CONSTANT);
        let source = self.source_of(
            written.name.span.start,
            span,
            written.doc_comment.as_ref().or_else(|| self.doc_comment_within(span.start, written.name.span.start)),
        );
        let modifiers = member_modifiers(&written.modifiers);
        self.edit_class(|class| {
            // An attribute may deprecate it, and an array would be copied into every user.
            if let Initializer::Literal(literal) = &value
                && attributes.is_empty()
                && !matches!(literal, Literal::Array(_))
            {
                class.known_constants.insert(name, literal.clone());
            }
            let value = Some(value);
            class.decl.constants.push(ConstantDecl { name, modifiers, ty, value, is_case: false, attributes, source });
        });
    }

    fn enum_case(&mut self, case: &EnumCase, span: Span) {
        self.at(case.name.span);
        let constant = ConstantDecl {
            name: self.name(case.name.or_error()),
            modifiers: Modifiers::PUBLIC,
            ty: None,
            value: case.value.as_ref().map(|value| self.initializer(value)),
            is_case: true,
            attributes: self.attributes(&case.attributes, Target::CLASS_CONSTANT),
            source: self.source_of(case.name.span.start, span, case.doc_comment.as_ref()),
        };
        self.edit_class(|class| class.decl.constants.push(constant));
    }

    fn use_traits(&mut self, uses: &TraitUseDecl) {
        let traits = self.class_symbols(&uses.traits);
        let rules: Vec<_> = uses.adaptations.iter().filter_map(|rule| self.trait_rule(&rule.kind)).collect();
        self.edit_class(|class| {
            class.decl.traits.extend(traits);
            class.decl.trait_rules.extend(rules);
        });
    }

    fn trait_rule(&self, rule: &TraitAdaptationKind) -> Option<TraitRule> {
        let method_symbol = |name: &Name| self.symbol(&*name.join_parts());
        match rule {
            TraitAdaptationKind::Precedence { trait_name, method, insteadof } => Some(TraitRule::Prefer {
                from: self.class_symbol(trait_name),
                method: method_symbol(method),
                excluded: self.class_symbols(insteadof),
            }),
            TraitAdaptationKind::Alias { trait_name, method, new_modifier, is_final, new_name, .. } => {
                let mut modifiers = new_modifier.map_or(Modifiers::empty(), visibility);
                modifiers.set(Modifiers::FINAL, *is_final);
                let from = trait_name.as_ref().map(|name| self.class_symbol(name));
                let alias = new_name.as_ref().map(method_symbol);
                Some(TraitRule::Alias { from, method: method_symbol(method), modifiers, alias })
            }
            _ => None,
        }
    }
}
