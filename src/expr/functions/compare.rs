//! Comparisons.

use std::cmp::Ordering;

use super::Takes::Any;
use super::{Call, Function, function};
use crate::data::{DataType, Value};
use crate::expr::frame::Checked;
use crate::expr::graph::{Built, Form};
use crate::expr::types::{is_number, is_temporal};
use crate::sql::Fault;

pub const FUNCTIONS: &[Function] = &[
    function("=, <>, !=", &[Any, Any], |call| {
        let wanted = call.name == "=";
        align(call)?;
        call.strict(DataType::Boolean, move |[a, b], _| Ok(Value::Bool(equal(a, b) == wanted)))
    }),
    function("<, <=, >, >=", &[Any, Any], |call| {
        let side = if call.name.starts_with('<') { Ordering::Less } else { Ordering::Greater };
        let or_equal = call.name.ends_with('=');
        // Flink reads text as the number's type here, though not for `=`.
        for (text, number) in [(0, 1), (1, 0)] {
            if call.type_of(text) == DataType::String && is_number(&call.type_of(number)) {
                let wide = match call.type_of(number) {
                    DataType::Decimal { .. } => DataType::Decimal { precision: 38, scale: 19 },
                    other => other,
                };
                call.cast(text, &wide)?;
            }
        }
        align_ordered(call)?;
        call.strict(DataType::Boolean, move |[a, b], _| {
            Ok(Value::Bool(
                order(a, b).is_some_and(|order| order == side || or_equal && order.is_eq()),
            ))
        })
    }),
    function("IS DISTINCT FROM", &[Any, Any], |call| {
        align(call)?;
        call.lazy(DataType::Boolean, |args, frame| {
            Ok(Value::Bool(!equal(frame.value(args[0])?, frame.value(args[1])?)))
        })
    }),
    function("BETWEEN", &[Any, Any, Any], |call| {
        let [value, low, high] = [0, 1, 2].map(|index| call.args[index].clone());
        let above = call.graph.call(">=", vec![value.clone(), low], call.at)?;
        let below = call.graph.call("<=", vec![value, high], call.at)?;
        call.graph.call("AND", vec![above, below], call.at)
    }),
    function("IN", &[Any, Any], is_in).repeating(),
    function("GREATEST, LEAST", &[Any], extreme).repeating(),
];

/// Text that is compared with a time or a BOOLEAN is read as one.
fn align(call: &mut Call<'_>) -> Result<DataType, Fault> {
    let mut types = call.args.iter().map(|arg| arg.data_type.clone());
    if let Some(other) = types.find(|other| is_temporal(other) || *other == DataType::Boolean) {
        for index in 0..call.args.len() {
            if call.args[index].data_type == DataType::String
                && call.args[index].form == Form::Value
            {
                call.cast(index, &other)?;
            }
        }
    }
    call.unify(0..call.args.len())
}

fn align_ordered(call: &mut Call<'_>) -> Result<DataType, Fault> {
    let data_type = align(call)?;
    if data_type.is_scalar() { Ok(data_type) } else { Err(call.mismatch()) }
}

/// Both have one type. NULL equals NULL, as it does inside an ARRAY or ROW.
pub fn equal(a: Value<'_>, b: Value<'_>) -> bool {
    match (a, b) {
        (Value::Map(a), Value::Map(b)) => {
            a.len() == b.len()
                && a.iter().all(|a| b.iter().any(|b| equal(a.0, b.0) && equal(a.1, b.1)))
        }
        (Value::Array(a), Value::Array(b)) | (Value::Row(a), Value::Row(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(*a, *b))
        }
        _ => a == b,
    }
}

fn order(a: Value<'_>, b: Value<'_>) -> Option<Ordering> {
    match (a, b) {
        (Value::Bool(a), Value::Bool(b)) => Some(a.cmp(&b)),
        (Value::Str(a), Value::Str(b)) => Some(a.cmp(b)),
        (Value::Bytes(a), Value::Bytes(b)) => Some(a.cmp(b)),
        (Value::Int(_) | Value::Decimal(_), _) => Some(a.unscaled().cmp(&b.unscaled())),
        (Value::Float(_) | Value::Double(_), _) => a.double().partial_cmp(&b.double()),
        _ => Some(a.time().cmp(&b.time())),
    }
}

fn is_in(call: &mut Call<'_>) -> Built {
    // Flink looks for text among numbers as text.
    for index in 1..call.args.len() {
        if call.type_of(0) == DataType::String
            && call.args[0].form == Form::Value
            && is_number(&call.type_of(index))
        {
            call.cast(index, &DataType::String)?;
        }
    }
    align(call)?;
    call.lazy(DataType::Boolean, |args, frame| {
        let (value, mut result) = (frame.value(args[0])?, Value::Bool(false));
        if value.is_null() {
            return Ok(value);
        }
        for choice in &args[1..] {
            match frame.value(*choice)? {
                Value::Null => result = Value::Null,
                choice if equal(value, choice) => return Ok(Value::Bool(true)),
                _ => {}
            }
        }
        Ok(result)
    })
}

fn extreme(call: &mut Call<'_>) -> Built {
    let better = if call.name == "LEAST" { Ordering::Less } else { Ordering::Greater };
    let data_type = align_ordered(call)?;
    call.lazy(data_type, move |args, frame| {
        let mut best = Value::Null;
        for arg in args {
            match frame.value(*arg)? {
                Value::Null => return Ok(Value::Null),
                value if best.is_null() || order(value, best) == Some(better) => best = value,
                _ => {}
            }
        }
        Ok(best)
    })
}
