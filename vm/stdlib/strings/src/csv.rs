//! Reading comma-separated values.

use crate::is_space;
use hathi_runtime::prelude::*;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    pub enclosure: u8,
    /// It keeps the next byte from ending a field, and stays in the field itself.
    pub escape: Option<u8>,
}

fn without_line_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).or(line.strip_suffix(b"\r")).unwrap_or(line)
}

impl Dialect {
    /// From the running function's arguments, of which the separator is number `position`. `escape` is `None` if it was
    /// not passed.
    pub fn new(vm: &mut Vm, position: usize, separator: &[u8], enclosure: &[u8], escape: Option<&[u8]>) -> Res<Self> {
        let (&[separator], &[enclosure]) = (separator, enclosure) else {
            return Err(vm.value_error(position + usize::from(separator.len() == 1), "must be a single character"));
        };
        let escape = match escape {
            Some([_, _, ..]) => return Err(vm.value_error(position + 2, "must be empty or a single character")),
            Some(escape) => escape.first().copied(),
            None => {
                vm.complain(
                    Level::Deprecated,
                    "the $escape parameter must be provided as its default value will change",
                )?;
                Some(b'\\')
            }
        };
        Ok(Self { separator, enclosure, escape })
    }

    /// The fields of the record that starts with `line`. While a quoted field is open, `next_line` is asked for more.
    pub fn parse(self, mut line: Str, mut next_line: impl FnMut() -> Res<Option<Str>>) -> Res<Array> {
        if without_line_end(&line).is_empty() {
            return Ok(Array::from_iter([()]));
        }
        let (mut fields, mut at) = (Array::new(), 0);
        loop {
            let rest = &without_line_end(&line)[at..];
            let spaces = rest.iter().take_while(|&&byte| byte != self.separator && is_space(byte)).count();
            let mut quoted = None;
            if rest.get(spaces) == Some(&self.enclosure) {
                let field = quoted.insert(Str::default());
                at += spaces + 1;
                loop {
                    let text = without_line_end(&line);
                    if let Some(length) = self.read_quoted(&text[at..], field) {
                        at += length;
                        break;
                    }
                    field.push(&line[text.len()..]);
                    (line, at) = (next_line()?.unwrap_or_default(), 0);
                    if line.is_empty() {
                        break;
                    }
                }
            }
            let (tail, after) = crate::url::split_at_byte(&without_line_end(&line)[at..], self.separator);
            fields.push(match quoted {
                Some(field) if tail.is_empty() => field,
                Some(field) => Str::concat(&[&field, tail]),
                None => Str::new(without_line_end(tail)),
            });
            if after.is_none() {
                return Ok(fields);
            }
            at += tail.len() + 1;
        }
    }

    /// Adds to a quoted field, and tells how far it reaches if it is closed in this text.
    fn read_quoted(self, text: &[u8], field: &mut Str) -> Option<usize> {
        let mut at = 0;
        while let Some(found) = memchr::memchr2(self.enclosure, self.escape.unwrap_or(self.enclosure), &text[at..]) {
            field.push(&text[at..at + found]);
            at += found;
            let end = text.len().min(at + 2);
            match text[at..end] {
                [first, ..] if first != self.enclosure => field.push(&text[at..end]),
                [_, second] if second == self.enclosure => field.push_byte(second),
                _ => return Some(at + 1),
            }
            at = end;
        }
        field.push(&text[at..]);
        None
    }
}

#[php(
    "str_getcsv(string $string, string $separator = \",\", string $enclosure = \"\\\"\", \
    string $escape = \"\\\\\"): array",
    pure
)]
fn str_getcsv(vm: &mut Vm, call: &Call, line: &Str, separator: &[u8], enclosure: &[u8], escape: &[u8]) -> Res<Array> {
    let escape = Some(escape).filter(|_| call.arguments.len() > 3);
    Dialect::new(vm, 2, separator, enclosure, escape)?.parse(line.clone(), || Ok(None))
}
