//! Settings, and what stops a start.

use serde_json::json;

use crate::support::{Outcome, RedisServer, Replica, binary};

const PASSWORD: &str = "p@ss#/w:%+?";

/// What the binary prints as it refuses to start.
fn refusal(arguments: &[&str], variables: &[(&str, &str)]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let mut command = binary();
    command.env("THREADKEEP_DATA_DIR", folder.path()).env("THREADKEEP_LISTEN", "127.0.0.1:0");
    Outcome::of(command.arg("serve").args(arguments).envs(variables.iter().copied())).refusal()
}

#[test]
fn the_banner_is_in_the_format_of_the_log() {
    let redis = RedisServer::start(&[]);
    let banner = |more: &[&str]| {
        Replica::start(&[&["--redis-url", &redis.url()], more].concat()).banner.clone()
    };
    let line: serde_json::Value = serde_json::from_str(&banner(&[])).unwrap();
    assert_eq!([&line["level"], &line["auth"]], ["INFO", "none"]);
    assert!(banner(&["--log-format", "text"]).starts_with("Threadkeep "));
}

#[test]
fn a_bad_setting_stops_the_start_and_is_named() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    for (flag, value) in [
        ("--listen", "7411"),
        ("--listen", &taken),
        ("--thread-ttl", "soon"),
        ("--thread-ttl", "0"),
        ("--max-turns", "-1"),
        ("--key-prefix", "a{b}"),
        ("--redis-url", "http://localhost"),
        ("--redis-url", "redis://localhost:port"),
        ("--redis-password-file", "no such file"),
        ("--data-dir", "/dev/null/data"),
        ("--allowed-hosts", "https://a.example"),
        ("--allowed-origins", "a.example"),
        ("--redis-password-file", "/dev/null"),
        ("--toolsets", "threads,memories"),
        ("--session-ttl", "0"),
        ("--session-history", "long"),
        ("--max-sessions", "0"),
        ("--max-artifacts", "many"),
        ("--max-artifact-bytes", "1TiB"),
        ("--max-workspace-bytes", "large"),
        ("--archive-for", "a while"),
        ("--max-retention", "0"),
        ("--keys-file", "no such file"),
        ("--oidc-issuer", "issuer.example"),
        ("--oidc-audience", "without an issuer"),
        ("--public-url", "memory.example"),
        ("--durability", "always"),
        ("--durability", "replicated"),
        ("--redis-ca-file", "no such file"),
        ("--redis-cert-file", "Cargo.toml"),
        ("--sentinel-password-file", "/dev/null"),
        ("--max-turn-bytes", "0"),
        ("--max-body-bytes", "1GiB"),
        ("--max-batch-turns", "0"),
        ("--max-depth", "65"),
        ("--thread-quota", "10,000"),
        ("--session-quota", "=5"),
        ("--rate-limit", "0/s"),
        ("--rate-limit", "5/fortnight"),
        ("--max-in-flight", "0"),
        ("--client-timeout", "0"),
        ("--shutdown-delay", "soon"),
        ("--log", "threadkeep=loud"),
        ("--log", "warning"),
        ("--public-url", "https://unguarded.example"),
        ("--log-format", "xml"),
        ("--otlp-endpoint", "collector:4318"),
        ("--objects-url", "bucket"),
        ("--objects-url", "ftp://host/folder"),
        ("--objects-url", "file://relative/folder"),
        ("--objects-url", "file:///dev/null/objects"),
    ] {
        let variable = format!("THREADKEEP{}", flag[1..].replace('-', "_").to_uppercase());
        for message in [refusal(&[flag, value], &[]), refusal(&[], &[(&variable, value)])] {
            assert!(message.contains(flag) && message.contains(&variable), "{message}");
        }
    }
    for variable in ["CONVERSATION_TIMEOUT_HOURS", "MAX_CONVERSATION_TURNS"] {
        assert!(refusal(&[], &[(variable, "0")]).contains(variable));
    }
    for word in ["", "false ", "Off", "\"false\"", "disabled"] {
        let message = refusal(&["--listen", "0.0.0.0:0"], &[("THREADKEEP_NO_AUTH", word)]);
        assert!(message.contains("--no-auth"), "{message}");
    }
}

#[tokio::test]
async fn flags_beat_variables_which_beat_the_older_names() {
    let redis = RedisServer::start(&[]);
    let policy = async |arguments: &[&str], variables: &[(&str, &str)]| {
        let mut command = binary();
        command
            .arg("serve")
            .args(arguments)
            .env("REDIS_URL", redis.url())
            .envs(variables.iter().copied());
        let thread = Replica::spawn(&mut command).post("/v1/threads", "").await.ok();
        json!([thread["ttl"], thread["max_turns"]])
    };
    let older = [("CONVERSATION_TIMEOUT_HOURS", "1.5"), ("MAX_CONVERSATION_TURNS", "20")];
    let both = [older[0], older[1], ("THREADKEEP_THREAD_TTL", "30d"), ("THREADKEEP_MAX_TURNS", "")];
    assert_eq!(policy(&[], &[]).await, json!(["3h", 50]));
    assert_eq!(policy(&[], &older).await, json!(["90m", 20]));
    assert_eq!(policy(&[], &both).await, json!(["30d", 20]));
    assert_eq!(policy(&["--thread-ttl", "45", "--max-turns", "7"], &both).await, json!(["45s", 7]));
    assert_eq!(redis.keys().iter().filter(|key| key.contains(":t:")).count(), 4);
}

#[tokio::test]
async fn a_password_with_special_characters_works_and_is_never_printed() {
    let redis = RedisServer::start(&["--requirepass", PASSWORD]);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("{PASSWORD}\r\n")).unwrap();
    let with = |password: &str| redis.url().replace("//", &format!("//:{password}@"));

    let from_file = Replica::start(&[
        "--redis-url",
        &redis.url(),
        "--redis-password-file",
        file.path().to_str().unwrap(),
    ]);
    let id = from_file.create(json!({})).await;
    Replica::start(&["--redis-url", &with("p%40ss%23%2Fw%3A%25%2B%3F")]).thread(&id, "").await.ok();

    let raw = refusal(&["--redis-url", &with(PASSWORD)], &[]);
    assert!(
        raw.contains("percent-encode") && !raw.contains("p@ss") && !raw.contains("/w:"),
        "{raw}"
    );
    for url in [with("mistaken"), redis.url()] {
        let message = refusal(&["--redis-url", &url], &[]);
        assert!(message.contains("password") && !message.contains("mistaken"), "{message}");
    }
    let help = binary()
        .args(["serve", "--help"])
        .env("THREADKEEP_REDIS_URL", with("hidden"))
        .output()
        .unwrap();
    assert!(help.status.success() && !String::from_utf8(help.stdout).unwrap().contains("hidden"));
}

#[tokio::test]
async fn with_no_settings_it_keeps_threads_in_the_home_folder() {
    let home = tempfile::tempdir().unwrap();
    let start = || Replica::spawn(binary().arg("serve").env("HOME", home.path()));
    let id = start().create(json!({})).await;
    start().thread(&id, "").await.ok();
    assert_eq!(std::fs::read_dir(home.path()).unwrap().count(), 1);
}

#[test]
fn a_setting_that_would_do_nothing_is_refused_or_warned_of() {
    let password = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&password, PASSWORD).unwrap();
    let (password, redis) = (password.path().to_str().unwrap(), RedisServer::start(&[]));
    for flags in [
        &["--redis-password-file", password][..],
        &["--sentinel-password-file", password, "--redis-url", &redis.url()],
    ] {
        assert!(refusal(flags, &[]).contains("--redis-url"), "{flags:?}");
    }

    let home = tempfile::tempdir().unwrap();
    let server = Replica::spawn(binary().arg("serve").env("HOME", home.path()));
    let run = |words: &[&str], variables: &[(&str, &str)]| {
        Outcome::of(binary().args(words).env("HOME", home.path()).envs(variables.iter().copied()))
    };
    for (words, flag) in [
        (
            &["threads", "list", "--server", &server.base, "--redis-url", &redis.url()][..],
            "--redis-url",
        ),
        (&["export", "--server", &server.base, "--data-dir", "data"], "--data-dir"),
        (&["stdio", "--server", &server.base, "--max-turn-bytes", "9"], "--max-turn-bytes"),
        (&["doctor", "--server", &server.base, "--listen", "127.0.0.1:0"], "--listen"),
        (&["stdio", "--embeddings-model", "m"], "--embeddings-model"),
        (&["hook", "status", "--all"], "--all"),
        (&["import", "tests/fixtures/v1/redis/export.jsonl", "--user", "ada"], "--user"),
    ] {
        let outcome = run(words, &[]);
        assert!(!outcome.succeeded && outcome.stderr.contains(flag), "{outcome:?}");
    }

    let variables =
        [("THREADKEEP_REDIS_ULR", PASSWORD), ("THREADKEEP_SERVICE_HOST", "set by Kubernetes")];
    for words in [&["threads", "list"][..], &["doctor"]] {
        let Outcome { stdout, stderr, succeeded } = run(words, &variables);
        let said = stdout + &stderr;
        assert!(succeeded && said.contains("THREADKEEP_REDIS_ULR"), "{said}");
        assert!(!said.contains(PASSWORD) && !said.contains("SERVICE_HOST"), "{said}");
    }

    // That is some project's Redis.
    run(&["import", "tests/fixtures/import/zen.json"], &[("REDIS_URL", &redis.url())]).success();
    assert_eq!(redis.run::<u32>(&["DBSIZE"]), 0);
}
