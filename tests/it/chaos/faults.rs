//! What goes wrong. Each fault is over when `strike` returns.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use super::writers::{Clients, Writers};
use crate::support::{
    self, Front, Group, Proxy, Replica, Seaweed, Topology, binary, eventually, wait_until,
};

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
    /// Its replica has heard nothing of it for the last few seconds.
    KillPrimary,
    MoveSlot,
    /// An object is written, and every replica dies before it hears so.
    KillArchivers,
    ObjectOutage,
    /// The writers rest until their threads are cold, and then all go on at once.
    Idle,
}

pub fn of(topology: Topology, archived: bool) -> Vec<Fault> {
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
        Topology::Cluster => &[MoveSlot, MoveSlot, MoveSlot, KillPrimary],
    });
    faults.extend([KillArchivers, ObjectOutage, Idle, Idle].into_iter().filter(|_| archived));
    faults
}

pub struct Stage {
    pub replicas: Vec<Replica>,
    pub clients: Clients,
    pub threads: Vec<String>,
    pub resting: Arc<AtomicBool>,
    pub group: Group,
    objects: Option<(Proxy, Seaweed)>,
}

impl Stage {
    pub fn new(topology: Topology, archived: bool) -> Self {
        let group = Group::replicated(
            topology,
            Front::Proxies,
            &["--appendonly", "yes", "--appendfsync", "always"],
            (topology != Topology::Single).into(),
        );
        let objects =
            archived.then(Seaweed::start).map(|server| (Proxy::start(server.port()), server));
        let (replicas, clients, threads, resting) = Default::default();
        let mut stage = Self { replicas, clients, threads, resting, group, objects };
        stage.replicas = (0..3).map(|_| Replica::spawn(&mut stage.command("serve"))).collect();
        *stage.clients.lock().unwrap() =
            stage.replicas.iter().map(|replica| (**replica).clone()).collect();
        stage
    }

    pub fn command(&self, name: &str) -> Command {
        let mut command = binary();
        command.arg(name).args(self.group.arguments());
        command.envs(std::env::var("CHAOS_DURABILITY").map(|mode| ("THREADKEEP_DURABILITY", mode)));
        if let Some((proxy, server)) = &self.objects {
            command.args(["--objects-url", "s3://bucket"]).envs(server.variables());
            command.env("AWS_ENDPOINT", format!("http://127.0.0.1:{}", proxy.port));
        }
        command
    }

    fn replace(&mut self, victim: usize) {
        self.replicas[victim] = Replica::spawn(&mut self.command("serve"));
        self.clients.lock().unwrap()[victim] = self.replicas[victim].clone();
    }

    pub fn await_cold(&self) {
        let hot = |key: &String| self.threads.iter().any(|id| key.ends_with(id));
        wait_until("the threads are cold", || !self.group.keys().iter().any(hot));
    }

    /// Writes wait only for a Redis replica that has been heard of.
    pub async fn await_confirmations(&self) {
        let primaries = match self.group.topology {
            _ if std::env::var("CHAOS_DURABILITY").is_ok() => return,
            Topology::Single => 0,
            Topology::Sentinel => 1,
            Topology::Cluster => 3,
        };
        for replica in &self.replicas {
            eventually("writes wait on every primary", async || {
                let alone = replica.metric(r#"durability{mode="primary"}"#).await as usize;
                replica.waits_on().await >= primaries && (primaries == 0 || alone == 0)
            })
            .await;
        }
    }

    pub async fn strike(&mut self, fault: Fault, random: &mut fastrand::Rng, writers: &Writers) {
        let (group, thread) = (&mut self.group, random.choice(&self.threads).unwrap());
        let busy = match group.topology {
            Topology::Single => 0,
            Topology::Sentinel => group.primary(),
            Topology::Cluster => group.holder(thread).0,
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
                self.replace(victim);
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
                group.proxies[busy].cut_replication(None);
                linger(3_000..4_000);
                group.hasten_failovers();
                group.servers[busy].stop();
                // With no operator, and with no replica left.
                writers.all_advance().await;
                group.proxies[busy].mend_replication();
                group.slow_failovers(busy);
                group.servers[busy].start_again();
                wait_until("the old primary is a replica", || !group.servers[busy].is_primary());
            }
            Fault::MoveSlot => group.move_slot(thread),
            Fault::KillArchivers => {
                let proxy = &self.objects.as_ref().unwrap().0;
                proxy.inject(support::Fault::Stall, "PUT /", 3);
                wait_until("objects have been written", || proxy.pending() == 0);
                linger(50..200);
                self.replicas.iter_mut().for_each(Replica::kill);
                (0..3).for_each(|victim| self.replace(victim));
            }
            Fault::ObjectOutage => {
                let proxy = &self.objects.as_ref().unwrap().0;
                proxy.inject(support::Fault::DropRequest, " HTTP/1.1", usize::MAX);
                linger(3_000..6_000);
                proxy.inject(support::Fault::DropRequest, " HTTP/1.1", 0);
            }
            Fault::Idle => {
                self.resting.store(true, Ordering::SeqCst);
                self.await_cold();
                self.resting.store(false, Ordering::SeqCst);
            }
        }
        self.group.settle();
    }
}
