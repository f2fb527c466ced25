//! Keeps up a recorded session's summary without a model, so that the next one starts informed.
//!
//! It quotes: prompts, sentences that say in English that something was decided or comes next, the
//! latest answer, and the editor's own summary.

use super::headline;
use crate::base::json::Object;
use crate::records::sessions::{Session, SummarizeSession};
use crate::records::threads::Gist;
use crate::services::quotes::{ANSWER, AUTHOR, COMPACTION};
use crate::{Origin, RawJson};

const DECIDING: [&str; 12] = [
    "decided",
    "decision",
    "we will ",
    "we'll ",
    "let's use",
    "go with",
    "going with",
    "we chose",
    "i chose",
    "agreed",
    "settled on",
    "from now on",
];
const HEDGING: [&str; 6] =
    ["not decided", "n't decided", "undecided", "not yet", "be decided", "no decision"];
const FOLLOWING: [&str; 5] = ["next step", "next:", "next, ", "to do:", "still need"];
const LINE_CHARS: usize = 300;
const QUOTE_CHARS: usize = 1_500;

fn sentences<'a>(text: &'a str, cues: &'a [&str]) -> impl Iterator<Item = String> + 'a {
    let prose = text.split("```").step_by(2).flat_map(str::lines);
    let all = prose
        .flat_map(|line| line.split_inclusive(". "))
        .map(|text| text.trim().trim_start_matches(['-', '*', ' ']));
    let tells = move |text: &&str| {
        let lowered = text.to_lowercase();
        let has = |cues: &[&str]| cues.iter().any(|cue| lowered.contains(cue));
        !text.ends_with(['?', ':']) && has(cues) && !has(&HEDGING)
    };
    all.filter(tells).map(|text| headline(text, LINE_CHARS))
}

/// Puts an entry first, and keeps `most`.
fn note(list: &mut Vec<String>, entry: String, most: usize) {
    list.retain(|known| *known != entry);
    list.insert(0, entry);
    list.truncate(most);
}

/// The summary with what `turns` and a compaction add to it. `None` if it is to stay as it is.
pub(super) fn updated(
    session: &Session,
    turns: &[RawJson],
    compaction: Option<&str>,
) -> Option<SummarizeSession> {
    let mut new = SummarizeSession::new(session.session_id);
    if let Some(old) = session.summary.clone() {
        old.origin.tool_name.filter(|author| author == AUTHOR)?;
        (new.topics, new.decisions, new.next_steps, new.key_files) =
            (old.topics, old.decisions, old.next_steps, old.key_files);
    }
    let mut take = |label: &str| {
        let place = new.decisions.iter().position(|entry| entry.starts_with(label))?;
        Some(new.decisions.remove(place))
    };
    let (mut answer, mut summary) = (take(ANSWER), take(COMPACTION));
    let mut texts = Vec::new();
    for turn in turns {
        let files = Object::of(turn.raw()).and_then(|turn| turn.strings("files"));
        files.into_iter().flatten().for_each(|path| note(&mut new.key_files, path, 10));
        for gist in Gist::of(turn, None).unwrap_or_default() {
            let text = gist.texts.join("\n");
            if gist.human {
                note(&mut new.topics, headline(&text, LINE_CHARS), 5);
            } else if gist.role == "assistant" && !text.trim().is_empty() {
                answer = Some(format!("{ANSWER}{}", headline(&text, QUOTE_CHARS)));
            } else {
                continue;
            }
            texts.push(text);
        }
    }
    summary =
        compaction.map(|text| format!("{COMPACTION}{}", headline(text, QUOTE_CHARS))).or(summary);
    for text in texts.iter().map(String::as_str).chain(compaction) {
        sentences(text, &DECIDING).for_each(|entry| note(&mut new.decisions, entry, 12));
        sentences(text, &FOLLOWING).for_each(|entry| note(&mut new.next_steps, entry, 3));
    }
    new.decisions.extend(summary.into_iter().chain(answer));
    new.origin = Some(Origin { tool_name: Some(AUTHOR.into()), ..Origin::default() });
    (!new.decisions.is_empty()).then_some(new)
}
