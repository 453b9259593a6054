//! Values with a syntax of their own. Most become ordinary calls.

use super::Position;
use super::ast::{Expr, ExprKind, Interval, Type};
use super::cursor::{Parsed, Parser};
use super::lexer::Token;
use crate::data::DataType;
use crate::time::text::take_fraction;

const NO_ARGUMENTS: [&str; 5] =
    ["CURRENT_TIMESTAMP", "LOCALTIMESTAMP", "CURRENT_DATE", "CURRENT_TIME", "LOCALTIME"];

const OWN_ARGUMENTS: [&str; 12] = [
    "CAST (",
    "TRY_CAST (",
    "EXTRACT (",
    "TIMESTAMPADD (",
    "TIMESTAMPDIFF (",
    "FLOOR (",
    "CEIL (",
    "CEILING (",
    "SUBSTRING (",
    "POSITION (",
    "TRIM (",
    "JSON_VALUE (",
];

/// An INTERVAL literal has no MILLISECOND.
const UNITS: &[(&str, Interval)] = Interval::UNITS.split_at(8).0;

impl Parser {
    pub fn special_form(&mut self) -> Parsed<Option<Expr>> {
        let at = self.at();
        let kind = if let Some(word) = self.eat_any(&["NULL", "TRUE", "FALSE"]) {
            if word == "NULL" { ExprKind::Null } else { ExprKind::Bool(word == "TRUE") }
        } else if let Some(name) = self.eat_any(&NO_ARGUMENTS) {
            self.eat("( )");
            ExprKind::Call(name.into(), Vec::new())
        } else if let Some(opening) = self.eat_any(&["ARRAY [", "MAP ["]) {
            let name = opening.trim_end_matches([' ', '[']);
            ExprKind::Call(name.into(), self.list_until("]", Self::expression)?)
        } else if let Some(opening) = self.eat_any(&OWN_ARGUMENTS) {
            let kind = self.own_arguments(opening.trim_end_matches([' ', '(']))?;
            self.expect(")")?;
            kind
        } else if self.eat("CASE") {
            self.case()?
        } else if matches!(self.peek(1), Token::Text(_))
            && let Some(prefix) = self.eat_any(&["DATE", "TIME", "TIMESTAMP", "INTERVAL", "X"])
        {
            self.prefixed_literal(prefix)?
        } else if self.sees("INTERVAL") && matches!(self.peek(1), Token::Number(_)) {
            return Err(at.fault("an interval's number goes in quotes: INTERVAL '5' MINUTE"));
        } else {
            return Ok(None);
        };
        Expr::new(at, kind).map(Some)
    }

    fn own_arguments(&mut self, name: &str) -> Parsed<ExprKind> {
        let mut args = Vec::new();
        match name {
            "CAST" | "TRY_CAST" => {
                let value = Box::new(self.expression()?);
                self.expect("AS")?;
                return Ok(ExprKind::Cast {
                    value,
                    to: self.data_type()?,
                    or_null: name != "CAST",
                });
            }
            "TRIM" => return self.trim(),
            "JSON_VALUE" => return self.json_value(),
            "EXTRACT" | "TIMESTAMPADD" | "TIMESTAMPDIFF" => args.push(self.unit()?),
            _ => args.push(if name == "POSITION" { self.operand()? } else { self.expression()? }),
        }
        while let Some(separator) = self.eat_any(&[",", "FROM", "FOR", "IN", "TO"]) {
            args.push(if separator == "TO" { self.unit()? } else { self.expression()? });
        }
        Ok(ExprKind::Call(name.into(), args))
    }

    fn unit(&mut self) -> Parsed<Expr> {
        let unit = self.name().map_err(|_| self.expected("a unit such as DAY"))?;
        Expr::new(unit.at, ExprKind::Text(unit.text.to_uppercase()))
    }

    fn trim(&mut self) -> Parsed<ExprKind> {
        let name = match self.eat_any(&["BOTH", "LEADING", "TRAILING"]) {
            Some("LEADING") => "LTRIM",
            Some("TRAILING") => "RTRIM",
            _ => "BTRIM",
        };
        self.eat("FROM");
        let mut args = vec![self.expression()?];
        if self.eat("FROM") {
            args.insert(0, self.expression()?);
        }
        Ok(ExprKind::Call(name.into(), args))
    }

    /// Gives seven arguments: the text, the path, a NULL of the result's type, and for ON EMPTY
    /// and ON ERROR each, whether to fail and otherwise what to give.
    fn json_value(&mut self) -> Parsed<ExprKind> {
        let at = self.at();
        let (null, no) = (Expr::new(at, ExprKind::Null)?, Expr::new(at, ExprKind::Bool(false))?);
        let text = self.expression()?;
        self.expect(",")?;
        let path = self.expression()?;
        let to = if self.eat("RETURNING") { self.data_type()? } else { Type::of(DataType::String) };
        let typed = ExprKind::Cast { value: Box::new(null.clone()), to, or_null: false };
        let mut args = vec![text, path, Expr::new(at, typed)?];
        args.extend([no.clone(), null.clone(), no, null.clone()]);
        while let Some(behaviour) = self.eat_any(&["NULL", "ERROR", "DEFAULT"]) {
            let value = if behaviour == "DEFAULT" { self.expression()? } else { null.clone() };
            let slot =
                if self.expect_any(&["ON EMPTY", "ON ERROR"])? == "ON EMPTY" { 3 } else { 5 };
            args[slot].kind = ExprKind::Bool(behaviour == "ERROR");
            args[slot + 1] = value;
        }
        Ok(ExprKind::Call("JSON_VALUE".into(), args))
    }

    /// Gives conditions and results in turn, then the ELSE. `CASE x WHEN a, b` has `x` first, and
    /// `WHEN(a, b)` in place of a condition.
    fn case(&mut self) -> Parsed<ExprKind> {
        let has_operand = !self.sees("WHEN");
        let mut args = if has_operand { vec![self.expression()?] } else { Vec::new() };
        self.expect("WHEN")?;
        loop {
            let at = self.at();
            args.push(match has_operand {
                true => Expr::call(at, "WHEN", self.list(Self::expression)?)?,
                false => self.expression()?,
            });
            self.expect("THEN")?;
            args.push(self.expression()?);
            if !self.eat("WHEN") {
                break;
            }
        }
        let null = Expr::new(self.at(), ExprKind::Null);
        args.push(if self.eat("ELSE") { self.expression()? } else { null? });
        self.expect("END")?;
        Ok(ExprKind::Call(if has_operand { "CASE OF" } else { "CASE" }.into(), args))
    }

    fn prefixed_literal(&mut self, prefix: &str) -> Parsed<ExprKind> {
        let literal = self.text()?;
        let (text, at) = (literal.text, literal.at);
        let precision = text.rsplit_once('.').map_or(0, |(_, digits)| digits.len().min(9) as u8);
        let data_type = match prefix {
            "INTERVAL" => return self.interval(&text, at).map(ExprKind::Interval),
            "X" => {
                return hex(&text).map(ExprKind::Bytes).ok_or(at.fault("expected hex digit pairs"));
            }
            "DATE" => DataType::Date,
            "TIME" => DataType::Time { precision },
            _ => DataType::Timestamp { precision },
        };
        let value = Box::new(Expr::new(at, ExprKind::Text(text))?);
        Ok(ExprKind::Cast { value, to: Type::of(data_type), or_null: false })
    }

    fn interval(&mut self, text: &str, at: Position) -> Parsed<Interval> {
        let first = self.interval_unit()?;
        let last = if self.eat("TO") { self.interval_unit()? } else { first };
        let in_months = |index: usize| matches!(UNITS[index].1, Interval::Months(_));
        let is_step =
            |index: &usize| first == last || !matches!(UNITS[*index].0, "QUARTER" | "WEEK");
        let lengths: Vec<i64> =
            (first..=last).filter(is_step).map(|index| UNITS[index].1.count()).collect();
        let total =
            interval_total(text.trim(), &lengths).filter(|_| in_months(first) == in_months(last));
        let example = "write INTERVAL '5' MINUTE, or INTERVAL '1 02:30:00' DAY TO SECOND";
        let total =
            total.ok_or(at.fault(format!("the interval does not fit its units; {example}")))?;
        Ok(if in_months(first) { Interval::Months(total) } else { Interval::Millis(total) })
    }

    fn interval_unit(&mut self) -> Parsed<usize> {
        let found =
            UNITS.iter().position(|(unit, _)| self.eat(unit) || self.eat(&format!("{unit}S")));
        let index = found.ok_or_else(|| self.expected("a unit from YEAR to SECOND"))?;
        self.size(0..=9)?;
        Ok(index)
    }
}

fn interval_total(text: &str, lengths: &[i64]) -> Option<i64> {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let text = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (text, mut total) = match text.split_once('.') {
        Some((whole, decimals)) if lengths.last() == Some(&1000) => {
            let (nanos, []) = take_fraction(decimals.as_bytes())? else { return None };
            (whole, i64::from(nanos / 1_000_000))
        }
        _ => (text, 0),
    };
    let mut numbers = text.split([' ', ':', '-']);
    for length in lengths {
        total += i64::from(numbers.next()?.parse::<u32>().ok()?) * length;
    }
    (numbers.next().is_none() && !lengths.is_empty()).then_some(sign * total)
}

fn hex(text: &str) -> Option<Vec<u8>> {
    let byte = |at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
    (0..text.len()).step_by(2).map(byte).collect()
}
