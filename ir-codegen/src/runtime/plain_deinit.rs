//! Recognizes a `deinit` that only destroys stored properties and frees its object.
//!
//! Such a one is replaced by a routine that frees the object first, which nothing can observe, and
//! so can release the last property by a tail call.

use hashbrown::HashMap;
use ir_concrete::{keeps_bytes, leaves_no_trace};
use ir_core::inst::{FunctionRef, RefElementAddr};
use ir_core::{FunctionId, Inst, InstId, Opcode, Type, ValueId, View};

use super::drop::Place;
use crate::program::Program;

/// Each superclass adds a call.
const MAX_CALLS: usize = 64;

/// What a value of a `deinit` is.
#[derive(Clone, Copy)]
enum Role {
    Object,
    /// A stored property, or its address.
    Property(Place),
}

#[derive(Default)]
struct Walk {
    destroyed: Vec<Place>,
    has_freed: bool,
    /// Whether the loop over a chain has run, after which nothing else may be destroyed.
    has_unlinked: bool,
    calls: usize,
}

impl Program<'_> {
    /// The properties that the deallocating `deinit` of `class` destroys, in order, if that is all
    /// that it does.
    pub fn plain_deinit(&mut self, class: Type, deinit: FunctionId) -> Option<Vec<Place>> {
        let mut walk = Walk::default();
        self.walk_deinit(class, deinit, &mut walk)?;
        walk.has_freed.then_some(walk.destroyed)
    }

    fn property(&mut self, class: Type, view: View<'_>, field: &RefElementAddr) -> Option<Place> {
        let types = self.concrete.types;
        let decl = types.decl(view.ty(field.object).ty())?.0;
        let is_owner = |&ty: &Type| types.decl(ty).is_some_and(|it| it.0 == decl);
        let owner = self.concrete.ancestors(class).into_iter().find(is_owner)?;
        let owner = self.concrete.class(owner).ok()?;
        let field = owner.field(view.cx()[field.field].name)?;
        Some((field.offset, field.layout.ty))
    }

    /// Swift destroys a link to the next object of a chain in a loop, which moves a stack slot along
    /// the chain while its objects are unique. That is the same as releasing the link last.
    fn walk_link_loop(
        &mut self,
        class: Type,
        view: View<'_>,
        slot: InstId,
        roles: &HashMap<ValueId, Role>,
        walk: &mut Walk,
    ) -> Option<bool> {
        use Opcode::*;
        let rest = || view.all_insts().skip_while(move |&inst| inst != slot).skip(1);
        let link = self.property(class, view, &rest().find_map(|inst| view.get(inst))?)?;
        let is_slot = |address| address == view.result(slot);
        let (mut tests, mut returns_object) = (0, false);
        for inst in rest().filter(|&inst| !leaves_no_trace(view.opcode(inst))) {
            let is_other =
                |value| matches!(roles.get(&value), Some(&Role::Property(it)) if it != link);
            let is_allowed = match view.opcode(inst) {
                _ if view.operand_values(inst).any(is_other) => false,
                RefElementAddr => self.property(class, view, &view.get(inst)?)? == link,
                Store if view.block_of(inst) == view.entry() => true,
                Store => is_slot(view.operand(inst, 1)),
                DestroyAddr | DeallocStack => is_slot(view.operand(inst, 0)),
                IsUnique => {
                    tests += 1;
                    is_slot(view.operand(inst, 0))
                }
                DeallocRef => !std::mem::replace(&mut walk.has_freed, true),
                Return => {
                    returns_object = view.ty(view.operand(inst, 0)).ty() != Type::UNIT;
                    true
                }
                Load | LoadBorrow | EndBorrow | EndLifetime | Enum | Tuple | Br | CondBr
                | SwitchEnum | CopyValue | DestroyValue | RetainValue | ReleaseValue
                | StrongRetain | StrongRelease => true,
                opcode => only_renames(opcode),
            };
            if !is_allowed {
                return None;
            }
        }
        walk.destroyed.push(link);
        walk.has_unlinked = true;
        (tests == 1).then_some(returns_object)
    }

    /// Says whether `function` returns the object.
    fn walk_deinit(&mut self, class: Type, function: FunctionId, walk: &mut Walk) -> Option<bool> {
        walk.calls += 1;
        let view = self.concrete.module.body(function).filter(|_| walk.calls < MAX_CALLS)?;
        let &[object] = view.args(view.entry()) else { return None };
        let mut roles: HashMap<ValueId, Role> = [(object, Role::Object)].into();
        for inst in view.insts(view.entry()).filter(|&inst| !leaves_no_trace(view.opcode(inst))) {
            let operand = view.operand_values(inst).next();
            let role = operand.and_then(|operand| roles.get(&operand).copied());
            let result = match (view.decode(inst)?, role) {
                (Inst::FunctionRef(_) | Inst::EndBorrow(_) | Inst::EndLifetime(_), _) => None,
                (Inst::Tuple(tuple), _) if tuple.elements.is_empty() => None,
                (Inst::Return(_), role) => return Some(matches!(role, Some(Role::Object))),
                _ if walk.has_freed || walk.has_unlinked && !matches!(role, Some(Role::Object)) => {
                    return None;
                }
                (Inst::Enum(empty), _) if empty.payload.is_none() => None,
                (Inst::AllocStack(_), _) => {
                    return self.walk_link_loop(class, view, inst, &roles, walk);
                }
                (Inst::DeallocRef(_), Some(Role::Object)) => {
                    walk.has_freed = true;
                    None
                }
                (Inst::RefElementAddr(field), Some(Role::Object)) if !walk.has_unlinked => {
                    Some(Role::Property(self.property(class, view, &field)?))
                }
                (Inst::BeginAccess(_), Some(Role::Property(_))) => role,
                (Inst::Load(_), Some(Role::Property(_)))
                    if !view.flags(inst).has(ir_core::Flag::Copy) =>
                {
                    role
                }
                (
                    Inst::DestroyAddr(_)
                    | Inst::DestroyValue(_)
                    | Inst::ReleaseValue(_)
                    | Inst::StrongRelease(_),
                    Some(Role::Property(place)),
                ) => {
                    walk.destroyed.push(place);
                    None
                }
                (Inst::Apply(call), _)
                    if !walk.has_unlinked
                        && matches!(call.args[..], [only] if matches!(roles.get(&only), Some(Role::Object))) =>
                {
                    let callee = view.def_as::<FunctionRef>(call.callee)?.function;
                    let callee = view.module.find_function(callee)?;
                    self.walk_deinit(class, callee, walk)?.then_some(Role::Object)
                }
                (_, Some(Role::Object)) if only_renames(view.opcode(inst)) => role,
                _ => return None,
            };
            roles.extend(result.map(|role| (view.result(inst), role)));
        }
        None
    }
}

fn only_renames(opcode: Opcode) -> bool {
    use Opcode::{CopyValue, ExplicitCopyValue, UnconditionalCheckedCast};
    keeps_bytes(opcode)
        && !matches!(opcode, CopyValue | ExplicitCopyValue | UnconditionalCheckedCast)
}
