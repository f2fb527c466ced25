//! Threadkeep's speed beside Redis's own and its peers', as `docs/performance.md` has it.
//!
//! `scripts/bench [PART…]` installs the peers and runs this. It needs Linux.

mod calls;
mod earlier;
mod footprint;
mod growth;
mod load;
mod measure;
#[path = "../../tests/it/support/redis.rs"]
#[expect(dead_code, reason = "the integration tests use the rest")]
mod redis;
mod rivals;
mod site;
mod text;
mod threads;

/// All but the first three run by default.
const PARTS: [(&str, fn()); 13] = [
    ("append", || calls::run(Some("REST append"))),
    ("tool", || calls::run(Some("MCP `add_turn`"))),
    ("history", || calls::run(Some("REST history"))),
    ("calls", || calls::run(None)),
    ("earlier", earlier::run),
    ("projects", growth::projects),
    ("sizes", growth::sizes),
    ("replicas", growth::replicas),
    ("durability", growth::durability),
    ("cluster", growth::cluster),
    ("embedded", growth::embedded),
    ("bytes", footprint::bytes),
    ("start", footprint::start),
];

fn main() {
    let (mut chosen, names) =
        (Vec::from_iter(std::env::args().skip(1)), PARTS.map(|(name, _)| name));
    chosen.retain(|argument| argument != "--bench");
    if let Some(unknown) = chosen.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("There is no part {unknown:?}; name some of {}.", names.join(", "));
        std::process::exit(2);
    }
    for (at, (name, part)) in PARTS.into_iter().enumerate() {
        if chosen.iter().any(|chosen| chosen == name) || (chosen.is_empty() && at > 2) {
            println!("\n## {name}\n");
            part();
        }
    }
}
