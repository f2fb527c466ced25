//! Finds a conversation's thread, and where in the file to go on.

use std::io;

use chrono::{DateTime, Utc};

use super::upload::{Setback, Uploader};
use crate::RawJson;
use crate::app::capture::formats::{Body, Conversation, Skips};
use crate::app::capture::{self, Alignment, Drift, FindCapture, Likeness, Position, Standing};
use crate::base::json::Object;
use crate::records::threads::Gist;

/// Whether the conversation starts with all that has been imported.
fn goes_on(conversation: &mut Conversation, position: Option<Position>) -> io::Result<bool> {
    let Some(Position { entries, digest }) = position.filter(|position| position.entries > 0)
    else {
        return Ok(false);
    };
    if entries >= conversation.entries {
        return Ok((entries, digest) == (conversation.entries, conversation.digest));
    }
    Ok(conversation
        .read()?
        .nth(entries as usize - 1)
        .transpose()?
        .is_some_and(|entry| entry.digest == digest))
}

impl Uploader<'_> {
    async fn find(
        &self,
        conversation: &Conversation,
        key: &str,
    ) -> Result<(FindCapture, Standing), Setback> {
        let (key, user_id) = (conversation.id.is_none().then(|| key.into()), self.user.clone());
        let find = FindCapture { key, continuation_id: conversation.id, user_id };
        self.call("find_capture", &find).await.map(|standing| (find, standing))
    }

    pub(super) async fn standing(
        &self,
        conversation: &mut Conversation,
    ) -> Result<(FindCapture, Standing), Setback> {
        let own = self.find(conversation, &conversation.key).await?;
        let earlier = conversation.earlier_key.clone().filter(|key| *key != conversation.key);
        if let Some(key) = earlier.filter(|_| own.1.continuation_id.is_none()) {
            let (find, standing) = self.find(conversation, &key).await?;
            if standing.hooked || goes_on(conversation, standing.position)? {
                return Ok((find, standing));
            }
        }
        Ok(own)
    }

    /// Where to go on in it.
    pub(super) async fn alignment(
        &self,
        conversation: &mut Conversation,
        standing: &Standing,
        skips: &mut Skips,
    ) -> Result<Alignment, Setback> {
        let Some(id) = standing.continuation_id.filter(|_| standing.last_seq > 0) else {
            return Ok(Alignment::default());
        };
        let imported = if goes_on(conversation, standing.position)? {
            standing.position.unwrap_or_default().entries
        } else {
            0
        };
        if imported == conversation.entries || (imported > 0 && !standing.hooked) {
            return Ok(Alignment { start: imported as usize, ..Alignment::default() });
        }
        let drift = match (standing.hooked, conversation.has_branches) {
            (true, _) => Drift::Hooked,
            (false, true) => Drift::Branched,
            (false, false) => Drift::Edited,
        };
        let likeness = |turn: &RawJson, dialect| {
            let time = Object::of(turn.raw())
                .and_then(|turn| turn.string("timestamp")?.parse::<DateTime<Utc>>().ok());
            Likeness::of(
                &Gist::of(turn, dialect).unwrap_or_default(),
                time.map(|time| time.timestamp_millis()),
                drift,
            )
        };
        let (mut thread, mut entries, mut lines, dialect) =
            (Vec::new(), Vec::new(), Vec::new(), conversation.dialect);
        let note = |_: &Object<'_>, turn: RawJson| {
            thread.push(likeness(&turn, None));
            Ok(())
        };
        self.reached.turns(&id.to_string(), self.user.as_deref(), note).await?;
        for entry in conversation.read()? {
            let entry = entry?;
            lines.push(entry.line);
            entries.push(if let Body::Turn(turn) = &entry.body {
                likeness(turn, dialect)
            } else {
                Likeness::default()
            });
        }
        let found = capture::align(&entries, &thread, drift);
        let reason = "comes before turns that its thread has; to get it too, delete the thread and import again";
        skips.add(
            reason,
            found.lacking.first().map_or(0, |index| lines[*index]),
            found.lacking.len() as u64,
            !standing.hooked,
        );
        Ok(Alignment { start: found.start.max(imported as usize), ..found })
    }
}
