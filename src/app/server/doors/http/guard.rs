//! Checks `Host` and `Origin`, so that a web page cannot reach the server through a browser.

use std::net::IpAddr;

use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{Uri, header};
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, Any, CorsLayer};

use crate::base::error::excerpt;
use crate::base::host::is_loopback;
use crate::{Error, ErrorCode, Result};

const ANY: &str = "*";

/// The hosts and origins that are served besides loopback.
#[derive(Debug, Clone, Default)]
pub(crate) struct Guard {
    /// Each is a name with any port, a name and one port, or `*`.
    hosts: Vec<String>,
    origins: Vec<String>,
    /// Every call needs a credential, which a stranger's page does not have.
    authenticates: bool,
}

impl Guard {
    pub fn new(hosts: Vec<String>, origins: Vec<String>, authenticates: bool) -> Result<Self> {
        let is_host = |host: &String| {
            host == ANY || (!host.contains(['*', '@']) && host.parse::<Authority>().is_ok())
        };
        if !hosts.iter().all(is_host) {
            let problem = "must list hosts such as memory.example.com or memory.ns.svc:8080, or *";
            return Err(Error::invalid("allowed_hosts", problem));
        }
        let origins: Vec<String> =
            origins.iter().map(|origin| origin.trim_end_matches('/').to_owned()).collect();
        let is_origin = |uri: Uri| uri.scheme().is_some() && uri.path() == "/";
        if !origins.iter().all(|origin| origin == ANY || origin.parse().is_ok_and(is_origin)) {
            let problem = "must list origins such as https://app.example.com, or *";
            return Err(Error::invalid("allowed_origins", problem));
        }
        Ok(Self { hosts, origins, authenticates })
    }

    pub fn serves_only_loopback(&self) -> bool {
        self.hosts.is_empty()
    }

    pub fn check(&self, request: &Parts) -> Result<()> {
        let text =
            |name| request.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
        let host = text(header::HOST).unwrap_or_default();
        if !self.serves_host(&host) {
            return Err(refused("Host", &host, "--allowed-hosts"));
        }
        match text(header::ORIGIN) {
            Some(origin) if !self.serves_origin(&origin) && !self.is_own(&origin, &host) => {
                Err(refused("Origin", &origin, "--allowed-origins"))
            }
            _ => Ok(()),
        }
    }

    /// As `check`, for what holds no data. A balancer may probe that by the pod's address, and no
    /// stranger's page has such a host.
    pub fn check_page(&self, request: &Parts) -> Result<()> {
        let is_address =
            |host: Authority| host.host().trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        if host(request).is_some_and(is_address) { Ok(()) } else { self.check(request) }
    }

    /// Lets pages of the origins that are listed read replies. Those on loopback may only send.
    pub(super) fn cors(&self) -> Option<CorsLayer> {
        let guard = self.clone();
        let listed = AllowOrigin::predicate(move |origin, _| {
            origin.to_str().is_ok_and(|origin| guard.lists_origin(origin))
        });
        let layer = CorsLayer::new().allow_origin(listed).expose_headers(Any);
        let layer = layer
            .allow_methods(AllowMethods::mirror_request())
            .allow_headers(AllowHeaders::mirror_request());
        (!self.origins.is_empty()).then_some(layer)
    }

    fn serves_host(&self, host: &str) -> bool {
        self.knows_host(host) || self.hosts.iter().any(|allowed| allowed == ANY)
    }

    /// Whether a page came from this server, as the console does. Under `*`, a stranger could point a
    /// name of their own here, and only credentials would keep them out.
    fn is_own(&self, origin: &str, host: &str) -> bool {
        let authority = origin.strip_prefix("https://").or_else(|| origin.strip_prefix("http://"));
        authority.is_some_and(|authority| authority.eq_ignore_ascii_case(host))
            && (self.authenticates || self.knows_host(host))
    }

    fn knows_host(&self, host: &str) -> bool {
        let authority = host.parse::<Authority>().ok().filter(|_| !host.contains('@'));
        let name = authority.as_ref().map_or("", Authority::host);
        let listed = |allowed: &String| {
            allowed.eq_ignore_ascii_case(host) || allowed.eq_ignore_ascii_case(name)
        };
        is_loopback(name) || self.hosts.iter().any(listed)
    }

    fn serves_origin(&self, origin: &str) -> bool {
        let local = origin
            .parse::<Uri>()
            .is_ok_and(|uri| uri.scheme().is_some() && uri.host().is_some_and(is_loopback));
        local || self.lists_origin(origin)
    }

    fn lists_origin(&self, origin: &str) -> bool {
        self.origins.iter().any(|allowed| allowed == ANY || allowed.eq_ignore_ascii_case(origin))
    }
}

/// Whether a request names loopback, and shows no sign of having come through a proxy.
pub(super) fn is_direct(request: &Parts) -> bool {
    let proxied =
        ["forwarded", "x-forwarded-for"].into_iter().any(|name| request.headers.contains_key(name));
    !proxied && host(request).is_some_and(|host| is_loopback(host.host()))
}

fn host(request: &Parts) -> Option<Authority> {
    Authority::try_from(request.headers.get(header::HOST)?.as_bytes()).ok()
}

fn refused(header: &str, value: &str, setting: &str) -> Error {
    let value = excerpt(value);
    let message =
        format!("The {header} `{value}` is not allowed. If it is yours, add it to {setting}.");
    Error::new(ErrorCode::Forbidden, message)
}
