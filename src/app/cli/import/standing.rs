//! Finds a conversation's thread, and where in the file to go on.

use std::io;

use super::upload::{Setback, Uploader};
use crate::RawJson;
use crate::app::capture::formats::{Conversation, Skips};
use crate::app::capture::{
    self, Alignment, CaptureTurns, Drift, FindCapture, Likeness, Likenesses, Position, Standing,
};
use crate::base::json::Object;
use crate::records::threads::ThreadId;

/// Whether a later state of the tree has been imported. This one would bring back what that has undone.
pub(super) fn is_older_copy(conversation: &Conversation, standing: &Standing) -> bool {
    let ends = conversation.ended.map(|time| time.timestamp_millis()).zip(standing.ended_millis);
    conversation.tree.is_some() && ends.is_some_and(|(own, known)| own < known)
}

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

    /// Where to go on in it, and the seqs of the turns that have been undone.
    pub(super) async fn alignment(
        &self,
        conversation: &mut Conversation,
        standing: &Standing,
        skips: &mut Skips,
    ) -> Result<(Alignment, Vec<u64>), Setback> {
        let Some(id) = standing.continuation_id.filter(|_| standing.last_seq > 0) else {
            return Ok(Default::default());
        };
        let imported = if goes_on(conversation, standing.position)? {
            standing.position.unwrap_or_default().entries
        } else {
            0
        };
        let is_older = is_older_copy(conversation, standing);
        let imported = if is_older { conversation.entries } else { imported };
        if is_older || (imported > 0 && (imported == conversation.entries || !standing.hooked)) {
            return Ok((
                Alignment { start: imported as usize, ..Alignment::default() },
                Vec::new(),
            ));
        }
        let drift = match (standing.hooked, conversation.tree.is_some()) {
            (true, _) => Drift::Hooked,
            (false, true) => Drift::Branched,
            (false, false) => Drift::Edited,
        };
        let (mut thread, mut seqs, dialect) = (Vec::new(), Vec::new(), conversation.dialect);
        let note = |_: &Object<'_>, turn: RawJson| {
            seqs.push(Object::of(turn.raw()).and_then(|turn| turn.get("seq")?.get().parse().ok()));
            thread.push(Likeness::of(&turn, None, drift));
            Ok(())
        };
        self.reached.turns(&id.to_string(), self.user.as_deref(), note).await?;
        let (mut entries, mut lines, live) =
            (Likenesses::default(), Vec::new(), conversation.entries as usize);
        for entry in conversation.read_all()? {
            let entry = entry?;
            lines.push(entry.line);
            entries.add(entry, dialect, drift);
        }
        let entries = entries.all;
        let sources = match drift {
            Drift::Edited => Default::default(),
            _ => capture::sources(&entries, live, &thread, standing.hooked),
        };
        let mut undone = sources.undone.iter();
        thread.retain(|_| undone.next() != Some(&true));
        let found = capture::align(&entries[..live], &thread, drift, &sources.known);
        let reason = "comes before turns that its thread has; to get it too, delete the thread and import again";
        skips.add(
            reason,
            found.lacking.first().map_or(0, |index| lines[*index]),
            found.lacking.len() as u64,
            !standing.hooked,
        );
        let undone =
            seqs.into_iter().zip(sources.undone).filter_map(|(seq, is)| seq.filter(|_| is));
        Ok((Alignment { start: found.start.max(imported as usize), ..found }, undone.collect()))
    }

    /// The thread of a subagent's parent. If its own file has yet to come, it is made with no turns.
    pub(super) async fn parent(
        &self,
        conversation: &Conversation,
    ) -> Result<Option<ThreadId>, Setback> {
        let Some(key) = &conversation.parent_key else { return Ok(conversation.parent) };
        let (find, mut standing) = self.find(conversation, key).await?;
        if standing.continuation_id.is_none() {
            let request = CaptureTurns {
                key: find.key,
                user_id: find.user_id,
                tool_name: conversation.tool_name.clone(),
                project_id: Some(self.project_of(conversation)),
                created_at: conversation.began,
                ..CaptureTurns::default()
            };
            standing = self.call("capture_turns", &request).await?;
        }
        Ok(standing.continuation_id)
    }
}
