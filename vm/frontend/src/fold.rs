//! Operations on literals. Each gives up where PHP would raise a diagnostic or consult a setting.

use hathi_shared::{BinaryOp, Literal, LiteralKey, TypeMask, UnaryOp, integer_key};
use std::borrow::Cow;
use std::cmp::Ordering;

pub fn truth(value: &Literal) -> bool {
    match value {
        Literal::Null => false,
        Literal::Bool(value) => *value,
        Literal::Int(value) => *value != 0,
        Literal::Float(value) => *value != 0.0,
        Literal::Str(text) => !matches!(text.bytes(), b"" | b"0"),
        Literal::Array(entries) => !entries.is_empty(),
    }
}

/// The value as a string. That of a float depends on `precision`.
pub fn text(value: &Literal) -> Option<Cow<'static, [u8]>> {
    Some(match value {
        Literal::Null | Literal::Bool(false) => Cow::Borrowed(&[]),
        Literal::Bool(true) => Cow::Borrowed(b"1"),
        Literal::Int(value) => Cow::Owned(value.to_string().into_bytes()),
        Literal::Str(text) => Cow::Borrowed(text.bytes()),
        Literal::Float(_) | Literal::Array(_) => return None,
    })
}

pub fn key(value: &Literal) -> Option<LiteralKey> {
    match *value {
        Literal::Int(value) => Some(LiteralKey::Int(value)),
        Literal::Bool(value) => Some(LiteralKey::Int(value.into())),
        Literal::Str(text) => Some(integer_key(&text).map_or(LiteralKey::Str(text), LiteralKey::Int)),
        Literal::Float(value) if value.fract() == 0.0 && value.abs() < 1e18 => Some(LiteralKey::Int(value as i64)),
        _ => None,
    }
}

/// The type of a value, and its name in messages.
pub fn type_of(value: &Literal) -> (TypeMask, &'static str) {
    match value {
        Literal::Null => (TypeMask::NULL, "null"),
        Literal::Bool(false) => (TypeMask::FALSE, "bool"),
        Literal::Bool(true) => (TypeMask::TRUE, "bool"),
        Literal::Int(_) => (TypeMask::INT, "int"),
        Literal::Float(_) => (TypeMask::FLOAT, "float"),
        Literal::Str(_) => (TypeMask::STRING, "string"),
        Literal::Array(_) => (TypeMask::ARRAY, "array"),
    }
}

fn float(value: &Literal) -> Option<f64> {
    match *value {
        Literal::Int(value) => Some(value as f64),
        Literal::Float(value) => Some(value),
        _ => None,
    }
}

pub fn unary(op: UnaryOp, value: &Literal) -> Option<Literal> {
    match (op, value) {
        (UnaryOp::ToBool, Literal::Float(value)) | (UnaryOp::Not, Literal::Float(value)) if value.is_nan() => None,
        (UnaryOp::Not, _) => Some(Literal::Bool(!truth(value))),
        (UnaryOp::ToBool, _) => Some(Literal::Bool(truth(value))),
        (UnaryOp::BitNot, Literal::Int(value)) => Some(Literal::Int(!value)),
        (UnaryOp::ToFloat, _) => float(value).map(Literal::Float),
        (UnaryOp::ToInt, Literal::Int(_)) | (UnaryOp::ToString, Literal::Str(_)) => Some(value.clone()),
        _ => None,
    }
}

pub fn binary(op: BinaryOp, lhs: &Literal, rhs: &Literal) -> Option<Literal> {
    match (lhs, rhs) {
        _ if op == BinaryOp::Xor => Some(Literal::Bool(truth(lhs) != truth(rhs))),
        (&Literal::Int(lhs), &Literal::Int(rhs)) => on_integers(op, lhs, rhs),
        (Literal::Array(_), _) | (_, Literal::Array(_)) => None,
        _ if op == BinaryOp::Identical => Some(Literal::Bool(lhs == rhs)),
        _ if op == BinaryOp::NotIdentical => Some(Literal::Bool(lhs != rhs)),
        _ => on_floats(op, float(lhs)?, float(rhs)?),
    }
}

fn on_integers(op: BinaryOp, lhs: i64, rhs: i64) -> Option<Literal> {
    let or_float = |exact: Option<i64>| exact.map(Literal::Int).or_else(|| on_floats(op, lhs as f64, rhs as f64));
    let shift = u32::try_from(rhs).ok();
    let exact = match op {
        BinaryOp::Add => return or_float(lhs.checked_add(rhs)),
        BinaryOp::Sub => return or_float(lhs.checked_sub(rhs)),
        BinaryOp::Mul => return or_float(lhs.checked_mul(rhs)),
        BinaryOp::Div => return or_float(lhs.checked_rem(rhs).filter(|&rest| rest == 0).map(|_| lhs / rhs)),
        BinaryOp::Mod => lhs.checked_rem(rhs)?,
        BinaryOp::Pow => lhs.checked_pow(shift?)?,
        BinaryOp::BitAnd => lhs & rhs,
        BinaryOp::BitOr => lhs | rhs,
        BinaryOp::BitXor => lhs ^ rhs,
        BinaryOp::Shl => lhs.checked_shl(shift?)?,
        BinaryOp::Shr => lhs.checked_shr(shift?)?,
        _ => return compare(op, lhs.cmp(&rhs)),
    };
    Some(Literal::Int(exact))
}

fn on_floats(op: BinaryOp, lhs: f64, rhs: f64) -> Option<Literal> {
    Some(Literal::Float(match op {
        BinaryOp::Add => lhs + rhs,
        BinaryOp::Sub => lhs - rhs,
        BinaryOp::Mul => lhs * rhs,
        BinaryOp::Div if rhs != 0.0 => lhs / rhs,
        _ => return compare(op, lhs.partial_cmp(&rhs)?),
    }))
}

fn compare(op: BinaryOp, order: Ordering) -> Option<Literal> {
    Some(Literal::Bool(match op {
        BinaryOp::Equal | BinaryOp::Identical => order.is_eq(),
        BinaryOp::NotEqual | BinaryOp::NotIdentical => order.is_ne(),
        BinaryOp::Less => order.is_lt(),
        BinaryOp::LessOrEqual => order.is_le(),
        BinaryOp::Spaceship => return Some(Literal::Int(order as i64)),
        _ => return None,
    }))
}

/// The constants that are the same in every process.
pub fn engine_constant(name: &str) -> Option<Literal> {
    Some(match name {
        "PHP_INT_MAX" => Literal::Int(i64::MAX),
        "PHP_INT_MIN" => Literal::Int(i64::MIN),
        "PHP_INT_SIZE" => Literal::Int(8),
        "PHP_FLOAT_MAX" => Literal::Float(f64::MAX),
        "PHP_FLOAT_MIN" => Literal::Float(f64::MIN_POSITIVE),
        "PHP_FLOAT_EPSILON" => Literal::Float(f64::EPSILON),
        "M_PI" => Literal::Float(std::f64::consts::PI),
        "M_E" => Literal::Float(std::f64::consts::E),
        "INF" => Literal::Float(f64::INFINITY),
        "PHP_EOL" => Literal::Str(hathi_shared::Name::of_byte(b'\n')),
        _ => return None,
    })
}
