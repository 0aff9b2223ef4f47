//! `sscanf()`.

use crate::{ByteSet, is_space};
use hathi_runtime::number;
use hathi_runtime::prelude::*;

/// The most results that a format may number without variables to go with them.
const MAX_NUMBERED: usize = 255;

enum Step {
    Spaces,
    Literal(u8),
    Convert { target: Option<usize>, width: usize, code: u8, set: ByteSet },
}

fn count(text: &[u8], test: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|&&byte| test(byte)).count()
}

fn take_number(format: &mut &[u8]) -> Option<usize> {
    let digits = format.split_off(..count(format, |byte| byte.is_ascii_digit()))?;
    (!digits.is_empty()).then(|| number::string_to_int(digits) as usize)
}

fn eat(format: &mut &[u8], byte: u8) -> bool {
    format.strip_prefix(&[byte]).map(|rest| *format = rest).is_some()
}

/// The set that follows a `[`.
fn take_set(format: &mut &[u8]) -> Option<ByteSet> {
    let is_negated = eat(format, b'^');
    let mut list = format.split_off(..1 + format.get(1..)?.iter().position(|&byte| byte == b']')?)?;
    eat(format, b']');
    let mut set = ByteSet::default();
    while let Some(&first) = list.split_off_first() {
        let last = if list.len() > 1 && eat(&mut list, b'-') { *list.split_off_first()? } else { first };
        (first.min(last)..=first.max(last)).for_each(|byte| set.insert(byte));
    }
    Some(ByteSet(set.0.map(|bits| if is_negated { !bits } else { bits })))
}

/// The steps of a format, and how many results it has.
fn compile(mut format: &[u8], variables: usize) -> Result<(Vec<Step>, usize), String> {
    let (mut steps, mut uses, mut is_numbered, mut next) = (Vec::new(), vec![0; variables], None, 0);
    while let Some(&byte) = format.split_off_first() {
        if byte != b'%' || eat(&mut format, b'%') {
            steps.push(if is_space(byte) { Step::Spaces } else { Step::Literal(byte) });
            continue;
        }
        let mut target = None;
        if !eat(&mut format, b'*') {
            let mut after = format;
            let position = take_number(&mut after).filter(|_| eat(&mut after, b'$'));
            if *is_numbered.get_or_insert(position.is_some()) != position.is_some() {
                return Err(r#"cannot mix "%" and "%n$" conversion specifiers"#.into());
            }
            match position {
                Some(position) if (1..=if variables > 0 { variables } else { MAX_NUMBERED }).contains(&position) => {
                    (next, format) = (position - 1, after);
                }
                Some(_) => return Err(r#""%n$" argument index out of range"#.into()),
                None if variables > 0 && next >= variables => {
                    return Err("Different numbers of variable names and field specifiers".into());
                }
                None => {}
            }
            uses.resize(uses.len().max(next + 1), 0);
            uses[next] += 1;
            (target, next) = (Some(next), next + 1);
        }
        let width = take_number(&mut format).unwrap_or(0);
        _ = b"lLh".iter().any(|&size| eat(&mut format, size));
        let code = format.split_off_first().copied().unwrap_or(0);
        let set = match code {
            b'[' => take_set(&mut format).ok_or("Unmatched [ in format string")?,
            _ if b"ndDioxXufeEgsc".contains(&code) => ByteSet::default(),
            0 => return Err("Bad scan conversion character \"\\0\"".into()),
            _ => return Err(format!("Bad scan conversion character \"{}\"", char::from(code))),
        };
        steps.push(Step::Convert { target, width, code, set });
    }
    match uses.iter().find(|&&uses| uses > 1 || uses == 0 && variables > 0) {
        Some(0) => Err("Variable is not assigned by any conversion specifiers".into()),
        Some(_) => Err(r#"Variable is assigned by multiple "%n$" conversion specifiers"#.into()),
        None => Ok((steps, uses.len())),
    }
}

fn read_int(text: &[u8], code: u8) -> Option<(Value, usize)> {
    let sign = usize::from(matches!(text, [b'+' | b'-', ..]));
    let (radix, start) = match (code, &text[sign..]) {
        (b'i' | b'x' | b'X', [b'0', b'x' | b'X', digit, ..]) if digit.is_ascii_hexdigit() => (16, sign + 2),
        (b'x' | b'X', _) => (16, sign),
        (b'o', _) | (b'i', [b'0', ..]) => (8, sign),
        _ => (10, sign),
    };
    let digits = text[start..].iter().map_while(|&byte| char::from(byte).to_digit(radix));
    let length = Some(digits.clone().count()).filter(|&length| length > 0)?;
    let magnitude = digits.fold(0, |sum: i128, digit| (sum * i128::from(radix) + i128::from(digit)).min(1 << 64));
    let signed = if text[0] == b'-' { -magnitude } else { magnitude };
    let value = if code == b'u' {
        let unsigned = if magnitude >> 64 == 0 { signed as u64 } else { u64::MAX };
        i64::try_from(unsigned).map_or_else(|_| unsigned.to_string().into(), Value::from)
    } else {
        (signed.clamp(i64::MIN.into(), i64::MAX.into()) as i64).into()
    };
    Some((value, start + length))
}

fn read_float(text: &[u8]) -> Option<(Value, usize)> {
    let run = count(text, |byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    (1..=run).rev().find_map(|length| Some((str::from_utf8(&text[..length]).ok()?.parse::<f64>().ok()?.into(), length)))
}

/// A value and its length.
fn read(text: &[u8], width: usize, code: u8, set: ByteSet) -> Option<(Value, usize)> {
    let limited = |most: usize| &text[..text.len().min(if width == 0 { most } else { width })];
    let numeric = &limited(63)[..limited(63).len().min(63)];
    let length = match code {
        b's' => count(limited(usize::MAX), |byte| !is_space(byte)),
        b'c' => count(limited(1), |byte| !is_space(byte)),
        b'[' => Some(count(limited(usize::MAX), |byte| set.has(byte))).filter(|&length| length > 0)?,
        b'f' | b'e' | b'E' | b'g' => return read_float(numeric),
        _ => return read_int(numeric, code),
    };
    Some((text[..length].into(), length))
}

#[php("sscanf(string $string, string $format, mixed &...$vars): array|int|null")]
pub fn sscanf(vm: &mut Vm, text: &[u8], format: &[u8], variables: Arguments) -> Res {
    let [text, format] = [text, format].map(|text| crate::url::split_at_byte(text, 0).0);
    let (steps, total) = compile(format, variables.len()).map_err(|message| vm.throw("ValueError", message))?;
    let (mut results, mut at, mut converted, mut ran_out) = (Array::filled(&Value::NULL, total), 0, 0, false);
    for step in steps {
        if matches!(step, Step::Spaces) || matches!(step, Step::Convert { code, .. } if !b"nc[".contains(&code)) {
            at += count(&text[at..], is_space);
        }
        let (target, found) = match step {
            Step::Spaces => continue,
            Step::Convert { target, code: b'n', .. } => (target, Some((at.into(), 0))),
            _ if at == text.len() => {
                ran_out = true;
                break;
            }
            Step::Literal(byte) if text[at] != byte => break,
            Step::Literal(_) => {
                at += 1;
                continue;
            }
            Step::Convert { target, width, code, set } => (target, read(&text[at..], width, code, set)),
        };
        let Some((value, length)) = found else {
            ran_out = matches!(text[at..], [b'+' | b'-']);
            break;
        };
        (at, converted) = (at + length, converted + 1);
        match target.map(|index| (index, variables.get(index).and_then(Value::as_reference))) {
            Some((_, Some(variable))) => vm.assign_ref(variable, value)?,
            Some((index, None)) => results.set(index, value),
            None => {}
        }
    }
    Ok(match (ran_out && converted == 0, variables.is_empty()) {
        (true, true) => Value::NULL,
        (true, false) => (-1).into(),
        (false, true) => results.into(),
        (false, false) => converted.into(),
    })
}
