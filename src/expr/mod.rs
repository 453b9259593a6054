//! A job's SELECT, compiled: from a source row to the sink's row and folder.

mod cast;
mod compile;
mod failure;
mod folders;
mod frame;
mod functions;
mod graph;
mod metadata;
mod path;
mod program;
mod show;
mod types;

use std::cell::Cell;

use bumpalo::Bump;
pub(crate) use compile::Scope;
use folders::Folders;
use frame::{Checked, Frame};
#[cfg(test)]
pub(crate) use functions::names as function_names;
pub(crate) use graph::{Graph, Term};
pub use path::{FolderPath, PathStyle, escape as escape_level};
pub use program::Program;
pub(crate) use program::{FolderTime, Projection};
pub(crate) use types::is_timestamp;

use crate::data::{BadRecord, Metadata, Row, Value};

/// One row for the sink.
#[derive(Debug, Clone, Copy)]
pub struct Output<'a> {
    /// The file's columns: partition columns are left out.
    pub row: Row<'a>,
    /// Numbers folders from 0 in the order first met since [`Evaluator::forget_folders`].
    pub folder: usize,
    /// The row's event time less the allowed lateness. Only for jobs that write markers.
    pub watermark_ms: Option<i64>,
}

pub struct Evaluator {
    program: Program,
    folders: Folders,
    scratch: Cell<Vec<u8>>,
}

impl Evaluator {
    pub fn new(program: &Program) -> Self {
        Self { program: program.clone(), folders: Folders::default(), scratch: Cell::default() }
    }

    /// `None` means that WHERE filtered the row.
    #[inline]
    pub fn evaluate<'a>(
        &mut self,
        physical: Row<'a>,
        metadata: &Metadata<'a>,
        arena: &'a Bump,
    ) -> Result<Option<Output<'a>>, BadRecord> {
        let program = &self.program;
        let frame = program.frame(physical, metadata, arena, &self.scratch);
        for filter in &program.filters {
            if !matches!(
                frame.value(*filter).map_err(|failure| program.explain(failure))?,
                Value::Bool(true)
            ) {
                return Ok(None);
            }
        }
        let row = if program.copies_source {
            &physical[..program.columns.len()]
        } else {
            let row = arena.alloc_slice_fill_copy(program.columns.len(), Value::Null);
            for (value, (name, id)) in row.iter_mut().zip(&program.columns) {
                *value =
                    frame.value(*id).map_err(|failure| program.explain(failure).in_column(name))?;
            }
            row
        };
        let folder = self.folders.find(program, &frame)?;
        let watermark_ms = program.watermark.and_then(|(instant, lateness_ms)| {
            let instant = frame.value(instant).ok().filter(|value| !value.is_null())?;
            Some(instant.time().millis().saturating_sub(lateness_ms))
        });
        Ok(Some(Output { row, folder, watermark_ms }))
    }

    pub fn folder(&self, index: usize) -> &FolderPath {
        &self.folders.paths[index]
    }

    /// Called before each batch, so that a long-lived process does not collect folders.
    pub fn forget_folders(&mut self) {
        self.folders = Folders::default();
    }
}

impl Program {
    #[inline]
    fn frame<'f, 'a>(
        &'f self,
        columns: Row<'a>,
        metadata: &'f Metadata<'a>,
        arena: &'a Bump,
        scratch: &'f Cell<Vec<u8>>,
    ) -> Frame<'f, 'a> {
        let slots = match self.slots {
            0 => &[][..],
            count => arena.alloc_slice_fill_with(count, |_| Cell::new(None)),
        };
        Frame { nodes: &self.nodes, columns, metadata, arena, slots, scratch }
    }
}
