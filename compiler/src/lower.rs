//! From our SSA to Cranelift's. A floating value is emitted as soon as its operands exist; Cranelift then moves it to
//! where it is best computed.

use crate::ir::{Address, BlockId, End, Exit, Graph, Inst, Kind, Node, Returns, Store, V, Width};
use crate::used::used_values;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{self, AbiParam, BlockArg, InstBuilder, MemFlagsData, Opcode, Signature, Type, Value};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch};
use foldhash::HashMap;
use hathi_shared::snapshot::Activation;
use hathi_shared::{BYTE_STRING_STRIDE, Name, Tag, TypeMask};
use smallvec::SmallVec;
use std::mem::offset_of;

struct Lowering<'a> {
    graph: &'a Graph,
    out: FunctionBuilder<'a>,
    convention: CallConv,
    used: Vec<bool>,
    values: Vec<Option<Value>>,
    /// For each pinned value, the floating ones that wait for it last.
    waiting: Vec<SmallVec<[V; 2]>>,
    blocks: Vec<ir::Block>,
    record: ir::StackSlot,
    signatures: HashMap<(SmallVec<[Type; 6]>, Returns), ir::SigRef>,
    exits: Vec<Option<ir::Block>>,
}

fn type_of(kind: Kind) -> Type {
    match kind {
        Kind::Int => I64,
        Kind::Float => F64,
        Kind::Bool => I8,
    }
}

fn signature(convention: CallConv, params: impl Iterator<Item = Type>, returns: Returns) -> Signature {
    let results: &[Type] = match returns {
        Returns::Nothing => &[],
        Returns::Word => &[I64],
        Returns::Float => &[F64],
        Returns::Value => &[I64, I8],
        Returns::TwoWords => &[I64, I64],
    };
    let returns = results.iter().copied().map(AbiParam::new).collect();
    Signature { params: params.map(AbiParam::new).collect(), returns, call_conv: convention }
}

pub fn lower(graph: &Graph, isa: &dyn TargetIsa, function: &mut ir::Function, context: &mut FunctionBuilderContext) {
    let convention = isa.default_call_conv();
    function.signature = signature(convention, graph.blocks[0].params.iter().map(|_| I64), Returns::TwoWords);
    let mut out = FunctionBuilder::new(function, context);
    let slot = ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, graph.record_size as u32, 4);
    let mut lowering = Lowering {
        graph,
        convention,
        used: used_values(graph),
        values: vec![None; graph.values.len()],
        waiting: vec![SmallVec::new(); graph.values.len()],
        blocks: graph.blocks.iter().map(|_| out.create_block()).collect(),
        record: out.create_sized_stack_slot(slot),
        signatures: HashMap::default(),
        exits: vec![None; graph.exits.len()],
        out,
    };
    lowering.schedule();
    (0..graph.blocks.len()).for_each(|index| lowering.block(index));
    lowering.exits();
    lowering.out.seal_all_blocks();
    lowering.out.finalize(isa.frontend_config());
}

impl Lowering<'_> {
    fn is_used(&self, value: V) -> bool {
        self.used[value.0 as usize]
    }

    fn get(&self, value: V) -> Value {
        self.values[value.0 as usize].expect("a value is defined before it is used")
    }

    /// Has each floating value wait for its youngest pinned operand, which the others dominate.
    fn schedule(&mut self) {
        let first = self.graph.blocks[0].params[0];
        let mut anchors = Vec::with_capacity(self.graph.values.len());
        for (value, (node, _)) in (0..).map(V).zip(&self.graph.values) {
            let youngest = node.operands().iter().map(|operand| anchors[operand.0 as usize]).max().unwrap_or(first);
            anchors.push(if node.is_pinned() { value } else { youngest });
            if !node.is_pinned() && self.is_used(value) {
                self.waiting[youngest.0 as usize].push(value);
            }
        }
    }

    fn define(&mut self, definitions: impl IntoIterator<Item = (V, Value)>) {
        let mut ready = SmallVec::<[V; 8]>::new();
        for (value, lowered) in definitions {
            self.values[value.0 as usize] = Some(lowered);
            ready.append(&mut self.waiting[value.0 as usize]);
        }
        ready.sort_unstable();
        for value in ready {
            self.values[value.0 as usize] = Some(self.floating(value));
        }
    }

    fn floating(&mut self, value: V) -> Value {
        let (node, ty) = (self.graph.node(value), type_of(self.graph.kind(value)));
        let operands: SmallVec<[Value; 3]> = node.operands().iter().map(|&operand| self.get(operand)).collect();
        let out = self.out.ins();
        let (inst, flow) = match node {
            Node::Int(value) => return out.iconst(I64, value),
            Node::Float(bits) => return out.f64const(f64::from_bits(bits)),
            Node::Bool(value) => return out.iconst(I8, i64::from(value)),
            Node::Record => return out.stack_addr(I64, self.record, 0),
            Node::Pinned | Node::Narrow(_) | Node::Payload | Node::Unmade(_) => unreachable!("these do not float"),
            Node::Key(..) => unreachable!("no code uses it"),
            Node::Unary(Opcode::Bitcast, _) => return out.bitcast(ty, MemFlagsData::new(), operands[0]),
            Node::Unary(opcode, _) => out.Unary(opcode, ty, operands[0]),
            Node::Binary(opcode, ..) => out.Binary(opcode, ty, operands[0], operands[1]),
            Node::Compare(code, ..) => return out.icmp(code, operands[0], operands[1]),
            Node::CompareFloats(code, ..) => return out.fcmp(code, operands[0], operands[1]),
            Node::Select(..) => return out.select(operands[0], operands[1], operands[2]),
            Node::Not(_) => return out.icmp_imm_s(IntCC::Equal, operands[0], 0),
            Node::HasType(_, wanted, possible) => return self.has_type(operands[0], wanted, possible),
            Node::BoolTag(_) => {
                let truth = out.uextend(I64, operands[0]);
                return self.out.ins().iadd_imm_s(truth, Tag::False as i64);
            }
            Node::ByteString(_) => {
                let offset = out.imul_imm_s(operands[0], BYTE_STRING_STRIDE as i64);
                return self.out.ins().iadd_imm_s(offset, Name::of_byte(0).header().as_ptr() as i64);
            }
        };
        flow.first_result(inst)
    }

    /// Uses one comparison where the types allow.
    fn has_type(&mut self, tag: Value, wanted: TypeMask, possible: TypeMask) -> Value {
        let (yes, no) = ((wanted & possible).bits(), (possible - wanted).bits());
        let (code, bound) = match () {
            () if yes.is_power_of_two() => (IntCC::Equal, yes.ilog2()),
            () if no.is_power_of_two() => (IntCC::NotEqual, no.ilog2()),
            () if yes.ilog2() < no.trailing_zeros() => (IntCC::UnsignedLessThanOrEqual, yes.ilog2()),
            () if no.ilog2() < yes.trailing_zeros() => (IntCC::UnsignedGreaterThan, no.ilog2()),
            () if (yes.trailing_zeros()..yes.ilog2()).all(|tag| no >> tag & 1 == 0) => {
                let above_first = self.out.ins().iadd_imm_s(tag, -i64::from(yes.trailing_zeros()));
                let width = i64::from(yes.ilog2() - yes.trailing_zeros());
                return self.out.ins().icmp_imm_s(IntCC::UnsignedLessThanOrEqual, above_first, width);
            }
            () => {
                let one = self.out.ins().iconst(I64, 1);
                let bit = self.out.ins().ishl(one, tag);
                let set = self.out.ins().iconst(I64, i64::from(yes));
                let found = self.out.ins().band(set, bit);
                return self.out.ins().icmp_imm_s(IntCC::NotEqual, found, 0);
            }
        };
        self.out.ins().icmp_imm_s(code, tag, i64::from(bound))
    }

    fn block(&mut self, index: usize) {
        let (block, lowered) = (&self.graph.blocks[index], self.blocks[index]);
        let params = block.params.iter().filter(|param| self.used[param.0 as usize]);
        let params: Vec<_> = params
            .map(|&param| (param, self.out.append_block_param(lowered, type_of(self.graph.kind(param)))))
            .collect();
        self.enter(lowered, block.is_cold);
        self.define(params);
        block.insts.iter().for_each(|inst| self.inst(inst, block.is_cold));
        let target = |id: &BlockId| self.blocks[id.0 as usize];
        match &block.end {
            End::Open => unreachable!("the builder ends every block"),
            End::Jump(to, arguments) => {
                let pairs = self.graph.blocks[to.0 as usize].params.iter().zip(arguments);
                let arguments: Vec<BlockArg> =
                    pairs.filter(|pair| self.is_used(*pair.0)).map(|pair| self.get(*pair.1).into()).collect();
                self.out.ins().jump(target(to), &arguments);
            }
            End::Branch(condition, yes, no) => self.branch(*condition, target(yes), target(no), block.is_cold),
            End::Switch(value, cases, default) => {
                let mut switch = Switch::new();
                cases.iter().for_each(|(key, to)| switch.set_entry(u128::from(*key as u64), target(to)));
                let (value, default) = (self.get(*value), target(default));
                switch.emit(&mut self.out, value, default);
            }
            End::Return(first, second) => {
                let results = [self.get(*first), self.get(*second)];
                self.out.ins().return_(&results);
            }
            End::Exit(exit) => {
                let exit = self.exit(*exit);
                self.out.ins().jump(exit, &[]);
            }
        }
    }

    fn enter(&mut self, block: ir::Block, is_cold: bool) {
        self.out.switch_to_block(block);
        if is_cold {
            self.out.set_cold_block(block);
        }
    }

    fn branch(&mut self, condition: V, yes: ir::Block, no: ir::Block, is_cold: bool) {
        match self.graph.node(condition) {
            Node::Not(opposite) => self.branch(opposite, no, yes, is_cold),
            // Each comparison fuses with a branch of its own.
            Node::Binary(opcode, first, second) => {
                let undecided = self.out.create_block();
                let (on_true, on_false) = if opcode == Opcode::Band { (undecided, no) } else { (yes, undecided) };
                self.branch(first, on_true, on_false, is_cold);
                self.enter(undecided, is_cold);
                self.branch(second, yes, no, is_cold);
            }
            _ => {
                let condition = self.get(condition);
                self.out.ins().brif(condition, yes, &[], no, &[]);
            }
        }
    }

    fn exit(&mut self, index: usize) -> ir::Block {
        *self.exits[index].get_or_insert_with(|| self.out.create_block())
    }

    fn address(&mut self, address: Address) -> (Value, i32) {
        match self.graph.node(address.base) {
            Node::Record => (self.out.ins().stack_addr(I64, self.record, address.offset), 0),
            _ => (self.get(address.base), address.offset),
        }
    }

    fn inst(&mut self, inst: &Inst, is_cold: bool) {
        let flags = MemFlagsData::trusted();
        match *inst {
            Inst::Load { dst, .. } | Inst::Divide { dst, .. } | Inst::LoadShared { dst, .. } if !self.is_used(dst) => {}
            Inst::Checked { dst, .. } if !dst.iter().any(|&dst| self.is_used(dst)) => {}
            Inst::Load { dst, width, from } => {
                let (base, offset) = self.address(from);
                let out = self.out.ins();
                let value = match width {
                    Width::U8 => out.uload8(I64, flags, base, offset),
                    Width::U16 => out.uload16(I64, flags, base, offset),
                    Width::U32 => out.uload32(flags, base, offset),
                    Width::I32 => out.sload32(flags, base, offset),
                    Width::Word => out.load(type_of(self.graph.kind(dst)), flags, base, offset),
                };
                self.define([(dst, value)]);
            }
            Inst::LoadShared { dst, width, from } => {
                let (base, offset) = self.address(from);
                let address = self.out.ins().iadd_imm_s(base, i64::from(offset));
                let value = self.out.ins().atomic_load(if width == Width::U8 { I8 } else { I64 }, flags, address);
                self.define([(dst, value)]);
            }
            Inst::Store(store) => self.store(store),
            Inst::Divide { dst, opcode, a, b } => {
                let (a, b) = (self.get(a), self.get(b));
                let (inst, flow) = self.out.ins().Binary(opcode, I64, a, b);
                let result = flow.first_result(inst);
                self.define([(dst, result)]);
            }
            Inst::Checked { dst, opcode, a, b } => {
                let (a, b) = (self.get(a), self.get(b));
                let (inst, flow) = self.out.ins().Binary(opcode, I64, a, b);
                let results = [flow.inst_results(inst)[0], flow.inst_results(inst)[1]];
                self.define(dst.into_iter().zip(results));
            }
            Inst::Call { ref dst, returns, callee, ref arguments } => {
                let arguments: SmallVec<[Value; 6]> = arguments.iter().map(|&argument| self.get(argument)).collect();
                let mut results = self.call(self.get(callee), &arguments, returns);
                if returns == Returns::Value {
                    results[1] = self.out.ins().uextend(I64, results[1]);
                }
                self.define(dst.iter().copied().zip(results));
            }
            Inst::Guard { condition, exit } => {
                let (onward, exit) = (self.out.create_block(), self.exit(exit));
                self.branch(condition, onward, exit, is_cold);
                self.enter(onward, is_cold);
            }
        }
    }

    fn store(&mut self, store: Store) {
        let ((base, offset), flags) = (self.address(store.to), MemFlagsData::trusted());
        let narrow = match store.width {
            Width::U8 => I8,
            Width::U16 => I16,
            Width::U32 | Width::I32 => I32,
            Width::Word => I64,
        };
        let value = self.get(store.value);
        let value = if narrow == I64 { value } else { self.out.ins().ireduce(narrow, value) };
        self.out.ins().store(flags, value, base, offset);
    }

    fn call(&mut self, callee: Value, arguments: &[Value], returns: Returns) -> SmallVec<[Value; 2]> {
        let params = arguments.iter().map(|&argument| self.out.func.dfg.value_type(argument)).collect();
        let signature = *self.signatures.entry((params, returns)).or_insert_with_key(|(params, _)| {
            self.out.import_signature(signature(self.convention, params.iter().copied(), returns))
        });
        let call = self.out.ins().call_indirect(signature, callee, arguments);
        SmallVec::from_slice(self.out.inst_results(call))
    }

    /// Each exit notes its number in the record. Those that store the same share those stores, and all share one call,
    /// which finds the snapshot by that number.
    fn exits(&mut self) {
        let (number_at, leave) = (offset_of!(Activation, snapshot) as i32, self.out.create_block());
        let mut storers: Vec<(&[Store], ir::Block)> = Vec::new();
        let mut known: HashMap<&[Store], ir::Block> = HashMap::from_iter([(&[][..], leave)]);
        for (number, (exit, block)) in self.graph.exits.iter().zip(std::mem::take(&mut self.exits)).enumerate() {
            let Some(block) = block else { continue };
            let storer = *known.entry(&exit.stores).or_insert_with(|| {
                storers.push((&exit.stores, self.out.create_block()));
                storers[storers.len() - 1].1
            });
            self.enter(block, true);
            let (at, number) =
                (self.out.ins().stack_addr(I64, self.record, number_at), self.out.ins().iconst(I32, number as i64));
            self.out.ins().store(MemFlagsData::trusted(), number, at, 0);
            self.out.ins().jump(storer, &[]);
        }
        for (stores, block) in storers {
            self.enter(block, true);
            stores.iter().for_each(|&store| self.store(store));
            self.out.ins().jump(leave, &[]);
        }
        let Some(first) = self.graph.exits.first() else { return };
        self.enter(leave, true);
        let record = self.out.ins().stack_addr(I64, self.record, 0);
        let number = self.out.ins().uload32(MemFlagsData::trusted(), record, number_at);
        let distance = self.out.ins().imul_imm_s(number, size_of::<Exit>() as i64);
        let snapshot = self.out.ins().iadd_imm_s(distance, std::ptr::from_ref(&first.snapshot) as i64);
        let (helper, vm) =
            (self.out.ins().iconst(I64, self.graph.exit_helper as i64), self.get(self.graph.blocks[0].params[0]));
        let results = self.call(helper, &[vm, record, snapshot], Returns::TwoWords);
        self.out.ins().return_(&results);
    }
}
