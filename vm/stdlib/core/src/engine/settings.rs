//! Settings that the engine keeps for whoever reads them.

use hathi_runtime::prelude::*;

fn is_header_safe(_: &mut Vm, value: &[u8]) -> Res<bool> {
    Ok(!value.iter().any(|byte| b"\0\r\n".contains(byte)))
}

php_constants! {
    INI_USER: i64 = 1;
    INI_PERDIR: i64 = 2;
    INI_SYSTEM: i64 = 4;
    INI_ALL: i64 = 7;
}

php_ini!("default_mimetype" = Some("text/html"), is_header_safe);
php_ini!("display_startup_errors" = Some("1"));
php_ini!("ignore_user_abort" = Some("0"));
php_ini!("implicit_flush" = Some("1"));
