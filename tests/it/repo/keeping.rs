//! What outlasts a session: searchable code and docs, and how they move and end.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    Backend, Client, Model, Reply, Repo, Rig, Workshop, analysis, each, eventually, on_all_objects,
};

on_all_objects!(code_is_found_on_any_replica_until_the_next_analysis_replaces_it);

async fn found(server: &Client, query: &str, mut more: Value) -> Value {
    more["project_id"] = json!("shop");
    each(&server.search(query, more).await.ok()["items"], "id")
}

async fn delete(server: &Client, query: &str) -> Reply {
    Reply::of(server.request(Method::DELETE, &format!("/v1/docs?{query}"))).await
}

async fn code_is_found_on_any_replica_until_the_next_analysis_replaces_it(shop: Workshop) {
    let repo = Repo::shop();
    let (a, b) = (shop.replica_with(&repo.flags()), shop.replica());
    let visit = a.analyze(json!({})).await;
    visit.close().await;
    let memory = a.remember("Rates change by country.", json!({"project_id": "shop"})).await;
    let hit =
        b.search("rates", json!({"project_id": "shop", "kinds": ["code"]})).await.ok()["items"][0]
            .take();
    assert_eq!(
        json!([hit["kind"], hit["id"], hit["start_line"]]),
        json!(["code", "tax.py::Tax", 1])
    );
    assert_eq!(found(&b, "tax", json!({})).await[0], "tax.py::Tax");
    assert_eq!(found(&b, "country", json!({"kinds": ["memory"]})).await, json!([memory]));
    assert_eq!(found(&b, "app", json!({"session_id": visit.id})).await, json!(["web/app.py::App"]));
    assert_eq!(found(&b, "app", json!({"user_id": "ada"})).await, json!([]));

    repo.write("web/app.py", "\n\ndef serveHttpRequest(): pass\n");
    a.analyze(json!({})).await;
    a.analyze(json!({"user_id": "ada"})).await;
    for more in [json!({}), json!({"user_id": "ada"})] {
        assert_eq!(found(&b, "app request", more).await, json!(["web/app.py::serveHttpRequest"]));
    }
    for query in ["project_id=shop", "project_id=shop&user_id=ada"] {
        delete(&a, query).await.ok();
    }
    assert_eq!(found(&b, "app tax", json!({})).await, json!([]));
    shop.run_jobs().await;
    eventually("its objects are gone", async || {
        !shop.contents().iter().any(|path| path.contains("/docs/"))
    })
    .await;
}

#[tokio::test]
async fn code_is_embedded_once_while_it_stays_the_same() {
    let (shop, model) = (Workshop::redis_and_folder(), Model::start());
    let repo =
        Repo::new(&[("a.py", "def drive(): ' car car car '\ndef heal(): ' doctor doctor '\n")]);
    let flags =
        [&repo.flags()[..], &["--embeddings", &model.url, "--embeddings-model", "m"]].concat();
    let (a, b) = (shop.replica_with(&flags), shop.replica_with(&flags));
    a.analyze(json!({"project_id": "p"})).await;
    assert_eq!(b.settled("automobile", "hybrid").await[0]["id"], "a.py::drive");
    repo.write("a.py", repo.read("a.py").replace("doctor", "cat"));
    a.analyze(json!({"project_id": "p"})).await;
    assert_eq!(b.settled("feline", "hybrid").await[0]["id"], "a.py::heal");
    assert_eq!(model.count("m", "a.py::drive\ndef drive(): ' car car car '"), 1);
}

#[tokio::test]
async fn docs_are_listed_and_deleted_by_page_and_by_folder() {
    let shop = Workshop::redis_and_folder();
    let server = shop.replica();
    for (folder, name) in [("a", "b/c.md"), ("a", "b.md"), ("a b", "c.md"), ("ab", "会.md")] {
        let body = json!({"project_id": "p", "folder": folder, "content": name});
        assert_eq!(
            Reply::of(server.request(Method::PUT, &format!("/v1/docs/{name}")).json(&body))
                .await
                .ok()["verdict"],
            "stored"
        );
    }
    let list = async |query: &str| server.get(&format!("/v1/docs?project_id=p&{query}")).await.ok();
    let first = list("limit=3").await;
    assert_eq!(each(&first["items"], "filename"), json!(["b.md", "b/c.md", "c.md"]));
    assert_eq!(
        each(
            &list(&format!("cursor={}", first["next_cursor"].as_str().unwrap())).await["items"],
            "filename"
        ),
        json!(["会.md"])
    );
    for (query, field) in [
        ("", "project_id"),
        ("project_id=p&folder=", "folder"),
        ("project_id=p&folder=a&filename=", "filename"),
        ("project_id=p&filename=b.md", "folder"),
    ] {
        delete(&server, query).await.invalid(field);
    }
    for (query, count) in [
        ("folder=a&filename=b.md", 1),
        ("folder=a&idempotency_key=k", 1),
        ("folder=a&idempotency_key=k", 1),
        ("folder=a", 0),
        ("", 2),
    ] {
        assert_eq!(
            delete(&server, &format!("project_id=p&{query}")).await.ok()["docs"],
            count,
            "{query}"
        );
    }
    shop.run_jobs().await;
    assert_eq!((shop.rig.key_count(), shop.contents()), (0, vec![]));
}

#[tokio::test]
async fn docs_and_live_sessions_move_by_export_and_go_with_their_user() {
    let (old, new) = (Workshop::embedded(), Workshop::redis_and_folder());
    let (from, to) = (old.replica(), new.replica());
    let (gone, stays) = (
        from.upload_analysis("user_id=u1", "first").await,
        from.upload_analysis("user_id=u10", "second").await,
    );
    for visit in [&gone, &stays] {
        visit.write("a", "one").await;
        visit.replace("a", "one", "two \u{1}").await;
    }
    assert_eq!(from.get("/v1/export?user_id=u1").await.text.matches("{\"doc\":").count(), 1);
    assert_eq!(from.get("/v1/export?project_id=other").await.text.matches("{\"doc\":").count(), 0);
    let export = from.get("/v1/export").await.text;
    for (docs, present) in [(2, 0), (0, 4)] {
        let imported = to.post("/v1/import", &export).await.ok();
        assert_eq!([&imported["docs"], &imported["present"]], [docs, present]);
    }
    assert_eq!(to.get("/v1/export").await.text, export);
    assert_eq!(stays.on(&to).replace("a", "two", "three").await["snippet"], "1\tthree \u{1}\n");
    to.upload_analysis("user_id=u1", "first").await;
    assert_eq!(found(&to, "first", json!({})).await, json!(["a.py::A"]));

    assert_eq!(Reply::of(to.request(Method::DELETE, "/v1/users/u1")).await.ok()["docs"], 1);
    assert_eq!(found(&to, "first", json!({})).await, json!([]));
    let count = async |user| {
        to.get(&format!("/v1/docs?project_id=shop&user_id={user}")).await.ok()["items"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!((count("u1").await, count("u10").await), (0, 1));
    new.run_jobs().await;
    assert_eq!(new.contents().iter().filter(|path| path.contains("/docs/")).count(), 1);
}

#[tokio::test]
async fn a_broken_upload_is_refused_and_leaves_no_live_session() {
    let rig = Rig::new(Backend::Embedded);
    let (server, whole) = (rig.replica(), analysis("class A: pass"));
    let (heading, class) = whole.split_once('\n').unwrap();
    for body in [
        String::new(),
        class.into(),
        heading.into(),
        whole[..whole.len() - 9].into(),
        whole.replace("analysis\":1", "analysis\":2"),
        whole.replace("a.py::A", "b.py::A"),
        whole.replace("python", "py\\nthon"),
        whole.replace("components\":1", "components\":2") + class,
    ] {
        server.post("/v1/analyses", body).await.invalid("analysis");
    }
    assert_eq!(server.get("/v1/sessions?all_users&status=active").await.ok()["items"], json!([]));
    assert_eq!(found(&server, "class", json!({})).await, json!([]));
    server.post("/v1/analyses?idempotency_key=k", heading).await.invalid("analysis");
    server
        .post(
            "/v1/analyses?idempotency_key=k",
            format!("\u{feff}{}", whole.replace('\n', "\r\n\r\n")),
        )
        .await
        .ok();
}
