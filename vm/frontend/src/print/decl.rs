//! Prints functions and classes.

use super::Printer;
use crate::names::SymbolKind;
use php_ast::{
    Attribute, ClassConstDecl, ClassDecl, ClassMember, ClassMemberKind, EnumMemberKind, Expr, ExprKind, MethodDecl,
    Modifiers, Name, Param, PropertyHook, PropertyHookBody, Stmt, StmtKind, TraitUseDecl, TypeHint, TypeHintKind,
    Visibility,
};

fn visibility(visibility: Visibility) -> &'static str {
    match visibility {
        Visibility::Private => "private",
        Visibility::Protected => "protected",
        _ => "public",
    }
}

impl Printer<'_> {
    pub fn classes(&mut self, keyword: &str, names: &[Name], separator: &str) -> &mut Self {
        self.put_if(!names.is_empty(), keyword)
            .list(names, separator, |this, name| _ = this.name(name, SymbolKind::Class))
    }

    fn attributes(&mut self, attributes: &[Attribute], is_inline: bool) -> &mut Self {
        for (index, attribute) in attributes.iter().enumerate() {
            let follows_comma = |it: &Attribute| self.source.before(it.span.start).trim_end().ends_with(',');
            let (continues, goes_on) =
                (index > 0 && follows_comma(attribute), attributes.get(index + 1).is_some_and(follows_comma));
            self.put(if continues { ", " } else { "#[" }).name(&attribute.name, SymbolKind::Class);
            if !attribute.args.is_empty() {
                self.arguments(&attribute.args);
            }
            match (goes_on, is_inline) {
                (true, _) => continue,
                (false, true) => self.put("] "),
                (false, false) => self.put("]").new_line(),
            };
        }
        self
    }

    fn hint(&mut self, before: &str, hint: Option<&TypeHint>, after: &str) -> &mut Self {
        let Some(hint) = hint else { return self };
        self.put(before);
        match &hint.kind {
            TypeHintKind::Nullable(inner) => self.hint("?", Some(inner), ""),
            TypeHintKind::Union(members) => self.list(members, "|", |this, it| _ = this.hint("", Some(it), "")),
            TypeHintKind::Intersection(members) => self.list(members, "&", |this, it| _ = this.hint("", Some(it), "")),
            _ => self.put(self.source.slice(hint.span)),
        }
        .put(after)
    }

    fn visibilities(&mut self, modifiers: &Modifiers, default: Option<Visibility>) -> &mut Self {
        modifiers.visibility.or(default).iter().for_each(|&it| _ = self.put(visibility(it)).put(" "));
        modifiers.set_visibility.iter().fold(self, |this, &it| this.put(visibility(it)).put("(set) "))
    }

    fn modifiers(&mut self, modifiers: &Modifiers) -> &mut Self {
        self.visibilities(modifiers, Some(Visibility::Public)).put_if(modifiers.is_static, "static ");
        self.put_if(modifiers.is_abstract, "abstract ").put_if(modifiers.is_final, "final ");
        self.put_if(modifiers.is_readonly, "readonly ")
    }

    fn params(&mut self, params: &[Param]) -> &mut Self {
        self.put("(").list(params, ", ", |this, param| {
            this.attributes(&param.attributes, true).visibilities(&param.modifiers, None);
            this.put_if(param.modifiers.is_final, "final ").hint("", param.type_hint.as_ref(), " ");
            this.put_if(param.by_ref, "&").put_if(param.variadic, "...").put("$").put(param.name.or_error());
            this.after(" = ", &param.default).hooks(&param.hooks);
        });
        self.put(")")
    }

    fn hooks(&mut self, hooks: &[PropertyHook]) -> &mut Self {
        if hooks.is_empty() {
            return self;
        }
        self.braces(|this| {
            for hook in hooks {
                let name = this.source.slice(hook.name_span);
                this.new_line().put_if(hook.modifiers.is_final, "final ").put(name);
                match &hook.body {
                    PropertyHookBody::Block(block) => this.block(&block.stmts),
                    PropertyHookBody::Expression(value) => this.after(" => ", [value]).put(";"),
                    _ => this.put(";"),
                };
            }
        })
    }

    /// The expressions that hold lines of their own.
    pub fn compound(&mut self, expr: &Expr) -> &mut Self {
        match &expr.kind {
            ExprKind::Closure(it) => {
                self.attributes(&it.attributes, true).put_if(it.is_static, "static ").put("function ");
                self.put_if(it.by_ref, "&").params(&it.params).put_if(!it.use_vars.is_empty(), " use(");
                self.list(&it.use_vars, ", ", |this, used| {
                    _ = this.put_if(used.by_ref, "&").put("$").put(used.name.or_error())
                });
                self.put_if(!it.use_vars.is_empty(), ")").hint(": ", it.return_type.as_ref(), "").block(&it.body.stmts)
            }
            ExprKind::ArrowFunction(it) => {
                self.attributes(&it.attributes, true).put_if(it.is_static, "static ").put("fn").put_if(it.by_ref, "&");
                self.params(&it.params).hint(": ", it.return_type.as_ref(), "").after(" => ", [it.body])
            }
            ExprKind::Match(it) => self.put("match (").expr(it.subject, 0).put(")").braces(|this| {
                for arm in it.arms.iter() {
                    this.new_line().put_if(arm.conditions.is_none(), "default");
                    this.exprs(arm.conditions.as_deref().unwrap_or_default()).after(" => ", [&arm.body]).put(",");
                }
            }),
            ExprKind::New(new) => {
                let ExprKind::AnonymousClass(class) = new.class.kind else { return self };
                self.put("new ")
                    .attributes(&class.attributes, true)
                    .put_if(class.modifiers.is_readonly, "readonly ")
                    .put("class");
                if new.args.is_empty() { self } else { self.arguments(&new.args) }.class_rest(class)
            }
            _ => self.put(self.source.slice(expr.span)),
        }
    }

    pub fn declaration(&mut self, statement: &Stmt) -> &mut Self {
        match statement.kind {
            StmtKind::Function(it) => {
                self.attributes(&it.attributes, false).put("function ").put_if(it.by_ref, "&").put(it.name.or_error());
                self.params(&it.params).hint(": ", it.return_type.as_ref(), "").block(&it.body.stmts)
            }
            StmtKind::Class(it) => {
                self.attributes(&it.attributes, false).put_if(it.modifiers.is_abstract, "abstract ");
                self.put_if(it.modifiers.is_final, "final ").put_if(it.modifiers.is_readonly, "readonly ");
                self.put("class ").put(it.name.as_ref().map_or("", |name| name.or_error())).class_rest(it)
            }
            StmtKind::Interface(it) => {
                self.attributes(&it.attributes, false).put("interface ").put(it.name.or_error());
                self.classes(" implements ", &it.extends, ", ").members(&it.body.members)
            }
            StmtKind::Trait(it) => {
                self.attributes(&it.attributes, false).put("trait ").put(it.name.or_error()).members(&it.body.members)
            }
            StmtKind::Enum(it) => {
                self.attributes(&it.attributes, false).put("enum ").put(it.name.or_error());
                self.classes(": ", it.scalar_type.as_slice(), "").classes(" implements ", &it.implements, ", ");
                self.braces(|this| it.body.members.iter().for_each(|member| this.enum_member(&member.kind)))
            }
            _ => return self.put(self.source.slice(statement.span)),
        }
        .put("\n")
    }

    fn class_rest(&mut self, class: &ClassDecl) -> &mut Self {
        self.classes(" extends ", class.extends.as_slice(), "").classes(" implements ", &class.implements, ", ");
        self.members(&class.body.members)
    }

    fn enum_member(&mut self, member: &EnumMemberKind) {
        match member {
            EnumMemberKind::Case(case) => {
                self.new_line().attributes(&case.attributes, false).put("case ").put(case.name.or_error());
                self.after(" = ", &case.value).put(";")
            }
            EnumMemberKind::Method(method) => self.method(method),
            EnumMemberKind::ClassConst(constant) => self.constant(constant),
            EnumMemberKind::TraitUse(uses) => self.trait_use(uses),
            _ => self,
        };
    }

    /// Takes back the last `;` if `name` is a further name of the same declaration.
    fn continues_list(&mut self, name: &php_ast::Ident) -> bool {
        let continues = self.source.before(name.span.start).trim_end().ends_with(',');
        if continues {
            self.out.pop();
        }
        self.put_if(continues, ", ");
        continues
    }

    fn members(&mut self, members: &[ClassMember]) -> &mut Self {
        self.braces(|this| {
            for member in members {
                match &member.kind {
                    ClassMemberKind::Property(it) => {
                        if !this.continues_list(&it.name) {
                            this.new_line().attributes(&it.attributes, false).modifiers(&it.modifiers);
                            this.hint("", it.type_hint.as_ref(), " ");
                        }
                        this.put("$").put(it.name.or_error()).after(" = ", &it.default);
                        this.hooks(&it.hooks).put_if(it.hooks.is_empty(), ";")
                    }
                    ClassMemberKind::Method(method) => this.method(method),
                    ClassMemberKind::ClassConst(constant) => this.constant(constant),
                    ClassMemberKind::TraitUse(uses) => this.trait_use(uses),
                    _ => this,
                };
            }
        })
    }

    fn constant(&mut self, it: &ClassConstDecl) -> &mut Self {
        if !self.continues_list(&it.name) {
            self.new_line().attributes(&it.attributes, false).visibilities(&it.modifiers, Some(Visibility::Public));
            self.put("const ").hint("", it.type_hint, " ");
        }
        self.put(it.name.or_error()).after(" = ", [&it.value]).put(";")
    }

    fn method(&mut self, it: &MethodDecl) -> &mut Self {
        self.new_line().attributes(&it.attributes, false).modifiers(&it.modifiers).put("function ");
        self.put_if(it.by_ref, "&").put(it.name.or_error()).params(&it.params).hint(": ", it.return_type.as_ref(), "");
        match it.body {
            Some(body) => self.block(&body.stmts).put("\n"),
            None => self.put(";\n"),
        }
    }

    fn trait_use(&mut self, uses: &TraitUseDecl) -> &mut Self {
        self.new_line().classes("use ", &uses.traits, ", ");
        if uses.adaptations.is_empty() {
            return self.put(";");
        }
        self.braces(|this| {
            for rule in uses.adaptations.iter() {
                let words: Vec<_> = this.source.slice(rule.span).trim_end_matches(';').split_whitespace().collect();
                this.new_line().put(words.join(" ")).put(";");
            }
        })
    }
}
