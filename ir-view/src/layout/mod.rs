//! Places the boxes of a graph in ranks from top to bottom, and routes its edges around them.
//!
//! This is the layered method of Sugiyama, Tagawa and Toda, with two changes that suit control
//! flow. An edge that passes ranks runs in one straight *lane*, and not through a node in each
//! rank. And all such edges to one box share their lane, so a thousand exits need only one.

mod order;
mod place;
mod rank;

use self::order::Grid;
use self::rank::Ranking;

const MARGIN: i32 = 28;
const RANK_GAP: i32 = 48;
const PORT_GAP: i32 = 40;

#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub width: i32,
    pub height: i32,
}

pub type Point = (i32, i32);

/// The way of an edge, from the bottom of its source to the top of its target.
pub struct Route {
    /// The second point is below the source's rank. Any two in a row are above one another, or
    /// both between the same two ranks.
    pub points: Vec<Point>,
    pub goes_back: bool,
}

pub struct Layout {
    pub size: Size,
    /// The top left corner of each box.
    pub corners: Vec<Point>,
    pub routes: Vec<Route>,
}

impl Layout {
    /// The first box is at the top, and the edges of one box leave it from left to right.
    pub fn of(sizes: &[Size], edges: &[(usize, usize)]) -> Self {
        let ranking = Ranking::of(sizes.len(), edges);
        let grid = Grid::of(&ranking, edges);
        let mut widths: Vec<_> = sizes.iter().map(|size| size.width).collect();
        widths.resize(grid.items, 0);
        let centers = place::centers(&grid, &widths);
        let left = centers.iter().zip(&widths).map(|(x, width)| x - width / 2).min().unwrap_or(0);
        let centers: Vec<_> = centers.iter().map(|x| x - left + MARGIN).collect();
        let right = centers.iter().zip(&widths).map(|(x, width)| x + width / 2).max().unwrap_or(0);

        let mut heights = vec![0; ranking.count];
        for (size, &rank) in sizes.iter().zip(&ranking.ranks) {
            heights[rank] = size.height.max(heights[rank]);
        }
        let mut tops = vec![MARGIN + 8];
        heights.iter().for_each(|height| tops.push(tops[tops.len() - 1] + height + RANK_GAP));
        let (top, bottom) = (|rank: usize| tops[rank], |rank: usize| tops[rank + 1] - RANK_GAP);

        // Edges leave and arrive in the order of where they go to and come from.
        let way = |edge: usize, end: usize| grid.lanes[edge].unwrap_or(end);
        let ports = |own: fn((usize, usize)) -> (usize, usize)| {
            let ends = edges.iter().enumerate().map(|(edge, &pair)| {
                let (near, far) = own(pair);
                (near, centers[way(edge, far)])
            });
            spread(ends.collect(), &centers, &widths)
        };
        let (exits, entries) = (ports(|pair| pair), ports(|(from, to)| (to, from)));
        let route = |(edge, &(from, to)): (usize, &(usize, usize))| {
            let (source, target) = (ranking.ranks[from], ranking.ranks[to]);
            let goes_back = target <= source;
            let mut points = vec![
                (exits[edge], top(source) + sizes[from].height),
                (exits[edge], bottom(source)),
            ];
            if let Some(lane) = grid.lanes[edge] {
                let ends = match goes_back {
                    true => [bottom(source), top(target) - 7],
                    false => [top(source + 1), bottom(target - 1)],
                };
                points.extend(ends.map(|y| (centers[lane], y)));
            }
            points.push((entries[edge], top(target)));
            Route { points, goes_back }
        };
        let corner = |(item, size): (usize, &Size)| {
            (centers[item] - size.width / 2, top(ranking.ranks[item]))
        };
        Self {
            size: Size {
                width: right + 2 * MARGIN,
                height: tops[ranking.count] - RANK_GAP + MARGIN,
            },
            corners: sizes.iter().enumerate().map(corner).collect(),
            routes: edges.iter().enumerate().map(route).collect(),
        }
    }
}

/// Where each edge meets its box, given that box and the direction of the edge.
fn spread(ends: Vec<(usize, i32)>, centers: &[i32], widths: &[i32]) -> Vec<i32> {
    let mut ports = ends.clone();
    ports.sort_unstable();
    ports.dedup();
    let port = |end: &(usize, i32)| {
        let first = ports.partition_point(|port| port.0 < end.0);
        let count = (ports.partition_point(|port| port.0 <= end.0) - first) as i32;
        let position = (ports.partition_point(|port| port < end) - first) as i32;
        let span = (PORT_GAP * count).min(widths[end.0] - 8);
        centers[end.0] + (2 * position + 1 - count) * span / (2 * count)
    };
    ends.iter().map(port).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the rectangle between `a` and `b` cuts into the box at `corner`.
    fn cuts(a: Point, b: Point, (x, y): Point, size: Size) -> bool {
        let overlaps =
            |a: i32, b: i32, start, length| a.min(b) < start + length && a.max(b) > start;
        overlaps(a.0, b.0, x, size.width) && overlaps(a.1, b.1, y, size.height)
    }

    #[test]
    fn no_box_is_cut_by_another_or_by_an_edge() {
        for seed in 0..500 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let count = rng.usize(1..25);
            let size = |_| Size { width: rng.i32(60..500), height: rng.i32(20..200) };
            let sizes: Vec<_> = (0..count).map(size).collect();
            let edges: Vec<_> = (0..rng.usize(..2 * count))
                .map(|_| (rng.usize(..count), rng.usize(..count)))
                .collect();
            let layout = Layout::of(&sizes, &edges);
            let boxes = || layout.corners.iter().copied().zip(sizes.iter().copied());
            let cut = |a, b| boxes().filter(|&(corner, size)| cuts(a, b, corner, size)).count();
            for ((x, y), Size { width, height }) in boxes() {
                assert_eq!(cut((x, y), (x + width, y + height)), 1, "seed {seed}");
                assert!(
                    x >= 0 && x + width <= layout.size.width && y + height <= layout.size.height
                );
            }
            for (route, &(from, to)) in layout.routes.iter().zip(&edges) {
                assert!(route.points.windows(2).all(|it| cut(it[0], it[1]) == 0), "seed {seed}");
                let (start, end) = (route.points[0], route.points[route.points.len() - 1]);
                assert!(cuts(start, (start.0, start.1 - 1), layout.corners[from], sizes[from]));
                assert!(cuts(end, (end.0, end.1 + 1), layout.corners[to], sizes[to]));
            }
        }
    }

    #[test]
    fn a_diamond_is_symmetric_and_a_chain_is_straight() {
        let sizes = [Size { width: 100, height: 20 }; 5];
        let layout = Layout::of(&sizes, &[(0, 1), (0, 2), (1, 3), (2, 3), (3, 4)]);
        let [top, left, right, join, last] = [0, 1, 2, 3, 4].map(|item| layout.corners[item].0);
        assert!(left < top && (top - left).abs_diff(right - top) <= 1);
        assert!(top.abs_diff(join) <= 1 && last == join);
    }

    #[test]
    fn loops_in_a_row_stand_below_each_other() {
        // Each has an inner loop, and is left at its header.
        let one = |at: usize| {
            [(0, 1), (0, 5), (1, 2), (1, 4), (2, 3), (3, 1), (4, 0)].map(|(a, b)| (at + a, at + b))
        };
        let edges: Vec<_> = (0..500).step_by(5).flat_map(one).collect();
        let layout = Layout::of(&[Size { width: 100, height: 20 }; 501], &edges);
        assert!(layout.size.width < 800, "{}", layout.size.width);
    }

    #[test]
    fn many_exits_share_one_lane() {
        let edges: Vec<_> =
            (0..2000).flat_map(|block| [(block, block + 1), (block, 2001)]).collect();
        let layout = Layout::of(&[Size { width: 100, height: 20 }; 2002], &edges);
        assert!(layout.size.width < 500, "{}", layout.size.width);
    }
}
