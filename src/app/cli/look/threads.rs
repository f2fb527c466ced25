//! `threadkeep threads`.

use clap::Subcommand;
use serde_json::{Value, json};

use super::{Listing, Looking, cell, details, print, text, time, value};
use crate::app::cli::{Stop, output};
use crate::base::json::Object;
use crate::records::threads::{Gist, ThreadId};
use crate::{ErrorCode, RawJson};

#[derive(Subcommand)]
pub(in crate::app::cli) enum Threads {
    /// List threads, most recently used first
    #[command(after_help = "Examples:
  threadkeep threads list --tool claude-code
  threadkeep threads list --project example.com/acme/api --limit 100 --json")]
    List {
        /// Only those that this tool, editor or format started
        #[arg(long, value_name = "NAME")]
        tool: Option<String>,
        /// Only this session's
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        #[command(flatten)]
        listing: Listing,
        #[command(flatten)]
        looking: Looking,
    },
    /// Show a thread with all its turns
    #[command(
        after_help = "Example:\n  threadkeep threads show 6f1c2a9e-52d4-4c0b-9a57-3f0e8b7d1c44 | less"
    )]
    Show {
        /// Its continuation_id
        #[arg(value_parser = id)]
        id: ThreadId,
        #[command(flatten)]
        looking: Looking,
    },
    /// Delete threads for good
    #[command(
        after_help = "Example:\n  threadkeep threads delete 6f1c2a9e-52d4-4c0b-9a57-3f0e8b7d1c44"
    )]
    Delete {
        /// Their continuation_ids
        #[arg(required = true, value_name = "ID", value_parser = id)]
        ids: Vec<ThreadId>,
        #[command(flatten)]
        looking: Looking,
    },
}

fn id(text: &str) -> Result<ThreadId, &'static str> {
    text.parse().map_err(|_| "it is no thread's id; `threadkeep threads list` shows those")
}

fn row(thread: &Value) -> [String; 5] {
    let about = if thread["title"].is_null() { &thread["preview"] } else { &thread["title"] };
    [
        text(&thread["thread_id"]),
        time(&thread["last_activity"]),
        text(&thread["last_seq"]),
        cell(&thread["project_id"], 40),
        cell(about, 60),
    ]
}

fn head(thread: &Value) -> Result<(), Stop> {
    let fields = [
        "continuation_id",
        "title",
        "project_id",
        "tool_name",
        "session_id",
        "user_id",
        "parent_thread_id",
        "metadata",
        "created_at",
        "last_activity",
        "expires_at",
    ];
    details(thread, &fields)?;
    match thread["summary"].as_str() {
        Some(summary) => output::line(&format!(
            "\nSummary of turns 1 to {}\n{}",
            thread["summary_through_seq"],
            output::quoted(summary)
        )),
        None => Ok(()),
    }
}

fn turn(json: &RawJson) -> Result<(), Stop> {
    let (turn, gists) = (value(json.raw()), Gist::of(json, None).unwrap_or_default());
    let role = gists.last().map_or_else(|| text(&turn["type"]), |gist| gist.role.into());
    let labels =
        [format!("#{}", turn["seq"]), role, text(&turn["model_name"]), time(&turn["timestamp"])];
    let mut lines = vec![output::printable(
        &labels.into_iter().filter(|label| !label.is_empty()).collect::<Vec<_>>().join("  "),
    )];
    for gist in &gists {
        lines.extend(gist.texts.iter().map(|text| output::quoted(text)));
        lines.extend(
            gist.calls
                .iter()
                .map(|[_, name, arguments]| output::quoted(&format!("-> {name} {arguments}"))),
        );
    }
    lines.extend((lines.len() == 1).then(|| "    (no text; --json shows all)".into()));
    output::line(&format!("\n{}", lines.join("\n")))
}

impl Threads {
    pub async fn run(self) -> Result<(), Stop> {
        match self {
            Self::List { tool, session, listing, looking } => {
                let (request, header) = (
                    json!({"tool_name": tool, "session_id": session}),
                    ["ID", "LAST USED", "TURNS", "PROJECT", "ABOUT"],
                );
                listing.show(&looking, "list_threads", request, header, row).await
            }
            Self::Show { id, looking } => {
                let (reached, mut turns, mut has_begun) =
                    (looking.reach().await?, Vec::new(), false);
                let each = |thread: &Object<'_>, json: RawJson| {
                    if looking.json {
                        turns.push(json);
                        return Ok(());
                    }
                    if !std::mem::replace(&mut has_begun, true) {
                        head(&value(thread.to_json().raw()))?;
                    }
                    turn(&json)
                };
                let thread = reached.turns(&id.to_string(), looking.user.as_deref(), each).await?;
                match (looking.json, has_begun) {
                    (true, _) => print(
                        &Object::of(thread.raw())
                            .unwrap_or_default()
                            .with("turns", &turns)
                            .with("has_more", &false)
                            .to_json(),
                    ),
                    (false, false) => head(&value(thread.raw())),
                    (false, true) => Ok(()),
                }
            }
            Self::Delete { ids, looking } => {
                let reached = looking.reach().await?;
                let mut missing = Vec::new();
                for id in ids {
                    let request = json!({"continuation_id": id, "user_id": looking.user});
                    match reached.raw("delete_thread", &request).await {
                        Ok(reply) if looking.json => print(&reply)?,
                        Ok(_) => output::line(&format!("Deleted {id}."))?,
                        Err(error) if error.code() == ErrorCode::NotFound => {
                            missing.push(id.to_string())
                        }
                        Err(error) => {
                            return Err(Stop(format!(
                                "{id} and those after it are left: {}",
                                Stop::said(error).0
                            )));
                        }
                    }
                }
                if missing.is_empty() {
                    Ok(())
                } else {
                    Err(Stop(format!("not found, or expired: {}.", missing.join(", "))))
                }
            }
        }
    }
}
