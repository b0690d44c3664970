//! A callee whose effects are declared needs only those parts of an argument that it reads.

use ir_core::inst::FunctionRef;
use ir_core::{FunctionFlag, OperandId, Traits, View};

use super::places::{PlaceId, Places};

/// The parts of `place` that a call reads through `operand`, if its callee's header tells.
pub(super) fn parts_read(
    view: View<'_>,
    operand: OperandId,
    places: &Places,
    place: PlaceId,
) -> Option<Vec<PlaceId>> {
    let call = Some(view.user(operand)).filter(|&call| view.opcode(call).is(Traits::CALL))?;
    let callee = view.def_as::<FunctionRef>(view.operand(call, 0))?;
    let header = view.module.header(view.module.find_function(callee.function)?);
    if header.effects.is_empty() && !header.has(FunctionFlag::ReadNone) {
        return None;
    }
    let ty = view.callee_type(call)?;
    let from_the_end = view.operands(call).len() - view.operand_position(operand)?;
    let argument = (ty.indirect_results().count() + ty.params.len()).checked_sub(from_the_end)?;
    let lists = header.effects.iter().filter(|list| list.argument == Some(argument as u32));
    let paths = lists
        .flat_map(|list| &list.effects)
        .filter_map(|&effect| view.cx()[effect].strip_prefix("read"));
    let place = places.seen_as(place, view.ty(view.value(operand)).ty()).unwrap_or(place);
    Some(paths.filter_map(|path| follow(places, place, path.trim())).collect())
}

/// The place that a path such as `s1.0.v**` starts with. A field that has no place of its own yet
/// cannot be told from its neighbours, so nothing is demanded of it.
fn follow(places: &Places, mut place: PlaceId, path: &str) -> Option<PlaceId> {
    for component in path.split('.') {
        match component.trim_start_matches('s').parse() {
            Ok(index) if places.is_split(place) => place = places.child(place, index)?,
            _ => break,
        }
    }
    Some(place)
}
