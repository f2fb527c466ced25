//! Imports one file: a thread reads it, while what it has found so far is sent.

use std::io;
use std::path::Path;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, future, stream};
use indicatif::ProgressBar;
use reqwest::Method;
use tokio::sync::{mpsc, oneshot};

use super::tally::Tally;
use super::upload::Uploader;
use crate::app::capture::formats::{self, Found, Report};
use crate::app::cli::Stop;
use crate::app::cli::server::{self, Server, unreached};
use crate::app::cli::target::Reached;
use crate::services::transfer::Imported;

/// Conversations that are sent at once.
const AT_ONCE: usize = 4;

fn read(path: &Path, bar: &ProgressBar, found: &mpsc::Sender<Found>) -> io::Result<Report> {
    let mut taker =
        |piece| found.blocking_send(piece).map_err(|_| io::ErrorKind::Interrupted.into());
    if path == Path::new("-") {
        return formats::read_stream(None, &mut bar.wrap_read(io::stdin()), &mut taker);
    }
    let (file, start) = (std::fs::File::open(path)?, bar.position());
    let about = file.metadata()?;
    if !about.is_file() {
        return formats::read_stream(None, &mut bar.wrap_read(file), &mut taker);
    }
    let report =
        formats::read_file(Some(&path.canonicalize()?), &mut Counted(file, bar), &mut taker);
    bar.set_position(start + about.len());
    report
}

/// indicatif's own wrapper would take a seek for the progress of all files.
struct Counted<'a>(std::fs::File, &'a ProgressBar);

impl io::Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|size| self.1.inc(*size as u64))
    }
}

impl io::Seek for Counted<'_> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

/// Also gives what has kept the file from being read to its end. An error is one of the store.
pub(super) async fn import(
    uploader: &Uploader<'_>,
    path: &Path,
    bar: ProgressBar,
) -> Result<(Tally, Option<String>), Stop> {
    let ((sender, mut pieces), (done, report), path) =
        (mpsc::channel(1), oneshot::channel(), path.to_owned());
    // A read of a pipe cannot be cancelled, so it gets a thread that nothing waits for.
    std::thread::Builder::new()
        .name("import".into())
        .spawn(move || drop(done.send(read(&path, &bar, &sender))))?;
    let first = pieces.recv().await;
    let is_export = matches!(first, Some(Found::Export(_)));
    let pieces =
        stream::iter(first).chain(stream::poll_fn(move |context| pieces.poll_recv(context)));
    let mut tally = Tally::default();
    if is_export && uploader.user.is_some() {
        return Err(Stop(
            "--user cannot be used with an export, whose records name their users.".into(),
        ));
    }
    if is_export {
        let chunks = pieces.filter_map(|piece| {
            future::ready(if let Found::Export(bytes) = piece {
                Some(Ok::<_, io::Error>(Bytes::from(bytes)))
            } else {
                None
            })
        });
        tally.records = export(uploader.reached, chunks).await.map_err(Stop::said)?;
    } else {
        let mut sent = pieces.map(|piece| uploader.send(piece)).buffer_unordered(AT_ONCE);
        while let Some(more) = sent.try_next().await? {
            tally.absorb(more);
        }
    }
    let report = report.await.unwrap_or_else(|_| Err(io::Error::other("its reader failed")));
    let Report { format, skips, trouble } = report
        .unwrap_or_else(|error| Report { trouble: Some(error.to_string()), ..Report::default() });
    tally.format = format;
    tally.skipped.absorb(skips);
    Ok((tally, trouble.map(|why| format!("it cannot be read to its end: {why}"))))
}

async fn export(
    reached: &Reached,
    chunks: impl futures_util::Stream<Item = io::Result<Bytes>> + Send + 'static,
) -> crate::Result<Imported> {
    match reached {
        Reached::Store(keep, caller) => keep.import(caller, chunks).await,
        Reached::Server(server) => {
            let request =
                server.request(Method::POST, "/v1/import").body(reqwest::Body::wrap_stream(chunks));
            let reply = Server::accepted(request.send().await.map_err(unreached)?).await?;
            serde_json::from_slice(&reply.bytes().await.map_err(unreached)?)
                .map_err(|_| server::foreign())
        }
    }
}
