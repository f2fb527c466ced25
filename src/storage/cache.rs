//! What this process keeps of records that it has read. Whoever uses an entry checks it with the store.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use hashlink::LinkedHashMap;
use tokio::time::Instant;

use crate::base::together;

/// The text of a record that has ended stays here no longer than this.
const LIFE: Duration = Duration::from_secs(600);
/// No entry takes more than this part of the whole.
const LARGEST_PART: usize = 8;

type Id = [u8; 16];

pub(crate) struct Cache {
    bound: usize,
    shelf: Arc<Mutex<Shelf>>,
}

#[derive(Default)]
struct Shelf {
    /// The one that was put longest ago comes first.
    entries: LinkedHashMap<Id, Entry>,
    bytes: usize,
    is_tended: bool,
}

struct Entry {
    value: Arc<dyn Any + Send + Sync>,
    bytes: usize,
    ends: Instant,
}

fn lock(shelf: &Mutex<Shelf>) -> MutexGuard<'_, Shelf> {
    shelf.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cache {
    pub fn new(bound: usize) -> Self {
        Self { bound, shelf: Arc::default() }
    }

    pub fn get<T: Any + Send + Sync>(&self, id: &Id) -> Option<Arc<T>> {
        lock(&self.shelf).entries.get(id)?.value.clone().downcast().ok()
    }

    pub fn remove(&self, id: &Id) {
        lock(&self.shelf).remove(id);
    }

    pub fn put(&self, id: Id, value: Arc<dyn Any + Send + Sync>, bytes: usize) {
        let mut shelf = lock(&self.shelf);
        // They are freed only once the lock is.
        let mut gone = Vec::from_iter(shelf.remove(&id));
        if bytes <= self.bound / LARGEST_PART {
            shelf.entries.insert(id, Entry { value, bytes, ends: Instant::now() + LIFE });
            shelf.bytes += bytes;
            while shelf.bytes > self.bound {
                gone.extend(shelf.remove_first());
            }
            if !std::mem::replace(&mut shelf.is_tended, true) {
                together::spawn(tend(Arc::downgrade(&self.shelf)));
            }
        }
        drop(shelf);
    }
}

impl Shelf {
    fn remove(&mut self, id: &Id) -> Option<Entry> {
        self.entries.remove(id).inspect(|entry| self.bytes -= entry.bytes)
    }

    fn remove_first(&mut self) -> Option<Entry> {
        let first = *self.entries.front()?.0;
        self.remove(&first)
    }

    /// Removes what has ended, and says when to look again.
    fn sweep(&mut self) -> Instant {
        let now = Instant::now();
        while self.entries.front().is_some_and(|(_, entry)| entry.ends <= now) {
            self.remove_first();
        }
        self.entries.front().map_or(now + LIFE, |(_, entry)| entry.ends)
    }
}

async fn tend(shelf: Weak<Mutex<Shelf>>) {
    while let Some(next) = shelf.upgrade().map(|shelf| lock(&shelf).sweep()) {
        tokio::time::sleep_until(next).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn entries_leave_by_weight_and_by_age() {
        let cache = Cache::new(80);
        let kept = || Vec::from_iter((0..12).filter(|id| cache.get::<()>(&[*id; 16]).is_some()));
        (0..9).chain([1, 9]).for_each(|id| cache.put([id; 16], Arc::new(()), 10));
        cache.put([10; 16], Arc::new(()), 11);
        assert_eq!(kept(), [1, 3, 4, 5, 6, 7, 8, 9]);
        tokio::time::sleep(LIFE / 2).await;
        cache.put([3; 16], Arc::new(()), 10);
        tokio::time::sleep(LIFE * 2 / 3).await;
        assert_eq!(kept(), [3]);
    }
}
