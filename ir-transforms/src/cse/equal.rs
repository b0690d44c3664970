//! Finds the instructions that compute the same, without making a copy of any.

use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::{DefaultHashBuilder, HashTable};
use ir_core::{Builtin, Function, IdSet, Imm, InstId, Opcode, ValueId, View, Written};

/// One instruction of each kind that has been met, with its hash.
pub(super) struct Available {
    table: HashTable<(u64, InstId)>,
    hasher: DefaultHashBuilder,
    /// The instructions that have been looked up. Only their results can get more uses.
    met: IdSet<InstId>,
}

impl Available {
    pub fn for_function(function: &Function) -> Self {
        let table = HashTable::with_capacity(function.inst_capacity().min(512) / 2);
        Self { table, hasher: DefaultHashBuilder::default(), met: IdSet::default() }
    }

    /// Whether `inst` is, and will stay, the only user of one of its operands, and so has no equal.
    pub fn is_alone(&self, view: View<'_>, inst: InstId) -> bool {
        view.operand_values(inst).any(|value| {
            view.uses(value).nth(1).is_none()
                && view.def_inst(value).is_none_or(|def| !self.met.contains(def))
        })
    }

    /// The instruction that stands for those equal to `inst`. The first is `inst` itself. The
    /// operands of one that is in here must not change.
    pub fn latest_like(&mut self, view: View<'_>, inst: InstId) -> &mut InstId {
        self.met.insert(inst);
        let mut hasher = self.hasher.build_hasher();
        view.opcode(inst).hash(&mut hasher);
        operands(view, inst).for_each(|value| value.hash(&mut hasher));
        imms(view, inst).for_each(|imm| imm.hash(&mut hasher));
        let hash = hasher.finish();
        let is_equal = |&(other_hash, other): &(u64, InstId)| {
            other_hash == hash
                && (view.opcode(other), view.flags(other)) == (view.opcode(inst), view.flags(inst))
                && operands(view, other).eq(operands(view, inst))
                && imms(view, other).eq(imms(view, inst))
        };
        &mut self.table.entry(hash, is_equal, |entry| entry.0).or_insert((hash, inst)).into_mut().1
    }
}

/// The operands of `inst`, of which two that commute are in order.
#[inline]
fn operands(view: View<'_>, inst: InstId) -> impl Iterator<Item = ValueId> + '_ {
    let count = view.operands(inst).len();
    let swaps = count >= 2
        && view.builtin(inst).is_some_and(commutes)
        && view.operand(inst, 0) > view.operand(inst, 1);
    (0..count).map(move |at| view.operand(inst, if swaps && at < 2 { 1 - at } else { at }))
}

/// The immediates of `inst`, as far as they matter.
#[inline]
fn imms(view: View<'_>, inst: InstId) -> impl Iterator<Item = Imm> + '_ {
    view.function.imms(inst).iter().map(move |&imm| match imm {
        Imm::Type(written) => Imm::Type(Written::from(written.ty)),
        Imm::Formal(written) => Imm::Formal(Written::from(written.ty)),
        // The message of a check does not change when it fails.
        Imm::String(_) if view.opcode(inst) == Opcode::CondFail => Imm::Absent,
        other => other,
    })
}

fn commutes(builtin: Builtin) -> bool {
    use Builtin::*;
    matches!(builtin, Add | Mul | And | Or | Xor | CmpEq | CmpNe)
        || matches!(builtin, SAddWithOverflow | UAddWithOverflow)
        || matches!(builtin, SMulWithOverflow | UMulWithOverflow)
}
