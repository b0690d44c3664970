//! Gives long edges their lanes, and orders each rank from left to right.
//!
//! Each rank is made from the one above, by putting in the place of each box what it leads to. So
//! lanes never cross each other, and branches that join again mostly cross nothing.

use std::collections::BTreeSet;

use hashbrown::HashMap;

use super::rank::Ranking;

/// How many ranks all lanes together may pass. Any further edge is drawn straight over the boxes.
const MAX_AREA: usize = 20_000_000;

/// The *items* of a drawing, which are its boxes and then its lanes, and how they relate.
pub struct Grid {
    pub items: usize,
    /// The lane of each edge, unless it only goes to the next rank.
    pub lanes: Vec<Option<usize>>,
    /// The pairs that stand side by side in some rank.
    pub neighbors: Vec<(usize, usize)>,
    /// The pairs that an edge joins, each with the upper one first.
    pub links: Vec<(usize, usize)>,
}

#[derive(Clone, Copy)]
struct Lane {
    target: usize,
    /// The source that is furthest from the target.
    source: usize,
    goes_back: bool,
}

impl Grid {
    pub fn of(ranking: &Ranking, edges: &[(usize, usize)]) -> Self {
        let (ranks, boxes) = (&ranking.ranks, ranking.ranks.len());
        let (lanes, lane_of_edge) = assign_lanes(ranks, edges);
        let mut links = BTreeSet::new();
        for (&(from, to), &lane) in edges.iter().zip(&lane_of_edge) {
            match lane {
                Some(lane) => links.extend([(from, lane), (lane, to)]),
                None => links.extend((from != to).then_some((from, to))),
            }
        }
        let mut in_rank = vec![Vec::new(); ranking.count];
        (0..boxes).for_each(|item| in_rank[ranks[item]].push(item));
        let back_lanes = lanes.iter().enumerate().filter(|(_, lane)| lane.goes_back);
        let back_lanes: HashMap<_, _> =
            back_lanes.map(|(at, it)| (it.target, boxes + at)).collect();

        let (mut row, mut neighbors) = (Vec::new(), Vec::new());
        let mut right_of = vec![usize::MAX; boxes + lanes.len()];
        let mut is_placed = vec![false; boxes + lanes.len()];
        for (rank, members) in in_rank.iter().enumerate() {
            // Every place that a box or lane of this rank could take, in order.
            let mut places = Vec::new();
            for &item in &row {
                match usize::checked_sub(item, boxes).map(|lane| lanes[lane]) {
                    Some(lane) if lane.goes_back => {
                        places.extend((ranks[lane.source] >= rank).then_some(item))
                    }
                    Some(lane) if ranks[lane.target] == rank => places.push(lane.target),
                    Some(_) => places.push(item),
                    None => {
                        for &edge in &ranking.outgoing[item] {
                            let (to, lane) = (edges[edge].1, lane_of_edge[edge]);
                            places.extend(match lane {
                                None => (ranks[to] == rank).then_some(to),
                                Some(lane) => {
                                    (!std::mem::replace(&mut is_placed[lane], true)).then_some(lane)
                                }
                            });
                        }
                    }
                }
            }
            let mut claims = HashMap::<usize, Vec<usize>>::new();
            for (position, &item) in places.iter().enumerate().filter(|it| *it.1 < boxes) {
                claims.entry(item).or_default().push(position);
            }
            let is_middle = |&(position, item): &(usize, &usize)| {
                *item >= boxes || claims[item][(claims[item].len() - 1) / 2] == position
            };
            let placed = places.iter().enumerate().filter(is_middle).map(|(_, item)| item);
            row.clear();
            for &item in placed.chain(members.iter().filter(|&item| !claims.contains_key(item))) {
                match back_lanes.get(&item).inspect(|&&lane| is_placed[lane] = true) {
                    None => row.push(item),
                    Some(&lane) if stays_left(ranking, edges, lanes[lane - boxes]) => {
                        row.extend([lane, item])
                    }
                    Some(&lane) => row.extend([item, lane]),
                }
            }
            for pair in row.windows(2) {
                if std::mem::replace(&mut right_of[pair[0]], pair[1]) != pair[1] {
                    neighbors.push((pair[0], pair[1]));
                }
            }
        }
        Self { items: right_of.len(), lanes: lane_of_edge, neighbors, links: Vec::from_iter(links) }
    }
}

/// The lanes, and the item that is the lane of each edge.
fn assign_lanes(ranks: &[usize], edges: &[(usize, usize)]) -> (Vec<Lane>, Vec<Option<usize>>) {
    let (mut lanes, mut known, mut area) = (Vec::<Lane>::new(), HashMap::new(), 0);
    let lane_of = |&(source, target): &(usize, usize)| {
        let (goes_back, length) =
            (ranks[target] <= ranks[source], |from: usize| ranks[from].abs_diff(ranks[target]));
        if ranks[target] == ranks[source] + 1 || area > MAX_AREA {
            return None;
        }
        let at = *known.entry((target, goes_back)).or_insert_with(|| {
            lanes.push(Lane { target, source: target, goes_back });
            lanes.len() - 1
        });
        if let Some(more) = length(source).checked_sub(length(lanes[at].source)) {
            (area, lanes[at].source) = (area + more, source);
        }
        Some(ranks.len() + at)
    };
    let lane_of_edge = edges.iter().map(lane_of).collect();
    (lanes, lane_of_edge)
}

/// Whether a loop goes on to the left at its first branch, where its lane then crosses no exit.
fn stays_left(ranking: &Ranking, edges: &[(usize, usize)], lane: Lane) -> bool {
    const MAX_STEPS: usize = 8;
    let mut item = lane.target;
    for _ in 0..MAX_STEPS {
        match ranking.outgoing[item][..] {
            _ if item == lane.source => break,
            [only] => item = edges[only].1,
            [first, ..] => return ranking.leads_to(edges[first].1, lane.source),
            [] => break,
        }
    }
    false
}
