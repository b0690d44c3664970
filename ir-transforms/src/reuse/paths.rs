//! The steps from a value to the immutable data that it holds.

use ir_core::inst::SwitchEnum;
use ir_core::types::TypeKind;
use ir_core::{
    Cursor, Flag, Flags, Inst, InstId, Member, Name, Type, Types, ValueId, View, Written,
};

use crate::tools::known::member_at;
use crate::tools::parts::{self, Part};

/// How many steps below a value its parts are followed.
pub(super) const MAX_DEPTH: usize = 24;

/// One step from a value to a part that cannot change while the value lives.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// An element of a struct or tuple.
    Element(Part),
    /// The payload of an enum, which is there only in one case.
    Payload(Member),
    /// What the box of an indirect case holds.
    Contents,
    /// A `let` property of an object, and the flags of its `ref_element_addr`.
    Property(Member, Flags),
}

impl Step {
    /// Whether both lead to the same part, however they spell its name.
    pub fn equals(self, other: Self, types: Types<'_>) -> bool {
        let name = |member: Member| types.cx()[member].name;
        match (self, other) {
            (Self::Element(Part::Field(a)), Self::Element(Part::Field(b)))
            | (Self::Payload(a), Self::Payload(b))
            | (Self::Property(a, _), Self::Property(b, _)) => name(a) == name(b),
            (Self::Element(a), Self::Element(b)) => a == b,
            (Self::Contents, Self::Contents) => true,
            _ => false,
        }
    }

    /// Whether it leads from a reference into the memory of a cell.
    pub fn enters_cell(self) -> bool {
        matches!(self, Self::Contents | Self::Property(..))
    }

    /// Takes the step to a part of the type `ty`. That gives an address if the step enters a cell
    /// or starts from an address, and else a value with the ownership of `whole`.
    pub fn take(self, cursor: &mut Cursor<'_, '_>, whole: ValueId, ty: Written) -> ValueId {
        let is_address = cursor.function().ty(whole).is_address();
        let category =
            if is_address || self.enters_cell() { ty.ty.to_address() } else { ty.ty.to_object() };
        cursor.typed([ty.replaced(category)]);
        match self {
            Self::Element(part) if is_address => part.address(cursor, whole),
            Self::Element(part) => part.extract(cursor, whole),
            Self::Payload(case) => cursor.unchecked_enum_data(whole, case),
            Self::Contents => cursor.project_box(whole, 0u32),
            Self::Property(field, flags) => cursor.flags(flags).ref_element_addr(whole, field),
        }
    }
}

/// The value or address that `value` comes from, and the step between them. There is no step if
/// both stand for the same data, as a copy, a borrow or a load does.
pub(super) fn origin(view: View<'_>, value: ValueId) -> Option<(ValueId, Option<Step>)> {
    let Some(inst) = view.def_inst(value) else { return switched(view, value) };
    let (whole, flags) = (view.operand_values(inst).next()?, view.flags(inst));
    let is_plain = |allowed: &[Flag]| flags.iter().all(|flag| allowed.contains(&flag));
    let step = match view.decode(inst)? {
        Inst::CopyValue(_) | Inst::BorrowedFrom(_) => None,
        Inst::MoveValue(_) | Inst::BeginBorrow(_) if is_plain(&[Flag::Lexical, Flag::VarDecl]) => {
            None
        }
        Inst::Load(_) | Inst::LoadBorrow(_) if is_plain(&[Flag::Copy, Flag::Trivial]) => None,
        Inst::BeginAccess(_) if is_plain(&[Flag::Read, Flag::Static, Flag::NoNestedConflict]) => {
            None
        }
        Inst::StructExtract(it) => Some(Step::Element(Part::Field(it.field))),
        Inst::StructElementAddr(it) => Some(Step::Element(Part::Field(it.field))),
        Inst::TupleExtract(it) => Some(Step::Element(Part::Element(it.index))),
        Inst::TupleElementAddr(it) => Some(Step::Element(Part::Element(it.index))),
        Inst::DestructureTuple(_) => {
            Some(Step::Element(Part::Element(view.position(value) as u32)))
        }
        Inst::DestructureStruct(_) => Some(Step::Element(
            *elements(view.types(), view.ty(whole).ty())?.get(view.position(value))?,
        )),
        Inst::UncheckedEnumData(it) => Some(Step::Payload(it.case)),
        Inst::ProjectBox(_) if is_indirect_payload(view, whole) => Some(Step::Contents),
        Inst::RefElementAddr(it) => {
            let (_, class) = view.types().decl(view.ty(whole).ty())?;
            let field = class.fields[class.field_index(view.cx()[it.field].name)?];
            Some((!field.mutable).then_some(Step::Property(it.field, flags))?)
        }
        _ => return None,
    };
    Some((whole, step))
}

fn switched(view: View<'_>, argument: ValueId) -> Option<(ValueId, Option<Step>)> {
    let edge = view.producing_edge(argument)?;
    let last = view.edge_terminator(edge);
    if view.ty(argument) == view.ty(view.operand_values(last).next()?) {
        return (view.opcode(last) == ir_core::Opcode::SwitchEnum)
            .then(|| (view.operand(last, 0), None));
    }
    let switch = view.get::<SwitchEnum>(last)?;
    let case = member_at(view, switch.value, switch.cases, view.edges(last).position_of(edge))?;
    Some((switch.value, Some(Step::Payload(case))))
}

/// Whether the box `cell` comes out of an indirect case. Any other box may be written to.
pub(super) fn is_indirect_payload(view: View<'_>, mut cell: ValueId) -> bool {
    for _ in 0..MAX_DEPTH {
        match origin(view, cell) {
            Some((same, None)) => cell = same,
            Some((whole, Some(Step::Payload(case)))) => {
                return is_indirect(view.types(), view.ty(whole).ty(), view.cx()[case].name);
            }
            _ => break,
        }
    }
    false
}

pub(super) fn is_indirect(types: Types<'_>, ty: Type, case: Name) -> bool {
    types.decl(ty).and_then(|(_, decl)| Some(decl.cases[decl.case_index(case)?].indirect))
        == Some(true)
}

pub(super) fn is_box(types: Types<'_>, ty: Type) -> bool {
    matches!(types.kind(ty), TypeKind::Box(_))
}

/// The steps to the elements of a tuple, or of a struct that is nothing but its fields.
pub(super) fn elements(types: Types<'_>, ty: Type) -> Option<Vec<Part>> {
    parts::elements(types, ty).and_then(|_| parts::all(types, ty))
}

/// The type of the cell that `inst` makes, if any other of that type could take its place.
pub(super) fn allocated_cell(view: View<'_>, inst: InstId) -> Option<Type> {
    let is_plain = match view.opcode(inst) {
        ir_core::Opcode::AllocBox => view.imms(inst).last() == Some(&ir_core::Imm::Absent),
        ir_core::Opcode::AllocRef => view.operands(inst).is_empty(),
        _ => false,
    };
    (is_plain && view.flags(inst).is_empty()).then(|| view.ty(view.result(inst)).ty())
}
