//! A Lua script, and one call of it.

use std::sync::LazyLock;

use bytes::Bytes;

use super::{Partition, Subject};

/// What a script does to the store, which decides when Redis runs it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Adds data. A full Redis refuses it before it starts.
    Grows,
    /// Renews or removes data. It runs on a full Redis, which could otherwise not be drained.
    Maintains,
    /// Changes nothing. It runs wherever reads do.
    Reads,
}

/// A script's reply is a list that starts with a [`Word`](super::Word). `ok` is the only word that may follow a
/// write: Redis does not roll a script back, so scripts check everything first.
#[derive(Debug)]
pub(crate) struct Script {
    pub name: &'static str,
    pub effect: Effect,
    pub source: String,
    pub sha: String,
}

impl Script {
    /// Joins `parts`, which are shared helpers and then the action, behind the prelude.
    pub fn new(name: &'static str, effect: Effect, parts: &[&str]) -> Self {
        Self::bare(
            name,
            effect,
            &without_unused([include_str!("lua/prelude.lua"), &parts.concat()].concat()),
        )
    }

    /// For one that is about the server, and not about a partition.
    pub fn bare(name: &'static str, effect: Effect, body: &str) -> Self {
        let flags = match effect {
            Effect::Grows => "",
            Effect::Maintains => " flags=allow-oom",
            Effect::Reads => " flags=no-writes",
        };
        let source = super::shared::fill_in(format!("#!lua{flags}\n{body}"));
        let sha = redis::Script::new(&source).get_hash().to_owned();
        Self { name, effect, source, sha }
    }

    /// The script as one that may not write. It runs up to its first write, and so gives every
    /// answer that needs none.
    pub fn without_writes(&self) -> String {
        format!("#!lua flags=no-writes\n{}", self.body())
    }

    /// The script without its first line, which only Redis reads.
    pub fn body(&self) -> &str {
        self.source.split_once('\n').unwrap_or_default().1
    }

    /// Starts a call. Its first key is always the partition's format marker.
    pub fn on(&'static self, partition: &Partition) -> Call {
        let call = Call {
            script: self,
            keys: Vec::with_capacity(10),
            args: Vec::with_capacity(12),
            number: partition.number(),
            bulk: false,
            needs: Needs::Tenant,
            vouched: None,
            subject: None,
            promise: if self.effect == Effect::Grows { Promise::ToCaller } else { Promise::None },
        };
        call.key(partition.key("format"))
    }
}

/// Drops comments, and the helpers that nothing calls. Redis would make each of those anew for every call.
fn without_unused(source: String) -> String {
    let mut lines =
        Vec::from_iter(source.lines().filter(|line| !line.trim_start().starts_with("--")));
    for start in (0..lines.len()).rev() {
        let heading = lines[start].strip_prefix("local function ");
        let Some((name, _)) = heading.and_then(|heading| heading.split_once('(')) else { continue };
        let end = start + 1 + lines[start..].iter().take_while(|line| **line != "end").count();
        let is_apart = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
        if !lines[end..].iter().any(|line| line.split(is_apart).any(|word| word == name)) {
            lines.drain(start..end);
        }
    }
    lines.join("\n")
}

/// The same script twice: as it renews a record, and as it only looks. Its last argument says which.
pub(crate) struct Reader {
    pub renewing: LazyLock<Script>,
    pub peeking: LazyLock<Script>,
}

/// A lazily built [`Script`] from files in modules' `lua` folders: helpers, and last the action.
macro_rules! script {
    ($name:literal, $effect:ident, $($module:literal: $($part:literal)+),+) => {
        std::sync::LazyLock::<crate::storage::store::Script>::new(|| {
            let parts = [$($(include_str!(concat!(
                env!("CARGO_MANIFEST_DIR"), "/src/", $module, "/lua/", $part, ".lua"
            ))),+),+];
            crate::storage::store::Script::new($name, crate::storage::store::Effect::$effect, &parts)
        })
    };
}
pub(crate) use script;

/// A [`Reader`], written as for [`script`].
macro_rules! reader {
    ($name:literal, $($parts:tt)+) => {
        crate::storage::store::Reader {
            renewing: crate::storage::store::script!($name, Maintains, $($parts)+),
            peeking: crate::storage::store::script!($name, Reads, $($parts)+),
        }
    };
}
pub(crate) use reader;

/// A script with its keys and arguments. It may be sent more than once, so scripts are idempotent.
#[derive(Debug, Clone)]
pub(crate) struct Call {
    pub script: &'static Script,
    pub keys: Vec<String>,
    pub args: Vec<Bytes>,
    /// Of its partition.
    pub(super) number: usize,
    /// Moves much data, and so stays off the connection that other calls share.
    pub bulk: bool,
    pub promise: Promise,
    pub needs: Needs,
    /// The era of a recovery in which what the call needs is known to be back.
    pub vouched: Option<u64>,
    /// The record that it may change, if anyone can wait for that.
    pub(super) subject: Option<Subject>,
}

/// Adds a script's own arguments to a call.
pub(crate) type Arguments<'a> = dyn Fn(Call) -> Call + Sync + 'a;

/// What must be back in a partition that has been lost or rolled back, before a call runs there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Needs {
    Nothing,
    /// One thread. If there is none, the script answers `missing`.
    Thread,
    /// One record of the ledger, with the same answer.
    Record,
    /// All records of the ledger.
    Ledger,
    /// All records of the tenant that its second key names.
    Tenant,
}

/// Who will act on a call's success. If anyone will, it waits for a replica where the durability
/// says so.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Promise {
    None,
    /// Such as by writing or removing an object. No caller can see what it changes.
    ToOurselves,
    ToCaller,
}

// Every record builds calls, and copies of these steps would be much of what is compiled.
impl Call {
    /// A key that stands for its partition.
    pub(super) fn partition(&self) -> &str {
        &self.keys[0]
    }

    #[must_use]
    #[inline(never)]
    pub fn key(mut self, key: String) -> Self {
        self.keys.push(key);
        self
    }

    #[must_use]
    #[inline(never)]
    pub fn arg(mut self, arg: impl Into<Bytes>) -> Self {
        self.args.push(arg.into());
        self
    }

    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = Bytes>) -> Self {
        self.args.extend(args);
        self
    }

    #[must_use]
    #[inline(never)]
    pub fn number(self, number: impl ToString) -> Self {
        self.arg(number.to_string())
    }

    /// Passes `None` as the empty string, which Lua's `tonumber` reads as nil.
    #[must_use]
    pub fn optional(self, number: Option<impl ToString>) -> Self {
        self.arg(number.map(|number| number.to_string()).unwrap_or_default())
    }

    #[must_use]
    pub fn flag(self, on: bool) -> Self {
        self.arg(if on { "1" } else { "0" })
    }

    #[must_use]
    pub fn bulk(mut self) -> Self {
        self.bulk = true;
        self
    }

    #[must_use]
    pub fn needs(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }

    #[must_use]
    pub fn about(self, subject: Subject) -> Self {
        Self { subject: Some(subject), ..self }
    }

    #[must_use]
    pub fn vouched(self, era: u64) -> Self {
        Self { vouched: Some(era), ..self }
    }

    #[must_use]
    pub fn promised(self) -> Self {
        Self { promise: Promise::ToCaller, ..self }
    }

    /// For housekeeping that a failover must not undo.
    #[must_use]
    pub fn replicated(self) -> Self {
        Self { promise: Promise::ToOurselves, ..self }
    }

    /// For what can be made again, or what a later call confirms.
    #[must_use]
    pub fn unpromised(self) -> Self {
        Self { promise: Promise::None, ..self }
    }

    /// Whether it removes something because a caller asked for that.
    pub(super) fn deletes(&self) -> bool {
        self.promise == Promise::ToCaller && self.script.effect == Effect::Maintains
    }
}
