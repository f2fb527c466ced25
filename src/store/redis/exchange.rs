//! One attempt at a script, on one connection.

use std::sync::LazyLock;

use redis::aio::MultiplexedConnection;
use redis::{ErrorKind, RedisResult, ServerErrorKind, Value};

use super::setback::{Setback, classify};
use crate::store::{Answer, Call, Fault, Reply, Script, script};

static BARRIER: LazyLock<Script> = script!("barrier", Maintains, store: "barrier");

/// Less than a connection waits for a reply.
const REPLICA_MILLIS: u32 = 1_000;

/// Sends the script's hash, and its text if Redis does not know the hash. `SCRIPT LOAD` would
/// need every primary of a cluster; a keyed `EVAL` needs one.
pub(super) async fn evaluate(
    connection: &mut MultiplexedConnection,
    call: &Call,
) -> Result<Reply, Setback> {
    convert(match command("EVALSHA", &call.script.sha, call).query_async(connection).await {
        Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoScript) => {
            command("EVAL", &call.script.source, call).query_async(connection).await
        }
        other => other,
    })
}

/// Runs the script up to its first write. Redis refuses a write before the script can see that it
/// is a repeat, and saying that nothing was changed would mislead a caller who retries.
pub(super) async fn recognise(
    connection: &mut MultiplexedConnection,
    call: &Call,
) -> Option<Answer> {
    let eval = command("EVAL", &call.script.without_writes(), call);
    let answer = Answer::new(convert(eval.query_async(connection).await).ok()?, false).ok()?;
    matches!(answer.word.as_str(), "replayed" | "reused" | "held").then_some(answer)
}

/// Waits until a replica has all that this server has done so far.
pub(super) async fn replicate(
    connection: &mut MultiplexedConnection,
    call: &Call,
) -> Result<(), Setback> {
    let mut commands = redis::pipe();
    let key = format!("{}:barrier", call.partition());
    commands.cmd("EVAL").arg(&BARRIER.source).arg(1).arg(key).ignore();
    commands.cmd("WAIT").arg(1).arg(REPLICA_MILLIS);
    let unconfirmed =
        |why| Fault::Unconfirmed(format!("no Redis replica confirmed the write{why}"));
    match commands.query_async::<(u32,)>(connection).await {
        Ok((0,)) => Err(Setback::Wait(unconfirmed(String::new()))),
        Ok(_) => Ok(()),
        Err(error) => Err(Setback::Leave(unconfirmed(format!(": {error}")))),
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

fn convert(outcome: RedisResult<Value>) -> Result<Reply, Setback> {
    Ok(match outcome.map_err(|error| classify(&error))? {
        Value::Nil => Reply::Nil,
        Value::Int(number) => Reply::Int(number),
        Value::BulkString(bytes) => Reply::Bytes(bytes.into()),
        Value::Array(values) => {
            Reply::List(values.into_iter().map(Ok).map(convert).collect::<Result<_, _>>()?)
        }
        _ => {
            return Err(Setback::Final(Fault::Broken(
                "a script's reply has an unknown type".into(),
            )));
        }
    })
}
