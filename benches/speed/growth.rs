//! How costs change with a thread's length, a store's size and the number of servers.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::load::write_request;
use crate::load::{Target, Work};
use crate::measure::{Case, Pass, interleave};
use crate::redis::{RedisServer, free_port};
use crate::site::{Site, info};
use crate::text::Text;
use crate::threads::{Calls, Threads};

fn both(targets: [&Target; 2], work: [impl Work; 2]) -> [Pass; 2] {
    let passes = interleave(&mut [
        Box::new(|| targets[0].pass(&work[0], 32)),
        Box::new(|| targets[1].pass(&work[1], 32)),
    ]);
    [passes[0], passes[1]]
}

fn compare(name: &str, sites: &[Site; 2], work: [impl Work; 2]) {
    let [small, large] =
        both(sites.each_ref().map(|site| &site.target), work).map(|pass| pass.cost());
    println!("| {name} | {small:.0} µs | {large:.0} µs | {:.2} |", large / small);
}

pub fn sizes() {
    println!("| Call | Small | Large | Ratio |\n|---|---|---|---|");
    let (text, sites) = (Text::manual(), [(); 2].map(|()| Site::on_redis(&[])));
    let threads = [(0, 100), (1, 10_000)]
        .map(|(at, turns)| Threads::new(&sites[at], &text, 32, turns, Some(turns)));
    let histories = threads.each_ref().map(|threads| threads.histories("?max_tokens=4000", 8));
    compare("History of 4,000 tokens, from 100 and 10,000 turns", &sites, histories);
    compare("Append to 100 and 10,000 turns", &sites, threads.each_ref().map(Threads::appends));

    let sites = [(); 2].map(|()| Site::on_redis(&[]));
    Threads::new(&sites[1], &text, 99_000, 1, Some(20));
    let threads = sites.each_ref().map(|site| Threads::new(site, &text, 1_000, 20, Some(20)));
    compare(
        "Append, with 1,000 and 100,000 threads stored",
        &sites,
        threads.each_ref().map(Threads::appends),
    );
    compare(
        "Listing of 20, with the same",
        &sites,
        threads.each_ref().map(|threads| threads.listings("")),
    );
}

pub fn replicas() {
    let (text, site) = (Text::manual(), Site::on_redis(&[]).with_replicas(3));
    let (threads, four) = (Threads::new(&site, &text, 1_024, 20, Some(20)), &site.target);
    let one = Target { addresses: four.addresses[..1].into(), ..four.clone() };
    let [one, four] = both([&one, four], [threads.appends(), threads.appends()]);
    println!(
        "Redis's CPU for an append: {:.0} µs with one replica, {:.0} µs with four.",
        one.redis, four.redis
    );
}

/// Two servers on one primary, which has a Redis replica.
pub fn durability() {
    let primary = RedisServer::start(&["--repl-diskless-sync-delay", "0"]);
    let _copy = RedisServer::start(&["--replicaof", "127.0.0.1", &primary.port.to_string()]);
    let deadline = Instant::now() + Duration::from_secs(30);
    while !primary.run::<String>(&["INFO", "replication"]).contains("state=online") {
        assert!(Instant::now() < deadline, "the Redis replica does not connect");
        std::thread::sleep(Duration::from_millis(50));
    }
    let site =
        Site::new(vec![primary]).with_flags(1, &["--durability", "primary"]).with_replicas(1);
    let text = Text::manual();
    let threads = Threads::new(&site, &text, 1_000, 20, Some(20));
    let [alone, auto] = [0, 1].map(|at| Target {
        addresses: site.target.addresses[at..=at].into(),
        ..site.target.clone()
    });
    let [alone, auto] = both([&alone, &auto], [threads.appends(), threads.appends()]);
    let waits = info(&site.redis[0], "commandstats", "cmdstat_wait:calls=");
    assert!(waits > 1_000.0, "writes did not wait");
    println!("| `--durability` | Appends a second | p50, ms | p99, ms |\n|---|---|---|---|");
    for (name, Pass { rate, p50, p99, .. }) in [("primary", alone), ("auto", auto)] {
        println!("| `{name}` | {rate:.0} | {p50:.2} | {p99:.2} |");
    }
    println!("\n`auto` makes {:.2} of `primary`'s appends.", auto.rate / alone.rate);
}

pub fn cluster() {
    let start = |_| {
        RedisServer::start(&[
            "--cluster-enabled",
            "yes",
            "--cluster-port",
            &free_port().to_string(),
        ])
    };
    let primaries: Vec<_> = (0..3).map(start).collect();
    let addresses = primaries.iter().map(|redis| format!("127.0.0.1:{}", redis.port));
    let created = Command::new("redis-cli")
        .args(["--cluster", "create"])
        .args(addresses)
        .arg("--cluster-yes")
        .output();
    assert!(created.unwrap().status.success());
    let deadline = Instant::now() + Duration::from_secs(30);
    while !primaries
        .iter()
        .all(|redis| redis.run::<String>(&["CLUSTER", "INFO"]).contains("cluster_state:ok"))
    {
        assert!(Instant::now() < deadline, "the cluster does not form");
        std::thread::sleep(Duration::from_millis(100));
    }
    let (text, site) = (Text::manual(), Site::new(primaries).with_replicas(1));
    let threads = Threads::new(&site, &text, 10_000, 20, Some(20));
    site.redis.iter().for_each(|redis| redis.say("CONFIG RESETSTAT"));
    (0..5).for_each(|_| site.target.once(&threads.appends()));
    let pushes: Vec<_> = site
        .redis
        .iter()
        .map(|redis| info(redis, "commandstats", "cmdstat_rpush:calls="))
        .collect();
    let shares: Vec<_> = pushes
        .iter()
        .map(|count| format!("{:.1}%", count * 100.0 / pushes.iter().sum::<f64>()))
        .collect();
    println!("Three primaries' shares of the appends: {}.", shares.join(", "));
}

pub fn embedded() {
    let always = Site::on_redis(&["--appendonly", "yes", "--appendfsync", "always"]);
    let (text, sites) = (Text::manual(), [Site::new(Vec::new()).with_replicas(1), always]);
    let threads = sites.each_ref().map(|site| Threads::new(site, &text, 1_000, 20, Some(20)));
    let [own, redis] =
        both(sites.each_ref().map(|site| &site.target), threads.each_ref().map(Threads::appends))
            .map(|pass| pass.rate);
    println!(
        "Appends a second: {own:.0} embedded, {redis:.0} on Redis with `appendfsync always`; {:.2} of it.",
        own / redis
    );
}

/// Each project has one thread.
pub fn projects() {
    let sites = [1_000, 20_000].map(|count| {
        let site = Site::on_redis(&[]);
        let create = |at, into: &mut _| {
            let body = format!(r#"{{"project_id":"project-{at}"}}"#);
            write_request(into, format_args!("POST /v1/threads"), &[&site.headers], &[&body]);
        };
        site.target.once(&Calls(count, create, |_, _: &[u8]| ()));
        site
    });
    let case = |at: usize| {
        let site = &sites[at];
        let ask = |_, into: &mut _| {
            write_request(into, format_args!("GET /v1/projects"), &[&site.headers], &[])
        };
        let check =
            |_, body: &[u8]| assert_eq!(memchr::memmem::find_iter(body, "project-").count(), 100);
        Box::new(move || site.target.pass(&Calls(4, ask, check), 4)) as Case<'_>
    };
    let costs =
        Vec::from_iter(interleave(&mut [case(0), case(1)]).iter().map(|pass| pass.cost() / 1e3));
    println!(
        "| A page of 100 projects, of 1,000 and 20,000 | {:.1} ms | {:.1} ms | {:.2} |",
        costs[0],
        costs[1],
        costs[1] / costs[0]
    );
}
