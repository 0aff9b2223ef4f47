//! UTF-7 (RFC 2152), and its form for IMAP mailbox names (RFC 3501).

use super::transfer::BASE64_DIGITS;
use super::{BAD, State, push_utf16, utf16_units};
use hathi_runtime::Str;
use hathi_strings::encode::base64_digit;

/// The characters that need no dash between them and the base 64 before.
fn ends_base64(byte: u8) -> bool {
    b" \t\r\n'(),.:?".contains(&byte)
}

fn is_direct(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"\0/-".contains(&byte) || ends_base64(byte)
}

fn may_be_direct(byte: u8) -> bool {
    is_direct(byte) || b"!\"#$%&*;<=>@[]^_`|{}".contains(&byte)
}

/// False for a flaw that decoding passes over.
pub fn decode(out: &mut Vec<u32>, mut text: &[u8], is_imap: bool) -> bool {
    let (shift, mut is_sound) = (if is_imap { b'&' } else { b'+' }, true);
    let digit = |byte: u8| match byte {
        b',' if is_imap => Some(63),
        b'/' if is_imap => None,
        _ => base64_digit(byte),
    };
    let direct = |byte: u8| {
        let is_allowed = if is_imap { (0x20..0x7f).contains(&byte) } else { byte.is_ascii() };
        if is_allowed { byte.into() } else { BAD }
    };
    while let Some((&first, rest)) = text.split_first() {
        text = rest;
        if first != shift {
            is_sound &= is_imap || may_be_direct(first);
            out.push(direct(first));
            continue;
        }
        let run = text.iter().map_while(|&byte| digit(byte));
        let (mut length, mut bits, mut count, mut high) = (0, 0u32, 0, None);
        for digit in run {
            (length, bits, count) = (length + 1, bits << 6 | u32::from(digit), count + 6);
            if count >= 16 {
                count -= 16;
                let unit = bits >> count;
                bits &= (1 << count) - 1;
                let is_needless = is_imap && (0x20..0x7f).contains(&unit) && unit != b'&'.into();
                push_utf16(out, &mut high, if is_needless { BAD } else { unit });
            }
        }
        let (end, is_abrupt) = (text.get(length).copied(), count >= 6 || bits != 0 || high.is_some());
        let is_unclosed =
            is_imap && end.map_or(!is_abrupt || high.is_some() && count > 0, |end| end != b'-' && !is_abrupt);
        out.extend([is_abrupt, is_unclosed].into_iter().filter(|&is_wrong| is_wrong).map(|_| BAD));
        match end {
            Some(b'-') if length == 0 => out.push(shift.into()),
            Some(b'-') | None => {}
            Some(_) if is_imap => {}
            Some(byte) => {
                is_sound &= length > 0 && may_be_direct(byte);
                out.push(direct(byte));
            }
        }
        text = text.get(length + 1..).unwrap_or_default();
    }
    is_sound
}

fn push_digit(out: &mut Str, value: u32, is_imap: bool) {
    out.push_byte(if is_imap && value & 63 == 63 { b',' } else { BASE64_DIGITS[value as usize & 63] });
}

/// Leaves base 64, if it is in it.
pub fn close(out: &mut Str, state: &mut State, wants_dash: bool) {
    if state.mode != 0 {
        if state.bit_count > 0 {
            push_digit(out, state.bits << (6 - state.bit_count), false);
        }
        if wants_dash {
            out.push_byte(b'-');
        }
        *state = State::default();
    }
}

pub fn put(out: &mut Str, state: &mut State, code: u32, is_imap: bool) {
    match u8::try_from(code) {
        Ok(byte) if if is_imap { (0x20..0x7f).contains(&byte) } else { is_direct(byte) } => {
            close(out, state, is_imap || !ends_base64(byte));
            out.push_byte(byte);
            if byte == b'&' {
                out.push_byte(b'-');
            }
        }
        _ => {
            if std::mem::replace(&mut state.mode, 1) == 0 {
                out.push_byte(if is_imap { b'&' } else { b'+' });
            }
            for unit in utf16_units(code) {
                (state.bits, state.bit_count) = (state.bits << 16 | unit, state.bit_count + 16);
                while state.bit_count >= 6 {
                    state.bit_count -= 6;
                    push_digit(out, state.bits >> state.bit_count, is_imap);
                }
            }
        }
    }
}
