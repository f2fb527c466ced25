//! AIC's log of which model each editor's conversation ran on.

use std::io;

use super::{Desk, Format, Found, dates};
use crate::base::json::Object;
use crate::records::model_records::ModelRecord;

const BATCH: usize = 500;

pub(super) fn knows(line: &Object<'_>) -> bool {
    line.has("m") && line.has("e")
}

#[derive(Default)]
pub(super) struct ModelLog(Vec<ModelRecord>);

impl Format for ModelLog {
    fn name(&self) -> &'static str {
        "aic"
    }

    fn take(&mut self, value: &str, _: u64, desk: &mut Desk<'_>) -> io::Result<()> {
        let line = Object::parse(value).unwrap_or_default();
        let Some(timestamp) = line.get("timestamp").and_then(dates::read) else {
            return desk.skip("has no clear `timestamp`");
        };
        if line.has("c") && line.string("c").is_none() {
            return desk.skip("is no record: `conversation` must be a string");
        }
        let [editor, conversation, model] =
            ["e", "c", "m"].map(|name| line.string(name).unwrap_or_default());
        match (ModelRecord { editor, conversation, model, timestamp }).trimmed() {
            Ok(Some(record)) => self.0.push(record),
            Ok(None) => desk.pass("names no model but auto")?,
            Err(error) => desk.skip(&format!("is no record: {}", error.clause()))?,
        }
        if self.0.len() < BATCH {
            Ok(())
        } else {
            (desk.taker)(Found::Models(std::mem::take(&mut self.0)))
        }
    }

    fn end(self: Box<Self>, desk: &mut Desk<'_>) -> io::Result<()> {
        if self.0.is_empty() { Ok(()) } else { (desk.taker)(Found::Models(self.0)) }
    }
}
