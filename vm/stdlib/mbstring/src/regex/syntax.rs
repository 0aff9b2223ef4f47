//! Oniguruma's options and Ruby's syntax, put in PCRE2's terms.

use hathi_runtime::prelude::*;
use pcre2_sys::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Options {
    /// A bit for each of [`FLAGS`].
    flags: u8,
    syntax: u8,
}

/// Ignore case, extended, dot matches newline, anchors match only at the ends, longest, and not empty.
const FLAGS: &[u8] = b"ixmsln";

impl Default for Options {
    fn default() -> Self {
        Self::NONE.with(b'm').with(b's')
    }
}

impl Options {
    const NONE: Self = Self { flags: 0, syntax: b'r' };

    fn bit(flag: u8) -> u8 {
        FLAGS.iter().position(|&known| known == flag).map_or(0, |index| 1 << index)
    }

    pub fn with(self, flag: u8) -> Self {
        Self { flags: self.flags | Self::bit(flag), ..self }
    }

    pub fn has(self, flag: u8) -> bool {
        self.flags & Self::bit(flag) != 0
    }

    pub fn parse(vm: &mut Vm, letters: &[u8]) -> Res<Self> {
        letters.iter().try_fold(Self::NONE, |options, &letter| match letter {
            b'p' => Ok(options.with(b'm').with(b's')),
            b'j' | b'u' | b'g' | b'c' | b'r' | b'z' | b'b' | b'd' => Ok(Self { syntax: letter, ..options }),
            _ if FLAGS.contains(&letter) => Ok(options.with(letter)),
            _ => Err(vm.throw("ValueError", format_args!("Option \"{}\" is not supported", char::from(letter)))),
        })
    }

    pub fn letters(self) -> String {
        let letters = FLAGS.iter().copied().filter(|&flag| self.has(flag)).chain([self.syntax]);
        letters.map(char::from).collect::<String>().replace("ms", "p")
    }

    pub fn for_pcre(self, is_unicode: bool) -> u32 {
        let when = |is_on: bool, option: u32| if is_on { option } else { 0 };
        PCRE2_UTF
            | PCRE2_DUPNAMES
            | when(is_unicode, PCRE2_UCP)
            // Looking ahead for both cases of a first letter would scan the whole text again at every match.
| when(self.has(b'i'), PCRE2_CASELESS | PCRE2_NO_START_OPTIMIZE)
            | when(self.has(b'x'), PCRE2_EXTENDED)
            | when(self.has(b'm'), PCRE2_DOTALL)
            | when(!self.has(b's'), PCRE2_MULTILINE)
    }

    /// The pattern, and whether it names a group.
    pub fn translate(self, pattern: &str) -> (String, bool) {
        let (is_basic, is_ruby) = (matches!(self.syntax, b'b' | b'g' | b'c'), self.syntax == b'r');
        let (mut out, mut rest, mut depth, mut has_names) = (String::new(), pattern, 0, false);
        while let Some(first) = rest.chars().next() {
            let second = rest.chars().nth(1);
            let pair = first.len_utf8() + second.map_or(0, char::len_utf8);
            let (written, length) = match (first, second) {
                ('\\', Some('(' | ')' | '{' | '}')) if is_basic && depth == 0 => (&rest[1..2], 2),
                ('(' | ')' | '{' | '}' | '|' | '+' | '?', _) if is_basic && depth == 0 => {
                    out.push('\\');
                    (&rest[..1], 1)
                }
                ('\\', Some('h')) if is_ruby => (if depth > 0 { "0-9a-fA-F" } else { "[0-9a-fA-F]" }, 2),
                ('\\', Some('H')) if is_ruby && depth == 0 => ("[^0-9a-fA-F]", 2),
                ('\\', Some('u')) if rest.get(2..6).is_some_and(|hex| hex.bytes().all(|b| b.is_ascii_hexdigit())) => {
                    out.push_str(&format!("\\x{{{}", &rest[2..6]));
                    ("}", 6)
                }
                ('\\', _) => (&rest[..pair], pair),
                ('[', _) if depth > 0 && rest.starts_with("[:xdigit:]") => ("0-9a-fA-F", 10),
                ('[', Some(':')) if depth > 0 => rest.find(":]").map_or(("\\[", 1), |end| (&rest[..end + 2], end + 2)),
                // A class inside a class adds its members to it.
                ('[', _) if depth > 0 && is_ruby && rest.matches(']').nth(1).is_some() => {
                    depth += 1;
                    ("", 1)
                }
                ('[', _) if depth == 0 => {
                    depth = 1;
                    let opening =
                        ["[^]", "[]", "["].into_iter().find(|opening| rest.starts_with(opening)).unwrap_or("[");
                    (opening, opening.len())
                }
                (']', _) if depth > 0 => {
                    depth -= 1;
                    (if depth == 0 { "]" } else { "" }, 1)
                }
                ('(', Some('?')) if depth == 0 => {
                    let inside = &rest[2..];
                    has_names |= inside.starts_with(['<', '\'']) && !inside[1..].starts_with(['=', '!']);
                    let flags = &inside[..inside.bytes().take_while(|byte| b"imx-".contains(byte)).count()];
                    out.push_str(&format!("(?{}", if is_ruby { flags.replace('m', "s") } else { flags.into() }));
                    ("", 2 + flags.len())
                }
                _ => (&rest[..first.len_utf8()], first.len_utf8()),
            };
            out.push_str(written);
            rest = &rest[length..];
        }
        (out, has_names)
    }
}
