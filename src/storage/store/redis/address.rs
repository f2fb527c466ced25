//! Reads a Redis URL. No message quotes it, since it may hold a password.

use std::fmt;

use percent_encoding::percent_decode_str;
use redis::RedisConnectionInfo;

use crate::{Error, Result};

const FIELD: &str = "redis_url";

/// One server.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Endpoint {
    pub host: String,
    pub port: u16,
}

impl Endpoint {
    #[cfg(feature = "tls")]
    pub fn is_ip(&self) -> bool {
        self.host.parse::<std::net::IpAddr>().is_ok()
    }

    fn parse(text: &str, default_port: u16) -> Option<Self> {
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok().filter(|port| *port > 0)?),
            None => (text, default_port),
        };
        let host = match url::Host::parse(host).ok()? {
            url::Host::Ipv6(address) => address.to_string(),
            other => other.to_string(),
        };
        Some(Self { host, port })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.contains(':') {
            true => write!(f, "[{}]:{}", self.host, self.port),
            false => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

/// What the URL's hosts are.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Topology {
    Single,
    Cluster,
    /// Sentinels that watch the primary of this name.
    Sentinel(String),
}

#[derive(Clone)]
pub(super) struct Address {
    pub topology: Topology,
    pub hosts: Vec<Endpoint>,
    pub tls: bool,
    /// The user, password and database.
    pub login: RedisConnectionInfo,
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        let unknown = || {
            let problem = "must start with redis://, redis+sentinel:// or redis+cluster://, \
                           with rediss in place of redis for TLS";
            Error::invalid(FIELD, problem)
        };
        let (scheme, rest) = url.trim().split_once("://").ok_or_else(unknown)?;
        let scheme = scheme.to_ascii_lowercase();
        let (family, kind) = scheme.split_once('+').unwrap_or((&scheme, ""));
        let tls = match family {
            "redis" | "valkey" => false,
            "rediss" | "valkeys" => true,
            _ => return Err(unknown()),
        };
        let form = match kind {
            "" => "host[:port][/database]",
            "cluster" => "host:port[,host:port]",
            "sentinel" => "host:port[,host:port]/primary-name[/database]",
            _ => return Err(unknown()),
        };
        let (credentials, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        // Other programs end the host at one of these, and so would read another URL.
        if credentials.contains(['/', '?', '#']) {
            let problem = "seems to hold a password with special characters; percent-encode it, \
                           or put it in the file that --redis-password-file names";
            return Err(Error::invalid(FIELD, problem));
        }
        Self::read(kind, tls, credentials, rest).ok_or_else(|| {
            Error::invalid(FIELD, format!("must have the form {scheme}://[user:password@]{form}"))
        })
    }

    fn read(kind: &str, tls: bool, credentials: &str, rest: &str) -> Option<Self> {
        let decode = |text| percent_decode_str(text).decode_utf8().ok();
        let mut parts = rest.trim_end_matches('/').split('/');
        let hosts = parts.next().filter(|_| !rest.contains(['?', '#']))?;
        let (topology, port) = match kind {
            "sentinel" => (Topology::Sentinel(decode(parts.next()?)?.into()), 26379),
            "cluster" => (Topology::Cluster, 6379),
            _ => (Topology::Single, 6379),
        };
        let hosts: Vec<_> = hosts
            .split(',')
            .map(|host| Endpoint::parse(host.trim(), port))
            .collect::<Option<_>>()?;
        let database: u16 = parts.next().map_or(Some(0), |number| number.parse().ok())?;
        let sound = match topology {
            Topology::Single => hosts.len() == 1,
            Topology::Cluster => database == 0,
            Topology::Sentinel(_) => true,
        };
        let mut login =
            RedisConnectionInfo::default().set_db(database.into()).set_skip_set_lib_name();
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        if !user.is_empty() {
            login = login.set_username(decode(user)?);
        }
        if !password.is_empty() {
            login = login.set_password(decode(password)?);
        }
        (sound && parts.next().is_none()).then_some(Self { topology, hosts, tls, login })
    }
}

/// Says where Redis is, without the credentials.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts = self.hosts.iter().map(Endpoint::to_string).collect::<Vec<_>>().join(", ");
        match &self.topology {
            Topology::Single => write!(f, "Redis at {hosts}")?,
            Topology::Cluster => write!(f, "Redis Cluster at {hosts}")?,
            Topology::Sentinel(name) => write!(f, "Redis {name:?}, by Sentinel at {hosts}")?,
        }
        f.write_str(if self.tls { ", over TLS" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn every_form_is_read() {
        for (url, place, database) in [
            ("redis://cache", "Redis at cache:6379", 0),
            (" VALKEYS://u:p@[::1]:7000/3\n", "Redis at [::1]:7000, over TLS", 3),
            ("redis://my_redis_1/", "Redis at my_redis_1:6379", 0),
            ("redis+cluster://a:1, [::1]/0", "Redis Cluster at a:1, [::1]:6379", 0),
            (
                "rediss+sentinel://:p@a,b:2/m%2F1/4",
                "Redis \"m/1\", by Sentinel at a:26379, b:2, over TLS",
                4,
            ),
        ] {
            let address = Address::parse(url).unwrap();
            assert_eq!((address.to_string().as_str(), address.login.db()), (place, database));
        }
    }

    #[test]
    fn a_url_that_would_be_misread_is_refused_without_being_quoted() {
        for url in [
            "secret",
            "redis+secret://a",
            "redis://:secret@",
            "redis://:secret",
            "redis://:secret@a,b",
            "redis://a?password=secret",
            "redis://:secret@a/1/2",
            "rediss://:secret@a#insecure",
            "redis+cluster://:secret@a,/",
            "redis+cluster://:secret@a/1",
            "redis+sentinel://:secret@a:26379/",
        ] {
            let error = Address::parse(url).err().unwrap_or_else(|| panic!("{url} is accepted"));
            assert!(!error.message().contains("secret"), "{error}");
        }
    }
}
