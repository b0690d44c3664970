//! Graph algorithms over dense node numbers. None of them recurses.

/// The strongly connected components of a graph, each after all that it has edges into.
///
/// This is Tarjan's algorithm ("Depth-first search and linear graph algorithms", 1972).
pub fn strongly_connected_components<I: IntoIterator<Item = usize>>(
    node_count: usize,
    successors: impl Fn(usize) -> I,
) -> Vec<Vec<usize>> {
    const UNSEEN: usize = 0;
    const DONE: usize = usize::MAX;
    // The least height on `open` that a node is known to reach, counted from 1.
    let mut low = vec![UNSEEN; node_count];
    let (mut open, mut path, mut components) = (Vec::new(), Vec::new(), Vec::new());
    for root in 0..node_count {
        let mut entering = (low[root] == UNSEEN).then_some(root);
        loop {
            if let Some(node) = entering.take() {
                open.push(node);
                low[node] = open.len();
                path.push((node, open.len(), successors(node).into_iter()));
            }
            let Some((node, height, edges)) = path.last_mut() else { break };
            let (node, height) = (*node, *height);
            match edges.next() {
                Some(next) if low[next] == UNSEEN => entering = Some(next),
                Some(next) => low[node] = low[node].min(low[next]),
                None => {
                    path.pop();
                    if low[node] == height {
                        let component = open.split_off(height - 1);
                        component.iter().for_each(|&member| low[member] = DONE);
                        components.push(component);
                    } else if let Some(&(parent, ..)) = path.last() {
                        low[parent] = low[parent].min(low[node]);
                    }
                }
            }
        }
    }
    components
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn components_come_bottom_up() {
        let edges: [&[usize]; 5] = [&[1], &[2, 3], &[1], &[3], &[0]];
        let components = strongly_connected_components(5, |node| edges[node].iter().copied());
        assert_eq!(components, [vec![3], vec![1, 2], vec![0], vec![4]]);
    }
}
