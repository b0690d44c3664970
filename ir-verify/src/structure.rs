//! The shape of a function, which every other check relies on.

use ir_analysis::Dominators;
use ir_core::{BlockId, Check, Def, Findings, Id, IdSet, InstId, Opcode, OperandId, Site, View};

use crate::words::count;

/// Checks terminators, dominance, the arguments of branches, and use lists.
pub const CHECK: Check = Check::new(
    "structure",
    "blocks end in terminators, definitions dominate uses, branches fit their targets",
    run,
)
.of_structure();

fn run<'a>(view: View<'a>, findings: &mut Findings<'a>) {
    let mut sound = view.is_as_read() || check_links(view, findings);
    if !sound {
        return;
    }
    if !has_plain_ends(view) {
        view.blocks().for_each(|block| sound &= check_terminator(view, block, findings));
    }
    if let Some(edge) = view.incoming(view.entry()).last() {
        findings
            .error("branch-to-entry", view.edge_terminator(edge), "branch to the entry block")
            .label(view.entry(), "only a call enters this block")
            .help("move the body of the entry block into a new block, and branch to that");
    } else if sound {
        view.blocks().for_each(|block| check_branch(view, block, findings));
    }
    if sound {
        check_dominance(view, findings);
    }
}

/// Whether the terminators are just the last instructions of the blocks. It follows no links.
fn has_plain_ends(view: View<'_>) -> bool {
    let insts = (0..view.inst_capacity()).map(InstId::new);
    let terminators = insts.filter(|&inst| view.opcode(inst).is_terminator() & view.has_inst(inst));
    let ends = view.blocks().try_fold(0, |count, block| view.terminator(block).map(|_| count + 1));
    ends == Some(terminators.count())
}

fn check_terminator(view: View<'_>, block: BlockId, findings: &mut Findings<'_>) -> bool {
    let first = view.insts(block).find(|&inst| view.opcode(inst).is_terminator());
    let Some(terminator) = first else {
        let site = view.insts_rev(block).next().map_or(Site::Block(block), Site::Inst);
        let message = format!("{} does not end in a terminator", view.block_label(block));
        findings
            .error("missing-terminator", site, message)
            .here("nothing says where to go from here")
            .help("end the block with `br`, `return`, `unreachable` or another terminator");
        return false;
    };
    let Some(extra) = view.next(terminator) else { return true };
    let message = format!("{} goes on after its terminator", view.block_label(block));
    findings
        .error("code-after-terminator", extra, message)
        .label(terminator, "the block ends here")
        .help("start a new block, or remove the rest of this one");
    false
}

fn check_branch(view: View<'_>, block: BlockId, findings: &mut Findings<'_>) {
    let is_branch = |&inst: &InstId| matches!(view.opcode(inst), Opcode::Br | Opcode::CondBr);
    let Some(branch) = view.terminator(block).filter(is_branch) else { return };
    for edge in view.edges(branch) {
        let target = view.target(edge);
        let (passed, taken) = (view.edge_args(edge).len(), view.args(target).len());
        if passed != taken {
            let message = format!(
                "{} takes {}, but the branch passes {passed}",
                view.block_label(target),
                count(taken, "argument")
            );
            findings
                .error("branch-arguments", branch, message)
                .label(target, "declared here")
                .help("pass one value for each argument of the block");
        }
    }
}

fn check_dominance(view: View<'_>, findings: &mut Findings<'_>) {
    let (entry, mut dominators, mut reported) = (view.entry(), None, IdSet::default());
    let mut is_above = |home, block| {
        home == entry || {
            let tree = dominators.get_or_insert_with(|| view.analysis::<Dominators>());
            tree.dominates(home, block) || !tree.is_reachable(block)
        }
    };
    for block in view.blocks() {
        for inst in view.insts(block) {
            for operand in view.all_operands(inst) {
                let value = view.value(operand);
                let dominates = match view.def(value) {
                    Def::Result(def) if view.block_of(def) == block => {
                        view.order(def) < view.order(inst)
                    }
                    Def::Result(def) => is_above(view.block_of(def), block),
                    Def::Argument(home) => home == block || is_above(home, block),
                    Def::Undef | Def::Erased => true,
                };
                if !dominates && reported.insert(value) {
                    report_dominance(view, operand, findings);
                }
            }
        }
    }
}

fn report_dominance(view: View<'_>, operand: OperandId, findings: &mut Findings<'_>) {
    let value = view.value(operand);
    let name = view.value_label(value);
    let (message, help) = if view.def_block(value) == Some(view.block_of(view.user(operand))) {
        (format!("{name} is used before it is defined"), "move the definition above the use")
    } else {
        (
            format!("{name} is not defined on every path to this use"),
            "define it in a block that all those paths go through, or pass it as a block argument",
        )
    };
    let used = match view.operand_position(operand) {
        Some(_) => "used here",
        None => "the type that it opens is used here",
    };
    findings
        .error("use-not-dominated", operand, message)
        .here(used)
        .label(value, "defined here")
        .help(help);
}

/// Checks that an edit has left nothing erased in use, and that the lists of uses and of
/// predecessors mirror the instructions.
fn check_links(view: View<'_>, findings: &mut Findings<'_>) -> bool {
    let (mut uses, mut edges) = (IdSet::default(), IdSet::default());
    let mut sound = true;
    let mut broken = |site: Site, message: &str| {
        findings.error("broken-link", site, message).help("the pass that ran last is at fault");
        sound = false;
    };
    for value in view.all_values() {
        for operand in view.uses(value) {
            let user = view.user(operand);
            if view.value(operand) != value || !view.has_inst(user) || !uses.insert(operand) {
                broken(value.into(), "the list of this value's uses has a stale entry");
                break;
            }
        }
    }
    for block in view.blocks() {
        for edge in view.incoming(block) {
            let terminator = view.edge_terminator(edge);
            if view.target(edge) != block || !view.has_inst(terminator) || !edges.insert(edge) {
                broken(block.into(), "the list of this block's predecessors has a stale entry");
                break;
            }
        }
    }
    for inst in view.all_insts() {
        let is_listed =
            |operand| uses.contains(operand) || view.def(view.value(operand)) == Def::Undef;
        if !view.all_operands(inst).all(is_listed) {
            broken(inst.into(), "this instruction uses a value that is not in the function");
        } else if !view.edges(inst).all(|edge| edges.contains(edge)) {
            broken(inst.into(), "this instruction goes to a block that is not in the function");
        }
    }
    sound
}
