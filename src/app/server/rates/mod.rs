//! Rate limits. A replica decides from its own copy of a tenant's debt, and ten times a second
//! reports what it has admitted and learns what the others have.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::base::policy::{PerTenant, REMEMBERED};
use crate::base::time;
use crate::base::together;
use crate::storage::store::{Needs, Script, script};
use crate::{Result, TenantId, Threadkeep};

static SPEND: LazyLock<Script> = script!("spend", Maintains, "app/server/rates": "spend");

const REPORT_EVERY: Duration = Duration::from_millis(100);

/// So many requests in a period. All of them may come at once.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rate {
    count: u32,
    period: Duration,
}

impl Rate {
    /// Reads `100/s`, `6000/m`, `50/10s`, or a number for each second.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (count, period) = text.split_once('/').unwrap_or((text, "s"));
        let period =
            time::parse_duration(period).or_else(|_| time::parse_duration(&format!("1{period}")));
        let period = period.ok().filter(|period| (1..=86_400).contains(&period.as_secs()));
        let count = count.trim().parse().ok().filter(|count| *count > 0);
        let rate = count.zip(period).map(|(count, period)| Self { count, period });
        rate.ok_or("must be a rate such as 100/s or 6000/m, over a second to a day")
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.count, time::format_duration(self.period))
    }
}

pub(crate) struct Throttle {
    keep: Threadkeep,
    rates: PerTenant<Rate>,
    meters: Mutex<HashMap<TenantId, Meter>>,
}

struct Meter {
    /// When the debt will have run down.
    clear_at: Instant,
    unreported: Duration,
    reporting: bool,
}

impl Throttle {
    pub fn new(keep: Threadkeep, rates: PerTenant<Rate>) -> Arc<Self> {
        Arc::new(Self { keep, rates, meters: Mutex::default() })
    }

    /// Counts a request. A refusal gives the tenant's rate, and how long until there is room.
    pub fn admit(self: &Arc<Self>, tenant: &TenantId) -> Result<(), (Rate, Duration)> {
        let Some(rate) = self.rates.of(tenant) else {
            return Ok(());
        };
        let (mut meters, now, cost) = (self.meters(), Instant::now(), rate.period / rate.count);
        if meters.len() > REMEMBERED && !meters.contains_key(tenant) {
            meters.retain(|_, meter| meter.reporting || meter.clear_at > now);
        }
        let fresh = || Meter { clear_at: now, unreported: Duration::ZERO, reporting: false };
        let meter = meters.entry(tenant.clone()).or_insert_with(fresh);
        let debt = meter.clear_at.saturating_duration_since(now) + cost;
        if debt > rate.period {
            return Err((rate, debt - rate.period));
        }
        meter.clear_at = now + debt;
        meter.unreported += cost;
        if !std::mem::replace(&mut meter.reporting, true) {
            together::spawn(self.clone().report(tenant.clone(), rate));
        }
        Ok(())
    }

    /// Goes on for as long as there is something to report. Without the store, each replica still
    /// keeps to the rate by itself.
    async fn report(self: Arc<Self>, tenant: TenantId, rate: Rate) {
        let take = |meter: &mut Meter| {
            let millis = meter.unreported.as_millis() as u64;
            meter.unreported -= Duration::from_millis(millis);
            millis
        };
        while let Some(millis) = self.with(&tenant, take) {
            if let Ok(debt) = self.spend(&tenant, rate, millis).await {
                self.with(&tenant, |meter| {
                    meter.clear_at = Instant::now() + debt + meter.unreported
                });
            }
            tokio::time::sleep(REPORT_EVERY).await;
            let go_on = |meter: &mut Meter| {
                meter.reporting = meter.unreported >= Duration::from_millis(1);
                meter.reporting
            };
            if self.with(&tenant, go_on) != Some(true) {
                return;
            }
        }
    }

    async fn spend(&self, tenant: &TenantId, rate: Rate, millis: u64) -> Result<Duration> {
        let store = self.keep.backend().store();
        let partition = store.keyspace.partition(tenant.as_str().as_bytes());
        // A debt under one rate means nothing under another.
        let call = SPEND.on(partition).needs(Needs::Nothing).key(partition.debt(tenant, rate));
        let call = call.number(millis).number(fastrand::u64(..));
        Ok(Duration::from_millis(store.run(&call).await?.values.count()?))
    }

    fn with<T>(&self, tenant: &TenantId, change: impl FnOnce(&mut Meter) -> T) -> Option<T> {
        self.meters().get_mut(tenant).map(change)
    }

    fn meters(&self) -> MutexGuard<'_, HashMap<TenantId, Meter>> {
        self.meters.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
