//! The server touches nothing outside its root, and runs nothing that a repository names.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Backend, Keys, Repo, Rig, each};

fn names(repo: &Repo) -> Vec<String> {
    let mut names: Vec<_> = std::fs::read_dir(&repo.path)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[tokio::test]
async fn no_path_and_no_link_leads_out_of_the_root() {
    let (rig, repo, outside) = (
        Rig::new(Backend::Embedded),
        Repo::shop(),
        Repo::new(&[
            ("secret.py", "class Secret: pass"),
            ("secret.md", "secret"),
            ("rules", "*.py"),
        ]),
    );
    repo.link("out", &outside.path);
    repo.link("secret.py", outside.path.join("secret.py"));
    repo.link(".gitignore", outside.path.join("rules"));
    repo.link(".threadkeep", &outside.path);
    repo.link("dangling", outside.path.join("made"));
    let server = rig.replica_with(&repo.flags());
    let refusal =
        async |arguments: Value| server.tool("analyze_repo", arguments).await["error"].take();
    let beside = format!("../{}/shop", outside.root.path().file_name().unwrap().display());
    let first = refusal(json!({"repo_path": outside.path})).await;
    assert_eq!([&first["code"], &first["field"]], ["forbidden", "repo_path"]);
    for path in [
        "..",
        "/",
        &beside,
        "shop/out",
        "shop/out/nothing",
        "/no/such/folder",
        &format!("{}-sibling", repo.root.path().display()),
    ] {
        assert_eq!(refusal(json!({"repo_path": path})).await, first, "{path}");
    }
    for path in ["nothing", "shop/cart.py", "shop\0"] {
        assert_eq!(refusal(json!({"repo_path": path})).await["code"], "invalid", "{path}");
    }
    for folder in [
        "out",
        "out/docs",
        "../..",
        outside.path.to_str().unwrap(),
        ".",
        "..",
        ".git/hooks",
        "cart.py",
    ] {
        assert_eq!(
            refusal(json!({"repo_path": "shop", "output_dir": folder})).await["field"],
            "output_dir",
            "{folder}"
        );
    }

    let visit = server.analyze(json!({"repo_path": repo.path.join("web/..")})).await;
    assert_eq!(
        each(&visit.json("component_index.json").await, "file"),
        json!(["cart.py", "cart.py", "tax.py", "web/app.py"])
    );
    assert!(visit.reply["files"]["summary"].as_str().unwrap().starts_with("threadkeep://"));
    visit.write(repo.path.join("docs/a").to_str().unwrap(), "text").await;
    repo.link("docs/out", &outside.path);
    repo.link("docs/up", "..");
    repo.link("docs/secret.md", outside.path.join("secret.md"));
    repo.link("docs/dangling.md", outside.path.join("made.md"));
    for name in [
        "../a",
        "b/../../a",
        "/a",
        "out/a",
        "up/a",
        "secret",
        "dangling",
        ".claude/a",
        "b\\a",
        "a\nb",
        "b//a",
        ".",
        &"x".repeat(300),
    ] {
        assert_eq!(
            visit.refusal("write_doc_file", json!({"filename": name, "content": "x"})).await,
            "invalid filename",
            "{name}"
        );
        assert_eq!(
            visit.refusal("read_doc_file", json!({"filename": name})).await,
            "invalid filename",
            "{name}"
        );
    }

    // The output folder may become a link after the analysis.
    std::fs::remove_dir_all(repo.path.join("docs")).unwrap();
    repo.link("docs", &outside.path);
    assert_eq!(visit.write("b", "text").await["path"], Value::Null);
    visit.close().await;
    let dangling =
        server.tool("analyze_repo", json!({"repo_path": "shop", "output_dir": "dangling"})).await;
    if dangling["error"].is_null() {
        server
            .visit(dangling)
            .refusal("write_doc_file", json!({"filename": "a", "content": "x"}))
            .await;
    }
    assert_eq!(names(&outside), ["rules", "secret.md", "secret.py"]);
}

#[tokio::test]
async fn an_uploaded_analysis_never_reaches_the_servers_disk() {
    let (rig, repo) = (Rig::new(Backend::Embedded), Repo::shop());
    let server = rig.replica_with(&repo.flags());
    let lines =
        crate::support::analysis("").replace("\"/shop", &format!("\"{}", repo.path.display()));
    let visit = server.visit(server.post("/v1/analyses", lines).await.ok());
    visit.write("a", "text").await;
    visit.close().await;
    assert_eq!(repo.git("status --porcelain"), "");
}

#[tokio::test]
async fn git_folders_that_lead_elsewhere_are_not_read() {
    let (rig, repo, outside) = (Rig::new(Backend::Embedded), Repo::shop(), Repo::shop());
    let server = rig.replica_with(&repo.flags());
    let (own, theirs) = (repo.path.join(".git"), outside.path.join(".git"));
    let commit = async || server.analyze(json!({})).await.reply["analyzed_commit"].take();
    assert!(commit().await.is_string());
    repo.write(".git/objects/info/alternates", theirs.join("objects").to_str().unwrap());
    assert_eq!(commit().await, Value::Null);
    std::fs::remove_dir_all(own.join("objects")).unwrap();
    repo.link(".git/objects", theirs.join("objects"));
    repo.write(".git/HEAD", outside.git("rev-parse HEAD"));
    assert_eq!(commit().await, Value::Null);
    std::fs::remove_dir_all(&own).unwrap();
    repo.link(".git", &theirs);
    assert_eq!(commit().await, Value::Null);
    std::fs::remove_file(&own).unwrap();
    repo.write(".git", format!("gitdir: {}\n", theirs.display()));
    assert_eq!(commit().await, Value::Null);
}

#[tokio::test]
async fn nothing_that_a_repository_configures_is_run() {
    let (rig, repo) = (Rig::new(Backend::Embedded), Repo::shop());
    let (script, trace) = (repo.root.path().join("script"), repo.root.path().join("ran"));
    std::fs::write(&script, format!("#!/bin/sh\ntouch {}\n", trace.display())).unwrap();
    std::fs::set_permissions(&script, std::fs::Permissions::from_mode(0o755)).unwrap();
    repo.write(
        "docs/metadata.json",
        json!({"generation_info": {"commit_id": repo.git("rev-parse HEAD")}}).to_string(),
    );
    repo.write(".gitattributes", "* filter=f diff=f\n");
    repo.write("tax.py", "changed = 1\n");
    for key in
        ["core.fsmonitor", "filter.f.clean", "diff.f.textconv", "diff.external", "core.pager"]
    {
        repo.git(&format!("config {key} {}", script.display()));
    }
    let server = rig.replica_with(&repo.flags());
    let visit = server.analyze(json!({})).await;
    assert_eq!(visit.reply["changes"]["changed_files"], json!(["tax.py"]));
    visit.write("a", "text").await;
    visit.close().await;
    assert!(!trace.exists());
    repo.git("status");
    assert!(trace.exists());
}

#[tokio::test]
async fn with_authentication_a_tenant_reaches_only_the_subfolder_of_its_name() {
    let (rig, keys, root) =
        (Rig::new(Backend::Embedded), Keys::new(), tempfile::tempdir().unwrap());
    for tenant in ["acme", "globex"] {
        std::fs::create_dir_all(root.path().join(tenant).join("app")).unwrap();
        std::fs::write(root.path().join(tenant).join("app/a.py"), format!("class {tenant}: pass"))
            .unwrap();
    }
    let theirs = root.path().join("globex/app");
    std::os::unix::fs::symlink(&theirs, root.path().join("acme/link")).unwrap();
    let (acme, flags) = (
        keys.add("acme", &[]),
        ["--keys-file", &keys.path, "--repo-root", root.path().to_str().unwrap()],
    );
    let [apart, shared] = [&[][..], &["--repo-root-shared"]]
        .map(|more| rig.replica_with(&[&flags[..], more].concat()));
    let refused = async |key: &str, arguments: Value| {
        let reply = apart.with(key).tool("analyze_repo", &arguments).await;
        assert_eq!(reply["error"]["code"], "forbidden", "{arguments} {reply}");
    };
    for path in [json!(theirs), json!("../globex/app"), json!("link"), json!(root.path())] {
        refused(&acme, json!({"repo_path": path})).await;
        refused(&acme, json!({"repo_path": "app", "output_dir": format!("../{}", path.as_str().unwrap()).replace("..//", "/")})).await;
    }
    for tenant in
        [".", "..", "globex/app", "globex/", "GLOBEX", "nobody", root.path().to_str().unwrap()]
    {
        refused(&keys.add(tenant, &[]), json!({"repo_path": "."})).await;
    }
    for path in [json!("app"), json!(root.path().join("acme/app"))] {
        let visit = apart.with(&acme).analyze(json!({"repo_path": path})).await;
        assert_eq!(visit.components().await[0]["id"], "a.py::acme");
    }
    // A session that reached another's checkout does not do so where tenants are kept apart.
    let visit = shared.with(&acme).analyze(json!({"repo_path": theirs})).await;
    assert_eq!(visit.components().await[0]["id"], "a.py::globex");
    visit.on(&apart.with(&acme)).write("page", "text").await;
    assert!(!theirs.join("docs/page.md").exists());
}
