//! The server's own tools as tasks.

use serde_json::{Value, json};

use super::{Job, listed};
use crate::support::{Backend, Client, Reply, Repo, Rig, Workshop, eventually};

/// A request of a client that has the extension.
async fn rpc(server: &Client, method: &str, mut params: Value) -> Value {
    let name = params.get("name").unwrap_or(&params["taskId"]).as_str().unwrap().to_owned();
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
    params["_meta"]["io.modelcontextprotocol/clientInfo"] = json!({"name": "test", "version": "1"});
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
        json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
    let request = server.rpc_request(method, params).header("MCP-Protocol-Version", "2026-07-28");
    let mut reply =
        Reply::of(request.header("Mcp-Method", method).header("Mcp-Name", name)).await.json();
    reply.get("result").cloned().unwrap_or_else(|| reply["error"].take())
}

#[tokio::test]
async fn an_analysis_is_its_users_task_and_a_stop_waits_for_it() {
    let (shop, repo) = (Workshop::redis_and_folder(), Repo::shop());
    (0..300).for_each(|n| repo.write(&format!("m{n}.py"), "def f():\n    pass\n".repeat(100)));
    let (mut worker, other) = (shop.replica_with(&repo.flags()), shop.replica());
    let call = json!({
        "name": "analyze_repo", "arguments": {"repo_path": "shop", "user_id": "ada"},
        "_meta": {"threadkeep/idempotency_key": "k"},
    });
    let task = rpc(&worker, "tools/call", call.clone()).await;
    assert_eq!(json!([task["resultType"], task["status"]]), json!(["task", "working"]));
    worker.terminate();
    assert_eq!(rpc(&other, "tools/call", call).await["taskId"], task["taskId"]);
    eventually("it has stopped", async || worker.exit_status().is_some()).await;

    let id = json!({"taskId": task["taskId"]});
    let result = rpc(&other.pinned("ada"), "tasks/get", id.clone()).await["result"].take();
    let text: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
    assert!(result["structuredContent"] == text && text["session_id"].is_string(), "{result}");
    assert_eq!(listed(&other, "user_id=ada").await, [task["taskId"].as_str().unwrap()]);
    for method in ["tasks/get", "tasks/cancel"] {
        assert_eq!(rpc(&other.pinned("bob"), method, id.clone()).await["code"], -32602);
    }
}

#[tokio::test]
async fn a_quick_fork_is_no_task_and_a_slow_one_becomes_one() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let thread = server.create(json!({"title": "t"})).await;
    let fork = json!({"name": "fork_thread", "arguments": {"continuation_id": thread}});
    assert_eq!(rpc(&server, "tools/call", fork.clone()).await["structuredContent"]["title"], "t");

    let Rig::Redis(redis) = &rig else { unreachable!() };
    redis.say("CLIENT PAUSE 2500");
    let id = json!({"taskId": rpc(&server, "tools/call", fork).await["taskId"]});
    eventually("it has completed", async || {
        rpc(&server, "tasks/get", id.clone()).await["result"]["structuredContent"]["title"] == "t"
    })
    .await;
    assert_eq!(server.list("").await.ok()["items"].as_array().unwrap().len(), 3);
}

#[tokio::test]
async fn a_task_of_rest_is_answered_and_cancelled_over_mcp() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let job = Job::start(&server, json!({})).await;
    let (id, requests) = (json!({"taskId": job.id}), json!({"a": {"method": "roots/list"}}));
    job.send("progress", json!({"input_requests": requests})).await.ok();
    assert_eq!(rpc(&server, "tasks/get", id.clone()).await["inputRequests"], requests);
    rpc(&server, "tasks/update", json!({"taskId": job.id, "inputResponses": {"a": {"roots": []}}}))
        .await;
    rpc(&server, "tasks/cancel", id.clone()).await;
    let heard = job.send("finish", json!({"result": 42})).await.ok();
    assert_eq!(
        json!([heard["input_responses"], heard["cancel_requested"]]),
        json!([{"a": {"roots": []}}, true])
    );
    assert_eq!(rpc(&server, "tasks/get", id).await["result"]["content"][0]["text"], "42");
}

#[tokio::test]
async fn a_calls_key_holds_with_or_without_a_task_and_its_result_is_its_records_owners() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let thread = server.create(json!({"user_id": "ada"})).await;
    let fork = |key: &str| {
        let meta = json!({"threadkeep/idempotency_key": key});
        json!({"name": "fork_thread", "arguments": {"continuation_id": thread}, "_meta": meta})
    };
    for _ in 0..2 {
        server.rpc("tools/call", fork("plain")).await.ok();
    }
    assert_eq!(server.list("user_id=ada").await.ok()["items"].as_array().unwrap().len(), 2);
    let task = rpc(&server, "tools/call", fork("task")).await;
    assert_eq!(listed(&server, "user_id=ada").await, [task["taskId"].as_str().unwrap()]);
}

#[tokio::test]
async fn a_cancelled_analysis_leaves_no_session_and_a_used_quota_stops_none() {
    let (shop, repo) = (Workshop::redis_and_folder(), Repo::shop());
    (0..500).for_each(|n| {
        repo.write(
            &format!("m{n}.py"),
            (0..60).map(|n| format!("def f{n}(): pass\n")).collect::<String>(),
        )
    });
    let server = shop.replica_with(&[&repo.flags()[..], &["--task-quota", "1"]].concat());
    let call = |patterns| json!({"name": "analyze_repo", "arguments": {"repo_path": "shop", "include_patterns": patterns}});
    let id = json!({"taskId": rpc(&server, "tools/call", call("*")).await["taskId"]});
    let status =
        async || server.get("/v1/sessions?project_id=*").await.ok()["items"][0]["status"].clone();
    eventually("it has a session", async || status().await.is_string()).await;
    rpc(&server, "tasks/cancel", id.clone()).await;
    eventually("its session is as it has ended", async || {
        match rpc(&server, "tasks/get", id.clone()).await["status"].as_str().unwrap() {
            "cancelled" => status().await == "failed",
            other => other == "completed",
        }
    })
    .await;
    assert!(
        rpc(&server, "tools/call", call("m1.py")).await["structuredContent"]["session_id"]
            .is_string()
    );
}
