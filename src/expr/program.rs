//! A job's finished expressions.

use std::fmt;

use super::failure::Failure;
use super::folders::FolderKey;
use super::frame::{Checked, Constant, Node};
use super::graph::{Built, Form, Graph, NodeId, Term};
use super::path::PathStyle;
use crate::data::{BadRecord, DataType, Value};
use crate::sql::Fault;
use crate::time::{Part, Pattern, Zone};

/// What a job wants of each row.
pub struct Projection {
    /// Conditions, from the innermost query out.
    pub filters: Vec<Term>,
    /// The file's columns, with their names.
    pub columns: Vec<(String, Term)>,
    pub levels: Vec<Term>,
    pub style: PathStyle,
    /// An instant, and the lateness allowed behind it in milliseconds.
    pub watermark: Option<(Term, i64)>,
}

/// The time that a job's folders show.
pub struct FolderTime {
    /// For each level, its pattern if it shows this time.
    pub patterns: Vec<Option<Pattern>>,
    pub instant: Term,
    pub zone: Zone,
}

/// The computed columns, WHERE, SELECT list and partitioning of a job, type-checked.
#[derive(Clone)]
pub struct Program {
    pub(super) nodes: Vec<Node>,
    pub(super) slots: usize,
    pub(super) filters: Vec<NodeId>,
    pub(super) columns: Vec<(String, NodeId)>,
    /// Whether the file's columns are the source's first ones, so that a row needs no copy.
    pub(super) copies_source: bool,
    pub(super) levels: Vec<Term>,
    pub(super) style: PathStyle,
    pub(super) key: FolderKey,
    pub(super) watermark: Option<(NodeId, i64)>,
    level_patterns: Vec<Option<Pattern>>,
    used_columns: Vec<usize>,
    descriptions: Vec<String>,
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("style", &self.style).finish_non_exhaustive()
    }
}

impl Program {
    pub fn path_style(&self) -> &PathStyle {
        &self.style
    }

    /// For each level, the pattern in which it shows a time, if it does.
    pub fn level_patterns(&self) -> &[Option<Pattern>] {
        &self.level_patterns
    }

    /// Whether the job reads this physical column for anything.
    pub fn uses_column(&self, index: usize) -> bool {
        self.used_columns.contains(&index)
    }

    #[cold]
    pub(super) fn explain(&self, failure: Failure) -> BadRecord {
        let place = failure.node.map_or("", |node| &self.descriptions[node as usize]);
        BadRecord::new(failure.cause.reason(), format!("{place}: {}", failure.cause.message()))
    }
}

impl Graph {
    pub fn finish(mut self, projection: Projection) -> Result<Program, Fault> {
        let Projection { filters, columns, levels, style, watermark } = projection;
        self.check_patterns(&levels)?;
        let key = FolderKey::new(&self, &levels);
        let filters: Vec<NodeId> = filters.iter().map(|filter| filter.id).collect();
        let columns: Vec<_> = columns.into_iter().map(|(name, term)| (name, term.id)).collect();
        let watermark = watermark.map(|(instant, lateness_ms)| (instant.id, lateness_ms));
        let roots: Vec<NodeId> = (filters.iter().copied())
            .chain(columns.iter().map(|(_, id)| *id))
            .chain(key.times.iter().map(|(id, _)| *id))
            .chain(key.values.iter().map(|level| level.id))
            .chain(watermark.map(|(id, _)| id))
            .collect();
        let slots = self.assign_slots(&roots, &levels);
        let is_source = |(at, (_, id)): (usize, &(String, NodeId))| matches!(self.nodes[*id], Node::Column(index) if index == at);
        Ok(Program {
            slots,
            filters,
            copies_source: columns.iter().enumerate().all(is_source),
            columns,
            level_patterns: levels
                .iter()
                .map(|level| Some(self.facts[level.id].shows.clone()?.1))
                .collect(),
            levels,
            style,
            key,
            watermark,
            used_columns: self.columns_reached(&roots),
            descriptions: self.facts.into_iter().map(|facts| facts.description).collect(),
            nodes: self.nodes,
        })
    }

    fn columns_reached(&self, roots: &[NodeId]) -> Vec<usize> {
        let uses = self.count_uses(roots);
        let column = |(node, uses): (&Node, usize)| match node {
            Node::Column(index) if uses > 0 => Some(*index),
            _ => None,
        };
        self.nodes.iter().zip(uses).filter_map(column).collect()
    }

    /// The first time of which some level shows the year.
    fn dated_time(&self, levels: &[Term]) -> Option<NodeId> {
        let mut shown = levels.iter().filter_map(|level| self.facts[level.id].shows.as_ref());
        shown
            .find(|(_, pattern)| pattern.has(Part::Year) || pattern.has(Part::WeekYear))
            .map(|(time, _)| *time)
    }

    pub fn folder_time(&mut self, levels: &[Term]) -> Result<Option<FolderTime>, Fault> {
        let Some(time) = self.dated_time(levels) else { return Ok(None) };
        let pattern = |level: &Term| {
            self.facts[level.id]
                .shows
                .clone()
                .filter(|(own, _)| *own == time)
                .map(|(_, pattern)| pattern)
        };
        let patterns = levels.iter().map(pattern).collect();
        let local = Term { id: time, ..levels[0].retyped(&DataType::Timestamp { precision: 9 }) };
        let (instant, zone) = match self.facts[time].instant {
            Some((id, zone)) => (Term { id, ..local }, zone),
            None => (self.instant(&local)?, self.zone),
        };
        Ok(Some(FolderTime { patterns, instant, zone }))
    }

    /// A zone-less time is taken to be in the job's zone.
    pub fn instant(&mut self, time: &Term) -> Built {
        let data_type = DataType::TimestampLtz { precision: 9 };
        if self.zone == Zone::UTC {
            Ok(time.retyped(&data_type))
        } else {
            self.cast(time, &data_type)
        }
    }

    /// The length of a constant interval of days or less.
    pub fn interval_ms(&self, term: &Term) -> Option<i64> {
        match self.constant_of(term.id) {
            Some(Constant::Plain(count @ Value::Int(_))) if term.form == Form::Millis => {
                Some(count.int())
            }
            _ => None,
        }
    }

    /// Mistakes that are spread over several patterns, such as `YYYY` in one and `MM` in the next.
    fn check_patterns(&self, levels: &[Term]) -> Result<(), Fault> {
        let with = |part| self.patterns.iter().find(|(pattern, _)| pattern.has(part));
        if let (Some((_, at)), None) = (with(Part::WeekYear), with(Part::Week)) {
            return Err(at.fault(Pattern::WEEK_YEAR_MISTAKE));
        }
        let level_with = |part| {
            levels.iter().find(|level| {
                self.facts[level.id].shows.as_ref().is_some_and(|(_, pattern)| pattern.has(part))
            })
        };
        let has_hour = level_with(Part::Hour).or(level_with(Part::Hour12)).is_some();
        match (level_with(Part::Minute), level_with(Part::Year), level_with(Part::Month)) {
            (Some(level), Some(_), None) if !has_hour => {
                Err(level.at.fault(Pattern::MINUTE_MISTAKE))
            }
            _ => Ok(()),
        }
    }
}
