//! How alike two strings are.

use hathi_runtime::prelude::*;

#[php(
    "levenshtein(string $string1, string $string2, int $insertion_cost = 1, int $replacement_cost = 1, \
    int $deletion_cost = 1): int",
    pure
)]
fn levenshtein(vm: &mut Vm, a: &[u8], b: &[u8], insertion: i64, replacement: i64, deletion: i64) -> Res<i64> {
    vm.reserve(b.len() * 8)?;
    let mut row: smallvec::SmallVec<[i64; 64]> =
        (0..=b.len() as i64).map(|count| count.wrapping_mul(insertion)).collect();
    for from in a {
        let mut diagonal = row[0];
        let mut left = diagonal.wrapping_add(deletion);
        row[0] = left;
        for (cell, to) in row[1..].iter_mut().zip(b) {
            let kept = diagonal.wrapping_add(if from == to { 0 } else { replacement });
            left = kept.min(cell.wrapping_add(deletion)).min(left.wrapping_add(insertion));
            diagonal = std::mem::replace(cell, left);
        }
        vm.poll()?;
    }
    Ok(row[b.len()])
}

/// Where the first of the longest common substrings starts in each, and its length.
fn longest_common(vm: &mut Vm, a: &[u8], b: &[u8]) -> Res<(usize, usize, usize)> {
    let (mut best, mut lengths) = ((0, 0, 0), vec![0u32; b.len() + 1]);
    for (i, from) in a.iter().enumerate().rev() {
        let mut longest = 0;
        for (j, to) in b.iter().enumerate() {
            lengths[j] = if from == to { lengths[j + 1] + 1 } else { 0 };
            longest = longest.max(lengths[j]);
        }
        if longest as usize >= best.2 {
            best = (i, lengths.iter().position(|&length| length == longest).unwrap_or(0), longest as usize);
        }
        vm.poll()?;
    }
    Ok(best)
}

#[php("similar_text(string $string1, string $string2, &$percent = null): int")]
fn similar_text(vm: &mut Vm, a: &[u8], b: &[u8], percent: Option<&Ref>) -> Res<usize> {
    let (mut common, mut pending) = (0, vec![(a, b)]);
    while let Some((a, b)) = pending.pop() {
        if let (i, j, length @ 1..) = longest_common(vm, a, b)? {
            common += length;
            pending.extend([(&a[..i], &b[..j]), (&a[i + length..], &b[j + length..])]);
        }
    }
    if let Some(percent) = percent {
        vm.assign_ref(percent, common as f64 * 200.0 / (a.len() + b.len()).max(1) as f64)?;
    }
    Ok(common)
}
