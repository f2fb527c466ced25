//! What one tenant may use, over all replicas: how many records, and how many requests.
//!
//! Both are approximate, so that an append needs no more than its one round trip.

mod rate;
mod records;

use std::collections::HashMap;

pub(crate) use self::rate::{Rate, Throttle};
pub(crate) use self::records::{Census, Quotas};
use crate::TenantId;

/// Tenants that a replica keeps figures of, before it forgets the idle ones.
const REMEMBERED: usize = 10_000;

/// A limit that applies to each tenant on its own.
#[derive(Debug, Clone)]
pub(crate) struct PerTenant<T> {
    default: Option<T>,
    own: HashMap<TenantId, T>,
}

impl<T> Default for PerTenant<T> {
    fn default() -> Self {
        Self { default: None, own: HashMap::new() }
    }
}

impl<T: Copy> PerTenant<T> {
    /// Sets one tenant's limit, or that of each tenant which has none of its own.
    pub fn set(&mut self, tenant: Option<TenantId>, limit: T) {
        match tenant {
            Some(tenant) => drop(self.own.insert(tenant, limit)),
            None => self.default = Some(limit),
        }
    }

    fn of(&self, tenant: &TenantId) -> Option<T> {
        self.own.get(tenant).copied().or(self.default)
    }
}
