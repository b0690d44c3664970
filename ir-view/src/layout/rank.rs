//! Puts each box below all that lead to it, leaving out the edges that go back.

use std::ops::Range;

pub struct Ranking {
    pub ranks: Vec<usize>,
    pub count: usize,
    /// The edges that leave each box.
    pub outgoing: Vec<Vec<usize>>,
    /// The times of a depth-first search at which each box was entered and left.
    visits: Vec<Range<usize>>,
}

impl Ranking {
    pub fn of(boxes: usize, edges: &[(usize, usize)]) -> Self {
        let mut outgoing = vec![Vec::new(); boxes];
        edges.iter().enumerate().for_each(|(edge, &(from, _))| outgoing[from].push(edge));
        let (mut visits, mut time) = (vec![0..0; boxes], 0);
        for root in 0..boxes {
            let mut stack = vec![(root, 0)];
            while let Some((item, next)) = stack.pop() {
                time += 1;
                if next == 0 {
                    if visits[item].start > 0 {
                        continue;
                    }
                    visits[item].start = time;
                }
                match outgoing[item].get(next) {
                    Some(&edge) => stack.extend([(item, next + 1), (edges[edge].1, 0)]),
                    None => visits[item].end = time + 1,
                }
            }
        }
        let mut ranking = Self { ranks: vec![0; boxes], count: 0, outgoing, visits };
        ranking.assign(edges);
        ranking
    }

    /// Ranks the boxes in topological order. A loop starts as late as it can, and below those that
    /// have ended: loops in a row would else overlap, and each stand further right than the last.
    fn assign(&mut self, edges: &[(usize, usize)]) {
        let boxes = self.ranks.len();
        let (mut waiting, mut latch_of) = (vec![0; boxes], vec![None; boxes]);
        for &(from, to) in edges {
            if self.leads_to(to, from) { latch_of[to] = Some(from) } else { waiting[to] += 1 }
        }
        let (mut headers, mut ready): (Vec<_>, Vec<_>) = (0..boxes)
            .filter(|&item| waiting[item] == 0)
            .partition(|&item| latch_of[item].is_some());
        let (mut open_latches, mut is_ranked, mut below_loops) =
            (Vec::new(), vec![false; boxes], 0);
        while !ready.is_empty() || !headers.is_empty() {
            while let Some(from) = ready.pop() {
                let below = self.ranks[from] + 1;
                (is_ranked[from], self.count) = (true, self.count.max(below));
                for to in self.outgoing[from].iter().map(|&edge| edges[edge].1) {
                    if self.leads_to(to, from) {
                        below_loops = below_loops.max(below);
                        continue;
                    }
                    self.ranks[to] = self.ranks[to].max(below);
                    waiting[to] -= 1;
                    let list = if latch_of[to].is_some() { &mut headers } else { &mut ready };
                    list.extend((waiting[to] == 0).then_some(to));
                }
            }
            while open_latches.pop_if(|latch| is_ranked[*latch]).is_some() {}
            // The loops inside the innermost open one go first, or else all.
            let is_inner =
                |&header: &usize| open_latches.last().is_some_and(|&it| self.leads_to(header, it));
            (ready, headers) = headers.iter().copied().partition(is_inner);
            if ready.is_empty() {
                ready.append(&mut headers);
            }
            for &header in &ready {
                self.ranks[header] = self.ranks[header].max(below_loops);
                open_latches.extend(latch_of[header]);
            }
        }
    }

    /// Whether the search came to `item` by way of `ancestor`.
    pub fn leads_to(&self, ancestor: usize, item: usize) -> bool {
        self.visits[ancestor].contains(&self.visits[item].start)
    }
}
