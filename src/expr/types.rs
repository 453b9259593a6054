//! Flink's rules for mixing types.

use crate::data::DataType::{self, *};
use crate::data::Field;

pub const MAX_PRECISION: u8 = 38;

pub fn is_approximate(data_type: &DataType) -> bool {
    matches!(data_type, Float | Double)
}

pub fn is_number(data_type: &DataType) -> bool {
    number_rank(data_type).is_some()
}

pub fn is_timestamp(data_type: &DataType) -> bool {
    matches!(data_type, Timestamp { .. } | TimestampLtz { .. })
}

pub fn is_temporal(data_type: &DataType) -> bool {
    is_timestamp(data_type) || matches!(data_type, Date | Time { .. })
}

fn number_rank(data_type: &DataType) -> Option<usize> {
    match data_type {
        Decimal { .. } => Some(4),
        Float => Some(5),
        Double => Some(6),
        _ => [TinyInt, SmallInt, Int, BigInt].iter().position(|known| known == data_type),
    }
}

/// The precision and scale of an integer or DECIMAL.
pub fn digits(data_type: &DataType) -> (u8, u8) {
    match *data_type {
        Decimal { precision, scale } => (precision, scale),
        TinyInt => (3, 0),
        SmallInt => (5, 0),
        Int => (10, 0),
        _ => (19, 0),
    }
}

pub fn integer_range(data_type: &DataType) -> std::ops::RangeInclusive<i64> {
    let most = match data_type {
        TinyInt => i8::MAX.into(),
        SmallInt => i16::MAX.into(),
        Int => i32::MAX.into(),
        _ => i64::MAX,
    };
    -most - 1..=most
}

/// Decimals of a second.
pub fn time_precision(data_type: &DataType) -> u8 {
    match *data_type {
        Time { precision } | Timestamp { precision } | TimestampLtz { precision } => precision,
        _ => 0,
    }
}

/// The type that both can become, as the branches of a CASE do.
pub fn common(a: &DataType, b: &DataType) -> Option<DataType> {
    let precision = time_precision(a).max(time_precision(b));
    let field =
        |a: &Field, b: &Field| Some(Field::nullable(&a.name, common(&a.data_type, &b.data_type)?));
    Some(match (a, b) {
        _ if a == b && a.is_scalar() => a.clone(),
        (Decimal { .. }, Float | Double) | (Float | Double, Decimal { .. }) => Double,
        (Decimal { .. }, _) | (_, Decimal { .. }) if is_number(a) && is_number(b) => {
            let ((p1, s1), (p2, s2)) = (digits(a), digits(b));
            let whole = (p1 - s1).max(p2 - s2);
            let scale = s1.max(s2).min(MAX_PRECISION - whole);
            Decimal { precision: whole + scale, scale }
        }
        _ if is_number(a) && is_number(b) => {
            (if number_rank(a) > number_rank(b) { a } else { b }).clone()
        }
        (Time { .. }, Time { .. }) => Time { precision },
        (Timestamp { .. } | Date, Timestamp { .. } | Date) => Timestamp { precision },
        (
            Timestamp { .. } | TimestampLtz { .. } | Date,
            Timestamp { .. } | TimestampLtz { .. } | Date,
        ) => TimestampLtz { precision },
        (Array(a), Array(b)) => Array(Box::new(field(a, b)?)),
        (Map { key: k1, value: v1 }, Map { key: k2, value: v2 }) => {
            Map { key: Box::new(field(k1, k2)?), value: Box::new(field(v1, v2)?) }
        }
        (Row(a), Row(b)) if a.len() == b.len() => {
            Row(a.iter().zip(b).map(|(a, b)| field(a, b)).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

/// Whether INSERT converts the one to the other without a CAST.
pub fn is_assignable(from: &DataType, to: &DataType) -> bool {
    let field = |from: &Field, to: &Field| is_assignable(&from.data_type, &to.data_type);
    match (from, to) {
        (_, Decimal { .. }) => is_number(from),
        _ if is_number(from) && is_number(to) => number_rank(from) <= number_rank(to),
        (Time { .. }, Time { .. }) | (Timestamp { .. }, Date | Time { .. }) => true,
        _ if is_timestamp(from) && is_timestamp(to) => true,
        (Array(from), Array(to)) => field(from, to),
        (Map { key: k1, value: v1 }, Map { key: k2, value: v2 }) => field(k1, k2) && field(v1, v2),
        (Row(from), Row(to)) => {
            from.len() == to.len() && from.iter().zip(to).all(|(a, b)| field(a, b))
        }
        _ => from == to,
    }
}

/// How many types make up this one.
pub fn size(data_type: &DataType) -> usize {
    1 + match data_type {
        Array(element) => size(&element.data_type),
        Map { key, value } => size(&key.data_type) + size(&value.data_type),
        Row(fields) => fields.iter().map(|field| size(&field.data_type)).sum(),
        _ => 0,
    }
}
