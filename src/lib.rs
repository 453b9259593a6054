//! silt writes a Kafka topic to time-partitioned files, each record exactly once.
//!
//! `docs/design.md` explains the protocol and the words used here. The library exists to serve
//! the three binaries and their tests; it is not a stable API.

pub mod aws;
#[cfg(feature = "cli")]
pub mod cli;
pub mod context;
pub mod data;
pub mod error;
pub mod expr;
pub mod format;
#[cfg(feature = "cli")]
mod infer;
pub mod ingest;
#[cfg(feature = "cli")]
pub mod inspect;
pub mod job;
pub mod lambda;
pub mod ledger;
pub mod limits;
mod mistake;
pub mod rollover;
pub mod setup;
mod short_text;
#[cfg(test)]
#[cfg(feature = "cli")]
mod sim;
pub mod source;
pub mod sql;
pub mod state;
pub mod store;
pub mod target;
pub mod time;
