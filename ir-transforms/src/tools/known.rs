//! What the definition of a value says about it.

use hashbrown::HashSet;
use ir_analysis::lifetime::{borrow_introducers_within, opens_scope};
use ir_core::inst::{Enum, Quoting, StructExtract, TupleExtract};
use ir_core::{CaseList, Member, MemberRef, Name, Opcode, Ownership, ValueId, View};
use smallvec::SmallVec;

/// How many instructions are looked through, so that a long chain costs no more than a short one.
const MAX_STEPS: usize = 16;
/// How many values may lie between a guaranteed one and the scopes that it lies in.
const MAX_FORWARDED: usize = 64;

/// The value that `value` is a copy, borrow or move of, or else `value`.
pub fn original(view: View<'_>, mut value: ValueId) -> ValueId {
    for _ in 0..MAX_STEPS {
        match view.def_inst(value) {
            Some(def)
                if matches!(
                    view.opcode(def),
                    Opcode::CopyValue | Opcode::BeginBorrow | Opcode::MoveValue
                ) =>
            {
                value = view.operand(def, 0)
            }
            _ => break,
        }
    }
    value
}

/// The values whose scopes the guaranteed `value` lies in, unless the way to them is very long.
pub fn introducers(view: View<'_>, value: ValueId) -> Option<SmallVec<[ValueId; 2]>> {
    borrow_introducers_within(view, value, MAX_FORWARDED, |_| false)
}

/// The values that have been shown to rest on guaranteed parameters alone, and so to last until
/// the function returns. Along a chain of them, each search ends where an earlier one began.
#[derive(Default)]
pub struct Lasting(HashSet<ValueId>);

impl Lasting {
    /// Whether `value` is such a one.
    pub fn includes(&mut self, view: View<'_>, value: ValueId) -> bool {
        let is_known = |value| view.is_parameter(value) || self.0.contains(&value);
        let found = borrow_introducers_within(view, value, MAX_FORWARDED, is_known);
        let lasts = found.is_some_and(|all| !all.is_empty() && all.into_iter().all(is_known));
        if lasts && !view.is_parameter(value) {
            self.0.insert(view.underlying_phi(value));
        }
        lasts
    }
}

/// The name of the case that the enum `value` was made with.
pub fn enum_case(view: View<'_>, value: ValueId) -> Option<Name> {
    Some(view.cx()[view.def_as::<Enum>(original(view, value))?.case].name)
}

/// For a `struct_extract` or `tuple_extract`, the aggregate and the position of the element.
pub fn extracted_from(view: View<'_>, value: ValueId) -> Option<(ValueId, usize)> {
    if let Some(extract) = view.def_as::<TupleExtract>(value) {
        return Some((extract.tuple, extract.index as usize));
    }
    let extract = view.def_as::<StructExtract>(value)?;
    let layout = view.types().visible_layout(view.ty(extract.value).ty())?;
    Some((extract.value, layout.field_index(view.cx()[extract.field].name)?))
}

/// The element at `position` that the struct or tuple `aggregate` was made of.
pub fn element(view: View<'_>, aggregate: ValueId, position: usize) -> Option<ValueId> {
    let made = view
        .def_inst(aggregate)
        .filter(|&def| matches!(view.opcode(def), Opcode::Struct | Opcode::Tuple))?;
    Some(view.value(view.operands(made).get(position)?))
}

/// Where a switch or select lists `case`. The default comes after all that are listed.
pub fn case_position(view: View<'_>, cases: CaseList, case: Name) -> usize {
    let (cx, cases) = (view.cx(), &view.cx()[cases]);
    cases.iter().position(|&listed| cx[listed].name == case).unwrap_or(cases.len())
}

/// The case at `position` of a switch or select on `value`. A default may stand for just one.
pub fn member_at(
    view: View<'_>,
    value: ValueId,
    cases: CaseList,
    position: usize,
) -> Option<Member> {
    let (cx, listed) = (view.cx(), &view.cx()[cases]);
    listed.get(position).copied().or_else(|| {
        let all = &view.types().visible_layout(view.ty(value).ty())?.cases;
        let names: HashSet<Name> = (all.len() == listed.len() + 1)
            .then(|| listed.iter().map(|&case| cx[case].name).collect())?;
        let name = all.iter().map(|case| case.name).find(|name| !names.contains(name))?;
        Some(cx.member(MemberRef { name, quoting: Quoting::None, ..cx[*listed.first()?] }))
    })
}

/// The aggregate that `part` is extracted or destructured from, and its position there.
pub fn part_of(view: View<'_>, part: ValueId) -> Option<(ValueId, usize)> {
    let def = view.def_inst(part)?;
    match view.opcode(def) {
        Opcode::DestructureStruct | Opcode::DestructureTuple => {
            Some((view.operand(def, 0), view.position(part)))
        }
        _ => extracted_from(view, part),
    }
}

/// Whether `value` lies inside a borrow scope and is passed to a phi. The value that opens the
/// scope cannot take its place, since the branch would then end the scope.
pub fn is_forwarded_to_phi(view: View<'_>, value: ValueId) -> bool {
    view.ownership(value) == Ownership::Guaranteed
        && !opens_scope(view, value)
        && view.users(value).any(|user| view.opcode(user) == Opcode::Br)
}
