//! Whose records a call reaches, by how it names a user and with each kind of credential.

use reqwest::Method;
use serde_json::{Value, json};

use super::isolation::{SECRET, World, victims};
use crate::support::{
    Backend, Call, Client, Issuer, Keys, Records, Reply, Rig, Signer, each, on_every_store, user,
};

on_every_store!(a_listing_with_no_user_has_what_has_no_user_however_much_others_have);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Credential {
    None,
    TenantWide,
    ReadOnly,
    Admin,
    RequiringUser,
    Bobs,
}

/// No call that fails to name `ada` or one of her records shows or changes anything of hers.
async fn fails_closed(world: &World, owner: &Client, caller: &Client, credential: Credential) {
    let victims = victims(owner).await;
    let before = world.stored(&victims);
    // A record that is named by its id is reached, so only a listing is tried with each of its filters.
    let is_tried = |call: &Call| match call.extra.as_deref() {
        Some("key" | "session_id" | "parent_thread_id" | "parent_session_id") => {
            !call.by_id && !call.writes
        }
        extra => extra.is_none() && !call.needs_admin() && !call.is_route("/v1/whoami"),
    };
    let calls: Vec<_> = Call::all(owner).await.into_iter().filter(is_tried).collect();
    assert!(calls.len() >= 80, "{}", calls.len());
    let bob = caller.pinned("bob");
    for call in &calls {
        let is_refused = call.writes && credential == Credential::ReadOnly;
        let expect = async |client: &Client, call: &Call, code: Option<&str>| {
            let answer = call.make(client, &victims, &victims).await;
            assert!(!answer.body.to_string().contains(SECRET), "{call:?} {answer:?}");
            let allowed = match code {
                Some(code) => vec![code],
                None if call.by_id => vec!["not_found"],
                // It may make a record of its own, or find none.
                None => vec!["ok", "not_found"],
            };
            let is_allowed =
                allowed.contains(&&*answer.code) || (is_refused && answer.code == "forbidden");
            assert!(is_allowed, "{call:?} {answer:?}");
        };
        let unnamed = async |call: &Call| match credential {
            Credential::RequiringUser => expect(caller, call, Some("invalid")).await,
            Credential::Bobs => expect(caller, call, None).await,
            _ if call.by_id => {}
            _ => expect(caller, call, None).await,
        };
        unnamed(call).await;
        expect(&bob, call, None).await;
        for blank in ["", "null"] {
            expect(&caller.pinned(blank), call, Some("invalid")).await;
        }
        if credential == Credential::Bobs {
            expect(&caller.pinned("ada"), call, Some("forbidden")).await;
        }
        if call.takes("user_id") {
            expect(caller, &call.with("user_id", json!("bob")), None).await;
            expect(&bob, &call.with("user_id", json!("ada")), Some("forbidden")).await;
            let deletes = call.name().starts_with("delete_") || call.name() == "close_session";
            let is_absent =
                credential == Credential::Bobs || (credential == Credential::None && !deletes);
            for blank in
                [json!(""), json!(" "), Value::Null].map(|blank| call.with("user_id", blank))
            {
                match call.is_tool() && is_absent {
                    true => unnamed(&blank).await,
                    false => expect(caller, &blank, Some("invalid")).await,
                }
            }
            let code = (!call.is_tool()).then_some("invalid");
            expect(&bob, &call.with("user_id", Value::Null), code).await;
        }
        if call.takes("all_users") {
            let all = call.with("all_users", json!(true));
            expect(&bob, &all, Some("forbidden")).await;
            match credential {
                Credential::Bobs => expect(caller, &all, Some("forbidden")).await,
                Credential::RequiringUser => expect(caller, &all, Some("invalid")).await,
                _ => expect(caller, &all.with("user_id", json!("bob")), Some("invalid")).await,
            }
        }
    }
    assert_eq!(world.stored(&victims), before);
    assert_eq!(owner.doc("a.md").await.ok()["content"], SECRET);
}

async fn with_key(flags: &[&str], credential: Credential) {
    let keys = Keys::new();
    let (owner, caller) = (keys.add("acme", &["--user", "ada"]), keys.add("acme", flags));
    let world = World::with(&["--keys-file", &keys.path]);
    fails_closed(&world, &world.server.with(&owner), &world.server.with(&caller), credential).await;
}

#[tokio::test]
async fn with_no_authentication() {
    let world = World::with(&[]);
    fails_closed(&world, &world.server.pinned("ada"), &world.server, Credential::None).await;
}

#[tokio::test]
async fn with_a_tenant_wide_key() {
    with_key(&[], Credential::TenantWide).await;
}

#[tokio::test]
async fn with_a_read_only_key() {
    with_key(&["--read-only"], Credential::ReadOnly).await;
}

#[tokio::test]
async fn with_an_admins_key() {
    with_key(&["--admin"], Credential::Admin).await;
}

#[tokio::test]
async fn with_a_key_that_requires_a_user() {
    with_key(&["--require-user"], Credential::RequiringUser).await;
}

#[tokio::test]
async fn with_another_users_key() {
    with_key(&["--user", "bob"], Credential::Bobs).await;
}

#[tokio::test]
async fn with_access_tokens() {
    let (issuer, signer) = (Issuer::start().await, Signer::new("one"));
    issuer.publish(Some(json!([signer.jwk()])));
    for (claims, credential) in
        [(json!({"sub": "bob"}), Credential::Bobs), (json!({"scope": "admin"}), Credential::Admin)]
    {
        let world =
            World::with(&[&issuer.arguments()[..], &["--oidc-admin-scope", "admin"]].concat());
        let [owner, caller] = [json!({}), claims]
            .map(|claims| world.server.with(&signer.sign(&issuer.claims(claims))));
        fails_closed(&world, &owner, &caller, credential).await;
    }
}

/// Otherwise the tests above might pass only because nothing works.
#[tokio::test]
async fn a_name_an_id_or_all_users_reaches_a_users_records() {
    let keys = Keys::new();
    let (backend, strict) = (keys.add("acme", &[]), keys.add("acme", &["--require-user"]));
    let world = World::with(&["--keys-file", &keys.path]);
    let (backend, strict) = (world.server.with(&backend), world.server.with(&strict));
    let records = Records::make(&strict.pinned("ada"), None, SECRET).await;
    let (mut by_id, mut listings) = (0, 0);
    for call in Call::all(&strict).await {
        if call.writes || call.needs_admin() || call.extra.is_some() {
            continue;
        }
        let expected = call.make(&strict.pinned("ada"), &records, &records).await;
        assert_eq!(expected.code, "ok", "{call:?}");
        let shows = |answer: &crate::support::Answer| {
            answer.code == "ok" && answer.body.to_string().contains(SECRET)
        };
        if call.takes("user_id") {
            let named = call.with("user_id", json!("ada")).make(&strict, &records, &records).await;
            assert_eq!((&*named.code, shows(&named)), ("ok", shows(&expected)), "{call:?}");
        }
        let unnamed = call.make(&backend, &records, &records).await;
        if call.by_id {
            assert_eq!((&*unnamed.code, shows(&unnamed)), ("ok", shows(&expected)), "{call:?}");
            by_id += 1;
        } else if call.takes("all_users") {
            assert!(unnamed.body["hint"].to_string().contains("all_users"), "{call:?} {unnamed:?}");
            let all = call.with("all_users", json!(true)).make(&backend, &records, &records).await;
            assert!(
                all.body["hint"].is_null() && shows(&all) == shows(&expected),
                "{call:?} {all:?}"
            );
            let items = all.body["items"].as_array().filter(|_| !call.is_route("/v1/projects"));
            assert!(
                items
                    .is_none_or(|items| !items.is_empty()
                        && items.iter().all(|item| item["user_id"] == "ada")),
                "{call:?} {all:?}"
            );
            listings += 1;
        }
    }
    for (number, call) in Call::all(&strict).await.iter().enumerate() {
        if call.writes && call.extra.is_none() && !call.needs_admin() {
            let name = format!("u{number}");
            let own = Records::make(&strict.pinned(&name), None, "their own").await;
            let other = Records { session: own.repo.clone(), ..own.clone() };
            let answer = call.with("user_id", json!(name)).make(&strict, &own, &other).await;
            assert_eq!(answer.code, "ok", "{call:?} {answer:?}");
        }
    }
    assert!(by_id >= 20 && listings >= 12, "{by_id} {listings}");
    assert_eq!(strict.get("/metrics").await.status, 200);
    assert_eq!(strict.get("/v1/whoami").await.ok()["user_id"], Value::Null);
    assert_eq!(strict.pinned("ada").get("/v1/whoami").await.ok()["user_id"], "ada");
}

async fn a_listing_with_no_user_has_what_has_no_user_however_much_others_have(rig: Rig) {
    let server = rig.replica();
    let of_nobody = make_in(&server, "no user's").await;
    let ada = server.pinned("ada");
    ada.remember("ada's shared", json!({"shared": true})).await;
    for round in 0..3 {
        let make = (0..10).map(async |n| make_in(&ada, &format!("ada's own {round} {n}")).await);
        futures_util::future::join_all(make).await;
    }
    ada.create(json!({"project_id": "hers"})).await;
    ada.remember("in hers", json!({"project_id": "hers"})).await;

    let listed = async |path: &str, field: &str| {
        let page = server.get(&format!("/v1/{path}")).await.ok();
        assert!(page["next_cursor"].is_null() && page["hint"].is_null(), "{page}");
        each(&page["items"], field)
    };
    for filter in ["", "project_id=p"] {
        assert_eq!(
            listed(&format!("threads?limit=1&{filter}"), "thread_id").await,
            json!([of_nobody[0]])
        );
        assert_eq!(
            listed(&format!("sessions?limit=1&{filter}"), "session_id").await,
            json!([of_nobody[1]])
        );
    }
    assert_eq!(
        listed("memories?project_id=p&limit=2", "content").await,
        json!(["ada's shared", "no user's"])
    );
    let timeline = format!("memories/{}/timeline", of_nobody[2]);
    assert_eq!(listed(&timeline, "content").await, json!(["no user's", "ada's shared"]));
    assert_eq!(listed("projects", "project_id").await, json!(["p"]));
    assert_eq!(
        listed("threads?all_users&limit=100", "user_id").await.as_array().unwrap().len(),
        32
    );
    for query in [Value::Null, json!("own user's")] {
        let context = server
            .post("/v1/context", json!({"project_id": "p", "query": query}))
            .await
            .ok()["context"]
            .to_string();
        assert!(context.matches("no user's").count() == 3 && !context.contains("own"), "{context}");
    }
    let refusal = server.get("/v1/memories").await.error(400, "invalid");
    assert!(!refusal.to_string().contains("hers"), "{refusal}");
}

/// A thread, a session with a summary, and a memory, in the project `p`.
async fn make_in(server: &Client, text: &str) -> [String; 3] {
    let session = server.start(json!({"project_id": "p"})).await;
    server.send(Method::PUT, &session, "/summary", json!({"topics": [text]})).await.ok();
    let thread = server.create(json!({"project_id": "p", "turns": [user(text)]})).await;
    [thread, session, server.remember(text, json!({})).await]
}

#[tokio::test]
async fn every_users_docs_are_listed_page_by_page() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let owners = [Some("ada"), Some("bob"), None];
    for (owner, project, name) in owners
        .into_iter()
        .flat_map(|owner| [(owner, "p", "a"), (owner, "p", "b"), (owner, "q", "c")])
    {
        let client = owner.map_or((*server).clone(), |owner| server.pinned(owner));
        let doc = json!({"project_id": project, "folder": "docs", "content": "x"});
        Reply::of(client.request(Method::PUT, &format!("/v1/docs/{name}.md")).json(&doc))
            .await
            .ok();
    }
    let (mut found, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(after) = cursor {
        let page = server
            .get(&format!("/v1/docs?project_id=p&all_users&limit=1&cursor={after}"))
            .await
            .ok();
        found.push(
            format!("{} {}", page["items"][0]["user_id"], page["items"][0]["filename"])
                .replace('"', ""),
        );
        cursor = page["next_cursor"].as_str().map(String::from);
    }
    found.sort();
    assert_eq!(found, ["ada a.md", "ada b.md", "bob a.md", "bob b.md", "null a.md", "null b.md"]);
}

#[tokio::test]
async fn the_header_confines_an_admin_and_mcp_takes_no_query() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let (ada, bob) = (server.pinned("ada"), server.pinned("bob"));
    let [hers, his] = [ada.create(json!({})).await, bob.create(json!({})).await];
    let export = ada.get("/v1/export").await.text;
    assert!(export.contains(&hers) && !export.contains(&his));
    assert!(server.get("/v1/export").await.text.contains(&his));
    bob.post("/v1/import", &export).await.error(403, "forbidden");
    let erase = |client: &Client| Reply::of(client.request(Method::DELETE, "/v1/users/ada"));
    erase(&bob).await.error(403, "forbidden");
    assert_eq!(erase(&ada).await.ok()["threads"], 1);

    Reply::of(ada.request(Method::GET, "/v1/threads").header("X-User-Id", "bob"))
        .await
        .invalid("X-User-Id");
    server.pinned(&"x".repeat(1_025)).list("").await.invalid("X-User-Id");
    for path in ["/mcp?user_id=ada", "/mcp/threads?x"] {
        server.post(path, "{}").await.error(400, "invalid");
    }
}
