//! Tables for people and JSON for programs.

use std::io::{self, Write};

use comfy_table::{Table, presets};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Stop;

/// Text that cannot move a terminal's cursor or change its colours.
pub(super) fn printable(text: &str) -> String {
    text.replace(drives, "\u{fffd}")
}

/// Control characters, and those that turn the direction of text or end a line unseen.
fn drives(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text of several lines, indented so that none passes for a line of ours.
pub(super) fn quoted(text: &str) -> String {
    let lines = text.lines().map(|line| format!("    {}", printable(&line.replace('\t', "    "))));
    lines.collect::<Vec<_>>().join("\n")
}

/// JSON that means the same and cannot drive a terminal either.
pub(super) fn harmless(json: &str) -> String {
    let escape =
        |c: char| if drives(c) && c > '~' { format!("\\u{:04x}", c as u32) } else { c.into() };
    if json.contains(|c| drives(c) && c > '~') {
        json.chars().map(escape).collect()
    } else {
        json.into()
    }
}

pub(super) fn table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [impl AsRef<str>; N]>,
) -> Result<(), Stop> {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(header)
        .add_rows(rows.map(|row| row.map(|cell| printable(cell.as_ref()))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    line(&table.trim_fmt())
}

pub(super) fn json(value: &serde_json::Value) -> Result<(), Stop> {
    line(&harmless(&format!("{value:#}")))
}

/// A remark for the person, beside the output.
pub(super) fn say(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// Counts bytes on standard error, if that is a terminal.
pub(super) fn progress(total: Option<u64>, wanted: bool) -> ProgressBar {
    let (bar, template) = match total {
        _ if !wanted => return ProgressBar::hidden(),
        Some(total) => (ProgressBar::new(total), "{wide_bar} {bytes} of {total_bytes}, {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {bytes}, {bytes_per_sec}"),
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

/// A reader that has seen enough, such as `head`, is no failure.
pub(super) fn line(text: &str) -> Result<(), Stop> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
