//! What tools look like, and how their arguments are read.

use serde_json::{Value, json};

use crate::support::{Backend, Client, Reply, Rig, each, numbered, tokens, user};

#[tokio::test]
async fn every_revision_is_served_by_any_replica_with_no_session() {
    let rig = Rig::new(Backend::Redis);
    let (b, c) = (rig.replica(), rig.replica());
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let a = rig.replica();
        let hello = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        let response = a.rpc_request("initialize", hello).send().await.unwrap();
        assert!(!response.headers().contains_key("Mcp-Session-Id"));
        let result = response.json::<Value>().await.unwrap()["result"].take();
        assert_eq!(result["protocolVersion"], version);
        assert!(result["instructions"].as_str().unwrap().contains("continuation_id"));
        drop(a);

        let send = async |request: reqwest::RequestBuilder| -> Value {
            request
                .header("MCP-Protocol-Version", version)
                .send()
                .await
                .unwrap()
                .json()
                .await
                .unwrap()
        };
        assert_eq!(
            send(b.rpc_request("tools/list", "null")).await["result"]["tools"][0]["name"],
            "create_thread"
        );
        let created = send(c.rpc_request("tools/call", json!({"name": "create_thread"}))).await;
        assert_eq!(created["result"]["structuredContent"]["created"], true);
    }
}

fn check_plain(schema: &Value) {
    assert!(schema["type"].is_string(), "{schema}");
    let allowed = [
        "type",
        "description",
        "properties",
        "required",
        "additionalProperties",
        "items",
        "enum",
        "minimum",
    ];
    for keyword in schema.as_object().unwrap().keys() {
        assert!(allowed.contains(&keyword.as_str()), "{keyword} in {schema}");
    }
    assert_eq!(
        schema["type"] == "array",
        schema.get("items").inspect(|items| check_plain(items)).is_some()
    );
    for property in
        schema["properties"].as_object().into_iter().flat_map(|properties| properties.values())
    {
        assert!(property["description"].is_string(), "{property}");
        check_plain(property);
    }
}

#[tokio::test]
async fn the_tool_list_is_small_plain_and_annotated() {
    let rig = Rig::new(Backend::Embedded);
    let reply = rig.replica_with(&["--repo-root", "."]).rpc("tools/list", "{}").await;
    let tools = reply.ok()["result"]["tools"].take();
    let tools = tools.as_array().unwrap();
    assert!(tools.len() < 40 && tokens(&reply.text) < 9_000);
    println!("{} tools take {} tokens", tools.len(), tokens(&reply.text));
    tools.iter().for_each(|tool| check_plain(&tool["inputSchema"]));
    let marked = |hint: &str| -> Vec<&str> {
        let names = tools.iter().filter(|tool| tool["annotations"][hint] == true);
        names.map(|tool| tool["name"].as_str().unwrap()).collect()
    };
    assert_eq!(
        marked("readOnlyHint"),
        [
            "build_conversation_history",
            "get_thread",
            "list_threads",
            "get_session",
            "list_sessions",
            "get_state",
            "read_artifact",
            "list_artifacts",
            "search_memory",
            "inject_context",
            "get_memories",
            "memory_timeline",
            "read_doc_file",
            "get_processing_order"
        ]
    );
    assert_eq!(
        marked("destructiveHint").join(" "),
        "compact_thread delete_thread close_session set_state summarize_session write_artifact delete_artifact \
         delete_memory analyze_repo edit_doc_file save_module_tree"
    );
}

#[tokio::test]
async fn arguments_are_coerced_by_their_declared_type() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let create = json!({"metadata": "{\"k\":1}", "max_turns": "20", "key": 7, "turns": json!(numbered(1..=9)).to_string()});
    let thread = server.tool("create_thread", create).await;
    assert_eq!(
        json!([thread["metadata"], thread["max_turns"], thread["key"]]),
        json!([{"k": 1}, 20, "7"])
    );
    let id = thread["continuation_id"].as_str().unwrap();

    let add = json!({"continuation_id": id, "role": "user", "content": "[1]", "files": "[\"a\"]", "history": "{\"max_tokens\":\"7\"}"});
    let history = server.tool("add_turn", add).await["history"].take();
    assert_eq!([&history["messages"], &history["files"]], [&json!([user("[1]")]), &json!(["a"])]);
    let page = server
        .tool(
            "get_thread",
            json!({"continuation_id": id, "limit": "5", "after_seq": 2.0, "peek": "true"}),
        )
        .await;
    assert_eq!(each(&page["turns"], "seq"), json!([3, 4, 5, 6, 7]));

    for (arguments, field) in [
        (json!({"continuation_id": id, "limit": "five"}), "limit"),
        (json!({"continuation_id": id, "limti": 5}), "limti"),
        (json!({"thread_id": id}), "thread_id"),
        (json!({"continuation_id": ""}), "continuation_id"),
        (json!([]), "arguments"),
    ] {
        let error = server.tool("get_thread", arguments).await["error"].take();
        assert_eq!([&error["code"], &error["field"]], ["invalid", field]);
    }
    assert_eq!(server.call("update_thread", "{}").await.json()["error"]["code"], -32602);
}

#[tokio::test]
async fn a_memorys_tags_are_coerced_and_its_content_stays_text() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica_with(&["--project", "p"]);
    let stored = server.tool("store_memory", json!({"content": "[1]", "tags": "[\"a\"]"})).await;
    let memory = server.memory(stored["memory_id"].as_str().unwrap()).await;
    assert_eq!(json!([memory["content"], memory["tags"]]), json!(["[1]", ["a"]]));

    server.remember("untagged", json!({})).await;
    let page = server.tool("get_memories", json!({"limit": "5", "tags": "[\"a\"]"})).await;
    assert_eq!(each(&page["items"], "content"), json!(["[1]"]));
    let error = server.tool("get_memories", json!({"limit": "five"})).await["error"].take();
    assert_eq!([&error["code"], &error["field"]], ["invalid", "limit"]);
}

#[tokio::test]
async fn null_and_empty_arguments_are_absent() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let tools = server.rpc("tools/list", "null").await.ok()["result"]["tools"].take();
    for blank in [Value::Null, json!("")] {
        let filled = |name: &str, given: Value| {
            let tool = tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
            let names = tool["inputSchema"]["properties"].as_object().unwrap().keys();
            names.map(|name| (name, given.get(name).unwrap_or(&blank).clone())).collect::<Value>()
        };
        let id = server.tool("create_thread", filled("create_thread", json!({}))).await["continuation_id"].take();
        for (name, given) in [
            ("add_turn", json!({"continuation_id": id, "role": "user", "content": ""})),
            ("add_turn", json!({"continuation_id": id, "turns": [user("x")]})),
            ("get_thread", json!({"continuation_id": id})),
            ("build_conversation_history", json!({"continuation_id": id})),
            ("list_threads", json!({})),
            ("fork_thread", json!({"continuation_id": id})),
        ] {
            let reply = server.tool(name, filled(name, given)).await;
            assert_eq!(reply.get("error"), None, "{name}");
        }
        assert_eq!(
            server.tool("delete_thread", filled("delete_thread", json!({}))).await["error"]["field"],
            "continuation_id"
        );
        assert_eq!(each(&server.turns(id.as_str().unwrap()).await, "content"), json!(["", "x"]));
    }
    assert_eq!(server.tool("list_threads", "null").await["items"].as_array().unwrap().len(), 4);
}

#[tokio::test]
async fn null_and_empty_arguments_are_absent_in_the_other_toolsets_too() {
    for blank in [Value::Null, json!("")] {
        let rig = Rig::new(Backend::Embedded);
        let server = rig.replica_with(&["--project", "p"]);
        let tools = server.rpc("tools/list", "{}").await.ok()["result"]["tools"].take();
        let call = async |name: &str, mut arguments: Value| {
            let tool = tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
            for field in tool["inputSchema"]["properties"].as_object().unwrap().keys() {
                arguments.as_object_mut().unwrap().entry(field.clone()).or_insert(blank.clone());
            }
            let reply = server.tool(name, arguments).await;
            assert_eq!(reply.get("error"), None, "{name} with {blank}");
            reply
        };
        let id = call("start_session", json!({})).await["session_id"].take();
        let memory = call("store_memory", json!({"content": "otter"})).await["memory_id"].take();
        for (name, arguments) in [
            ("list_sessions", json!({})),
            ("get_memories", json!({})),
            ("search_memory", json!({"query": "otter"})),
            ("memory_timeline", json!({"memory_id": memory})),
        ] {
            assert_eq!(call(name, arguments).await["items"].as_array().unwrap().len(), 1, "{name}");
        }
        let repo = server.upload_analysis("", "class A: pass").await.id;
        for (name, arguments) in [
            ("inject_context", json!({})),
            ("get_session", json!({"session_id": id})),
            ("set_state", json!({"session_id": id, "key": "k", "value": 1})),
            ("get_state", json!({"session_id": id, "key": "k"})),
            ("summarize_session", json!({"session_id": id, "topics": ["t"]})),
            ("log_tool_call", json!({"session_id": id, "tool_name": "t"})),
            ("log_delegation", json!({"session_id": id, "child_session_id": "c"})),
            ("write_artifact", json!({"session_id": id, "name": "a", "content": "x"})),
            ("read_artifact", json!({"session_id": id, "name": "a"})),
            ("list_artifacts", json!({"session_id": id})),
            ("delete_artifact", json!({"session_id": id, "name": "a"})),
            ("close_session", json!({"session_id": id})),
            ("delete_memory", json!({"memory_id": memory})),
            ("read_code_components", json!({"session_id": repo, "component_ids": ["a.py::A"]})),
            ("write_doc_file", json!({"session_id": repo, "filename": "a", "content": "x"})),
            (
                "edit_doc_file",
                json!({"session_id": repo, "filename": "a", "command": "insert", "insert_line": 0, "new_str": "y"}),
            ),
            ("read_doc_file", json!({"session_id": repo, "filename": "a"})),
            ("save_module_tree", json!({"session_id": repo, "module_tree": {"a": {}}})),
            ("get_processing_order", json!({"session_id": repo})),
        ] {
            call(name, arguments).await;
        }
    }
}

#[tokio::test]
async fn a_blank_user_widens_no_tools_delete() {
    let rig = Rig::new(Backend::Embedded);
    let (server, ada) = (rig.replica(), json!({"user_id": "ada"}));
    let (thread, session) = (server.create(ada.clone()).await, server.start(ada.clone()).await);
    let memory = server.remember("kept", ada).await;
    server.upload(&session, "a", "x").await.ok();
    for (name, mut arguments) in [
        ("delete_thread", json!({"continuation_id": thread})),
        ("delete_memory", json!({"memory_id": memory})),
        ("delete_artifact", json!({"session_id": session, "name": "a"})),
        ("close_session", json!({"session_id": session})),
    ] {
        for blank in [json!(""), json!(" "), json!(null)] {
            arguments["user_id"] = blank;
            let error = server.tool(name, &arguments).await["error"].take();
            assert_eq!([&error["code"], &error["field"]], ["invalid", "user_id"], "{name}");
        }
    }
    server.thread(&thread, "").await.ok();
    assert_eq!(server.memories("").await, json!(["kept"]));
    assert_eq!(server.download(&session, "a").await, b"x");
}

#[tokio::test]
async fn numbers_of_any_size_survive_a_tool_call() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let data = r#"{"z":123456789012345678901234567890,"a":1e999,"f":1.10}"#;
    let reply = server.call("create_thread", format!(r#"{{"metadata":{data}}}"#)).await;
    assert!(reply.text.split_once("structuredContent").unwrap().1.contains(data), "{}", reply.text);
}

#[tokio::test]
async fn a_thread_is_a_resource() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let id = server.create(json!({"title": "Red build", "turns": [user("x")]})).await;
    let listed = server.rpc("resources/list", "{}").await.ok()["result"]["resources"][0].take();
    assert_eq!(
        [&listed["uri"], &listed["name"]],
        [&format!("threadkeep://threads/{id}"), "Red build"]
    );
    let read = server.rpc("resources/read", json!({"uri": listed["uri"]})).await.ok();
    assert_eq!(read["result"]["contents"][0]["text"], server.thread(&id, "peek").await.text.trim());
    server.delete(&id, "").await.ok();
    assert!(server.rpc("resources/read", json!({"uri": listed["uri"]})).await.json()["error"]["message"].to_string().contains("not found"));
}

#[tokio::test]
async fn only_the_toolsets_that_are_on_and_can_be_served_are_listed() {
    let rig = Rig::new(Backend::Redis);
    let offered = async |server: &Client, path: &str| {
        let mut request = server.rpc_request("tools/list", "{}").build().unwrap();
        request.url_mut().set_path(path);
        let reply = Reply::of(reqwest::RequestBuilder::from_parts(
            reqwest::Client::builder().no_proxy().build().unwrap(),
            request,
        ))
        .await;
        ["create_thread", "start_session", "write_artifact"]
            .map(|name| reply.text.contains(&format!(r#""name":"{name}""#)))
    };
    let server = rig.replica();
    assert_eq!(offered(&server, "/mcp").await, [true, true, false]);
    assert_eq!(offered(&server, "/mcp/sessions,workspace").await, [false, true, false]);
    let id = server.start(json!({})).await;
    let error = server.tool("list_artifacts", json!({"session_id": id})).await["error"].take();
    assert!(error["message"].to_string().contains("--objects-url"));
    server.post("/mcp/nonsense", "{}").await.invalid("toolsets");

    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica_with(&["--toolsets", "threads,workspace"]);
    assert_eq!(offered(&server, "/mcp").await, [true, false, true]);
    assert_eq!(offered(&server, "/mcp/threads,sessions").await, [true, false, false]);
    assert_eq!(server.call("start_session", "{}").await.json()["error"]["code"], -32602);
}
