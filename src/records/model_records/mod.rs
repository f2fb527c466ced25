//! Which model an editor's conversation runs on, as its hooks last saw it.
//!
//! An owner's records are one hash. Its fields are an editor, a line break and a conversation, or no
//! conversation for the editor's latest.

mod note;
mod record;

use std::sync::LazyLock;

use bytes::Bytes;

pub(crate) use self::note::{NoteModels, NotedModels, note_models};
pub(crate) use self::record::{ModelRecord, checked, model_name};
use crate::Result;
use crate::storage::backend::Backend;
use crate::storage::index::Fence;
use crate::storage::store::shared::MODEL_LIFE_MILLIS;
use crate::storage::store::{Call, Needs, Partition, Script, script};

static READ: LazyLock<Script> = script!("model", Reads, "records/model_records": "models");
static ERASE: LazyLock<Script> =
    script!("erase_models", Maintains, "records/model_records": "erase");

fn field(editor: &str, conversation: &str) -> String {
    format!("{editor}\n{conversation}")
}

fn models_call(keep: &Backend, script: &'static Script, owner: Fence<'_>) -> Call {
    let partition = keep.store().keyspace.partition(&owner.user);
    let call = script
        .on(partition)
        .needs(Needs::Nothing)
        .key(partition.models(owner.tenant, &owner.name()));
    call.number(keep.now().timestamp_millis() - MODEL_LIFE_MILLIS)
}

/// With a conversation, only its own record counts. Without one, the editor's latest does.
pub(crate) async fn recorded_model(
    keep: &Backend,
    owner: Fence<'_>,
    editor: &str,
    conversation: Option<&str>,
) -> Result<Option<String>> {
    let call = models_call(keep, &READ, owner).arg(field(editor, conversation.unwrap_or_default()));
    let model = |record: Bytes| String::from_utf8(record.get(9..)?.to_vec()).ok();
    Ok(keep.store().run(&call).await?.values.optional()?.and_then(model))
}

/// If they are in this partition.
pub(crate) async fn erase_models(
    keep: &Backend,
    owner: Fence<'_>,
    partition: &Partition,
) -> Result<()> {
    if keep.store().keyspace.partition(&owner.user) != partition {
        return Ok(());
    }
    Ok(keep.store().run(&models_call(keep, &ERASE, owner)).await.map(drop)?)
}
