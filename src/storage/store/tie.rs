//! Ties a store to its objects.
//!
//! The first process puts a marker among the objects, and records its name in the store. One that
//! cannot find the recorded marker points somewhere else than its peers. A store with no such record,
//! beside objects that have a marker, has been lost or is another store.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use futures_util::FutureExt;

use super::{Bucket, Engine, Store};
use crate::storage::objects::{Marker, Objects, Others, Owner, Path, READ_PATIENCE, Survey};
use crate::{Error, ErrorCode, Result};

const KEY: &str = "objects";
/// A store that runs its jobs has answered a question by then.
const ANSWERED_WITHIN: Duration = Duration::from_secs(8);
const PATIENCE_AT_START: Duration = Duration::from_secs(10);

pub(super) struct Tie {
    is_beside: bool,
    /// The marker's name, once these are known to be the store's objects.
    name: OnceLock<String>,
    /// Held while that is found out. It has what was asked of other stores, and when.
    question: tokio::sync::Mutex<Option<(Path, Instant)>>,
    refusal: Mutex<Option<Refusal>>,
    has_warned: AtomicBool,
}

impl Tie {
    pub fn new(is_beside: bool) -> Self {
        let (name, question, refusal, has_warned) = Default::default();
        Self { is_beside, name, question, refusal, has_warned }
    }

    fn refusal(&self) -> std::sync::MutexGuard<'_, Option<Refusal>> {
        self.refusal.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Clone, PartialEq)]
enum Refusal {
    /// The store's marker, which has this name, is not there.
    Elsewhere(String),
    /// They are the objects of a store that is not known to be this one.
    Unclaimed,
    /// Another store has answered.
    InUse,
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let problem = match refusal {
            Refusal::Elsewhere(name) => format!(
                "points at other objects than this store was first used with. Give every replica the \
                 same one. To move, copy all objects over, .threadkeep/ included; to start afresh, \
                 put an empty object named .threadkeep/{name} there"
            ),
            Refusal::Unclaimed => "holds the records of a store that is not known to be this one. Check \
                 the key prefix and the database. If that store is gone, `threadkeep restore` brings its \
                 records into this one; to start afresh, choose another prefix for the objects"
                .into(),
            Refusal::InUse => "holds the records of another store, which is running. Check Redis's \
                 address, or choose another prefix for the objects. To move that store here, stop its \
                 replicas and run `threadkeep restore`"
                .into(),
        };
        Self::invalid("objects_url", problem)
    }
}

enum Verdict {
    Ours(String),
    Refused(Refusal),
    /// Other stores still have time to answer.
    Asking,
}

impl Store {
    fn bucket(&self) -> Result<&Bucket> {
        self.bucket.as_ref().ok_or_else(|| {
            let message = "This server has no object storage for artifacts and the archive. Start it with --objects-url, \
                           such as s3://bucket/prefix.";
            Error::new(ErrorCode::Unavailable, message)
        })
    }

    fn owner(&self) -> Owner {
        let database = match &self.engine {
            Engine::Redis(redis) => Some(redis.database()),
            #[cfg(feature = "embedded")]
            Engine::Embedded(_) => None,
        };
        Owner { key_prefix: self.keyspace.prefix().into(), database }
    }

    /// The objects and the name of their marker, once they are known to be this store's.
    pub async fn objects(&self) -> Result<(&Objects, &str)> {
        self.tied().await.map(|(bucket, marker)| (&bucket.objects, marker))
    }

    pub(super) async fn tied(&self) -> Result<(&Bucket, &str)> {
        let bucket = self.bucket()?;
        if bucket.tie.name.get().is_none() {
            let late = |_| Err(Error::new(ErrorCode::Unavailable, "Object storage is slow."));
            tokio::time::timeout(READ_PATIENCE, self.tie(bucket, false))
                .boxed()
                .await
                .unwrap_or_else(late)?;
        }
        self.check_not_refused()
            .map_err(|error| Error::new(ErrorCode::Unavailable, error.message()))?;
        let asking = || {
            let cause =
                "The store is empty, and it is not yet known whether another uses its objects.";
            Error::unchanged(ErrorCode::Unavailable, cause, "try again shortly")
        };
        Ok((bucket, bucket.tie.name.get().ok_or_else(asking)?))
    }

    /// Fails if the objects are known not to be this store's.
    pub fn check_not_refused(&self) -> Result<()> {
        let refusal = self.bucket.as_ref().and_then(|bucket| bucket.tie.refusal().clone());
        refusal.map_or(Ok(()), |refusal| Err(refusal.into()))
    }

    /// Fails only for objects that no restore could take over. Others are checked on first use.
    pub async fn tie_at_start(&self) -> Result<()> {
        let Some(bucket) = &self.bucket else { return Ok(()) };
        if !matches!(
            tokio::time::timeout(PATIENCE_AT_START, self.decide(bucket, false)).await,
            Ok(Ok(()))
        ) {
            tracing::warn!("object storage is not available yet");
        }
        match bucket.tie.refusal().clone() {
            None | Some(Refusal::Unclaimed) => Ok(()),
            Some(refusal) => Err(refusal.into()),
        }
    }

    /// Makes the objects this store's alone, unless another store that uses them is running.
    pub async fn take_over(&self) -> Result<()> {
        let bucket @ Bucket { objects, tie, .. } = self.bucket()?;
        self.decide(bucket, true).await?;
        self.check_not_refused()?;
        let (ours, survey) = (self.tied().await?.1, objects.survey().await?);
        if survey.others(ours, Others::All).next().is_none() {
            return Ok(());
        }
        let mut question = tie.question.lock().await;
        loop {
            match ask(bucket, &mut question, ours).await? {
                Some(true) => return Err(Refusal::InUse.into()),
                Some(false) => break,
                None => tokio::time::sleep(Duration::from_millis(250)).await,
            }
        }
        for other in survey.others(ours, Others::All) {
            objects.remove_marker(other, &survey).await?;
        }
        Ok(())
    }

    async fn decide(&self, bucket: &Bucket, by_hand: bool) -> Result<()> {
        while !self.tie(bucket, by_hand).await? {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
        Ok(())
    }

    /// False while it waits for other stores to answer.
    async fn tie(&self, bucket: &Bucket, by_hand: bool) -> Result<bool> {
        let Bucket { objects, tie, .. } = bucket;
        let mut question = tie.question.lock().await;
        if tie.name.get().is_some() {
            return Ok(true);
        }
        let mut verdict = match self.recorded().await? {
            Some(name) => Verdict::Ours(name),
            None if !by_hand && *tie.refusal() == Some(Refusal::InUse) => return Ok(true),
            None => self.choose(bucket, &mut question, by_hand).await?,
        };
        if let Verdict::Ours(name) = &verdict {
            match self.objection(objects, name).await? {
                Some(Refusal::Unclaimed) if by_hand => {
                    objects.write_marker(name, &self.owner()).await?
                }
                Some(refusal) => verdict = Verdict::Refused(refusal),
                None => {}
            }
        }
        *tie.refusal() = match verdict {
            Verdict::Asking => return Ok(false),
            Verdict::Refused(refusal) => Some(refusal),
            Verdict::Ours(name) => {
                objects.expect_marker(tie.name.get_or_init(|| name));
                None
            }
        };
        if let Some((path, _)) = question.take() {
            let _ = objects.remove_one(&path).await;
        }
        Ok(true)
    }

    async fn recorded(&self) -> Result<Option<String>> {
        Ok(self.marker(KEY, None).await?.map(name_in))
    }

    async fn record(&self, name: &str) -> Result<String> {
        let unrecorded =
            || Error::new(ErrorCode::Unavailable, "The store takes no writes; try again shortly.");
        self.marker(KEY, Some(format!("\0{name}"))).await?.map(name_in).ok_or_else(unrecorded)
    }

    /// For a store that has lost the record.
    pub(super) async fn record_tie(&self) -> Result<()> {
        self.record(self.tied().await?.1).await.map(drop)
    }

    async fn objection(&self, objects: &Objects, name: &str) -> Result<Option<Refusal>> {
        Ok(match objects.read_marker(name).await? {
            None => Some(Refusal::Elsewhere(name.into())),
            Some(Marker::Of(owner)) if owner != self.owner() => Some(Refusal::Unclaimed),
            Some(_) => None,
        })
    }

    /// Finds the marker for a store that has recorded none.
    async fn choose(
        &self,
        bucket: &Bucket,
        question: &mut Option<(Path, Instant)>,
        by_hand: bool,
    ) -> Result<Verdict> {
        let (objects, survey) = (&bucket.objects, bucket.objects.survey().await?);
        let (mut witnessed, mut ours) = (Vec::new(), Vec::new());
        for name in survey.others("", Others::Witnessed) {
            witnessed.push(name);
            ours.extend(self.objection(objects, name).await?.is_none().then_some(name));
        }
        let found = match (&ours[..], &witnessed[..], survey.others("", Others::All).count()) {
            (_, _, 0) => None,
            ([name], [_], _) => Some(*name),
            _ if !by_hand => return Ok(Verdict::Refused(Refusal::Unclaimed)),
            ([name], ..) | (_, [name], _) => Some(*name),
            (_, [], _) => None,
            _ => {
                let problem = "holds the records of several stores. Use the key prefix and the database of \
                               one, or remove the others' markers from .threadkeep/";
                return Err(Error::invalid("objects_url", problem));
            }
        };
        let Some(name) = found else {
            let name = uuid::Uuid::new_v4().simple().to_string();
            objects.write_marker(&name, &self.owner()).await?;
            let recorded = self.record(&name).await;
            if recorded.as_ref().is_ok_and(|recorded| *recorded != name) {
                let _ = objects.remove_marker(&name, &survey).await;
            }
            return recorded.map(Verdict::Ours);
        };
        Ok(match ask(bucket, question, "").await? {
            None => Verdict::Asking,
            // This store's own replicas answer too, once they have begun its recovery.
            Some(true) => {
                self.recorded().await?.map_or(Verdict::Refused(Refusal::InUse), Verdict::Ours)
            }
            Some(false) => Verdict::Ours(self.record(name).await?),
        })
    }

    /// Whether the store has been used with any objects yet, and what others have used these. It
    /// fails if a start would.
    pub async fn look_at_tie(&self) -> Result<(bool, Option<Others>)> {
        let objects = &self.bucket()?.objects;
        let (recorded, survey) = (self.recorded().await?, objects.survey().await?);
        let others = |which| survey.others(recorded.as_deref().unwrap_or_default(), which);
        let witnessed: Vec<_> = others(Others::Witnessed).collect();
        let is_shared = others(Others::All).next().is_some();
        let refusal = match (recorded.as_deref(), &witnessed[..]) {
            (Some(name), _) | (None, &[name]) => self.objection(objects, name).await?,
            (None, _) => is_shared.then_some(Refusal::Unclaimed),
        };
        let which = if witnessed.is_empty() { Others::All } else { Others::Witnessed };
        let found = (recorded.is_some(), is_shared.then_some(which));
        refusal.map_or(Ok(found), |refusal| Err(refusal.into()))
    }

    /// Fails unless the objects are still this store's, and no other's.
    pub async fn check_sole_owner(&self, which: Others) -> Result<()> {
        let (objects, ours) = self.objects().await?;
        let is_shared = objects.survey().await?.others(ours, which).next().is_some();
        let refusal =
            self.objection(objects, ours).await?.or(is_shared.then_some(Refusal::Unclaimed));
        refusal.map_or(Ok(()), |refusal| Err(refusal.into()))
    }

    /// Has the marker name this store, which those of version 1 do not.
    pub async fn sign_marker(&self) -> Result<()> {
        let (objects, ours) = self.objects().await?;
        objects.write_marker(ours, &self.owner()).await
    }

    /// Tells those who ask that this store is running, and removes witnesses that later ones outdo.
    pub async fn attend_to(&self, survey: &Survey) -> Result<()> {
        let (Bucket { objects, tie, .. }, ours) = self.tied().await?;
        if survey.others(ours, Others::Witnessed).next().is_some()
            && !tie.has_warned.swap(true, Relaxed)
        {
            tracing::warn!(
                "another store has used this object storage, so a loss of this one is not restored by itself; \
                 if that store is gone, run `threadkeep restore` once"
            );
        }
        for path in survey.questions(ours).chain(survey.outdone(ours)) {
            objects.remove_one(&path).await?;
        }
        Ok(())
    }
}

fn name_in(value: bytes::Bytes) -> String {
    String::from_utf8_lossy(value.get(1..).unwrap_or_default()).into()
}

/// Whether a store other than `asker` is running on the objects. `None` until that is known.
async fn ask(
    bucket: &Bucket,
    question: &mut Option<(Path, Instant)>,
    asker: &str,
) -> Result<Option<bool>> {
    let objects = &bucket.objects;
    if bucket.tie.is_beside {
        return Ok(Some(false));
    }
    let (path, asked) = match question {
        Some(question) => question,
        None => question.insert((objects.write_question(asker).await?, Instant::now())),
    };
    let is_over = asked.elapsed() > ANSWERED_WITHIN;
    let is_answered = objects.read_whole(path).await?.is_none();
    if !is_over && !is_answered {
        return Ok(None);
    }
    objects.remove_one(path).await?;
    *question = None;
    Ok(Some(is_answered))
}
