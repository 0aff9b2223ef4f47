//! Declaring a script's functions and classes.

use super::{Res, Unwind, Vm};
use crate::image::{self, Linked, address};
use crate::{Str, Value};
use hathi_linker::{Environment, LinkError, Request};
use hathi_shared::*;

/// Each with its file and line.
type Diagnostics = Vec<(Level, String, Name, u32)>;

impl Vm {
    /// Declares what a script declares before it runs.
    pub(super) fn hoist(&mut self, script: &'static Script) -> Res<()> {
        script.functions.iter().try_for_each(|code| self.declare_function(code))?;
        for &decl in &script.classes {
            let has_only_parent = decl.traits.is_empty() && decl.interfaces.is_empty();
            let is_ready =
                has_only_parent && decl.parent.is_none_or(|parent| self.class_with_key(parent.key).is_some());
            if is_ready && self.class_with_key(decl.name.key).is_none() && self.link(decl, true)?.is_some() {
                self.names.hoisted.insert(address(decl));
            }
        }
        Ok(())
    }

    pub(crate) fn declare_function(&mut self, code: &'static OpArray) -> Res<()> {
        if let Some(earlier) = self.function_with_key(code.name.key) {
            let message = format!("Cannot redeclare function {}(){}", code.name, declared_at(&earlier.code.source));
            return Err(self.fatal_at(message, code.source.file, code.source.line));
        }
        let function = self.noted_function(code, None);
        self.names.functions.insert(code.name.key, function);
        Ok(())
    }

    pub(crate) fn declare_class(&mut self, decl: &'static ClassDecl) -> Res<()> {
        if self.names.hoisted.remove(&address(decl)) { Ok(()) } else { self.link(decl, false).map(drop) }
    }

    pub(crate) fn anonymous_class(&mut self, decl: &'static ClassDecl) -> Res<&'static Class> {
        match self.class_with_key(decl.name.key) {
            Some(class) => Ok(class),
            None => self.link(decl, false)?.ok_or(Unwind::AGAIN),
        }
    }

    fn check_name_is_free(&mut self, decl: &'static ClassDecl) -> Res<()> {
        let Some(earlier) = self.class_with_key(decl.name.key) else { return Ok(()) };
        let message =
            format!("Cannot redeclare {} {earlier}{}", earlier.kind().keyword(), declared_at(&earlier.decl.source));
        Err(self.fatal_at(message, decl.source.file, decl.source.line))
    }

    fn base(&mut self, name: Symbol, kind: &str) -> Res<&'static Class> {
        let linking = self
            .names
            .linking
            .iter()
            .copied()
            .find(|class| class.name.key == name.key && class.members.get().is_some());
        match linking.or_else(|| self.class_with_key(name.key)) {
            Some(class) => Ok(class),
            None => self.load_class(&name.name)?.ok_or_else(|| self.not_found(kind, &name.name)),
        }
    }

    fn request_for(&mut self, decl: &'static ClassDecl) -> Res<Request> {
        let mut traits = Vec::new();
        for &name in &decl.traits {
            let used = self.base(name, "Trait")?;
            if used.kind() != ClassKind::Trait {
                return Err(self.error(format_args!("{} cannot use {used} - it is not a trait", decl.name)));
            }
            traits.push(used);
        }
        let parent = decl.parent.map(|name| self.base(name, "Class")).transpose()?;
        let interfaces = decl.interfaces.iter().map(|&name| self.base(name, "Interface")).collect::<Res<_>>()?;
        Ok(Request { decl, parent, interfaces, traits, builtin: None })
    }

    /// Gives `None` only for an early binding that must wait.
    fn link(&mut self, decl: &'static ClassDecl, is_early: bool) -> Res<Option<&'static Class>> {
        self.before_effect()?;
        self.check_name_is_free(decl)?;
        self.names.awaiting_bases.push(decl);
        let request = self.request_for(decl);
        self.names.awaiting_bases.pop();
        let request = request?;
        let bases: Vec<_> = request.parent.iter().chain(&request.interfaces).chain(&request.traits).copied().collect();
        let linked = match self.linked_before(decl, &bases, is_early)? {
            None => self.link_afresh(request, bases, is_early)?.map(|linked| (linked.class, linked.diagnostics)),
            earlier => earlier,
        };
        let Some((class, diagnostics)) = linked else { return Ok(None) };
        self.check_name_is_free(decl)?;
        self.names.classes.insert(decl.name.key.into(), class);
        self.raise_all(diagnostics).map(|()| Some(class))
    }

    fn raise_all(&mut self, diagnostics: Diagnostics) -> Res<()> {
        diagnostics
            .into_iter()
            .try_for_each(|(level, message, file, line)| self.raise_at(level, Str::new(message), file.into(), line))
    }

    fn linked_before(
        &mut self,
        decl: &'static ClassDecl,
        bases: &[&'static Class],
        is_early: bool,
    ) -> Res<Option<(&'static Class, Diagnostics)>> {
        let mut tried = 0;
        for is_afresh in [false, true] {
            let ways = self.noted_links(decl, is_afresh);
            for way in ways.iter().skip(tried).filter(|way| way.bases == bases) {
                self.names.linking.push(way.class);
                let holds = way.consulted.iter().try_fold(true, |holds, &(name, class)| {
                    Ok(holds && self.class_for_variance(name, !is_early)? == Some(class))
                });
                self.names.linking.pop();
                if holds? {
                    return Ok(Some((way.class, way.diagnostics.clone())));
                }
            }
            tried = ways.len();
        }
        Ok(None)
    }

    fn link_afresh(&mut self, request: Request, bases: Vec<&'static Class>, is_early: bool) -> Res<Option<Linked>> {
        let (decl, depth) = (request.decl, self.names.linking.len());
        let mut linker =
            Linker { vm: self, decl, is_early, consulted: Vec::new(), diagnostics: Vec::new(), is_repeatable: true };
        let outcome = hathi_linker::link(&mut linker, request);
        let Linker { consulted, diagnostics, is_repeatable, .. } = linker;
        self.names.linking.truncate(depth);
        let class = match outcome {
            Ok(class) => class,
            Err(LinkError::Unresolved { .. }) if is_early => return Ok(None),
            Err(LinkError::Fatal { message, file, line } | LinkError::Unresolved { message, file, line }) => {
                self.raise_all(diagnostics)?;
                return Err(self.fatal_at(message, file, line));
            }
            Err(LinkError::Environment(unwind)) => return Err(unwind),
        };
        let linked = Linked { class, bases, consulted, diagnostics };
        if !is_repeatable {
            return Ok(Some(linked));
        }
        // Of two threads that linked it at once, the first wins, so that both run the same code.
        let mut ways = self.image.linked.entry(address(decl)).or_default();
        let earlier = ways.iter().find(|way| way.bases == linked.bases && way.consulted.is_empty()).cloned();
        if earlier.is_none() {
            ways.push(linked.clone());
        }
        Ok(earlier.or(Some(linked)))
    }

    fn class_for_variance(&mut self, name: Symbol, autoloads: bool) -> Res<Option<&'static Class>> {
        match self.names.linking.iter().copied().find(|class| class.name.key == name.key) {
            None if autoloads => self.load_class(&name.name),
            linking => Ok(linking.or_else(|| self.class_with_key(name.key))),
        }
    }
}

fn declared_at(source: &Source) -> String {
    if source.file.is_empty() {
        String::new()
    } else {
        format!(" (previously declared in {}:{})", source.file, source.line)
    }
}

struct Linker<'a> {
    vm: &'a mut Vm,
    decl: &'static ClassDecl,
    is_early: bool,
    consulted: Vec<(Symbol, &'static Class)>,
    diagnostics: Diagnostics,
    /// It evaluated nothing, so another request may reuse the result.
    is_repeatable: bool,
}

impl Linker<'_> {
    fn consult(&mut self, name: Symbol, autoloads: bool) -> Res<Option<&'static Class>> {
        let class = self.vm.class_for_variance(name, autoloads)?;
        let entry =
            class.filter(|class| !class.is_builtin && name.key != self.decl.name.key).map(|class| (name, class));
        self.consulted.extend(entry.filter(|entry| !self.consulted.contains(entry)));
        Ok(class)
    }

    fn evaluate(&mut self, initializer: &'static Initializer, scope: &'static Class) -> Res {
        self.is_repeatable &= matches!(initializer, Initializer::Literal(_));
        self.vm.evaluate(initializer, Some(scope))
    }
}

impl Environment for Linker<'_> {
    type Error = Unwind;

    fn arena(&self) -> &Arena {
        self.vm.image.arena()
    }

    fn find_class(&mut self, name: Symbol) -> Res<Option<&'static Class>> {
        self.consult(name, !self.is_early).or_else(|unwind| {
            let exception = self.vm.catch(unwind)?;
            let (shown, decl) = (self.vm.to_str(&Value::from(exception))?, self.decl);
            let message =
                format_args!("During inheritance of {}, while autoloading {name}: Uncaught {shown}", decl.name);
            Err(self.vm.fatal_at(message, decl.source.file, decl.source.line))
        })
    }

    fn loaded_class(&mut self, name: Symbol) -> Option<&'static Class> {
        self.consult(name, false).ok().flatten()
    }

    fn pending_declaration(&mut self, name: Symbol) -> Option<&'static ClassDecl> {
        self.vm.names.awaiting_bases.iter().copied().find(|decl| decl.name.key == name.key)
    }

    fn builtin_class(&mut self, key: &str) -> &'static Class {
        self.vm.builtin_class(key)
    }

    fn announce(&mut self, class: &'static Class) {
        self.vm.names.linking.push(class);
    }

    fn function(
        &mut self,
        code: &'static OpArray,
        scope: &'static Class,
        name: Symbol,
        modifiers: Modifiers,
    ) -> &'static Function {
        self.vm.image.method(code, Some(scope), name, modifiers)
    }

    fn enum_methods(&mut self, class: &'static Class) -> Vec<&'static Function> {
        image::enum_methods(self.vm.image, class)
    }

    fn is_tentative(&self, function: &Function) -> bool {
        image::is_tentative(function)
    }

    fn same_value(&mut self, scope: &'static Class, a: &'static Initializer, b: &'static Initializer) -> Res<bool> {
        let (a, b) = (self.evaluate(a, scope)?, self.evaluate(b, scope)?);
        self.vm.identical(&a, &b)
    }

    fn text_value(&mut self, scope: &'static Class, value: &'static Initializer) -> Res<Option<String>> {
        let value = self.evaluate(value, scope)?;
        (!value.is_null()).then(|| self.vm.to_str(&value).map(|text| text.to_string())).transpose()
    }

    fn diagnose(&mut self, level: Level, message: String, file: Name, line: u32) -> Res<()> {
        self.diagnostics.push((level, message, file, line));
        Ok(())
    }
}
