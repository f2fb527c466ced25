//! The tools that the conformance suite's `tasks-*` scenarios call, and a few for the tests beside it.

use std::env;
use std::time::Duration;

use rmcp::handler::server::tool::InputResponses;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{
    CallToolResponse, CallToolResult, ContentBlock, InputRequest, InputRequiredResult,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, tool, tool_handler, tool_router};
use serde_json::{Value, json};
use threadkeep::mcp::{
    Change, Replicated, SessionHost, TaskContext, TaskOptions, TransportSessions,
};
use threadkeep::{Caller, Config, Result, Threadkeep};

struct Fixture(Threadkeep);

#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
struct Arguments {
    name: String,
    seconds: f64,
}

fn question(message: &str) -> InputRequest {
    let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
    let params = json!({"mode": "form", "message": message, "requestedSchema": schema});
    serde_json::from_value(json!({"method": "elicitation/create", "params": params})).unwrap()
}

#[tool_router]
impl Fixture {
    #[tool]
    fn greet(Parameters(given): Parameters<Arguments>) -> String {
        format!("Hello, {}!", given.name)
    }

    #[tool]
    async fn slow_compute(
        task: TaskContext,
        Parameters(given): Parameters<Arguments>,
    ) -> Result<String> {
        println!("began {}", given.name);
        let outcome =
            task.until_cancelled(tokio::time::sleep(Duration::from_secs_f64(given.seconds))).await;
        outcome.map(|()| format!("Computed in process {}.", std::process::id()))
    }

    #[tool]
    async fn failing_job() -> std::result::Result<(), String> {
        tokio::time::sleep(Duration::from_secs(1)).await;
        Err("The job failed.".into())
    }

    #[tool]
    fn protocol_error_job() {
        panic!("as the scenario asks");
    }

    #[tool]
    async fn confirm_delete(task: TaskContext) -> Result<String> {
        Ok(task.ask::<Value>(question("Delete it?")).await?["content"].to_string())
    }

    #[tool]
    async fn multi_input(task: TaskContext) -> Result<String> {
        let (one, other): (Value, Value) =
            tokio::try_join!(task.ask(question("First?")), task.ask(question("Second?")))?;
        Ok(json!([one["content"], other["content"]]).to_string())
    }

    #[tool]
    fn test_tool_with_task(InputResponses(responses): InputResponses) -> CallToolResponse {
        match responses {
            Some(given) => {
                CallToolResult::success(vec![ContentBlock::text(json!(given).to_string())]).into()
            }
            None => InputRequiredResult::from_input_requests(
                [("user_name".into(), question("Who?"))].into(),
            )
            .into(),
        }
    }

    #[tool]
    async fn touch(&self, Parameters(given): Parameters<Arguments>) -> Result<()> {
        self.0.publish(&Caller::local(), Change::Resource { uri: given.name }.into()).await?;
        self.0.publish(&Caller::local(), Change::Tools.into()).await.map(drop)
    }
}

#[tool_handler]
impl ServerHandler for Fixture {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_resources()
                .enable_resources_subscribe()
                .enable_tools()
                .build(),
        )
    }
}

impl SessionHost for Fixture {
    fn threadkeep(&self) -> &Threadkeep {
        &self.0
    }

    fn caller(&self, _: &RequestContext<RoleServer>) -> Result<Caller> {
        Ok(Caller::local())
    }
}

#[tokio::main]
async fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let keep = Threadkeep::open(Config::redis(env::var("REDIS_URL")?)).await?;
    let options =
        TaskOptions::default().lease(Duration::from_secs(env::var("LEASE_SECONDS")?.parse()?));
    let server = Replicated::new(Fixture(keep.clone()))
        .task_with("slow_compute", options)
        .task_with("failing_job", options.required())
        .task_with("test_tool_with_task", options.required().after_input())
        .task("protocol_error_job")
        .task("confirm_delete")
        .task("multi_input");
    let mcp = TransportSessions::new(keep).service(server, Default::default());
    let listener = tokio::net::TcpListener::bind(env::var("LISTEN")?).await?;
    println!("Listening on http://{}/mcp", listener.local_addr()?);
    Ok(axum::serve(listener, axum::Router::new().route_service("/mcp", mcp)).await?)
}
