//! The attributes that act at run time: `#[\Deprecated]` and `#[\NoDiscard]`.
#![allow(unsafe_code)]

use super::{Callable, Res, Vm};
use crate::{Array, Level, Object, Str, Value};
use hathi_shared::{Attribute, Class, CodeKind, Function};

/// The addresses of the attributes whose arguments are being evaluated. One that needs itself says nothing there.
#[derive(Default)]
struct NotesUnderWay(Vec<usize>);

impl Vm {
    /// Runs `work` as if it stood where an attribute does: with that file, line and `strict_types`.
    pub fn at_attribute<T>(
        &mut self,
        attribute: &'static Attribute,
        file: crate::Name,
        work: impl FnOnce(&mut Self) -> Res<T>,
    ) -> Res<T> {
        let (function, caller) = (self.image.site_of(attribute, file), self.frame);
        let mut area = [function.into(), Value::NULL];
        // SAFETY: the area has a head and no arguments.
        let frame = unsafe {
            crate::interp::calls::push_frame(self, function, area.as_mut_ptr(), 0, hathi_shared::abi::FrameFlags::ENTRY)
        }
        .1;
        let result = work(self);
        self.frame = caller;
        self.stack.pop(frame.as_ptr());
        result
    }

    /// What `#[\Deprecated]` or `#[\NoDiscard]` adds to its message.
    pub fn attribute_note(
        &mut self,
        attributes: &'static [Attribute],
        key: &str,
        scope: Option<&'static Class>,
    ) -> Res<Option<Str>> {
        let Some(attribute) = attributes.iter().find(|attribute| attribute.name.key == key) else { return Ok(None) };
        let address = crate::image::address(attribute);
        if self.local::<NotesUnderWay>().0.contains(&address) {
            return Ok(None);
        }
        self.local::<NotesUnderWay>().0.push(address);
        let instance = self.instantiate_note(attribute, scope);
        self.local::<NotesUnderWay>().0.retain(|&other| other != address);
        let instance = instance?;
        let [message, since] =
            [0, 1].map(|slot| instance.slots().get(slot).and_then(Value::as_str).cloned().unwrap_or_default());
        let part =
            |prefix: &str, text: Str| if text.is_empty() { text } else { Str::concat(&[prefix.as_bytes(), &text]) };
        Ok(Some(Str::concat(&[&part(" since ", since), &part(", ", message)])))
    }

    fn instantiate_note(&mut self, attribute: &'static Attribute, scope: Option<&'static Class>) -> Res<Object> {
        let arguments = self.attribute_arguments(attribute, scope)?;
        let class = self.class(&attribute.name.key)?;
        let instance = self.instantiate(class)?;
        if let Some(constructor) = class.magic.construct {
            let construct = |vm: &mut Self| vm.call_with_array(&Callable::method(constructor, &instance), &arguments);
            self.at_attribute(attribute, self.position().0, construct)?;
        }
        Ok(instance)
    }

    pub fn attribute_arguments(&mut self, attribute: &'static Attribute, scope: Option<&'static Class>) -> Res<Array> {
        let mut arguments = Array::new();
        for (name, initializer) in &attribute.arguments {
            let value = self.evaluate(initializer, scope)?;
            match name {
                Some(name) => arguments.set(*name, value),
                None => _ = arguments.push(value),
            }
        }
        Ok(arguments)
    }

    /// `name` is what a call through `__call` or `__callStatic` asked for.
    #[cold]
    pub(crate) fn deprecate_function(&mut self, function: &'static Function, name: Option<&Str>) -> Res<()> {
        let note = self.attribute_note(&function.code.attributes, "deprecated", function.scope)?.unwrap_or_default();
        let level = if function.builtin.is_some() { Level::Deprecated } else { Level::UserDeprecated };
        let name = name.cloned().unwrap_or_else(|| function.name.name.into());
        match function.scope {
            Some(class) if function.code.kind != CodeKind::Closure => {
                self.raise(level, format_args!("Method {class}::{name}() is deprecated{note}"))
            }
            _ => self.raise(level, format_args!("Function {function}() is deprecated{note}")),
        }
    }
}
