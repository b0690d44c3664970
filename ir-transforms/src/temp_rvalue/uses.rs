//! Finds the slots that are filled by one copy, and sorts their uses.

use ir_analysis::lifetime::{LifetimeUses, coroutine_token, dependence, dependents};
use ir_core::inst::CopyAddr;
use ir_core::{Effects, Flag, InstId, MemoryUse, Opcode, OperandId, Traits, ValueId, View};

/// A slot that one `copy_addr` initializes.
pub(super) struct Temporary {
    pub alloc: InstId,
    pub copy: CopyAddr,
    /// Whether that takes the value from its source.
    pub is_move: bool,
    /// What needs the value in the slot, with the ends of the scopes that borrow it.
    pub users: Vec<InstId>,
    pub projections: Vec<InstId>,
    /// What destroys the value or a part, and the loads and copies that take one.
    pub ends: Vec<InstId>,
    pub deallocs: Vec<InstId>,
    pub descriptions: Vec<InstId>,
    /// Whether the value must stay alive up to its ends, and not only while it is read.
    pub lives_to_its_ends: bool,
}

impl Temporary {
    pub fn of(view: View<'_>, alloc: InstId) -> Option<Self> {
        let (slot, flags) = (view.result(alloc), view.flags(alloc));
        let mut copies = view.users(slot).filter_map(|user| view.get::<CopyAddr>(user));
        let copy = copies.find(|copy| copy.destination == slot && copy.source != slot)?;
        if !view.flags(copy.id).has(Flag::Init) || flags.has(Flag::DynamicLifetime) {
            return None;
        }
        let is_move = view.flags(copy.id).has(Flag::Take);
        let mut temporary = Self {
            alloc,
            copy: copy.clone(),
            is_move,
            users: Vec::new(),
            projections: Vec::new(),
            ends: Vec::new(),
            deallocs: Vec::new(),
            descriptions: Vec::new(),
            lives_to_its_ends: is_move || flags.has(Flag::Lexical),
        };
        let mut addresses = vec![slot];
        while let Some(address) = addresses.pop() {
            for operand in view.uses(address).filter(|&operand| view.user(operand) != copy.id) {
                temporary.add_use(view, operand, &mut addresses)?;
            }
        }
        let loads_bare = |&user: &InstId| {
            view.opcode(user) == Opcode::Load
                && !view.types().is_trivial(view.ty(view.result(user)).ty())
        };
        // Without ownership a loaded value leans on the slot, or has been moved out of it unseen.
        if !view.has_ownership() && temporary.users.iter().any(loads_bare) {
            temporary.lives_to_its_ends = true;
            temporary.is_destroyed_whole(view).then_some(())?;
        }
        Some(temporary)
    }

    /// Whether each deallocation directly follows a `destroy_addr` of the slot.
    fn is_destroyed_whole(&self, view: View<'_>) -> bool {
        let destroys = |inst| {
            view.opcode(inst) == Opcode::DestroyAddr
                && view.operand(inst, 0) == view.result(self.alloc)
        };
        !self.deallocs.is_empty()
            && self.deallocs.iter().all(|&dealloc| view.prev(dealloc).is_some_and(destroys))
    }

    fn add_use(
        &mut self,
        view: View<'_>,
        operand: OperandId,
        more: &mut Vec<ValueId>,
    ) -> Option<()> {
        use Opcode::*;
        let (user, usage) = (view.user(operand), view.memory_use(operand));
        let (opcode, flags) = (view.opcode(user), view.flags(user));
        match (opcode, usage) {
            _ if view.operand_position(operand).is_none() => {}
            _ if opcode.is(Traits::DEBUG) => self.descriptions.push(user),
            (DeallocStack, _) => self.deallocs.push(user),
            (EndAccess, _) => self.users.push(user),
            (BeginAccess, _) if !flags.has(Flag::Read) && !self.is_move => return None,
            (BeginAccess, _) if view.effects(user).contains(Effects::TRAP) => return None,
            (StructElementAddr | TupleElementAddr | UncheckedAddrCast, _) => {
                self.projections.push(user);
                more.push(view.result(user));
            }
            (BeginAccess | OpenExistentialAddr | UncheckedTakeEnumDataAddr, _) => {
                (self.is_move || !view.effects(user).contains(Effects::WRITE)).then_some(())?;
                self.users.push(user);
                more.push(view.result(user));
            }
            (DestroyAddr, _) => self.ends.push(user),
            (Load | CopyAddr, MemoryUse::Take) => {
                self.ends.push(user);
                self.users.push(user);
            }
            (WitnessMethod, _) => {}
            (MarkDependence | MarkDependenceAddr | PartialApply | BuiltinCall | StoreBorrow, _) => {
                return None;
            }
            (_, MemoryUse::Read) => self.add_borrower(view, operand)?,
            (_, MemoryUse::Take | MemoryUse::Modify | MemoryUse::Assign) if self.is_move => {
                self.add_borrower(view, operand)?;
            }
            _ => return None,
        }
        Some(())
    }

    /// Adds a use that may go on needing the memory until a scope ends.
    fn add_borrower(&mut self, view: View<'_>, operand: OperandId) -> Option<()> {
        let user = view.user(operand);
        self.users.push(user);
        if let Some(token) = coroutine_token(view, user) {
            self.users.extend(view.users(token));
        } else if dependence(view, operand).is_some() {
            for scope in dependents(view, operand) {
                let uses = LifetimeUses::of(view, scope);
                let is_reborrowed = uses.ending.iter().any(|&end| view.phi_fed_by(end).is_some());
                (!is_reborrowed).then_some(())?;
                self.users.extend(uses.all().map(|operand| view.user(operand)));
            }
        }
        Some(())
    }
}
