//! A session's id.

use crate::base::caller::Scope;
use crate::base::hash::digest;
use crate::base::hex_id::{self, hex_id};

/// A session's id: 12 hex digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionId([u8; 6]);

hex_id!(
    SessionId,
    "session_id",
    "is not a session's id; pass the 12 hex digits that start_session returned"
);

impl SessionId {
    /// A random id in its owner's partition, where one script can count all the owner's sessions.
    pub(super) fn draw(owner: Scope<'_>) -> Self {
        Self(hex_id::draw(Self::home(owner)))
    }

    pub(super) fn home(owner: Scope<'_>) -> u8 {
        digest::<1>(&[owner.tenant.as_str().as_bytes(), owner.user.unwrap_or_default().as_bytes()])
            [0]
    }

    /// For a script that is about a partition, and no one session.
    pub(super) fn any_in(partition: u8) -> Self {
        Self([partition, 0, 0, 0, 0, 0])
    }

    pub(super) fn partition(self) -> u8 {
        self.0[0]
    }
}
