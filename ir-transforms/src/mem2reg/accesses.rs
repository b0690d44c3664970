//! Finds what is done to a slot, or that it cannot be promoted.

use ir_analysis::Dominators;
use ir_core::types::MAX_TYPE_DEPTH;
use ir_core::{Effects, Flag, InstId, Opcode, OperandId, Traits, ValueId, View};
use smallvec::{SmallVec, smallvec};

use crate::tools::memory::is_reborrowed;
use crate::tools::parts::Part;
use crate::tools::types::is_loadable;

/// What one instruction does to the slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// The value that is there is ended before the instruction, which is no use of the slot.
    EndLeftover,
    Allocate,
    /// Puts a value in, without looking at what was there.
    Init,
    Assign,
    Read,
    /// Moves the value out, or destroys it.
    Take,
    Describe,
    /// Describes the slot while there may be no value in it.
    Declare,
    /// Opens or closes a `store_borrow`.
    Lend,
    Deallocate,
    /// Stands for a load and a store that are yet to be written out.
    CopyAddr,
}

#[derive(Clone, Debug)]
pub(super) struct Access {
    pub inst: InstId,
    pub action: Action,
    pub path: SmallVec<[Part; 2]>,
    /// The `store_borrow` through whose result it goes.
    pub lender: Option<InstId>,
}

impl Access {
    pub fn whole(inst: InstId, action: Action) -> Self {
        Self { inst, action, path: SmallVec::new(), lender: None }
    }
}

/// A slot whose every use can be said of a value.
pub(super) struct Slot {
    pub alloc: InstId,
    /// Whether it holds owned values, so that it matters when it is empty.
    pub owns: bool,
    /// In dominance order, with those of unreachable blocks first.
    pub accesses: Vec<Access>,
    /// The projections and access markers.
    pub scaffolding: Vec<InstId>,
}

/// An address into the slot.
#[derive(Clone)]
struct Place {
    address: ValueId,
    path: SmallVec<[Part; 2]>,
    lender: Option<InstId>,
    /// Whether taking from here leaves nothing in the slot to destroy.
    owns_all: bool,
}

type Places = SmallVec<[Place; 4]>;

impl Slot {
    pub fn of(view: View<'_>, alloc: InstId) -> Option<Self> {
        let (address, types) = (view.result(alloc), view.types());
        let ty = view.ty(address).ty();
        let owns = view.has_ownership() && !types.is_trivial(ty);
        let mut accesses = Vec::with_capacity(8);
        accesses.push(Access::whole(alloc, Action::Allocate));
        let mut slot = Self { alloc, owns, accesses, scaffolding: Vec::new() };
        let mut pending: Places =
            smallvec![Place { address, path: SmallVec::new(), lender: None, owns_all: true }];
        while let Some(place) = pending.pop() {
            for operand in view.uses(place.address) {
                slot.add_use(view, &place, operand, &mut pending)?;
            }
        }
        let holds_value = slot.accesses.iter().any(|access| {
            !matches!(access.action, Action::Allocate | Action::Describe | Action::Deallocate)
        });
        // Whether a slot with a dynamic lifetime is full is known only at run time.
        let is_dynamic = owns && view.flags(alloc).has(Flag::DynamicLifetime);
        if holds_value && (is_dynamic || !is_loadable(types, ty)) {
            return None;
        }
        let dominators = view.analysis::<Dominators>();
        dominators.is_reachable(view.block_of(alloc)).then_some(())?;
        slot.sort(view, &dominators);
        Some(slot)
    }

    pub fn sort(&mut self, view: View<'_>, dominators: &Dominators) {
        self.accesses.sort_by_cached_key(|access| {
            let (block, is_use) =
                (view.block_of(access.inst), access.action != Action::EndLeftover);
            (dominators.rank(block), block, view.order(access.inst), is_use)
        });
    }

    /// The accesses of each block that has any.
    pub fn by_block<'a>(&'a self, view: View<'_>) -> Vec<&'a [Access]> {
        let same_block = |a: &Access, b: &Access| view.block_of(a.inst) == view.block_of(b.inst);
        self.accesses.chunk_by(same_block).collect()
    }

    fn add_use(
        &mut self,
        view: View<'_>,
        place: &Place,
        operand: OperandId,
        pending: &mut Places,
    ) -> Option<()> {
        let (inst, types) = (view.user(operand), view.types());
        let (opcode, flags) = (view.opcode(inst), view.flags(inst));
        if let Some(part) = Part::projected_by(view, inst) {
            pending.push(place.project(view, inst, part)?);
            self.scaffolding.push(inst);
            return Some(());
        }
        let if_writable =
            |action| (place.path.is_empty() && place.lender.is_none()).then_some(action);
        let owns = self.owns;
        let taking = || match (types.is_trivial(view.ty(place.address).ty()), owns) {
            (true, _) => Some(Action::Read),
            _ if place.lender.is_some() => None,
            (_, true) => place.owns_all.then_some(Action::Take),
            (_, false) => Some(Action::Read),
        };
        let action = match opcode {
            Opcode::BeginAccess if !view.effects(inst).contains(Effects::TRAP) => {
                pending.push(Place { address: view.result(inst), ..place.clone() });
                self.scaffolding.push(inst);
                return (!flags.has(Flag::Signed)).then_some(());
            }
            Opcode::EndAccess => {
                self.scaffolding.push(inst);
                return Some(());
            }
            // Swift 6.0 crashes when it optimizes the operand of a `drop_deinit` that is no load.
            Opcode::Load
                if view
                    .users(view.result(inst))
                    .any(|user| view.opcode(user) == Opcode::DropDeinit) =>
            {
                return None;
            }
            Opcode::Load if flags.has(Flag::Take) => taking()?,
            Opcode::DestroyAddr => taking()?,
            Opcode::LoadBorrow
                if !place.path.is_empty() && is_reborrowed(view, view.result(inst)) =>
            {
                return None;
            }
            Opcode::LoadBorrow | Opcode::Load | Opcode::FixLifetime | Opcode::SelectEnumAddr => {
                Action::Read
            }
            Opcode::Store if flags.has(Flag::Assign) => if_writable(Action::Assign)?,
            Opcode::Store => if_writable(Action::Init)?,
            Opcode::InjectEnumAddr => {
                let case = types.cx()[view.get::<ir_core::inst::InjectEnumAddr>(inst)?.case].name;
                let decl = types.visible_layout(view.ty(place.address).ty())?;
                let has_payload = decl.cases[decl.case_index(case)?].payload.is_some();
                if_writable(Action::Init).filter(|_| !has_payload)?
            }
            Opcode::CopyAddr if view.operand_position(operand) == Some(1) => {
                if_writable(Action::CopyAddr)?
            }
            Opcode::CopyAddr if flags.has(Flag::Take) => taking().and(Some(Action::CopyAddr))?,
            Opcode::CopyAddr => Action::CopyAddr,
            Opcode::StoreBorrow => {
                let address = view.result(inst);
                pending.push(Place { address, lender: Some(inst), ..place.clone() });
                if_writable(Action::Lend)?
            }
            Opcode::EndBorrow => place.lender.and(Some(Action::Lend))?,
            Opcode::DeallocStack => Action::Deallocate,
            _ if opcode.is(Traits::DEBUG) => Action::Describe,
            _ => return None,
        };
        self.accesses.push(Access { inst, action, path: place.path.clone(), lender: place.lender });
        Some(())
    }
}

impl Place {
    fn project(&self, view: View<'_>, inst: InstId, part: Part) -> Option<Self> {
        let (types, address) = (view.types(), view.result(inst));
        let (from, to) = (view.ty(self.address).ty(), view.ty(address).ty());
        // Bits that become a reference would have no owner.
        let makes_reference =
            view.has_ownership() && types.is_trivial(from) && !types.is_trivial(to);
        if !is_loadable(types, to) || makes_reference || self.path.len() >= MAX_TYPE_DEPTH {
            return None;
        }
        let mut path = self.path.clone();
        path.push(part);
        let owns_all = self.owns_all && part.owns_all(types, from, to);
        Some(Self { address, path, lender: self.lender, owns_all })
    }
}
