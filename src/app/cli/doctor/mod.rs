//! `threadkeep doctor`. It takes the settings of `serve`, and marks no store as being in use.

mod access;
mod embeddings;
mod storage;

use clap::Args;
use serde::Serialize;
use serde_json::json;

pub(super) use self::storage::warn_of_eviction;
use super::serve::Serve;
use super::settings::given;
use super::target::Remote;
use super::{Stop, output, unread};

#[derive(Args)]
pub(super) struct Doctor {
    /// Print JSON in place of a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    settings: Serve,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    /// It could not be checked.
    Unknown,
    Warning,
    Failed,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    status: Status,
    detail: String,
    remedy: Option<String>,
}

impl Status {
    fn of(self, check: &'static str, detail: impl ToString, remedy: &str) -> Finding {
        let remedy = Some(remedy.to_owned()).filter(|remedy| !remedy.is_empty());
        Finding { check, status: self, detail: detail.to_string(), remedy }
    }
}

fn ok(check: &'static str, detail: impl ToString) -> Finding {
    Status::Ok.of(check, detail, "")
}

impl Doctor {
    pub async fn run(self) -> Result<(), Stop> {
        let mut findings = self.examine().await;
        findings.extend(unread::variables().into_iter().map(|name| {
            let remedy = "Mend its name, or unset it. `threadkeep serve --help` lists them.";
            Status::Warning.of("settings", format!("{name} is no setting, and is ignored"), remedy)
        }));
        let failed = findings.iter().filter(|finding| finding.status == Status::Failed).count();
        if self.json {
            output::json(&json!({"ok": failed == 0, "checks": findings}))?;
        } else {
            findings.iter().try_for_each(print)?;
        }
        match failed {
            0 => Ok(()),
            1 => Err(Stop("1 check failed.".into())),
            _ => Err(Stop(format!("{failed} checks failed."))),
        }
    }

    async fn examine(&self) -> Vec<Finding> {
        let token = match self.remote.chosen() {
            Some((_, credential, _)) => match credential.token().await {
                Ok(token) => Some(token),
                Err(error) => return vec![bad_setting(error.to_string())],
            },
            None => None,
        };
        let token = token.as_deref();
        if let Some(url) = given(&self.remote.server) {
            return access::of_server(url.trim(), token).await;
        }
        match self.settings.plan().await {
            Ok(plan) => {
                let (mut findings, access) =
                    tokio::join!(storage::examine(&plan.config), access::examine(&plan, token));
                findings.extend(embeddings::examine(&plan.config).await);
                findings.extend(access);
                findings
            }
            Err(Stop(why)) => vec![bad_setting(why)],
        }
    }
}

fn bad_setting(why: String) -> Finding {
    Status::Failed.of(
        "settings",
        why,
        "Mend that setting, and run this again for the other checks.",
    )
}

fn print(finding: &Finding) -> Result<(), Stop> {
    let word = match finding.status {
        Status::Ok => "ok",
        Status::Unknown => "unknown",
        Status::Warning => "WARNING",
        Status::Failed => "FAILED",
    };
    output::line(&format!("{word:9}{:13}{}", finding.check, output::printable(&finding.detail)))?;
    finding.remedy.iter().try_for_each(|remedy| output::line(&format!("{:22}{remedy}", "")))
}
