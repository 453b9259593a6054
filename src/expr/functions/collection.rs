//! Making and reading ROW, ARRAY and MAP values.

use super::Takes::{Any, Text, Whole};
use super::compare::equal;
use super::{Call, Function, function};
use crate::data::{DataType, Field, Value};
use crate::expr::failure::Cause;
use crate::expr::frame::Checked;
use crate::expr::graph::Built;
use crate::expr::types;
use crate::sql::Fault;

/// Views that each double a ROW could otherwise make a type of any size.
const MAX_TYPE_SIZE: usize = 10_000;

pub const FUNCTIONS: &[Function] = &[
    function("ROW", &[Any], |call| {
        let field = |index| Field::nullable(format!("EXPR${index}"), call.type_of(index));
        let data_type = bounded(call, DataType::Row((0..call.args.len()).map(field).collect()))?;
        call.lazy(data_type, |args, frame| {
            frame.list(args.iter().map(|arg| frame.value(*arg))).map(Value::Row)
        })
    })
    .repeating(),
    function("ARRAY", &[Any], |call| {
        let element = Box::new(Field::nullable("element", call.unify(0..call.args.len())?));
        let data_type = bounded(call, DataType::Array(element))?;
        call.lazy(data_type, |args, frame| {
            frame.list(args.iter().map(|arg| frame.value(*arg))).map(Value::Array)
        })
    })
    .repeating(),
    function("MAP", &[Any, Any], map).repeating(),
    function("[]", &[Any, Any], element),
    function("CARDINALITY", &[Any], |call| {
        if !matches!(call.type_of(0), DataType::Array(_) | DataType::Map { .. }) {
            return Err(call.mismatch());
        }
        call.strict(DataType::Int, |[value], _| match value {
            Value::Map(entries) => Ok(Value::Int(entries.len() as i64)),
            array => Ok(Value::Int(items(array).len() as i64)),
        })
    }),
    function("ARRAY_CONTAINS", &[Any, Any], |call| {
        let DataType::Array(element) = call.type_of(0) else { return Err(call.mismatch()) };
        call.args[1] =
            call.graph.assign(&call.args[1], &Field::nullable("element", element.data_type))?;
        call.lazy(DataType::Boolean, |args, frame| {
            match (frame.value(args[0])?, frame.value(args[1])?) {
                (Value::Array(items), sought) => {
                    Ok(Value::Bool(items.iter().any(|item| equal(*item, sought))))
                }
                _ => Ok(Value::Null),
            }
        })
    }),
    function("MAP_KEYS, MAP_VALUES", &[Any], |call| {
        let DataType::Map { key, value } = call.type_of(0) else { return Err(call.mismatch()) };
        let of_keys = call.name == "MAP_KEYS";
        let element = Field::nullable("element", if of_keys { key } else { value }.data_type);
        call.strict(DataType::Array(Box::new(element)), move |[map], frame| {
            let Value::Map(entries) = map else { return Err(Cause::BadArgument.into()) };
            frame
                .list(entries.iter().map(|entry| Ok(if of_keys { entry.0 } else { entry.1 })))
                .map(Value::Array)
        })
    }),
    function("ARRAY_JOIN", &[Any, Text], |call| {
        if !matches!(call.type_of(0), DataType::Array(element) if element.data_type == DataType::String)
        {
            return Err(call.mismatch());
        }
        call.strict(DataType::String, |[array, separator], frame| {
            super::text::join(items(array).iter().copied().map(Ok), separator.text(), frame)
        })
    }),
];

fn items<'a>(array: Value<'a>) -> &'a [Value<'a>] {
    if let Value::Array(items) = array { items } else { &[] }
}

fn bounded(call: &Call<'_>, data_type: DataType) -> Result<DataType, Fault> {
    if types::size(&data_type) > MAX_TYPE_SIZE {
        return Err(call
            .at
            .fault(format!("this type has more than {MAX_TYPE_SIZE} parts; simplify it")));
    }
    Ok(data_type)
}

/// Of a repeated key the last value counts.
fn map(call: &mut Call<'_>) -> Built {
    let count = call.args.len();
    if count % 2 == 1 {
        return Err(call.at.fault("MAP takes keys and values in turn; add the last value"));
    }
    let key = Box::new(Field::nullable("key", call.unify((0..count).step_by(2))?));
    let value = Box::new(Field::nullable("value", call.unify((1..count).step_by(2))?));
    let data_type = bounded(call, DataType::Map { key, value })?;
    call.lazy(data_type, move |args, frame| {
        let mut entries = bumpalo::collections::Vec::with_capacity_in(count / 2, frame.arena);
        for pair in args.chunks_exact(2) {
            let entry = (frame.value(pair[0])?, frame.value(pair[1])?);
            entries.retain(|(key, _)| !equal(*key, entry.0));
            entries.push(entry);
        }
        Ok(Value::Map(entries.into_bump_slice()))
    })
}

fn element(call: &mut Call<'_>) -> Built {
    match call.type_of(0) {
        DataType::Array(element) => {
            Whole.check("an ARRAY's index", &mut call.args[1])?;
            if call.literal_int(1, "index").is_ok_and(|index| index < 1) {
                return Err(call.args[1].at.fault("an ARRAY's first element is [1]"));
            }
            call.strict(element.data_type, |[array, index], _| {
                let index = usize::try_from(index.int().saturating_sub(1)).ok();
                Ok(index.and_then(|index| items(array).get(index)).copied().unwrap_or(Value::Null))
            })
        }
        DataType::Map { key, value } => {
            call.cast(1, &key.data_type)?;
            call.strict(value.data_type, |[map, sought], _| {
                let Value::Map(entries) = map else { return Err(Cause::BadArgument.into()) };
                Ok(entries
                    .iter()
                    .rfind(|(key, _)| equal(*key, sought))
                    .map_or(Value::Null, |entry| entry.1))
            })
        }
        _ => Err(call
            .at
            .fault(format!("[…] needs an ARRAY or a MAP, not {}", call.args[0].type_name()))),
    }
}
