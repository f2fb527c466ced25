//! A message in no provider's dialect, and what it costs.

use super::text::Text;
use crate::RawJson;
use crate::base::tokens;
use crate::records::threads::Dialect;

/// What a provider adds around each message, call and result.
pub(super) const MESSAGE_TOKENS: usize = 4;
/// The stated cost of an image or an attached file. Providers charge by size, which is not known.
pub(super) const MEDIA_TOKENS: usize = 1_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::records::threads) enum Role {
    System,
    Developer,
    User,
    Assistant,
    /// The result of exactly one call.
    Tool,
}

impl Role {
    pub fn instructs(self) -> bool {
        matches!(self, Self::System | Self::Developer)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::Developer => "developer",
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
        }
    }
}

/// A turn is one message, or one for each result that it carries and one for the rest.
#[derive(Debug, Clone)]
pub(in crate::records::threads) struct Message {
    /// The turn that it comes from; 0 if it was made up.
    pub(super) seq: u64,
    pub role: Role,
    /// A user's own words, as opposed to a tool's.
    pub human: bool,
    pub(super) dialect: Dialect,
    pub(super) name: Option<String>,
    pub(super) parts: Vec<Part>,
    /// The content was a list, and is shown as one in its own dialect.
    pub(super) listed: bool,
    /// For a result: what it answers.
    pub answer: Answer,
    /// For a Responses item: what identifies it.
    pub(super) item: Item,
    /// What the format `text` says about the turn.
    pub(super) label: Label,
    /// The stored count. Whatever changes the counted text clears it.
    pub(super) counted: Option<usize>,
}

#[derive(Debug, Clone, Default)]
pub(in crate::records::threads) struct Answer {
    pub call_id: String,
    pub is_error: bool,
    /// The Responses item itself, if it answers something else than a function.
    pub native: Option<RawJson>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Item {
    pub id: Option<String>,
    pub phase: Option<String>,
    pub namespace: Option<String>,
    /// It had `"type": "message"`.
    pub typed: bool,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Label {
    pub model: Option<String>,
    pub provider: Option<String>,
    pub tool: Option<String>,
}

#[derive(Debug, Clone)]
pub(super) enum Part {
    Text(Text),
    /// By URL, which may be a `data:` URL.
    Image {
        url: String,
        detail: Option<String>,
    },
    Call(Call),
    /// A model's private reasoning. Only its own provider takes it, and only unchanged.
    Reasoning(Opaque),
    /// Anything else that only its own provider understands.
    Native(Opaque),
}

#[derive(Debug, Clone)]
pub(in crate::records::threads) struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
    /// What its own dialect has beyond a plain call: the Responses item itself if it calls no
    /// function, the `input` of Chat's custom call, or Anthropic's `caller`.
    pub native: Option<RawJson>,
}

#[derive(Debug, Clone)]
pub(super) struct Opaque {
    pub json: RawJson,
    /// The text that a model reads of it.
    pub text: String,
    /// An estimate for what cannot be counted.
    pub hidden_tokens: usize,
    /// What to say in its place where it cannot be shown. Without this it is just left out.
    pub stand_in: Option<String>,
    pub link: Option<Link>,
}

/// What ties the use of a tool that Anthropic runs to its result: the use's id.
#[derive(Debug, Clone)]
pub(super) enum Link {
    Uses(String),
    Answers(String),
}

impl Part {
    pub(super) fn text(text: impl Into<String>) -> Self {
        Self::Text(Text::from(text))
    }

    /// The tokens that shortening can win back.
    pub(super) fn variable_tokens(&self) -> usize {
        match self {
            Self::Text(text) => tokens::count(text),
            Self::Image { .. } => MEDIA_TOKENS,
            Self::Call(call) => tokens::count(&call.arguments),
            Self::Native(native) if native.stand_in.is_some() => native.count(),
            Self::Reasoning(_) | Self::Native(_) => 0,
        }
    }

    fn count(&self) -> usize {
        match self {
            Self::Call(call) => MESSAGE_TOKENS + tokens::count(&call.name) + self.variable_tokens(),
            Self::Reasoning(opaque) | Self::Native(opaque) => opaque.count(),
            Self::Text(_) | Self::Image { .. } => self.variable_tokens(),
        }
    }
}

impl Opaque {
    pub fn new(json: RawJson, text: String, hidden_tokens: usize) -> Self {
        Self { json, text, hidden_tokens, stand_in: None, link: None }
    }

    fn count(&self) -> usize {
        tokens::count(&self.text) + self.hidden_tokens
    }
}

impl Message {
    pub(super) fn new(role: Role, dialect: Dialect, parts: Vec<Part>) -> Self {
        Self {
            seq: 0,
            role,
            human: false,
            dialect,
            name: None,
            parts,
            listed: false,
            answer: Answer::default(),
            item: Item::default(),
            label: Label::default(),
            counted: None,
        }
    }

    /// A message that no turn holds.
    pub(super) fn made_up(role: Role, text: impl Into<String>) -> Self {
        Self::new(role, Dialect::OpenaiChat, vec![Part::text(text)])
    }

    pub fn count(&self) -> usize {
        self.counted.unwrap_or_else(|| {
            let name = self.name.as_deref().map_or(0, tokens::count);
            MESSAGE_TOKENS + name + self.parts.iter().map(Part::count).sum::<usize>()
        })
    }

    /// The parts, for a change to what they count.
    pub(super) fn edit(&mut self) -> &mut Vec<Part> {
        self.counted = None;
        &mut self.parts
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Text(text) => Some(&**text),
            _ => None,
        })
    }

    /// All that a reader sees of it: its texts, and its calls with their arguments.
    pub fn words(&self) -> impl Iterator<Item = String> {
        let words = |part: &Part| match part {
            Part::Text(text) => Some(text.to_string()),
            Part::Call(call) => {
                Some(format!("{} {}", call.name, crate::base::json::plain(&call.arguments)))
            }
            Part::Native(native) => Some(crate::base::json::plain(&native.text)),
            Part::Image { .. } | Part::Reasoning(_) => None,
        };
        self.parts.iter().filter_map(words)
    }

    pub fn calls(&self) -> impl DoubleEndedIterator<Item = &Call> {
        self.parts.iter().filter_map(|part| match part {
            Part::Call(call) => Some(call),
            _ => None,
        })
    }

    /// The calls, for a change to their ids or their native form, which are not counted.
    pub(super) fn calls_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Call> {
        self.parts.iter_mut().filter_map(|part| match part {
            Part::Call(call) => Some(call),
            _ => None,
        })
    }

    pub(super) fn has_reasoning(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Reasoning(_)))
    }

    pub fn ends_in_reasoning(&self) -> bool {
        matches!(self.parts.last(), Some(Part::Reasoning(_)))
    }
}
