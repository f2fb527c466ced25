//! `threadkeep stdio --server`. `tests/clients` has a real client on it.

use serde_json::{Value, json};

use super::Laptop;
use crate::support::{Backend, Fault, Keys, Outcome, Proxy, Rig, free_port};

/// The replies, in the order of their ids.
fn replies(laptop: &Laptop, lines: &[String]) -> Vec<Value> {
    let said =
        Outcome::given(&mut laptop.command(&["stdio", "--toolsets", "memory"]), lines.join("\n"))
            .success();
    let mut replies: Vec<Value> =
        said.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    replies.sort_by_key(|reply| reply["id"].as_u64());
    replies
}

fn requests() -> [String; 4] {
    let store = json!({"name": "store_memory", "arguments": {"content": "One pool."}});
    [
        "{".into(),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string(),
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).to_string(),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": store}).to_string(),
    ]
}

#[tokio::test]
async fn it_adds_the_project_and_a_token_that_is_renewed_when_refused() {
    let (rig, keys) = (Rig::new(Backend::Redis), Keys::new());
    let key = keys.add("acme", &["--user", "ada"]);
    let server = rig.replica_with(&["--keys-file", &keys.path]);
    let command = format!("if [ -e asked ]; then echo {key}; else touch asked; echo expired; fi");
    let replies = replies(
        &Laptop::new(&["--server", &server.base, "--token-command", &command]),
        &requests(),
    );
    assert_eq!(
        json!([
            replies.len(),
            replies[0]["error"]["code"],
            replies[1]["result"]["tools"].as_array().unwrap().len()
        ]),
        json!([3, -32_700, 6])
    );
    assert_eq!(
        server.with(&key).get("/v1/memories?project_id=shop").await.ok()["items"][0]["memory_id"],
        replies[2]["result"]["structuredContent"]["memory_id"]
    );
}

#[test]
fn every_request_is_answered_while_the_server_is_down() {
    let replies = replies(
        &Laptop::new(&["--server", &format!("http://127.0.0.1:{}", free_port())]),
        &requests(),
    );
    assert!(replies[1]["error"]["message"].as_str().unwrap().contains("could not be reached"));
    assert_eq!(
        json!([
            replies[2]["result"]["isError"],
            replies[2]["result"]["structuredContent"]["error"]["code"]
        ]),
        json!([true, "unavailable"])
    );
}

#[tokio::test]
async fn a_write_whose_answer_is_lost_is_in_doubt_and_a_read_is_not() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let proxy = Proxy::start(server.base.rsplit(':').next().unwrap().parse().unwrap());
    let laptop = Laptop::new(&["--server", &format!("http://127.0.0.1:{}", proxy.port)]);
    proxy.inject(Fault::DropReply, "HTTP/1.1", usize::MAX);
    let search = json!({"name": "search_memory", "arguments": {"query": "pool"}});
    let search = json!({"jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": search});
    let replies = replies(&laptop, &[requests()[3].clone(), search.to_string()]);
    let code = |reply: &Value| reply["result"]["structuredContent"]["error"]["code"].clone();
    assert_eq!(replies.iter().map(code).collect::<Vec<_>>(), ["outcome_unknown", "unavailable"]);
    let stored = server.get("/v1/memories?project_id=shop").await.ok();
    assert_eq!(stored["items"][0]["content"], "One pool.");

    let id = server.create(json!({})).await;
    for (verb, is_in_doubt) in [("show", false), ("delete", true)] {
        let said = Outcome::of(&mut laptop.command(&["threads", verb, &id])).stderr;
        assert!(said.contains("did not arrive"), "{said}");
        assert_eq!(said.contains("may or may not"), is_in_doubt, "{said}");
    }
}
