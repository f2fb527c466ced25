//! The settings of sessions and their workspaces.

use clap::Args;

use super::{count, set, size};
use crate::base::time;
use crate::{Config, Result};

#[derive(Args)]
#[command(next_help_heading = "Sessions and workspaces")]
pub(super) struct Sessions {
    /// Where artifacts and the archive go: file://, s3://, gs:// or az:// [default: beside the embedded store]
    #[arg(long, env = "THREADKEEP_OBJECTS_URL", hide_env_values = true, value_name = "URL")]
    objects_url: Option<String>,
    /// Give artifacts no signed URL, since clients cannot reach the object store
    #[arg(long, env = "THREADKEEP_NO_SIGNED_URLS", value_parser = super::switch)]
    no_signed_urls: bool,
    /// How long a session stays live after its last use [default: 2h]
    #[arg(long, env = "THREADKEEP_SESSION_TTL", value_name = "DURATION")]
    session_ttl: Option<String>,
    /// How long a session's record is kept after its end [default: 90d]
    #[arg(long, env = "THREADKEEP_SESSION_HISTORY", value_name = "DURATION")]
    session_history: Option<String>,
    /// Live sessions for each owner; one more evicts the least recently used [default: 10000]
    #[arg(long, env = "THREADKEEP_MAX_SESSIONS", value_name = "COUNT")]
    max_sessions: Option<String>,
    /// Those of them that analyze_repo has started [default: 10]
    #[arg(long, env = "THREADKEEP_MAX_REPO_SESSIONS", value_name = "COUNT")]
    max_repo_sessions: Option<String>,
    /// Artifacts in one session [default: 10000]
    #[arg(long, env = "THREADKEEP_MAX_ARTIFACTS", value_name = "COUNT")]
    max_artifacts: Option<String>,
    /// The size of one artifact [default: 5GiB]
    #[arg(long, env = "THREADKEEP_MAX_ARTIFACT_BYTES", value_name = "SIZE")]
    max_artifact_bytes: Option<String>,
    /// The size of one session's artifacts together [default: 20GiB]
    #[arg(long, env = "THREADKEEP_MAX_WORKSPACE_BYTES", value_name = "SIZE")]
    max_workspace_bytes: Option<String>,
}

impl Sessions {
    pub fn apply(&self, mut config: Config) -> Result<Config> {
        config.signs_urls = !self.no_signed_urls;
        let duration = time::parse_duration;
        config = set(
            config,
            ("objects_url", &self.objects_url),
            |url| Ok(url.to_owned()),
            Config::objects_url,
        )?;
        config = set(config, ("session_ttl", &self.session_ttl), duration, Config::session_ttl)?;
        config = set(
            config,
            ("session_history", &self.session_history),
            duration,
            Config::session_history,
        )?;
        config = set(config, ("max_sessions", &self.max_sessions), count, Config::max_sessions)?;
        config = set(
            config,
            ("max_repo_sessions", &self.max_repo_sessions),
            count,
            Config::max_repo_sessions,
        )?;
        config = set(config, ("max_artifacts", &self.max_artifacts), count, Config::max_artifacts)?;
        config = set(
            config,
            ("max_artifact_bytes", &self.max_artifact_bytes),
            size,
            Config::max_artifact_bytes,
        )?;
        set(
            config,
            ("max_workspace_bytes", &self.max_workspace_bytes),
            size,
            Config::max_workspace_bytes,
        )
    }
}
