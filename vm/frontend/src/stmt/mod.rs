//! Statements.

mod exception;
mod exit;
mod loops;
mod switch;

pub use exit::Scope;

use crate::body::Value;
use crate::compiler::Compiler;
use crate::decl::Target;
use crate::expr::{borrow, keyword_constant};
use crate::names::{Namespace, SymbolKind};
use crate::scan::Outline;
use crate::syntax::{descend, is_local, variable_name};
use hathi_shared::{Base, CodeFlags, CodeKind, Level, Literal, Op, OpArray, Place, Source, StaticVariable};
use php_ast::{ConstItem, DeclareStmt, Expr, ExprKind, IfStmt, NamespaceBody, StaticVar, Stmt, StmtKind};

impl Compiler<'_> {
    pub fn script(&mut self, statements: &[Stmt]) -> OpArray {
        if let Some(StmtKind::HaltCompiler(data)) = statements.last().map(|last| &last.kind) {
            self.halt_offset = self.source.original_len.checked_sub(self.source.decode(data.as_bytes()).len());
        }
        self.start_body(Outline::of_statements(statements));
        self.top_statements(statements);
        self.line = self.source.line(u32::MAX);
        self.leave_function(if self.options.is_eval { Value::NULL } else { Value::Known(Literal::Int(1)) });
        self.body.flags |= CodeFlags::DYNAMIC_SCOPE;
        self.body.flags.set(CodeFlags::STRICT_TYPES, self.strict_types);
        let source = Source { file: self.file, line: 1, end_line: self.line, doc_comment: None };
        std::mem::take(&mut self.body).finish(CodeKind::Script, self.symbol(""), source)
    }

    /// Statements whose declarations are unconditional.
    fn top_statements(&mut self, statements: &[Stmt]) {
        for statement in statements {
            self.at(statement.span);
            match &statement.kind {
                StmtKind::Block(block) => descend(|| self.top_statements(&block.stmts)),
                StmtKind::Namespace(namespace) => {
                    let name = namespace.name.as_ref().map(|name| name.join_parts().into_owned()).unwrap_or_default();
                    if name.eq_ignore_ascii_case("namespace") {
                        self.fail(format!("Cannot use '{name}' as namespace name"));
                    }
                    self.namespace = Namespace::named(name);
                    if let NamespaceBody::Braced(block) = namespace.body {
                        self.top_statements(&block.stmts);
                        self.namespace = Namespace::default();
                    }
                }
                StmtKind::Function(decl) => {
                    let code = self.function_declaration(decl, statement.span);
                    self.functions.push(code);
                }
                _ => match self.class_declaration(statement) {
                    Some(decl) => self.classes.push(decl),
                    None => self.statement(statement),
                },
            }
        }
    }

    pub fn statements(&mut self, statements: &[Stmt]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    pub fn statement(&mut self, statement: &Stmt) {
        let base = self.top();
        self.at(statement.span);
        descend(|| self.dispatch_statement(statement));
        self.set_top(base);
        if self.ticks > 0 && !matches!(statement.kind, StmtKind::Block(_) | StmtKind::Label(_) | StmtKind::Nop) {
            self.emit(Op::Tick { every: self.ticks });
        }
    }

    fn dispatch_statement(&mut self, statement: &Stmt) {
        let span = statement.span;
        match &statement.kind {
            StmtKind::Expression(expr) => self.effect(expr),
            StmtKind::Echo(values) => values.iter().for_each(|value| self.echo(value)),
            StmtKind::InlineHtml("") | StmtKind::Nop | StmtKind::HaltCompiler(_) => {}
            StmtKind::InlineHtml(text) => {
                let value = self.operand(Value::string(self.name(text)));
                self.emit(Op::Echo { value });
            }
            StmtKind::Block(block) => self.statements(&block.stmts),
            StmtKind::If(branches) => self.if_statement(branches),
            StmtKind::While(parts) => self.for_loop(span, std::slice::from_ref(&parts.condition), parts.body, &[]),
            StmtKind::For(parts) => {
                parts.init.iter().for_each(|expr| self.effect(expr));
                self.for_loop(span, &parts.condition, parts.body, &parts.update);
            }
            StmtKind::DoWhile(parts) => self.do_while(span, parts),
            StmtKind::Foreach(parts) => self.foreach(span, parts),
            StmtKind::Switch(parts) => self.switch(span, parts),
            StmtKind::Break(levels) => self.break_or_continue(*levels, false),
            StmtKind::Continue(levels) => self.break_or_continue(*levels, true),
            StmtKind::Goto(name) => self.goto(name.or_error(), span),
            StmtKind::Label(name) => self.goto_label(name.or_error()),
            StmtKind::Return(value) => self.return_statement(*value),
            StmtKind::Throw(exception) => self.throw(exception),
            StmtKind::TryCatch(parts) => self.try_statement(span, parts),
            StmtKind::Unset(variables) => variables.iter().for_each(|variable| self.unset(variable)),
            StmtKind::Global(variables) => variables.iter().for_each(|variable| self.global(variable)),
            StmtKind::StaticVar(variables) => variables.iter().for_each(|variable| self.static_variable(variable)),
            StmtKind::Const(items) => items.iter().for_each(|item| self.constant_declaration(item)),
            StmtKind::Declare(declare) => self.declare(declare),
            StmtKind::Use(decl) => self.use_names(decl),
            StmtKind::Function(decl) => {
                let code = self.function_declaration(decl, span);
                self.line = code.source.line;
                self.emit(Op::DeclareFunction { code });
            }
            _ => {
                if self.class_declaration(statement).is_none() {
                    self.unsupported();
                }
            }
        }
    }

    fn if_statement(&mut self, branches: &IfStmt) {
        let end = self.label();
        let others = branches.elseif_branches.iter().map(|branch| (&branch.condition, &branch.body));
        for (condition, body) in [(&branches.condition, branches.then_branch)].into_iter().chain(others) {
            let next = self.label();
            self.jump_if(condition, false, next);
            self.statement(body);
            self.jump(end);
            self.bind(next);
        }
        if let Some(body) = branches.else_branch {
            self.statement(body);
        }
        self.bind(end);
    }

    fn unset(&mut self, variable: &Expr) {
        let base = self.top();
        let place = self.place(variable);
        self.emit(Op::Unset { place });
        self.set_top(base);
    }

    fn global(&mut self, variable: &Expr) {
        let base = self.top();
        let (name, place) = match variable_name(variable) {
            Some(name) if !is_local(name) => return,
            Some(name) => (self.operand(Value::string(self.name(name))), Place::var(self.local(name))),
            None => match self.place(variable) {
                place @ Place { base: Base::Named(name), .. } => (borrow(name), place),
                _ => return drop(self.unsupported()),
            },
        };
        let source = self.temp();
        self.emit(Op::MakeRef { dst: source, place: Place { base: Base::Global(name), steps: Box::default() } });
        self.emit(Op::BindRef { dst: None, place, source });
        self.set_top(base);
    }

    fn static_variable(&mut self, variable: &StaticVar) {
        let (base, done) = (self.top(), self.label());
        let name = variable.name.or_error();
        let (local, index) = (self.local(name), self.body.statics.len() as u32);
        self.at(variable.span);
        if self.body.captures.iter().any(|capture| capture.local == local) {
            self.fail(format!("Duplicate declaration of static variable ${name}"));
        }
        self.emit(Op::BindStatic { local, index, done });
        let value = variable.default.as_ref().map_or(Value::NULL, |default| self.expr(default));
        let literal = if let Value::Known(literal) = &value { Some(literal.clone()) } else { None };
        self.body.statics.push(StaticVariable { name: self.name(name), literal });
        let value = self.operand(value);
        self.emit(Op::InitStatic { local, index, value });
        self.bind(done);
        self.set_top(base);
    }

    fn constant_declaration(&mut self, item: &ConstItem) {
        let (base, line) = (self.top(), self.at(item.name.span));
        self.body.is_constant = true;
        let value = self.expr_operand(&item.value);
        self.body.is_constant = false;
        self.line = line;
        if keyword_constant(item.name.or_error()).is_some() {
            self.fail(format!("Cannot redeclare constant '{}'", item.name));
        }
        let name = self.declare_name(SymbolKind::Constant, &item.name);
        let attributes = self.arena.alloc(self.attributes(&item.attributes, Target::CONSTANT));
        self.emit(Op::DeclareConstant { name: self.name(name), value, attributes });
        self.set_top(base);
    }

    fn declare(&mut self, declare: &DeclareStmt) {
        let outer_ticks = self.ticks;
        for (name, value) in declare.directives.iter() {
            let number = match &value.kind {
                ExprKind::Int(number) => *number,
                ExprKind::Float(number) => *number as i64,
                ExprKind::String(text) => text.to_string_lossy().parse().unwrap_or(0),
                _ => 0,
            };
            match name.to_ascii_lowercase().as_str() {
                "ticks" => self.ticks = number as u32,
                "strict_types" => self.strict_types |= number == 1,
                "encoding" if matches!(value.kind, ExprKind::Name(_) | ExprKind::Array(_)) => {
                    self.fail("Encoding must be a literal")
                }
                "encoding" => self.warn(
                    Level::CompileWarning,
                    "declare(encoding=...) ignored because Zend multibyte feature is turned off by settings",
                ),
                _ => self.warn(Level::CompileWarning, format!("Unsupported declare '{name}'")),
            }
        }
        if let Some(body) = declare.body.filter(|body| !matches!(body.kind, StmtKind::Nop)) {
            self.statement(body);
            self.ticks = outer_ticks;
        }
    }
}
