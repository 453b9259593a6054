//! Joins a job to its real ledger and stores. Both doors start here.

use std::sync::Arc;

use crate::aws::Aws;
use crate::context::{Context, SystemHost, Tuning};
use crate::error::Result;
use crate::job::Job;
use crate::ledger::Ledger;
use crate::state::Staging;
use crate::store::Backends;
use crate::target::Target;

pub struct Setup {
    pub job: Arc<Job>,
    pub target: Target,
    pub aws: Arc<Aws>,
    pub stores: Arc<Backends>,
}

impl Setup {
    /// `output` replaces the sink's path.
    pub async fn load(job: &std::path::Path, output: Option<&str>, aws: Arc<Aws>) -> Result<Self> {
        let job = Arc::new(Job::load(job, &aws).await?);
        let target = Target::of(&job, output)?;
        let stores = Arc::new(Backends::new(&job.stores, aws.clone()));
        Ok(Self { job, target, aws, stores })
    }

    /// The job's name in the ledger is `name`, or else its staging URL.
    pub async fn context(
        &self,
        ledger: Arc<dyn Ledger>,
        staging_url: &str,
        name: Option<String>,
    ) -> Result<Arc<Context>> {
        let settings = &self.job.stores;
        let url = settings.normalize(staging_url)?;
        self.target.keep_out(&url, "staging")?;
        let name = name.unwrap_or_else(|| url.clone());
        let entropy = settings.entropy.as_ref().and_then(|(key, length)| {
            let (before, rest) = staging_url.split_once(key.as_str())?;
            Some((before, *length, rest.trim_end_matches('/')))
        });
        let staging = match entropy {
            Some((before, length, rest)) => {
                let store = self.stores.open_staging(&settings.normalize(before)?).await?;
                Staging::new(store, name).with_entropy(length, rest)
            }
            None => Staging::new(self.stores.open_staging(&url).await?, name),
        };
        let (stores, host) = (self.stores.clone(), Arc::new(SystemHost));
        let is_local =
            [&url, &self.target.rows.destination].iter().all(|it| it.starts_with("file:"));
        let tuning = if is_local { Tuning::for_local_files() } else { Tuning::default() };
        Ok(Arc::new(Context { ledger, staging, stores, host, tuning }))
    }
}
