//! The settings of logs and traces.

use std::io::IsTerminal;

use clap::Args;

use super::{given, read, variable};
use crate::app::server::telemetry::Telemetry;
use crate::{Error, Result};

#[derive(Args)]
#[command(next_help_heading = "Telemetry")]
pub(in crate::app::cli) struct Reporting {
    /// What to log, such as warn or threadkeep=debug [default: warn,threadkeep=info]
    #[arg(long, env = "THREADKEEP_LOG", value_name = "FILTER")]
    log: Option<String>,
    /// json or text [default: text on a terminal, and otherwise json]
    #[arg(long, env = "THREADKEEP_LOG_FORMAT", value_name = "FORMAT")]
    log_format: Option<String>,
    /// Send traces to this collector, by OTLP over HTTP [default: OTEL_EXPORTER_OTLP_ENDPOINT]
    #[arg(long, env = "THREADKEEP_OTLP_ENDPOINT", hide_env_values = true, value_name = "URL")]
    otlp_endpoint: Option<String>,
}

impl Reporting {
    pub fn start(&self) -> Result<Telemetry> {
        Telemetry::start(self.is_json()?, self.filter(), self.traces_url()?)
    }

    /// Fails as `start` would, and starts nothing.
    pub fn check(&self) -> Result<()> {
        self.is_json().and(Telemetry::filter(self.filter())).and(self.traces_url()).map(drop)
    }

    pub fn is_json(&self) -> Result<bool> {
        let json = read(("log_format", &self.log_format), |format| match format {
            "json" | "text" => Ok(format == "json"),
            _ => Err("must be json or text"),
        })?;
        Ok(json.unwrap_or_else(|| !std::io::stderr().is_terminal()))
    }

    fn filter(&self) -> &str {
        given(&self.log).unwrap_or("warn,threadkeep=info").trim()
    }

    fn traces_url(&self) -> Result<Option<String>> {
        const PATH: &str = "/v1/traces";
        let within =
            |base: &str| base.trim().trim_end_matches('/').trim_end_matches(PATH).to_owned() + PATH;
        let standard = || {
            let off = variable("OTEL_SDK_DISABLED")
                .is_some_and(|value| value.eq_ignore_ascii_case("true"))
                || variable("OTEL_TRACES_EXPORTER").is_some_and(|value| value == "none");
            let general = || variable("OTEL_EXPORTER_OTLP_ENDPOINT").as_deref().map(within);
            variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").or_else(general).filter(|_| !off)
        };
        let is_web = |url: &str| {
            url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        };
        match given(&self.otlp_endpoint).map(within).or_else(standard) {
            Some(url) if !is_web(&url) => Err(Error::invalid(
                "otlp_endpoint",
                "or OTEL_EXPORTER_OTLP_ENDPOINT must be a collector's HTTP address, such as http://localhost:4318",
            )),
            url => Ok(url),
        }
    }
}
