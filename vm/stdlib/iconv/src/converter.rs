//! A safe face on the C library's `iconv`.
#![allow(unsafe_code)]

use hathi_runtime::prelude::*;
use std::ffi::CString;
use std::ptr::null_mut;

pub enum Failure {
    Unsupported { from: Str, to: Str },
    Illegal,
    Incomplete,
    Malformed,
    TooBig,
}

impl Failure {
    pub fn report(self, vm: &mut Vm) -> Res<()> {
        match self {
            Self::Unsupported { from, to } => {
                let message = format_args!("Wrong encoding, conversion from \"{from}\" to \"{to}\" is not allowed");
                vm.complain(Level::Warning, message)
            }
            Self::Illegal => vm.complain(Level::Notice, "Detected an illegal character in input string"),
            Self::Incomplete => {
                vm.complain(Level::Notice, "Detected an incomplete multibyte character in input string")
            }
            Self::Malformed => vm.complain(Level::Warning, "Malformed string"),
            Self::TooBig => vm.complain(Level::Warning, "Buffer length exceeded"),
        }
    }
}

/// Transliteration follows the locale, so this thread has a Unicode one while the guard lives.
struct UnicodeLocale {
    own: libc::locale_t,
    previous: libc::locale_t,
}

impl UnicodeLocale {
    fn enter() -> Option<Self> {
        // SAFETY: the name is a C string, and the locale is used only if it was made.
        unsafe {
            let own = libc::newlocale(libc::LC_CTYPE_MASK, c"C.UTF-8".as_ptr(), null_mut());
            (!own.is_null()).then(|| Self { own, previous: libc::uselocale(own) })
        }
    }
}

impl Drop for UnicodeLocale {
    fn drop(&mut self) {
        // SAFETY: ours is no longer in use when it is freed.
        unsafe {
            libc::uselocale(self.previous);
            libc::freelocale(self.own);
        }
    }
}

pub struct Converter {
    raw: libc::iconv_t,
    ignores: bool,
    transliterates: bool,
}

impl Converter {
    pub fn new(from: &[u8], to: &[u8]) -> Result<Self, Failure> {
        let unsupported = || Failure::Unsupported { from: Str::new(from), to: Str::new(to) };
        let (Ok(source), Ok(target)) = (CString::new(from), CString::new(to)) else { return Err(unsupported()) };
        // SAFETY: both are C strings.
        let raw = unsafe { libc::iconv_open(target.as_ptr(), source.as_ptr()) };
        if raw as isize == -1 {
            return Err(unsupported());
        }
        let has = |option: &[u8]| to.split(|&byte| byte == b'/').skip(1).any(|part| part.eq_ignore_ascii_case(option));
        Ok(Self { raw, ignores: has(b"IGNORE"), transliterates: has(b"TRANSLIT") })
    }

    /// Converts some of the input, or without any returns to the initial state. Gives the error number.
    fn step(&mut self, input: Option<&mut &[u8]>, out: &mut Str) -> Option<i32> {
        // The C library is slow to resume when it runs out of room.
        let (written, mut room) = (out.len(), 32 + input.as_ref().map_or(0, |text| 4 * text.len().min(1 << 20)));
        out.pad(0, room);
        let Some(buffer) = out.bytes_mut().get_mut(written..written + room) else { return Some(libc::EINVAL) };
        let mut target = buffer.as_mut_ptr().cast();
        let (mut source, mut left) =
            input.as_ref().map_or((null_mut(), 0), |text| (text.as_ptr().cast_mut().cast(), text.len()));
        // SAFETY: each pointer comes with the length of its slice, and the input is only read.
        let result = unsafe { libc::iconv(self.raw, &raw mut source, &raw mut left, &raw mut target, &raw mut room) };
        let error = if result == usize::MAX { std::io::Error::last_os_error().raw_os_error() } else { None };
        out.truncate(out.len() - room);
        if let Some(text) = input {
            *text = &text[text.len() - left..];
        }
        error
    }

    /// Converts a whole text, and is then ready for another.
    pub fn convert(&mut self, mut text: &[u8]) -> Result<Str, Failure> {
        let _locale = self.transliterates.then(UnicodeLocale::enter);
        let mut out = Str::with_capacity(4 * text.len().min(1 << 20) + 64);
        while !text.is_empty() {
            let before = text.len();
            match self.step(Some(&mut text), &mut out) {
                None | Some(libc::E2BIG) => {}
                Some(libc::EINVAL) => return Err(Failure::Incomplete),
                // The C library reports what it has skipped only afterwards.
                Some(_) if self.ignores => text = &text[usize::from(text.len() == before)..],
                Some(_) => return Err(Failure::Illegal),
            }
        }
        self.step(None, &mut out);
        Ok(Str::new(out))
    }
}

impl Drop for Converter {
    fn drop(&mut self) {
        // SAFETY: we own it.
        unsafe { libc::iconv_close(self.raw) };
    }
}

pub fn convert(text: &[u8], from: &[u8], to: &[u8]) -> Result<Str, Failure> {
    Converter::new(from, to)?.convert(text)
}

/// A converter from UTF-8 in its initial state, and the name of its target.
pub struct Reusable(Converter, Box<[u8]>);

/// As [`convert`], which spends most of a short text's time on opening the converter. Only one from UTF-8 is kept,
/// since others may remember the byte order of an earlier text.
pub fn convert_reusing(last: &mut Option<Reusable>, text: &[u8], from: &[u8], to: &[u8]) -> Result<Str, Failure> {
    if !from.eq_ignore_ascii_case(b"UTF-8") {
        return convert(text, from, to);
    }
    let mut reusable = match last.take().filter(|last| *last.1 == *to) {
        Some(reusable) => reusable,
        None => Reusable(Converter::new(from, to)?, to.into()),
    };
    reusable.0.convert(text).inspect(|_| *last = Some(reusable))
}
