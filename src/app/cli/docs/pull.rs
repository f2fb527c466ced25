//! `threadkeep docs pull`.

use std::collections::BTreeSet;

use clap::Args;
use serde_json::json;

use super::{Checkout, Kept, said};
use crate::app::cli::{Stop, output};
use crate::app::repo::{Doc, Site};
use crate::base::error::excerpt;
use crate::records::docs::{check_filename, likeness};
use crate::{ErrorCode, Result};

#[derive(Args)]
#[command(after_help = "Examples:
  threadkeep docs pull --server https://memory.example.com
  threadkeep docs pull ../shop --project shop --output-dir wiki")]
pub(in crate::app::cli) struct Pull {
    /// Which of the project's folders of docs [default: that of the output folder, or else of PATH's docs]
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
    /// Also replace files that have changes of their own
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    checkout: Checkout,
}

#[derive(Default)]
struct Pulled {
    written: Vec<String>,
    unchanged: Vec<String>,
    left_alone: Vec<String>,
}

impl Pull {
    pub async fn run(self) -> Result<(), Stop> {
        let (site, kept) = self.checkout.open().await?;
        let mut docs = kept.list(None).await.map_err(said)?;
        let usual = site.with_usual_output().await.ok().map(|usual| usual.docs_folder);
        let folder = self.folder([Some(site.docs_folder.clone()), usual], &kept, &docs)?;
        docs.retain(|doc| doc.folder == folder);
        let Pulled { written, unchanged, left_alone } =
            &self.pull(&site, &kept, docs).await.map_err(said)?;
        if self.checkout.json {
            output::json(
                &json!({"written": written, "unchanged": unchanged, "left_alone": left_alone}),
            )?;
        } else {
            written.iter().try_for_each(|name| {
                output::line(&output::printable(&site.output().shown(name)))
            })?;
            output::say(&format!(
                "Wrote {} files; {} were up to date.",
                written.len(),
                unchanged.len()
            ));
        }
        if left_alone.is_empty() {
            return Ok(());
        }
        let names = output::printable(&left_alone.join(", "));
        Err(Stop(format!(
            "these have changes of their own, and were left alone: {names}. --force replaces them, and --output-dir fetches the project's beside them."
        )))
    }

    fn folder(&self, own: [Option<String>; 2], kept: &Kept, docs: &[Doc]) -> Result<String, Stop> {
        let folders: BTreeSet<_> = docs.iter().map(|doc| doc.folder.as_str()).collect();
        let wanted = if self.from.is_some() { [self.from.clone(), None] } else { own };
        wanted.into_iter().flatten().find(|folder| folders.contains(folder.as_str())).ok_or_else(
            || match folders.is_empty() {
                true => Stop(format!(
                    "the project {} has no docs of yours; check --project.",
                    excerpt(&kept.project)
                )),
                false => Stop(output::printable(&format!(
                    "name one of the project's folders with --from: {}.",
                    Vec::from_iter(folders).join(", ")
                ))),
            },
        )
    }

    async fn pull(&self, site: &Site, kept: &Kept, docs: Vec<Doc>) -> Result<Pulled> {
        let (files, mut pulled) = (site.output(), Pulled::default());
        for listed in docs {
            let Doc { folder, filename, .. } = &listed;
            check_filename(filename)?;
            let file = files.read(filename).await;
            if matches!(&file, Ok(Some(content)) if listed.is_settled_by(content)) {
                pulled.unchanged.push(listed.filename);
                continue;
            }
            let Some(stored) = kept.read(folder, filename).await? else { continue };
            let list = match file.map(|file| file.as_deref().map(likeness)) {
                Ok(Some(own)) if own == likeness(&stored.content) => &mut pulled.unchanged,
                own if self.force
                    || own
                        .as_ref()
                        .is_ok_and(|own| own.iter().all(|own| stored.earlier.contains(own))) =>
                {
                    files.write(filename, &stored.content).await?;
                    &mut pulled.written
                }
                _ => {
                    pulled.left_alone.push(listed.filename);
                    continue;
                }
            };
            // From now on, a change to this file counts as newer than the project's.
            if !stored.doc.pulled && *folder == site.docs_folder {
                match kept.offer(site, filename, &stored.content, None).await {
                    Err(error) if error.code() != ErrorCode::Forbidden => return Err(error),
                    _ => {}
                }
            }
            list.push(listed.filename);
        }
        Ok(pulled)
    }
}
