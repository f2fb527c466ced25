//! The settings that bound requests, and what a tenant may use.

use std::time::Duration;

use clap::Args;

use super::{Reader, Setting, count, given, listed, read, set, size};
use crate::app::server::doors::Bounds;
use crate::app::server::rates::Rate;
use crate::base::policy::PerTenant;
use crate::base::{limits, time};
use crate::{Config, Error, Result, TenantId};

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub(in crate::app::cli) struct Sizes {
    /// The size of one turn [default: 4MiB]
    #[arg(long, env = "THREADKEEP_MAX_TURN_BYTES", value_name = "SIZE")]
    max_turn_bytes: Option<String>,
    /// The size of one JSON request [default: 16MiB]
    #[arg(long, env = "THREADKEEP_MAX_BODY_BYTES", value_name = "SIZE")]
    max_body_bytes: Option<String>,
    /// Turns in one call [default: 1000]
    #[arg(long, env = "THREADKEEP_MAX_BATCH_TURNS", value_name = "COUNT")]
    max_batch_turns: Option<String>,
    /// Levels of nesting in one value [default: 64]
    #[arg(long, env = "THREADKEEP_MAX_DEPTH", value_name = "COUNT")]
    max_depth: Option<String>,
    /// Threads for each tenant, with exceptions as in 1000,acme=50000 [default: no limit]
    #[arg(long, env = "THREADKEEP_THREAD_QUOTA", value_name = "COUNTS")]
    thread_quota: Option<String>,
    /// Sessions for each tenant, ended ones included, in the same form [default: no limit]
    #[arg(long, env = "THREADKEEP_SESSION_QUOTA", value_name = "COUNTS")]
    session_quota: Option<String>,
    /// Memories for each tenant, in the same form [default: no limit]
    #[arg(long, env = "THREADKEEP_MEMORY_QUOTA", value_name = "COUNTS")]
    memory_quota: Option<String>,
    /// Tasks for each tenant, ended ones included, in the same form [default: 1000000]
    #[arg(long, env = "THREADKEEP_TASK_QUOTA", value_name = "COUNTS")]
    task_quota: Option<String>,
    /// Memory for the turns that this replica has read, which it need not read again [default: 16MiB]
    #[arg(long, env = "THREADKEEP_HISTORY_CACHE", value_name = "SIZE")]
    history_cache: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub(in crate::app::cli) struct Traffic {
    /// Requests for each tenant, with exceptions as in 100/s,acme=60000/m [default: no limit]
    #[arg(long, env = "THREADKEEP_RATE_LIMIT", value_name = "RATES")]
    rate_limit: Option<String>,
    /// Requests that this replica works on at once; more get 503 [default: 1024]
    #[arg(long, env = "THREADKEEP_MAX_IN_FLIGHT", value_name = "COUNT")]
    max_in_flight: Option<String>,
    /// Event streams and waiting calls that this replica holds at once; more get 503 [default: 10000]
    #[arg(long, env = "THREADKEEP_MAX_FOLLOWERS", value_name = "COUNT")]
    max_followers: Option<String>,
    /// Bodies and replies that this replica holds at once; more get 503 [default: 256MiB]
    #[arg(long, env = "THREADKEEP_MAX_BUFFERED_BYTES", value_name = "SIZE")]
    max_buffered_bytes: Option<String>,
    /// How long a client may take to send, to read or to stay idle [default: 75s]
    #[arg(long, env = "THREADKEEP_CLIENT_TIMEOUT", value_name = "DURATION")]
    client_timeout: Option<String>,
}

impl Sizes {
    pub fn apply(&self, mut config: Config) -> Result<Config> {
        config =
            set(config, ("max_turn_bytes", &self.max_turn_bytes), size, Config::max_turn_bytes)?;
        config = set(
            config,
            ("max_batch_turns", &self.max_batch_turns),
            count,
            Config::max_batch_turns,
        )?;
        config = set(config, ("history_cache", &self.history_cache), size, Config::history_cache)?;
        for (tenant, quota) in per_tenant(("thread_quota", &self.thread_quota), count)? {
            config = config.thread_quota(tenant, quota.into());
        }
        for (tenant, quota) in per_tenant(("session_quota", &self.session_quota), count)? {
            config = config.session_quota(tenant, quota.into());
        }
        for (tenant, quota) in per_tenant(("memory_quota", &self.memory_quota), count)? {
            config = config.memory_quota(tenant, quota.into());
        }
        for (tenant, quota) in per_tenant(("task_quota", &self.task_quota), count)? {
            config = config.task_quota(tenant, quota.into());
        }
        Ok(config)
    }

    pub fn bounds(&self) -> Result<Bounds> {
        let most = limits::BODY_BYTES as u64;
        let body = read(("max_body_bytes", &self.max_body_bytes), size)?.unwrap_or(most);
        if !(1_000..=most).contains(&body) {
            return Err(Error::invalid("max_body_bytes", "must be from 1kB to 16MiB"));
        }
        let deepest = limits::DEPTH as u32;
        let depth = read(("max_depth", &self.max_depth), count)?.unwrap_or(deepest);
        let depth = limits::check_count("max_depth", depth, deepest)? as usize;
        Ok(Bounds { body_bytes: body as usize, depth, ..Bounds::WIDEST })
    }
}

impl Traffic {
    pub fn rates(&self) -> Result<PerTenant<Rate>> {
        let mut rates = PerTenant::default();
        for (tenant, rate) in per_tenant(("rate_limit", &self.rate_limit), Rate::parse)? {
            rates.set(tenant, rate);
        }
        Ok(rates)
    }

    pub fn max_in_flight(&self) -> Result<u32> {
        let most = read(("max_in_flight", &self.max_in_flight), count)?;
        limits::check_count("max_in_flight", most.unwrap_or(1_024), 1_000_000)
    }

    pub fn max_followers(&self) -> Result<u32> {
        let most = read(("max_followers", &self.max_followers), count)?;
        limits::check_count("max_followers", most.unwrap_or(10_000), 1_000_000)
    }

    pub fn max_buffered_bytes(&self) -> Result<usize> {
        let most =
            read(("max_buffered_bytes", &self.max_buffered_bytes), size)?.unwrap_or(256 << 20);
        let most = usize::try_from(most).ok().filter(|_| (1_000_000..=1 << 40).contains(&most));
        most.ok_or_else(|| Error::invalid("max_buffered_bytes", "must be from 1MB to 1TiB"))
    }

    pub fn client_timeout(&self) -> Result<Duration> {
        let timeout = read(("client_timeout", &self.client_timeout), time::parse_duration)?;
        let timeout = timeout.unwrap_or(Bounds::WIDEST.patience);
        time::ttl_millis("client_timeout", timeout).map(|_| timeout)
    }
}

/// Reads `limit,tenant=limit,…`.
fn per_tenant<T>(
    (field, text): Setting<'_>,
    reader: Reader<T>,
) -> Result<Vec<(Option<TenantId>, T)>> {
    let mut limits: Vec<(Option<TenantId>, T)> = Vec::new();
    for part in listed(given(text).unwrap_or_default()) {
        let (tenant, limit) =
            part.rsplit_once('=').map_or((None, part), |(tenant, limit)| (Some(tenant), limit));
        let tenant = tenant.map(|name| name.trim().parse()).transpose();
        let tenant =
            tenant.map_err(|_| Error::invalid(field, "must name a tenant before each ="))?;
        // As in `10,000`, which would otherwise be read as a limit of 0.
        if limits.iter().any(|(earlier, _)| *earlier == tenant) {
            return Err(Error::invalid(
                field,
                "has two limits for the same tenants; write numbers without commas",
            ));
        }
        limits.push((tenant, reader(limit.trim()).map_err(|form| Error::invalid(field, form))?));
    }
    Ok(limits)
}
