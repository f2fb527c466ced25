//! What an error from Redis says about whether a script ran, and what to do next.

use redis::RedisError;

use super::address::Endpoint;
use crate::base::error::excerpt;
use crate::storage::store::Fault;

const DENIED: &str = "Redis's ACL refused a command or a key; `threadkeep doctor` says which";

#[derive(Clone)]
pub(super) enum Setback {
    /// Another node of the cluster has the partition. An empty host stands for the same host.
    Moved(Endpoint),
    /// This server may soon answer otherwise.
    Wait(Fault),
    /// A fresh connection, or another server, may answer otherwise.
    Leave(Fault),
    Final(Fault),
}

impl Setback {
    pub fn into_fault(self) -> Fault {
        match self {
            Self::Moved(_) => Fault::Unreachable("the cluster's nodes disagree on a slot".into()),
            Self::Wait(fault) | Self::Leave(fault) | Self::Final(fault) => fault,
        }
    }
}

/// For an error that is met after a command was sent.
pub(super) fn classify(error: &RedisError) -> Setback {
    let Some(code) = error.code() else {
        return Setback::Leave(Fault::Unconfirmed(format!("Redis did not answer: {error}")));
    };
    let detail = error.detail().unwrap_or_default();
    let answered = || format!("Redis answered {code}");
    let wrong = |why: &str| Setback::Final(Fault::Misconfigured(why.into()));
    match code {
        "OOM" => Setback::Final(Fault::Full),
        "MOVED" => {
            redirection(detail).map_or_else(|| wrong("a node has no address"), Setback::Moved)
        }
        // A script names keys that do not exist, which no node takes while their slot is moving.
        "ASK" | "TRYAGAIN" => Setback::Wait(Fault::Unreachable("a slot is moving".into())),
        "LOADING" | "BUSY" => Setback::Wait(Fault::Unreachable(answered())),
        "NOREPLICAS" | "MISCONF" => Setback::Wait(Fault::ReadOnly(answered())),
        "MASTERDOWN" | "CLUSTERDOWN" => Setback::Leave(Fault::Unreachable(answered())),
        _ if code == "READONLY" || detail.contains("readonly replica") => {
            Setback::Leave(Fault::ReadOnly("Redis is a replica".into()))
        }
        "NOAUTH" | "WRONGPASS" => Setback::Leave(password_refused()),
        // The script had begun, and Redis does not roll back.
        _ if detail.contains("ACL failure") || detail.contains("user executing the script") => {
            Setback::Final(Fault::Unconfirmed(DENIED.into()))
        }
        "NOPERM" => Setback::Final(Fault::Denied(DENIED.into())),
        _ if detail.contains("max number of clients") => {
            Setback::Leave(Fault::Unreachable("Redis has too many clients".into()))
        }
        // Older servers take the `#!lua` line for a syntax error.
        _ if detail.contains("near '#'") => wrong("Redis 7.0 or later is needed"),
        // The rest of that message quotes the arguments.
        _ if detail.starts_with("unknown command") => wrong(
            "that server runs no scripts; if it is a Sentinel, start --redis-url with redis+sentinel://",
        ),
        _ if is_about_data(code, detail) => {
            Setback::Final(Fault::Broken(format!("{code} {detail}")))
        }
        // Such as a proxy's, which may come before or after Redis has run the script.
        _ => Setback::Leave(Fault::Unconfirmed(format!("{}: {}", answered(), excerpt(detail)))),
    }
}

/// Whether a script stopped at a key that holds something else than it should. Redis ends the message
/// with the script's line.
fn is_about_data(code: &str, detail: &str) -> bool {
    let is_of_lua = code == "ERR" && detail.starts_with("user_script:");
    let is_of_value = ["not an integer", "not a valid float", "no such key", "index out of range"]
        .iter()
        .any(|words| detail.contains(words));
    code == "WRONGTYPE" || is_of_lua || (is_of_value && detail.contains("@user_script:"))
}

/// Reads `slot host:port`.
fn redirection(detail: &str) -> Option<Endpoint> {
    let (host, port) = detail.split_once(' ')?.1.rsplit_once(':')?;
    let host = Some(host.trim_matches(['[', ']'])).filter(|host| *host != "?")?;
    Some(Endpoint { host: host.to_owned(), port: port.parse().ok()? })
}

pub(super) fn password_refused() -> Fault {
    Fault::Misconfigured(
        "Redis wants another user or password; check --redis-url and --redis-password-file, \
         in which spaces count and only line breaks at the end do not"
            .into(),
    )
}
