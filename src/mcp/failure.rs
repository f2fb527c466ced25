//! A tool's failure, as a result that the model can read.

use std::fmt;

use rmcp::ErrorData;
use rmcp::handler::server::tool::IntoCallToolResult;
use rmcp::model::{CallToolResponse, CallToolResult, ContentBlock};

use crate::base::json::Object;
use crate::{Error, ErrorCode};

/// Any error of a tool. `?` makes one from every error type, and `.into()` from a message. The client
/// gets its text in a result with `isError`.
///
/// ```
/// use threadkeep::mcp::ToolError;
///
/// fn port(text: &str) -> Result<u16, ToolError> {
///     match text.parse()? {
///         0 => Err("Port 0 is reserved.".into()),
///         port => Ok(port),
///     }
/// }
/// assert_eq!(port("0").unwrap_err().to_string(), "Port 0 is reserved.");
/// ```
#[derive(Debug)]
pub struct ToolError(Box<dyn std::error::Error + Send + Sync>);

impl<E: Into<Box<dyn std::error::Error + Send + Sync>>> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl IntoCallToolResult for ToolError {
    fn into_call_tool_result(self) -> Result<CallToolResponse, ErrorData> {
        match self.0.downcast::<Error>() {
            Ok(ours) => ours.into_call_tool_result(),
            Err(other) => Ok(failed(other.to_string())),
        }
    }
}

/// The text is `{"error": {"code", "message", "field"}}`.
impl IntoCallToolResult for Error {
    fn into_call_tool_result(self) -> Result<CallToolResponse, ErrorData> {
        Ok(failed(Object::default().with("error", &self).to_json().into()))
    }
}

/// For a tool that answers with protocol errors, which a model may never see.
impl From<Error> for ErrorData {
    fn from(error: Error) -> Self {
        let data = Some(serde_json::json!({"error": error}));
        match error.code() {
            ErrorCode::Invalid | ErrorCode::NotFound | ErrorCode::TooLarge => {
                Self::invalid_params(error.to_string(), data)
            }
            _ => Self::internal_error(error.to_string(), data),
        }
    }
}

/// Without structured content, which clients would check against the tool's output schema.
fn failed(text: String) -> CallToolResponse {
    CallToolResult::error(vec![ContentBlock::text(text)]).into()
}
