//! A script's choice of language, encodings and substitute, by function or by ini setting.

use crate::codec::{QUESTION_MARK, Substitute};
use crate::encoding::{ASCII, Enc, Encoding, UTF8};
use hathi_runtime::prelude::*;
use hathi_runtime::vm::parse_flag;
use hathi_strings::charset::default_name;

pub struct Language {
    /// The first is the one shown.
    names: &'static [&'static str],
    /// Of its mail: the character set, and the transfer encodings of headers and bodies.
    pub mail: [&'static str; 3],
    detect_order: &'static str,
}

const fn language(names: &'static [&'static str], mail: [&'static str; 3], detect_order: &'static str) -> Language {
    Language { names, mail, detect_order }
}

const QUOTED: &str = "Quoted-Printable";

static LANGUAGES: [Language; 12] = [
    language(&["neutral"], ["UTF-8", "BASE64", "BASE64"], "ASCII UTF-8"),
    language(&["uni", "universal"], ["UTF-8", "BASE64", "BASE64"], "ASCII UTF-8"),
    language(&["Japanese", "ja"], ["ISO-2022-JP", "BASE64", "7bit"], "ASCII JIS UTF-8 EUC-JP SJIS"),
    language(&["Korean", "ko"], ["ISO-2022-KR", "BASE64", "7bit"], "ASCII UTF-8 EUC-KR UHC"),
    language(&["English", "en"], ["ISO-8859-1", QUOTED, "8bit"], "ASCII UTF-8"),
    language(&["German", "de", "Deutsch"], ["ISO-8859-15", QUOTED, "8bit"], "ASCII UTF-8"),
    language(&["Russian", "ru"], ["KOI8-R", QUOTED, "8bit"], "ASCII UTF-8 KOI8-R Windows-1251 CP866"),
    language(&["Simplified Chinese", "zh-cn"], ["HZ", "BASE64", "7bit"], "ASCII UTF-8 EUC-CN CP936"),
    language(&["Traditional Chinese", "zh-tw"], ["BIG-5", "BASE64", "8bit"], "ASCII UTF-8 EUC-TW BIG-5"),
    language(&["Armenian", "hy"], ["ArmSCII-8", QUOTED, "8bit"], "ASCII UTF-8 ArmSCII-8"),
    language(&["Turkish", "tr"], ["ISO-8859-9", QUOTED, "8bit"], "ASCII UTF-8 Windows-1254 ISO-8859-9"),
    language(&["Ukrainian", "ua"], ["KOI8-U", QUOTED, "8bit"], "ASCII UTF-8 KOI8-U"),
];

#[derive(Default)]
pub struct State {
    language: usize,
    internal: Option<Enc>,
    /// What the general settings last named.
    inherited: Option<(Str, Enc)>,
    pub last_named: Option<(Str, Enc)>,
    /// The inner `None` is "pass".
    pub output: Option<Option<Enc>>,
    pub inputs: Option<Vec<Enc>>,
    pub identified_input: Option<Enc>,
    detect_order: Option<Vec<Enc>>,
    substitute: Option<Substitute>,
    last_substitute: Option<char>,
    pub illegal_characters: usize,
    pub is_detection_strict: bool,
}

impl State {
    pub fn language(&self) -> &'static Language {
        &LANGUAGES[self.language]
    }

    fn automatic_order(&self) -> impl Iterator<Item = Enc> + use<> {
        self.language().detect_order.split(' ').filter_map(|name| Encoding::find(name.as_bytes()))
    }
}

#[inline]
pub fn internal(vm: &mut Vm) -> Enc {
    if let Some(encoding) = vm.local::<State>().internal {
        return encoding;
    }
    if hathi_strings::charset::is_default_utf8(vm) {
        return &UTF8;
    }
    let name = default_name(vm);
    match &mut vm.local::<State>().inherited {
        Some((known, encoding)) if *known == name => encoding,
        slot => slot.insert((name.clone(), Encoding::find(&name).unwrap_or(&UTF8))).1,
    }
}

pub fn substitute(vm: &mut Vm) -> Substitute {
    vm.local::<State>().substitute.unwrap_or(QUESTION_MARK)
}

pub fn detect_order(vm: &mut Vm) -> Vec<Enc> {
    vm.local::<State>().detect_order.clone().unwrap_or_else(|| vec![&ASCII, &UTF8])
}

/// The encodings with these names, among which may be "auto". An error is the unknown name.
fn find_all(vm: &mut Vm, names: impl IntoIterator<Item = Str>) -> Result<Vec<Enc>, Str> {
    let (mut list, mut automatic) = (Vec::new(), Some(vm.local::<State>().automatic_order()));
    for name in names {
        if name.eq_ignore_ascii_case(b"auto") {
            list.extend(automatic.take().into_iter().flatten());
        } else {
            list.push(Encoding::find(&name).ok_or(name)?);
        }
    }
    Ok(list)
}

pub fn parse_list(vm: &mut Vm, text: &[u8]) -> Result<Vec<Enc>, Str> {
    let text = text.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(text);
    let names = text.split(|&byte| byte == b',').filter(|_| !text.is_empty());
    find_all(vm, names.map(|name| Str::new(name.trim_ascii())))
}

/// From an array of names, or a string of them with commas between.
pub fn list_argument(vm: &mut Vm, position: usize, names: &Value) -> Res<Vec<Enc>> {
    let list = match names.view() {
        View::Array(names) => {
            let names: Vec<Str> = names.values().map(|name| vm.to_str(&name)).collect::<Res<_>>()?;
            find_all(vm, names)
        }
        _ => parse_list(vm, names.as_str().map_or(b"", Str::bytes)),
    };
    match list {
        Ok(list) if list.is_empty() => Err(vm.value_error(position, "must specify at least one encoding")),
        Ok(list) => Ok(list),
        Err(name) => Err(vm.value_error(position, format_args!("contains invalid encoding \"{name}\""))),
    }
}

/// The inner `None` is an empty setting, and the outer one an invalid one.
pub fn list_setting(vm: &mut Vm, text: &[u8]) -> Res<Option<Option<Vec<Enc>>>> {
    match parse_list(vm, text) {
        Ok(list) => Ok(Some(Some(list).filter(|list| !list.is_empty()))),
        Err(name) => vm
            .complain_at_startup(Level::Warning, format_args!("INI setting contains invalid encoding \"{name}\""))
            .map(|()| None),
    }
}

/// Says that a setting is deprecated, unless it is being cleared.
pub fn deprecate_setting(vm: &mut Vm, name: &str, value: &[u8]) -> Res<()> {
    if value.is_empty() {
        Ok(())
    } else {
        vm.complain_at_startup(Level::Deprecated, format_args!("Use of mbstring.{name} is deprecated"))
    }
}

fn named_substitute(vm: &mut Vm, name: &[u8]) -> Option<Substitute> {
    let character = vm.local::<State>().last_substitute.unwrap_or('?').into();
    let names = [
        ("none", Substitute::Nothing),
        ("long", Substitute::Long(character)),
        ("entity", Substitute::Entity(character)),
    ];
    names.into_iter().find(|(known, _)| name.eq_ignore_ascii_case(known.as_bytes())).map(|(_, substitute)| substitute)
}

php_ini!("mbstring.language" = Some("neutral"), |vm, value| {
    let has_name = |language: &Language| language.names.iter().any(|name| value.eq_ignore_ascii_case(name.as_bytes()));
    let (found, is_starting) = (LANGUAGES.iter().position(has_name), vm.user_frame().is_none());
    let state = vm.local::<State>();
    state.language = found.unwrap_or(0);
    if is_starting && state.detect_order.is_none() {
        state.detect_order = Some(state.automatic_order().collect());
    }
    Ok(found.is_some())
});
php_ini!("mbstring.detect_order" = None, |vm, value| {
    Ok(list_setting(vm, value)?.map(|list| vm.local::<State>().detect_order = list).is_some())
});
php_ini!("mbstring.internal_encoding" = None, |vm, value| {
    deprecate_setting(vm, "internal_encoding", value)?;
    let found = Encoding::find(value);
    if found.is_none() && !value.is_empty() {
        vm.complain_at_startup(
            Level::Warning,
            format_args!("Unknown encoding \"{}\" in ini setting", Str::new(value)),
        )?;
    }
    vm.local::<State>().internal = (!value.is_empty()).then(|| found.unwrap_or(&UTF8));
    Ok(true)
});
php_ini!("mbstring.substitute_character" = None, |vm, value| {
    let text = str::from_utf8(value).unwrap_or_default();
    let code = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16));
    vm.local::<State>().substitute = named_substitute(vm, value).or(code.ok().map(Substitute::Character));
    Ok(true)
});
php_ini!("mbstring.strict_detection" = Some("0"), |vm, value| {
    vm.local::<State>().is_detection_strict = parse_flag(value);
    Ok(true)
});

#[php("mb_language(?string $language = null): string|bool")]
fn mb_language(vm: &mut Vm, name: Option<&Str>) -> Res {
    let Some(name) = name else { return Ok(vm.local::<State>().language().names[0].into()) };
    if vm.set_ini(b"mbstring.language", name.clone())? {
        Ok(true.into())
    } else {
        Err(vm.value_error(1, format_args!("must be a valid language, \"{name}\" given")))
    }
}

#[php("mb_internal_encoding(?string $encoding = null): string|bool")]
fn mb_internal_encoding(vm: &mut Vm, name: Option<&Str>) -> Res {
    let Some(name) = name else { return Ok(internal(vm).name.into()) };
    vm.local::<State>().internal = Some(Encoding::named(vm, 1, name)?);
    Ok(true.into())
}

pub fn names_of(list: &[Enc]) -> Array {
    list.iter().map(|encoding| encoding.name).collect()
}

#[php("mb_detect_order(array|string|null $encoding = null): array|bool")]
fn mb_detect_order(vm: &mut Vm, names: &Value) -> Res {
    if names.is_null() {
        return Ok(names_of(&detect_order(vm)).into());
    }
    vm.local::<State>().detect_order = Some(list_argument(vm, 1, names)?);
    Ok(true.into())
}

#[php("mb_substitute_character(string|int|null $substitute_character = null): string|int|bool")]
fn mb_substitute_character(vm: &mut Vm, wanted: &Value) -> Res {
    let chosen = match wanted.view() {
        View::Str(name) => named_substitute(vm, name)
            .ok_or_else(|| vm.value_error(1, "must be \"none\", \"long\", \"entity\" or a valid codepoint"))?,
        View::Int(code) => match u32::try_from(code).ok().and_then(char::from_u32) {
            Some(character) => Substitute::Character((*vm.local::<State>().last_substitute.insert(character)).into()),
            None => return Err(vm.value_error(1, "is not a valid codepoint")),
        },
        _ => {
            return Ok(match substitute(vm) {
                Substitute::Character(code) => code.into(),
                Substitute::Nothing => "none".into(),
                Substitute::Long(_) => "long".into(),
                Substitute::Entity(_) => "entity".into(),
            });
        }
    };
    vm.local::<State>().substitute = Some(chosen);
    Ok(true.into())
}

#[php(r#"mb_get_info(string $type = "all"): array|string|int|false|null"#)]
fn mb_get_info(vm: &mut Vm, wanted: &Str) -> Res {
    let switch = |is_on: bool| Value::from(if is_on { "On" } else { "Off" });
    let language = vm.local::<State>().language();
    let facts: [(&str, Value); 13] = [
        ("internal_encoding", internal(vm).name.into()),
        ("http_input", vm.local::<State>().identified_input.map(|encoding| encoding.name).into()),
        ("http_output", crate::http::output_name(vm).into()),
        ("http_output_conv_mimetypes", vm.ini("mbstring.http_output_conv_mimetypes").into()),
        ("mail_charset", language.mail[0].into()),
        ("mail_header_encoding", language.mail[1].into()),
        ("mail_body_encoding", language.mail[2].into()),
        ("illegal_chars", vm.local::<State>().illegal_characters.into()),
        ("encoding_translation", switch(vm.ini("mbstring.encoding_translation").is_some_and(|on| parse_flag(&on)))),
        ("language", language.names[0].into()),
        ("detect_order", names_of(&detect_order(vm)).into()),
        ("substitute_character", mb_substitute_character(vm, &Value::default())?),
        ("strict_detection", switch(vm.local::<State>().is_detection_strict)),
    ];
    if wanted.eq_ignore_ascii_case(b"all") {
        return Ok(Array::from_pairs(facts.into_iter().filter(|(_, value)| !value.is_null())).into());
    }
    let fact = facts.into_iter().find(|(name, _)| wanted.eq_ignore_ascii_case(name.as_bytes()));
    let refuse = || vm.complain(Level::Warning, "argument #1 ($type) must be a valid type").map(|()| false.into());
    fact.map_or_else(refuse, |(_, value)| Ok(value))
}
