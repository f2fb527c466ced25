//! The commands in the README and the docs do what those say.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Backend, Rig, assistant, user};

/// Runs a page's curl lines against a new server, and returns what they print.
fn run(page: &str) -> String {
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let lines: String = blocks.filter(|block| block.contains("curl ")).collect();
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let lines = lines.replace(":7411", &format!(":{}", server.base.rsplit(':').next().unwrap()));
    let output = Command::new("sh").args(["-ec", &lines]).env("no_proxy", "*").output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && !printed.contains("\"error\""), "{printed}");
    printed.lines().last().unwrap().to_owned()
}

#[test]
fn the_curl_lines_continue_a_conversation() {
    let history: Value = serde_json::from_str(&run(include_str!("../../README.md"))).unwrap();
    assert_eq!(
        history["messages"],
        json!([user("Why is the build red?"), assistant("A flaky test.")])
    );
}

#[test]
fn the_curl_lines_keep_state_and_a_file() {
    assert_eq!(
        run(include_str!("../../docs/sessions.md")),
        r#"{"value":{"done":["lint"]},"version":1}"#
    );
    assert_eq!(run(include_str!("../../docs/workspaces.md")), "# Threadkeep");
}
