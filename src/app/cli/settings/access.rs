//! The settings that say who may call.

use std::net::SocketAddr;

use clap::Args;

use super::{given, listed, read, switch};
use crate::app::server::auth::{Auth, Issuer, Keyring, Oidc};
use crate::app::server::doors::http::{Guard, PublicUrl};
use crate::{Error, Result};

pub(in crate::app::cli) const DEFAULT_ADDRESS: &str = "127.0.0.1:7411";

#[derive(Args)]
#[command(next_help_heading = "Access")]
pub(in crate::app::cli) struct Access {
    /// The address to listen on [default: 127.0.0.1:7411]
    #[arg(long, env = "THREADKEEP_LISTEN", value_name = "HOST:PORT")]
    listen: Option<String>,
    /// Accept the API keys in this file, which `threadkeep keys` manages
    #[arg(long, env = "THREADKEEP_KEYS_FILE", value_name = "FILE")]
    keys_file: Option<String>,
    /// Accept access tokens from this issuer
    #[arg(long, env = "THREADKEEP_OIDC_ISSUER", value_name = "URL")]
    oidc_issuer: Option<String>,
    /// The audience that a token must have; separate several by commas
    #[arg(long, env = "THREADKEEP_OIDC_AUDIENCE", value_name = "NAMES")]
    oidc_audience: Option<String>,
    /// The claim that names a token's tenant [default: none; all are of the tenant `default`]
    #[arg(long, env = "THREADKEEP_OIDC_TENANT_CLAIM", value_name = "CLAIM")]
    oidc_tenant_claim: Option<String>,
    /// The claim that names a token's user [default: sub]
    #[arg(long, env = "THREADKEEP_OIDC_USER_CLAIM", value_name = "CLAIM")]
    oidc_user_claim: Option<String>,
    /// Make tokens without this scope or role read-only
    #[arg(long, env = "THREADKEEP_OIDC_WRITE_SCOPE", value_name = "SCOPE")]
    oidc_write_scope: Option<String>,
    /// Make tokens with this scope or role admins of their tenant
    #[arg(long, env = "THREADKEEP_OIDC_ADMIN_SCOPE", value_name = "SCOPE")]
    oidc_admin_scope: Option<String>,
    /// The scopes that clients are told to ask the issuer for [default: the write scope]
    #[arg(long, env = "THREADKEEP_OIDC_REQUEST_SCOPE", value_name = "SCOPES")]
    oidc_request_scope: Option<String>,
    /// Listen beyond loopback, although whoever connects can read and change everything
    #[arg(long, env = "THREADKEEP_NO_AUTH", value_parser = switch)]
    no_auth: bool,
    /// Where clients reach this server; its host is allowed [default: from each request]
    #[arg(long, env = "THREADKEEP_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,
    /// Host headers to serve besides loopback, separated by commas; * for any
    #[arg(long, env = "THREADKEEP_ALLOWED_HOSTS", value_name = "HOSTS")]
    allowed_hosts: Vec<String>,
    /// Origin headers to serve besides loopback, separated by commas; * for any
    #[arg(long, env = "THREADKEEP_ALLOWED_ORIGINS", value_name = "ORIGINS")]
    allowed_origins: Vec<String>,
}

impl Access {
    pub fn auth(&self) -> Result<Auth> {
        let keys = given(&self.keys_file).map(|path| Keyring::open(path.into())).transpose()?;
        let auth = Auth { keys, oidc: self.oidc()? };
        if self.no_auth && auth.is_on() {
            return Err(Error::invalid(
                "no_auth",
                "contradicts --keys-file and --oidc-issuer; drop one or the other",
            ));
        }
        if !self.no_auth && !auth.is_on() && given(&self.public_url).is_some() {
            let problem = "publishes a server that authenticates nobody. Set --keys-file or --oidc-issuer, or pass --no-auth";
            return Err(Error::invalid("public_url", problem));
        }
        Ok(auth)
    }

    fn oidc(&self) -> Result<Option<Oidc>> {
        let Some(issuer) = given(&self.oidc_issuer) else {
            let others = [
                ("oidc_audience", &self.oidc_audience),
                ("oidc_tenant_claim", &self.oidc_tenant_claim),
                ("oidc_user_claim", &self.oidc_user_claim),
                ("oidc_write_scope", &self.oidc_write_scope),
                ("oidc_admin_scope", &self.oidc_admin_scope),
                ("oidc_request_scope", &self.oidc_request_scope),
            ];
            let stray = others.into_iter().find(|(_, value)| given(value).is_some());
            return stray
                .map_or(Ok(None), |(field, _)| Err(Error::invalid(field, "needs --oidc-issuer")));
        };
        let issuer = Issuer::new(issuer.trim())?;
        let audiences: Vec<_> =
            listed(given(&self.oidc_audience).unwrap_or_default()).map(String::from).collect();
        if audiences.is_empty() {
            return Err(Error::invalid(
                "oidc_audience",
                "must be set with --oidc-issuer, or tokens for any other service would pass",
            ));
        }
        let claim = |value| given(value).map(|name| name.trim().to_owned());
        Ok(Some(Oidc {
            issuer,
            audiences,
            tenant_claim: claim(&self.oidc_tenant_claim),
            user_claim: claim(&self.oidc_user_claim).unwrap_or_else(|| "sub".into()),
            write_scope: read(("oidc_write_scope", &self.oidc_write_scope), scope)?,
            admin_scope: read(("oidc_admin_scope", &self.oidc_admin_scope), scope)?,
            request_scope: read(("oidc_request_scope", &self.oidc_request_scope), scopes)?,
        }))
    }

    pub fn public_url(&self) -> Result<Option<PublicUrl>> {
        given(&self.public_url).map(|url| PublicUrl::parse(url.trim())).transpose()
    }

    pub fn guard(&self, auth: &Auth) -> Result<Guard> {
        let all = |values: &[String]| -> Vec<String> {
            values.iter().flat_map(|value| listed(value)).map(String::from).collect()
        };
        let mut hosts = all(&self.allowed_hosts);
        hosts.extend(self.public_url()?.map(|url| url.host));
        Guard::new(hosts, all(&self.allowed_origins), auth.is_on())
    }

    /// What to listen on, once it is known that doing so exposes nothing by mistake.
    pub async fn addresses(&self, auth: &Auth) -> Result<Vec<SocketAddr>> {
        let wrong = |problem: &str| Error::invalid("listen", problem);
        let found =
            tokio::net::lookup_host(given(&self.listen).unwrap_or(DEFAULT_ADDRESS).trim()).await;
        let found = found
            .map_err(|_| wrong(&format!("must be a host and a port, such as {DEFAULT_ADDRESS}")))?;
        let addresses: Vec<SocketAddr> = found.collect();
        if !self.no_auth
            && !auth.is_on()
            && addresses.iter().any(|address| !address.ip().is_loopback())
        {
            return Err(wrong(
                "reaches beyond this host, and callers are not authenticated. Set --keys-file or \
                 --oidc-issuer, or pass --no-auth if the network keeps strangers out",
            ));
        }
        Ok(addresses)
    }
}

/// It goes into a header between quotes.
fn scope(text: &str) -> Result<String, &'static str> {
    let plain = text.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte));
    plain.then(|| text.to_owned()).ok_or("must be one scope, in ASCII without spaces or quotes")
}

fn scopes(text: &str) -> Result<String, &'static str> {
    let each: Result<Vec<_>, _> = listed(text).flat_map(str::split_whitespace).map(scope).collect();
    let each = each.ok().filter(|each| !each.is_empty());
    Ok(each.ok_or("must list scopes, in ASCII without quotes")?.join(" "))
}
