//! Text measured in terminal columns, of which East Asian characters take two.

use crate::convert::encode;
use crate::encoding::Encoding;
use hathi_runtime::prelude::*;
use unicode_width::UnicodeWidthChar;

fn columns(code: u32) -> i64 {
    let is_wide = match code {
        ..0x1100 | 0x17a4 => false,
        // These are wide by Unicode's East Asian Width, though a terminal gives them no column of their own.
        0x302a..=0x302f | 0x3099 | 0x309a | 0x3164 | 0x16fe4 | 0x16ff0 | 0x16ff1 => true,
        _ => char::from_u32(code).and_then(UnicodeWidthChar::width) == Some(2),
    };
    1 + i64::from(is_wide)
}

fn width_of(codes: &[u32]) -> i64 {
    codes.iter().copied().map(columns).sum()
}

#[php("mb_strwidth(string $string, ?string $encoding = null): int", pure)]
fn mb_strwidth(vm: &mut Vm, text: &[u8], encoding: Option<&Str>) -> Res<i64> {
    let codec = Encoding::choose(vm, 2, encoding)?.codec;
    Ok(if codec.extends_ascii() && text.is_ascii() { text.len() as i64 } else { width_of(&codec.decode(text)) })
}

#[php(r#"mb_strimwidth(string $string, int $start, int $width, string $trim_marker = "", ?string $encoding = null): string"#, pure)]
fn mb_strimwidth(
    vm: &mut Vm,
    text: &[u8],
    start: i64,
    mut width: i64,
    marker: &Str,
    encoding: Option<&Str>,
) -> Res<Str> {
    let encoding = Encoding::choose(vm, 5, encoding)?;
    let codes = encoding.codec.decode(text);
    let start = usize::try_from(if start < 0 { start + codes.len() as i64 } else { start });
    let codes = start.ok().and_then(|start| codes.get(start..)).ok_or_else(|| vm.value_error(2, "is out of range"))?;
    if width < 0 {
        vm.complain(Level::Deprecated, "passing a negative integer to argument #3 ($width) is deprecated")?;
        width += width_of(codes);
        if width < 0 {
            return Err(vm.value_error(3, "is out of range"));
        }
    }
    if width_of(codes) <= width {
        return Ok(encode(vm, codes, encoding));
    }
    let mut room = width - width_of(&encoding.codec.decode(marker));
    let fits = |&&code: &&u32| {
        room -= columns(code);
        room >= 0
    };
    let kept = encode(vm, &codes[..codes.iter().take_while(fits).count()], encoding);
    Ok(Str::concat(&[&kept, marker]))
}
