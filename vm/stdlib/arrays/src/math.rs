//! Arithmetic and the functions of real analysis.

use hathi_runtime::prelude::*;
use hathi_runtime::shared::BinaryOp;
use std::f64::consts;

php_constants! {
    M_E: f64 = consts::E;
    M_LOG2E: f64 = consts::LOG2_E;
    M_LOG10E: f64 = consts::LOG10_E;
    M_LN2: f64 = consts::LN_2;
    M_LN10: f64 = consts::LN_10;
    M_PI: f64 = consts::PI;
    M_PI_2: f64 = consts::FRAC_PI_2;
    M_PI_4: f64 = consts::FRAC_PI_4;
    M_1_PI: f64 = consts::FRAC_1_PI;
    M_2_PI: f64 = consts::FRAC_2_PI;
    M_SQRTPI: f64 = 1.772_453_850_905_516;
    M_2_SQRTPI: f64 = consts::FRAC_2_SQRT_PI;
    M_SQRT2: f64 = consts::SQRT_2;
    M_SQRT1_2: f64 = consts::FRAC_1_SQRT_2;
    M_SQRT3: f64 = 1.732_050_807_568_877_2;
    M_EULER: f64 = 0.577_215_664_901_532_9;
    M_LNPI: f64 = 1.144_729_885_849_400_2;
    INF: f64 = f64::INFINITY;
    NAN: f64 = f64::NAN;
}

macro_rules! float_functions {
    ($($name:ident $signature:tt |$($parameter:ident),*| $result:expr;)*) => {$(
        #[php $signature]
        fn $name($($parameter: f64),*) -> Value {
            Value::from($result)
        }
    )*};
}

float_functions! {
    sin("sin(float $num): float", pure) |x| x.sin();
    cos("cos(float $num): float", pure) |x| x.cos();
    tan("tan(float $num): float", pure) |x| x.tan();
    asin("asin(float $num): float", pure) |x| x.asin();
    acos("acos(float $num): float", pure) |x| x.acos();
    atan("atan(float $num): float", pure) |x| x.atan();
    sinh("sinh(float $num): float", pure) |x| x.sinh();
    cosh("cosh(float $num): float", pure) |x| x.cosh();
    tanh("tanh(float $num): float", pure) |x| x.tanh();
    asinh("asinh(float $num): float", pure) |x| c::asinh(x);
    acosh("acosh(float $num): float", pure) |x| c::acosh(x);
    atanh("atanh(float $num): float", pure) |x| c::atanh(x);
    exp("exp(float $num): float", pure) |x| x.exp();
    expm1("expm1(float $num): float", pure) |x| x.exp_m1();
    log1p("log1p(float $num): float", pure) |x| x.ln_1p();
    log10("log10(float $num): float", pure) |x| x.log10();
    sqrt("sqrt(float $num): float", pure) |x| x.sqrt();
    deg2rad("deg2rad(float $num): float", pure) |x| x / 180.0 * M_PI;
    rad2deg("rad2deg(float $num): float", pure) |x| x / M_PI * 180.0;
    is_finite("is_finite(float $num): bool", pure) |x| x.is_finite();
    is_infinite("is_infinite(float $num): bool", pure) |x| x.is_infinite();
    is_nan("is_nan(float $num): bool", pure) |x| x.is_nan();
    atan2("atan2(float $y, float $x): float", pure) |y, x| y.atan2(x);
    hypot("hypot(float $x, float $y): float", pure) |x, y| x.hypot(y);
    fmod("fmod(float $num1, float $num2): float", pure) |x, y| x % y;
    fdiv("fdiv(float $num1, float $num2): float", pure) |x, y| x / y;
    fpow("fpow(float $num, float $exponent): float", pure) |x, y| x.powf(y);
}

/// Rust computes these by formulas that can differ from the C library, and so from PHP, in the last digit.
#[allow(unsafe_code)]
mod c {
    // SAFETY: these are the C library's signatures, and the functions accept every value.
    unsafe extern "C" {
        pub safe fn asinh(x: f64) -> f64;
        pub safe fn acosh(x: f64) -> f64;
        pub safe fn atanh(x: f64) -> f64;
    }
}

#[php("pi(): float", pure)]
fn pi() -> f64 {
    M_PI
}

#[php("abs(int|float $num): int|float", pure)]
fn abs(number: Number) -> Number {
    match number {
        Number::Int(int) if int != i64::MIN => Number::Int(int.abs()),
        _ => Number::Float(number.to_float().abs()),
    }
}

#[php("ceil(int|float $num): float", pure)]
fn ceil(number: Number) -> f64 {
    number.to_float().ceil()
}

#[php("floor(int|float $num): float", pure)]
fn floor(number: Number) -> f64 {
    number.to_float().floor()
}

#[php("intdiv(int $num1, int $num2): int", pure)]
fn intdiv(vm: &mut Vm, dividend: i64, divisor: i64) -> Res<i64> {
    dividend.checked_div(divisor).ok_or_else(|| match divisor {
        0 => vm.throw("DivisionByZeroError", "Division by zero"),
        _ => vm.throw("ArithmeticError", "Division of PHP_INT_MIN by -1 is not an integer"),
    })
}

#[php("pow(mixed $num, mixed $exponent): object|int|float", pure)]
fn pow(vm: &mut Vm, base: &Value, exponent: &Value) -> Res {
    vm.binary(BinaryOp::Pow, base, exponent)
}

#[php("log(float $num, float $base = M_E): float", pure)]
fn log(vm: &mut Vm, number: f64, base: f64) -> Res<f64> {
    Ok(match base {
        M_E => number.ln(),
        2.0 => number.log2(),
        10.0 => number.log10(),
        1.0 => f64::NAN,
        ..=0.0 => return Err(vm.value_error(2, "must be greater than 0")),
        _ => number.ln() / base.ln(),
    })
}
