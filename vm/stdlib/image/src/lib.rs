//! The standard extension's image types, and reading the size of an image.

mod headers;

use hathi_files::report::check_path;
use hathi_files::wrappers::{self, Options};
use hathi_runtime::prelude::*;

php_extension!("standard");

php_constants! {
    IMAGETYPE_UNKNOWN: i64 = 0;
    IMAGETYPE_GIF: i64 = 1;
    IMAGETYPE_JPEG: i64 = 2;
    IMAGETYPE_PNG: i64 = 3;
    IMAGETYPE_SWF: i64 = 4;
    IMAGETYPE_PSD: i64 = 5;
    IMAGETYPE_BMP: i64 = 6;
    IMAGETYPE_TIFF_II: i64 = 7;
    IMAGETYPE_TIFF_MM: i64 = 8;
    IMAGETYPE_JPC: i64 = 9;
    IMAGETYPE_JPEG2000: i64 = IMAGETYPE_JPC;
    IMAGETYPE_JP2: i64 = 10;
    IMAGETYPE_JPX: i64 = 11;
    IMAGETYPE_JB2: i64 = 12;
    IMAGETYPE_SWC: i64 = 13;
    IMAGETYPE_IFF: i64 = 14;
    IMAGETYPE_WBMP: i64 = 15;
    IMAGETYPE_XBM: i64 = 16;
    IMAGETYPE_ICO: i64 = 17;
    IMAGETYPE_WEBP: i64 = 18;
    IMAGETYPE_AVIF: i64 = 19;
    IMAGETYPE_HEIF: i64 = 20;
    IMAGETYPE_COUNT: i64 = 21;
}

const UNTYPED: &str = "application/octet-stream";
const FLASH: &str = "application/x-shockwave-flash";

/// The extension and MIME type of each type, from the first on.
const TYPES: [(&str, &str); IMAGETYPE_COUNT as usize - 1] = [
    (".gif", "image/gif"),
    (".jpeg", "image/jpeg"),
    (".png", "image/png"),
    (".swf", FLASH),
    (".psd", "image/psd"),
    (".bmp", "image/bmp"),
    (".tiff", "image/tiff"),
    (".tiff", "image/tiff"),
    (".jpc", UNTYPED),
    (".jp2", "image/jp2"),
    (".jpx", UNTYPED),
    (".jb2", UNTYPED),
    (".swf", FLASH),
    (".iff", "image/iff"),
    (".bmp", "image/vnd.wap.wbmp"),
    (".xbm", "image/xbm"),
    (".ico", "image/vnd.microsoft.icon"),
    (".webp", "image/webp"),
    (".avif", "image/avif"),
    (".heif", "image/heif"),
];

fn names_of(kind: i64) -> Option<(&'static str, &'static str)> {
    TYPES.get(usize::try_from(kind).ok()?.checked_sub(1)?).copied()
}

#[php("image_type_to_mime_type(int $image_type): string", pure)]
fn image_type_to_mime_type(kind: i64) -> &'static str {
    names_of(kind).map_or(UNTYPED, |names| names.1)
}

#[php("image_type_to_extension(int $image_type, bool $include_dot = true): string|false", pure)]
fn image_type_to_extension(kind: i64, has_dot: bool) -> OrFalse<&'static str> {
    OrFalse(names_of(kind).map(|names| &names.0[usize::from(!has_dot)..]))
}

/// `name` is what a notice calls the data.
fn describe(vm: &mut Vm, data: &[u8], name: &Str, info: Option<&Ref>) -> Res<OrFalse<Array>> {
    let recognized = headers::recognize(data);
    if recognized.is_none() && data.len() < 12 {
        vm.complain(Level::Notice, format_args!("Error reading from {name}!"))?;
    }
    let found = recognized.and_then(|(kind, read)| Some((kind, read(data)?)));
    let mut segments = Array::new();
    for (number, body) in found.iter().flat_map(|found| &found.1.segments) {
        let key = Str::new(format!("APP{number}"));
        if !segments.contains(&key) {
            segments.set(&key, *body);
        }
    }
    info.map(|info| vm.assign_ref(info, segments)).transpose()?;
    Ok(OrFalse(found.map(|(kind, header)| {
        let [width, height] = header.size;
        let attributes = format!("width=\"{width}\" height=\"{height}\"");
        let mut facts = Array::from_iter([Value::from(width), height.into(), kind.into(), attributes.into()]);
        for (key, count) in [("bits", header.bits), ("channels", header.channels)].into_iter().filter(|fact| fact.1 > 0)
        {
            facts.set(key, count);
        }
        for (key, text) in [("mime", image_type_to_mime_type(kind)), ("width_unit", "px"), ("height_unit", "px")] {
            facts.set(key, text);
        }
        facts
    })))
}

#[php("getimagesizefromstring(string $string, &$image_info = null): array|false")]
fn getimagesizefromstring(vm: &mut Vm, data: &Str, info: Option<&Ref>) -> Res<OrFalse<Array>> {
    describe(vm, data, data, info)
}

#[php("getimagesize(string $filename, &$image_info = null): array|false")]
fn getimagesize(vm: &mut Vm, path: &Str, info: Option<&Ref>) -> Res<OrFalse<Array>> {
    check_path(vm, 1, path)?;
    let options = Options { context: None, uses_include_path: false, for_include: false };
    let Some(stream) = wrappers::open(vm, path, b"rb", options)? else { return Ok(OrFalse(None)) };
    // Most headers are near the start, so the file is read only as far as needed.
    let mut data = Str::default();
    loop {
        let more = stream.read_all(vm, Some(data.len().max(4096)))?;
        data.push(&more);
        if more.is_empty() || headers::recognize(&data).is_none_or(|(_, read)| read(&data).is_some()) {
            break;
        }
    }
    stream.close(vm)?;
    describe(vm, &data, path, info)
}
