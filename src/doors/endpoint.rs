//! One thing that callers can do, with what each door needs to offer it.

use axum::http::Method;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{input, schema};
use crate::json::Object;
use crate::{Caller, RawJson, Result, Threadkeep};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Door {
    /// A program wrote the request and reads the reply.
    Rest,
    /// A model did: its arguments are taken leniently, and replies are kept short.
    Tool,
}

/// What an endpoint does to the caller's data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Nature {
    Reads,
    Adds,
    Destroys,
}

/// What a request brings besides its arguments.
#[derive(Clone)]
pub(super) struct Visit {
    pub keep: Threadkeep,
    pub caller: Caller,
    pub door: Door,
}

pub(super) struct About {
    /// The tool's name, and the route's operation id.
    pub name: &'static str,
    pub title: &'static str,
    /// Written for a model that has never seen the product.
    pub description: &'static str,
    pub method: Method,
    pub path: &'static str,
    /// The argument that `{id}` in the path stands for.
    pub id: Option<&'static str>,
    pub nature: Nature,
    pub is_tool: bool,
}

type Handler =
    dyn Fn(Visit, &Object<'_>) -> Result<BoxFuture<'static, Result<RawJson>>> + Send + Sync;

pub(super) struct Endpoint {
    pub about: About,
    /// The arguments, as [`schema::arguments`] writes them.
    pub arguments: Value,
    pub reply: fn(&mut SchemaGenerator) -> Schema,
    handler: Box<Handler>,
}

impl Endpoint {
    pub fn new<Request, Reply, Work>(about: About, work: fn(Visit, Request) -> Work) -> Self
    where
        Request: DeserializeOwned + JsonSchema + 'static,
        Reply: Serialize + JsonSchema,
        Work: Future<Output = Result<Reply>> + Send + 'static,
    {
        let handler = move |visit, arguments: &Object<'_>| {
            let working = work(visit, input::decode(arguments)?);
            Ok(working.map(|outcome| outcome.map(|reply| RawJson::encode(&reply))).boxed())
        };
        Self {
            about,
            arguments: schema::arguments::<Request>(),
            reply: SchemaGenerator::subschema_for::<Reply>,
            handler: Box::new(handler),
        }
    }

    pub fn takes(&self, argument: &str) -> bool {
        self.arguments["properties"].get(argument).is_some()
    }

    pub async fn call(&self, visit: Visit, mut arguments: Object<'_>) -> Result<RawJson> {
        input::conform(&mut arguments, &self.arguments, visit.door, "")?;
        (self.handler)(visit, &arguments)?.await
    }
}
