//! What inlining and specialization need to know about the body that they copy.

use ir_core::inst::ValueMetatype;
use ir_core::types::{Contains, Fact, ParamKind, Substitution, TypeKind};
use ir_core::{
    Analysis, Changes, Editor, Effects, FunctionFlag, Imm, InstId, Opcode, SilType, Stage, Traits,
    Type, TypeList, Types, View, Written,
};

/// Facts about a function as the source of a copy.
pub(super) struct Template {
    /// How many instructions it has.
    pub size: usize,
    /// Roughly how much machine code they make.
    pub cost: usize,
    /// Whether its code means the same in another function.
    pub is_portable: bool,
    /// Whether it refers to itself.
    pub is_recursive: bool,
    /// Whether anything in it may notice that a deinitializer has run.
    pub has_barrier: bool,
    /// Whether it names the values that enclose a phi.
    pub has_borrowed_from: bool,
    /// How many `yield`s it has.
    pub yields: usize,
    /// The types of its values that depend on its generic parameters.
    generic_objects: Vec<SilType>,
    /// The generic types after the `for` of its `@substituted` types, and after its box layouts.
    pattern_arguments: Vec<Type>,
    /// The generic types whose values are asked for their dynamic type.
    inspected: Vec<Type>,
}

impl Analysis for Template {
    const DEPENDS_ON: Changes = Changes::INSTRUCTIONS;

    fn compute(view: View<'_>) -> Self {
        let cx = view.cx();
        let has = |ty: SilType, kind| cx.summary(ty.ty()).contains.intersects(kind);
        let count = |test: &dyn Fn(InstId) -> bool| view.all_insts().filter(|&it| test(it)).count();
        let count_of = |opcode| {
            if view.may_hold(&[opcode]) { count(&|it| view.opcode(it) == opcode) } else { 0 }
        };
        let uses_own_self = |imm: &Imm| match *imm {
            Imm::Type(ty) | Imm::Formal(ty) => has(ty.ty, Contains::DYNAMIC_SELF),
            Imm::Substitutions(list) => {
                cx[list].iter().any(|ty| has(ty.ty, Contains::DYNAMIC_SELF))
            }
            _ => false,
        };
        let is_bound = |inst| {
            view.opcode(inst) == Opcode::PrevDynamicFunctionRef
                || view.opcode(inst).is(Traits::RAW)
                || view.imms(inst).iter().any(uses_own_self)
        };
        let mut params = view.env().generics.into_iter().flat_map(|id| &cx[id].params);
        let is_portable = params.all(|param| param.kind == ParamKind::Type)
            && !view.has_opaque_values()
            && !view.is_lowered()
            && !view.module.is_set_aside(view.name())
            && view.incoming(view.entry()).next().is_none()
            && view.header().is_some_and(|it| !it.has(FunctionFlag::DynamicallyReplaceable))
            && (view.stage() != Stage::Raw || view.module.stage() == Stage::Raw)
            && count(&is_bound) == 0;
        let mut seen = hashbrown::HashSet::new();
        let types = view.all_values().map(|value| view.ty(value));
        let generic: Vec<SilType> =
            types.filter(|&ty| has(ty, Contains::PARAM) && seen.insert(ty)).collect();
        let own = view.env().generics.and(view.header()).map(|header| header.ty.ty);
        Self {
            pattern_arguments: parts(
                view.types(),
                generic.iter().copied().chain(own).map(SilType::ty),
            )
            .flat_map(pattern_arguments)
            .copied()
            .filter(|&ty| cx.summary(ty).contains.contains(Contains::PARAM))
            .collect(),
            inspected: view
                .collect::<ValueMetatype>()
                .into_iter()
                .map(|asked| view.ty(view.operand(asked.id, 0)))
                .filter_map(|ty| has(ty, Contains::PARAM).then_some(ty.ty()))
                .collect(),
            size: view.all_insts().count(),
            cost: view.all_insts().map(|inst| cost(view, inst)).sum(),
            is_portable,
            is_recursive: count(&|it| view.functions_named_by(it).any(|it| it == view.name())) > 0,
            has_barrier: view.all_insts().any(|inst| may_be_barrier(view, inst)),
            has_borrowed_from: count_of(Opcode::BorrowedFrom) > 0,
            yields: count_of(Opcode::Yield),
            generic_objects: generic.into_iter().filter(|ty| !ty.is_address()).collect(),
        }
    }
}

/// `roots` and the types inside them, each once.
fn parts(
    types: Types<'_>,
    roots: impl IntoIterator<Item = Type>,
) -> impl Iterator<Item = &TypeKind> {
    let (mut pending, mut seen) = (Vec::from_iter(roots), hashbrown::HashSet::new());
    std::iter::from_fn(move || {
        let kind = types.kind(std::iter::from_fn(|| pending.pop()).find(|&ty| seen.insert(ty))?);
        kind.for_each_child(|child| pending.push(child));
        Some(kind)
    })
}

fn pattern_arguments(kind: &TypeKind) -> &[Type] {
    match kind {
        TypeKind::Function(function) => function.pattern.as_ref().map_or(&[], |it| &it.args),
        TypeKind::Box(layout) => &layout.args,
        _ => &[],
    }
}

/// Swift 6.0 reads the arguments of a pattern as lowered types, so it rejects or changes these.
fn is_misread_in_pattern(kind: &TypeKind) -> bool {
    use TypeKind::{ExistentialMetatype, Function, Metatype};
    matches!(kind, Function(_) | Metatype { .. } | ExistentialMetatype { .. })
}

fn cost(view: View<'_>, inst: InstId) -> usize {
    // A call also moves its arguments into place, and makes the caller save registers.
    const CALL_COST: usize = 3;
    if view.opcode(inst).is(Traits::CALL) { CALL_COST } else { usize::from(!is_free(view, inst)) }
}

fn is_free(view: View<'_>, inst: InstId) -> bool {
    use Opcode as O;
    match view.opcode(inst) {
        O::BuiltinCall => false,
        O::BeginBorrow | O::MoveValue | O::AllocStack | O::DeallocStack | O::BeginAccess => true,
        O::EndBorrow | O::EndAccess | O::EndLifetime | O::ExtendLifetime | O::EndInitLetRef => true,
        _ => view.effects(inst).is_empty() && view.edges(inst).len() < 2,
    }
}

fn may_be_barrier(view: View<'_>, inst: InstId) -> bool {
    use Opcode as O;
    view.effects(inst).intersects(Effects::OBSERVE | Effects::RELEASE)
        || matches!(view.opcode(inst), O::PointerToAddress | O::GlobalAddr | O::UnmanagedToRef)
        || view.opcode(inst) == O::BuiltinCall
            && view.effects(inst).intersects(Effects::READ | Effects::WRITE)
        || view.operands(inst).any(|operand| {
            // An address that is passed in may come from a pointer or a global.
            let value = view.value(operand);
            view.ty(value).is_address() && view.is_parameter(value)
        })
}

impl Template {
    /// What `arguments` make of the generic parameters of `source`, if its ownership instructions
    /// stay right for the types that come of it, and Swift can read those types.
    pub fn substitution(
        &self,
        source: View<'_>,
        target: Types<'_>,
        arguments: TypeList,
    ) -> Option<Substitution> {
        let cx = source.cx();
        let Some(generics) = source.env().generics else { return Some(Substitution::default()) };
        let arguments: &[Written] = &cx[arguments];
        let substitution =
            Substitution::for_signature(&cx[generics], arguments.iter().map(|it| it.ty.ty()));
        let keeps_ownership = |&ty: &SilType| {
            let new = target.substitute(ty, &substitution).ty();
            let trivial = source.types().properties(ty.ty()).trivial;
            !cx.summary(new).contains.contains(Contains::UNKNOWN)
                && (!source.has_ownership()
                    || trivial != Fact::Unknown && target.properties(new).trivial == trivial)
        };
        let stays_readable = |&ty: &Type| {
            let new = target.substitute_formal(ty, &substitution);
            !parts(target, [new]).any(is_misread_in_pattern)
        };
        // Only generic code looks into a metatype or an `AnyObject` for the type that it holds.
        let keeps_dynamic_type = |&ty: &Type| {
            let new = target.substitute_formal(ty, &substitution);
            !matches!(
                target.kind(new),
                TypeKind::Existential(_)
                    | TypeKind::Metatype { .. }
                    | TypeKind::ExistentialMetatype { .. }
            )
        };
        (arguments.len() == cx[generics].params.len()
            && (source.stage() == Stage::Raw || self.pattern_arguments.iter().all(stays_readable))
            && self.inspected.iter().all(keeps_dynamic_type)
            && self.generic_objects.iter().all(keeps_ownership))
        .then_some(substitution)
    }
}

/// Removes what a substitution has made pointless, and Swift does not accept: `inst`, if it is a
/// cast of a type to itself.
pub(super) fn fold_identity_cast(editor: &mut Editor<'_>, inst: InstId) {
    if editor.opcode(inst) == Opcode::Upcast {
        let (value, result) = (editor.operand(inst, 0), editor.result(inst));
        if editor.ty(value) == editor.ty(result) {
            editor.replace_inst(inst, value);
        }
    }
}
