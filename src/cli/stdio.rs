//! `threadkeep stdio`.

use clap::Args;

use super::settings::{Reporting, Sizes, Storage, Tools, given};
use super::signals::Signals;
use super::{Stop, project};
use crate::doors::{self, Visit};
use crate::{Caller, Threadkeep};

#[derive(Args)]
pub(super) struct Stdio {
    /// The default project [default: host/owner/repo of the git remote, else the folder's name]
    #[arg(long, env = "THREADKEEP_PROJECT", value_name = "NAME")]
    project: Option<String>,
    #[command(flatten)]
    tools: Tools,
    #[command(flatten)]
    storage: Storage,
    #[command(flatten)]
    sizes: Sizes,
    #[command(flatten)]
    pub reporting: Reporting,
}

impl Stdio {
    pub async fn run(self) -> Result<(), Stop> {
        let mut signals = Signals::listen()?;
        let (toolsets, bounds) = (self.tools.toolsets()?, self.sizes.bounds()?);
        let config = self.sizes.apply(self.storage.config(None)?)?;
        let project = given(&self.project).map(str::to_owned).or_else(project::here);
        let caller = project.into_iter().try_fold(Caller::local(), Caller::with_project)?;
        let keep = Threadkeep::open(config.clone()).await?;
        tracing::info!(
            store = config.place(&keep),
            project = caller.project(),
            "serving MCP on standard input"
        );
        let stop = async move { _ = signals.next().await };
        tokio::select! {
            outcome = doors::stdio::serve(Visit::new(keep.clone(), caller, &toolsets, bounds), stop) => Ok(outcome?),
            never = keep.run_jobs() => match never {},
        }
    }
}
