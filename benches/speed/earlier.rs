//! What calls cost beside the release of format version 1, whose binary `THREADKEEP_VERSION_1_BIN` names.

use crate::load::Work;
use crate::measure::{Case, Pass, interleave};
use crate::redis::RedisServer;
use crate::site::Site;
use crate::text::Text;
use crate::threads::Threads;

/// That release and this one, each with so many replicas.
fn sites(replicas: usize, flags: &[&str]) -> [Site; 2] {
    let earlier = std::env::var("THREADKEEP_VERSION_1_BIN").expect("scripts/bench sets it");
    let site = || Site::new(vec![RedisServer::start(&[])]);
    [(site().running(earlier), "earlier"), (site(), "now")].map(|(site, name)| {
        let flags = Vec::from_iter(flags.iter().map(|flag| flag.replace("SITE", name)));
        site.with_flags(replicas, &Vec::from_iter(flags.iter().map(String::as_str)))
    })
}

fn compare(name: &str, sites: &[Site; 2], works: [impl Work; 2]) {
    let connections = 32_usize.div_ceil(sites[0].target.addresses.len());
    let case = |at: usize| {
        let (target, work) = (&sites[at].target, &works[at]);
        Box::new(move || target.pass(work, connections)) as Case<'_>
    };
    let [before, now]: [Pass; 2] = interleave(&mut [case(0), case(1)]).try_into().ok().unwrap();
    let figures: [fn(&Pass) -> f64; 3] = [|pass| pass.rate, |pass| pass.server, |pass| pass.redis];
    let both = figures.map(|of| format!("{:.0} ({:.2})", of(&now), of(&now) / of(&before)));
    println!("| {name} | {} | {:.2} |", both.join(" | "), now.cost() / before.cost());
}

pub fn run() {
    println!(
        "| Call | Calls a second | Server, µs | Redis, µs | Both, as a share |\n|---|---|---|---|---|"
    );
    let (text, single) = (Text::manual(), sites(1, &[]));
    let threads =
        |count| single.each_ref().map(|site| Threads::new(site, &text, count, 20, Some(20)));
    let (few, many) = (threads(256), threads(4_000));
    let written = threads(1_000);
    compare("REST append", &single, written.each_ref().map(Threads::appends));
    compare("MCP `add_turn`", &single, written.each_ref().map(Threads::tool_appends));
    for (name, threads) in [("read before", &few), ("not read before", &many)] {
        let histories = threads.each_ref().map(|threads| threads.histories("", 20));
        compare(&format!("History of 20 turns, {name}"), &single, histories);
    }
    compare(
        "Listing of 20, of a user in a project",
        &single,
        few.each_ref().map(|one| one.listings("")),
    );
    let everywhere = few.each_ref().map(|one| one.listings("&project_id=*"));
    compare("Listing of 20, of a user", &single, everywhere);

    let folder = tempfile::tempdir().unwrap();
    let objects = format!("file://{}/SITE", folder.path().display());
    // By default a history has 50 turns. This release also archives them, and the earlier one drops them.
    for (name, cap, flags) in [
        ("An exchange on 100 turns", Some(100), &[][..]),
        ("An exchange with default settings", None, &["--objects-url", &objects]),
    ] {
        let three = sites(3, flags);
        let threads = three.each_ref().map(|site| Threads::new(site, &text, 66, 100, cap));
        compare(name, &three, threads.each_ref().map(Threads::exchanges));
    }
}
