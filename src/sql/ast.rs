//! A script as it was written. Nothing here is checked beyond its syntax.

use super::Position;
use crate::data::DataType;

#[derive(Default)]
pub struct Script {
    pub settings: Vec<Setting>,
    pub tables: Vec<Table>,
    pub views: Vec<View>,
    pub insert: Option<Insert>,
}

#[derive(Debug, Clone)]
pub struct Name {
    pub text: String,
    pub at: Position,
}

/// `'key' = 'value'`. It has no `Debug`, since the value may be a secret.
#[derive(Clone)]
pub struct Setting {
    pub key: Name,
    pub value: String,
    pub value_at: Position,
}

#[derive(Clone)]
pub struct Table {
    pub name: Name,
    pub columns: Vec<Column>,
    pub watermark: Option<Watermark>,
    pub primary_key: Option<Position>,
    pub partitioned_by: Vec<Name>,
    pub options: Vec<Setting>,
    pub like: Option<Like>,
}

#[derive(Debug, Clone)]
pub struct Column {
    pub name: Name,
    pub kind: ColumnKind,
}

#[derive(Debug, Clone)]
pub enum ColumnKind {
    Physical(Type),
    Metadata { declared: Type, key: Name, is_virtual: bool },
    Computed(Expr),
}

#[derive(Debug, Clone)]
pub struct Type {
    pub data_type: DataType,
    pub nullable: bool,
    /// The `n` of VARCHAR(n) and its kin, and whether shorter values are padded. Only CAST uses it.
    pub length: Option<(usize, bool)>,
}

#[derive(Debug, Clone)]
pub struct Watermark {
    pub column: Name,
    pub expr: Expr,
}

#[derive(Debug, Clone)]
pub struct Like {
    pub table: Name,
    /// In upper case, such as `("EXCLUDING", "OPTIONS")`.
    pub choices: Vec<(&'static str, &'static str)>,
}

pub struct View {
    pub name: Name,
    /// New names for the query's columns, if any.
    pub columns: Vec<Name>,
    pub query: Query,
}

pub struct Insert {
    pub at: Position,
    pub table: Name,
    pub hints: Vec<Setting>,
    /// `PARTITION (region = 'eu')`.
    pub fixed: Vec<(Name, Expr)>,
    pub columns: Vec<Name>,
    pub query: Query,
}

pub struct Query {
    pub at: Position,
    /// The tables of its WITH clause.
    pub with: Vec<View>,
    pub items: Vec<Item>,
    pub from: Input,
    pub alias: Option<Name>,
    pub filter: Option<Expr>,
}

pub enum Item {
    /// `*`, or `a.b.*`.
    All {
        of: Option<Expr>,
        at: Position,
    },
    One {
        expr: Expr,
        alias: Option<Name>,
    },
}

pub enum Input {
    Named { name: Name, hints: Vec<Setting> },
    Query(Box<Query>),
}

#[derive(Debug, Clone)]
pub struct Expr {
    pub at: Position,
    pub kind: ExprKind,
    pub depth: usize,
}

#[derive(Debug, Clone)]
pub enum ExprKind {
    Null,
    Bool(bool),
    Number(String),
    Text(String),
    Bytes(Vec<u8>),
    Interval(Interval),
    Column(String),
    Field(Box<Expr>, String),
    Cast {
        value: Box<Expr>,
        to: Type,
        or_null: bool,
    },
    /// Functions, operators and special forms alike, with the name in upper case.
    Call(String, Vec<Expr>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interval {
    Months(i64),
    Millis(i64),
}

impl Interval {
    /// From the longest.
    pub const UNITS: [(&str, Self); 9] = [
        ("YEAR", Self::Months(12)),
        ("QUARTER", Self::Months(3)),
        ("MONTH", Self::Months(1)),
        ("WEEK", Self::Millis(604_800_000)),
        ("DAY", Self::Millis(86_400_000)),
        ("HOUR", Self::Millis(3_600_000)),
        ("MINUTE", Self::Millis(60_000)),
        ("SECOND", Self::Millis(1000)),
        ("MILLISECOND", Self::Millis(1)),
    ];

    pub fn count(self) -> i64 {
        let (Self::Months(count) | Self::Millis(count)) = self;
        count
    }
}

pub const NO_AGGREGATES: &str =
    "silt takes each record by itself, so it cannot aggregate; do that when you query the files";
