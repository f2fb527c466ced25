//! Writing and editing a session's docs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::view::{line_of, no_page, snippet};
use super::workshop::{Host, Workshop};
use crate::base::limits;
use crate::base::text::mark_length;
use crate::records::docs::{Splice, check_filename};
use crate::records::sessions::SessionId;
use crate::storage::operation::{Fingerprint, Operation};
use crate::{Error, ErrorCode, Result};

const UNDO_STEPS: usize = 20;

/// Writes a new page.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WriteDocFile {
    /// The session that analyze_repo returned.
    pub session_id: SessionId,
    /// Its name in the output folder; .md is added if absent.
    pub filename: String,
    /// The whole page, in Markdown.
    #[schemars(extend("x-may-be-empty" = true))]
    pub content: String,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Command {
    StrReplace,
    Insert,
    Undo,
}

/// Edits a page.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EditDocFile {
    /// The session that analyze_repo returned.
    pub session_id: SessionId,
    /// The page's name in the output folder.
    pub filename: String,
    /// What to do.
    pub command: Command,
    /// For str_replace: text that occurs exactly once.
    pub old_str: Option<String>,
    /// The text to put in its place, or to insert.
    pub new_str: Option<String>,
    /// For insert: the line to go after; 0 for the start.
    pub insert_line: Option<u32>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Written {
    pub filename: String,
    /// Its file, if the repository is on the caller's host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    pub lines: usize,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Edited {
    #[serde(flatten)]
    pub page: Written,
    /// The lines around the edit, numbered.
    pub snippet: String,
}

impl EditDocFile {
    fn check(&self) -> Result<()> {
        let (replaces, inserts) =
            (self.command == Command::StrReplace, self.command == Command::Insert);
        // Some clients fill in a 0 for every number.
        for (field, is_given, is_needed, is_taken) in [
            ("old_str", self.old_str.is_some(), replaces, replaces),
            ("new_str", self.new_str.is_some(), inserts, replaces || inserts),
            (
                "insert_line",
                self.insert_line.is_some(),
                inserts,
                inserts || self.insert_line == Some(0),
            ),
        ] {
            match is_given {
                false if is_needed => {
                    return Err(Error::invalid(field, "is needed for this command; give it"));
                }
                true if !is_taken => {
                    return Err(Error::invalid(field, "is not for this command; omit it"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn splice(&self, content: &str, undo: &mut Vec<Splice>) -> Result<Splice> {
        // A checkout on Windows may have other line ends than a model writes.
        let has_crlf = content.contains("\r\n")
            && content.matches('\n').count() == content.matches("\r\n").count();
        let fitted = |text: &str| {
            if has_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.into() }
        };
        let new = self.new_str.as_deref().unwrap_or_default();
        match self.command {
            Command::Undo => undo.pop().ok_or_else(|| {
                Error::about(
                    ErrorCode::Conflict,
                    "command",
                    "finds no edit of this page by this session left to undo",
                )
            }),
            Command::StrReplace => {
                let old = fitted(self.old_str.as_deref().unwrap_or_default());
                match content.find(&old).zip(content.rfind(&old)) {
                    Some((at, last)) if at == last => {
                        Ok(Splice { at, length: old.len(), text: fitted(new) })
                    }
                    Some((first, last)) => {
                        let [first, last] = [first, last].map(|at| line_of(content, at) + 1);
                        Err(Error::invalid(
                            "old_str",
                            format!(
                                "occurs more than once, first on line {first} and last on line {last}; add some of the text around it"
                            ),
                        ))
                    }
                    None => Err(Error::invalid(
                        "old_str",
                        "does not occur in the page; it must match exactly, spaces too",
                    )),
                }
            }
            Command::Insert => {
                let (after, count) =
                    (self.insert_line.unwrap_or(0) as usize, content.lines().count());
                if after > count {
                    return Err(Error::invalid(
                        "insert_line",
                        format!("must be from 0 to {count}, the page's last line"),
                    ));
                }
                let at: usize = content.split_inclusive('\n').take(after).map(str::len).sum();
                let before = if at > 0 && !content[..at].ends_with('\n') { "\n" } else { "" };
                let text =
                    fitted(&[before, new, if new.ends_with('\n') { "" } else { "\n" }].concat());
                let mark = if at == 0 { mark_length(content.as_bytes()) } else { 0 };
                Ok(Splice { at: at + mark, length: 0, text })
            }
        }
    }
}

fn within<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder)?.strip_prefix('/')
}

impl Workshop<'_> {
    /// A model may also write it with the output folder's path, whole or from the repository.
    pub(super) fn page_name(&self, given: &str) -> Result<String> {
        let (whole, given) =
            (self.repository.output_dir.as_str(), given.trim().trim_start_matches("./"));
        let mut starts = [whole].into_iter().chain(within(whole, &self.repository.repo_path));
        let name = starts.find_map(|start| within(given, start)).unwrap_or(given);
        let name = if name.to_ascii_lowercase().ends_with(".md") {
            name.into()
        } else {
            format!("{name}.md")
        };
        check_filename(&name).map(|()| name)
    }

    /// Changes a page, and notes that the session has written one.
    async fn revise(
        &self,
        filename: String,
        fingerprint: Fingerprint,
        idempotency_key: Option<&str>,
        make: impl FnMut(Option<&str>, &mut Vec<Splice>) -> Result<String>,
    ) -> Result<(Written, String)> {
        let fingerprint =
            fingerprint.value("session_id", Some(self.id)).text("filename", Some(&filename));
        // Keys are told apart by session, as they are for its state.
        let operation = Operation::new(idempotency_key, fingerprint)?.within(self.id.as_bytes());
        let desk = self.desk();
        let content = desk.change(&filename, &operation, make).await?;
        match self.set_docs_written(true).await {
            // The page stays, though its session has just ended.
            Err(error) if error.code() != ErrorCode::NotFound => return Err(operation.unknown()),
            _ => {}
        }
        let path = desk.output.filter(|_| self.host.is_local).map(|output| output.shown(&filename));
        Ok((Written { filename, path, lines: content.lines().count() }, content))
    }
}

impl Host<'_> {
    pub async fn write_doc_file(self, request: WriteDocFile) -> Result<Written> {
        self.caller.writing(&request.user_id)?;
        limits::check_size("content", Some(&request.content), limits::DOC_BYTES)?;
        let workshop = Workshop::open(self, request.session_id, &request.user_id).await?;
        let make = |current: Option<&str>, _: &mut Vec<Splice>| match current {
            Some(_) => Err(Error::about(
                ErrorCode::Conflict,
                "filename",
                "exists already; change it with edit_doc_file",
            )),
            None => Ok(request.content.clone()),
        };
        let (filename, fingerprint) = (
            workshop.page_name(&request.filename)?,
            Fingerprint::of("write").text("content", Some(&request.content)),
        );
        Ok(workshop
            .revise(filename, fingerprint, request.idempotency_key.as_deref(), make)
            .await?
            .0)
    }

    pub async fn edit_doc_file(self, request: EditDocFile) -> Result<Edited> {
        self.caller.writing(&request.user_id)?;
        let workshop = Workshop::open(self, request.session_id, &request.user_id).await?;
        request.check()?;
        let mut edited = None;
        let make = |current: Option<&str>, undo: &mut Vec<Splice>| {
            let content = current.ok_or_else(no_page)?;
            let Splice { at, length, text } = request.splice(content, undo)?;
            let old = content.get(at..at + length).ok_or_else(|| Error::unreadable("doc"))?;
            if request.command != Command::Undo {
                undo.push(Splice { at, length: text.len(), text: old.into() });
                undo.drain(..undo.len().saturating_sub(UNDO_STEPS));
            }
            edited = Some(at..at + text.len());
            Ok([&content[..at], &text, &content[at + length..]].concat())
        };
        let fingerprint = Fingerprint::of("edit")
            .value("command", Some(request.command as u8))
            .text("old_str", request.old_str.as_ref())
            .text("new_str", request.new_str.as_ref())
            .value("insert_line", request.insert_line);
        let filename = workshop.page_name(&request.filename)?;
        let (page, content) = workshop
            .revise(filename, fingerprint, request.idempotency_key.as_deref(), make)
            .await?;
        // A repeat does not know where its edit went.
        let found = || {
            request.new_str.as_ref().and_then(|new| content.find(new).map(|at| at..at + new.len()))
        };
        Ok(Edited { page, snippet: snippet(&content, edited.or_else(found).unwrap_or(0..0)) })
    }
}
