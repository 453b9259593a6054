//! Arithmetic and rounding. A result that does not fit its type fails; it never wraps.

use super::Takes::{Any, AnyOrInterval, Number, Text, Whole};
use super::{Call, Function, calendar, decimal, function};
use crate::data::{DataType, Value, number};
use crate::expr::cast::integer;
use crate::expr::failure::Cause;
use crate::expr::frame::{Checked, Frame, Outcome};
use crate::expr::graph::{Built, Term};
use crate::expr::types::{MAX_PRECISION, digits, is_approximate, is_temporal};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

pub const FUNCTIONS: &[Function] = &[
    function("+", &[AnyOrInterval, AnyOrInterval], |call| operate(call, Operator::Add)),
    function("-", &[AnyOrInterval, AnyOrInterval], |call| operate(call, Operator::Subtract)),
    function("*", &[AnyOrInterval, AnyOrInterval], |call| operate(call, Operator::Multiply)),
    function("/", &[Number, Number], |call| operate(call, Operator::Divide)),
    function("%, MOD", &[Number, Number], |call| operate(call, Operator::Remainder)),
    function("NEGATION", &[AnyOrInterval], |call| {
        if !call.args[0].is_interval() {
            Number.check("-", &mut call.args[0])?;
        }
        let form = call.args[0].form;
        Ok(Term { form, ..keeping_type(call, |exact| -exact, |approximate| -approximate)? })
    }),
    function("ABS", &[Number], |call| keeping_type(call, i128::abs, f64::abs)),
    function("SIGN", &[Number], |call| {
        let data_type = call.type_of(0);
        let one = 10i128.pow(digits(&data_type).1.into());
        call.strict(data_type.clone(), move |[value], frame| match value {
            Value::Int(_) | Value::Decimal(_) => {
                exact(Some(value.unscaled().signum() * one), &data_type, frame)
            }
            _ if value.double() == 0.0 => Ok(value),
            _ => Ok(as_type_of(value, value.double().signum())),
        })
    }),
    function("FLOOR, CEIL, CEILING", &[Any, Text], floor_or_ceiling).optional(1),
    function("ROUND", &[Number, Whole], round).optional(1),
    function("POWER", &[Number, Number], |call| {
        call.cast(0, &DataType::Double)?;
        call.cast(1, &DataType::Double)?;
        call.strict(DataType::Double, |[base, power], _| {
            Ok(Value::Double(base.double().powf(power.double())))
        })
    }),
    function("SQRT", &[Number], |call| of_double(call, f64::sqrt)),
    function("EXP", &[Number], |call| of_double(call, f64::exp)),
    function("LN", &[Number], |call| of_double(call, f64::ln)),
    function("LOG10", &[Number], |call| of_double(call, f64::log10)),
];

fn operate(call: &mut Call<'_>, operator: Operator) -> Built {
    if call.args.iter().any(Term::is_interval) {
        return calendar::with_interval(call, operator);
    }
    if call.args.iter().any(|arg| is_temporal(&arg.data_type)) {
        return Err(call
            .at
            .fault("with a time, add or subtract an INTERVAL, or use TIMESTAMPDIFF"));
    }
    for arg in &mut call.args {
        Number.check(call.name, arg)?;
    }
    let (left, right) = (call.type_of(0), call.type_of(1));
    if is_approximate(&left) || is_approximate(&right) {
        // Of a FLOAT and a DOUBLE, Flink gives the type of the first.
        let data_type =
            if is_approximate(&left) && is_approximate(&right) { left } else { call.unify(0..2)? };
        return call.strict(data_type, move |[a, b], _| {
            let (x, y) = (a.double(), b.double());
            Ok(as_type_of(
                a,
                match operator {
                    Operator::Add => x + y,
                    Operator::Subtract => x - y,
                    Operator::Multiply => x * y,
                    Operator::Divide => x / y,
                    Operator::Remainder => x % y,
                },
            ))
        });
    }
    let divides = matches!(operator, Operator::Divide | Operator::Remainder);
    if left.is_integer() && right.is_integer() {
        let data_type = if operator == Operator::Remainder { right } else { call.unify(0..2)? };
        return call.strict(data_type.clone(), move |[a, b], _| {
            let (a, b) = (a.int(), b.int());
            let result = match operator {
                _ if divides && b == 0 => return Err(Cause::DivisionByZero.into()),
                Operator::Add => a.checked_add(b),
                Operator::Subtract => a.checked_sub(b),
                Operator::Multiply => a.checked_mul(b),
                Operator::Divide => a.checked_div(b),
                Operator::Remainder => Some(a.wrapping_rem(b)),
            };
            integer(result, &data_type)
        });
    }
    let (left, right) = (digits(&left), digits(&right));
    let result @ (precision, scale) = decimal::result_digits(operator, left, right);
    call.strict(DataType::Decimal { precision, scale }, move |[a, b], frame| {
        if divides && b.unscaled() == 0 {
            return Err(Cause::DivisionByZero.into());
        }
        frame.decimal(decimal::apply(
            operator,
            (a.unscaled(), left.1),
            (b.unscaled(), right.1),
            result,
        ))
    })
}

/// A FLOAT or a DOUBLE, as `model` is.
fn as_type_of<'a>(model: Value<'_>, number: f64) -> Value<'a> {
    if let Value::Float(_) = model { Value::Float(number as f32) } else { Value::Double(number) }
}

fn exact<'a>(unscaled: Option<i128>, data_type: &DataType, frame: &Frame<'_, 'a>) -> Outcome<'a> {
    match *data_type {
        DataType::Decimal { precision, .. } => {
            frame.decimal(unscaled.filter(|unscaled| number::fits_precision(*unscaled, precision)))
        }
        _ => integer(unscaled.and_then(|whole| whole.try_into().ok()), data_type),
    }
}

fn keeping_type(
    call: &mut Call<'_>,
    of_exact: fn(i128) -> i128,
    of_approximate: fn(f64) -> f64,
) -> Built {
    let data_type = call.type_of(0);
    call.strict(data_type.clone(), move |[value], frame| match value {
        Value::Float(_) | Value::Double(_) => Ok(as_type_of(value, of_approximate(value.double()))),
        _ => exact(Some(of_exact(value.unscaled())), &data_type, frame),
    })
}

fn of_double(call: &mut Call<'_>, compute: fn(f64) -> f64) -> Built {
    call.cast(0, &DataType::Double)?;
    call.strict(DataType::Double, move |[value], _| Ok(Value::Double(compute(value.double()))))
}

fn floor_or_ceiling(call: &mut Call<'_>) -> Built {
    let up = call.name != "FLOOR";
    if call.args.len() == 2 {
        return calendar::round_time(call, up);
    }
    Number.check(call.name, &mut call.args[0])?;
    let DataType::Decimal { precision, scale } = call.type_of(0) else {
        return keeping_type(call, |whole| whole, if up { f64::ceil } else { f64::floor });
    };
    let unit = 10i128.pow(scale.into());
    call.strict(DataType::Decimal { precision, scale: 0 }, move |[value], frame| {
        let unscaled = value.unscaled();
        frame.decimal(Some(if up {
            -(-unscaled).div_euclid(unit)
        } else {
            unscaled.div_euclid(unit)
        }))
    })
}

/// Halves go away from zero. A FLOAT or DOUBLE is rounded as it is written, as in Java.
fn round(call: &mut Call<'_>) -> Built {
    call.default(1, Value::Int(0));
    let places = call.literal_int(1, "number of places")?.clamp(-38, 38);
    let (kept, zeros) = (places.max(0) as u8, (-places).max(0) as u8);
    let rounded = move |unscaled: i128, scale: u8, to_scale: u8| {
        let rounded = number::rescale_decimal(unscaled, scale + zeros, MAX_PRECISION, to_scale)?;
        rounded.checked_mul(10i128.pow(zeros.into()))
    };
    let data_type = match call.type_of(0) {
        DataType::Decimal { precision, scale } if places < i64::from(scale) => DataType::Decimal {
            precision: (precision - scale + kept + 1).min(MAX_PRECISION),
            scale: kept,
        },
        same => same,
    };
    let (scale, to_scale) = (digits(&call.args[0].data_type).1, digits(&data_type).1);
    call.strict(data_type.clone(), move |[value], frame| {
        if !is_approximate(&data_type) {
            return exact(rounded(value.unscaled(), scale, to_scale), &data_type, frame);
        }
        let text = frame.text(|out| number::write_double(value.double(), out))?.text();
        let text = if zeros > 0 {
            text.split_once('.').filter(|_| !text.contains('E')).map_or(text, |(whole, _)| whole)
        } else {
            text
        };
        let unscaled = number::parse_decimal(text.as_bytes(), MAX_PRECISION, kept);
        let Some(unscaled) = unscaled.and_then(|unscaled| rounded(unscaled, kept, kept)) else {
            return Ok(value);
        };
        let text = frame.text(|out| number::write_decimal(unscaled, kept, out))?.text();
        Ok(as_type_of(value, text.parse().unwrap_or(f64::NAN)))
    })
}
