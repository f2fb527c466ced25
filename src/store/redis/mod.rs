//! Runs scripts on Redis, repeating them within a deadline and saying honestly how they ended.

mod address;
mod link;

use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{ErrorKind, RedisError, RedisResult, ServerErrorKind, Value};
use tokio::time::{Instant, sleep, timeout_at};

use self::link::Links;
use super::{Answer, Call, Effect, Fault, Reply};
use crate::Result;

/// How long one call may take, over all its attempts.
const DEADLINE: Duration = Duration::from_secs(4);
/// The pause before each further attempt.
const PAUSES: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(100)];

pub(super) struct Redis(Links);

impl Redis {
    pub fn new(url: &str, password: Option<&str>) -> Result<Self> {
        Links::new(address::parse(url, password)?).map(Self)
    }

    pub async fn run(&self, call: &Call) -> Result<Answer, Fault> {
        let deadline = Instant::now() + DEADLINE;
        let mut pauses = PAUSES.into_iter();
        let mut resent = false;
        let fault = loop {
            let fault = match self.attempt(call, deadline).await {
                Ok(reply) => return Answer::new(reply, resent),
                Err(fault) => fault,
            };
            tracing::debug!(script = call.script.name, %fault, "an attempt failed");
            resent |= matches!(fault, Fault::Unconfirmed(_));
            let passing = fault.may_pass();
            match pauses.next() {
                Some(pause) if passing && Instant::now() + pause < deadline => sleep(pause).await,
                _ => break fault,
            }
        };
        if call.script.effect == Effect::Grows
            && matches!(fault, Fault::Full | Fault::ReadOnly(_))
            && let Ok(Some(answer)) = timeout_at(deadline, self.recognise(call, resent)).await
        {
            return Ok(answer);
        }
        // A later refusal says nothing about an attempt that went unanswered.
        Err(if resent { Fault::Unconfirmed(fault.to_string()) } else { fault })
    }

    /// Redis refuses a write before the script can see that it is a repeat. Saying that nothing was
    /// changed would then mislead a caller who retries one that has applied.
    async fn recognise(&self, call: &Call, resent: bool) -> Option<Answer> {
        let mut lease = self.0.lease(call.bulk).await.ok()?;
        let eval = command("EVAL", &call.script.without_writes(), call);
        let reply = convert(eval.query_async(lease.connection()).await.ok()?).ok()?;
        let answer = Answer::new(reply, resent).ok()?;
        matches!(answer.word.as_str(), "replayed" | "reused" | "held").then_some(answer)
    }

    async fn attempt(&self, call: &Call, deadline: Instant) -> Result<Reply, Fault> {
        let mut lease = timeout_at(deadline, self.0.lease(call.bulk))
            .await
            .map_err(|_| Fault::Unreachable("no connection to Redis in time".into()))??;
        let fault = match timeout_at(deadline, evaluate(lease.connection(), call)).await {
            Ok(Ok(value)) => return convert(value),
            Ok(Err(error)) => classify(&error),
            Err(_) => Fault::Unconfirmed("Redis did not answer in time".into()),
        };
        if fault.may_pass() {
            self.0.discard(lease);
        }
        Err(fault)
    }
}

/// Sends the script's hash, and its text if Redis does not know the hash. `SCRIPT LOAD` would
/// need every primary of a cluster; a keyed `EVAL` needs one.
async fn evaluate(connection: &mut MultiplexedConnection, call: &Call) -> RedisResult<Value> {
    match command("EVALSHA", &call.script.sha, call).query_async(connection).await {
        Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoScript) => {
            command("EVAL", &call.script.source, call).query_async(connection).await
        }
        other => other,
    }
}

fn command(name: &str, script: &str, call: &Call) -> redis::Cmd {
    let mut command = redis::cmd(name);
    command.arg(script).arg(call.keys.len()).arg(&call.keys);
    for arg in &call.args {
        command.arg(&arg[..]);
    }
    command
}

fn convert(value: Value) -> Result<Reply, Fault> {
    Ok(match value {
        Value::Nil => Reply::Nil,
        Value::Int(number) => Reply::Int(number),
        Value::BulkString(bytes) => Reply::Bytes(bytes.into()),
        Value::Array(values) => {
            Reply::List(values.into_iter().map(convert).collect::<Result<_, _>>()?)
        }
        _ => return Err(Fault::Broken("a script's reply has an unknown type".into())),
    })
}

/// Decides what an error, met after a script was sent, says about whether the script ran.
fn classify(error: &RedisError) -> Fault {
    let Some(code) = error.code() else {
        return Fault::Unconfirmed(format!("Redis did not answer: {error}"));
    };
    let detail = error.detail().unwrap_or_default();
    match code {
        "OOM" => Fault::Full,
        "READONLY" | "NOREPLICAS" | "MISCONF" => Fault::ReadOnly(format!("Redis answered {code}")),
        _ if detail.contains("readonly replica") => Fault::ReadOnly("Redis is a replica".into()),
        "LOADING" | "BUSY" | "MASTERDOWN" | "TRYAGAIN" | "CLUSTERDOWN" => {
            Fault::Unreachable(format!("Redis answered {code}"))
        }
        "NOAUTH" | "WRONGPASS" => link::password_refused(),
        "NOPERM" => Fault::Misconfigured(format!("Redis's ACL refused a command: {detail}")),
        "MOVED" | "ASK" => Fault::Misconfigured("--redis-url names a node of a cluster".into()),
        // Older servers take the `#!lua` line for a syntax error.
        _ if detail.contains("near '#'") => {
            Fault::Misconfigured("Redis 7.0 or later is needed".into())
        }
        _ if detail.contains("max number of clients") => {
            Fault::Unreachable("Redis has too many clients".into())
        }
        _ => Fault::Broken(format!("{code} {detail}")),
    }
}
