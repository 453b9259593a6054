//! Reads a job's ledger and files without changing them.

mod status;
mod verify;

pub use status::{Status, status};
pub use verify::{Verification, verify};

use crate::context::Context;
use crate::error::{Error, Result};
use crate::state::State;

/// The state of a job that must have run.
pub async fn existing_state(context: &Context) -> Result<State<'_>> {
    let fix = "the ledger has no record of this job: check --output, --state or --stack";
    State::find(context).await?.ok_or_else(|| Error::Missing(fix.into()))
}
