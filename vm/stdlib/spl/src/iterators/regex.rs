//! `RegexIterator`, which filters by way of the `preg_*` functions.

use super::not_constructed;
use super::outer::{Kind, outer, start};
use hathi_runtime::prelude::*;
use std::cell::Cell;

const USE_KEY: i64 = 1;
const INVERT_MATCH: i64 = 2;
const MATCH: i64 = 0;
const GET_MATCH: i64 = 1;
const ALL_MATCHES: i64 = 2;
const SPLIT: i64 = 3;
const REPLACE: i64 = 4;

php_class!(
    "class RegexIterator extends FilterIterator {
        const int USE_KEY = 1; const int INVERT_MATCH = 2; const int MATCH = 0; const int GET_MATCH = 1;
        const int ALL_MATCHES = 2; const int SPLIT = 3; const int REPLACE = 4;
        public ?string $replacement = null;
    }"
);
php_class!("class RecursiveRegexIterator extends RegexIterator implements RecursiveIterator {}");

pub struct Regex {
    pattern: Str,
    mode: Cell<i64>,
    flags: Cell<i64>,
    preg_flags: Cell<i64>,
}

impl Regex {
    /// What follows the iterator in a call of the constructor.
    pub fn arguments(&self) -> [Value; 4] {
        [(&self.pattern).into(), self.mode.get().into(), self.flags.get().into(), self.preg_flags.get().into()]
    }
}

fn regex<'a>(vm: &mut Vm, this: &'a Object) -> Res<&'a Regex> {
    if let Kind::Regex(regex) = &outer(vm, this)?.kind { Ok(regex) } else { Err(not_constructed(vm)) }
}

fn checked_mode(vm: &mut Vm, position: usize, mode: i64) -> Res<i64> {
    let problem = "must be RegexIterator::MATCH, RegexIterator::GET_MATCH, RegexIterator::ALL_MATCHES, RegexIterator::SPLIT, or RegexIterator::REPLACE";
    if (MATCH..=REPLACE).contains(&mode) { Ok(mode) } else { Err(vm.value_error(position, problem)) }
}

#[php(
    "RegexIterator::__construct(Iterator $iterator, string $pattern, int $mode = RegexIterator::MATCH, int $flags = 0, int $pregFlags = 0)"
)]
#[php(
    "RecursiveRegexIterator::__construct(RecursiveIterator $iterator, string $pattern, int $mode = RecursiveRegexIterator::MATCH, int $flags = 0, int $pregFlags = 0)"
)]
fn construct(
    vm: &mut Vm,
    this: &Object,
    iterator: &Object,
    pattern: &Str,
    mode: i64,
    flags: i64,
    preg_flags: i64,
) -> Res<()> {
    let mode = checked_mode(vm, 3, mode)?.into();
    vm.throwing("InvalidArgumentException", |vm| vm.call_function("preg_match", [pattern.into(), "".into()]))?;
    let regex = Regex { pattern: pattern.clone(), mode, flags: flags.into(), preg_flags: preg_flags.into() };
    start(vm, this, Some(iterator), Kind::Regex(regex))
}

#[php("RegexIterator::accept(): bool", tentative)]
fn accept(vm: &mut Vm, this: &Object) -> Res<bool> {
    let (outer, regex) = (outer(vm, this)?, regex(vm, this)?);
    let uses_key = regex.flags.get() & USE_KEY != 0;
    let Some((mut key, mut value)) = outer.key_and_value().filter(|entry| uses_key || entry.1.as_array().is_none())
    else {
        return Ok(false);
    };
    let (pattern, subject) =
        (Value::from(&regex.pattern), Value::from(vm.to_str(if uses_key { &key } else { &value })?));
    let (out, preg_flags) = (Ref::new(Value::NULL), Value::from(regex.preg_flags.get()));
    let matches = match regex.mode.get() {
        mode @ (GET_MATCH | ALL_MATCHES) => {
            let function = if mode == GET_MATCH { "preg_match" } else { "preg_match_all" };
            let count = vm.call_function(function, [pattern, subject, (&out).into(), preg_flags])?;
            value = out.get();
            count.is_truthy()
        }
        SPLIT => {
            value = vm.call_function("preg_split", [pattern, subject, (-1).into(), preg_flags])?;
            value.as_array().is_some_and(|parts| parts.len() > 1)
        }
        REPLACE => {
            let replacement = vm.to_str(&this.slots()[0].plain().clone())?.into();
            let result =
                vm.call_function("preg_replace", [pattern, replacement, subject, (-1).into(), (&out).into()])?;
            *(if uses_key { &mut key } else { &mut value }) = result;
            out.get().is_truthy()
        }
        _ => vm.call_function("preg_match", [pattern, subject])?.is_truthy(),
    };
    outer.entry.replace(Some((key, value)));
    Ok(matches != (regex.flags.get() & INVERT_MATCH != 0))
}

#[php("RecursiveRegexIterator::accept(): bool", tentative)]
fn accept_recursive(vm: &mut Vm, this: &Object) -> Res<bool> {
    match super::outer::current(vm, this)?.and_then(Value::into_array) {
        Some(children) => Ok(!children.is_empty()),
        None => accept(vm, this),
    }
}

#[php("RegexIterator::getMode(): int", tentative)]
fn get_mode(vm: &mut Vm, this: &Object) -> Res<i64> {
    Ok(regex(vm, this)?.mode.get())
}

#[php("RegexIterator::setMode(int $mode): void", tentative)]
fn set_mode(vm: &mut Vm, this: &Object, mode: i64) -> Res<()> {
    let mode = checked_mode(vm, 1, mode)?;
    regex(vm, this).map(|regex| regex.mode.set(mode))
}

#[php("RegexIterator::getFlags(): int", tentative)]
fn get_flags(vm: &mut Vm, this: &Object) -> Res<i64> {
    Ok(regex(vm, this)?.flags.get())
}

#[php("RegexIterator::setFlags(int $flags): void", tentative)]
fn set_flags(vm: &mut Vm, this: &Object, flags: i64) -> Res<()> {
    regex(vm, this).map(|regex| regex.flags.set(flags))
}

#[php("RegexIterator::getPregFlags(): int", tentative)]
fn get_preg_flags(vm: &mut Vm, this: &Object) -> Res<i64> {
    Ok(regex(vm, this)?.preg_flags.get())
}

#[php("RegexIterator::setPregFlags(int $pregFlags): void", tentative)]
fn set_preg_flags(vm: &mut Vm, this: &Object, flags: i64) -> Res<()> {
    regex(vm, this).map(|regex| regex.preg_flags.set(flags))
}

#[php("RegexIterator::getRegex(): string", tentative)]
fn get_regex(vm: &mut Vm, this: &Object) -> Res<Str> {
    Ok(regex(vm, this)?.pattern.clone())
}
