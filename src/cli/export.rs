//! `threadkeep export`.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use clap::Args;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::Method;

use super::target::{Reached, Server, Target, unreached};
use super::{Stop, output};
use crate::transfer::{self, Line};

#[derive(Args)]
pub(super) struct Export {
    /// Only this user's records
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Only this project's
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// The file to write, which appears only once it is whole [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
}

impl Export {
    pub async fn run(self) -> Result<(), Stop> {
        let path = self.output.as_deref().filter(|path| *path != Path::new("-"));
        let unwritable =
            |error: std::io::Error| Stop(format!("--output cannot be written: {error}."));
        let beside = |path| {
            tempfile::NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))
        };
        let mut file = path.map(beside).transpose().map_err(unwritable)?;
        let bar = output::progress(None, file.is_some() || !std::io::stdout().is_terminal());
        let (mut chunks, mut last_line) = (self.chunks().await?, Vec::new());
        while let Some(chunk) = chunks.try_next().await? {
            match &mut file {
                Some(file) => file.write_all(&chunk).map_err(unwritable)?,
                None => std::io::stdout().write_all(&chunk)?,
            }
            bar.inc(chunk.len() as u64);
            last_line.extend_from_slice(&chunk);
            let start = memchr::memrchr(b'\n', last_line.trim_ascii_end()).unwrap_or(0);
            last_line.drain(..start);
        }
        bar.finish_and_clear();
        let totals = match serde_json::from_slice(&last_line) {
            Ok(Line::End(totals)) => totals,
            Ok(Line::Error(error)) => {
                let error: serde_json::Value = error.decode()?;
                return Err(Stop(output::printable(error["message"].as_str().unwrap_or_default())));
            }
            _ => return Err(Stop("the export was cut short.".into())),
        };
        if let Some((file, path)) = file.zip(path) {
            file.as_file().sync_all().and_then(|()| Ok(file.persist(path)?)).map_err(unwritable)?;
        }
        output::say(&format!(
            "Exported {} threads and {} sessions.",
            totals.threads, totals.sessions
        ));
        if totals.damaged.is_empty() {
            return Ok(());
        }
        Err(Stop(format!(
            "these records are damaged, and left out: {}.",
            output::printable(&totals.damaged.join(", "))
        )))
    }

    async fn chunks(&self) -> Result<BoxStream<'static, Result<Bytes, Stop>>, Stop> {
        Ok(match self.target.reach().await? {
            Reached::Store(keep, caller) => {
                let request = transfer::Export {
                    user_id: self.user.clone(),
                    project_id: self.project.clone(),
                };
                keep.export(&caller, request).await?.map_err(Stop::from).boxed()
            }
            Reached::Server(server) => {
                let filters = [("user_id", &self.user), ("project_id", &self.project)];
                let filters =
                    filters.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
                let query =
                    form_urlencoded::Serializer::new(String::new()).extend_pairs(filters).finish();
                let response =
                    Server::send(server.request(Method::GET, &format!("/v1/export?{query}")))
                        .await?;
                response.bytes_stream().map_err(unreached).boxed()
            }
        })
    }
}
