//! The two functions: an event in, a report out.

mod allocator;
mod environment;
mod ingest;
mod metrics;
mod rollover;

use std::cell::Cell;
use std::process::ExitCode;

use bytes::Bytes;
pub use ingest::IngestFunction;
use lambda_runtime::tower::util::MapRequestLayer;
use lambda_runtime::{Context, Diagnostic, LambdaEvent, LambdaInvocation, Runtime, service_fn};
pub use rollover::RolloverFunction;
use serde::Serialize;
use tokio::sync::Mutex;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::error::{Error, Result};

pub trait Function: Sized {
    type Report: Serialize;

    fn start() -> impl Future<Output = Result<Self>>;

    fn invoke(
        &mut self,
        payload: Bytes,
        context: &Context,
    ) -> impl Future<Output = Result<Self::Report>>;
}

/// Serves invocations until Lambda ends the process.
#[tokio::main(flavor = "current_thread")]
pub async fn main<F: Function>() -> ExitCode {
    allocator::keep_freed_memory();
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_span_list(false);
    let levels = Targets::new().with_target("silt", Level::INFO).with_default(Level::ERROR);
    tracing_subscriber::registry().with(lines.with_target(false)).with(levels).init();
    match serve::<F>().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!(%error, "the function cannot run");
            ExitCode::FAILURE
        }
    }
}

async fn serve<F: Function>() -> Result<(), lambda_runtime::Error> {
    environment::required("AWS_LAMBDA_RUNTIME_API")?;
    let (function, payload) = (&Mutex::new(F::start().await?), &Cell::new(Bytes::new()));
    // The runtime would parse each event once more, and quote it in its errors.
    let take_payload = MapRequestLayer::new(|mut invocation: LambdaInvocation| {
        payload.set(std::mem::replace(&mut invocation.body, Bytes::from_static(b"null")));
        invocation
    });
    let handler = service_fn(|event: LambdaEvent<()>| async move {
        function.lock().await.invoke(payload.take(), &event.context).await.map_err(diagnose)
    });
    Runtime::new(handler).layer(take_payload).run().await
}

fn diagnose(error: Error) -> Diagnostic {
    let kind = match error {
        Error::Invalid(_) => "Invalid",
        Error::Conflict(_) | Error::Missing(_) | Error::Unavailable(_) => "Unavailable",
    };
    Diagnostic { error_type: kind.into(), error_message: error.to_string() }
}
