//! Unicode's normal forms.

use hathi_runtime::prelude::*;
use unicode_normalization::UnicodeNormalization;

php_class!(
    "class Normalizer {
        const int FORM_D = 4; const int NFD = 4; const int FORM_KD = 8; const int NFKD = 8;
        const int FORM_C = 16; const int NFC = 16; const int FORM_KC = 32; const int NFKC = 32;
        const int FORM_KC_CF = 48; const int NFKC_CF = 48;
    }"
);

const NFD: i64 = 4;
const NFKD: i64 = 8;
const NFC: i64 = 16;
const NFKC: i64 = 32;
const NFKC_CASE_FOLDED: i64 = 48;
const MB_CASE_FOLD: i64 = 3;

fn collect(vm: &mut Vm, characters: impl Iterator<Item = char>) -> Res<Str> {
    let mut text = Str::default();
    for character in characters {
        text.push(character.encode_utf8(&mut [0; 4]).as_bytes());
        vm.poll()?;
    }
    Ok(text)
}

#[php("normalizer_normalize(string $string, int $form = Normalizer::FORM_C): string|false")]
#[php("static Normalizer::normalize(string $string, int $form = Normalizer::FORM_C): string|false", tentative)]
fn normalize(vm: &mut Vm, bytes: &Str, form: i64) -> Res<OrFalse<Str>> {
    let normal = match (form, str::from_utf8(bytes)) {
        (NFD | NFKD | NFC | NFKC, _) if bytes.is_ascii() => bytes.clone(),
        (NFD | NFKD | NFC | NFKC | NFKC_CASE_FOLDED, Err(_)) => return Ok(OrFalse(None)),
        (NFD, Ok(text)) => collect(vm, text.nfd())?,
        (NFKD, Ok(text)) => collect(vm, text.nfkd())?,
        (NFC, Ok(text)) => collect(vm, text.nfc())?,
        (NFKC, Ok(text)) => collect(vm, text.nfkc())?,
        (NFKC_CASE_FOLDED, Ok(text)) => {
            let decomposed = collect(vm, text.nfkd())?.into();
            let folded = vm.call_function("mb_convert_case", [decomposed, MB_CASE_FOLD.into(), "UTF-8".into()])?;
            let visible =
                vm.call_function("preg_replace", [r"/\p{Default_Ignorable_Code_Point}/u".into(), "".into(), folded])?;
            return normalize(vm, &visible.into_str().unwrap_or_default(), NFKC);
        }
        _ => return Err(vm.value_error(2, "must be a a valid normalization form")),
    };
    Ok(OrFalse(Some(normal)))
}

#[php("normalizer_is_normalized(string $string, int $form = Normalizer::FORM_C): bool")]
#[php("static Normalizer::isNormalized(string $string, int $form = Normalizer::FORM_C): bool", tentative)]
fn is_normalized(vm: &mut Vm, bytes: &Str, form: i64) -> Res<bool> {
    Ok(normalize(vm, bytes, form)?.0.as_ref() == Some(bytes))
}
