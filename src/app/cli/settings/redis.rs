//! The settings that say how Redis is reached.

use clap::Args;

use super::{Setting, file, set};
use crate::base::policy::Durability;
use crate::{Config, Error, Result};

#[derive(Args)]
#[command(next_help_heading = "Redis")]
pub(super) struct Redis {
    /// Keep conversations in Redis, as replicas must: redis://, redis+sentinel:// or
    /// redis+cluster://, with rediss for TLS [default: the embedded store]
    #[arg(long, env = "THREADKEEP_REDIS_URL", hide_env_values = true, value_name = "URL")]
    pub redis_url: Option<String>,
    /// A file that holds Redis's password
    #[arg(long, env = "THREADKEEP_REDIS_PASSWORD_FILE", value_name = "FILE")]
    redis_password_file: Option<String>,
    /// A file that holds the Sentinels' password [default: none, or Redis's]
    #[arg(long, env = "THREADKEEP_SENTINEL_PASSWORD_FILE", value_name = "FILE")]
    sentinel_password_file: Option<String>,
    /// The authority of Redis's certificate, in PEM [default: the system's]
    #[arg(long, env = "THREADKEEP_REDIS_CA_FILE", value_name = "FILE")]
    redis_ca_file: Option<String>,
    /// A client certificate for Redis, in PEM
    #[arg(long, env = "THREADKEEP_REDIS_CERT_FILE", value_name = "FILE")]
    redis_cert_file: Option<String>,
    /// That certificate's key, in PEM
    #[arg(long, env = "THREADKEEP_REDIS_KEY_FILE", value_name = "FILE")]
    redis_key_file: Option<String>,
    /// When a write waits for a Redis replica: auto (while there is one), replicated (always) or
    /// primary (never) [default: auto]
    #[arg(long, env = "THREADKEEP_DURABILITY", value_name = "MODE")]
    durability: Option<String>,
}

impl Redis {
    pub fn apply(&self, mut config: Config) -> Result<Config> {
        let own = password(("redis_password_file", &self.redis_password_file))?;
        config = own.into_iter().fold(config, Config::redis_password);
        let sentinels = password(("sentinel_password_file", &self.sentinel_password_file))?;
        config = sentinels.into_iter().fold(config, Config::sentinel_password);
        config = file(("redis_ca_file", &self.redis_ca_file))?
            .into_iter()
            .fold(config, Config::redis_ca);
        let certificate = file(("redis_cert_file", &self.redis_cert_file))?;
        config = match (certificate, file(("redis_key_file", &self.redis_key_file))?) {
            (Some(certificate), Some(key)) => config.redis_identity(certificate, key),
            (None, None) => config,
            (Some(_), None) => {
                return Err(Error::invalid("redis_cert_file", "needs --redis-key-file"));
            }
            (None, Some(_)) => {
                return Err(Error::invalid("redis_key_file", "needs --redis-cert-file"));
            }
        };
        set(config, ("durability", &self.durability), durability, Config::durability)
    }
}

fn durability(text: &str) -> Result<Durability, &'static str> {
    match text {
        "auto" => Ok(Durability::Auto),
        "primary" => Ok(Durability::Primary),
        "replicated" => Ok(Durability::Replicated),
        _ => Err("must be auto, replicated or primary"),
    }
}

fn password(setting: Setting<'_>) -> Result<Option<String>> {
    match file(setting)?.as_deref().map(|text| text.trim_end_matches(['\r', '\n'])) {
        Some("") => Err(Error::invalid(setting.0, "is empty")),
        password => Ok(password.map(str::to_owned)),
    }
}
