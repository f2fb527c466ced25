//! Redis as it is run in production: under Sentinel, or as a cluster.

use std::collections::HashMap;

use super::{Authority, Proxy, RedisServer, Replica, binary, free_port, wait_until};

const PRIMARY_NAME: &str = "main";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Topology {
    Single,
    /// A primary, its replica and three Sentinels.
    Sentinel,
    /// Three primaries.
    Cluster,
}

/// What clients connect to. The tests' own commands always take the plain port.
#[derive(Clone, Copy)]
pub enum Front<'a> {
    Plain,
    Proxies,
    Tls(&'a Authority),
}

pub struct Group {
    pub topology: Topology,
    pub servers: Vec<RedisServer>,
    pub sentinels: Vec<RedisServer>,
    /// One for each server, if that is the front.
    pub proxies: Vec<Proxy>,
    /// Where clients reach each server, and then each Sentinel.
    ports: Vec<u16>,
    scheme: &'static str,
}

impl Group {
    pub fn start(topology: Topology, front: Front<'_>, options: &[&str]) -> Self {
        Self::replicated(topology, front, options, (topology == Topology::Sentinel).into())
    }

    /// With so many replicas of each primary.
    pub fn replicated(
        topology: Topology,
        front: Front<'_>,
        options: &[&str],
        replicas: usize,
    ) -> Self {
        let scheme = if matches!(front, Front::Tls(_)) { "rediss" } else { "redis" };
        let (servers, sentinels, proxies, ports) = Default::default();
        let mut group = Self { topology, servers, sentinels, proxies, ports, scheme };
        match topology {
            Topology::Single => drop(group.add_server(front, options)),
            Topology::Sentinel => group.start_sentinels(front, options, replicas),
            Topology::Cluster => group.start_cluster(front, options, replicas),
        }
        group
    }

    pub fn url(&self) -> String {
        let hosts = |ports: &[u16]| {
            ports.iter().map(|port| format!("127.0.0.1:{port}")).collect::<Vec<_>>().join(",")
        };
        let (scheme, (servers, sentinels)) = (self.scheme, self.ports.split_at(self.servers.len()));
        match self.topology {
            Topology::Single => format!("{scheme}://{}", hosts(servers)),
            Topology::Sentinel => {
                format!("{scheme}+sentinel://{}/{PRIMARY_NAME}", hosts(sentinels))
            }
            // The last is left for the client to learn of.
            Topology::Cluster => format!("{scheme}+cluster://{}", hosts(&servers[..2])),
        }
    }

    pub fn arguments(&self) -> Vec<String> {
        vec!["--redis-url".into(), self.url()]
    }

    pub fn replica(&self, more: &[&str]) -> Replica {
        Replica::spawn(binary().arg("serve").args(self.arguments()).args(more))
    }

    pub fn keys(&self) -> Vec<String> {
        let mut keys: Vec<_> = self.servers.iter().flat_map(RedisServer::keys).collect();
        keys.sort();
        keys.dedup();
        keys
    }

    /// Waits until Redis itself is ready to take writes.
    pub fn settle(&self) {
        match self.topology {
            Topology::Single => {
                wait_until("Redis has loaded", || self.servers[0].try_run::<()>(&["PING"]).is_ok())
            }
            Topology::Sentinel => self.await_sentinels(),
            Topology::Cluster => self.await_cluster(),
        }
    }

    fn launch(&mut self, front: Front<'_>, options: &[&str]) -> RedisServer {
        let Front::Tls(authority) = front else {
            let server = RedisServer::start(options);
            self.ports.push(server.port);
            return server;
        };
        let port = free_port();
        self.ports.push(port);
        let tls = authority.server_options(port);
        RedisServer::start(
            &tls.iter().map(String::as_str).chain(options.iter().copied()).collect::<Vec<_>>(),
        )
    }

    /// Returns the port that clients use.
    fn add_server(&mut self, front: Front<'_>, options: &[&str]) -> u16 {
        let server = self.launch(front, &[options, &["--repl-diskless-sync-delay", "0"]].concat());
        let port = self.ports.last_mut().unwrap();
        if matches!(front, Front::Proxies) {
            let proxy = Proxy::start(server.port);
            *port = proxy.port;
            self.proxies.push(proxy);
            server.say(&format!(
                "CONFIG SET replica-announce-port {port} cluster-announce-port {port}"
            ));
            server.say("CONFIG REWRITE");
        }
        self.servers.push(server);
        *port
    }

    fn start_sentinels(&mut self, front: Front<'_>, options: &[&str], replicas: usize) {
        let primary = self.add_server(front, options);
        for replica in 1..=replicas {
            self.add_server(front, options);
            self.servers[replica].say(&format!("REPLICAOF 127.0.0.1 {primary}"));
            self.servers[replica].say("CONFIG REWRITE");
        }
        for _ in 0..3 {
            let sentinel = self.launch(front, &["--sentinel"]);
            sentinel.say("SENTINEL DEBUG info-period 200 publish-period 200 ping-period 200 tilt-trigger 30000");
            sentinel.say(&format!("SENTINEL MONITOR {PRIMARY_NAME} 127.0.0.1 {primary} 2"));
            self.sentinels.push(sentinel);
        }
        self.await_sentinels();
        // A Sentinel demotes a replica that has called itself a primary for four of these periods. The
        // one that has promoted it asks only once a second, and must be the first to tell the others.
        self.sentinels
            .iter()
            .for_each(|sentinel| sentinel.say("SENTINEL DEBUG publish-period 1000"));
    }

    /// Sets one of the primary's options on every Sentinel.
    pub fn tell_sentinels(&self, setting: &str) {
        for sentinel in &self.sentinels {
            sentinel.say(&format!("SENTINEL SET {PRIMARY_NAME} {setting}"));
        }
    }

    /// Has a primary replaced that is silent for a second or two, and not for half a minute.
    pub fn hasten_failovers(&self) {
        self.tell_sentinels("down-after-milliseconds 1000 failover-timeout 2000");
        for server in self.servers.iter().filter(|_| self.topology == Topology::Cluster) {
            server.say("CONFIG SET cluster-node-timeout 2000");
        }
    }

    /// Undoes that, while one server is down.
    pub fn slow_failovers(&self, down: usize) {
        self.tell_sentinels("down-after-milliseconds 30000");
        for node in (0..self.servers.len()).filter(|node| *node != down) {
            self.servers[node].say("CONFIG SET cluster-node-timeout 15000");
        }
    }

    /// Which server the first Sentinel names.
    pub fn primary(&self) -> usize {
        let (_, port): (String, u16) =
            self.sentinels[0].run(&["SENTINEL", "GET-MASTER-ADDR-BY-NAME", PRIMARY_NAME]);
        self.ports.iter().position(|known| *known == port).unwrap()
    }

    /// Waits until all know of each other, and the primary has its replicas.
    fn await_sentinels(&self) {
        wait_until("the Sentinels agree on a primary with a replica", || {
            let primary = self.primary();
            let (port, replicas) = (self.ports[primary].to_string(), self.servers.len() - 1);
            let agrees = |sentinel: &RedisServer| {
                let state: HashMap<String, String> =
                    sentinel.run(&["SENTINEL", "MASTER", PRIMARY_NAME]);
                ["port", "flags", "num-slaves", "num-other-sentinels"]
                    .map(|field| &state[field][..])
                    == [&port, "master", &replicas.to_string(), "2"]
            };
            self.sentinels.iter().all(agrees) && self.servers[primary].confirming(replicas)
        });
    }

    /// Promotes the replica while the primary runs on.
    pub fn fail_over(&self) {
        let old = self.primary();
        wait_until("the primary is replaced", || {
            let _ = self.sentinels[0].try_run::<()>(&["SENTINEL", "FAILOVER", PRIMARY_NAME]);
            std::thread::sleep(std::time::Duration::from_millis(100));
            self.primary() != old
        });
    }

    fn start_cluster(&mut self, front: Front<'_>, options: &[&str], replicas: usize) {
        for slots in ["0 5460", "5461 10922", "10923 16383"] {
            let node = self.add_node(front, options);
            self.servers[node].say(&format!("CLUSTER ADDSLOTSRANGE {slots}"));
        }
        let spares: Vec<_> = (0..3 * replicas).map(|_| self.add_node(front, options)).collect();
        self.await_cluster();
        for spare in spares {
            self.servers[spare].say(&format!("CLUSTER REPLICATE {}", self.node_id(spare % 3)));
        }
        self.await_cluster();
    }

    /// Adds a server with no slots to the cluster, and returns its number.
    pub fn add_node(&mut self, front: Front<'_>, options: &[&str]) -> usize {
        let (bus, number) = (free_port().to_string(), self.servers.len());
        let clustered = ["--cluster-enabled", "yes", "--cluster-port", &bus];
        let port = self.add_server(front, &[options, &clustered].concat());
        self.servers[number].say(&format!("CLUSTER SET-CONFIG-EPOCH {}", number + 1));
        for other in &self.servers[..number] {
            other.say(&format!("CLUSTER MEET 127.0.0.1 {port} {bus}"));
        }
        number
    }

    fn await_cluster(&self) {
        let whole = |server: &RedisServer| {
            let (info, nodes): (String, String) =
                (server.run(&["CLUSTER", "INFO"]), server.run(&["CLUSTER", "NODES"]));
            info.contains("cluster_state:ok")
                && nodes.lines().count() == self.servers.len()
                && !nodes.contains("handshake")
                && !nodes.contains("fail")
                && nodes.matches("slave").count() == self.servers.len() - self.primaries().len()
        };
        wait_until("the cluster is whole", || {
            let online: usize = self.servers.iter().map(RedisServer::replicas_online).sum();
            self.servers.iter().all(whole) && online == self.servers.len() - self.primaries().len()
        });
    }

    fn primaries(&self) -> Vec<usize> {
        (0..self.servers.len()).filter(|node| self.servers[*node].is_primary()).collect()
    }

    pub fn node_id(&self, node: usize) -> String {
        self.servers[node].run(&["CLUSTER", "MYID"])
    }

    /// The primary that has a key ending in `end`, and that key.
    pub fn holder(&self, end: &str) -> (usize, String) {
        let held = |node: usize| {
            Some((node, self.servers[node].keys().into_iter().find(|key| key.ends_with(end))?))
        };
        self.primaries().into_iter().find_map(held).expect("a server has that key")
    }

    /// Moves the slot of a key to the next node as `redis-cli` does, but key by key.
    pub fn move_slot(&self, key_end: &str) {
        let (from, key) = self.holder(key_end);
        let primaries = self.primaries();
        let to = *primaries.iter().find(|node| **node > from).unwrap_or(&primaries[0]);
        let (source, target) = (&self.servers[from], &self.servers[to]);
        let slot = source.run::<u16>(&["CLUSTER", "KEYSLOT", &key]).to_string();
        target.say(&format!("CLUSTER SETSLOT {slot} IMPORTING {}", self.node_id(from)));
        source.say(&format!("CLUSTER SETSLOT {slot} MIGRATING {}", self.node_id(to)));
        while let [key] = &source.run::<Vec<String>>(&["CLUSTER", "GETKEYSINSLOT", &slot, "1"])[..]
        {
            source.say(&format!("MIGRATE 127.0.0.1 {} {key} 0 10000", target.port));
            std::thread::sleep(std::time::Duration::from_millis(60));
        }
        for server in
            [target, source].into_iter().chain(primaries.iter().map(|node| &self.servers[*node]))
        {
            server.say(&format!("CLUSTER SETSLOT {slot} NODE {}", self.node_id(to)));
        }
    }
}
