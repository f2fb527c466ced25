//! Runs each page's shell samples from top to bottom, with its addresses turned to the test's servers.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{blocks, pages, root, text_of};
use crate::support::{
    Backend, Issuer, Keys, Outcome, RedisServer, Replica, Rig, assistant, binary, user,
};

/// Lines with these are left out. The chart, the compose file and the examples have suites of their own.
const OTHER_PROGRAMS: [&str; 6] = ["cargo ", "claude ", "docker ", "helm ", "kubectl ", "scripts/"];

/// A server is stopped once it is ready, so that the page can go on.
const PRELUDE: &str = r#"
threadkeep() {
    [[ $1 == serve ]] || { "$BINARY" "$@"; return; }
    : >serving
    "$BINARY" "$@" >>serving &
    until grep -q 'listening on' serving; do kill -0 $!; sleep 0.02; done
    kill -KILL $!
}
"#;

fn script_of(page: &Path) -> String {
    // `tests/clients/test_guides.py` follows these.
    if page.to_string_lossy().starts_with("docs/guide-") {
        return String::new();
    }
    let text = blocks(&text_of(page), "sh").concat().replace("\\\n", " ");
    let lines =
        text.lines().filter(|line| !OTHER_PROGRAMS.iter().any(|other| line.contains(other)));
    lines.map(|line| format!("{line}\n")).collect()
}

/// The files that the pages take for granted.
fn furnish(home: &Path, redis: &RedisServer) {
    let fixture = |name: &str| text_of(format!("tests/fixtures/import/{name}"));
    for (folder, name) in
        [(".claude/projects/shop", "claude-code.jsonl"), (".codex/sessions", "codex.jsonl")]
    {
        std::fs::create_dir_all(home.join(folder)).unwrap();
        std::fs::write(home.join(folder).join(name), fixture(name)).unwrap();
    }
    let mut zip =
        zip::ZipWriter::new(std::fs::File::create(home.join("chatgpt-export.zip")).unwrap());
    zip.start_file("conversations.json", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(fixture("chatgpt.json").as_bytes()).unwrap();
    zip.finish().unwrap();
    redis.run::<()>(&["SET", "thread:1", &fixture("zen.json").replace('\n', "")]);
    std::fs::copy(root().join("README.md"), home.join("README.md")).unwrap();
}

/// Gives what the samples print.
fn run(page: impl AsRef<Path>) -> String {
    let page = page.as_ref();
    let (home, redis) = (tempfile::tempdir().unwrap(), RedisServer::start(&[]));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let issuer = runtime.block_on(Issuer::start());
    let (rig, keys) = (Rig::new(Backend::Embedded), Keys::new());
    let admin = keys.add("acme", &["--admin"]);
    let remote = rig.replica_with(&["--keys-file", &keys.path]);
    let local = Replica::spawn(binary().arg("serve").env("HOME", home.path()));
    let objects = format!("file://{}/objects", home.path().display());
    furnish(home.path(), &redis);
    std::fs::copy(&keys.path, home.path().join("keys.json")).unwrap();
    drop(Replica::start(&["--redis-url", &redis.url(), "--objects-url", &objects]));

    let script = [
        ("localhost:7411", local.base.trim_start_matches("http://")),
        ("0.0.0.0:7411", "127.0.0.1:0"),
        ("https://memory.example.com", &remote.base),
        ("https://login.example.com", &issuer.url),
        ("redis://localhost:6379", &redis.url()),
        ("redis-cli", &format!("redis-cli -p {}", redis.port)),
        ("s3://bucket/prefix", &objects),
        ("'pass threadkeep'", "'printenv ADMIN_KEY'"),
        ("keys.json \"$ID\"", r#"keys.json "$(grep -m1 '"id"' keys.json | cut -d'"' -f4)""#),
    ]
    .into_iter()
    .fold(script_of(page), |script, (theirs, ours)| script.replace(theirs, ours));
    for address in script.split_whitespace().filter(|word| word.contains("://")) {
        assert!(
            address.contains("://127.0.0.1:") || address == objects,
            "{address} is not the test's"
        );
    }

    let mut shell = Command::new("bash");
    shell.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&home);
    shell.env("BINARY", binary().get_program()).env("HOME", home.path()).env("ADMIN_KEY", admin);
    // A line that is left out sets this.
    shell.env("KEY", "unused").env("THREADKEEP_LISTEN", "127.0.0.1:0");
    let outcome = Outcome::given(
        shell.args(["-euxo", "pipefail", "-c", &(PRELUDE.to_owned() + &script)]),
        "",
    );
    assert!(
        outcome.succeeded && !outcome.stdout.contains("{\"error\""),
        "{}: {outcome:#?}",
        page.display()
    );
    outcome.stdout
}

#[test]
fn every_shell_sample_works() {
    let with_samples: Vec<_> =
        pages().into_iter().filter(|page| !script_of(page).is_empty()).collect();
    assert!(with_samples.len() > 10);
    for page in with_samples {
        run(page);
    }
}

#[test]
fn they_print_what_their_pages_say() {
    let readme = run("README.md");
    let history = readme.lines().find(|line| line.contains("\"messages\"")).unwrap();
    assert_eq!(
        history.parse::<Value>().unwrap()["messages"],
        json!([user("Why is the build red?"), assistant("A flaky test.")])
    );
    assert!(
        readme.contains("  shop\n    Why is the build red?\n"),
        "the search finds it: {readme}"
    );
    let state = "{\"value\":{\"done\":[\"lint\"]},\"version\":1}\n";
    let sessions = run("docs/sessions.md");
    assert!(sessions.contains(state) && sessions.ends_with("# Threadkeep"), "{sessions}");
}

#[tokio::test]
async fn the_json_samples_are_what_the_server_takes_and_gives() {
    let sample =
        |page: &str, index: usize| blocks(&text_of(page), "json")[index].parse::<Value>().unwrap();
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let id = server.create(json!({})).await;
    server.append(&id, sample("docs/threads.md", 0)).await.ok();
    assert_eq!(server.thread(&id, "limit=0").await.json(), sample("docs/api.md", 1));

    let entry = &sample("docs/api.md", 0)["mcpServers"]["threadkeep"];
    let words = entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {
        "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"},
    }});
    let said =
        Outcome::given(binary().args(words).args(rig.arguments()), format!("{hello}\n")).success();
    assert!(said.contains("serverInfo"), "{said}");
}
