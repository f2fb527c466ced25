//! The hooks' own folder, `hooks` in the data folder, which only its user can enter.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::app::cli::{Stop, private};

pub(super) struct Home(pub PathBuf);

/// A small file that one hook leaves for a later one, or for a person.
#[derive(Clone, Copy)]
pub(super) enum Note {
    /// What the last session was given.
    Context,
    Failure,
    /// That events are gone, until a session's start has said so.
    Lost,
    /// When a deadline was last missed.
    Slow,
    /// When a newer server was last mentioned.
    Newer,
}

impl Home {
    pub fn at(data_dir: &Path) -> Self {
        Self(data_dir.join("hooks"))
    }

    pub fn make(data_dir: &Path) -> Result<Self, Stop> {
        let home = Self::at(data_dir);
        let unusable = |error: io::Error| {
            Stop(format!("{} cannot hold its spool: {error}.", home.0.display()))
        };
        private::folder(&home.0).and_then(|()| private::folder(&home.spool())).map_err(unusable)?;
        Ok(home)
    }

    pub fn spool(&self) -> PathBuf {
        self.0.join("spool")
    }

    pub fn path(&self, note: Note) -> PathBuf {
        self.0.join(match note {
            Note::Context => "last-context.txt",
            Note::Failure => "last-failure.txt",
            Note::Lost => "lost.txt",
            Note::Slow => "slow",
            Note::Newer => "newer-server",
        })
    }

    /// A note that cannot be written is done without.
    pub fn write(&self, note: Note, text: &str) {
        let _ = private::write(&self.path(note), text.as_bytes());
    }

    /// Adds to the reasons for which events are gone.
    pub fn lose(&self, why: &str) {
        let earlier = self.read(Note::Lost).unwrap_or_default();
        let others = earlier.lines().filter(|line| *line != why).take(4);
        self.write(Note::Lost, &Vec::from_iter([why].into_iter().chain(others)).join("\n"));
    }

    pub fn read(&self, note: Note) -> Option<String> {
        std::fs::read_to_string(self.path(note)).ok()
    }

    pub fn take(&self, note: Note) -> Option<String> {
        self.read(note).inspect(|_| drop(std::fs::remove_file(self.path(note))))
    }

    pub fn age(&self, note: Note) -> Option<Duration> {
        Some(self.path(note).metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
    }
}
