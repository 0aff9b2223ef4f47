//! Built-ins that a host declares for one image. They are checked at once, so that loading them later cannot fail.

use super::Image;
use crate::ClassHooks;
use crate::builtin::registry::{Builtin, BuiltinClass, BuiltinFlags, Run};
use foldhash::HashMap;
use hathi_frontend::{compile_builtin_class, compile_builtin_function};

#[derive(Default)]
pub(super) struct Declarations {
    /// By lower-case name, like the classes.
    pub functions: HashMap<&'static [u8], &'static Builtin>,
    pub classes: HashMap<&'static [u8], &'static BuiltinClass>,
    pub methods: Vec<&'static Builtin>,
}

impl Image {
    fn keep(&self, text: &str) -> &'static str {
        self.arena.alloc(text.to_owned())
    }

    fn host_builtin(&self, class: &str, key: &str, signature: &str, run: Run) -> &'static Builtin {
        let [class, name, signature] = [class, key, signature].map(|text| self.keep(text));
        self.arena.alloc(Builtin {
            class,
            name,
            signature,
            flags: BuiltinFlags::empty(),
            accepts: &[],
            origin: ("", 0),
            run,
        })
    }

    /// `key` is the function's name in lower case.
    pub fn declare_function(&mut self, key: &str, signature: &str, run: Run) -> Result<(), String> {
        let code = compile_builtin_function(&self.arena, signature)?;
        if code.name.key != key {
            return Err(format!("`{signature}` must begin with the function's name"));
        }
        if self.builtin_function(key.as_bytes()).is_some() {
            return Err(format!("Cannot redeclare function {}()", code.name));
        }
        let builtin = self.host_builtin("", key, signature, run);
        self.host.functions.insert(builtin.name.as_bytes(), builtin);
        Ok(())
    }

    /// Declares a final class. Each method comes with its name in lower case.
    pub fn declare_class<'a>(
        &mut self,
        name: &str,
        methods: impl Iterator<Item = (String, &'a str)>,
        run: Run,
    ) -> Result<(), String> {
        const HOST_MADE: ClassHooks =
            ClassHooks { refuses_new: Some("Only the host can make instances of this class"), ..ClassHooks::OPAQUE };
        let key = self.keep(&name.to_ascii_lowercase());
        let methods: Vec<_> = methods.map(|(name, signature)| self.host_builtin(key, &name, signature, run)).collect();
        let signatures: String = methods.iter().flat_map(|method| [method.signature, ";"]).collect();
        let decl = compile_builtin_class(&self.arena, &format!("final class {name} {{ {signatures} }}"))?;
        if decl.name.key != key || self.builtin_class(key.as_bytes()).is_some() {
            return Err(format!("Cannot declare class {name}"));
        }
        let has_constructor = methods.iter().any(|method| method.name == "__construct");
        let hooks = Some(if has_constructor { &ClassHooks::OPAQUE } else { &HOST_MADE });
        let source = self.keep(&format!("final class {name} {{}}"));
        self.host.classes.insert(key.as_bytes(), self.arena.alloc(BuiltinClass { source, hooks, module: "" }));
        self.host.methods.extend(methods);
        Ok(())
    }
}
