//! Hashing files and streams, a piece at a time.

use crate::algorithms::{Algorithm, Hasher};
use crate::context::hasher_of;
use crate::keyed::Hmac;
use crate::present;
use hathi_files::report::check_path;
use hathi_files::stream::Opened;
use hathi_files::wrappers::{self, Options};
use hathi_runtime::prelude::*;

const PIECE: usize = 8192;

/// Gives the number of bytes that were read.
fn pour(
    vm: &mut Vm,
    stream: &Opened,
    most: usize,
    mut update: impl FnMut(&mut Vm, &[u8]) -> Res<()>,
) -> Res<Option<usize>> {
    let mut total = 0;
    while total < most {
        match stream.read(vm, PIECE.min(most - total))? {
            None => return Ok(None),
            Some(piece) if piece.is_empty() => break,
            Some(piece) => {
                update(vm, &piece)?;
                total += piece.len();
            }
        }
        vm.poll()?;
    }
    Ok(Some(total))
}

/// The path is the argument at `position`, and its context may come next.
fn pour_file(
    vm: &mut Vm,
    (position, path, context): (usize, &[u8], &Value),
    update: impl FnMut(&mut Vm, &[u8]) -> Res<()>,
) -> Res<bool> {
    check_path(vm, position, path)?;
    let context = hathi_files::context::argument(vm, position + 1, context)?;
    let options = Options { context: Some(&context), uses_include_path: false, for_include: false };
    let Some(stream) = wrappers::open(vm, path, b"rb", options)? else { return Ok(false) };
    let total = pour(vm, &stream, usize::MAX, update)?;
    stream.close(vm).map(|_| total.is_some())
}

pub fn digest_of(
    vm: &mut Vm,
    position: usize,
    path: &[u8],
    hasher: &mut dyn Hasher,
    is_binary: bool,
) -> Res<OrFalse<Str>> {
    let is_read = pour_file(vm, (position, path, &().into()), |_, piece| {
        hasher.update(piece);
        Ok(())
    })?;
    Ok(OrFalse(is_read.then(|| present(&hasher.finish(), is_binary))))
}

#[php("hash_file(string $algo, string $filename, bool $binary = false, array $options = []): string|false")]
fn hash_file(vm: &mut Vm, name: &[u8], path: &[u8], is_binary: bool, options: &Array) -> Res<OrFalse<Str>> {
    let mut hasher = Algorithm::named(vm, name)?.start_with(vm, options)?;
    digest_of(vm, 2, path, &mut *hasher, is_binary)
}

#[php(r"hash_hmac_file(string $algo, string $filename, #[\SensitiveParameter] string $key, bool $binary = false): string|false")]
fn hash_hmac_file(vm: &mut Vm, name: &[u8], path: &[u8], key: &[u8], is_binary: bool) -> Res<OrFalse<Str>> {
    let mut hasher = Hmac::new(Algorithm::cryptographic(vm, name)?, key);
    digest_of(vm, 2, path, &mut hasher, is_binary)
}

#[php("hash_update_file(HashContext $context, string $filename, $stream_context = null): bool")]
fn hash_update_file(vm: &mut Vm, context: &Object, path: &[u8], stream_context: &Value) -> Res<bool> {
    hasher_of(vm, context)?;
    pour_file(vm, (2, path, stream_context), |vm, piece| hasher_of(vm, context).map(|mut hasher| hasher.update(piece)))
}

#[php("hash_update_stream(HashContext $context, $stream, int $length = -1): int")]
fn hash_update_stream(vm: &mut Vm, context: &Object, stream: &Value, most: i64) -> Res<usize> {
    hasher_of(vm, context)?;
    let (stream, most) = (Opened::argument(vm, 2, stream)?, usize::try_from(most).unwrap_or(usize::MAX));
    let total = pour(vm, &stream, most, |vm, piece| hasher_of(vm, context).map(|mut hasher| hasher.update(piece)))?;
    Ok(total.unwrap_or(0))
}
