//! `threadkeep install`.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use super::{Laptop, only_thread};
use crate::support::{Backend, Keys, Outcome, Rig};

impl Laptop {
    fn install(&self, words: &[&str]) -> Outcome {
        Outcome::of(self.command(&["install"]).args(words))
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }
}

#[test]
fn everything_else_stays_byte_for_byte_through_repeats_and_removal() {
    let laptop = Laptop::new(&[]);
    let settings = "\u{feff}{\r\n\t// Mine.\r\n\t\"n\": 9007199254740993123,\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [\r\n\t\t\t{\"hooks\": [{\"command\": \"say threadkeep hook claude-code\"}]}\r\n\t\t]\r\n\t}\r\n}\r\n";
    let servers =
        "{\n  \"mcpServers\": {\n    \"other\": {\"env\": {\"KEY\": \"private\"}}\n  }\n}\n";
    laptop.write("dotfiles/settings.json", settings);
    laptop.write(".claude.json", servers);
    std::fs::create_dir(laptop.path(".claude")).unwrap();
    std::os::unix::fs::symlink("../dotfiles/settings.json", laptop.path(".claude/settings.json"))
        .unwrap();
    std::fs::set_permissions(laptop.path(".claude.json"), PermissionsExt::from_mode(0o640))
        .unwrap();
    let files = || [laptop.text("dotfiles/settings.json"), laptop.text(".claude.json")];

    let shown = laptop.install(&["claude-code", "--dry-run"]).success();
    assert!(
        shown.contains("+ hooks.SessionStart: ")
            && shown.contains("+ mcpServers.threadkeep: ")
            && !shown.contains("private"),
        "{shown}"
    );
    assert_eq!(files(), [settings, servers]);
    laptop.install(&["claude-code"]).success();
    let installed = files();
    assert_eq!(laptop.install(&["claude-code"]).success().matches("no change").count(), 2);
    assert_eq!(files(), installed);
    assert_eq!(
        laptop.install(&["claude-code", "--project", "p"]).success().matches("  ~ ").count(),
        9
    );
    assert_eq!(files()[0].matches("hook claude-code").count(), 9);
    assert_eq!(
        laptop.json(".claude.json")["mcpServers"]["threadkeep"]["args"].as_array().unwrap()[..5],
        ["stdio", "--toolsets", "threads,memory", "--project", "p"]
    );

    assert_eq!(laptop.install(&["claude-code", "--remove"]).success().matches("  - ").count(), 9);
    assert_eq!(files(), [settings, servers]);
    assert_eq!(laptop.path(".claude.json").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[tokio::test]
async fn what_is_installed_runs_and_holds_no_secret() {
    let (rig, keys) = (Rig::new(Backend::Redis), Keys::new());
    let key = keys.add("acme", &["--user", "ada"]);
    let server = rig.replica_with(&["--keys-file", &keys.path]);
    let project = "it's $(a) \"b\"";
    let laptop = Laptop::new(&["--server", &server.base, "--token", &key, "--project", project]);
    let shown = laptop.install(&["cursor"]).success();
    assert!(
        ![shown, laptop.text(".cursor/hooks.json"), laptop.text(".cursor/mcp.json")]
            .concat()
            .contains(&key)
    );

    let hooks = laptop.json(".cursor/hooks.json");
    let event = laptop.event("cursor", "c", "beforeSubmitPrompt", json!({"prompt": "hi"}));
    let line = hooks["hooks"]["beforeSubmitPrompt"][0]["command"].as_str().unwrap();
    Outcome::given(Command::new("sh").args(["-c", line]), event.to_string()).success();
    laptop.flush();
    assert_eq!(
        (only_thread(&server.with(&key)).await["project_id"].take(), &hooks["version"]),
        (json!(project), &json!(1))
    );
    let entry = laptop.json(".cursor/mcp.json")["mcpServers"]["threadkeep"].take();
    let mut bridge = Command::new(entry["command"].as_str().unwrap());
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_threads"}});
    let reply = Outcome::given(
        bridge.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap())),
        call.to_string(),
    )
    .success();
    assert!(reply.contains(r#""title":"hi""#), "{reply}");
    assert!(laptop.install(&["cursor", "--scope", "project"]).refusal().contains("shared"));
    assert!(
        laptop.install(&["cursor", "--remove"]).success().contains("- the token")
            && !laptop.path("data/tokens/cursor").exists()
    );
}

#[test]
fn a_file_that_is_not_understood_stops_it_before_any_is_changed() {
    let laptop = Laptop::new(&[]);
    for (text, words) in [
        ("{\n\"a\": 1\n\"b\": 2}", "line 2"),
        ("[]", "no JSON object"),
        (r#"{"mcpServers": []}"#, "`mcpServers` is not an object"),
    ] {
        laptop.write("shop/.mcp.json", text);
        let refusal = laptop.install(&["claude-code", "--scope", "project"]).refusal();
        assert!(refusal.contains(words) && !laptop.path("shop/.claude").exists(), "{refusal}");
    }
    laptop.install(&["cursor", "--remove"]).success();
    assert!(!laptop.path(".cursor").exists());
    laptop.write("shop/.mcp.json", "");
    laptop.install(&["claude-code", "--scope", "project"]).success();
    assert_eq!(laptop.json("shop/.mcp.json")["mcpServers"]["threadkeep"]["command"], "threadkeep");
}

#[test]
fn a_command_of_the_users_that_runs_the_hook_is_left_and_not_doubled() {
    let laptop = Laptop::new(&[
        "--server",
        "http://localhost:7411",
        "--token-command",
        "pass it's | head -1",
    ]);
    let hooks = json!({"version": 1, "hooks": {
        "sessionEnd": [{"command": "threadkeep hook cursor && notify-send done"}],
        "sessionStart": [{"command": "THREADKEEP_PROJECT=x threadkeep hook cursor"}],
        "stop": [{"command": "threadkeep hook cursor; guard.sh"}],
    }});
    laptop.write(".cursor/hooks.json", &hooks.to_string());
    assert_eq!(laptop.install(&["cursor"]).success().matches("left as it is").count(), 3);
    assert_eq!(
        laptop.json(".cursor/hooks.json")["hooks"]["sessionStart"],
        hooks["hooks"]["sessionStart"]
    );
    laptop.install(&["cursor", "--remove"]).success();
    assert_eq!(laptop.json(".cursor/hooks.json"), hooks);
}

#[test]
fn removing_undoes_installing_in_any_layout() {
    let (laptop, mut random) = (Laptop::new(&[]), fastrand::Rng::with_seed(2));
    let shapes = [
        r#"{ "hooks" : { "Stop" : [ { "hooks" : [ { "command" : "ring" } ] } ] } }"#,
        r#"{ "hooks" : { "Stop" : [] , "stop" : [ 1 , ] , } , "mcpServers" : {} , }"#,
        r#"{ "hooks" : {} , "mcpServers" : { "other" : {} } }"#,
        r#"{ "model" : "m" }"#,
        "{}",
    ];
    for round in 0..30 {
        let gaps = [&[""][..], &["", " "], &["", "\n\t", " // c\n", "/* c */"]][round % 3];
        let tokens = shapes[round % 5].split(' ');
        let text =
            String::from_iter(tokens.flat_map(|token| [token, random.choice(gaps).unwrap()]));
        let names = [".claude/settings.json", ".claude.json"];
        names.iter().for_each(|name| laptop.write(name, &text));
        laptop.install(&["claude-code"]).success();
        assert_eq!(laptop.install(&["claude-code"]).success().matches("no change").count(), 2);
        laptop.install(&["claude-code", "--remove"]).success();
        assert_eq!(names.map(|name| laptop.text(name)), [&text[..]; 2]);
    }
}
