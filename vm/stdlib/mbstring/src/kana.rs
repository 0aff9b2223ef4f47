//! Between the half-width and full-width forms of Japanese text.

use crate::convert::encode;
use crate::encoding::Encoding;
use hathi_runtime::prelude::*;

const FIRST_HALF_WIDTH: u32 = 0xff61;
/// The full-width forms of the half-width kana, in their order.
const FULL_WIDTH: &str = "。「」、・ヲァィゥェォャュョッーアイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワン゛゜";
const VOICED_MARK: u32 = 0xff9e;
const SEMI_VOICED_MARK: u32 = 0xff9f;
const HIRAGANA_TO_KATAKANA: u32 = 0x60;
const ASCII_TO_FULL_WIDTH: u32 = 0xfee0;

fn full_width(code: u32) -> Option<u32> {
    FULL_WIDTH.chars().nth(code.checked_sub(FIRST_HALF_WIDTH)? as usize).map(u32::from)
}

/// The one full-width katakana for a half-width one and the mark after it.
fn join(code: u32, mark: u32) -> Option<u32> {
    match (code, mark) {
        (0xff76..=0xff84 | 0xff8a..=0xff8e, VOICED_MARK) => Some(full_width(code)? + 1),
        (0xff8a..=0xff8e, SEMI_VOICED_MARK) => Some(full_width(code)? + 2),
        (0xff73, VOICED_MARK) => Some('ヴ'.into()),
        _ => None,
    }
}

fn half_width(code: u32) -> Option<(u32, Option<u32>)> {
    let code = match char::from_u32(code)? {
        'ヮ' => 'ワ',
        'ヰ' => 'イ',
        'ヱ' => 'エ',
        character => character,
    };
    let plain = (FIRST_HALF_WIDTH..).zip(FULL_WIDTH.chars()).find(|&(_, full)| full == code);
    let mut marked = (0xff73..=0xff8e).flat_map(|half| [(half, VOICED_MARK), (half, SEMI_VOICED_MARK)]);
    plain.map(|(half, _)| (half, None)).or_else(|| {
        marked.find(|&(half, mark)| join(half, mark) == Some(code.into())).map(|(half, mark)| (half, Some(mark)))
    })
}

/// The symbols that `M` and `m` exchange.
const SYMBOLS: [(char, char); 4] = [('\\', '￥'), ('~', '￣'), ('\'', '’'), ('"', '”')];

fn convert_one(code: u32, has: impl Fn(u8) -> bool) -> Option<(u32, Option<u32>)> {
    let is_chosen = |ascii: u32, [all, letters, digits]: [u8; 3]| {
        u8::try_from(ascii).is_ok_and(|byte| {
            has(all) && (0x21..=0x7d).contains(&byte) && !b"\"'\\".contains(&byte)
                || has(letters) && byte.is_ascii_alphabetic()
                || has(digits) && byte.is_ascii_digit()
        })
    };
    let character = char::from_u32(code)?;
    let converted = match character {
        _ if is_chosen(code, *b"ARN") => code + ASCII_TO_FULL_WIDTH,
        _ if is_chosen(code.wrapping_sub(ASCII_TO_FULL_WIDTH), *b"arn") => code - ASCII_TO_FULL_WIDTH,
        ' ' if has(b'S') => 0x3000,
        '\u{3000}' if has(b's') => 0x20,
        '−' if has(b'a') => '-'.into(),
        '\\' | '~' | '\'' | '"' if has(b'M') => SYMBOLS.iter().find(|pair| pair.0 == character)?.1.into(),
        '¥' if has(b'M') => '￥'.into(),
        '‾' if has(b'M') => '￣'.into(),
        '￥' | '＼' if has(b'm') => '\\'.into(),
        '￣' | '‾' if has(b'm') => '~'.into(),
        '‘' | '’' if has(b'm') => '\''.into(),
        '“' | '”' if has(b'm') => '"'.into(),
        'ァ'..='ヴ' if has(b'k') => return half_width(code),
        'ぁ'..='ん' if has(b'h') => return half_width(code + HIRAGANA_TO_KATAKANA),
        '、' | '。' | '「' | '」' | '゛' | '゜' | 'ー' | '・' if has(b'k') || has(b'h') => {
            return half_width(code);
        }
        'ぁ'..='ん' | 'ゝ' | 'ゞ' if has(b'C') => code + HIRAGANA_TO_KATAKANA,
        'ァ'..='ン' | 'ヽ' | 'ヾ' if has(b'c') => code - HIRAGANA_TO_KATAKANA,
        _ => return None,
    };
    Some((converted, None))
}

fn convert(codes: &[u32], mode: &[u8]) -> Vec<u32> {
    let (has, mut out) = (|flag: u8| mode.contains(&flag), Vec::with_capacity(codes.len()));
    let mut codes = codes.iter().copied().peekable();
    while let Some(code) = codes.next() {
        if let Some(katakana) = full_width(code).filter(|_| has(b'K') || has(b'H')) {
            let joined = codes.peek().and_then(|&mark| join(code, mark));
            let joined = joined.filter(|&joined| has(b'V') && (has(b'K') || joined != 'ヴ'.into()));
            let katakana = joined.inspect(|_| _ = codes.next()).unwrap_or(katakana);
            let is_hiragana = has(b'H') && (0x30a1..=0x30f3).contains(&katakana);
            out.push(if is_hiragana { katakana - HIRAGANA_TO_KATAKANA } else { katakana });
        } else {
            let (first, mark) = convert_one(code, has).unwrap_or((code, None));
            out.push(first);
            out.extend(mark);
        }
    }
    out
}

/// With half-width kana as full-width katakana.
pub fn widen(codes: &[u32]) -> Vec<u32> {
    convert(codes, b"KV")
}

#[php(r#"mb_convert_kana(string $string, string $mode = "KV", ?string $encoding = null): string"#, pure)]
fn mb_convert_kana(vm: &mut Vm, text: &[u8], mode: &[u8], encoding: Option<&Str>) -> Res<Str> {
    if let Some(&flag) = mode.iter().find(|flag| !b"ARNSKHMCVarnskhmc".contains(flag)) {
        return Err(vm.value_error(2, format_args!("contains invalid flag: '{}'", char::from(flag))));
    }
    let clashes =
        ["Aa", "Ar", "An", "Ra", "Na", "Rr", "Nn", "Ss", "Kk", "Hh", "Mm", "Cc", "HK", "kC", "kc", "hC", "hc"];
    if let Some(pair) = clashes.iter().find(|pair| pair.bytes().all(|flag| mode.contains(&flag))) {
        return Err(vm.value_error(2, format_args!("must not combine '{}' and '{}' flags", &pair[..1], &pair[1..])));
    }
    let encoding = Encoding::choose(vm, 3, encoding)?;
    Ok(encode(vm, &convert(&encoding.codec.decode(text), mode), encoding))
}
