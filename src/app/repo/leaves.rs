//! Picks the components that are worth documenting.

use std::collections::HashMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::component::ComponentType;

/// From this many candidates on, only those that no other depends on are kept.
const MANY: usize = 400;

/// A component without its text.
pub(super) struct Node {
    pub id: String,
    pub kind: ComponentType,
    pub member_of: Option<String>,
    pub depends_on: Vec<String>,
}

/// In the order of `nodes`.
pub(super) fn leaf_nodes(nodes: &[Node]) -> Vec<&str> {
    use ComponentType::{Class, Function, Interface, Struct};
    let is_unit = |node: &&Node| matches!(node.kind, Class | Interface | Struct);
    let (units, functions) = (
        nodes.iter().filter(is_unit).count(),
        nodes.iter().filter(|node| node.kind == Function).count(),
    );
    let with_functions = units * 5 < units + functions;
    let candidates: Vec<_> = nodes
        .iter()
        .filter(|node| is_unit(node) || with_functions && node.kind == Function)
        .collect();
    let kept = if candidates.len() < MANY {
        vec![true; candidates.len()]
    } else {
        independent(nodes, &candidates)
    };
    candidates
        .into_iter()
        .zip(kept)
        .filter(|(_, kept)| *kept)
        .map(|(node, _)| node.id.as_str())
        .collect()
}

/// A type answers for its members. Of a cycle that nothing else depends on, the first stays.
fn independent(nodes: &[Node], candidates: &[&Node]) -> Vec<bool> {
    let mut graph = DiGraph::<(), ()>::default();
    let places: HashMap<_, _> =
        candidates.iter().map(|node| (node.id.as_str(), graph.add_node(()))).collect();
    let owners: HashMap<_, _> = nodes
        .iter()
        .filter_map(|node| Some((node.id.as_str(), node.member_of.as_deref()?)))
        .collect();
    let place = |id: &str| -> Option<NodeIndex> {
        std::iter::successors(Some(id), |id| owners.get(id).copied())
            .take(16)
            .find_map(|id| places.get(id).copied())
    };
    for (node, from) in nodes.iter().filter_map(|node| Some((node, place(&node.id)?))) {
        graph.extend_with_edges(node.depends_on.iter().filter_map(|id| Some((from, place(id)?))));
    }
    let (cycles, mut cycle_of) = (kosaraju_scc(&graph), vec![0; candidates.len()]);
    for (number, cycle) in cycles.iter().enumerate() {
        cycle.iter().for_each(|node| cycle_of[node.index()] = number);
    }
    let mut is_free = vec![true; cycles.len()];
    for edge in graph.raw_edges() {
        let (from, to) = (cycle_of[edge.source().index()], cycle_of[edge.target().index()]);
        is_free[to] &= from == to;
    }
    cycle_of.into_iter().map(|cycle| std::mem::take(&mut is_free[cycle])).collect()
}
