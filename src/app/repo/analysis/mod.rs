//! Finds a repository's components and their dependencies.
//!
//! Each file becomes an `outline` on its own, in parallel, from the `marks` that its language's query
//! sets. Then `resolve` follows each name in them to its definition.

mod comments;
mod languages;
mod macros;
mod marks;
mod modules;
mod names;
mod outline;
mod resolve;

use std::io::{self};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use cap_std::fs::Dir;

use self::languages::Language;
use self::modules::Layout;
use self::outline::Outline;
use self::resolve::{Id, Resolver};
use super::checkout;
use super::component::Component;
use super::report::FileCounts;
use super::walk::Patterns;
use crate::base::limits;
use crate::base::text::lossy;
use crate::{Error, ErrorCode, Result};

const FILE_BYTES: u64 = 2 << 20;
/// Of all the files that are parsed, which are held in memory together.
const SOURCE_BYTES: usize = 512 << 20;
const THREADS: usize = 8;

/// Shared with whoever waits for an analysis.
#[derive(Default)]
pub(crate) struct Gauge {
    pub done: AtomicU64,
    pub total: AtomicU64,
    pub is_abandoned: AtomicBool,
}

pub(super) struct Analysis {
    /// Those that were parsed, in the order of their paths.
    files: Vec<Outline>,
    /// For each definition, its type and what it depends on.
    links: Vec<(Id, Option<Id>, Vec<Id>)>,
    pub counts: FileCounts,
}

/// A source file as UTF-8 with plain line ends. `None` if it is binary.
pub(super) fn text(bytes: Vec<u8>) -> Option<String> {
    let text = Some(lossy(&bytes).into_owned()).filter(|text| !text.contains('\0'))?;
    Some(match (text.contains('\r'), text.contains('\n')) {
        (false, _) => text,
        (true, true) => text.replace("\r\n", "\n"),
        (true, false) => text.replace('\r', "\n"),
    })
}

fn outline(
    repo: &Dir,
    path: &str,
    language: &'static Language,
    counts: &mut FileCounts,
) -> Option<Outline> {
    let skipped = &mut counts.skipped;
    let reason = match checkout::read(repo, path, FILE_BYTES).map(text) {
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => &mut skipped.too_large,
        Err(_) => &mut skipped.unreadable,
        Ok(None) => &mut skipped.binary,
        Ok(Some(text)) => match Outline::of(language.given(path, &text), path.into(), text) {
            Some(outline) => return Some(outline),
            None => &mut skipped.unparsable,
        },
    };
    *reason += 1;
    None
}

fn go_modules(repo: &Dir, files: &[String]) -> Vec<(String, String)> {
    let read = |path: &String| {
        let text = text(checkout::read(repo, path, FILE_BYTES).ok()?)?;
        let name = text
            .lines()
            .find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next())?;
        Some((modules::parent(path)?.to_owned(), name.trim_matches('"').to_owned()))
    };
    files.iter().filter(|path| path.rsplit('/').next() == Some("go.mod")).filter_map(read).collect()
}

impl Analysis {
    pub fn run(
        repo: &Dir,
        name: &str,
        files: &[String],
        patterns: &Patterns,
        gauge: &Gauge,
    ) -> Result<Self> {
        let wanted = files.iter().filter(|path| !path.ends_with(".min.js") && patterns.admit(path));
        let sources: Vec<_> = wanted.filter_map(|path| Some((path, Language::of(path)?))).collect();
        gauge.total.store(sources.len() as u64, Relaxed);
        let (next, bytes, components) =
            (AtomicUsize::new(0), AtomicUsize::new(0), AtomicUsize::new(0));
        let is_too_large =
            || bytes.load(Relaxed) > SOURCE_BYTES || components.load(Relaxed) > limits::COMPONENTS;
        let work = || {
            let (mut outlines, mut counts) = (Vec::new(), FileCounts::default());
            while let Some((path, language)) = sources.get(next.fetch_add(1, Relaxed))
                && !is_too_large()
                && !gauge.is_abandoned.load(Relaxed)
            {
                if let Some(outline) = outline(repo, path, language, &mut counts) {
                    bytes.fetch_add(outline.text.len(), Relaxed);
                    components.fetch_add(outline.definitions.len(), Relaxed);
                    counts.files_analyzed += 1;
                    counts.files_with_errors += u64::from(outline.has_errors);
                    counts.lines += outline.text.lines().count() as u64;
                    outlines.push(outline);
                }
                gauge.done.fetch_add(1, Relaxed);
            }
            (outlines, counts)
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(THREADS);
        let parts = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            workers.into_iter().map(|worker| worker.join()).collect::<Result<Vec<_>, _>>()
        });
        let (mut outlines, mut counts) = (Vec::new(), FileCounts::default());
        for (some, more) in parts.unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
            outlines.extend(some);
            counts.add(&more);
        }
        if is_too_large() {
            let problem = format!(
                "has over {} components or 512 MiB of source; narrow it with patterns to include, or name a folder within it",
                limits::COMPONENTS
            );
            return Err(Error::too_large("repo_path", problem));
        }
        if gauge.is_abandoned.load(Relaxed) {
            return Err(Error::new(ErrorCode::Unavailable, "The analysis was given up."));
        }
        outlines.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let resolver =
            Resolver::new(&outlines, Layout::new(name, &outlines, go_modules(repo, files)));
        let ids = outlines
            .iter()
            .enumerate()
            .flat_map(|(file, outline)| (0..outline.definitions.len()).map(move |at| (file, at)));
        let links = ids
            .map(|id| (id, resolver.owner(id), Vec::from_iter(resolver.dependencies(id))))
            .collect();
        drop(resolver);
        Ok(Self { files: outlines, links, counts })
    }

    pub fn has_components(&self, path: &str) -> bool {
        let found = self.files.binary_search_by(|file| file.path.as_str().cmp(path));
        found.is_ok_and(|at| !self.files[at].definitions.is_empty())
    }

    pub fn len(&self) -> usize {
        self.links.len()
    }

    fn id(&self, (file, at): Id) -> String {
        format!("{}::{}", self.files[file].path, self.files[file].definitions[at].qualified)
    }

    /// By file, and then by place.
    pub fn into_components(self) -> impl Iterator<Item = Component> + Send {
        (0..self.links.len()).map(move |at| {
            let (id, owner, dependencies) = &self.links[at];
            let (file, definition) = (&self.files[id.0], &self.files[id.0].definitions[id.1]);
            let source = |span: &std::ops::Range<usize>| {
                let before = file.text.get(..span.start).unwrap_or_default();
                let line = before.trim_end_matches([' ', '\t']);
                let start =
                    if line.is_empty() || line.ends_with('\n') { line.len() } else { span.start };
                file.text.get(start..span.end).unwrap_or_default().trim_end()
            };
            Component {
                id: self.id(*id),
                name: definition.qualified.clone(),
                component_type: definition.kind,
                language: file.language.name.into(),
                relative_path: file.path.clone(),
                start_line: definition.lines.0,
                end_line: definition.lines.1,
                docstring: definition.docstring.clone(),
                member_of: owner.map(|owner| self.id(owner)),
                depends_on: dependencies.iter().map(|id| self.id(*id)).collect(),
                source_code: definition.spans.iter().map(source).collect::<Vec<_>>().join("\n\n"),
            }
        })
    }
}
