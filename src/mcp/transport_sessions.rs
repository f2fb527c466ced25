//! rmcp's transport sessions, in the store.

use std::sync::{Arc, LazyLock};

use rmcp::ServerHandler;
use rmcp::transport::streamable_http_server::session::store::{
    SessionState, SessionStore, SessionStoreError,
};
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::SessionWorkers;
use crate::base::hash::digest;
use crate::base::limits;
use crate::storage::store::{Call, Needs, Reader, Script, codec, reader, script};
use crate::{Error, Threadkeep};

static LOAD: Reader = reader!("load_transport", "mcp": "load");
static STORE: LazyLock<Script> = script!("store_transport", Grows, "mcp": "store");
static DELETE: LazyLock<Script> = script!("delete_transport", Maintains, "mcp": "store");

/// Long, since a replica that has a session in memory does not load it, and so renews nothing.
const LIFE_MILLIS: u64 = 7 * 86_400_000;

/// Lets any replica take up a transport session of the revisions before 2026-07-28, so that a load
/// balancer needs no affinity. Its handshake is kept for 7 days after a replica last took it up.
///
/// [`Self::service`] sets rmcp up with it. If you make it the `session_store` yourself, make
/// [`SessionWorkers`] the session manager.
#[derive(Debug, Clone)]
pub struct TransportSessions(Threadkeep);

impl TransportSessions {
    /// Keeps them in this store.
    pub fn new(keep: Threadkeep) -> Self {
        Self(keep)
    }

    /// rmcp's HTTP service, with a clone of `server` for each session.
    ///
    /// ```
    /// # use threadkeep::mcp::TransportSessions;
    /// # fn app(keep: threadkeep::Threadkeep, server: impl rmcp::ServerHandler + Clone) -> axum::Router {
    /// let mcp = TransportSessions::new(keep).service(server, Default::default());
    /// axum::Router::new().route_service("/mcp", mcp)
    /// # }
    /// ```
    pub fn service<S: ServerHandler + Clone>(
        self,
        server: S,
        mut config: StreamableHttpServerConfig,
    ) -> StreamableHttpService<S, SessionWorkers> {
        config.session_store = Some(Arc::new(self));
        StreamableHttpService::new(move || Ok(server.clone()), Arc::default(), config)
    }

    fn call(&self, script: &'static Script, id: &str) -> Call {
        let hash = digest(&[id.as_bytes()]);
        let partition = self.0.backend().store().keyspace.partition(&hash);
        script
            .on(partition)
            .needs(Needs::Nothing)
            .key(partition.transport_session(hash))
            .number(LIFE_MILLIS)
    }
}

#[async_trait::async_trait]
impl SessionStore for TransportSessions {
    async fn load(&self, session_id: &str) -> Result<Option<SessionState>, SessionStoreError> {
        let answer = self
            .0
            .backend()
            .store()
            .read(&LOAD, true, &|script| self.call(script, session_id))
            .await;
        let packed = answer.map_err(Error::from)?.values.optional()?;
        Ok(packed.map(|packed| codec::unpack_json(&packed, "transport session")).transpose()?)
    }

    async fn store(&self, session_id: &str, state: &SessionState) -> Result<(), SessionStoreError> {
        let json = serde_json::to_string(state)?;
        limits::check_size("initialize", Some(&json), limits::NOTE_BYTES)?;
        let call = self.call(&STORE, session_id).arg(codec::pack(&json));
        Ok(self.0.backend().store().run(&call).await.map(drop).map_err(Error::from)?)
    }

    async fn delete(&self, session_id: &str) -> Result<(), SessionStoreError> {
        let call = self.call(&DELETE, session_id).promised();
        Ok(self.0.backend().store().run(&call).await.map(drop).map_err(Error::from)?)
    }
}
