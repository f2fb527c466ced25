//! Traces, and that neither they nor logs and metrics hold what callers have sent.

use std::sync::{Arc, Mutex};

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest as Export;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use reqwest::Method;
use serde_json::{Value, json};

use super::telemetry::misbehave;
use crate::support::{Backend, Call, Keys, Records, Replica, Reply, Rig, Workshop, eventually};

const SECRET: &str = "whispered";

/// An OTLP collector, and the spans that it has been sent.
async fn collector() -> (String, Arc<Mutex<Vec<Span>>>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, spans) =
        (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<Span>>>::default());
    let kept = spans.clone();
    let receive = async move |body: bytes::Bytes| {
        let scopes = Export::decode(body)
            .unwrap()
            .resource_spans
            .into_iter()
            .flat_map(|resource| resource.scope_spans);
        kept.lock().unwrap().extend(scopes.flat_map(|scope| scope.spans));
    };
    tokio::spawn(
        axum::serve(
            listener,
            axum::Router::new().route("/v1/traces", axum::routing::post(receive)),
        )
        .into_future(),
    );
    (url, spans)
}

/// A server sends what is waiting as it stops.
async fn stop(server: &mut Replica) {
    server.terminate();
    eventually("it exits", async || server.exit_status().is_some()).await;
}

#[tokio::test]
async fn nothing_that_is_told_holds_a_callers_text_or_a_secret() {
    let (shop, keys, log) =
        (Workshop::redis_and_folder(), Keys::new(), tempfile::NamedTempFile::new().unwrap());
    let Rig::Redis(redis) = &shop.rig else { unreachable!() };
    redis.say(&format!("ACL SETUSER app on >{SECRET} ~* +@all"));
    let (key, (url, spans)) = (keys.add("acme", &[]), collector().await);
    let mut command = shop.command();
    command.args(["--redis-url", &redis.url().replace("//", &format!("//app:{SECRET}@"))]);
    command.args(["--keys-file", &keys.path, "--log", "trace", "--otlp-endpoint", &url]);
    let mut server = Replica::spawn(command.stderr(log.reopen().unwrap()));
    let client = server.with(&key);
    for call in Call::all(&client).await.iter().filter(|call| call.extra.is_none()) {
        let records = Records::make(&client, None, SECRET).await;
        call.make(&client, &records, &records).await;
    }
    misbehave(&client, SECRET).await;
    let named = Reply::of(
        client.request(Method::GET, "/v1/threads?limit=0").header("X-Request-Id", "mine-1"),
    )
    .await;
    let unnamed = client
        .call("get_thread", json!({"continuation_id": uuid::Uuid::new_v4().to_string()}))
        .await;
    let metrics = client.get("/metrics").await.text;
    stop(&mut server).await;

    let (log, spans) =
        (std::fs::read_to_string(log).unwrap(), format!("{:?}", spans.lock().unwrap()));
    for told in [&log, &metrics, &spans] {
        assert!(told.contains("add_turn"));
        for secret in [SECRET, Call::TEXT, &key[key.len() - 32..]] {
            assert_eq!(told.lines().find(|line| line.contains(secret)), None);
        }
    }
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let line = |reply: &Reply| {
        let line =
            lines.iter().find(|line| line["request_id"] == reply.header("X-Request-Id")).unwrap();
        json!(["door", "operation", "code", "status", "tenant"].map(|field| &line[field]))
    };
    assert_eq!(named.header("X-Request-Id"), "mine-1");
    assert_eq!(line(&named), json!(["rest", "list_threads", "invalid", 400, "acme"]));
    assert_eq!(line(&unnamed), json!(["mcp", "get_thread", "not_found", 200, "acme"]));
}

#[tokio::test]
async fn a_trace_goes_on_from_a_header_or_from_meta() {
    let (rig, (url, spans)) = (Rig::new(Backend::Redis), collector().await);
    let mut server = rig.replica_with(&["--otlp-endpoint", &url]);
    let parent = |digit: &str| format!("00-{}-{}-01", digit.repeat(32), digit.repeat(16));
    let tool = |meta: Value| {
        server.rpc_request(
            "tools/call",
            json!({"name": "create_thread", "arguments": {}, "_meta": meta}),
        )
    };
    for (request, header) in [
        (server.request(Method::POST, "/v1/threads"), parent("1")),
        (tool(json!({})), parent("2")),
        (tool(json!({"traceparent": parent("3")})), parent("4")),
        (server.request(Method::POST, "/v1/threads"), parent("5").replace("-01", "-00")),
        (server.request(Method::POST, "/v1/threads"), "nonsense".into()),
    ] {
        Reply::of(request.header("traceparent", header)).await.ok();
    }
    stop(&mut server).await;

    let spans = spans.lock().unwrap();
    let child = |trace: &[u8], parent: &[u8]| {
        spans.iter().find(|span| span.trace_id == trace && span.parent_span_id == parent)
    };
    for byte in [0x11, 0x22, 0x33] {
        let request =
            child(&[byte; 16], &[byte; 8]).unwrap_or_else(|| panic!("{byte:x}: {spans:?}"));
        assert_eq!(request.name, "create_thread");
        assert_eq!(child(&request.trace_id, &request.span_id).unwrap().name, "store");
    }
    // The one that its caller did not sample is left out.
    assert_eq!(spans.iter().filter(|span| span.name == "create_thread").count(), 4);
}
