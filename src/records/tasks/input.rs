//! What a worker has asked for, and the answers. A key is asked once in a task's life.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::TaskStatus;
use crate::base::error::excerpt;
use crate::base::hash::digest;
use crate::base::json::Object;
use crate::base::limits;
use crate::storage::store::codec;
use crate::{Error, ErrorCode, RawJson, Result};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Input {
    open: IndexMap<String, RawJson>,
    /// Each with a digest of its request, by which a repeat is told from a new question.
    answered: IndexMap<String, (String, RawJson)>,
}

fn mark(request: &RawJson) -> String {
    hex::encode(digest::<8>(&[&request.canonical()]))
}

/// The entries of a request's `field`.
pub(super) fn by_key(field: &str, json: &RawJson) -> Result<IndexMap<String, RawJson>> {
    limits::check_size(field, Some(json.as_str()), limits::VALUE_BYTES)?;
    let entries =
        Object::of(json.raw()).ok_or_else(|| Error::invalid(field, "must be an object"))?;
    Ok(entries.iter().map(|(key, value)| (key.into(), RawJson::encode(value))).collect())
}

impl Input {
    /// Makes these the open requests, but for those that have their answers.
    pub fn ask(&mut self, requests: &IndexMap<String, RawJson>) -> Result<()> {
        self.open.clear();
        for (key, request) in requests {
            match self.answered.get(key) {
                None => drop(self.open.insert(key.clone(), request.clone())),
                Some((asked, _)) if *asked == mark(request) => {}
                Some(_) => {
                    let problem = format!(
                        "has the key `{}` of an earlier request, which has been answered; use a new key",
                        excerpt(key)
                    );
                    return Err(Error::about(ErrorCode::Conflict, "input_requests", problem));
                }
            }
        }
        Ok(())
    }

    /// As MCP has it, an answer to no open request is passed over.
    pub fn answer(&mut self, responses: &IndexMap<String, RawJson>) {
        for (key, response) in responses {
            if let Some(request) = self.open.shift_remove(key) {
                self.answered.insert(key.clone(), (mark(&request), response.clone()));
            }
        }
    }

    pub fn status(&self) -> TaskStatus {
        if self.open.is_empty() { TaskStatus::Working } else { TaskStatus::InputRequired }
    }

    pub fn requests(&self) -> RawJson {
        RawJson::encode(&self.open)
    }

    pub fn responses(&self) -> RawJson {
        let responses = self.answered.iter().map(|(key, (_, response))| (key, response));
        RawJson::encode(&responses.collect::<IndexMap<_, _>>())
    }

    /// An error names `field`.
    pub fn encode(&self, field: &str) -> Result<Vec<u8>> {
        match RawJson::text(self) {
            json if json.len() > limits::VALUE_BYTES => {
                Err(Error::too_large(field, "takes the task's requests and answers past 1 MiB"))
            }
            json => Ok(codec::pack(&json)),
        }
    }
}
