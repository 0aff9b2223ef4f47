//! Prints statements.

use super::Printer;
use crate::syntax::descend;
use php_ast::{Expr, IfStmt, Stmt, StmtKind};
use std::slice::from_ref;

impl Printer<'_> {
    pub fn new_line(&mut self) -> &mut Self {
        let indentation = "    ".repeat(self.depth);
        self.put("\n").put(indentation)
    }

    /// Braces around lines, each of which starts with `new_line`.
    pub fn braces(&mut self, lines: impl FnOnce(&mut Self)) -> &mut Self {
        self.put(" {").indented(lines).new_line().put("}")
    }

    fn indented(&mut self, lines: impl FnOnce(&mut Self)) -> &mut Self {
        self.depth += 1;
        descend(|| lines(self));
        self.depth -= 1;
        self
    }

    pub fn block(&mut self, statements: &[Stmt]) -> &mut Self {
        self.braces(|this| statements.iter().for_each(|statement| this.statement(statement)))
    }

    fn each(&mut self, before: &str, exprs: &[Expr], after: &str) {
        exprs.iter().for_each(|expr| _ = self.new_line().put(before).expr(expr, 0).put(after));
    }

    fn statement(&mut self, statement: &Stmt) {
        match &statement.kind {
            StmtKind::Nop => {}
            StmtKind::Block(block) => block.stmts.iter().for_each(|statement| self.statement(statement)),
            StmtKind::Echo(values) => self.each("echo ", values, ";"),
            StmtKind::Global(variables) => self.each("global ", variables, ";"),
            StmtKind::Unset(variables) => self.each("unset(", variables, ");"),
            StmtKind::StaticVar(variables) => variables.iter().for_each(|variable| {
                self.new_line().put("static $").put(variable.name.or_error()).after(" = ", &variable.default).put(";");
            }),
            _ => _ = self.new_line().single_statement(statement),
        }
    }

    fn single_statement(&mut self, statement: &Stmt) -> &mut Self {
        match &statement.kind {
            StmtKind::Expression(expr) => self.expr(expr, 0).put(";"),
            StmtKind::InlineHtml(text) => self.put("echo ").quoted(text.as_bytes()).put(";"),
            StmtKind::Throw(exception) => self.put("throw ").expr(exception, 0).put(";"),
            StmtKind::Return(value) => self.put("return").after(" ", *value).put(";"),
            StmtKind::Break(levels) => self.put("break").after(" ", *levels).put(";"),
            StmtKind::Continue(levels) => self.put("continue").after(" ", *levels).put(";"),
            StmtKind::Goto(label) => self.put("goto ").put(label.or_error()).put(";"),
            StmtKind::Label(label) => self.put(label.or_error()).put(":"),
            StmtKind::If(branches) => self.if_statement(branches),
            StmtKind::While(it) => self.put("while (").expr(&it.condition, 0).put(")").block(from_ref(it.body)),
            StmtKind::DoWhile(it) => {
                self.put("do").block(from_ref(it.body)).put(" while (").expr(&it.condition, 0).put(");")
            }
            StmtKind::For(it) => {
                self.put("for (").exprs(&it.init).put(";").put_if(!it.condition.is_empty(), " ").exprs(&it.condition);
                self.put(";").put_if(!it.update.is_empty(), " ").exprs(&it.update).put(")").block(from_ref(it.body))
            }
            StmtKind::Foreach(it) => {
                self.put("foreach (").expr(&it.expr, 0).put(" as ").after("", &it.key).put_if(it.key.is_some(), " => ");
                self.put_if(it.by_ref, "&").expr(&it.value, 0).put(")").block(from_ref(it.body))
            }
            StmtKind::Switch(it) => self.put("switch (").expr(&it.expr, 0).put(")").braces(|this| {
                for case in it.body.cases.iter() {
                    this.new_line().put_if(case.value.is_none(), "default").after("case ", &case.value).put(":");
                    this.indented(|this| case.body.iter().for_each(|statement| this.statement(statement)));
                }
            }),
            StmtKind::TryCatch(it) => {
                self.put("try").block(&it.body.stmts);
                for clause in it.catches.iter() {
                    self.put(" catch (").classes("", &clause.types, "|");
                    clause.var.iter().for_each(|name| _ = self.put(" $").put(name.or_error()));
                    self.put(")").block(&clause.body.stmts);
                }
                it.finally.iter().fold(self, |this, block| this.put(" finally").block(&block.stmts))
            }
            StmtKind::Declare(it) => {
                self.put("declare(")
                    .list(&it.directives, ", ", |this, (name, value)| _ = this.put(name).after(" = ", [value]));
                match it.body {
                    Some(body) => self.put(")").block(from_ref(body)),
                    None => self.put(");"),
                }
            }
            _ => self.declaration(statement),
        }
    }

    fn if_statement(&mut self, branches: &IfStmt) -> &mut Self {
        self.put("if (").expr(&branches.condition, 0).put(")").block(from_ref(branches.then_branch));
        for branch in branches.elseif_branches.iter() {
            self.put(" elseif (").expr(&branch.condition, 0).put(")").block(from_ref(&branch.body));
        }
        match branches.else_branch {
            Some(Stmt { kind: StmtKind::If(nested), .. }) => self.put(" else ").if_statement(nested),
            Some(body) => self.put(" else").block(from_ref(body)),
            None => self,
        }
    }
}
