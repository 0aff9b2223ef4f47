//! Variables by name: globals, and the locals of functions that use `$$x`, `include` and the like.
//!
//! While a frame is attached to a table, its registers *are* those variables: each value moves into its register, and
//! the table points there. So compiled code never looks a name up.
#![allow(unsafe_code)]

use super::names::StrMap;
use super::{FrameRef, Res, Vm};
use crate::{Array, Key, Str, Value};
use hathi_shared::abi::FrameFlags;
use hathi_shared::{CodeKind, Reg};

/// Never moves or goes away while its table lives, so a site may cache its address.
#[repr(C)]
pub(crate) struct Variable {
    /// A register of the innermost attached frame that has this variable, or else `own`.
    pub at: *mut Value,
    own: Value,
}

#[derive(Default)]
struct Table {
    variables: StrMap<Box<Variable>>,
    /// Where each attached local was before, in the order of attaching.
    displaced: Vec<(*mut Variable, *mut Value)>,
}

/// An unused table keeps room for so many.
const KEPT_VARIABLES: usize = 16;

pub(crate) const GLOBAL_TABLE: u32 = 1;

pub(crate) struct Variables {
    tables: Vec<Table>,
    unused: Vec<u32>,
    /// A global that gets its value when it is first looked at.
    deferred: Option<(&'static str, MakeValue)>,
}

type MakeValue = fn(&mut Vm) -> Value;

impl Default for Variables {
    fn default() -> Self {
        Self { tables: vec![Table::default(), Table::default()], unused: Vec::new(), deferred: None }
    }
}

impl Table {
    fn variable(&mut self, name: &Str) -> *mut Variable {
        let entry = self.variables.entry(name.clone());
        &raw mut **entry.or_insert_with(|| {
            let mut variable = Box::new(Variable { at: std::ptr::null_mut(), own: Value::UNDEF });
            variable.at = &raw mut variable.own;
            variable
        })
    }
}

impl Vm {
    fn table(&mut self, index: u32) -> &mut Table {
        &mut self.variables.tables[index as usize]
    }

    /// Makes a frame's locals the variables of a table. A script takes over their values; a function keeps its own.
    pub(crate) fn attach(&mut self, frame: FrameRef, index: u32) {
        let code = frame.function().code;
        let table = self.table(index);
        for (local, &name) in code.locals.iter().enumerate() {
            let (variable, register) = (table.variable(&name.into()), frame.reg(Reg::local(local)));
            // SAFETY: the variable is in the table, and points at a live slot.
            unsafe {
                if code.kind == CodeKind::Script {
                    register.replace((*(*variable).at).take());
                }
                table.displaced.push((variable, std::mem::replace(&mut (*variable).at, register)));
            }
        }
        frame.head().detail = index;
        frame.head().flags |= FrameFlags::ATTACHED;
    }

    /// Gives a script's variables back, or drops a function's table.
    pub(crate) fn detach(&mut self, frame: FrameRef) {
        let (code, index) = (frame.function().code, frame.head().detail);
        frame.head().flags -= FrameFlags::ATTACHED;
        if code.kind != CodeKind::Script {
            return self.drop_table(index);
        }
        let table = self.table(index);
        for (variable, before) in table.displaced.drain(table.displaced.len() - code.locals.len()..) {
            // SAFETY: the variable is in the table, and the frame that it came from is still running.
            unsafe { (*before).replace((*std::mem::replace(&mut (*variable).at, before)).take()) };
        }
    }

    fn new_table(&mut self) -> u32 {
        self.variables.unused.pop().unwrap_or_else(|| {
            self.variables.tables.push(Table::default());
            self.variables.tables.len() as u32 - 1
        })
    }

    fn drop_table(&mut self, index: u32) {
        self.variables.unused.push(index);
        let table = self.table(index);
        table.displaced.clear();
        table.variables.clear();
        table.variables.shrink_to(KEPT_VARIABLES);
    }

    /// Lends `work` an empty table.
    pub(super) fn with_own_table(&mut self, work: impl FnOnce(&mut Self, u32) -> Res) -> Res {
        let index = self.new_table();
        let result = work(self, index);
        self.drop_table(index);
        result
    }

    /// The table of a frame whose code has `DYNAMIC_SCOPE`, made on first use.
    pub(crate) fn table_of(&mut self, frame: FrameRef) -> u32 {
        if !frame.head().flags.contains(FrameFlags::ATTACHED) {
            let index = self.new_table();
            self.attach(frame, index);
        }
        frame.head().detail
    }

    /// Sets a superglobal that is costly and seldom used. A request can have one such.
    pub fn defer_global(&mut self, name: &'static str, make: MakeValue) {
        self.global(&Str::new(name));
        self.variables.deferred = Some((name, make));
    }

    /// Comes before a look at one variable of a table, or at all of them.
    fn make_deferred(&mut self, table: u32, wanted: Option<&[u8]>) {
        let is_wanted = |name: &str| table == GLOBAL_TABLE && wanted.is_none_or(|wanted| wanted == name.as_bytes());
        if let Some((name, make)) = self.variables.deferred.take_if(|deferred| is_wanted(deferred.0)) {
            *self.global(&Str::new(name)) = make(self);
        }
    }

    pub(crate) fn variable(&mut self, table: u32, name: &Str) -> *mut Variable {
        self.make_deferred(table, Some(name));
        self.table(table).variable(name)
    }

    /// The slot of a variable that exists, perhaps as `Undef`. The borrow must end before PHP can run.
    pub(crate) fn existing_variable(&mut self, table: u32, name: &[u8]) -> Option<&'static mut Value> {
        self.make_deferred(table, Some(name));
        // SAFETY: a variable points at a live slot.
        self.table(table).variables.get(name).map(|variable| unsafe { &mut *variable.at })
    }

    /// The table of the calling code, or the globals if there is none.
    fn caller_table(&mut self) -> u32 {
        self.user_frame().map_or(GLOBAL_TABLE, |frame| self.table_of(frame))
    }

    /// The slot of a global, which holds `Undef` if it is unset. The borrow must end before PHP can run.
    pub fn global(&mut self, name: &Str) -> &mut Value {
        // SAFETY: a variable points at a live slot.
        unsafe { &mut *(*self.variable(GLOBAL_TABLE, name)).at }
    }

    /// Like [`Self::global`], for a variable of the code that called a built-in marked `scoped`.
    pub fn caller_variable(&mut self, name: &Str) -> &mut Value {
        let table = self.caller_table();
        // SAFETY: a variable points at a live slot.
        unsafe { &mut *(*self.variable(table, name)).at }
    }

    /// The value of a frame's variable, or `Undef`. It makes no table for a frame that has none.
    pub fn read_variable(&mut self, frame: FrameRef, name: &Str) -> Value {
        let slot = match frame.function().code.locals.iter().position(|&local| Str::from(local) == *name) {
            _ if frame.head().flags.contains(FrameFlags::ATTACHED) => self.existing_variable(frame.head().detail, name),
            local => local.map(|local| frame.reg(Reg::local(local))),
        };
        slot.map_or(Value::UNDEF, |slot| slot.plain().clone())
    }

    /// As `get_defined_vars()`.
    pub fn caller_variables(&mut self) -> Array {
        let table = self.caller_table();
        self.variables_of(table)
    }

    pub(crate) fn variables_of(&mut self, table: u32) -> Array {
        self.make_deferred(table, None);
        // SAFETY: a variable points at a live slot.
        let slots = self.table(table).variables.iter().map(|(name, variable)| (name, unsafe { &*variable.at }));
        Array::from_pairs(
            slots.filter(|(_, slot)| !slot.is_undef()).map(|(name, slot)| (Key::of(name), slot.clone_element())),
        )
    }

    /// Unsets, last first, the globals that alone hold an object. Returns whether there was any.
    pub(super) fn release_sole_globals(&mut self) -> Res<bool> {
        let mut released = false;
        for index in (0..self.table(GLOBAL_TABLE).variables.len()).rev() {
            // SAFETY: a variable points at a live slot.
            let slot = unsafe { &mut *self.table(GLOBAL_TABLE).variables[index].at };
            if slot.as_object().is_some() && slot.refcount() == 1 {
                drop(slot.take());
                released = true;
                self.poll()?;
            }
        }
        Ok(released)
    }
}
