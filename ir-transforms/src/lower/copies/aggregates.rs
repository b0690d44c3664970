//! Spells the moves of large aggregates as `memmove` and `memset`.
//!
//! The length is a `sizeof`, since only a back end knows the layout. A value that is stored far
//! from its load, or after its source may have changed, waits in a stack slot of its own.

use hashbrown::HashMap;
use ir_analysis::Aliasing;
use ir_core::inst::{BuiltinCall, Store};
use ir_core::types::{BuiltinType, Contains, MetatypeRepr, TypeKind};
use ir_core::{
    Builtin, BuiltinName, Editor, Flag, InstId, Opcode, SilType, Type, Types, ValueId, View,
};

use super::LARGE;
use super::loops::Emitter;
use crate::lower::Frame;
use crate::tools::dead::{erase_with_users, real_uses};
use crate::tools::integer::Bits;
use crate::tools::types::is_loadable;

/// How far below its load a store may copy straight from the source.
const MAX_DISTANCE: usize = 64;

/// Memory that is copied, or filled with zeros, before the instruction `at`.
struct Move {
    at: InstId,
    from: Option<ValueId>,
    to: ValueId,
    may_overlap: bool,
}

pub(super) fn rewrite_as_builtins(editor: &mut Editor<'_>) {
    let view = editor.view();
    let mut verdicts = HashMap::new();
    let candidates = view.all_insts().filter(|&inst| {
        moved_type(view, inst)
            .is_some_and(|ty| *verdicts.entry(ty).or_insert_with(|| is_large(view.types(), ty)))
    });
    let candidates: Vec<InstId> = candidates.collect();
    let Some(mut frame) = (!candidates.is_empty()).then(|| Frame::of(editor)).flatten() else {
        return;
    };
    let aliasing = Aliasing::of(editor.view());
    let (mut moves, mut replaced) = (Vec::new(), Vec::new());
    for inst in candidates {
        let view = editor.view();
        let direct = |at, from: Option<ValueId>, to| {
            let may_overlap = from.is_some_and(|from| aliasing.may_alias(view, from, to));
            Move { at, from, to, may_overlap }
        };
        if view.opcode(inst) == Opcode::CopyAddr {
            moves.push(direct(inst, Some(view.operand(inst, 0)), view.operand(inst, 1)));
            replaced.push(inst);
            continue;
        }
        let Some(stores) = only_stores(view, view.result(inst)) else { continue };
        let from = (view.opcode(inst) == Opcode::Load).then(|| view.operand(inst, 0));
        if from.is_none_or(|from| stays_until(view, &aliasing, inst, from, &stores)) {
            moves.extend(stores.iter().map(|store| direct(store.id, from, store.destination)));
        } else {
            let ty = view.ty(view.result(inst)).ty();
            let slot = frame.add_slot(editor, ty);
            moves.push(Move { at: inst, from, to: slot, may_overlap: false });
            let from_slot = |it: &Store| Move {
                at: it.id,
                from: Some(slot),
                to: it.destination,
                may_overlap: false,
            };
            moves.extend(stores.iter().map(from_slot));
        }
        replaced.push(inst);
    }
    moves.into_iter().for_each(|it| it.emit(editor));
    replaced.into_iter().for_each(|inst| erase_with_users(editor, inst));
}

/// The type of which `inst` reads or makes nothing but the bytes.
fn moved_type(view: View<'_>, inst: InstId) -> Option<Type> {
    let flags = view.flags(inst);
    let (value, is_bitwise) = match view.opcode(inst) {
        Opcode::Load if !flags.has(Flag::Volatile) => (view.result(inst), true),
        Opcode::CopyAddr => (view.operand(inst, 0), flags.has(Flag::Take) && flags.has(Flag::Init)),
        Opcode::BuiltinCall if view.operands(inst).is_empty() => {
            let builtin = view.get::<BuiltinCall>(inst)?.name.builtin;
            (view.result(inst), (builtin? == Builtin::ZeroInitializer).then_some(true)?)
        }
        _ => return None,
    };
    let (ty, types) = (view.ty(value).ty(), view.types());
    // With ownership, references may not travel as bytes.
    let is_plain = is_bitwise && !view.has_ownership() || types.is_trivial(ty);
    (is_plain && is_loadable(types, ty)).then_some(ty)
}

/// The stores of `value`, if it has some and no other use.
fn only_stores(view: View<'_>, value: ValueId) -> Option<Vec<Store>> {
    let is_plain = |store: &Store| store.flags.iter().all(|flag| flag == Flag::Trivial);
    let stores = real_uses(view, value).map(|it| view.get(view.user(it)).filter(is_plain));
    stores.collect::<Option<Vec<_>>>().filter(|stores| !stores.is_empty())
}

/// Whether the memory at `source` is as `load` has found it at each of `stores`.
fn stays_until(
    view: View<'_>,
    aliasing: &Aliasing,
    load: InstId,
    source: ValueId,
    stores: &[Store],
) -> bool {
    let mut waiting = stores.len();
    for inst in std::iter::successors(view.next(load), |&it| view.next(it)).take(MAX_DISTANCE) {
        let is_ours = view.get::<Store>(inst).is_some_and(|it| it.source == view.result(load));
        waiting -= usize::from(is_ours);
        if waiting == 0 || aliasing.may_write(view, inst, source) {
            break;
        }
    }
    waiting == 0
}

/// Whether `ty` certainly takes [`LARGE`] bytes, and can be named in a `sizeof`.
fn is_large(types: Types<'_>, ty: Type) -> bool {
    let mut fuel = 1024;
    let has_plain_names =
        (types.cx().summary(ty).contains - Contains::NAME - Contains::PARAM).is_empty();
    has_plain_names && least_size(types, ty, &mut fuel) >= LARGE && is_formal(types, ty)
}

/// A lower bound of the size of `ty`. The `fuel` bounds the depth too.
fn least_size(types: Types<'_>, ty: Type, fuel: &mut u32) -> u64 {
    let Some(left) = fuel.checked_sub(1) else { return 0 };
    *fuel = left;
    let mut size_of = |part| least_size(types, part, fuel);
    match *types.kind(ty) {
        TypeKind::Builtin(BuiltinType::Int(bits) | BuiltinType::Float(bits)) => {
            bits.div_ceil(8).into()
        }
        TypeKind::Builtin(BuiltinType::Vector(lanes, lane)) => {
            size_of(lane).saturating_mul(lanes.into())
        }
        TypeKind::Builtin(_) | TypeKind::Box(_) | TypeKind::Function(_) => 8,
        _ if let Some(payload) = types.optional_payload(ty) => size_of(payload),
        _ if let Some(decl) = types.visible_layout(ty).filter(|it| !it.cases.is_empty()) => {
            let payloads = decl.cases.iter().filter_map(|case| types.payload_type(ty, case.name));
            payloads.map(size_of).max().unwrap_or(0)
        }
        _ if types.decl(ty).is_some_and(|(_, decl)| decl.kind == ir_core::DeclKind::Class) => 8,
        _ => {
            types.element_types(ty).into_iter().flatten().map(size_of).fold(0, u64::saturating_add)
        }
    }
}

/// Whether the lowered type `ty` is spelled as a formal one too.
fn is_formal(types: Types<'_>, ty: Type) -> bool {
    match types.kind(ty) {
        TypeKind::Tuple(elements) => elements.iter().all(|element| is_formal(types, element.ty)),
        TypeKind::Nominal { .. } => {
            types.optional_payload(ty).is_none_or(|it| is_formal(types, it))
        }
        kind => matches!(kind, TypeKind::Builtin(_) | TypeKind::Existential(_)),
    }
}

impl Move {
    fn emit(self, editor: &mut Editor<'_>) {
        let (cx, ty) = (&editor.module().cx, editor.ty(self.to).ty());
        let mut out = Emitter::before(editor, self.at);
        let mut cursor = out.cursor();
        let metatype = cx.ty(TypeKind::Metatype { instance: ty, repr: Some(MetatypeRepr::Thick) });
        let metatype = cursor.metatype(SilType::object(metatype));
        let (name, measured) = (BuiltinName::new("sizeof", cx), cx.type_list(&[ty.into()]));
        let length = cursor.builtin(&[metatype][..], name, measured, SilType::object(Type::WORD));
        let pointer = SilType::object(Type::RAW_POINTER);
        let to = cursor.address_to_pointer(self.to, pointer);
        let (name, source) = match self.from.map(|from| cursor.address_to_pointer(from, pointer)) {
            Some(from) if self.may_overlap => ("int_memmove_RawPointer_RawPointer_Word", from),
            Some(from) => ("int_memcpy_RawPointer_RawPointer_Word", from),
            None => ("int_memset_RawPointer_Word", Bits::new(0, 8).insert(&mut cursor, Type::INT8)),
        };
        let volatile = Bits::from(false).insert(&mut cursor, Type::INT1);
        out.builtin(name, &[to, source, length, volatile], Type::UNIT);
    }
}
