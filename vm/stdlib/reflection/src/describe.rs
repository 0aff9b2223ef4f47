//! The text of reflectors: functions, parameters, properties, constants and attributes.

use crate::property::modifier_bits;
use crate::subject::Func;
use hathi_runtime::classes::exception::summarize_within;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::{Attribute, ClassConstant, CodeFlags, Initializer, Literal, Property, Source, Storage};

pub struct Text<'a> {
    pub vm: &'a mut Vm,
    pub out: Str,
}

/// Appends formatted text.
macro_rules! put {
    ($text:expr, $($format:tt)*) => { _ = std::fmt::Write::write_fmt(&mut $text.out, format_args!($($format)*)) };
}
pub(crate) use put;

/// The text, if the condition holds.
pub fn when(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

impl<'a> Text<'a> {
    pub fn of(vm: &'a mut Vm, write: impl FnOnce(&mut Self) -> Res<()>) -> Res<Str> {
        let mut text = Self { vm, out: Str::default() };
        write(&mut text).map(|()| text.out)
    }

    pub fn doc_comment(&mut self, source: Option<Source>, indent: &str) {
        if let Some(comment) = source.and_then(|source| source.doc_comment) {
            self.out.push(&[indent.as_bytes(), &comment, b"\n"].concat());
        }
    }

    fn initializer(&mut self, initializer: &'static Initializer) {
        match initializer {
            Initializer::Literal(literal) => self.value(&self.vm.image.literal(literal)),
            Initializer::Code { text, .. } => self.out.push(text),
        }
    }

    fn value(&mut self, value: &Value) {
        let Some(array) = value.as_array() else { return summarize_within(self.vm, &mut self.out, value, usize::MAX) };
        put!(self, "[");
        for (position, (key, element)) in array.iter().enumerate() {
            put!(self, "{}", when(position > 0, ", "));
            if !array.is_list() {
                self.value(&key.into());
                put!(self, " => ");
            }
            self.value(&element);
        }
        put!(self, "]");
    }

    pub fn parameter(&mut self, func: &Func, index: usize) -> Res<()> {
        let code = func.function.code;
        let (param, is_required) = (&code.params[index], index < code.required_params as usize);
        put!(self, "Parameter #{index} [ <{}> ", if is_required { "required" } else { "optional" });
        param.ty.iter().for_each(|ty| put!(self, "{ty} "));
        put!(self, "{}{}${}", when(param.by_ref, "&"), when(param.variadic, "..."), param.name);
        if !is_required && !param.variadic {
            put!(self, " = ");
            match param.default.as_ref().filter(|_| !func.is_invoke()) {
                Some(Initializer::Literal(Literal::Null)) if func.source().is_none() => put!(self, "null"),
                Some(Initializer::Literal(Literal::Str(text))) if func.source().is_none() => {
                    put!(self, "\"{}\"", text.escape_ascii())
                }
                Some(default) => self.initializer(default),
                None => put!(self, "<default>"),
            }
        }
        put!(self, " ]");
        Ok(())
    }

    fn function_origin(&mut self, func: &Func) {
        put!(
            self,
            "<{}{}",
            if func.source().is_some() { "user" } else { "internal" },
            when(func.has(CodeFlags::DEPRECATED), ", deprecated")
        );
        func.extension().inspect(|extension| put!(self, ":{extension}"));
        if let Some((through, scope)) = func.through.zip(func.scope()) {
            let overwritten = scope
                .parent
                .and_then(|parent| parent.method(func.function.name.key))
                .filter(|it| !it.modifiers.is_private());
            match overwritten.and_then(|method| method.scope) {
                _ if through != scope => put!(self, ", inherits {scope}"),
                Some(class) if class != scope => put!(self, ", overwrites {class}"),
                _ => {}
            }
        }
        func.prototype().and_then(|prototype| prototype.scope).inspect(|class| put!(self, ", prototype {class}"));
        put!(self, "{}> ", when(func.is_named("__construct"), ", ctor"));
    }

    pub fn function(&mut self, func: &Func, indent: &str) -> Res<()> {
        let (code, bits) = (func.function.code, func.modifiers().bits());
        let is_closure = func.closure.is_some() && !func.is_invoke();
        self.doc_comment(func.source(), indent);
        put!(self, "{indent}{} [ ", if is_closure { "Closure" } else { func.scope().map_or("Function", |_| "Method") });
        self.function_origin(func);
        put!(
            self,
            "{}{}{}",
            when(bits & 64 != 0, "abstract "),
            when(bits & 32 != 0, "final "),
            when(bits & 16 != 0, "static ")
        );
        match func.scope() {
            Some(_) => put!(self, "{} method ", func.modifiers().visibility()),
            None => put!(self, "function "),
        }
        put!(self, "{}{} ] {{\n", when(func.has(CodeFlags::RETURNS_REF), "&"), func.name());
        func.source()
            .inspect(|source| put!(self, "{indent}  @@ {} {} - {}\n", source.file, source.line, source.end_line));
        let variables = if is_closure { func.static_variables(self.vm) } else { Array::new() };
        if !variables.is_empty() {
            put!(self, "\n{indent}  - Bound Variables [{}] {{\n", variables.len());
            variables
                .keys()
                .enumerate()
                .for_each(|(index, name)| put!(self, "{indent}      Variable #{index} [ ${} ]\n", name.to_str()));
            put!(self, "{indent}  }}\n");
        }
        if !code.params.is_empty() || code.return_type.is_some() || func.source().is_none() && !func.is_invoke() {
            put!(self, "\n{indent}  - Parameters [{}] {{\n", code.params.len());
            for index in 0..code.params.len() {
                put!(self, "{indent}    ");
                self.parameter(func, index)?;
                put!(self, "\n");
            }
            put!(self, "{indent}  }}\n");
        }
        func.return_type(false).inspect(|ty| put!(self, "{indent}  - Return [ {ty} ]\n"));
        func.return_type(true).inspect(|ty| put!(self, "{indent}  - Tentative return [ {ty} ]\n"));
        put!(self, "{indent}}}\n");
        Ok(())
    }

    pub fn property(&mut self, name: &[u8], declared: Option<&'static Property>, indent: &str) -> Res<()> {
        let name = String::from_utf8_lossy(name);
        let Some(property) = declared else {
            put!(self, "{indent}Property [ <dynamic> public ${name} ]\n");
            return Ok(());
        };
        let word = |bit: i64, word: &'static str| when(modifier_bits(property) & bit != 0, word);
        self.doc_comment(Some(property.decl.source), indent);
        put!(
            self,
            "{indent}Property [ {}{}{} ",
            word(64, "abstract "),
            word(32, "final "),
            property.modifiers.visibility()
        );
        let rest = [
            (4096, "private(set) "),
            (2048, "protected(set) "),
            (16, "static "),
            (128, "readonly "),
            (512, "virtual "),
        ];
        rest.into_iter().for_each(|(bit, text)| put!(self, "{}", word(bit, text)));
        property.ty().inspect(|ty| put!(self, "{ty} "));
        put!(self, "${name}");
        if let Some(default) = &property.decl.default {
            put!(self, " = ");
            self.initializer(default);
        } else if property.ty().is_none() && !property.decl.promoted && property.storage != Storage::Virtual {
            put!(self, " = NULL");
        }
        if property.has_hooks() {
            put!(self, " {{");
            for (kind, hook) in [("get", property.get), ("set", property.set)] {
                hook.inspect(|hook| put!(self, " {}{kind};", when(hook.modifiers.bits() & 32 != 0, "final ")));
            }
            put!(self, " }}");
        }
        put!(self, " ]\n");
        Ok(())
    }

    fn constant_value(&mut self, value: &Value) -> Res<()> {
        put!(self, " ] {{ ");
        match value.tag() {
            Tag::Array => put!(self, "Array"),
            Tag::Object => put!(self, "Object"),
            _ if value.as_float().is_some_and(f64::is_nan) => put!(self, "NAN"),
            _ => self.vm.append(&mut self.out, value)?,
        }
        put!(self, " }}\n");
        Ok(())
    }

    pub fn class_constant(&mut self, constant: &'static ClassConstant, indent: &str) -> Res<()> {
        let (decl, value) = (constant.decl, self.vm.constant_value(constant)?);
        let ty = decl.ty.as_ref().map_or_else(|| value.type_name(), ToString::to_string);
        self.doc_comment(Some(decl.source), indent);
        put!(
            self,
            "{indent}Constant [ {}{} {ty} {}",
            when(decl.modifiers.bits() & 32 != 0, "final "),
            decl.modifiers.visibility(),
            decl.name
        );
        self.constant_value(&value)
    }

    pub fn constant(&mut self, name: &Str, indent: &str) -> Res<()> {
        let (value, is_deprecated) = self.vm.find_constant(name).unwrap_or_default();
        let flags = match (crate::constant::file_of(self.vm, name), is_deprecated) {
            (None, true) => "<persistent, deprecated> ",
            (None, false) => "<persistent> ",
            (Some(_), _) => when(is_deprecated, "<deprecated> "),
        };
        put!(self, "{indent}Constant [ {flags}{} {name}", value.type_name());
        self.constant_value(&value)
    }

    pub fn attribute(&mut self, attribute: &'static Attribute) -> Res<()> {
        put!(self, "Attribute [ {} ]", attribute.name);
        if !attribute.arguments.is_empty() {
            put!(self, " {{\n  - Arguments [{}] {{\n", attribute.arguments.len());
            for (index, (name, value)) in attribute.arguments.iter().enumerate() {
                put!(self, "    Argument #{index} [ ");
                name.inspect(|name| put!(self, "{name} = "));
                self.initializer(value);
                put!(self, " ]\n");
            }
            put!(self, "  }}\n}}");
        }
        put!(self, "\n");
        Ok(())
    }
}
