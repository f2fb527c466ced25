//! The settings that say where conversations are kept.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::Stop;
use crate::doors::Toolset;
use crate::{Config, Error, limits, time};

/// Values are read here and not by clap, so that an empty variable counts as unset and no message
/// quotes a secret.
#[derive(Args)]
#[command(next_help_heading = "Storage")]
pub(super) struct Storage {
    /// Keep conversations in Redis, as replicas must [default: the embedded store]
    #[arg(long, env = "THREADKEEP_REDIS_URL", hide_env_values = true, value_name = "URL")]
    pub redis_url: Option<String>,
    /// A file that holds Redis's password
    #[arg(long, env = "THREADKEEP_REDIS_PASSWORD_FILE", value_name = "FILE")]
    redis_password_file: Option<String>,
    /// The embedded store's folder [default: the platform's data folder]
    #[arg(long, env = "THREADKEEP_DATA_DIR", value_name = "FOLDER")]
    data_dir: Option<String>,
    /// What every key starts with [default: tk]
    #[arg(long, env = "THREADKEEP_KEY_PREFIX", value_name = "PREFIX")]
    key_prefix: Option<String>,
    /// How long a thread lives after its last use [default: 3h]
    #[arg(
        long,
        env = "THREADKEEP_THREAD_TTL",
        value_name = "DURATION",
        allow_hyphen_values = true
    )]
    thread_ttl: Option<String>,
    /// How many turns a thread keeps [default: 50]
    #[arg(long, env = "THREADKEEP_MAX_TURNS", value_name = "COUNT", allow_hyphen_values = true)]
    max_turns: Option<String>,
    #[command(flatten)]
    sessions: super::sessions::Sessions,
}

#[derive(Args)]
pub(super) struct Tools {
    /// The MCP tools to offer, some of threads,sessions,workspace [default: all]
    #[arg(long, env = "THREADKEEP_TOOLSETS", value_name = "NAMES")]
    toolsets: Option<String>,
}

impl Tools {
    pub fn toolsets(&self) -> Result<Vec<Toolset>, Error> {
        given(&self.toolsets).map_or(Ok(Toolset::ALL.into()), Toolset::parse_list)
    }
}

/// A setting's value, unless it is blank.
pub(super) fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().filter(|value| !value.trim().is_empty())
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

impl Storage {
    /// The configuration, and a line that says where the data is.
    pub fn config(&self) -> Result<(Config, String), Stop> {
        let (mut config, place) = match given(&self.redis_url) {
            Some(url) => {
                let address = url.rsplit(['@']).next().unwrap_or_default();
                let address = address.trim_start_matches("redis://").split(['?', '#']).next();
                (Config::redis(url), format!("Redis at {}", address.unwrap_or_default()))
            }
            None => self.embedded()?,
        };
        if let Some(path) = given(&self.redis_password_file) {
            let password = std::fs::read_to_string(path).map_err(|error| {
                Error::invalid("redis_password_file", format!("cannot be read: {error}"))
            })?;
            let password = password.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
            if password.is_empty() {
                return Err(Error::invalid("redis_password_file", "is empty").into());
            }
            config = config.redis_password(password);
        }
        if let Some(prefix) = given(&self.key_prefix) {
            config = config.key_prefix(prefix);
        }
        if let Some(ttl) = self.thread_ttl()? {
            config = config.thread_ttl(ttl);
        }
        if let Some(cap) = self.max_turns()? {
            config = config.max_turns(cap);
        }
        Ok((self.sessions.apply(config)?, place))
    }

    #[cfg(feature = "embedded")]
    fn embedded(&self) -> Result<(Config, String), Stop> {
        let default = || dirs::data_local_dir().map(|folder| folder.join("threadkeep"));
        let folder = given(&self.data_dir).map(PathBuf::from).or_else(default);
        let folder = folder.ok_or_else(|| {
            Error::invalid("data_dir", "must be set, since this user has no home folder")
        })?;
        let place =
            format!("embedded, in {} (one host only; replicas need --redis-url)", folder.display());
        Ok((Config::embedded(folder), place))
    }

    #[cfg(not(feature = "embedded"))]
    fn embedded(&self) -> Result<(Config, String), Stop> {
        let field = given(&self.data_dir).map(PathBuf::from).map_or("redis_url", |_| "data_dir");
        Err(Error::invalid(field, "cannot be served: this build has only the Redis store").into())
    }

    fn thread_ttl(&self) -> Result<Option<Duration>, Stop> {
        const HOURS: &str = "CONVERSATION_TIMEOUT_HOURS";
        if let Some(text) = given(&self.thread_ttl) {
            return Ok(Some(
                time::parse_duration(text).map_err(|form| Error::invalid("thread_ttl", form))?,
            ));
        }
        let read = |text: String| {
            let ttl = text
                .trim()
                .parse()
                .ok()
                .and_then(|hours: f64| Duration::try_from_secs_f64(hours * 3_600.0).ok());
            let ttl = ttl.filter(|ttl| time::ttl_millis(HOURS, *ttl).is_ok());
            ttl.ok_or_else(|| Stop(format!("{HOURS} must be a number of hours above 0.")))
        };
        variable(HOURS).map(read).transpose()
    }

    fn max_turns(&self) -> Result<Option<u32>, Stop> {
        const TURNS: &str = "MAX_CONVERSATION_TURNS";
        let count = |text: &str| text.trim().parse().unwrap_or(0);
        if let Some(text) = given(&self.max_turns) {
            return Ok(Some(count(text)));
        }
        let read = |text: String| limits::check_count(TURNS, count(&text), limits::MAX_TURNS);
        variable(TURNS).map(read).transpose().map_err(|error| Stop(error.to_string()))
    }
}
