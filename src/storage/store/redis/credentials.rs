//! What Redis is shown to let a connection in, which may change while the process runs.

use std::sync::{Arc, Mutex, PoisonError};

use redis::RedisConnectionInfo;

use super::Settings;
use super::address::{Address, Topology};
use crate::{Error, Result};

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Credentials {
    pub password: Option<String>,
    pub sentinel_user: Option<String>,
    pub sentinel_password: Option<String>,
    /// In PEM.
    pub ca: Option<Vec<u8>>,
    /// A certificate chain and its key, in PEM.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
}

/// Reads the credentials as they are now.
pub(crate) type Renewal = Arc<dyn Fn() -> Result<Credentials> + Send + Sync>;

/// Credentials, checked and ready for use.
pub(super) struct Pass {
    pub login: RedisConnectionInfo,
    /// Tried in order. Without a password of its own, a Sentinel has none or has Redis's.
    pub sentinel_logins: Vec<RedisConnectionInfo>,
    #[cfg(feature = "tls")]
    pub tls: Option<super::tls::Tls>,
}

impl Pass {
    fn new(address: &Address, given: &Credentials) -> Result<Self> {
        let unfit = |problem| Err(Error::invalid("redis_url", problem));
        if address.tls && !cfg!(feature = "tls") {
            return unfit("asks for TLS, which this build does not have");
        }
        if !address.tls && (given.ca.is_some() || given.identity.is_some()) {
            return unfit("must start with rediss for certificates to be used");
        }
        if given.sentinel_password.is_some() && !matches!(address.topology, Topology::Sentinel(_)) {
            return unfit("must name Sentinels for a Sentinel's password to be used");
        }
        let login =
            given.password.iter().fold(address.login.clone(), RedisConnectionInfo::set_password);
        let none = RedisConnectionInfo::default().set_skip_set_lib_name();
        let sentinel_logins = match (&given.sentinel_user, &given.sentinel_password) {
            (None, None) => vec![none, login.clone().set_db(0)],
            (None, Some(password)) => vec![none.set_password(password)],
            (Some(user), Some(password)) => vec![none.set_username(user).set_password(password)],
            (Some(_), None) => {
                return Err(Error::invalid("sentinel_user", "needs --sentinel-password-file"));
            }
        };
        Ok(Self {
            login,
            sentinel_logins,
            #[cfg(feature = "tls")]
            tls: address.tls.then(|| super::tls::Tls::new(given)).transpose()?,
        })
    }
}

pub(super) struct Passes {
    address: Address,
    renewal: Option<Renewal>,
    /// What was last read, and the last pass that could be made.
    last: Mutex<(Result<Credentials>, Arc<Pass>)>,
}

impl Passes {
    pub fn new(address: &Address, settings: &Settings) -> Result<Self> {
        let pass = Arc::new(Pass::new(address, &settings.credentials)?);
        let last = Mutex::new((Ok(settings.credentials.clone()), pass));
        Ok(Self { address: address.clone(), renewal: settings.renewal.clone(), last })
    }

    /// For a new connection. Files that are unusable, as when half written, leave the last pass.
    pub fn current(&self) -> Arc<Pass> {
        let (read, pass) = &mut *self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(now) = self.renewal.as_ref().map(|renew| renew()).filter(|now| now != read) {
            *read = now.clone();
            match now.and_then(|credentials| Pass::new(&self.address, &credentials)) {
                Ok(new) => *pass = Arc::new(new),
                Err(error) => tracing::warn!(%error, "keeping the earlier credentials for Redis"),
            }
        }
        pass.clone()
    }
}
