//! The one error type. Doors turn it into HTTP or MCP at the edge.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in terms that a caller can act on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The request is malformed. Nothing changed.
    Invalid,
    /// The credential is missing or not accepted.
    Unauthorized,
    /// The caller may not do this.
    Forbidden,
    /// The record is unknown, has expired or belongs to someone else.
    NotFound,
    /// The record is not in the state that the request assumed. Nothing changed.
    Conflict,
    /// The request passes a size limit. Nothing changed.
    TooLarge,
    /// The caller is sending too fast. Nothing changed.
    RateLimited,
    /// Part of the record is missing from the store or cannot be read.
    Damaged,
    /// The store cannot serve the call now. Nothing changed.
    Unavailable,
    /// The write may or may not have applied. Repeat it with [`Error::idempotency_key`].
    OutcomeUnknown,
    /// The store, or the tenant's quota, has no room. Nothing changed.
    StoreFull,
}

impl ErrorCode {
    /// The code as replies write it, such as `not_found`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Invalid => "invalid",
            Self::Unauthorized => "unauthorized",
            Self::Forbidden => "forbidden",
            Self::NotFound => "not_found",
            Self::Conflict => "conflict",
            Self::TooLarge => "too_large",
            Self::RateLimited => "rate_limited",
            Self::Damaged => "damaged",
            Self::Unavailable => "unavailable",
            Self::OutcomeUnknown => "outcome_unknown",
            Self::StoreFull => "store_full",
        }
    }

    /// The HTTP status that stands for this code.
    pub fn http_status(self) -> u16 {
        match self {
            Self::Invalid => 400,
            Self::Unauthorized => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::Conflict => 409,
            Self::TooLarge => 413,
            Self::RateLimited => 429,
            Self::Damaged => 500,
            Self::Unavailable => 503,
            Self::OutcomeUnknown => 504,
            Self::StoreFull => 507,
        }
    }
}

/// A failed call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{}", .0.message)]
#[serde(transparent)]
// One pointer, since nearly every function has code to pass one on and to drop it.
pub struct Error(Box<Details>);

/// A failed call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
struct Details {
    code: ErrorCode,
    /// What happened and what to do next.
    message: String,
    /// The argument at fault, such as `turns[2].role`.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    /// With `outcome_unknown`: the key under which to repeat the write.
    #[serde(skip_serializing_if = "Option::is_none")]
    idempotency_key: Option<String>,
    #[serde(skip)]
    parts: Parts,
}

impl JsonSchema for Error {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Error".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        Details::json_schema(generator)
    }
}

/// What `message` was made of.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Parts {
    /// What happened, without promise or advice.
    cause: String,
    /// What is wrong with the field, if `message` starts with that.
    problem: Option<String>,
    advice: String,
    /// It promises that the step that failed has changed nothing.
    is_unchanged: bool,
    lacks: Option<Right>,
}

/// What a credential may be given besides reading.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Right {
    Write,
    Admin,
}

impl Error {
    /// The kind of failure.
    pub fn code(&self) -> ErrorCode {
        self.0.code
    }

    /// What happened and what to do next. The wording may change between releases.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The argument at fault, such as `turns[2].role`.
    pub fn field(&self) -> Option<&str> {
        self.0.field.as_deref()
    }

    /// With [`ErrorCode::OutcomeUnknown`]: the key under which to repeat the write.
    pub fn idempotency_key(&self) -> Option<&str> {
        self.0.idempotency_key.as_deref()
    }

    /// An error of your own, such as `unauthorized` from a [`SessionHost`](crate::mcp::SessionHost).
    #[cold]
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        let message = message.into();
        let parts = Parts { cause: message.clone(), ..Parts::default() };
        Self(Box::new(Details { code, message, field: None, idempotency_key: None, parts }))
    }

    /// Adds a sentence that says what to do next.
    #[cold]
    pub(crate) fn advising(mut self, advice: impl std::fmt::Display) -> Self {
        let advice = format!(" {advice}");
        self.0.message += &advice;
        self.0.parts.advice += &advice;
        self
    }

    /// For a step that has certainly changed nothing. `cause` is a sentence, and `advice` ends one.
    #[cold]
    pub(crate) fn unchanged(code: ErrorCode, cause: impl Into<String>, advice: &str) -> Self {
        let mut error = Self::new(code, cause);
        error.0.parts.is_unchanged = true;
        error.advising(format_args!("Nothing was changed; {advice}."))
    }

    /// An error about one argument. `problem` continues a sentence that starts with its name.
    #[cold]
    pub(crate) fn about(code: ErrorCode, field: &str, problem: impl std::fmt::Display) -> Self {
        let mut error = Self::new(code, format!("`{field}` {problem}.")).with_field(field);
        error.0.parts.problem = Some(problem.to_string());
        error
    }

    /// To end another sentence with.
    pub(crate) fn clause(&self) -> String {
        match (&self.0.field, &self.0.parts.problem) {
            (Some(field), Some(problem)) => format!("`{field}` {problem}"),
            _ => format!("\"{}\"", self.0.message),
        }
    }

    /// The message for someone who knows the argument at fault by another name.
    pub(crate) fn naming(&self, name: &str) -> String {
        match &self.0.parts.problem {
            Some(problem) => format!("{name} {problem}.{}", self.0.parts.advice),
            None => self.0.message.clone(),
        }
    }

    pub(crate) fn invalid(field: &str, problem: impl std::fmt::Display) -> Self {
        Self::about(ErrorCode::Invalid, field, problem)
    }

    pub(crate) fn too_large(field: &str, problem: impl std::fmt::Display) -> Self {
        Self::about(ErrorCode::TooLarge, field, problem)
    }

    /// Something stored cannot be decoded.
    pub(crate) fn unreadable(what: &str) -> Self {
        Self::new(
            ErrorCode::Damaged,
            format!(
                "The stored {what} cannot be read; something else may have written to its keys. \
                 Delete the record and start again."
            ),
        )
    }

    /// Something stored is whole, and in a format that this release does not know.
    pub(crate) fn of_later_release(what: &str) -> Self {
        let message = format!("A later release wrote this {what}. Upgrade Threadkeep to read it.");
        Self::new(ErrorCode::Unavailable, message)
    }

    /// What happened, without the advice or a promise that nothing was changed.
    pub(crate) fn cause(&self) -> &str {
        &self.0.parts.cause
    }

    /// A refusal that a credential with this right would not have met.
    pub(crate) fn lacking(right: Right, message: &str) -> Self {
        let mut error = Self::new(ErrorCode::Forbidden, message);
        error.0.parts.lacks = Some(right);
        error
    }

    pub(crate) fn lacks(&self) -> Option<Right> {
        self.0.parts.lacks
    }

    pub(crate) fn is_unchanged(&self) -> bool {
        self.0.parts.is_unchanged
    }

    /// The same failure, for a call whose earlier steps have changed something.
    pub(crate) fn midway(self, key: Option<String>) -> Self {
        let code = match self.0.code {
            ErrorCode::Unavailable => ErrorCode::OutcomeUnknown,
            code if self.0.parts.is_unchanged => code,
            _ => return self,
        };
        let mut error = Self::new(code, self.cause());
        error.0.idempotency_key = key.filter(|_| code == ErrorCode::OutcomeUnknown);
        error.advising("A part of the request has applied. Repeat it to finish.")
    }

    pub(crate) fn outcome_unknown(key: Option<&str>) -> Self {
        let cause = "The store did not confirm the write, so it may or may not have applied.";
        let mut error = Self::new(ErrorCode::OutcomeUnknown, cause).advising(match key {
            Some(_) => "Repeat the request with the idempotency_key given here; it applies once.",
            None => "Repeat the request.",
        });
        error.0.idempotency_key = key.map(String::from);
        error
    }

    pub(crate) fn with_field(mut self, field: &str) -> Self {
        self.0.field = Some(field.to_owned());
        self
    }
}

/// The start of a caller's text, short and free of control characters, to quote in a message.
pub(crate) fn excerpt(text: &str) -> String {
    const SHOWN: usize = 60;
    let printable = |c: char| if c.is_control() { '\u{fffd}' } else { c };
    let mut shown: String = text.chars().take(SHOWN).map(printable).collect();
    if text.chars().nth(SHOWN).is_some() {
        shown.push('…');
    }
    shown
}

/// An error with its causes, without which one of reqwest's says little.
#[cfg(feature = "search")]
pub(crate) fn explain(error: &reqwest::Error) -> String {
    let causes =
        std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
