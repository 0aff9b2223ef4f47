//! The `mb_ereg` functions. They run on PCRE2, over the UTF-8 form of pattern and subject.

mod functions;
mod stepwise;
mod syntax;

use crate::codec::{Codec, QUESTION_MARK};
use crate::encoding::{Enc, Encoding};
use crate::settings::internal;
use hathi_pcre::engine::{Context, Regex, Subject};
use hathi_runtime::number::string_to_int;
use hathi_runtime::prelude::*;
use std::ops::Range;
use std::rc::Rc;
use syntax::Options;

const CACHED_PATTERNS: usize = 4096;
/// The setting counts returns to a choice, and PCRE2 counts every choice that it makes, which is several times more.
const STEPS_PER_RETRY: u32 = 4;

php_ini!("mbstring.regex_stack_limit" = Some("100000"));
php_ini!("mbstring.regex_retry_limit" = Some("1000000"));

#[derive(Default)]
struct State {
    encoding: Option<Enc>,
    options: Options,
    patterns: foldhash::HashMap<(Str, Options, &'static str), Rc<Regex>>,
    context: Rc<Context>,
}

fn current_encoding(vm: &mut Vm) -> Enc {
    vm.local::<State>().encoding.unwrap_or_else(|| internal(vm))
}

fn options_or_default(vm: &mut Vm, letters: Option<&[u8]>) -> Res<Options> {
    match letters {
        Some(letters) => Options::parse(vm, letters),
        None => Ok(vm.local::<State>().options),
    }
}

/// Whether a pattern in PCRE2's own syntax is found in a text, ignoring case.
pub fn is_found_in(pattern: &[u8], text: &Str) -> bool {
    let (context, subject) = (Context::default(), Subject::unchecked(text));
    let regex = Regex::new(pattern, pcre2_sys::PCRE2_CASELESS, 0, false);
    regex.is_ok_and(|regex| regex.exec(&context, &subject, 0, false).is_ok())
}

/// A text in the encoding for regular expressions, with its UTF-8 form. Offsets into that are called inner.
#[derive(Clone)]
struct Text {
    original: Str,
    utf8: Str,
    subject: Subject,
    /// The inner and the outer offset of each character and of the end. Empty where they are the same.
    offsets: Rc<[(usize, usize)]>,
}

impl Text {
    /// `None` if it is malformed.
    fn new(vm: &mut Vm, text: &Str) -> Option<Self> {
        let codec = current_encoding(vm).codec;
        if !codec.is_valid(text) {
            return None;
        }
        let (mut utf8, mut offsets) = (text.clone(), Vec::new());
        if !matches!(codec, Codec::Utf8) {
            let (codes, mut outer) = (codec.decode(text), 0);
            utf8 = Str::default();
            for code in codes {
                offsets.push((utf8.len(), outer));
                hathi_strings::utf8::push_char(&mut utf8, char::from_u32(code)?);
                let length = codec.length_from(*text.get(outer)?);
                outer += length.unwrap_or_else(|| codec.encode(&[code], QUESTION_MARK).len());
            }
            offsets.push((utf8.len(), text.len()));
        }
        Some(Self { original: text.clone(), subject: Subject::checked(&utf8), utf8, offsets: offsets.into() })
    }

    fn outer(&self, inner: usize) -> usize {
        self.offsets.get(self.offsets.partition_point(|pair| pair.0 < inner)).map_or(inner, |pair| pair.1)
    }

    /// Where the next character starts, or past the end if there is none.
    fn after(&self, outer: usize) -> usize {
        if outer < self.original.len() { self.outer(self.inner(outer + 1)) } else { outer + 1 }
    }

    /// Of the first character that starts at this offset or later.
    fn inner(&self, outer: usize) -> usize {
        let in_utf8 =
            || (outer..).find(|&at| self.utf8.get(at).is_none_or(|byte| byte & 0xc0 != 0x80)).unwrap_or(outer);
        self.offsets.get(self.offsets.partition_point(|pair| pair.1 < outer)).map_or_else(in_utf8, |pair| pair.0)
    }
}

#[derive(Clone)]
struct Pattern {
    regex: Rc<Regex>,
    context: Rc<Context>,
    refuses_empty: bool,
}

impl Pattern {
    /// Warns if it is invalid.
    fn new(vm: &mut Vm, source: &Str, options: Options) -> Res<Option<Self>> {
        let encoding = current_encoding(vm);
        let key = (source.clone(), options, encoding.name);
        let regex = match vm.local::<State>().patterns.get(&key) {
            Some(regex) => regex.clone(),
            None => match Self::compile(vm, source, options, encoding) {
                Ok(regex) => Rc::new(regex),
                Err(message) => return vm.complain(Level::Warning, message).map(|()| None),
            },
        };
        let limit =
            |name: &str| vm.ini(name).and_then(|limit| u32::try_from(string_to_int(&limit)).ok()).filter(|&l| l > 0);
        let [retries, depth] = ["mbstring.regex_retry_limit", "mbstring.regex_stack_limit"].map(limit);
        let State { patterns, context, .. } = vm.local::<State>();
        if patterns.len() >= CACHED_PATTERNS {
            patterns.clear();
        }
        patterns.insert(key, regex.clone());
        context.set_backtrack_limit(retries.map_or(u32::MAX, |retries| retries.saturating_mul(STEPS_PER_RETRY)));
        context.set_recursion_limit(depth.unwrap_or(u32::MAX));
        Ok(Some(Self { regex, context: context.clone(), refuses_empty: options.has(b'n') }))
    }

    fn compile(vm: &mut Vm, source: &Str, options: Options, encoding: Enc) -> Result<Regex, String> {
        let text =
            Text::new(vm, source).ok_or_else(|| format!("Pattern is not valid under {} encoding", encoding.name))?;
        let (pattern, has_names) = options.translate(&text.utf8.to_string());
        let flags =
            options.for_pcre(encoding.name != "ASCII") | if has_names { pcre2_sys::PCRE2_NO_AUTO_CAPTURE } else { 0 };
        Regex::new(pattern.as_bytes(), flags, pcre2_sys::PCRE2_EXTRA_BAD_ESCAPE_IS_LITERAL, false)
            .map_err(|(message, _)| format!("mbregex compile err: {message}"))
    }

    /// The first match from an offset on. An error means that a limit was reached.
    fn find(&self, text: &Text, mut start: usize) -> Result<Option<Match>, ()> {
        while start <= text.original.len() {
            match self.regex.exec(&self.context, &text.subject, text.inner(start), false) {
                Ok(_)
                    if let [from, to] = self.regex.offsets(0)
                        && self.refuses_empty
                        && from == to =>
                {
                    start = text.outer(to) + 1
                }
                Ok(count) => {
                    let span = |pair: [usize; 2]| {
                        (pair[0] <= pair[1] && pair[0] != usize::MAX).then(|| text.outer(pair[0])..text.outer(pair[1]))
                    };
                    let mut spans: Vec<_> = (0..count).map(|group| span(self.regex.offsets(group))).collect();
                    spans.resize(self.regex.groups, None);
                    return Ok(Some(Match { text: text.original.clone(), regex: self.regex.clone(), spans }));
                }
                Err(pcre2_sys::PCRE2_ERROR_NOMATCH) => break,
                Err(_) => return Err(()),
            }
        }
        Ok(None)
    }
}

#[derive(Clone)]
struct Match {
    text: Str,
    regex: Rc<Regex>,
    spans: Vec<Option<Range<usize>>>,
}

impl Match {
    fn whole(&self) -> Range<usize> {
        self.spans[0].clone().unwrap_or_default()
    }

    fn group(&self, number: usize) -> Option<Str> {
        Some(self.text.slice(self.spans.get(number)?.clone()?))
    }

    /// The last group of this name that took part, else the last of this name.
    fn number_of(&self, name: &[u8]) -> Option<usize> {
        let numbers = self.regex.names().filter(|named| named.1 == name).map(|named| named.0);
        numbers.max_by_key(|&number| (self.spans[number].is_some(), number))
    }

    /// By number, as `show` presents them, and then by name.
    fn groups(&self, show: impl Fn(Option<Str>) -> Value) -> Array {
        let mut groups: Array = (0..self.spans.len()).map(|number| show(self.group(number))).collect();
        let mut names: Vec<_> = self.regex.names().collect();
        names.sort();
        for (_, name) in names {
            groups.set(&Str::new(name), unless_empty(self.number_of(name).and_then(|number| self.group(number))));
        }
        groups
    }
}

fn unless_empty(group: Option<Str>) -> Value {
    OrFalse(group.filter(|text| !text.is_empty())).into()
}

#[php("mb_regex_encoding(?string $encoding = null): string|bool")]
fn mb_regex_encoding(vm: &mut Vm, name: Option<&Str>) -> Res {
    let Some(name) = name else {
        return Ok(match current_encoding(vm).name {
            "UTF-16BE" => "UTF-16",
            "UTF-32" | "UTF-32BE" => "UCS-4",
            "UTF-32LE" => "UCS-4LE",
            "eucJP-win" => "EUC-JP",
            "CP932" | "SJIS-win" => "SJIS",
            "KOI8-R" => "KOI8R",
            "BIG-5" => "BIG5",
            name => name,
        }
        .into());
    };
    let standard: &[u8] = match &name.to_ascii_lowercase()[..] {
        b"ujis" => b"EUC-JP",
        b"utf16be" | b"utf-16" | b"utf16" => b"UTF-16BE",
        b"utf16le" => b"UTF-16LE",
        b"koi-8r" => b"KOI8-R",
        b"big5" => b"BIG-5",
        b"646" | b"us_ascii" | b"iso646" => b"ASCII",
        _ => name,
    };
    let spelled = String::from_utf8_lossy(standard).to_uppercase().replace('_', "-");
    let found = Encoding::find(standard).or_else(|| Encoding::find(spelled.as_bytes()));
    let found = found.filter(|encoding| {
        let families =
            ["UTF-8", "UTF-16", "UTF-32", "ASCII", "EUC-", "eucJP", "SJIS", "CP932", "ISO-8859-", "KOI8-R", "BIG-5"];
        matches!(&*spelled, "UCS-4" | "UCS-4LE") || families.iter().any(|family| encoding.name.starts_with(family))
    });
    vm.local::<State>().encoding =
        Some(found.ok_or_else(|| vm.value_error(1, format_args!("must be a valid encoding, \"{name}\" given")))?);
    Ok(true.into())
}

#[php("mb_regex_set_options(?string $options = null): string")]
fn mb_regex_set_options(vm: &mut Vm, letters: Option<&[u8]>) -> Res<String> {
    let options = options_or_default(vm, letters)?;
    Ok(std::mem::replace(&mut vm.local::<State>().options, options).letters())
}
