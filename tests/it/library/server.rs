//! A server with every form of tool, and a client at the other end of a pipe.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::service::RequestContext;
use rmcp::{Json, RoleServer, ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use threadkeep::mcp::{
    ContinuationOffer, SessionContext, SessionHost, SessionTool, ToolError, tools,
};
use threadkeep::{Caller, Result, Threadkeep};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

pub struct Server {
    pub keep: Threadkeep,
    pub caller: Caller,
    pub connection: Option<String>,
}

impl SessionHost for Server {
    fn threadkeep(&self) -> &Threadkeep {
        &self.keep
    }

    fn caller(&self, _: &RequestContext<RoleServer>) -> Result<Caller> {
        Ok(self.caller.clone())
    }

    fn connection(&self) -> Option<String> {
        self.connection.clone()
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Step {
    by: u64,
}

#[derive(Deserialize, JsonSchema)]
struct Own {
    session_id: String,
}

#[derive(Deserialize, JsonSchema)]
struct Continuing {
    continuation_id: Option<String>,
}

/// An alias shows that the type counts, and not its name.
type Context = SessionContext;

#[tool_router]
impl Server {
    #[tool]
    async fn count(&self, Parameters(step): Parameters<Step>, session: Context) -> Result<String> {
        Ok(session.update_state("n", |n: Option<u64>| n.unwrap_or(0) + step.by).await?.to_string())
    }

    #[tool]
    fn ping() -> String {
        "pong".into()
    }

    #[tool]
    async fn forgotten(&self, _session: SessionContext) {}
}

impl Server {
    #[tool]
    async fn peek(
        &self,
        _request: RequestContext<RoleServer>,
        session: Option<SessionContext>,
    ) -> Result<String> {
        match session {
            Some(session) => Ok(format!("{:?}", session.get_typed_state::<u64>("n").await?)),
            None => Ok("no session".into()),
        }
    }

    #[tool]
    fn echo(&self, Parameters(own): Parameters<Own>) -> String {
        own.session_id
    }

    #[tool]
    async fn spoil(session: SessionContext) -> Result<(), rmcp::ErrorData> {
        Ok(session.set_typed_state("n", "text").await?)
    }

    #[tool]
    async fn say(
        &self,
        session: SessionContext,
        Parameters(given): Parameters<Continuing>,
    ) -> Result<Json<ContinuationOffer>> {
        let mut conversation = session.conversation(given.continuation_id.as_deref()).await?;
        assert_eq!(conversation.is_new(), conversation.messages(100).await?.is_empty());
        conversation.add_turns([crate::support::user("Hello")]).await?;
        Ok(Json(conversation.offer()))
    }

    /// Returns the names of the events of one answer that ends well, and of one that is dropped.
    #[tool]
    async fn stream(&self, session: SessionContext) -> Result<String> {
        use futures_util::{StreamExt, TryStreamExt};
        let mut conversation = session.conversation(None).await?;
        let events = conversation.follow().await?;
        let mut answering = conversation.run([crate::support::user("q")]).await?;
        answering.say("a").await?;
        answering.add_turns([crate::support::assistant("a")]).await?;
        answering.finish(None::<Value>).await?;
        conversation.run(None::<Value>).await?.say("half").await?;
        let names = events.take(9).map_ok(|event| <&str>::from(&event.data));
        Ok(names.try_collect::<Vec<_>>().await?.join(" "))
    }

    /// Drops one run for another, and that one too. Returns the thread's id.
    #[tool]
    async fn give_up(&self, session: SessionContext) -> Result<String> {
        let mut conversation = session.conversation(None).await?;
        for _ in 0..2 {
            conversation.run(None::<Value>).await?.say("half").await?;
        }
        Ok(conversation.thread().thread_id.to_string())
    }
}

/// Keeps a page.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SaveHTTPPage {
    url: String,
}

impl SessionTool for SaveHTTPPage {
    type Output = Json<Value>;

    async fn execute(&self, session: SessionContext) -> Result<Self::Output, ToolError> {
        let mut pages: Vec<String> = session.read_json("pages.json").await?.unwrap_or_default();
        session.notify_progress(1.0, Some(2.0), Some("Read")).await;
        pages.push(self.url.clone());
        session.write_json("pages.json", &pages).await?;
        Ok(Json(json!({"pages": pages, "new": session.is_new()})))
    }
}

#[derive(Deserialize, JsonSchema)]
struct Reset;

impl SessionTool for Reset {
    type Output = String;

    async fn execute(&self, session: SessionContext) -> Result<String, ToolError> {
        Ok(session.remove_state("n").await?.to_string())
    }
}

#[tool_handler(router = (Self::tool_router() + tools![count, ping, peek, echo, spoil, say, stream, give_up])
    .with_route(SaveHTTPPage::route)
    .with_route(Reset::route))]
impl ServerHandler for Server {}

pub struct Pipe {
    stream: BufReader<DuplexStream>,
    /// The parameters of each notification so far.
    pub notices: Vec<Value>,
}

impl Pipe {
    pub async fn open(server: Server) -> Self {
        let (ours, theirs) = tokio::io::duplex(1 << 16);
        tokio::spawn(async { server.serve(theirs).await.unwrap().waiting().await });
        let mut pipe = Self { stream: BufReader::new(ours), notices: Vec::new() };
        let client = json!({"name": "test", "version": "1"});
        pipe.request(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
        )
        .await;
        pipe.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        pipe
    }

    async fn send(&mut self, message: Value) {
        self.stream.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(
            json!({"jsonrpc": "2.0", "id": fastrand::u32(..), "method": method, "params": params}),
        )
        .await;
        loop {
            let mut line = String::new();
            self.stream.read_line(&mut line).await.unwrap();
            let mut message: Value = serde_json::from_str(&line).unwrap();
            if message.get("id").is_some() {
                return message;
            }
            self.notices.push(message["params"].take());
        }
    }

    pub async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments})).await["result"]
            .take()
    }
}
