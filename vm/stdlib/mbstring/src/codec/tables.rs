//! The encodings that are a table of characters. Each is built on first use from its counterpart in the WHATWG
//! Encoding Standard, and then changed where PHP follows an older or a vendor's mapping.
//!
//! A code is a character's bytes read as a big-endian number.

use super::BAD;
use encoding_rs::{self as whatwg, Encoding};
use foldhash::HashMap;
use hathi_iconv::Converter;
use hathi_runtime::Str;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

pub struct Table {
    singles: [u32; 256],
    lengths: [u8; 256],
    /// The first bytes that start no character, and are an error by themselves.
    gaps: &'static [RangeInclusive<u8>],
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

fn short_codes(leads: &[RangeInclusive<u8>]) -> impl Iterator<Item = u32> {
    (0..=0xff)
        .chain(leads.iter().cloned().flatten().flat_map(|lead| (0x40..=0xfe).map(move |last| code_of(&[lead, last]))))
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
            let length = if self.gaps.iter().any(|gap| gap.contains(&first)) { 1 } else { self.length_from(first) };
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

    /// `leads` are the bytes that start two-byte codes.
    fn empty(leads: &[RangeInclusive<u8>]) -> Self {
        let mut table = Self {
            gaps: &[],
            singles: [BAD; 256],
            lengths: [1; 256],
            characters: HashMap::default(),
            codes: HashMap::default(),
            is_single_byte: leads.is_empty(),
            extends_ascii: true,
        };
        leads.iter().cloned().flatten().for_each(|lead| table.lengths[usize::from(lead)] = 2);
        table
    }

    /// For the few encodings that the standard lacks: what the C library reads in short codes and in these longer ones.
    fn of_system(name: &str, leads: &[RangeInclusive<u8>], longer: impl Iterator<Item = u32>) -> Self {
        let (mut table, mut converter) =
            (Self::empty(leads).run(0..0x80, 0), Converter::new(name.as_bytes(), b"UTF-32BE").ok());
        for code in short_codes(leads).skip(0x80).chain(longer) {
            let bytes = code.to_be_bytes();
            let bytes = bytes_of(&bytes);
            if let Some(wide) =
                converter.as_mut().and_then(|converter| converter.convert(bytes).ok()).filter(|wide| wide.len() == 4)
            {
                table.lengths[usize::from(bytes[0])] = bytes.len() as u8;
                table.characters.insert(code, code_of(&wide));
                table.codes.entry(code_of(&wide)).or_insert(code);
            }
        }
        table.map(&[])
    }

    /// The characters of `base` whose codes `keeps` accepts.
    fn of(base: &'static Encoding, leads: &[RangeInclusive<u8>], keeps: impl Fn(u32) -> bool) -> Self {
        let mut table = Self::empty(leads);
        let triples = (0x8fa1a1..=0x8ffefe).filter(|code| base == whatwg::EUC_JP && keeps(*code));
        for code in short_codes(leads).chain(triples).filter(|&code| code < 0x80 || keeps(code)) {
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

    /// Reads the codes as these characters, which are written so only if they have no code yet.
    fn spell(mut self, codes: impl IntoIterator<Item = u32>, characters: impl IntoIterator<Item = char>) -> Self {
        for (code, character) in codes.into_iter().zip(characters) {
            self.characters.insert(code, character.into());
            self.codes.entry(character.into()).or_insert(code);
        }
        self
    }

    fn with_gaps(self, gaps: &'static [RangeInclusive<u8>]) -> Self {
        Self { gaps, ..self }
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

/// The characters of IBM's extension that JIS X 0212 lacks, in the order of eucJP-win.
const IBM_EXTENSIONS: &str = "ⅰⅱⅲⅳⅴⅵⅶⅷⅸⅹⅠⅡⅢⅣⅤⅥⅦⅧⅨⅩ＇＂㈱№℡炻仼僴凬匇\
         匤\u{fa0e}咊坙\u{fa0f}\u{fa10}增寬峵嵓\u{fa11}德悅愠敎昻晥\u{fa12}\u{f929}栁\u{fa13}\u{fa14}橫櫢淸淲瀨\u{fa15}\u{fa16}甁\
         皂皞\u{fa17}礰\u{fa18}\u{fa19}\u{fa1a}\u{fa1b}竧\u{fa1c}\u{fa1d}綠緖\u{fa1e}荢\u{fa1f}薰\u{fa20}\u{fa21}蠇\u{fa22}譿賴赶\u{fa23}\u{fa24}\u{fa25}郞\u{fa26}鄕\
         \u{fa27}\u{fa28}閒\u{f9dc}\u{fa29}霻靍靑\u{fa2a}\u{fa2b}\u{fa2c}馞髙魲\u{fa2d}黑";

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
        matches!(code, 0xa140..=0xa3bf | 0xa440..=0xc67e | 0xc940..=0xf9fe) && keeps(code)
    })
    .map(&[(0xf9fe, 0x2593)])
    .write(&[(0xa2a4, 0x2550), (0xa2a5, 0x255e), (0xa2a6, 0x256a), (0xa2a7, 0x2561)])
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
        .write(&[(0x818f, 0xa5), (0x8150, 0xaf), (0x8150, 0x203e)])
        .with_gaps(&[0xf0..=0xfc]);
    SJIS_2004 = Table::of_system("SHIFT_JISX0213", &[0x81..=0x9f, 0xe0..=0xfc], 0..0);
    EUC_JP_2004 = Table::of_system("EUC-JISX0213", &[0x8e..=0x8e, 0xa1..=0xfe], grid(0x8fa1..=0x8ffe, EUC_CELLS));
    EUC_TW = Table::of_system("EUC-TW", &[0xa1..=0xfe], grid(0x8ea1a1..=0x8ea3fe, EUC_CELLS));
    CP932 = windows_31j().write(&[(0x5c, 0xa5), (0x7e, 0x203e)]);
    SJIS_WIN = windows_31j().write(&[(0x818f, 0xa5), (0x8150, 0x203e)]);
    EUC_JP = euc_jp(|code| !matches!(code >> 8, 0xad | 0xf9..=0xfc))
        .map(&jis_variants(1, 2))
        .map(&[(0x8fa2b7, 0x7e)])
        .write(&jis_variants(1, 3))
        .write(&[(0x7e, 0x7e), (0xa1b1, 0x203e)]);
    CP51932 = euc_jp(|code| code <= 0xffff).write(&jis_variants(1, 2)).write(&[(0xa1ef, 0xa5), (0xa1b1, 0xaf), (0xa1b1, 0x203e)]);
    EUC_JP_WIN = euc_jp(|code| !matches!(code >> 8, 0xf5..=0xfe))
        .run(grid(0xf5..=0xfe, EUC_CELLS).chain(grid(0x8ff5..=0x8ffe, EUC_CELLS)), 0xe000)
        .map(&[(0x8fa2c3, 0xffe4)])
        .write(&[(0x8fa2c3, 0xa6)])
        .spell((0x8ff3f3..=0x8ff3fe).chain(0x8ff4a1..), IBM_EXTENSIONS.chars())
        .write(&jis_variants(1, 2))
        .write(&[(0x5c, 0xa5), (0x7e, 0x203e), (0xa1bd, 0x2014)]);
    UHC = Table::of(whatwg::EUC_KR, &[0x81..=0xfe], |_| true).with_gaps(&[0xc9..=0xc9, 0xfe..=0xfe]);
    EUC_KR = Table::of(whatwg::EUC_KR, &[0xa1..=0xfe], |code| code & 0xff >= 0xa1)
        .with_gaps(&[0xad..=0xaf, 0xc9..=0xc9, 0xfe..=0xfe]);
    CP936 = Table::of(whatwg::GBK, &[0x81..=0xfe], |_| true);
    EUC_CN = Table::of(whatwg::GBK, &[0xa1..=0xfe], |code| {
        let is_private = || decode_one(whatwg::GBK, &code.to_be_bytes()[2..]).is_some_and(|c| (0xe000..0xf900).contains(&c));
        code & 0xff >= 0xa1
            && !matches!(code, 0xa2a1..=0xa2aa | 0xa2e3 | 0xa6d9..=0xa6fe | 0xa8bb..=0xa8c4 | 0xf8a1..)
            && !is_private()
    })
    .map(&[(0xa1a4, 0x30fb), (0xa1aa, 0x2015)])
    .with_gaps(&[0xaa..=0xaf, 0xf8..=0xfe]);
    BIG5 = big5(0xa1, |code| !matches!(code, 0xa15a | 0xa1c3 | 0xa1c5 | 0xa1fe | 0xa240 | 0xa2cc | 0xa2ce))
        .map(&[(0xa145, 0x2022), (0xa14e, 0xff64), (0xa1c2, 0x203e), (0xa1e3, 0x223c), (0xa1f2, 0x2641)])
        .map(&[(0xa1f3, 0x2609), (0xa241, 0xff0f), (0xa242, 0xff3c), (0xa246, 0xa2), (0xa247, 0xa3)])
        .spell(
            (0xc6a1..=0xc6fe).chain(grid(0xc7..=0xc7, BIG5_CELLS)),
            "ヾゝゞ々".chars().chain('ぁ'..='ん').chain('ァ'..='ヶ')
                .chain("ДЕЁЖЗИЙКЛМ".chars()).chain('У'..='е').chain(['ё']).chain('ж'..='я')
                .chain('①'..='⑩').chain('⑴'..='⑽'),
        )
        .with_gaps(&[0xc8..=0xc8, 0xfa..=0xfe]);
    CP950 = big5(0x81, |_| true)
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
