//! Functions, methods and closures.

use super::attribute::has_attribute;
use super::{Target, member_modifiers};
use crate::body::Value;
use crate::compiler::{Compiler, FunctionScope};
use crate::names::SymbolKind;
use crate::scan::{Outline, mentioned_variables};
use crate::syntax::is_local;
use hathi_shared::{
    Capture, ClassKind, CodeFlags, CodeKind, HookKind, Level, Modifiers, Name, Op, OpArray, Param, Source, Symbol,
    Type, TypeMask,
};
use php_ast::{ArrowFunctionExpr, ClosureExpr, ClosureUseVar, Expr, FunctionDecl, MethodDecl, Span, Stmt, TypeHint};

/// The magic methods that must be public.
const PUBLIC_MAGIC: [&str; 14] = [
    "__get",
    "__set",
    "__unset",
    "__isset",
    "__call",
    "__callstatic",
    "__tostring",
    "__debuginfo",
    "__serialize",
    "__unserialize",
    "__set_state",
    "__invoke",
    "__sleep",
    "__wakeup",
];

pub enum Code<'d> {
    Abstract,
    Block(&'d [Stmt<'d, 'd>]),
    /// The body of an arrow function or of a short `get` hook.
    Returned(&'d Expr<'d, 'd>),
    /// The body of a short `set` hook.
    Stored(&'d Expr<'d, 'd>, Name),
}

/// What all kinds of function have in common, as written.
pub struct Definition<'d> {
    pub kind: CodeKind,
    pub name: Symbol,
    pub source: Source,
    pub code: Code<'d>,
    pub modifiers: Modifiers,
    pub by_ref: bool,
    pub params: &'d [php_ast::Param<'d, 'd>],
    pub return_type: Option<&'d TypeHint<'d, 'd>>,
    pub attributes: &'d [php_ast::Attribute<'d, 'd>],
    pub uses: &'d [ClosureUseVar<'d>],
    pub hook: Option<HookKind>,
    pub implied_param: Option<Param>,
    pub implied_return_type: Option<Type>,
}

impl<'d> Definition<'d> {
    pub fn new(kind: CodeKind, name: Symbol, source: Source, code: Code<'d>) -> Self {
        Self {
            kind,
            name,
            source,
            code,
            modifiers: Modifiers::PUBLIC,
            by_ref: false,
            params: &[],
            return_type: None,
            attributes: &[],
            uses: &[],
            hook: None,
            implied_param: None,
            implied_return_type: None,
        }
    }
}

/// The parts of a `Definition` that every function's node names alike.
macro_rules! with_signature {
    ($node:expr, $rest:expr) => {
        Definition {
            by_ref: $node.by_ref,
            params: &$node.params,
            return_type: $node.return_type.as_ref(),
            attributes: &$node.attributes,
            ..$rest
        }
    };
}

impl Compiler<'_> {
    pub fn function_declaration(&mut self, decl: &FunctionDecl, span: Span) -> &'static OpArray {
        self.at(decl.name.span);
        let name = self.declare_name(SymbolKind::Function, &decl.name);
        if name.eq_ignore_ascii_case("__autoload") {
            self.fail("__autoload() is no longer supported, use spl_autoload_register() instead");
        }
        self.arena.alloc(self.named_function(decl, self.symbol(name), span))
    }

    pub fn named_function(&mut self, decl: &FunctionDecl, name: Symbol, span: Span) -> OpArray {
        let source = self.source_of(decl.name.span.start, span, decl.doc_comment.as_ref());
        let class = self.class.take();
        let definition = Definition::new(CodeKind::Function, name, source, Code::Block(&decl.body.stmts));
        let (code, _) = self.define(with_signature!(decl, definition));
        self.class = class;
        code
    }

    pub fn method(&mut self, decl: &MethodDecl, span: Span) -> &'static OpArray {
        self.at(decl.name.span);
        let name = self.symbol(decl.name.or_error());
        let source = self.source_of(decl.name.span.start, span, decl.doc_comment.as_ref());
        let mut modifiers = member_modifiers(&decl.modifiers);
        if self.in_class_of_kind(ClassKind::Interface) {
            modifiers |= Modifiers::ABSTRACT;
        }
        if modifiers.contains(Modifiers::PRIVATE | Modifiers::FINAL) && name.key != "__construct" {
            let message = "Private methods cannot be final as they are never overridden by other classes";
            self.warn(Level::CompileWarning, message);
        }
        let code = decl.body.map_or(Code::Abstract, |body| Code::Block(&body.stmts));
        let implied_return_type = (name.key == "__tostring").then(|| Type::of(TypeMask::STRING));
        let definition = Definition::new(CodeKind::Method, name, source, code);
        let (code, _) = self.define(with_signature!(decl, Definition { modifiers, implied_return_type, ..definition }));
        self.line = source.line;
        if !modifiers.contains(Modifiers::PUBLIC) && PUBLIC_MAGIC.iter().any(|magic| name.key == *magic) {
            let message = format!("The magic method {}::{name}() must have public visibility", self.class_name());
            self.warn(Level::Warning, message);
        }
        self.arena.alloc(code)
    }

    pub fn closure(&mut self, closure: &ClosureExpr, span: Span) -> Value {
        let definition = self.closure_definition(&closure.attributes, span, Code::Block(&closure.body.stmts));
        self.make_closure(
            with_signature!(closure, Definition { uses: &closure.use_vars, ..definition }),
            closure.is_static,
        )
    }

    pub fn arrow_function(&mut self, function: &ArrowFunctionExpr, span: Span) -> Value {
        let definition = self.closure_definition(&function.attributes, span, Code::Returned(function.body));
        self.make_closure(with_signature!(function, definition), function.is_static)
    }

    /// Where a declaration starts, not counting its attributes.
    pub fn after_attributes(&self, attributes: &[php_ast::Attribute], span: Span) -> u32 {
        let Some(last) = attributes.last() else { return span.start };
        let mut token = self.source.token_at(last.span.end);
        while matches!(token.kind, php_lexer::TokenKind::Comma | php_lexer::TokenKind::RightBracket) {
            token = self.source.token_at(token.span.end);
        }
        token.span.start
    }

    fn closure_definition<'d>(&self, attributes: &[php_ast::Attribute], span: Span, code: Code<'d>) -> Definition<'d> {
        let start = self.after_attributes(attributes, span);
        let source = self.source_of(start, span, self.doc_comment_before(start));
        let (outer, parentheses) = match self.function {
            Some(function) => (function.full_name, if function.kind == CodeKind::Closure { "" } else { "()" }),
            None => (self.file, ""),
        };
        let outer = match memchr::memchr(0, &outer).zip(self.function) {
            Some((nul, function)) => [&outer[..nul], b"::", &function.name].concat(),
            None => outer.to_vec(),
        };
        let name = [b"{closure:", &outer[..], format!("{parentheses}:{}}}", source.line).as_bytes()].concat();
        Definition::new(CodeKind::Closure, self.arena.symbol(name), source, code)
    }

    fn make_closure(&mut self, mut definition: Definition, is_static: bool) -> Value {
        definition.modifiers.set(Modifiers::STATIC, is_static);
        let (code, _) = self.define(definition);
        let code = self.arena.alloc(code);
        let names = code
            .captures
            .iter()
            .map(|capture| code.locals[capture.local.index() - hathi_shared::Reg::FIRST_LOCAL.index()]);
        let captured = names.map(|name| self.local_named(name)).collect();
        self.line = code.source.line;
        let closure = self.produce(self.top(), |dst| Op::MakeClosure { dst, code, captured });
        self.line = code.source.end_line;
        closure
    }

    /// Compiles a function. It also tells whether that, if a hook, uses its backing value.
    pub fn define(&mut self, mut definition: Definition) -> (OpArray, bool) {
        let Definition { kind, name, source, modifiers, hook, .. } = definition;
        let full_name = match kind {
            CodeKind::Method => self.arena.name([&self.class_name()[..], b"::", &name.name].concat()),
            _ => name.name,
        };
        let scope = FunctionScope { kind, name: name.name, full_name, hook, uses_backing_value: false };
        let outer = (self.function.replace(scope), std::mem::take(&mut self.body), self.property, self.keeps_constants);
        (self.property, self.keeps_constants) = (self.property.filter(|_| hook.is_some()), false);
        self.line = source.line;

        let target = if kind == CodeKind::Method { Target::METHOD } else { Target::FUNCTION };
        let attributes = self.attributes(definition.attributes, target);
        let return_type = definition.return_type.map(|hint| self.declared_type(hint));
        let return_type = return_type.or(definition.implied_return_type.take());
        if definition.by_ref && return_type.as_ref().is_some_and(|ty| ty.mask == TypeMask::VOID) {
            self.deprecate(format!("{full_name}(): Returning by reference from a void function is deprecated"));
        }
        let (params, required_params) = match definition.implied_param.take() {
            Some(param) => {
                self.local_named(param.name);
                (vec![param], 1)
            }
            None => self.params(definition.params),
        };
        self.body.flags.set(CodeFlags::STRICT_TYPES, self.strict_types);
        self.body.flags.set(CodeFlags::RETURNS_REF, definition.by_ref);
        self.body.flags.set(CodeFlags::DEPRECATED, has_attribute(&attributes, "deprecated"));
        self.body.flags.set(CodeFlags::NO_DISCARD, has_attribute(&attributes, "nodiscard"));
        if !self.is_builtin {
            self.function_body(&definition, &params, return_type.as_ref());
        }

        let uses_backing_value = self.function.is_some_and(|function| function.uses_backing_value);
        let code = std::mem::take(&mut self.body).finish(kind, name, source);
        (self.function, self.body, self.property, self.keeps_constants) = outer;
        (OpArray { modifiers, params, required_params, return_type, attributes, ..code }, uses_backing_value)
    }

    fn function_body(&mut self, definition: &Definition, params: &[Param], return_type: Option<&Type>) {
        let outline = match definition.code {
            Code::Abstract => {
                // Reflection and `__callStatic` can reach it, and then this throws.
                self.start_body(Outline::default());
                return self.emit(Op::MissingReturn);
            }
            Code::Block(statements) => Outline::of_statements(statements),
            Code::Returned(expr) | Code::Stored(expr, _) => Outline::of_expression(expr),
        };
        let is_generator = outline.has_yield;
        self.body.has_this = definition.kind == CodeKind::Method && !definition.modifiers.is_static();
        self.body.return_type = return_type.filter(|_| !is_generator).cloned();
        let returns = self.body.return_type.as_ref().map(|ty| ty.mask);
        self.line = definition.source.line;
        self.start_body(outline);
        if is_generator {
            self.body.flags |= CodeFlags::GENERATOR;
            self.emit(Op::CreateGenerator);
            self.emit(Op::Resume);
        }
        self.capture_variables(definition);
        self.assign_promoted(params);
        match definition.code {
            Code::Abstract => {}
            Code::Block(statements) => self.statements(statements),
            Code::Returned(expr) if returns == Some(TypeMask::NEVER) => self.effect(expr),
            Code::Returned(expr) => self.return_statement(Some(expr)),
            Code::Stored(expr, property) => {
                let (place, value) = (self.own_property(property), self.expr_operand(expr));
                self.emit(Op::Assign { dst: None, place, value });
            }
        }
        self.line = definition.source.end_line;
        if returns.is_some_and(|mask| mask != TypeMask::VOID) {
            self.emit(Op::MissingReturn);
        } else {
            self.leave_function(Value::NULL);
        }
    }

    fn capture_variables(&mut self, definition: &Definition) {
        for used in definition.uses.iter().filter(|used| is_local(used.name.or_error())) {
            let local = self.local(used.name.or_error());
            self.body.captures.push(Capture { local, by_ref: used.by_ref, implicit: false });
        }
        if let (CodeKind::Closure, Code::Returned(body)) = (definition.kind, &definition.code) {
            for name in mentioned_variables(body) {
                let (known, local) = (self.body.locals.len(), self.local(&name));
                if self.body.locals.len() > known {
                    self.body.captures.push(Capture { local, by_ref: false, implicit: true });
                }
            }
        }
    }
}
