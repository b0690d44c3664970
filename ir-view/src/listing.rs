//! A function as rows of text in blocks, and the edges between them: what every format draws.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};
use ir_core::display::{OperandTypes, Printer};
use ir_core::{BlockId, Diagnostic, IdMap, InstId, Opcode, Severity, Site, ValueId, View};

pub struct Listing<'a> {
    pub view: View<'a>,
    pub rows: Vec<Row>,
    pub blocks: Vec<Block>,
    pub edges: Vec<Edge>,
    position_of_block: IdMap<BlockId, usize>,
    row_of_inst: IdMap<InstId, usize>,
}

pub struct Row {
    pub text: String,
    pub kind: RowKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RowKind {
    Label,
    Inst(InstId),
    /// What a finding says about the row above, which is where the fault is.
    Fault(Severity),
    /// What a finding says about the row above, to explain a fault elsewhere.
    Explanation,
}

pub struct Block {
    pub rows: Range<usize>,
    pub is_on_path: bool,
}

/// An edge between two blocks, by their positions.
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// When it is taken, or nothing.
    pub label: String,
    pub is_on_path: bool,
}

impl<'a> Listing<'a> {
    pub fn of(view: View<'a>, findings: &[Diagnostic]) -> Self {
        let mut notes = notes_by_place(view, findings);
        let paths = || findings.iter().map(|finding| &finding.path);
        let blocks_on_path: HashSet<_> = paths().flatten().collect();
        let edges_on_path: HashSet<_> = paths().flat_map(|path| path.windows(2)).collect();

        let (mut position_of_block, mut row_of_inst) = (IdMap::default(), IdMap::default());
        view.blocks().enumerate().for_each(|(position, id)| position_of_block[id] = position);
        let (mut rows, mut blocks, mut edges) = (Vec::new(), Vec::new(), Vec::new());
        for (from, block) in view.blocks().enumerate() {
            let start = rows.len();
            let text = print(view, |printer| printer.label(&view, block));
            rows.push(Row { text, kind: RowKind::Label });
            rows.extend(notes.remove(&Place::Label(block)).into_iter().flatten());
            for inst in view.insts(block) {
                row_of_inst[inst] = rows.len();
                let text = print(view, |printer| printer.bare_inst(&view, inst));
                let mut labels = edge_labels(view.opcode(inst), &text);
                edges.extend(view.edges(inst).map(|edge| Edge {
                    from,
                    to: position_of_block[view.target(edge)],
                    label: labels.next().unwrap_or_default().to_owned(),
                    is_on_path: edges_on_path.contains(&[block, view.target(edge)][..]),
                }));
                drop(labels);
                rows.push(Row { text, kind: RowKind::Inst(inst) });
                rows.extend(notes.remove(&Place::Inst(inst)).into_iter().flatten());
            }
            blocks.push(Block {
                rows: start..rows.len(),
                is_on_path: blocks_on_path.contains(&block),
            });
        }
        Self { view, rows, blocks, edges, position_of_block, row_of_inst }
    }

    pub fn name(&self) -> &'a str {
        &self.view.cx()[self.view.name()]
    }

    pub fn position_of(&self, block: BlockId) -> usize {
        self.position_of_block[block]
    }

    pub fn row_of(&self, site: impl Into<Site>) -> usize {
        match Place::of(self.view, site.into()) {
            Place::Label(block) => self.blocks[self.position_of(block)].rows.start,
            Place::Inst(inst) => self.row_of_inst[inst],
        }
    }

    /// The instructions in order, with their rows.
    pub fn insts(&self) -> impl Iterator<Item = (usize, InstId)> {
        self.rows.iter().enumerate().filter_map(|(row, it)| match it.kind {
            RowKind::Inst(inst) => Some((row, inst)),
            _ => None,
        })
    }
}

/// What has a row.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Label(BlockId),
    Inst(InstId),
}

impl Place {
    fn of(view: View<'_>, site: Site) -> Self {
        let of_value = |value: ValueId| match view.def_inst(value) {
            Some(inst) => Self::Inst(inst),
            None => Self::Label(view.def_block(value).unwrap_or(view.entry())),
        };
        match site {
            Site::Header => Self::Label(view.entry()),
            Site::Block(block) => Self::Label(block),
            Site::Inst(inst) => Self::Inst(inst),
            Site::Operand(operand) => Self::Inst(view.user(operand)),
            Site::Value(value) => of_value(value),
        }
    }
}

/// What `write` prints, without the types that the definitions of operands give already.
fn print(view: View<'_>, write: impl FnOnce(&mut Printer<'_>)) -> String {
    let mut printer = Printer::new(view.module, OperandTypes::Never, 0);
    write(&mut printer);
    let mut text = printer.into_string();
    text.truncate(text.trim_end().len());
    text
}

fn notes_by_place(view: View<'_>, findings: &[Diagnostic]) -> HashMap<Place, Vec<Row>> {
    let mut notes = HashMap::<_, Vec<_>>::new();
    for finding in findings {
        for (position, label) in finding.labels.iter().enumerate() {
            let row = match position {
                0 => Row { text: finding.message.clone(), kind: RowKind::Fault(finding.severity) },
                _ => Row { text: label.text.clone(), kind: RowKind::Explanation },
            };
            if let Some(site) = label.site.filter(|_| !row.text.is_empty()) {
                notes.entry(Place::of(view, site)).or_default().push(row);
            }
        }
    }
    notes
}

/// When each edge of the terminator `text` is taken.
fn edge_labels(opcode: Opcode, text: &str) -> Box<dyn Iterator<Item = &str> + '_> {
    let fixed = |labels: [&'static str; 2]| Box::new(labels.into_iter());
    match opcode {
        Opcode::CondBr => fixed(["true", "false"]),
        Opcode::TryApply => fixed(["normal", "error"]),
        Opcode::Yield => fixed(["resume", "unwind"]),
        Opcode::CheckedCastBr | Opcode::CheckedCastAddrBr => fixed(["success", "failure"]),
        Opcode::SwitchEnum | Opcode::SwitchEnumAddr | Opcode::SwitchValue => {
            let cases = text.split(", case ").skip(1).map(|case| {
                let name = case.split(['!', ':']).next().unwrap_or(case);
                name.rsplit('.').next().unwrap_or(name)
            });
            Box::new(cases.chain(["default"]))
        }
        _ => Box::new(std::iter::empty()),
    }
}
