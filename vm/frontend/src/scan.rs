//! What must be known of a body before it is compiled.

use crate::syntax::{descend, is_local, variable_name};
use php_ast::visitor::{Visitor, walk_expr, walk_stmt};
use php_ast::{Expr, ExprKind, Stmt, StmtKind};
use std::ops::ControlFlow;

#[derive(Default)]
pub struct Outline {
    pub has_yield: bool,
    /// The targets of `goto`, with their offsets.
    pub labels: Vec<(String, u32)>,
}

impl Outline {
    pub fn of_statements(statements: &[Stmt]) -> Self {
        let mut outline = Self::default();
        let _ = statements.iter().try_for_each(|statement| outline.visit_stmt(statement));
        outline
    }

    pub fn of_expression(expr: &Expr) -> Self {
        let mut outline = Self::default();
        let _ = outline.visit_expr(expr);
        outline
    }
}

impl<'a, 's> Visitor<'a, 's> for Outline {
    type Break = ();

    fn visit_stmt(&mut self, stmt: &Stmt<'a, 's>) -> ControlFlow<()> {
        match &stmt.kind {
            StmtKind::Function(_) | StmtKind::Class(_) | StmtKind::Interface(_) => {}
            StmtKind::Trait(_) | StmtKind::Enum(_) => {}
            StmtKind::Label(name) => self.labels.push((name.or_error().to_owned(), stmt.span.start)),
            _ => descend(|| walk_stmt(self, stmt))?,
        }
        ControlFlow::Continue(())
    }

    fn visit_expr(&mut self, expr: &Expr<'a, 's>) -> ControlFlow<()> {
        match expr.kind {
            ExprKind::Closure(_) | ExprKind::ArrowFunction(_) | ExprKind::AnonymousClass(_) => {}
            ExprKind::Yield(_) => self.has_yield = true,
            _ => descend(|| walk_expr(self, expr))?,
        }
        ControlFlow::Continue(())
    }
}

/// The variables that the body of an arrow function mentions, in order and with repeats.
pub fn mentioned_variables(body: &Expr) -> Vec<String> {
    let mut mentions = Mentions(Vec::new());
    let _ = mentions.visit_expr(body);
    mentions.0
}

struct Mentions(Vec<String>);

impl<'a, 's> Visitor<'a, 's> for Mentions {
    type Break = ();

    fn visit_expr(&mut self, expr: &Expr<'a, 's>) -> ControlFlow<()> {
        match (&expr.kind, variable_name(expr)) {
            (_, Some(name)) => self.0.extend(is_local(name).then(|| name.to_owned())),
            (ExprKind::Closure(closure), _) => {
                self.0.extend(closure.use_vars.iter().map(|used| used.name.or_error().to_owned()));
            }
            (ExprKind::ArrowFunction(function), _) => descend(|| self.visit_expr(function.body))?,
            (ExprKind::AnonymousClass(_), _) => {}
            _ => descend(|| walk_expr(self, expr))?,
        }
        ControlFlow::Continue(())
    }
}

/// Whether a constant expression contains `new` or a closure.
pub fn creates_objects(expr: &Expr) -> bool {
    Creation.visit_expr(expr).is_break()
}

struct Creation;

impl<'a, 's> Visitor<'a, 's> for Creation {
    type Break = ();

    fn visit_expr(&mut self, expr: &Expr<'a, 's>) -> ControlFlow<()> {
        match expr.kind {
            ExprKind::New(_) | ExprKind::Closure(_) | ExprKind::CallableCreate(_) => ControlFlow::Break(()),
            ExprKind::Cast(php_ast::CastKind::Object, _) => ControlFlow::Break(()),
            _ => descend(|| walk_expr(self, expr)),
        }
    }
}
