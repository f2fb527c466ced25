//! The two ways to a repository session: the server analyses a checkout, or takes a client's analysis.

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::changes::{METADATA, MODULE_TREE};
use super::desk::Desk;
use super::report::{Analyzed, Heading};
use super::survey::Site;
use super::walk::Patterns;
use super::workshop::Host;
use crate::base::json::{Lines, complaint};
use crate::base::{cpu, limits, progress};
use crate::records::docs::{Address, Book};
use crate::records::sessions::StartSession;
use crate::{Error, ErrorCode, RawJson, Result};

/// Analyses a repository on the server's disk.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AnalyzeRepo {
    /// The repository's folder.
    pub repo_path: String,
    /// Where the docs go; docs in the repository if omitted.
    pub output_dir: Option<String>,
    /// Only these files: patterns between commas, such as *.py,src/**.
    pub include_patterns: Option<String>,
    /// Not these files.
    pub exclude_patterns: Option<String>,
    /// The project; the current one if omitted, else the repository's name.
    pub project_id: Option<String>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

/// Takes an analysis that was made where the code is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct UploadAnalysis {
    /// The project; the current one if omitted, else the repository's name.
    pub project_id: Option<String>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

impl Host<'_> {
    fn project(self, named: Option<&str>, repo_id: &str) -> Result<String> {
        let given = [named, self.caller.project()]
            .into_iter()
            .flatten()
            .map(str::trim)
            .find(|name| !name.is_empty());
        let project = given.unwrap_or(repo_id.trim());
        limits::check_name("project_id", project)
            .and(limits::check_project(Some(project)))
            .map(|()| project.into())
    }

    pub async fn analyze_repo(self, request: AnalyzeRepo) -> Result<Analyzed> {
        let AnalyzeRepo { user_id, idempotency_key, .. } = request;
        let scope = self.caller.writing(&user_id)?;
        let roots = self.roots.ok_or_else(|| {
            let message = "This server reads no repositories. Run `threadkeep analyze PATH --server URL` where the code is, or start the server with --repo-root.";
            Error::new(ErrorCode::Forbidden, message)
        })?;
        let root = &roots.of(scope.tenant).await?;
        let patterns = Patterns::new(
            request.include_patterns.as_deref(),
            request.exclude_patterns.as_deref(),
        )?;
        let site = Site::find(root, &request.repo_path, request.output_dir.as_deref()).await?;
        let project = self.project(request.project_id.as_deref(), &site.repo_id)?;
        self.keep.backend().objects().await?;

        let book = Book::of(self.keep.backend(), scope, &project);
        let desk = Desk {
            keep: self.keep,
            book,
            folder: &site.docs_folder,
            output: Some(site.output()),
            session: None,
        };
        desk.take_in().await?;
        let earlier = [desk.read(METADATA).await?, desk.read(MODULE_TREE).await?];
        let tell = |done, total| progress::report(done, Some(total), "files parsed");
        let (heading, components) = site.survey(patterns, earlier, &tell).await?;
        let start = StartSession {
            project_id: Some(project),
            user_id: user_id.clone(),
            idempotency_key,
            ..StartSession::default()
        };
        let outcome = self.intake(start, heading, stream::iter(components).map(Ok).boxed()).await;
        // The new session may have evicted another.
        root.adopt_mirrors(site.repo.clone()).await;
        root.sweep_mirrors(self.keep).await;
        outcome
    }

    /// The body is JSON lines: a heading, and then the components.
    pub async fn upload_analysis<E: std::fmt::Display>(
        self,
        request: UploadAnalysis,
        body: impl Stream<Item = Result<Bytes, E>> + Send,
    ) -> Result<Analyzed> {
        let UploadAnalysis { project_id, user_id, idempotency_key } = request;
        self.caller.writing(&user_id)?;
        self.keep.backend().objects().await?;
        let body = body.map_err(|error| {
            Error::invalid("analysis", format!("did not arrive whole ({error}); send it again"))
        });
        let mut lines = Lines::new(body.boxed());
        let heading: Option<Heading> = next(&mut lines).await?;
        let mut heading =
            heading.filter(|heading| heading.threadkeep_analysis == 1).ok_or_else(|| {
                Error::invalid(
                    "analysis",
                    "is empty, or of another version; upgrade the server or `threadkeep analyze`",
                )
            })?;
        heading.repository.uploaded = true;
        Address::new(&heading.repository.docs_folder, METADATA)?;
        limits::check_size(
            "analysis",
            Some(RawJson::encode(&heading.repository).as_str()),
            4 * limits::LINE_BYTES,
        )?;
        let project_id = Some(self.project(project_id.as_deref(), &heading.repo_id)?);
        let components = stream::try_unfold(lines, |mut lines| async move {
            Ok(next(&mut lines).await?.map(|component| (component, lines)))
        });
        let start =
            StartSession { project_id, user_id, idempotency_key, ..StartSession::default() };
        self.intake(start, heading, components.boxed()).await
    }
}

async fn next<T: DeserializeOwned + Send + 'static>(lines: &mut Lines<'_>) -> Result<Option<T>> {
    let (Some(line), number) = (lines.next().await?, lines.number) else { return Ok(None) };
    let refuse = move |error: serde_json::Error| {
        let why = complaint(&error);
        Error::invalid("analysis", format!("cannot be read at line {number}: {why}"))
    };
    cpu::run(line.len(), move || serde_json::from_slice(&line).map_err(refuse)).await.map(Some)
}
