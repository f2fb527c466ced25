//! Something that a process has only so much of, and that no one tenant may take whole.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;

use crate::TenantId;

pub(crate) struct Shares {
    limit: usize,
    greed: Option<usize>,
    held: Mutex<Held>,
    freed: Notify,
}

#[derive(Default)]
struct Held {
    total: usize,
    by_tenant: HashMap<TenantId, usize>,
}

/// It is given back when it is dropped.
pub(crate) struct Share {
    shares: Arc<Shares>,
    tenant: TenantId,
    amount: usize,
}

impl Shares {
    /// Beyond its first share, a tenant has at most `greed` times what it leaves free.
    /// `None` is for where there is only one.
    pub fn new(limit: usize, greed: Option<usize>) -> Arc<Self> {
        Arc::new(Self { limit, greed, held: Mutex::default(), freed: Notify::new() })
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn total(&self) -> usize {
        self.held().total
    }

    /// Whether more than the limit is taken, and some of it by this tenant.
    pub fn is_overdrawn_by(&self, tenant: &TenantId) -> bool {
        let held = self.held();
        held.total > self.limit && held.by_tenant.contains_key(tenant)
    }

    /// More than the limit can be had while nothing else is taken.
    pub fn take(self: &Arc<Self>, tenant: &TenantId, amount: usize) -> Option<Share> {
        let held = self.held();
        let (own, free) = (held.by_tenant.get(tenant), self.limit.saturating_sub(held.total));
        let is_fair = |(own, greed): (&usize, usize)| own + amount <= greed * (free - amount);
        let fits = amount <= free && own.zip(self.greed).is_none_or(is_fair);
        (fits || held.total == 0).then(|| self.add(held, tenant, amount))
    }

    pub async fn take_within(
        self: &Arc<Self>,
        tenant: &TenantId,
        amount: usize,
        patience: Duration,
    ) -> Option<Share> {
        let waiting = async {
            loop {
                let freed = self.freed.notified();
                match self.take(tenant, amount) {
                    Some(share) => return share,
                    None => freed.await,
                }
            }
        };
        tokio::time::timeout(patience, waiting).await.ok()
    }

    /// For what is in use already, whether or not there is room for it.
    pub fn count(self: &Arc<Self>, tenant: &TenantId, amount: usize) -> Share {
        self.add(self.held(), tenant, amount)
    }

    fn add(
        self: &Arc<Self>,
        mut held: MutexGuard<'_, Held>,
        tenant: &TenantId,
        amount: usize,
    ) -> Share {
        held.total += amount;
        *held.by_tenant.entry(tenant.clone()).or_default() += amount;
        Share { shares: self.clone(), tenant: tenant.clone(), amount }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut held = self.shares.held();
        held.total -= self.amount;
        match held.by_tenant.get_mut(&self.tenant) {
            Some(own) if *own > self.amount => *own -= self.amount,
            _ => drop(held.by_tenant.remove(&self.tenant)),
        }
        drop(held);
        self.shares.freed.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use super::Shares;

    #[test]
    fn whatever_the_sizes_one_tenant_leaves_an_eighth() {
        let (tenant, mut random) = ("a".parse().unwrap(), fastrand::Rng::with_seed(1));
        for _ in 0..200 {
            let shares = Shares::new(64, Some(7));
            let held =
                Vec::from_iter((0..40).filter_map(|_| shares.take(&tenant, random.usize(1..=16))));
            assert!((40..=56).contains(&shares.total()));
            drop(held);
            assert_eq!(shares.total(), 0);
        }
    }
}
