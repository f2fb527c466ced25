//! Starts a repository's session, and fills its workspace from a stream of components.

use std::collections::{BTreeMap, HashSet};

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use serde::Serialize;

use super::cache;
use super::changes::Changes;
use super::checkout::blocking;
use super::component::{Component, ComponentType};
use super::leaves::{self, Node};
use super::report::{Analyzed, Heading, Overview, Stats};
use super::workshop::{self, Host, Workshop, spoilt};
use crate::base::error::excerpt;
use crate::base::together;
use crate::base::{json, limits};
use crate::records::docs::{CodeWriter, Excerpt};
use crate::records::sessions::{CloseSession, Outcome, StartSession};
use crate::{Error, Origin, RawJson, Result};

/// Of a component's docstring and source, for search.
const EXCERPT_BYTES: usize = 1_000;
/// Of all ids, wherever they are named. They are held in memory.
const GRAPH_BYTES: usize = 256 << 20;
const SHARED: [&str; 4] = ["component_index", "dependencies", "leaf_nodes", "languages"];

/// What is kept of the components as they pass.
struct Tally {
    nodes: Vec<Node>,
    /// For each, the length of its file's name in its id, and the place of its line.
    places: Vec<(usize, u64, u32)>,
    languages: BTreeMap<String, u64>,
    code: CodeWriter,
    bytes: u64,
    graph_bytes: usize,
}

fn refusal(problem: impl std::fmt::Display) -> Error {
    Error::invalid("analysis", problem)
}

fn pretty(value: &impl Serialize) -> String {
    json::pretty(&RawJson::encode(value))
}

impl Tally {
    /// Returns the component's line.
    fn add(&mut self, component: Component) -> Result<Bytes> {
        let line = Bytes::from(String::from(RawJson::encode(&component)) + "\n");
        let Component {
            id,
            name,
            relative_path,
            language,
            member_of,
            depends_on,
            docstring,
            source_code,
            ..
        } = component;
        let is_a_word =
            language.len() <= 32 && language.bytes().all(|byte| byte.is_ascii_graphic());
        if id != format!("{relative_path}::{name}") || id.contains(char::is_control) || !is_a_word {
            return Err(refusal(format!(
                "has `{}`, whose id is not its path and name, or whose language is no word",
                excerpt(&id)
            )));
        }
        self.graph_bytes +=
            depends_on.iter().chain(&member_of).chain([&id]).map(|id| id.len() + 24).sum::<usize>();
        *self.languages.entry(language).or_default() += 1;
        if self.nodes.len() >= limits::COMPONENTS
            || self.graph_bytes > GRAPH_BYTES
            || self.languages.len() > 64
        {
            return Err(Error::too_large(
                "analysis",
                "has too many components or dependencies; narrow it with patterns to include",
            ));
        }
        let start = |text: &str| text[..text.floor_char_boundary(EXCERPT_BYTES)].to_owned();
        let said = docstring
            .filter(|said| said.lines().next().is_some_and(|line| !source_code.contains(line)));
        let text = said
            .as_deref()
            .map_or_else(|| start(&source_code), |said| start(said) + "\n" + &start(&source_code));
        self.code
            .add(&Excerpt { id: id.clone(), start_line: component.start_line, text })
            .map_err(refusal)?;
        self.nodes.push(Node { id, kind: component.component_type, member_of, depends_on });
        self.places.push((relative_path.len(), self.bytes, line.len() as u32));
        self.bytes += line.len() as u64;
        Ok(line)
    }

    fn digest(self, heading: &Heading) -> Result<Digest> {
        #[derive(Serialize)]
        struct Listed<'a> {
            id: &'a str,
            r#type: ComponentType,
            file: &'a str,
        }
        let (Self { nodes, places, languages, code, .. }, mut seen) = (self, HashSet::new());
        if nodes.len() != heading.total_components {
            return Err(refusal(format!(
                "has {} components, and says {}; send it whole",
                nodes.len(),
                heading.total_components
            )));
        }
        if let Some(node) = nodes.iter().find(|node| !seen.insert(&node.id)) {
            return Err(refusal(format!("has `{}` twice", excerpt(&node.id))));
        }
        let both = || nodes.iter().zip(&places);
        let table = cache::table(both().map(|(node, place)| (node.id.as_str(), place.1, place.2)));
        let index: Vec<_> = both()
            .map(|(node, place)| Listed {
                id: &node.id,
                r#type: node.kind,
                file: &node.id[..place.0],
            })
            .collect();
        let dependent = nodes.iter().filter(|node| !node.depends_on.is_empty());
        let dependencies: indexmap::IndexMap<_, _> =
            dependent.map(|node| (&node.id, &node.depends_on)).collect();
        let leaves = leaves::leaf_nodes(&nodes);
        Ok(Digest {
            shared: [pretty(&index), pretty(&dependencies), pretty(&leaves), pretty(&languages)],
            table: table.ok_or_else(|| refusal("has ids that cannot be indexed"))?,
            code: code.finish().map_err(refusal)?,
            stats: Stats {
                total_components: nodes.len(),
                total_leaf_nodes: leaves.len(),
                languages,
                counts: heading.counts.clone(),
            },
        })
    }
}

struct Digest {
    /// In the order of [`SHARED`].
    shared: [String; 4],
    table: Vec<u8>,
    code: Vec<u8>,
    stats: Stats,
}

impl Host<'_> {
    /// `start` has the project, the user and the idempotency key.
    pub(super) async fn intake(
        self,
        mut start: StartSession,
        heading: Heading,
        components: BoxStream<'_, Result<Component>>,
    ) -> Result<Analyzed> {
        let (repo_id, commit) =
            (Some(heading.repo_id.clone()), heading.repository.analyzed_commit.clone());
        start.origin = Some(Origin { repo_id, commit, ..Origin::default() });
        start.repository = Some(heading.repository.clone());
        let may_be_repeated = start.idempotency_key.is_some();
        let session = self.keep.start_session(self.caller, start).await?.session;
        let workshop = Workshop::of(self, session).await.ok_or_else(spoilt)?;
        if may_be_repeated && workshop.docs_written().await?.is_some() {
            return workshop.recall().await;
        }
        let (status, user_id) = (Some(Outcome::Failed), workshop.owner.clone());
        let request = CloseSession { status, user_id, ..CloseSession::new(workshop.id) };
        let (keep, caller) = (self.keep.clone(), self.caller.clone());
        // In a task of its own, since this call may be cancelled, or its client hang up.
        let (filled, told) = tokio::sync::oneshot::channel::<bool>();
        let cleaning = together::spawn(async move {
            // A repeat finds the same session, and fills it then.
            if told.await != Ok(true) && !may_be_repeated {
                let _ = keep.close_session(&caller, request).await;
            }
        });
        let outcome = Box::pin(workshop.fill(heading, components)).await;
        let _ = (filled.send(outcome.is_ok()), cleaning.await);
        outcome
    }
}

impl Workshop<'_> {
    async fn fill(
        &self,
        heading: Heading,
        components: BoxStream<'_, Result<Component>>,
    ) -> Result<Analyzed> {
        let (nodes, places, languages, bytes, graph_bytes) = Default::default();
        let mut tally = Tally {
            nodes,
            places,
            languages,
            code: CodeWriter::new().map_err(refusal)?,
            bytes,
            graph_bytes,
        };
        let mut failure = None;
        let lines = components
            .map(|component| tally.add(component?))
            .inspect_err(|error| failure = Some(error.clone()));
        // The components may all be at hand, and other requests must get their turns.
        let lines = lines.then(|line| async {
            tokio::task::coop::consume_budget().await;
            line
        });
        let stored = self
            .host
            .keep
            .upload_artifact(self.host.caller, self.upload(cache::LINES), lines)
            .await;
        failure.map_or(stored, Err)?;

        let (digest, heading) = blocking(move || Ok((tally.digest(&heading)?, heading))).await?;
        self.cache(cache::TABLE, digest.table.into()).await?;
        self.cache(cache::BASIS, String::from(RawJson::encode(&heading.basis)).into()).await?;
        let overview = Overview {
            session_id: self.id,
            project_id: self.project.clone(),
            repository: heading.repository,
            stats: digest.stats,
        };
        let shared = SHARED.into_iter().zip(digest.shared).chain([("summary", pretty(&overview))]);
        let mut files = BTreeMap::new();
        for (name, text) in
            shared.chain(heading.changes.as_ref().map(|changes| ("changes", pretty(changes))))
        {
            files.insert(name.to_owned(), self.share(&format!("{name}.json"), text).await?);
        }
        self.book().put_code(self.id, digest.code).await?;
        self.set_docs_written(false).await?;
        Ok(Analyzed { warnings: heading.warnings, ..announced(overview, files, heading.changes) })
    }

    /// The answer to a repeat.
    async fn recall(&self) -> Result<Analyzed> {
        let (overview, mut files, mut changes) =
            (workshop::decoded(&self.need("summary.json").await?).await?, BTreeMap::new(), None);
        for name in SHARED.into_iter().chain(["summary", "changes"]) {
            let Some(found) = self.find(&format!("{name}.json")).await? else { continue };
            if name == "changes" {
                changes = Some(workshop::decoded(&found).await?);
            }
            let path = self
                .mirror()
                .filter(|_| self.host.is_local)
                .and_then(|mirror| mirror.path(&found.artifact.name));
            files.insert(name.to_owned(), path.unwrap_or(found.artifact.uri));
        }
        Ok(announced(overview, files, changes))
    }
}

fn announced(
    overview: Overview,
    files: BTreeMap<String, String>,
    changes: Option<Changes>,
) -> Analyzed {
    let next = match &changes {
        _ if overview.stats.total_components == 0 => {
            "No components were found; check repo_path, the patterns and stats.skipped."
        }
        None => {
            "Group the ids in leaf_nodes.json into modules, call save_module_tree, write a page for each module and an overview, and then call close_session."
        }
        Some(changes) if changes.no_changes => "The docs are up to date; call close_session.",
        Some(_) => {
            "Update the pages of the affected modules and then of the cascade, place the new files in modules, and then call close_session."
        }
    };
    let how = match files.values().any(|place| place.starts_with("threadkeep://")) {
        true => " Read a file with read_artifact, by a name such as leaf_nodes.json.",
        false => "",
    };
    Analyzed { overview, files, changes, warnings: Vec::new(), hint: [next, how].concat() }
}
