//! `BcMath\Number`, a decimal that works with the arithmetic operators.

use crate::decimal::Decimal;
use crate::{LARGEST_SCALE, checked_scale, rounded_scale};
use hathi_arrays::round::Mode;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::BinaryOp;

php_class!(
    r"final readonly class BcMath\Number implements \Stringable { public string $value; public int $scale; }",
    ClassHooks {
        flags: ClassFlags::FORBIDS_DYNAMIC_PROPERTIES,
        compare: Some(compare_values),
        operate: Some(operate),
        ..ClassHooks::NONE
    }
);

/// How many more decimals a result that may not end is worked out to.
const EXTRA_SCALE: usize = 10;

/// A decimal, and the number of decimals that it is shown with.
#[derive(Clone, Default)]
struct Scaled(Decimal, usize);

impl NativeState for Scaled {
    fn duplicate(&self) -> Option<Box<dyn NativeState>> {
        Some(Box::new(self.clone()))
    }
}

impl Scaled {
    /// From a number, an integer or a well-formed string.
    fn of(value: &Value) -> Option<Self> {
        match value.view() {
            View::Object(object) => object.native().cloned(),
            View::Int(whole) => Some(Self(Decimal::whole(whole), 0)),
            _ => Decimal::parse(value.as_str()?).map(|(number, scale)| Self(number, scale)),
        }
    }

    fn argument(vm: &mut Vm, position: usize, value: &Value) -> Res<Self> {
        Self::of(value).ok_or_else(|| vm.value_error(position, "is not well-formed"))
    }

    fn store(self, vm: &mut Vm, object: &Object) -> Res<()> {
        if self.1 > LARGEST_SCALE as usize {
            return Err(vm.throw("ValueError", "scale of the result is too large"));
        }
        if object.native::<Self>().is_some() {
            return Err(vm.error(r"Cannot modify readonly property BcMath\Number::$value"));
        }
        object.set_slot(0, self.0.format(vm, self.1)?);
        object.set_slot(1, self.1);
        let value = self.0.cut(self.1).trimmed();
        if value.is_zero() {
            object.set_flags(object.flags() | hathi_runtime::shared::layout::ObjectFlags::FALSY);
        }
        object.set_native(Box::new(Self(value, self.1)));
        Ok(())
    }

    fn into_object(self, vm: &mut Vm) -> Res<Object> {
        let class = vm.builtin_class(r"BcMath\Number");
        let object = vm.instantiate(class)?;
        self.store(vm, &object).map(|()| object)
    }

    /// Works a result out to the wanted scale, or else to as many decimals as it needs, within reason.
    fn unending(&self, wanted: Option<usize>, work: impl FnOnce(usize) -> Res<Decimal>) -> Res<Self> {
        let result = work(wanted.unwrap_or(self.1 + EXTRA_SCALE))?.trimmed();
        let scale = wanted.unwrap_or(result.scale.max(self.1));
        Ok(Self(result, scale))
    }

    fn power(&self, vm: &mut Vm, exponent: &Decimal, wanted: Option<usize>, is_operator: bool) -> Res<Self> {
        let refuse = |vm: &mut Vm, problem: &str| {
            if is_operator { vm.throw("ValueError", problem) } else { vm.value_error(1, problem) }
        };
        if exponent.scale > 0 {
            return Err(refuse(vm, "exponent cannot have a fractional part"));
        }
        let exponent = i64::try_from(&exponent.units).map_err(|_| refuse(vm, "exponent is too large"))?;
        let mut raise = |scale| {
            self.0
                .power(vm, exponent, scale)?
                .ok_or_else(|| refuse(vm, "exponent is too large, the number of digits overflowed"))
        };
        match usize::try_from(exponent) {
            Ok(times) => Ok(Self(raise(0)?, wanted.unwrap_or(self.1.saturating_mul(times)))),
            Err(_) => self.unending(wanted, raise),
        }
    }

    fn apply(&self, vm: &mut Vm, op: BinaryOp, other: &Self, wanted: Option<usize>, is_operator: bool) -> Res<Object> {
        let larger = wanted.unwrap_or(self.1.max(other.1));
        match op {
            BinaryOp::Add => Self(self.0.add(&other.0), larger),
            BinaryOp::Sub => Self(self.0.subtract(&other.0), larger),
            BinaryOp::Mul => Self(self.0.multiply(&other.0), wanted.unwrap_or(self.1 + other.1)),
            BinaryOp::Div => self.unending(wanted, |scale| self.0.divide(vm, &other.0, scale))?,
            BinaryOp::Mod => Self(self.0.remainder(vm, &other.0)?, larger),
            _ => self.power(vm, &other.0, wanted, is_operator)?,
        }
        .into_object(vm)
    }
}

/// An operand as a number, an integer or a string, if it can be one.
fn operand(vm: &mut Vm, value: &Value) -> Res<Option<Value>> {
    Ok(match value.view() {
        View::Object(object) => object.native::<Scaled>().map(|_| value.clone()),
        View::Int(_) | View::Str(_) => Some(value.clone()),
        View::Bool(flag) => Some(i64::from(flag).into()),
        View::Float(number) if hathi_runtime::number::fits_int(number) => Some(vm.implicit_int(number)?.into()),
        _ => None,
    })
}

fn operate(vm: &mut Vm, op: BinaryOp, a: &Value, b: &Value) -> Res<Option<Value>> {
    use BinaryOp::*;
    let (Add | Sub | Mul | Div | Mod | Pow, Some(a), Some(b)) = (op, operand(vm, a)?, operand(vm, b)?) else {
        return Ok(None);
    };
    let mut read = |value: &Value, side: &str| {
        let message = format_args!(r"{side} string operand cannot be converted to BcMath\Number");
        Scaled::of(value).ok_or_else(|| vm.throw("ValueError", message))
    };
    let (a, b) = (read(&a, "Left")?, read(&b, "Right")?);
    a.apply(vm, op, &b, None, true).map(|result| Some(result.into()))
}

fn compare_values(vm: &mut Vm, a: &Value, b: &Value) -> Res<Option<i32>> {
    let [a, b] = [operand(vm, a)?, operand(vm, b)?].map(|value| Scaled::of(&value?));
    Ok(Some(a.zip(b).map_or(1, |(a, b)| a.0.compare(&b.0, usize::MAX))))
}

#[php(r"public BcMath\Number::__construct(string|int $num)")]
fn construct(vm: &mut Vm, this: &Object, number: &Value) -> Res<()> {
    Scaled::argument(vm, 1, number)?.store(vm, this)
}

macro_rules! arithmetic {
    ($($name:ident: $op:ident, $signature:literal;)*) => {$(
        #[php($signature)]
        fn $name(vm: &mut Vm, this: &Object, other: &Value, scale: Option<i64>) -> Res<Object> {
            let (other, scale) = (Scaled::argument(vm, 1, other)?, checked_scale(vm, 2, scale)?);
            this.state::<Scaled>().apply(vm, BinaryOp::$op, &other, scale, false)
        }
    )*};
}

arithmetic! {
    add: Add, r"public BcMath\Number::add(\BcMath\Number|string|int $num, ?int $scale = null): \BcMath\Number";
    sub: Sub, r"public BcMath\Number::sub(\BcMath\Number|string|int $num, ?int $scale = null): \BcMath\Number";
    mul: Mul, r"public BcMath\Number::mul(\BcMath\Number|string|int $num, ?int $scale = null): \BcMath\Number";
    div: Div, r"public BcMath\Number::div(\BcMath\Number|string|int $num, ?int $scale = null): \BcMath\Number";
    rem: Mod, r"public BcMath\Number::mod(\BcMath\Number|string|int $num, ?int $scale = null): \BcMath\Number";
    pow: Pow, r"public BcMath\Number::pow(\BcMath\Number|string|int $exponent, ?int $scale = null): \BcMath\Number";
}

#[php(r"public BcMath\Number::divmod(\BcMath\Number|string|int $num, ?int $scale = null): array")]
fn divmod(vm: &mut Vm, this: &Object, other: &Value, scale: Option<i64>) -> Res<Array> {
    let (this, other) = (this.state::<Scaled>(), Scaled::argument(vm, 1, other)?);
    let scale = checked_scale(vm, 2, scale)?.unwrap_or(this.1.max(other.1));
    let (quotient, remainder) = this.0.divide_whole(vm, &other.0)?;
    Ok(Array::from_iter([Scaled(quotient, 0).into_object(vm)?, Scaled(remainder, scale).into_object(vm)?]))
}

#[php(
    r"public BcMath\Number::powmod(\BcMath\Number|string|int $exponent, \BcMath\Number|string|int $modulus,
    ?int $scale = null): \BcMath\Number"
)]
fn powmod(vm: &mut Vm, this: &Object, exponent: &Value, modulus: &Value, scale: Option<i64>) -> Res<Object> {
    let (exponent, modulus) = (Scaled::argument(vm, 1, exponent)?, Scaled::argument(vm, 2, modulus)?);
    let scale = checked_scale(vm, 3, scale)?.unwrap_or(0);
    Scaled(this.state::<Scaled>().0.power_modulo(vm, &exponent.0, &modulus.0, 1)?, scale).into_object(vm)
}

#[php(r"public BcMath\Number::sqrt(?int $scale = null): \BcMath\Number")]
fn sqrt(vm: &mut Vm, this: &Object, scale: Option<i64>) -> Res<Object> {
    let (this, scale) = (this.state::<Scaled>(), checked_scale(vm, 1, scale)?);
    if this.0.is_negative() {
        return Err(vm.throw("ValueError", "Base number must be greater than or equal to 0"));
    }
    this.unending(scale, |scale| this.0.square_root(vm, scale))?.into_object(vm)
}

#[php(r"public BcMath\Number::floor(): \BcMath\Number")]
fn floor(vm: &mut Vm, this: &Object) -> Res<Object> {
    Scaled(this.state::<Scaled>().0.round(vm, 0, Mode::NegativeInfinity)?, 0).into_object(vm)
}

#[php(r"public BcMath\Number::ceil(): \BcMath\Number")]
fn ceil(vm: &mut Vm, this: &Object) -> Res<Object> {
    Scaled(this.state::<Scaled>().0.round(vm, 0, Mode::PositiveInfinity)?, 0).into_object(vm)
}

#[php(r"public BcMath\Number::round(int $precision = 0, \RoundingMode $mode = \RoundingMode::HalfAwayFromZero): \BcMath\Number")]
fn round(vm: &mut Vm, this: &Object, precision: i64, mode: &Value) -> Res<Object> {
    let (scale, mode) = (rounded_scale(vm, 1, precision)?, Mode::of(mode).unwrap_or(Mode::HalfAwayFromZero));
    Scaled(this.state::<Scaled>().0.round(vm, precision, mode)?, scale).into_object(vm)
}

#[php(r"public BcMath\Number::compare(\BcMath\Number|string|int $num, ?int $scale = null): int")]
fn compare(vm: &mut Vm, this: &Object, other: &Value, scale: Option<i64>) -> Res<i32> {
    let (other, scale) = (Scaled::argument(vm, 1, other)?, checked_scale(vm, 2, scale)?);
    Ok(this.state::<Scaled>().0.compare(&other.0, scale.unwrap_or(usize::MAX)))
}

#[php(r"public BcMath\Number::__toString(): string")]
fn to_string(this: &Object) -> Str {
    this.slots()[0].as_str().cloned().unwrap_or_default()
}

#[php(r"public BcMath\Number::__serialize(): array")]
fn serialize(this: &Object) -> Array {
    Array::from_pairs([("value", to_string(this))])
}

#[php(r"public BcMath\Number::__unserialize(array $data): void")]
fn unserialize(vm: &mut Vm, this: &Object, data: &Array) -> Res<()> {
    let text = data.get("value").filter(|value| value.as_str().is_some_and(|text| !text.is_empty()));
    let number = text.and_then(|text| Scaled::of(&text));
    number.ok_or_else(|| vm.throw("Exception", r"Invalid serialization data for BcMath\Number object"))?.store(vm, this)
}
