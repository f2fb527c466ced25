//! Gives the project what has been done to a checkout's docs.

use serde_json::json;

use super::{Kept, said};
use crate::Result;
use crate::app::repo::{Doc, Offered, Site, Verdict};

impl Kept {
    pub(super) async fn offer(
        &self,
        site: &Site,
        filename: &str,
        content: &str,
        replaces: Option<&str>,
    ) -> Result<Verdict> {
        let (folder, checkout) = (&site.docs_folder, site.output().copy);
        let offer = json!({"folder": folder, "filename": filename, "content": content, "checkout": checkout, "replaces": replaces});
        self.reached
            .call("offer_doc", &self.request(offer))
            .await
            .map(|offered: Offered| offered.verdict)
    }

    /// Offers the checkout's docs, so that an agent can edit them through the server. It returns
    /// remarks on those in which the two still differ.
    pub(super) async fn take_in(&self, site: &Site, force: bool) -> Result<Vec<String>> {
        let (docs, files) = (self.list(Some(&site.docs_folder)).await?, site.output());
        let (filenames, mut remarks, mut newer) =
            (files.filenames().await?, Vec::new(), Vec::new());
        for filename in &filenames {
            let is_settled = |content: &str| {
                docs.iter().any(|doc| doc.filename == *filename && doc.is_settled_by(content))
            };
            match files.read(filename).await {
                Ok(Some(content)) if !is_settled(&content) => match self.settle(site, filename, &content, force).await? {
                    Verdict::Stored | Verdict::Same => {}
                    Verdict::Behind => newer.push(filename.as_str()),
                    Verdict::Diverged => remarks.push(format!(
                        "{filename} has changed both here and in the project, whose version is used; --force uses this one."
                    )),
                },
                Ok(_) => {}
                Err(error) => remarks.push(said(error).0),
            }
        }
        for doc in docs.iter().filter(|doc| !filenames.contains(&doc.filename)) {
            if matches!(files.read(&doc.filename).await, Ok(None))
                && !self.follow_removal(site, doc).await?
            {
                newer.push(&doc.filename);
            }
        }
        if !newer.is_empty() {
            let more = if newer.len() > 10 { " and more" } else { "" };
            newer.truncate(10);
            remarks.push(format!(
                "the project's versions are used for what is older or missing here: {}{more}. `threadkeep docs pull` fetches them, and --fresh deletes them.",
                newer.join(", ")
            ));
        }
        Ok(remarks)
    }

    async fn settle(
        &self,
        site: &Site,
        filename: &str,
        content: &str,
        force: bool,
    ) -> Result<Verdict> {
        let verdict = self.offer(site, filename, content, None).await?;
        if (verdict == Verdict::Diverged || (force && verdict == Verdict::Behind))
            && let Some(stored) = self.read(&site.docs_folder, filename).await?
            && (force || site.output().is_in_git(stored.content).await?)
        {
            return self.offer(site, filename, content, Some(&stored.doc.sha256)).await;
        }
        Ok(verdict)
    }

    /// Deletes a doc that this checkout has had and removed, if git still has it.
    async fn follow_removal(&self, site: &Site, doc: &Doc) -> Result<bool> {
        let files = site.output();
        if doc.checkout.as_ref() == Some(&files.copy)
            && let Some(stored) = self.read(&doc.folder, &doc.filename).await?
            && files.is_in_git(stored.content).await?
        {
            let request = self.request(json!({"folder": doc.folder, "filename": doc.filename}));
            return self.reached.raw("delete_docs", &request).await.map(|_| true);
        }
        Ok(false)
    }
}
