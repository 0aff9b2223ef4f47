//! Properties and their hooks.

use super::function::{Code, Definition};
use super::initializer::coerce;
use super::{Target, member_modifiers};
use crate::compiler::Compiler;
use hathi_shared::{ClassKind, CodeKind, HookKind, Modifiers, Name, Param, PropertyDecl, Source, Type, TypeMask};
use php_ast::{PropertyHook, PropertyHookBody, PropertyHookKind, Span, Visibility};

pub fn plain_property(name: Name, modifiers: Modifiers, ty: Option<Type>, source: Source) -> PropertyDecl {
    let attributes = Vec::new();
    let (default, get, set) = (None, None, None);
    PropertyDecl { name, modifiers, ty, default, promoted: false, get, set, is_virtual: false, attributes, source }
}

impl Compiler<'_> {
    pub fn declared_property(&mut self, decl: &php_ast::PropertyDecl, span: Span) {
        self.at(decl.type_hint.as_ref().map_or(decl.name.span, |hint| hint.span));
        let (class, name) = (self.class_name(), self.name(decl.name.or_error()));
        let outer = self.property.replace(name);
        let ty = decl.type_hint.as_ref().map(|hint| self.declared_type(hint));
        let mut default = decl.default.as_ref().map(|default| self.initializer(default));
        if let (Some(default), Some(ty)) = (&mut default, &ty) {
            match coerce(default, ty) {
                Ok(()) => {}
                Err("null") if !ty.classes.first().is_some_and(|names| names.len() > 1 && ty.members().len() == 1) => {
                    let nullable = Type { mask: ty.mask | TypeMask::NULL, ..ty.clone() };
                    self.fail(format!(
                        "Default value for property of type {ty} may not be null. Use the nullable type {nullable} \
                         to allow null default value"
                    ));
                }
                Err(given) => {
                    self.fail(format!(
                        "Cannot use {given} as default value for property {class}::${name} of type {ty}"
                    ));
                }
            }
        }
        let attributes = self.attributes(&decl.attributes, Target::PROPERTY);
        self.property = outer;
        let source = self.source_of(decl.name.span.start, span, decl.doc_comment.as_ref());
        let property = plain_property(name, self.property_modifiers(&decl.modifiers), ty, source);
        self.add_property(PropertyDecl { default, attributes, ..property }, &decl.hooks);
    }

    pub fn promoted_property(&mut self, param: &php_ast::Param, ty: Option<Type>) {
        let source = self.source_of(param.name.span.start, param.span, param.doc_comment.as_ref());
        let modifiers = self.property_modifiers(&param.modifiers);
        let property = plain_property(self.name(param.name.or_error()), modifiers, ty, source);
        let attributes = self.shared_attributes(&param.attributes, Target::PROPERTY, Target::PARAMETER);
        self.add_property(PropertyDecl { promoted: true, attributes, ..property }, &param.hooks);
    }

    fn property_modifiers(&self, written: &php_ast::Modifiers) -> Modifiers {
        let mut modifiers = member_modifiers(written);
        modifiers |= self.class_decl().map_or(Modifiers::empty(), |class| class.modifiers & Modifiers::READONLY);
        if self.in_class_of_kind(ClassKind::Interface) {
            modifiers |= Modifiers::ABSTRACT;
        }
        let is_public = modifiers.contains(Modifiers::PUBLIC);
        modifiers
            | match written.set_visibility {
                Some(Visibility::Private) if !modifiers.is_private() => Modifiers::PRIVATE_SET | Modifiers::FINAL,
                Some(Visibility::Protected) if is_public => Modifiers::PROTECTED_SET,
                None if is_public && modifiers.contains(Modifiers::READONLY) => Modifiers::PROTECTED_SET,
                _ => Modifiers::empty(),
            }
    }

    fn add_property(&mut self, mut property: PropertyDecl, hooks: &[PropertyHook]) {
        let outer = (self.property.replace(property.name), self.line);
        property.is_virtual = !hooks.is_empty();
        hooks.iter().for_each(|hook| self.hook(&mut property, hook));
        (self.property, self.line) = outer;
        if let Some(class) = &mut self.class {
            class.decl.properties.push(property);
        }
    }

    fn hook(&mut self, property: &mut PropertyDecl, hook: &PropertyHook) {
        let is_get = hook.kind == PropertyHookKind::Get;
        let name = self.arena.symbol([&b"$"[..], &property.name, if is_get { b"::get" } else { b"::set" }].concat());
        let source = self.source_of(hook.name_span.start, hook.span, self.doc_comment_before(hook.name_span.start));
        let code = match &hook.body {
            PropertyHookBody::Block(block) => Code::Block(&block.stmts),
            PropertyHookBody::Expression(value) if is_get => Code::Returned(value),
            PropertyHookBody::Expression(value) => Code::Stored(value, property.name),
            _ => Code::Abstract,
        };
        let mut modifiers = property.modifiers & Modifiers::VISIBILITY;
        modifiers.set(Modifiers::FINAL, hook.modifiers.is_final);
        modifiers.set(Modifiers::ABSTRACT, matches!(code, Code::Abstract));
        let stores = matches!(code, Code::Stored(..));
        let implied_param = (!is_get && hook.params.is_empty()).then(|| Param {
            name: self.name("value"),
            ty: property.ty.clone(),
            default: None,
            by_ref: false,
            variadic: false,
            promoted: false,
            attributes: Vec::new(),
            line: source.line,
        });
        let (code, uses_backing_value) = self.define(Definition {
            modifiers,
            by_ref: hook.by_ref,
            params: &hook.params,
            attributes: &hook.attributes,
            hook: Some(if is_get { HookKind::Get } else { HookKind::Set }),
            implied_param,
            implied_return_type: if is_get { property.ty.clone() } else { Some(Type::of(TypeMask::VOID)) },
            ..Definition::new(CodeKind::Method, name, source, code)
        });
        property.is_virtual &= !uses_backing_value && !stores;
        *(if is_get { &mut property.get } else { &mut property.set }) = Some(self.arena.alloc(code));
    }
}
