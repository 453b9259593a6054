//! A script's tables, with LIKE worked out.

use std::collections::HashSet;

use super::{Checked, MAX_COLUMNS};
use crate::data::Field;
use crate::sql::ast::{ColumnKind, Like, Name, Table};
use crate::sql::{Fault, MAX_DEPTH, suggest};

pub(super) struct Tables<'a>(&'a [Table]);

impl<'a> Tables<'a> {
    pub fn new(tables: &'a [Table]) -> Checked<Self> {
        refuse_repeats("table", tables.iter().map(|table| &table.name))?;
        Ok(Self(tables))
    }

    pub fn find(&self, name: &Name) -> Checked<Table> {
        let table = resolve(self.0, name, 0)?;
        refuse_repeats("column", table.columns.iter().map(|column| &column.name))?;
        refuse_repeats("partition column", table.partitioned_by.iter())?;
        Ok(table)
    }
}

fn resolve(tables: &[Table], name: &Name, depth: usize) -> Checked<Table> {
    let Some(index) = tables.iter().position(|table| table.name.text == name.text) else {
        let fix = suggest(&name.text, tables.iter().map(|table| table.name.text.as_str()));
        return Err(name.at.fault(format!("no table `{}` is created before this{fix}", name.text)));
    };
    let mut table = tables[index].clone();
    if let Some(like) = table.like.take() {
        if depth == MAX_DEPTH {
            return Err(name
                .at
                .fault(format!("more than {MAX_DEPTH} tables are LIKE one another")));
        }
        table = inherit(resolve(&tables[..index], &like.table, depth + 1)?, table, &like)?;
    }
    match table.columns.get(MAX_COLUMNS) {
        Some(column) => Err(too_many_columns(&column.name)),
        None => Ok(table),
    }
}

pub(super) fn too_many_columns(name: &Name) -> Fault {
    name.at.fault(format!("a table or query may have at most {MAX_COLUMNS} columns"))
}

fn inherit(mut base: Table, mut own: Table, like: &Like) -> Checked<Table> {
    let chosen = |feature| like.choices.iter().rfind(|(_, it)| *it == feature).map(|(how, _)| *how);
    let strategy = |feature| {
        let usual = if feature == "OPTIONS" { "OVERWRITING" } else { "INCLUDING" };
        chosen(feature).or(chosen("ALL")).unwrap_or(usual)
    };
    let clash = |name: &Name, feature| {
        name.at
            .fault(format!("`{}` already has this; add (OVERWRITING {feature})", like.table.text))
    };
    let strategy_for = |kind: &ColumnKind| match kind {
        ColumnKind::Physical(_) => "INCLUDING",
        ColumnKind::Metadata { .. } => strategy("METADATA"),
        ColumnKind::Computed(_) => strategy("GENERATED"),
    };
    base.columns.retain(|column| strategy_for(&column.kind) != "EXCLUDING");
    let inherited = base.columns.len();
    for column in own.columns {
        let may_replace = strategy_for(&column.kind) == "OVERWRITING";
        let namesake =
            base.columns[..inherited].iter_mut().find(|it| it.name.text == column.name.text);
        match namesake.filter(|it| may_replace && strategy_for(&it.kind) == "OVERWRITING") {
            Some(namesake) => *namesake = column,
            None => base.columns.push(column),
        }
    }
    own.columns = base.columns;
    match (strategy("WATERMARKS"), base.watermark, &own.watermark) {
        ("INCLUDING", Some(_), Some(second)) => return Err(clash(&second.column, "WATERMARKS")),
        ("INCLUDING" | "OVERWRITING", watermark, None) => own.watermark = watermark,
        _ => {}
    }
    if own.partitioned_by.is_empty() && strategy("PARTITIONS") != "EXCLUDING" {
        own.partitioned_by = base.partitioned_by;
    }
    if strategy("CONSTRAINTS") != "EXCLUDING" {
        own.primary_key = own.primary_key.or(base.primary_key);
    }
    if strategy("OPTIONS") != "EXCLUDING" {
        own.options.splice(..0, base.options);
    }
    Ok(own)
}

pub(super) fn refuse_repeats<'n>(
    kind: &str,
    mut names: impl Iterator<Item = &'n Name>,
) -> Checked<()> {
    let mut seen = HashSet::new();
    match names.find(|name| !seen.insert(&name.text)) {
        Some(name) => Err(name
            .at
            .fault(format!("there is already a {kind} `{}`; rename or remove one", name.text))),
        None => Ok(()),
    }
}

pub(super) fn position(columns: &[Field], name: &Name) -> Checked<usize> {
    columns.iter().position(|column| column.name == name.text).ok_or_else(|| {
        let fix = suggest(&name.text, columns.iter().map(|column| column.name.as_str()));
        name.at.fault(format!("the table has no stored column `{}`{fix}", name.text))
    })
}

/// The columns that are in the data.
pub(super) fn physical_columns(table: &Table) -> Vec<Field> {
    let physical = table.columns.iter().filter_map(|column| match &column.kind {
        ColumnKind::Physical(declared) => Some(declared.clone().into_field(&column.name.text)),
        _ => None,
    });
    physical.collect()
}
