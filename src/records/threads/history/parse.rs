//! Reads a turn as messages. An append runs this too, and so stores nothing that it cannot read.
//!
//! A later release may accept more here, but never less: stored turns must stay readable.

use serde_json::value::RawValue;

use super::RepairKind;
use super::dialects::{self, Evidence, strangers};
use super::message::{Image, Label, Message, Part, Role, Stage};
use crate::base::error::excerpt;
use crate::base::json::{self, Object};
use crate::records::threads::Dialect;

pub(in crate::records::threads) use super::dialects::responses::item_kind;

/// What is wrong with a turn: the path of a field inside it, and the rest of a sentence.
#[derive(Debug)]
pub(in crate::records::threads) struct Flaw {
    pub field: String,
    pub problem: String,
}

pub(in crate::records::threads) type Parsed<T> = Result<T, Flaw>;

pub(in crate::records::threads) fn flaw(field: &str, problem: &str) -> Flaw {
    Flaw { field: field.to_owned(), problem: problem.to_owned() }
}

impl Flaw {
    /// Says that the flaw is in item `index` of the list `list`.
    pub(super) fn within(mut self, list: &str, index: usize) -> Self {
        let dot = if self.field.is_empty() { "" } else { "." };
        self.field = format!("{list}[{index}]{dot}{}", self.field);
        self
    }
}

/// A string that must be there and not be empty.
pub(super) fn required(fields: &Object<'_>, name: &str) -> Parsed<String> {
    let text = fields.string(name).filter(|text| !text.is_empty());
    text.ok_or_else(|| flaw(name, "must be a string that is not empty"))
}

/// Gives `read` each item of a list, which has to be an object.
pub(super) fn each_object(
    turn: &Object<'_>,
    list: &str,
    mut read: impl FnMut(&Object<'_>) -> Parsed<()>,
) -> Parsed<()> {
    let items = match turn.array(list) {
        None if turn.has(list) => return Err(flaw(list, "must be a list")),
        items => items.unwrap_or_default(),
    };
    items.into_iter().enumerate().try_for_each(|(index, item)| {
        let item = Object::of(item).ok_or_else(|| flaw("", "must be an object"));
        item.and_then(|item| read(&item)).map_err(|flaw| flaw.within(list, index))
    })
}

/// The items of a list that are objects.
pub(super) fn objects<'a>(turn: &'a Object<'_>, list: &str) -> Vec<Object<'a>> {
    turn.array(list).unwrap_or_default().into_iter().filter_map(Object::of).collect()
}

/// A call's arguments as text, whether they came as a string or as JSON.
pub(super) fn arguments(raw: Option<&RawValue>) -> String {
    raw.map_or_else(|| "{}".into(), |raw| json::string(raw).unwrap_or_else(|| raw.get().into()))
}

/// For a turn that is to be stored: the dialect to store it under, and its messages.
pub(in crate::records::threads) fn admit(
    turn: &Object<'_>,
    named: Option<Dialect>,
) -> Parsed<(Dialect, Vec<Message>)> {
    let blocks = objects(turn, "content");
    let dialect = named.unwrap_or_else(|| {
        let evidence = |dialect: &Dialect| (dialect.reader().evidence)(turn, &blocks);
        // The last of equals wins, and a turn that is valid in several is OpenAI Chat.
        dialects::ALL.into_iter().rev().max_by_key(evidence).unwrap_or(Dialect::OpenaiChat)
    });
    let messages = read(turn, unmistakable(turn, &blocks).unwrap_or(dialect));
    Ok((dialect, messages.map_err(|flaw| strangers::name(turn, &blocks).unwrap_or(flaw))?))
}

/// The messages of a stored turn, in order. There is always at least one.
pub(in crate::records::threads) fn messages(
    turn: &Object<'_>,
    stored: Dialect,
) -> Parsed<Vec<Message>> {
    let evident = unmistakable(turn, &objects(turn, "content"));
    evident.and_then(|dialect| read(turn, dialect).ok()).map_or_else(|| read(turn, stored), Ok)
}

/// A framework's message is read as one, whichever dialect it was named or stored under.
fn unmistakable(turn: &Object<'_>, blocks: &[Object<'_>]) -> Option<Dialect> {
    let is_plain = blocks.is_empty() && turn.has("content") && turn.iter().count() == 2;
    let is_its =
        |dialect: &Dialect| (dialect.reader().evidence)(turn, blocks) == Evidence::Unmistakable;
    dialects::ALL.into_iter().filter(|_| !(is_plain && turn.has("role"))).find(is_its)
}

fn read(turn: &Object<'_>, dialect: Dialect) -> Parsed<Vec<Message>> {
    let mut messages = (dialect.reader().read)(turn)?;
    // Each message gets a copy, so these have to be short.
    let short = |name: &str| turn.string(name).map(|text| excerpt(&text));
    let label = Label {
        model: short("model_name").or_else(|| short("model")),
        provider: short("model_provider"),
        tool: short("tool_name"),
    };
    for (place, message) in messages.iter_mut().enumerate() {
        (message.place, message.label) = (place, label.clone());
        if message.role == Role::User && message.answer.stage != Stage::Unaddressed {
            // A blank turn asks nothing, and so does not take the place of the pinned question.
            let blank = |part: &Part| matches!(part, Part::Text(text, _) if text.is_blank());
            message.human = !message.parts.iter().all(blank);
        }
    }
    Ok(messages)
}

/// Ends a turn that has been read as its `results` and a `message` with all the rest.
pub(super) fn assemble(
    turn: &Object<'_>,
    mut results: Vec<Message>,
    mut message: Message,
) -> Vec<Message> {
    if message.role == Role::User {
        let urls = turn.strings("images").unwrap_or_default().into_iter();
        let images = urls.filter(|url| Image::is_url(url));
        message.parts.extend(images.map(|url| Part::Image(Image { url, ..Image::default() })));
    }
    // OpenRouter's drawn images, and what the AI SDK kept beside `content` before version 5.
    let unread = ["images", "experimental_attachments", "toolInvocations"];
    let has_lost = unread.into_iter().any(|name| !objects(turn, name).is_empty());
    message.losses.extend(has_lost.then_some(RepairKind::LeftOut));
    if message.role != Role::Tool {
        message.name = turn.string("name");
    } else if message.answer.call_id.is_empty() && (!message.parts.is_empty() || results.is_empty())
    {
        message.answer.tool = turn.string("tool_name").or_else(|| turn.string("name"));
        message.unaddress();
    }
    if !message.parts.is_empty() || results.is_empty() {
        results.reserve_exact(1);
        results.push(message);
    }
    results
}
