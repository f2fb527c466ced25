//! MCP over standard input and output: one JSON message on each line.

use std::io::{self, BufRead, Read};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::service::{RxJsonRpcMessage, ServerInitializeError, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;

use super::handler::Handler;
use super::wire::{self, Envelope};
use crate::app::server::doors::report::Report;
use crate::app::server::doors::visit::Visit;
use crate::app::server::doors::{Bounds, body};
use crate::base::json::Object;

/// Messages that may wait in each direction.
const QUEUE: usize = 8;

/// Serves until the input ends or `stop` completes, and then answers the requests in flight.
pub(crate) async fn serve(
    visit: Visit,
    stop: impl Future<Output = ()> + Send + 'static,
) -> io::Result<()> {
    let (requests, incoming) = mpsc::channel(QUEUE);
    let (outgoing, mut replies) = mpsc::channel::<String>(QUEUE);
    let (refusals, keep) = (outgoing.downgrade(), visit.keep.backend().clone());
    // A read of standard input cannot be cancelled, so it gets a thread that nothing waits for.
    std::thread::Builder::new()
        .name("stdin".into())
        .spawn(move || read(&visit, &requests, &refusals))?;

    let transport = Lines { incoming, outgoing, keep, stop: Some(stop.boxed()) };
    let serving = async {
        match rmcp::serve_server(Handler::Stdio, transport).boxed().await {
            Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            // rmcp's own message would print the whole request.
            Err(_) => Err(io::Error::other("the client did not open the MCP connection properly")),
        }
    };
    let writing = async {
        let mut output = tokio::io::stdout();
        while let Some(line) = replies.recv().await {
            let written = output.write_all((line + "\n").as_bytes()).await;
            if written.and(output.flush().await).is_err() {
                // The client has gone, and the end of the input follows.
                replies.close();
            }
        }
    };
    tokio::join!(serving, writing).0
}

fn read(
    visit: &Visit,
    requests: &mpsc::Sender<RxJsonRpcMessage<RoleServer>>,
    refusals: &mpsc::WeakSender<String>,
) {
    for line in lines(visit.bounds) {
        let delivered = match line.and_then(|line| decode(line, visit)) {
            Ok(message) => requests.blocking_send(message).is_ok(),
            Err(refusal) => refusals.upgrade().is_some_and(|to| to.blocking_send(refusal).is_ok()),
        };
        if !delivered {
            return;
        }
    }
}

/// The lines of standard input, or for one that cannot be taken the reply that says so. It blocks.
pub(crate) fn lines(bounds: Bounds) -> impl Iterator<Item = Result<String, String>> {
    let (mut input, most) = (io::stdin().lock(), bounds.body_bytes);
    let next = move || {
        let mut line = Vec::new();
        Some(match input.by_ref().take(most as u64 + 1).read_until(b'\n', &mut line) {
            Ok(0) | Err(_) => return None,
            Ok(size) if size > most && !line.ends_with(b"\n") => {
                let error = ErrorData::invalid_request(bounds.too_large().to_string(), None);
                Err(refusal(skip_line(&mut input, &line), &error))
            }
            Ok(_) => body::text(line).map_err(|error| unparsable(error.to_string())),
        })
    };
    std::iter::from_fn(next)
        .filter(|line| !line.as_ref().is_ok_and(|text| text.trim_ascii().is_empty()))
}

pub(crate) fn unparsable(why: String) -> String {
    refusal(serde_json::Value::Null, &ErrorData::parse_error(why, None))
}

/// Skips the rest of a line that is too long. Returns the request's id if it opens or closes the
/// message, as it does from every known client, so that the client need not wait for ever.
fn skip_line(input: &mut impl BufRead, start: &[u8]) -> serde_json::Value {
    const EDGE: usize = 256;
    let mut end = start[start.len() - EDGE..].to_vec();
    while !end.ends_with(b"\n") {
        end.drain(..end.len() - EDGE);
        if !matches!(input.by_ref().take(1 << 16).read_until(b'\n', &mut end), Ok(1..)) {
            break;
        }
    }
    let head = String::from_utf8_lossy(&start[..EDGE]);
    let tail = String::from_utf8_lossy(&end[end.len() - EDGE..]);
    // Either edge, closed off at one of its commas, is an object of the outermost fields.
    let heads = head.match_indices(',').map(|(at, _)| format!("{}}}", &head[..at]));
    let tails = tail.match_indices(',').map(|(at, _)| format!("{{{}", &tail[at + 1..]));
    heads.chain(tails).find_map(|text| id_of(&text)).unwrap_or_default()
}

fn id_of(message: &str) -> Option<serde_json::Value> {
    serde_json::from_str(Object::parse(message).ok()?.get("id")?.get()).ok()
}

fn decode(line: String, visit: &Visit) -> Result<RxJsonRpcMessage<RoleServer>, String> {
    let inbound = wire::inbound(line);
    match serde_json::from_str::<RxJsonRpcMessage<RoleServer>>(&inbound.message) {
        Ok(mut message) => {
            let report = Report::new(None);
            report.name("stdio", inbound.operation);
            report.begin(inbound.trace.as_ref());
            // rmcp answers the others by itself, or with nothing that can fail.
            if !inbound.is_tool_call
                && !inbound.operation.starts_with("tasks/")
                && !["resources/list", "resources/read", "prompts/get"].contains(&inbound.operation)
            {
                report.ended(None);
            }
            message.insert_extension(Envelope {
                visit: visit.clone(),
                report,
                arguments: inbound.arguments,
            });
            Ok(message)
        }
        Err(error) if error.is_data() => {
            let error = ErrorData::invalid_request("The message is not a valid MCP request.", None);
            Err(refusal(id_of(&inbound.message).unwrap_or_default(), &error))
        }
        Err(error) => Err(unparsable(format!("The line is not valid JSON: {error}."))),
    }
}

fn refusal(id: serde_json::Value, error: &ErrorData) -> String {
    json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string()
}

struct Lines {
    incoming: mpsc::Receiver<RxJsonRpcMessage<RoleServer>>,
    /// Whole lines, so that a dropped send never leaves half of one.
    outgoing: mpsc::Sender<String>,
    keep: crate::storage::backend::Backend,
    /// Ends the input early. `None` once it has.
    stop: Option<BoxFuture<'static, ()>>,
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let outgoing = self.outgoing.clone();
        async move {
            let line = serde_json::to_string(&message)?;
            let line = wire::outbound(&line).unwrap_or(line);
            outgoing.send(line).await.map_err(|_| io::ErrorKind::BrokenPipe.into())
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let message = tokio::select! {
            message = self.incoming.recv() => message,
            () = self.stop.as_mut()? => {
                self.stop = None;
                None
            }
        };
        if message.is_none() {
            self.keep.store().wakes.close();
        }
        message
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
