//! Which values stand for the same reference counts.

use std::cell::OnceCell;

use ir_core::types::{Fact, TypeKind};
use ir_core::{
    Analysis, BlockId, Changes, DeclKind, DeclTraits, Def, IdMap, InstId, Name, Opcode, OperandId,
    Type, ValueId, View, inst,
};

use crate::{Dominators, Origins, Through};

/// The RC root of each value: retaining or releasing a value does the same as to its root.
///
/// A copy or a borrow is a root of its own, since it has a lifetime of its own.
#[derive(Debug)]
pub struct RcIdentity(Origins);

impl RcIdentity {
    /// The root of `value`, which may be itself.
    #[inline]
    pub fn root(&self, value: ValueId) -> ValueId {
        self.0.root(value)
    }
}

impl Analysis for RcIdentity {
    const DEPENDS_ON: Changes = Changes::INSTRUCTIONS;

    fn compute(view: View<'_>) -> Self {
        let empty_enums = OnceCell::new();
        // Where an enum is known to have no payload, a new one without a payload stands for it.
        let passed = |input: OperandId| {
            let value = view.value(input);
            let is_empty =
                view.def_as::<inst::Enum>(value).is_some_and(|made| made.payload.is_none())
                    && !may_have_deinit(view, view.ty(value).ty());
            let known = || {
                empty_enums.get_or_init(|| enums_without_payload(view))
                    [view.block_of(view.user(input))]
            };
            is_empty.then(known).flatten().unwrap_or(value)
        };
        Self(Origins::by_steps_and_inputs(&view, |value| step(view, value), passed))
    }
}

/// For each block, the enum that the nearest `switch_enum` above it has found without a payload.
fn enums_without_payload(view: View<'_>) -> IdMap<BlockId, Option<ValueId>> {
    let found_on_entry = |block| {
        let edge = view.sole_incoming(block)?;
        let terminator = view.edge_terminator(edge);
        let switch = view.get::<inst::SwitchEnum>(terminator)?;
        let name =
            view.cx()[*view.cx()[switch.cases].get(view.edges(terminator).position_of(edge))?].name;
        let (types, ty) = (view.types(), view.ty(switch.value).ty());
        let is_declared =
            types.optional_payload(ty).is_some() || types.decl(ty)?.1.case_index(name).is_some();
        (is_declared && types.payload_type(ty, name).is_none() && !may_have_deinit(view, ty))
            .then_some(switch.value)
    };
    let (dominators, mut known) = (view.analysis::<Dominators>(), IdMap::default());
    for block in dominators.preorder() {
        known[block] = found_on_entry(block).or_else(|| known[dominators.idom(block)?]);
    }
    known
}

fn step(view: View<'_>, value: ValueId) -> Option<ValueId> {
    let inst = match view.def(value) {
        Def::Result(inst) => inst,
        Def::Argument(block) => view.edge_terminator(view.sole_incoming(block)?),
        Def::Undef | Def::Erased => return None,
    };
    let ty = |value| view.ty(value).ty();
    let without_deinit = |whole| !may_have_deinit(view, ty(whole));
    let source = || view.operand_values(inst).next();
    match view.opcode(inst) {
        Opcode::Struct | Opcode::Tuple => {
            let counted = view.operand_values(inst).filter(|&part| is_counted(view, ty(part)));
            only(counted).filter(|_| without_deinit(value))
        }
        Opcode::StructExtract | Opcode::TupleExtract => {
            source().filter(|&whole| is_only_counted_part(view, inst) && without_deinit(whole))
        }
        Opcode::Enum => source().filter(|_| without_deinit(value)),
        Opcode::UncheckedEnumData | Opcode::SwitchEnum => {
            source().filter(|&whole| without_deinit(whole))
        }
        Opcode::UnconditionalCheckedCast | Opcode::CheckedCastBr => {
            let is_failure = |source| ty(source) == ty(value) && is_counted(view, ty(value));
            source().filter(|&source| {
                is_failure(source) || is_native(view, ty(source)) && is_native(view, ty(value))
            })
        }
        Opcode::ConvertFunction => source(),
        _ => Through::CASTS.step(&view, value).filter(|&source| is_counted(view, ty(source))),
    }
}

/// Whether `ty` is a reference that a checked cast neither wraps nor unwraps.
fn is_native(view: View<'_>, ty: Type) -> bool {
    let types = view.types();
    // `AnyObject` may hold a wrapped value, and an error a bridged one.
    let excludes_wrappers = |&constraint: &Type| {
        types.decl(constraint).is_some_and(|(_, decl)| {
            decl.name != Name::ERROR
                && !decl.traits.intersects(DeclTraits::OBJC | DeclTraits::MARKER)
        })
    };
    match types.kind(ty) {
        TypeKind::Existential(constraints) => {
            types.properties(ty).loadable == Fact::Yes && constraints.iter().any(excludes_wrappers)
        }
        _ => {
            ty == Type::NATIVE_OBJECT
                || types.decl(ty).is_some_and(|(_, decl)| decl.kind == DeclKind::Class)
        }
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// Whether values of `ty` may hold references.
fn is_counted(view: View<'_>, ty: Type) -> bool {
    !view.types().is_trivial(ty)
}

/// Whether the extract `inst` gives all the references that its operand holds.
fn is_only_counted_part(view: View<'_>, inst: InstId) -> bool {
    let (types, whole) = (view.types(), view.ty(view.operand(inst, 0)).ty());
    if !is_counted(view, view.ty(view.result(inst)).ty()) {
        return false;
    }
    if let Some(extract) = view.get::<inst::StructExtract>(inst) {
        let name = view.cx()[extract.field].name;
        types.visible_layout(whole).is_some_and(|decl| {
            let mut others = decl.fields.iter().filter(|field| field.name != name);
            others.all(|field| {
                types.field_type(whole, field.name).is_some_and(|ty| types.is_trivial(ty))
            })
        })
    } else if let TypeKind::Tuple(elements) = types.kind(types.unwrapped(whole)) {
        only(elements.iter().filter(|element| is_counted(view, element.ty))).is_some()
    } else {
        false
    }
}

/// Whether destroying the aggregate `ty` may do more than destroy its parts.
fn may_have_deinit(view: View<'_>, ty: Type) -> bool {
    let types = view.types();
    match types.decl(ty) {
        Some((_, decl)) => decl.traits.contains(DeclTraits::DEINIT),
        None if matches!(types.kind(ty), TypeKind::Tuple(_)) => false,
        None => types.optional_payload(ty).is_none() && types.properties(ty).copyable != Fact::Yes,
    }
}
