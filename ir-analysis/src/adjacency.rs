//! A graph's edges, grouped by their source in one allocation.

#[derive(Debug, Default)]
pub(crate) struct Adjacency {
    starts: Vec<u32>,
    targets: Vec<u32>,
}

impl Adjacency {
    /// Each node keeps its edges in the order given.
    pub fn new(node_count: usize, edges: impl Iterator<Item = (usize, usize)> + Clone) -> Self {
        // Shifted by one, so that filling each group moves its start to the right entry.
        let mut starts = vec![0u32; node_count + 2];
        edges.clone().for_each(|(source, _)| starts[source + 2] += 1);
        for node in 2..starts.len() {
            starts[node] += starts[node - 1];
        }
        let mut targets = vec![0; starts[node_count + 1] as usize];
        for (source, target) in edges {
            targets[starts[source + 1] as usize] = target as u32;
            starts[source + 1] += 1;
        }
        Self { starts, targets }
    }

    pub fn of(&self, node: usize) -> impl ExactSizeIterator<Item = usize> + Clone + '_ {
        let group = self.starts[node] as usize..self.starts[node + 1] as usize;
        self.targets[group].iter().map(|&target| target as usize)
    }
}
