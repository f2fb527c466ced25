//! `threadkeep analyze`.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use clap::Args;
use futures_util::{Stream, stream};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::Method;
use serde_json::json;

use super::{Checkout, Kept, said};
use crate::app::cli::server::{self, Server, unreached};
use crate::app::cli::target::Reached;
use crate::app::cli::{Stop, output};
use crate::app::repo::{Analyzed, Host, METADATA, MODULE_TREE, Patterns, Site, UploadAnalysis};
use crate::{RawJson, Result};

const CHUNK_BYTES: usize = 256 << 10;

#[derive(Args)]
#[command(after_help = "Examples:
  threadkeep analyze . --server https://memory.example.com --token-file ~/.threadkeep-key
  threadkeep analyze ../shop --include 'src/**' --exclude '*_test.go' --json")]
pub(in crate::app::cli) struct Analyze {
    /// Only these files: patterns as in .gitignore, between commas
    #[arg(long, value_name = "PATTERNS")]
    include: Option<String>,
    /// Not these files
    #[arg(long, value_name = "PATTERNS")]
    exclude: Option<String>,
    /// Where the project's version of a doc differs from this checkout's, use the checkout's
    #[arg(long)]
    force: bool,
    /// Delete the project's docs for this output folder, and start from the checkout's alone
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    checkout: Checkout,
}

impl Analyze {
    pub async fn run(self) -> Result<(), Stop> {
        let patterns =
            Patterns::new(self.include.as_deref(), self.exclude.as_deref()).map_err(said)?;
        let (site, kept) = self.checkout.open().await?;
        let analyzed = self.analyze(&site, &kept, patterns).await.map_err(said)?;
        if self.checkout.json {
            return output::json(&json!(analyzed));
        }
        analyzed.warnings.iter().for_each(|remark| warn(remark));
        let (overview, stats) = (&analyzed.overview, &analyzed.overview.stats);
        let skipped = json!(stats.counts.skipped);
        let skipped = skipped.as_object().into_iter().flatten().filter(|(_, count)| **count != 0);
        let skipped: String = skipped
            .map(|(why, count)| format!(" Skipped as {}: {count}.", why.replace('_', " ")))
            .collect();
        let changes = analyzed.changes.iter().map(|changes| {
            format!(" Files changed since the docs were written: {}.", changes.changed_files.len())
        });
        output::say(&output::printable(&format!(
            "Found {} components in {} files, for the project {}.{skipped}{} Give an agent this session_id:",
            stats.total_components,
            stats.counts.files_analyzed,
            overview.project_id,
            changes.collect::<String>(),
        )));
        output::line(&overview.session_id.to_string())
    }

    async fn analyze(&self, site: &Site, kept: &Kept, patterns: Patterns) -> Result<Analyzed> {
        let folder = &site.docs_folder;
        if self.fresh {
            kept.reached.raw("delete_docs", &kept.request(json!({"folder": folder}))).await?;
        }
        kept.take_in(site, self.force).await?.iter().for_each(|remark| warn(remark));
        let earlier = [kept.read(folder, METADATA).await?, kept.read(folder, MODULE_TREE).await?];
        let style = ProgressStyle::with_template("{wide_bar} {pos} of {len} files")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        let tell = |done, total| {
            bar.set_length(total);
            bar.set_position(done);
        };
        let (heading, components) =
            site.survey(patterns, earlier.map(|doc| Some(doc?.content)), &tell).await?;
        let mut lines = [RawJson::encode(&heading)]
            .into_iter()
            .chain(components.map(|component| RawJson::encode(&component)));
        let chunks = std::iter::from_fn(move || {
            let mut chunk = String::new();
            while let Some(line) = (chunk.len() < CHUNK_BYTES).then(|| lines.next()).flatten() {
                chunk.extend([line.as_str(), "\n"]);
            }
            (!chunk.is_empty()).then(|| Ok(Bytes::from(chunk)))
        });
        kept.upload(stream::iter(chunks)).await
    }
}

fn warn(remark: &str) {
    output::say(&output::printable(&format!("warning: {remark}")));
}

impl Kept {
    async fn upload(
        &self,
        body: impl Stream<Item = Result<Bytes, Infallible>> + Send + 'static,
    ) -> Result<Analyzed> {
        match &self.reached {
            Reached::Store(keep, caller) => {
                let request = UploadAnalysis {
                    project_id: Some(self.project.clone()),
                    user_id: self.user.clone(),
                    idempotency_key: None,
                };
                let host = Host { keep, caller, roots: None, is_local: false };
                crate::base::effects::as_one_write(host.upload_analysis(request, body)).await
            }
            Reached::Server(server) => {
                // A stream is sent once, so a token that has expired meanwhile is renewed by a smaller call.
                self.reached.raw("list_docs", &self.request(json!({"limit": 1}))).await?;
                let names = [("project_id", &self.project)]
                    .into_iter()
                    .chain(self.user.iter().map(|user| ("user_id", user)));
                let query =
                    form_urlencoded::Serializer::new(String::new()).extend_pairs(names).finish();
                let request = server
                    .request(Method::POST, &format!("/v1/analyses?{query}"))
                    .timeout(Duration::from_secs(3_600));
                let response = request
                    .body(reqwest::Body::wrap_stream(body))
                    .send()
                    .await
                    .map_err(unreached)?;
                let reply = Server::accepted(response).await?.bytes().await.map_err(unreached)?;
                serde_json::from_slice(&reply).map_err(|_| server::foreign())
            }
        }
    }
}
