//! What goes wrong. Each fault is over when `strike` returns.

use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::Duration;

use super::writers::Clients;
use crate::support::{self, Front, Group, Replica, Topology, wait_until};

#[derive(Debug, Clone, Copy)]
pub enum Fault {
    KillReplica,
    /// Happens to that many requests.
    Network(support::Fault, usize),
    ResetConnections,
    FlushScripts,
    FillRedis,
    FreezeRedis,
    RestartRedis,
    /// The old primary runs on.
    FailOver,
    KillPrimary,
    MoveSlot,
}

pub fn of(topology: Topology) -> Vec<Fault> {
    use self::Fault::*;
    use crate::support::Fault::{DropReply, DropRequest, Stall};
    let mut faults = vec![
        KillReplica,
        KillReplica,
        ResetConnections,
        FlushScripts,
        FillRedis,
        FreezeRedis,
        RestartRedis,
    ];
    faults.extend([Network(DropReply, 30), Network(DropRequest, 10), Network(Stall, 3)]);
    faults.extend(match topology {
        Topology::Single => &[][..],
        Topology::Sentinel => &[FailOver, KillPrimary],
        Topology::Cluster => &[MoveSlot; 3],
    });
    faults
}

pub struct Stage {
    pub replicas: Vec<Replica>,
    pub clients: Clients,
    pub threads: Vec<String>,
    group: Group,
}

impl Stage {
    pub fn new(topology: Topology) -> Self {
        let group = Group::start(
            topology,
            Front::Proxies,
            &["--appendonly", "yes", "--appendfsync", "always"],
        );
        let replicas: Vec<_> = (0..3).map(|_| group.replica(&[])).collect();
        let clients =
            Arc::new(Mutex::new(replicas.iter().map(|replica| (**replica).clone()).collect()));
        Self { replicas, clients, threads: Vec::new(), group }
    }

    pub fn strike(&mut self, fault: Fault, random: &mut fastrand::Rng) {
        let (group, thread) = (&mut self.group, random.choice(&self.threads).unwrap());
        let busy = if group.topology == Topology::Sentinel {
            group.primary()
        } else {
            group.holder(thread).0
        };
        let mut linger = |millis| sleep(Duration::from_millis(random.u64(millis)));
        match fault {
            Fault::KillReplica => {
                // Writes pile up in the replica, and apply once it is gone.
                group.servers[busy].freeze(true);
                linger(100..300);
                let victim = random.usize(..3);
                self.replicas[victim].kill();
                group.servers[busy].freeze(false);
                self.replicas[victim] = group.replica(&[]);
                self.clients.lock().unwrap()[victim] = self.replicas[victim].clone();
            }
            Fault::Network(fault, times) => {
                group.proxies[busy].inject(fault, "chaos", times);
                wait_until("the faults have struck", || group.proxies[busy].pending() == 0);
            }
            Fault::ResetConnections | Fault::FlushScripts => {
                let flush = matches!(fault, Fault::FlushScripts);
                for _ in 0..10 {
                    group.servers[busy].say(if flush {
                        "SCRIPT FLUSH"
                    } else {
                        "CLIENT KILL TYPE normal"
                    });
                    linger(10..100);
                }
            }
            Fault::FillRedis => {
                group.servers[busy].say("CONFIG SET maxmemory 1");
                linger(500..1_000);
                group.servers[busy].say("CONFIG SET maxmemory 0");
            }
            Fault::FreezeRedis => {
                group.servers[busy].freeze(true);
                linger(2_000..5_000);
                group.servers[busy].freeze(false);
            }
            Fault::RestartRedis => {
                group.servers[busy].stop();
                linger(200..1_500);
                group.servers[busy].start_again();
            }
            Fault::FailOver => group.fail_over(),
            Fault::KillPrimary => {
                group.hasten_failovers();
                group.servers[busy].stop();
                wait_until("the replica is promoted", || group.primary() != busy);
                group.servers[busy].start_again();
                group.tell_sentinels("down-after-milliseconds 30000");
            }
            Fault::MoveSlot => group.move_slot(thread),
        }
        group.settle();
    }
}
