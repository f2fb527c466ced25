//! A stored turn, read as messages.

use std::sync::Arc;

use super::message::{Message, Part, Role};
use super::parse;
use crate::base::json::Object;
use crate::records::threads::record::{Header, Kind, Record};
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct Turn {
    pub header: Header,
    pub seq: u64,
    pub follows_reasoning: bool,
    pub follows_edit: bool,
    pub measure: Measure,
    /// A deleted turn has none, and any other at least one.
    pub messages: Vec<Message>,
    pub paths: Vec<String>,
}

/// What decides how far back a read goes.
#[derive(Debug, Clone, Copy)]
pub(super) struct Measure {
    pub tokens: u64,
    /// Of its JSON.
    pub length: usize,
    pub is_result: bool,
}

impl Measure {
    pub fn of(record: &Record) -> Self {
        let (tokens, length) = (record.header.tokens as u64, record.length);
        Self { tokens, length, is_result: record.is(Kind::Result) }
    }
}

impl Turn {
    pub fn read_all(records: &[Record]) -> Result<Vec<Arc<Self>>> {
        records.iter().map(|record| Self::read(record).map(Arc::new)).collect()
    }

    pub fn read(record: &Record) -> Result<Self> {
        let &Record { header, seq, follows_reasoning, follows_edit, .. } = record;
        let (messages, paths) =
            if record.is_deleted() { Default::default() } else { contents(record)? };
        Ok(Self {
            header,
            seq,
            follows_reasoning,
            follows_edit,
            measure: Measure::of(record),
            messages,
            paths,
        })
    }

    pub fn is_deleted(&self) -> bool {
        self.messages.is_empty()
    }

    /// About how much memory it takes. A part that is not plain text is often held twice.
    pub fn weight(&self) -> usize {
        let parts = || self.messages.iter().flat_map(|message| &message.parts);
        let copies = if parts().all(|part| matches!(part, Part::Text(..))) { 1 } else { 2 };
        let rooms =
            self.messages.iter().map(|message| message.parts.capacity() * size_of::<Part>());
        let own = size_of::<Self>() + self.messages.capacity() * size_of::<Message>();
        own + rooms.sum::<usize>() + copies * self.measure.length
    }
}

fn contents(record: &Record) -> Result<(Vec<Message>, Vec<String>)> {
    let (json, header) = (record.json()?, record.header);
    let fields = Object::parse(&json).map_err(|_| Error::unreadable("turn"))?;
    let mut messages =
        parse::messages(&fields, header.dialect).map_err(|_| Error::unreadable("turn"))?;
    if let [only] = &mut messages[..] {
        let is_counted = !header.estimated && only.dialect == header.dialect && only.is_plain();
        only.counted = is_counted.then_some(header.tokens);
    }
    messages.shrink_to_fit();
    for message in &mut messages {
        message.seq = record.seq;
        message.parts.shrink_to_fit();
        if let ([Part::Text(text, _)], false) = (&mut message.parts[..], message.role == Role::Tool)
        {
            text.put_in_message(message.role);
        }
    }
    Ok((messages, fields.strings("files").unwrap_or_default()))
}
