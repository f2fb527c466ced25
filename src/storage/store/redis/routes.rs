//! Which server a partition is on.
//!
//! The `redis` crate's cluster client sends a script again without saying so, which would hide
//! whether a write may have applied. With 64 partitions no slot map is needed either: any node is
//! asked, and its redirection is remembered.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Settings;
use super::address::{Address, Endpoint, Topology};
use super::dial::Dialer;
use super::node::Node;
use super::sentinel::Watch;
use crate::Result;
use crate::storage::store::{Fault, Keyspace};

/// Nodes that are remembered besides the URL's.
const LEARNED: usize = 128;

pub(super) struct Routes {
    pub dialer: Arc<Dialer>,
    seeds: Vec<Endpoint>,
    watch: Option<Watch>,
    known: Mutex<Known>,
}

struct Known {
    /// In the order in which they are asked. One that fails goes to the end.
    nodes: Vec<Arc<Node>>,
    /// By the key of a partition's format marker, each with the number of the change that made it so.
    owners: HashMap<String, (Arc<Node>, u64)>,
}

impl Routes {
    pub fn new(address: &Address, settings: &Settings, keyspace: &Keyspace) -> Result<Self> {
        let dialer = Arc::new(Dialer::new(address, settings, keyspace)?);
        let (seeds, watch) = match &address.topology {
            Topology::Sentinel(name) => {
                (Vec::new(), Some(Watch::start(&dialer, &address.hosts, name)))
            }
            _ => (address.hosts.clone(), None),
        };
        let nodes = seeds.iter().map(|at| Node::new(at.clone(), dialer.clone())).collect();
        let known = Mutex::new(Known { nodes, owners: HashMap::new() });
        Ok(Self { dialer, seeds, watch, known })
    }

    /// Whether another server may take over from one that fails.
    pub fn fails_over(&self) -> bool {
        self.watch.is_some() || self.known().nodes.len() > 1
    }

    /// With the number of the change by which the partition came to be asked for there.
    pub async fn find(&self, partition: &str) -> Result<(Arc<Node>, u64), Fault> {
        if let Some(watch) = &self.watch {
            return Ok((watch.primary().await?, 0));
        }
        let mut known = self.known();
        if let Some(owner) = known.owners.get(partition) {
            return Ok(owner.clone());
        }
        let change = if known.nodes.len() > 1 { self.dialer.next_change() } else { 0 };
        let first = (known.nodes[0].clone(), change);
        known.owners.insert(partition.to_owned(), first.clone());
        Ok(first)
    }

    pub fn moved(&self, partition: &str, to: Endpoint) {
        let mut known = self.known();
        let found = known.nodes.iter().find(|node| node.at == to).cloned();
        let owner = found.unwrap_or_else(|| {
            if known.nodes.len() >= self.seeds.len() + LEARNED
                && let Some(last) =
                    known.nodes.iter().rposition(|node| !self.seeds.contains(&node.at))
            {
                known.nodes.remove(last);
            }
            let node = Node::new(to, self.dialer.clone());
            known.nodes.insert(1, node.clone());
            node
        });
        known.owners.insert(partition.to_owned(), (owner, self.dialer.next_change()));
    }

    /// Has other nodes asked about this one's partitions.
    pub fn doubt(&self, node: &Arc<Node>) {
        let mut known = self.known();
        known.owners.retain(|_, (owner, _)| !Arc::ptr_eq(owner, node));
        known.nodes.sort_by_key(|other| Arc::ptr_eq(other, node));
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
