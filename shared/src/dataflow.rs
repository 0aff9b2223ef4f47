//! What each op reads, writes and jumps to. The interpreter, the profiler and the compiler all ask here.

use crate::{Base, CallResult, IncludeKind, Label, MethodName, Op, OpArray, Operand, Place, Reg};

impl Op {
    #[inline]
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Fetch { place, .. }
            | Self::Isset { place, .. }
            | Self::Assign { place, .. }
            | Self::Modify { place, .. }
            | Self::Count { place, .. }
            | Self::MakeRef { place, .. }
            | Self::BindRef { place, .. }
            | Self::Unset { place }
            | Self::Send { place, .. } => Some(place),
            _ => None,
        }
    }

    /// How many slots of the run-time cache it uses. A place has one for its base and one for each step. `Receive` has
    /// one for its hot counter, and one for each parameter's default.
    pub fn cache_slots(&self, code: &OpArray) -> usize {
        match self {
            Self::Receive => 1 + code.params.len(),
            Self::Loop { .. } | Self::Resume | Self::Constant { .. } | Self::MakeClosure { .. } => 1,
            Self::InitFunction { .. } | Self::InitMethod { .. } | Self::CheckReturn { .. } => 1,
            Self::ClassName { .. } | Self::InstanceOf { .. } | Self::Switch { .. } => 1,
            Self::ClassConstant { .. } | Self::InitStaticMethod { .. } | Self::New { .. } => 2,
            _ => self.place().filter(|place| place.as_var().is_none()).map_or(0, |place| 1 + place.steps.len()),
        }
    }

    /// Visits everything that it reads, a place's operands first. A register that it changes in place is a `Var`.
    /// `Receive` alone reads more: the parameters.
    pub fn for_each_operand(&self, visit: &mut impl FnMut(Operand)) {
        use Operand::{Temp, Var};
        if let Some(place) = self.place() {
            place.for_each_operand(visit);
        }
        let method = |name: &MethodName| if let MethodName::Dynamic(name) = *name { Some(name) } else { None };
        match self {
            Self::Copy { src: value, .. }
            | Self::Unary { src: value, .. }
            | Self::Clone { src: value, .. }
            | Self::Echo { value }
            | Self::Branch { condition: value, .. }
            | Self::Switch { subject: value, .. }
            | Self::MatchError { subject: value }
            | Self::IterStart { subject: value, .. }
            | Self::Assign { value, .. }
            | Self::Modify { value, .. }
            | Self::DeclareConstant { value, .. }
            | Self::InitDynamic { callee: value, .. }
            | Self::Include { source: value, .. }
            | Self::CheckReturn { value, .. }
            | Self::Return { value }
            | Self::Throw { value }
            | Self::YieldFrom { source: value, .. } => visit(*value),
            Self::Free { temp }
            | Self::BindRef { source: temp, .. }
            | Self::EndFinally { pending: temp }
            | Self::EndSilence { saved: temp } => visit(Temp(*temp)),
            Self::BranchNull { temp: reg, .. } | Self::BindStatic { local: reg, .. } | Self::Send { call: reg, .. } => {
                visit(Var(*reg));
            }
            Self::Binary { lhs, rhs, .. } => [*lhs, *rhs].into_iter().for_each(visit),
            Self::Concat { parts: items, .. } | Self::NewArray { items, .. } => items.iter().copied().for_each(visit),
            Self::InitStatic { local, value, .. } => [*value, Var(*local)].into_iter().for_each(visit),
            Self::ArrayAdd { array, key, value } => [Var(*array), *value].into_iter().chain(*key).for_each(visit),
            Self::ArraySpread { array, source } => [Var(*array), *source].into_iter().for_each(visit),
            Self::IterNext { iterator, .. } => [Var(*iterator), Var(iterator.plus(1))].into_iter().for_each(visit),
            Self::ClassName { class, .. } | Self::New { class, .. } => class.for_each_operand(visit),
            Self::ClassConstant { class, name, .. } => {
                class.for_each_operand(visit);
                visit(*name);
            }
            Self::InstanceOf { value, class, .. } => {
                visit(*value);
                class.for_each_operand(visit);
            }
            Self::MakeClosure { captured, .. } => captured.iter().copied().map(Var).for_each(visit),
            Self::InitMethod { object, name, .. } => [*object].into_iter().chain(method(name)).for_each(visit),
            Self::InitStaticMethod { class, name, .. } => {
                class.for_each_operand(visit);
                method(name).into_iter().for_each(visit);
            }
            Self::Call { call, arguments, .. } => {
                (0..2 + arguments.len()).for_each(|index| visit(Temp(call.plus(index))))
            }
            Self::MakeCallable { call, .. } => [Temp(*call), Temp(call.plus(1))].into_iter().for_each(visit),
            Self::Yield { key, value, .. } => value.iter().chain(key).copied().for_each(visit),
            Self::Receive | Self::Loop { .. } | Self::Resume | Self::Jump { .. } | Self::Fetch { .. } => {}
            Self::Isset { .. } | Self::Count { .. } | Self::MakeRef { .. } | Self::Unset { .. } | Self::CheckThis => {}
            Self::HasThis { .. } | Self::Globals { .. } | Self::Constant { .. } | Self::DeclareFunction { .. } => {}
            Self::DeclareClass { .. } | Self::InitFunction { .. } | Self::InitParentHook { .. } => {}
            Self::MissingReturn | Self::CreateGenerator | Self::BeginSilence { .. } => {}
            Self::SkipAssertion { .. } | Self::Tick { .. } => {}
        }
    }

    /// The temporaries that it fills when it goes on to the next op.
    pub fn results(&self) -> [Option<Reg>; 2] {
        match *self {
            Self::Copy { dst, .. }
            | Self::Unary { dst, .. }
            | Self::Binary { dst, .. }
            | Self::Concat { dst, .. }
            | Self::Fetch { dst, .. }
            | Self::Isset { dst, .. }
            | Self::MakeRef { dst, .. }
            | Self::HasThis { dst }
            | Self::Globals { dst }
            | Self::NewArray { dst, .. }
            | Self::Constant { dst, .. }
            | Self::ClassConstant { dst, .. }
            | Self::ClassName { dst, .. }
            | Self::InstanceOf { dst, .. }
            | Self::Clone { dst, .. }
            | Self::MakeClosure { dst, .. }
            | Self::MakeCallable { dst, .. }
            | Self::Include { dst, .. }
            | Self::CheckReturn { dst, .. }
            | Self::BeginSilence { saved: dst } => [Some(dst), None],
            Self::Assign { dst, .. }
            | Self::Modify { dst, .. }
            | Self::Count { dst, .. }
            | Self::BindRef { dst, .. }
            | Self::Call { dst, .. }
            | Self::Yield { dst, .. }
            | Self::YieldFrom { dst, .. } => [dst, None],
            Self::IterStart { iterator: first, .. }
            | Self::InitFunction { call: first, .. }
            | Self::InitMethod { call: first, .. }
            | Self::InitStaticMethod { call: first, .. }
            | Self::InitDynamic { call: first, .. }
            | Self::InitParentHook { call: first, .. }
            | Self::New { call: first, .. } => [Some(first), Some(first.plus(1))],
            Self::IterNext { value, key, .. } => [Some(value), key],
            Self::Send { call, index, .. } => [Some(call.plus(2 + index as usize)), None],
            Self::Receive | Self::Loop { .. } | Self::Resume | Self::Free { .. } | Self::Echo { .. } => [None; 2],
            Self::Jump { .. } | Self::Branch { .. } | Self::BranchNull { .. } | Self::Switch { .. } => [None; 2],
            Self::MatchError { .. } | Self::Unset { .. } | Self::CheckThis | Self::BindStatic { .. } => [None; 2],
            Self::InitStatic { .. } | Self::ArrayAdd { .. } | Self::ArraySpread { .. } => [None; 2],
            Self::DeclareConstant { .. } | Self::DeclareFunction { .. } | Self::DeclareClass { .. } => [None; 2],
            Self::MissingReturn | Self::Return { .. } | Self::Throw { .. } | Self::EndFinally { .. } => [None; 2],
            Self::CreateGenerator | Self::EndSilence { .. } | Self::SkipAssertion { .. } | Self::Tick { .. } => {
                [None; 2]
            }
        }
    }

    /// Visits the registers that it may change in place.
    pub fn for_each_changed(&self, visit: &mut impl FnMut(Reg)) {
        match self {
            Self::Fetch { .. } | Self::Isset { .. } => {}
            Self::BindStatic { local: reg, .. }
            | Self::InitStatic { local: reg, .. }
            | Self::ArrayAdd { array: reg, .. }
            | Self::ArraySpread { array: reg, .. } => visit(*reg),
            Self::IterNext { iterator, .. } => visit(iterator.plus(1)),
            Self::MakeClosure { code, captured, .. } => {
                code.captures
                    .iter()
                    .zip(captured)
                    .filter(|(capture, _)| capture.by_ref)
                    .for_each(|(_, &reg)| visit(reg));
            }
            _ => match self.place().map(|place| place.base) {
                Some(Base::Operand(Operand::Var(reg))) if reg != Reg::THIS => visit(reg),
                _ => {}
            },
        }
    }

    /// Visits the labels that it may jump to.
    pub fn for_each_target(&self, visit: &mut impl FnMut(Label)) {
        match self {
            Self::Jump { target }
            | Self::Branch { target, .. }
            | Self::BranchNull { target, .. }
            | Self::SkipAssertion { target }
            | Self::BindStatic { done: target, .. }
            | Self::IterNext { done: target, .. } => visit(*target),
            Self::Switch { cases, default, .. } => cases.iter().map(|case| case.1).chain([*default]).for_each(visit),
            _ => {}
        }
    }

    pub fn falls_through(&self) -> bool {
        !matches!(
            self,
            Self::Jump { .. }
                | Self::MatchError { .. }
                | Self::MissingReturn
                | Self::Return { .. }
                | Self::Throw { .. }
        )
    }

    /// Whether it is the call of a constructor.
    pub fn constructs(&self) -> bool {
        matches!(self, Self::Call { result: CallResult::Object, .. })
    }
}

impl IncludeKind {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Include => "include",
            Self::IncludeOnce => "include_once",
            Self::Require => "require",
            Self::RequireOnce => "require_once",
            Self::Eval => "eval",
        }
    }
}
