//! `threadkeep stdio`.

use clap::Args;
use futures_util::future::OptionFuture;

use super::bridge::Bridge;
use super::settings::{Reporting, Sizes, Storage, Tools, given};
use super::signals::Signals;
use super::target::Remote;
use super::{Stop, project};
use crate::app::server::doors::{self, Visit};
use crate::records::threads::what_is_kept;
use crate::{Caller, Threadkeep};

#[derive(Args)]
#[command(after_help = "Examples:
  threadkeep stdio --toolsets threads,memory
  threadkeep stdio --server https://memory.example.com --token-command 'pass threadkeep'")]
pub(super) struct Stdio {
    /// The default project [default: host/owner/repo of the git remote, else the folder's name]
    #[arg(long, env = "THREADKEEP_PROJECT", value_name = "NAME")]
    project: Option<String>,
    /// The folder that tells the default project and --repo-root [default: the working folder]
    #[arg(long, env = "THREADKEEP_PROJECT_DIR", value_name = "FOLDER")]
    project_dir: Option<String>,
    #[command(flatten)]
    tools: Tools,
    #[command(flatten)]
    remote: Remote,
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
        // An editor with no folder open leaves its variable as it is.
        let folder = given(&self.project_dir).filter(|folder| !folder.starts_with("${"));
        let of_folder = || folder.map_or_else(project::here, |folder| project::of(folder.as_ref()));
        let project = given(&self.project).map(str::to_owned).or_else(of_folder);
        let stop = async move { _ = signals.next().await };
        if let Some(server) = self.remote.connect().await? {
            if self.tools.root(None, true)?.is_some() {
                return Err(Stop("--repo-root cannot be used with --server; run `threadkeep analyze --server` instead.".into()));
            }
            let bridge = Bridge::new(server, project.as_deref(), self.tools.names())?;
            return bridge.run(bounds, stop).await;
        }
        let config = self.sizes.apply(self.storage.config(None)?)?;
        let caller = project.into_iter().try_fold(Caller::local(), Caller::with_project)?;
        let keep = Threadkeep::open(config.clone()).await?;
        keep.backend().store().check_not_refused()?;
        tracing::info!(
            store = keep.place(&config),
            threads = what_is_kept(keep.backend()),
            project = caller.project(),
            "serving MCP on standard input"
        );
        let root = self.tools.root(Some(folder.unwrap_or(".")), true)?;
        let visit = Visit::new(keep.clone(), caller, &toolsets, bounds).rooted(root.clone());
        let mirrors = OptionFuture::from(root.as_ref().map(|root| root.tend(&keep)));
        tokio::select! {
            outcome = doors::stdio::serve(visit, stop) => Ok(outcome?),
            (never, _) = async { tokio::join!(keep.run_jobs(), mirrors) } => match never {},
        }
    }
}
