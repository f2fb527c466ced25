//! Keeps asking every Sentinel where the primary is.
//!
//! Asking only after a failure is not enough: a replaced primary that still runs goes on taking
//! writes, and then throws them away.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use redis::RedisError;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::address::Endpoint;
use super::dial::{Dialer, Link};
use super::node::Node;
use super::setback::password_refused;
use crate::storage::store::Fault;

const EVERY: Duration = Duration::from_millis(200);

/// The epoch of a Sentinel's configuration, and the primary that it names.
type Opinion = Result<(u64, Endpoint), Fault>;

struct Opinions {
    /// Each Sentinel's latest, once it has one.
    each: Vec<Option<Opinion>>,
    /// It stays while no Sentinel answers.
    primary: Option<Arc<Node>>,
    epoch: u64,
}

pub(super) struct Watch {
    opinions: watch::Receiver<Opinions>,
    /// Dropping it ends them.
    _tasks: JoinSet<Infallible>,
}

impl Watch {
    pub fn start(dialer: &Arc<Dialer>, sentinels: &[Endpoint], name: &str) -> Self {
        let (sender, opinions) =
            watch::channel(Opinions { each: vec![None; sentinels.len()], primary: None, epoch: 0 });
        let mut tasks = JoinSet::new();
        for (number, at) in sentinels.iter().enumerate() {
            let (dialer, sender) = (dialer.clone(), sender.clone());
            let mut sentinel = Sentinel { at: at.clone(), name: name.to_owned(), link: None };
            tasks.spawn(async move {
                loop {
                    let opinion = sentinel.ask(&dialer).await;
                    sender.send_modify(|opinions| opinions.note(number, opinion, &dialer));
                    tokio::time::sleep(EVERY).await;
                }
            });
        }
        Self { opinions, _tasks: tasks }
    }

    pub async fn primary(&self) -> Result<Arc<Node>, Fault> {
        let mut opinions = self.opinions.clone();
        // At the start, the first to answer may be one that is behind.
        let settled = |now: &Opinions| {
            let heard = now.each.iter().flatten().count();
            heard == now.each.len() || (now.primary.is_some() && heard * 2 > now.each.len())
        };
        let silent = || Fault::Unreachable("no Sentinel answers".into());
        let now = opinions.wait_for(settled).await.map_err(|_| silent())?;
        now.primary.clone().ok_or_else(|| {
            let faults = now.each.iter().filter_map(|opinion| opinion.clone()?.err());
            faults
                .max_by_key(|fault| matches!(fault, Fault::Misconfigured(_)))
                .unwrap_or_else(silent)
        })
    }
}

impl Opinions {
    fn note(&mut self, number: usize, opinion: Opinion, dialer: &Arc<Dialer>) {
        self.each[number] = Some(opinion);
        let answers = || self.each.iter().flatten().flatten();
        let Some((epoch, at)) = answers().max_by_key(|(epoch, _)| *epoch) else { return };
        // One that missed a failover must not lead us back. Most of them would know of it, unless
        // they have all been set up afresh.
        if *epoch < self.epoch && answers().count() * 2 <= self.each.len() {
            return;
        }
        self.epoch = *epoch;
        if self.primary.as_ref().is_none_or(|primary| primary.at != *at) {
            tracing::info!(primary = %at, "Sentinel names a primary");
            self.primary = Some(Node::new(at.clone(), dialer.clone()));
        }
    }
}

struct Sentinel {
    at: Endpoint,
    name: String,
    link: Option<Link>,
}

impl Sentinel {
    async fn ask(&mut self, dialer: &Dialer) -> Opinion {
        if let Some(link) = self.link.take()
            && let Ok(opinion) = self.ask_over(link).await
        {
            return Ok(opinion);
        }
        let pass = dialer.passes.current();
        for login in &pass.sentinel_logins {
            let link = dialer.sentinel(&self.at, &pass, login).await;
            let outcome = async { self.ask_over(link?).await }.await;
            if outcome != Err(password_refused()) {
                return outcome;
            }
        }
        let at = &self.at;
        Err(Fault::Misconfigured(format!(
            "Sentinel at {at} wants another password, or denies SENTINEL; check --sentinel-user and --sentinel-password-file, in which spaces count"
        )))
    }

    async fn ask_over(&mut self, mut link: Link) -> Opinion {
        // During a failover only the second names the new primary, and only the first has an epoch.
        let mut questions = redis::pipe();
        questions.cmd("SENTINEL").arg("MASTER").arg(&self.name);
        questions.cmd("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(&self.name);
        let answers = questions.query_async(&mut link.connection).await;
        let (state, (host, port)): (HashMap<String, String>, _) =
            answers.map_err(|error| self.refusal(&error))?;
        self.link = Some(link);
        let epoch = state.get("config-epoch").and_then(|epoch| epoch.parse().ok());
        Ok((epoch.unwrap_or(0), Endpoint { host, port }))
    }

    fn refusal(&self, error: &RedisError) -> Fault {
        let (at, text) = (&self.at, error.to_string());
        if text.contains("NOAUTH") || text.to_ascii_uppercase().contains("NOPERM") {
            password_refused()
        } else if text.contains("No such master") {
            Fault::Misconfigured(format!(
                "Sentinel at {at} watches no primary of the name in --redis-url"
            ))
        } else if text.contains("unknown command") {
            Fault::Misconfigured(format!(
                "{at} is no Sentinel; in --redis-url, list the Sentinels' ports"
            ))
        } else {
            Fault::Unreachable(format!("Sentinel at {at} did not answer: {error}"))
        }
    }
}
