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
        let [home] =
            digest(&[owner.tenant.as_str().as_bytes(), owner.user.unwrap_or_default().as_bytes()]);
        Self(hex_id::draw(home))
    }

    pub(super) fn partition(self) -> u8 {
        self.0[0]
    }
}
