//! Writing model records.

use std::sync::LazyLock;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ModelRecord, field, models_call};
use crate::storage::backend::Backend;
use crate::storage::index::Fence;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::shared::MODEL_LIFE_MILLIS;
use crate::storage::store::{Script, codec, script};
use crate::{Caller, Error, Result};

static NOTE: LazyLock<Script> = script!("note_models", Grows, "records/model_records": "models");

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct NoteModels {
    /// At most 1,000.
    pub records: Vec<ModelRecord>,
    /// The user to act for.
    pub user_id: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct NotedModels {
    /// Records that are older than 24 hours, and were left out.
    pub expired: u64,
}

/// The latest record of each conversation stays, so this may be repeated.
pub(crate) async fn note_models(
    keep: &Backend,
    caller: &Caller,
    request: NoteModels,
) -> Result<NotedModels> {
    let (scope, now) = (caller.writing(&request.user_id)?, keep.now().timestamp_millis());
    if request.records.len() > 1_000 {
        return Err(Error::too_large(
            "records",
            "holds more than 1,000; send them in several calls",
        ));
    }
    let (mut call, mut expired) =
        (models_call(keep, &NOTE, Fence::around(scope.tenant, scope.user)).arg(""), 0);
    for record in &request.records {
        let Some(ModelRecord { editor, conversation, model, timestamp }) = record.trimmed()? else {
            continue;
        };
        let millis = timestamp.timestamp_millis().min(now);
        if millis <= now - MODEL_LIFE_MILLIS {
            expired += 1;
            continue;
        }
        let value = Bytes::from(
            [&[codec::PLAIN][..], &(millis as f64).to_be_bytes(), model.as_bytes()].concat(),
        );
        call = call
            .arg(field(&editor, &conversation))
            .arg(value.clone())
            .arg(field(&editor, ""))
            .arg(value);
    }
    let operation = Operation::new(None, Fingerprint::of("models"))?;
    keep.store().run(&call).await.map_err(|fault| operation.failed(fault))?;
    Ok(NotedModels { expired })
}
