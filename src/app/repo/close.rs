//! Closing a session, which for a repository's publishes its docs and moves their baseline.

use schemars::JsonSchema;
use serde::Serialize;

use super::cache::BASIS;
use super::changes::{Baseline, METADATA};
use super::workshop::{self, Host, Workshop};
use crate::base::{limits, time};
use crate::records::sessions::{CloseSession, Outcome, Session, Status, peek_session};
use crate::storage::operation::Operation;
use crate::{Error, ErrorCode, Result};

/// A session that has ended.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Closed {
    #[serde(flatten)]
    pub session: Session,
    /// What this call has done with a repository's docs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub docs: Option<Published>,
}

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Published {
    /// Whether the analysed commit is now the baseline.
    pub baseline_stored: bool,
    /// Files in the output folder that someone else has changed, and that were left so.
    pub left_alone: Vec<String>,
    /// How to get the docs, if this server has no checkout to write them into.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<&'static str>,
}

impl Host<'_> {
    /// If the docs cannot be published the session stays live, unless it is closed as failed.
    pub async fn close_session(self, request: CloseSession) -> Result<Closed> {
        let scope = self.caller.writing(&request.user_id)?;
        limits::check_size(
            "result_summary",
            request.result_summary.as_deref(),
            limits::NOTE_BYTES,
        )?;
        let (workshop, is_live) =
            match peek_session(self.keep.backend(), scope, request.session_id).await {
                Ok(session) => {
                    let is_live = session.status == Status::Active;
                    (Workshop::of(self, session).await, is_live)
                }
                Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::Damaged) => {
                    (None, false)
                }
                Err(error) => return Err(error),
            };
        let docs = match workshop.as_ref().filter(|_| is_live) {
            Some(workshop) if request.status == Some(Outcome::Failed) => {
                let hint = "The docs were not written into the checkout. `threadkeep docs pull` does that.";
                Some(match workshop.desk().publish().await {
                    Ok(left_alone) => Published { left_alone, ..Published::default() },
                    Err(_) => Published { hint: Some(hint), ..Published::default() },
                })
            }
            Some(workshop) => match workshop.publish().await {
                // Another call has just closed it.
                Err(error) if error.code() == ErrorCode::NotFound => None,
                published => Some(published.map_err(still_live)?),
            },
            None => None,
        };
        let session = self.keep.close_session(self.caller, request).await?;
        if let Some(mirror) = workshop.and_then(|workshop| workshop.mirror()) {
            mirror.remove().await;
        }
        Ok(Closed { session, docs })
    }
}

fn still_live(error: Error) -> Error {
    let cause =
        format!("The docs could not be published, so the session is still live. {}", error.cause());
    Error::new(error.code(), cause)
        .advising("Close it again, or with status failed to store no baseline.")
}

impl Workshop<'_> {
    async fn publish(&self) -> Result<Published> {
        let desk = self.desk();
        let left_alone = desk.publish().await?;
        let baseline_stored = self.docs_written().await? == Some(true);
        if baseline_stored {
            let basis = workshop::decoded(&self.need(BASIS).await?).await?;
            let (commit, now) = (
                self.repository.analyzed_commit.as_deref(),
                time::format_time(self.host.keep.backend().now()),
            );
            let merge = |metadata: Option<&str>, _: &mut _| {
                let unsound = || {
                    Error::new(
                        ErrorCode::Conflict,
                        "metadata.json in the output folder is no JSON object; mend or delete it",
                    )
                };
                Baseline::merged(metadata.unwrap_or_default(), commit, &now, &basis)
                    .ok_or_else(unsound)
            };
            desk.change(METADATA, &Operation::unnamed(), merge).await?;
        }
        let hint = "The docs are kept in the project. Run `threadkeep docs pull` in the checkout to get them.";
        Ok(Published {
            baseline_stored,
            left_alone,
            hint: (baseline_stored && desk.output.is_none()).then_some(hint),
        })
    }
}
