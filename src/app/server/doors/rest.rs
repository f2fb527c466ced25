//! The REST door: a route for each endpoint.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use axum::{Extension, Router};
use indexmap::IndexMap;
use tracing::Instrument;

use super::catalog::ENDPOINTS;
use super::endpoint::{Endpoint, Handler, Nature};
use super::http::{Site, header_text, json_response, trace_context};
use super::report::Report;
use super::visit::{Door, Visit};
use super::{Failure, body, openai};
use crate::base::buffers;
use crate::base::effects::as_one_write;
use crate::base::error::excerpt;
use crate::base::json::Object;
use crate::{Error, ErrorCode, Result};

pub(super) fn routes() -> Router<Site> {
    let mut router = Router::new();
    for endpoint in ENDPOINTS.iter() {
        let Some((method, path)) = &endpoint.about.route else { continue };
        let method = MethodFilter::try_from(method.clone()).unwrap_or(MethodFilter::POST);
        let handler = move |State(site): State<Site>,
                            report: Extension<Arc<Report>>,
                            request: Request| async move {
            let (parts, body) = request.into_parts();
            report.name("rest", endpoint.about.name);
            let outcome = match site.admit(&parts, &report, Door::Rest).await {
                Ok(visit) => {
                    let span = report.begin(trace_context(&parts).as_ref());
                    buffers::scope(report.allowance(), serve(visit, endpoint, path, parts, body))
                        .instrument(span)
                        .await
                        .inspect_err(|error| report.refused(error))
                        .map_err(Failure::from)
                }
                Err(refusal) => {
                    body::dismiss(&parts.headers, body);
                    Err(refusal)
                }
            };
            outcome.unwrap_or_else(if openai::is_its_route(path) {
                openai::refusal
            } else {
                Failure::into_response
            })
        };
        router = router.route(path, on(method, handler));
        // A blank user is a mistake in the request, and no unknown route.
        if let Some(start) = path.strip_suffix("{user_id}") {
            router = router.route(start, on(method, handler));
        }
    }
    router
}

async fn serve(
    mut visit: Visit,
    endpoint: &Endpoint,
    route: &str,
    parts: Parts,
    body: Body,
) -> Result<Response> {
    if let Handler::Raw(handler) = endpoint.handler {
        let mut arguments = Object::default();
        add_from_head(&mut arguments, endpoint, route, &parts)?;
        endpoint.conform(&mut visit, &mut arguments)?;
        return as_one_write(handler(visit, &arguments, Request::from_parts(parts, body))?).await;
    }
    let text = body::read(&parts.headers, body, &visit).await?;
    let mut arguments = match text.trim_ascii() {
        "" => Object::default(),
        text => Object::parse(text).map_err(|error| not_an_object(&error))?,
    };
    add_from_head(&mut arguments, endpoint, route, &parts)?;
    endpoint.call(visit, arguments).await.map(json_response)
}

/// Adds the arguments that are in the path, the query and the headers.
fn add_from_head(
    arguments: &mut Object<'_>,
    endpoint: &Endpoint,
    route: &str,
    parts: &Parts,
) -> Result<()> {
    // Only the last parameter of a route may hold slashes.
    let values = parts.uri.path().splitn(route.split('/').count(), '/');
    for (parameter, value) in route.split('/').zip(values) {
        if let Some(name) = parameter_name(parameter).map(|name| endpoint.about.argument(name)) {
            let value = percent_encoding::percent_decode_str(value).decode_utf8();
            add(arguments, name, &value.map_err(|_| Error::invalid(name, "must be UTF-8"))?)?;
        }
    }
    add_query(arguments, endpoint, parts)?;
    if endpoint.takes("idempotency_key")
        && let Some(key) = header_text(parts, "Idempotency-Key")?
    {
        add(arguments, "idempotency_key", key)?;
    }
    if endpoint.takes("expected_version") {
        return add_conditions(arguments, endpoint, parts);
    }
    for name in ["If-Match", "If-None-Match"] {
        if endpoint.about.nature != Nature::Reads && header_text(parts, name)?.is_some() {
            return Err(Error::invalid(name, "is not taken by this route; omit it"));
        }
    }
    Ok(())
}

/// Reads HTTP's conditions as an `expected_version`. A write never ignores one.
fn add_conditions(arguments: &mut Object<'_>, endpoint: &Endpoint, parts: &Parts) -> Result<()> {
    let writes = endpoint.about.nature != Nature::Reads;
    match header_text(parts, "If-None-Match")?.filter(|_| writes) {
        Some("*") => add(arguments, "expected_version", "0")?,
        Some(_) => return Err(Error::invalid("If-None-Match", "must be * on a write")),
        None => {}
    }
    match header_text(parts, "If-Match")? {
        // An upload reads `*` itself, and a read or a delete needs the entry anyway.
        Some("*")
            if matches!(endpoint.about.nature, Nature::Reads | Nature::Destroys)
                || matches!(endpoint.handler, Handler::Raw(_)) =>
        {
            Ok(())
        }
        Some("*") => Err(Error::invalid("If-Match", "must be a version here")),
        Some(tag) => match tag.trim_start_matches("W/").trim_matches('"').parse::<u64>() {
            Ok(version) => add(arguments, "expected_version", &version.to_string()),
            Err(_) => {
                Err(Error::about(ErrorCode::Conflict, "If-Match", "is no version of this entry"))
            }
        },
        None => Ok(()),
    }
}

/// The name of the parameter that a part of a route is, if it is one.
pub(super) fn parameter_name(part: &str) -> Option<&str> {
    Some(part.strip_prefix('{')?.strip_suffix('}')?.trim_start_matches('*'))
}

fn not_an_object(error: &serde_json::Error) -> Error {
    let message = if error.is_data() {
        "The body must be a JSON object, such as {\"role\":\"user\",\"content\":\"Hello\"}.".into()
    } else {
        format!("The body is not valid JSON: {error}.")
    };
    Error::new(ErrorCode::Invalid, message)
}

fn add_query(arguments: &mut Object<'_>, endpoint: &Endpoint, parts: &Parts) -> Result<()> {
    let mut lists = IndexMap::<_, Vec<String>>::new();
    for pair in parts.uri.query().unwrap_or_default().split('&') {
        for (name, value) in form_urlencoded::parse(pair.as_bytes()) {
            if openai::is_its_route(parts.uri.path()) && openai::is_include(&name) {
                continue;
            }
            let kind = &endpoint.arguments["properties"][&*name]["type"];
            if kind == "array" {
                lists.entry(name).or_default().extend(items(&value));
                continue;
            }
            // A switch on its own, such as `?peek`, is on.
            add(
                arguments,
                &name,
                if kind == "boolean" && !pair.contains('=') { "true" } else { &value },
            )?;
        }
    }
    for (name, items) in lists {
        arguments.set(&name, &[arguments.strings(&name).unwrap_or_default(), items].concat());
    }
    Ok(())
}

/// In a query, a list's name may be repeated, and its items are between commas or in JSON.
fn items(value: &str) -> Vec<String> {
    let between_commas =
        |_| value.split(',').filter(|item| !item.is_empty()).map(String::from).collect();
    serde_json::from_str(value).unwrap_or_else(between_commas)
}

/// Adds an argument from the path, the query or a header.
fn add(arguments: &mut Object<'_>, name: &str, value: &str) -> Result<()> {
    let earlier = arguments
        .get(name)
        .map(|raw| crate::base::json::string(raw).unwrap_or_else(|| raw.get().into()));
    if earlier.is_some_and(|earlier| !earlier.is_empty() && earlier != value) {
        return Err(Error::invalid(
            &excerpt(name),
            "is given twice, with different values; give it once",
        ));
    }
    arguments.set(name, value);
    Ok(())
}
