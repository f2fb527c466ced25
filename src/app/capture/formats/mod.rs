//! Reads other programs' conversations from files. It is public only for the fuzzer, and is no part of
//! the library's interface.
//!
//! `text` turns bytes into UTF-8, `values` cuts that into JSON values, and the first value that a
//! format knows decides which reads the rest. What cannot be used is counted, and reading goes on.

mod chatgpt;
mod claude_ai;
mod claude_code;
mod codex;
mod content;
mod conversation;
mod cursor;
mod dates;
mod messages;
mod model_log;
mod queue;
mod skips;
mod text;
mod tree;
mod values;
mod zen;

use std::io::{self, BufRead, Read, Seek};
use std::path::Path;

pub(crate) use self::conversation::{Body, Conversation, Entry, Whereabouts};
pub(crate) use self::skips::Skips;
use self::values::{Value, Values};
use crate::base::json::{self, Object};
use crate::records::model_records::ModelRecord;

pub(crate) enum Found {
    Conversation(Box<Conversation>),
    Models(Vec<ModelRecord>),
    /// The next bytes of Threadkeep's own export.
    Export(Vec<u8>),
}

/// Takes what is found. Its error ends the reading.
pub(crate) type Taker<'a> = &'a mut dyn FnMut(Found) -> io::Result<()>;

#[derive(Default)]
pub(crate) struct Report {
    /// `None` if no format knows the file.
    pub format: Option<&'static str>,
    pub skips: Skips,
    /// What has kept it from being read to its end. All before that has been taken.
    pub trouble: Option<String>,
}

/// What a format works with.
struct Desk<'a> {
    /// `None` for a pipe.
    path: Option<&'a Path>,
    /// Where the value at hand starts.
    line: u64,
    skips: &'a mut Skips,
    taker: Taker<'a>,
}

impl Desk<'_> {
    /// For what was never meant to be a turn.
    fn pass(&mut self, reason: &str) -> io::Result<()> {
        self.skips.add(reason, self.line, 1, false);
        Ok(())
    }

    /// For what is lost.
    fn skip(&mut self, reason: &str) -> io::Result<()> {
        self.skips.add(reason, self.line, 1, true);
        Ok(())
    }

    fn finish(&mut self, mut conversation: Conversation) -> io::Result<()> {
        let has_id = conversation.id.is_some();
        match conversation.entries {
            0 if !has_id => Ok(()),
            _ if !has_id && !conversation.shows => {
                self.skip("ends a conversation with nothing to show")
            }
            _ => {
                conversation.prune(self)?;
                (self.taker)(Found::Conversation(Box::new(conversation)))
            }
        }
    }

    /// For one of an export's conversations.
    fn finish_named(
        &mut self,
        mut conversation: Conversation,
        id: Option<String>,
    ) -> io::Result<()> {
        match id.filter(|id| !id.trim().is_empty()) {
            _ if conversation.entries == 0 => {
                return self.pass("is a conversation with no messages");
            }
            Some(id) => conversation.name(&id),
            None => conversation
                .name_by_place(self, conversation.began.map_or(0, |time| time.timestamp() as u64)),
        }
        self.finish(conversation)
    }

    /// The file's name up to its extensions.
    fn stem(&self) -> Option<&str> {
        let name = self.path?.file_name()?.to_str()?;
        Some(
            [".zst", ".gz", ".jsonl", ".json"]
                .iter()
                .fold(name, |name, end| name.strip_suffix(end).unwrap_or(name)),
        )
    }
}

trait Format {
    fn name(&self) -> &'static str;

    /// `group` is the same for the items of one outermost array.
    fn take(&mut self, value: &str, group: u64, desk: &mut Desk<'_>) -> io::Result<()>;

    fn end(self: Box<Self>, _: &mut Desk<'_>) -> io::Result<()> {
        Ok(())
    }
}

fn detect(value: &str) -> Option<Box<dyn Format>> {
    if let Some(inner) = zen::unquoted(value) {
        return Object::parse(&inner)
            .is_ok_and(|fields| zen::knows(&fields))
            .then(|| Box::new(zen::Zen) as _);
    }
    let fields = Object::parse(value).unwrap_or_default();
    Some(match () {
        () if chatgpt::knows(&fields) => Box::new(chatgpt::ChatGpt),
        () if claude_ai::knows(&fields) => Box::new(claude_ai::ClaudeAi),
        () if cursor::knows(&fields) => Box::<cursor::Cursor>::default(),
        () if zen::knows(&fields) => Box::new(zen::Zen),
        () if codex::knows(&fields) => Box::<codex::Codex>::default(),
        () if model_log::knows(&fields) => Box::<model_log::ModelLog>::default(),
        () if messages::knows(value) => Box::<messages::Messages>::default(),
        () if claude_code::knows(&fields) => Box::<claude_code::ClaudeCode>::default(),
        () => return None,
    })
}

pub(crate) trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

/// Reads a file, which may be compressed or a zip of several.
pub(crate) fn read_file(
    path: Option<&Path>,
    file: &mut dyn Source,
    taker: Taker<'_>,
) -> io::Result<Report> {
    let mut start = Vec::new();
    file.take(4).read_to_end(&mut start)?;
    file.rewind()?;
    if start == text::ZIP { read_zip(path, file, taker) } else { read_stream(path, file, taker) }
}

fn read_zip(path: Option<&Path>, file: &mut dyn Source, taker: Taker<'_>) -> io::Result<Report> {
    let (mut archive, mut whole) = (zip::ZipArchive::new(file)?, Report::default());
    let names: Vec<_> = (0..archive.len())
        .filter_map(|index| Some((index, archive.by_index_raw(index).ok()?.enclosed_name()?)))
        .collect();
    let is_chatgpts = |name: &Path| {
        name.file_name().is_some_and(|name| name.to_string_lossy().starts_with("conversations"))
            && is_readable(name)
    };
    // ChatGPT's export, and Claude's, also holds other things of the user's.
    let is_wanted = if names.iter().any(|(_, name)| is_chatgpts(name)) {
        is_chatgpts
    } else {
        is_readable as fn(&Path) -> bool
    };
    for (index, name) in names.into_iter().filter(|(_, name)| is_wanted(name)) {
        let mut others = |found| match found {
            Found::Export(_) => Err(io::Error::other("it is Threadkeep's export; unzip it first")),
            found => taker(found),
        };
        let place = path.map(|path| path.join(&name));
        let report = archive.by_index(index).map_err(io::Error::from).and_then(|mut member| {
            read_text(place.as_deref(), &mut text::decoded(&mut member)?, &mut others)
        });
        let report = report.unwrap_or_else(|error| Report {
            trouble: Some(error.to_string()),
            ..Report::default()
        });
        whole.format = whole.format.or(report.format);
        whole.skips.absorb(report.skips);
        whole.trouble =
            whole.trouble.or(report.trouble.map(|why| format!("in {}, {why}", name.display())));
    }
    Ok(whole)
}

/// Reads what cannot be read twice.
pub(crate) fn read_stream(
    path: Option<&Path>,
    stream: &mut dyn Read,
    taker: Taker<'_>,
) -> io::Result<Report> {
    let (start, mut stream) = text::peek(stream, 4)?;
    if start != text::ZIP {
        return read_text(path, &mut text::decoded(&mut stream)?, taker);
    }
    let mut file = tempfile::tempfile()?;
    io::copy(&mut stream, &mut file)?;
    file.rewind()?;
    read_zip(path, &mut file, taker)
}

/// Whether a file in a folder or a zip is worth a look.
pub(crate) fn is_readable(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let plain = name.trim_end_matches(".zst").trim_end_matches(".gz");
    !name.starts_with("._") && [".json", ".jsonl", ".ndjson"].iter().any(|end| plain.ends_with(end))
}

fn read_text(path: Option<&Path>, text: &mut dyn Read, taker: Taker<'_>) -> io::Result<Report> {
    let (start, text) = text::peek(text, 64)?;
    let mut text = io::BufReader::with_capacity(256 << 10, text);
    if start
        .trim_ascii_start()
        .strip_prefix(b"{")
        .is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\"threadkeep_export\""))
    {
        while let chunk @ [_, ..] = text.fill_buf()? {
            let size = chunk.len();
            taker(Found::Export(chunk.to_vec()))?;
            text.consume(size);
        }
        return Ok(Report { format: Some("threadkeep"), ..Report::default() });
    }
    if start.get(..2).is_some_and(|start| start.contains(&0)) {
        return Err(io::Error::other(
            "it is no text, or is UTF-16 without a byte-order mark; save it as UTF-8",
        ));
    }
    let (mut values, mut skips, mut format) = (Values::new(text), Skips::default(), None);
    let mut desk = Desk { path, line: 0, skips: &mut skips, taker };
    let mut trouble = None;
    while let Ok(Some(Value { bytes, line, group })) =
        values.next().map_err(|error| trouble = Some(error.to_string()))
    {
        desk.line = line;
        let text = bytes.and_then(|bytes| {
            String::from_utf8(bytes).map_err(|_| "is not UTF-8; save the file as that")
        });
        match text.as_deref().map(json::mend_surrogates) {
            Err(reason) => desk.skip(reason)?,
            Ok(text) if let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(&text) => {
                desk.line += error.line().saturating_sub(1) as u64;
                desk.skip(&format!("is not valid JSON: {}", json::complaint(&error)))?
            }
            Ok(text) => {
                format = format.or_else(|| detect(&text));
                match &mut format {
                    Some(format) => format.take(&text, group, &mut desk)?,
                    None => desk.skip("is in no format that can be imported")?,
                }
            }
        }
    }
    let name = format.as_ref().map(|format| format.name());
    format.map_or(Ok(()), |format| format.end(&mut desk))?;
    Ok(Report { format: name, skips, trouble })
}

/// Reads any bytes, and panics if that gives a turn that the server would refuse.
pub fn fuzz(bytes: &[u8]) {
    let mut check = |found| {
        if let Found::Conversation(mut conversation) = found {
            conversation.check();
        }
        Ok(())
    };
    let _ = read_file(None, &mut io::Cursor::new(bytes), &mut check);
}
