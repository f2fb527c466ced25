//! The door of the command line: the REST routes by name, on a server or in this process.

use axum::http::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::catalog::ENDPOINTS;
use super::endpoint::{Endpoint, Nature};
use super::visit::{Door, Visit};
use super::{Bounds, rest};
use crate::base::json::{self, Object};
use crate::{Caller, Error, RawJson, Result, Threadkeep};

fn endpoint(name: &str) -> Result<&'static Endpoint> {
    let found = ENDPOINTS.iter().find(|endpoint| endpoint.about.name == name);
    found.ok_or_else(|| Error::invalid(name, "is no call"))
}

/// Whether the route or tool of this name may change something.
pub(crate) fn writes(name: &str) -> bool {
    ENDPOINTS.iter().any(|one| one.about.name == name && one.about.nature != Nature::Reads)
}

pub(crate) async fn call(
    keep: &Threadkeep,
    caller: &Caller,
    name: &str,
    arguments: &RawJson,
) -> Result<RawJson> {
    let visit = Visit {
        door: Door::Rest,
        brief: false,
        ..Visit::new(keep.clone(), caller.clone(), &[], Bounds::WIDEST)
    };
    endpoint(name)?.call(visit, given(arguments)).await.map(RawJson::ours)
}

/// Commands pass the flags that are not set as null.
fn given(arguments: &RawJson) -> Object<'_> {
    let mut arguments = Object::of(arguments.raw()).unwrap_or_default();
    arguments.retain(|_, value| value.get() != "null");
    arguments
}

/// The method, the path with its query, and the body that ask a server for the same.
pub(crate) fn request(
    name: &str,
    arguments: &RawJson,
) -> Result<(Method, String, Option<RawJson>)> {
    let about = &endpoint(name)?.about;
    let (method, route) =
        about.route.clone().ok_or_else(|| Error::invalid(name, "has no route"))?;
    let mut arguments = given(arguments);
    let text = |value: &serde_json::value::RawValue| {
        json::string(value).unwrap_or_else(|| value.get().into())
    };
    let mut fill = |part: &str| match rest::parameter_name(part) {
        Some(name) => {
            let value = arguments.remove(about.argument(name)).map(|value| text(&value));
            utf8_percent_encode(&value.unwrap_or_default(), NON_ALPHANUMERIC).to_string()
        }
        None => part.to_owned(),
    };
    let path = route.split('/').map(&mut fill).collect::<Vec<_>>().join("/");
    if !matches!(method, Method::GET | Method::DELETE) {
        return Ok((method, path, Some(arguments.to_json())));
    }
    let pairs = arguments.iter().map(|(name, value)| (name, text(value)));
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    Ok((method, format!("{path}?{query}"), None))
}
