//! Plants faults in a valid program, and holds the verifier to what the interpreter finds.

use fastrand::Rng;
use ir_core::inst::{Load, Store};
use ir_core::types::Convention;
use ir_core::{Editor, Flag, FunctionId, InstId, Opcode, ValueId, View};

use crate::judge::{read, require_clean, run};
use crate::{Judge, Violation};

/// How many places one seed picks.
const SAMPLE: usize = 2;

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plant {
    /// A value or a variable is never destroyed.
    DroppedDestroy,
    /// It is destroyed twice.
    DoubledDestroy,
    /// It is destroyed before its last use.
    EarlyDestroy,
    /// A value is used in place of its copy.
    DroppedCopy,
    /// A variable is taken from where it was copied.
    TakenLoad,
    /// A variable is assigned where it was initialized, or the other way round.
    SwappedStore,
}

/// Whether the verifier follows what `address` holds, which it cannot for the heap, for globals,
/// for captured variables and inside enums and existentials.
fn is_tracked(view: View<'_>, mut address: ValueId) -> bool {
    while let Some(inst) = view.def_inst(address) {
        match view.opcode(inst) {
            Opcode::StructElementAddr | Opcode::TupleElementAddr | Opcode::BeginAccess => {
                address = view.operand(inst, 0);
            }
            opcode => return opcode == Opcode::AllocStack && !is_captured(view, address),
        }
    }
    let count = view.args(view.entry()).len();
    let parameter = view.own_type().and_then(|own| own.argument(view.position(address), count));
    view.is_parameter(address)
        && !is_captured(view, address)
        && parameter.is_some_and(|parameter| parameter.convention != Convention::InoutAliasable)
}

fn is_captured(view: View<'_>, address: ValueId) -> bool {
    let mut pending: Vec<InstId> = view.users(address).collect();
    while let Some(user) = pending.pop() {
        match view.opcode(user) {
            Opcode::PartialApply => return true,
            Opcode::StructElementAddr | Opcode::TupleElementAddr => {
                pending.extend(view.users(view.result(user)));
            }
            _ => {}
        }
    }
    false
}

/// The nearest instruction before `inst` in its block that uses what `inst` uses.
fn previous_use(view: View<'_>, inst: InstId) -> Option<InstId> {
    let mut earlier = std::iter::successors(view.prev(inst), |&inst| view.prev(inst));
    earlier.find(|&other| view.operand_values(other).any(|value| value == view.operand(inst, 0)))
}

impl Plant {
    /// Every kind.
    pub const ALL: [Self; 6] = [
        Self::DroppedDestroy,
        Self::DoubledDestroy,
        Self::EarlyDestroy,
        Self::DroppedCopy,
        Self::TakenLoad,
        Self::SwappedStore,
    ];

    fn fits(self, view: View<'_>, inst: InstId) -> bool {
        let destroys = match view.opcode(inst) {
            Opcode::DestroyAddr => is_tracked(view, view.operand(inst, 0)),
            opcode => opcode == Opcode::DestroyValue,
        };
        match self {
            Self::DroppedDestroy | Self::DoubledDestroy => destroys,
            Self::EarlyDestroy => destroys && previous_use(view, inst).is_some(),
            Self::DroppedCopy => view.opcode(inst) == Opcode::CopyValue,
            Self::TakenLoad => (view.get::<Load>(inst))
                .is_some_and(|load| load.flags.has(Flag::Copy) && is_tracked(view, load.address)),
            Self::SwappedStore => view.get::<Store>(inst).is_some_and(|store| {
                !store.flags.has(Flag::Trivial) && is_tracked(view, store.destination)
            }),
        }
    }

    fn apply(self, editor: &mut Editor<'_>, inst: InstId) {
        match self {
            Self::DroppedDestroy => editor.erase(inst),
            Self::DoubledDestroy => {
                let spec = editor.spec(inst);
                editor.after(inst).insert(&spec);
            }
            Self::EarlyDestroy => {
                editor.move_before(inst, previous_use(editor.view(), inst).unwrap_or(inst));
            }
            Self::DroppedCopy => editor.replace_inst(inst, editor.operand(inst, 0)),
            Self::TakenLoad => editor.set_flags(inst, Flag::Take.into()),
            Self::SwappedStore => {
                let initializes = editor.flags(inst).has(Flag::Init);
                editor.set_flags(inst, if initializes { Flag::Assign } else { Flag::Init }.into());
            }
        }
    }
}

impl Judge {
    /// Checks [`crate::Property::Planted`], and says how many faults the interpreter has hit.
    pub fn planted(&self, text: &str, plant: Plant, seed: Option<u64>) -> Result<u32, Violation> {
        let original = read(text)?;
        require_clean(&run(&original))?;
        let mut sites: Vec<(FunctionId, InstId)> = Vec::new();
        for (id, view) in original.bodies() {
            sites.extend(view.all_insts().filter(|&i| plant.fits(view, i)).map(|inst| (id, inst)));
        }
        if let Some(seed) = seed {
            sites = Rng::with_seed(seed).choose_multiple(sites, SAMPLE);
        }
        let mut hits = 0;
        for (id, inst) in sites {
            let mut module = read(text)?;
            module.edit(id, |editor| plant.apply(editor, inst));
            let execution = run(&module);
            // A program that traps never gets to free its objects, and need not.
            let Err(symptom) = require_clean(&execution) else { continue };
            hits += 1;
            if self.findings(&module)?.iter().all(|finding| !finding.is_error()) {
                let view = original.body(id).expect("the site is in a body");
                let place = format!("`{}` in @{}", view.inst_text(inst), &view.cx()[view.name()]);
                let detail = format!("planted at {place}\n{}", symptom.detail);
                return Err(Violation::new(format!("the verifier misses a {plant:?}"), detail));
            }
        }
        Ok(hits)
    }
}
