//! Finds the arms of a switch that do the same.
//!
//! Swift gives each pattern of `case .a(let x), .b(let x)` a block of its own, which SIL cannot
//! share since it takes the payload. As one block, they need no branch to tell them apart.

use hashbrown::HashMap;
use ir_core::{BlockId, Opcode, Traits, ValueId, View};

/// How many earlier arms are looked at, and how long one may be.
pub const NEIGHBORS: usize = 8;
const LONGEST: usize = 48;

/// For each of `arms`, the position of the first that is known to do the same.
pub fn first_twins(view: View<'_>, arms: &[BlockId]) -> Vec<usize> {
    let mut firsts: Vec<usize> = Vec::with_capacity(arms.len());
    for (position, &arm) in arms.iter().enumerate() {
        let twin = (position.saturating_sub(NEIGHBORS)..position)
            .find(|&it| are_twins(view, arms[it], arm));
        firsts.push(twin.map_or(position, |twin| firsts[twin]));
    }
    firsts
}

/// Both must end in a branch to one block, which neither dominates, so nothing else uses their values.
fn are_twins(view: View<'_>, a: BlockId, b: BlockId) -> bool {
    let mut partners: HashMap<ValueId, ValueId> = HashMap::new();
    let pair = |partners: &mut HashMap<_, _>, a: Vec<ValueId>, b: Vec<ValueId>| {
        partners.extend(a.iter().copied().zip(b.iter().copied()));
        a.iter().map(|&it| view.ty(it)).eq(b.iter().map(|&it| view.ty(it)))
    };
    let [left, right] =
        [a, b].map(|block| view.insts(block).filter(|&inst| !view.opcode(inst).is(Traits::DEBUG)));
    if a == b
        || [a, b].iter().any(|&block| view.sole_incoming(block).is_none())
        || !pair(&mut partners, view.args(a).to_vec(), view.args(b).to_vec())
    {
        return false;
    }
    for (x, y) in left.zip(right).take(LONGEST) {
        let operands =
            view.operand_values(x).map(|value| partners.get(&value).copied().unwrap_or(value));
        let is_same = (view.opcode(x), view.flags(x), view.imms(x))
            == (view.opcode(y), view.flags(y), view.imms(y))
            && operands.eq(view.operand_values(y));
        if !is_same || !pair(&mut partners, view.results(x).collect(), view.results(y).collect()) {
            return false;
        }
        if view.opcode(x).is_terminator() {
            return view.opcode(x) == Opcode::Br && view.successors(a).eq(view.successors(b));
        }
    }
    false
}
