//! Bytes in Redis, and a server's start.

use std::time::{Duration, Instant};

use crate::load::write_request;
use crate::measure::{PASSES, median};
use crate::redis::RedisServer;
use crate::site::{Site, info};
use crate::text::{TURN_BYTES, Text};
use crate::threads::{Calls, Threads};

pub fn bytes() {
    const THREADS: usize = 2_000;
    println!("| Thread of 20 turns | Bytes in Redis | Times its text |\n|---|---|---|");
    for (name, text) in [
        ("English prose", Text::prose()),
        ("The manual", Text::manual()),
        ("Random letters and digits", Text::noise()),
    ] {
        let site = Site::on_redis(&[]);
        let fill = |count| {
            let threads = Threads::new(&site, &text, count, 0, Some(50));
            (0..20).for_each(|_| site.target.once(&threads.appends()));
            info(&site.redis[0], "memory", "used_memory:")
        };
        // Scripts and buffers are there however many threads are.
        let before = fill(64);
        let bytes = (fill(THREADS) - before) / THREADS as f64;
        println!("| {name} | {bytes:.0} | {:.2} |", bytes / (20 * TURN_BYTES) as f64);
    }
}

pub fn start() {
    println!("| Store | Start to ready | Memory when idle |\n|---|---|---|");
    for (name, servers) in [("Redis", 1), ("Embedded", 0)] {
        let pass = |_| {
            let site = Site::new((0..servers).map(|_| RedisServer::start(&[])).collect());
            let (start, site) = (Instant::now(), site.with_replicas(1));
            let ready =
                |_, into: &mut _| write_request(into, format_args!("GET /readyz"), &[], &[]);
            site.target.once(&Calls(1, ready, |_, _: &[u8]| ()));
            let millis = start.elapsed().as_secs_f64() * 1e3;
            std::thread::sleep(Duration::from_secs(3));
            [millis, site.mebibytes("VmRSS")]
        };
        let passes: Vec<_> = (0..PASSES).map(pass).collect();
        let [millis, memory] = [0, 1].map(|at| median(passes.iter().map(|pass| pass[at])));
        println!("| {name} | {millis:.0} ms | {memory:.0} MiB |");
    }
}
