//! Finding the values that a graph needs, so that the rest are never lowered.

use crate::ir::{End, Graph, Inst, Store, V};
use smallvec::{SmallVec, smallvec};

/// For each value, whether an effect depends on it.
pub fn used_values(graph: &Graph) -> Vec<bool> {
    let mut inputs: Vec<SmallVec<[V; 3]>> = graph.values.iter().map(|(node, _)| node.operands()).collect();
    let mut needed: Vec<V> = graph.blocks[0].params.clone();
    let operands = |store: &Store| [store.to.base, store.value];
    needed.extend(graph.exits.iter().flat_map(|exit| &exit.stores).flat_map(operands));
    for block in &graph.blocks {
        for inst in &block.insts {
            match inst {
                Inst::Load { dst, from, .. } | Inst::LoadShared { dst, from, .. } => {
                    inputs[dst.0 as usize] = smallvec![from.base];
                }
                Inst::Divide { dst, a, b, .. } => inputs[dst.0 as usize] = smallvec![*a, *b],
                Inst::Checked { dst, a, b, .. } => {
                    dst.iter().for_each(|dst| inputs[dst.0 as usize] = smallvec![*a, *b])
                }
                Inst::Store(store) => needed.extend(operands(store)),
                Inst::Call { callee, arguments, .. } => needed.extend(arguments.iter().chain([callee])),
                Inst::Guard { condition, .. } => needed.push(*condition),
            }
        }
        match &block.end {
            End::Jump(target, arguments) => {
                for (param, &argument) in graph.blocks[target.0 as usize].params.iter().zip(arguments) {
                    inputs[param.0 as usize].push(argument);
                }
            }
            End::Branch(value, ..) | End::Switch(value, ..) => needed.push(*value),
            End::Return(first, second) => needed.extend([first, second]),
            End::Open | End::Exit(_) => {}
        }
    }
    let mut used = vec![false; graph.values.len()];
    while let Some(value) = needed.pop() {
        if !std::mem::replace(&mut used[value.0 as usize], true) {
            needed.extend(&inputs[value.0 as usize]);
        }
    }
    used
}
