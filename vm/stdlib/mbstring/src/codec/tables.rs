//! The encodings that are a table of characters. Each is built on first use from its counterpart in the WHATWG
//! Encoding Standard, and then changed where PHP follows an older or a vendor's mapping.
//!
//! A code is a character's bytes read as a big-endian number.

use super::BAD;
use encoding_rs::{self as whatwg, Encoding};
use foldhash::HashMap;
use hathi_runtime::Str;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

pub struct Table {
    singles: [u32; 256],
    lengths: [u8; 256],
    characters: HashMap<u32, u32>,
    codes: HashMap<u32, u32>,
    pub is_single_byte: bool,
    pub extends_ascii: bool,
}

fn bytes_of(code: &[u8; 4]) -> &[u8] {
    &code[code[..3].iter().take_while(|&&byte| byte == 0).count()..]
}

fn code_of(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0, |code, &byte| code << 8 | u32::from(byte))
}

fn decode_one(base: &'static Encoding, bytes: &[u8]) -> Option<u32> {
    let text = base.decode_without_bom_handling_and_without_replacement(bytes)?;
    let mut characters = text.chars();
    characters.next().filter(|_| characters.next().is_none()).map(u32::from)
}

impl Table {
    #[inline]
    pub fn length_from(&self, first: u8) -> usize {
        self.lengths[usize::from(first)].into()
    }

    pub fn character(&self, code: u32) -> Option<u32> {
        self.characters.get(&code).copied()
    }

    pub fn code(&self, character: u32) -> Option<u32> {
        self.codes.get(&character).copied()
    }

    pub fn decode(&self, out: &mut Vec<u32>, mut text: &[u8]) {
        while let Some(&first) = text.first() {
            let length = self.length_from(first);
            out.push(match text.get(..length) {
                Some([_]) => self.singles[usize::from(first)],
                bytes => bytes.and_then(|bytes| self.character(code_of(bytes))).unwrap_or(BAD),
            });
            text = text.get(length..).unwrap_or_default();
        }
    }

    #[inline]
    pub fn put(&self, out: &mut Str, character: u32) -> bool {
        if character < 0x80 && self.extends_ascii {
            out.push_byte(character as u8);
            return true;
        }
        self.code(character).map(|code| out.push(bytes_of(&code.to_be_bytes()))).is_some()
    }

    /// The characters of `base` whose codes `keeps` accepts. `leads` are the bytes that start two-byte codes.
    fn of(base: &'static Encoding, leads: &[RangeInclusive<u8>], keeps: impl Fn(u32) -> bool) -> Self {
        let mut table = Self {
            singles: [BAD; 256],
            lengths: [1; 256],
            characters: HashMap::default(),
            codes: HashMap::default(),
            is_single_byte: leads.is_empty(),
            extends_ascii: true,
        };
        leads.iter().cloned().flatten().for_each(|lead| table.lengths[usize::from(lead)] = 2);
        let pairs =
            leads.iter().cloned().flatten().flat_map(|lead| (0x40..=0xfe).map(move |last| code_of(&[lead, last])));
        let triples = (0x8fa1a1..=0x8ffefe).filter(|code| base == whatwg::EUC_JP && keeps(*code));
        for code in (0..=0xff).chain(pairs).chain(triples).filter(|&code| code < 0x80 || keeps(code)) {
            if let Some(character) = decode_one(base, bytes_of(&code.to_be_bytes())) {
                table.characters.insert(code, character);
                let first = *table.codes.entry(character).or_insert(code);
                // Of two codes for one character, the standard says which is written.
                let is_preferred = |c: char| code_of(&base.encode(c.encode_utf8(&mut [0; 4])).0) == code;
                if first != code && char::from_u32(character).is_some_and(is_preferred) {
                    table.codes.insert(character, code);
                }
                if code > 0xffff {
                    table.lengths[0x8f] = 3;
                }
            }
        }
        table.map(&[])
    }

    /// Maps codes to characters, both ways.
    fn map(mut self, pairs: &[(u32, u32)]) -> Self {
        for &(code, character) in pairs {
            if let Some(old) = self.characters.insert(code, character).filter(|&old| self.code(old) == Some(code)) {
                self.codes.remove(&old);
            }
            self.codes.insert(character, code);
        }
        self.singles = std::array::from_fn(|byte| self.character(byte as u32).unwrap_or(BAD));
        self.extends_ascii = (0..0x80).all(|code| self.code(code) == Some(code) && self.character(code) == Some(code));
        self
    }

    /// Maps the codes to consecutive characters.
    fn run(self, codes: impl IntoIterator<Item = u32>, first: u32) -> Self {
        self.map(&codes.into_iter().zip(first..).collect::<Vec<_>>())
    }

    /// Says how characters are written, without changing how codes are read.
    fn write(mut self, pairs: &[(u32, u32)]) -> Self {
        self.codes.extend(pairs.iter().map(|&(code, character)| (character, code)));
        self.map(&[])
    }

    /// ASCII, and the given characters from `first` on. A question mark leaves a gap.
    fn spelled(first: u32, characters: &str) -> Self {
        let upper = (first..).zip(characters.chars()).filter(|&(_, c)| c != '?').map(|(code, c)| (code, c.into()));
        Self::of(whatwg::ISO_8859_2, &[], |code| code < first).map(&upper.collect::<Vec<_>>())
    }
}

/// The codes in these rows, with these last bytes.
fn grid(rows: RangeInclusive<u32>, cells: &'static [RangeInclusive<u32>]) -> impl Iterator<Item = u32> {
    rows.flat_map(|row| cells.iter().cloned().flatten().map(move |cell| row << 8 | cell))
}

fn single(base: &'static Encoding) -> Table {
    Table::of(base, &[], |_| true)
}

/// Without the control characters that the standard puts in a code page's gaps.
fn code_page(base: &'static Encoding) -> Table {
    Table::of(base, &[], |code| code > 0x9f || decode_one(base, &[code as u8]) != Some(code))
}

const EUC_CELLS: &[RangeInclusive<u32>] = &[0xa1..=0xfe];
const BIG5_CELLS: &[RangeInclusive<u32>] = &[0x40..=0x7e, 0xa1..=0xfe];

/// Where Microsoft's reading of JIS X 0208 differs: Shift_JIS, EUC-JP, the standard's character, and Microsoft's.
const JIS_VARIANTS: [[u32; 4]; 6] = [
    [0x8160, 0xa1c1, 0x301c, 0xff5e],
    [0x8161, 0xa1c2, 0x2016, 0x2225],
    [0x817c, 0xa1dd, 0x2212, 0xff0d],
    [0x8191, 0xa1f1, 0xa2, 0xffe0],
    [0x8192, 0xa1f2, 0xa3, 0xffe1],
    [0x81ca, 0xa2cc, 0xac, 0xffe2],
];

fn jis_variants(code: usize, character: usize) -> [(u32, u32); 6] {
    JIS_VARIANTS.map(|variant| (variant[code], variant[character]))
}

fn shift_jis(keeps: impl Fn(u32) -> bool) -> Table {
    Table::of(whatwg::SHIFT_JIS, &[0x81..=0x9f, 0xe0..=0xfc], |code| code != 0x80 && keeps(code))
}

fn windows_31j() -> Table {
    shift_jis(|_| true).write(&jis_variants(0, 2)).write(&[(0x8150, 0xaf)])
}

fn euc_jp(keeps: impl Fn(u32) -> bool) -> Table {
    Table::of(whatwg::EUC_JP, &[0x8e..=0x8e, 0xa1..=0xfe], keeps)
}

fn big5(first_lead: u8, keeps: impl Fn(u32) -> bool) -> Table {
    Table::of(whatwg::BIG5, &[first_lead..=0xfe], |code| {
        matches!(code, 0xa140..=0xa3bf | 0xa440..=0xc67e | 0xc940..=0xf9d5) || keeps(code)
    })
}

macro_rules! tables {
    ($($name:ident = $build:expr;)*) => { $(pub static $name: LazyLock<Table> = LazyLock::new(|| $build);)* };
}

tables! {
    ISO_8859_2 = single(whatwg::ISO_8859_2);
    ISO_8859_3 = single(whatwg::ISO_8859_3);
    ISO_8859_4 = single(whatwg::ISO_8859_4);
    ISO_8859_5 = single(whatwg::ISO_8859_5);
    ISO_8859_6 = single(whatwg::ISO_8859_6);
    ISO_8859_7 = single(whatwg::ISO_8859_7);
    ISO_8859_8 = single(whatwg::ISO_8859_8);
    ISO_8859_9 = single(whatwg::WINDOWS_1254).run(0x80..0xa0, 0x80);
    ISO_8859_10 = single(whatwg::ISO_8859_10);
    ISO_8859_13 = single(whatwg::ISO_8859_13);
    ISO_8859_14 = single(whatwg::ISO_8859_14);
    ISO_8859_15 = single(whatwg::ISO_8859_15);
    ISO_8859_16 = single(whatwg::ISO_8859_16);
    WINDOWS_1251 = code_page(whatwg::WINDOWS_1251);
    WINDOWS_1252 = single(whatwg::WINDOWS_1252);
    WINDOWS_1254 = code_page(whatwg::WINDOWS_1254);
    CP866 = single(whatwg::IBM866);
    KOI8_R = single(whatwg::KOI8_R);
    KOI8_U = single(whatwg::KOI8_U).map(&[(0xae, 0x255d), (0xbe, 0x256c)]);
    CP850 = Table::spelled(
        0x80,
        "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜø£Ø×ƒáíóúñÑªº¿®¬½¼¡«»░▒▓│┤ÁÂÀ©╣║╗╝¢¥┐└┴┬├─┼ãÃ╚╔╩╦╠═╬¤\
         ðÐÊËÈıÍÎÏ┘┌█▄¦Ì▀ÓßÔÒõÕµþÞÚÛÙýÝ¯´\u{ad}±‗¾¶§÷¸°¨·¹³²■\u{a0}",
    );
    ARMSCII_8 = Table::spelled(
        0xa0,
        "\u{a0}?և։)(»«—.՝,-֊…՜՛՞ԱաԲբԳգԴդԵեԶզԷէԸըԹթԺժԻիԼլԽխԾծԿկՀհՁձՂղՃճՄմՅյՆնՇշՈոՉչՊպՋջՌռՍսՎվՏտՐրՑցՒւՓփՔքՕօՖֆ՚",
    );
    SJIS = shift_jis(|code| !matches!(code >> 8, 0x87 | 0xed..))
        .map(&jis_variants(0, 2))
        .write(&jis_variants(0, 3))
        .write(&[(0x5c, 0xa5), (0x8150, 0xaf), (0x8150, 0x203e)]);
    CP932 = windows_31j().write(&[(0x5c, 0xa5), (0x7e, 0x203e)]);
    SJIS_WIN = windows_31j().write(&[(0x818f, 0xa5), (0x8150, 0x203e)]);
    EUC_JP = euc_jp(|code| !matches!(code >> 8, 0xad | 0xf9..=0xfc))
        .map(&jis_variants(1, 2))
        .map(&[(0x8fa2b7, 0x7e)])
        .write(&jis_variants(1, 3))
        .write(&[(0x7e, 0x7e), (0xa1b1, 0x203e)]);
    CP51932 = euc_jp(|code| code <= 0xffff).write(&jis_variants(1, 2)).write(&[(0xa1ef, 0xa5), (0xa1b1, 0x203e)]);
    EUC_JP_WIN = euc_jp(|_| true)
        .run(grid(0xf5..=0xfe, EUC_CELLS).chain(grid(0x8ff5..=0x8ffe, EUC_CELLS)), 0xe000)
        .write(&jis_variants(1, 2))
        .write(&[(0x5c, 0xa5), (0xa1b1, 0x203e)]);
    UHC = Table::of(whatwg::EUC_KR, &[0x81..=0xfe], |_| true);
    EUC_KR = Table::of(whatwg::EUC_KR, &[0xa1..=0xfe], |code| code & 0xff >= 0xa1);
    CP936 = Table::of(whatwg::GBK, &[0x81..=0xfe], |_| true);
    EUC_CN = Table::of(whatwg::GBK, &[0xa1..=0xfe], |code| {
        let is_private = || decode_one(whatwg::GBK, &code.to_be_bytes()[2..]).is_some_and(|c| (0xe000..0xf900).contains(&c));
        code & 0xff >= 0xa1
            && !matches!(code, 0xa2a1..=0xa2aa | 0xa2e3 | 0xa6d9..=0xa6fe | 0xa8bb..=0xa8c4 | 0xf8a1..)
            && !is_private()
    })
    .map(&[(0xa1a4, 0x30fb), (0xa1aa, 0x2015)]);
    BIG5 = big5(0xa1, |_| false);
    CP950 = big5(0x81, |code| matches!(code, 0xa3e1 | 0xf9d6..=0xf9fe))
        .map(&[(0xf9fe, 0x2593)])
        .run(grid(0xfa..=0xfe, BIG5_CELLS).chain(grid(0x8e..=0xa0, BIG5_CELLS)).chain(grid(0x81..=0x8d, BIG5_CELLS)), 0xe000)
        .run((0xc6a1..=0xc6fe).chain(grid(0xc7..=0xc8, BIG5_CELLS)), 0xf6b1);
}

pub fn gb18030_length(text: &[u8]) -> usize {
    match text {
        [0x81..=0xfe, b'0'..=b'9', 0x81..=0xfe, ..] => 4,
        [0x81..=0xfe, b'0'..=b'9', ..] => 3,
        [0x81..=0xfe, ..] => 2,
        _ => 1,
    }
    .min(text.len())
}

pub fn decode_gb18030(out: &mut Vec<u32>, mut text: &[u8]) {
    while !text.is_empty() {
        let bytes;
        (bytes, text) = text.split_at(gb18030_length(text));
        out.push(decode_one(whatwg::GB18030, bytes).filter(|_| bytes != [0x80]).unwrap_or(BAD));
    }
}

pub fn put_gb18030(out: &mut Str, code: u32) -> bool {
    let (Some(character), mut buffer) = (char::from_u32(code), [0; 4]) else { return false };
    let (bytes, _, has_failed) = whatwg::GB18030.encode(character.encode_utf8(&mut buffer));
    (!has_failed).then(|| out.push(&bytes)).is_some()
}
