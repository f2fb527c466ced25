//! The README's commands do what it says.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Backend, Rig, assistant, user};

#[test]
fn the_curl_lines_continue_a_conversation() {
    let readme = include_str!("../../README.md");
    let blocks = readme.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let lines: String = blocks.filter(|block| block.contains("curl ")).collect();
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let lines = lines.replace(":7411", &format!(":{}", server.base.rsplit(':').next().unwrap()));

    let output = Command::new("sh").args(["-ec", &lines]).env("no_proxy", "*").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let replies = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let replies: Vec<Value> = replies.map(Result::unwrap).collect();
    assert!(replies.iter().all(|reply| reply.get("error").is_none()), "{replies:?}");
    assert_eq!(
        replies[2]["messages"],
        json!([user("Why is the build red?"), assistant("A flaky test.")])
    );
}
