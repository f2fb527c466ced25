//! Checks the turns of one call and packs them for the store.

use bytes::Bytes;

use super::Dialect;
use super::history::{Message, Role, parse};
use super::record::{Header, Kind, Record};
use crate::base::json::Object;
use crate::base::limits;
use crate::storage::store::shared::FILE_PLACES;
use crate::storage::store::{Call, codec};
use crate::{Error, RawJson, Result};

const PREVIEW_CHARS: usize = 160;

/// Turns as `push` in `lua/push.lua` takes them.
#[derive(Debug, Default)]
pub(super) struct Batch {
    pub preview: Preview,
    /// One of its turns is the assistant's.
    pub has_answer: bool,
    records: Vec<Bytes>,
    paths: Vec<(u64, String)>,
    estimate: bool,
}

/// How errors name a turn's fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Given {
    /// As `turns[2].role`.
    InTurns,
    /// As `role`, since the request itself held the fields of one turn.
    Alone,
    /// As `items[2].role`.
    InItems,
}

impl Batch {
    /// Takes time in proportion to the turns' size, since it counts their tokens.
    pub fn new(
        turns: &[RawJson],
        given: Given,
        dialect: Option<Dialect>,
        millis: i64,
        most: limits::BatchLimits,
    ) -> Result<Self> {
        Self::default().fill(turns, given, dialect, millis, most)
    }

    /// One that counts no tokens, for a process that would not live to use the tokenizer twice.
    pub fn estimating() -> Self {
        Self { estimate: true, ..Self::default() }
    }

    pub fn fill(
        mut self,
        turns: &[RawJson],
        given: Given,
        dialect: Option<Dialect>,
        millis: i64,
        most: limits::BatchLimits,
    ) -> Result<Self> {
        let list = if given == Given::InItems { "items" } else { "turns" };
        let too_much = |problem: &str| {
            Error::too_large(list, format!("{problem}; send them in several calls"))
        };
        if turns.len() > most.turns as usize {
            return Err(too_much(&format!("holds more than {} turns", most.turns)));
        }
        if size(turns) > limits::BODY_BYTES {
            return Err(too_much("is larger than 16 MiB"));
        }
        for (index, turn) in turns.iter().enumerate() {
            let name = |field: &str| match (given, field) {
                (Given::Alone, "") => "content".to_owned(),
                (Given::Alone, _) => field.to_owned(),
                (_, "") => format!("{list}[{index}]"),
                (_, _) => format!("{list}[{index}].{field}"),
            };
            if turn.as_str().len() > most.turn_bytes {
                let size = limits::format_size(most.turn_bytes);
                let problem = format!("is larger than the {size} that a turn may be; split it");
                return Err(Error::too_large(&name(""), problem));
            }
            let added = self.add(turn, dialect, millis);
            added.map_err(|flaw| Error::invalid(&name(&flaw.field), flaw.problem))?;
        }
        if self.paths.len() > limits::FILES {
            return Err(too_much("names more than 10,000 files"));
        }
        Ok(self)
    }

    fn add(&mut self, turn: &RawJson, dialect: Option<Dialect>, millis: i64) -> parse::Parsed<()> {
        let (mut fields, dialect, messages) = read(turn, dialect)?;
        self.preview.consider(&messages);
        // In Responses, a call is an item apart from the text that came with it.
        let answers = |message: &Message| {
            message.role == Role::Assistant
                && !message.ends_in_reasoning()
                && (dialect != Dialect::OpenaiResponses || message.texts().next().is_some())
        };
        self.has_answer |= messages.iter().any(answers);
        self.paths.extend(ranked_paths(&fields, self.records.len() as u64 + 1));

        let header = Header {
            dialect,
            own_timestamp: fields.has("timestamp"),
            tokens: match self.estimate {
                true => turn.as_str().len() / 4,
                false => messages.iter().map(Message::count).sum(),
            },
            estimated: self.estimate,
            millis,
        };
        // A turn that was read from a thread can be added to another as it is.
        let had_seq = fields.remove("seq").is_some();
        let had_null_time = !header.own_timestamp && fields.remove("timestamp").is_some();
        let rewritten = (had_seq || had_null_time).then(|| fields.to_json());
        let json = rewritten.as_ref().unwrap_or(turn).as_str();
        self.records.push(header.encode(kind(&messages), json));
        Ok(())
    }

    pub fn into_records(self) -> Vec<Bytes> {
        self.records
    }

    pub fn add_to(&self, call: Call) -> Call {
        call.number(fastrand::u64(..1 << 52))
            .arg(self.preview.encode())
            .number(self.records.len())
            .args(self.records.iter().cloned())
            .args(path_arguments(&self.paths))
    }
}

/// Checks a turn that is to be stored, and gives its fields, its dialect and its messages.
pub(super) fn read(
    turn: &RawJson,
    dialect: Option<Dialect>,
) -> parse::Parsed<(Object<'_>, Dialect, Vec<Message>)> {
    let fields = Object::of(turn.raw())
        .ok_or_else(|| parse::flaw("", "must be an object with a role and content"))?;
    // In a kind of item that is not known yet, those names may mean something else.
    let is_others = dialect.and_then(|dialect| parse::item_kind(&fields, dialect)).is_some();
    if !is_others || fields.strings("files").is_some() {
        check_own_fields(&fields)?;
    }
    let (dialect, messages) = parse::admit(&fields, dialect)?;
    Ok((fields, dialect, messages))
}

/// The length of the JSON of all `turns`.
pub(super) fn size(turns: &[RawJson]) -> usize {
    turns.iter().map(|turn| turn.as_str().len()).sum()
}

/// Checks the fields that Threadkeep defines and providers do not.
fn check_own_fields(fields: &Object<'_>) -> parse::Parsed<()> {
    for field in ["name", "model_name", "model_provider", "tool_name", "tool_call_id"] {
        if fields.has(field) && fields.string(field).is_none() {
            return Err(parse::flaw(field, "must be a string"));
        }
    }
    if fields.has("metadata") && fields.object("metadata").is_none() {
        return Err(parse::flaw("metadata", "must be an object"));
    }
    let is_time = |text: String| chrono::DateTime::parse_from_rfc3339(&text).is_ok();
    if fields.has("timestamp") && !fields.string("timestamp").is_some_and(is_time) {
        return Err(parse::flaw("timestamp", "must be a time such as 2030-01-31T09:00:00Z"));
    }
    // OpenRouter puts a model's own images there, as objects.
    let are_drawn =
        fields.string("role").as_deref() == Some("assistant") && fields.array("images").is_some();
    if fields.has("images") && fields.strings("images").is_none() && !are_drawn {
        return Err(parse::flaw("images", "must be a list of paths or URLs"));
    }
    let are_paths = |paths: Vec<String>| {
        paths.len() <= limits::TURN_FILES
            && paths.iter().all(|path| path.len() <= limits::LINE_BYTES)
    };
    if fields.has("files") && !fields.strings("files").is_some_and(are_paths) {
        let problem = "must be a list of at most 1,000 paths, each of at most 4,096 bytes";
        return Err(parse::flaw("files", problem));
    }
    Ok(())
}

pub(super) fn kind(messages: &[Message]) -> Kind {
    match messages.last() {
        Some(last) if last.human => Kind::Human,
        Some(last) if last.role.instructs() => Kind::System,
        Some(last) if last.role == Role::Tool => Kind::Result,
        Some(last) if last.ends_in_reasoning() => Kind::Reasoning,
        Some(last) if last.role == Role::Assistant && last.splits() => Kind::Output,
        _ => Kind::Other,
    }
}

/// A turn's paths, each with a score that is higher for a later turn and for an earlier place in
/// the turn. They come lowest first, so that the highest score of a repeated path stays.
pub(super) fn ranked_paths(
    fields: &Object<'_>,
    seq: u64,
) -> impl Iterator<Item = (u64, String)> + use<> {
    let paths = fields.strings("files").unwrap_or_default().into_iter().enumerate();
    paths.rev().map(move |(place, path)| ((seq + 1) * FILE_PLACES - 1 - place as u64, path))
}

pub(super) fn paths_of(turn: &Record) -> Result<Vec<(u64, String)>> {
    let json = turn.json()?;
    let fields = Object::parse(&json).map_err(|_| Error::unreadable("turn"))?;
    Ok(ranked_paths(&fields, turn.seq).collect())
}

pub(super) fn path_arguments(paths: &[(u64, String)]) -> impl Iterator<Item = Bytes> {
    paths.iter().flat_map(|(score, path)| [score.to_string().into(), path.clone().into()])
}

/// The start of the latest human text or, while there is none, of the latest text.
#[derive(Debug, Default, Clone)]
pub(super) struct Preview {
    text: String,
    human: bool,
}

impl Preview {
    pub fn consider(&mut self, messages: &[Message]) {
        for message in messages.iter().filter(|message| message.human || !self.human) {
            let text = start_of(message.texts());
            if !text.is_empty() {
                self.text = text;
            }
        }
        self.human |= messages.iter().any(|message| message.human);
    }

    pub fn encode(&self) -> Vec<u8> {
        if self.text.is_empty() { Vec::new() } else { codec::pack(&self.text) }
    }
}

/// With single spaces between its words.
fn start_of<'a>(texts: impl Iterator<Item = &'a str>) -> String {
    let (mut start, mut length, mut is_apart) =
        (String::with_capacity(PREVIEW_CHARS + 4), 0, false);
    for text in texts {
        for letter in text.chars() {
            if letter.is_whitespace() {
                is_apart = length > 0;
                continue;
            }
            for next in std::mem::take(&mut is_apart).then_some(' ').into_iter().chain([letter]) {
                if length == PREVIEW_CHARS {
                    return start + "…";
                }
                start.push(next);
                length += 1;
            }
        }
        is_apart = length > 0;
    }
    start
}
