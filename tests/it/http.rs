//! The HTTP server and the REST door.

use reqwest::Method;
use serde_json::json;

use crate::support::{Backend, Keys, Reply, Rig, each, user};

#[tokio::test]
async fn a_bad_argument_is_named() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    for (field, value) in [
        ("ttl", json!("soon")),
        ("ttl", json!(0)),
        ("ttl", json!(-5)),
        ("ttl", json!(1e30)),
        ("max_turns", json!(0)),
        ("max_turns", json!(-1)),
        ("max_turns", json!(1.5)),
        ("max_turns", json!(1_u64 << 40)),
        ("title", json!(5)),
        ("metadata", json!("{}")),
        ("key", json!(" ")),
        ("key", json!("k".repeat(2000))),
        ("user_id", json!(" ")),
        ("project_id", json!("*")),
        ("parent_thread_id", json!("nonsense")),
        ("turns", json!({})),
        ("dialect", json!("klingon")),
        ("idempotency_key", json!([])),
        ("titel", json!("t")),
    ] {
        server.post("/v1/threads", json!({field: value})).await.invalid(field);
    }
    let id = server.create(json!({})).await;
    for query in [
        "limit=five",
        "limit=0",
        "limit=1001",
        "after_seq=-1",
        "peek=maybe",
        "max_tokens=1",
        "limt=5",
        "limit=1&limit=2",
    ] {
        server.thread(&id, query).await.invalid(query.split('=').next().unwrap());
    }
    server.history(&id, "format=xml").await.invalid("format");
    server.act(&id, "compact", json!({"summary": "s"})).await.invalid("through_seq");
    server.patch(&id, json!({"metadata": []})).await.invalid("metadata");
    server
        .append(&id, json!({"turns": [user("x")], "history": {"max_token": 9}}))
        .await
        .invalid("history.max_token");
    for id in ["nonsense", "%FF", "..%2F..%2Fx"] {
        server.thread(id, "").await.invalid("continuation_id");
    }
    assert!(server.list("projct_id=p").await.text.contains("the closest is `project_id`"));
    assert_eq!(each(&server.list("").await.ok()["items"], "revision"), json!([1]));
}

#[tokio::test]
async fn a_bad_body_gets_a_short_json_error() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let nested = |levels: usize| {
        format!(r#"{{"metadata":{}1{}}}"#, r#"{"a":"#.repeat(levels), "}".repeat(levels))
    };
    server.post("/v1/threads", nested(64)).await.ok();
    server.post("/v1/threads", "\u{feff}{}\r\n").await.ok();
    for levels in [65, 100_000] {
        server.post("/v1/threads", nested(levels)).await.invalid("metadata");
    }
    let long_name = json!({"\u{1b}[2J".repeat(50_000): 1}).to_string();
    for body in [
        &b"{"[..],
        b"[]",
        b"null",
        b"{} {}",
        b"title=t",
        b"{\"title\":\"\xff\"}",
        long_name.as_bytes(),
    ] {
        let reply =
            Reply::of(server.request(Method::POST, "/v1/threads").body(body.to_vec())).await;
        reply.error(400, "invalid");
        assert!(reply.text.len() < 1_000 && !reply.text.contains("\\u001b"), "{}", reply.text);
    }
    server.post("/v1/threads", " ".repeat((16 << 20) + 1)).await.error(413, "too_large");
    let large = json!({"metadata": {"a": "x".repeat(1 << 20)}});
    assert_eq!(
        server.post("/v1/threads", large).await.error(413, "too_large")["field"],
        "metadata"
    );
    server.get("/v1/nothing").await.error(404, "not_found");
    Reply::of(server.request(Method::PUT, "/v1/threads")).await.error(405, "invalid");
}

#[tokio::test]
async fn only_listed_hosts_and_origins_are_served() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica_with(&[
        "--allowed-hosts",
        "memory.ns.svc:8080, any.port",
        "--allowed-origins",
        "https://app.example",
    ]);
    for (header, value, setting) in [
        ("Host", "memory.ns.svc:8080", None),
        ("Host", "Any.Port:1234", None),
        ("Host", "localhost:1", None),
        ("Host", "[::1]:1", None),
        ("Host", "memory.ns.svc:9090", Some("--allowed-hosts")),
        ("Host", "localhost.evil.example", Some("--allowed-hosts")),
        ("Host", "evil.example@localhost", Some("--allowed-hosts")),
        ("Origin", "https://app.example", None),
        ("Origin", "http://localhost:5173", None),
        ("Origin", "http://app.example", Some("--allowed-origins")),
        ("Origin", "null", Some("--allowed-origins")),
    ] {
        let get = |path| server.request(Method::GET, path);
        for request in
            [get("/v1/threads"), get("/openapi.json"), server.rpc_request("tools/list", "{}")]
        {
            let reply = Reply::of(request.header(header, value)).await;
            match setting {
                Some(setting) => {
                    assert!(reply.error(403, "forbidden")["message"].to_string().contains(setting))
                }
                None => drop(reply.ok()),
            }
        }
        for probe in ["/healthz", "/readyz"] {
            Reply::of(get(probe).header(header, value)).await.ok();
        }
    }
}

#[tokio::test]
async fn only_pages_of_listed_origins_may_read_replies() {
    let (rig, keys) = (Rig::new(Backend::Embedded), Keys::new());
    keys.add("acme", &[]);
    let server =
        rig.replica_with(&["--allowed-origins", "https://app.example", "--keys-file", &keys.path]);
    for (origin, allowed) in [
        ("https://app.example", true),
        ("http://localhost:1", false),
        ("https://other.example", false),
    ] {
        let preflight =
            server.request(Method::OPTIONS, "/mcp").header("Access-Control-Request-Method", "POST");
        for request in [preflight, server.request(Method::POST, "/mcp")] {
            let reply = Reply::of(request.header("Origin", origin)).await;
            assert_eq!(
                reply.headers.contains_key("Access-Control-Allow-Origin"),
                allowed,
                "{reply:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_balancer_that_probes_the_root_by_address_gets_the_page_and_no_data() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    for (host, path, status) in [
        ("192.0.2.7:7411", "/", 200),
        ("[2001:db8::7]", "/", 200),
        ("192.0.2.7.example", "/", 403),
        ("192.0.2.7:7411", "/v1/threads", 403),
    ] {
        let reply = Reply::of(server.request(Method::GET, path).header("Host", host)).await;
        assert_eq!(reply.status, status, "{host}{path}");
    }
}

#[tokio::test]
async fn the_servers_own_page_may_call_it_unless_anyone_could_be_that_page() {
    let (rig, keys) = (Rig::new(Backend::Embedded), Keys::new());
    let key = keys.add("acme", &[]);
    for (flags, origin, status) in [
        (&["--allowed-hosts", "memory.example"][..], "https://memory.example", 200),
        (&["--allowed-hosts", "memory.example"], "https://memory.example:8443", 403),
        (&["--allowed-hosts", "*"], "https://memory.example", 403),
        (&["--allowed-hosts", "*", "--keys-file", &keys.path], "https://memory.example", 200),
    ] {
        let server = rig.replica_with(flags);
        let request = server.request(Method::POST, "/v1/threads").bearer_auth(&key);
        let reply =
            Reply::of(request.header("Host", "memory.example").header("Origin", origin)).await;
        assert_eq!(reply.status, status, "{flags:?} {origin}");
    }
}

#[tokio::test]
async fn every_file_of_the_console_is_served_to_anyone_under_its_policy() {
    let (rig, keys) = (Rig::new(Backend::Embedded), Keys::new());
    keys.add("acme", &[]);
    let server = rig.replica_with(&["--keys-file", &keys.path]);
    let assets = concat!(env!("CARGO_MANIFEST_DIR"), "/src/app/server/doors/console/assets");
    for file in std::fs::read_dir(assets).unwrap().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        let path = if name == "index.html" { "/".into() } else { format!("/console/{name}") };
        let reply = server.get(&path).await;
        assert_eq!(reply.text, std::fs::read_to_string(file.path()).unwrap());
        let policy = reply.header("Content-Security-Policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
        Reply::of(server.request(Method::GET, &path).header("Host", "evil.example"))
            .await
            .error(403, "forbidden");
    }
}

#[tokio::test]
async fn a_condition_is_refused_where_it_would_be_ignored() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let id = server.create(json!({})).await;
    for name in ["If-Match", "If-None-Match"] {
        let request = server.request(Method::DELETE, &format!("/v1/threads/{id}"));
        Reply::of(request.header(name, "\"1\"")).await.invalid(name);
    }
    server.thread(&id, "peek").await.ok();
}
