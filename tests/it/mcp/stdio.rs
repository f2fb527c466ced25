//! MCP on standard input and output.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Backend, Rig, binary};

fn opening() -> [String; 2] {
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    [
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}).to_string(),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized", "params": null})
            .to_string(),
    ]
}

/// Sends the opening and `lines`, closes the input, and returns the replies after the first.
fn exchange(rig: &Rig, folder: &Path, lines: Vec<String>) -> Vec<Value> {
    let mut command = binary();
    command.arg("stdio").args(rig.arguments()).current_dir(folder).stderr(Stdio::null());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    std::thread::spawn(move || {
        input.write_all([&opening()[..], &lines].concat().join("\r\n").as_bytes())
    });
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    let text = String::from_utf8(output.stdout).unwrap();
    let mut replies: Vec<Value> =
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    replies.retain(|reply| reply["id"] != 0);
    replies.sort_by_key(|reply| reply["id"].as_u64());
    replies
}

fn create(id: u64, arguments: &str) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"create_thread","arguments":{arguments}}}}}"#
    )
}

#[test]
fn a_bad_line_is_answered_and_the_next_is_served() {
    let rig = Rig::new(Backend::Embedded);
    let huge = json!({"title": "x".repeat(17 << 20)});
    let id_last = json!({"method": "tools/call", "params": {"id": 9, "arguments": huge}, "jsonrpc": "2.0", "id": 2});
    let lines = vec![
        "not json".into(),
        String::new(),
        create(1, &huge.to_string()),
        id_last.to_string(),
        create(3, r#"{"title":"cut \ud83d"}"#),
    ];
    let replies = exchange(&rig, &std::env::temp_dir(), lines);
    let outcomes: Vec<_> =
        replies.iter().map(|reply| [&reply["id"], &reply["error"]["code"]]).collect();
    assert_eq!(json!(outcomes), json!([[null, -32700], [1, -32600], [2, -32600], [3, null]]));
    assert_eq!(replies[3]["result"]["structuredContent"]["title"], "cut \u{fffd}");
}

#[test]
fn a_work_tree_has_its_repositorys_project() {
    let (rig, parent) = (Rig::new(Backend::Embedded), tempfile::tempdir().unwrap());
    let commit = "-C shop -c user.name=a -c user.email=a@example.com commit -qm a --allow-empty";
    for (arguments, name) in [
        ("init -q shop", None),
        (commit, None),
        ("-C shop worktree add -q ../tree", Some("shop")),
        ("-C shop remote add origin git@example.com:acme/api.git", Some("example.com/acme/api")),
    ] {
        let mut git = Command::new("git");
        assert!(
            git.args(arguments.split(' '))
                .env_remove("GIT_DIR")
                .current_dir(&parent)
                .status()
                .unwrap()
                .success()
        );
        let Some(name) = name else { continue };
        let replies = exchange(&rig, &parent.path().join("tree"), vec![create(1, "{}")]);
        assert_eq!(replies[0]["result"]["structuredContent"]["project_id"], name);
    }
}

#[test]
fn the_project_comes_from_the_git_remote_or_the_folder() {
    let (rig, parent) = (Rig::new(Backend::Embedded), tempfile::tempdir().unwrap());
    let folder = parent.path().join("my app");
    std::fs::create_dir(&folder).unwrap();
    let project = || {
        exchange(&rig, &folder, vec![create(1, "{}")])[0]["result"]["structuredContent"]["project_id"].clone()
    };
    std::fs::create_dir(parent.path().join(".git")).unwrap();
    assert_eq!(project(), "my app");
    for (arguments, name) in [
        ("init -q", "my app"),
        ("remote add upstream git@example.com:up/api.git", "example.com/up/api"),
        ("remote add fork git@example.com:ada/api.git", "example.com/ada/api"),
        ("remote add origin git@example.com:acme/api.git", "example.com/acme/api"),
        ("remote set-url --add origin git@example.org:mirror/api.git", "example.com/acme/api"),
    ] {
        let mut git = Command::new("git");
        git.args(arguments.split(' ')).env_remove("GIT_DIR").current_dir(&folder);
        assert!(git.status().unwrap().success());
        assert_eq!(project(), name);
    }
}

#[tokio::test]
async fn a_subscriber_is_told_of_another_process_and_does_not_keep_this_one_alive() {
    use std::io::BufRead;
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let id = server.create(json!({})).await;
    let mut command = binary();
    command.arg("stdio").args(rig.arguments()).stderr(Stdio::null());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let lines = std::io::BufReader::new(child.stdout.take().unwrap()).lines();
    let mut messages = lines.map(|line| line.unwrap().parse::<Value>().unwrap());
    let uri = json!({"uri": format!("threadkeep://threads/{id}")});
    let subscribe =
        json!({"jsonrpc": "2.0", "id": 1, "method": "resources/subscribe", "params": uri});
    writeln!(input, "{}\n{subscribe}", opening().join("\n")).unwrap();
    assert_eq!(messages.find(|message| message["id"] == 1).unwrap()["result"], json!({}));
    server.append(&id, crate::support::user("q")).await.ok();
    let told = messages.next().unwrap();
    assert_eq!(
        [&told["method"], &told["params"]],
        [&json!("notifications/resources/updated"), &uri]
    );
    drop(input);
    assert!(child.wait().unwrap().success());
}
