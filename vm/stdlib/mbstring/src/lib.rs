//! PHP's multibyte string functions.
//!
//! UTF-8 and the encodings of fixed width are worked on in place. The others are decoded to code points first.

mod case;
mod codec;
mod convert;
mod detect;
mod encoding;
mod entities;
mod http;
mod kana;
mod mime;
mod regex;
mod search;
mod settings;
mod text;
mod width;

hathi_runtime::php_extension!("mbstring");
