//! One attempt at a script, on one connection.

use redis::aio::MultiplexedConnection;
use redis::{ErrorKind, RedisResult, ServerErrorKind, Value};

use super::setback::{Setback, classify};
use crate::storage::store::epoch::Guard;
use crate::storage::store::{Answer, Call, Fault, Reply, Word};

/// Sends the script's hash, and its text if Redis does not know the hash. `SCRIPT LOAD` would
/// need every primary of a cluster; a keyed `EVAL` needs one.
pub(super) async fn evaluate(
    connection: &mut MultiplexedConnection,
    call: &Call,
    guard: Guard,
) -> Result<Reply, Setback> {
    convert(match command("EVALSHA", &call.script.sha, call, guard).query_async(connection).await {
        Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoScript) => {
            command("EVAL", &call.script.source, call, guard).query_async(connection).await
        }
        other => other,
    })
}

/// Runs the script up to its first write. Redis refuses a write before the script can see that it
/// is a repeat, and saying that nothing was changed would mislead a caller who retries.
pub(super) async fn recognise(
    connection: &mut MultiplexedConnection,
    call: &Call,
    guard: Guard,
) -> Option<Answer> {
    let eval = command("EVAL", &call.script.without_writes(), call, guard);
    let answer = Answer::new(convert(eval.query_async(connection).await).ok()?, false).ok()?;
    matches!(answer.word, Word::Replayed | Word::Reused | Word::Held).then_some(answer)
}

fn command(name: &str, script: &str, call: &Call, guard: Guard) -> redis::Cmd {
    let sizes = call.keys.iter().map(String::len).chain(call.args.iter().map(|arg| arg.len()));
    let count = call.keys.len() + call.args.len() + 4;
    let mut command = redis::Cmd::with_capacity(count, sizes.sum::<usize>() + script.len() + 32);
    command.arg(name).arg(script).arg(call.keys.len()).arg(&call.keys);
    for arg in &call.args {
        command.arg(&arg[..]);
    }
    command.arg(guard.encode());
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
        _ => return Err(Setback::Leave(Fault::Unconfirmed("the reply is not a script's".into()))),
    })
}
