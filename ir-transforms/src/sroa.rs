//! Splits a stack slot of a struct or tuple into one slot for each element.
//!
//! ```text
//! %s = alloc_stack $(A, B)             %a = alloc_stack $A
//! store %v to [init] %s           =>   %b = alloc_stack $B
//! %e = tuple_element_addr %s, 1        (%x, %y) = destructure_tuple %v
//!                                      store %x to [init] %a
//!                                      store %y to [init] %b
//! ```
//!
//! Nothing can tell that the elements are apart, as long as the whole is only loaded, stored,
//! destroyed and projected. `mem2reg` can then promote each element that does not escape.

use ir_core::inst::AllocStack;
use ir_core::{
    Editor, Effects, Flag, FunctionPass, InstId, Opcode, SilType, Traits, Type, ValueId, ValueList,
    View,
};

use crate::tools::memory::{self, Loading, Storing, is_reborrowed, lower_copy_addr};
use crate::tools::parts::{Part, aggregate, elements, siblings, take_apart};
use crate::tools::types::is_loadable;
use crate::tools::variables::{for_part, variable_of};

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("sroa", "Splits stack slots of structs and tuples into their elements", run)
        .keeps_behavior();

/// How many times larger the code for one slot may get, through all its levels.
const MAX_GROWTH: usize = 64;

fn run(editor: &mut Editor<'_>) {
    for alloc in editor.collect::<AllocStack>() {
        let (mut pending, mut budget) = (vec![alloc.id], None);
        while let Some(alloc) = pending.pop() {
            let Some(split) = Split::plan(editor.view(), alloc) else { continue };
            let budget =
                budget.get_or_insert(MAX_GROWTH * (split.users.len() + split.markers.len()));
            if let Some(rest) = budget.checked_sub(split.cost(editor.view())) {
                *budget = rest;
                pending.extend(split.apply(editor));
                editor.count("slots");
            }
        }
    }
}

struct Split {
    alloc: InstId,
    parts: Vec<Part>,
    types: Vec<Type>,
    users: Vec<InstId>,
    /// The `begin_access` and `end_access` of the whole.
    markers: Vec<InstId>,
}

impl Split {
    fn plan(view: View<'_>, alloc: InstId) -> Option<Self> {
        let (types, slot) = (view.types(), view.result(alloc));
        let whole = view.ty(slot).ty();
        let (mut users, mut markers, mut sample) = (Vec::new(), Vec::new(), None);
        let (mut addresses, mut moves_whole) = (vec![slot], false);
        while let Some(address) = addresses.pop() {
            for user in view.users(address) {
                match view.opcode(user) {
                    Opcode::BeginAccess if !view.effects(user).contains(Effects::TRAP) => {
                        addresses.push(view.result(user));
                        markers.push(user);
                        continue;
                    }
                    Opcode::EndAccess => {
                        markers.push(user);
                        continue;
                    }
                    Opcode::StructElementAddr | Opcode::TupleElementAddr => {
                        let part = Part::projected_by(view, user)?;
                        part.position(types, whole).filter(|_| stays_inside(view, user))?;
                        sample = Some(part);
                    }
                    Opcode::LoadBorrow if is_reborrowed(view, view.result(user)) => return None,
                    Opcode::Load | Opcode::LoadBorrow | Opcode::Store | Opcode::CopyAddr => {
                        moves_whole = true;
                    }
                    Opcode::DestroyAddr | Opcode::DeallocStack => {}
                    opcode if opcode.is(Traits::DEBUG) => {}
                    _ => return None,
                }
                users.push(user);
            }
        }
        let parts = siblings(types, whole, sample?)?;
        let split = Self { alloc, parts, types: elements(types, whole)?, users, markers };
        let can_move = || split.types.iter().all(|&ty| is_loadable(types, ty));
        let is_known = |&ty: &Type| ty != Type::UNKNOWN;
        (split.types.iter().all(is_known) && (!moves_whole || can_move())).then_some(split)
    }

    /// About how many instructions it adds.
    fn cost(&self, view: View<'_>) -> usize {
        let is_whole = |&&user: &&InstId| Part::projected_by(view, user).is_none();
        self.users.iter().filter(is_whole).count() * self.parts.len()
    }

    /// Splits the slot, and gives the new ones.
    fn apply(mut self, editor: &mut Editor<'_>) -> Vec<InstId> {
        let slot = editor.result(self.alloc);
        for &marker in &self.markers {
            editor.results(marker).for_each(|access| editor.replace_uses(access, slot));
        }
        editor.erase_all(std::mem::take(&mut self.markers));
        for &user in &self.users {
            if let Some(copy) = editor.get(user).filter(|_| editor.has_inst(user)) {
                lower_copy_addr(editor, copy);
            }
        }
        let (types, whole) = (editor.types(), editor.written_type(slot));
        let (flags, variable) = (editor.flags(self.alloc), variable_of(editor.view(), self.alloc));
        let mut cursor = editor.before(self.alloc);
        let slots: Vec<ValueId> = (self.parts.iter().zip(&self.types))
            .map(|(&part, &ty)| {
                let variable = variable.map(|variable| for_part(types, variable, whole, part));
                cursor.flags(flags).alloc_stack(SilType::object(ty), variable)
            })
            .collect();
        for user in editor.users(slot).collect::<Vec<_>>() {
            self.rewrite(editor, user, &slots);
        }
        editor.erase(self.alloc);
        slots.iter().filter_map(|&slot| editor.def_inst(slot)).collect()
    }

    fn rewrite(&self, editor: &mut Editor<'_>, user: InstId, slots: &[ValueId]) {
        let (types, whole) = (editor.types(), editor.written_type(editor.result(self.alloc)));
        let (opcode, flags) = (editor.opcode(user), editor.flags(user));
        let part = Part::projected_by(editor.view(), user);
        if let Some(position) = part.and_then(|part| part.position(types, whole.ty.ty())) {
            return editor.replace_inst(user, slots[position]);
        }
        let variable = variable_of(editor.view(), user);
        let (source, cursor) = (editor.operand(user, 0), &mut editor.before(user));
        let parts = self.parts.iter().zip(slots);
        let counted = slots.iter().zip(&self.types).filter(|&(_, &ty)| !types.is_trivial(ty));
        match opcode {
            Opcode::Load => {
                let how = if flags.has(Flag::Copy) { Loading::Copy } else { Loading::Take };
                let loaded = slots.iter().map(|&slot| memory::load(cursor, slot, how)).collect();
                let value = aggregate(cursor, whole, loaded);
                return editor.replace_inst(user, value);
            }
            Opcode::LoadBorrow => return self.borrow(editor, user, slots),
            Opcode::Store => {
                let how = if flags.has(Flag::Assign) { Storing::Assign } else { Storing::Init };
                let values = take_apart(cursor, source, &self.parts);
                for (value, &slot) in values.into_iter().zip(slots) {
                    memory::store(cursor, value, slot, how);
                }
            }
            Opcode::DestroyAddr => counted.for_each(|(&slot, _)| _ = cursor.destroy_addr(slot)),
            Opcode::DeallocStack => {
                slots.iter().rev().for_each(|&slot| _ = cursor.dealloc_stack(slot))
            }
            _ => {
                for (variable, (&part, &slot)) in variable.into_iter().cycle().zip(parts) {
                    let mut spec = cursor.function().spec(user);
                    let variable = for_part(types, variable, whole, part);
                    (spec.operands[0], spec.imms[0]) = (slot, ir_core::Imm::Variable(variable));
                    cursor.insert(&spec);
                }
            }
        }
        editor.erase(user);
    }

    fn borrow(&self, editor: &mut Editor<'_>, load: InstId, slots: &[ValueId]) {
        let (types, whole) = (editor.types(), editor.written_type(editor.result(self.alloc)));
        let (mut scopes, mut values) = (Vec::new(), ValueList::new());
        let cursor = &mut editor.before(load);
        for (&slot, &ty) in slots.iter().zip(&self.types) {
            if types.is_trivial(ty) {
                values.push(memory::load(cursor, slot, Loading::Copy));
            } else {
                scopes.push(cursor.load_borrow(slot));
                values.extend(scopes.last().copied());
            }
        }
        let value = aggregate(cursor, whole, values);
        for end in editor.users(editor.result(load)).collect::<Vec<_>>() {
            if editor.opcode(end) == Opcode::EndBorrow {
                scopes.iter().rev().for_each(|&scope| _ = editor.before(end).end_borrow(scope));
                editor.erase(end);
            }
        }
        editor.replace_inst(load, value);
    }
}

/// Whether no use of the element that `projection` gives can get from there to its neighbours, as
/// code does that treats a tuple as an array.
fn stays_inside(view: View<'_>, projection: InstId) -> bool {
    let mut pending = vec![(view.result(projection), view.opcode(projection))];
    while let Some((address, outer)) = pending.pop() {
        for user in view.users(address) {
            match view.opcode(user) {
                Opcode::IndexAddr | Opcode::TailAddr => return false,
                Opcode::AddressToPointer | Opcode::UncheckedAddrCast
                    if outer == Opcode::TupleElementAddr =>
                {
                    return false;
                }
                Opcode::BeginAccess | Opcode::StructElementAddr | Opcode::TupleElementAddr => {
                    pending.push((view.result(user), outer));
                }
                _ => {}
            }
        }
    }
    true
}
