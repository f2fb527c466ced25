//! The settings that say where conversations are kept.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::{given, read, set, variable};
use crate::app::cli::Stop;
use crate::base::{limits, time};
use crate::records::threads::Retention;
use crate::{Config, Error};

#[derive(Args)]
#[command(next_help_heading = "Storage")]
pub(in crate::app::cli) struct Storage {
    /// The folder of the embedded store, and of hooks' files [default: the platform's data folder]
    #[arg(long, env = "THREADKEEP_DATA_DIR", value_name = "FOLDER")]
    data_dir: Option<String>,
    /// What every key starts with [default: tk]
    #[arg(long, env = "THREADKEEP_KEY_PREFIX", value_name = "PREFIX")]
    key_prefix: Option<String>,
    /// How long a thread lives after its last use, or if archived stays hot [default: 3h]
    #[arg(
        long,
        env = "THREADKEEP_THREAD_TTL",
        value_name = "DURATION",
        allow_hyphen_values = true
    )]
    thread_ttl: Option<String>,
    /// How many turns a thread keeps, or if archived keeps hot [default: 50]
    #[arg(long, env = "THREADKEEP_MAX_TURNS", value_name = "COUNT", allow_hyphen_values = true)]
    max_turns: Option<String>,
    /// Keep every turn of a thread, for this long after its last use: a duration, forever or off
    /// [default: 90d with object storage, unless a ttl or max_turns is set]
    #[arg(long, env = "THREADKEEP_ARCHIVE_FOR", value_name = "DURATION")]
    archive_for: Option<String>,
    /// How long threads from hooks, imports and the Conversations API are kept after their last use [default: 90d]
    #[arg(long, env = "THREADKEEP_CAPTURE_RETENTION", value_name = "DURATION")]
    capture_retention: Option<String>,
    /// A ceiling on each thread's ttl and archive_for [default: none]
    #[arg(long, env = "THREADKEEP_MAX_RETENTION", value_name = "DURATION")]
    max_retention: Option<String>,
    #[command(flatten)]
    redis: super::redis::Redis,
    #[command(flatten)]
    sessions: super::sessions::Sessions,
    #[command(flatten)]
    search: super::search::Search,
}

pub(in crate::app::cli) fn data_dir(given: Option<&str>) -> Result<PathBuf, Stop> {
    let default = || dirs::data_local_dir().map(|folder| folder.join("threadkeep"));
    let homeless = || Error::invalid("data_dir", "must be set, since this user has no home folder");
    Ok(given.map(PathBuf::from).or_else(default).ok_or_else(homeless)?)
}

fn some_retention(text: &str) -> Result<Retention, &'static str> {
    let retention = Retention::parse(text)
        .ok()
        .filter(|retention| retention.millis().is_ok_and(|millis| millis > 0));
    retention.ok_or("must be a duration such as 90d, or forever")
}

impl Storage {
    /// `fallback` is a variable that names Redis if our own setting does not.
    pub fn config(&self, fallback: Option<&str>) -> Result<Config, Stop> {
        let url =
            given(&self.redis.redis_url).map(String::from).or_else(|| fallback.and_then(variable));
        let mut config =
            self.redis.apply(url.map_or_else(|| self.embedded(), |url| Ok(Config::redis(url)))?)?;
        if let Some(prefix) = given(&self.key_prefix) {
            config = config.key_prefix(prefix);
        }
        if let Some(ttl) = self.thread_ttl()? {
            config = config.thread_ttl(ttl);
        }
        if let Some(cap) = self.max_turns()? {
            config = config.max_turns(cap);
        }
        config =
            set(config, ("archive_for", &self.archive_for), Retention::parse, Config::archive_for)?;
        if let Some(retention) =
            read(("capture_retention", &self.capture_retention), some_retention)?
        {
            config.policy.capture_retention = retention;
        }
        config = set(
            config,
            ("max_retention", &self.max_retention),
            time::parse_duration,
            Config::max_retention,
        )?;
        Ok(self.search.apply(self.sessions.apply(config)?)?)
    }

    pub fn data_dir(&self) -> Result<PathBuf, Stop> {
        data_dir(given(&self.data_dir))
    }

    /// Tells one store from another that shares its data folder. It may hold a password.
    pub fn name(&self) -> String {
        [&self.redis.redis_url, &self.key_prefix]
            .map(|part| given(part).unwrap_or_default())
            .join(" ")
    }

    #[cfg(feature = "embedded")]
    fn embedded(&self) -> Result<Config, Stop> {
        self.data_dir().map(Config::embedded)
    }

    #[cfg(not(feature = "embedded"))]
    fn embedded(&self) -> Result<Config, Stop> {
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
