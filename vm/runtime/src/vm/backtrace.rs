//! The call stack as `debug_backtrace()` and exceptions show it.

use super::{FrameRef, Vm};
use crate::{Array, Key, Value};
use hathi_shared::{CodeKind, IncludeKind, Op};

#[derive(Clone, Copy, Default)]
pub struct TraceOptions {
    pub arguments: bool,
    pub objects: bool,
    /// Leaves out this many innermost calls.
    pub skip: usize,
    /// Zero means no limit.
    pub limit: usize,
}

impl TraceOptions {
    /// From PHP's `DEBUG_BACKTRACE_*` flags.
    pub fn of_flags(flags: i64) -> Self {
        Self { objects: flags & 1 != 0, arguments: flags & 2 == 0, ..Self::default() }
    }
}

fn is_initializer(frame: &FrameRef) -> bool {
    frame.function().code.kind == CodeKind::Initializer
}

pub(super) fn include_kind(caller: FrameRef) -> Option<IncludeKind> {
    match (!caller.is_builtin()).then(|| caller.instr().op)? {
        Op::Include { kind, .. } => Some(*kind),
        _ => None,
    }
}

impl Vm {
    pub fn backtrace(&mut self, options: TraceOptions) -> Array {
        let trace = self.backtrace_of(self.frames(), options);
        let Some((file, line)) = self.user_of_constant_expression() else { return trace };
        let entry = Array::from_pairs::<_, Value>([
            ("file", file.into()),
            ("line", line.into()),
            ("function", "[constant expression]".into()),
        ]);
        std::iter::once(entry.into()).chain(trace.values().map(|entry| entry.owned())).collect()
    }

    /// Where the running constant expression of a class was needed, unless that is where it stands.
    fn user_of_constant_expression(&self) -> Option<(crate::Name, u32)> {
        let innermost =
            self.frames().next().filter(|frame| is_initializer(frame) && frame.function().scope.is_some())?;
        if let [_, Op::Constant { .. }, _] = innermost.function().code.ops[..] {
            return None;
        }
        let user = self.frames().filter(|frame| !is_initializer(frame)).find_map(FrameRef::position);
        user.filter(|&user| Some(user) != innermost.position())
    }

    /// `frames` come innermost first.
    pub fn backtrace_of(&mut self, frames: impl Iterator<Item = FrameRef>, options: TraceOptions) -> Array {
        let words = &self.image.words;
        let mut trace = Array::new();
        let mut frames = frames.filter(|frame| !is_initializer(frame) && !frame.is_transparent()).skip(options.skip);
        let mut next = frames.next();
        while let Some(frame) = next.filter(|_| options.limit == 0 || trace.len() < options.limit) {
            next = frames.next();
            if crate::classes::fiber::is_bottom(self, frame) {
                continue;
            }
            let function = frame.function();
            let mut entry = Array::map_with_capacity(8);
            let mut add = |key: crate::Name, value: Value| _ = entry.add(Key::Str(&key.into()), value);
            if let Some((caller, line)) = next.and_then(|caller| Some((caller, caller.line()?))) {
                add(words.file, caller.function().code.source.file.into());
                add(words.line, line.into());
            }
            if function.code.kind == CodeKind::Script {
                let Some(kind) = next.and_then(include_kind) else { continue };
                if kind != IncludeKind::Eval && options.arguments && !trace.is_empty() {
                    add(words.args, Array::from_iter([function.code.source.file]).into());
                }
                add(words.function, kind.keyword().into());
            } else {
                add(words.function, function.name.name.into());
                let object = frame.this().as_object();
                if let Some(class) = function.scope.or(object.map(|object| object.class())) {
                    add(words.class, class.name.name.into());
                    if let Some(object) = object.filter(|_| options.objects) {
                        add(words.object, object.into());
                    }
                    add(words.r#type, if object.is_some() { words.arrow } else { words.double_colon }.into());
                }
                if options.arguments {
                    add(words.args, self.shown_arguments(frame).into());
                }
            }
            trace.push(entry);
        }
        trace
    }

    fn shown_arguments(&mut self, frame: FrameRef) -> Array {
        let code = frame.function().code;
        let mut arguments = frame.arguments();
        if code.params.iter().all(|param| param.attributes.is_empty()) {
            return arguments;
        }
        for position in 0..arguments.end() {
            let attributes = code.param_for(position).map_or(&[][..], |param| &param.attributes);
            if attributes.iter().any(|attribute| attribute.name.key == "sensitiveparameter") {
                let value = Value::from(arguments.value_at(position));
                let class = self.builtin_class("SensitiveParameterValue");
                let wrapper =
                    crate::Object::allocate(class, hathi_shared::layout::ObjectFlags::empty(), [value].into_iter());
                arguments.set_at(position, wrapper.into());
            }
        }
        arguments
    }
}
