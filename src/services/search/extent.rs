//! What one index covers.

use crate::TenantId;
use crate::base::caller::{Scope, Whose};
use crate::base::hash::digest;

/// What one viewer finds in one project or in all, or a part of that.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Extent {
    pub tenant: TenantId,
    user: Option<String>,
    all_users: bool,
    pub project: Option<String>,
    /// It has the records whose ids' hashes end in `part`, of so many bits.
    bits: u32,
    part: u64,
}

impl Extent {
    pub fn new(viewer: Scope<'_>, project: Option<&str>) -> Self {
        Self {
            tenant: viewer.tenant.clone(),
            user: viewer.user.map(String::from),
            all_users: viewer.whose() == Whose::Everybody,
            project: project.map(String::from),
            bits: 0,
            part: 0,
        }
    }

    pub fn viewer(&self) -> Scope<'_> {
        Scope {
            user: self.user.as_deref(),
            all_users: self.all_users,
            ..Scope::housekeeping(&self.tenant)
        }
    }

    pub fn is_in(&self, project: Option<&str>) -> bool {
        self.project.is_none() || self.project.as_deref() == project
    }

    pub fn has(&self, project: Option<&str>, owner: Option<&str>) -> bool {
        self.is_in(project) && self.viewer().lists(owner)
    }

    pub fn is_whole(&self) -> bool {
        self.bits == 0
    }

    /// Whether the record with this id is in its part.
    pub fn takes(&self, id: &[u8]) -> bool {
        self.is_whole() || u64::from_be_bytes(digest(&[id])) % (1 << self.bits) == self.part
    }

    pub fn quarters(&self) -> [Self; 4] {
        [0, 1, 2, 3].map(|n| Self {
            bits: self.bits + 2,
            part: n << self.bits | self.part,
            ..self.clone()
        })
    }
}
