//! Finds a row's folder. Its name is built only the first time.

use std::ops::Range;

use foldhash::HashMap;

use super::failure::Failure;
use super::frame::{Checked, Frame};
use super::graph::{Graph, NodeId, Term};
use super::path::{FolderPath, write_level};
use super::program::Program;
use crate::data::{BadRecord, Value};

/// Longer text is a document that holds the time, and does not repeat.
const MAX_TIME_BYTES: usize = 64;

/// What decides a row's folder, and is cheaper to evaluate than the folder's levels.
#[derive(Debug, Clone)]
pub struct FolderKey {
    /// Times, each with the granule in seconds that its levels show.
    pub times: Vec<(NodeId, i64)>,
    /// The other levels.
    pub values: Vec<Term>,
    /// The source column that all levels come from.
    column: Option<usize>,
}

impl FolderKey {
    pub fn new(graph: &Graph, levels: &[Term]) -> Self {
        let column = graph.only_column(&levels.iter().map(|level| level.id).collect::<Vec<_>>());
        let (timed, values): (Vec<_>, Vec<_>) =
            levels.iter().cloned().partition(|level| graph.facts[level.id].granules.is_some());
        let timed: Vec<NodeId> = timed.iter().map(|level| level.id).collect();
        Self { times: graph.granules_of(&timed).unwrap_or_default(), values, column }
    }

    fn write(&self, frame: &Frame<'_, '_>, out: &mut Vec<u8>) -> Result<(), Failure> {
        out.clear();
        for (time, seconds) in &self.times {
            out.extend_from_slice(&granule(frame.value(*time)?, *seconds).to_le_bytes());
        }
        for level in &self.values {
            write_level(frame.value(level.id)?, &level.data_type, out);
            // No text holds this byte.
            out.push(0xFF);
        }
        Ok(())
    }
}

fn granule(time: Value<'_>, seconds: i64) -> i64 {
    if time.is_null() { i64::MIN } else { time.time().seconds.div_euclid(seconds) }
}

#[derive(Default)]
pub struct Folders {
    pub paths: Vec<FolderPath>,
    /// The seconds of the latest granule, and its folder. The next record is usually in it too.
    latest: (Range<i64>, usize),
    /// The latest text in the key's column, and its folder. On a busy topic, times repeat.
    latest_text: (String, Option<usize>),
    by_granule: HashMap<i64, usize>,
    by_key: HashMap<Box<[u8]>, usize>,
    /// Different keys may give one path: null and the empty text do.
    by_path: HashMap<String, usize>,
    key: Vec<u8>,
}

impl Folders {
    #[inline]
    pub fn find(&mut self, program: &Program, frame: &Frame<'_, '_>) -> Result<usize, BadRecord> {
        let text = match program.key.column.map(|index| &frame.columns[index]) {
            Some(Value::Str(text)) if text.len() <= MAX_TIME_BYTES => *text,
            _ => return self.evaluate(program, frame),
        };
        if let Some(folder) = self.latest_text.1.filter(|_| self.latest_text.0 == text) {
            return Ok(folder);
        }
        let folder = self.evaluate(program, frame)?;
        text.clone_into(&mut self.latest_text.0);
        self.latest_text.1 = Some(folder);
        Ok(folder)
    }

    /// Where the key fails, the levels decide: they may not need the part that failed.
    #[inline]
    fn evaluate(&mut self, program: &Program, frame: &Frame<'_, '_>) -> Result<usize, BadRecord> {
        let (&[(time, seconds)], []) = (&program.key.times[..], &program.key.values[..]) else {
            return self.find_by_key(program, frame);
        };
        match frame.value(time) {
            Ok(Value::Timestamp(time)) if self.latest.0.contains(&time.seconds) => {
                Ok(self.latest.1)
            }
            Ok(time) => self.find_by_granule(granule(time, seconds), seconds, program, frame),
            Err(_) => self.build(program, frame),
        }
    }

    fn find_by_granule(
        &mut self,
        granule: i64,
        seconds: i64,
        program: &Program,
        frame: &Frame<'_, '_>,
    ) -> Result<usize, BadRecord> {
        let folder = match self.by_granule.get(&granule) {
            Some(folder) => *folder,
            None => {
                let folder = self.build(program, frame)?;
                self.by_granule.insert(granule, folder);
                folder
            }
        };
        if let Some(start) = granule.checked_mul(seconds) {
            self.latest = (start..start.saturating_add(seconds), folder);
        }
        Ok(folder)
    }

    fn find_by_key(
        &mut self,
        program: &Program,
        frame: &Frame<'_, '_>,
    ) -> Result<usize, BadRecord> {
        if program.key.write(frame, &mut self.key).is_err() {
            return self.build(program, frame);
        }
        if let Some(folder) = self.by_key.get(&self.key[..]) {
            return Ok(*folder);
        }
        let folder = self.build(program, frame)?;
        self.by_key.insert(self.key[..].into(), folder);
        Ok(folder)
    }

    #[cold]
    fn build(&mut self, program: &Program, frame: &Frame<'_, '_>) -> Result<usize, BadRecord> {
        let mut folder = FolderPath { path: String::new(), is_default: false };
        for (index, (level, name)) in program.levels.iter().zip(&program.style.names).enumerate() {
            let value = frame
                .value(level.id)
                .map_err(|failure| program.explain(failure).in_column(name))?;
            let mut text = Vec::new();
            write_level(value, &level.data_type, &mut text);
            let pushed = program.style.push(&mut folder, index, &String::from_utf8_lossy(&text));
            pushed.map_err(|bad| bad.in_column(name))?;
        }
        Ok(*self.by_path.entry(folder.path.clone()).or_insert_with(|| {
            self.paths.push(folder);
            self.paths.len() - 1
        }))
    }
}
