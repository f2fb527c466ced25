//! `threadkeep analyze` and `docs pull`, against a server that has no checkout.

use serde_json::{Value, json};

use crate::support::{Backend, Client, Keys, Outcome, Repo, Rig, Visit, Workshop, binary};

struct Laptop<'a> {
    repo: &'a Repo,
    server: Client,
    token: &'a str,
}

impl Laptop<'_> {
    fn run(&self, words: &str) -> Outcome {
        Outcome::of(
            binary()
                .args(words.split(' '))
                .args(["--server", &self.server.base, "--token", self.token])
                .current_dir(&self.repo.path),
        )
    }

    fn analyze(&self) -> Visit {
        self.server.visit(serde_json::from_str(&self.run("analyze . --json").success()).unwrap())
    }
}

#[tokio::test]
async fn docs_are_written_in_a_cluster_and_pulled_into_the_checkout() {
    let (shop, repo, keys) = (Workshop::redis_and_folder(), Repo::shop(), Keys::new());
    let (token, stranger) =
        (keys.add("acme", &["--user", "ada"]), keys.add("acme", &["--user", "u2"]));
    let (a, b) = (
        shop.replica_with(&["--keys-file", &keys.path]),
        shop.replica_with(&["--keys-file", &keys.path]),
    );
    repo.git("remote add origin git@example.com:acme/shop.git");
    repo.git("remote set-url --add origin git@example.org:mirror/shop.git");
    repo.write("docs/old.md", "by hand\n");
    repo.write("docs/metadata.json", r#"{"mine": 1}"#);
    let (laptop, first) =
        (Laptop { repo: &repo, server: a.with(&token), token: &token }, repo.commit());
    let visit = laptop.analyze().on(&b.with(&token));
    assert_eq!(
        [&visit.reply["project_id"], &visit.reply["docs_folder"]],
        ["example.com/acme/shop", "example.com/acme/shop/docs"]
    );
    assert_eq!(
        visit.call("read_code_components", json!({"component_ids": ["tax.py::Tax"]})).await["written"],
        1
    );
    visit
        .call("save_module_tree", json!({"module_tree": {"tax": {"components": ["tax.py::Tax"]}}}))
        .await;
    visit.write("tax", "one\n").await;
    visit.replace("old", "hand", "both").await;
    repo.write("tax.py", "class Tax: pass\n");
    repo.commit();
    assert!(visit.close().await["hint"].as_str().unwrap().contains("docs pull"));
    assert_eq!(repo.git("status --porcelain"), "");
    assert!(
        Laptop { token: &stranger, server: a.with(&stranger), ..laptop }
            .run("docs pull")
            .refusal()
            .contains("no docs of yours")
    );

    // The baseline and the edits count before they are pulled.
    let visit = laptop.analyze();
    assert_eq!(
        [&visit.reply["changes"]["baseline_commit"], &visit.reply["changes"]["affected_modules"]],
        [&json!(first), &json!(["tax"])]
    );
    assert_eq!(laptop.run("docs pull").success().lines().count(), 4);
    assert_eq!([repo.read("docs/tax.md"), repo.read("docs/old.md")], ["one\n", "by both\n"]);
    assert_eq!(serde_json::from_str::<Value>(&repo.read("docs/metadata.json")).unwrap()["mine"], 1);
    assert_eq!(laptop.run("docs pull").success(), "");

    // A change after a pull is the newer one. A change on both sides loses neither.
    repo.write("docs/tax.md", "mine\n");
    let visit = laptop.analyze();
    visit.replace("tax", "mine", "theirs").await;
    repo.write("docs/tax.md", "mine again\n");
    assert!(laptop.run("docs pull").refusal().contains("left alone: tax.md"));
    assert!(laptop.run("analyze").stderr.contains("tax.md has changed both"));
    laptop.run("docs pull --output-dir elsewhere").success();
    assert_eq!(
        [repo.read("docs/tax.md"), repo.read("elsewhere/tax.md")],
        ["mine again\n", "theirs\n"]
    );
    laptop.run("docs pull --force").success();
    assert_eq!(repo.read("docs/tax.md"), "theirs\n");

    std::fs::remove_dir_all(repo.path.join("docs")).unwrap();
    let id = laptop.run("analyze --fresh --exclude web").success();
    let visit = laptop.server.visit(json!({"session_id": id.trim()}));
    assert_eq!(visit.json("leaf_nodes.json").await, json!(["cart.py::Cart", "tax.py::Tax"]));
    visit.write("tax", "afresh\n").await;
}

#[tokio::test]
async fn two_output_folders_of_one_project_stay_apart_on_a_local_store() {
    let (rig, repo) = (Rig::new(Backend::Embedded), Repo::shop());
    let server = rig.replica();
    let run = |words: &str| {
        Outcome::of(binary().args(words.split(' ')).args(rig.arguments()).current_dir(&repo.path))
    };
    for folder in [".", "web"] {
        let id = run(&format!("analyze {folder}")).success();
        server.visit(json!({"session_id": id.trim()})).write("overview", folder).await;
    }
    for folder in [".", "web"] {
        run(&format!("docs pull {folder}")).success();
        assert_eq!(repo.read(&format!("{folder}/docs/overview.md")), folder);
    }
    repo.write("api/a.py", "");
    assert!(run("docs pull api").refusal().contains("--from: shop/docs, shop/web/docs"));
    run("docs pull -o other --from shop/web/docs").success();
    run("docs pull -o beside").success();
    assert_eq!([repo.read("other/overview.md"), repo.read("beside/overview.md")], ["web", "."]);
    for (words, said) in [
        ("analyze nowhere", "nowhere"),
        ("analyze cart.py", "PATH is no folder"),
        ("analyze --include {", "--include has"),
        ("analyze -o .", "--output-dir must"),
    ] {
        assert!(run(words).refusal().contains(said), "{words}");
    }
}

#[tokio::test]
async fn a_clone_replaces_only_what_it_has_had_or_git_has() {
    let (rig, first, second) = (Rig::new(Backend::Embedded), Repo::shop(), Repo::new(&[]));
    let server = rig.replica();
    let [a, b] =
        [&first, &second].map(|repo| Laptop { repo, server: (*server).clone(), token: "none" });
    let stored = async |name| server.doc(name).await.ok()["content"].take();
    first.write("docs/a.md", "v1\n");
    first.commit();
    second.git(&format!("clone -q {} .", first.path.display()));
    let visit = a.analyze();
    visit.replace("a", "v1", "v2").await;
    visit.write("other", "kept\n").await;
    a.run("docs pull").success();

    assert!(b.run("analyze").stderr.contains("older or missing here: a.md, other.md"));
    second.write("docs/a.md", "v1, and more\n");
    assert!(b.run("analyze").stderr.contains("a.md has changed both"));
    assert_eq!(stored("a.md").await, "v2\n");

    first.commit();
    second.git("checkout -q docs");
    second.git("pull -q");
    second.write("docs/a.md", "v3\n");
    assert!(!b.run("analyze").stderr.contains("warning"));
    assert_eq!(stored("a.md").await, "v3\n");

    first.write("docs/a.md", "v4\n");
    assert!(a.run("analyze").stderr.contains("a.md has changed both"));
    visit.write("unpulled", "kept\n").await;
    a.run("analyze --force").success();
    assert_eq!([stored("a.md").await, stored("unpulled.md").await], ["v4\n", "kept\n"]);

    // A revert and a rename are followed. What git does not have is never deleted unasked.
    a.run("docs pull").success();
    first.git("checkout -q docs/a.md");
    first.git("mv docs/other.md docs/moved.md");
    first.write("docs/unpulled.md", "not in git\n");
    a.analyze().close().await;
    std::fs::remove_file(first.path.join("docs/unpulled.md")).unwrap();
    assert!(a.run("analyze").stderr.contains("missing here: unpulled.md."));
    assert_eq!([stored("a.md").await, stored("moved.md").await], ["v2\n", "kept\n"]);
    assert_eq!(server.doc("other.md").await.status, 404);
}
