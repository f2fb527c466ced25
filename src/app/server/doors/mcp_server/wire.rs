//! Carries a tool's arguments and its structured result past rmcp as text.
//!
//! rmcp holds both as `serde_json::Value`, which rounds long numbers. So the arguments are lifted
//! out of a message before rmcp sees it, and travel in an extension. The result goes to rmcp
//! wrapped as a string, and is unwrapped on its way out.

use std::borrow::Cow;
use std::sync::Arc;

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::app::server::doors::Failure;
use crate::app::server::doors::catalog::ENDPOINTS;
use crate::app::server::doors::report::Report;
use crate::app::server::doors::visit::Visit;
use crate::app::server::telemetry::TraceContext;
use crate::base::json::{self, Object};
use crate::{RawJson, Result};

const WRAPPER: &str = "threadkeep/json";
/// The methods that a report names, besides each tool.
const METHODS: [&str; 14] = [
    "initialize",
    "ping",
    "prompts/get",
    "prompts/list",
    "resources/list",
    "resources/read",
    "resources/subscribe",
    "resources/templates/list",
    "server/discover",
    "subscriptions/listen",
    "tasks/cancel",
    "tasks/get",
    "tasks/update",
    "tools/list",
];

/// What a transport tells the handler about a request.
#[derive(Clone)]
pub(super) struct Envelope {
    pub visit: Visit,
    pub report: Arc<Report>,
    pub arguments: Option<Arc<RawValue>>,
}

impl Envelope {
    /// A tool's, as text. Some clients send the whole object as a string.
    pub fn arguments(&self) -> Cow<'_, str> {
        match self.arguments.as_deref() {
            Some(raw) if !["null", r#""""#].contains(&raw.get()) => {
                json::string(raw).map_or(raw.get().into(), Cow::Owned)
            }
            _ => "{}".into(),
        }
    }
}

/// A message as rmcp should see it.
pub(super) struct Inbound {
    pub message: String,
    pub arguments: Option<Arc<RawValue>>,
    pub is_tool_call: bool,
    /// The tool or the method, if it is one of ours.
    pub operation: &'static str,
    pub trace: Option<TraceContext>,
}

/// A message that is not understood here passes unchanged, for rmcp to refuse.
pub(super) fn inbound(text: String) -> Inbound {
    lift(&text).unwrap_or(Inbound {
        message: text,
        arguments: None,
        is_tool_call: false,
        operation: "unknown",
        trace: None,
    })
}

fn lift(text: &str) -> Option<Inbound> {
    let original = Object::parse(text).ok()?;
    let mut message = original.clone();
    let (method, params) = (original.string("method")?, original.object("params"));
    let is_tool_call = method == "tools/call";
    let operation = match params.as_ref().and_then(|params| params.string("name")) {
        Some(tool) if is_tool_call => {
            ENDPOINTS.iter().map(|endpoint| endpoint.about.name).find(|name| *name == tool)
        }
        _ if method.starts_with("notifications/") => Some("notification"),
        _ => METHODS.into_iter().find(|name| *name == method),
    };
    let trace = params.as_ref().and_then(trace_context);
    let mut arguments = None;
    match params {
        Some(mut params) if is_tool_call => {
            arguments = params.remove("arguments").map(|raw| raw.into_owned().into());
            message.set("params", &params);
        }
        // Some clients write `null` for no parameters.
        None if !original.has("params") => drop(message.remove("params")),
        Some(_) => {}
        None => return None,
    }
    let operation = operation.unwrap_or("unknown");
    Some(Inbound { message: RawJson::text(&message), arguments, is_tool_call, operation, trace })
}

fn trace_context(params: &Object<'_>) -> Option<TraceContext> {
    let meta = params.object("_meta")?;
    Some(TraceContext { parent: meta.string("traceparent")?, state: meta.string("tracestate") })
}

/// A tool's reply or its error, as text and as what `structured` makes of that.
pub(super) fn result(outcome: Result<String>, structured: fn(String) -> Value) -> CallToolResult {
    let make = if outcome.is_ok() { CallToolResult::success } else { CallToolResult::error };
    let json = outcome.unwrap_or_else(|error| RawJson::text(&Failure::from(error)));
    let mut result = make(vec![ContentBlock::text(json.clone())]);
    result.structured_content = Some(structured(json));
    result
}

pub(super) fn wrap(json: String) -> Value {
    Value::Object(Map::from_iter([(WRAPPER.to_owned(), Value::String(json))]))
}

/// The message with its structured result unwrapped, if it has one.
pub(super) fn outbound(text: &str) -> Option<String> {
    let original = Object::parse(text).ok()?;
    let mut result = original.object("result")?;
    let wrapped = result.object("structuredContent")?.string(WRAPPER)?;
    let structured = RawValue::from_string(wrapped).ok()?;
    result.set("structuredContent", &structured);
    Some(RawJson::text(&original.clone().with("result", &result)))
}

/// As [`outbound`], for a server-sent event.
pub(super) fn outbound_event(event: &[u8]) -> Option<String> {
    let (before, rest) = str::from_utf8(event).ok()?.split_once("data: ")?;
    let (message, after) = rest.split_once('\n')?;
    Some(format!("{before}data: {}\n{after}", outbound(message)?))
}
