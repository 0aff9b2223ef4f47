//! Prints expressions. An operator gets parentheses where its context binds tighter than it does.

use super::Printer;
use crate::names::{SymbolKind, class_keyword};
use crate::syntax::{bare, descend, is_word as is_word_expr};
use php_ast::{
    Arg, ArrayElement, AssignOp, BinaryOp, CallableCreateKind, CastKind, Expr, ExprKind, IncludeKind, Name, NameKind,
    StringPart, UnaryPostfixOp, UnaryPrefixOp,
};

const UNARY: u32 = 240;
const ACCESS: u32 = 260;

/// An operator's text and priority, and which of its operands must bind tighter than it.
type Infix = (&'static str, u32, Associativity);

#[derive(Clone, Copy, PartialEq)]
enum Associativity {
    Left,
    Right,
    None,
}

impl Printer<'_> {
    pub fn expr(&mut self, expr: &Expr, context: u32) -> &mut Self {
        descend(|| self.dispatch(bare(expr), context));
        self
    }

    pub fn exprs(&mut self, exprs: &[Expr]) -> &mut Self {
        self.list(exprs, ", ", |this, expr| _ = this.expr(expr, 20))
    }

    fn dispatch(&mut self, expr: &Expr, context: u32) {
        match &expr.kind {
            ExprKind::Int(value) => self.put(value.to_string()),
            ExprKind::Float(value) => self.put(float(*value)),
            ExprKind::String(text) => self.quoted(text.as_bytes()),
            ExprKind::Nowdoc { value, .. } => self.quoted(value.as_bytes()),
            ExprKind::InterpolatedString(parts) | ExprKind::Heredoc { parts, .. } => match &parts[..] {
                [] => self.quoted(b""),
                [StringPart::Literal(text)] => self.quoted(text.as_bytes()),
                _ => self.interpolated(parts, b'"'),
            },
            ExprKind::ShellExec(parts) => self.interpolated(parts, b'`'),
            ExprKind::MagicConst(_) => self.put(self.source.slice(expr.span).to_ascii_uppercase()),
            ExprKind::Variable(name) => self.put("$").put(name.as_str()),
            ExprKind::VariableVariable(name) => self.put("$").member(name),
            ExprKind::Identifier(name) => self.put(name.as_str()),
            ExprKind::Name(name) => self.name(name, SymbolKind::Constant),
            ExprKind::Array(elements) => self.put("[").list(elements, ", ", Self::element).put("]"),
            ExprKind::ArrayAccess(access) => {
                self.expr(access.array, ACCESS).put("[");
                access.index.map(|index| self.expr(index, 0));
                self.put("]")
            }
            ExprKind::PropertyAccess(access) => self.expr(access.object, 0).put("->").member(access.property),
            ExprKind::NullsafePropertyAccess(access) => self.expr(access.object, 0).put("?->").member(access.property),
            ExprKind::StaticPropertyAccess(access) => self.class(access.class).put("::$").member(access.member),
            ExprKind::StaticPropertyAccessDynamic { class, member } => self.class(class).put("::").expr(member, 0),
            ExprKind::ClassConstAccess(access) => self.constant_class(access.class).put("::").member(access.member),
            ExprKind::ClassConstAccessDynamic { class, member } => {
                self.class(class).put("::{").expr(member, 0).put("}")
            }
            ExprKind::FunctionCall(call) => self.callee(call.name).arguments(&call.args),
            ExprKind::MethodCall(call) => self.expr(call.object, 0).put("->").member(call.method).arguments(&call.args),
            ExprKind::NullsafeMethodCall(call) => {
                self.expr(call.object, 0).put("?->").member(call.method).arguments(&call.args)
            }
            ExprKind::StaticMethodCall(call) => {
                self.class(call.class).put("::").member(call.method).arguments(&call.args)
            }
            ExprKind::StaticMethodCallDynamic(call) => {
                self.class(call.class).put("::").member(call.method).arguments(&call.args)
            }
            ExprKind::CallableCreate(callable) => match callable.kind {
                CallableCreateKind::Function(callee) => self.callee(callee),
                CallableCreateKind::Method { object, method } => self.expr(object, 0).put("->").member(method),
                CallableCreateKind::StaticMethod { class, method } => self.class(class).put("::").member(method),
                _ => self,
            }
            .put("(...)"),
            ExprKind::New(new) if !matches!(new.class.kind, ExprKind::AnonymousClass(_)) => {
                self.put("new ").class(new.class).arguments(&new.args)
            }
            ExprKind::Isset(variables) => self.list(variables, " && ", |this, it| _ = this.function("isset", [it])),
            ExprKind::Empty(operand) => self.function("empty", [*operand]),
            ExprKind::Eval(operand) => self.function("eval", [*operand]),
            ExprKind::Include(kind, operand) => self.function(include(*kind), [*operand]),
            ExprKind::Exit(status) => self.function("\\exit", *status),
            ExprKind::Clone(object) => self.function("\\clone", [*object]),
            ExprKind::CloneWith(object, changes) => self.function("\\clone", [*object, *changes]),
            ExprKind::Binary(binary) if binary.op == BinaryOp::Instanceof => {
                self.expr(binary.left, 0).put(" instanceof ").class(binary.right)
            }
            _ => self.operator(expr, context),
        };
    }

    fn operator(&mut self, expr: &Expr, context: u32) -> &mut Self {
        match &expr.kind {
            ExprKind::Binary(binary) => self.infix(binary.left, infix(binary.op), binary.right, context),
            ExprKind::NullCoalesce(it) => self.infix(it.left, ("??", 110, Associativity::Right), it.right, context),
            ExprKind::Assign(assign) => {
                let text = if assign.by_ref { "=&" } else { assignment(assign.op) };
                self.infix(assign.target, (text, 90, Associativity::Right), assign.value, context)
            }
            ExprKind::UnaryPrefix(unary) => self.prefix(prefix(unary.op), UNARY, unary.operand, context),
            ExprKind::Cast(kind, operand) => self.prefix(cast(*kind), UNARY, operand, context),
            ExprKind::ErrorSuppress(operand) => self.prefix("@", UNARY, operand, context),
            ExprKind::Print(operand) => self.prefix("print ", 60, operand, context),
            ExprKind::Throw(operand) => self.group(context >= 70, |this| this.put("throw ").expr(operand, 0)),
            ExprKind::UnaryPostfix(unary) => self.group(context > UNARY, |this| {
                this.expr(unary.operand, ACCESS).put(if unary.op == UnaryPostfixOp::PostIncrement {
                    "++"
                } else {
                    "--"
                })
            }),
            ExprKind::Ternary(ternary) => self.group(context > 100, |this| {
                this.expr(ternary.condition, 100);
                match ternary.then_expr {
                    Some(then) => this.put(" ? ").expr(then, 101).put(" : "),
                    None => this.put(" ?: "),
                }
                .expr(ternary.else_expr, 101)
            }),
            ExprKind::Yield(parts) => match parts.value {
                Some(source) if parts.is_from => self.prefix("yield from ", 85, source, context),
                value => self.group(context > 70, |this| {
                    this.put("yield ");
                    parts.key.map(|key| this.expr(key, 70).put(" => "));
                    value.map(|value| this.expr(value, 70));
                    this
                }),
            },
            ExprKind::ArrowFunction(_) => self.group(context > 100, |this| this.compound(expr)),
            _ => self.compound(expr),
        }
    }

    pub fn group(&mut self, parenthesise: bool, print: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        print(self.put_if(parenthesise, "(")).put_if(parenthesise, ")")
    }

    fn infix(&mut self, left: &Expr, (text, priority, side): Infix, right: &Expr, context: u32) -> &mut Self {
        let tighter = |unless| priority + u32::from(side != unless);
        self.group(context > priority, |this| {
            this.expr(left, tighter(Associativity::Left)).put(" ").put(text).put(" ");
            this.expr(right, tighter(Associativity::Right))
        })
    }

    fn prefix(&mut self, text: &str, priority: u32, operand: &Expr, context: u32) -> &mut Self {
        self.group(context > priority, |this| this.put(text).expr(operand, priority + 1))
    }

    fn function<'e>(&mut self, name: &str, args: impl IntoIterator<Item = &'e Expr<'e, 'e>>) -> &mut Self {
        let args: Vec<_> = args.into_iter().collect();
        self.put(name).put("(").list(&args, ", ", |this, arg| _ = this.expr(arg, 0)).put(")")
    }

    pub fn arguments(&mut self, args: &[Arg]) -> &mut Self {
        self.put("(").list(args, ", ", Self::argument).put(")")
    }

    pub fn argument(&mut self, arg: &Arg) {
        arg.name.as_ref().map(|name| self.put(&*name.join_parts()).put(": "));
        self.put_if(arg.is_spread(), "...");
        arg.value().map(|value| self.expr(value, 20));
    }

    fn element(&mut self, element: &ArrayElement) {
        element.key.as_ref().map(|key| self.expr(key, 80).put(" => "));
        if !matches!(element.value().kind, ExprKind::Omit) {
            self.put_if(element.is_spread(), "...").put_if(element.is_by_ref(), "&").expr(element.value(), 80);
        }
    }

    /// What follows `$`, `->` or `::`.
    fn member(&mut self, name: &Expr) -> &mut Self {
        match &bare(name).kind {
            ExprKind::String(text)
                if text.first().is_some_and(|it| !it.is_ascii_digit()) && text.iter().all(is_word) =>
            {
                self.put(text.as_bytes())
            }
            ExprKind::Identifier(_) | ExprKind::Variable(_) | ExprKind::VariableVariable(_) => self.expr(name, 0),
            _ => self.put("{").expr(name, 0).put("}"),
        }
    }

    fn class(&mut self, class: &Expr) -> &mut Self {
        if let ExprKind::Name(name) = &class.kind { self.name(name, SymbolKind::Class) } else { self.expr(class, 0) }
    }

    /// A resolved name has no leading backslash here.
    fn constant_class(&mut self, class: &Expr) -> &mut Self {
        let start = self.out.len();
        self.class(class);
        if self.namespace.is_some() && self.out.get(start) == Some(&b'\\') {
            self.out.remove(start);
        }
        self
    }

    fn callee(&mut self, callee: &Expr) -> &mut Self {
        match &callee.kind {
            ExprKind::Name(_) if is_word_expr(callee, "clone") => self.put("\\clone"),
            ExprKind::Name(name) => self.name(name, SymbolKind::Function),
            _ => {
                let is_function = matches!(bare(callee).kind, ExprKind::Closure(_) | ExprKind::ArrowFunction(_));
                self.group(is_function, |this| this.expr(callee, 0))
            }
        }
    }

    pub fn name(&mut self, name: &Name, kind: SymbolKind) -> &mut Self {
        let text = name.join_parts();
        match (self.namespace.filter(|_| class_keyword(text.as_bytes()).is_none()), name.kind()) {
            (Some(namespace), _) => {
                let resolved = namespace.resolve(kind, name);
                self.put_if(kind != SymbolKind::Constant && resolved.fallback.is_none(), "\\").put(resolved.name)
            }
            (None, NameKind::FullyQualified) => self.put("\\").put(&*text),
            (None, NameKind::Relative) => self.put("namespace\\").put(&*text),
            (None, _) => self.put(&*text),
        }
    }

    pub fn quoted(&mut self, text: &[u8]) -> &mut Self {
        self.put("'");
        text.iter().fold(self, |this, &byte| this.put_if(b"'\\".contains(&byte), "\\").put([byte])).put("'")
    }

    fn interpolated(&mut self, parts: &[StringPart], quote: u8) -> &mut Self {
        self.put([quote]);
        for (index, part) in parts.iter().enumerate() {
            let runs_on = matches!(parts.get(index + 1), Some(StringPart::Literal(next))
                if next.first().is_some_and(|byte| is_word(byte) || *byte == b'['));
            match part {
                StringPart::Literal(text) => text.iter().fold(&mut *self, |this, &byte| this.escaped(byte, quote)),
                StringPart::Expr(expr) if matches!(expr.kind, ExprKind::Variable(_)) && !runs_on => self.expr(expr, 0),
                StringPart::Expr(expr) => self.put("{").expr(expr, 0).put("}"),
                _ => self,
            };
        }
        self.put([quote])
    }

    fn escaped(&mut self, byte: u8, quote: u8) -> &mut Self {
        match b"\n\r\t\x0c\x0b\x1b".iter().position(|&control| control == byte) {
            Some(index) => self.put([b'\\', b"nrtfve"[index]]),
            None if byte < b' ' => self.put(format!("\\{byte:03o}")),
            None => self.put_if([quote, b'$', b'\\'].contains(&byte), "\\").put([byte]),
        }
    }
}

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii()
}

/// With the default `precision`.
fn float(value: f64) -> String {
    let rounded: f64 = format!("{value:.13e}").parse().unwrap_or(value);
    let scientific = format!("{rounded:e}");
    match scientific.split_once('e').map(|(digits, exponent)| (digits, exponent.parse().unwrap_or(0))) {
        None => "INF".into(),
        Some((_, -5..15)) => format!("{rounded}{}", if rounded.fract() == 0.0 { ".0" } else { "" }),
        Some((digits, exponent)) => format!("{digits}{}E{exponent:+}", if digits.contains('.') { "" } else { ".0" }),
    }
}

fn infix(op: BinaryOp) -> Infix {
    use Associativity::{Left, None, Right};
    match op {
        BinaryOp::LogicalOr | BinaryOp::BooleanOr => ("||", 120, Left),
        BinaryOp::LogicalAnd | BinaryOp::BooleanAnd => ("&&", 130, Left),
        BinaryOp::LogicalXor => ("xor", 40, Left),
        BinaryOp::BitwiseOr => ("|", 140, Left),
        BinaryOp::BitwiseXor => ("^", 150, Left),
        BinaryOp::BitwiseAnd => ("&", 160, Left),
        BinaryOp::Equal => ("==", 170, None),
        BinaryOp::NotEqual => ("!=", 170, None),
        BinaryOp::Identical => ("===", 170, None),
        BinaryOp::NotIdentical => ("!==", 170, None),
        BinaryOp::Less => ("<", 180, None),
        BinaryOp::Greater => (">", 180, None),
        BinaryOp::LessOrEqual => ("<=", 180, None),
        BinaryOp::GreaterOrEqual => (">=", 180, None),
        BinaryOp::Spaceship => ("<=>", 180, None),
        BinaryOp::Concat => (".", 185, Left),
        BinaryOp::ShiftLeft => ("<<", 190, Left),
        BinaryOp::ShiftRight => (">>", 190, Left),
        BinaryOp::Add => ("+", 200, Left),
        BinaryOp::Sub => ("-", 200, Left),
        BinaryOp::Mul => ("*", 210, Left),
        BinaryOp::Div => ("/", 210, Left),
        BinaryOp::Mod => ("%", 210, Left),
        BinaryOp::Pow => ("**", 250, Right),
        _ => ("|>", 183, Left),
    }
}

fn assignment(op: AssignOp) -> &'static str {
    match op {
        AssignOp::Plus => "+=",
        AssignOp::Minus => "-=",
        AssignOp::Mul => "*=",
        AssignOp::Div => "/=",
        AssignOp::Mod => "%=",
        AssignOp::Pow => "**=",
        AssignOp::Concat => ".=",
        AssignOp::BitwiseAnd => "&=",
        AssignOp::BitwiseOr => "|=",
        AssignOp::BitwiseXor => "^=",
        AssignOp::ShiftLeft => "<<=",
        AssignOp::ShiftRight => ">>=",
        AssignOp::Coalesce => "??=",
        _ => "=",
    }
}

fn prefix(op: UnaryPrefixOp) -> &'static str {
    match op {
        UnaryPrefixOp::Negate => "-",
        UnaryPrefixOp::BooleanNot => "!",
        UnaryPrefixOp::BitwiseNot => "~",
        UnaryPrefixOp::PreIncrement => "++",
        UnaryPrefixOp::PreDecrement => "--",
        _ => "+",
    }
}

fn cast(kind: CastKind) -> &'static str {
    match kind {
        CastKind::Int => "(int)",
        CastKind::Float => "(float)",
        CastKind::String => "(string)",
        CastKind::Bool => "(bool)",
        CastKind::Array => "(array)",
        CastKind::Object => "(object)",
        CastKind::Unset => "(unset)",
        _ => "(void)",
    }
}

fn include(kind: IncludeKind) -> &'static str {
    match kind {
        IncludeKind::IncludeOnce => "include_once",
        IncludeKind::Require => "require",
        IncludeKind::RequireOnce => "require_once",
        _ => "include",
    }
}
