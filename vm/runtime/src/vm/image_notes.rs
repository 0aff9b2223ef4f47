//! A thread's own copies of what it has looked up in the image. Each request asks for the same again, and the image's
//! tables take locks that all threads share.

use super::Vm;
use crate::image::{Linked, address};
use foldhash::HashMap;
use hathi_shared::{Class, ClassDecl, Function, Name, OpArray};
use std::rc::Rc;

/// All by address.
#[derive(Default)]
struct Notes {
    builtin_functions: HashMap<*const u8, Option<&'static Function>>,
    builtin_classes: HashMap<*const u8, Option<&'static Class>>,
    functions: HashMap<(usize, usize), &'static Function>,
    linked: HashMap<usize, Rc<[Linked]>>,
}

impl Vm {
    pub(super) fn noted_builtin_function(&mut self, key: Name) -> Option<&'static Function> {
        let image = self.image;
        *self
            .persistent::<Notes>()
            .builtin_functions
            .entry(key.as_ptr())
            .or_insert_with(|| image.builtin_function(&key))
    }

    pub(super) fn noted_builtin_class(&mut self, key: Name) -> Option<&'static Class> {
        let image = self.image;
        *self.persistent::<Notes>().builtin_classes.entry(key.as_ptr()).or_insert_with(|| image.builtin_class(&key))
    }

    pub(crate) fn noted_function(
        &mut self,
        code: &'static OpArray,
        scope: Option<&'static Class>,
    ) -> &'static Function {
        let (image, key) = (self.image, (address(code), scope.map_or(0, address)));
        self.persistent::<Notes>().functions.entry(key).or_insert_with(|| image.function(code, scope))
    }

    /// The ways in which a declaration was linked. Unless `is_afresh`, the latest may be missing.
    pub(super) fn noted_links(&mut self, decl: &'static ClassDecl, is_afresh: bool) -> Rc<[Linked]> {
        let (image, notes) = (self.image, &mut self.persistent::<Notes>().linked);
        if is_afresh {
            notes.extend(image.linked.get(&address(decl)).map(|ways| (address(decl), ways.as_slice().into())));
        }
        notes.get(&address(decl)).cloned().unwrap_or_default()
    }
}
