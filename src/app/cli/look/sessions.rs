//! `threadkeep sessions`.

use clap::Subcommand;
use serde_json::{Value, json};

use super::{Listing, Looking, cell, details, pages, print, text, time, value};
use crate::app::cli::{Stop, output};
use crate::base::json::Object;
use crate::records::sessions::SessionId;

#[derive(Subcommand)]
pub(in crate::app::cli) enum Sessions {
    /// List sessions, most recently started first
    #[command(after_help = "Example:\n  threadkeep sessions list --status active --agent cursor")]
    List {
        /// Only those with this status
        #[arg(long, value_parser = ["active", "completed", "failed", "expired", "evicted"])]
        status: Option<String>,
        /// Only this kind of agent's, or this editor's
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
        #[command(flatten)]
        listing: Listing,
        #[command(flatten)]
        looking: Looking,
    },
    /// Show a session with its summary and its log
    #[command(after_help = "Example:\n  threadkeep sessions show 3fa85f645717")]
    Show {
        /// Its session_id
        id: SessionId,
        #[command(flatten)]
        looking: Looking,
    },
}

fn row(session: &Value) -> [String; 7] {
    let about =
        [&session["prompt_summary"], &session["summary"]["topics"][0], &session["result_summary"]]
            .into_iter()
            .find(|text| !text.is_null());
    let [id, status, agent, model, project] =
        ["session_id", "status", "agent_type", "model", "project_id"]
            .map(|field| cell(&session[field], 40));
    [
        id,
        time(&session["created_at"]),
        status,
        agent,
        model,
        project,
        about.map(|about| cell(about, 50)).unwrap_or_default(),
    ]
}

fn event_row(event: &Value) -> [String; 4] {
    let (what, about) = match event["type"].as_str() {
        Some("delegation") => {
            (format!("-> {}", cell(&event["child_session_id"], 40)), &event["prompt"])
        }
        _ => (cell(&event["tool_name"], 40), &event["params_summary"]),
    };
    [
        time(&event["timestamp"]),
        what,
        if event["success"] == true { "ok" } else { "failed" }.into(),
        cell(about, 70),
    ]
}

impl Sessions {
    pub async fn run(self) -> Result<(), Stop> {
        let (id, looking) = match self {
            Self::Show { id, looking } => (id, looking),
            Self::List { status, agent, listing, looking } => {
                let header = ["ID", "STARTED", "STATUS", "AGENT", "MODEL", "PROJECT", "ABOUT"];
                return listing
                    .show(
                        &looking,
                        "list_sessions",
                        json!({"status": status, "agent_type": agent}),
                        header,
                        row,
                    )
                    .await;
            }
        };
        let (reached, request) = (
            looking.reach().await?,
            json!({"session_id": id, "user_id": looking.user, "peek": true}),
        );
        let reply = reached.raw("get_session", &request).await.map_err(Stop::said)?;
        let events = pages(&reached, "list_events", request, u32::MAX).await?.items;
        if looking.json {
            return print(
                &Object::of(reply.raw()).unwrap_or_default().with("events", &events).to_json(),
            );
        }
        let session = value(reply.raw());
        let fields = [
            "session_id",
            "status",
            "project_id",
            "agent_type",
            "model",
            "user_id",
            "parent_session_id",
            "prompt_summary",
            "result_summary",
            "created_at",
            "ended_at",
            "expires_at",
        ];
        details(&session, &fields)?;
        for (field, heading) in [
            ("topics", "Topics"),
            ("decisions", "Decisions"),
            ("next_steps", "Next steps"),
            ("key_files", "Files"),
        ] {
            let entries: Vec<_> = session["summary"][field]
                .as_array()
                .into_iter()
                .flatten()
                .map(|entry| output::quoted(&format!("- {}", text(entry))))
                .collect();
            if !entries.is_empty() {
                output::line(&format!("\n{heading}\n{}", entries.join("\n")))?;
            }
        }
        if events.is_empty() {
            return Ok(());
        }
        output::line("")?;
        output::table(
            ["TIME", "CALL", "RESULT", "ABOUT"],
            events.iter().map(|event| event_row(&value(event))),
        )
    }
}
