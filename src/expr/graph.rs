//! A job's expressions while they are compiled. Equal sub-expressions become one node.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;

use bumpalo::Bump;

use super::failure::Failure;
use super::frame::{Checked, Compute, Constant, Frame, Node, Outcome};
use crate::data::{DataType, Metadata, Record, Value};
use crate::sql::{Fault, Position, type_name};
use crate::time::{Pattern, Zone};

pub type NodeId = usize;
pub type Built = Result<Term, Fault>;

/// Through computed columns and views. It bounds the stack that evaluation needs.
const MAX_NODE_DEPTH: usize = 256;

/// A node with its type, and where the job uses it.
#[derive(Debug, Clone)]
pub struct Term {
    pub id: NodeId,
    pub data_type: DataType,
    pub form: Form,
    pub at: Position,
}

/// Three kinds of term have no type that a column could have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Value,
    /// A bare NULL, which takes any type.
    Null,
    /// Intervals, held as BIGINT.
    Months,
    Millis,
}

impl Term {
    pub fn type_name(&self) -> String {
        match self.form {
            Form::Value => type_name(&self.data_type),
            Form::Null => "NULL".into(),
            Form::Months | Form::Millis => "INTERVAL".into(),
        }
    }

    pub fn is_interval(&self) -> bool {
        matches!(self.form, Form::Months | Form::Millis)
    }

    pub fn retyped(&self, data_type: &DataType) -> Self {
        Self { id: self.id, data_type: data_type.clone(), form: Form::Value, at: self.at }
    }
}

/// What is known about a node before any record is seen.
#[derive(Default, Clone)]
pub struct Facts {
    pub args: Vec<NodeId>,
    depth: usize,
    /// Names the node in a dead letter.
    pub description: String,
    /// The value depends only on these times, each rounded down to so many seconds.
    pub granules: Option<Vec<(NodeId, i64)>>,
    /// As text, the value is this zone-less time in this pattern.
    pub shows: Option<(NodeId, Pattern)>,
    /// The zone-less time is this instant, seen in this zone.
    pub instant: Option<(NodeId, Zone)>,
}

pub struct Graph {
    /// `table.local-time-zone`.
    pub zone: Zone,
    pub(super) nodes: Vec<Node>,
    pub(super) facts: Vec<Facts>,
    /// Every date pattern of the job: some mistakes show only in all of them together.
    pub(super) patterns: Vec<(Pattern, Position)>,
    known: HashMap<(String, Vec<NodeId>), NodeId>,
}

impl Graph {
    pub fn new(zone: Zone) -> Self {
        Self {
            zone,
            nodes: Vec::new(),
            facts: Vec::new(),
            patterns: Vec::new(),
            known: HashMap::new(),
        }
    }

    pub fn column(&mut self, index: usize, data_type: DataType, at: Position) -> Term {
        let id = self.intern(format!("column {index}"), Node::Column(index), Facts::default());
        Term { id, data_type, form: Form::Value, at }
    }

    pub(super) fn constant(
        &mut self,
        constant: Constant,
        data_type: DataType,
        at: Position,
    ) -> Term {
        let facts = Facts { granules: Some(Vec::new()), ..Facts::default() };
        let id = self.intern(format!("{constant:?}"), Node::Constant(constant), facts);
        Term { id, data_type, form: Form::Value, at }
    }

    pub fn null(&mut self, at: Position) -> Term {
        Term {
            form: Form::Null,
            ..self.constant(Constant::Plain(Value::Null), DataType::String, at)
        }
    }

    pub(super) fn constant_of(&self, id: NodeId) -> Option<&Constant> {
        if let Node::Constant(constant) = &self.nodes[id] { Some(constant) } else { None }
    }

    /// `name`, the arguments and the types must together decide what `compute` does.
    pub(super) fn add(
        &mut self,
        name: &str,
        at: Position,
        args: &[Term],
        data_type: DataType,
        compute: impl for<'a> Fn(&Frame<'_, 'a>) -> Outcome<'a> + Send + Sync + 'static,
    ) -> Built {
        let ids: Vec<NodeId> = args.iter().map(|arg| arg.id).collect();
        let is_constant = |id: &NodeId| self.constant_of(*id).is_some();
        if !ids.is_empty() && ids.iter().all(is_constant) {
            let folded = self.fold(&compute).map_err(|why| at.fault(format!("{name}: {why}")))?;
            if let Some(constant) = folded {
                return Ok(self.constant(constant, data_type, at));
            }
        }
        let depth = 1 + ids.iter().map(|id| self.facts[*id].depth).max().unwrap_or(0);
        if depth > MAX_NODE_DEPTH {
            let limit = format!("more than {MAX_NODE_DEPTH} expressions build on one another here");
            return Err(at.fault(format!("{limit}; simplify the job")));
        }
        let types: Vec<String> =
            args.iter().filter(|arg| arg.data_type.is_scalar()).map(Term::type_name).collect();
        let label = format!("{name} {types:?} {data_type:?}");
        let facts = Facts {
            depth,
            description: format!("{name} on line {}", at.line),
            granules: self.granules_of(&ids).filter(|_| !ids.is_empty()),
            args: ids,
            ..Facts::default()
        };
        let own_id = Some(self.nodes.len() as u32);
        let compute: Compute = Arc::new(move |frame| {
            compute(frame).map_err(|failure| Failure { node: failure.node.or(own_id), ..failure })
        });
        let id = self.intern(label, Node::Computed { compute, slot: None }, facts);
        Ok(Term { id, data_type, form: Form::Value, at })
    }

    /// As [`Self::add`], for a function that is NULL if any argument is.
    pub(super) fn add_strict<const N: usize>(
        &mut self,
        name: &str,
        at: Position,
        args: &[Term],
        data_type: DataType,
        compute: impl for<'a> Fn([Value<'a>; N], &Frame<'_, 'a>) -> Outcome<'a> + Send + Sync + 'static,
    ) -> Built {
        let ids: [NodeId; N] = std::array::from_fn(|index| args[index].id);
        self.add(name, at, args, data_type, move |frame| {
            let mut values = [Value::Null; N];
            for (value, id) in values.iter_mut().zip(ids) {
                *value = frame.value(id)?;
                if value.is_null() {
                    return Ok(Value::Null);
                }
            }
            compute(values, frame)
        })
    }

    fn intern(&mut self, label: String, node: Node, facts: Facts) -> NodeId {
        *self.known.entry((label, facts.args.clone())).or_insert_with(|| {
            self.nodes.push(node);
            self.facts.push(facts);
            self.nodes.len() - 1
        })
    }

    fn fold(
        &self,
        compute: &dyn for<'a> Fn(&Frame<'_, 'a>) -> Outcome<'a>,
    ) -> Result<Option<Constant>, &'static str> {
        let (arena, record) = (Bump::new(), Record::default());
        let frame = Frame {
            nodes: &self.nodes,
            columns: &[],
            metadata: &Metadata { topic: "", partition: 0, record: &record, now_ms: 0 },
            arena: &arena,
            slots: &[],
            scratch: &Cell::default(),
        };
        compute(&frame).map(Constant::of).map_err(|failure| failure.cause.message())
    }

    /// The times that together decide all these nodes, each with its finest granule.
    pub(super) fn granules_of(&self, ids: &[NodeId]) -> Option<Vec<(NodeId, i64)>> {
        let mut all = Vec::new();
        for id in ids {
            all.extend(self.facts[*id].granules.as_ref()?);
        }
        all.sort_unstable();
        all.dedup_by_key(|(time, _)| *time);
        Some(all)
    }

    /// Notes that `result` changes only when `time` crosses a multiple of the granule.
    pub(super) fn note_granule(&mut self, result: &Term, time: &Term, seconds: Option<i64>) {
        if let (None, Some(seconds)) = (self.constant_of(result.id), seconds) {
            self.facts[result.id].granules.get_or_insert(vec![(time.id, seconds)]);
        }
    }

    pub(super) fn note_shows(&mut self, result: &Term, time: NodeId, pattern: Pattern) {
        if self.constant_of(result.id).is_none() {
            self.facts[result.id].shows = Some((time, pattern));
        }
    }

    /// The one source column that decides these nodes, if nothing else has a say.
    pub(super) fn only_column(&self, roots: &[NodeId]) -> Option<usize> {
        let reached = self.count_uses(roots).into_iter().enumerate().filter(|(_, uses)| *uses > 0);
        let mut inputs = (reached.map(|(id, _)| id))
            .filter(|id| self.facts[*id].args.is_empty() && self.constant_of(*id).is_none());
        match (&self.nodes[inputs.next()?], inputs.next()) {
            (Node::Column(index), None) => Some(*index),
            _ => None,
        }
    }

    /// How often each node is asked for when `roots` are evaluated.
    pub(super) fn count_uses(&self, roots: &[NodeId]) -> Vec<usize> {
        let mut uses = vec![0; self.nodes.len()];
        roots.iter().for_each(|id| uses[*id] += 1);
        for id in (0..self.nodes.len()).rev() {
            if uses[id] > 0 {
                self.facts[id].args.iter().for_each(|arg| uses[*arg] += 1);
            }
        }
        uses
    }

    /// Gives a slot to each node that is asked for more than once, and says how many there are.
    /// Levels are evaluated once for each folder, so they may repeat what `roots` evaluate.
    pub(super) fn assign_slots(&mut self, roots: &[NodeId], levels: &[Term]) -> usize {
        let each_row = self.count_uses(roots);
        let mut all: Vec<NodeId> = levels.iter().map(|level| level.id).collect();
        all.extend(roots);
        let (all, mut slots) = (self.count_uses(&all), 0);
        for (id, node) in self.nodes.iter_mut().enumerate() {
            let uses = if each_row[id] > 0 { each_row[id] } else { all[id] };
            if let (Node::Computed { slot, .. }, 2..) = (node, uses) {
                *slot = Some(slots);
                slots += 1;
            }
        }
        slots
    }
}
