//! Who has come, by which door, and what is on offer to them.

use std::sync::Arc;

use super::Bounds;
use super::endpoint::About;
use super::http::{Admission, Seat};
use crate::app::repo::{Host, Roots};
use crate::base::buffers::Allowance;
use crate::{Caller, Error, Result, Threadkeep};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Door {
    /// A program wrote the request and reads the reply.
    Rest,
    /// A model did: its arguments are taken leniently, and replies are kept short.
    Tool,
}

/// A group of tools that can be switched off together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Toolset {
    Threads,
    Sessions,
    Workspace,
    Memory,
    Docs,
}

impl Toolset {
    pub const ALL: [Self; 5] =
        [Self::Threads, Self::Sessions, Self::Workspace, Self::Memory, Self::Docs];

    /// Reads names that are separated by commas.
    pub fn parse_list(names: &str) -> Result<Vec<Self>> {
        let read = |name: &str| match name.trim() {
            "threads" => Ok(Self::Threads),
            "sessions" => Ok(Self::Sessions),
            "workspace" => Ok(Self::Workspace),
            "memory" => Ok(Self::Memory),
            "docs" => Ok(Self::Docs),
            _ => Err(Error::invalid(
                "toolsets",
                "must list some of threads, sessions, workspace, memory and docs",
            )),
        };
        names.split(',').map(read).collect()
    }
}

/// What a request brings besides its arguments.
#[derive(Clone)]
pub(crate) struct Visit {
    pub(super) keep: Threadkeep,
    pub(super) caller: Caller,
    /// It came with a credential.
    pub(super) authenticated: bool,
    pub(super) door: Door,
    /// The client is on this host, so a path here means something to it.
    pub(super) local: bool,
    /// Large fields of the reply are to be left out.
    pub(super) brief: bool,
    pub(super) toolsets: Arc<[Toolset]>,
    pub(super) bounds: Bounds,
    /// Where repositories may be read.
    pub(super) root: Option<Arc<Roots>>,
    pub(super) admission: Option<Admission>,
}

impl Visit {
    /// What every request to a server starts from.
    pub fn new(keep: Threadkeep, caller: Caller, toolsets: &[Toolset], bounds: Bounds) -> Self {
        Self {
            keep,
            caller,
            authenticated: false,
            door: Door::Tool,
            local: true,
            brief: true,
            toolsets: toolsets.into(),
            bounds,
            root: None,
            admission: None,
        }
    }

    /// Says whether clients can be on this host at all.
    pub fn local(self, local: bool) -> Self {
        Self { local, ..self }
    }

    pub fn rooted(self, root: Option<Arc<Roots>>) -> Self {
        Self { root, ..self }
    }

    /// Makes a follower of a request that is about to wait.
    pub(super) fn sit_down(&self) -> Result<Seat> {
        self.admission
            .as_ref()
            .map_or(Ok(Seat::default()), |admission| admission.sit_down(self.caller.tenant()))
    }

    /// Only a request over HTTP has one.
    pub(super) fn allowance(&self) -> Option<Arc<Allowance>> {
        self.admission.as_ref()?.report.allowance()
    }

    pub(super) fn host(&self) -> Host<'_> {
        Host {
            keep: &self.keep,
            caller: &self.caller,
            roots: self.root.as_deref(),
            is_local: self.local,
        }
    }

    /// Whether a tool is listed.
    pub(super) fn lists(&self, about: &About) -> bool {
        about.toolsets.iter().any(|toolset| self.offers(*toolset))
    }

    /// Whether a toolset is switched on, and the set-up can serve it.
    pub(super) fn offers(&self, toolset: Toolset) -> bool {
        self.toolsets.contains(&toolset)
            && (!matches!(toolset, Toolset::Workspace | Toolset::Docs)
                || self.keep.backend().has_objects())
    }
}
