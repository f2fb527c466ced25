//! Carries a tool's arguments and its structured result past rmcp as text.
//!
//! rmcp holds both as `serde_json::Value`, which rounds long numbers. So the arguments are lifted
//! out of a message before rmcp sees it, and travel in an extension. The result goes to rmcp
//! wrapped as a string, and is unwrapped on its way out.

use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::doors::endpoint::Visit;
use crate::json::Object;

const WRAPPER: &str = "threadkeep/json";

/// What a transport tells the handler about a request.
#[derive(Clone)]
pub(super) struct Envelope {
    pub visit: Visit,
    pub arguments: Option<Arc<RawValue>>,
}

/// A message as rmcp should see it.
pub(super) struct Inbound {
    pub message: String,
    pub arguments: Option<Arc<RawValue>>,
    pub is_tool_call: bool,
}

/// A message that is not understood here passes unchanged, for rmcp to refuse.
pub(super) fn inbound(text: String) -> Inbound {
    lift(&text).unwrap_or(Inbound { message: text, arguments: None, is_tool_call: false })
}

fn lift(text: &str) -> Option<Inbound> {
    let original = Object::parse(text).ok()?;
    let mut message = original.clone();
    let is_tool_call = original.string("method").as_deref() == Some("tools/call");
    let mut arguments = None;
    match original.object("params") {
        Some(mut params) if is_tool_call => {
            arguments = params.remove("arguments").map(|raw| raw.into_owned().into());
            message.set("params", &params);
        }
        // Some clients write `null` for no parameters.
        None if !original.has("params") => drop(message.remove("params")),
        _ => return None,
    }
    Some(Inbound { message: message.to_json().into(), arguments, is_tool_call })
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
    Some(original.clone().with("result", &result).to_json().into())
}
