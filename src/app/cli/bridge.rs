//! `threadkeep stdio --server`: passes each MCP message to a server, with the project and the token.

use std::sync::OnceLock;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{StreamExt, stream};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, Response};
use tokio::sync::mpsc;

use super::server::{self, Server, unreached};
use super::{Stop, output};
use crate::app::server::doors::{Bounds, stdio};
use crate::base::json::Object;
use crate::{Error, Result};

/// Requests that may be under way.
const AT_ONCE: usize = 16;
const PATIENCE: Duration = Duration::from_secs(600);

pub(super) struct Bridge {
    server: Server,
    path: String,
    headers: HeaderMap,
    /// What `initialize` has agreed on. From 2026-07-28 on, each request names its own.
    revision: OnceLock<String>,
}

/// A reply may have been written over several lines.
fn pass_on(message: &str) {
    let _ = output::line(&message.trim().replace(['\n', '\r'], " "));
}

impl Bridge {
    pub fn new(server: Server, project: Option<&str>, toolsets: Option<String>) -> Result<Self> {
        let mut headers = HeaderMap::from_iter([
            (ACCEPT, HeaderValue::from_static("application/json, text/event-stream")),
            (CONTENT_TYPE, HeaderValue::from_static("application/json")),
        ]);
        if let Some(project) = project {
            let value = HeaderValue::from_bytes(project.as_bytes());
            headers.insert(
                "x-project-id",
                value.map_err(|_| Error::invalid("project", "must have no control characters"))?,
            );
        }
        let path = toolsets.map_or_else(|| "/mcp".into(), |names| format!("/mcp/{names}"));
        Ok(Self { server, path, headers, revision: OnceLock::new() })
    }

    /// Runs until the input ends or `stop` completes, and then answers the requests in flight.
    pub async fn run(&self, bounds: Bounds, stop: impl Future<Output = ()>) -> Result<(), Stop> {
        let (sender, mut lines) = mpsc::channel(1);
        let read =
            move || stdio::lines(bounds).try_for_each(|line| sender.blocking_send(line).ok());
        std::thread::Builder::new().name("stdin".into()).spawn(read)?;
        let lines = stream::poll_fn(|context| lines.poll_recv(context)).take_until(stop);
        let relay = async |line: Result<String, String>| match line {
            Ok(line) => self.relay(&line).await,
            Err(refusal) => pass_on(&refusal),
        };
        lines.for_each_concurrent(AT_ONCE, relay).await;
        Ok(())
    }

    async fn relay(&self, line: &str) {
        let message = match Object::parse(line) {
            Ok(message) => message,
            Err(error) => {
                return pass_on(&stdio::unparsable(format!(
                    "The line is no JSON object: {error}."
                )));
            }
        };
        let (outcome, id) = (
            self.forward(line, &message).await,
            message.get("id").filter(|_| message.has("method")),
        );
        if let (Err(error), Some(id)) = (outcome, id) {
            let is_tool = message.string("method").as_deref() == Some("tools/call");
            let tool = message.object("params").and_then(|params| params.string("name"));
            let error = server::of_call(&tool.filter(|_| is_tool).unwrap_or_default(), error);
            let failure = Object::default().with("error", &error).to_json();
            let reply = Object::default().with("jsonrpc", "2.0").with("id", id);
            // A model reads a tool's result, and may never see a protocol's error.
            let reply = if is_tool {
                let content =
                    [Object::default().with("type", "text").with("text", failure.as_str())];
                let is_recent = revision_of(&message).is_some();
                let result = Object::default()
                    .with_some("resultType", is_recent.then_some("complete"))
                    .with("content", &content);
                reply.with(
                    "result",
                    &result.with("structuredContent", &failure).with("isError", &true),
                )
            } else {
                let said = format!("Threadkeep: {}", error.message());
                reply.with(
                    "error",
                    &Object::default()
                        .with("code", &-32_603)
                        .with("message", &said)
                        .with("data", &failure),
                )
            };
            pass_on(reply.to_json().as_str());
        }
    }

    async fn forward(&self, line: &str, message: &Object<'_>) -> Result<()> {
        let (params, mut headers) =
            (message.object("params").unwrap_or_default(), self.headers.clone());
        let name = params.string("name").or_else(|| params.string("uri")).map(|name| {
            match name.bytes().all(|byte| byte.is_ascii_graphic()) {
                true => name,
                false => format!("=?base64?{}?=", BASE64_STANDARD.encode(name)),
            }
        });
        let revision = revision_of(message).or_else(|| self.revision.get().cloned());
        for (header, value) in [
            ("mcp-protocol-version", revision),
            ("mcp-method", message.string("method")),
            ("mcp-name", name),
        ] {
            value.and_then(|value| value.parse().ok()).map(|value| headers.insert(header, value));
        }
        let request = || {
            self.server
                .request(Method::POST, &self.path)
                .headers(headers.clone())
                .timeout(PATIENCE)
                .body(line.to_owned())
        };
        let response = self.server.exchange(request).await?;
        if response
            .headers()
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
        {
            return self.follow(response).await;
        }
        let (status, body) = (response.status(), response.bytes().await.map_err(unreached)?);
        match self.answer(&String::from_utf8_lossy(&body)) {
            Some(_) => Ok(()),
            None if status.is_success() => Err(server::foreign()),
            None => Err(Server::refusal(status, &body)),
        }
    }

    /// Passes on progress, and then the reply.
    async fn follow(&self, mut response: Response) -> Result<()> {
        let mut waiting = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreached)? {
            waiting.extend_from_slice(&chunk);
            let Some(end) = memchr::memrchr(b'\n', &chunk) else { continue };
            let whole: Vec<_> = waiting.drain(..=waiting.len() - chunk.len() + end).collect();
            let text = String::from_utf8_lossy(&whole);
            if text
                .lines()
                .filter_map(|line| self.answer(line.strip_prefix("data:")?))
                .any(|is_reply| is_reply)
            {
                return Ok(());
            }
        }
        Err(server::foreign())
    }

    /// Passes a message on if it is one, and says whether it is a reply.
    fn answer(&self, text: &str) -> Option<bool> {
        let message = Object::parse(text).ok().filter(|message| message.has("jsonrpc"))?;
        if let Some(revision) =
            message.object("result").and_then(|result| result.string("protocolVersion"))
        {
            let _ = self.revision.set(revision);
        }
        pass_on(text);
        Some(!message.has("method"))
    }
}

fn revision_of(message: &Object<'_>) -> Option<String> {
    message.object("params")?.object("_meta")?.string("io.modelcontextprotocol/protocolVersion")
}
