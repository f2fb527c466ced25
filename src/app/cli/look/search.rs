//! `threadkeep search`.

use clap::Args;
use serde_json::{Value, json};

use super::{Looking, cell, joined, pages, text, time, value};
use crate::app::cli::settings::given;
use crate::app::cli::target::Reached;
use crate::app::cli::{Stop, output, project, server};
use crate::base::limits::EVERY_PROJECT;

/// How often a search that finds its project still being indexed is made again.
const ROUNDS: usize = 60;

#[derive(Args)]
#[group(skip)]
#[command(after_help = "Examples:
  threadkeep search why did we drop the cache
  threadkeep search 'pool timeout' --project '*' --kind memory --since 2030-01-31 --json")]
pub(in crate::app::cli) struct Search {
    /// A question or some words
    #[arg(required = true)]
    query: Vec<String>,
    /// The project, or * for all [default: this folder's if it has records, else *]
    #[arg(long, env = "THREADKEEP_PROJECT", value_name = "NAME")]
    project: Option<String>,
    /// Only these kinds
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',', value_parser = ["memory", "summary", "turn", "thread", "code"])]
    kinds: Vec<String>,
    /// Only memories with this tag
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Only from this day or time on
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// At most this many
    #[arg(long, default_value_t = 10, value_name = "COUNT")]
    limit: u32,
    #[command(flatten)]
    looking: Looking,
}

impl Search {
    pub async fn run(self) -> Result<(), Stop> {
        let reached = self.looking.reach().await?;
        let whose = self.looking.whose(&reached).await?;
        let project = self.project(&reached, &whose).await?;
        let found = self.search(&reached, &whose, &project).await?;
        found["hint"].as_str().inspect(|hint| output::say(&output::printable(hint)));
        if self.looking.json {
            return output::json(&found);
        }
        let hits = found["items"].as_array().map_or(&[][..], Vec::as_slice);
        if hits.is_empty() {
            let place = if project == EVERY_PROJECT { "any project" } else { &project };
            output::say(&output::printable(&format!("Nothing was found in {place}.")));
        }
        hits.iter().try_for_each(|hit| {
            let labels = [
                text(&hit["kind"]),
                text(&hit["id"]),
                time(&hit["created_at"]),
                cell(&hit["project_id"], 60),
            ];
            output::line(&format!(
                "{}\n{}",
                output::printable(&labels.join("  ")),
                output::quoted(&text(&hit["preview"]))
            ))
        })
    }

    async fn project(&self, reached: &Reached, whose: &Value) -> Result<String, Stop> {
        if let Some(project) = given(&self.project) {
            return Ok(project.into());
        }
        let listed = pages(reached, "list_projects", whose.clone(), 1_000).await?;
        let is_known =
            |here: &String| listed.items.iter().any(|item| value(item)["project_id"] == **here);
        Ok(project::here().filter(is_known).unwrap_or_else(|| EVERY_PROJECT.into()))
    }

    /// A search answers with what is indexed after a few seconds, and this process has begun with nothing.
    async fn search(&self, reached: &Reached, whose: &Value, project: &str) -> Result<Value, Stop> {
        let request = json!({
            "query": self.query.join(" "), "project_id": project, "kinds": self.kinds, "tags": self.tags,
            "since": self.since, "limit": self.limit,
        });
        let request = joined(request, whose);
        let mut found = Value::Null;
        for _ in 0..ROUNDS {
            let before = found["pending"].clone();
            found = reached.call("search_memory", &request).await.map_err(Stop::said)?;
            if found["pending"] == 0 || found["pending"] == before {
                break;
            }
        }
        if found.is_object() { Ok(found) } else { Err(server::of_read(server::foreign()).into()) }
    }
}
