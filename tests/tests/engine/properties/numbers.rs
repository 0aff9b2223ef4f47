//! Numbers are read, written and overflow as Rust's parsers and wider integers say.

use super::{for_seeds, pick, text};
use fastrand::Rng;
use serde_json::{Value, json};

const SUBJECT: &str = "
    function read($text) {
        return [is_numeric($text), (float) $text, is_numeric($text) && is_int($text + 0) ? $text + 0 : null, array_key_first([$text => 0])];
    }
    function write($float) { return [var_export($float, true), (string) $float, (float) var_export($float, true)]; }
    function compute($a, $b) { return [$a + $b, $a - $b, $a * $b, $a % ($b ?: 1), $a <=> $b, \"$a\", (int) \"$a\"]; }";

/// Near a power of two, where results overflow.
fn integer(rng: &mut Rng) -> i64 {
    let size = pick(rng, &[0, 1, 31, 32, 53, 62, 63, 63]);
    (1i64 << size).wrapping_mul(pick(rng, &[1, -1])).wrapping_add(rng.i64(-2..=2))
}

#[test]
fn strings_are_read_as_rust_reads_them() {
    for_seeds(5000, SUBJECT, |php, rng| {
        let digits = pick(rng, &["", "", "1234567", "922337203685477580", "9223372036854775"]);
        let text = text(rng, " +-0", 2) + digits + &text(rng, "00178999 +-.e:/", 5);
        let start = text.trim_start();
        let prefix = (0..=start.len()).rev().find_map(|end| start[..end].parse::<f64>().ok());
        let key = text.parse::<i64>().ok().filter(|key| key.to_string() == text).map_or(json!(text), Value::from);
        let (is_numeric, whole) = (text.trim().parse::<f64>().is_ok(), text.trim().parse::<i64>().ok());
        let got: (bool, f64, Option<i64>, Value) = php.call("read", (&text,))?;
        assert_eq!(got, (is_numeric, prefix.unwrap_or(0.0), whole, key), "{text:?}");
        Ok(())
    });
}

#[test]
fn floats_are_written_exactly() {
    for_seeds(5000, SUBJECT, |php, rng| {
        let choices = [f64::from_bits(rng.u64(..)), f64::from(rng.i32(..)) / 10f64.powi(rng.i32(-12..20))];
        let float = Some(pick(rng, &choices)).filter(|float| float.is_finite()).unwrap_or(-0.0);
        let (exact, rounded, read_back): (String, String, f64) = php.call("write", (float,))?;
        assert_eq!([exact.parse().unwrap(), read_back].map(f64::to_bits), [float.to_bits(); 2], "{exact}");
        assert_eq!(rounded.parse::<f64>(), format!("{float:.13e}").parse(), "{exact}");
        Ok(())
    });
}

#[test]
fn integers_overflow_to_floats() {
    for_seeds(3000, SUBJECT, |php, rng| {
        let (a, b) = (integer(rng), integer(rng));
        let (x, y) = (a as f64, b as f64);
        let or = |exact: Option<i64>, float: f64| exact.map_or(json!(float), Value::from);
        let remainder = (i128::from(a) % i128::from(if b == 0 { 1 } else { b })) as i64;
        let [sum, difference, product] =
            [or(a.checked_add(b), x + y), or(a.checked_sub(b), x - y), or(a.checked_mul(b), x * y)];
        let expected = json!([sum, difference, product, remainder, a.cmp(&b) as i8, a.to_string(), a]);
        assert_eq!(php.call::<Value>("compute", (a, b))?, expected, "{a} and {b}");
        Ok(())
    });
}
