//! The memories around one memory.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::place::read_memory;
use super::shelves::Shelves;
use super::{Memory, MemoryId};
use crate::storage::backend::Backend;
use crate::storage::index::Direction;
use crate::{Caller, Error, Result};

const DEFAULT_DEPTH: u32 = 5;
const DEEPEST: u32 = 100;

/// Reads the memories that were stored just before and after one, in its project.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct MemoryTimeline {
    /// The memory in the middle.
    pub memory_id: MemoryId,
    /// How many before it: 5 if omitted.
    pub depth_before: Option<u32>,
    /// How many after it: 5 if omitted.
    pub depth_after: Option<u32>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// Every user's, and not only those that have no user.
    #[serde(default)]
    pub all_users: bool,
}

impl MemoryTimeline {
    /// Reads five on each side of this one.
    pub fn new(memory_id: MemoryId) -> Self {
        Self { memory_id, depth_before: None, depth_after: None, user_id: None, all_users: false }
    }
}

/// A memory among its neighbours.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Timeline {
    /// Oldest first, with the one that was asked for.
    pub items: Vec<Memory>,
}

pub(crate) async fn memory_timeline(
    keep: &Backend,
    caller: &Caller,
    request: MemoryTimeline,
) -> Result<Timeline> {
    let scope = caller.listing(&request.user_id, request.all_users)?;
    let depth = |field, depth: Option<u32>| match depth.unwrap_or(DEFAULT_DEPTH) {
        depth @ ..=DEEPEST => Ok(depth as usize),
        _ => Err(Error::invalid(field, format!("must be from 0 to {DEEPEST}"))),
    };
    let before = depth("depth_before", request.depth_before)?;
    let after = depth("depth_after", request.depth_after)?;
    let anchor = read_memory(keep, scope, request.memory_id).await?;
    let side = |direction| {
        Shelves::new(keep, scope, &anchor.memory.project_id)
            .from(Some(anchor.position()), direction)
    };
    let (mut items, later) = tokio::try_join!(
        side(Direction::Down).nearest(before),
        side(Direction::Up).nearest(after)
    )?;
    items.reverse();
    items.push(anchor.memory);
    items.extend(later);
    Ok(Timeline { items })
}
