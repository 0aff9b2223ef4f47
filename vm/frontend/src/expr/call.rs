//! Calls and `new`.

use super::{Chain, Intent};
use crate::body::Value;
use crate::compiler::Compiler;
use crate::names::{Resolved, SymbolKind};
use crate::print;
use crate::syntax::{bare, binds_reference, descend, is_call, is_local, is_referable, is_word, variable_name};
use hathi_shared::{Argument, ArgumentKind, CallResult, CodeFlags, HookKind, Literal, MethodName, Name, Op, Reg};
use php_ast::{Arg, CallableCreateKind, Expr, ExprKind, NameKind, NewExpr};

const POSITIONAL_VALUE: Argument = Argument { kind: ArgumentKind::Value, name: None };

/// The functions that reach into their caller's variables.
const SCOPE_FUNCTIONS: [&str; 3] = ["compact", "extract", "get_defined_vars"];
const ARGUMENT_FUNCTIONS: [&str; 3] = ["func_get_args", "func_get_arg", "func_num_args"];

impl Compiler<'_> {
    pub fn whole_call(&mut self, expr: &Expr, result: CallResult, is_used: bool) -> Value {
        let mut chain = self.start_chain();
        let value = self.call(expr, result, is_used, &mut chain);
        self.end_chain(chain, value)
    }

    pub fn call(&mut self, expr: &Expr, result: CallResult, is_used: bool, chain: &mut Chain) -> Value {
        let expr = bare(expr);
        self.at(expr.span);
        descend(|| {
            let (call, args) = match &expr.kind {
                ExprKind::FunctionCall(call) if self.is_assert(call.name) => {
                    return self.assertion(call.name, &call.args, is_used);
                }
                ExprKind::FunctionCall(call) => {
                    let started = self.init_function(call.name);
                    if !matches!(call.name.kind, ExprKind::Name(_)) {
                        self.at(self.source.token_at(call.name.span.end).span);
                    }
                    (started, &call.args)
                }
                ExprKind::MethodCall(call) => (self.init_method(call.object, call.method, false, chain), &call.args),
                ExprKind::NullsafeMethodCall(call) => {
                    (self.init_method(call.object, call.method, true, chain), &call.args)
                }
                ExprKind::StaticMethodCall(call) => (self.init_static(call.class, call.method, chain), &call.args),
                ExprKind::StaticMethodCallDynamic(call) => {
                    (self.init_static(call.class, call.method, chain), &call.args)
                }
                ExprKind::Binary(pipe) => return self.pipe(pipe.left, pipe.right, result, is_used),
                _ => return self.unsupported(),
            };
            let line = self.line;
            let arguments = match &expr.kind {
                ExprKind::FunctionCall(parts) if self.runs_like_op(parts.name, args) => self.operands_of_op(args, call),
                _ => self.arguments(args, call),
            };
            self.line = line;
            self.end_call(call, arguments, result, is_used)
        })
    }

    fn end_call(&mut self, call: Reg, arguments: Vec<Argument>, result: CallResult, is_used: bool) -> Value {
        let dst = self.result(call, is_used);
        self.emit(Op::Call { dst, call, arguments: arguments.into(), result });
        Value::of(dst)
    }

    /// Emits the op that starts a call in `call` and the temporary after it.
    fn init(&mut self, call: Reg, op: Op) -> Reg {
        self.emit(op);
        self.set_top(call.plus(2));
        call
    }

    fn resolve_function(&self, name: &php_ast::Name) -> Resolved {
        let keyword = [("exit", "exit"), ("die", "exit"), ("clone", "clone")].into_iter().find(|(keyword, _)| {
            name.kind() == NameKind::Unqualified && name.join_parts().eq_ignore_ascii_case(keyword)
        });
        match keyword {
            Some((_, function)) => Resolved { name: function.into(), fallback: None },
            None => self.namespace.resolve(SymbolKind::Function, name),
        }
    }

    fn init_function(&mut self, callee: &Expr) -> Reg {
        let call = self.top();
        let (name, fallback) = if let ExprKind::Name(name) = &callee.kind {
            let resolved = self.resolve_function(name);
            (self.symbol(resolved.name), resolved.fallback.map(|fallback| self.symbol(fallback)))
        } else {
            match self.expr(callee) {
                Value::Known(Literal::Str(name)) if !name.contains(&b':') && !name.starts_with(b"\\") => {
                    (self.arena.symbol(name), None)
                }
                other => {
                    let callee = self.operand(other);
                    return self.init(call, Op::InitDynamic { call, callee });
                }
            }
        };
        for (functions, flag) in
            [(SCOPE_FUNCTIONS, CodeFlags::DYNAMIC_SCOPE), (ARGUMENT_FUNCTIONS, CodeFlags::READS_ARGUMENTS)]
        {
            if functions.iter().any(|function| fallback.unwrap_or(name).key == *function) {
                self.body.flags |= flag;
            }
        }
        self.init(call, Op::InitFunction { call, name, fallback })
    }

    fn method_name(&mut self, name: &Expr) -> MethodName {
        match self.expr(name) {
            Value::Known(Literal::Str(name)) => MethodName::Fixed(self.arena.symbol(name)),
            other => {
                if let Value::Known(_) = other {
                    self.fail("Method name must be a string");
                }
                MethodName::Dynamic(self.operand(other))
            }
        }
    }

    fn init_method(&mut self, object: &Expr, method: &Expr, is_nullsafe: bool, chain: &mut Chain) -> Reg {
        let call = self.top();
        let object = match is_nullsafe {
            true => self.unless_null(object, Intent::Read, chain),
            false => self.link(object, Intent::Read, chain),
        };
        let (object, name) = (self.operand(object), self.method_name(method));
        self.init(call, Op::InitMethod { call, object, name })
    }

    fn init_static(&mut self, class: &Expr, method: &Expr, chain: &mut Chain) -> Reg {
        let call = self.top();
        if let Some((property, hook)) = self.parent_hook(class, method) {
            return self.init(call, Op::InitParentHook { call, property, hook });
        }
        let (class, name) = (self.class_ref(class, Some(chain)), self.method_name(method));
        self.init(call, Op::InitStaticMethod { call, class, name })
    }

    /// Recognises `parent::$property::get` and `set`.
    fn parent_hook(&self, class: &Expr, method: &Expr) -> Option<(Name, HookKind)> {
        let ExprKind::StaticPropertyAccess(access) = &class.kind else { return None };
        let (ExprKind::Identifier(property), ExprKind::Identifier(method)) = (&access.member.kind, &method.kind) else {
            return None;
        };
        let hook = match method.to_ascii_lowercase().as_str() {
            "get" => HookKind::Get,
            "set" => HookKind::Set,
            _ => return None,
        };
        is_word(access.class, "parent").then(|| (self.name(property.as_str()), hook))
    }

    fn arguments(&mut self, args: &[Arg], call: Reg) -> Vec<Argument> {
        args.iter().enumerate().map(|(index, arg)| self.argument(arg, call, index)).collect()
    }

    /// As [`Self::arguments`], but plain variables are read after all the rest is computed.
    fn operands_of_op(&mut self, args: &[Arg], call: Reg) -> Vec<Argument> {
        let mut order: Vec<_> = (0..args.len()).collect();
        order.sort_by_key(|&index| args[index].value().and_then(variable_name).is_some_and(is_local));
        let mut arguments = vec![POSITIONAL_VALUE; args.len()];
        for index in order {
            self.set_top(call.plus(2 + index));
            arguments[index] = self.argument(&args[index], call, index);
        }
        self.set_top(call.plus(2 + args.len()));
        arguments
    }

    fn argument(&mut self, arg: &Arg, call: Reg, index: usize) -> Argument {
        let slot = self.top();
        let name = arg.name.as_ref().map(|name| self.name(&*name.join_parts()));
        let Some(value) = arg.value() else {
            self.unsupported();
            return POSITIONAL_VALUE;
        };
        let kind = match &bare(value).kind {
            _ if arg.is_spread() => ArgumentKind::Spread,
            _ if is_referable(value) => ArgumentKind::Variable,
            _ if is_call(value) => ArgumentKind::Result,
            ExprKind::Assign(assign) if assign.by_ref || binds_reference(assign.target) => ArgumentKind::Result,
            ExprKind::New(_) | ExprKind::Yield(_) | ExprKind::Include(..) | ExprKind::Eval(_) => ArgumentKind::Result,
            _ => ArgumentKind::Value,
        };
        let argument = Argument { kind, name };
        if kind == ArgumentKind::Variable || variable_name(value).is_some_and(is_local) {
            variable_name(value).into_iter().for_each(|name| self.note_variable(name, Intent::Read));
            let had_set = self.body.has_set_response_header;
            let place = self.place(value);
            self.body.has_set_response_header = had_set;
            self.emit(Op::Send { call, index: index as u32, argument, place });
            self.claim(slot);
        } else if kind == ArgumentKind::Result {
            let value = self.reference_or_value(value);
            self.settle(slot, value);
        } else {
            self.expr_into(slot, value);
        }
        argument
    }

    /// Calls the global function that a piece of syntax stands for.
    pub fn call_builtin<T>(
        &mut self,
        function: &str,
        is_used: bool,
        args: impl IntoIterator<Item = T>,
        mut evaluate: impl FnMut(&mut Self, T) -> Value,
    ) -> Value {
        let (call, line) = (self.top(), self.line);
        self.init(call, Op::InitFunction { call, name: self.symbol(function), fallback: None });
        let mut arguments = Vec::new();
        for arg in args {
            let slot = self.top();
            let value = evaluate(self, arg);
            self.settle(slot, value);
            arguments.push(POSITIONAL_VALUE);
        }
        self.line = line;
        self.end_call(call, arguments, CallResult::Value, is_used)
    }

    pub fn instantiate(&mut self, new: &NewExpr, is_used: bool) -> Value {
        let (call, line) = (self.top(), self.line);
        let class = self.class_ref(new.class, None);
        self.line = line;
        self.init(call, Op::New { call, class });
        let arguments = self.arguments(&new.args, call);
        self.line = line;
        self.end_call(call, arguments, CallResult::Object, is_used)
    }

    pub fn throw_error(&mut self, message: &str) {
        let call = self.top();
        self.init(call, Op::New { call, class: hathi_shared::ClassRef::Named(self.symbol("Error")) });
        self.settle(call.plus(2), Value::string(self.name(message)));
        let error = self.end_call(call, vec![POSITIONAL_VALUE], CallResult::Object, true);
        let value = self.operand(error);
        self.emit(Op::Throw { value });
    }

    fn init_callable(&mut self, callable: &CallableCreateKind) -> Reg {
        let mut chain = self.start_chain();
        let call = match *callable {
            CallableCreateKind::Function(callee) => self.init_function(callee),
            CallableCreateKind::Method { object, method } => self.init_method(object, method, false, &mut chain),
            CallableCreateKind::StaticMethod { class, method } => self.init_static(class, method, &mut chain),
            _ => {
                chain.cut_short = Some(self.label());
                chain.base
            }
        };
        if let Some(end) = chain.cut_short {
            self.bind(end);
            self.fail("Cannot combine nullsafe operator with Closure creation");
        }
        call
    }

    pub fn callable(&mut self, callable: &CallableCreateKind) -> Value {
        let call = self.init_callable(callable);
        self.produce(call, |dst| Op::MakeCallable { dst, call })
    }

    /// `value |> callee`. A first-class callable is called directly, with no closure.
    fn pipe(&mut self, value: &Expr, callee: &Expr, result: CallResult, is_used: bool) -> Value {
        if let ExprKind::ArrowFunction(_) = callee.kind {
            self.fail("Arrow functions on the right hand side of |> must be parenthesized");
        }
        let base = self.expr_into(self.top(), value);
        self.at(callee.span);
        let call = match &bare(callee).kind {
            ExprKind::CallableCreate(callable) => self.init_callable(&callable.kind),
            _ => {
                let (call, callee) = (self.top(), self.expr_operand(callee));
                self.init(call, Op::InitDynamic { call, callee })
            }
        };
        self.settle(call.plus(2), Value::Temp(base));
        let dst = self.result(base, is_used);
        self.emit(Op::Call { dst, call, arguments: Box::new([POSITIONAL_VALUE]), result });
        Value::of(dst)
    }

    fn is_assert(&self, callee: &Expr) -> bool {
        matches!(&callee.kind, ExprKind::Name(name)
            if self.namespace.resolve(SymbolKind::Function, name).global().eq_ignore_ascii_case("assert"))
    }

    /// A call of `assert()`, which can be switched off and which gets its own source as a description.
    fn assertion(&mut self, callee: &Expr, args: &[Arg], is_used: bool) -> Value {
        if !self.options.compile_assertions {
            return Value::bool(true);
        }
        let (skipped, end, line) = (self.label(), self.label(), self.line);
        self.emit(Op::SkipAssertion { target: skipped });
        let call = self.init_function(callee);
        let mut arguments = self.arguments(args, call);
        if let [only] = args
            && !only.is_spread()
        {
            let description = self.name(print::assertion(self.source, only));
            self.settle(self.top(), Value::string(description));
            arguments.push(Argument { name: only.name.as_ref().map(|_| self.name("description")), ..POSITIONAL_VALUE });
        }
        self.line = line;
        let value = self.end_call(call, arguments, CallResult::Value, is_used);
        self.jump(end);
        self.bind(skipped);
        if is_used {
            self.copy(call, Value::bool(true));
        }
        self.bind(end);
        value
    }
}
