//! `threadkeep stdio`.

use clap::Args;

use super::settings::{Storage, Tools, given};
use super::{Stop, project, stop_signal};
use crate::{Caller, Threadkeep, doors};

#[derive(Args)]
pub(super) struct Stdio {
    /// The default project [default: host/owner/repo of the git remote, else the folder's name]
    #[arg(long, env = "THREADKEEP_PROJECT", value_name = "NAME")]
    project: Option<String>,
    #[command(flatten)]
    tools: Tools,
    #[command(flatten)]
    storage: Storage,
}

impl Stdio {
    pub async fn run(self) -> Result<(), Stop> {
        let stop = stop_signal()?;
        let toolsets = self.tools.toolsets()?;
        let (config, place) = self.storage.config()?;
        let caller = match given(&self.project).map(str::to_owned).or_else(project::here) {
            Some(project) => Caller::local().with_project(project)?,
            None => Caller::local(),
        };
        let keep = Threadkeep::open(config).await?;
        tracing::info!(store = place, project = caller.project(), "serving MCP on standard input");
        tokio::select! {
            outcome = doors::stdio::serve(doors::Visit::new(keep.clone(), caller, &toolsets), stop) => Ok(outcome?),
            never = keep.run_jobs() => match never {},
        }
    }
}
