//! Looks into a transcript for what a hook's payload does not say.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::base::json::{self, Object};
use crate::base::text;
use crate::records::model_records;
use crate::records::threads::Gist;

const EDGE_BYTES: u64 = 256 << 10;
/// The event is not yet safe while this reads.
const PATIENCE: Duration = Duration::from_millis(300);

/// Opening anything else than a file could block.
fn open(path: &Path) -> Option<File> {
    path.is_file().then(|| File::open(path).ok())?
}

fn with_line<T>(line: &[u8], read: impl FnOnce(&Object<'_>) -> Option<T>) -> Option<T> {
    read(&Object::parse(&json::mend_surrogates(&text::lossy(line))).ok()?)
}

fn model_of(line: &[u8]) -> Option<String> {
    memchr::memmem::find(line, b"\"model\"")?;
    with_line(line, |line| {
        let is_subagents = line.get("isSidechain").is_some_and(|flag| flag.get() == "true");
        model_records::model_name(
            &line.object("message").filter(|_| !is_subagents)?.string("model")?,
        )
    })
}

/// The model of the last answer: from the file's end, and only if that has none from all of it.
pub(super) fn model(path: &Path) -> Option<String> {
    let (began, mut file, mut end) = (Instant::now(), open(path)?, Vec::new());
    let start =
        file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(EDGE_BYTES))).ok()?;
    file.by_ref().take(2 * EDGE_BYTES).read_to_end(&mut end).ok()?;
    let whole_lines: Vec<_> =
        end.split(|byte| *byte == b'\n').skip(usize::from(start > 0)).collect();
    whole_lines.into_iter().rev().find_map(model_of).or_else(|| {
        file.rewind().ok().filter(|()| start > 0)?;
        let lines = BufReader::new(file)
            .split(b'\n')
            .map_while(Result::ok)
            .take_while(|_| began.elapsed() < PATIENCE);
        lines.filter_map(|line| model_of(&line)).last()
    })
}

/// What a subagent was asked.
pub(super) fn first_prompt(path: &Path) -> Option<String> {
    let mut lines = BufReader::new(open(path)?.take(EDGE_BYTES)).split(b'\n').map_while(Result::ok);
    lines.find_map(|line| {
        let gists = with_line(&line, |line| {
            Gist::of(&crate::RawJson::new(line.get("message")?).ok()?, None).ok()
        })?;
        gists.into_iter().find(|gist| gist.human).map(|gist| gist.texts.join("\n"))
    })
}
