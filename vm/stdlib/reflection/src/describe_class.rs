//! The text of reflectors: classes and extensions.

use crate::class::{is_abstract, is_final};
use crate::class_members::{dynamic_names, methods, properties};
use crate::describe::{Text, put, when};
use crate::extension;
use crate::subject::{Func, extension_of_class};
use hathi_runtime::builtin::registry;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::{ClassConstant, ClassKind, Modifiers, Property, Type};

impl Text<'_> {
    /// A titled and counted list.
    fn section<T>(
        &mut self,
        indent: &str,
        title: &str,
        items: Vec<T>,
        mut write: impl FnMut(&mut Self, T, &str) -> Res<()>,
    ) -> Res<()> {
        put!(self, "\n{indent}  - {title} [{}] {{\n", items.len());
        for (position, item) in items.into_iter().enumerate() {
            put!(self, "{}", when(position > 0 && (title.ends_with("ethods") || title == "Classes"), "\n"));
            write(self, item, &format!("{indent}    "))?;
        }
        put!(self, "{indent}  }}\n");
        Ok(())
    }

    fn class_heading(&mut self, class: &'static Class, is_object: bool) {
        let (kind, keyword) = (class.kind(), class.kind().keyword());
        let title = if is_object { "Object of class".into() } else { keyword[..1].to_uppercase() + &keyword[1..] };
        let origin = extension_of_class(class).map_or("user".into(), |extension| format!("internal:{extension}"));
        let has_own_iteration = class.is_a_builtin("traversable") && kind != ClassKind::Interface
            || class.flags.contains(ClassFlags::HAS_HOOKS);
        put!(self, "{title} [ <{origin}> {}", when(has_own_iteration, "<iterateable> "));
        if kind == ClassKind::Class {
            let is_readonly = class.decl.modifiers.contains(Modifiers::READONLY);
            put!(
                self,
                "{}{}{}",
                when(is_abstract(class), "abstract "),
                when(is_final(class), "final "),
                when(is_readonly, "readonly ")
            );
        }
        put!(self, "{keyword} {class}");
        class.parent.inspect(|parent| put!(self, " extends {parent}"));
        class.decl.backing.inspect(|&backing| put!(self, ": {}", Type::of(backing)));
        let verb = if kind == ClassKind::Interface { " extends" } else { " implements" };
        class
            .interfaces
            .iter()
            .enumerate()
            .for_each(|(position, it)| put!(self, "{} {it}", if position == 0 { verb } else { "," }));
        put!(self, " ] {{\n");
    }

    fn case(&mut self, case: &'static ClassConstant, indent: &str) -> Res<()> {
        self.doc_comment(Some(case.decl.source), indent);
        put!(self, "{indent}Case {}", case.decl.name);
        if let Some(value) = self.vm.constant_value(case)?.as_object().and_then(Vm::enum_value) {
            put!(self, " = ");
            self.vm.append(&mut self.out, value)?;
        }
        put!(self, "\n");
        Ok(())
    }

    pub fn class(&mut self, class: &'static Class, object: Option<&Object>, indent: &str) -> Res<()> {
        let source = class.decl.source;
        self.doc_comment(Some(source), indent);
        put!(self, "{indent}");
        self.class_heading(class, object.is_some());
        if !class.is_builtin {
            put!(self, "{indent}  @@ {} {}-{}\n", source.file, source.line, source.end_line);
        }
        let (cases, constants): (Vec<_>, _) =
            class.constants.values().copied().partition(|constant| constant.decl.is_case);
        if !cases.is_empty() {
            self.section(indent, "Enum cases", cases, Self::case)?;
        }
        self.section(indent, "Constants", constants, Self::class_constant)?;
        let (static_properties, properties) = properties(class).partition(|property| property.modifiers.is_static());
        let listed = methods(self.vm, class, object).into_iter().filter(|func| object.is_some() || !func.is_invoke());
        let (static_methods, methods) = listed.partition(|func| func.modifiers().is_static());
        let property = |text: &mut Self, it: &'static Property, indent: &str| text.property(&it.name, Some(it), indent);
        let method = |text: &mut Self, func: Func, indent: &str| text.function(&func, indent);
        self.section(indent, "Static properties", static_properties, property)?;
        self.section(indent, "Static methods", static_methods, method)?;
        self.section(indent, "Properties", properties, property)?;
        if object.is_some() {
            let names = dynamic_names(self.vm, object)?;
            self.section(indent, "Dynamic properties", names, |text, name, indent| text.property(&name, None, indent))?;
        }
        self.section(indent, "Methods", methods, method)?;
        put!(self, "{indent}}}\n");
        Ok(())
    }

    pub fn extension(&mut self, name: &'static str) -> Res<()> {
        let number = registry::extensions().iter().position(|&other| other == name).unwrap_or(0);
        let version = extension::version(self.vm).unwrap_or_default();
        put!(self, "Extension [ <persistent> extension #{number} {name} version {version} ] {{\n");
        let settings = extension::settings(name);
        if !settings.is_empty() {
            put!(self, "\n  - INI {{\n");
            for setting in settings {
                let (access, value) =
                    (if setting.is_fixed { "SYSTEM" } else { "ALL" }, self.vm.ini(setting.name).unwrap_or_default());
                put!(self, "    Entry [ {} <{access}> ]\n      Current = '{value}'\n    }}\n", setting.name);
            }
            put!(self, "  }}\n");
        }
        let (constants, functions, classes) =
            (extension::constants(name), extension::functions(self.vm, name), extension::classes(self.vm, name));
        if !constants.is_empty() {
            self.section("", "Constants", constants, |text, constant, indent| {
                text.constant(&Str::new(constant.name), indent)
            })?;
        }
        if !functions.is_empty() {
            put!(self, "\n  - Functions {{\n");
            functions.into_iter().try_for_each(|function| self.function(&Func::new(function, None), "    "))?;
            put!(self, "  }}\n");
        }
        if !classes.is_empty() {
            self.section("", "Classes", classes, |text, class, indent| text.class(class, None, indent))?;
        }
        put!(self, "}}\n");
        Ok(())
    }
}
