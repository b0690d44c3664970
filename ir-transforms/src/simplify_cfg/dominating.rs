//! A test that a dominating branch or check has made already has the same outcome again.

use hashbrown::HashMap;
use ir_analysis::Dominators;
use ir_core::inst::{CondFail, SelectEnum};
use ir_core::{BlockId, EdgeId, Editor, IdSet, InstId, Opcode, View};

use super::branches::decide;
use super::outcome::{MAX_CASES, Outcome, Question, case_at};
use crate::combine::select_enum::choose;
use crate::tools::integer::Bits;

/// What the tests above show.
#[derive(Default)]
pub(super) struct Repeats {
    /// The instructions whose test is decided.
    tests: Vec<(InstId, Outcome)>,
    /// The branches that lead to a block whose test is decided when coming from there.
    pub jumps: HashMap<EdgeId, Outcome>,
}

/// For each question, the outermost block in which its answer is known. In preorder, one that does
/// not dominate the current block dominates no later one.
struct Answers<'a> {
    dominators: &'a Dominators,
    known: HashMap<Question, (BlockId, Outcome)>,
}

impl Answers<'_> {
    fn get(&self, block: BlockId, (question, negated): (Question, bool)) -> Option<Outcome> {
        let &(since, outcome) = self.known.get(&question)?;
        self.dominators.dominates(since, block).then(|| outcome.negated_if(negated))
    }

    fn learn(&mut self, block: BlockId, (question, negated): (Question, bool), outcome: Outcome) {
        if self.get(block, (question, negated)).is_none() {
            self.known.insert(question, (block, outcome.negated_if(negated)));
        }
    }

    /// Learns what being in `block` shows about the test of its one predecessor.
    fn enter(&mut self, view: View<'_>, block: BlockId) -> Option<()> {
        let edge = view.sole_incoming(block).filter(|_| block != view.entry())?;
        let terminator = view.edge_terminator(edge);
        let outcome = Outcome::along(view, edge)?;
        self.learn(block, Question::asked_by(view, terminator)?, outcome);
        let select = view
            .def_inst(view.operand(terminator, 0))
            .filter(|&def| view.operands(def).len() <= MAX_CASES);
        let select = view.get::<SelectEnum>(select?)?;
        let results = select
            .results
            .iter()
            .map(|&result| Bits::of(view, result))
            .collect::<Option<Vec<Bits>>>()?;
        let mut matching =
            (0..results.len()).filter(|&position| Outcome::Integer(results[position]) == outcome);
        let position = matching.next().filter(|_| {
            matching.next().is_none() && view.opcode(terminator) != Opcode::CheckedCastBr
        })?;
        let case = case_at(view, select.value, select.cases, position)?;
        self.learn(block, Question::about(view, select.value), Outcome::Case(case));
        Some(())
    }
}

impl Repeats {
    pub fn find(view: View<'_>) -> Self {
        let mut repeats = Self::default();
        let Some(involved) = blocks_around_repeats(view) else { return repeats };
        let dominators = view.analysis::<Dominators>();
        let mut answers = Answers { dominators: &dominators, known: HashMap::new() };
        for block in dominators.preorder().filter(|&block| involved.contains(block)) {
            answers.enter(view, block);
            for inst in view.insts(block) {
                if view.opcode(inst) == Opcode::Br {
                    let ahead = |edge| {
                        let question =
                            Question::asked_by(view, view.terminator(view.target(edge))?)?;
                        Some((edge, answers.get(block, question)?))
                    };
                    repeats.jumps.extend(view.edges(inst).filter_map(ahead));
                }
                let Some(question) = question_of(view, inst) else { continue };
                repeats.tests.extend(answers.get(block, question).map(|outcome| (inst, outcome)));
                if view.opcode(inst) == Opcode::CondFail {
                    answers.learn(block, question, false.into());
                }
            }
        }
        repeats
    }

    /// Replaces each decided test by its outcome, and says whether there was any.
    pub fn decide(&self, editor: &mut Editor<'_>) -> bool {
        let mut changed = false;
        for &(inst, outcome) in &self.tests {
            changed |= editor.has_inst(inst) && decide_one(editor, inst, outcome).is_some();
        }
        changed
    }
}

/// The question that any instruction asks, and whether it negates the answer.
#[inline]
fn question_of(view: View<'_>, inst: InstId) -> Option<(Question, bool)> {
    match view.opcode(inst) {
        Opcode::CondFail | Opcode::SelectEnum => Some(Question::about(view, view.operand(inst, 0))),
        _ if view.edges(inst).is_empty() => None,
        _ => Question::asked_by(view, inst),
    }
}

/// The blocks that test a value that is also tested elsewhere, and their neighbors, if there are any.
fn blocks_around_repeats(view: View<'_>) -> Option<IdSet<BlockId>> {
    if view.outgoing(view.entry()).is_empty() {
        return None;
    }
    let tests_midway = view.may_hold(&[Opcode::CondFail, Opcode::SelectEnum]);
    let (mut tested, mut repeated) = (IdSet::default(), IdSet::default());
    let mut tests = Vec::with_capacity(view.block_capacity());
    for block in view.blocks() {
        for inst in view.insts_rev(block).take(if tests_midway { usize::MAX } else { 1 }) {
            let Some((Question { subject, .. }, _)) = question_of(view, inst) else { continue };
            if !tested.insert(subject) {
                repeated.insert(subject);
            }
            tests.push((block, subject));
        }
    }
    repeated.iter().next()?;
    // A branch on a `select_enum` may show the case of the enum.
    let is_select =
        |value| view.def_inst(value).is_some_and(|it| view.opcode(it) == Opcode::SelectEnum);
    tests.retain(|&(_, subject)| repeated.contains(subject) || is_select(subject));
    tests.dedup_by_key(|&mut (block, _)| block);
    let mut involved = IdSet::default();
    for (block, _) in tests {
        let neighbors = view.predecessors(block).chain(view.successors(block));
        neighbors.chain([block]).for_each(|block| _ = involved.insert(block));
    }
    Some(involved)
}

fn decide_one(editor: &mut Editor<'_>, inst: InstId, outcome: Outcome) -> Option<()> {
    match (editor.opcode(inst), outcome) {
        (Opcode::CondFail, _) if outcome == false.into() => editor.erase(inst),
        (Opcode::CondFail, _) => {
            let check = editor
                .get::<CondFail>(inst)
                .filter(|check| Bits::of(editor.view(), check.condition).is_none())?;
            let always = Bits::from(true).insert(&mut editor.before(inst), ir_core::Type::INT1);
            editor.set_operand(editor.operands(check.id).get(0)?, always);
        }
        (Opcode::SelectEnum, Outcome::Case(case)) => {
            let select = editor.get::<SelectEnum>(inst)?;
            choose(editor, inst, select.cases, &select.results, case)?;
        }
        _ => return decide(editor, inst, outcome),
    }
    editor.count("repeated tests");
    Some(())
}
