//! Follows an INSERT's query through its views down to the source table.

use super::tables::{Tables, position, refuse_repeats, too_many_columns};
use super::{Checked, MAX_COLUMNS};
use crate::data::Field;
use crate::expr::{Graph, Scope, Term, is_timestamp};
use crate::sql::MAX_DEPTH;
use crate::sql::ast::{ColumnKind, ExprKind, Input, Insert, Item, Name, Query, Table, View};

/// A query's result, and where it comes from.
pub(super) struct Selection {
    /// With the query's hints among its options.
    pub source: Table,
    pub source_scope: Scope,
    pub filters: Vec<Term>,
    pub columns: Vec<(String, Term)>,
}

pub(super) struct Planner<'a> {
    pub graph: &'a mut Graph,
    pub tables: &'a Tables<'a>,
}

impl Planner<'_> {
    /// The query sees only `outer`, the views that come before it, and those of its own WITH.
    pub fn select(&mut self, query: &Query, outer: &[&View], depth: usize) -> Checked<Selection> {
        if depth > MAX_DEPTH {
            return Err(query
                .at
                .fault(format!("more than {MAX_DEPTH} queries build on one another")));
        }
        let views: Vec<&View> = outer.iter().copied().chain(&query.with).collect();
        let (mut selection, name) = match &query.from {
            Input::Query(inner) => (self.select(inner, &views, depth + 1)?, None),
            Input::Named { name, hints } => {
                let mut selection = match views.iter().rposition(|view| view.name.text == name.text)
                {
                    Some(index) => self.view(views[index], &views[..index], depth)?,
                    None => self.table(name)?,
                };
                selection.source.options.extend(hints.iter().cloned());
                (selection, Some(name))
            }
        };
        let table = query.alias.as_ref().or(name).map(|name| name.text.clone());
        let scope = Scope { table, columns: std::mem::take(&mut selection.columns) };
        if let Some(filter) = &query.filter {
            let condition = self.graph.compile(filter, &scope)?;
            selection.filters.push(self.graph.condition(condition)?);
        }
        for item in &query.items {
            match item {
                Item::All { of, at } => {
                    selection.columns.extend(self.graph.expand(of.as_ref(), &scope, *at)?)
                }
                Item::One { expr, alias } => {
                    let name = match (alias, &expr.kind) {
                        (Some(alias), _) => alias.text.clone(),
                        (None, ExprKind::Column(name) | ExprKind::Field(_, name)) => name.clone(),
                        _ => format!("EXPR${}", selection.columns.len()),
                    };
                    selection.columns.push((name, self.graph.compile(expr, &scope)?));
                }
            }
            if let Some((text, term)) = selection.columns.get(MAX_COLUMNS) {
                return Err(too_many_columns(&Name { text: text.clone(), at: term.at }));
            }
        }
        Ok(selection)
    }

    fn view(&mut self, view: &View, earlier: &[&View], depth: usize) -> Checked<Selection> {
        let mut selection = self.select(&view.query, earlier, depth + 1)?;
        let (names, columns) = (view.columns.len(), selection.columns.len());
        if names != 0 && names != columns {
            return Err(view
                .name
                .at
                .fault(format!("the view names {names} columns, but its query gives {columns}")));
        }
        for ((own, _), name) in selection.columns.iter_mut().zip(&view.columns) {
            own.clone_from(&name.text);
        }
        Ok(selection)
    }

    fn table(&mut self, name: &Name) -> Checked<Selection> {
        let source = self.tables.find(name)?;
        let (mut scope, mut physical) = (Scope::default(), 0..);
        for column in &source.columns {
            let term = match &column.kind {
                ColumnKind::Physical(declared) => {
                    let index = physical.next().unwrap_or_default();
                    self.graph.column(index, declared.data_type.clone(), column.name.at)
                }
                ColumnKind::Metadata { declared, key, .. } => {
                    self.graph.metadata(key, &declared.data_type)?
                }
                ColumnKind::Computed(_) => continue,
            };
            scope.columns.push((column.name.text.clone(), term));
        }
        for column in &source.columns {
            if let ColumnKind::Computed(expr) = &column.kind {
                let term = self.graph.compile(expr, &scope)?;
                scope.columns.push((column.name.text.clone(), term));
            }
        }
        if let Some(Name { text, at }) = source.watermark.as_ref().map(|it| &it.column)
            && !is_timestamp(&scope.find(text, *at)?.data_type)
        {
            return Err(at.fault(
                "a WATERMARK is for a TIMESTAMP or TIMESTAMP_LTZ; compute such a column with AS",
            ));
        }
        let declared = |name: &Name| Ok((name.text.clone(), scope.find(&name.text, name.at)?));
        let columns =
            source.columns.iter().map(|column| declared(&column.name)).collect::<Checked<_>>()?;
        Ok(Selection { source, source_scope: scope, filters: Vec::new(), columns })
    }

    /// One term for each of the sink's columns, of its type.
    pub fn assign(
        &mut self,
        insert: &Insert,
        selected: &[(String, Term)],
        sink: &[Field],
    ) -> Checked<Vec<Term>> {
        let fixed_names = || insert.fixed.iter().map(|(name, _)| name);
        refuse_repeats("value for", fixed_names().chain(&insert.columns))?;
        let mut terms: Vec<Option<Term>> = vec![None; sink.len()];
        for (name, expr) in &insert.fixed {
            let (index, value) =
                (position(sink, name)?, self.graph.compile(expr, &Scope::default())?);
            terms[index] = Some(self.graph.cast(&value, &sink[index].data_type)?);
        }
        let targets: Vec<usize> = match &insert.columns[..] {
            [] => (0..sink.len()).filter(|index| terms[*index].is_none()).collect(),
            named => named.iter().map(|name| position(sink, name)).collect::<Checked<_>>()?,
        };
        if targets.len() != selected.len() {
            let names: Vec<&str> = targets.iter().map(|index| sink[*index].name.as_str()).collect();
            let (given, table, wanted) = (selected.len(), &insert.table.text, targets.len());
            return Err(insert.query.at.fault(format!(
                "the query gives {given} columns, but `{table}` takes {wanted}; select, in this order: {}",
                names.join(", ")
            )));
        }
        for (index, (_, term)) in targets.into_iter().zip(selected) {
            terms[index] = Some(term.clone());
        }
        let assigned = terms.into_iter().zip(sink).map(|(term, column)| match term {
            None if !column.nullable => Err(insert
                .at
                .fault(format!("column `{}` is NOT NULL; give it a value", column.name))),
            term => {
                let term = term.unwrap_or_else(|| self.graph.null(insert.at));
                self.graph.assign(&term, column)
            }
        });
        assigned.collect()
    }
}
