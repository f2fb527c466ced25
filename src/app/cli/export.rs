//! `threadkeep export`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use clap::Args;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::Method;

use super::server::{Server, of_read, unreached};
use super::signals::Signals;
use super::target::{Reached, Target};
use super::{Stop, output};
use crate::services::transfer::{self, Line};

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

enum Sink {
    /// A file that takes its place once it is whole.
    Whole(tempfile::NamedTempFile, PathBuf),
    /// Standard output, a pipe or a device.
    Stream(Box<dyn Write>),
}

impl Sink {
    fn open(path: Option<&Path>) -> io::Result<Self> {
        Ok(match path.filter(|path| *path != Path::new("-")) {
            None => Self::Stream(Box::new(io::stdout())),
            Some(path) if path.exists() && !path.is_file() => {
                Self::Stream(Box::new(std::fs::File::create(path)?))
            }
            Some(path) => {
                let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
                Self::Whole(tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?, path)
            }
        })
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Whole(file, _) => file,
            Self::Stream(stream) => stream,
        }
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Self::Whole(file, path) => {
                file.as_file().sync_all().and_then(|()| Ok(file.persist(path).map(drop)?))
            }
            Self::Stream(mut stream) => stream.flush(),
        }
    }
}

impl Export {
    pub async fn run(self) -> Result<(), Stop> {
        let mut signals = Signals::listen()?;
        // Dropping the export removes the file that it was writing.
        tokio::select! {
            outcome = self.write() => outcome,
            _ = signals.next() => Err(Stop("the export was interrupted.".into())),
        }
    }

    async fn write(&self) -> Result<(), Stop> {
        let unwritable =
            |error: std::io::Error| Stop(format!("the export cannot be written: {error}."));
        let (mut chunks, mut last_line) = (self.chunks().await?, Vec::new());
        let mut sink = Sink::open(self.output.as_deref()).map_err(unwritable)?;
        // Whatever reads a pipe may have a bar of its own.
        let to_a_file = matches!(sink, Sink::Whole(..)) || Path::new("/dev/stdout").is_file();
        let bar = output::progress(None, to_a_file);
        while let Some(chunk) = chunks.try_next().await? {
            sink.writer().write_all(&chunk).map_err(unwritable)?;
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
        sink.finish().map_err(unwritable)?;
        output::say(&format!(
            "Exported {} threads, {} sessions, {} memories and {} docs.",
            totals.threads, totals.sessions, totals.memories, totals.docs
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
        Ok(match self.target.reach_used().await? {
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
                let path = format!("/v1/export?{query}");
                let response = server.exchange(|| server.request(Method::GET, &path)).await;
                Server::accepted(response.map_err(of_read)?)
                    .await
                    .map_err(of_read)?
                    .bytes_stream()
                    .map_err(|error| of_read(unreached(error)).into())
                    .boxed()
            }
        })
    }
}
