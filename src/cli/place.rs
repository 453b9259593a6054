//! The arguments that say which job is meant, and where its ledger and staging are.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::builder::NonEmptyStringValueParser;
use xxhash_rust::xxh3::xxh3_128;

use super::output::plain;
use crate::aws::{Aws, stack_outputs};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::ledger::{DynamoLedger, Ledger, SqliteLedger};
use crate::setup::Setup;
use crate::store::is_s3_url;

const LEDGER_FILE: &str = "ledger.db";
const STAGING_FOLDER: &str = "staging";

#[derive(clap::Args)]
pub struct Place {
    /// The job's SQL file
    pub job: PathBuf,
    /// In place of the sink's path: a folder, or an s3://, oss:// or hdfs:// URL
    #[arg(long, value_name = "URL", env = "SILT_OUTPUT", value_parser = NonEmptyStringValueParser::new())]
    output: Option<String>,
    /// The folder for the local ledger and staging
    #[arg(long, value_name = "DIR", default_value = ".silt")]
    state: PathBuf,
    /// Use the ledger and staging of this deployed stack
    #[arg(long, value_name = "NAME", conflicts_with = "state")]
    stack: Option<String>,
    /// Use this DynamoDB table as the ledger
    #[arg(long, value_name = "NAME", env = "SILT_TABLE", requires = "staging")]
    table: Option<String>,
    /// Stage under this URL, which also names the job in the ledger
    #[arg(long, value_name = "URL", env = "SILT_STAGING")]
    staging: Option<String>,
    /// The stack's consumer.
    #[arg(skip)]
    pub ingest_function: Option<String>,
}

impl Place {
    /// Reads the job, and asks the stack for what it knows.
    pub async fn load(&mut self) -> Result<Setup> {
        let aws = Arc::<Aws>::default();
        if let Some(stack) = &self.stack {
            let mut outputs = stack_outputs(aws.config().await, stack).await?;
            (self.table, self.staging) = (outputs.remove("Table"), outputs.remove("Staging"));
            if self.table.is_none() || self.staging.is_none() {
                return Err(Error::invalid(
                    stack,
                    "not a silt stack: it has no outputs Table and Staging",
                ));
            }
            self.output = self.output.take().or(outputs.remove("Output"));
            self.ingest_function = outputs.remove("IngestFunction");
        }
        Setup::load(&self.job, self.output.as_deref(), aws).await
    }

    /// Whether other machines may be writing to the ledger.
    pub fn is_shared(&self) -> bool {
        self.table.is_some()
    }

    /// The job's file, and the URLs under which it writes.
    pub fn own_files(&self, Setup { job, target, .. }: &Setup) -> Vec<String> {
        // The state folder may hold the user's files too.
        let ledger = ["", "-wal", "-shm"].map(|end| self.state.join(format!("{LEDGER_FILE}{end}")));
        let paths = [&ledger[..], &[self.job.clone(), self.state.join(STAGING_FOLDER)]].concat();
        let given = paths.iter().filter_map(|path| path.to_str()).chain(self.staging.as_deref());
        let given = given.filter_map(|path| job.stores.normalize(path).ok());
        given.chain([&target.rows, &target.dead_letters].map(|it| it.destination.clone())).collect()
    }

    /// For commands that only make sense once the job has run.
    pub async fn open_existing(&self, setup: &Setup) -> Result<Arc<Context>> {
        if !self.is_shared() && !self.state.join(LEDGER_FILE).exists() {
            let fix = "there is no ledger here: run the job first, or give --state or --stack";
            return Err(Error::invalid(self.state.display(), fix));
        }
        self.open(setup).await
    }

    pub async fn open(&self, setup: &Setup) -> Result<Arc<Context>> {
        let state = self
            .state
            .to_str()
            .ok_or_else(|| Error::invalid("--state", "the path is not UTF-8"))?;
        if state.contains("://") {
            let fix = "give a local folder; to share a job's state, use --table and --staging";
            return Err(Error::invalid("--state", fix));
        }
        let destinations =
            [&setup.target.rows, &setup.target.dead_letters].map(|it| plain(&it.destination));
        if let Some(file) =
            destinations.into_iter().chain([state]).find(|it| Path::new(it).is_file())
        {
            return Err(Error::invalid(file, "this is a file, where silt needs a folder"));
        }
        let ledger: Arc<dyn Ledger> = match &self.table {
            Some(table) if self.staging.as_deref().is_some_and(is_s3_url) => {
                Arc::new(DynamoLedger::new(setup.aws.config().await, table))
            }
            Some(_) => {
                return Err(Error::invalid("--staging", "a shared ledger needs an s3:// URL"));
            }
            None => {
                setup.target.keep_out(&setup.job.stores.normalize(state)?, "the state folder")?;
                std::fs::create_dir_all(state).map_err(|error| Error::invalid(state, error))?;
                Arc::new(SqliteLedger::open(self.state.join(LEDGER_FILE))?)
            }
        };
        match &self.staging {
            Some(url) => setup.context(ledger, url, None).await,
            None => {
                // The name leaves the state folder out, so that the folder can be moved.
                let name = format!(
                    "{STAGING_FOLDER}/{:032x}",
                    xxh3_128(setup.target.rows.destination.as_bytes())
                );
                setup.context(ledger, &format!("{state}/{name}"), Some(name)).await
            }
        }
    }
}
