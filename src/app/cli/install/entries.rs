//! Threadkeep's entries in an editor's settings. Without a command, they are taken out.

use jsonc_parser::cst::{CstArray, CstNode, CstObject};
use serde_json::{Value, json};

use super::settings_file::{SettingsFile, input};
use crate::app::cli::Stop;
use crate::app::cli::hook::Editor;

const NAME: &str = "threadkeep";

#[derive(Clone, Copy)]
pub(super) struct Command<'a> {
    pub program: &'a str,
    pub flags: &'a [String],
}

impl Command<'_> {
    fn line(self, editor: Editor) -> Result<String, Stop> {
        let words = [self.program, "hook", editor.name()]
            .into_iter()
            .chain(self.flags.iter().map(String::as_str));
        shlex::try_join(words)
            .map_err(|error| Stop(format!("the hook's command cannot be written: {error}.")))
    }
}

/// A hook that runs ours, from wherever that was installed.
struct Own {
    line: String,
    /// The user has made it part of a longer command.
    is_wrapped: bool,
}

fn own(hook: &CstNode, editor: Editor) -> Option<Own> {
    let line = hook.to_serde_value()?["command"].as_str()?.to_owned();
    let words = shlex::split(&line)?;
    let is_program = |word: &str| {
        std::env::current_exe().is_ok_and(|path| path.as_os_str() == word)
            || word
                .rsplit(['/', '\\'])
                .next()
                .is_some_and(|name| name.trim_end_matches(".exe") == NAME)
    };
    let start = words.windows(3).position(|words| {
        is_program(&words[0]) && words[1] == "hook" && words[2].starts_with(editor.name())
    })?;
    let leads_to_it = |word: &String| {
        word.contains('=')
            || word.ends_with([';', '&', '|'])
            || ["env", "exec"].contains(&word.as_str())
    };
    let mut quote = None;
    let has_operator = line.chars().any(|c| {
        quote =
            if quote == Some(c) { None } else { quote.or(['\'', '"'].contains(&c).then_some(c)) };
        quote.is_none() && ";&|<>`$\n".contains(c)
    });
    words[..start]
        .last()
        .is_none_or(leads_to_it)
        .then_some(Own { line, is_wrapped: start > 0 || has_operator })
}

/// The object under a name. Anything else there matters only if something is to go into it.
fn section(file: &SettingsFile, name: &str, adds: bool) -> Result<Option<CstObject>, Stop> {
    match file.top.object_value(name) {
        None if adds && file.top.get(name).is_some() => Err(file.misshapen(name, "an object")),
        object => Ok(object),
    }
}

/// Each list of an event's hooks, with the group around it where the editor has those.
fn lists(event: &CstArray, editor: Editor) -> Vec<(CstArray, Option<CstNode>)> {
    match editor {
        Editor::Cursor => vec![(event.clone(), None)],
        Editor::ClaudeCode => event
            .elements()
            .into_iter()
            .filter_map(|group| Some((group.as_object()?.array_value("hooks")?, Some(group))))
            .collect(),
    }
}

pub(super) fn set_hooks(
    file: &mut SettingsFile,
    editor: Editor,
    command: Option<Command<'_>>,
) -> Result<(), Stop> {
    let line = command.map(|command| command.line(editor)).transpose()?;
    if editor == Editor::Cursor && line.is_some() && file.top.get("version").is_none() {
        file.add(None, "version", json!(1))?;
        file.note('+', "version", "1");
    }
    let (hooks, mut unwanted) = (section(file, "hooks", line.is_some())?, Vec::new());
    let mut missing: Vec<_> = editor.events().iter().filter(|_| line.is_some()).collect();
    for property in hooks.iter().flat_map(CstObject::properties) {
        let (Some(name), Some(event)) = (property.decoded_name(), property.array_value()) else {
            continue;
        };
        for (list, group) in lists(&event, editor) {
            for (hook, old) in list
                .elements()
                .into_iter()
                .filter_map(|hook| own(&hook, editor).map(|old| (hook, old)))
            {
                let Own { line: old, is_wrapped } = old;
                match (missing.iter().position(|wanted| **wanted == name), &line) {
                    _ if is_wrapped => {
                        missing.retain(|wanted| **wanted != name);
                        file.remarks.push(format!("  hooks.{name} runs Threadkeep within a command of yours, which is left as it is."));
                    }
                    // What the user has added to it, such as a matcher, stays.
                    (Some(place), Some(line)) => {
                        missing.remove(place);
                        if *line != old {
                            hook.as_object()
                                .and_then(|hook| hook.get("command"))
                                .inspect(|command| command.set_value(line.as_str().into()));
                            file.note('~', &format!("hooks.{name}"), line);
                        }
                    }
                    _ => {
                        unwanted.push(
                            group.clone().filter(|_| list.elements().len() == 1).unwrap_or(hook),
                        );
                        file.note('-', &format!("hooks.{name}"), "Threadkeep's hook");
                    }
                }
            }
        }
    }
    file.remove(&unwanted)?;
    for name in missing {
        let hook = match editor {
            Editor::ClaudeCode => json!({"hooks": [{"type": "command", "command": line}]}),
            Editor::Cursor => json!({"command": line}),
        };
        file.add(Some("hooks"), name, json!([hook]))?;
        file.note('+', &format!("hooks.{name}"), line.as_deref().unwrap_or_default());
    }
    Ok(())
}

pub(super) fn set_server(
    file: &mut SettingsFile,
    editor: Editor,
    command: Option<Command<'_>>,
) -> Result<(), Stop> {
    const PLACE: &str = "mcpServers.threadkeep";
    let old = section(file, "mcpServers", command.is_some())?.and_then(|servers| servers.get(NAME));
    let Some(Command { program, flags }) = command else {
        if let Some(old) = old {
            file.remove(&[old.into()])?;
            file.note('-', PLACE, "Threadkeep's MCP server");
        }
        return Ok(());
    };
    let mut arguments = vec!["stdio", "--toolsets", "threads,memory"];
    if editor == Editor::Cursor {
        // Cursor need not start a server in the folder that is open.
        arguments.extend(["--project-dir", "${workspaceFolder}"]);
    }
    arguments.extend(flags.iter().map(String::as_str));
    let known = old.as_ref().and_then(|old| old.value()?.to_serde_value());
    // What the user has added to a command, such as `env`, stays.
    let mut entry = known
        .clone()
        .filter(|known| known.get("command").is_some())
        .unwrap_or_else(|| json!({"type": "stdio"}));
    (entry["command"], entry["args"]) = (Value::from(program), Value::from(&arguments[..]));
    let line = shlex::try_join([program].into_iter().chain(arguments)).unwrap_or_default();
    match old {
        Some(_) if known.as_ref() == Some(&entry) => {}
        Some(old) => {
            old.set_value(input(&entry));
            file.note('~', PLACE, &line);
        }
        None => {
            file.add(Some("mcpServers"), NAME, entry)?;
            file.note('+', PLACE, &line);
        }
    }
    Ok(())
}
