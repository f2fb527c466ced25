//! The one script that makes a thread visible, and the claim that lets a write do so only once.

use std::sync::LazyLock;

use bytes::Bytes;

use super::batch::Batch;
use super::context::{Context, Description};
use super::place::{Place, accepted};
use super::state::State;
use super::{CreatedThread, ThreadId, archive, peek};
use crate::base::caller::Scope;
use crate::storage::backend::Backend;
use crate::storage::hints::Text;
use crate::storage::index::{Claim, Fence};
use crate::storage::operation::Operation;
use crate::storage::store::{Call, Keyspace, Needs, Reader, Script, Word, reader, script};
use crate::{Error, ErrorCode, Result};

static CREATE: LazyLock<Script> = script!("create", Grows, "storage/index": "holder" "fence", "records/threads": "thread" "push" "create");
static ADOPT: Reader = reader!("adopt", "records/threads": "thread" "adopt");

/// How often a claim may change hands before a create gives up.
const ROUNDS: usize = 8;

pub(super) enum Published {
    /// This one, or the one that took the claim first.
    Thread(Box<CreatedThread>),
    /// For an import: its id or its key is another thread's.
    Exists,
    /// The claim kept changing hands, or staged turns are gone.
    Lost,
}

/// Everything that a new thread starts with.
pub(super) struct Draft {
    state: State,
    context: Context,
    packed: Bytes,
    batch: Batch,
    /// A copy's summary, pinned turns and manifest, as fields of its hash.
    pub inherited: Vec<(String, Bytes)>,
    /// Of the lease on a copy's objects.
    pub token: Option<i64>,
    /// For a copy, when its source was made.
    pub born_millis: Option<i64>,
}

impl Draft {
    pub fn new(state: State, context: Context, batch: Batch) -> Result<Self> {
        Ok(Self {
            state,
            packed: context.encode()?.into(),
            context,
            batch,
            inherited: Vec::new(),
            token: None,
            born_millis: None,
        })
    }
}

/// One write that makes a thread.
pub(super) struct Creation<'a> {
    keep: &'a Backend,
    scope: Scope<'a>,
    operation: Operation,
    claim: Claim,
    /// A holder of the claim that has been seen to be gone.
    gone: Bytes,
    /// A thread that holds the claim is to be left as it is.
    quiet: bool,
}

impl<'a> Creation<'a> {
    pub fn new(
        keep: &'a Backend,
        scope: Scope<'a>,
        key: Option<&str>,
        operation: Operation,
    ) -> Self {
        Self {
            keep,
            scope,
            claim: Claim::new("thread", scope.user, key, &operation),
            operation,
            gone: Bytes::new(),
            quiet: false,
        }
    }

    pub fn quietly(self) -> Self {
        Self { quiet: true, ..self }
    }

    pub fn has_key(&self) -> bool {
        self.claim.is_key
    }

    /// Whether an id is in the claim's partition, and would be so in any store that it is moved to.
    pub fn fits(&self, id: ThreadId) -> bool {
        Keyspace::always_together(&self.claim.hash, id.as_bytes())
    }

    /// A random id in the claim's partition, so that one script can write both. An id derived
    /// from the key would bring a stale handle back to life.
    pub fn draw(&self) -> ThreadId {
        loop {
            let id = ThreadId::random();
            if self.fits(id) {
                return id;
            }
        }
    }

    /// The thread that already holds the claim, if any.
    pub async fn find(&mut self) -> Result<Option<CreatedThread>> {
        let store = self.keep.store();
        let partition = store.keyspace.partition(&self.claim.hash);
        match self.claim.holder(store, partition, self.scope.tenant).await? {
            Some(holder) => self.adopt(holder).await,
            None => Ok(None),
        }
    }

    async fn adopt(&mut self, holder: Bytes) -> Result<Option<CreatedThread>> {
        let place = Place::new(self.keep, self.scope, ThreadId::from_bytes(&holder)?);
        let is_key = self.claim.is_key;
        let arguments = |call: Call| call.arg(self.operation.stamp()).flag(is_key).promised();
        // The thread may be this very write's, made by an attempt that no replica confirmed.
        let ask = || async {
            place
                .read_once(&ADOPT, is_key, &arguments)
                .await
                .map_err(|fault| self.operation.failed(fault))
        };
        let mut answer = ask().await?;
        if answer.word == Word::Cold {
            archive::revive(place).await?;
            answer = ask().await?;
        }
        if answer.word == Word::Missing {
            self.gone = holder;
            return Ok(None);
        }
        if answer.word == Word::Damaged {
            let message = format!(
                "Part of the conversation {} is missing from the store. Delete it and try again.",
                place.id
            );
            return Err(Error::new(ErrorCode::Damaged, message));
        }
        let mut answer = accepted(answer)?;
        Ok(Some(CreatedThread {
            thread: Description::read(place.id, &mut answer.values)?.into(),
            created: answer.word == Word::Replayed,
        }))
    }

    pub async fn publish(&mut self, id: ThreadId, mut draft: Draft) -> Result<Published> {
        let class = Context::class(draft.context.user_id.is_some());
        let names = self.claim.names([vec![class], draft.context.facets()].concat());
        draft.state.names =
            [&names[..], draft.state.trailer().map_or(&[], |bytes| &bytes[..])].concat().into();
        let owner = Scope { user: draft.context.user_id.as_deref(), ..self.scope };
        let place = Place::new(self.keep, owner, id);
        // A key, or an id from elsewhere, may be that of a thread that is not back yet.
        let is_named = self.claim.is_key
            || draft.born_millis.is_some() && draft.context.forked_at_seq.is_none();
        for _ in 0..ROUNDS {
            let call = place
                .call(&CREATE)
                .needs(if is_named || self.quiet { Needs::Tenant } else { Needs::Nothing })
                .key(Fence::around(owner.tenant, owner.user).key(place.partition()))
                .arg(self.operation.stamp())
                .arg(self.gone.clone())
                .optional(draft.born_millis)
                .arg(draft.state.encode())
                .arg(draft.packed.clone())
                .optional(draft.token)
                .number(2 * draft.inherited.len())
                .args(
                    draft.inherited.iter().cloned().flat_map(|(name, value)| [name.into(), value]),
                );
            let mut answer = place.send(&draft.batch.add_to(call), &self.operation).await?;
            let holder = match answer.word {
                Word::Held => answer.values.bytes()?,
                Word::Exists => return Ok(Published::Exists),
                Word::Fenced => return Err(Fence::refusal()),
                Word::Lost => return Ok(Published::Lost),
                _ => {
                    let thread = Description::read(id, &mut accepted(answer)?.values)?.into();
                    self.keep.hints().note(owner.tenant, Text::Thread, id.as_bytes());
                    return Ok(Published::Thread(Box::new(CreatedThread {
                        thread,
                        created: true,
                    })));
                }
            };
            // An earlier attempt of this very call made the thread, so it must not say "nothing
            // was changed", nor make it twice.
            let ours = holder == id.as_bytes()[..];
            if self.quiet && !(ours && answer.resent) {
                match peek::peek(Place { id: ThreadId::from_bytes(&holder)?, ..place }).await {
                    Err(error) if error.code() == ErrorCode::NotFound => self.gone = holder,
                    Err(error) if error.code() != ErrorCode::Damaged => return Err(error),
                    _ => return Ok(Published::Exists),
                }
                continue;
            }
            match self.adopt(holder).await {
                Ok(None) | Err(_) if ours => return Err(self.operation.unknown()),
                Ok(None) => {}
                Ok(Some(thread)) => return Ok(Published::Thread(Box::new(thread))),
                Err(error) => return Err(error),
            }
        }
        Ok(Published::Lost)
    }
}
