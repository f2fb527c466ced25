//! `threadkeep serve`.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};

use clap::Args;
use clap::builder::FalseyValueParser;
use tokio::net::TcpListener;

use super::settings::{Storage, Tools, given, variable};
use super::{Stop, stop_signal};
use crate::doors::{Guard, Visit, http};
use crate::{Caller, Error, Threadkeep};

const DEFAULT_ADDRESS: &str = "127.0.0.1:7411";

#[derive(Args)]
pub(super) struct Serve {
    /// The address to listen on [default: 127.0.0.1:7411]
    #[arg(long, env = "THREADKEEP_LISTEN", value_name = "HOST:PORT")]
    listen: Option<String>,
    /// Listen beyond loopback, although whoever connects can read and change everything
    #[arg(long, env = "THREADKEEP_NO_AUTH", value_parser = FalseyValueParser::new())]
    no_auth: bool,
    /// Host headers to serve besides loopback, separated by commas; * for any
    #[arg(long, env = "THREADKEEP_ALLOWED_HOSTS", value_name = "HOSTS", value_delimiter = ',')]
    allowed_hosts: Vec<String>,
    /// Origin headers to serve besides loopback, separated by commas; * for any
    #[arg(long, env = "THREADKEEP_ALLOWED_ORIGINS", value_name = "ORIGINS", value_delimiter = ',')]
    allowed_origins: Vec<String>,
    /// The project of requests that have no X-Project-Id header
    #[arg(long, env = "THREADKEEP_PROJECT", value_name = "NAME")]
    project: Option<String>,
    #[command(flatten)]
    tools: Tools,
    #[command(flatten)]
    storage: Storage,
}

impl Serve {
    pub async fn run(mut self) -> Result<(), Stop> {
        let stop = stop_signal()?;
        if given(&self.storage.redis_url).is_none() {
            self.storage.redis_url = variable("REDIS_URL");
        }
        let toolsets = self.tools.toolsets()?;
        let (config, place) = self.storage.config()?;
        let guard = Guard::new(listed(&self.allowed_hosts), listed(&self.allowed_origins))?;
        let caller = match given(&self.project) {
            Some(project) => Caller::local().with_project(project)?,
            None => Caller::local(),
        };
        let listener = self.bind().await?;
        let keep = Threadkeep::open(config).await?;
        announce(listener.local_addr()?, &place);
        tokio::select! {
            outcome = http::serve(listener, Visit::new(keep.clone(), caller, &toolsets), guard, stop) => Ok(outcome?),
            never = keep.run_jobs() => match never {},
        }
    }

    async fn bind(&self) -> Result<TcpListener, Error> {
        let wrong = |problem: String| Error::invalid("listen", problem);
        let text = given(&self.listen).unwrap_or(DEFAULT_ADDRESS).trim();
        let addresses = tokio::net::lookup_host(text).await;
        let addresses = addresses
            .map_err(|_| wrong(format!("must be a host and a port, such as {DEFAULT_ADDRESS}")))?;
        let addresses: Vec<SocketAddr> = addresses.collect();
        if !self.no_auth && addresses.iter().any(|address| !address.ip().is_loopback()) {
            return Err(wrong(
                "reaches beyond this host, and callers are not authenticated. \
                 Listen on 127.0.0.1, or pass --no-auth if the network keeps strangers out"
                    .into(),
            ));
        }
        let bound = TcpListener::bind(&addresses[..]).await;
        bound.map_err(|error| wrong(format!("cannot use {text}: {error}; choose another address")))
    }
}

fn listed(values: &[String]) -> Vec<String> {
    let values = values.iter().map(|value| value.trim().to_owned());
    values.filter(|value| !value.is_empty()).collect()
}

fn announce(mut address: SocketAddr, place: &str) {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let version = env!("CARGO_PKG_VERSION");
    let _ = writeln!(
        std::io::stdout(),
        "Threadkeep {version} is listening on http://{address}

  Store  {place}
  MCP    http://{address}/mcp
  REST   http://{address}/v1, described at /openapi.json

Start a thread:   curl -X POST http://{address}/v1/threads
Connect an agent: claude mcp add --transport http threadkeep http://{address}/mcp"
    );
}
