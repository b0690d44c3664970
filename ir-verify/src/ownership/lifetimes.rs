//! Numbers the lifetimes of a function, so that sets of them can be kept.

use ir_analysis::lifetime::opens_scope;
use ir_core::{BlockId, IdMap, Opcode, OperandId, Ownership, ValueId, View};

use super::places::Places;

/// What lasts from the definition of a value until something ends it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// An owned value, until it is consumed.
    Owned,
    /// A borrow scope or a coroutine, until it is closed.
    Scope,
    /// The contents of the memory that a scope borrows, until they are written.
    /// It is numbered right after that scope.
    Contents,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Lifetime {
    pub value: ValueId,
    pub kind: Kind,
}

/// The lifetimes of a function. One that encloses another has the lower number.
pub(super) struct Lifetimes {
    pub all: Vec<Lifetime>,
    by_value: IdMap<ValueId, Option<u32>>,
    /// Whether some scope is that of a `load_borrow` or `store_borrow`.
    borrows_memory: bool,
}

impl Lifetimes {
    /// The lifetimes that begin in `order`, if there are any, and the memory that they borrow.
    pub fn of(view: View<'_>, order: &[BlockId]) -> Option<(Self, Option<Places>)> {
        let (mut begun, mut borrows_memory) = (Vec::new(), false);
        // Only the address that a `store_borrow` gives has a scope and no ownership.
        let lends_to_memory = view.may_hold(&[Opcode::StoreBorrow]);
        let mut define = |value| match view.ownership(value) {
            Ownership::Owned => begun.push(Lifetime { value, kind: Kind::Owned }),
            Ownership::None if !lends_to_memory => {}
            _ if opens_scope(view, value) => {
                begun.push(Lifetime { value, kind: Kind::Scope });
                borrows_memory |= Places::borrowed_address(view, value).is_some();
            }
            _ => {}
        };
        for &block in order {
            view.args(block).iter().copied().for_each(&mut define);
            for inst in view.insts(block) {
                view.results(inst).for_each(&mut define);
            }
        }
        if begun.is_empty() {
            return None;
        }
        let places = borrows_memory.then(|| Places::of(view, &begun));
        let mut all = Vec::with_capacity(begun.len());
        let mut by_value = IdMap::filled(view.value_capacity(), None);
        for lifetime in begun {
            by_value[lifetime.value] = Some(all.len() as u32);
            all.push(lifetime);
            if places.as_ref().is_some_and(|places| places.is_borrowed_by(lifetime.value)) {
                all.push(Lifetime { kind: Kind::Contents, ..lifetime });
            }
        }
        Some((Self { all, by_value, borrows_memory }, places))
    }

    /// The lifetime that begins with `value`.
    #[inline]
    pub fn begun_by(&self, value: ValueId) -> Option<usize> {
        self.by_value[value].map(|number| number as usize)
    }

    /// The lifetime that `value` is a name of.
    #[inline]
    pub fn named_by(&self, view: View<'_>, value: ValueId) -> Option<usize> {
        self.begun_by(value).or_else(|| self.begun_by(view.underlying_phi(value)))
    }

    /// The lifetime of the memory that the scope `lifetime` borrows.
    #[inline]
    pub fn contents_of(&self, lifetime: usize) -> Option<usize> {
        let next = self.all.get(lifetime + 1).filter(|_| self.borrows_memory)?;
        (next.kind == Kind::Contents).then_some(lifetime + 1)
    }

    /// `lifetime`, and that of its contents if it has any.
    #[inline]
    pub fn with_contents(&self, lifetime: usize) -> std::ops::Range<usize> {
        lifetime..self.contents_of(lifetime).unwrap_or(lifetime) + 1
    }

    /// The lifetime that `operand` ends.
    #[inline]
    pub fn ended_by(&self, view: View<'_>, operand: OperandId) -> Option<usize> {
        let lifetime = self.named_by(view, view.value(operand))?;
        let ownership = view.operand_ownership(operand);
        let ends = match self.all[lifetime].kind {
            Kind::Owned => ownership.consumes(),
            _ if view.opcode(view.user(operand)) == Opcode::EndBorrow => true,
            _ => ownership.ends_lifetime() && !ownership.consumes(),
        };
        ends.then_some(lifetime)
    }
}

impl Lifetime {
    /// Whether it is a fault of ownership to leave the function while it lasts.
    pub fn must_end(self, view: View<'_>) -> bool {
        let value = self.value;
        match (self.kind, view.def_inst(value).map(|def| view.opcode(def))) {
            // The check of scopes sees to it that coroutines end.
            (Kind::Contents, _) | (Kind::Scope, Some(Opcode::BeginApply)) => false,
            _ => !view.uses(value).any(|operand| super::operands::may_hide_end(view, operand)),
        }
    }
}
