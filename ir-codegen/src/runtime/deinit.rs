//! Takes a `deinit` apart into the code that has to run, and the properties that it then destroys.
//!
//! The routine that destroys an object does the latter itself. It frees the object before the last
//! property, which nothing can observe, and so needs no stack for a chain of objects.

use hashbrown::HashMap;
use ir_concrete::{keeps_bytes, leaves_no_trace};
use ir_core::inst::{FunctionRef, RefElementAddr};
use ir_core::{Flag, FunctionId, Inst, InstId, Opcode, Type, ValueId, View};

use super::drop::{Place, Step};
use crate::census::Fact;
use crate::emit::Emitter;
use crate::routine::Routine;

/// Each superclass adds a call.
const MAX_CALLS: usize = 64;

/// What a value of a `deinit` is.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Object,
    Address(Place),
    Property(Place),
}

/// What one function, with those that it calls, does to the object.
#[derive(Default)]
struct Plan {
    steps: Vec<Step>,
    frees: bool,
    returns_object: bool,
}

struct Walk<'w, 'a, 'm> {
    e: &'w mut Emitter<'a, 'm>,
    class: Type,
    view: View<'m>,
    roles: HashMap<ValueId, Role>,
    /// How many more functions may be looked at.
    calls: &'w mut usize,
}

impl Emitter<'_, '_> {
    /// What the deallocating `deinit` of `class` does before it frees the object.
    pub fn deinit_steps(&mut self, class: Type, deinit: FunctionId) -> Option<Vec<Step>> {
        let plan = plan(self, class, deinit, &mut { MAX_CALLS })?;
        plan.frees.then_some(plan.steps)
    }
}

fn plan(
    e: &mut Emitter<'_, '_>,
    class: Type,
    function: FunctionId,
    calls: &mut usize,
) -> Option<Plan> {
    *calls = calls.checked_sub(1)?;
    let view = e.program.concrete.module.body(function)?;
    let &[object] = view.args(view.entry()) else { return None };
    let mut walk = Walk { e, class, view, roles: [(object, Role::Object)].into(), calls };
    walk.whole().or_else(|| walk.ending(function))
}

fn only_renames(opcode: Opcode) -> bool {
    use Opcode::{CopyValue, ExplicitCopyValue, UnconditionalCheckedCast};
    keeps_bytes(opcode)
        && !matches!(opcode, CopyValue | ExplicitCopyValue | UnconditionalCheckedCast)
}

impl Walk<'_, '_, '_> {
    /// The plan of a function that runs no code of its own.
    fn whole(&mut self) -> Option<Plan> {
        let (view, mut plan) = (self.view, Plan::default());
        for inst in view.insts(view.entry()) {
            if view.opcode(inst) == Opcode::AllocStack {
                return self.link_loop(inst, plan);
            }
            self.follow(inst, &mut plan)?;
        }
        Some(plan)
    }

    /// The plan that runs the function up to the longest ending which only destroys.
    fn ending(&mut self, function: FunctionId) -> Option<Plan> {
        let view = self.view;
        let returns =
            |&block: &_| view.terminator(block).is_some_and(|it| view.opcode(it) == Opcode::Return);
        let (exit, mut plan) = (view.blocks().find(returns)?, Plan::default());
        let mut start = view.first_inst(exit)?;
        self.forget_loads();
        for inst in view.insts(exit) {
            if self.follow(inst, &mut plan).is_none() {
                self.forget_loads();
                (start, plan) = (view.next(inst)?, Plan::default());
            }
        }
        let owner = self.ancestor(view.args(view.entry())[0])?;
        let concrete = &self.e.program.concrete;
        let mut args = concrete.type_arguments(owner);
        args.truncate(concrete.generic_parameter_count(function));
        plan.steps.insert(0, Step::Run(Routine::Until(function, args, start)));
        Some(plan)
    }

    /// Code that runs may change a property, which is then no longer what has been loaded from it.
    fn forget_loads(&mut self) {
        self.roles.retain(|_, role| !matches!(role, Role::Property(_)));
    }

    fn role(&self, mut value: ValueId) -> Option<Role> {
        loop {
            if let Some(&role) = self.roles.get(&value) {
                return Some(role);
            }
            let inst =
                self.view.def_inst(value).filter(|&inst| only_renames(self.view.opcode(inst)))?;
            let source = self.view.operand(inst, 0);
            // A part of a property is not the property.
            let keeps_type = self.view.ty(source) == self.view.ty(value);
            if !keeps_type && self.roles.get(&source).is_some_and(|&role| role != Role::Object) {
                return None;
            }
            value = source;
        }
    }

    /// Adds `inst` to `plan`, if it is a part of destroying properties and freeing the object.
    fn follow(&mut self, inst: InstId, plan: &mut Plan) -> Option<()> {
        let (view, opcode) = (self.view, self.view.opcode(inst));
        let role = view.operand_values(inst).next().and_then(|operand| self.role(operand));
        let result = match (view.decode(inst)?, role) {
            _ if leaves_no_trace(opcode) => None,
            (Inst::FunctionRef(_) | Inst::EndBorrow(_) | Inst::EndLifetime(_), _) => None,
            (Inst::Tuple(_) | Inst::Enum(_), _) if view.operands(inst).is_empty() => None,
            (Inst::Return(_), _) => {
                plan.returns_object = role == Some(Role::Object);
                None
            }
            _ if plan.frees => return None,
            (Inst::DeallocRef(_), Some(Role::Object)) => {
                plan.frees = true;
                None
            }
            (Inst::RefElementAddr(field), Some(Role::Object)) => {
                Some(Role::Address(self.property(&field)?))
            }
            (Inst::Load(_), Some(Role::Address(place))) if !view.flags(inst).has(Flag::Copy) => {
                Some(Role::Property(place))
            }
            (Inst::DestroyAddr(_), Some(Role::Address(place)))
            | (
                Inst::DestroyValue(_) | Inst::ReleaseValue(_) | Inst::StrongRelease(_),
                Some(Role::Property(place)),
            ) => {
                plan.steps.push(Step::Destroy(place));
                None
            }
            (Inst::Apply(call), _) if matches!(call.args[..], [only] if self.role(only) == Some(Role::Object)) =>
            {
                let callee =
                    view.module.find_function(view.def_as::<FunctionRef>(call.callee)?.function)?;
                // Only a destroying `deinit` gives the object back as a plain reference.
                (view.ty(view.result(inst)).ty() == Type::NATIVE_OBJECT).then_some(())?;
                let inner = self::plan(self.e, self.class, callee, self.calls)?;
                (inner.returns_object && !inner.frees).then_some(())?;
                plan.steps.extend(inner.steps);
                self.forget_loads();
                Some(Role::Object)
            }
            (Inst::BeginAccess(_), Some(Role::Address(_))) => role,
            (_, Some(Role::Object)) if only_renames(opcode) => role,
            _ => return None,
        };
        self.roles.extend(result.map(|role| (view.result(inst), role)));
        Some(())
    }

    /// The class among the object's own and its superclasses that `object` has as its static type.
    fn ancestor(&self, object: ValueId) -> Option<Type> {
        let (concrete, types) = (&self.e.program.concrete, self.view.types());
        let decl = types.decl(self.view.ty(object).ty())?.0;
        let is_it = |&ty: &Type| types.decl(ty).is_some_and(|it| it.0 == decl);
        concrete.ancestors(self.class).into_iter().find(is_it)
    }

    fn property(&mut self, field: &RefElementAddr) -> Option<Place> {
        let owner = self.e.program.concrete.class(self.ancestor(field.object)?).ok()?;
        let field = owner.field(self.view.cx()[field.field].name)?;
        Some((field.offset, field.layout.ty))
    }

    /// Swift destroys a link to the next object of a chain in a loop, which moves a stack slot along
    /// the chain while its objects are unique. That is the same as releasing the link last.
    fn link_loop(&mut self, slot: InstId, mut plan: Plan) -> Option<Plan> {
        use Opcode::*;
        let view = self.view;
        let rest = || view.all_insts().skip_while(move |&inst| inst != slot).skip(1);
        let link = self.property(&rest().find_map(|inst| view.get(inst))?)?;
        let (is_slot, mut tests) = (|address| address == view.result(slot), 0);
        for inst in rest().filter(|&inst| !leaves_no_trace(view.opcode(inst))) {
            let is_other = |value| matches!(self.role(value), Some(Role::Address(it) | Role::Property(it)) if it != link);
            let is_allowed = match view.opcode(inst) {
                _ if view.operand_values(inst).any(is_other) => false,
                RefElementAddr => self.property(&view.get(inst)?)? == link,
                Store => view.block_of(inst) == view.entry() || is_slot(view.operand(inst, 1)),
                DestroyAddr | DeallocStack => is_slot(view.operand(inst, 0)),
                IsUnique => {
                    tests += 1;
                    is_slot(view.operand(inst, 0))
                }
                DeallocRef | Return => self.follow(inst, &mut plan).is_some(),
                Load | LoadBorrow | EndBorrow | EndLifetime | Enum | Tuple | Br | CondBr
                | SwitchEnum | CopyValue | DestroyValue | RetainValue | ReleaseValue
                | StrongRetain | StrongRelease => true,
                opcode => only_renames(opcode),
            };
            is_allowed.then_some(())?;
        }
        plan.steps.push(Step::Destroy(link));
        // A subclass destroys its own properties after these, so a chain would die in another order.
        let is_alone = self.e.program.concrete.ancestors(self.class).len() == 1
            && self.e.ask(Fact::Allocated, Some(self.class)).len() == 1;
        (tests == 1 && is_alone).then_some(plan)
    }
}
