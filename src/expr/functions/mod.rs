//! SQL's functions and operators. Each checks its arguments once, and adds a node to the graph.

mod arithmetic;
mod calendar;
mod collection;
mod compare;
mod decimal;
mod encoding;
mod json;
mod logic;
mod matching;
mod text;
mod time;

use super::frame::{Constant, Frame, Outcome};
use super::graph::{Built, Form, Graph, NodeId, Term};
use super::types;
use crate::data::{DataType, Value};
use crate::sql::ast::NO_AGGREGATES;
use crate::sql::{Fault, Position, closest};

/// What an argument must be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Takes {
    Text,
    Whole,
    Number,
    Truth,
    Temporal,
    /// Any type that a column can have.
    Any,
    AnyOrInterval,
}

pub struct Function {
    /// Separated by commas.
    names: &'static str,
    takes: &'static [Takes],
    least: usize,
    most: usize,
    build: fn(&mut Call<'_>) -> Built,
}

const fn function(
    names: &'static str,
    takes: &'static [Takes],
    build: fn(&mut Call<'_>) -> Built,
) -> Function {
    Function { names, takes, least: takes.len(), most: takes.len(), build }
}

fn all() -> impl Iterator<Item = &'static Function> {
    let groups = [
        arithmetic::FUNCTIONS,
        calendar::FUNCTIONS,
        collection::FUNCTIONS,
        compare::FUNCTIONS,
        encoding::FUNCTIONS,
        json::FUNCTIONS,
        logic::FUNCTIONS,
        matching::FUNCTIONS,
        text::FUNCTIONS,
        time::FUNCTIONS,
    ];
    groups.into_iter().flatten()
}

pub fn names() -> impl Iterator<Item = &'static str> {
    all().flat_map(|function| function.names.split(", "))
}

pub fn find(name: &str, at: Position) -> Result<&'static Function, Fault> {
    if let Some(found) = all().find(|function| function.names.split(", ").any(|own| own == name)) {
        return Ok(found);
    }
    let meant = match name {
        "COUNT" | "SUM" | "AVG" | "MIN" | "MAX" | "LISTAGG" | "COLLECT" | "ARRAY_AGG"
        | "FIRST_VALUE" | "LAST_VALUE" | "ROW_NUMBER" | "RANK" | "LAG" | "LEAD"
        | "TUMBLE_START" | "TUMBLE_END" => {
            return Err(at.fault(NO_AGGREGATES));
        }
        "LENGTH" | "LEN" => Some("CHAR_LENGTH"),
        "NVL" | "ISNULL" => Some("COALESCE"),
        "GET_JSON_OBJECT" | "JSON_EXTRACT" | "JSON_EXTRACT_SCALAR" => Some("JSON_VALUE"),
        "STRFTIME" | "TO_CHAR" | "FORMAT_DATE" => Some("DATE_FORMAT"),
        "DATE_TRUNC" => Some("FLOOR(time TO unit)"),
        "DATEDIFF" | "DATE_DIFF" => Some("TIMESTAMPDIFF"),
        "DATEADD" | "DATE_ADD" => Some("TIMESTAMPADD"),
        "DAY" => Some("DAYOFMONTH"),
        _ => closest(name, names()),
    };
    let fix = meant
        .map_or("docs/sql.md lists those it has".into(), |meant| format!("did you mean {meant}?"));
    Err(at.fault(format!("silt has no function {name}; {fix}")))
}

impl Function {
    const fn optional(self, count: usize) -> Self {
        Self { least: self.least - count, ..self }
    }

    /// The last argument may be given any number of times.
    const fn repeating(self) -> Self {
        Self { most: usize::MAX, ..self }
    }

    pub fn call(&self, graph: &mut Graph, name: &str, mut args: Vec<Term>, at: Position) -> Built {
        if !(self.least..=self.most).contains(&args.len()) {
            let count = match (self.least, self.most) {
                (1, 1) => "1 argument".into(),
                (least, usize::MAX) => format!("{least} or more arguments"),
                (least, most) if least == most => format!("{least} arguments"),
                (least, most) => format!("{least} to {most} arguments"),
            };
            return Err(at.fault(format!("{name} takes {count}, not {}", args.len())));
        }
        for (index, arg) in args.iter_mut().enumerate() {
            self.takes[index.min(self.takes.len() - 1)].check(name, arg)?;
        }
        (self.build)(&mut Call { graph, name, at, args })
    }
}

impl Takes {
    /// A bare NULL gets a fitting type.
    fn check(self, name: &str, arg: &mut Term) -> Result<(), Fault> {
        let given = &arg.data_type;
        let (fits, wanted, usual) = match self {
            Self::AnyOrInterval => return Ok(()),
            Self::Any if arg.is_interval() => {
                return Err(arg.at.fault(format!("{name} takes no INTERVAL")));
            }
            Self::Any => return Ok(()),
            Self::Text => (*given == DataType::String, "a STRING", DataType::String),
            Self::Whole => (given.is_integer(), "a whole number", DataType::Int),
            Self::Number => (types::is_number(given), "a number", DataType::Int),
            Self::Truth => (*given == DataType::Boolean, "a BOOLEAN", DataType::Boolean),
            Self::Temporal => {
                (types::is_temporal(given), "a date or time", DataType::Timestamp { precision: 3 })
            }
        };
        match arg.form {
            Form::Null => *arg = arg.retyped(&usual),
            Form::Value if fits => {}
            _ => {
                let (given, usual) = (arg.type_name(), crate::sql::type_name(&usual));
                let fix = match self {
                    Self::Temporal => "convert it with TO_TIMESTAMP or TO_TIMESTAMP_LTZ".into(),
                    _ => format!("write CAST(… AS {usual})"),
                };
                return Err(arg
                    .at
                    .fault(format!("{name} needs {wanted} here, not {given}; {fix}")));
            }
        }
        Ok(())
    }
}

/// One use of a function, while it is compiled.
struct Call<'c> {
    graph: &'c mut Graph,
    name: &'c str,
    at: Position,
    args: Vec<Term>,
}

impl Call<'_> {
    /// The result is NULL if any of the first `N` arguments is.
    fn strict<const N: usize>(
        &mut self,
        data_type: DataType,
        compute: impl for<'a> Fn([Value<'a>; N], &Frame<'_, 'a>) -> Outcome<'a> + Send + Sync + 'static,
    ) -> Built {
        self.graph.add_strict(self.name, self.at, &self.args, data_type, compute)
    }

    /// The function evaluates the arguments that it needs.
    fn lazy(
        &mut self,
        data_type: DataType,
        compute: impl for<'a> Fn(&[NodeId], &Frame<'_, 'a>) -> Outcome<'a> + Send + Sync + 'static,
    ) -> Built {
        let ids: Vec<NodeId> = self.args.iter().map(|arg| arg.id).collect();
        self.graph.add(self.name, self.at, &self.args, data_type, move |frame| compute(&ids, frame))
    }

    fn type_of(&self, index: usize) -> DataType {
        self.args[index].data_type.clone()
    }

    fn cast(&mut self, index: usize, to: &DataType) -> Result<(), Fault> {
        self.args[index] = self.graph.cast(&self.args[index], to)?;
        Ok(())
    }

    /// Supplies an optional argument.
    fn default(&mut self, index: usize, value: Value<'_>) {
        if let Some(constant) = Constant::of(value).filter(|_| self.args.len() == index) {
            let data_type =
                if matches!(value, Value::Str(_)) { DataType::String } else { DataType::Int };
            self.args.push(self.graph.constant(constant, data_type, self.at));
        }
    }

    fn literal_text(&self, index: usize, what: &str) -> Result<String, Fault> {
        match self.graph.constant_of(self.args[index].id) {
            Some(Constant::Text(text)) => Ok(text.clone()),
            _ => Err(self.args[index]
                .at
                .fault(format!("{}'s {what} must be text in quotes", self.name))),
        }
    }

    fn literal_int(&self, index: usize, what: &str) -> Result<i64, Fault> {
        match self.graph.constant_of(self.args[index].id) {
            Some(Constant::Plain(Value::Int(whole))) => Ok(*whole),
            _ => Err(self.args[index]
                .at
                .fault(format!("{}'s {what} must be a fixed whole number", self.name))),
        }
    }

    /// Casts these arguments to the one type that holds them all.
    fn unify(&mut self, indexes: impl Iterator<Item = usize> + Clone) -> Result<DataType, Fault> {
        let mut common: Option<DataType> = None;
        for arg in
            indexes.clone().map(|index| &self.args[index]).filter(|arg| arg.form != Form::Null)
        {
            let so_far = common.unwrap_or_else(|| arg.data_type.clone());
            common = Some(types::common(&so_far, &arg.data_type).ok_or_else(|| {
                let (name, one, other) =
                    (self.name, crate::sql::type_name(&so_far), arg.type_name());
                arg.at.fault(format!("{name} cannot mix {one} and {other}; CAST one to the other"))
            })?);
        }
        let common = common.unwrap_or(DataType::String);
        for index in indexes {
            self.cast(index, &common)?;
        }
        Ok(common)
    }

    fn mismatch(&self) -> Fault {
        let types: Vec<String> = self.args.iter().map(Term::type_name).collect();
        self.at.fault(format!("{} cannot take {}; add a CAST", self.name, types.join(" and ")))
    }
}
