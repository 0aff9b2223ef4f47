//! Between bytes and code points.

mod shifted;
pub mod tables;
mod transfer;
mod utf7;

pub use shifted::Dialect;
pub use transfer::Transfer;

use hathi_runtime::Str;
use std::sync::LazyLock;
use tables::Table;

/// Stands for a malformed sequence among code points.
pub const BAD: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Big,
    Little,
    /// Big, unless a byte order mark says otherwise.
    Marked,
}

#[derive(Clone, Copy)]
pub enum Codec {
    Utf8,
    /// Each byte is its own code point.
    Bytes {
        most: u32,
    },
    /// UTF-16 or UTF-32 if it is strict, else UCS-2 or UCS-4.
    Units {
        width: usize,
        order: Order,
        is_strict: bool,
    },
    Table(&'static LazyLock<Table>),
    Gb18030,
    Utf7 {
        is_imap: bool,
    },
    Shifted(Dialect),
    Transfer(Transfer),
}

/// What replaces a character that is malformed, or that the target lacks.
#[derive(Clone, Copy, PartialEq)]
pub enum Substitute {
    Character(u32),
    Nothing,
    /// These two hold the character for malformed input, which has no number to show.
    Long(u32),
    Entity(u32),
}

pub const QUESTION_MARK: Substitute = Substitute::Character(b'?' as u32);

/// Pushes a UTF-16 unit, or holds it until the second half of its pair comes.
fn push_utf16(out: &mut Vec<u32>, high: &mut Option<u32>, unit: u32) {
    match (high.take(), unit) {
        (Some(high), 0xdc00..=0xdfff) => out.push(0x10000 + ((high & 0x3ff) << 10 | unit & 0x3ff)),
        (held, _) => {
            out.extend(held.map(|_| BAD));
            match unit {
                0xd800..=0xdbff => *high = Some(unit),
                0xdc00..=0xdfff => out.push(BAD),
                _ => out.push(unit),
            }
        }
    }
}

fn utf16_units(code: u32) -> impl Iterator<Item = u32> {
    let pair = code.checked_sub(0x10000).map(|above| (0xd800 | above >> 10, 0xdc00 | above & 0x3ff));
    std::iter::once(pair.map_or(code, |pair| pair.0)).chain(pair.map(|pair| pair.1))
}

fn decode_units(out: &mut Vec<u32>, mut text: &[u8], width: usize, mut order: Order, is_strict: bool) {
    let read = |unit: &[u8], order| {
        let add = |code, &byte| code << 8 | u32::from(byte);
        if order == Order::Little { unit.iter().rev().fold(0, add) } else { unit.iter().fold(0, add) }
    };
    if let (Order::Marked, Some((first, rest))) = (order, text.split_at_checked(width))
        && let Some(marked) = [Order::Big, Order::Little].into_iter().find(|&order| read(first, order) == 0xfeff)
    {
        (order, text) = (marked, rest);
    }
    let mut high = None;
    for unit in text.chunks_exact(width).map(|unit| read(unit, order)) {
        match (is_strict, width) {
            (true, 2) => push_utf16(out, &mut high, unit),
            (true, _) => out.push(char::from_u32(unit).map_or(BAD, u32::from)),
            (false, _) => out.push(unit),
        }
    }
    out.extend(high.map(|_| BAD));
    if !text.len().is_multiple_of(width) {
        out.push(BAD);
    }
}

/// Like UTF-8 proper, but surrogates are written too.
#[inline]
pub fn push_utf8(out: &mut Str, code: u32) -> bool {
    match char::from_u32(code) {
        Some(character) => hathi_strings::utf8::push_char(out, character),
        None if code < 0x10000 => out.push(&[0xed, 0x80 | (code >> 6 & 0x3f) as u8, 0x80 | (code & 0x3f) as u8]),
        None => return false,
    }
    true
}

impl Codec {
    pub fn decode(self, text: &[u8]) -> Vec<u32> {
        let mut out = Vec::with_capacity(text.len());
        match self {
            Self::Utf8 => text.utf8_chunks().for_each(|chunk| {
                out.extend(chunk.valid().chars().map(u32::from));
                out.extend(chunk.invalid().first().map(|_| BAD));
            }),
            Self::Bytes { most } => {
                out.extend(text.iter().map(|&byte| if u32::from(byte) <= most { byte.into() } else { BAD }));
            }
            Self::Units { width, order, is_strict } => decode_units(&mut out, text, width, order, is_strict),
            Self::Table(table) => table.decode(&mut out, text),
            Self::Gb18030 => tables::decode_gb18030(&mut out, text),
            Self::Utf7 { is_imap } => _ = utf7::decode(&mut out, text, is_imap),
            Self::Shifted(dialect) => _ = dialect.decode(&mut out, text),
            Self::Transfer(transfer) => transfer.decode(&mut out, text),
        }
        out
    }

    pub fn is_valid(self, text: &[u8]) -> bool {
        let mut codes = Vec::new();
        match self {
            Self::Utf8 => is_utf8(text),
            Self::Bytes { most } => most > 0x7f || text.is_ascii(),
            Self::Utf7 { is_imap } => utf7::decode(&mut codes, text, is_imap) && !codes.contains(&BAD),
            Self::Shifted(dialect) => dialect.decode(&mut codes, text) && !codes.contains(&BAD),
            _ => !self.decode(text).contains(&BAD),
        }
    }

    pub fn encode(self, codes: &[u32], substitute: Substitute) -> Str {
        self.encode_counting(codes, substitute).0
    }

    /// Also gives the number of characters that were substituted.
    pub fn encode_counting(self, codes: &[u32], substitute: Substitute) -> (Str, usize) {
        let mut encoder = Encoder { codec: self, out: Str::with_capacity(codes.len()), state: State::default() };
        let mut failures = 0;
        let widened = matches!(self, Self::Shifted(Dialect::Cp50220)).then(|| crate::kana::widen(codes));
        for &code in widened.as_deref().unwrap_or(codes) {
            if code == BAD || !encoder.put(code) {
                encoder.substitute(code, substitute);
                failures += 1;
            }
        }
        (encoder.finish(), failures)
    }

    /// The size of every character, if they are all alike.
    #[inline]
    pub fn fixed_width(self) -> Option<usize> {
        match self {
            Self::Bytes { .. } | Self::Transfer(Transfer::Uuencode) => Some(1),
            Self::Units { width: 2, is_strict: true, .. } => None,
            Self::Units { width, .. } => Some(width),
            Self::Table(table) => table.is_single_byte.then_some(1),
            _ => None,
        }
    }

    /// The size of a character by its first byte, in the encodings where that tells.
    #[inline]
    pub fn length_from(self, first: u8) -> Option<usize> {
        match (self, first) {
            (Self::Utf8, 0xc2..0xe0) => Some(2),
            (Self::Utf8, 0xe0..0xf0) => Some(3),
            (Self::Utf8, 0xf0..0xf8) => Some(4),
            (Self::Utf8, _) => Some(1),
            (Self::Table(table), _) => Some(table.length_from(first)),
            _ => self.fixed_width(),
        }
    }

    /// Whether a text's meaning depends on what came before it.
    pub fn is_stateful(self) -> bool {
        matches!(self, Self::Utf7 { .. } | Self::Shifted(_) | Self::Transfer(_))
    }

    /// Whether ASCII text is the same in it.
    #[inline]
    pub fn extends_ascii(self) -> bool {
        matches!(self, Self::Utf8 | Self::Bytes { .. } | Self::Gb18030)
            || matches!(self, Self::Table(table) if table.extends_ascii)
    }
}

#[inline]
pub fn is_utf8(text: &[u8]) -> bool {
    if text.len() < 64 {
        str::from_utf8(text).is_ok()
    } else {
        encoding_rs::Encoding::utf8_valid_up_to(text) == text.len()
    }
}

/// What a stateful encoding remembers between characters.
#[derive(Default)]
struct State {
    mode: u8,
    bits: u32,
    bit_count: u32,
}

struct Encoder {
    codec: Codec,
    out: Str,
    state: State,
}

impl Encoder {
    /// False if the encoding lacks the character.
    #[inline]
    fn put(&mut self, code: u32) -> bool {
        let Self { out, state, .. } = self;
        match self.codec {
            Codec::Utf8 => return push_utf8(out, code),
            Codec::Bytes { most } if code <= most => out.push_byte(code as u8),
            Codec::Units { width, order, is_strict } => {
                let mut write = |unit: u32| match order {
                    Order::Little => out.push(&unit.to_le_bytes()[..width]),
                    _ => out.push(&unit.to_be_bytes()[4 - width..]),
                };
                match (width, is_strict, code) {
                    (_, true, 0x110000..) | (2, false, 0x10000..) => return false,
                    (2, ..) => utf16_units(code).for_each(write),
                    _ => write(code),
                }
            }
            Codec::Table(table) => return table.put(out, code),
            Codec::Gb18030 => return tables::put_gb18030(out, code),
            Codec::Utf7 { is_imap } if code < 0x110000 => utf7::put(out, state, code, is_imap),
            Codec::Shifted(dialect) => return dialect.put(out, state, code),
            Codec::Transfer(transfer) => return transfer.put(out, code),
            Codec::Bytes { .. } | Codec::Utf7 { .. } => return false,
        }
        true
    }

    #[cold]
    fn substitute(&mut self, code: u32, substitute: Substitute) {
        let text = match substitute {
            Substitute::Nothing => return,
            Substitute::Long(_) if code != BAD => format!("U+{code:X}"),
            Substitute::Entity(_) if code != BAD => format!("&#x{code:X};"),
            Substitute::Character(other) | Substitute::Long(other) | Substitute::Entity(other) if self.put(other) => {
                return;
            }
            _ => "?".into(),
        };
        text.bytes().for_each(|byte| _ = self.put(byte.into()));
    }

    fn finish(mut self) -> Str {
        match self.codec {
            Codec::Utf7 { .. } => utf7::close(&mut self.out, &mut self.state, true),
            Codec::Shifted(dialect) => dialect.finish(&mut self.out, &mut self.state),
            Codec::Transfer(transfer) => return transfer.finish(self.out),
            _ => {}
        }
        self.out
    }
}
