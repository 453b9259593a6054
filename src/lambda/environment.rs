//! The functions' variables, and the check that the template and the job agree.

use std::sync::Arc;
use std::time::Duration;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::ledger::DynamoLedger;
use crate::setup::Setup;
use crate::store::is_s3_url;

/// The template's schedule takes whole minutes, up to this many.
const MAX_PERIOD_MINUTES: u64 = 15;

pub fn optional(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn required(name: &str) -> Result<String> {
    optional(name).ok_or_else(|| Error::Invalid(format!("the variable {name} is not set")))
}

pub async fn open() -> Result<(Setup, Arc<Context>)> {
    let (job, table, staging) =
        (required("SILT_JOB")?, required("SILT_TABLE")?, required("SILT_STAGING")?);
    if !is_s3_url(&staging) {
        let cause = "it must be s3://bucket/prefix, which outlives the function";
        return Err(Error::invalid("SILT_STAGING", cause));
    }
    let setup =
        Setup::load(job.as_ref(), optional("SILT_OUTPUT").as_deref(), Arc::default()).await?;
    check_agreement(&setup)?;
    let ledger = DynamoLedger::new(setup.aws.config().await, &table);
    let context = setup.context(Arc::new(ledger), &staging, None).await?;
    Ok((setup, context))
}

/// How often the rollover runs.
pub fn period() -> Result<Option<Duration>> {
    let parse =
        |text: String| text.parse().map_err(|error| Error::invalid("SILT_SCHEDULE_SECONDS", error));
    Ok(optional("SILT_SCHEDULE_SECONDS").map(parse).transpose()?.map(Duration::from_secs))
}

fn check_agreement(Setup { job, target, .. }: &Setup) -> Result<()> {
    let disagree = |subject: &str, template: &str, job: &str| {
        Err(Error::Invalid(format!(
            "the template and the job disagree on {subject}: the template has {template}, and the \
             job needs {job}"
        )))
    };
    let topics = &job.source.topics;
    if let Some(topic) = optional("SILT_TOPIC")
        && !topics.is_empty()
        && !topics.iter().eq(topic.split(';'))
    {
        return disagree("the topic", &topic, &topics.join(";"));
    }
    let sink_bucket = target.rows.destination.split('/').nth(2).unwrap_or_default();
    if let Some(bucket) = optional("SILT_BUCKET").filter(|bucket| bucket != sink_bucket) {
        return disagree("the bucket", &bucket, sink_bucket);
    }
    if let Some((period, wanted)) = period()?.zip(job.sink.rolling.check_interval) {
        let minutes = (wanted.as_secs() / 60).clamp(1, MAX_PERIOD_MINUTES);
        let (period, wanted) = (period.as_secs(), minutes * 60);
        if period != wanted {
            return disagree("the check interval", &format!("{period} s"), &format!("{wanted} s"));
        }
    }
    Ok(())
}
