//! Reading the size of an image from its header.

use crate::report::check_path;
use hathi_runtime::prelude::*;

php_constants! {
    IMAGETYPE_UNKNOWN: i64 = 0; IMAGETYPE_GIF: i64 = 1; IMAGETYPE_JPEG: i64 = 2; IMAGETYPE_PNG: i64 = 3;
    IMAGETYPE_SWF: i64 = 4; IMAGETYPE_PSD: i64 = 5; IMAGETYPE_BMP: i64 = 6; IMAGETYPE_TIFF_II: i64 = 7;
    IMAGETYPE_TIFF_MM: i64 = 8; IMAGETYPE_JPC: i64 = 9; IMAGETYPE_JPEG2000: i64 = 9; IMAGETYPE_JP2: i64 = 10;
    IMAGETYPE_JPX: i64 = 11; IMAGETYPE_JB2: i64 = 12; IMAGETYPE_IFF: i64 = 14; IMAGETYPE_WBMP: i64 = 15;
    IMAGETYPE_XBM: i64 = 16; IMAGETYPE_ICO: i64 = 17; IMAGETYPE_WEBP: i64 = 18; IMAGETYPE_AVIF: i64 = 19;
    IMAGETYPE_HEIF: i64 = 20;
}

const ANY_BYTES: &str = "application/octet-stream";

/// The extension and the media type of each kind, from 1 on.
const KINDS: [(&str, &str); 20] = [
    ("gif", "image/gif"),
    ("jpeg", "image/jpeg"),
    ("png", "image/png"),
    ("swf", "application/x-shockwave-flash"),
    ("psd", "image/psd"),
    ("bmp", "image/bmp"),
    ("tiff", "image/tiff"),
    ("tiff", "image/tiff"),
    ("jpc", ANY_BYTES),
    ("jp2", "image/jp2"),
    ("jpx", ANY_BYTES),
    ("jb2", ANY_BYTES),
    ("swf", "application/x-shockwave-flash"),
    ("iff", "image/iff"),
    ("bmp", "image/vnd.wap.wbmp"),
    ("xbm", "image/xbm"),
    ("ico", "image/vnd.microsoft.icon"),
    ("webp", "image/webp"),
    ("avif", "image/avif"),
    ("heif", "image/heif"),
];

fn kind(number: i64) -> Option<(&'static str, &'static str)> {
    KINDS.get((number as usize).wrapping_sub(1)).copied()
}

#[php("image_type_to_mime_type(int $image_type): string", pure)]
fn media_type(number: i64) -> &'static str {
    kind(number).map_or(ANY_BYTES, |kind| kind.1)
}

#[php("image_type_to_extension(int $image_type, bool $include_dot = true): string|false", pure)]
fn extension(number: i64, has_dot: bool) -> OrFalse<String> {
    OrFalse(kind(number).map(|kind| [if has_dot { "." } else { "" }, kind.0].concat()))
}

/// The kind, width, height, bits and channels. The last two are zero where the format does not tell.
fn measure(bytes: &[u8]) -> Option<[i64; 5]> {
    let number = |digits: &mut dyn Iterator<Item = &u8>| digits.fold(0, |sum, &digit| sum << 8 | i64::from(digit));
    let big = |at: usize, length: usize| Some(number(&mut bytes.get(at..at + length)?.iter()));
    let little = |at: usize, length: usize| Some(number(&mut bytes.get(at..at + length)?.iter().rev()));
    Some(match bytes {
        [b'G', b'I', b'F', ..] => {
            let bits = big(10, 1).map(|flags| if flags & 0x80 != 0 { (flags & 7) + 1 } else { 0 })?;
            [IMAGETYPE_GIF, little(6, 2)?, little(8, 2)?, bits, 3]
        }
        _ if bytes.starts_with(b"\x89PNG\r\n\x1a\n") => [IMAGETYPE_PNG, big(16, 4)?, big(20, 4)?, big(24, 1)?, 0],
        [b'B', b'M', ..] => match little(14, 4)? {
            12 => [IMAGETYPE_BMP, little(18, 2)?, little(20, 2)?, little(24, 2)?, 0],
            13..=64 | 108 | 124 => {
                [IMAGETYPE_BMP, little(18, 4)?, i64::from(little(22, 4)? as i32).abs(), little(28, 2)?, 0]
            }
            _ => return None,
        },
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', b'V', b'P', b'8', variant, ..] => match variant {
            b' ' => [IMAGETYPE_WEBP, little(26, 2)? & 0x3fff, little(28, 2)? & 0x3fff, 8, 0],
            b'L' => [IMAGETYPE_WEBP, (little(21, 4)? & 0x3fff) + 1, (little(21, 4)? >> 14 & 0x3fff) + 1, 8, 0],
            b'X' => [IMAGETYPE_WEBP, little(24, 3)? + 1, little(27, 3)? + 1, 8, 0],
            _ => return None,
        },
        [0xff, 0xd8, 0xff, ..] => {
            let mut at = 2;
            loop {
                at += memchr::memchr(0xff, bytes.get(at..)?)?;
                at += match big(at + 1, 1)? {
                    0xff => 1,
                    0xd9 | 0xda => return None,
                    0xc0..=0xc3 | 0xc5..=0xc7 | 0xc9..=0xcb | 0xcd..=0xcf => break,
                    _ => 2 + big(at + 2, 2)? as usize,
                };
            }
            [IMAGETYPE_JPEG, big(at + 7, 2)?, big(at + 5, 2)?, big(at + 4, 1)?, big(at + 9, 1)?]
        }
        _ => return None,
    })
}

#[php("getimagesizefromstring(string $string, &$image_info = null): array|false")]
fn describe(vm: &mut Vm, bytes: &[u8], info: Option<&Ref>) -> Res<OrFalse<Array>> {
    info.map(|info| vm.assign_ref(info, Array::new())).transpose()?;
    Ok(OrFalse(measure(bytes).map(|[kind, width, height, bits, channels]| {
        let mut facts: Array = [width, height, kind].into_iter().collect();
        facts.push(format!("width=\"{width}\" height=\"{height}\""));
        [("bits", bits), ("channels", channels)]
            .into_iter()
            .filter(|fact| fact.1 != 0)
            .for_each(|fact| facts.set(fact.0, fact.1));
        [("mime", media_type(kind)), ("width_unit", "px"), ("height_unit", "px")]
            .into_iter()
            .for_each(|fact| facts.set(fact.0, fact.1));
        facts
    })))
}

#[php("getimagesize(string $filename, &$image_info = null): array|false")]
fn getimagesize(vm: &mut Vm, path: &[u8], info: Option<&Ref>) -> Res<OrFalse<Array>> {
    /// Only a JPEG with very much metadata has its size later than this.
    const HEAD: i64 = 1 << 20;
    check_path(vm, 1, path)?;
    let read = |vm: &mut Vm, most| super::whole::file_get_contents(vm, path, false, &Value::NULL, 0, most);
    let head = read(vm, Some(HEAD))?.0.unwrap_or_default();
    let is_cut_short = head.len() as i64 == HEAD && head.starts_with(b"\xff\xd8") && measure(&head).is_none();
    let bytes = if is_cut_short { read(vm, None)?.0.unwrap_or_default() } else { head };
    describe(vm, &bytes, info)
}
