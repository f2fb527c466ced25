//! Appends and histories, beside Redis itself and the peers.

use crate::load::expect;
use crate::measure::{Case, Pass, interleave};
use crate::redis::RedisServer;
use crate::rivals::{self, Libraries};
use crate::site::Site;
use crate::text::Text;
use crate::threads::{Calls, Threads, call_tool};

fn row(name: &str, connections: usize, pass: &Pass) {
    let Pass { rate, p50, p99, .. } = pass;
    let shown = |micros: f64| if micros > 0.0 { format!("{micros:.0}") } else { String::new() };
    let cpu = [pass.client, pass.server, pass.redis].map(shown).join(" | ");
    println!("| {name} | {connections} | {rate:.0} | {p50:.2} | {p99:.2} | {cpu} |");
}

/// `only` names one of our calls to make, for a profiler.
pub fn run(only: Option<&str>) {
    let all = only.is_none();
    let (text, site, other) = (Text::manual(), Site::on_redis(&[]), RedisServer::start(&[]));
    let [written, read] = [1_000, 256].map(|count| Threads::new(&site, &text, count, 20, Some(20)));
    let (appends, tool_appends, histories) =
        (written.appends(), written.tool_appends(), read.histories("", 20));
    let peers = all.then(|| (Libraries::start(&other, &text), rivals::idle_tool()));
    let nothing = Calls(
        32,
        |at: usize, into: &mut _| {
            call_tool(into, "", "nothing", &[r#""content":"#, &text.quoted[at]])
        },
        |_, body: &[u8]| expect(body, r#""text":"done""#),
    );

    let (mut names, mut cases) = (Vec::new(), Vec::<Case<'_>>::new());
    for connections in if all { &[32, 1][..] } else { &[32] }.iter().copied() {
        let mut add = |name, case| {
            if only.is_none_or(|only| only == name) {
                names.push((name, connections));
                cases.push(case);
            }
        };
        let (target, appends, tool_appends, histories, nothing) =
            (&site.target, &appends, &tool_appends, &histories, &nothing);
        add("`RPUSH`", rivals::rpush(&other, &text, connections));
        add("REST append", Box::new(move || target.pass(appends, connections)));
        add("MCP `add_turn`", Box::new(move || target.pass(tool_appends, connections)));
        add("`LRANGE`", rivals::lrange(&other, &text, connections));
        add("REST history", Box::new(move || target.pass(histories, connections)));
        if let Some((libraries, (_, tool))) = &peers {
            add("LangChain append", libraries.case("langchain", "append", connections));
            add("RedisSession append", libraries.case("agents", "append", connections));
            add("LangChain history", libraries.case("langchain", "history", connections));
            add("RedisSession history", libraries.case("agents", "history", connections));
            add("Idle Python tool", Box::new(move || tool.pass(nothing, connections)));
        }
    }
    let passes: Vec<_> = names.into_iter().zip(interleave(&mut cases)).collect();

    println!(
        "| Call | Connections | Calls a second | p50, ms | p99, ms | Client, µs | Server, µs | Redis, µs |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    passes.iter().for_each(|((name, connections), pass)| row(name, *connections, pass));
    if !all {
        return;
    }
    let best = |wanted: &[&str]| {
        let named = passes.iter().filter(|((name, _), _)| wanted.contains(name));
        named.map(|(_, pass)| pass.rate).fold(f64::NAN, f64::max)
    };
    println!("\n| Call | Of Redis's own rate | Times the fastest peer |\n|---|---|---|");
    for (ours, floor, peers) in [
        ("REST append", "`RPUSH`", &["LangChain append", "RedisSession append"][..]),
        ("REST history", "`LRANGE`", &["LangChain history", "RedisSession history"]),
        ("MCP `add_turn`", "`RPUSH`", &["Idle Python tool"]),
    ] {
        let rate = best(&[ours]);
        println!("| {ours} | {:.2} | {:.1} |", rate / best(&[floor]), rate / best(peers));
    }
    println!("\nThe server's memory peaked at {:.0} MiB.", site.mebibytes("VmHWM"));
}
