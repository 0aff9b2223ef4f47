//! Functions and classes that the host implements. They are built-ins of one engine, and all share one Rust entry.

mod class;

pub use class::{Class, Instance};

use crate::context::still_unwinding;
use crate::setup::HostState;
use crate::{Context, Error, ErrorKind, Result, Value};
use hathi_runtime::{Call, Image, Name, Res, Vm};
use std::any::TypeId;

/// Takes `$this`, which is null in a function or a static method, and the arguments.
type Body = Box<dyn for<'r> Fn(&mut Context<'r>, &Value<'r>, &[Value<'r>]) -> Result<Value<'r>> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Host {
    functions: Vec<String>,
    /// Each one's name, and the signatures of its methods.
    classes: Vec<(TypeId, String, Vec<String>)>,
    /// By the lower-case names of the class, which is empty for a function, and of the function.
    bodies: foldhash::HashMap<Vec<u8>, foldhash::HashMap<Vec<u8>, Body>>,
}

/// The name in a signature, in lower case.
fn key_of(signature: &str) -> String {
    let head = signature.split('(').next().unwrap_or_default().trim_end();
    head.rsplit(' ').next().unwrap_or_default().trim_start_matches('\\').to_ascii_lowercase()
}

impl Host {
    pub fn add_function(&mut self, signature: &str, body: Body) {
        self.functions.push(signature.into());
        self.bodies.entry(Vec::new()).or_default().insert(key_of(signature).into(), body);
    }

    pub fn add_class<T: 'static>(&mut self, class: Class<T>) {
        let (signatures, bodies): (Vec<_>, Vec<_>) = class.methods.into_iter().unzip();
        let keys = signatures.iter().map(|signature| key_of(signature).into());
        self.bodies.insert(key_of(&class.name).into(), keys.zip(bodies).collect());
        self.classes.push((TypeId::of::<T>(), class.name, signatures));
    }

    pub fn declare_in(&self, image: &mut Image) -> Result<()> {
        let misdeclared = |problem: String| Error::new(ErrorKind::Usage, problem);
        for signature in &self.functions {
            image.declare_function(&key_of(signature), signature, enter).map_err(misdeclared)?;
        }
        for (_, name, signatures) in &self.classes {
            let methods = signatures.iter().map(|signature| (key_of(signature), signature.as_str()));
            image.declare_class(name, methods, enter).map_err(misdeclared)?;
        }
        Ok(())
    }
}

fn enter(vm: &mut Vm, call: &Call) -> Res {
    let Call { function, this, arguments, .. } = *call;
    let engine = vm.local::<HostState>().engine.clone().expect("every request has its engine");
    let class = function.scope.map_or(&[][..], |class| Name::bytes(class.name.key));
    let body = &engine.0.config.host.bodies[class][function.name.key.bytes()];
    if function.takes_refs {
        return Err(vm.error(format_args!("Host function {function}() cannot take arguments by reference")));
    }
    let count = arguments.len().max(function.code.fixed_params().len());
    let arguments: Vec<_> = (0..count).map(|index| Value::new(call.argument(index).clone())).collect();
    let this = Value::new(this.as_object().into());
    vm.shielded(|vm| {
        vm.poll()?;
        let result = body(&mut Context::new(vm), &this, &arguments).map(|result| result.raw);
        still_unwinding(vm)?;
        result.map_err(|error| error.throw(vm))
    })
}
