//! Decides whether a request is served, and as whom.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::request::Parts;

use super::followers::Admission;
use super::{Guard, PublicUrl, discovery, guard, header_text};
use crate::app::server::auth::Auth;
use crate::app::server::doors::Failure;
use crate::app::server::doors::report::Report;
use crate::app::server::doors::visit::{Door, Visit};
use crate::app::server::rates::{Rate, Throttle};
use crate::app::server::telemetry::prometheus::Metrics;
use crate::base::buffers::Buffers;
use crate::base::caller::no_user;
use crate::base::policy::PerTenant;
use crate::base::shares::Shares;
use crate::{Caller, Error, ErrorCode, Threadkeep};

const USER_HEADER: &str = "X-User-Id";

/// Who is served, and how much.
pub(crate) struct Policy {
    pub guard: Guard,
    pub auth: Auth,
    pub public_url: Option<PublicUrl>,
    pub rates: PerTenant<Rate>,
    pub max_in_flight: u32,
    pub max_followers: u32,
    pub max_buffered_bytes: usize,
}

/// What every route shares.
#[derive(Clone)]
pub(crate) struct Site(Arc<Shared>);

pub(crate) struct Shared {
    pub policy: Policy,
    pub metrics: Metrics,
    visit: Visit,
    throttle: Arc<Throttle>,
    places: Arc<Shares>,
    pub(super) followers: Arc<Shares>,
    pub(super) buffers: Arc<Buffers>,
    stopping: AtomicBool,
}

impl Deref for Site {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Site {
    /// Of the visit's caller, only the project is used.
    pub fn new(visit: Visit, policy: Policy, metrics: Metrics) -> Self {
        // A tenant leaves an eighth of the places and the bytes to the others, and half of the followers' seats.
        let greed = |times| policy.auth.is_on().then_some(times);
        Self(Arc::new(Shared {
            throttle: Throttle::new(visit.keep.clone(), policy.rates.clone()),
            places: Shares::new(policy.max_in_flight as usize, greed(7)),
            followers: Shares::new(policy.max_followers as usize, greed(1)),
            buffers: Buffers::new(policy.max_buffered_bytes, greed(7)),
            stopping: AtomicBool::new(false),
            policy,
            metrics,
            visit,
        }))
    }

    /// The checks go from cheap to dear, and a stranger uses up nothing of a tenant's.
    pub(in crate::app::server::doors) async fn admit(
        &self,
        request: &Parts,
        report: &Arc<Report>,
        door: Door,
    ) -> Result<Visit, Failure> {
        self.policy.guard.check(request)?;
        let mut caller = self.identify(request, report).await?;
        let place = self.places.take(caller.tenant(), 1).ok_or_else(|| {
            let message = "The server has too many requests in flight. Nothing was changed; try again shortly.";
            Error::new(ErrorCode::Unavailable, message)
        })?;
        let allowance = self.buffers.admit(caller.tenant())?;
        self.throttle.admit(caller.tenant()).map_err(|(rate, wait)| {
            let seconds = wait.as_secs() + 1;
            let message = format!("This tenant is past its rate limit of {rate}. Nothing was changed; try again in {seconds} s.");
            Failure::from(Error::new(ErrorCode::RateLimited, message)).advising(seconds)
        })?;
        report.hold(place, allowance);
        if let Some(project) = header_text(request, "X-Project-Id")?.or(self.visit.caller.project())
        {
            caller = caller.with_project(project)?;
        }
        if let Some(user) = named_user(request)? {
            caller = caller.pinned(USER_HEADER, user)?;
        }
        let local = self.visit.local && guard::is_direct(request);
        let authenticated = self.policy.auth.is_on();
        Ok(Visit {
            caller,
            authenticated,
            door,
            local,
            brief: door == Door::Tool,
            admission: Some(Admission {
                site: self.clone(),
                report: report.clone(),
                credential: credential(request).map(Into::into),
            }),
            ..self.visit.clone()
        })
    }

    pub(super) async fn identify(
        &self,
        request: &Parts,
        report: &Report,
    ) -> Result<Caller, Failure> {
        let credential = credential(request);
        match self.policy.auth.identify(credential).await {
            Ok(identity) => {
                if identity.key_id.is_none() && self.policy.auth.oidc.is_some() {
                    report.by_token(discovery::metadata_url(&self.policy, request));
                }
                Ok(report.identified(identity))
            }
            Err(error) if error.code() == ErrorCode::Unauthorized => {
                let challenge = discovery::challenge(&self.policy, request, credential.is_some());
                Err(Failure::from(error).advising(challenge))
            }
            Err(error) => Err(error.into()),
        }
    }

    pub(super) fn keep(&self) -> &Threadkeep {
        &self.visit.keep
    }

    pub(super) fn visit(&self) -> &Visit {
        &self.visit
    }

    /// Returns once nothing is in flight.
    pub(super) async fn idle(&self) {
        while self.in_flight() > 0 {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    }

    pub(super) fn in_flight(&self) -> u32 {
        self.places.total() as u32
    }

    /// From now on the server is not ready, although it still serves.
    pub fn announce_stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }
}

fn credential(request: &Parts) -> Option<&str> {
    let (scheme, token) = header_text(request, "Authorization").ok()??.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// Unlike other headers, a blank one does not count as absent.
fn named_user(request: &Parts) -> crate::Result<Option<&str>> {
    let mut values = request.headers.get_all(USER_HEADER).into_iter();
    let Some(first) = values.next() else { return Ok(None) };
    if values.any(|other| other != first) {
        return Err(Error::invalid(USER_HEADER, "is given twice, with different values"));
    }
    // That is how JavaScript writes a null into a header.
    let user = header_text(request, USER_HEADER)?.filter(|user| *user != "null");
    user.map(Some).ok_or_else(|| no_user(USER_HEADER))
}
