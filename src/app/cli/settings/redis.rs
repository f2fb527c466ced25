//! The settings that say how Redis is reached.

use std::path::Path;
use std::sync::Arc;

use clap::Args;

use super::{Setting, file, given, set};
use crate::base::policy::Durability;
use crate::storage::store::RedisCredentials;
use crate::{Config, Error, Result};

#[derive(Args, Clone)]
#[command(next_help_heading = "Redis")]
pub(super) struct Redis {
    /// Keep conversations in Redis, as replicas must: redis://, redis+sentinel:// or
    /// redis+cluster://, with rediss for TLS [default: the embedded store]
    #[arg(long, env = "THREADKEEP_REDIS_URL", hide_env_values = true, value_name = "URL")]
    pub redis_url: Option<String>,
    /// A file that holds Redis's password
    #[arg(long, env = "THREADKEEP_REDIS_PASSWORD_FILE", value_name = "FILE")]
    redis_password_file: Option<String>,
    /// The Sentinels' ACL user, if they have a password of their own [default: their default user]
    #[arg(long, env = "THREADKEEP_SENTINEL_USER", value_name = "NAME")]
    sentinel_user: Option<String>,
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
        config.redis.credentials = self.credentials()?;
        let files = [
            &self.redis_password_file,
            &self.sentinel_password_file,
            &self.redis_ca_file,
            &self.redis_cert_file,
            &self.redis_key_file,
        ];
        // A pipe can be read only once.
        if files.into_iter().filter_map(given).all(|path| Path::new(path).is_file()) {
            let settings = self.clone();
            config.redis.renewal = Some(Arc::new(move || settings.credentials()));
        }
        set(config, ("durability", &self.durability), durability, Config::durability)
    }

    fn credentials(&self) -> Result<RedisCredentials> {
        Ok(RedisCredentials {
            password: password(("redis_password_file", &self.redis_password_file))?,
            sentinel_user: given(&self.sentinel_user).map(|user| user.trim().to_owned()),
            sentinel_password: password(("sentinel_password_file", &self.sentinel_password_file))?,
            ca: file(("redis_ca_file", &self.redis_ca_file))?.map(Into::into),
            identity: self.identity()?,
        })
    }

    fn identity(&self) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        let certificate = file(("redis_cert_file", &self.redis_cert_file))?;
        match (certificate, file(("redis_key_file", &self.redis_key_file))?) {
            (Some(certificate), Some(key)) => Ok(Some((certificate.into(), key.into()))),
            (None, None) => Ok(None),
            (Some(_), None) => Err(Error::invalid("redis_cert_file", "needs --redis-key-file")),
            (None, Some(_)) => Err(Error::invalid("redis_key_file", "needs --redis-cert-file")),
        }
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
