//! Arithmetic, bit operations, `++` and `--`.

use crate::number::{self, float_to_int};
use crate::{Array, Number, Res, Str, Tag, Unwind, Value, View, Vm};
use hathi_shared::{BinaryOp, UnaryOp};

fn symbol(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "+",
        BinaryOp::Sub => "-",
        BinaryOp::Mul => "*",
        BinaryOp::Div => "/",
        BinaryOp::Mod => "%",
        BinaryOp::Pow => "**",
        BinaryOp::BitAnd => "&",
        BinaryOp::BitOr => "|",
        BinaryOp::BitXor => "^",
        BinaryOp::Shl => "<<",
        _ => ">>",
    }
}

/// An operator on two integers, or `None` if it throws.
#[inline(always)]
pub(crate) fn int_op(op: BinaryOp, a: i64, b: i64) -> Option<Value> {
    let or_float = |exact: Option<i64>| match exact {
        Some(exact) => Some(exact.into()),
        None => {
            std::hint::cold_path();
            float_op(op, a as f64, b as f64)
        }
    };
    Some(match op {
        BinaryOp::Add => return or_float(a.checked_add(b)),
        BinaryOp::Sub => return or_float(a.checked_sub(b)),
        BinaryOp::Mul => return or_float(a.checked_mul(b)),
        BinaryOp::Div => return or_float(a.checked_rem(b).filter(|&rest| rest == 0).map(|_| a / b)),
        BinaryOp::Pow => return int_power(a, b),
        BinaryOp::Mod => (b != 0).then(|| a.wrapping_rem(b))?.into(),
        BinaryOp::BitAnd => (a & b).into(),
        BinaryOp::BitOr => (a | b).into(),
        BinaryOp::BitXor => (a ^ b).into(),
        BinaryOp::Shl => if u64::try_from(b).ok()? < 64 { a << b } else { 0 }.into(),
        BinaryOp::Shr => (a >> u64::try_from(b).ok()?.min(63)).into(),
        BinaryOp::Equal | BinaryOp::Identical => (a == b).into(),
        BinaryOp::NotEqual | BinaryOp::NotIdentical => (a != b).into(),
        BinaryOp::Less => (a < b).into(),
        BinaryOp::LessOrEqual => (a <= b).into(),
        BinaryOp::Spaceship => (a.cmp(&b) as i64).into(),
        BinaryOp::Concat | BinaryOp::Xor => return None,
    })
}

/// Squares and multiplies, going on in floats from the step that overflows.
fn int_power(base: i64, exponent: i64) -> Option<Value> {
    if exponent < 0 {
        return float_op(BinaryOp::Pow, base as f64, exponent as f64);
    }
    let (mut product, mut square, mut left) = (1i64, base, exponent);
    while left > 0 {
        if left % 2 == 1 {
            left -= 1;
            let Some(next) = product.checked_mul(square) else {
                return Some((product as f64 * square as f64 * (square as f64).powf(left as f64)).into());
            };
            product = next;
        } else {
            left /= 2;
            let Some(next) = square.checked_mul(square) else {
                return Some((product as f64 * (square as f64 * square as f64).powf(left as f64)).into());
            };
            square = next;
        }
    }
    Some(product.into())
}

/// An operator on two floats, or `None` if it raises something or wants integers.
#[inline(always)]
pub(crate) fn float_op(op: BinaryOp, a: f64, b: f64) -> Option<Value> {
    Some(match op {
        BinaryOp::Add => (a + b).into(),
        BinaryOp::Sub => (a - b).into(),
        BinaryOp::Mul => (a * b).into(),
        BinaryOp::Div if b != 0.0 => (a / b).into(),
        BinaryOp::Pow if a != 0.0 || b >= 0.0 || b.is_nan() => a.powf(b).into(),
        BinaryOp::Equal => (a == b).into(),
        BinaryOp::NotEqual => (a != b).into(),
        BinaryOp::Less => (a < b).into(),
        BinaryOp::LessOrEqual => (a <= b).into(),
        _ => return None,
    })
}

/// An operator on two numbers. `None` if they are not numbers, or the operator has more to do than compute.
#[inline(always)]
pub fn number_op(op: BinaryOp, a: &Value, b: &Value) -> Option<Value> {
    if let (Some(a), Some(b)) = (a.as_int(), b.as_int()) {
        return int_op(op, a, b);
    }
    float_op(op, a.as_number()?.to_float(), b.as_number()?.to_float())
}

/// Arithmetic on integers that may be written as plain digits, as those from forms, files and databases are.
#[inline(never)]
fn digits_op(op: BinaryOp, a: &Value, b: &Value) -> Option<Value> {
    use BinaryOp::*;
    matches!(op, Add | Sub | Mul | Div | Mod).then_some(())?;
    let integer = |value: &Value| value.as_int().or_else(|| number::plain_digits(value.as_str()?));
    int_op(op, integer(a)?, integer(b)?)
}

/// Perl's increment of a string such as `Az9`.
pub fn step_string(text: &Str) -> Str {
    let mut stepped = text.clone();
    let mut carry = b'1';
    for byte in stepped.bytes_mut().iter_mut().rev() {
        (*byte, carry) = match *byte {
            b'z' => (b'a', b'a'),
            b'Z' => (b'A', b'A'),
            b'9' => (b'0', b'1'),
            other => (other + u8::from(other.is_ascii_alphanumeric()), 0),
        };
        if carry == 0 {
            return stepped;
        }
    }
    Str::concat(&[&[carry], &stepped])
}

fn bitwise_strings(op: BinaryOp, a: &[u8], b: &[u8]) -> Str {
    let (longer, shorter) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut result = Str::new(if op == BinaryOp::BitOr { longer } else { &longer[..shorter.len()] });
    for (byte, other) in result.bytes_mut().iter_mut().zip(shorter) {
        *byte = match op {
            BinaryOp::BitAnd => *byte & other,
            BinaryOp::BitOr => *byte | other,
            _ => *byte ^ other,
        };
    }
    result
}

/// `$left += $right` on arrays.
pub(crate) fn unite(left: &mut Array, right: &Array) {
    for (key, value) in right.iter_with_refs() {
        if !left.contains(key) {
            left.add(key, value.clone_element());
        }
    }
}

#[allow(clippy::type_complexity, reason = "it is the type of the hook")]
fn operator_of(value: &Value) -> Option<fn(&mut Vm, BinaryOp, &Value, &Value) -> Res<Option<Value>>> {
    crate::ClassHooks::of(value.as_object()?.class()).operate
}

impl Vm {
    /// The operands are not references, and the caller keeps them alive.
    #[inline]
    pub fn binary(&mut self, op: BinaryOp, a: &Value, b: &Value) -> Res {
        number_op(op, a, b).or_else(|| digits_op(op, a, b)).map_or_else(|| self.binary_slowly(op, a, b), Ok)
    }

    #[inline(never)]
    fn binary_slowly(&mut self, op: BinaryOp, a: &Value, b: &Value) -> Res {
        use BinaryOp::*;
        if let Add | Sub | Mul | Div | Mod | Pow = op
            && let Some(operate) = operator_of(a).or_else(|| operator_of(b))
            && let Some(result) = operate(self, op, a, b)?
        {
            return Ok(result);
        }
        Ok(match (op, a.view(), b.view()) {
            (Equal, ..) => self.loose_equals(a, b)?.into(),
            (NotEqual, ..) => (!self.loose_equals(a, b)?).into(),
            (Identical, ..) => self.identical(a, b)?.into(),
            (NotIdentical, ..) => (!self.identical(a, b)?).into(),
            (Less, ..) => (self.compare(a, b)? < 0).into(),
            (LessOrEqual, ..) => (self.compare(a, b)? <= 0).into(),
            (Spaceship, ..) => self.compare(a, b)?.into(),
            (Xor, ..) => (self.to_bool(a)? != self.to_bool(b)?).into(),
            (Concat, ..) => {
                let mut text = self.to_str(a)?;
                self.append(&mut text, b)?;
                text.into()
            }
            (Add, View::Array(left), View::Array(right)) => {
                let mut union = if right.is_empty() { left.clone() } else { left.copy(right.len()) };
                unite(&mut union, right);
                union.into()
            }
            (BitAnd | BitOr | BitXor, View::Str(a), View::Str(b)) => bitwise_strings(op, a, b).into(),
            (Add | Sub | Mul | Div | Pow, ..) => {
                let (x, y) = (self.operand(op, a, [a, b])?, self.operand(op, b, [a, b])?);
                match number_op(op, &x.into(), &y.into()) {
                    Some(result) => result,
                    None if op == Div => return Err(self.throw("DivisionByZeroError", "Division by zero")),
                    None => {
                        self.deprecate("Power of base 0 and negative exponent is deprecated")?;
                        x.to_float().powf(y.to_float()).into()
                    }
                }
            }
            (Mod | BitAnd | BitOr | BitXor | Shl | Shr, ..) => {
                let (x, y) = (self.int_operand(op, a, [a, b])?, self.int_operand(op, b, [a, b])?);
                int_op(op, x, y).ok_or_else(|| match op {
                    Mod => self.throw("DivisionByZeroError", "Modulo by zero"),
                    _ => self.throw("ArithmeticError", "Bit shift by negative number"),
                })?
            }
        })
    }

    #[cold]
    fn unsupported(&mut self, op: BinaryOp, [a, b]: [&Value; 2]) -> Unwind {
        self.type_error(format_args!("Unsupported operand types: {} {} {}", a.type_name(), symbol(op), b.type_name()))
    }

    fn operand(&mut self, op: BinaryOp, value: &Value, both: [&Value; 2]) -> Res<Number> {
        match value.view() {
            View::Int(value) => Ok(Number::Int(value)),
            View::Float(value) => Ok(Number::Float(value)),
            View::Null | View::Bool(_) => Ok(Number::Int(value.is_truthy().into())),
            View::Str(text) => match number::parse_prefix(text) {
                Some((number, true)) => Ok(number),
                Some((number, false)) => self.warn("A non-numeric value encountered").map(|()| number),
                None => Err(self.unsupported(op, both)),
            },
            _ => Err(self.unsupported(op, both)),
        }
    }

    fn int_operand(&mut self, op: BinaryOp, value: &Value, both: [&Value; 2]) -> Res<i64> {
        match (self.operand(op, value, both)?, value.as_str()) {
            (Number::Int(value), _) => Ok(value),
            (Number::Float(value), None) => self.implicit_int(value),
            (Number::Float(value), Some(text)) => {
                let int = if value.is_finite() { value as i64 } else { float_to_int(value) };
                if int as f64 != value {
                    self.deprecate(format_args!(
                        "Implicit conversion from float-string \"{text}\" to int loses precision"
                    ))?;
                }
                Ok(int)
            }
        }
    }

    /// The operand is not a reference, and the caller keeps it alive.
    pub fn unary(&mut self, op: UnaryOp, value: &Value) -> Res {
        Ok(match op {
            UnaryOp::Not => (!self.to_bool(value)?).into(),
            UnaryOp::ToBool => self.to_bool(value)?.into(),
            UnaryOp::ToInt => self.to_int(value)?.into(),
            UnaryOp::ToFloat => self.to_float(value)?.into(),
            UnaryOp::ToText if value.tag() == Tag::Int => value.clone(),
            UnaryOp::ToString | UnaryOp::ToText => self.to_str(value)?.into(),
            UnaryOp::ToArray => self.to_array(value)?.into(),
            UnaryOp::ToObject => self.to_object(value)?.into(),
            UnaryOp::BitNot => match value.view() {
                View::Int(value) => (!value).into(),
                View::Float(value) => (!self.implicit_int(value)?).into(),
                View::Str(text) => text.iter().map(|byte| !byte).collect::<Vec<_>>().into(),
                _ => return Err(self.type_error(format_args!("Cannot perform bitwise not on {}", value.given_name()))),
            },
        })
    }

    /// The value after `++` or `--`.
    pub fn stepped(&mut self, value: &Value, up: bool) -> Res {
        let (op, verb, noun) =
            if up { (BinaryOp::Add, "increment", "Increment") } else { (BinaryOp::Sub, "decrement", "Decrement") };
        let number = value.as_number().or_else(|| number::parse(value.as_str()?));
        if let Some(number) = number {
            return self.binary(op, &number.into(), &1.into());
        }
        match value.view() {
            View::Null if up => Ok(1.into()),
            View::Null | View::Bool(_) => {
                let kind = value.type_name();
                self.warn(format_args!(
                    "{noun} on type {kind} has no effect, this will change in the next major version of PHP"
                ))?;
                Ok(value.clone())
            }
            View::Str(text) if up => {
                self.deprecate("Increment on non-numeric string is deprecated, use str_increment() instead")?;
                Ok(step_string(text).into())
            }
            View::Str(text) if text.is_empty() => {
                self.deprecate("Decrement on empty string is deprecated as non-numeric").map(|()| (-1).into())
            }
            View::Str(_) => self
                .deprecate("Decrement on non-numeric string has no effect and is deprecated")
                .map(|()| value.clone()),
            _ if operator_of(value).is_some() => self.binary(op, value, &1.into()),
            _ => Err(self.type_error(format_args!("Cannot {verb} {}", value.type_name()))),
        }
    }
}
