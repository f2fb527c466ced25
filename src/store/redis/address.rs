//! Reads a Redis URL. No message quotes it, since it may hold a password.

use redis::io::tcp::TcpSettings;
use redis::{ConnectionInfo, IntoConnectionInfo};

use crate::{Error, Result};

const FIELD: &str = "redis_url";

pub(super) fn parse(url: &str, password: Option<&str>) -> Result<ConnectionInfo> {
    let url = url.trim();
    let Some(("redis" | "valkey", rest)) = url.split_once("://") else {
        let problem = "must start with redis://, as in redis://127.0.0.1:6379; \
                       TLS, Sentinel and Cluster are not supported";
        return Err(Error::invalid(FIELD, problem));
    };
    // A URL parser ends the host at one of these, and would take part of the password for it.
    let credentials = rest.rsplit_once('@').map_or("", |(before, _)| before);
    if credentials.contains(['/', '?', '#']) {
        let problem = "seems to hold a password with special characters; percent-encode it, \
                       or put it in the file that --redis-password-file names";
        return Err(Error::invalid(FIELD, problem));
    }
    let info = url.into_connection_info().map_err(|_| {
        Error::invalid(FIELD, "must have the form redis://[user:password@]host[:port][/database]")
    })?;
    let mut settings = info.redis_settings().clone();
    if let Some(password) = password {
        settings = settings.set_password(password);
    }
    let tcp = TcpSettings::default().set_nodelay(true);
    Ok(info.set_redis_settings(settings).set_tcp_settings(tcp))
}
