//! `version_compare()`.

use hathi_runtime::prelude::*;
use std::cmp::Ordering;

const NUMBER: u8 = 5;

/// The rank of a part among the stages of a release, and its value if it is a number.
fn weigh(part: &[u8]) -> (u8, i64) {
    let rank = match part {
        [b'0'..=b'9', ..] => return (NUMBER, hathi_runtime::number::string_to_int(part)),
        [b'd', b'e', b'v', ..] => 1,
        [b'a', ..] => 2,
        [b'b', ..] => 3,
        [b'R', b'C', ..] | [b'r', b'c', ..] => 4,
        [b'#', ..] => NUMBER,
        [b'p', ..] => 6,
        _ => 0,
    };
    (rank, 0)
}

/// Runs of digits and runs of letters. A final separator counts as an empty part.
fn parts(version: &[u8]) -> impl Iterator<Item = &[u8]> {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphanumeric() || *byte == b'#');
    let runs = version.chunk_by(move |a, b| class(a) == class(b)).enumerate();
    let is_open = version.last().is_some_and(|last| !class(last).1);
    runs.filter(move |(index, run)| *index == 0 || class(&run[0]).1)
        .map(|(_, run)| run)
        .chain(is_open.then_some(&[][..]))
}

fn compare(a: &[u8], b: &[u8]) -> Ordering {
    if a.is_empty() || b.is_empty() {
        return a.len().cmp(&b.len());
    }
    let (mut a, mut b) = (parts(a).map(weigh), parts(b).map(weigh));
    // A version that has ended comes after its pre-releases, and before any further number.
    const END: (u8, i64) = (NUMBER, -1);
    let pairs = std::iter::from_fn(|| Some((a.next(), b.next())).filter(|pair| *pair != (None, None)));
    pairs.map(|(a, b)| a.unwrap_or(END).cmp(&b.unwrap_or(END))).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

#[php("version_compare(string $version1, string $version2, ?string $operator = null): int|bool", pure)]
fn version_compare(vm: &mut Vm, a: &[u8], b: &[u8], operator: Option<&[u8]>) -> Res {
    let order = compare(a, b);
    let holds = match operator {
        None => return Ok((order as i64).into()),
        Some(b"<" | b"lt") => order.is_lt(),
        Some(b"<=" | b"le") => order.is_le(),
        Some(b">" | b"gt") => order.is_gt(),
        Some(b">=" | b"ge") => order.is_ge(),
        Some(b"==" | b"eq") => order.is_eq(),
        Some(b"!=" | b"<>" | b"ne") => order.is_ne(),
        Some(_) => return Err(vm.value_error(3, "must be a valid comparison operator")),
    };
    Ok(holds.into())
}
