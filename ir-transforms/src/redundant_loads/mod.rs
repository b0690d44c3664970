//! Replaces a load by the value that was last stored to, or loaded from, the same memory.
//!
//! ```text
//! store %v to [init] %a          %c = copy_value %v
//! …                         =>   store %v to [init] %a
//! %c = load [copy] %a            …
//! ```
//!
//! The value must be known on every path, with nothing between that may write the memory. The
//! memory holds the value for as long as the new copy waits, so the copy keeps nothing alive
//! longer. A `load [take]` goes together with the store that it undoes, if nothing reads between.
//!
//! A value that cannot leave memory is loaded by copying it into a temporary. That load is redundant
//! while its source stays as it is, which [`crate::temp_rvalue`] finds out.

mod search;

use ir_analysis::{Aliasing, SideEffects};
use ir_core::inst::Load;
use ir_core::{Editor, Flag, FunctionPass, IdSet, InstId, Opcode, Ownership, ValueId};
use search::{Finding, Supplier, search};

use crate::tools::blocks::reachable_insts;
use crate::tools::complete::complete_lifetime;
use crate::tools::fuel::Fuel;
use crate::tools::memory::{self, Loading};
use crate::tools::parts::{Part, aggregate, split_store, with_part};
use crate::tools::replacements::Replacements;
use crate::tools::ssa::{SsaUpdater, Variable};
use crate::tools::types::is_loadable;

pub(crate) const PASS: FunctionPass = FunctionPass::new(
    "redundant-load-elimination",
    "Replaces loads by values that are known to be in memory",
    run,
)
.prepared_by(SideEffects::prepare)
.keeps_behavior();

/// Each round takes loads apart by one more level of fields.
const MAX_ROUNDS: usize = 4;

fn run(editor: &mut Editor<'_>) {
    crate::temp_rvalue::run(editor);
    for _ in 0..MAX_ROUNDS {
        let findings = find_all(editor);
        let splits = findings
            .iter()
            .any(|(_, finding)| matches!(finding, Finding::InParts(_) | Finding::StoredWhole(..)));
        if !findings.is_empty() {
            rewrite(editor, findings);
        }
        if !splits {
            break;
        }
    }
}

/// Everything is decided before anything changes, since aliasing knows nothing of new values.
fn find_all(editor: &Editor<'_>) -> Vec<(Load, Finding)> {
    let view = editor.view();
    if !view.may_hold(&[Opcode::Load]) {
        return Vec::new();
    }
    let insts = reachable_insts(view, |inst| view.opcode(inst) == Opcode::Load).into_iter();
    let loads: Vec<Load> = insts
        .filter_map(|inst| view.get::<Load>(inst))
        .filter(|load| is_loadable(view.types(), view.ty(load.address).ty()))
        .collect();
    if loads.is_empty() {
        return Vec::new();
    }
    let (aliasing, mut fuel) = (Aliasing::of(view), Fuel::default());
    let (mut findings, mut changed) = (Vec::new(), IdSet::default());
    for load in loads {
        let finding =
            (!changed.contains(load.id)).then(|| search(view, &aliasing, &load, &mut fuel));
        let Some(finding) = finding.flatten() else { continue };
        if let Finding::Undone(suppliers) = &finding {
            if suppliers.iter().any(|supplier| changed.contains(supplier.inst)) {
                continue;
            }
            suppliers.iter().for_each(|supplier| _ = changed.insert(supplier.inst));
        }
        if let Finding::StoredWhole(store, _) = finding
            && !changed.insert(store)
        {
            continue;
        }
        changed.insert(load.id);
        findings.push((load, finding));
    }
    findings
}

fn rewrite(editor: &mut Editor<'_>, findings: Vec<(Load, Finding)>) {
    let (mut ssa, mut replacements) = (SsaUpdater::new(editor.view()), Replacements::default());
    let (mut incomplete, mut handovers, mut splits) = (Vec::new(), Vec::new(), Vec::new());
    for (load, finding) in findings {
        let (suppliers, values): (_, Vec<ValueId>) = match &finding {
            Finding::InParts(parts) => {
                let value = load_in_parts(editor, &load, parts);
                replacements.replace(editor, load.id, value);
                continue;
            }
            Finding::StoredWhole(store, parts) => {
                splits.push((*store, parts.clone()));
                continue;
            }
            Finding::Known(all) => (all, all.iter().map(|one| share(editor, one)).collect()),
            Finding::Undone(all) => {
                (all, all.iter().map(|one| withhold(editor, one, &mut replacements)).collect())
            }
        };
        let (block, first) = (editor.block_of(load.id), suppliers[0].inst);
        let mut value = values[0];
        if editor.block_of(first) != block || editor.order(first) >= editor.order(load.id) {
            let mut variable =
                Variable::always_defined(editor.written_type(editor.result(load.id)));
            for (supplier, &value) in suppliers.iter().zip(&values) {
                variable.define(editor.block_of(supplier.inst), replacements.resolve(value));
            }
            value = ssa.values_at_start(editor, &variable, &[block])[0];
            if editor.ownership(editor.result(load.id)) == Ownership::Owned {
                // The move ends the new lifetimes here, whatever becomes of the loaded value.
                value = editor.before(load.id).move_value(value);
                handovers.extend(editor.def_inst(value));
                incomplete.extend(values.iter().filter(|_| matches!(finding, Finding::Known(_))));
            }
        }
        replacements.replace(editor, load.id, value);
        editor.count("loads");
    }
    incomplete.extend(ssa.finish(editor));
    for value in incomplete {
        complete_lifetime(editor, value);
    }
    replacements.apply(editor);
    for handover in handovers {
        editor.replace_inst(handover, editor.operand(handover, 0));
    }
    for (store, parts) in splits {
        split_store(editor, store, &parts);
    }
}

/// The value that `supplier` stores or loads, as a copy if it has ownership.
fn share(editor: &mut Editor<'_>, supplier: &Supplier) -> ValueId {
    let inst = supplier.inst;
    let (whole, mut cursor) = match editor.opcode(inst) {
        Opcode::Store => (editor.operand(inst, 0), editor.before(inst)),
        _ => (editor.result(inst), editor.after(inst)),
    };
    with_part(&mut cursor, whole, &supplier.path, |cursor, part| {
        if cursor.function().has_ownership() { memory::copy(cursor, part) } else { part }
    })
}

/// Keeps the value of `supplier` out of memory, and gives it.
fn withhold(editor: &mut Editor<'_>, supplier: &Supplier, later: &mut Replacements) -> ValueId {
    let inst: InstId = supplier.inst;
    if editor.opcode(inst) == Opcode::Store {
        let (value, address) = (editor.operand(inst, 0), editor.operand(inst, 1));
        // The store stays for a while, and must not count as an end of the value.
        let (source, undef) = (editor.operands(inst).next(), editor.undef(editor.ty(value)));
        source.into_iter().for_each(|source| editor.set_operand(source, undef));
        if editor.flags(inst).has(Flag::Assign) {
            editor.before(inst).destroy_addr(address);
        }
        later.erase(inst);
        return value;
    }
    debug_assert_eq!(editor.ownership(editor.result(inst)), Ownership::Owned);
    let address = editor.operand(inst, 0);
    let mut cursor = editor.before(inst);
    let taken = memory::load(&mut cursor, address, Loading::Take);
    let copy = cursor.copy_value(taken);
    later.replace(editor, inst, copy);
    taken
}

fn load_in_parts(editor: &mut Editor<'_>, load: &Load, parts: &[Part]) -> ValueId {
    let how = if editor.flags(load.id).has(Flag::Copy) { Loading::Copy } else { Loading::Take };
    let ty = editor.written_type(editor.result(load.id));
    let cursor = &mut editor.before(load.id);
    let values = parts.iter().map(|part| {
        let address = part.address(cursor, load.address);
        memory::load(cursor, address, how)
    });
    let values = values.collect();
    aggregate(cursor, ty, values)
}
