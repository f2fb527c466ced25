//! A long tool call that any replica can follow or cancel. Set `REDIS_URL` and `LISTEN`.

use std::{env, time::Duration};

use rmcp::{RoleServer, handler::server::wrapper::Parameters, service::RequestContext};
use threadkeep::mcp::{Replicated, SessionHost, TaskContext, TransportSessions};
use threadkeep::{Caller, Config, Threadkeep};

struct Server(Threadkeep);

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Order {
    pages: u32,
}

#[rmcp::tool_router]
impl Server {
    /// Write a report, which takes a second for each page.
    #[rmcp::tool]
    async fn report(task: TaskContext, order: Parameters<Order>) -> threadkeep::Result<String> {
        let pages = order.0.pages;
        for page in 1..=pages {
            task.notify_progress(page.into(), Some(pages.into()), Some("Writing")).await;
            task.until_cancelled(tokio::time::sleep(Duration::from_secs(1))).await?;
        }
        Ok(format!("The report has {pages} pages."))
    }
}

#[rmcp::tool_handler]
impl rmcp::ServerHandler for Server {}

impl SessionHost for Server {
    fn threadkeep(&self) -> &Threadkeep {
        &self.0
    }

    fn caller(&self, _: &RequestContext<RoleServer>) -> threadkeep::Result<Caller> {
        Ok(Caller::local())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let keep = Threadkeep::open(Config::redis(env::var("REDIS_URL")?)).await?;
    let server = Replicated::new(Server(keep.clone())).task("report");
    let mcp = TransportSessions::new(keep.clone()).service(server, Default::default());
    let listener = tokio::net::TcpListener::bind(env::var("LISTEN")?).await?;
    println!("Listening on http://{}/mcp", listener.local_addr()?);
    tokio::spawn(async move { keep.run_jobs().await });
    Ok(axum::serve(listener, axum::Router::new().route_service("/mcp", mcp)).await?)
}
