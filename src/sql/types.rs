//! Types, read from SQL and written as SQL.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::ast::Type;
use super::cursor::{Parsed, Parser};
use super::lexer::Token;
use crate::data::{DataType, Field};

const TYPE_NAMES: [&str; 23] = [
    "STRING",
    "VARCHAR",
    "CHAR",
    "BOOLEAN",
    "BYTES",
    "VARBINARY",
    "BINARY",
    "TINYINT",
    "SMALLINT",
    "INT",
    "INTEGER",
    "BIGINT",
    "FLOAT",
    "DOUBLE",
    "DECIMAL",
    "NUMERIC",
    "DATE",
    "TIME",
    "TIMESTAMP",
    "TIMESTAMP_LTZ",
    "ARRAY",
    "MAP",
    "ROW",
];

impl Parser {
    pub fn data_type(&mut self) -> Parsed<Type> {
        self.nested(|parser| {
            let mut length = None;
            let data_type = parser.base_type(&mut length)?;
            let base = Type { data_type, nullable: parser.nullable(), length };
            if !parser.eat("ARRAY") {
                return Ok(base);
            }
            let data_type = DataType::Array(Box::new(base.into_field("element")));
            Ok(Type { data_type, nullable: parser.nullable(), length: None })
        })
    }

    fn nullable(&mut self) -> bool {
        self.eat_any(&["NOT NULL", "NULL"]) != Some("NOT NULL")
    }

    fn base_type(&mut self, length: &mut Option<(usize, bool)>) -> Parsed<DataType> {
        let Token::Word(word) = self.peek(0) else { return Err(self.expected("a type")) };
        let (name, at) = (word.to_uppercase(), self.at());
        self.advance();
        Ok(match name.as_str() {
            "STRING" => DataType::String,
            "BYTES" => DataType::Bytes,
            "CHAR" | "VARCHAR" | "BINARY" | "VARBINARY" => {
                let padded = !name.starts_with("VAR");
                let size = self.size(1..=i32::MAX as usize)?;
                *length = size.or(padded.then_some(1)).map(|size| (size, padded));
                if name.ends_with("CHAR") { DataType::String } else { DataType::Bytes }
            }
            "BOOLEAN" => DataType::Boolean,
            "TINYINT" => DataType::TinyInt,
            "SMALLINT" => DataType::SmallInt,
            "INT" | "INTEGER" => DataType::Int,
            "BIGINT" => DataType::BigInt,
            "FLOAT" => DataType::Float,
            "DOUBLE" => {
                self.eat("PRECISION");
                DataType::Double
            }
            "DECIMAL" | "DEC" | "NUMERIC" => self.decimal_type()?,
            "DATE" => DataType::Date,
            "TIME" | "TIMESTAMP" | "TIMESTAMP_LTZ" => self.time_type(&name)?,
            "ARRAY" => {
                self.expect("<")?;
                let element = self.data_type()?.into_field("element");
                self.expect(">")?;
                DataType::Array(Box::new(element))
            }
            "MAP" => {
                self.expect("<")?;
                let key = Box::new(self.data_type()?.into_field("key"));
                self.expect(",")?;
                let value = Box::new(self.data_type()?.into_field("value"));
                self.expect(">")?;
                DataType::Map { key, value }
            }
            "ROW" => self.row_type()?,
            _ => return Err(at.fault(unknown_type(&name))),
        })
    }

    fn decimal_type(&mut self) -> Parsed<DataType> {
        if !self.eat("(") {
            return Ok(DataType::Decimal { precision: 10, scale: 0 });
        }
        let precision = self.bounded(1..=38)?;
        let scale = if self.eat(",") { self.bounded(0..=precision)? } else { 0 };
        self.expect(")")?;
        Ok(DataType::Decimal { precision: precision as u8, scale: scale as u8 })
    }

    fn time_type(&mut self, name: &str) -> Parsed<DataType> {
        let precision = self.size(0..=9)?.unwrap_or(if name == "TIME" { 0 } else { 6 }) as u8;
        self.refuse(&[(&["WITH TIME ZONE"], "Flink has no such type; write TIMESTAMP_LTZ")])?;
        self.eat("WITHOUT TIME ZONE");
        Ok(match name {
            "TIME" => DataType::Time { precision },
            "TIMESTAMP" if !self.eat("WITH LOCAL TIME ZONE") => DataType::Timestamp { precision },
            _ => DataType::TimestampLtz { precision },
        })
    }

    fn row_type(&mut self) -> Parsed<DataType> {
        let close = if self.expect_any(&["<", "("])? == "<" { ">" } else { ")" };
        let mut seen = HashSet::new();
        let fields = self.list(|parser| {
            let name = parser.name()?;
            if !seen.insert(name.text.clone()) {
                return Err(name.at.fault("the ROW already has a field of this name; rename one"));
            }
            let field = parser.data_type()?.into_field(&name.text);
            // A description may follow.
            parser.text().ok();
            Ok(field)
        })?;
        self.expect(close)?;
        Ok(DataType::Row(fields))
    }

    pub fn size(&mut self, range: RangeInclusive<usize>) -> Parsed<Option<usize>> {
        if !self.eat("(") {
            return Ok(None);
        }
        let size = self.bounded(range)?;
        self.expect(")")?;
        Ok(Some(size))
    }

    fn bounded(&mut self, range: RangeInclusive<usize>) -> Parsed<usize> {
        let fault = self.expected(&format!("a number from {} to {}", range.start(), range.end()));
        match self.advance() {
            Token::Number(text) => text.parse().ok().filter(|n| range.contains(n)).ok_or(fault),
            _ => Err(fault),
        }
    }
}

fn unknown_type(name: &str) -> String {
    let meant = match name {
        "TEXT" | "JSON" | "UUID" => Some("STRING"),
        "LONG" => Some("BIGINT"),
        "BOOL" => Some("BOOLEAN"),
        "REAL" => Some("FLOAT"),
        "DATETIME" => Some("TIMESTAMP"),
        "TIMESTAMPTZ" => Some("TIMESTAMP_LTZ"),
        "STRUCT" => Some("ROW"),
        _ => super::closest(name, TYPE_NAMES),
    };
    match meant {
        Some(meant) => format!("silt does not know this type; did you mean {meant}?"),
        None => format!("silt does not know this type; choose from {}", TYPE_NAMES.join(", ")),
    }
}

impl Type {
    pub fn of(data_type: DataType) -> Self {
        Self { data_type, nullable: true, length: None }
    }

    pub fn into_field(self, name: &str) -> Field {
        Field { name: name.into(), data_type: self.data_type, nullable: self.nullable }
    }
}

/// The type in Flink SQL, without NOT NULL.
pub fn type_name(data_type: &DataType) -> String {
    match data_type {
        DataType::Boolean => "BOOLEAN".into(),
        DataType::TinyInt => "TINYINT".into(),
        DataType::SmallInt => "SMALLINT".into(),
        DataType::Int => "INT".into(),
        DataType::BigInt => "BIGINT".into(),
        DataType::Float => "FLOAT".into(),
        DataType::Double => "DOUBLE".into(),
        DataType::Decimal { precision, scale } => format!("DECIMAL({precision}, {scale})"),
        DataType::String => "STRING".into(),
        DataType::Bytes => "BYTES".into(),
        DataType::Date => "DATE".into(),
        DataType::Time { precision } => format!("TIME({precision})"),
        DataType::Timestamp { precision } => format!("TIMESTAMP({precision})"),
        DataType::TimestampLtz { precision } => format!("TIMESTAMP_LTZ({precision})"),
        DataType::Array(element) => format!("ARRAY<{}>", type_name(&element.data_type)),
        DataType::Map { key, value } => {
            format!("MAP<{}, {}>", type_name(&key.data_type), type_name(&value.data_type))
        }
        DataType::Row(fields) => {
            let field = |f: &Field| format!("{} {}", quote_name(&f.name), type_name(&f.data_type));
            format!("ROW<{}>", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
    }
}

/// Whether the name is ASCII letters, digits and `_` alone.
pub fn is_word(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub fn quote_name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub fn quote_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
