//! Moves each item sideways towards those that it is linked to, as far as its neighbors allow.

use super::order::Grid;

const BOX_GAP: i32 = 32;
/// The gap beside a lane, which has no width.
const LANE_GAP: i32 = 20;
const ROUNDS: usize = 48;

struct Placer {
    /// For each item, its neighbors on either side with the least distance between their centers.
    left: Vec<Vec<(usize, f64)>>,
    right: Vec<Vec<(usize, f64)>>,
    /// The items, each after its left neighbors.
    order: Vec<usize>,
}

/// The horizontal center of each item.
pub fn centers(grid: &Grid, widths: &[i32]) -> Vec<i32> {
    let placer = Placer::new(grid, widths);
    let (mut above, mut below) = (vec![Vec::new(); grid.items], vec![Vec::new(); grid.items]);
    for &(upper, lower) in &grid.links {
        below[upper].push(lower);
        above[lower].push(upper);
    }
    // Boxes heed lanes less than each other, which keeps the main line straight.
    let mean = |x: &[f64], items: &mut dyn Iterator<Item = &usize>| {
        let (sum, total) = items.fold((0.0, 0.0), |(sum, total), &item| {
            let weight = if widths[item] == 0 { 0.125 } else { 1.0 };
            (sum + weight * x[item], total + weight)
        });
        (total > 0.0).then(|| sum / total)
    };
    let mut x = placer.nearest_allowed(&vec![0.0; grid.items]);
    for _ in 0..ROUNDS {
        let wish = |item: usize| {
            mean(&x, &mut above[item].iter().chain(&below[item]))
                .map_or(x[item], |it| it.midpoint(x[item]))
        };
        x = placer.nearest_allowed(&(0..grid.items).map(wish).collect::<Vec<_>>());
    }
    // Pushing has held some items back that now have room.
    for item in (0..grid.items).rev().chain(0..grid.items).cycle().take(ROUNDS / 4 * grid.items) {
        if let Some(wish) = mean(&x, &mut above[item].iter().chain(&below[item])) {
            x[item] = wish.max(placer.lowest(&x, item)).min(placer.highest(&x, item));
        }
    }
    // An item that is the only way on from another goes right below it, if there is room.
    let is_sole = |upper: usize, lower: usize| below[upper].len() == 1 && above[lower].len() == 1;
    for head in (0..grid.items).filter(|&item| !above[item].iter().any(|&it| is_sole(it, item))) {
        let next = |&item: &usize| below[item].first().copied().filter(|&it| is_sole(item, it));
        let chain: Vec<_> = std::iter::successors(Some(head), next).collect();
        let (low, high) = chain.iter().fold((f64::MIN, f64::MAX), |(low, high), &item| {
            (low.max(placer.lowest(&x, item)), high.min(placer.highest(&x, item)))
        });
        if let Some(common) = mean(&x, &mut chain.iter()).filter(|_| low <= high) {
            chain.iter().for_each(|&item| x[item] = common.clamp(low, high));
        }
    }
    x.iter().map(|x| x.round() as i32).collect()
}

impl Placer {
    fn new(grid: &Grid, widths: &[i32]) -> Self {
        let (mut left, mut right) = (vec![Vec::new(); grid.items], vec![Vec::new(); grid.items]);
        for &(a, b) in &grid.neighbors {
            let gap = if widths[a].min(widths[b]) == 0 { LANE_GAP } else { BOX_GAP };
            let distance = f64::from(widths[a].midpoint(widths[b]) + gap);
            right[a].push((b, distance));
            left[b].push((a, distance));
        }
        let mut waiting: Vec<_> = left.iter().map(Vec::len).collect();
        let mut order: Vec<_> = (0..grid.items).filter(|&item| waiting[item] == 0).collect();
        for done in 0..grid.items {
            for &(next, _) in &right[order[done]] {
                waiting[next] -= 1;
                order.extend((waiting[next] == 0).then_some(next));
            }
        }
        Self { left, right, order }
    }

    fn lowest(&self, x: &[f64], item: usize) -> f64 {
        self.left[item].iter().map(|&(other, gap)| x[other] + gap).fold(f64::MIN, f64::max)
    }

    fn highest(&self, x: &[f64], item: usize) -> f64 {
        self.right[item].iter().map(|&(other, gap)| x[other] - gap).fold(f64::MAX, f64::min)
    }

    /// The mean of pushing overlaps to the right and to the left, which has none either.
    fn nearest_allowed(&self, wishes: &[f64]) -> Vec<f64> {
        let (mut a, mut b) = (wishes.to_vec(), wishes.to_vec());
        self.order.iter().for_each(|&item| a[item] = a[item].max(self.lowest(&a, item)));
        self.order.iter().rev().for_each(|&item| b[item] = b[item].min(self.highest(&b, item)));
        a.iter().zip(b).map(|(a, b)| a.midpoint(b)).collect()
    }
}
