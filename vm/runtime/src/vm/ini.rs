//! Ini settings. Those that the engine reads often are also kept parsed.

use super::{Res, Vm, parse_quantity};
use crate::builtin::registry;
use crate::heap::heap;
use crate::number::string_to_int;
use crate::{Str, php_ini};

pub struct Settings {
    pub precision: i64,
    pub serialize_precision: i64,
    pub display_errors: bool,
    pub log_errors: bool,
    pub exception_ignore_args: bool,
    pub assertions: i64,
    pub short_open_tag: bool,
    /// `max_memory_limit`, in bytes and as it was written.
    memory_ceiling: (usize, Str),
    changed: foldhash::HashMap<&'static str, Str>,
    /// For [`Vm::setting_named`]. Any change empties it.
    shortcuts: super::Shortcuts<Str>,
    /// What the host set before the script started, known settings or not.
    configured: foldhash::HashMap<Str, Str>,
    pub(super) disabled_functions: Vec<Str>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            precision: 14,
            serialize_precision: -1,
            display_errors: true,
            log_errors: false,
            exception_ignore_args: false,
            assertions: 1,
            short_open_tag: true,
            memory_ceiling: (usize::MAX, Str::default()),
            changed: Default::default(),
            shortcuts: Default::default(),
            configured: Default::default(),
            disabled_functions: Vec::new(),
        }
    }
}

impl Settings {
    /// No value means the default.
    fn change(&mut self, name: &'static str, value: Option<Str>) {
        self.shortcuts.clear();
        match value {
            Some(value) => self.changed.insert(name, value),
            None => self.changed.remove(name),
        };
    }
}

pub fn parse_flag(value: &[u8]) -> bool {
    [&b"on"[..], b"yes", b"true"].iter().any(|word| value.eq_ignore_ascii_case(word)) || string_to_int(value) != 0
}

fn store<T>(field: &mut T, value: T) -> Res<bool> {
    *field = value;
    Ok(true)
}

fn store_precision(field: &mut i64, value: &[u8]) -> Res<bool> {
    if string_to_int(value) < -1 { Ok(false) } else { store(field, string_to_int(value)) }
}

php_ini!("precision" = Some("14"), |vm, value| store_precision(&mut vm.settings.precision, value));
php_ini!("serialize_precision" = Some("-1"), |vm, value| store_precision(&mut vm.settings.serialize_precision, value));
php_ini!("display_errors" = Some("1"), |vm, value| store(&mut vm.settings.display_errors, parse_flag(value)));
php_ini!("log_errors" = Some("0"), |vm, value| store(&mut vm.settings.log_errors, parse_flag(value)));
php_ini!("error_reporting" = None, |vm, value| store(
    &mut vm.errors.reporting,
    if value.is_empty() { super::errors::ALL_LEVELS } else { string_to_int(value) }
));
php_ini!(fixed "short_open_tag" = Some("1"), |vm, value| store(&mut vm.settings.short_open_tag, parse_flag(value)));
php_ini!("zend.assertions" = Some("1"), |vm, value| {
    let mode = string_to_int(value);
    if !vm.frame.is_null() && mode != vm.settings.assertions && mode.min(vm.settings.assertions) < 0 {
        return vm.warn("zend.assertions may be completely enabled or disabled only in php.ini").map(|()| false);
    }
    crate::heap::heap().state.skips_assertions = mode != 1;
    store(&mut vm.settings.assertions, mode)
});
php_ini!(fixed "disable_functions" = Some(""), |vm, value| {
    crate::heap::heap().state.has_disabled_functions |= !value.is_empty();
    let mut names: Vec<_> = value.split(|byte| b", ".contains(byte)).filter(|name| !name.is_empty()).map(Str::new).collect();
    for name in names.extract_if(.., |name| matches!(name.bytes(), b"exit" | b"die")).collect::<Vec<_>>() {
        vm.warn(format_args!("Cannot disable function {name}()"))?;
    }
    store(&mut vm.settings.disabled_functions, names)
});
php_ini!("zend.exception_ignore_args" = Some("0"), |vm, value| {
    store(&mut vm.settings.exception_ignore_args, parse_flag(value))
});
php_ini!("zend.exception_string_param_max_len" = Some("15"), |_, value| Ok(
    (0..=1_000_000).contains(&string_to_int(value))
));
php_ini!("include_path" = Some(".:/usr/share/php"), |_, value| Ok(!value.is_empty()));
php_ini!("memory_limit" = Some("128M"), |vm, value| {
    let limit = usize::try_from(vm.ini_quantity("memory_limit", value)?).unwrap_or(usize::MAX);
    if limit > vm.memory_ceiling() {
        return vm.lower_memory_limit(limit).map(|()| true);
    }
    if limit < vm.memory_used() {
        let used = vm.memory_used();
        vm.warn(format_args!("Failed to set memory limit to {limit} bytes (Current memory usage is {used} bytes)"))?;
        return Ok(false);
    }
    vm.set_memory_limit(limit);
    Ok(true)
});
php_ini!(fixed "max_memory_limit" = Some("-1"), |vm, value| {
    vm.settings.memory_ceiling = (usize::try_from(parse_quantity(value)).unwrap_or(usize::MAX), Str::new(value));
    let asked = vm.configured_ini(b"memory_limit").and_then(|limit| parse_quantity(&limit).try_into().ok());
    if heap().limit > vm.memory_ceiling() {
        vm.lower_memory_limit(asked.unwrap_or(usize::MAX))?;
    }
    Ok(true)
});

impl Vm {
    /// `None` for an unknown setting, or one without a value.
    pub fn ini(&self, name: impl AsRef<[u8]>) -> Option<Str> {
        let setting = registry::setting(name.as_ref())?;
        self.settings.changed.get(setting.name).cloned().or_else(|| setting.default.map(Str::new))
    }

    /// As `ini_get()`: `None` only for an unknown setting.
    #[inline]
    pub fn setting_named(&mut self, name: &Str) -> Option<Str> {
        self.settings.shortcuts.get(name).or_else(|| {
            let setting = registry::setting(name)?;
            let changed = self.settings.changed.get(setting.name).cloned();
            let value = changed.unwrap_or_else(|| self.word(setting.default.unwrap_or_default()));
            self.settings.shortcuts.set(name, &value);
            Some(value)
        })
    }

    /// For a built-in that reads a setting on every call.
    #[inline]
    pub fn hot_setting(&mut self, name: &'static str) -> Option<Str> {
        let name = self.word(name);
        self.setting_named(&name)
    }

    /// Parses the new value of a setting that is a size, and warns if it is badly written.
    pub fn ini_quantity(&mut self, name: &str, value: &[u8]) -> Res<i64> {
        let (quantity, problem) = super::check_quantity(value);
        problem
            .map_or(Ok(()), |problem| self.warn(format_args!("Invalid \"{name}\" setting. {problem}")))
            .map(|()| quantity)
    }

    pub fn ini_flag(&self, name: &str) -> bool {
        self.ini(name).is_some_and(|value| parse_flag(&value))
    }

    /// The error level that no `@` has lowered.
    pub(crate) fn configured_reporting(&self) -> i64 {
        self.ini("error_reporting")
            .filter(|level| !level.is_empty())
            .map_or(super::errors::ALL_LEVELS, |level| string_to_int(&level))
    }

    pub fn configured_ini(&self, name: &[u8]) -> Option<Str> {
        self.settings.configured.get(name).cloned()
    }

    /// The value that the script started with.
    pub fn initial_ini(&self, setting: &registry::Setting) -> Option<Str> {
        self.configured_ini(setting.name.as_bytes()).or_else(|| setting.default.map(Str::new))
    }

    pub fn restore_ini(&mut self, name: &[u8]) -> Res<()> {
        let Some(setting) = registry::setting(name).filter(|setting| self.settings.changed.contains_key(setting.name))
        else {
            return Ok(());
        };
        match self.initial_ini(setting) {
            Some(value) => _ = self.set_ini(name, value)?,
            None => {
                (setting.apply)(self, b"")?;
                self.settings.change(setting.name, None);
            }
        }
        Ok(())
    }

    /// False if the setting is unknown or refuses the value. While no PHP runs, this configures the request.
    pub fn set_ini(&mut self, name: &[u8], value: Str) -> Res<bool> {
        let is_host = self.frame.is_null();
        if is_host {
            self.settings.configured.insert(Str::new(name), value.clone());
        }
        let Some(setting) = registry::setting(name).filter(|setting| is_host || !setting.is_fixed) else {
            return Ok(false);
        };
        let accepted = (setting.apply)(self, &value)?;
        if accepted {
            let is_capped =
                setting.name == "memory_limit" && heap().limit == self.memory_ceiling() && heap().limit < usize::MAX;
            let value = if is_capped { self.settings.memory_ceiling.1.clone() } else { value };
            self.settings.change(setting.name, Some(value));
        }
        Ok(accepted)
    }

    /// The most that a script may raise `memory_limit` to.
    pub fn memory_ceiling(&self) -> usize {
        self.settings.memory_ceiling.0
    }

    /// Sets `memory_limit` to its ceiling, when more was asked for.
    fn lower_memory_limit(&mut self, asked: usize) -> Res<()> {
        let (ceiling, text) = self.settings.memory_ceiling.clone();
        self.set_memory_limit(ceiling);
        self.settings.change("memory_limit", Some(text));
        if asked == usize::MAX {
            return Ok(());
        }
        self.warn(format_args!(
            "Failed to set memory_limit to {asked} bytes. Setting to max_memory_limit instead (currently: {ceiling} bytes)"
        ))
    }

    pub(super) fn set_memory_limit(&mut self, bytes: usize) {
        heap().limit = bytes;
        heap().collection.at_bytes = heap().collection.at_bytes.min(bytes / 2);
    }
}
