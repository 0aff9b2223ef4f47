//! The headers of image formats. A reader gives `None` if the data is malformed, or ends too soon.

use crate::*;

#[derive(Default)]
pub struct Header<'a> {
    pub size: [u32; 2],
    /// Zero where the format does not tell.
    pub bits: u32,
    pub channels: u32,
    /// A JPEG's application segments, by number.
    pub segments: Vec<(u8, &'a [u8])>,
}

pub type Reader = fn(&[u8]) -> Option<Header>;

/// The type of an image, by its first twelve bytes.
pub fn recognize(data: &[u8]) -> Option<(i64, Reader)> {
    Some(match data {
        [b'G', b'I', b'F', ..] => (IMAGETYPE_GIF, gif),
        [0xff, 0xd8, 0xff, ..] => (IMAGETYPE_JPEG, jpeg),
        _ if data.starts_with(b"\x89PNG\r\n\x1a\n") => (IMAGETYPE_PNG, png),
        [b'8', b'B', b'P', ..] => (IMAGETYPE_PSD, psd),
        [b'B', b'M', ..] => (IMAGETYPE_BMP, bmp),
        [b'I', b'I', b'*', 0, ..] => (IMAGETYPE_TIFF_II, |data| tiff(data, little)),
        [b'M', b'M', 0, b'*', ..] => (IMAGETYPE_TIFF_MM, |data| tiff(data, big)),
        [0, 0, 1, 0, ..] => (IMAGETYPE_ICO, ico),
        _ if data.starts_with(b"RIFF") && data.get(8..12) == Some(b"WEBP") => (IMAGETYPE_WEBP, webp),
        _ => return None,
    })
}

fn big(data: &[u8], at: usize, length: usize) -> Option<u32> {
    Some(data.get(at..at + length)?.iter().fold(0, |number, &byte| number << 8 | u32::from(byte)))
}

fn little(data: &[u8], at: usize, length: usize) -> Option<u32> {
    Some(big(data, at, length)?.swap_bytes() >> (32 - 8 * length))
}

fn plain(width: u32, height: u32, bits: u32) -> Option<Header<'static>> {
    Some(Header { size: [width, height], bits, ..Header::default() })
}

fn gif(data: &[u8]) -> Option<Header<'_>> {
    let flags = big(data, 10, 1)?;
    let bits = if flags & 0x80 == 0 { 0 } else { (flags & 7) + 1 };
    Some(Header { channels: 3, ..plain(little(data, 6, 2)?, little(data, 8, 2)?, bits)? })
}

fn png(data: &[u8]) -> Option<Header<'_>> {
    plain(big(data, 16, 4)?, big(data, 20, 4)?, big(data, 24, 1)?)
}

fn psd(data: &[u8]) -> Option<Header<'_>> {
    plain(big(data, 18, 4)?, big(data, 14, 4)?, 0)
}

fn bmp(data: &[u8]) -> Option<Header<'_>> {
    match little(data, 14, 4)? {
        12 => plain(little(data, 18, 2)?, little(data, 20, 2)?, little(data, 24, 2)?),
        13..=64 | 108 | 124 => {
            plain(little(data, 18, 4)?, little(data, 22, 4)?.cast_signed().unsigned_abs(), little(data, 28, 2)?)
        }
        _ => None,
    }
}

/// Of the last icon with the most colours.
fn ico(data: &[u8]) -> Option<Header<'_>> {
    let icons = data.get(6..6 + 16 * little(data, 4, 2)? as usize)?.chunks(16);
    let icon = icons.max_by_key(|icon| little(icon, 6, 2))?;
    let side = |at: usize| if icon[at] == 0 { 256 } else { icon[at].into() };
    plain(side(0), side(1), little(icon, 6, 2)?)
}

fn webp(data: &[u8]) -> Option<Header<'_>> {
    match data.get(12..16)? {
        b"VP8 " => plain(little(data, 26, 2)? & 0x3fff, little(data, 28, 2)? & 0x3fff, 8),
        b"VP8L" => little(data, 21, 4).and_then(|sides| plain((sides & 0x3fff) + 1, (sides >> 14 & 0x3fff) + 1, 8)),
        b"VP8X" => plain(little(data, 24, 3)? + 1, little(data, 27, 3)? + 1, 8),
        _ => None,
    }
}

fn tiff(data: &[u8], read: fn(&[u8], usize, usize) -> Option<u32>) -> Option<Header<'_>> {
    const WIDTH: u32 = 0x100;
    const HEIGHT: u32 = 0x101;
    const SHORT: u32 = 3;
    let directory = read(data, 4, 4)? as usize;
    let entries = data.get(directory + 2..directory + 2 + 12 * read(data, directory, 2)? as usize)?;
    let field = |tag| {
        let entry = entries.chunks(12).find(|entry| read(entry, 0, 2) == Some(tag))?;
        read(entry, 8, if read(entry, 2, 2)? == SHORT { 2 } else { 4 })
    };
    plain(field(WIDTH)?, field(HEIGHT)?, 0)
}

fn jpeg(data: &[u8]) -> Option<Header<'_>> {
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: u8 = 0xd9;
    let (mut rest, mut frame, mut segments) = (&data[2..], None, Vec::new());
    let mut next_segment = || {
        let at = rest.windows(2).position(|pair| pair[0] == 0xff && pair[1] != 0xff)?;
        let (marker, body);
        marker = Some(rest[at + 1]).filter(|marker| ![START_OF_SCAN, END_OF_IMAGE].contains(marker))?;
        (body, rest) = rest[at + 2..].split_at_checked(big(rest, at + 2, 2)? as usize)?;
        Some((marker, body))
    };
    while let Some((marker, body)) = next_segment() {
        match marker {
            0xc0..=0xcf if frame.is_none() && !matches!(marker, 0xc4 | 0xc8 | 0xcc) => {
                frame = Some(Header {
                    channels: big(body, 7, 1)?,
                    ..plain(big(body, 5, 2)?, big(body, 3, 2)?, big(body, 2, 1)?)?
                });
            }
            0xe0..=0xef => segments.push((marker - 0xe0, body.get(2..)?)),
            _ => {}
        }
    }
    Some(Header { segments, ..frame? })
}
