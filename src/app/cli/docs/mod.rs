//! The commands for a repository that the server has no checkout of.

mod analyze;
mod offer;
mod pull;

use std::sync::Arc;

use clap::{Args, Subcommand};
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) use self::analyze::Analyze;
use super::settings::given;
use super::target::{Reached, Target};
use super::{Stop, output, project};
use crate::app::repo::{Doc, DocContent, Root, Site};
use crate::base::limits;
use crate::{Error, ErrorCode, Result};

#[derive(Subcommand)]
pub(super) enum Docs {
    /// Write a project's docs into a checkout's output folder
    Pull(pull::Pull),
}

impl Docs {
    pub async fn run(self) -> Result<(), Stop> {
        let Self::Pull(pull) = self;
        pull.run().await
    }
}

/// What both take.
#[derive(Args)]
struct Checkout {
    /// The repository's folder
    #[arg(default_value = ".")]
    path: String,
    /// The docs' folder, from the repository's [default: docs]
    #[arg(long, short, value_name = "FOLDER")]
    output_dir: Option<String>,
    /// The project [default: host/owner/repo of the git remote, else the folder's name]
    #[arg(long, env = "THREADKEEP_PROJECT", value_name = "NAME")]
    project: Option<String>,
    /// The user to act for, with a whole tenant's credential
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

/// One owner's docs of one project, wherever they are kept.
struct Kept {
    reached: Reached,
    project: String,
    user: Option<String>,
}

/// The calls name their arguments, and a command its flags.
fn said(error: Error) -> Stop {
    let name = match error.field() {
        Some("repo_path") => "PATH",
        Some("output_dir") => "--output-dir",
        Some("include_patterns") => "--include",
        Some("exclude_patterns") => "--exclude",
        Some("filename") => "the path of a doc",
        _ => return Stop::said(error),
    };
    Stop(output::printable(&error.naming(name)))
}

impl Checkout {
    async fn open(&self) -> Result<(Site, Kept), Stop> {
        limits::check_names([("user_id", &self.user)])?;
        let path = std::fs::canonicalize(&self.path)
            .map_err(|error| Stop(output::printable(&format!("{}: {error}.", self.path))))?;
        let root = Arc::new(Root::around(&path)?);
        let site = Site::find(&root, &path.to_string_lossy(), given(&self.output_dir))
            .await
            .map_err(said)?;
        let project = given(&self.project)
            .map(String::from)
            .or_else(|| project::of(&path))
            .unwrap_or_else(|| site.repo_id.clone());
        Ok((site, Kept { reached: self.target.reach().await?, project, user: self.user.clone() }))
    }
}

impl Kept {
    fn request(&self, mut fields: Value) -> Value {
        (fields["project_id"], fields["user_id"]) = (json!(self.project), json!(self.user));
        fields
    }

    async fn list(&self, folder: Option<&str>) -> Result<Vec<Doc>> {
        #[derive(Deserialize)]
        struct Page {
            items: Vec<Doc>,
            next_cursor: Option<String>,
        }
        let (mut docs, mut cursor) = (Vec::new(), None);
        loop {
            let request = self
                .request(json!({"folder": folder, "limit": limits::PAGE_ITEMS, "cursor": cursor}));
            let page: Page = self.reached.call("list_docs", &request).await?;
            docs.extend(page.items);
            cursor = page.next_cursor;
            if cursor.is_none() || docs.len() > limits::DOCS {
                return Ok(docs);
            }
        }
    }

    async fn read(&self, folder: &str, filename: &str) -> Result<Option<DocContent>> {
        match self
            .reached
            .call("read_doc", &self.request(json!({"folder": folder, "filename": filename})))
            .await
        {
            Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
            doc => doc.map(Some),
        }
    }
}
