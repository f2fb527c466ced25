//! Which session a request belongs to.

use std::sync::LazyLock;

use http::request::Parts;
use rmcp::RoleServer;
use rmcp::service::RequestContext;

use crate::base::hash::digest;
use crate::records::sessions::{GetSession, ListSessions, SessionId, StartSession};
use crate::{Caller, Error, ErrorCode, Result, Threadkeep};

/// The argument that names a session.
pub(crate) const HANDLE: &str = "session_id";

static PROCESS: LazyLock<String> = LazyLock::new(|| uuid::Uuid::new_v4().to_string());

/// An MCP server whose tools may take a [`SessionContext`](super::SessionContext).
pub trait SessionHost: Send + Sync + 'static {
    /// Where sessions are kept.
    fn threadkeep(&self) -> &Threadkeep;

    /// Who is calling. Over HTTP, `request.extensions` holds the `http::request::Parts`, with whatever
    /// your authentication has put there. A caller reaches only its own sessions, whatever id it passes;
    /// between clients that share one, only the id is a secret.
    fn caller(&self, request: &RequestContext<RoleServer>) -> Result<Caller>;

    /// A name for the client at the other end of a transport that is not HTTP. Calls without a
    /// `session_id` share a session where it is the same.
    ///
    /// The default names the process, which is right for stdio. A server that has several clients on
    /// sockets of its own must give each a name, or `None`.
    fn connection(&self) -> Option<String> {
        Some(PROCESS.clone())
    }
}

pub(super) enum Source {
    Handle(SessionId),
    /// A session's `key`, for a transport session or a connection.
    Key(String),
    Nothing,
}

pub(super) struct Found {
    pub id: SessionId,
    pub is_new: bool,
}

/// A transport session's id lets its holder in, and a key is shown in listings.
fn key(kind: &str, name: &[u8]) -> Source {
    Source::Key(format!("mcp-{kind}-{}", hex::encode(digest::<16>(&[name]))))
}

impl Source {
    pub fn of(
        handle: Option<SessionId>,
        request: &RequestContext<RoleServer>,
        host: &impl SessionHost,
    ) -> Self {
        // A request that names its own revision has had no handshake, and nobody has checked its header.
        let has_sessions = request.meta.protocol_version().is_none()
            && request.protocol_version().is_none_or(|version| version.has_initialize());
        let source = match (handle, request.extensions.get::<Parts>()) {
            (Some(id), _) => Some(Self::Handle(id)),
            (None, Some(http)) => {
                let id =
                    http.headers.get("mcp-session-id").filter(|id| has_sessions && !id.is_empty());
                id.map(|id| key("transport", id.as_bytes()))
            }
            (None, None) => host.connection().map(|name| key("connection", name.as_bytes())),
        };
        source.unwrap_or(Self::Nothing)
    }

    /// Renews the session, or starts it.
    pub async fn open(self, keep: &Threadkeep, caller: &Caller) -> Result<Found> {
        let key = match self {
            Self::Handle(id) => {
                keep.get_session(caller, GetSession::new(id)).await?.status.check_live()?;
                return Ok(Found { id, is_new: false });
            }
            Self::Key(key) => Some(key),
            Self::Nothing => None,
        };
        if caller.is_read_only() && key.is_some() {
            let listed = keep.list_sessions(
                caller,
                ListSessions { key: key.clone(), ..ListSessions::default() },
            );
            if let Some(session) = listed.await?.items.first() {
                return Ok(Found { id: session.session_id, is_new: false });
            }
        }
        let starting = keep.start_session(caller, StartSession { key, ..StartSession::default() });
        // The tool has not run, and a session that nobody uses expires by itself.
        let started = starting.await.map_err(|error| match error.code() {
            ErrorCode::OutcomeUnknown => {
                let message = "The store did not answer, so the tool has not run. Try again.";
                Error::new(ErrorCode::Unavailable, message)
            }
            _ => error,
        })?;
        Ok(Found { id: started.session.session_id, is_new: started.created || started.reopened })
    }
}

/// The session of the one client of a stdio server.
pub(crate) async fn of_process(keep: &Threadkeep, caller: &Caller) -> Result<SessionId> {
    Ok(key("connection", PROCESS.as_bytes()).open(keep, caller).await?.id)
}
