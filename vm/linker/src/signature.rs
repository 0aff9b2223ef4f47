//! Functions and types as PHP prints them in inheritance errors.

use crate::variance::resolve;
use hathi_shared::{Class, CodeFlags, Function, Initializer, Literal, Type};
use std::fmt;

/// How many bytes of a string default are shown.
const STRING_SHOWN: usize = 10;

/// A method under comparison. For a trait's abstract method, the two classes differ.
#[derive(Clone, Copy)]
pub(crate) struct Signature {
    pub function: &'static Function,
    /// The class that messages name.
    pub owner: &'static Class,
    /// What `self` means.
    pub scope: &'static Class,
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&declaration(self.function, Some(self.owner), Some(self.scope)))
    }
}

/// A function as "Declaration of ..." messages show it, such as `A::f(int $a = 1): static`.
pub fn signature(function: &Function) -> String {
    declaration(function, function.scope, function.scope)
}

pub(crate) fn is_builtin(function: &Function) -> bool {
    function.scope.is_some_and(|class| class.is_builtin)
}

/// With `self` and `parent` spelled out.
pub(crate) fn type_text(ty: &Type, scope: Option<&Class>) -> String {
    let mut ty = ty.clone();
    if let Some(scope) = scope {
        ty.classes.iter_mut().flatten().for_each(|name| *name = resolve(*name, scope));
    }
    ty.to_string()
}

fn declaration(function: &Function, owner: Option<&Class>, scope: Option<&Class>) -> String {
    let code = function.code;
    let params = code.params.iter().enumerate().map(|(index, param)| {
        let ty = param.ty.as_ref().map(|ty| type_text(ty, scope) + " ").unwrap_or_default();
        let (by_ref, variadic) = (if param.by_ref { "&" } else { "" }, if param.variadic { "..." } else { "" });
        let mut text = format!("{ty}{by_ref}{variadic}${}", param.name);
        if index >= code.required_params as usize && !param.variadic {
            text.extend([" = ", &default_text(param.default.as_ref(), is_builtin(function))]);
        }
        text
    });
    format!(
        "{}{}{}({}){}",
        if code.flags.contains(CodeFlags::RETURNS_REF) { "& " } else { "" },
        owner.map(|class| format!("{class}::")).unwrap_or_default(),
        function.name,
        params.collect::<Vec<_>>().join(", "),
        code.return_type.as_ref().map(|ty| format!(": {}", type_text(ty, scope))).unwrap_or_default()
    )
}

/// A built-in's default is shown in full, and a user function's is abridged.
fn default_text(default: Option<&Initializer>, is_builtin: bool) -> String {
    let literal = match default {
        None => return "<default>".into(),
        Some(Initializer::Code { text, is_constant_name, .. }) if *is_constant_name || is_builtin => {
            return text.to_string().trim_start_matches('\\').into();
        }
        Some(Initializer::Code { .. }) => return "<expression>".into(),
        Some(Initializer::Literal(literal)) => literal,
    };
    match literal {
        Literal::Null => "null".into(),
        Literal::Bool(value) => value.to_string(),
        Literal::Int(value) => value.to_string(),
        Literal::Float(value) => float_text(*value),
        Literal::Str(text) if is_builtin => format!("\"{}\"", text.escape_ascii()),
        Literal::Str(text) if text.len() > STRING_SHOWN => {
            format!("'{}...'", String::from_utf8_lossy(&text[..STRING_SHOWN]))
        }
        Literal::Str(text) => format!("'{text}'"),
        Literal::Array(entries) => if entries.is_empty() { "[]" } else { "[...]" }.into(),
    }
}

/// With 14 significant digits, PHP's default `precision`.
fn float_text(value: f64) -> String {
    let rounded = format!("{value:.13e}");
    let Some((mantissa, exponent)) = rounded.split_once('e') else { return rounded.to_uppercase() };
    match exponent.parse::<i32>() {
        Ok(exponent) if !(-4..14).contains(&exponent) => {
            let mantissa = mantissa.trim_end_matches('0');
            format!("{mantissa}{}E{exponent:+}", if mantissa.ends_with('.') { "0" } else { "" })
        }
        _ => rounded.parse().unwrap_or(value).to_string(),
    }
}
