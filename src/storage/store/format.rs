//! The version of the stored format, and the upgrade from version 1.
//!
//! The first partition's marker is written when a store is first used. Before this release first
//! writes to a store of version 1, it marks every partition, which stops older processes' scripts
//! there. Whatever version 1 stored can be read as it is.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{Answer, Call, Fault, Needs, Partition, Script, Store, Word, script};
use crate::base::together::try_join_all;

static MARK: LazyLock<Script> = script!("mark", Maintains, "storage/store": "mark");

/// `lua/prelude.lua` holds the same number.
const VERSION: u32 = 2;
/// After marking has failed, it is not tried again so soon.
const REST: Duration = Duration::from_secs(1);

pub(super) fn mismatch() -> Fault {
    Fault::Misconfigured(format!(
        "the store is not in format {VERSION}, which this release uses; \
         upgrade Threadkeep, or choose another --key-prefix"
    ))
}

impl Store {
    fn format_marker(&self, version: u32) -> String {
        format!("\0{version} {}", self.keyspace.partitions().len())
    }

    /// Fails unless this release can read the store. With `claim`, a new store becomes one of ours.
    pub(super) async fn check_format(&self, claim: bool) -> Result<(), Fault> {
        let ours = self.format_marker(VERSION);
        match self.marker("format", claim.then(|| ours.clone())).await? {
            Some(found)
                if found
                    .split(|byte| *byte == b' ')
                    .take(2)
                    .eq(ours.split(' ').map(str::as_bytes)) =>
            {
                self.marked.store(true, Relaxed)
            }
            Some(found) if found != self.format_marker(1) => return Err(mismatch()),
            _ => {}
        }
        Ok(())
    }

    /// Comes before every write. Until it has worked, the store is only read.
    pub(super) async fn mark(&self) -> Result<(), Fault> {
        let mut failure = self.marking.lock().await;
        if let Some((_, fault)) = failure.as_ref().filter(|(when, _)| when.elapsed() < REST) {
            return Err(fault.clone());
        }
        if !self.marked.load(Relaxed) {
            let marking = self.mark_all(&[]).await;
            marking.inspect_err(|fault| *failure = Some((Instant::now(), fault.clone())))?;
            self.marked.store(true, Relaxed);
            tracing::info!("the store is now in format {VERSION}, which earlier releases refuse");
        }
        Ok(())
    }

    /// The first partition comes last, so that its marker says that all have one.
    pub(super) async fn mark_all(&self, epochs: &[u64]) -> Result<(), Fault> {
        let (first, others) = self.keyspace.partitions().split_at(1);
        let marks: Vec<_> = others.iter().map(|one| self.mark_one(one, epochs)).collect();
        try_join_all(marks).await?;
        self.mark_one(&first[0], epochs).await.map(drop)
    }

    /// `epochs` are the last arguments of `lua/mark.lua`.
    pub(super) async fn mark_one(
        &self,
        partition: &Partition,
        epochs: &[u64],
    ) -> Result<Answer, Fault> {
        let call = MARK.on(partition).needs(Needs::Nothing).key(partition.jobs());
        let call = if partition.number() == 0 { call.key(partition.reviews()) } else { call };
        let call = epochs.iter().fold(call.arg(self.format_marker(VERSION)), Call::number);
        match self.send(&call).await {
            Ok(answer) if answer.word == Word::Ok => Ok(answer),
            Ok(_) => Err(mismatch()),
            Err(fault @ (Fault::Misconfigured(_) | Fault::Denied(_) | Fault::Full)) => Err(fault),
            Err(fault) => Err(Fault::ReadOnly(format!("it is being upgraded: {fault}"))),
        }
    }
}
