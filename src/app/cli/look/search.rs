//! `threadkeep search`.

use clap::Args;
use serde_json::{Value, json};

use super::{Looking, cell, joined, pages, text, time, value};
use crate::app::cli::settings::given;
use crate::app::cli::target::Reached;
use crate::app::cli::{Stop, output, project, server};

/// How many are searched where no one is meant.
const MOST_PROJECTS: usize = 20;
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
    /// The project, or * for the 20 that were last active [default: this folder's if it has records, else *]
    #[arg(long, env = "THREADKEEP_PROJECT", value_name = "NAME")]
    project: Option<String>,
    /// Only these kinds
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',', value_parser = ["memory", "summary", "turn", "code"])]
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
        let projects = self.projects(&reached, &whose).await?;
        let (mut all, mut hits) = (json!({"mode": "keyword", "pending": 0}), Vec::new());
        for project in &projects {
            let mut found = self.search(&reached, &whose, project).await?;
            all["pending"] = json!(
                [&all, &found].iter().filter_map(|reply| reply["pending"].as_u64()).sum::<u64>()
            );
            all["mode"] = found["mode"].take();
            found["hint"].as_str().inspect(|hint| output::say(&output::printable(hint)));
            for hit in
                found["items"].as_array_mut().into_iter().flatten().filter(|hit| hit.is_object())
            {
                hit["project_id"] = json!(project);
                hits.push(hit.take());
            }
        }
        let score = |hit: &Value| hit["score"].as_f64().unwrap_or_default();
        hits.sort_by(|a, b| score(b).total_cmp(&score(a)));
        hits.truncate(self.limit as usize);
        if self.looking.json {
            all["items"] = hits.into();
            return output::json(&all);
        }
        if projects.is_empty() {
            output::say("There is no project to search. A thread with no project is in no search.");
        } else if hits.is_empty() {
            output::say(&output::printable(&format!(
                "Nothing was found in: {}.",
                projects.join(", ")
            )));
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

    async fn projects(&self, reached: &Reached, whose: &Value) -> Result<Vec<String>, Stop> {
        let named = given(&self.project);
        if let Some(project) = named.filter(|project| *project != "*") {
            return Ok(vec![project.into()]);
        }
        let listed = pages(reached, "list_projects", whose.clone(), 1_000).await?;
        let known: Vec<_> =
            listed.items.iter().map(|project| text(&value(project)["project_id"])).collect();
        if let Some(here) = project::here().filter(|here| named.is_none() && known.contains(here)) {
            return Ok(vec![here]);
        }
        if known.len() > MOST_PROJECTS {
            output::say(&format!(
                "Searching the {MOST_PROJECTS} latest of {} projects; --project names another.",
                known.len()
            ));
        }
        Ok(known.into_iter().take(MOST_PROJECTS).collect())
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
