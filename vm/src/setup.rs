//! What is put in place before a request runs any PHP.

use crate::engine::Settings;
use crate::{Engine, Grants, Limits};
use hathi_runtime::{Res, Str, Vm};
use hathi_web::Globals;
use std::any::Any;
use std::path::PathBuf;

#[derive(Default)]
pub(crate) enum Interface {
    #[default]
    Embedded,
    CommandLine(Vec<Vec<u8>>),
    Web(Box<http::Request<Vec<u8>>>, hathi_web::OnHead),
}

#[derive(Default)]
pub(crate) struct Setup {
    pub limits: Limits,
    pub grants: Option<Grants>,
    pub settings: Settings,
    pub directory: Option<PathBuf>,
    pub data: Vec<Box<dyn Any>>,
    pub is_cancellable: bool,
    pub is_unbuffered: bool,
    pub interface: Interface,
    pub sapi: Option<&'static str>,
    pub server_variables: Settings,
}

/// What host functions find through the VM.
#[derive(Default)]
pub(crate) struct HostState {
    pub engine: Option<Engine>,
    pub data: Vec<Box<dyn Any>>,
}

impl Setup {
    pub fn apply(self, vm: &mut Vm, engine: &Engine) -> Res<()> {
        let config = &engine.0.config;
        *vm.local() = HostState { engine: Some(engine.clone()), data: self.data };
        vm.set_grants(self.grants.unwrap_or_else(|| config.grants.clone()));
        vm.output.flushes_each_write = self.is_unbuffered;
        let (mut arguments, mut request) = (None, None);
        match self.interface {
            Interface::Embedded => {}
            Interface::CommandLine(list) => arguments = Some(list),
            Interface::Web(incoming, on_head) => {
                hathi_web::start_response(vm, &incoming, on_head);
                request = Some(*incoming);
            }
        }
        if let Some(directory) = self.directory {
            let absolute = std::path::absolute(directory).map_err(|error| vm.fatal(error))?;
            vm.set_working_directory(absolute);
        }
        self.limits.time.map_or(Ok(()), |limit| vm.set_deadline(limit))?;
        if self.limits.time.is_some() || self.is_cancellable {
            vm.supervise();
        }
        let ceiling = self.limits.memory.map(|bytes| Str::from_int(bytes.try_into().unwrap_or(-1)));
        if let Some(ceiling) = &ceiling {
            vm.set_ini(b"memory_limit", ceiling.clone())?;
        }
        for (name, value) in config.settings.iter().chain(&self.settings) {
            vm.set_ini(name, Str::new(value))?;
        }
        if let Some(ceiling) = ceiling {
            vm.set_ini(b"max_memory_limit", ceiling)?;
        }
        let sapi = self.sapi.unwrap_or(if arguments.is_some() { "cli" } else { "embed" });
        Globals { sapi, arguments, request, server_variables: &self.server_variables }.define(vm)
    }
}
