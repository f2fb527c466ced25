//! `threadkeep install`.

mod entries;
mod settings_file;
mod splice;

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use self::settings_file::SettingsFile;
use super::hook::Editor;
use super::server::{self, Credential};
use super::settings::{self, given, variable};
use super::target::Remote;
use super::{Stop, output, private};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Scope {
    /// Your own settings, for every project
    User,
    /// The settings in the working folder, which a team can commit
    Project,
}

#[derive(Args)]
#[command(after_help = "Examples:
  threadkeep install claude-code
  threadkeep install cursor --server https://memory.example.com --token-command 'pass threadkeep'
  threadkeep install claude-code --remove --dry-run")]
pub(super) struct Install {
    editor: Editor,
    /// Whose settings to change
    #[arg(long, default_value = "user")]
    scope: Scope,
    /// Show the changes, and make none
    #[arg(long)]
    dry_run: bool,
    /// Take Threadkeep out of the settings. What it has stored stays
    #[arg(long)]
    remove: bool,
    /// One project for all conversations [default: that of the editor's folder]
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// The folder of the embedded store, and of hooks' files [default: the platform's data folder]
    #[arg(long, value_name = "FOLDER")]
    data_dir: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

type TokenFile = (PathBuf, String);

fn text(path: &Path) -> Result<String, Stop> {
    let path = std::path::absolute(path)?;
    path.to_str()
        .map(String::from)
        .ok_or_else(|| Stop(format!("the path {} is not UTF-8.", path.display())))
}

impl Install {
    pub fn run(self) -> Result<(), Stop> {
        let (mut hooks, mut servers) = self.paths().and_then(|[hooks, servers]| {
            Ok((SettingsFile::read(hooks)?, SettingsFile::read(servers)?))
        })?;
        let (flags, token) = if self.remove { Default::default() } else { self.flags()? };
        // An editor that is started from a dock may not have the shell's path. A team's files name no one's.
        let program = match self.scope {
            Scope::User => text(&std::env::current_exe()?)?,
            Scope::Project => "threadkeep".into(),
        };
        let command =
            (!self.remove).then_some(entries::Command { program: &program, flags: &flags });
        entries::set_hooks(&mut hooks, self.editor, command)?;
        entries::set_server(&mut servers, self.editor, command)?;

        if let Some((path, token)) =
            token.filter(|(path, token)| std::fs::read_to_string(path).ok().as_ref() != Some(token))
        {
            output::line(&format!(
                "{}\n  + the token, which only you can read",
                output::printable(&path.display().to_string())
            ))?;
            if !self.dry_run {
                private::folder(path.parent().unwrap_or(&path))
                    .and_then(|()| private::write(&path, token.as_bytes()))?;
            }
        }
        let is_unused = |path: &PathBuf| self.remove && self.scope == Scope::User && path.exists();
        if let Some(path) = self.token_file().ok().filter(is_unused) {
            output::line(&format!(
                "{}\n  - the token",
                output::printable(&path.display().to_string())
            ))?;
            if !self.dry_run {
                std::fs::remove_file(path)?;
            }
        }
        for file in [&hooks, &servers] {
            output::line(&file.report())?;
            if !self.dry_run {
                file.save()?;
            }
        }
        match (self.dry_run, hooks.has_changed() || servers.has_changed()) {
            (true, _) => output::line("This was a dry run, and nothing was written."),
            (false, true) => output::line("Restart the editor for this to take effect."),
            (false, false) => Ok(()),
        }
    }

    /// A project's files are shared, and so take nothing from the environment that is one person's.
    fn data_dir(&self) -> Option<String> {
        let inherited = || variable("THREADKEEP_DATA_DIR").filter(|_| self.scope == Scope::User);
        given(&self.data_dir).map(String::from).or_else(inherited)
    }

    fn token_file(&self) -> Result<PathBuf, Stop> {
        Ok(settings::data_dir(self.data_dir().as_deref())?.join("tokens").join(self.editor.name()))
    }

    /// Of the hooks, and of the MCP servers.
    fn paths(&self) -> Result<[PathBuf; 2], Stop> {
        let root = match self.scope {
            Scope::User => dirs::home_dir()
                .ok_or_else(|| Stop("this user has no home folder; use --scope project.".into()))?,
            Scope::Project => std::env::current_dir()?,
        };
        Ok(match (self.editor, self.scope, variable("CLAUDE_CONFIG_DIR").map(PathBuf::from)) {
            (Editor::Cursor, ..) => {
                ["hooks.json", "mcp.json"].map(|name| root.join(".cursor").join(name))
            }
            (_, Scope::Project, _) => [root.join(".claude/settings.json"), root.join(".mcp.json")],
            (_, _, Some(folder)) => [folder.join("settings.json"), folder.join(".claude.json")],
            (_, _, None) => [root.join(".claude/settings.json"), root.join(".claude.json")],
        })
    }

    /// What the hooks and the MCP server are run with, and a token to keep in a file of its own.
    fn flags(&self) -> Result<(Vec<String>, Option<TokenFile>), Stop> {
        let url = given(&self.remote.server).map(server::base_url).transpose()?;
        if url
            .and_then(|url| url::Url::parse(url).ok())
            .is_some_and(|url| url.password().is_some() || !url.username().is_empty())
        {
            return Err(Stop(
                "--server has a credential in it, which settings should not hold; use --token."
                    .into(),
            ));
        }
        let mut secret = None;
        let is_personal = self.scope == Scope::Project
            && self.remote.chosen().is_some_and(|(.., is_inherited)| is_inherited);
        let credential = match if is_personal { None } else { self.remote.credential()? } {
            None => None,
            Some(Credential::Command(line)) => Some(("--token-command", line)),
            Some(Credential::File(path)) => Some(("--token-file", text(path.as_ref())?)),
            Some(Credential::Token(_)) if self.scope == Scope::Project => {
                return Err(Stop("a project's settings are shared, so they cannot have --token. Use --token-command, or omit it and set THREADKEEP_TOKEN for the editor.".into()));
            }
            Some(Credential::Token(token)) => {
                let path = self.token_file()?;
                Some(("--token-file", text(&secret.insert((path, token.trim().to_owned())).0)?))
            }
        };
        let project = given(&self.project)
            .map(|name| {
                crate::base::limits::check_project(Some(name)).map(|()| ("--project", name.into()))
            })
            .transpose()?;
        let folder = self
            .data_dir()
            .map(|folder| text(folder.as_ref()).map(|folder| ("--data-dir", folder)))
            .transpose()?;
        let pairs = [url.map(|url| ("--server", url.into())), credential, project, folder];
        let words = |(flag, value): (&str, String)| {
            if value.starts_with('-') {
                vec![format!("{flag}={value}")]
            } else {
                vec![flag.into(), value]
            }
        };
        Ok((pairs.into_iter().flatten().flat_map(words).collect(), secret))
    }
}
