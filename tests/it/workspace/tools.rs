//! Artifacts over MCP.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::support::{Client, Workshop, noise, on_all_objects};

on_all_objects!(text_and_binary_travel_in_pages_and_as_resources);

/// Follows `next_offset` to the end, and returns the bytes and each page's encoding.
async fn read_all(
    server: &Client,
    id: &str,
    name: &str,
    limit: Option<u32>,
) -> (Vec<u8>, Vec<Value>) {
    let (mut bytes, mut encodings, mut offset) = (Vec::new(), Vec::new(), json!(0));
    while !offset.is_null() {
        let mut page = server
            .brief(
                "read_artifact",
                json!({"session_id": id, "name": name, "offset": offset, "limit": limit}),
            )
            .await;
        let content = page["content"].as_str().unwrap();
        bytes.extend(if page["encoding"] == "text" {
            content.into()
        } else {
            BASE64_STANDARD.decode(content).unwrap()
        });
        assert_eq!(page["hint"].is_string(), page["next_offset"].is_u64());
        encodings.push(page["encoding"].take());
        offset = page["next_offset"].take();
    }
    encodings.dedup();
    (bytes, encodings)
}

async fn text_and_binary_travel_in_pages_and_as_resources(shop: Workshop) {
    let server = shop.replica();
    let id = server.start(json!({})).await;
    let (text, binary) = ("A \"line\" of 会话 😀\n".repeat(4_000), noise(30_000));
    let write = async |name: &str, content: &str, encoding: Option<&str>| {
        server
            .tool(
                "write_artifact",
                json!({"session_id": id, "name": name, "content": content, "encoding": encoding}),
            )
            .await
    };
    let written = [
        write("notes/会话 #1.html", &text, Some("text")).await,
        write("b.bin", &BASE64_STANDARD.encode(&binary), Some("base64")).await,
    ];
    write("empty", "", None).await;
    write("short", "é😀[1]", None).await;
    assert_eq!(write("bad", "not base64!", Some("base64")).await["error"]["field"], "content");

    assert_eq!(
        read_all(&server, &id, "notes/会话 #1.html", None).await,
        (text.clone().into(), vec![json!("text")])
    );
    assert_eq!(
        read_all(&server, &id, "b.bin", None).await,
        (binary.clone(), vec![json!("base64")])
    );
    assert_eq!(read_all(&server, &id, "empty", None).await.0, b"");
    for limit in 1..8 {
        assert_eq!(read_all(&server, &id, "short", Some(limit)).await.0, "é😀[1]".as_bytes());
    }
    let inside =
        server.tool("read_artifact", json!({"session_id": id, "name": "short", "offset": 3})).await;
    assert_eq!([&inside["encoding"], &inside["next_offset"]], [&json!("base64"), &json!(6)]);
    assert_eq!(server.download(&id, "b.bin").await, binary);
    assert_eq!(
        server
            .tool("read_artifact", json!({"session_id": id, "name": "short", "offset": 99}))
            .await["error"]["field"],
        "offset"
    );

    let resource =
        async |uri: &Value| server.rpc("resources/read", json!({"uri": uri})).await.json();
    let page = resource(&written[0]["uri"]).await["result"]["contents"][0].take();
    assert!(page["text"] == text && page["mimeType"] == "text/plain");
    assert_eq!(
        resource(&written[1]["uri"]).await["result"]["contents"][0]["blob"],
        BASE64_STANDARD.encode(&binary)
    );
    let large = server.upload(&id, "large", noise(5 << 20)).await.ok();
    assert!(
        resource(&large["uri"]).await["error"]["message"].to_string().contains("read_artifact")
    );

    for n in 0..60 {
        write(&format!("many/{n}"), "x", None).await;
    }
    assert!(server.brief("list_artifacts", json!({"session_id": id, "urls": true})).await["next_cursor"].is_string());
    server.tool("delete_artifact", json!({"session_id": id, "name": "b.bin"})).await;
    assert!(resource(&written[1]["uri"]).await["error"].is_object());
}
