//! Which model makes the embeddings.

use std::fmt;
#[cfg(feature = "semantic")]
use std::path::PathBuf;

use url::Url;

use crate::{Error, Result};

/// The model that lets search go by meaning too.
#[derive(Clone)]
#[must_use]
pub struct Embeddings(Source);

#[derive(Clone)]
pub(super) enum Source {
    Endpoint {
        url: String,
        model: String,
        key: Option<String>,
    },
    #[cfg(feature = "semantic")]
    Folder(PathBuf),
    #[cfg(feature = "semantic")]
    Download {
        hub: String,
        cache: PathBuf,
    },
}

impl Embeddings {
    /// e5-small-v2, in this process. It is downloaded once, into `cache_dir`, from Hugging Face or
    /// from the mirror that `HF_ENDPOINT` names.
    #[cfg(feature = "semantic")]
    pub fn local(cache_dir: impl Into<PathBuf>) -> Self {
        let mirror = std::env::var("HF_ENDPOINT").ok().filter(|url| !url.trim().is_empty());
        let hub = mirror.unwrap_or_else(|| "https://huggingface.co".into());
        Self(Source::Download { hub, cache: cache_dir.into() })
    }

    /// A BERT model of the e5 family, in this process. The folder has its `config.json`,
    /// `tokenizer.json` and `model.safetensors`.
    #[cfg(feature = "semantic")]
    pub fn folder(folder: impl Into<PathBuf>) -> Self {
        Self(Source::Folder(folder.into()))
    }

    /// A model behind OpenAI's embeddings API, such as at `http://localhost:11434/v1`. The text of
    /// memories, summaries, turns and queries is sent there, with `key` as the bearer token.
    pub fn endpoint(url: impl Into<String>, model: impl Into<String>, key: Option<String>) -> Self {
        Self(Source::Endpoint { url: url.into(), model: model.into(), key })
    }

    pub(super) fn checked(self) -> Result<Source> {
        match &self.0 {
            Source::Endpoint { url, model, key } => {
                crate::base::limits::check_name("embeddings_model", model)?;
                if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic()))
                {
                    return Err(Error::invalid(
                        "embeddings_key_file",
                        "must hold a key and nothing else",
                    ));
                }
                web_address("embeddings", url)?;
            }
            #[cfg(feature = "semantic")]
            Source::Download { hub, .. } => drop(web_address("HF_ENDPOINT", hub)?),
            #[cfg(feature = "semantic")]
            Source::Folder(_) => {}
        }
        Ok(self.0)
    }
}

pub(super) fn web_address(field: &str, url: &str) -> Result<Url> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::invalid(field, "must be an http:// or https:// URL"))
}

/// Leaves out the source, since it may hold a key.
impl fmt::Debug for Embeddings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Embeddings").finish_non_exhaustive()
    }
}
