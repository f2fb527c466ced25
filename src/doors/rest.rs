//! The REST door: a route for each endpoint.

use axum::Router;
use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{RawPathParams, Request, State};
use axum::http::request::Parts;
use axum::routing::{MethodFilter, on};

use super::catalog::ENDPOINTS;
use super::endpoint::{Door, Endpoint};
use super::http::{Site, header_text, json_response};
use super::{Failure, body};
use crate::error::excerpt;
use crate::json::Object;
use crate::{Error, ErrorCode, RawJson, Result};

pub(super) fn routes() -> Router<Site> {
    ENDPOINTS.iter().fold(Router::new(), |router, endpoint| {
        let method =
            MethodFilter::try_from(endpoint.about.method.clone()).unwrap_or(MethodFilter::POST);
        let handler = move |State(site): State<Site>,
                            path: Result<RawPathParams, RawPathParamsRejection>,
                            request: Request| async move {
            let id = path.ok().and_then(|path| path.iter().next().map(|(_, id)| id.to_owned()));
            serve(&site, endpoint, id, request).await.map(json_response).map_err(Failure::from)
        };
        router.route(endpoint.about.path, on(method, handler))
    })
}

async fn serve(
    site: &Site,
    endpoint: &Endpoint,
    id: Option<String>,
    request: Request,
) -> Result<RawJson> {
    let (parts, body) = request.into_parts();
    let visit = site.admit(&parts, Door::Rest)?;
    let text = body::read(&parts.headers, body).await?;
    let mut arguments = match text.trim_ascii() {
        "" => Object::default(),
        text => Object::parse(text).map_err(|error| not_an_object(&error))?,
    };
    if let Some(name) = endpoint.about.id {
        add(&mut arguments, name, &id.unwrap_or_default())?;
    }
    add_query(&mut arguments, &parts)?;
    if endpoint.takes("idempotency_key")
        && let Some(key) = header_text(&parts, "Idempotency-Key")?
    {
        add(&mut arguments, "idempotency_key", key)?;
    }
    endpoint.call(visit, arguments).await
}

fn not_an_object(error: &serde_json::Error) -> Error {
    let message = if error.is_data() {
        "The body must be a JSON object, such as {\"role\":\"user\",\"content\":\"Hello\"}.".into()
    } else {
        format!("The body is not valid JSON: {error}.")
    };
    Error::new(ErrorCode::Invalid, message)
}

fn add_query(arguments: &mut Object<'_>, parts: &Parts) -> Result<()> {
    for pair in parts.uri.query().unwrap_or_default().split('&') {
        for (name, value) in form_urlencoded::parse(pair.as_bytes()) {
            // `?peek` on its own switches it on.
            add(arguments, &name, if pair == "peek" { "true" } else { &value })?;
        }
    }
    Ok(())
}

/// Adds an argument from the path, the query or a header.
fn add(arguments: &mut Object<'_>, name: &str, value: &str) -> Result<()> {
    let earlier =
        arguments.get(name).map(|raw| crate::json::string(raw).unwrap_or_else(|| raw.get().into()));
    if earlier.is_some_and(|earlier| !earlier.is_empty() && earlier != value) {
        return Err(Error::invalid(
            &excerpt(name),
            "is given twice, with different values; give it once",
        ));
    }
    arguments.set(name, value);
    Ok(())
}
