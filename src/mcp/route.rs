//! Puts a session around one tool: the handle in its schema, the context in its request, and a new
//! session's id in its result.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use rmcp::ErrorData;
use rmcp::handler::server::tool::{
    DynCallToolHandler, IntoCallToolResult, ToolCallContext, ToolRoute,
};
use rmcp::model::{CallToolResponse, CallToolResult, ContentBlock, JsonObject};
use serde_json::{Value, json};

use super::find::{HANDLE, Source};
use super::{SessionContext, SessionHost};
use crate::Result;
use crate::records::sessions::SessionId;

/// What a tool's parameters ask for, the least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Nothing,
    Optional,
    Required,
}

pub(super) fn with_session<S: SessionHost>(route: ToolRoute<S>, need: Need) -> ToolRoute<S> {
    if need == Need::Nothing {
        return route;
    }
    let (mut tool, inner) = (route.attr, route.call);
    let about = "The session_id that an earlier result gave, to go on in that session. Omit it if you have none.";
    let is_ours = add_handle(&mut tool.input_schema, about);
    if let Some(output) = tool.output_schema.as_mut().filter(|_| need == Need::Required) {
        add_handle(output, "A session that this call has started. Pass it to later calls.");
    }
    ToolRoute::new_dyn(tool, move |context| call(inner.clone(), context, need, is_ours).boxed())
}

/// False if the schema has no place for it, or has one of its own.
fn add_handle(schema: &mut Arc<JsonObject>, about: &str) -> bool {
    if schema.get("type") != Some(&json!("object")) {
        return false;
    }
    let properties = Arc::make_mut(schema).entry("properties").or_insert_with(|| json!({}));
    let properties =
        properties.as_object_mut().filter(|properties| !properties.contains_key(HANDLE));
    properties
        .map(|properties| {
            properties.insert(HANDLE.into(), json!({"type": "string", "description": about}))
        })
        .is_some()
}

async fn call<S: SessionHost>(
    inner: Arc<DynCallToolHandler<S>>,
    mut context: ToolCallContext<'_, S>,
    need: Need,
    takes_handle: bool,
) -> Result<CallToolResponse, ErrorData> {
    let started = match attach(&mut context, need, takes_handle).await {
        Ok(started) => started,
        Err(error) => return error.into_call_tool_result(),
    };
    let session = context.request_context.extensions.get::<SessionContext>().cloned();
    let response = inner(context).await;
    // The client may call again, or end this process, as soon as it has the reply.
    OptionFuture::from(session.as_ref().map(SessionContext::settle)).await;
    let mut response = response?;
    if let (Some(id), CallToolResponse::Complete(result)) = (started, &mut response) {
        announce(id, result);
    }
    Ok(response)
}

/// Returns the session's id if the client has to be told.
async fn attach<S: SessionHost>(
    context: &mut ToolCallContext<'_, S>,
    need: Need,
    takes_handle: bool,
) -> Result<Option<SessionId>> {
    let arguments = context.arguments.as_mut();
    let given = arguments.and_then(|all| {
        if takes_handle { all.shift_remove(HANDLE) } else { all.get(HANDLE).cloned() }
    });
    let handle = match given {
        None | Some(Value::Null) => None,
        Some(Value::String(text)) => Some(text).filter(|text| !text.trim().is_empty()),
        // An id may be all digits.
        Some(other) => Some(other.to_string()),
    };
    let (host, request) = (context.service, &mut context.request_context);
    let source = Source::of(handle.map(|text| text.parse()).transpose()?, request, host);
    let is_unknown = matches!(source, Source::Nothing);
    if is_unknown && need == Need::Optional {
        return Ok(None);
    }
    let (keep, caller) = (host.threadkeep().clone(), host.caller(request)?);
    let found = source.open(&keep, &caller).boxed().await?;
    let id = found.id;
    let session = SessionContext::new(keep, caller, found, context.name.to_string(), request);
    request.extensions.insert(session);
    Ok(is_unknown.then_some(id))
}

/// Some clients show a model only the text, and some only the structured content.
fn announce(id: SessionId, result: &mut CallToolResult) {
    result.content.push(ContentBlock::text(format!(
        "To go on in this session, pass {HANDLE} {id} to later calls."
    )));
    if let Some(Value::Object(fields)) = &mut result.structured_content {
        fields.entry(HANDLE).or_insert_with(|| json!(id));
    }
    result.meta.get_or_insert_default().insert("threadkeep/session_id".into(), json!(id));
}
