//! A memory as a line of an export, and its way back in.

use std::sync::LazyLock;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::place::Place;
use super::record::{Body, Stored, pack_tags, tidy_tags};
use super::replace::own_claim;
use super::shelves::{EVERYONES, OWN};
use super::store::claim;
use super::{Memory, MemoryId, MemoryType};
use crate::base::caller::Scope;
use crate::base::{limits, time};
use crate::storage::backend::Backend;
use crate::storage::hints::Text;
use crate::storage::index::{self, Fence, Walk};
use crate::storage::kinds::Records;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Script, Word, codec, script};
use crate::{Caller, Error, Origin, Result, TenantId};

static ADMIT: LazyLock<Script> = script!("admit_memory", Grows, "storage/index": "holder" "fence", "records/memory": "memory" "admit");

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MemoryLine {
    memory_id: MemoryId,
    content: String,
    memory_type: MemoryType,
    tags: Vec<String>,
    shared: bool,
    user_id: Option<String>,
    /// Without `org_id`, which is the tenant that holds it.
    origin: Origin,
    /// Orders the project's memories.
    position: u64,
    #[serde(serialize_with = "time::write_time", deserialize_with = "time::read_time")]
    created_at: DateTime<Utc>,
    #[serde(
        default,
        serialize_with = "time::write_optional_time",
        deserialize_with = "time::read_optional_time"
    )]
    expires_at: Option<DateTime<Utc>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replaced_by: Option<MemoryId>,
}

pub(crate) enum Admission {
    Added,
    /// The tenant has a memory with its id, or its owner one with its content.
    Present,
    Expired,
}

impl MemoryLine {
    /// The ids of a tenant's memories. The caller checks each record against the filters.
    pub fn all<'a>(
        keep: &'a Backend,
        tenant: &'a TenantId,
        user: Option<&str>,
        project: Option<&str>,
    ) -> Walk<'a> {
        Walk::new(
            keep.store(),
            tenant,
            Records::Memories,
            index::facets([(OWN, user), (EVERYONES, project)]),
        )
    }

    /// `None` if it is not this user's or this project's.
    pub fn of(stored: Stored, user: Option<&str>, project: Option<&str>) -> Option<Self> {
        let Memory { memory_id, content, memory_type, tags, shared, user_id, origin, .. } =
            stored.memory;
        let wanted = (user.is_none() || user == user_id.as_deref())
            && project.is_none_or(|project| project == stored.memory.project_id);
        wanted.then_some(Self {
            memory_id,
            content,
            memory_type,
            tags,
            shared,
            user_id,
            origin: Origin { org_id: None, ..origin },
            position: stored.micros as u64,
            created_at: stored.memory.created_at,
            expires_at: stored.memory.expires_at,
            replaced_by: stored.memory.replaced_by,
        })
    }

    pub async fn admit(self, keep: &Backend, tenant: &TenantId) -> Result<Admission> {
        let Self { memory_id: id, content, memory_type, .. } = self;
        limits::check_names([("user_id", &self.user_id)])?;
        Body::check_content(&content)?;
        let (tags, caller) = (tidy_tags(&self.tags)?, Caller::new(tenant.clone()));
        let origin = self.origin.stated(None, &caller)?.completed(Origin::default(), &caller)?;
        let project =
            origin.project_id.clone().filter(|project| id.belongs_in(index::hash(project)));
        let project = project.ok_or_else(|| {
            Error::invalid("project_id", "must be the one that the memory was stored in")
        })?;
        // Beyond that, a double cannot tell one number from the next.
        if self.position >= 1 << 52 {
            return Err(Error::invalid("position", "is out of range"));
        }
        let ends = self.expires_at.map(|time| time.timestamp_millis());
        if ends.is_some_and(|ends| ends <= keep.now().timestamp_millis()) {
            return Ok(Admission::Expired);
        }

        let room = keep.room(tenant, Records::Memories).await?;
        let scope = Scope { user: self.user_id.as_deref(), ..Scope::housekeeping(tenant) };
        let place = Place { keep, scope, id, project: index::hash(&project) };
        let call = place
            .call(&ADMIT)
            .key(Fence::around(tenant, scope.user).key(place.partition()))
            .flag(room.is_ok())
            .arg(
                self.replaced_by
                    .map_or_else(|| claim(scope, &project, &content), |_| own_claim(id)),
            )
            .number(self.position)
            .number(ends.unwrap_or(0))
            .flag(self.shared)
            .arg(pack_tags(&tags))
            .arg(codec::pack_json(&Body {
                content,
                memory_type,
                origin,
                created_millis: self.created_at.timestamp_millis(),
                replaced_by: self.replaced_by,
            }));
        let answer = place.write(call, &Operation::new(None, Fingerprint::of("import"))?).await?;
        match answer.word {
            Word::Fenced => Err(Fence::refusal()),
            Word::Held => Ok(Admission::Present),
            Word::Exists if !answer.resent => Ok(Admission::Present),
            _ => {
                room?.settle(true);
                keep.hints().note(tenant, Text::Memory, id.as_bytes());
                Ok(Admission::Added)
            }
        }
    }
}
