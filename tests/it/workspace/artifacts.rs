//! Writing, reading and listing over REST.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Objects, Reply, Workshop, each, encoded, eventually, noise, on_all_objects};

on_all_objects!(
    one_replica_writes_and_another_reads_lists_and_closes,
    ranges_and_conditions_follow_http,
    names_are_data,
    limits_refuse_a_write_whole,
    racing_writes_leave_one_whole_version,
);

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

async fn one_replica_writes_and_another_reads_lists_and_closes(shop: Workshop) {
    let (a, b) = (shop.replica(), shop.replica());
    let (id, neighbour) = (a.start(json!({})).await, a.start(json!({})).await);
    a.upload(&neighbour, "kept", "x").await.ok();
    // Empty, small, exactly one part, and two parts and a bit.
    let files =
        [("empty", 0), ("out/a.bin", 1_000), ("out/b.bin", 8 << 20), ("outer", (16 << 20) + 5)];
    for (name, size) in files {
        let artifact = a.upload(&id, name, noise(size)).await.ok();
        let fields = ["name", "size", "sha256", "version", "uri"].map(|field| &artifact[field]);
        let uri = format!("threadkeep://sessions/{id}/artifacts/{name}");
        assert_eq!(json!(fields), json!([name, size, sha256(&noise(size)), 1, uri]));
        let direct = match &shop.objects {
            Objects::S3(_) => {
                let client = reqwest::Client::builder().no_proxy().build().unwrap();
                let response = client.get(artifact["url"].as_str().unwrap()).send().await.unwrap();
                assert_eq!(response.headers()["content-disposition"], "attachment");
                response.bytes().await.unwrap().into()
            }
            _ => std::fs::read(artifact["path"].as_str().unwrap()).unwrap(),
        };
        assert!(direct == noise(size), "{name}");
    }
    drop(a);

    for (name, size) in files {
        assert!(b.download(&id, name).await == noise(size), "{name}");
        let stored = |path: &String| {
            path.starts_with(&format!("default/sessions/{id}/1-")) && path.ends_with(name)
        };
        assert_eq!(shop.contents().iter().filter(|path| stored(path)).count(), 1);
    }
    let list = async |query: &str| b.session(&id, &format!("/artifacts?{query}")).await.ok();
    assert_eq!(each(&list("prefix=out/").await["items"], "size"), json!([1_000, 8 << 20]));
    let first = list("limit=3").await;
    let rest = list(&format!("cursor={}", first["next_cursor"].as_str().unwrap())).await;
    assert_eq!(
        [each(&rest["items"], "name"), rest["next_cursor"].clone()],
        [json!(["outer"]), Value::Null]
    );
    assert_eq!(
        list("urls=true").await["items"][0]["url"].is_string(),
        matches!(shop.objects, Objects::S3(_))
    );
    let unsigned = shop.replica_with(&["--no-signed-urls"]);
    assert_eq!(
        unsigned.session(&id, "/artifacts?urls=true").await.ok()["items"][0].get("url"),
        None
    );
    let proxied =
        b.in_session(Method::GET, &id, "/artifacts").header("X-Forwarded-For", "192.0.2.1");
    assert_eq!(Reply::of(proxied).await.ok()["items"][0].get("path"), None);

    b.close(&id).await;
    let gone = Reply::of(b.artifact(Method::GET, &id, "outer")).await.error(404, "not_found");
    assert!(gone["message"].to_string().contains("closed as completed"));
    b.upload(&id, "late", noise(1 << 20)).await.error(404, "not_found");
    eventually("nothing of the session is left", async || !shop.contents().concat().contains(&id))
        .await;
    assert_eq!(b.download(&neighbour, "kept").await, b"x");
    b.close(&neighbour).await;
    eventually("nothing at all is left", async || shop.contents().is_empty()).await;
}

async fn ranges_and_conditions_follow_http(shop: Workshop) {
    let server = shop.replica();
    let id = server.start(json!({})).await;
    let put = async |header: &str, value: &str, text: &str| {
        Reply::of(
            server.artifact(Method::PUT, &id, "a").header(header, value).body(text.to_owned()),
        )
        .await
    };
    put("If-Match", "*", "no").await.error(409, "conflict");
    put("If-None-Match", "*", "first").await.ok();
    for (header, value) in [("If-None-Match", "*"), ("If-Match", "\"2\""), ("If-Match", "\"abc\"")]
    {
        put(header, value, "no").await.error(409, "conflict");
    }
    assert_eq!(put("If-Match", "\"1\"", "0123456789").await.ok()["version"], 2);
    let wrong = format!("/artifacts/a?sha256={}", sha256(b"other"));
    server.send(Method::PUT, &id, &wrong, "no").await.invalid("sha256");
    put("Repr-Digest", &format!("sha-256=:{}=:", "A".repeat(43)), "no").await.invalid("sha256");
    put("Content-Type", "multipart/form-data; boundary=x", "no").await.invalid("Content-Type");
    put("Content-Encoding", "gzip", "no").await.invalid("Content-Encoding");
    Reply::of(server.artifact(Method::DELETE, &id, "a").header("If-None-Match", "*"))
        .await
        .error(409, "conflict");

    for (header, value, status, extent, text) in [
        ("Range", "bytes=2-4", 206, "bytes 2-4/10", "234"),
        ("Range", "bytes=7-", 206, "bytes 7-9/10", "789"),
        ("Range", "bytes=-2", 206, "bytes 8-9/10", "89"),
        ("Range", "bytes=8-99999999999999999999999", 206, "bytes 8-9/10", "89"),
        ("Range", "bytes=10-", 416, "bytes */10", "{\"error\""),
        ("Range", "bytes=0-1,4-5", 200, "", "0123456789"),
        ("Range", "bytes=5-2", 200, "", "0123456789"),
        ("If-None-Match", "\"2\"", 304, "", ""),
        ("If-Match", "\"2\"", 200, "", "0123456789"),
        ("If-Match", "\"1\"", 409, "", "{\"error\""),
    ] {
        let response =
            server.artifact(Method::GET, &id, "a").header(header, value).send().await.unwrap();
        let given =
            response.headers().get("content-range").map_or("", |extent| extent.to_str().unwrap());
        assert_eq!((response.status().as_u16(), given), (status, extent), "{value}");
        let body = response.text().await.unwrap();
        assert!(body == text || (status >= 400 && body.starts_with(text)), "{value}: {body}");
    }
    let stale = server
        .artifact(Method::GET, &id, "a")
        .header("Range", "bytes=2-4")
        .header("If-Range", "\"1\"");
    assert_eq!(Reply::of(stale).await.text, "0123456789");
    let head = server.artifact(Method::HEAD, &id, "a").send().await.unwrap();
    assert_eq!([&head.headers()["content-length"], &head.headers()["etag"]], ["10", "\"2\""]);

    // A retry gets its first result, although its condition no longer holds.
    let retried = "/artifacts/a?expected_version=2&idempotency_key=k";
    let first = server.send(Method::PUT, &id, retried, "third").await.ok();
    assert_eq!(
        server.send(Method::PUT, &id, retried, "third").await.ok()["updated_at"],
        first["updated_at"]
    );
    assert_eq!(
        server.send(Method::PUT, &id, retried, "other").await.error(409, "conflict")["field"],
        "idempotency_key"
    );
    shop.run_jobs().await;
    assert_eq!((server.download(&id, "a").await, shop.contents().len()), (b"third".into(), 1));

    Reply::of(server.artifact(Method::DELETE, &id, "a").header("If-Match", "\"2\""))
        .await
        .error(409, "conflict");
    assert_eq!(
        Reply::of(server.artifact(Method::DELETE, &id, "a")).await.ok(),
        json!({"deleted": true})
    );
    assert_eq!(
        Reply::of(server.artifact(Method::GET, &id, "a")).await.error(404, "not_found")["field"],
        "name"
    );
    assert_eq!(server.upload(&id, "a", "again").await.ok()["version"], 4);
    server.close(&id).await;
    assert_eq!(server.send(Method::PUT, &id, retried, "third").await.ok()["version"], 3);
}

async fn names_are_data(shop: Workshop) {
    let server = shop.replica();
    let (id, victim) = (server.start(json!({})).await, server.start(json!({})).await);
    server.upload(&victim, "secret", "theirs").await.ok();
    let long = ["x".repeat(1_000), "y/".repeat(500) + "z", "会".repeat(340)];
    let plain = [
        "a",
        "a/b",
        "A",
        "a%2Fb",
        "..\\..\\x",
        "a b+c",
        "会话/😀.txt",
        "a#1",
        "a?b",
        "...",
        ".hidden",
        "x.",
        "C:",
        "\"; x=\"",
        "page.html",
    ];
    let names: Vec<&str> = plain.into_iter().chain(long.iter().map(String::as_str)).collect();
    for name in &names {
        assert_eq!(
            server.upload(&id, name, format!("<script>{name}</script>")).await.ok()["name"],
            *name
        );
    }
    for name in &names {
        let response = server.artifact(Method::GET, &id, name).send().await.unwrap();
        let header = |name: &str| response.headers()[name].to_str().unwrap().to_owned();
        assert_eq!(
            [header("content-type"), header("x-content-type-options")],
            ["application/octet-stream", "nosniff"]
        );
        assert!(
            header("content-disposition").starts_with("attachment;")
                && header("content-security-policy").contains("sandbox")
        );
        assert_eq!(response.text().await.unwrap(), format!("<script>{name}</script>"));
    }
    assert_eq!(server.session(&id, "/artifacts/a/b").await.text, "<script>a/b</script>");

    let escape = format!("../../{victim}/secret");
    for name in
        ["../x", &escape, "/etc/passwd", "a//b", "a/", "a/./b", "a\0b", "a\nb", &"x".repeat(1_025)]
    {
        server.upload(&id, name, "x").await.invalid("name");
        server.session(&id, &format!("/artifacts/{}", encoded(name))).await.invalid("name");
    }
    server.session(&id, "/artifacts/%FF").await.invalid("name");
    let mut sorted = names.clone();
    sorted.sort_unstable();
    assert_eq!(each(&server.session(&id, "/artifacts").await.ok()["items"], "name"), json!(sorted));
    let inside = shop
        .contents()
        .into_iter()
        .filter(|path| path.starts_with(&format!("default/sessions/{id}/")));
    assert_eq!((inside.count(), shop.contents().len()), (names.len(), names.len() + 1));
    server.close(&id).await;
    eventually("only the other session's object is left", async || shop.contents().len() == 1)
        .await;
    assert_eq!(server.download(&victim, "secret").await, b"theirs");
}

async fn limits_refuse_a_write_whole(shop: Workshop) {
    let server = shop.replica_with(&[
        "--max-artifacts",
        "3",
        "--max-artifact-bytes",
        "1KiB",
        "--max-workspace-bytes",
        "2KiB",
    ]);
    let id = server.start(json!({})).await;
    let refused = async |name: &str, size: usize, setting: &str| {
        let error = server.upload(&id, name, noise(size)).await.error(413, "too_large");
        assert!(error["message"].to_string().contains(setting), "{error}");
    };
    refused("a", 1_025, "--max-artifact-bytes").await;
    refused("a", 20 << 20, "--max-artifact-bytes").await;
    let racing =
        join_all(["a", "b", "c", "d", "e"].map(|name| server.upload(&id, name, noise(1_000))))
            .await;
    let taken: Vec<_> = racing
        .iter()
        .filter(|reply| reply.status == 200)
        .map(|reply| reply.ok()["name"].take())
        .collect();
    assert_eq!(taken.len(), 2);
    refused("f", 49, "--max-workspace-bytes").await;
    server.upload(&id, "f", noise(48)).await.ok();
    refused("g", 0, "--max-artifacts").await;
    server.upload(&id, taken[0].as_str().unwrap(), noise(1_000)).await.ok();
    Reply::of(server.artifact(Method::DELETE, &id, "f")).await.ok();
    server.upload(&id, "g", noise(48)).await.ok();
    shop.run_jobs().await;
    assert_eq!(shop.contents().len(), 3);
}

async fn racing_writes_leave_one_whole_version(shop: Workshop) {
    let replicas = [shop.replica(), shop.replica()];
    let id = replicas[0].start(json!({})).await;
    let create = |n: usize| {
        Reply::of(
            replicas[n % 2]
                .artifact(Method::PUT, &id, "a")
                .header("If-None-Match", "*")
                .body(vec![0; 50_000]),
        )
    };
    assert_eq!(
        join_all((0..8).map(create)).await.iter().filter(|reply| reply.status == 200).count(),
        1
    );

    let write_and_read = async |n: usize| {
        let version = replicas[n % 2].upload(&id, "a", vec![n as u8; 50_000]).await.ok()["version"]
            .as_u64()
            .unwrap();
        let read = replicas[(n + 1) % 2].download(&id, "a").await;
        assert!(read == vec![read[0]; 50_000]);
        (version, n as u8)
    };
    let mut written = join_all((1..=16).map(write_and_read)).await;
    written.sort_unstable();
    assert!(written.iter().map(|(version, _)| *version).eq(2..=17));
    // The replicas' own jobs remove the other versions, and the refused uploads.
    eventually("one object is left", async || shop.contents().len() == 1).await;
    assert_eq!(replicas[0].download(&id, "a").await[0], written[15].1);
}
