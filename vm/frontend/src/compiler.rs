//! The state of one compilation.
//!
//! An error does not unwind: the first one is kept, and whatever is generated after it is thrown away.

use crate::body::Body;
use crate::names::Namespace;
use crate::source::SourceText;
use crate::{Failure, Options};
use hathi_shared::{
    Arena, ClassDecl, ClassKind, CodeKind, Diagnostic, HookKind, Level, Literal, Name, NameMap, OpArray, Script,
    Source, Symbol,
};
use php_ast::{Comment, CommentKind, Span};

pub struct Compiler<'c> {
    pub arena: &'c Arena,
    pub source: &'c SourceText<'c>,
    pub options: &'c Options<'c>,
    comments: &'c [Comment<'c>],
    pub file: Name,
    /// It compiles the declaration of a built-in, which has no bodies.
    pub is_builtin: bool,

    /// The line of the ops and diagnostics that come next.
    pub line: u32,
    pub strict_types: bool,
    pub ticks: u32,
    /// Constants stay unevaluated, so that reflection can name them.
    pub keeps_constants: bool,
    pub namespace: Namespace,
    pub class: Option<ClassScope>,
    pub function: Option<FunctionScope>,
    /// The property whose default or hooks are being compiled.
    pub property: Option<Name>,
    pub body: Body,

    pub functions: Vec<&'static OpArray>,
    pub classes: Vec<&'static ClassDecl>,
    pub halt_offset: Option<usize>,
    diagnostics: Vec<Diagnostic>,
    pub error: Option<Diagnostic>,
}

pub struct ClassScope {
    pub decl: ClassDecl,
    /// The constants declared so far whose values can stand in for them.
    pub known_constants: NameMap<Literal>,
}

#[derive(Clone, Copy)]
pub struct FunctionScope {
    pub kind: CodeKind,
    pub name: Name,
    /// With its class, if it is a method.
    pub full_name: Name,
    pub hook: Option<HookKind>,
    /// A hook has used its own property.
    pub uses_backing_value: bool,
}

impl<'c> Compiler<'c> {
    pub fn new(arena: &'c Arena, source: &'c SourceText, options: &'c Options, comments: &'c [Comment]) -> Self {
        Self {
            arena,
            source,
            options,
            comments,
            file: arena.name(options.file),
            is_builtin: false,
            line: 1,
            strict_types: false,
            ticks: 0,
            keeps_constants: false,
            namespace: Namespace::default(),
            class: None,
            function: None,
            property: None,
            body: Body::default(),
            functions: Vec::new(),
            classes: Vec::new(),
            halt_offset: None,
            diagnostics: Vec::new(),
            error: None,
        }
    }

    /// Ends with the earlier of the generator's own error and the parser's.
    pub fn into_script(mut self, main: OpArray, from_parser: Option<Diagnostic>) -> Result<Script, Failure> {
        if let Some(error) = from_parser.into_iter().chain(self.error).min_by_key(|error| error.line) {
            self.diagnostics.retain(|diagnostic| diagnostic.line <= error.line);
            return Err(Failure { earlier: self.diagnostics, error, is_throwable: false });
        }
        let Self { functions, classes, diagnostics, halt_offset, .. } = self;
        Ok(Script { main: self.arena.alloc(main), functions, classes, diagnostics, halt_offset })
    }

    pub fn fail(&mut self, message: impl Into<String>) {
        self.error.get_or_insert(Diagnostic { level: Level::CompileError, message: message.into(), line: self.line });
    }

    pub fn warn(&mut self, level: Level, message: impl Into<String>) {
        if self.error.is_none() {
            self.diagnostics.push(Diagnostic { level, message: message.into(), line: self.line });
        }
    }

    pub fn deprecate(&mut self, message: impl Into<String>) {
        self.warn(Level::Deprecated, message);
    }

    /// Moves to the line where `span` starts.
    pub fn at(&mut self, span: Span) -> u32 {
        self.line = self.source.line(span.start);
        self.line
    }

    /// Interns a piece of the source.
    pub fn name(&self, text: impl AsRef<[u8]>) -> Name {
        self.arena.name(self.source.decode(text.as_ref()))
    }

    pub fn symbol(&self, text: impl AsRef<[u8]>) -> Symbol {
        self.arena.symbol(self.source.decode(text.as_ref()))
    }

    pub fn class_decl(&self) -> Option<&ClassDecl> {
        self.class.as_ref().map(|class| &class.decl)
    }

    pub fn class_name(&self) -> Name {
        self.class_decl().map_or(Name::empty(), |class| class.name.name)
    }

    pub fn in_class_of_kind(&self, kind: ClassKind) -> bool {
        self.class_decl().is_some_and(|class| class.kind == kind)
    }

    pub fn in_closure(&self) -> bool {
        self.function.is_some_and(|function| function.kind == CodeKind::Closure)
    }

    /// The class that `self` is sure to mean. A closure can be rebound, and a trait is copied.
    pub fn known_class(&self) -> Option<&ClassDecl> {
        self.class_decl().filter(|class| class.kind != ClassKind::Trait && !self.in_closure())
    }

    /// A declaration that starts at `start` and ends with `span`.
    pub fn source_of(&self, start: u32, span: Span, doc_comment: Option<&Comment>) -> Source {
        let is_doc = |comment: &&Comment| comment.text.as_bytes().get(3).is_some_and(u8::is_ascii_whitespace);
        let doc_comment = doc_comment.filter(is_doc).map(|comment| self.name(comment.text));
        Source { file: self.file, line: self.source.line(start), end_line: self.source.last_line(span), doc_comment }
    }

    /// A doc comment between the modifiers and the name of a declaration.
    pub fn doc_comment_within(&self, start: u32, name: u32) -> Option<&'c Comment<'c>> {
        self.doc_comment_before(name).filter(|comment| comment.span.start >= start)
    }

    /// The doc comment of a closure, hook or anonymous class, which the parser leaves unattached.
    pub fn doc_comment_before(&self, offset: u32) -> Option<&'c Comment<'c>> {
        let mut end = offset;
        for comment in self.comments[..self.comments.partition_point(|comment| comment.span.end <= offset)].iter().rev()
        {
            if self.source.slice(Span::new(comment.span.end, end)).rfind(['{', '}', ';']).is_some() {
                break;
            }
            if comment.kind == CommentKind::Doc {
                return Some(comment);
            }
            end = comment.span.start;
        }
        None
    }
}
