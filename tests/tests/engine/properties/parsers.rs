//! No damage to a valid input makes one of Hathi's own parsers panic or hang.

use super::{for_seeds_allowing, pick};
use fastrand::Rng;
use hathi::ErrorKind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A line that starts with `==` has an expression of `$s`, and the lines after it are valid inputs for that.
const SAMPLES: &str = include_str!("parsers.txt");

const EXTREMES: [&[u8]; 12] = [
    b"0",
    b"-1",
    b"65536",
    b"2147483648",
    b"9223372036854775807",
    b"-9223372036854775808",
    b"99999999999999999999",
    b"1e999",
    b"\0",
    b"\xff",
    b"\xe2\x82",
    b"\r\n",
];

fn damage(rng: &mut Rng, samples: &[&str]) -> Vec<u8> {
    let mut bytes = pick(rng, samples).as_bytes().to_vec();
    for _ in 0..rng.usize(1..=3) {
        let (donor, start) = (pick(rng, samples).as_bytes(), rng.usize(..=bytes.len()));
        let piece = &donor[rng.usize(..donor.len())..];
        let digits = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (removed, inserted) = match rng.u8(..6) {
            0 => (bytes.len(), Vec::new()),
            1 => (rng.usize(1..4), Vec::new()),
            2 => (1, vec![rng.u8(32..127)]),
            3 => (rng.usize(..4), piece[..piece.len().min(rng.usize(1..12))].to_vec()),
            _ => (digits, pick(rng, &EXTREMES).to_vec()),
        };
        bytes.splice(start..bytes.len().min(start + removed), inserted);
    }
    bytes
}

#[test]
fn damaged_input_is_survived() {
    for section in SAMPLES.trim_start_matches("== ").split("\n== ") {
        let (expression, samples) = section.split_once('\n').unwrap();
        let samples: Vec<_> = samples.lines().collect();
        let source = format!(
            "function accepts($s) {{ try {{ return (bool) ({expression}); }} catch (Throwable) {{ return false; }} }}"
        );
        let accepted = AtomicUsize::new(0);
        for_seeds_allowing(&[ErrorKind::OutOfMemory, ErrorKind::Fatal], 300, &source, |php, rng| {
            let input = damage(rng, &samples);
            println!("{expression} of \"{}\"", input.escape_ascii());
            let text = php.bytes(&input)?;
            accepted.fetch_add(php.call::<bool>("accepts", (text,))?.into(), Relaxed);
            Ok(())
        });
        assert!(accepted.into_inner() > 0, "{expression} accepts nothing, so it is hardly tested");
    }
}
