//! Where an owner's topic is. A user's all share a partition, where an erasure finds them.

use std::sync::LazyLock;

use bytes::Bytes;

use crate::Result;
use crate::base::caller::Scope;
use crate::base::hash::digest;
use crate::base::limits;
use crate::storage::backend::Backend;
use crate::storage::index::Fence;
use crate::storage::store::{Call, Needs, Partition, Script, Subject, script};

static ERASE: LazyLock<Script> =
    script!("erase_topics", Maintains, "records/notifications": "erase");

pub(super) struct Topic<'a> {
    pub partition: &'a Partition,
    pub subject: Subject,
    keys: [String; 2],
    /// For a user's: the set of their topics.
    pub all: Option<String>,
}

impl<'a> Topic<'a> {
    pub fn new(keep: &'a Backend, scope: Scope<'_>, name: &str) -> Result<Self> {
        limits::check_name("topic", name)?;
        let (tenant, keyspace) = (scope.tenant, &keep.store().keyspace);
        let subject: Subject =
            digest(&[tenant.as_str(), scope.user.unwrap_or_default(), name].map(str::as_bytes));
        let user = scope.user.map(|_| Fence::around(tenant, scope.user));
        let partition = user
            .map_or_else(|| keyspace.partition(&subject), |user| keyspace.partition(&user.user));
        let all = user.map(|user| partition.topics(tenant, &user.name()));
        Ok(Self { partition, subject, keys: partition.topic(tenant, &subject), all })
    }

    /// No event outlasts a loss, so none of these waits for a recovery.
    pub fn call(&self, script: &'static Script) -> Call {
        let call = script.on(self.partition).needs(Needs::Nothing).about(self.subject);
        self.keys.iter().cloned().fold(call, Call::key)
    }
}

/// If they are in this partition.
pub(crate) async fn erase_notifications(
    keep: &Backend,
    user: Fence<'_>,
    partition: &Partition,
) -> Result<()> {
    let mut subjects: Vec<Bytes> = Vec::new();
    let mut is_left = keep.store().keyspace.partition(&user.user) == partition;
    while is_left {
        let call = ERASE
            .on(partition)
            .needs(Needs::Nothing)
            .key(partition.topics(user.tenant, &user.name()));
        let call = subjects
            .iter()
            .flat_map(|subject| partition.topic(user.tenant, subject))
            .fold(call, Call::key);
        subjects = keep.store().run(&call.args(subjects).promised()).await?.values.strings()?;
        is_left = !subjects.is_empty();
    }
    Ok(())
}
