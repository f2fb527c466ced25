//! `threadkeep probe`, for images that have neither a shell nor curl.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use clap::Args;

use super::Stop;
use super::settings::{DEFAULT_ADDRESS, variable};
use crate::base::error::explain;

#[derive(Args)]
pub(super) struct Probe {
    /// What to ask [default: /readyz of the server at THREADKEEP_LISTEN]
    url: Option<String>,
}

impl Probe {
    pub async fn run(self) -> Result<(), Stop> {
        let url = self.url.unwrap_or_else(|| format!("http://{}/readyz", own_address()));
        let asking = async {
            let http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(3));
            // An image may have no certificates to load.
            let http = if url.starts_with("http:") { http.tls_certs_only([]) } else { http };
            http.build()?.get(url).send().await
        };
        match asking.await.map(|response| response.status()) {
            Ok(reqwest::StatusCode::OK) => Ok(()),
            Ok(status) => Err(Stop(format!("the server answered {status}."))),
            Err(error) => Err(Stop(explain(&error.without_url()) + ".")),
        }
    }
}

fn own_address() -> String {
    let listen = variable("THREADKEEP_LISTEN").unwrap_or_else(|| DEFAULT_ADDRESS.into());
    match listen.trim().parse() {
        Ok(SocketAddr::V4(any)) if any.ip().is_unspecified() => {
            format!("{}:{}", Ipv4Addr::LOCALHOST, any.port())
        }
        Ok(SocketAddr::V6(any)) if any.ip().is_unspecified() => {
            format!("[{}]:{}", Ipv6Addr::LOCALHOST, any.port())
        }
        _ => listen.trim().into(),
    }
}
