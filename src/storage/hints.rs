//! The records that have new text, on their way to the queue of embeddings.
//!
//! A write only notes its record here, and so neither waits nor fails for it. A hint that is lost
//! comes back when a search finds text without an embedding.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use indexmap::IndexSet;
use tokio::sync::Notify;

use crate::TenantId;

const MOST: usize = 200_000;

/// The kind of record, as the kind of its job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[repr(u8)]
pub(crate) enum Text {
    Memory = b'm',
    Summary = b's',
    /// Its newest turns.
    Thread = b't',
    WholeThread = b'w',
    /// A book's.
    Code = b'c',
}

/// With the record's id, padded to a job's subject.
pub(crate) type Hint = (TenantId, Text, [u8; 16]);

#[derive(Default)]
pub(crate) struct Hints {
    /// Unset where nothing is embedded.
    waiting: OnceLock<Mutex<IndexSet<Hint>>>,
    arrived: Notify,
}

impl Hints {
    /// Until this is called, none is kept.
    pub fn want(&self) {
        self.waiting.get_or_init(Mutex::default);
    }

    pub fn note(&self, tenant: &TenantId, text: Text, id: &[u8]) {
        if let Some(mut waiting) = self.waiting().filter(|waiting| waiting.len() < MOST) {
            let subject = std::array::from_fn(|i| id.get(i).copied().unwrap_or(0));
            waiting.insert((tenant.clone(), text, subject));
            self.arrived.notify_one();
        }
    }

    pub fn take(&self) -> IndexSet<Hint> {
        self.waiting().map(|mut waiting| std::mem::take(&mut *waiting)).unwrap_or_default()
    }

    /// Waits until there may be one to take.
    pub async fn arrival(&self) {
        self.arrived.notified().await;
    }

    fn waiting(&self) -> Option<MutexGuard<'_, IndexSet<Hint>>> {
        Some(self.waiting.get()?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
