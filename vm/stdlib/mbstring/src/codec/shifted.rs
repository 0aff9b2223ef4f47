//! The seven-bit encodings that switch between character sets: ISO 2022 for Japanese and Korean, and HZ.

use super::tables::{CP51932, EUC_CN, EUC_JP, EUC_JP_2004, EUC_KR, Table};
use super::{BAD, State};
use hathi_runtime::Str;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// ISO-2022-JP.
    Japanese,
    /// That, with half-width kana and JIS X 0212.
    Jis,
    /// The two planes of JIS X 0213.
    Jis2004,
    Microsoft,
    Cp50220,
    Cp50221,
    Cp50222,
    Korean,
    Hz,
}

const ASCII: u8 = 0;
const ROMAN: u8 = 1;
const KANA: u8 = 2;
/// The main set of two-byte characters.
const WIDE: u8 = 3;
const SUPPLEMENT: u8 = 4;
const PRIVATE: u8 = 5;
/// Kana between shift-out and shift-in.
const SHIFTED_KANA: u8 = 6;

const ESCAPE: u8 = 0x1b;
const SHIFT_OUT: u8 = 0x0e;
const SHIFT_IN: u8 = 0x0f;
const KOREAN_HEADER: &[u8] = b"\x1b$)C";
/// Twenty rows of private characters.
const PRIVATE_USE: std::ops::Range<u32> = 0xe000..0xe000 + 20 * 94;

impl Dialect {
    fn table(self) -> &'static Table {
        match self {
            Self::Japanese | Self::Jis => &EUC_JP,
            Self::Microsoft | Self::Cp50220 | Self::Cp50221 | Self::Cp50222 => &CP51932,
            Self::Jis2004 => &EUC_JP_2004,
            Self::Korean => &EUC_KR,
            Self::Hz => &EUC_CN,
        }
    }

    fn is_japanese(self) -> bool {
        !matches!(self, Self::Korean | Self::Hz)
    }

    /// The mode that the text starts by choosing, if it is a valid choice, and the length of the sequence.
    fn switch(self, text: &[u8], mode: u8) -> Option<(Option<u8>, usize)> {
        let (mode, length) = match (self, text) {
            (Self::Hz, [b'~', b'{', ..]) if mode == ASCII => (WIDE, 2),
            (Self::Hz, [b'~', b'}', ..]) if mode == WIDE => (ASCII, 2),
            (Self::Hz, [b'~', b'\n', ..] | [b'~']) => (mode, 2),
            (Self::Hz, [b'~', b'~', ..]) if mode == ASCII => return None,
            (Self::Hz, [b'~', ..]) => return Some((None, 2)),
            (Self::Hz, _) | (Self::Microsoft, [SHIFT_OUT | SHIFT_IN, ..]) => return None,
            (_, [SHIFT_OUT, ..]) => (if self == Self::Korean { WIDE } else { SHIFTED_KANA }, 1),
            (_, [SHIFT_IN, ..]) => (ASCII, 1),
            (Self::Korean, [ESCAPE, b'$', b')', b'C', ..]) => (ASCII, 4),
            (Self::Korean, [ESCAPE, b'$', b')', ..]) => return Some((None, 4)),
            (Self::Korean, [ESCAPE, b'$', ..]) => return Some((None, 3)),
            (Self::Korean, [ESCAPE, ..]) => return Some((None, 2)),
            (Self::Jis2004, [ESCAPE, b'$', b'(', b'Q', ..]) => (WIDE, 4),
            (Self::Jis2004, [ESCAPE, b'$', b'(', b'P', ..]) => (SUPPLEMENT, 4),
            (_, [ESCAPE, b'$', b'@' | b'B', ..]) => (WIDE, 3),
            (_, [ESCAPE, b'$', b'(', b'@' | b'B', ..]) => (WIDE, 4),
            (Self::Microsoft, [ESCAPE, b'$', b'(', b'?', ..]) => (PRIVATE, 4),
            (_, [ESCAPE, b'$', b'(', b'D', ..]) if self != Self::Microsoft => (SUPPLEMENT, 4),
            (_, [ESCAPE, b'(', b'B' | b'H', ..]) | (Self::Microsoft, [ESCAPE, b'(', b'J', ..]) => (ASCII, 3),
            (_, [ESCAPE, b'(', b'J', ..]) => (ROMAN, 3),
            (_, [ESCAPE, b'(', b'I', ..]) => (KANA, 3),
            (_, [ESCAPE, b'$' | b'('] | [ESCAPE, b'$', b'(']) => return Some((None, 3)),
            (_, [ESCAPE, ..]) if self != Self::Microsoft => return Some((None, 1)),
            (_, [ESCAPE, b'$', b'(', ..]) => return Some((None, 4)),
            (_, [ESCAPE, b'$' | b'(', ..]) => return Some((None, 3)),
            (_, [ESCAPE, ..]) => return Some((None, 2)),
            _ => return None,
        };
        Some((Some(mode), length))
    }

    fn wide_character(self, mode: u8, first: u8, second: u8) -> Option<u32> {
        let cell = u32::from(second).checked_sub(0x21).filter(|&cell| cell < 94)?;
        let euc = u32::from(u16::from_be_bytes([first, second])) | 0x8080;
        let private =
            |row: u8| Some(PRIVATE_USE.start + u32::from(row) * 94 + cell).filter(|c| PRIVATE_USE.contains(c));
        match (mode, first) {
            (PRIVATE, _) => private(first - 0x21),
            (SUPPLEMENT, ..0x7f) => {
                if self == Self::Jis2004 { &EUC_JP_2004 } else { &EUC_JP }.character(0x8f0000 | euc)
            }
            (_, 0x7f..) => private(first - 0x7f),
            // These came into KS X 1001 after ISO-2022-KR was defined.
            _ if self == Self::Korean && (0xa2e6..=0xa2e8).contains(&euc) => None,
            _ => self.table().character(euc),
        }
    }

    /// False for a flaw that decoding passes over.
    pub(super) fn decode(self, out: &mut Vec<u32>, mut text: &[u8]) -> bool {
        let (mut mode, mut is_sound) = (ASCII, true);
        let last_row = if matches!(self, Self::Cp50220 | Self::Cp50221 | Self::Cp50222) { 0x97 } else { 0x7e };
        while let Some(&first) = text.first() {
            let length = match (self.switch(text, mode), mode, first) {
                (Some((Some(next), length)), ..) => {
                    is_sound &= (mode == SHIFTED_KANA) == (first == SHIFT_IN) && (first != SHIFT_OUT || mode == ASCII);
                    is_sound &= self != Self::Japanese
                        || matches!(next, ASCII | ROMAN | WIDE) && length == 3 && text[2] != b'H';
                    mode = next;
                    length
                }
                (Some((None, length)), ..) => {
                    out.push(BAD);
                    length
                }
                (_, WIDE | SUPPLEMENT | PRIVATE, 0x21..) if first <= last_row || mode == PRIVATE && first == 0x7f => {
                    out.push(text.get(1).and_then(|&second| self.wide_character(mode, first, second)).unwrap_or(BAD));
                    2
                }
                _ => {
                    is_sound &= self != Self::Japanese || first < 0x80;
                    out.push(match (mode, first) {
                        (ROMAN, b'\\') => 0xa5,
                        (ROMAN, b'~') => 0x203e,
                        (KANA | SHIFTED_KANA, 0x21..0x60) => 0xff40 + u32::from(first),
                        (WIDE, _) if self == Self::Korean => BAD,
                        (_, ..0x80) => first.into(),
                        (_, 0xa1..=0xdf) if self.is_japanese() => 0xfec0 + u32::from(first),
                        _ => BAD,
                    });
                    1 + usize::from(self == Self::Hz && first == b'~')
                }
            };
            text = text.get(length..).unwrap_or_default();
        }
        !matches!(self, Self::Japanese | Self::Jis) || is_sound && mode == ASCII
    }

    fn enter(self, out: &mut Str, state: &mut State, mode: u8) {
        let previous = std::mem::replace(&mut state.mode, mode);
        if previous == mode {
            return;
        }
        if previous == SHIFTED_KANA {
            out.push_byte(SHIFT_IN);
        }
        out.push(match (self, mode) {
            (Self::Hz, ASCII) => b"~}",
            (Self::Hz, _) => b"~{",
            (Self::Korean, ASCII) => &[SHIFT_IN],

            (Self::Korean, _) | (_, SHIFTED_KANA) => &[SHIFT_OUT],
            (_, ASCII) if previous == SHIFTED_KANA => b"",
            (_, ASCII) => b"\x1b(B",
            (Self::Jis2004, WIDE) => b"\x1b$(Q",
            (Self::Jis2004, SUPPLEMENT) => b"\x1b$(P",
            (_, ROMAN) => b"\x1b(J",
            (_, KANA) => b"\x1b(I",
            (_, WIDE) => b"\x1b$B",
            (_, SUPPLEMENT) => b"\x1b$(D",
            _ => b"\x1b$(?",
        });
    }

    /// The mode of a character, and its one or two bytes there.
    fn locate(self, code: u32) -> Option<(u8, u32)> {
        let is_windows = self.is_japanese() && !matches!(self, Self::Japanese | Self::Jis | Self::Jis2004);
        Some(match code {
            ..0x80 => (ASCII, code),
            0xa5 if self.is_japanese() && self != Self::Microsoft => (ROMAN, 0x5c),
            0x203e if self.is_japanese() && !matches!(self, Self::Japanese | Self::Microsoft) => (ROMAN, 0x7e),
            _ if is_windows && PRIVATE_USE.contains(&code) => {
                let (row, cell) = ((code - PRIVATE_USE.start) / 94, (code - PRIVATE_USE.start) % 94 + 0x21);
                if self == Self::Microsoft {
                    (PRIVATE, (row + 0x21) << 8 | cell)
                } else {
                    (WIDE, (row + 0x7f) << 8 | cell)
                }
            }
            _ => match self.table().code(code)? {
                euc @ 0x8f0000.. if self != Self::Japanese => (SUPPLEMENT, euc & 0x7f7f),
                0xa2e6..=0xa2e8 if self == Self::Korean => return None,
                euc @ 0xa1a1..=0xfefe => (WIDE, euc & 0x7f7f),
                euc @ 0x8e00..=0x8eff if self == Self::Cp50222 => (SHIFTED_KANA, euc & 0x7f),
                euc @ 0x8e00..=0x8eff if self != Self::Japanese => (KANA, euc & 0x7f),
                _ => return None,
            },
        })
    }

    pub(super) fn put(self, out: &mut Str, state: &mut State, code: u32) -> bool {
        let Some((mode, bytes)) = self.locate(code) else { return false };
        if self == Self::Korean && out.is_empty() {
            out.push(KOREAN_HEADER);
        }
        self.enter(out, state, mode);
        out.push(&bytes.to_be_bytes()[if bytes > 0xff { 2 } else { 3 }..]);
        if self == Self::Hz && code == b'~'.into() {
            out.push_byte(b'~');
        }
        true
    }

    pub(super) fn finish(self, out: &mut Str, state: &mut State) {
        self.enter(out, state, ASCII);
    }
}
