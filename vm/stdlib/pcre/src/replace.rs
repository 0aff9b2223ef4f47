//! Replacing matches.

use crate::pattern::State;
use crate::search::Search;
use crate::*;
use std::rc::Rc;

/// The group that `\1`, `$1` or `${1}` at the start of the text names, and the length of that.
#[inline]
fn back_reference(text: &[u8]) -> Option<(usize, usize)> {
    let is_braced = text.starts_with(b"${");
    let start = 1 + usize::from(is_braced);
    let digits = text[start..].iter().take(2).take_while(|byte| byte.is_ascii_digit());
    let (group, end) = digits.fold((0, start), |(group, end), digit| (group * 10 + usize::from(digit - b'0'), end + 1));
    (end > start && (!is_braced || text.get(end) == Some(&b'}'))).then_some((group, end + usize::from(is_braced)))
}

#[inline]
fn expand(out: &mut Str, mut template: &[u8], search: &Search, subject: &[u8]) {
    while let Some(at) = template.iter().position(|&byte| byte == b'\\' || byte == b'$') {
        out.push(&template[..at]);
        let rest = &template[at..];
        let (text, length) = match (rest, back_reference(rest)) {
            ([b'\\', b'\\' | b'$', ..], _) => (&rest[1..2], 2),
            (_, Some((group, length))) => (&subject[search.span(group).unwrap_or_default()], length),
            (_, None) => (&rest[..1], 1),
        };
        out.push(text);
        template = &rest[length..];
    }
    out.push(template);
}

#[derive(Clone, Copy)]
enum With<'a> {
    /// A string, or an array with one for each pattern.
    Template(&'a Value),
    Callback(&'a Callable, i64),
}

struct Replacer {
    state: Rc<State>,
    limit: usize,
    count: usize,
    /// Subjects without a match are dropped.
    filters: bool,
}

impl Replacer {
    fn new(vm: &mut Vm, limit: i64) -> Self {
        Self { state: State::of(vm), limit: limit as usize, count: 0, filters: false }
    }

    fn one_pattern(&mut self, vm: &mut Vm, pattern: &Str, with: With, subject: Str) -> Res<Option<Str>> {
        let Some(pattern) = self.state.pattern(vm, pattern)? else { return Ok(None) };
        self.state.last_error.set(PREG_NO_ERROR);
        let (mut search, mut out, mut copied) = (Search::new(&self.state, &pattern, &subject, 0), None, 0);
        let literal = if let With::Template(template) = with { template.as_str() } else { None };
        let literal = literal.filter(|text| text.len() <= 16 && !text.iter().any(|byte| b"\\$".contains(byte)));
        for _ in 0..self.limit {
            if !search.advance() {
                break;
            }
            let out = out.get_or_insert_with(|| Str::with_capacity(subject.len() + 16));
            out.push_slice(&subject, copied..search.whole().start.max(copied));
            (copied, self.count) = (search.whole().end, self.count + 1);
            match with {
                With::Template(_) if let Some(text) = literal => out.push_str(text),
                With::Template(template) => expand(out, template.as_str().map_or(b"", Str::bytes), &search, &subject),
                With::Callback(callback, flags) => {
                    let result = vm.call(callback, [search.captures(flags).into()])?;
                    vm.append(out, &result)?;
                }
            }
            vm.poll()?;
        }
        if let Some(out) = &mut out {
            out.push(&subject[copied..]);
        }
        Ok((!search.has_failed).then(|| out.unwrap_or(subject)))
    }

    fn one_subject(&mut self, vm: &mut Vm, patterns: &Value, with: With, mut subject: Str) -> Res<Option<Str>> {
        let before = self.count;
        if let Some(pattern) = patterns.as_str() {
            return Ok(self.one_pattern(vm, pattern, with, subject)?.filter(|_| !self.filters || self.count > before));
        }
        let mut templates =
            if let With::Template(templates) = with { templates.as_array().map(Array::values) } else { None };
        for pattern in patterns.as_array().into_iter().flat_map(Array::values) {
            let pattern = vm.to_str(&pattern)?;
            let own =
                templates.as_mut().map(|templates| vm.to_str(&templates.next().into()).map(Value::from)).transpose()?;
            let Some(next) = self.one_pattern(vm, &pattern, own.as_ref().map_or(with, With::Template), subject)? else {
                return Ok(None);
            };
            subject = next;
        }
        Ok(Some(subject).filter(|_| !self.filters || self.count > before))
    }

    fn run(&mut self, vm: &mut Vm, patterns: &Value, with: With, subject: &Value) -> Res {
        if matches!(with, With::Template(with) if with.as_array().is_some()) && patterns.as_array().is_none() {
            let problem = "must be of type array when argument #2 ($replacement) is an array, string given";
            return Err(vm.argument_error("TypeError", 1, problem));
        }
        let Some(subjects) = subject.as_array() else {
            return self
                .one_subject(vm, patterns, with, subject.as_str().cloned().unwrap_or_default())
                .map(Value::from);
        };
        let mut results = Array::new();
        for (key, subject) in subjects.iter() {
            let subject = vm.to_str(&subject)?;
            if let Some(result) = self.one_subject(vm, patterns, with, subject)? {
                results.set(key, result);
            }
        }
        Ok(results.into())
    }

    fn finish(self, vm: &mut Vm, result: Value, count: Option<&Ref>) -> Res {
        count.map(|count| vm.assign_ref(count, self.count)).transpose()?;
        Ok(result)
    }
}

#[php(
    "preg_replace(array|string $pattern, array|string $replacement, array|string $subject, int $limit = -1, \
    &$count = null): array|string|null",
    pure
)]
fn preg_replace(vm: &mut Vm, pattern: &Value, with: &Value, subject: &Value, limit: i64, count: Option<&Ref>) -> Res {
    let mut replacer = Replacer::new(vm, limit);
    let result = replacer.run(vm, pattern, With::Template(with), subject)?;
    replacer.finish(vm, result, count)
}

#[php(
    "preg_filter(array|string $pattern, array|string $replacement, array|string $subject, int $limit = -1, \
    &$count = null): array|string|null"
)]
fn preg_filter(vm: &mut Vm, pattern: &Value, with: &Value, subject: &Value, limit: i64, count: Option<&Ref>) -> Res {
    let mut replacer = Replacer { filters: true, ..Replacer::new(vm, limit) };
    let result = replacer.run(vm, pattern, With::Template(with), subject)?;
    replacer.finish(vm, result, count)
}

#[php(
    "preg_replace_callback(array|string $pattern, callable $callback, array|string $subject, int $limit = -1, \
    &$count = null, int $flags = 0): array|string|null"
)]
fn preg_replace_callback(
    vm: &mut Vm,
    pattern: &Value,
    callback: &Value,
    subject: &Value,
    limit: i64,
    count: Option<&Ref>,
    flags: i64,
) -> Res {
    let (callback, mut replacer) = (vm.callback(2, callback)?, Replacer::new(vm, limit));
    let result = replacer.run(vm, pattern, With::Callback(&callback, flags), subject)?;
    replacer.finish(vm, result, count)
}

#[php(
    "preg_replace_callback_array(array $pattern, array|string $subject, int $limit = -1, &$count = null, \
    int $flags = 0): array|string|null"
)]
fn preg_replace_callback_array(
    vm: &mut Vm,
    callbacks: &Array,
    subject: &Value,
    limit: i64,
    count: Option<&Ref>,
    flags: i64,
) -> Res {
    let (mut replacer, mut subject) = (Replacer::new(vm, limit), subject.clone());
    for (pattern, callback) in callbacks.iter() {
        let Key::Str(pattern) = pattern else {
            return Err(vm.argument_error("TypeError", 1, "must contain only string patterns as keys"));
        };
        let Ok(callback) = vm.resolve_callable(&callback)? else {
            return Err(vm.argument_error("TypeError", 1, "must contain only valid callbacks"));
        };
        subject = replacer.run(vm, &pattern.into(), With::Callback(&callback, flags), &subject)?;
        if subject.is_null() {
            return Ok(subject);
        }
    }
    replacer.finish(vm, subject, count)
}
