//! Which files are read, and files as people save them.

use serde_json::{Value, json};

use crate::support::{Backend, Repo, Rig, each};

const CLASS: &str = "class A:\n    pass\n";

#[tokio::test]
async fn ignore_files_and_patterns_choose_the_files() {
    let repo = Repo::new(&[
        (".gitignore", "\u{feff}build/\r\n*.gen.py\r\n"),
        ("src/.gitignore", "!kept.gen.py\n/local.py\n"),
        (".ignore", "old.py"),
    ]);
    for name in "a.py old.py x.gen.py build/b.py src/kept.gen.py src/local.py src/deep/local.py src/test_a.py .venv/c.py node_modules/d.py mine.py".split(' ') {
        repo.write(name, CLASS);
    }
    repo.write("src/b.ts", "class B {}");
    repo.git("init -q");
    repo.write(".git/info/exclude", "mine.py");
    repo.commit();
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica_with(&repo.flags());
    let files = async |arguments: Value| {
        let files =
            each(&server.analyze(arguments).await.json("component_index.json").await, "file");
        serde_json::from_value::<Vec<String>>(files).unwrap().join(" ")
    };
    assert_eq!(
        files(json!({})).await,
        "a.py src/b.ts src/deep/local.py src/kept.gen.py src/test_a.py"
    );
    assert_eq!(files(json!({"include_patterns": "./a.py, *.{ts,js},"})).await, "a.py src/b.ts");
    assert_eq!(
        files(json!({"include_patterns": "src/*", "exclude_patterns": "*test*,deep,*.ts"})).await,
        "src/kept.gen.py"
    );
    repo.write("src/other.gen.py", CLASS);
    assert_eq!(
        files(json!({"repo_path": "shop/src", "exclude_patterns": "deep/**"})).await,
        "b.ts kept.gen.py test_a.py"
    );
    let refusal =
        server.tool("analyze_repo", json!({"repo_path": "shop", "exclude_patterns": "{a"})).await;
    assert_eq!(refusal["error"]["field"], "exclude_patterns");
    let nothing = server.analyze(json!({"include_patterns": "*.go"})).await;
    assert!(nothing.reply["hint"].as_str().unwrap().starts_with("No components"));
    let read = nothing.call("read_code_components", json!({"component_ids": ["a.py::A"]})).await;
    assert_eq!(read["not_found"], json!(["a.py::A"]));
}

#[tokio::test]
async fn what_cannot_be_analysed_is_counted() {
    let repo = Repo::new(&[
        ("a.py", CLASS),
        ("broken.py", "def broken(:\n"),
        ("binary.c", "\0\u{1}"),
        ("empty.go", ""),
        ("odd\nname.py", CLASS),
    ]);
    repo.write("huge.js", "let a;\n".repeat(400_000));
    repo.write("half.py", format!("{CLASS}\n) ) (\n"));
    repo.link("link.py", "a.py");
    repo.link("loop", ".");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(repo.path.join("pipe.py"))
            .arg(repo.path.join(".gitignore"))
            .status()
            .unwrap()
            .success()
    );
    let rig = Rig::new(Backend::Embedded);
    let stats = rig.replica_with(&repo.flags()).analyze(json!({})).await.reply["stats"].take();
    assert_eq!(
        stats["skipped"],
        json!({"binary": 1, "too_large": 1, "unparsable": 1, "unreadable": 2, "links": 2})
    );
    assert_eq!(
        json!([stats["files_analyzed"], stats["files_with_errors"], stats["languages"]]),
        json!([3, 1, {"python": 2}])
    );
}

#[tokio::test]
async fn encodings_and_line_ends_make_no_difference() {
    let text = "# Café\nclass Café:\n    def m(self):\n        \"\"\"One.\n\n        Two.\"\"\"\n";
    let repo = Repo::new(&[
        ("clean.py", text),
        ("mark.py", &format!("\u{feff}{text}")),
        ("crlf.PY", &text.replace('\n', "\r\n")),
        ("cr.py", &text.replace('\n', "\r")),
    ]);
    repo.write(
        "utf16.py",
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let rig = Rig::new(Backend::Embedded);
    let found = rig.replica_with(&repo.flags()).analyze(json!({})).await.components().await;
    let facts = |one: &Value| {
        json!([
            one["name"],
            one["start_line"],
            one["end_line"],
            one["docstring"],
            one["source_code"]
        ])
    };
    assert_eq!(found.len(), 10);
    for pair in found.chunks(2) {
        assert_eq!(
            facts(&pair[0]),
            json!(["Café", 2, 6, "Café", text.split_once('\n').unwrap().1.trim_end()])
        );
        assert_eq!(facts(&pair[1]), facts(&found[1]));
    }
    assert_eq!(found[1]["docstring"], "One.\n\nTwo.");
}

#[tokio::test]
async fn a_byte_that_is_not_utf_8_is_shown_as_replaced_and_costs_no_component() {
    let repo = Repo::new(&[]);
    repo.write("latin1.py", b"def f():\n    \"\"\"Caf\xe9.\"\"\"\n");
    let rig = Rig::new(Backend::Embedded);
    let found = rig.replica_with(&repo.flags()).analyze(json!({})).await.components().await;
    assert_eq!(json!([found[0]["name"], found[0]["docstring"]]), json!(["f", "Caf\u{fffd}."]));
}
