//! Recognizes a `deinit` that only destroys stored properties and frees its object.
//!
//! Such a one is replaced by a routine that frees the object first, which nothing can observe, and
//! so can release the last property by a tail call.

use hashbrown::HashMap;
use ir_concrete::{keeps_bytes, leaves_no_trace};
use ir_core::inst::FunctionRef;
use ir_core::{FunctionId, Inst, Opcode, Type, ValueId};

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
                _ if walk.has_freed => return None,
                (Inst::DeallocRef(_), Some(Role::Object)) => {
                    walk.has_freed = true;
                    None
                }
                (Inst::RefElementAddr(field), Some(Role::Object)) => {
                    let types = self.concrete.types;
                    let decl = types.decl(view.ty(field.object).ty())?.0;
                    let is_owner = |&ty: &Type| types.decl(ty).is_some_and(|it| it.0 == decl);
                    let owner = self.concrete.ancestors(class).into_iter().find(is_owner)?;
                    let owner = self.concrete.class(owner).ok()?;
                    let field = owner.field(view.cx()[field.field].name)?;
                    Some(Role::Property((field.offset, field.layout.ty)))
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
                (Inst::Apply(call), _) if matches!(call.args[..], [only] if matches!(roles.get(&only), Some(Role::Object))) =>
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
