//! Which lazy initializers a program cannot tell from constants.

use ir_analysis::{Loops, SideEffects};
use ir_core::inst::{FunctionRef, GlobalAddr};
use ir_core::{
    Builtin, Changes, Effects, FunctionFlag, FunctionId, IdSet, Imm, InstId, MemoryUse, Module,
    ModuleAnalysis, Name, Opcode, ValueId, View,
};

/// The addressors whose initializer writes nothing but its own global, reads no mutable memory,
/// cannot trap and returns. Such a one may run earlier than it did, or when it did not.
pub(super) struct HarmlessAddressors(IdSet<FunctionId>);

impl HarmlessAddressors {
    pub fn contains(&self, addressor: FunctionId) -> bool {
        self.0.contains(addressor)
    }
}

impl ModuleAnalysis for HarmlessAddressors {
    const DEPENDS_ON: Changes = Changes::all();

    fn compute(module: &Module) -> Self {
        let mut harmless = IdSet::default();
        for (id, addressor) in
            module.bodies().filter(|&(id, _)| module.header(id).has(FunctionFlag::GlobalInit))
        {
            let is_harmless = |inst| match once_initializer(addressor, inst) {
                Some(initializer) => module.body(initializer).is_some_and(only_initializes),
                None => addressor.effects(inst).is_empty(),
            };
            if addressor.outgoing(addressor.entry()).is_empty()
                && returns(addressor)
                && addressor.all_insts().all(is_harmless)
            {
                harmless.insert(id);
            }
        }
        Self(harmless)
    }
}

/// The function that `callee` refers to, unless it may be replaced at run time.
pub(super) fn direct_callee(view: View<'_>, callee: ValueId) -> Option<FunctionId> {
    let id = view.module.find_function(view.def_as::<FunctionRef>(callee)?.function)?;
    (!view.module.header(id).has(FunctionFlag::DynamicallyReplaceable)).then_some(id)
}

/// The initializer that `inst` runs, if it is a `builtin "once"`.
pub(super) fn once_initializer(view: View<'_>, inst: InstId) -> Option<FunctionId> {
    let [Imm::Builtin(name), ..] = *view.imms(inst) else { return None };
    let function = view.operands(inst).get(1).filter(|_| name.builtin == Some(Builtin::Once))?;
    direct_callee(view, view.value(function))
}

fn returns(view: View<'_>) -> bool {
    view.analysis::<Loops>().is_empty()
        && view.all_insts().all(|inst| view.opcode(inst) != Opcode::Unreachable)
}

fn only_initializes(view: View<'_>) -> bool {
    let own: Vec<Name> =
        view.collect::<ir_core::inst::AllocGlobal>().iter().map(|alloc| alloc.global).collect();
    let unnoticed = Effects::ALLOCATE | Effects::RETAIN;
    let is_harmless = |inst| match view.opcode(inst) {
        Opcode::AllocGlobal | Opcode::DeallocStack => true,
        Opcode::Store => {
            let destination = view
                .operands(inst)
                .get(1)
                .filter(|&operand| view.memory_use(operand) == MemoryUse::Init);
            destination.is_some_and(|operand| {
                global_of(view, view.value(operand)).is_some_and(|global| own.contains(&global))
            })
        }
        Opcode::Apply => direct_callee(view, view.operand(inst, 0)).is_some_and(|callee| {
            let effects = view.module.analysis::<SideEffects>();
            effects.of(view.module, callee).is_some_and(|effects| {
                unnoticed.contains(effects.visible()) && !effects.may_diverge
            })
        }),
        _ => unnoticed.contains(view.effects(inst)),
    };
    own.len() == 1 && returns(view) && view.all_insts().all(is_harmless)
}

/// The global that `address` is, or is a field of.
fn global_of(view: View<'_>, address: ValueId) -> Option<Name> {
    let is_field = |&def: &InstId| {
        matches!(view.opcode(def), Opcode::StructElementAddr | Opcode::TupleElementAddr)
    };
    let parents = std::iter::successors(Some(address), |&field| {
        view.def_inst(field).filter(is_field).map(|def| view.operand(def, 0))
    });
    Some(view.def_as::<GlobalAddr>(parents.take(ir_core::types::MAX_TYPE_DEPTH).last()?)?.global)
}
