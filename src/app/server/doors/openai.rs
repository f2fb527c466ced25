//! Errors as OpenAI's clients read them, for the routes of its Conversations API.

use axum::body::Body;
use axum::http::HeaderValue;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use super::Failure;
use crate::{ErrorCode, RawJson};

pub(super) fn is_its_route(path: &str) -> bool {
    path.starts_with("/v1/conversations")
}

/// Whether a parameter of a query asks for fields that OpenAI leaves out. Items come whole here.
pub(super) fn is_include(name: &str) -> bool {
    name == "include" || name.starts_with("include[")
}

#[derive(Serialize, JsonSchema)]
pub(super) struct OpenaiFailure {
    error: OpenaiError,
}

#[derive(Serialize, JsonSchema)]
struct OpenaiError {
    message: String,
    /// `invalid_request_error` or `server_error`.
    r#type: &'static str,
    /// The argument at fault.
    param: Option<String>,
    code: ErrorCode,
}

pub(super) fn refusal(failure: Failure) -> Response {
    let (error, code) = (&failure.error, failure.error.code());
    let message = match code {
        ErrorCode::OutcomeUnknown => {
            "The store did not confirm the write, so it may or may not have applied. Read the conversation \
             before you repeat it, or send an Idempotency-Key header with every write."
        }
        _ => error.message(),
    };
    let r#type = if code.http_status() < 500 { "invalid_request_error" } else { "server_error" };
    let error = OpenaiError {
        message: message.into(),
        r#type,
        param: error.field().map(String::from),
        code,
    };
    let body = String::from(RawJson::encode(&OpenaiFailure { error })) + "\n";
    let mut response = failure.into_response().map(|_| Body::from(body));
    // The clients repeat a request after 409, 429 and any 5xx, with no idempotency key.
    if !matches!(code, ErrorCode::Unavailable | ErrorCode::RateLimited) {
        response.headers_mut().insert("x-should-retry", HeaderValue::from_static("false"));
    }
    response
}
