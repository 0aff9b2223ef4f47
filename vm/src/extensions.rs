//! Naming a crate of built-ins links it in, which registers them.

use hathi_arrays as _;
use hathi_bcmath as _;
use hathi_core as _;
use hathi_date as _;
use hathi_files as _;
use hathi_filter as _;
use hathi_hash as _;
use hathi_iconv as _;
use hathi_image as _;
use hathi_json as _;
use hathi_mbstring as _;
#[cfg(feature = "openssl")]
use hathi_openssl as _;
use hathi_pcre as _;
use hathi_random as _;
use hathi_reflection as _;
use hathi_spl as _;
use hathi_strings as _;
use hathi_tokenizer as _;
use hathi_unicode as _;
