//! The tools, routes and flags that a release offered.

use std::path::Path;

use serde_json::{Value, json};

use super::schemas::{Flow, Pair};
use super::{json_of, releases};
use crate::support::{Backend, Help, Rig};

/// The list of tools, and the OpenAPI document.
async fn offered() -> (Value, Value) {
    let (rig, root) = (Rig::new(Backend::Embedded), tempfile::tempdir().unwrap());
    let server = rig.replica_with(&["--repo-root", root.path().to_str().unwrap()]);
    let tools = server.rpc("tools/list", "{}").await.ok()["result"]["tools"].take();
    (tools, server.get("/openapi.json").await.ok())
}

/// A line for each command, and for each way to give each of its flags.
fn flags(command: &[&str]) -> Vec<String> {
    let (help, name) = (Help::of(command), [&["threadkeep"], command].concat().join(" "));
    let ways = help.flags.into_iter().flat_map(|flag| [Some(flag.name), flag.short, flag.variable]);
    let own = ways.flatten().map(|way| format!("{name} {way}"));
    let below = help.commands.iter().flat_map(|next| flags(&[command, &[next]].concat()));
    std::iter::once(name.clone()).chain(own).chain(below).collect()
}

pub async fn save(folder: &Path) {
    let (tools, api) = offered().await;
    let flags = flags(&[]).join("\n");
    for (name, text) in [
        ("tools.json", format!("{tools:#}")),
        ("openapi.json", format!("{api:#}")),
        ("flags.txt", flags),
    ] {
        std::fs::write(folder.join(name), text + "\n").unwrap();
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn broken_tools(then: &Value, now: &Value) -> Vec<String> {
    let mut breaks = Vec::new();
    for old in items(then) {
        let name = old["name"].as_str().unwrap();
        let Some(new) = items(now).find(|tool| tool["name"] == name) else {
            breaks.push(format!("{name} is gone"));
            continue;
        };
        for (part, flow) in [("inputSchema", Flow::In), ("outputSchema", Flow::Out)] {
            let pair = Pair { then: &old[part], now: &new[part], flow };
            breaks.extend(pair.breaks(&old[part], &new[part], name));
        }
        if old["annotations"]["readOnlyHint"] == true && new["annotations"]["readOnlyHint"] != true
        {
            breaks.push(format!("{name} writes"));
        }
    }
    breaks
}

fn broken_routes(then: &Value, now: &Value) -> Vec<String> {
    let mut breaks = Vec::new();
    // Parameters are compared as the fields of one object.
    let parameters = |operation: &Value| {
        let name = |parameter: &Value| format!("{} {}", parameter["in"], parameter["name"]);
        let all = || items(&operation["parameters"]);
        let properties: Value = all().map(|one| (name(one), one["schema"].clone())).collect();
        let required: Value = all().filter(|one| one["required"] == true).map(name).collect();
        json!({"properties": properties, "required": required})
    };
    for (path, methods) in fields(&then["paths"]) {
        for (method, old) in fields(methods) {
            let (new, place) = (&now["paths"][path][method], format!("{method} {path}"));
            // Generated clients take their methods' names from it.
            if new["operationId"] != old["operationId"] {
                breaks.push(format!("{place} is gone or renamed"));
                continue;
            }
            let lost =
                fields(&old["responses"]).filter(|(status, _)| new["responses"][status].is_null());
            breaks.extend(lost.map(|(status, _)| format!("{place} has lost {status}")));
            let pair = |flow| Pair { then, now, flow };
            breaks.extend(pair(Flow::In).breaks(&parameters(old), &parameters(new), &place));
            let replies = fields(&old["responses"])
                .map(|(status, old)| (Flow::Out, old, &new["responses"][status]));
            for (flow, old, new) in
                replies.chain([(Flow::In, &old["requestBody"], &new["requestBody"])])
            {
                // A body that is taken as bytes may be labelled in any way.
                if flow == Flow::In && new["content"].get("application/octet-stream").is_some() {
                    continue;
                }
                for (kind, old) in fields(&old["content"]) {
                    match new["content"].get(kind) {
                        Some(new) => {
                            breaks.extend(pair(flow).breaks(&old["schema"], &new["schema"], &place))
                        }
                        None => breaks.push(format!("{place} has lost {kind}")),
                    }
                }
            }
        }
    }
    breaks
}

#[tokio::test]
async fn every_tool_and_route_is_honoured() {
    let (tools, api) = offered().await;
    for release in releases() {
        assert_eq!(broken_tools(&json_of(release.join("tools.json")), &tools), [""; 0]);
        assert_eq!(broken_routes(&json_of(release.join("openapi.json")), &api), [""; 0]);
    }
}

#[test]
fn every_command_flag_and_variable_is_still_there() {
    let now = flags(&[]);
    for release in releases() {
        let then = std::fs::read_to_string(release.join("flags.txt")).unwrap();
        assert!(then.contains("threadkeep serve THREADKEEP_LISTEN\n"));
        let lost: Vec<_> =
            then.lines().filter(|line| !now.iter().any(|kept| kept == line)).collect();
        assert_eq!(lost, [""; 0]);
    }
}

#[test]
fn a_break_is_noticed_and_an_addition_is_none() {
    let release = releases().next().unwrap();
    let changed = |document: &Value, pointer: &str, value: Value| {
        let (mut copy, (parent, name)) = (document.clone(), pointer.rsplit_once('/').unwrap());
        let parent = copy.pointer_mut(parent).unwrap().as_object_mut().unwrap();
        match value {
            Value::Null => parent.remove(name),
            value => parent.insert(name.into(), value),
        };
        copy
    };
    let tools: Value = json_of(release.join("tools.json"));
    let history = json!([items(&tools).find(|tool| tool["name"] == "build_conversation_history")]);
    for (pointer, value, breaks) in [
        ("/0/name", json!("other"), true),
        ("/0/inputSchema/properties/max_tokens", Value::Null, true),
        ("/0/inputSchema/properties/max_tokens/type", json!("string"), true),
        ("/0/inputSchema/properties/max_tokens/maximum", json!(9), true),
        ("/0/inputSchema/properties/format/enum", json!(["text"]), true),
        ("/0/inputSchema/required", json!(["continuation_id", "format"]), true),
        ("/0/inputSchema/properties/continuation_id/pattern", json!("^a$"), true),
        ("/0/inputSchema/required", json!([]), false),
        ("/0/inputSchema/properties/new", json!({"type": "string"}), false),
    ] {
        assert_eq!(
            !broken_tools(&history, &changed(&history, pointer, value)).is_empty(),
            breaks,
            "{pointer}"
        );
    }
    let api: Value = json_of(release.join("openapi.json"));
    for (pointer, value, breaks) in [
        ("/paths/~1v1~1threads/get", Value::Null, true),
        ("/paths/~1v1~1threads/get/parameters", json!([]), true),
        ("/components/schemas/TranscriptTurn/properties/seq", Value::Null, true),
        (
            "/components/schemas/TranscriptTurn/properties/seq/type",
            json!(["integer", "null"]),
            true,
        ),
        ("/components/schemas/TranscriptTurn/required", json!([]), true),
        ("/components/schemas/TranscriptPart/oneOf", json!([{"type": "string"}]), true),
        ("/components/schemas/TranscriptTurn/properties/new", json!({"type": "string"}), false),
    ] {
        assert_eq!(
            !broken_routes(&api, &changed(&api, pointer, value)).is_empty(),
            breaks,
            "{pointer}"
        );
    }
}
