//! Seeded random input, held against simple models. `HATHI_SEEDS` multiplies the number of cases.

mod arrays;
mod numbers;
mod parsers;
mod strings;

use fastrand::Rng;
use hathi::{Context, Engine, ErrorKind, JitMode, Script};

/// Runs `check` once for each seed, in a request that has loaded `source`: interpreted, and then compiled.
fn for_seeds(count: u64, source: &str, check: impl Fn(&mut Context, &mut Rng) -> hathi::Result<()> + Sync) {
    for_seeds_allowing(&[], count, source, check);
}

/// The same where a request may end in some kinds of error.
fn for_seeds_allowing(
    endings: &[ErrorKind],
    count: u64,
    source: &str,
    check: impl Fn(&mut Context, &mut Rng) -> hathi::Result<()> + Sync,
) {
    let count = count * std::env::var("HATHI_SEEDS").map_or(1, |factor| factor.parse().unwrap());
    let script = Script::statements("subject.php", source);
    hathi_tests::on_script_thread(|| {
        let mut vms = [JitMode::Off, JitMode::Warm].map(|mode| Engine::builder().jit(mode).build().unwrap().vm());
        for seed in 0..count {
            // The output of a test is shown only if it fails.
            println!("seed {seed}");
            for vm in &mut vms {
                let mut rng = Rng::with_seed(seed);
                let ended = vm.request().scope(|php| php.run::<()>(&script).and_then(|()| check(php, &mut rng)));
                ended.unwrap_or_else(|error| assert!(endings.contains(&error.kind()), "{error}"));
            }
        }
    });
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// Up to `most` characters of an ASCII alphabet.
fn text(rng: &mut Rng, alphabet: &str, most: usize) -> String {
    (0..rng.usize(..=most)).map(|_| char::from(pick(rng, alphabet.as_bytes()))).collect()
}
