//! Lists, timelines, and who sees what.

use serde_json::{Value, json};
use threadkeep::memory::{MemoryTimeline, StoreMemory};
use threadkeep::{Caller, Threadkeep};

use crate::support::{Backend, ManualClock, Rig, each, on_every_store};

on_every_store!(
    a_user_sees_their_own_and_what_is_shared,
    a_timeline_has_the_true_neighbours_whatever_the_clocks_say
);

async fn a_user_sees_their_own_and_what_is_shared(rig: Rig) {
    let (server, mut ids) = (rig.replica(), Vec::new());
    for (content, user, shared) in [
        ("ada private", Some("ada"), false),
        ("bob private", Some("bob"), false),
        ("bob shared", Some("bob"), true),
        ("tenant private", None, false),
        ("ada shared", Some("ada"), true),
    ] {
        let more = user.map_or(json!({}), |user| json!({"user_id": user, "shared": shared}));
        ids.push(server.remember(content, more).await);
    }
    let hers = json!(["ada private", "bob shared", "ada shared"]);
    assert_eq!(
        server.memories("user_id=ada").await,
        json!(["ada shared", "bob shared", "ada private"])
    );
    assert_eq!(server.memories(&format!("user_id=ada&ids={}", ids.join(","))).await, hers);
    let timeline = async |n: usize| {
        server
            .get(&format!(
                "/v1/memories/{}/timeline?user_id=ada&depth_before=1&depth_after=1",
                ids[n]
            ))
            .await
    };
    assert_eq!(each(&timeline(2).await.ok()["items"], "content"), hers);
    timeline(1).await.error(404, "not_found");
    server.forget(&ids[1], "user_id=ada").await.error(404, "not_found");
    server.forget(&ids[2], "user_id=ada").await.error(403, "forbidden");
    assert_eq!(server.found("bob tenant", json!({"user_id": "ada"})).await, json!(["bob shared"]));
    server.remember("bob shared", json!({"user_id": "bob", "shared": false})).await;
    assert_eq!(server.found("bob tenant", json!({"user_id": "ada"})).await, json!([]));
    assert_eq!(server.memories("").await.as_array().unwrap().len(), 5);

    server.remember("x", json!({"user_id": "bob", "project_id": "his"})).await;
    server.remember("x", json!({"user_id": "bob", "project_id": "shared", "shared": true})).await;
    for (user, project) in [("ada", "her thread"), ("bob", "her thread"), ("bob", "his thread")] {
        server.create(json!({"user_id": user, "project_id": project})).await;
    }
    let session = server.start(json!({"user_id": "ada"})).await;
    server
        .send(
            reqwest::Method::PUT,
            &session,
            "/summary",
            json!({"topics": ["t"], "project_id": "her summary"}),
        )
        .await
        .ok();
    let first = server.get("/v1/projects?user_id=ada&limit=3").await.ok();
    let rest = server
        .get(&format!("/v1/projects?user_id=ada&cursor={}", first["next_cursor"].as_str().unwrap()))
        .await
        .ok();
    assert_eq!(each(&first["items"], "project_id"), json!(["her summary", "her thread", "shared"]));
    assert_eq!(
        (each(&rest["items"], "project_id"), &rest["next_cursor"]),
        (json!(["p"]), &Value::Null)
    );
}

async fn a_timeline_has_the_true_neighbours_whatever_the_clocks_say(rig: Rig) {
    let (still, behind) = (ManualClock::new(), ManualClock::new());
    behind.advance(-3_600);
    let mut keeps = Vec::new();
    for clock in [still, behind] {
        keeps.push(Threadkeep::open(rig.config().clock(clock)).await.unwrap());
    }
    let (caller, other) =
        (Caller::local().with_project("p").unwrap(), Caller::local().with_project("q").unwrap());
    let mut ids = Vec::new();
    for n in 0..20 {
        ids.push(
            keeps[n % 3 % 2]
                .store_memory(&caller, StoreMemory::new(n.to_string()))
                .await
                .unwrap()
                .memory_id,
        );
        keeps[0].store_memory(&other, StoreMemory::new(n.to_string())).await.unwrap();
    }
    for (anchor, before, range) in [(10, None, 5..16), (1, None, 0..7), (19, Some(0), 19..20)] {
        let mut request = MemoryTimeline::new(ids[anchor]);
        request.depth_before = before;
        let items = keeps[1].memory_timeline(&caller, request).await.unwrap().items;
        assert!(
            anchor == 19
                || items
                    .iter()
                    .any(|memory| memory.created_at < items[0].created_at.max(items[1].created_at))
        );
        assert_eq!(items.iter().map(|memory| memory.memory_id).collect::<Vec<_>>(), ids[range]);
    }
}

#[tokio::test]
async fn filters_and_pages_give_each_match_once() {
    let rig = Rig::new(Backend::Redis);
    let (server, mut random, mut all) = (rig.replica(), fastrand::Rng::with_seed(3), Vec::new());
    for n in 0..300 {
        let tags: Vec<_> =
            ["a", "b,c", "会话"].into_iter().filter(|_| random.u8(..3) == 0).collect();
        let about = json!({"tags": tags, "memory_type": (["code", "error", "summary"][n % 3]), "session_id": format!("s{}", n % 7)});
        server.remember(&n.to_string(), about).await;
        all.insert(0, (n, tags));
    }
    type Case = (&'static str, fn(usize, &[&str]) -> bool);
    let cases: [Case; 5] = [
        ("since=2020-01-01", |_, _| true),
        ("tags=a&tags=会话", |_, tags| tags.contains(&"a") && tags.contains(&"会话")),
        (r#"tags=["b,c"]&session_id=s2"#, |n, tags| tags.contains(&"b,c") && n % 7 == 2),
        ("memory_types=code,error", |n, _| n % 3 != 2),
        ("since=2999-01-01T00:00:00+02:00", |_, _| false),
    ];
    for (query, passes) in cases {
        let (mut seen, mut cursor) = (Vec::new(), json!(""));
        while let Some(next) = cursor.as_str() {
            let mut page = server
                .get(&format!("/v1/memories?project_id=p&limit=23&{query}&cursor={next}"))
                .await
                .ok();
            seen.extend(each(&page["items"], "content").as_array().unwrap().clone());
            cursor = page["next_cursor"].take();
        }
        let expected: Vec<_> = all
            .iter()
            .filter(|(n, tags)| passes(*n, tags))
            .map(|(n, _)| json!(n.to_string()))
            .collect();
        assert_eq!(seen, expected, "{query}");
    }
}

#[tokio::test]
async fn a_tools_default_reply_is_short_and_says_how_to_get_the_rest() {
    let rig = Rig::new(Backend::Embedded);
    let (server, mut ids) = (rig.replica(), Vec::new());
    let long = |n: usize| format!("needle {n} {}", "🧵x7 ".repeat(3_000));
    for n in 0..12 {
        ids.push(
            server
                .remember(
                    &long(n),
                    json!({"tags": (0..50).map(|n| format!("{n} 🧵🧵🧵")).collect::<Vec<_>>()}),
                )
                .await,
        );
    }
    for arguments in [json!({"project_id": "p"}), json!({"ids": ids}), json!({"ids": [ids[0]]})] {
        let page = server.brief("get_memories", arguments).await;
        assert!(
            page["items"][0]["content"]
                .as_str()
                .unwrap()
                .contains("get_memories with its id and whole")
        );
    }
    assert_eq!(
        server.brief("memory_timeline", json!({"memory_id": ids[6]})).await["items"]
            .as_array()
            .unwrap()
            .len(),
        11
    );
    for tool in ["search_memory", "inject_context"] {
        server.brief(tool, json!({"project_id": "p", "query": "needle"})).await;
    }
    let whole = server
        .tool("get_memories", json!({"ids": json!([ids[3]]).to_string(), "whole": "true"}))
        .await;
    assert_eq!(whole["items"][0]["content"], long(3));
}

#[tokio::test]
async fn among_many_projects_each_is_listed_once_by_its_newest_record() {
    let rig = Rig::new(Backend::Embedded);
    let (server, mut random) = (rig.replica(), fastrand::Rng::with_seed(2));
    let mut newest_first = Vec::<(String, &str)>::new();
    for step in 0..700 {
        // At the end, one project has more of the newest records than a listing looks through.
        let project = if step < 600 { format!("p{}", random.u32(..400)) } else { "busy".into() };
        let user = if random.u8(..8) == 0 { "bob" } else { "ada" };
        let labels = json!({"project_id": project, "user_id": user});
        match random.u8(..10) {
            0 => drop(server.remember(&step.to_string(), labels).await),
            1..=4 if step < 600 => drop(server.start(labels).await),
            _ => drop(server.create(labels).await),
        }
        newest_first.insert(0, (project, user));
    }
    for (whose, user, limit) in [
        ("all_users=true", None, 30),
        ("user_id=ada", Some("ada"), 7),
        ("user_id=bob", Some("bob"), 30),
    ] {
        let own = newest_first.iter().filter(|record| user.is_none_or(|user| user == record.1));
        let expected = indexmap::IndexSet::<_>::from_iter(own.map(|record| &record.0));
        let (mut listed, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(from) = cursor {
            let page =
                server.get(&format!("/v1/projects?{whose}&limit={limit}&cursor={from}")).await.ok();
            listed.extend(each(&page["items"], "project_id").as_array().unwrap().clone());
            cursor = page["next_cursor"].as_str().map(String::from);
        }
        assert_eq!(json!(listed), json!(expected), "{whose}");
    }
}
