//! The places of those who wait for a record. They have a limit of their own, apart from requests at work.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::Instant;

use super::Site;
use crate::app::server::doors::report::Report;
use crate::base::shares::Share;
use crate::{Error, ErrorCode, Result, TenantId};

/// How often the credential of a silent stream is checked, and at most that of a busy one.
const CHECK_IDLE: Duration = Duration::from_secs(5);
const CHECK_BUSY: Duration = Duration::from_secs(1);

/// A request's way in over HTTP.
#[derive(Clone)]
pub(in crate::app::server::doors) struct Admission {
    pub(super) site: Site,
    pub report: Arc<Report>,
    pub(super) credential: Option<Arc<str>>,
}

/// A follower's place. One that has not come over HTTP needs none.
#[derive(Default)]
pub(in crate::app::server::doors) struct Seat(Option<Taken>);

struct Taken {
    site: Site,
    _seat: Share,
    credential: Option<Arc<str>>,
    checked: Instant,
}

impl Admission {
    /// Gives up the request's place among those in flight.
    pub fn sit_down(&self, tenant: &TenantId) -> Result<Seat> {
        let _seat = self.site.followers.take(tenant, 1).ok_or_else(|| {
            Error::unchanged(
                ErrorCode::Unavailable,
                "This replica has too many followers.",
                "try again shortly",
            )
        })?;
        self.report.step_aside();
        let (site, credential) = (self.site.clone(), self.credential.clone());
        Ok(Seat(Some(Taken { site, _seat, credential, checked: Instant::now() })))
    }
}

impl Seat {
    /// `None` once the credential has been revoked or has expired.
    pub async fn while_allowed<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        let Some(seat) = self.0.as_mut().filter(|seat| seat.site.policy.auth.is_on()) else {
            return Some(work.await);
        };
        let mut work = pin!(work);
        loop {
            let outcome = tokio::time::timeout_at(seat.checked + CHECK_IDLE, &mut work).await;
            if seat.checked.elapsed() >= CHECK_BUSY {
                seat.site.policy.auth.identify(seat.credential.as_deref()).boxed().await.ok()?;
                seat.checked = Instant::now();
            }
            if let Ok(outcome) = outcome {
                return Some(outcome);
            }
        }
    }
}
