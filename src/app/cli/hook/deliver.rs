//! Delivers the spool in order. A file goes only once the store has its event, and the store passes
//! over one that it has had.

use std::collections::HashSet;
use std::fs::TryLockError;
use std::io;
use std::time::{Duration, Instant};

use super::spool::{Spool, Tags, Waiting};
use crate::app::capture::{RecordEvents, Recorded};
use crate::app::cli::project;
use crate::app::cli::target::Reached;
use crate::{Error, ErrorCode};

const BATCH_EVENTS: usize = 25;
const BATCH_BYTES: u64 = 512 << 10;

#[derive(Default)]
pub(super) struct Delivery {
    pub events: usize,
    /// The server's, if it has answered.
    pub version: Option<String>,
    pub failure: Option<Error>,
}

/// The events at the start that are of one conversation. `None` if the first cannot be read.
fn batch(waiting: &[Waiting], most: usize, spool: &str) -> Option<RecordEvents> {
    let first = waiting.first()?.read().ok()?;
    let (editor, conversation, mut bytes) = (first.editor, first.conversation, 0);
    let others = waiting.iter().take(most).skip(1).map_while(|file| {
        bytes += file.bytes;
        file.read().ok().filter(|letter| {
            bytes < BATCH_BYTES && letter.editor == editor && letter.conversation == conversation
        })
    });
    let events = [first.event].into_iter().chain(others.map(|letter| letter.event)).collect();
    Some(RecordEvents {
        editor,
        conversation,
        spool: spool.into(),
        events,
        project_id: first.project_id.or_else(|| project::of(first.folder.as_ref())),
        user_id: None,
    })
}

/// Delivers all if there are no `tags`. It starts no call after `until`, but for the first.
pub(super) async fn run(
    spool: &Spool<'_>,
    tags: Option<Tags>,
    reached: &Reached,
    until: Option<Instant>,
) -> io::Result<Delivery> {
    let (is_late, mut done) =
        (|| until.is_some_and(|until| Instant::now() > until), Delivery::default());
    let lock = spool.lock_file("delivery.lock")?;
    loop {
        match lock.try_lock() {
            Ok(()) => break,
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if is_late() => return Ok(done),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(2)).await,
        }
    }
    let (name, mut all) = (spool.name()?, spool.waiting()?);
    tags.inspect(|tags| tags.select(&mut all));
    let (mut waiting, mut most, mut stuck) = (&all[..], BATCH_EVENTS, HashSet::new());
    while !waiting.is_empty() && (waiting.len() == all.len() || !is_late()) {
        let remove = |count: usize| {
            waiting[..count].iter().for_each(|file| drop(std::fs::remove_file(&file.path)))
        };
        let Some(request) = batch(waiting, most, &name) else {
            match waiting[0].read().map_err(|error| (error.kind(), error)) {
                // Delivering those after it would make the store pass it over.
                Err((io::ErrorKind::Unsupported, error)) => {
                    let failure = Some(Error::new(ErrorCode::Unavailable, error.to_string()));
                    return Ok(Delivery { failure, ..done });
                }
                // As after a power cut.
                Err((io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof, _)) => {
                    spool.0.lose("an event that waited could not be read, and was dropped.");
                    remove(1);
                }
                // It has been dropped for room.
                Err((io::ErrorKind::NotFound, _)) if !waiting[0].path.is_symlink() => {}
                // Whether or not it can be read by now, its conversation waits for the next delivery.
                outcome => {
                    let why =
                        outcome.err().map_or("it was busy".into(), |(_, error)| error.to_string());
                    let message = format!(
                        "An event waits in {}, which could not be read: {why}.",
                        waiting[0].path.display()
                    );
                    done.failure = Some(Error::new(ErrorCode::Unavailable, message));
                    stuck.insert(waiting[0].tags.conversation());
                }
            }
            waiting = &waiting[1..];
            continue;
        };
        let (count, conversation) = (request.events.len(), waiting[0].tags.conversation());
        if !stuck.contains(&conversation) {
            match reached.call("record_events", &request).await {
                Ok(Recorded { version, .. }) => {
                    remove(count);
                    (done.events, done.version) = (done.events + count, Some(version));
                }
                Err(error) => match error.code() {
                    ErrorCode::Invalid | ErrorCode::TooLarge if count > 1 => {
                        most = count / 2;
                        continue;
                    }
                    // It would never be taken, and would hold up all after it.
                    ErrorCode::Invalid | ErrorCode::TooLarge => {
                        spool.0.lose(&format!(
                            "an event was refused, and dropped: {}",
                            error.message()
                        ));
                        remove(1);
                    }
                    ErrorCode::Conflict | ErrorCode::Damaged | ErrorCode::StoreFull => {
                        stuck.insert(conversation);
                        done.failure = Some(error);
                    }
                    _ => return Ok(Delivery { failure: Some(error), ..done }),
                },
            }
        }
        waiting = &waiting[count..];
    }
    Ok(done)
}
