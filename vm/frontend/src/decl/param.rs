//! Parameters.

use super::Target;
use super::initializer::coerce;
use crate::compiler::Compiler;
use crate::syntax::is_word;
use hathi_shared::{Base, Initializer, Literal, Op, Operand, Param, Place, Reg, Step, TypeMask};

impl Compiler<'_> {
    /// The parameters, and how many of them are required.
    pub fn params(&mut self, written: &[php_ast::Param]) -> (Vec<Param>, u32) {
        let required = written.iter().rposition(|param| param.default.is_none() && !param.variadic);
        let params = written.iter().enumerate().map(|(index, param)| {
            let later_required = required.filter(|&required| required > index);
            self.param(param, later_required.map(|required| written[required].name.or_error()))
        });
        (params.collect(), required.map_or(0, |last| last as u32 + 1))
    }

    fn param(&mut self, written: &php_ast::Param, later_required: Option<&str>) -> Param {
        let line = self.at(written.type_hint.as_ref().map_or(written.name.span, |hint| hint.span));
        let name = self.name(written.name.or_error());
        self.local(written.name.or_error());
        self.body.has_set_response_header |= written.name.or_error() == "http_response_header";
        let promoted = is_promoted(written);

        let outer = std::mem::replace(&mut self.keeps_constants, true);
        let default = written.default.as_ref().filter(|default| !(self.is_builtin && is_word(default, "UNKNOWN")));
        let mut default = default.map(|default| self.initializer(default));
        self.keeps_constants = outer;

        let function = self.function.map_or(name, |function| function.full_name);
        let mut ty = written.type_hint.as_ref().map(|hint| self.declared_type(hint));
        let is_null = matches!(default, Some(Initializer::Literal(Literal::Null)));
        let implies_null = is_null && !promoted && ty.as_ref().is_some_and(|ty| !ty.mask.contains(TypeMask::NULL));
        if let (Some(ty), Some(default)) = (&mut ty, &mut default) {
            if implies_null {
                ty.mask |= TypeMask::NULL;
                self.deprecate(format!(
                    "{function}(): Implicitly marking parameter ${name} as nullable is deprecated, the explicit \
                     nullable type must be used instead"
                ));
            }
            if let (Err(given), false) = (coerce(default, ty), self.is_builtin) {
                self.fail(format!("Cannot use {given} as default value for parameter ${name} of type {ty}"));
            }
        }
        if let Some(required) = later_required.filter(|_| default.is_some() && !implies_null) {
            self.deprecate(format!(
                "{function}(): Optional parameter ${name} declared before required parameter ${required} is \
                 implicitly treated as a required parameter"
            ));
        }

        let twin = if promoted { Target::PROPERTY } else { Target::empty() };
        let attributes = self.shared_attributes(&written.attributes, Target::PARAMETER, twin);
        if promoted {
            self.promoted_property(written, ty.clone());
        }
        let default = default.filter(|_| later_required.is_none());
        Param { name, ty, default, by_ref: written.by_ref, variadic: written.variadic, promoted, attributes, line }
    }

    pub fn assign_promoted(&mut self, params: &[Param]) {
        for (index, param) in params.iter().enumerate().filter(|(_, param)| param.promoted) {
            self.line = param.line;
            let (local, place) = (Reg::local(index), self.own_property(param.name));
            if param.by_ref {
                let source = self.temp();
                self.emit(Op::MakeRef { dst: source, place: Place::var(local) });
                self.emit(Op::BindRef { dst: None, place, source });
                self.set_top(source);
            } else {
                self.emit(Op::Assign { dst: None, place, value: Operand::Var(local) });
            }
        }
    }

    /// `$this->name`.
    pub fn own_property(&mut self, name: hathi_shared::Name) -> Place {
        self.body.flags |= hathi_shared::CodeFlags::USES_THIS;
        let name = Operand::Const(self.literal(Literal::Str(name)));
        Place { base: Base::Operand(Operand::Var(Reg::THIS)), steps: Box::new([Step::Prop(name)]) }
    }
}

fn is_promoted(param: &php_ast::Param) -> bool {
    let modifiers = &param.modifiers;
    modifiers.visibility.or(modifiers.set_visibility).is_some()
        || modifiers.is_readonly
        || modifiers.is_final
        || !param.hooks.is_empty()
}
