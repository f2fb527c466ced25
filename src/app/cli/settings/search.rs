//! The settings of search.

use std::path::Path;

use clap::Args;

use super::{file, given, set, size, variable};
use crate::services::search::Embeddings;
use crate::{Config, Error, Result};

/// It has no flag, which other users of the host could read.
pub(in crate::app::cli) const EMBEDDINGS_KEY: &str = "THREADKEEP_EMBEDDINGS_KEY";

#[derive(Args)]
#[command(next_help_heading = "Search")]
pub(super) struct Search {
    /// Search by meaning too: local (downloads e5-small-v2 once), a model's folder, or an OpenAI-compatible URL [default: off]
    #[arg(long, env = "THREADKEEP_EMBEDDINGS", hide_env_values = true, value_name = "SOURCE")]
    embeddings: Option<String>,
    /// The model to ask that URL for [default: text-embedding-3-small]
    #[arg(long, env = "THREADKEEP_EMBEDDINGS_MODEL", value_name = "NAME")]
    embeddings_model: Option<String>,
    /// A file with that URL's key; or set THREADKEEP_EMBEDDINGS_KEY
    #[arg(long, env = "THREADKEEP_EMBEDDINGS_KEY_FILE", value_name = "FILE")]
    embeddings_key_file: Option<String>,
    /// Where `local` keeps its download [default: the platform's cache folder]
    #[arg(long, env = "THREADKEEP_MODELS_DIR", value_name = "FOLDER")]
    models_dir: Option<String>,
    /// Memory for search indexes [default: 256MiB]
    #[arg(long, env = "THREADKEEP_SEARCH_CACHE", value_name = "SIZE")]
    search_cache: Option<String>,
}

impl Search {
    pub fn apply(&self, config: Config) -> Result<Config> {
        let config = set(config, ("search_cache", &self.search_cache), size, Config::search_cache)?;
        let source = given(&self.embeddings).map_or("off", str::trim);
        if source.contains("://") {
            let model = given(&self.embeddings_model).map_or("text-embedding-3-small", str::trim);
            return Ok(config.embeddings(Embeddings::endpoint(source, model, self.key()?)));
        }
        for (field, value) in [
            ("embeddings_model", &self.embeddings_model),
            ("embeddings_key_file", &self.embeddings_key_file),
        ] {
            // An `off` that is said aloud overrides the rest.
            if given(value).is_some() && given(&self.embeddings).map(str::trim) != Some("off") {
                return Err(Error::invalid(field, "applies only where --embeddings is a URL"));
            }
        }
        // A folder that is named by its path may still be filled, as a volume is.
        let is_folder = source.contains(std::path::is_separator) || Path::new(source).is_dir();
        match source {
            "off" => Ok(config),
            _ if source == "local" || is_folder => Ok(config.embeddings(self.in_process(source)?)),
            _ => Err(Error::invalid(
                "embeddings",
                "must be off, local, the path of a model's folder, or a URL",
            )),
        }
    }

    fn key(&self) -> Result<Option<String>> {
        let key = file(("embeddings_key_file", &self.embeddings_key_file))?
            .or_else(|| variable(EMBEDDINGS_KEY));
        Ok(key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty()))
    }

    #[cfg(feature = "semantic")]
    fn in_process(&self, source: &str) -> Result<Embeddings> {
        if source != "local" {
            return Ok(Embeddings::folder(source));
        }
        let default = || dirs::cache_dir().map(|folder| folder.join("threadkeep/models"));
        let folder = given(&self.models_dir).map(Into::into).or_else(default);
        let no_home =
            || Error::invalid("models_dir", "must be set, since this user has no home folder");
        folder.map(Embeddings::local).ok_or_else(no_home)
    }

    #[cfg(not(feature = "semantic"))]
    fn in_process(&self, _: &str) -> Result<Embeddings> {
        let field = given(&self.models_dir).map_or("embeddings", |_| "models_dir");
        Err(Error::invalid(
            field,
            "cannot be served: this build runs no model itself; give --embeddings a URL",
        ))
    }
}
