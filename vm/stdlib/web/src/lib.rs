//! The part of PHP that faces its host: superglobals, headers, cookies, forms and uploads.

mod cookies;
mod form;
mod globals;
mod headers;
mod info;
mod multipart;

pub use globals::{Globals, original_input};
pub use headers::response_headers;
pub use headers::{OnHead, start_response};

hathi_runtime::php_extension!("standard");
