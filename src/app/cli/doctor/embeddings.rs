//! Checks the embedding model, if there is one. That downloads it, where the server would.

use super::{Finding, Status, ok};
use crate::Config;
use crate::services::embeddings::Embedder;

pub(super) async fn examine(config: &Config) -> Option<Finding> {
    // The check of the store reports a bad setting.
    let embedder = Embedder::new(config.embeddings.clone()?).ok()?;
    Some(match embedder.model().await {
        Ok(model) => {
            ok("embeddings", format!("the model answers, with {} dimensions", model.dimensions))
        }
        Err(error) => Status::Failed.of(
            "embeddings",
            error,
            "Mend --embeddings. Until then, search goes by keyword alone.",
        ),
    })
}
