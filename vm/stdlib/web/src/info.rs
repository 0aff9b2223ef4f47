//! `phpinfo()`. It is plain text on the command line, and the same text escaped in a page.

use hathi_runtime::builtin::registry;
use hathi_runtime::prelude::*;

php_constants! {
    INFO_GENERAL: i64 = 1;
    INFO_CREDITS: i64 = 2;
    INFO_CONFIGURATION: i64 = 4;
    INFO_MODULES: i64 = 8;
    INFO_ENVIRONMENT: i64 = 16;
    INFO_VARIABLES: i64 = 32;
    INFO_LICENSE: i64 = 64;
    INFO_ALL: i64 = 0xffff_ffff;
}

#[derive(Default)]
struct Report(Str);

impl Report {
    fn row(&mut self, cells: &[&[u8]]) {
        self.0.push(&cells.join(&b" => "[..]));
        self.0.push_byte(b'\n');
    }

    fn heading(&mut self, title: &str) {
        self.0.push(format!("\n{title}\n\n").as_bytes());
    }

    fn settings(&mut self, vm: &Vm, extension: &str) {
        let mut settings: Vec<_> = registry::SETTINGS.iter().collect();
        settings.retain(|setting| registry::extension_of(setting.module) == extension);
        settings.sort_by_key(|setting| setting.name);
        self.heading(extension);
        if !settings.is_empty() {
            self.row(&[b"Directive", b"Local Value", b"Master Value"]);
        }
        for setting in settings {
            let shown =
                |value: Option<Str>| value.filter(|value| !value.is_empty()).unwrap_or_else(|| Str::new("no value"));
            self.row(&[setting.name.as_bytes(), &shown(vm.ini(setting.name)), &shown(vm.initial_ini(setting))]);
        }
    }
}

fn constant(vm: &mut Vm, name: &str) -> Str {
    vm.find_constant(name.as_bytes()).and_then(|found| found.0.into_str()).unwrap_or_default()
}

#[php("phpinfo(int $flags = INFO_ALL): true")]
fn phpinfo(vm: &mut Vm, flags: i64) -> Res<bool> {
    let mut report = Report::default();
    report.row(&[b"phpinfo()"]);
    if flags & INFO_GENERAL != 0 {
        report.row(&[b"PHP Version", &constant(vm, "PHP_VERSION")]);
        report.row(&[]);
        report.row(&[b"Engine", concat!("Hathi ", env!("CARGO_PKG_VERSION")).as_bytes()]);
        report.row(&[b"System", &vm.call_function("php_uname", [])?.into_str().unwrap_or_default()]);
        report.row(&[b"Server API", &constant(vm, "PHP_SAPI")]);
        let file = vm.configured_ini(b"cfg_file_path").unwrap_or_else(|| Str::new("(none)"));
        report.row(&[b"Loaded Configuration File", &file]);
        for (title, list) in [("PHP Streams", "stream_get_wrappers"), ("Stream Filters", "stream_get_filters")] {
            let names = vm.call_function(list, [])?;
            let names = vm.call_function("implode", [", ".into(), names])?.into_str().unwrap_or_default();
            report.row(&[format!("Registered {title}").as_bytes(), &names]);
        }
    }
    for extension in registry::extensions() {
        if flags & INFO_MODULES != 0 || extension == "Core" && flags & INFO_CONFIGURATION != 0 {
            report.settings(vm, extension);
        }
    }
    if flags & INFO_ENVIRONMENT != 0 {
        report.heading("Environment");
        report.row(&[b"Variable", b"Value"]);
        vm.environment().iter().for_each(|(name, value)| report.row(&[name, value]));
    }
    if flags & INFO_VARIABLES != 0 {
        report.heading("PHP Variables");
        report.row(&[b"Variable", b"Value"]);
        for name in ["_REQUEST", "_GET", "_POST", "_FILES", "_COOKIE", "_SERVER", "_ENV"] {
            let variables = vm.global(&Str::new(name)).plain().as_array().cloned().unwrap_or_default();
            for (key, value) in variables.iter() {
                let shown = vm.call_function("print_r", [value.owned(), true.into()])?.into_str().unwrap_or_default();
                report.row(&[format!("${name}['{key}']").as_bytes(), &shown]);
            }
        }
    }
    if flags & INFO_LICENSE != 0 {
        report.heading("License");
        report.row(&[env!("CARGO_PKG_LICENSE").as_bytes()]);
    }
    if vm.local::<crate::globals::Incoming>().0.is_some() {
        let escaped = vm.call_function("htmlspecialchars", [report.0.into()])?.into_str().unwrap_or_default();
        report.0 = Str::concat(&[b"<!doctype html>\n<title>phpinfo()</title>\n<pre>", &escaped, b"</pre>\n"]);
    }
    vm.echo(&report.0).map(|()| true)
}
