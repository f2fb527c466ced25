//! Where a program that follows version 1's manual needs a step of `CHANGELOG.md`, and what the upgrade
//! does to version 1's store.

use std::path::Path;

use serde_json::json;

use super::{Witness, json_of, opening, releases};
use crate::support::{Keys, ManualClock, Rig, each, eventually, user};

/// Each break by its heading in the changelog, and the test that shows it.
const BREAKS: [(&str, &str); 23] = [
    ("The store's format is version 2", "a_store_of_version_1_is_marked_before_the_first_write"),
    (
        "A listing with no user no longer has every user's records",
        "a_listing_with_no_user_has_what",
    ),
    ("A blank or null `user_id` is `invalid`", "fails_closed"),
    ("`/mcp` takes no query", "the_header_confines_an_admin_and_mcp_takes_no_query"),
    ("Threads are archived for 90 days by default", "a_long_chat_with_no_options_is_whole"),
    ("`--max-retention` shortens existing threads", "a_lower_ceiling_reaches_threads"),
    ("Writes wait for a Redis replica by default", "writes_wait_while_a_replica_is_expected"),
    ("Each tenant has its own subfolder of `--repo-root`", "with_authentication_a_tenant_reaches"),
    ("An emptied Redis is restored from object storage", "everything_comes_back_by_itself"),
    ("An empty store refuses another store's objects", "a_mistyped_prefix_database_or_host"),
    (
        "Deleting a memory, a doc or an artifact needs object storage",
        "a_delete_is_not_acknowledged_until",
    ),
    (
        "A git remote with several URLs names its project by the first",
        "the_project_comes_from_the_git_remote",
    ),
    ("A turn of an unknown shape is refused", "an_unknown_shape_is_refused_by_its_name"),
    ("A history has the fields that a provider added", "unknown_fields_come_back_in_their_own"),
    ("A history with Claude's thinking may be shorter", "under_a_budget_no_request_is_refused"),
    (
        "Deleting an item deletes a summary that covers it",
        "files_summary_search_and_preview_follow",
    ),
    ("A tool call with a token that lacks a scope is a 403", "a_missing_scope_is_a_challenge"),
    ("Beside JSON logs the banner is a JSON line", "the_banner_is_in_the_format_of_the_log"),
    ("A replica bounds the bytes that it holds", "a_body_counts_from_its_head_on"),
    ("A search finds titles, and with no project covers all", "with_no_project_all_of_a_users"),
    ("An import deletes turns that were undone", "undone_turns_are_left_out_or_deleted"),
    (
        "A git work tree with no remote has its repository's project",
        "a_work_tree_has_its_repositorys",
    ),
    ("A tool takes the word `null` for a missing argument", "a_tool_takes_the_word_null"),
];

/// An admin's read after the step for listings.
pub fn upgraded(path: &str) -> String {
    let route = path.split('?').next().unwrap();
    let lists = ["/v1/threads", "/v1/sessions", "/v1/projects", "/v1/memories"].contains(&route)
        || route.ends_with("/timeline");
    match lists && !path.contains("user_id") && !path.contains("all_users") {
        true => format!("{path}{}all_users", if route == path { '?' } else { '&' }),
        false => path.into(),
    }
}

#[test]
fn the_changelog_has_a_step_for_each_break_and_nothing_else() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let changelog = std::fs::read_to_string(root.join("CHANGELOG.md")).unwrap();
    let headings: Vec<_> = changelog.lines().filter_map(|line| line.strip_prefix("### ")).collect();
    assert_eq!(headings, BREAKS.map(|(heading, _)| heading));
    let files = walkdir::WalkDir::new(root.join("tests/it")).into_iter().flatten();
    let tests: String =
        files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect();
    for (_, test) in BREAKS {
        assert!(tests.contains(&format!("fn {test}")), "{test}");
    }
}

#[tokio::test]
async fn a_store_of_version_1_is_marked_before_the_first_write() {
    let fixture = releases().next().unwrap().join("redis");
    let (witness, shop): (Witness, _) =
        (json_of(fixture.join("witness.json")), opening::open(&fixture));
    let Rig::Redis(redis) = &shop.rig else { unreachable!() };
    let markers = || {
        redis
            .run::<Vec<String>>(&["KEYS", "*}:format"])
            .iter()
            .map(|key| redis.run(&["GET", key]))
            .collect::<Vec<String>>()
    };
    // Looking at it stops no replica of version 1.
    assert!(shop.run("export", &["--tenant", "Acme Inc"]).success().contains(witness.id("cold")));
    assert_eq!(markers(), ["\x001 64"]);

    redis.say("CONFIG SET min-replicas-to-write 1");
    let replica = shop.replica_with(&["--keys-file", fixture.join("keys.json").to_str().unwrap()]);
    let server = replica.with(&witness.ada);
    server.history(witness.id("capped"), "").await.ok();
    server.append(witness.id("capped"), user("x")).await.error(503, "unavailable");
    assert_eq!(markers(), ["\x001 64"]);
    redis.say("CONFIG SET min-replicas-to-write 0");
    eventually("it writes", async || {
        server.append(witness.id("capped"), user("x")).await.status == 200
    })
    .await;
    assert_eq!(markers().iter().filter(|marker| marker.starts_with("\x002 64")).count(), 64);
}

#[tokio::test]
async fn what_version_1_stored_is_listed_by_its_user_before_and_after_its_review() {
    for store in ["redis", "embedded"] {
        let fixture = releases().next().unwrap().join(store);
        let (witness, shop): (Witness, _) =
            (json_of(fixture.join("witness.json")), opening::open(&fixture));
        let keep = shop.library(ManualClock::new()).await;
        let listed = async |all_users: bool| {
            let mut request = threadkeep::threads::ListThreads::default();
            request.all_users = all_users;
            let caller = threadkeep::Caller::new("Acme Inc".parse().unwrap());
            each(&json!(keep.list_threads(&caller, request).await.unwrap().items), "thread_id")
        };
        let all = each(&witness.reads["/v1/threads?project_id=*"]["items"], "thread_id");
        for _ in 0..2 {
            assert_eq!((listed(false).await, listed(true).await), (json!([]), all.clone()));
            keep.run_due_jobs().await.unwrap();
        }
        // A listing with no user now reads none of them.
        let replica =
            shop.replica_with(&["--keys-file", fixture.join("keys.json").to_str().unwrap()]);
        let admin = replica.with(&witness.admin);
        assert_eq!(admin.list("").await.ok()["items"], json!([]));
        assert_eq!(admin.metric(r#"store_calls_total{script="peek",outcome="ok"}"#).await, 0.0);
    }
}

#[tokio::test]
async fn a_memory_of_version_1_with_no_user_is_listed() {
    let (rig, keys) = (Rig::new(crate::support::Backend::Redis), Keys::new());
    let (Rig::Redis(redis), key) = (&rig, keys.add("acme", &[])) else { unreachable!() };
    let replica = rig.replica_with(&["--keys-file", &keys.path]);
    let server = replica.with(&key);
    server.remember("no user's", json!({})).await;
    server.remember("hers", json!({"user_id": "ada"})).await;
    // This entry is all that version 2 adds.
    let index = redis.keys().into_iter().find(|key| key.ends_with(":index")).unwrap();
    let as_it_was = || {
        assert_eq!(redis.run::<u32>(&["ZREMRANGEBYLEX", &index, "[2\0", "(2\0\0\0\0\0\0\0\x01"]), 1)
    };
    as_it_was();
    assert_eq!(server.memories("").await, json!(["no user's"]));
    as_it_was();
    assert_eq!(each(&server.get("/v1/projects").await.ok()["items"], "project_id"), json!(["p"]));
}
