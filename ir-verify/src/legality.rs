//! Which instructions and which control flow a function may have, by its stage and its ownership.

use ir_analysis::lifetime::may_borrow_lexically;
use ir_core::{
    BlockId, Check, Findings, Flag, InstId, Opcode, Ownership, Release, Stage, Traits, View,
};
use smallvec::SmallVec;

/// Checks that everything in a function is allowed at its stage, with or without ownership.
pub const CHECK: Check = Check::new(
    "legality",
    "instructions and edges are allowed at the function's stage and ownership",
    run,
);

fn run<'a>(view: View<'a>, findings: &mut Findings<'a>) {
    let mut banned = Traits::INITIALIZER;
    banned |= if view.has_ownership() { Traits::PLAIN } else { Traits::OSSA };
    if view.may_hold_any(Traits::RAW | Traits::LOWERED) {
        banned.set(Traits::RAW, view.stage() > Stage::Raw);
        banned.set(Traits::LOWERED, view.stage() < Stage::Lowered);
    }
    if view.may_hold_any(banned) || view.may_hold(&[Opcode::BeginAccess, Opcode::BeginBorrow]) {
        view.all_insts().for_each(|inst| check_instruction(view, inst, banned, findings));
    }
    let mut exits: SmallVec<[InstId; 4]> = SmallVec::new();
    for last in view.blocks().filter_map(|block| view.terminator(block)) {
        let opcode = view.opcode(last);
        if opcode.is(Traits::EXIT) {
            match exits.iter().find(|&&exit| view.opcode(exit) == opcode) {
                Some(&first) => report_second_exit(view, first, last, findings),
                None => exits.push(last),
            }
        } else if view.has_ownership() && view.edges(last).len() > 1 {
            check_fork(view, view.block_of(last), findings);
        }
    }
}

#[inline]
fn check_instruction(view: View<'_>, inst: InstId, banned: Traits, findings: &mut Findings<'_>) {
    let opcode = view.opcode(inst);
    // Swift lowers a `tuple_addr_constructor` wherever it meets one.
    if opcode.is(banned) && opcode != Opcode::TupleAddrConstructor {
        report_instruction(view, inst, banned, findings);
    } else if opcode == Opcode::BeginAccess && view.module.stage() > Stage::Raw {
        check_enforcement(view, inst, findings);
    } else if opcode == Opcode::BeginBorrow && view.flags(inst).has(Flag::Lexical) {
        check_lexical_borrow(view, inst, findings);
    }
}

#[cold]
fn report_instruction(view: View<'_>, inst: InstId, banned: Traits, findings: &mut Findings<'_>) {
    let opcode = view.opcode(inst);
    let broken = opcode.row().traits & banned;
    let (kind, place, help) = if broken.contains(Traits::RAW) {
        ("wrong-stage", "in raw SIL", "lower it, as the mandatory passes do")
    } else if broken.contains(Traits::LOWERED) {
        ("wrong-stage", "in lowered SIL", "remove it, or mark the module `sil_stage lowered`")
    } else if broken.contains(Traits::INITIALIZER) {
        ("wrong-stage", "in the initializer of a global", "move it into a `sil_global`")
    } else if broken.contains(Traits::OSSA) {
        let help = "mark the function `[ossa]`, or count references with retains and releases";
        ("wrong-ownership-form", "in a function with ownership", help)
    } else {
        let help = "use `copy_value` and `destroy_value`, or remove `[ossa]` from the function";
        ("wrong-ownership-form", "in a function without ownership", help)
    };
    findings.error(kind, inst, format!("`{opcode}` is allowed only {place}")).help(help);
}

fn check_enforcement(view: View<'_>, access: InstId, findings: &mut Findings<'_>) {
    if view.flags(access).has(Flag::Unknown) {
        findings
            .error("wrong-stage", access, "`begin_access [unknown]` is allowed only in raw SIL")
            .help("make the access `[static]`, `[dynamic]` or `[unsafe]`");
    }
}

fn check_lexical_borrow(view: View<'_>, begin: InstId, findings: &mut Findings<'_>) {
    if !may_borrow_lexically(view, view.operand(begin, 0)) {
        let message = "a lexical borrow of a box must come from an `alloc_box` or a parameter";
        findings
            .error("wrong-ownership-form", begin, message)
            .help("remove `[lexical]`, and keep the box alive with a `move_value [lexical]`");
    }
}

fn report_second_exit(view: View<'_>, first: InstId, second: InstId, findings: &mut Findings<'_>) {
    let opcode = view.opcode(second);
    findings
        .error("repeated-exit", second, format!("the function has more than one `{opcode}`"))
        .label(first, "the first is here")
        .help(format!("branch to one block that ends in `{opcode}`"));
}

/// With ownership, each edge needs a place of its own for the instructions that end lifetimes.
fn check_fork(view: View<'_>, block: BlockId, findings: &mut Findings<'_>) {
    if view.module.dialect.release == Release::Swift5 {
        return;
    }
    for edge in view.outgoing(block) {
        let (target, terminator) = (view.target(edge), view.edge_terminator(edge));
        let has_lifetime = |&operand: &_| {
            let ownership = view.ownership(view.value(operand));
            !matches!(ownership, Ownership::None | Ownership::Unknown)
        };
        if view.sole_incoming(target).is_none() {
            let (from, to) = (view.block_label(block), view.block_label(target));
            findings
                .error(
                    "critical-edge",
                    terminator,
                    format!("the edge from {from} to {to} is critical"),
                )
                .here("this has several successors")
                .label(target, "and this has several predecessors")
                .help(format!("go through a new block that only branches to {to}"));
            return;
        } else if let Some(operand) = view.edge_args(edge).find(has_lifetime) {
            let name = view.value_label(view.value(operand));
            findings
                .error(
                    "wrong-ownership-form",
                    operand,
                    format!("`cond_br` cannot pass {name}, which has ownership"),
                )
                .help(format!("use {name} directly in the successor"));
            return;
        }
    }
}
