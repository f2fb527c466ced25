//! Which parts of a conversation are on its live branch.

/// Nodes are numbered as they are added, after the root, which is 0.
#[derive(Default)]
pub(crate) struct Tree {
    /// Of each node but the root.
    parents: Vec<usize>,
    /// The node that entries go to.
    pub at: usize,
    /// The last node of the live branch.
    pub leaf: usize,
}

impl Tree {
    /// The new node becomes the leaf.
    pub fn grow(&mut self, parent: usize) {
        self.parents.push(parent);
        (self.at, self.leaf) = (self.parents.len(), self.parents.len());
    }

    /// From the leaf up to the root.
    fn branch(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.leaf), |node| Some(self.parents[node.checked_sub(1)?]))
    }

    pub fn undo(&mut self, nodes: usize) {
        let leaf = self.branch().nth(nodes).unwrap_or(0);
        (self.at, self.leaf) = (leaf, leaf);
    }

    /// For each node, whether it is live.
    pub fn live(&self) -> Vec<bool> {
        let mut live = vec![false; self.parents.len() + 1];
        self.branch().for_each(|node| live[node] = true);
        live
    }
}
