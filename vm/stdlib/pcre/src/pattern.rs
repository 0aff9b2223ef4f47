//! Reading delimited patterns, and keeping them compiled.

use crate::engine::{Context, Regex, Subject};
use foldhash::HashMap;
use hathi_runtime::prelude::*;
use hathi_runtime::vm::{parse_flag, parse_quantity};
use pcre2_sys::*;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// A cache that has grown to this starts over.
const MAX_CACHED: usize = 4096;
const RECENT: usize = 128;

pub struct Pattern {
    pub regex: Rc<Regex>,
    /// By group. Empty if no group has a name.
    pub names: Vec<Option<Str>>,
}

impl Pattern {
    pub fn new(regex: Rc<Regex>) -> Self {
        let mut names = Vec::new();
        for (group, name) in regex.names() {
            names.resize(regex.groups, None);
            names[group] = Some(Str::new(name));
        }
        Self { regex, names }
    }
}

/// A pattern and the string that it was made from.
type Sourced = (Str, Rc<Pattern>);

/// What later requests reuse.
#[derive(Default)]
struct Lasting {
    context: Rc<Context>,
    /// Without and with native code.
    regexes: [HashMap<Box<[u8]>, Rc<Regex>>; 2],
}

pub struct State {
    pub context: Rc<Context>,
    pub last_error: Cell<i64>,
    uses_jit: Cell<bool>,
    /// By the hash that their source string already carries.
    patterns: RefCell<HashMap<u32, Sourced>>,
    /// Some of those, by the hash's low bits. Each has the very string that it was last asked for with, so a hit compares no bytes.
    recent: RefCell<[Option<Sourced>; RECENT]>,
    /// The last long subject that was checked for UTF-8, since tokenizers match one many times.
    pub last_checked: RefCell<Option<Subject>>,
}

impl State {
    #[inline]
    pub fn of(vm: &mut Vm) -> Rc<Self> {
        vm.local::<Option<Rc<Self>>>().clone().unwrap_or_else(|| Self::start(vm))
    }

    #[cold]
    fn start(vm: &mut Vm) -> Rc<Self> {
        let context = vm.persistent::<Lasting>().context.clone();
        context.supervised.replace(vm.is_supervised().then(|| vm.interrupter()));
        context.set_backtrack_limit(1_000_000);
        context.set_recursion_limit(100_000);
        let (last_error, patterns, last_checked) = Default::default();
        let recent = RefCell::new([const { None }; RECENT]);
        let state = Rc::new(Self { context, last_error, uses_jit: true.into(), patterns, recent, last_checked });
        vm.local::<Option<Rc<Self>>>().insert(state).clone()
    }

    /// Warns and gives `None` if the pattern is invalid.
    #[inline(always)]
    pub fn pattern(&self, vm: &mut Vm, source: &Str) -> Res<Option<Rc<Pattern>>> {
        let slot = source.key_hash() as usize % RECENT;
        if let Some((_, pattern)) = self.recent.borrow()[slot].as_ref().filter(|known| known.0.is(source)) {
            return Ok(Some(pattern.clone()));
        }
        self.make_recent(vm, source, slot)
    }

    #[inline(never)]
    fn make_recent(&self, vm: &mut Vm, source: &Str, slot: usize) -> Res<Option<Rc<Pattern>>> {
        let known = self
            .patterns
            .borrow()
            .get(&source.key_hash())
            .filter(|known| known.0 == *source)
            .map(|known| known.1.clone());
        let pattern = if known.is_some() { known } else { self.load(vm, source)? };
        self.recent.borrow_mut()[slot] = pattern.clone().map(|pattern| (source.clone(), pattern));
        Ok(pattern)
    }

    #[cold]
    fn load(&self, vm: &mut Vm, source: &Str) -> Res<Option<Rc<Pattern>>> {
        let regexes = &mut vm.persistent::<Lasting>().regexes[usize::from(self.uses_jit.get())];
        let regex = match regexes.get(source.bytes()).cloned().map_or_else(|| compile(source, self.uses_jit.get()), Ok)
        {
            Ok(regex) => regex,
            Err(problem) => {
                self.last_error.set(crate::PREG_INTERNAL_ERROR);
                return vm.complain(Level::Warning, problem).map(|()| None);
            }
        };
        let (pattern, mut patterns) = (Rc::new(Pattern::new(regex.clone())), self.patterns.borrow_mut());
        if regexes.len() >= MAX_CACHED {
            regexes.clear();
            patterns.clear();
        }
        regexes.insert(source.bytes().into(), regex);
        patterns.insert(source.key_hash(), (source.clone(), pattern.clone()));
        Ok(Some(pattern))
    }
}

php_ini!("pcre.backtrack_limit" = Some("1000000"), |vm, value| {
    State::of(vm).context.set_backtrack_limit(parse_quantity(value) as u32);
    Ok(true)
});
php_ini!("pcre.recursion_limit" = Some("100000"), |vm, value| {
    State::of(vm).context.set_recursion_limit(parse_quantity(value) as u32);
    Ok(true)
});
php_ini!("pcre.jit" = Some("1"), |vm, value| {
    State::of(vm).uses_jit.set(parse_flag(value));
    Ok(true)
});

/// The expression between the delimiters, and the modifiers.
fn split(source: &[u8]) -> Result<(&[u8], &[u8]), String> {
    let source = &source[source.iter().take_while(|&&byte| hathi_strings::is_space(byte)).count()..];
    let (&open, rest) = source.split_first().ok_or("Empty regular expression")?;
    if open.is_ascii_alphanumeric() || open == b'\\' || open == 0 {
        return Err("Delimiter must not be alphanumeric, backslash, or NUL byte".into());
    }
    let close = b"([{<".iter().position(|&bracket| bracket == open).map_or(open, |index| b")]}>"[index]);
    let (mut depth, mut bytes) = (0, rest.iter().enumerate());
    while let Some((at, &byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            _ if byte == close && depth == 0 => return Ok((&rest[..at], &rest[at + 1..])),
            _ => depth += i32::from(byte == open) - i32::from(byte == close),
        }
    }
    Err(format!("No ending {}delimiter '{}' found", if open == close { "" } else { "matching " }, char::from(close)))
}

fn compile(source: &[u8], wants_jit: bool) -> Result<Rc<Regex>, String> {
    let (expression, modifiers) = split(source)?;
    let (mut options, mut extra) = (0, 0);
    for &modifier in modifiers {
        match modifier {
            b'i' => options |= PCRE2_CASELESS,
            b'm' => options |= PCRE2_MULTILINE,
            b'n' => options |= PCRE2_NO_AUTO_CAPTURE,
            b's' => options |= PCRE2_DOTALL,
            b'x' => options |= PCRE2_EXTENDED,
            b'A' => options |= PCRE2_ANCHORED,
            b'D' => options |= PCRE2_DOLLAR_ENDONLY,
            b'U' => options |= PCRE2_UNGREEDY,
            b'J' => options |= PCRE2_DUPNAMES,
            b'u' => options |= PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C,
            b'r' => extra |= PCRE2_EXTRA_CASELESS_RESTRICT,
            b'S' | b'X' | b' ' | b'\n' | b'\r' => {}
            0 => return Err("NUL byte is not a valid modifier".into()),
            _ => return Err(format!("Unknown modifier '{}'", char::from(modifier))),
        }
    }
    let regex = Regex::new(expression, options, extra, wants_jit);
    regex.map(Rc::new).map_err(|(problem, offset)| {
        let problem =
            problem.replace(r"\C is disabled by the application", r"\C is incompatible with the 'u' modifier");
        format!("Compilation failed: {problem} at offset {offset}")
    })
}
