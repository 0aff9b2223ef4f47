//! `SplFileInfo` and its subclasses, which share one state.

mod directory;
mod file;
mod info;

use hathi_runtime::prelude::*;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// What the object stands for. It is cloned out of its cell before use, since streams can run PHP.
#[derive(Clone, Default)]
enum Subject {
    /// The constructor has not run.
    #[default]
    Nothing,
    Path(Place),
    Directory(Rc<directory::Directory>),
    File(Rc<file::File>),
}

/// A whole path, and the length of its folder.
#[derive(Clone)]
struct Place {
    path: Str,
    folder_length: usize,
}

impl Place {
    fn of(path: &Str) -> Self {
        let length = path.iter().rposition(|&byte| byte != b'/').map_or(path.len().min(1), |last| last + 1);
        Self { path: path.slice(0..length), folder_length: memchr::memrchr(b'/', &path[..length]).unwrap_or(0) }
    }

    fn folder(&self) -> Str {
        self.path.slice(0..self.folder_length)
    }

    fn name(&self) -> Str {
        let has_folder = (1..self.path.len()).contains(&self.folder_length);
        self.path.slice(if has_folder { self.folder_length + 1 } else { 0 }..self.path.len())
    }
}

#[derive(Default)]
struct State {
    subject: RefCell<Subject>,
    info_class: Cell<Option<&'static Class>>,
    file_class: Cell<Option<&'static Class>>,
}

impl NativeState for State {
    fn duplicate(&self) -> Option<Box<dyn NativeState>> {
        let subject = match self.subject.borrow().clone() {
            Subject::Directory(directory) => Subject::Directory(Rc::new(directory.duplicate())),
            other => other,
        };
        Some(Box::new(Self {
            subject: subject.into(),
            info_class: self.info_class.clone(),
            file_class: self.file_class.clone(),
        }))
    }
}

fn state(object: &Object) -> &State {
    object.state()
}

fn subject(object: &Object) -> Subject {
    state(object).subject.borrow().clone()
}

/// A new object makes objects of the same classes as the one that made it.
fn inherit_classes(child: &Object, parent: &Object) {
    state(child).info_class.set(state(parent).info_class.get());
    state(child).file_class.set(state(parent).file_class.get());
}

fn not_initialized(vm: &mut Vm) -> Unwind {
    vm.error("Object not initialized")
}

#[php("#[\\Deprecated(since: '8.2')] final SplFileInfo::_bad_state_ex(): void")]
fn bad_state(vm: &mut Vm) -> Res<()> {
    Err(not_constructed(vm))
}

fn not_constructed(vm: &mut Vm) -> Unwind {
    vm.error("The parent constructor was not called: the object is in an invalid state")
}
