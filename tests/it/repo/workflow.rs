//! From an analysis to its close.

use serde_json::{Value, json};

use crate::support::{
    Backend, Client, Reply, Repo, Rig, Workshop, each, eventually, on_all_objects,
};

on_all_objects!(
    a_replica_without_the_checkout_serves_the_session_and_close_publishes,
    the_eleventh_evicts_the_least_recently_used_and_its_docs_stay
);

async fn a_replica_without_the_checkout_serves_the_session_and_close_publishes(shop: Workshop) {
    let repo = Repo::shop();
    repo.write("docs/old.md", "Written by hand.\n");
    let (near, far) = (shop.replica_with(&repo.flags()), shop.replica());
    let here = near.analyze(json!({})).await;
    let (there, head) = (here.on(&far), repo.git("rev-parse HEAD"));
    assert_eq!(
        json!([here.reply["repo_name"], here.reply["analyzed_commit"], here.reply["changes"]]),
        json!(["shop", head, null])
    );
    let mirror = format!(".threadkeep/sessions/{}", here.id);
    assert_eq!(
        here.reply["files"]["leaf_nodes"],
        json!(repo.path.join(&mirror).join("leaf_nodes.json"))
    );
    assert_eq!(repo.read(&format!("{mirror}/languages.json")), "{\n  \"python\": 4\n}\n");
    assert_eq!(
        there.json("component_index.json").await[1],
        json!({"id": "cart.py::Cart.total", "type": "method", "file": "cart.py"})
    );
    assert_eq!(
        there.json("dependencies.json").await,
        json!({"cart.py::Cart.total": ["tax.py::Tax"]})
    );
    assert_eq!(repo.git("status --porcelain"), "?? docs/");
    assert_eq!(far.session(&here.id, "").await.ok()["output_dir"], json!(repo.path.join("docs")));

    let read = there
        .call(
            "read_code_components",
            json!({"component_ids": ["tax.py::Tax", "no::pe", "tax.py::Tax"]}),
        )
        .await;
    let name = read["files"].as_object().unwrap().keys().next().unwrap();
    assert_eq!(
        json!([read["written"], read["not_found"], read["components"][0]["docstring"]]),
        json!([1, ["no::pe"], "Rates by country."])
    );
    let source = format!("// Component: tax.py::Tax\n// Language: python\n{}", repo.read("tax.py"));
    assert_eq!(near.download(&here.id, &format!("sources/{name}")).await, source.as_bytes());

    let tree = json!({"z": {"children": {"tax": {"components": ["tax.py::Tax", "gone::X"]}, "cart": {}}}, "a": {"components": []}});
    assert_eq!(there.refusal("get_processing_order", json!({})).await, "not_found -");
    assert_eq!(
        there.call("save_module_tree", json!({"module_tree": tree})).await["unknown_ids"],
        json!(["gone::X"])
    );
    let order = here.call("get_processing_order", json!({})).await["items"].take();
    assert_eq!(each(&order, "path"), json!([["z", "tax"], ["z", "cart"], ["z"], ["a"]]));
    assert_eq!(
        order[2],
        json!({"module": "z", "path": ["z"], "is_leaf": false, "children": ["tax", "cart"], "components": []})
    );
    assert_eq!(order, here.json("processing_order.json").await);

    here.write("tax", "one\n").await;
    assert_eq!(repo.read("docs/tax.md"), "one\n");
    there.replace("tax", "one", "two").await;
    here.replace("tax.md", "two", "three").await;
    there.replace("old", "hand", "both").await;
    there.write("api/cart.md", "cart\n").await;
    assert!(!repo.has("docs/api"));
    assert_eq!(here.close().await, json!({"baseline_stored": true, "left_alone": []}));
    assert_eq!(
        ["tax.md", "old.md", "api/cart.md"].map(|name| repo.read(&format!("docs/{name}"))),
        ["three\n", "Written by both.\n", "cart\n"]
    );
    assert_eq!(serde_json::from_str::<Value>(&repo.read("docs/module_tree.json")).unwrap(), tree);
    assert!(!repo.has(".threadkeep"));
    assert_eq!(
        there.refusal("write_doc_file", json!({"filename": "late", "content": ""})).await,
        "not_found session_id"
    );

    shop.run_jobs().await;
    // Five docs and the code.
    eventually("only what is in use is left", async || {
        let objects = shop.contents();
        objects.len() == 6 && objects.iter().all(|path| path.starts_with("default/docs/"))
    })
    .await;
}

async fn the_eleventh_evicts_the_least_recently_used_and_its_docs_stay(shop: Workshop) {
    let repo = Repo::shop();
    let servers = [shop.replica_with(&repo.flags()), shop.replica_with(&repo.flags())];
    let (plain, mut visits) = (servers[0].start(json!({})).await, Vec::new());
    let others = servers[0].analyze(json!({"user_id": "ada"})).await;
    for number in 0..10 {
        visits.push(servers[number % 2].analyze(json!({})).await);
        if number == 1 {
            visits[1].write("kept", "It stays.").await;
            visits[0].json("summary.json").await;
        }
    }
    assert!(shop.contents().iter().any(|path| path.contains(&visits[1].id)));
    visits.push(servers[0].analyze(json!({})).await);
    for id in visits.iter().map(|visit| &visit.id).chain([&plain, &others.id]) {
        assert_eq!(
            servers[1].status(id).await,
            if *id == visits[1].id { "evicted" } else { "active" }
        );
    }
    assert!(!repo.has(&format!(".threadkeep/sessions/{}", visits[1].id)));
    eventually("its workspace is gone", async || {
        !shop.contents().iter().any(|path| path.contains(&visits[1].id))
    })
    .await;
    assert_eq!(servers[1].doc("kept.md").await.ok()["content"], "It stays.");
    assert_eq!(repo.read("docs/kept.md"), "It stays.");
    assert!(!repo.has("docs/metadata.json"));
}

#[tokio::test]
async fn ended_sessions_take_no_place_under_the_cap() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica_with(&["--max-repo-sessions", "2"]);
    let (first, second) =
        (server.upload_analysis("", "a").await, server.upload_analysis("", "b").await);
    second.close().await;
    server.upload_analysis("", "c").await;
    assert_eq!(server.status(&first.id).await, "active");
    server.upload_analysis("", "d").await;
    assert_eq!(server.status(&first.id).await, "evicted");
}

#[tokio::test]
async fn expiry_removes_the_mirror_even_after_a_restart_and_stores_no_baseline() {
    let (rig, repo) = (Rig::new(Backend::Embedded), Repo::shop());
    let flags = ["--repo-root", repo.path.to_str().unwrap(), "--session-ttl", "3s"];
    let mut server = rig.replica_with(&flags);
    server.analyze(json!({"repo_path": "."})).await.write("a", "text").await;
    server.kill();
    assert!(repo.has(".threadkeep"));
    let _server = rig.replica_with(&flags);
    eventually("the mirror is gone", async || !repo.has(".threadkeep")).await;
    assert!(repo.has("docs/a.md") && !repo.has("docs/metadata.json"));
}

#[tokio::test]
async fn a_repeated_analysis_gives_the_same_session() {
    let (rig, repo) = (Rig::new(Backend::Embedded), Repo::shop());
    let server = rig.replica_with(&repo.flags());
    let first = server.analyze(json!({"idempotency_key": "k"})).await;
    first.write("a", "text").await;
    let again = server.analyze(json!({"idempotency_key": "k"})).await;
    assert_eq!(again.reply, first.reply);
    assert_eq!(again.close().await["baseline_stored"], true);
}

#[tokio::test]
async fn replies_stay_short_and_a_component_is_read_without_the_others() {
    let (shop, repo) = (
        Workshop::redis_and_folder(),
        Repo::new(&[("docs/metadata.json", r#"{"generation_info":{"commit_id":"gone"}}"#)]),
    );
    let ids: Vec<_> =
        (0..900).map(|n| format!("a_folder_with_a_long_name/file_{n}.py::C{n}")).collect();
    ids.iter()
        .map(|id| id.split_once("::").unwrap())
        .for_each(|(file, name)| repo.write(file, format!("class {name}: pass\n")));
    repo.write("zz.py", format!("class Big:\n{}", "    x = 'some words here'\n".repeat(9_000)));
    let server = shop.replica_with(&repo.flags());
    let visit = server.analyze(json!({})).await;
    assert!(visit.reply["hint"].as_str().unwrap().contains("cut short"));
    assert_eq!(visit.json("changes.json").await["changed_files"].as_array().unwrap().len(), 901);
    let big = visit.call("read_code_components", json!({"component_ids": ["zz.py::Big"]})).await;
    assert!(big["components"] == json!([]) && big["hint"].is_string());
    assert_eq!(
        visit.call("read_code_components", json!({"component_ids": ids[..300]})).await["written"],
        300
    );

    let tree: Value =
        (0..300).map(|n| (format!("m{n}"), json!({"components": ids[3 * n..][..3]}))).collect();
    assert_eq!(
        visit.call("save_module_tree", json!({"module_tree": tree})).await["unknown_ids"],
        json!([])
    );
    let (mut modules, mut cursor) = (Vec::new(), Value::Null);
    while modules.is_empty() || !cursor.is_null() {
        let page = visit.call("get_processing_order", json!({"cursor": cursor})).await;
        modules.extend(each(&page["items"], "module").as_array().unwrap().clone());
        cursor = page["next_cursor"].clone();
    }
    assert_eq!(modules, Vec::from_iter((0..300).map(|n| json!(format!("m{n}")))));

    let lines = shop
        .root()
        .join(shop.contents().iter().find(|path| path.ends_with("components.jsonl")).unwrap());
    let text = std::fs::read_to_string(&lines).unwrap();
    let blanked =
        |line: &str| if line.contains("::C899\"") { line.into() } else { "?".repeat(line.len()) };
    std::fs::write(&lines, text.split_inclusive('\n').map(blanked).collect::<String>()).unwrap();
    assert_eq!(
        visit.call("read_code_components", json!({"component_ids": [ids[899]]})).await["written"],
        1
    );
    assert_eq!(
        visit.refusal("read_code_components", json!({"component_ids": [ids[1]]})).await,
        "damaged -"
    );
}

async fn listed(server: &Client, path: &str, what: &str) -> String {
    let request = server.rpc_request(&format!("{what}/list"), "{}").build().unwrap();
    let request = server
        .request(reqwest::Method::POST, path)
        .headers(request.headers().clone())
        .body(request.body().unwrap().as_bytes().unwrap().to_vec());
    serde_json::from_value::<Vec<String>>(each(
        &Reply::of(request).await.ok()["result"][what],
        "name",
    ))
    .unwrap()
    .join(" ")
}

#[tokio::test]
async fn the_toolset_is_whole_on_its_own_and_listed_as_far_as_it_can_be_served() {
    let (repo, embedded, redis) =
        (Repo::shop(), Rig::new(Backend::Embedded), Rig::new(Backend::Redis));
    let (rooted, rootless, bare) = (
        embedded.replica_with(&repo.flags()),
        embedded.replica(),
        redis.replica_with(&repo.flags()),
    );
    let all = "close_session read_artifact analyze_repo read_code_components write_doc_file read_doc_file edit_doc_file save_module_tree get_processing_order";
    assert_eq!(listed(&rooted, "/mcp/docs", "tools").await, all);
    assert_eq!(listed(&rootless, "/mcp/docs", "tools").await, all);
    for (server, is_remote) in [(&rooted, false), (&rootless, true)] {
        assert_eq!(
            server.rpc("tools/list", "{}").await.text.contains("`threadkeep analyze PATH"),
            is_remote
        );
    }
    assert_eq!(listed(&bare, "/mcp/docs", "tools").await, "");
    for (server, remedy) in [(&rootless, "threadkeep analyze"), (&bare, "--objects-url")] {
        let refusal = server.tool("analyze_repo", json!({"repo_path": "shop"})).await;
        assert!(refusal["error"]["message"].as_str().unwrap().contains(remedy), "{refusal}");
    }
    assert_eq!(
        listed(&rootless, "/mcp", "prompts").await,
        "document_repository cluster_modules write_module_page write_overview"
    );
    assert_eq!(listed(&rootless, "/mcp/threads", "prompts").await, "");
    let get = async |arguments| {
        rootless
            .rpc("prompts/get", json!({"name": "write_module_page", "arguments": arguments}))
            .await
            .json()
    };
    let prompt = get(json!({"module": "a\n# b"})).await;
    assert!(
        prompt["result"]["messages"][0]["content"]["text"]
            .as_str()
            .unwrap()
            .ends_with("\nmodule: \"a\\n# b\"")
    );
    assert_eq!(get(json!({"modul": "a"})).await["error"]["code"], -32_602);
    let plain = rootless.visit(json!({"session_id": rootless.start(json!({})).await}));
    assert_eq!(plain.refusal("get_processing_order", json!({})).await, "invalid session_id");
}
