//! What `var_dump()`, `print_r()` and `var_export()` share: their text, and noticing recursion.

use hathi_runtime::prelude::*;

const FLUSH_BYTES: usize = 16 << 10;

/// The arrays and objects that are being shown. A `__debugInfo` that shows its own object finds it here.
#[derive(Default)]
struct Open(foldhash::HashSet<usize>);

pub struct Printer<'a> {
    pub vm: &'a mut Vm,
    pub text: Str,
    /// The text goes to the output as it grows, and before PHP runs.
    streams: bool,
}

impl<'a> Printer<'a> {
    pub fn to_text(vm: &'a mut Vm, print: impl FnOnce(&mut Self) -> Res<()>) -> Res<Str> {
        let mut printer = Self { vm, text: Str::with_capacity(48), streams: false };
        print(&mut printer).map(|()| printer.text)
    }

    pub fn to_output(vm: &'a mut Vm, print: impl FnOnce(&mut Self) -> Res<()>) -> Res<()> {
        let mut printer = Self { vm, text: Str::with_capacity(48), streams: true };
        print(&mut printer)?;
        printer.flush()
    }

    pub fn flush(&mut self) -> Res<()> {
        if self.streams && !self.text.is_empty() {
            self.vm.echo(&self.text)?;
            self.text.truncate(0);
        }
        Ok(())
    }

    pub fn put(&mut self, parts: &[&[u8]]) {
        parts.iter().for_each(|part| self.text.push(part));
    }

    pub fn indent(&mut self, width: usize) {
        self.text.pad(b' ', width);
    }

    /// Runs `print` for the array or object at an address. Gives false instead if that is already being shown.
    pub fn enter(&mut self, address: usize, print: impl FnOnce(&mut Self) -> Res<()>) -> Res<bool> {
        self.vm.check_stack()?;
        self.vm.poll()?;
        if self.text.len() > FLUSH_BYTES {
            self.flush()?;
        }
        if !self.vm.local::<Open>().0.insert(address) {
            return Ok(false);
        }
        let result = print(self);
        self.vm.local::<Open>().0.remove(&address);
        result.map(|()| true)
    }

    /// An object's properties as debugging shows them.
    pub fn debug_properties(&mut self, object: &Object) -> Res<Array> {
        self.flush()?;
        let Some(method) = object.class().method("__debuginfo") else {
            return self.vm.properties_for(object, Purpose::Debug);
        };
        let result = self.vm.call_on(method, object, []).map_err(|unwind| match self.vm.catch(unwind) {
            Ok(exception) => {
                self.vm.report_uncaught(&exception, Level::Warning).err().unwrap_or_else(|| self.bad_debug_info())
            }
            Err(unwind) => unwind,
        })?;
        if result.is_null() {
            let class = object.class();
            self.vm.deprecate(format_args!(
                "Returning null from {class}::__debugInfo() is deprecated, return an empty array instead"
            ))?;
            return Ok(Array::new());
        }
        result.into_array().ok_or_else(|| self.bad_debug_info())
    }

    fn bad_debug_info(&mut self) -> Unwind {
        self.vm.fatal("__debuginfo() must return an array")
    }
}

/// A name up to its first NUL byte, which hides the origin of an anonymous class.
pub fn visible_part(name: &[u8]) -> &[u8] {
    &name[..memchr::memchr(0, name).unwrap_or(name.len())]
}
