//! Threads as MCP resources.

use rmcp::ErrorData;
use rmcp::model::{
    ListResourceTemplatesResult, ListResourcesResult, ReadResourceResponse, ReadResourceResult,
    Resource, ResourceContents, ResourceTemplate,
};
use serde_json::json;

use crate::doors::catalog;
use crate::doors::endpoint::Visit;
use crate::threads::{GetThread, ListThreads, ListedThread};
use crate::{Error, ErrorCode, RawJson};

const THREADS: &str = "threadkeep://threads/";
const JSON: &str = "application/json";

pub(super) fn templates() -> ListResourceTemplatesResult {
    let template = ResourceTemplate::new(format!("{THREADS}{{id}}"), "thread")
        .with_description("A thread and its first turns, by continuation_id.")
        .with_mime_type(JSON);
    ListResourceTemplatesResult::with_all_items(vec![template])
}

pub(super) async fn list(
    visit: Visit,
    cursor: Option<String>,
) -> Result<ListResourcesResult, ErrorData> {
    let request = ListThreads { cursor, ..ListThreads::default() };
    let page = visit.keep.list_threads(&visit.caller, request).await.map_err(failed)?;
    let resource = |listed: ListedThread| {
        let id = listed.thread.thread_id;
        let name = listed.thread.title.unwrap_or_else(|| id.to_string());
        Resource::new(format!("{THREADS}{id}"), name)
            .with_description(listed.preview)
            .with_mime_type(JSON)
    };
    let mut result =
        ListResourcesResult::with_all_items(page.items.into_iter().map(resource).collect());
    result.next_cursor = page.next_cursor;
    Ok(result)
}

/// Peeks, since a client may read a resource with nobody meaning to continue it.
pub(super) async fn read(visit: Visit, uri: String) -> Result<ReadResourceResponse, ErrorData> {
    let not_found = |message: &str| {
        ErrorData::resource_not_found(message.to_owned(), Some(json!({"uri": uri})))
    };
    let id = uri.strip_prefix(THREADS).and_then(|id| id.parse().ok());
    let id =
        id.ok_or_else(|| not_found("There is no such resource; resources/list names them."))?;
    let request = GetThread { peek: true, ..GetThread::new(id) };
    let page = catalog::get_thread(visit, request).await.map_err(|error| match error.code() {
        ErrorCode::NotFound => not_found(error.message()),
        _ => failed(error),
    })?;
    let contents = ResourceContents::text(RawJson::encode(&page), uri).with_mime_type(JSON);
    Ok(ReadResourceResult::new(vec![contents]).into())
}

fn failed(error: Error) -> ErrorData {
    let (message, data) = (error.message().to_owned(), Some(json!({"error": error})));
    match error.code() {
        ErrorCode::Invalid => ErrorData::invalid_params(message, data),
        _ => ErrorData::internal_error(message, data),
    }
}
