//! Prints syntax as PHP does in the description of a failed assertion and in signatures.

mod decl;
mod expr;
mod stmt;

use crate::names::Namespace;
use crate::source::SourceText;
use php_ast::{Arg, Expr};

struct Printer<'p> {
    source: &'p SourceText<'p>,
    /// Resolves names, which are otherwise printed as written.
    namespace: Option<&'p Namespace>,
    depth: usize,
    out: Vec<u8>,
}

pub fn assertion(source: &SourceText, argument: &Arg) -> Vec<u8> {
    let mut printer = Printer { source, namespace: None, depth: 0, out: b"assert(".to_vec() };
    printer.argument(argument);
    printer.put(")");
    printer.out
}

pub fn constant_expression(source: &SourceText, namespace: &Namespace, expr: &Expr) -> Vec<u8> {
    let mut printer = Printer { source, namespace: Some(namespace), depth: 0, out: Vec::new() };
    printer.expr(expr, 0);
    printer.out
}

impl Printer<'_> {
    fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.out.extend_from_slice(text.as_ref());
        self
    }

    fn put_if(&mut self, condition: bool, text: &str) -> &mut Self {
        self.put(if condition { text } else { "" })
    }

    /// Prints `text` and the expression, if there is one.
    fn after<'e>(&mut self, text: &str, expr: impl IntoIterator<Item = &'e Expr<'e, 'e>>) -> &mut Self {
        expr.into_iter().fold(self, |this, expr| this.put(text).expr(expr, 0))
    }

    fn list<T>(&mut self, items: &[T], separator: &str, mut print: impl FnMut(&mut Self, &T)) -> &mut Self {
        for (index, item) in items.iter().enumerate() {
            print(self.put_if(index > 0, separator), item);
        }
        self
    }
}
