//! The encodings, by name.

use crate::codec::tables::*;
use crate::codec::{Codec, Dialect, Order, Transfer};
use crate::settings::{State, internal};
use foldhash::HashMap;
use hathi_runtime::prelude::*;
use std::sync::LazyLock;

pub struct Encoding {
    pub name: &'static str,
    /// Empty if it has none.
    pub mime_name: &'static str,
    aliases: &'static str,
    pub codec: Codec,
}

pub type Enc = &'static Encoding;

const fn entry(name: &'static str, mime_name: &'static str, aliases: &'static str, codec: Codec) -> Encoding {
    Encoding { name, mime_name, aliases, codec }
}

const fn plain(name: &'static str, aliases: &'static str, codec: Codec) -> Encoding {
    entry(name, name, aliases, codec)
}

const fn units(width: usize, order: Order, is_strict: bool) -> Codec {
    Codec::Units { width, order, is_strict }
}

pub static UTF8: Encoding = plain("UTF-8", "utf8", Codec::Utf8);
pub static ASCII: Encoding = entry(
    "ASCII",
    "US-ASCII",
    "ANSI_X3.4-1968 iso-ir-6 ANSI_X3.4-1986 ISO_646.irv:1991 US-ASCII ISO646-US us IBM367 IBM-367 cp367 csASCII",
    Codec::Bytes { most: 0x7f },
);
pub static BINARY: Encoding = plain("8bit", "binary", Codec::Bytes { most: 0xff });

static ENCODINGS: &[Enc] = &[
    &plain("BASE64", "", Codec::Transfer(Transfer::Base64)),
    &entry("UUENCODE", "x-uuencode", "", Codec::Transfer(Transfer::Uuencode)),
    &plain("HTML-ENTITIES", "HTML html", Codec::Transfer(Transfer::Html)),
    &plain("Quoted-Printable", "qprint", Codec::Transfer(Transfer::QuotedPrintable)),
    &plain("7bit", "", Codec::Bytes { most: 0x7f }),
    &BINARY,
    &plain("UCS-4", "ISO-10646-UCS-4 UCS4", units(4, Order::Marked, false)),
    &plain("UCS-4BE", "byte4be", units(4, Order::Big, false)),
    &plain("UCS-4LE", "byte4le", units(4, Order::Little, false)),
    &plain("UCS-2", "ISO-10646-UCS-2 UCS2 UNICODE", units(2, Order::Marked, false)),
    &plain("UCS-2BE", "byte2be", units(2, Order::Big, false)),
    &plain("UCS-2LE", "byte2le", units(2, Order::Little, false)),
    &plain("UTF-32", "utf32", units(4, Order::Marked, true)),
    &plain("UTF-32BE", "", units(4, Order::Big, true)),
    &plain("UTF-32LE", "", units(4, Order::Little, true)),
    &plain("UTF-16", "utf16", units(2, Order::Marked, true)),
    &plain("UTF-16BE", "", units(2, Order::Big, true)),
    &plain("UTF-16LE", "", units(2, Order::Little, true)),
    &UTF8,
    &plain("UTF-7", "utf7", Codec::Utf7 { is_imap: false }),
    &entry("UTF7-IMAP", "", "mUTF-7", Codec::Utf7 { is_imap: true }),
    &ASCII,
    &plain("EUC-JP", "EUC EUC_JP eucJP x-euc-jp", Codec::Table(&EUC_JP)),
    &entry("SJIS", "Shift_JIS", "x-sjis SHIFT-JIS", Codec::Table(&SJIS)),
    &entry("eucJP-win", "EUC-JP", "eucJP-open eucJP-ms", Codec::Table(&EUC_JP_WIN)),
    &entry("EUC-JP-2004", "EUC-JP", "EUC_JP-2004", Codec::Table(&EUC_JP_2004)),
    &entry("SJIS-2004", "Shift_JIS", "SJIS2004 Shift_JIS-2004", Codec::Table(&SJIS_2004)),
    &entry("CP932", "Shift_JIS", "MS932 Windows-31J MS_Kanji", Codec::Table(&CP932)),
    &entry("SJIS-win", "Shift_JIS", "SJIS-ms SJIS-open", Codec::Table(&SJIS_WIN)),
    &plain("CP51932", "cp51932", Codec::Table(&CP51932)),
    &entry("JIS", "ISO-2022-JP", "", Codec::Shifted(Dialect::Jis)),
    &plain("ISO-2022-JP", "", Codec::Shifted(Dialect::Japanese)),
    &entry("ISO-2022-JP-MS", "ISO-2022-JP", "ISO2022JPMS", Codec::Shifted(Dialect::Microsoft)),
    &plain("GB18030", "gb-18030 gb-18030-2000", Codec::Gb18030),
    &plain("GB18030-2022", "", Codec::Gb18030),
    &plain("Windows-1252", "cp1252", Codec::Table(&WINDOWS_1252)),
    &plain("Windows-1254", "CP1254 CP-1254 WINDOWS-1254", Codec::Table(&WINDOWS_1254)),
    &plain("ISO-8859-1", "ISO8859-1 latin1", Codec::Bytes { most: 0xff }),
    &plain("ISO-8859-2", "ISO8859-2 latin2", Codec::Table(&ISO_8859_2)),
    &plain("ISO-8859-3", "ISO8859-3 latin3", Codec::Table(&ISO_8859_3)),
    &plain("ISO-8859-4", "ISO8859-4 latin4", Codec::Table(&ISO_8859_4)),
    &plain("ISO-8859-5", "ISO8859-5 cyrillic", Codec::Table(&ISO_8859_5)),
    &plain("ISO-8859-6", "ISO8859-6 arabic", Codec::Table(&ISO_8859_6)),
    &plain("ISO-8859-7", "ISO8859-7 greek", Codec::Table(&ISO_8859_7)),
    &plain("ISO-8859-8", "ISO8859-8 hebrew", Codec::Table(&ISO_8859_8)),
    &plain("ISO-8859-9", "ISO8859-9 latin5", Codec::Table(&ISO_8859_9)),
    &plain("ISO-8859-10", "ISO8859-10 latin6", Codec::Table(&ISO_8859_10)),
    &plain("ISO-8859-13", "ISO8859-13", Codec::Table(&ISO_8859_13)),
    &plain("ISO-8859-14", "ISO8859-14 latin8", Codec::Table(&ISO_8859_14)),
    &plain("ISO-8859-15", "ISO8859-15", Codec::Table(&ISO_8859_15)),
    &plain("ISO-8859-16", "ISO8859-16", Codec::Table(&ISO_8859_16)),
    &entry("EUC-CN", "CN-GB", "CN-GB EUC_CN eucCN x-euc-cn gb2312", Codec::Table(&EUC_CN)),
    &plain("CP936", "CP-936 GBK", Codec::Table(&CP936)),
    &entry("HZ", "HZ-GB-2312", "", Codec::Shifted(Dialect::Hz)),
    &plain("EUC-TW", "EUC_TW eucTW x-euc-tw", Codec::Table(&EUC_TW)),
    &entry("BIG-5", "BIG5", "CN-BIG5 BIG-FIVE BIGFIVE", Codec::Table(&BIG5)),
    &entry("CP950", "BIG5", "", Codec::Table(&CP950)),
    &plain("EUC-KR", "EUC_KR eucKR x-euc-kr", Codec::Table(&EUC_KR)),
    &plain("UHC", "CP949", Codec::Table(&UHC)),
    &plain("ISO-2022-KR", "", Codec::Shifted(Dialect::Korean)),
    &plain("Windows-1251", "CP1251 CP-1251 WINDOWS-1251", Codec::Table(&WINDOWS_1251)),
    &plain("CP866", "CP-866 IBM866 IBM-866", Codec::Table(&CP866)),
    &plain("KOI8-R", "KOI8R", Codec::Table(&KOI8_R)),
    &plain("KOI8-U", "KOI8U", Codec::Table(&KOI8_U)),
    &plain("ArmSCII-8", "ArmSCII8 ARMSCII-8 ARMSCII8", Codec::Table(&ARMSCII_8)),
    &plain("CP850", "CP-850 IBM850 IBM-850", Codec::Table(&CP850)),
    &plain("ISO-2022-JP-2004", "", Codec::Shifted(Dialect::Jis2004)),
    &entry("CP50220", "ISO-2022-JP", "cp50220raw cp50220-raw JIS-ms", Codec::Shifted(Dialect::Cp50220)),
    &entry("CP50221", "ISO-2022-JP", "", Codec::Shifted(Dialect::Cp50221)),
    &entry("CP50222", "ISO-2022-JP", "", Codec::Shifted(Dialect::Cp50222)),
];

impl Encoding {
    /// By its name, else its MIME name, else an alias.
    pub fn find(name: &[u8]) -> Option<Enc> {
        static INDEX: LazyLock<HashMap<Vec<u8>, Enc>> = LazyLock::new(|| {
            let kinds: [fn(Enc) -> &'static str; 3] =
                [|known| known.name, |known| known.mime_name, |known| known.aliases];
            let names = kinds.into_iter().flat_map(|kind| {
                ENCODINGS
                    .iter()
                    .flat_map(move |&known| kind(known).split_ascii_whitespace().map(move |name| (name, known)))
            });
            names.rev().map(|(name, known)| (name.to_ascii_uppercase().into_bytes(), known)).collect()
        });
        let key = &mut [0; 32];
        let key = key.get_mut(..name.len())?;
        key.copy_from_slice(name);
        key.make_ascii_uppercase();
        INDEX.get(key).copied()
    }

    /// As [`Self::find`], and faster when the same name comes again.
    #[inline]
    pub fn find_again(vm: &mut Vm, name: &Str) -> Option<Enc> {
        let known = vm.local::<hathi_runtime::vm::Shortcuts<Enc>>();
        known.get(name).or_else(|| Self::find(name).inspect(|found| known.set(name, found)))
    }

    pub fn named(vm: &mut Vm, position: usize, name: &Str) -> Res<Enc> {
        Self::find_again(vm, name)
            .ok_or_else(|| vm.value_error(position, format_args!("must be a valid encoding, \"{name}\" given")))
    }

    /// What an optional argument names, or else the internal encoding.
    #[inline]
    pub fn choose(vm: &mut Vm, position: usize, name: Option<&Str>) -> Res<Enc> {
        match name {
            None => Ok(internal(vm)),
            Some(name) if matches!(name.bytes(), b"UTF-8" | b"utf-8") => {
                vm.local::<State>().last_named = None;
                Ok(&UTF8)
            }
            Some(name) => Self::choose_slowly(vm, position, name),
        }
    }

    fn choose_slowly(vm: &mut Vm, position: usize, name: &Str) -> Res<Enc> {
        if let Some((_, encoding)) = vm.local::<State>().last_named.as_ref().filter(|(last, _)| last == name) {
            return Ok(encoding);
        }
        let encoding = Self::named(vm, position, name)?;
        if let Codec::Transfer(transfer) = encoding.codec {
            vm.complain(Level::Deprecated, transfer.deprecation())?;
        }
        vm.local::<State>().last_named = Some((name.clone(), encoding));
        Ok(encoding)
    }

    #[inline]
    pub fn is_utf8(&self) -> bool {
        matches!(self.codec, Codec::Utf8)
    }
}

#[php("mb_list_encodings(): array", pure)]
fn mb_list_encodings() -> Array {
    ENCODINGS.iter().map(|encoding| encoding.name).collect()
}

pub fn count() -> usize {
    ENCODINGS.len()
}

#[php("mb_encoding_aliases(string $encoding): array", pure)]
fn mb_encoding_aliases(vm: &mut Vm, name: &Str) -> Res<Array> {
    Ok(Encoding::choose(vm, 1, Some(name))?.aliases.split_ascii_whitespace().collect())
}

#[php("mb_preferred_mime_name(string $encoding): string|false", pure)]
fn mb_preferred_mime_name(vm: &mut Vm, name: &Str) -> Res<OrFalse<&'static str>> {
    let mime_name = Encoding::named(vm, 1, name)?.mime_name;
    if mime_name.is_empty() {
        vm.complain(Level::Warning, format_args!("No MIME preferred name corresponding to \"{name}\""))?;
    }
    Ok(OrFalse(Some(mime_name).filter(|name| !name.is_empty())))
}
