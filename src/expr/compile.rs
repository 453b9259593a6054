//! Expressions as written, to typed terms.

use super::frame::Constant;
use super::graph::{Built, Form, Graph, Term};
use super::types::MAX_PRECISION;
use crate::data::{DataType, Value, number};
use crate::sql::ast::{Expr, ExprKind, Interval};
use crate::sql::{Fault, Position, suggest};

/// The columns that an expression can name.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    /// The name or alias of their table.
    pub table: Option<String>,
    pub columns: Vec<(String, Term)>,
}

impl Scope {
    pub fn find(&self, name: &str, at: Position) -> Built {
        let mut found = self.columns.iter().filter(|(own, _)| own == name);
        match (found.next(), found.next()) {
            (Some((_, term)), None) => Ok(Term { at, ..term.clone() }),
            (Some(_), Some(_)) => {
                Err(at.fault(format!("two columns are named `{name}`; rename one")))
            }
            _ => {
                let names = self.columns.iter().map(|(own, _)| own.as_str());
                Err(at.fault(format!("there is no column `{name}` here{}", suggest(name, names))))
            }
        }
    }

    fn is_table(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, ExprKind::Column(name) if Some(name) == self.table.as_ref())
    }

    fn has(&self, name: &str) -> bool {
        self.columns.iter().any(|(own, _)| own == name)
    }
}

impl Graph {
    pub fn compile(&mut self, expr: &Expr, scope: &Scope) -> Built {
        let at = expr.at;
        let mut constant = |constant, data_type| self.constant(constant, data_type, at);
        match &expr.kind {
            ExprKind::Null => Ok(self.null(at)),
            ExprKind::Bool(value) => {
                Ok(constant(Constant::Plain(Value::Bool(*value)), DataType::Boolean))
            }
            ExprKind::Text(text) => Ok(constant(Constant::Text(text.clone()), DataType::String)),
            ExprKind::Bytes(bytes) => Ok(constant(Constant::Bytes(bytes.clone()), DataType::Bytes)),
            ExprKind::Number(digits) => match number_literal(digits) {
                Some((value, data_type)) => Ok(constant(value, data_type)),
                None => Err(at.fault("this number is too large, or has more than 38 digits")),
            },
            ExprKind::Interval(interval) => Ok(self.interval(*interval, at)),
            ExprKind::Column(name) => scope.find(name, at),
            ExprKind::Field(of, name) => match &of.kind {
                ExprKind::Column(table)
                    if scope.is_table(of) && (scope.has(name) || !scope.has(table)) =>
                {
                    scope.find(name, at)
                }
                _ => {
                    let row = self.compile(of, scope)?;
                    self.field(&row, name, at)
                }
            },
            ExprKind::Cast { value, to, or_null } => {
                let value = Term { at, ..self.compile(value, scope)? };
                self.explicit_cast(&value, to, *or_null)
            }
            ExprKind::Call(name, args) if name == "CASE OF" => self.simple_case(args, scope, at),
            ExprKind::Call(name, args) => {
                let function = super::functions::find(name, at)?;
                let args =
                    args.iter().map(|arg| self.compile(arg, scope)).collect::<Result<_, _>>()?;
                function.call(self, name, args, at)
            }
        }
    }

    /// The columns of `*`, `table.*` or `row.*`.
    pub fn expand(
        &mut self,
        of: Option<&Expr>,
        scope: &Scope,
        at: Position,
    ) -> Result<Vec<(String, Term)>, Fault> {
        let Some(of) = of.filter(|of| !scope.is_table(of)) else {
            let here = |(name, term): &(String, Term)| (name.clone(), Term { at, ..term.clone() });
            return Ok(scope.columns.iter().map(here).collect());
        };
        let row = self.compile(of, scope)?;
        let DataType::Row(fields) = &row.data_type else {
            return Err(at.fault(format!("`.*` needs a table or a ROW, not {}", row.type_name())));
        };
        fields
            .iter()
            .map(|field| Ok((field.name.clone(), self.field(&row, &field.name, at)?)))
            .collect()
    }

    /// Checks the term of a WHERE.
    pub fn condition(&mut self, term: Term) -> Built {
        if term.form != Form::Null && term.data_type != DataType::Boolean {
            return Err(term.at.fault(format!(
                "WHERE needs a BOOLEAN, not {}; add a comparison",
                term.type_name()
            )));
        }
        Ok(term)
    }

    pub fn call(&mut self, name: &str, args: Vec<Term>, at: Position) -> Built {
        super::functions::find(name, at)?.call(self, name, args, at)
    }

    pub(super) fn interval(&mut self, interval: Interval, at: Position) -> Term {
        let form = if let Interval::Months(_) = interval { Form::Months } else { Form::Millis };
        let count = Constant::Plain(Value::Int(interval.count()));
        Term { form, ..self.constant(count, DataType::BigInt, at) }
    }

    fn field(&mut self, row: &Term, name: &str, at: Position) -> Built {
        let DataType::Row(fields) = &row.data_type else {
            let fix = match row.data_type {
                DataType::Map { .. } => format!("write ['{name}']"),
                DataType::Array(_) => format!("pick an element first: [1].{name}"),
                _ => "declare the column as a ROW, or use JSON_VALUE".into(),
            };
            return Err(at.fault(format!("{} has no fields; {fix}", row.type_name())));
        };
        let Some(index) = fields.iter().position(|field| field.name == name) else {
            let names = fields.iter().map(|field| field.name.as_str());
            return Err(at.fault(format!("the ROW has no field `{name}`{}", suggest(name, names))));
        };
        let (label, data_type) = (format!("field {index}"), fields[index].data_type.clone());
        self.add_strict(&label, at, std::slice::from_ref(row), data_type, move |[row], _| {
            Ok(if let Value::Row(values) = row { values[index] } else { Value::Null })
        })
    }

    /// `CASE x WHEN a, b THEN …` is `CASE WHEN x IN (a, b) THEN …`.
    fn simple_case(&mut self, args: &[Expr], scope: &Scope, at: Position) -> Built {
        let (operand, mut terms) = (self.compile(&args[0], scope)?, Vec::new());
        for arg in &args[1..] {
            terms.push(match &arg.kind {
                ExprKind::Call(name, choices) if name == "WHEN" => {
                    let mut list = vec![operand.clone()];
                    for choice in choices {
                        list.push(self.compile(choice, scope)?);
                    }
                    self.call("IN", list, arg.at)?
                }
                _ => self.compile(arg, scope)?,
            });
        }
        self.call("CASE", terms, at)
    }
}

fn number_literal(text: &str) -> Option<(Constant, DataType)> {
    if text.contains(['e', 'E']) {
        return Some((
            Constant::Plain(Value::Double(number::parse_double(text)?)),
            DataType::Double,
        ));
    }
    if let Ok(whole) = text.parse::<i64>() {
        let data_type = if i32::try_from(whole).is_ok() { DataType::Int } else { DataType::BigInt };
        return Some((Constant::Plain(Value::Int(whole)), data_type));
    }
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let whole = whole.trim_start_matches(['-', '0']).len().max(1);
    let precision =
        u8::try_from(whole + fraction.len()).ok().filter(|all| *all <= MAX_PRECISION)?;
    let scale = fraction.len() as u8;
    let unscaled = number::parse_decimal(text.as_bytes(), precision, scale)?;
    Some((Constant::Decimal(unscaled), DataType::Decimal { precision, scale }))
}
