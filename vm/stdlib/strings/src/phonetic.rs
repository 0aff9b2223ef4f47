//! Keys that words which sound alike in English share.

use hathi_runtime::prelude::*;

#[php("soundex(string $string): string", pure)]
fn soundex(text: &[u8]) -> Str {
    // A vowel (0) separates equal codes; H and W (-) do not.
    const CODES: &[u8; 26] = b"0123012-02245501262301-202";
    let (mut key, mut last) = (Str::default(), 0);
    for letter in text.iter().filter(|byte| byte.is_ascii_alphabetic()).map(u8::to_ascii_uppercase) {
        match CODES[usize::from(letter - b'A')] {
            _ if key.is_empty() => key.push_byte(letter),
            b'-' => continue,
            code if code != last && code != b'0' && key.len() < 4 => key.push_byte(code),
            _ => {}
        }
        last = CODES[usize::from(letter - b'A')];
    }
    key.pad(b'0', 4 - key.len());
    key
}

fn is_vowel(letter: u8) -> bool {
    b"AEIOU".contains(&letter)
}

fn softens(letter: u8) -> bool {
    b"EIY".contains(&letter)
}

/// The sound of the letter at `at`, and how many more letters it covers.
fn sound(word: &[u8], at: usize) -> (&[u8], usize) {
    let letter = |offset: isize| at.checked_add_signed(offset).and_then(|index| word.get(index)).copied().unwrap_or(0);
    let (last, next, after) = (letter(-1), letter(1), letter(2));
    let before_io_or_ia = next == b'I' && matches!(after, b'O' | b'A');
    match (word[at], next) {
        (b'B', 0) if last == b'M' => (b"", 0),
        (b'C', b'I') if after == b'A' => (b"X", 1),
        (b'C', _) if softens(next) => (if last == b'S' { b"" } else { b"S" }, 1),
        (b'C', b'H') => (b"X", 1),
        (b'C' | b'Q', _) => (b"K", 0),
        (b'D', b'G') if softens(after) => (b"J", 1),
        (b'D', _) => (b"T", 0),
        (b'G', b'H') if b"BDH".contains(&letter(-3)) || letter(-4) == b'H' => (b"", 0),
        (b'G', b'H') => (b"F", 1),
        (b'G', b'N') if !after.is_ascii_alphabetic() || after == b'E' && letter(3) == b'D' => (b"", 0),
        (b'G', _) => (if softens(next) && last != b'G' { b"J" } else { b"K" }, 0),
        (b'H', _) if !is_vowel(next) || b"CGPST".contains(&last) => (b"", 0),
        (b'K', _) if last == b'C' => (b"", 0),
        (b'P', b'H') | (b'V', _) => (b"F", 0),
        (b'S' | b'T', _) if before_io_or_ia => (b"X", 0),
        (b'S', b'H') => (b"X", 1),
        (b'T', b'H') => (b"0", 1),
        (b'T', b'C') if after == b'H' => (b"", 0),
        (b'W' | b'Y', _) if !is_vowel(next) => (b"", 0),
        (b'X', _) => (b"KS", 0),
        (b'Z', _) => (b"S", 0),
        (vowel, _) if is_vowel(vowel) => (b"", 0),
        _ => (&word[at..=at], 0),
    }
}

#[php("metaphone(string $string, int $max_phonemes = 0): string", pure)]
fn metaphone(vm: &mut Vm, text: &[u8], most: i64) -> Res<Str> {
    if most < 0 {
        return Err(vm.value_error(2, "must be greater than or equal to 0"));
    }
    let word = crate::url::split_at_byte(text, 0).0.to_ascii_uppercase();
    let start = word.iter().take_while(|byte| !byte.is_ascii_alphabetic()).count();
    let (first, length): (&[u8], _) = match &word[start..] {
        [b'A', b'E', ..] | [b'G' | b'K' | b'P', b'N', ..] | [b'W', b'R', ..] => (&word[start + 1..start + 2], 2),
        [b'W', next, ..] if *next == b'H' || is_vowel(*next) => (b"W", 2),
        [b'X', ..] => (b"S", 1),
        [vowel, ..] if is_vowel(*vowel) => (&word[start..=start], 1),
        _ => (b"", 0),
    };
    let (mut key, mut at) = (Str::new(first), start + length);
    while at < word.len() && (most == 0 || key.len() < most as usize) {
        if word[at].is_ascii_alphabetic() && (at == 0 || word[at] != word[at - 1] || word[at] == b'C') {
            let (sound, covered) = sound(&word, at);
            key.push(sound);
            at += covered;
        }
        at += 1;
    }
    Ok(key)
}
