//! The character sets that the HTML functions know.

use crate::utf8;
use encoding_rs::Encoding;
use hathi_runtime::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Charset {
    Utf8,
    Latin1,
    SingleByte(&'static Encoding),
    Big5,
    Gb2312,
    ShiftJis,
    EucJp,
}

impl Charset {
    fn named(name: &[u8]) -> Option<Self> {
        if name.eq_ignore_ascii_case(b"utf-8") {
            return Some(Self::Utf8);
        }
        Some(match &name.to_ascii_lowercase()[..] {
            b"iso-8859-1" | b"iso8859-1" => Self::Latin1,
            b"iso-8859-15" | b"iso8859-15" => Self::SingleByte(encoding_rs::ISO_8859_15),
            b"iso-8859-5" | b"iso8859-5" => Self::SingleByte(encoding_rs::ISO_8859_5),
            b"cp1252" | b"windows-1252" | b"1252" => Self::SingleByte(encoding_rs::WINDOWS_1252),
            b"cp1251" | b"windows-1251" | b"win-1251" => Self::SingleByte(encoding_rs::WINDOWS_1251),
            b"koi8-r" | b"koi8-ru" | b"koi8r" => Self::SingleByte(encoding_rs::KOI8_R),
            b"cp866" | b"866" | b"ibm866" => Self::SingleByte(encoding_rs::IBM866),
            b"macroman" => Self::SingleByte(encoding_rs::MACINTOSH),
            b"big5" | b"950" | b"big5-hkscs" => Self::Big5,
            b"gb2312" | b"936" => Self::Gb2312,
            b"shift_jis" | b"sjis" | b"932" | b"sjis-win" | b"cp932" => Self::ShiftJis,
            b"eucjp" | b"euc-jp" | b"eucjp-win" => Self::EucJp,
            _ => return None,
        })
    }

    /// The charset that an argument names, or else the settings.
    #[inline]
    pub fn choose(vm: &mut Vm, name: Option<&[u8]>) -> Res<Self> {
        let default;
        let name = match name {
            Some(b"UTF-8") => return Ok(Self::Utf8),
            Some(name @ [_, ..]) => name,
            _ => {
                default = default_name(vm);
                &default
            }
        };
        Self::named(name).map(Ok).unwrap_or_else(|| {
            let message = format_args!("Charset \"{}\" is not supported, assuming UTF-8", Str::new(name));
            vm.complain(Level::Warning, message).map(|()| Self::Utf8)
        })
    }

    /// Whether only its ASCII characters are known by their Unicode numbers.
    pub fn is_east_asian(self) -> bool {
        matches!(self, Self::Big5 | Self::Gb2312 | Self::ShiftJis | Self::EucJp)
    }

    /// The length of the character that the text starts with, as an error if it is malformed, and its Unicode value
    /// where that is known.
    pub fn next(self, text: &[u8]) -> (Result<usize, usize>, Option<char>) {
        let pair = |is_valid: bool, skip: usize| if is_valid { Ok(2) } else { Err(skip.min(text.len())) };
        let (first, second) = (text[0], text.get(1).copied().unwrap_or(0));
        let is_high = |byte: u8| (0xa1..=0xfe).contains(&byte);
        let junk = |byte: u8| 1 + usize::from(byte == 0xa0 || byte == 0xff);
        let length = match (self, first) {
            (_, ..=0x7f) | (Self::Latin1, _) => return (Ok(1), Some(first.into())),
            (Self::Utf8, _) => {
                let (character, length) = utf8::decode(text);
                return (character.map(|_| length).ok_or(length), character);
            }
            (Self::SingleByte(encoding), _) => {
                return (
                    Ok(1),
                    encoding.decode_without_bom_handling(&text[..1]).0.chars().next().filter(|&c| c > '\u{9f}'),
                );
            }
            (Self::Big5, 0x81..=0xfe) => pair(matches!(second, 0x40..=0x7e | 0xa1..=0xfe), 1),
            (Self::Gb2312, 0xa1..=0xfe) => {
                pair(is_high(second), 1 + usize::from(matches!(second, 0x8e | 0x8f | 0xa0 | 0xff)))
            }
            (Self::ShiftJis, 0x81..=0x9f | 0xe0..=0xfc) => pair(matches!(second, 0x40..=0x7e | 0x80..=0xfc), 1),
            (Self::EucJp, 0x8e) => pair(matches!(second, 0xa1..=0xdf), junk(second)),
            (Self::EucJp, 0xa1..=0xfe) => pair(is_high(second), junk(second)),
            (Self::EucJp, 0x8f) => match text.get(2) {
                Some(&third) if is_high(second) && is_high(third) => Ok(3),
                third => Err(if junk(second) == 1 { 1 } else { 1 + third.map_or(1, |&third| junk(third)) }),
            },
            (Self::Gb2312, 0x8e | 0x8f) | (Self::Gb2312 | Self::EucJp, 0xa0 | 0xff) => Err(1),
            (Self::ShiftJis, 0x80 | 0xa0 | 0xfd..) => Err(1),
            _ => Ok(1),
        };
        (length, None)
    }

    /// Appends a character, unless the charset lacks it.
    pub fn push(self, out: &mut Str, character: char) -> bool {
        let byte = match self {
            Self::Utf8 => {
                utf8::push_char(out, character);
                return true;
            }
            Self::Latin1 => u8::try_from(character).ok(),
            Self::SingleByte(encoding) => match *encoding.encode(character.encode_utf8(&mut [0; 4])).0 {
                [byte] => Some(byte),
                _ => None,
            },
            Self::ShiftJis | Self::EucJp if character == '\\' => None,
            _ => u8::try_from(character).ok().filter(|byte| (0x20..0x7e).contains(byte)),
        };
        byte.map(|byte| out.push_byte(byte)).is_some()
    }
}

/// The settings that name the script's encoding, kept here since looking them up is too slow for every call.
#[derive(Default)]
struct Defaults {
    internal: Str,
    charset: Option<Str>,
}

/// `internal_encoding`, else `default_charset`, else UTF-8.
pub fn default_name(vm: &mut Vm) -> Str {
    let Defaults { internal, charset } = vm.local::<Defaults>();
    if internal.is_empty() { charset.get_or_insert_with(|| Str::new("UTF-8")).clone() } else { internal.clone() }
}

/// Whether [`default_name`] is `UTF-8`.
#[inline]
pub fn is_default_utf8(vm: &mut Vm) -> bool {
    let Defaults { internal, charset } = vm.local::<Defaults>();
    Some(&*internal).filter(|name| !name.is_empty()).or(charset.as_ref()).is_none_or(|name| name.bytes() == b"UTF-8")
}

/// `input_encoding` or the like, else `default_charset`, else UTF-8.
pub fn general_name(vm: &Vm, setting: &str) -> Str {
    let mut names = [setting, "default_charset"].into_iter().filter_map(|setting| vm.ini(setting));
    names.find(|name| !name.is_empty()).unwrap_or_else(|| Str::new("UTF-8"))
}

php_ini!("default_charset" = Some("UTF-8"), |vm, value| {
    let is_valid = !value.iter().any(|byte| b"\0\r\n".contains(byte));
    if is_valid {
        vm.local::<Defaults>().charset = (!value.is_empty()).then(|| Str::new(value));
    }
    Ok(is_valid)
});
php_ini!("internal_encoding" = None, |vm, value| {
    vm.local::<Defaults>().internal = Str::new(value);
    Ok(true)
});
php_ini!("input_encoding" = None);
php_ini!("output_encoding" = None);
