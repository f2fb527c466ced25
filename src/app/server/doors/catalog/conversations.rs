//! The endpoints of OpenAI's Conversations API. No tool offers them.

use axum::http::Method;

use crate::app::server::conversations;
use crate::app::server::doors::endpoint::Nature::{Adds, Destroys, Reads};
use crate::app::server::doors::endpoint::{About, Endpoint};
use crate::app::server::doors::visit::Visit;

/// A route, and the function that has its name.
macro_rules! endpoint {
    ($name:ident, $nature:expr, $method:ident $path:literal, $title:literal) => {
        Endpoint::new(
            About::new(
                stringify!($name),
                $nature,
                $title,
                concat!($title, ", as in OpenAI's Conversations API."),
            )
            .route(Method::$method, concat!("/v1/conversations", $path)),
            |visit: Visit, request| async move {
                conversations::$name(&visit.keep, &visit.caller, request).await
            },
        )
    };
}

pub(super) fn endpoints() -> Vec<Endpoint> {
    vec![
        endpoint!(create_conversation, Adds, POST "", "Start a conversation"),
        endpoint!(get_conversation, Reads, GET "/{id}", "Read a conversation"),
        endpoint!(update_conversation, Destroys, POST "/{id}", "Replace a conversation's metadata"),
        endpoint!(delete_conversation, Destroys, DELETE "/{id}", "Delete a conversation"),
        endpoint!(add_items, Adds, POST "/{id}/items", "Add items"),
        endpoint!(list_items, Reads, GET "/{id}/items", "List items"),
        endpoint!(get_item, Reads, GET "/{id}/items/{item_id}", "Read an item"),
        endpoint!(delete_item, Destroys, DELETE "/{id}/items/{item_id}", "Delete an item"),
    ]
}
