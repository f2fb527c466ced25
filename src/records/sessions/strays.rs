//! Sessions that lie outside their owner's partition.
//!
//! A session's id tells its partition, and is drawn for its tenant's name. So one that is imported into a
//! tenant of another name lies elsewhere. The owner's partition notes where, and the session's job keeps
//! that note up.

use std::sync::LazyLock;

use bytes::Bytes;

use super::{Place, SessionId};
use crate::Result;
use crate::base::caller::Scope;
use crate::storage::backend::Backend;
use crate::storage::index::{self, Claim};
use crate::storage::store::{Call, Script, script};

static STRAYS: LazyLock<Script> = script!("strays", Reads, "records/sessions": "strays");
static NOTE: LazyLock<Script> = script!("note_stray", Maintains, "records/sessions": "note_stray");
static CENSUS: LazyLock<Script> =
    script!("census", Maintains, "records/sessions": "session" "evict" "census");

/// As many as a start evicts within one partition.
const MOST_EVICTIONS: usize = 256;

fn at_home(keep: &Backend, owner: Scope<'_>, script: &'static Script) -> Call {
    let home = keep.store().keyspace.numbered(SessionId::home(owner));
    script.on(home).key(home.strays(owner.tenant, index::hash(owner.user.unwrap_or_default())))
}

impl Place<'_> {
    /// Its scope is its owner's.
    pub(super) fn is_stray(&self) -> bool {
        self.partition().number()
            != self.keep.store().keyspace.numbered(SessionId::home(self.scope)).number()
    }

    pub(super) async fn note_if_stray(&self, millis: i64) -> Result<()> {
        if self.is_stray() {
            let call =
                at_home(self.keep, self.scope, &NOTE).arg(vec![self.partition().number() as u8]);
            self.keep.store().run(&call.number(millis)).await?;
        }
        Ok(())
    }
}

/// The partitions in which an owner has sessions, its own first.
pub(super) struct Homes<'a>(Vec<Place<'a>>);

impl<'a> Homes<'a> {
    pub async fn of(keep: &'a Backend, scope: Scope<'a>) -> Result<Self> {
        let others = match keep.store().keyspace.partitions().len() {
            1 => Bytes::new(),
            _ => keep.store().run(&at_home(keep, scope, &STRAYS)).await?.values.bytes()?,
        };
        let numbers = [SessionId::home(scope)].into_iter().chain(others);
        Ok(Self(
            numbers.map(|number| Place { keep, scope, id: SessionId::any_in(number) }).collect(),
        ))
    }

    pub fn are_several(&self) -> bool {
        self.0.len() > 1
    }

    pub async fn holder(&self, claim: Claim) -> Result<Option<SessionId>> {
        for place in &self.0 {
            if let Some(id) =
                claim.holder(place.keep.store(), place.partition(), place.scope.tenant).await?
            {
                return SessionId::from_bytes(&id).map(Some);
            }
        }
        Ok(None)
    }

    /// Evicts the least recently used of all, down to the cap.
    pub async fn trim(&self, cap: u64) -> Result<()> {
        let census = async |place: &Place<'_>, doomed: Bytes| {
            let owner = index::hash(place.scope.user.unwrap_or_default());
            let call = place.call(&CENSUS, None).arg(owner.to_vec()).arg(doomed);
            let mut values = place.keep.store().run(&call).await?.values;
            Ok::<_, crate::Error>((values.count()?, values.optional()?))
        };
        let mut all = Vec::new();
        for place in &self.0 {
            all.push(census(place, Bytes::new()).await?);
        }
        for _ in 0..MOST_EVICTIONS {
            let oldest = all
                .iter()
                .enumerate()
                .filter_map(|(at, (_, entry))| Some((entry.clone()?, at)))
                .min();
            let is_over = all.iter().map(|(live, _)| live).sum::<u64>() > cap;
            let Some((entry, at)) = oldest.filter(|_| is_over) else { break };
            all[at] = census(&self.0[at], entry).await?;
        }
        Ok(())
    }
}
