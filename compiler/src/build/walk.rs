//! Control flow: visiting a frame's ops in order, joining the paths that reach each, and settling loops.
//!
//! A loop is built on the hope that its registers keep the shapes they enter with. Where a back edge does not fit, the
//! shapes widen and the loop is built again. An innermost loop first has one iteration peeled off, whose guards and loads
//! then serve all the later ones: that is how invariants are hoisted.

use super::facts::Facts;
use super::merge::{Edge, Shape, Shapes, join_shapes};
use super::value::Val;
use super::{Builder, Res, Stop};
use crate::ir::{End, V};
use hathi_shared::{CodeFlags, Label, Op, Reg, TypeMask};

/// The most ops in a loop that is peeled.
const PEEL_LIMIT: usize = 96;

impl Builder {
    pub fn walk(&mut self, labels: std::ops::Range<Label>) {
        let mut label = labels.start;
        while label < labels.end && !self.is_over_budget() {
            if let Op::Loop { .. } = self.code().ops[label as usize] {
                let end = self.frame().liveness.loop_end(label);
                self.walk_loop(label, end);
                label = end;
                continue;
            }
            if self.arrive(label).is_ok() {
                self.build_op();
            }
            label += 1;
        }
    }

    /// Has the current path wait at a label.
    pub fn park(&mut self, label: Label) {
        if self.block.is_some() {
            self.forget_dead_locals(label);
        }
        if let Some(edge) = self.take_edge() {
            self.frame_mut().waiting.entry(label).or_default().push(edge);
        }
    }

    /// Ends the current path, if there is one, with a jump.
    pub fn jump(&mut self, target: Label) {
        if self.block.is_some() {
            let is_backward = target <= self.frame().label;
            self.poll(target, is_backward);
            self.park(target);
        }
    }

    /// Jumps if a condition holds. The op is otherwise done.
    pub fn jump_if(&mut self, condition: V, target: Label) -> Res<()> {
        let onward = self.fork(condition);
        self.jump(target);
        self.merge(Vec::from_iter(onward))
    }

    /// Joins the paths that reach a label.
    fn arrive(&mut self, label: Label) -> Res<()> {
        if self.frame().waiting.contains_key(&label) {
            self.park(label);
            let edges = self.frame_mut().waiting.remove(&label).unwrap_or_default();
            self.merge(edges)?;
        }
        self.block.ok_or(Stop::Dead)?;
        self.frame_mut().label = label;
        self.forget_dead_locals(label);
        Ok(())
    }

    /// Drops the numbers and the like that nothing will read, so that joins and exits need not carry them. Backtraces
    /// read parameters.
    fn forget_dead_locals(&mut self, label: Label) {
        let code = self.code();
        if code.flags.contains(CodeFlags::DYNAMIC_SCOPE) {
            return;
        }
        for reg in (Reg::local(code.params.len()).0..code.first_temp().0).map(Reg) {
            let index = self.index(reg);
            let is_droppable = |value: &Val| {
                self.is_unmade(value.bits)
                    || !self.may_be(*value, TypeMask::COUNTED) && !self.is(*value, TypeMask::UNDEF)
            };
            if !self.frame().liveness.is_live(label, reg) && self.state.regs[index].as_ref().is_some_and(is_droppable) {
                self.clear(index);
            }
        }
    }

    fn walk_loop(&mut self, head: Label, end: Label) {
        self.park(head);
        let ops = &self.code().ops[head as usize + 1..end as usize];
        let is_innermost = !ops.iter().any(|op| matches!(op, Op::Loop { .. }));
        let has_run = |(label, _): &(Label, &Op)| self.has_run(*label);
        let calls = (head + 1..)
            .zip(ops)
            .filter(has_run)
            .filter(|(label, op)| matches!(op, Op::Call { .. }) && !self.calls_cheaply(*label));
        let peels = is_innermost && ops.len() <= PEEL_LIMIT && self.has_run(head + 1) && calls.count() == 0;
        self.tight_loops += usize::from(peels);
        let is_entered_inside = self.frame().waiting.range(head + 1..end).next().is_some();
        if peels && self.arrive(head).is_ok() || is_entered_inside {
            self.walk(head + 1..end);
            self.park(end);
        }
        if self.arrive(head).is_ok() {
            self.settle_loop(head, end, peels);
        }
        self.tight_loops -= usize::from(peels);
    }

    /// The shapes to try first: those of the way in, widened by what is known of the loop.
    fn first_shapes(&mut self, head: Label, end: Label) -> Shapes {
        let mut shapes = self.shapes();
        for op in &self.code().ops[head as usize..end as usize] {
            let assigned = match op {
                Op::Count { place, .. } => place.as_var(),
                Op::IterNext { iterator, .. } => Some(iterator.plus(1)),
                _ => None,
            };
            if let Some(shape) = assigned.and_then(|reg| shapes[self.index(reg)].as_mut())
                && shape.types == TypeMask::INT
            {
                (shape.bits, shape.range, shape.is_stored) = (None, shape.range.rounded(), false);
            }
        }
        if let Some(earlier) = self.loop_shapes.get(&self.position()) {
            let renewed = |(earlier, now): (&Option<Shape>, &Option<Shape>)| {
                let (earlier, now) = earlier.zip(*now)?;
                Some(Shape { tag: earlier.tag.and(now.tag), bits: earlier.bits.and(now.bits), ..earlier })
            };
            let earlier = earlier.iter().zip(&shapes).map(renewed).collect();
            join_shapes(&mut shapes, &earlier);
        }
        shapes
    }

    fn settle_loop(&mut self, head: Label, end: Label, keeps_memory: bool) {
        let mut shapes = self.first_shapes(head, end);
        let position = self.position();
        let Some(entry) = self.take_edge() else { return };
        let mut memory = Facts { contents: entry.state.facts.contents.clone(), ..Facts::default() };
        memory.forget(|_, _| !keeps_memory);
        let mark = self.graph.mark(entry.block);
        loop {
            self.resume(entry.clone());
            let arguments = self.conform(&shapes);
            memory.contents.retain(|key, _| self.state.facts.contents.contains_key(key));
            let header = self.graph.add_block(false);
            self.end(End::Jump(header, arguments));
            self.state.facts.contents.clone_from(&memory.contents);
            self.start_join(header, &shapes);
            // What the header holds is what each back edge is compared with.
            let at_header = self.shapes();
            self.walk(head + 1..end);
            self.park(end);

            let mut edges = self.frame_mut().waiting.remove(&head).unwrap_or_default();
            let (tried, remembered) = (shapes.clone(), memory.contents.len());
            for edge in &mut edges {
                let mut back = self.on_edge(edge, Self::shapes);
                widen_ranges(&mut back, &at_header, &tried);
                join_shapes(&mut shapes, &back);
                memory.contents.retain(|key, value| edge.state.facts.contents.get(key) == Some(value));
            }
            if self.is_over_budget() {
                return;
            }
            if shapes == tried
                && memory.contents.len() == remembered
                && self.close_loop(edges, &shapes, &mut memory, header)
            {
                self.loop_shapes.insert(position, shapes);
                return;
            }
            self.graph.cut_back(mark);
            self.guards_outlived.clear();
            let is_older = |edge: &Edge| (edge.block.0 as usize) < mark.blocks;
            let frame = self.frame_mut();
            frame.returns.retain(is_older);
            frame.waiting.retain(|_, edges| {
                edges.retain(is_older);
                !edges.is_empty()
            });
        }
    }

    /// Ends each back edge. Fails if conforming has made one forget memory that the header remembers.
    fn close_loop(
        &mut self,
        edges: Vec<Edge>,
        shapes: &Shapes,
        memory: &mut Facts,
        header: crate::ir::BlockId,
    ) -> bool {
        let remembered = memory.contents.len();
        for edge in edges {
            self.resume(edge);
            let arguments = self.conform(shapes);
            memory.contents.retain(|key, _| self.state.facts.contents.contains_key(key));
            self.end(End::Jump(header, arguments));
        }
        memory.contents.len() == remembered
    }
}

/// Rounds the ranges of a back edge that outgrow those that were tried.
fn widen_ranges(back: &mut Shapes, at_header: &Shapes, tried: &Shapes) {
    for ((back, at_header), tried) in back.iter_mut().zip(at_header).zip(tried) {
        if let (Some(back), Some(at_header), Some(tried)) = (back, at_header, tried)
            && (tried.range.hull(back.range) != tried.range || tried.bits.is_some() && back.bits != at_header.bits)
        {
            back.range = back.range.hull(tried.range).rounded();
        }
    }
}
