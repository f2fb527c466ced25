//! `SessionContext` in a server of the test's own, on a pipe. `tests/clients` runs the examples over HTTP.

mod server;

use futures_util::future::join_all;
use rmcp::transport::streamable_http_server::session::store::{SessionState, SessionStore};
use serde_json::{Value, json};
use threadkeep::mcp::TransportSessions;
use threadkeep::sessions::CloseSession;
use threadkeep::threads::GetThread;
use threadkeep::{Caller, Threadkeep};

use self::server::{Pipe, Server};
use crate::support::{Backend, Rig, on_every_store};

on_every_store!(
    no_update_is_lost_between_replicas,
    a_transport_session_is_there_for_every_replica_until_it_is_deleted
);

async fn connect(keep: &Threadkeep, user: &str, connection: Option<&str>) -> Pipe {
    let caller = Caller::new("acme".parse().unwrap()).with_user(user).unwrap();
    Pipe::open(Server { keep: keep.clone(), caller, connection: connection.map(String::from) })
        .await
}

fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{result}"))
}

#[track_caller]
fn error(result: &Value) -> (String, String) {
    assert_eq!(result["isError"], true, "{result}");
    let error = &serde_json::from_str::<Value>(text(result)).unwrap()["error"];
    (error["code"].as_str().unwrap().into(), error["field"].as_str().unwrap_or_default().into())
}

async fn no_update_is_lost_between_replicas(rig: Rig) {
    let keeps = [rig.library().await, rig.library().await];
    let counts = join_all((0..8).map(async |n| {
        let mut client = connect(&keeps[n % 2], "ada", Some("shared")).await;
        let mut seen = Vec::new();
        for _ in 0..5 {
            seen.push(text(&client.call("count", json!({"by": 1})).await).parse::<u64>().unwrap());
        }
        seen
    }));
    let mut counts = counts.await.concat();
    counts.sort_unstable();
    assert_eq!(counts, Vec::from_iter(1..=40));
}

async fn a_transport_session_is_there_for_every_replica_until_it_is_deleted(rig: Rig) {
    let (a, b) =
        (TransportSessions::new(rig.library().await), TransportSessions::new(rig.library().await));
    let handshake = json!({"initialize_params": {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "c", "version": "1"}}});
    a.store("{a}b", &serde_json::from_value::<SessionState>(handshake.clone()).unwrap())
        .await
        .unwrap();
    assert_eq!(json!(b.load("{a}b").await.unwrap()), handshake);
    assert!(b.load("other").await.unwrap().is_none());
    b.delete("{a}b").await.unwrap();
    assert!(a.load("{a}b").await.unwrap().is_none());
}

#[tokio::test]
async fn only_tools_that_take_a_session_have_the_handle_in_their_schema() {
    let rig = Rig::new(Backend::Embedded);
    let mut client = connect(&rig.library().await, "ada", None).await;
    let tools = client.request("tools/list", json!({})).await["result"]["tools"].take();
    let tool =
        |name: &str| tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
    let arguments = |name| {
        tool(name)["inputSchema"]["properties"]
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
            .join(" ")
    };
    for (name, expected) in [
        ("count", "by session_id"),
        ("peek", "session_id"),
        ("ping", ""),
        ("echo", "session_id"),
        ("save_http_page", "url session_id"),
        ("reset", "session_id"),
    ] {
        assert_eq!(arguments(name), expected, "{name}");
    }
    assert_eq!(tool("count")["inputSchema"]["required"], json!(["by"]));
    assert_eq!(tool("save_http_page")["description"], "Keeps a page.");
    assert_eq!(
        client.call("ping", json!({})).await,
        json!({"content": [{"type": "text", "text": "pong"}], "isError": false})
    );
    assert_eq!(text(&client.call("echo", json!({"session_id": "its own"})).await), "its own");
    let unlisted = client.request("tools/call", json!({"name": "forgotten"})).await;
    assert!(
        unlisted["error"]["message"].as_str().unwrap().contains("tools![forgotten]"),
        "{unlisted}"
    );
}

#[tokio::test]
async fn the_handle_comes_before_the_connection_and_is_no_permission() {
    let rig = Rig::new(Backend::Redis);
    let keep = rig.library().await;
    let (mut bare, mut connected) =
        (connect(&keep, "ada", None).await, connect(&keep, "ada", Some("one")).await);
    assert_eq!(text(&bare.call("peek", json!({"session_id": null})).await), "no session");
    assert_eq!(rig.key_count(), 0);

    let first = bare.call("count", json!({"by": 5, "session_id": ""})).await;
    let id = first["_meta"]["threadkeep/session_id"].as_str().unwrap();
    assert!(first["content"][1]["text"].as_str().unwrap().contains(id));
    assert_eq!(text(&bare.call("count", json!({"by": 1})).await), "1");
    let own = connected.call("count", json!({"by": 100})).await;
    assert_eq!(own["content"].as_array().unwrap().len(), 1);
    assert_eq!(text(&connected.call("count", json!({"by": 1, "session_id": id})).await), "6");
    assert_eq!(text(&connected.call("peek", json!({})).await), "Some(100)");
    assert_eq!(
        text(&connect(&keep, "ada", Some("two")).await.call("peek", json!({})).await),
        "None"
    );

    let mut stranger = connect(&keep, "bob", Some("one")).await;
    assert_eq!(text(&stranger.call("peek", json!({})).await), "None");
    let gone = ("not_found".into(), "session_id".into());
    assert_eq!(error(&stranger.call("peek", json!({"session_id": id})).await), gone);
    assert_eq!(error(&bare.call("peek", json!({"session_id": "nonsense"})).await).0, "invalid");
    keep.close_session(
        &Caller::new("acme".parse().unwrap()),
        CloseSession::new(id.parse().unwrap()),
    )
    .await
    .unwrap();
    assert_eq!(error(&bare.call("count", json!({"by": 1, "session_id": id})).await), gone);
}

#[tokio::test]
async fn a_wrong_type_and_an_outage_are_errors_and_no_empty_value() {
    let mut rig = Rig::new(Backend::Redis);
    let mut client = connect(&rig.library().await, "ada", Some("one")).await;
    client.call("spoil", json!({})).await;
    for (tool, arguments) in [("peek", json!({})), ("count", json!({"by": 1}))] {
        assert_eq!(error(&client.call(tool, arguments).await), ("invalid".into(), "key".into()));
    }
    assert_eq!(text(&client.call("reset", json!({})).await), "true");
    assert_eq!(text(&client.call("reset", json!({})).await), "false");
    assert_eq!(
        error(&client.call("save_http_page", json!({"url": 7})).await),
        ("invalid".into(), "url".into())
    );
    assert!(
        text(&client.call("save_http_page", json!({"url": "u"})).await).contains("--objects-url")
    );
    let Rig::Redis(redis) = &mut rig else { unreachable!() };
    redis.stop();
    assert_eq!(error(&client.call("peek", json!({})).await).0, "unavailable");
}

#[tokio::test]
async fn files_threads_and_progress_belong_to_the_call() {
    let rig = Rig::new(Backend::Embedded);
    let keep = rig.library().await;
    let mut client = connect(&keep, "ada", None).await;
    let first =
        client.call("save_http_page", json!({"url": "a"})).await["structuredContent"].take();
    assert_eq!(
        (&first["pages"], &first["new"], client.notices.len()),
        (&json!(["a"]), &json!(true), 0)
    );
    let call = json!({"name": "save_http_page", "arguments": {"url": "b", "session_id": first["session_id"]}, "_meta": {"progressToken": "mine"}});
    assert_eq!(
        client.request("tools/call", call).await["result"]["structuredContent"],
        json!({"pages": ["a", "b"], "new": false})
    );
    assert_eq!(
        client.notices,
        [json!({"progressToken": "mine", "progress": 1.0, "total": 2.0, "message": "Read"})]
    );

    let opened =
        client.call("say", json!({"continuation_id": " "})).await["structuredContent"].take();
    let continued = client.call("say", json!({"continuation_id": opened["continuation_id"]})).await
        ["structuredContent"]
        .take();
    assert_eq!(
        (&opened["remaining_turns"], &continued["remaining_turns"]),
        (&json!(50), &json!(50))
    );
    let id = continued["continuation_id"].as_str().unwrap().parse().unwrap();
    let thread = keep
        .get_thread(&Caller::new("acme".parse().unwrap()), GetThread::new(id))
        .await
        .unwrap()
        .thread;
    assert_eq!(
        json!([thread.tool_name, thread.session_id, thread.user_id, thread.last_seq]),
        json!(["say", opened["session_id"], "ada", 2])
    );
    let unknown = json!({"continuation_id": "00000000-0000-4000-8000-000000000000"});
    assert_eq!(
        error(&client.call("say", unknown).await),
        ("not_found".into(), "continuation_id".into())
    );
}

#[tokio::test]
async fn a_conversation_runs_and_follows() {
    let rig = Rig::new(Backend::Embedded);
    let mut client = connect(&rig.library().await, "ada", None).await;
    assert_eq!(
        text(&client.call("stream", json!({})).await),
        "turn run chunk turn run run chunk turn run"
    );
}

#[tokio::test]
async fn a_dropped_run_has_ended_before_the_next_and_before_the_reply() {
    let rig = Rig::new(Backend::Redis);
    let keep = rig.library().await;
    let mut client = connect(&keep, "ada", None).await;
    for _ in 0..20 {
        let id = text(&client.call("give_up", json!({})).await).parse().unwrap();
        let page = keep.get_thread(&Caller::new("acme".parse().unwrap()), GetThread::new(id)).await;
        assert_eq!(page.map(|page| (page.thread.run_id, page.turns.len())).unwrap(), (None, 2));
    }
}
