//! `serialize()`.

use super::unserialize_object::{INCOMPLETE_NAME, incomplete_name};
use hathi_runtime::number::write_float;
use hathi_runtime::ops::mangle;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::ClassKind;

/// The numbering of values, by which later ones refer to earlier ones.
#[derive(Default)]
struct Numbering {
    count: i64,
    /// By address. Each value is kept, so that its address is not used again. `None` marks one written as null.
    seen: foldhash::HashMap<usize, (Option<i64>, Value)>,
}

/// Holds the numbering while `Serializable::serialize()` runs, since what that serialises goes on with it.
#[derive(Default)]
struct Lent(Option<Numbering>);

/// Writes one or more values that may refer to each other.
pub struct Serializer {
    pub out: Str,
    numbering: Numbering,
}

#[php("serialize(mixed $value): string")]
pub fn serialize_value(vm: &mut Vm, value: &Value) -> Res<Str> {
    Serializer::run(vm, |vm, serializer| serializer.value(vm, value))
}

impl Serializer {
    pub fn run(vm: &mut Vm, write: impl FnOnce(&mut Vm, &mut Self) -> Res<()>) -> Res<Str> {
        let lent = vm.local::<Lent>().0.take();
        let is_nested = lent.is_some();
        let mut serializer = Self { out: Str::with_capacity(64), numbering: lent.unwrap_or_default() };
        let result = write(vm, &mut serializer);
        vm.local::<Lent>().0 = is_nested.then_some(serializer.numbering);
        result.map(|()| serializer.out)
    }

    #[inline(always)]
    fn number(&mut self, prefix: &[u8], number: i64, suffix: &[u8]) {
        self.out.push(prefix);
        match number {
            0..=9 => self.out.push_byte(b'0' + number as u8),
            _ => self.out.push_int(number),
        }
        self.out.push(suffix);
    }

    fn quoted(&mut self, prefix: &[u8], text: &[u8], suffix: &[u8]) {
        self.number(prefix, text.len() as i64, b":\"");
        self.out.push(text);
        self.out.push(suffix);
    }

    /// Numbers a value. If it was written before, it writes a reference to it and gives true.
    fn refer_back(&mut self, value: &Value) -> bool {
        self.numbering.count += 1;
        let is_ref = value.tag() == Tag::Ref && value.refcount() > 1;
        let address = match (value.plain().as_object(), value.as_reference()) {
            (Some(object), _) => object.address(),
            (_, Some(reference)) if is_ref => reference.address(),
            _ => return false,
        };
        match self.numbering.seen.get(&address) {
            None => return self.numbering.seen.insert(address, (Some(self.numbering.count), value.clone())).is_some(),
            Some((None, _)) => self.out.push(b"N;"),
            Some(&(Some(number), _)) => {
                self.numbering.count -= i64::from(is_ref);
                self.number(if is_ref { b"R:" } else { b"r:" }, number, b";");
            }
        }
        true
    }

    pub fn value(&mut self, vm: &mut Vm, value: &Value) -> Res<()> {
        if self.refer_back(value) {
            return Ok(());
        }
        match value.plain().view() {
            View::Null | View::Ref(_) => self.out.push(b"N;"),
            View::Bool(value) => self.out.push(if value { b"b:1;" } else { b"b:0;" }),
            View::Int(value) => self.number(b"i:", value, b";"),
            View::Float(value) => {
                self.out.push(b"d:");
                write_float(&mut self.out, value, vm.settings.serialize_precision);
                self.out.push_byte(b';');
            }
            View::Str(text) => vm.reserve(text.len()).map(|()| self.quoted(b"s:", text, b"\";"))?,
            View::Resource(_) => self.out.push(b"i:0;"),
            View::Array(array) => {
                self.out.push(b"a:");
                self.entries(vm, &array.clone())?;
            }
            View::Object(object) => self.object(vm, &object.clone())?,
        }
        Ok(())
    }

    fn entries(&mut self, vm: &mut Vm, entries: &Array) -> Res<()> {
        vm.check_stack()?;
        vm.poll()?;
        self.number(b"", entries.len() as i64, b":{");
        for (key, value) in entries.iter_with_refs() {
            match key {
                Key::Int(index) => self.number(b"i:", index, b";"),
                Key::Str(name) => self.quoted(b"s:", name, b"\";"),
            }
            self.value(vm, &value)?;
        }
        self.out.push_byte(b'}');
        Ok(())
    }

    fn object(&mut self, vm: &mut Vm, object: &Object) -> Res<()> {
        let class = object.class();
        if class.flags.contains(ClassFlags::NOT_SERIALIZABLE) {
            return Err(vm.throw("Exception", format_args!("Serialization of '{class}' is not allowed")));
        }
        if class.kind() == ClassKind::Enum {
            let case = object.slots()[0].as_str().cloned().unwrap_or_default();
            self.quoted(b"E:", &Str::concat(&[&class.name.name, b":", &case]), b"\";");
            return Ok(());
        }
        let original_name = incomplete_name(object);
        let properties = if let Some(method) = class.method("__serialize") {
            let data = vm.call_on(method, object, [])?.into_array();
            data.ok_or_else(|| vm.type_error(format_args!("{class}::__serialize() must return an array")))?
        } else if class.is_a_builtin("serializable") {
            return self.custom(vm, object);
        } else if let Some(method) = class.method("__sleep") {
            let Some(names) = vm.call_on(method, object, [])?.into_array() else {
                self.out.push(b"N;");
                return bad_sleep(vm, class);
            };
            named_properties(vm, object, &names)?
        } else {
            let mut properties = vm.properties_for(object, Purpose::Serialize)?;
            original_name.as_ref().and_then(|_| properties.remove(INCOMPLETE_NAME));
            properties
        };
        self.quoted(b"O:", &original_name.unwrap_or_else(|| class.name.name.into()), b"\":");
        self.entries(vm, &properties)
    }

    fn custom(&mut self, vm: &mut Vm, object: &Object) -> Res<()> {
        let class = object.class();
        vm.local::<Lent>().0 = Some(std::mem::take(&mut self.numbering));
        let data = vm.call_method(object, "serialize", []);
        self.numbering = vm.local::<Lent>().0.take().unwrap_or_default();
        match data?.view() {
            View::Str(data) => {
                self.quoted(b"C:", &class.name.name, b"\":");
                self.number(b"", data.len() as i64, b":{");
                self.out.push(data);
                self.out.push_byte(b'}');
            }
            View::Null => {
                self.numbering.seen.insert(object.address(), (None, object.into()));
                self.out.push(b"N;");
            }
            _ => return Err(vm.throw("Exception", format_args!("{class}::serialize() must return a string or NULL"))),
        }
        Ok(())
    }
}

fn bad_sleep(vm: &mut Vm, class: &Class) -> Res<()> {
    let expected = "an array only containing the names of instance-variables to serialize";
    vm.complain(Level::Warning, format_args!("{class}::__sleep() should return {expected}"))
}

/// The properties that `__sleep()` names.
fn named_properties(vm: &mut Vm, object: &Object, names: &Array) -> Res<Array> {
    let (class, all) = (object.class(), vm.properties_for(object, Purpose::Serialize)?);
    let mut chosen = Array::new();
    for name in names.values() {
        if name.tag() != Tag::Str {
            bad_sleep(vm, class)?;
        }
        let name = vm.to_str(&name.owned())?;
        let spellings =
            [name.clone(), Str::concat(&[b"\0", &class.name.name, b"\0", &name]), Str::concat(&[b"\0*\0", &name])];
        match spellings.iter().map(Key::Str).find_map(|key| Some((key, all.get_with_ref(key)?))) {
            Some((key, _)) if chosen.contains(key) => {
                vm.complain(Level::Warning, format_args!("\"{name}\" is returned from __sleep() multiple times"))?;
            }
            Some((key, value)) => chosen.set(key, value),
            None if class
                .slots
                .iter()
                .any(|property| property.ty().is_some() && spellings.contains(&mangle(property))) => {}
            None => vm.complain(
                Level::Warning,
                format_args!("\"{name}\" returned as member variable from __sleep() but does not exist"),
            )?,
        }
    }
    Ok(chosen)
}
