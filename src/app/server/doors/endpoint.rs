//! One thing that callers can do, with what each door needs to offer it.

use std::time::Duration;

use axum::extract::Request;
use axum::http::Method;
use axum::response::Response;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::schema::Describe;
use super::visit::{Door, Toolset, Visit};
use super::{input, schema};
use crate::base::caller::no_user;
use crate::base::effects::as_one_write;
use crate::base::json::Object;
use crate::{Error, ErrorCode, RawJson, Result};

/// What an endpoint does to the caller's data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Nature {
    Reads,
    Adds,
    /// It may replace what is there.
    Overwrites,
    Destroys,
}

pub(super) struct About {
    /// The tool's name, and the route's operation id.
    pub name: &'static str,
    pub nature: Nature,
    pub title: &'static str,
    /// Written for a model that has never seen the product.
    pub description: &'static str,
    pub route: Option<(Method, &'static str)>,
    /// Those that it is a tool of.
    pub toolsets: Vec<Toolset>,
    /// Its description on a server that may read no repository.
    pub without_root: Option<&'static str>,
    /// For a client that has the extension, a call that takes longer becomes a task.
    pub task_after: Option<Duration>,
    /// The tool takes `whole`, which asks for a reply with nothing left out.
    pub takes_whole: bool,
}

impl About {
    pub fn new(
        name: &'static str,
        nature: Nature,
        title: &'static str,
        description: &'static str,
    ) -> Self {
        Self {
            name,
            nature,
            title,
            description,
            route: None,
            toolsets: Vec::new(),
            without_root: None,
            task_after: None,
            takes_whole: false,
        }
    }

    pub fn route(self, method: Method, path: &'static str) -> Self {
        Self { route: Some((method, path)), ..self }
    }

    pub fn tool(mut self, toolset: Toolset) -> Self {
        self.toolsets.push(toolset);
        self
    }

    pub fn without_root(self, description: &'static str) -> Self {
        Self { without_root: Some(description), ..self }
    }

    pub fn task_after(self, seconds: u64) -> Self {
        Self { task_after: Some(Duration::from_secs(seconds)), ..self }
    }

    /// Whether it may act on the session that a stdio process has of its own.
    pub fn takes_any_session(&self) -> bool {
        self.toolsets != [Toolset::Docs]
    }

    pub fn with_whole(self) -> Self {
        Self { takes_whole: true, ..self }
    }

    /// The argument that a parameter of the route's path stands for.
    pub fn argument<'a>(&self, parameter: &'a str) -> &'a str {
        match (parameter, &self.route) {
            ("id", Some((_, path))) if path.starts_with("/v1/threads") => "continuation_id",
            ("id", Some((_, path))) if path.starts_with("/v1/memories") => "memory_id",
            ("id", Some((_, path))) if super::openai::is_its_route(path) => "conversation_id",
            ("id", _) => "session_id",
            _ => parameter,
        }
    }
}

type Json = dyn Fn(Visit, &Object<'_>) -> Result<BoxFuture<'static, Result<String>>> + Send + Sync;
/// Takes the arguments and the whole request, and makes the whole response.
pub(super) type Raw = fn(Visit, &Object<'_>, Request) -> Result<Responding>;
pub(super) type Responding = BoxFuture<'static, Result<Response>>;

pub(super) enum Handler {
    Json(Box<Json>),
    /// For a route whose body or reply is a stream.
    Raw(Raw),
}

pub(super) struct Endpoint {
    pub about: About,
    /// The arguments, as [`schema::arguments`] writes them.
    pub arguments: Value,
    /// The same with those that only the tool takes.
    pub tool_arguments: Value,
    pub reply: Describe,
    pub handler: Handler,
}

impl Endpoint {
    pub fn new<Input, Reply, Work>(about: About, work: fn(Visit, Input) -> Work) -> Self
    where
        Input: DeserializeOwned + JsonSchema + Send + 'static,
        Reply: Serialize + JsonSchema,
        Work: Future<Output = Result<Reply>> + Send + 'static,
    {
        let handler = move |visit, arguments: &Object<'_>| {
            let input = input::decode(arguments)?;
            Ok(async move { Ok(RawJson::text(&work(visit, input).await?)) }.boxed())
        };
        Self::with_handler::<Input, Reply>(about, Handler::Json(Box::new(handler)))
    }

    pub fn with_handler<Input: JsonSchema, Reply: JsonSchema>(
        about: About,
        handler: Handler,
    ) -> Self {
        Self::described(about, handler, Input::json_schema, SchemaGenerator::subschema_for::<Reply>)
    }

    #[inline(never)]
    fn described(about: About, handler: Handler, input: Describe, reply: Describe) -> Self {
        let arguments = schema::arguments(input);
        let mut tool_arguments = arguments.clone();
        if about.takes_whole {
            let description = "Leave nothing out, however large.";
            tool_arguments["properties"]["whole"] =
                json!({"type": "boolean", "description": description});
        }
        Self { about, arguments, tool_arguments, reply, handler }
    }

    pub fn takes(&self, argument: &str) -> bool {
        self.arguments["properties"].get(argument).is_some()
    }

    pub fn requires(&self, argument: &str) -> bool {
        self.arguments["required"]
            .as_array()
            .is_some_and(|names| names.iter().any(|name| name == argument))
    }

    /// Checks the arguments, and takes out what is the door's own.
    pub fn conform(&self, visit: &mut Visit, arguments: &mut Object<'_>) -> Result<()> {
        self.check_user(visit, arguments)?;
        let schema = if visit.door == Door::Tool { &self.tool_arguments } else { &self.arguments };
        input::conform(arguments, schema, visit.door, "")?;
        visit.bounds.check_depth(arguments)?;
        visit.brief &= arguments.remove("whole").is_none_or(|whole| whole.get() != "true");
        Ok(())
    }

    /// A `user_id` that is blank or null is an unset variable, and must not pass for an absent one,
    /// which reaches any record by its id. Models do fill optional arguments so. Theirs counts as
    /// absent where that reaches nothing more, or where there is nobody to keep out.
    fn check_user(&self, visit: &Visit, arguments: &mut Object<'_>) -> Result<()> {
        let is_given = arguments.iter().any(|(name, _)| name == "user_id");
        let is_blank = arguments.string("user_id").is_some_and(|user| user.trim().is_empty());
        if !is_given || (arguments.has("user_id") && !is_blank) {
            return Ok(());
        }
        let is_harmless = visit.caller.user().is_some()
            || (!visit.authenticated && self.about.nature != Nature::Destroys);
        arguments.remove("user_id");
        if visit.door == Door::Tool && is_harmless { Ok(()) } else { Err(no_user("user_id")) }
    }

    /// Returns the reply's JSON.
    pub async fn call(&self, mut visit: Visit, mut arguments: Object<'_>) -> Result<String> {
        self.conform(&mut visit, &mut arguments)?;
        match &self.handler {
            Handler::Json(handler) => {
                let allowance = visit.allowance().filter(|_| self.about.nature == Nature::Reads);
                // A tool's reply is sent twice, as text and as JSON.
                let copies = 1 + usize::from(visit.door == Door::Tool);
                let reply = as_one_write(handler(visit, &arguments)?).await?;
                allowance
                    .map_or(Ok(()), |allowance| allowance.expect_reply(copies * reply.len()))?;
                Ok(reply)
            }
            Handler::Raw(_) => {
                Err(Error::new(ErrorCode::Invalid, "This call takes or gives raw bytes; use REST."))
            }
        }
    }
}
