//! Events that wait for delivery, one to a file, named by position, tags and size.
//!
//! Positions are given out and files written under one lock, so none appears after a later one has
//! been delivered. Later releases must read these files.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::home::Home;
use super::payload::{Editor, Payload};
use crate::RawJson;
use crate::app::capture::{Event, Happening};
use crate::app::cli::{Stop, private};
use crate::base::hash::digest;

const VERSION: u32 = 1;
const MOST_EVENTS: usize = 10_000;
const MOST_BYTES: u64 = 64 << 20;
/// How long after one of Cursor's events its twin may come, and how many may wait for theirs.
const TWIN_MICROS: u64 = 60_000_000;
const MOST_TWINS: usize = 64;

pub(super) struct Spool<'a>(pub &'a Home);

/// Hashes of where an event is to go, of the folder that it comes from, and of its conversation.
#[derive(Clone, Copy)]
pub(super) struct Tags([u64; 3]);

impl Tags {
    pub fn new(destination: &str, folder: &str, conversation: &str) -> Self {
        Self(
            [destination, folder, conversation]
                .map(|text| u64::from_be_bytes(digest(&[text.as_bytes()])) >> 16),
        )
    }

    pub fn conversation(self) -> u64 {
        self.0[2]
    }

    /// Keeps the events that a hook with these tags delivers: those for its own destination, and those of
    /// its folder, whose hook has then been pointed elsewhere. A conversation's go together, or a later
    /// one would make the store pass over an earlier.
    pub fn select(self, waiting: &mut Vec<Waiting>) {
        let meets = |Self(tags): &Self| tags.iter().zip(self.0).any(|(tag, own)| *tag == own);
        let conversations: HashSet<_> =
            waiting.iter().map(|file| file.tags).filter(meets).map(|tags| tags.0[2]).collect();
        waiting.retain(|file| conversations.contains(&file.tags.0[2]));
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Letter {
    version: u32,
    pub editor: String,
    pub conversation: String,
    /// Without it, the folder tells. Asking git could take too long for an event that is not yet safe.
    pub project_id: Option<String>,
    pub folder: String,
    pub event: Event,
}

pub(super) struct Waiting {
    pub path: PathBuf,
    pub tags: Tags,
    pub bytes: u64,
}

impl Waiting {
    /// One of a later release is `Unsupported`.
    pub fn read(&self) -> io::Result<Letter> {
        let json = fs::read(&self.path)?;
        crate::base::json::check_version(&json, "version", VERSION, "event in the spool")
            .map_err(|error| io::Error::new(io::ErrorKind::Unsupported, error))?;
        Ok(serde_json::from_slice(&json)?)
    }
}

#[derive(Serialize, Deserialize)]
struct State {
    /// The server keeps a position under it.
    name: String,
    position: u64,
    /// Cursor's latest events: a hash, whether Cursor's own hook brought it, and its position.
    twins: Vec<(u64, bool, u64)>,
}

/// What is the same of an event, whichever of the two hooks tells of it.
fn likeness(conversation: &str, happening: &Happening) -> u64 {
    let essence = match happening {
        Happening::Tool(tool) if tool.id.is_some() => RawJson::encode(&tool.id),
        Happening::Tool(tool) => tool.input.clone(),
        Happening::Delegation { agent, .. } => RawJson::encode(&[agent]),
        Happening::End { .. } => RawJson::encode("end"),
        other => RawJson::encode(other),
    };
    u64::from_be_bytes(digest(&[conversation.as_bytes(), essence.as_str().as_bytes()]))
}

impl Spool<'_> {
    pub fn lock_file(&self, name: &str) -> io::Result<File> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.create(true).append(true).open(self.0.0.join(name))
    }

    /// Changes the state under its lock.
    fn with_state<T>(
        &self,
        change: impl FnOnce(&mut State) -> T,
        then: impl FnOnce(T) -> io::Result<T>,
    ) -> io::Result<T> {
        let (lock, path) = (self.lock_file("spool.lock")?, self.0.0.join("spool.json"));
        lock.lock()?;
        let stored = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let name = format!("{:016x}", uuid::Uuid::new_v4().as_u64_pair().1);
        let mut state = stored.unwrap_or(State { name, position: 0, twins: Vec::new() });
        let outcome = change(&mut state);
        private::write(&path, RawJson::encode(&state).as_str().as_bytes())?;
        then(outcome)
    }

    pub fn name(&self) -> io::Result<String> {
        let stored = fs::read(self.0.0.join("spool.json"))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<State>(&bytes).ok());
        stored
            .map_or_else(|| self.with_state(|state| state.name.clone(), Ok), |state| Ok(state.name))
    }

    /// False for the twin of an event that has been added.
    pub fn add(
        &self,
        payload: Payload,
        project_id: Option<String>,
        tags: Tags,
    ) -> Result<bool, Stop> {
        let Some(happening) = payload.happening else { return Ok(true) };
        let conversation = payload
            .conversation
            .ok_or_else(|| Stop("the editor's event names no conversation.".into()))?;
        let (timestamp, is_own) = (chrono::Utc::now(), payload.route == Editor::Cursor);
        let hash = (payload.editor == Editor::Cursor).then(|| likeness(&conversation, &happening));
        let place = |state: &mut State| {
            state.position = (state.position + 1).max(timestamp.timestamp_micros() as u64);
            let position = state.position;
            state.twins.retain(|(.., earlier)| earlier + TWIN_MICROS > position);
            if let Some(twin) = state
                .twins
                .iter()
                .position(|(known, own, _)| Some(*known) == hash && *own != is_own)
            {
                state.twins.remove(twin);
                return None;
            }
            state.twins.extend(hash.map(|hash| (hash, is_own, position)));
            state.twins.drain(..state.twins.len().saturating_sub(MOST_TWINS));
            Some(position)
        };
        let write = |placed: Option<u64>| {
            let Some(position) = placed else { return Ok(None) };
            let event = Event { position, timestamp, model: payload.model, happening };
            let json = RawJson::encode(&Letter {
                version: VERSION,
                editor: payload.editor.name().into(),
                conversation,
                project_id,
                folder: payload.folder,
                event,
            });
            let (Tags([destination, folder, conversation]), size) = (tags, json.as_str().len());
            self.make_room(size as u64)?;
            let name = format!(
                "{position:016x}-{destination:x}-{folder:x}-{conversation:x}-{size:x}.json"
            );
            private::write(&self.0.spool().join(name), json.as_str().as_bytes()).map(|()| placed)
        };
        let added = self.with_state(place, write).map_err(|error| {
            Stop(format!("the event could not be spooled, and is lost: {error}."))
        })?;
        Ok(added.is_some())
    }

    /// The oldest go.
    fn make_room(&self, size: u64) -> io::Result<()> {
        let waiting = self.waiting()?;
        let mut bytes = size + waiting.iter().map(|event| event.bytes).sum::<u64>();
        for (count, oldest) in (1..=waiting.len()).rev().zip(&waiting) {
            if count < MOST_EVENTS && bytes <= MOST_BYTES {
                break;
            }
            bytes -= oldest.bytes;
            let _ = fs::remove_file(&oldest.path);
            self.0.lose("its spool was full, and the oldest events that waited were dropped.");
        }
        Ok(())
    }

    /// Oldest first.
    pub fn waiting(&self) -> io::Result<Vec<Waiting>> {
        let read = |entry: &fs::DirEntry| {
            let path = entry.path();
            let parts = path
                .file_name()?
                .to_str()?
                .strip_suffix(".json")?
                .split('-')
                .map(|part| u64::from_str_radix(part, 16).ok());
            let [position, destination, folder, conversation, bytes] =
                parts.collect::<Option<Vec<_>>>()?[..]
            else {
                return None;
            };
            Some((
                position,
                Waiting { tags: Tags([destination, folder, conversation]), bytes, path },
            ))
        };
        let entries = fs::read_dir(self.0.spool())?.collect::<io::Result<Vec<_>>>()?;
        let mut all: Vec<_> = entries.iter().filter_map(read).collect();
        all.sort_unstable_by_key(|(position, _)| *position);
        Ok(all.into_iter().map(|(_, waiting)| waiting).collect())
    }
}
