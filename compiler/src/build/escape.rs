//! Escape analysis. An object or a list of plain values is first built as if it never needed to exist: its fields are
//! only facts, and an exit makes it if it has to. Should any code turn out to use its address, it *escapes*, and the
//! region is built again with a real allocation at that site.

use super::facts::Memory;
use super::objects::slot_address;
use super::value::{Owner, TAG_OFFSET, Val};
use super::{Builder, Position};
use crate::ir::{Address, Kind, Node, Store, V};
use cranelift_codegen::ir::Opcode;
use foldhash::HashSet;
use hathi_shared::layout::{ArrayHeader, ArrayKind};
use hathi_shared::snapshot::SavedContainer;
use hathi_shared::{Class, RawValue, Reg, TypeMask};

#[derive(Clone, Copy)]
pub enum Layout {
    Object(&'static Class),
    List(ArrayKind, usize),
}

#[derive(Default)]
pub struct Escapes {
    /// The sites that must allocate. `None` means all.
    pub sites: Option<HashSet<Position>>,
    /// What each [`Node::Unmade`] stands for.
    unmade: Vec<(Position, Layout)>,
    /// The sites that this build has found to escape.
    found: Vec<Position>,
}

impl Escapes {
    pub fn at(sites: Option<HashSet<Position>>) -> Self {
        Self { sites, ..Self::default() }
    }
}

/// The containers that one exit has to make, inner ones first.
#[derive(Default)]
pub struct Rescue {
    pub containers: Vec<SavedContainer>,
    /// Each one's address, with its index once it is listed.
    addresses: Vec<(V, Option<usize>)>,
    fields: usize,
}

impl Builder {
    /// The address of a container that is not made, unless it is known to escape from the running op.
    pub fn unmade(&mut self, layout: Layout, contents: &[Val]) -> Option<V> {
        let position = self.position();
        if self.escapes.sites.as_ref()?.contains(&position) || !contents.iter().all(|&value| self.needs_no_count(value))
        {
            return None;
        }
        self.escapes.unmade.push((position, layout));
        Some(self.graph.add(Node::Unmade(self.escapes.unmade.len() as u32 - 1), Kind::Int))
    }

    pub fn is_unmade(&self, value: V) -> bool {
        matches!(self.graph.node(value), Node::Unmade(_))
    }

    fn needs_no_count(&self, value: Val) -> bool {
        !self.may_be(value, TypeMask::COUNTED) || matches!(self.graph.node(value.bits), Node::Int(_) | Node::Unmade(_))
    }

    /// The same address from the start of a container that is not made, if it lies in one.
    pub fn in_unmade(&self, at: Address) -> Option<Address> {
        match self.graph.node(at.base) {
            Node::Unmade(_) => Some(at),
            Node::Binary(Opcode::Iadd, base, distance) if let Node::Int(distance) = self.graph.node(distance) => {
                self.in_unmade(Address { base, offset: at.offset.checked_add(distance.try_into().ok()?)? })
            }
            _ => None,
        }
    }

    fn escape(&mut self, container: V) {
        if let Node::Unmade(index) = self.graph.node(container) {
            self.escapes.found.push(self.escapes.unmade[index as usize].0.clone());
        }
    }

    /// Call it when a value is stored. What is never made is never freed, so it cannot hold a count.
    pub fn note_stored(&mut self, at: Address, value: Val) {
        if let Some(at) = self.in_unmade(at).filter(|_| !self.needs_no_count(value)) {
            self.escape(at.base);
        }
    }

    /// The sites that the finished graph shows to escape.
    pub fn new_escapes(&mut self) -> Vec<Position> {
        if !self.escapes.unmade.is_empty() {
            let used = crate::used::used_values(&self.graph);
            (0..).map(V).zip(used).filter(|pair| pair.1).for_each(|pair| self.escape(pair.0));
        }
        std::mem::take(&mut self.escapes.found)
    }

    fn fields_of(&mut self, container: V, layout: Layout) -> Option<Vec<Val>> {
        let mut field = |at: Address, tag| {
            let tag = match tag {
                Some(tag) => self.tag(tag),
                None => *self.state.facts.contents.get(&(Memory::Unmade, at.plus(TAG_OFFSET)))?,
            };
            Some(Val::new(tag, *self.state.facts.contents.get(&(Memory::Unmade, at))?, Owner::Lasting))
        };
        match layout {
            Layout::Object(class) => {
                (0..class.slots.len()).map(|slot| field(slot_address(container, slot), None)).collect()
            }
            Layout::List(kind, count) => {
                let item = |index| container.at(size_of::<ArrayHeader>() + index * kind.stride());
                (0..count).map(|index| field(item(index), super::arrays::element_tag(kind))).collect()
            }
        }
    }

    /// Has an exit make a container, and gives its index there. Its fields are saved as the registers of a spare frame.
    pub fn rescue(&mut self, container: V, rescue: &mut Rescue, stores: &mut Vec<Store>) -> usize {
        let Node::Unmade(index) = self.graph.node(container) else { unreachable!("the caller has checked") };
        let (layout, known) =
            (self.escapes.unmade[index as usize].1, rescue.addresses.iter().find(|it| it.0 == container));
        let fields = match known {
            Some(&(_, Some(index))) => return index,
            // It holds itself.
            Some(_) => None,
            None => self.fields_of(container, layout),
        };
        let Some(fields) = fields else {
            self.escape(container);
            return 0;
        };
        let (entry, first) = (rescue.addresses.len(), Reg(rescue.fields as u32));
        rescue.addresses.push((container, None));
        rescue.fields += fields.len();
        let frame = self.spare_room(Reg(0).offset() + rescue.fields * size_of::<RawValue>());
        let save = |(index, value)| {
            self.save_value(first.plus(index), value, frame.plus(first.plus(index).offset()), rescue, stores)
        };
        let fields = fields.into_iter().enumerate().map(save).collect();
        let class = if let Layout::Object(class) = layout { Some(class) } else { None };
        rescue.containers.push(SavedContainer { class, offset: frame.offset as u32, fields });
        *rescue.addresses[entry].1.insert(rescue.containers.len() - 1)
    }
}
