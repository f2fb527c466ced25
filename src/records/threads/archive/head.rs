//! All of a thread but its turns, as an object. With its segments it is enough to bring it back.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::folder::{Folder, damaged};
use super::manifest::{self, Manifest};
use crate::records::threads::context::Context;
use crate::records::threads::line::TurnLine;
use crate::records::threads::record::Record;
use crate::records::threads::state::State;
use crate::storage::store::codec;
use crate::{RawJson, Result};

#[derive(Serialize, Deserialize)]
pub(in crate::records::threads) struct Head {
    /// With no turn in Redis.
    pub state: State,
    pub context: Context,
    pub summary: Option<String>,
    pub(super) preview: String,
    pub(super) pins: Vec<TurnLine>,
    pub manifest: Manifest,
    /// The hash's fields about recent writes, in base64, so that a repeat is still known.
    pub(super) remembered: BTreeMap<String, String>,
}

impl Head {
    pub(super) async fn read(folder: Folder<'_>, tag: &str) -> Result<Self> {
        let lines = folder.read(&manifest::head_name(tag)).await?;
        serde_json::from_slice(&lines).map_err(|_| damaged())
    }

    pub(super) async fn write(&self, folder: Folder<'_>) -> Result<()> {
        let line = String::from(RawJson::encode(self)) + "\n";
        folder.write(&manifest::head_name(&self.manifest.tag), line.into_bytes()).await
    }

    pub fn pins(&self) -> Result<Vec<Record>> {
        self.pins.iter().map(TurnLine::record).collect()
    }

    /// The names and values of the hash's fields, for a list that starts at `first`.
    pub(super) fn fields(&self, first: u64) -> Result<Vec<Bytes>> {
        let viewer = |user: &String| {
            [&[codec::PLAIN], &crate::storage::index::viewer(Some(user))[..]].concat()
        };
        let pins = self.pins()?.into_iter().filter(|pin| pin.seq < first);
        let pins: Vec<_> = pins.map(|pin| (self.state.pin_field(pin.seq), pin.packed())).collect();
        let mut fields = vec![
            ("context", codec::pack_json(&self.context)),
            ("manifest", self.manifest.encode().into()),
        ];
        fields.extend(self.context.user_id.as_ref().map(|user| ("owner", viewer(user))));
        fields.extend(self.summary.as_ref().map(|summary| ("summary", codec::pack(summary))));
        fields.extend((!self.preview.is_empty()).then(|| ("preview", codec::pack(&self.preview))));
        fields.extend(pins.iter().map(|(name, turn)| (name.as_str(), turn.to_vec())));
        for (name, value) in &self.remembered {
            fields.push((name, BASE64_STANDARD.decode(value).map_err(|_| damaged())?));
        }
        Ok(fields
            .into_iter()
            .flat_map(|(name, value)| [name.to_owned().into(), value.into()])
            .collect())
    }
}
