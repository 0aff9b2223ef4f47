//! The registers and labels that each op mentions.

use hathi_shared::{Base, ClassRef, Label, MethodName, Op, Operand, Place, Reg, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Consume,
    Define,
    /// The first of the registers of a call, which the op starts, adds to or ends.
    Call,
}

struct Registers<F>(F);

impl<F: FnMut(&mut Reg, Access)> Registers<F> {
    fn reg(&mut self, reg: &mut Reg, access: Access) -> &mut Self {
        (self.0)(reg, access);
        self
    }

    fn operands<'o>(&mut self, operands: impl IntoIterator<Item = &'o mut Operand>) -> &mut Self {
        for operand in operands {
            match operand {
                Operand::Const(_) => {}
                Operand::Var(reg) => (self.0)(reg, Access::Read),
                Operand::Temp(reg) => (self.0)(reg, Access::Consume),
            }
        }
        self
    }

    fn defines<'r>(&mut self, regs: impl IntoIterator<Item = &'r mut Reg>) -> &mut Self {
        regs.into_iter().fold(self, |this, reg| this.reg(reg, Access::Define))
    }

    fn class(&mut self, class: &mut ClassRef) -> &mut Self {
        if let ClassRef::Dynamic(operand) = class { self.operands([operand]) } else { self }
    }

    fn method(&mut self, name: &mut MethodName) -> &mut Self {
        if let MethodName::Dynamic(operand) = name { self.operands([operand]) } else { self }
    }

    fn place(&mut self, place: &mut Place) -> &mut Self {
        match &mut place.base {
            Base::Operand(operand) | Base::Named(operand) | Base::Global(operand) => self.operands([operand]),
            Base::Static(class, name) => self.class(class).operands([name]),
        };
        self.operands(place.steps.iter_mut().filter_map(|step| match step {
            Step::Dim(operand) | Step::Prop(operand) => Some(operand),
            Step::Append => None,
        }))
    }
}

/// Visits an op's inputs and then its outputs.
pub fn for_each_register(op: &mut Op, visit: impl FnMut(&mut Reg, Access)) {
    use Access::{Call, Consume, Read};
    let regs = &mut Registers(visit);
    match op {
        Op::Receive | Op::Loop { .. } | Op::Resume | Op::Jump { .. } | Op::CheckThis | Op::MissingReturn => regs,
        Op::DeclareFunction { .. } | Op::DeclareClass { .. } | Op::CreateGenerator => regs,
        Op::SkipAssertion { .. } | Op::Tick { .. } => regs,
        Op::Copy { dst, src }
        | Op::Unary { dst, src, .. }
        | Op::Clone { dst, src }
        | Op::Include { dst, source: src, .. }
        | Op::CheckReturn { dst, value: src }
        | Op::IterStart { iterator: dst, subject: src, .. } => regs.operands([src]).defines([dst]),
        Op::Free { temp } | Op::EndFinally { pending: temp } | Op::EndSilence { saved: temp } => {
            regs.reg(temp, Consume)
        }
        Op::Binary { dst, lhs, rhs, .. } => regs.operands([lhs, rhs]).defines([dst]),
        Op::Concat { dst, parts } | Op::NewArray { dst, items: parts, .. } => regs.operands(parts).defines([dst]),
        Op::Echo { value }
        | Op::Branch { condition: value, .. }
        | Op::Switch { subject: value, .. }
        | Op::MatchError { subject: value }
        | Op::DeclareConstant { value, .. }
        | Op::Return { value }
        | Op::Throw { value } => regs.operands([value]),
        Op::BranchNull { temp: reg, .. } | Op::BindStatic { local: reg, .. } => regs.reg(reg, Read),
        Op::Fetch { dst, place, .. } | Op::Isset { dst, place } | Op::MakeRef { dst, place } => {
            regs.place(place).defines([dst])
        }
        Op::Assign { dst, place, value } | Op::Modify { dst, place, value, .. } => {
            regs.place(place).operands([value]).defines(dst)
        }
        Op::Count { dst, place, .. } => regs.place(place).defines(dst),
        Op::BindRef { dst, place, source } => regs.place(place).reg(source, Consume).defines(dst),
        Op::Unset { place } => regs.place(place),
        Op::HasThis { dst } | Op::Globals { dst } | Op::Constant { dst, .. } | Op::BeginSilence { saved: dst } => {
            regs.defines([dst])
        }
        Op::InitStatic { local: reg, value, .. } | Op::ArraySpread { array: reg, source: value } => {
            regs.reg(reg, Read).operands([value])
        }
        Op::ArrayAdd { array, key, value } => regs.reg(array, Read).operands(key).operands([value]),
        Op::IterNext { iterator, value, key, .. } => regs.reg(iterator, Read).defines([value]).defines(key),
        Op::ClassConstant { dst, class, name: value } | Op::InstanceOf { dst, value, class } => {
            regs.class(class).operands([value]).defines([dst])
        }
        Op::ClassName { dst, class } => regs.class(class).defines([dst]),
        Op::MakeClosure { dst, captured, .. } => {
            captured.iter_mut().fold(regs, |regs, local| regs.reg(local, Read)).defines([dst])
        }
        Op::InitFunction { call, .. } | Op::InitParentHook { call, .. } => regs.reg(call, Call),
        Op::InitMethod { call, object, name } => regs.operands([object]).method(name).reg(call, Call),
        Op::InitStaticMethod { call, class, name } => regs.class(class).method(name).reg(call, Call),
        Op::InitDynamic { call, callee } => regs.operands([callee]).reg(call, Call),
        Op::New { call, class } => regs.class(class).reg(call, Call),
        Op::Send { call, place, .. } => regs.place(place).reg(call, Call),
        Op::Call { dst, call, .. } => regs.reg(call, Call).defines(dst),
        Op::MakeCallable { dst, call } => regs.reg(call, Call).defines([dst]),
        Op::Yield { dst, key, value } => regs.operands(key).operands(value).defines(dst),
        Op::YieldFrom { dst, source } => regs.operands([source]).defines(dst),
    };
}

/// Visits the labels that an op may jump to.
pub fn for_each_target(op: &mut Op, mut visit: impl FnMut(&mut Label)) {
    if let Op::Switch { cases, .. } = op {
        cases.iter_mut().for_each(|(_, target)| visit(target));
    }
    if let Op::Jump { target }
    | Op::Branch { target, .. }
    | Op::BranchNull { target, .. }
    | Op::SkipAssertion { target }
    | Op::Switch { default: target, .. }
    | Op::BindStatic { done: target, .. }
    | Op::IterNext { done: target, .. } = op
    {
        visit(target);
    }
}

pub fn falls_through(op: &Op) -> bool {
    !matches!(op, Op::Jump { .. } | Op::Return { .. } | Op::Throw { .. } | Op::MatchError { .. } | Op::MissingReturn)
}
