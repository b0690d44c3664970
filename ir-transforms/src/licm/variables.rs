//! A trivial variable that a loop only loads and stores is kept in a value while the loop runs.
//!
//! ```text
//!                                      %first = load %a
//! loop:                              loop(%old):
//!   %old = load %a              =>     …
//!   …                                  cond_br %c, loop(%new), exit
//!   store %new to %a                 exit:
//!   cond_br %c, loop, exit             store %new to %a
//! ```
//!
//! The variable is a part of an `inout` parameter or of a slot that nothing else can reach, and holds
//! a value when the loop starts. So an earlier load and a later store cannot be noticed.

use hashbrown::HashMap;
use ir_analysis::{Dominators, LoopId, Loops, Storage};
use ir_core::types::Convention;
use ir_core::{BlockId, Editor, Flag, IdSet, InstId, MemoryUse, Opcode, ValueId, View};

use super::small_body;
use crate::tools::fuel::Fuel;
use crate::tools::location::{Location, Path, Relation, is_marker};
use crate::tools::memory::{self, LazyAliasing, Loading, Storing};
use crate::tools::parts::extract_path;
use crate::tools::replacements::Replacements;
use crate::tools::ssa::{SsaUpdater, Variable};
use crate::tools::types::is_loadable;

/// One variable in one loop.
struct Promotion {
    location: Location,
    /// The branch into the loop.
    entry: InstId,
    exits: Vec<BlockId>,
    /// Its stores, and its loads with the part that each reads; those of a block are in order.
    accesses: Vec<(InstId, Path)>,
}

pub(super) fn promote(
    editor: &mut Editor<'_>,
    aliasing: &LazyAliasing,
    dominators: &Dominators,
    loops: &Loops,
) {
    let (view, fuel) = (editor.view(), Fuel::for_function(editor));
    let mut search = Search { view, aliasing, dominators, loops, fuel, lives: HashMap::new() };
    let (mut promotions, mut claimed) = (Vec::new(), IdSet::default());
    let mut outermost = HashMap::new();
    for id in loops.iter() {
        let top = loops[id].parent.map_or(id, |parent| outermost[&parent]);
        outermost.insert(id, top);
        let Some(body) = small_body(view, loops, id) else { continue };
        for &store in body.iter().filter(|&&inst| view.opcode(inst) == Opcode::Store) {
            let found = (!claimed.contains(store))
                .then(|| search.promotion(id, top, &body, store))
                .flatten();
            for &(access, _) in found.iter().flat_map(|found| &found.accesses) {
                claimed.insert(access);
            }
            promotions.extend(found);
        }
    }
    if promotions.is_empty() {
        return;
    }
    let (mut ssa, mut replacements) = (SsaUpdater::new(view), Replacements::default());
    for promotion in promotions {
        promotion.apply(editor, &mut ssa, &mut replacements);
        editor.count("variables");
    }
    ssa.finish(editor);
    replacements.apply(editor);
}

struct Search<'a> {
    view: View<'a>,
    aliasing: &'a LazyAliasing,
    dominators: &'a Dominators,
    loops: &'a Loops,
    fuel: Fuel,
    lives: HashMap<ValueId, Life>,
}

/// Where a slot or parameter gets and loses its value.
#[derive(Default)]
struct Life {
    fills: Vec<InstId>,
    takes: Vec<InstId>,
}

impl Life {
    fn of(view: View<'_>, root: ValueId) -> Self {
        let (mut life, mut pending) = (Self::default(), vec![(root, true)]);
        while let Some((address, is_whole)) = pending.pop() {
            for operand in view.uses(address) {
                let user = view.user(operand);
                match view.memory_use(operand) {
                    MemoryUse::Project => {
                        let is_whole = is_whole && is_marker(view, user);
                        pending.extend(view.results(user).map(|part| (part, is_whole)));
                    }
                    MemoryUse::Init if is_whole && view.opcode(user) != Opcode::StoreBorrow => {
                        life.fills.push(user);
                    }
                    MemoryUse::Take | MemoryUse::TakeOnSuccess => life.takes.push(user),
                    _ => {}
                }
            }
        }
        life
    }
}

impl Search<'_> {
    /// The promotion of what `store` writes, in the loop `id` that has the instructions `body`.
    fn promotion(
        &mut self,
        id: LoopId,
        outermost: LoopId,
        body: &[InstId],
        store: InstId,
    ) -> Option<Promotion> {
        let Self { view, aliasing, loops, .. } = *self;
        let location = Location::of(view, view.operand(store, 1));
        let ty = view.ty(location.address).ty();
        (view.types().is_trivial(ty) && is_loadable(view.types(), ty)).then_some(())?;
        let entry = view.terminator(loops.preheader(&view, id)?)?;
        self.check_own_and_full(location.root(), entry, id, outermost)?;
        self.fuel.spend(body.len())?;
        let mut accesses = Vec::new();
        for &inst in body.iter().filter(|&&inst| !is_marker(view, inst)) {
            let relation = |address| {
                Location::of(view, address).relation(view, aliasing.of(view), location.address)
            };
            let accessed = match view.opcode(inst) {
                Opcode::Load if !view.flags(inst).has(Flag::Take) => Some(view.operand(inst, 0)),
                Opcode::Store => Some(view.operand(inst, 1)),
                _ => None,
            };
            match accessed.map(relation) {
                Some(Relation::PartOf(path))
                    if path.is_empty() || view.opcode(inst) == Opcode::Load =>
                {
                    accesses.push((inst, path));
                }
                _ if aliasing.of(view).effects_on(view, inst, location.address).is_empty() => {}
                _ => return None,
            }
        }
        let own_target = |edge| view.sole_incoming(view.target(edge)).map(|_| view.target(edge));
        let exits = loops.exits(&view, id).map(own_target).collect::<Option<_>>()?;
        Some(Promotion { location, entry, exits, accesses })
    }

    /// Shows that only this function can reach `root`, and that it holds a value at `entry`.
    fn check_own_and_full(
        &mut self,
        root: ValueId,
        entry: InstId,
        id: LoopId,
        outermost: LoopId,
    ) -> Option<()> {
        let Self { view, dominators, loops, .. } = *self;
        let aliasing = self.aliasing.of(view);
        let storage = aliasing.accesses().storage(root);
        let is_inout = storage == Storage::Argument(root)
            && storage.convention(view) == Some(Convention::Inout);
        (is_inout || storage == Storage::Stack(root) && aliasing.is_private(view, root))
            .then_some(())?;
        let life = self.lives.entry(root).or_insert_with(|| Life::of(view, root));
        self.fuel.spend(life.fills.len() + life.takes.len())?;
        let comes_after = |&take: &InstId| {
            let block = view.block_of(take);
            dominators.dominates(loops[id].header, block) && !loops.contains(outermost, block)
        };
        let comes_before = |&fill: &InstId| dominators.inst_dominates(&view, fill, entry);
        ((is_inout || life.fills.iter().any(comes_before)) && life.takes.iter().all(comes_after))
            .then_some(())
    }
}

impl Promotion {
    fn apply(self, editor: &mut Editor<'_>, ssa: &mut SsaUpdater, later: &mut Replacements) {
        let cursor = &mut editor.before(self.entry);
        let parts = self.location.path().iter();
        let address = parts.fold(self.location.root(), |whole, part| part.address(cursor, whole));
        let first = memory::load(cursor, address, Loading::Copy);
        let mut variable = Variable::new(editor.written_type(first));
        variable.define(editor.block_of(self.entry), first);
        let (mut exposed, mut known, mut last_store) = (Vec::new(), Vec::new(), None);
        for (inst, path) in &self.accesses {
            let block = editor.block_of(*inst);
            if editor.opcode(*inst) == Opcode::Store {
                variable.define(block, editor.operand(*inst, 0));
                last_store = Some((block, editor.operand(*inst, 0)));
                later.erase(*inst);
            } else if let Some((_, value)) = last_store.filter(|&(home, _)| home == block) {
                known.push(((*inst, path), value));
            } else {
                exposed.push((*inst, path));
            }
        }
        let blocks = exposed.iter().map(|&(load, _)| editor.block_of(load));
        let blocks: Vec<BlockId> = blocks.chain(self.exits.iter().copied()).collect();
        let values = ssa.values_at_start(editor, &variable, &blocks);
        for (&exit, &value) in self.exits.iter().zip(&values[exposed.len()..]) {
            memory::store(&mut editor.at_start(exit), value, address, Storing::Init);
        }
        for ((load, path), value) in exposed.into_iter().zip(values).chain(known) {
            let part = extract_path(&mut editor.before(load), value, path);
            later.replace(editor, load, part);
        }
    }
}
