//! The start and the end of a region.

use super::escape::Escapes;
use super::facts::{ANY, Range};
use super::liveness::Liveness;
use super::registers::SCRATCH_REGISTERS;
use super::value::{Owner, Val};
use super::{Builder, Frame, State};
use crate::ir::{Address, End, Graph, Inst, Kind, Node, Returns, V, Width};
use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use foldhash::HashSet;
use hathi_shared::abi::{CALL_HEAD, EXTRA_NAMED, VmState};
use hathi_shared::feedback::Site;
use hathi_shared::job::Job;
use hathi_shared::snapshot::Activation;
use hathi_shared::trace::Feedback;
use hathi_shared::{CodeKind, Function, Label, Op, RawValue, Reg, Tag, TypeMask};
use std::mem::offset_of;
use std::rc::Rc;

/// From this compilation of a region on, ops that have never run are compiled too.
const WHOLE_GENERATION: u8 = 10;
/// From this one on, feedback is ignored, so that the region settles whatever it meets.
const GENERIC_GENERATION: u8 = 20;
/// After this many builds that find something to escape, everything is allocated.
const ESCAPE_ROUNDS: usize = 4;
/// The most machine stack for one region's frames. It must leave room in the reserve below the VM's stack limit.
const RECORD_LIMIT: usize = 32 << 10;

/// Builds a region's graph, or says why not.
pub fn build(job: &Job, generation: u8, forces_exits: bool) -> Result<Graph, &'static str> {
    let mut escapes = Escapes::at(Some(HashSet::default()));
    for round in 1.. {
        let mut builder = build_once(job, generation, forces_exits, escapes);
        if builder.is_over_budget() || builder.graph.record_size > RECORD_LIMIT {
            break;
        }
        let found = builder.new_escapes();
        let Some(mut sites) = builder.escapes.sites.filter(|_| !found.is_empty()) else {
            builder.graph.exits.shrink_to_fit();
            return Ok(builder.graph);
        };
        sites.extend(found);
        escapes = Escapes::at(Some(sites).filter(|_| round < ESCAPE_ROUNDS));
    }
    Err("the region is too large")
}

fn build_once(job: &Job, generation: u8, forces_exits: bool, escapes: Escapes) -> Builder {
    let (region, helpers) = (job.region, job.runtime.helpers);
    let feedback = region.feedback(job.trace);
    let is_function = region.is_function_entry();
    let mut graph = Graph::new();
    let block = graph.add_block(false);
    let params: Vec<V> = (0..if is_function { 5 } else { 2 }).map(|_| graph.add_param(block, Kind::Int)).collect();
    graph.exit_helper = if is_function { helpers.exit_function as usize } else { helpers.exit_frame as usize };
    graph.record_size = size_of::<Activation>();
    let mut builder = Builder {
        record: graph.add(Node::Record, Kind::Int),
        graph,
        block: Some(block),
        state: State::default(),
        frames: Vec::new(),
        region,
        feedback,
        generation,
        runtime: job.runtime,
        helpers,
        vm: params[0],
        speculates: generation < GENERIC_GENERATION,
        skips_cold_ops: generation < WHOLE_GENERATION && feedback.sites.iter().any(Site::has_run),
        forces_exits,
        visits: 0,
        tight_loops: 0,
        guards_outlived: Default::default(),
        cases: Default::default(),
        escapes,
        addresses: Default::default(),
        livenesses: Default::default(),
        loop_shapes: Default::default(),
        saved_registers: Default::default(),
        saved_frames: Default::default(),
    };
    builder.state.regs = vec![Some(builder.undef()); SCRATCH_REGISTERS];
    if is_function {
        builder.build_function(&params)
    } else {
        builder.build_takeover(params[1])
    }
    builder
}

impl Builder {
    /// Room behind the frames that are being compiled.
    pub fn spare_room(&mut self, bytes: usize) -> Address {
        let innermost = self.frames.last().filter(|frame| !frame.is_real);
        let end = |frame: &Frame| frame.address.offset as usize + Reg(frame.function.code.registers).offset();
        let start = innermost.map_or(size_of::<Activation>(), end);
        self.graph.record_size = self.graph.record_size.max(start + bytes);
        self.record.at(start)
    }

    /// Adds a frame whose registers are all `Undef`, unless it lies at a `real` address.
    pub fn push_frame(
        &mut self,
        function: &'static Function,
        feedback: Feedback,
        real: Option<V>,
        call: Option<usize>,
    ) {
        let code = function.code;
        let address = real.map_or_else(|| self.spare_room(Reg(code.registers).offset()), |frame| frame.at(0));
        let liveness = self.livenesses.entry(std::ptr::from_ref(code) as usize);
        let liveness = liveness.or_insert_with(|| Rc::new(Liveness::of(code))).clone();
        let (base, undef) = (self.state.regs.len(), self.undef());
        self.state.regs.resize(base + code.registers as usize, real.is_none().then_some(undef));
        let body = function.body.get().expect("a function with feedback has run");
        let (is_real, waiting, returns) = (real.is_some(), Default::default(), Vec::new());
        self.frames.push(Frame {
            function,
            body,
            feedback,
            liveness,
            label: 0,
            changes: 0,
            base,
            address,
            is_real,
            call,
            waiting,
            returns,
        });
    }

    /// The region's own frame borrows its callee and `$this` from whoever started it.
    fn load_head(&mut self, area: Address) {
        let function = self.function();
        let callee = self.load_value_afresh(area, Owner::Lasting);
        let this = self.load_value_afresh(area.plus(size_of::<RawValue>()), Owner::Lasting);
        let is_instance_method = function.code.kind == CodeKind::Method && !function.modifiers.is_static();
        self.typed(callee.tag, if function.is_closure() { TypeMask::OBJECT } else { ANY });
        let this_types = if is_instance_method { TypeMask::empty() } else { TypeMask::CLASS | TypeMask::NULL };
        self.typed(this.tag, this_types | TypeMask::OBJECT);
        for (reg, value) in [(Reg::CALLEE, callee), (Reg::THIS, this)] {
            self.set(self.index(reg), Val { is_stored: true, ..value });
        }
    }

    fn build_function(&mut self, params: &[V]) {
        let (function, caller, area) = (self.region.function, params[1], params[3]);
        let (required, fixed) = (function.code.required_params as usize, function.code.fixed_params().len());
        let takes_extra = function.code.is_variadic() || self.feedback.sites[0].result().types().has(Tag::Array);
        let most = if takes_extra { EXTRA_NAMED as usize - 1 } else { fixed };
        let (count, limit) = (self.compute_with(Opcode::Band, params[4], u32::MAX.into()), self.pinned(Kind::Int));
        self.emit(Inst::LoadShared {
            dst: limit,
            width: Width::Word,
            from: self.vm.at(offset_of!(VmState, stack_limit)),
        });
        let optional = self.plus(count, -(required as i64));
        let conditions = [
            self.compare(IntCC::UnsignedGreaterThan, self.record, limit),
            self.compare_to(IntCC::UnsignedLessThanOrEqual, optional, (most - required) as i64),
        ];
        // The interpreter takes calls with other numbers of arguments, and those that find no stack or an interrupt.
        let interpret = self.graph.add_block(true);
        for condition in conditions {
            let onward = self.graph.add_block(false);
            self.end(End::Branch(condition, onward, interpret));
            self.block = Some(onward);
        }
        let onward = self.block.replace(interpret);
        let first_entry = self.int(function.first_entry as i64);
        let [bits, tag] = self.call_address(first_entry, params, Returns::TwoWords);
        self.end(End::Return(bits, tag));
        self.block = onward;

        self.write(Width::Word, self.record.at(offset_of!(Activation, prev)), caller);
        self.write(Width::Word, self.record.at(offset_of!(Activation, area)), area);
        self.push_frame(function, self.feedback, None, None);
        self.load_head(area.at(0));
        let count = self.bounded(count, Range::new(required as i64, most as i64));
        let passed = self.number(count);
        self.set(self.index(Reg::ARGUMENTS), passed);
        for (index, param) in function.code.fixed_params().iter().enumerate() {
            let (is_passed, offset) =
                (self.compare_to(IntCC::SignedGreaterThan, count, index as i64), CALL_HEAD + index);
            let slot = self.plus(area, (offset * size_of::<RawValue>()) as i64);
            let slot = self.select(is_passed, slot, area);
            let (value, undef) = (self.load_value_afresh(slot.at(0), Owner::Itself), self.tag(Tag::Undef));
            let tag = self.select(is_passed, value.tag, undef);
            self.typed(tag, TypeMask::UNDEF | if param.by_ref { TypeMask::REF } else { TypeMask::MIXED });
            self.set(self.index(Reg::local(index)), Val { tag, ..value });
        }
        let (has_extra, fixed) =
            (self.compare_to(IntCC::SignedGreaterThan, count, fixed as i64), self.int(fixed as i64));
        let collect = |this: &mut Self| {
            let list = this.call(this.helpers.extra_arguments, [area, fixed, count]);
            Ok(this.val(Tag::Array, list, Owner::Itself))
        };
        if let Ok(passed) = self.either(has_extra, collect, |_| Ok(passed)) {
            self.set(self.index(Reg::ARGUMENTS), passed);
        }
        self.walk(0..function.code.ops.len() as Label);
    }

    fn build_takeover(&mut self, frame: V) {
        let (function, start) = (self.region.function, self.region.label);
        self.write(Width::Word, self.record.at(offset_of!(Activation, prev)), frame);
        self.push_frame(function, self.feedback, Some(frame), None);
        self.frame_mut().label = start;
        self.load_head(frame.at(Reg::CALLEE.offset()));
        // What a dead temporary has left in memory is not counted, so it can stay there.
        for reg in (function.code.first_temp().0..function.code.registers).map(Reg) {
            if !self.frame().liveness.is_live(start, reg) {
                let undef = self.undef();
                self.set(self.index(reg), Val { is_stored: true, ..undef });
            }
        }
        if let Op::Loop { .. } = self.op() {
            self.walk(start..self.frame().liveness.loop_end(start));
        } else {
            self.park(start + 1);
            self.walk(0..function.code.ops.len() as Label);
        }
        for (label, edges) in std::mem::take(&mut self.frame_mut().waiting) {
            if self.merge(edges).is_ok() {
                self.hand_back(label);
            }
        }
    }
}
