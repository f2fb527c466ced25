//! `threadkeep serve`.

use std::convert::Infallible;
use std::io::{IsTerminal, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use futures_util::future::OptionFuture;
use tokio::net::TcpListener;

use super::settings::{Access, Reporting, Sizes, Storage, Tools, Traffic, given, read, switch};
use super::signals::{Signal, Signals};
use super::{Stop, doctor};
use crate::app::repo::Roots;
use crate::app::server::auth::{Auth, Keyring};
use crate::app::server::doors::http::{self, Policy, Site};
use crate::app::server::doors::{Bounds, Toolset, Visit};
use crate::app::server::telemetry::prometheus::Metrics;
use crate::base::time;
use crate::records::threads::what_is_kept;
use crate::{Caller, Config, Error, Threadkeep};

#[derive(Args)]
pub(super) struct Serve {
    /// The project of requests that have no X-Project-Id header
    #[arg(long, env = "THREADKEEP_PROJECT", value_name = "NAME")]
    project: Option<String>,
    /// How long to go on serving, not ready, after SIGTERM [default: 5s, and 0 on loopback]
    #[arg(long, env = "THREADKEEP_SHUTDOWN_DELAY", value_name = "DURATION")]
    shutdown_delay: Option<String>,
    #[command(flatten)]
    tools: Tools,
    /// Give every tenant the whole --repo-root, and not only the subfolder of its name
    #[arg(long, env = "THREADKEEP_REPO_ROOT_SHARED", value_parser = switch)]
    repo_root_shared: bool,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    storage: Storage,
    #[command(flatten)]
    sizes: Sizes,
    #[command(flatten)]
    traffic: Traffic,
    #[command(flatten)]
    pub reporting: Reporting,
}

/// The settings of a server, read and checked.
pub(super) struct Plan {
    pub config: Config,
    pub policy: Policy,
    pub addresses: Vec<SocketAddr>,
    caller: Caller,
    toolsets: Vec<Toolset>,
    bounds: Bounds,
    root: Option<Arc<Roots>>,
    shutdown_delay: Option<Duration>,
}

impl Serve {
    pub async fn plan(&self) -> Result<Plan, Stop> {
        self.reporting.check()?;
        let auth = self.access.auth()?;
        let root = self.tools.root(None, self.repo_root_shared || !auth.is_on())?;
        if self.repo_root_shared && root.is_none() {
            return Err(Error::invalid("repo_root_shared", "needs --repo-root").into());
        }
        Ok(Plan {
            config: self.sizes.apply(self.storage.config(Some("REDIS_URL"))?)?,
            addresses: self.access.addresses(&auth).await?,
            policy: Policy {
                guard: self.access.guard(&auth)?,
                auth,
                public_url: self.access.public_url()?,
                rates: self.traffic.rates()?,
                max_in_flight: self.traffic.max_in_flight()?,
                max_followers: self.traffic.max_followers()?,
                max_buffered_bytes: self.traffic.max_buffered_bytes()?,
            },
            caller: given(&self.project)
                .into_iter()
                .try_fold(Caller::local(), Caller::with_project)?,
            toolsets: self.tools.toolsets()?,
            root,
            bounds: Bounds { patience: self.traffic.client_timeout()?, ..self.sizes.bounds()? },
            shutdown_delay: read(("shutdown_delay", &self.shutdown_delay), time::parse_duration)?,
        })
    }

    pub async fn run(self) -> Result<(), Stop> {
        let (mut signals, metrics) = (Signals::listen()?, Metrics::install()?);
        let plan = self.plan().await?;
        // Each follower is an open file, and many systems start a process with room for 1,024.
        let _ = rlimit::increase_nofile_limit(u64::MAX);
        let listener = TcpListener::bind(&plan.addresses[..]).await.map_err(|error| {
            Error::invalid("listen", format!("cannot be used: {error}; choose another address"))
        })?;
        // With the usual queue of 128, a burst of connections waits for seconds, and probes with it.
        socket2::SockRef::from(&listener).listen(4_096)?;
        let address = listener.local_addr()?;
        let local = address.ip().is_loopback();
        let (config, keep) = (plan.config.clone(), Threadkeep::open(plan.config).await?);
        keep.backend().store().check_not_refused()?;
        // A container's log has both streams.
        let as_json = self.reporting.is_json()? && !std::io::stdout().is_terminal();
        let (place, kept) = (keep.place(&config), what_is_kept(keep.backend()));
        announce(address, &place, &kept, &plan.policy.auth, as_json);
        let visit = Visit::new(keep.clone(), plan.caller, &plan.toolsets, plan.bounds)
            .local(local)
            .rooted(plan.root.clone());
        let site = Site::new(visit, plan.policy, metrics);

        let delay = plan.shutdown_delay.unwrap_or(Duration::from_secs(if local { 0 } else { 5 }));
        let stop = async {
            let signal = signals.next().await;
            site.announce_stop();
            tracing::info!("stopping");
            // Load balancers go on sending for a moment. A person at a terminal need not wait.
            if signal == Signal::Terminate {
                let _ = tokio::time::timeout(delay, signals.next()).await;
            }
        };
        tokio::select! {
            () = http::serve(listener, &site, stop) => Ok(()),
            never = background(&keep, &site, plan.root.as_ref()) => match never {},
        }
    }
}

async fn background(keep: &Threadkeep, site: &Site, root: Option<&Arc<Roots>>) -> Infallible {
    let mirrors = OptionFuture::from(root.map(|root| root.tend(keep)));
    let Auth { keys, oidc } = &site.policy.auth;
    let keys = OptionFuture::from(keys.as_ref().map(Keyring::watch));
    let issuer = OptionFuture::from(oidc.as_ref().map(|oidc| oidc.issuer.watch()));
    tokio::join!(
        keep.run_jobs(),
        site.metrics.tend(),
        keys,
        issuer,
        mirrors,
        doctor::warn_of_eviction(keep)
    )
    .0
}

fn announce(mut address: SocketAddr, place: &str, kept: &str, auth: &Auth, as_json: bool) {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let version = env!("CARGO_PKG_VERSION");
    let (callers, header) = match (&auth.keys, &auth.oidc) {
        (None, None) => ("none", ""),
        (None, Some(_)) => ("OIDC tokens", " -H \"Authorization: Bearer $TOKEN\""),
        (Some(_), None) => ("API keys", " -H \"Authorization: Bearer $KEY\""),
        (Some(_), Some(_)) => ("API keys and OIDC tokens", " -H \"Authorization: Bearer $KEY\""),
    };
    let message = format!("Threadkeep {version} is listening on http://{address}");
    if as_json {
        let line = serde_json::json!({
            "timestamp": time::format_time(chrono::Utc::now()), "level": "INFO", "message": message,
            "store": place, "threads": kept, "auth": callers, "target": "threadkeep",
        });
        let _ = writeln!(std::io::stdout(), "{line}");
        return;
    }
    let agent_header = if auth.oidc.is_some() { "" } else { header };
    let _ = writeln!(
        std::io::stdout(),
        "{message}

  Store    {place}
  Threads  {kept}
  Auth     {callers}
  Console  http://{address}/
  MCP      http://{address}/mcp
  REST     http://{address}/v1, described at /openapi.json

Start a thread:   curl -X POST http://{address}/v1/threads{header}
Connect an agent: claude mcp add --transport http threadkeep http://{address}/mcp{agent_header}"
    );
}
