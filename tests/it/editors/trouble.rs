//! A hook never fails its editor, and what it could not deliver comes later, once.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{CONVERSATION, Laptop, only_thread};
use crate::support::{Backend, Fault, Keys, Outcome, Proxy, Rig, each, free_port, wait_until};

#[tokio::test]
async fn a_stopped_server_a_hanging_one_a_refusal_and_a_bad_flag_lose_nothing() {
    let (rig, keys) = (Rig::new(Backend::Redis), Keys::new());
    let key = keys.add("acme", &["--user", "ada"]);
    let (server, hanging) =
        (rig.replica_with(&["--keys-file", &keys.path]), TcpListener::bind("127.0.0.1:0").unwrap());
    let (stopped, hanging) = (
        format!("http://127.0.0.1:{}", free_port()),
        format!("http://{}", hanging.local_addr().unwrap()),
    );
    let mut laptop = Laptop::new(&[]);
    let troubles: [(&[&str], &str); 7] = [
        (&["--server", &stopped], "could not be reached"),
        (&["--server", &hanging], "in time"),
        (&["--server", &server.base, "--token", "wrong"], "refused the credential"),
        (&["--server", &server.base, "--token-command", "exit 3"], "--token-command failed"),
        (&["--server", "nowhere"], "--server"),
        (&["--capture-retention", "off"], "--capture-retention"),
        (&["--sever", &server.base], "--sever"),
    ];
    for (flags, words) in troubles {
        laptop.flags = flags.iter().map(|flag| flag.to_string()).collect();
        laptop.ask(words);
        let reply = laptop.fire("claude-code", "SessionStart", json!({}));
        assert!(reply["systemMessage"].as_str().unwrap().contains(words), "{reply}");
    }
    assert_eq!(laptop.hook("cursor", "not JSON"), json!({"continue": true}));
    for words in [&["hook", "emacs"][..], &["hook", "claude-code", "--project", "status"]] {
        assert!(Outcome::of(&mut laptop.command(words)).succeeded);
    }
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        [
            mode(&laptop.path("data/hooks")),
            mode(&laptop.path("data/hooks/spool")),
            mode(&laptop.spooled()[0])
        ],
        [0o700, 0o700, 0o600]
    );

    laptop.flags = ["--server", &server.base, "--token", &key].map(String::from).into();
    let mut last =
        laptop.event("claude-code", CONVERSATION, "UserPromptSubmit", json!({"prompt": "last"}));
    last["cwd"] = json!(laptop.path("shop/web"));
    laptop.hook("claude-code", last);
    laptop.flush();
    let said: Value = troubles.iter().map(|(_, words)| *words).chain(["last"]).collect();
    assert_eq!(each(&only_thread(&server.with(&key)).await["turns"], "content"), said);
}

#[test]
fn an_editor_that_never_ends_its_input_is_not_waited_for() {
    let laptop = Laptop::new(&[]);
    let mut hook = laptop
        .command(&["hook", "claude-code"])
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let _open = hook.stdin.take();
    wait_until("the hook gives up", || hook.try_wait().unwrap().is_some());
    assert!(hook.wait().unwrap().success());
}

#[tokio::test]
async fn an_event_whose_reply_was_lost_is_passed_over_however_late_it_comes_again() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let proxy = Proxy::start(server.base.rsplit(':').next().unwrap().parse().unwrap());
    let laptop = Laptop::new(&["--server", &format!("http://127.0.0.1:{}", proxy.port)]);
    proxy.inject(Fault::DropReply, "toolu_1", 1_000);
    laptop.fire(
        "claude-code",
        "PostToolUse",
        json!({"tool_name": "Bash", "tool_use_id": "toolu_1"}),
    );
    Outcome::of(&mut laptop.command(&["hook", "flush"]));
    assert_eq!(
        (laptop.spooled().len(), only_thread(&server).await["last_seq"].take()),
        (1, json!(2))
    );

    // An export carries no idempotency key.
    let export = server.get("/v1/export").await.text;
    rig.wipe();
    server.post("/v1/import", export).await.ok();
    proxy.inject(Fault::DropReply, "", 0);
    laptop.flush();
    assert_eq!(only_thread(&server).await["last_seq"], 2);
    assert_eq!(server.get("/v1/sessions").await.ok()["items"][0]["tool_calls_count"], 1);
}

#[tokio::test]
async fn another_folders_events_do_not_go_to_this_ones_server() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let mut laptop = Laptop::new(&["--server", &format!("http://127.0.0.1:{}", free_port())]);
    laptop.ask("mine");
    laptop.flags = vec!["--server".into(), server.base.clone()];
    let mut event =
        laptop.event("claude-code", "work", "UserPromptSubmit", json!({"prompt": "ours"}));
    event["cwd"] = json!(laptop.path("elsewhere/shop"));
    laptop.hook("claude-code", event);
    assert!(Outcome::of(&mut laptop.command(&["hook", "flush"])).success().contains("1 wait"));
    assert_eq!(only_thread(&server).await["title"], "ours");
    laptop.start("claude-code", "once-its-own-hook-names-this-server");
    assert_eq!(each(&server.list("").await.ok()["items"], "title"), json!(["mine", "ours"]));
}

#[test]
fn a_slow_token_command_costs_no_event_and_is_not_left_running() {
    let laptop = Laptop::new(&[
        "--server",
        &format!("http://127.0.0.1:{}", free_port()),
        "--token-command",
        "echo $$ >pid; exec sleep 90",
    ]);
    laptop.ask("kept");
    let pid = std::fs::read_to_string(laptop.path("shop/pid")).unwrap();
    let is_running = || {
        std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
            .is_ok_and(|stat| !stat.contains(") Z "))
    };
    wait_until("the command has ended", || !is_running());
    assert_eq!(laptop.spooled().len(), 1);
    assert!(
        std::fs::read_to_string(laptop.path("data/hooks/last-failure.txt"))
            .unwrap()
            .contains("token's command")
    );
}

#[tokio::test]
async fn a_full_spool_drops_its_oldest_and_says_so_once() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica_with(&["--max-turn-bytes", "500"]);
    let mut laptop = Laptop::new(&["--server", &format!("http://127.0.0.1:{}", free_port())]);
    laptop.ask("oldest");
    let oldest = laptop.spooled().remove(0);
    let name = oldest.file_name().unwrap().to_str().unwrap().rsplit_once('-').unwrap().0.to_owned();
    std::fs::rename(&oldest, oldest.with_file_name(format!("{name}-{:x}.json", 64 << 20))).unwrap();
    laptop.ask("torn");
    std::fs::write(laptop.spooled().remove(0), "{").unwrap();
    assert!(
        Outcome::of(&mut laptop.command(&["hook", "status"])).success().contains("spool was full")
    );
    for prompt in ["a", &"x".repeat(600), "b"] {
        laptop.ask(prompt);
    }
    laptop.flags[1].clone_from(&server.base);
    Outcome::of(&mut laptop.command(&["hook", "flush", "--all"])).success();
    assert_eq!(each(&only_thread(&server).await["turns"], "content"), json!(["a", "b"]));
    assert!(
        laptop.start("claude-code", CONVERSATION)["systemMessage"]
            .as_str()
            .unwrap()
            .contains("dropped")
    );
    assert_eq!(laptop.start("claude-code", CONVERSATION).get("systemMessage"), None);
}

#[test]
fn a_newer_server_is_mentioned_once_a_day() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let laptop = Laptop::new(&["--server", &format!("http://{}", listener.local_addr().unwrap())]);
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let (body, mut request) = (r#"{"version":"100.0.0","context":""}"#, Vec::new());
            while !request.ends_with(b"}")
                && let mut chunk = [0; 4_096]
                && let Ok(size @ 1..) = client.read(&mut chunk)
            {
                request.extend_from_slice(&chunk[..size]);
            }
            let _ = write!(
                client,
                "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
    let mentions = || laptop.start("cursor", "a").to_string().contains("100.0.0");
    assert_eq!([mentions(), mentions()], [true, false]);
    let yesterday = std::time::SystemTime::now() - std::time::Duration::from_secs(86_401);
    std::fs::File::open(laptop.path("data/hooks/newer-server"))
        .unwrap()
        .set_modified(yesterday)
        .unwrap();
    assert!(mentions());
}

#[tokio::test]
async fn an_event_that_a_later_release_spooled_waits_for_that_release() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let mut laptop = Laptop::new(&["--server", &format!("http://127.0.0.1:{}", free_port())]);
    laptop.ask("first");
    let first = laptop.spooled().remove(0);
    let ours = std::fs::read_to_string(&first).unwrap();
    std::fs::write(&first, r#"{"version":2}"#).unwrap();
    laptop.ask("second");
    laptop.flags[1].clone_from(&server.base);
    let flush = || Outcome::of(&mut laptop.command(&["hook", "flush", "--all"]));
    assert!(!flush().succeeded);
    assert_eq!(laptop.spooled().len(), 2);
    std::fs::write(&first, ours).unwrap();
    flush().success();
    assert_eq!(each(&only_thread(&server).await["turns"], "content"), json!(["first", "second"]));
}

#[tokio::test]
async fn an_event_waits_while_a_run_holds_its_thread() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let laptop = Laptop::new(&["--server", &server.base]);
    laptop.ask("first");
    laptop.flush();
    let run = server
        .run(only_thread(&server).await["thread_id"].as_str().unwrap(), json!({"lease": "1h"}))
        .await;
    laptop.ask("second");
    assert_eq!(laptop.spooled().len(), 1);
    run.send("finish", json!({"turns": [crate::support::assistant("a")]})).await.ok();
    laptop.flush();
    assert_eq!(
        each(&only_thread(&server).await["turns"], "content"),
        json!(["first", "a", "second"])
    );
}

#[tokio::test]
async fn an_event_that_cannot_be_read_for_a_moment_holds_up_its_conversation() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let mut laptop = Laptop::new(&["--server", &format!("http://127.0.0.1:{}", free_port())]);
    laptop.ask("first");
    let (first, aside) = (laptop.spooled().remove(0), laptop.path("aside"));
    laptop.ask("second");
    laptop.flags[1].clone_from(&server.base);
    let flush = || Outcome::of(&mut laptop.command(&["hook", "flush", "--all"]));
    std::fs::rename(&first, &aside).unwrap();
    for target in [laptop.path("shop"), laptop.path("nowhere")] {
        std::os::unix::fs::symlink(target, &first).unwrap();
        assert!(flush().stderr.contains("could not be read"));
        assert_eq!(laptop.spooled().len(), 2);
        std::fs::remove_file(&first).unwrap();
    }
    std::fs::rename(aside, first).unwrap();
    flush().success();
    assert_eq!(each(&only_thread(&server).await["turns"], "content"), json!(["first", "second"]));
}

#[test]
fn an_event_that_cannot_be_used_shows_in_the_status() {
    let laptop = Laptop::new(&[]);
    for payload in
        ["{\"prompt", r#"{"prompt":"a"}"#, r#"{"hook_event_name":"UserPromptSubmit","prompt":"a"}"#]
    {
        laptop.hook("claude-code", payload);
    }
    let status = Outcome::of(&mut laptop.command(&["hook", "status"])).success();
    for words in
        ["Events were lost", "one JSON object", "no `hook_event_name`", "names no conversation"]
    {
        assert!(status.contains(words), "{status}");
    }
}
