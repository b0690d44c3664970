//! Chooses statements, and prints what they have made.

use ir_core::ValueId;

use super::{Body, Dispatch};
use crate::world::INT;

const MAX_DEPTH: u32 = 3;

type Statement<'a, 'm> = fn(&mut Body<'a, 'm>);

impl<'a, 'm> Body<'a, 'm> {
    /// Each statement that holds no others, with its weight.
    const SIMPLE: [(u32, Statement<'a, 'm>); 16] = [
        (5, Self::let_statement),
        (4, Self::integer_statement),
        (6, Self::variable_statement),
        (3, Self::copy_statement),
        (2, Self::drop_statement),
        (2, Self::destructure_statement),
        (4, Self::borrow_statement),
        (3, Self::guaranteed_phi_statement),
        (8, Self::write_statement),
        (4, Self::read_statement),
        (8, Self::print_statement),
        (8, Self::call_statement),
        (3, Self::exit_statement),
        (2, Self::check_statement),
        (1, Self::dead_statement),
        (1, Self::bytes_statement),
    ];

    const COMPOUND: [(u32, Statement<'a, 'm>); 9] = [
        (2, Self::nested),
        (5, Self::if_statement),
        (1, Self::switch_value_statement),
        (3, Self::switch_enum_statement),
        (6, Self::loop_statement),
        (3, Self::closure_statement),
        (2, Self::lexical_statement),
        (1, Self::weak_statement),
        (2, Self::pointer_statement),
    ];

    fn statement(&mut self) {
        let compound = if self.depth < MAX_DEPTH { &Self::COMPOUND[..] } else { &[] };
        let choices = || Self::SIMPLE.iter().chain(compound);
        let mut ticket = self.rng.u32(..choices().map(|(weight, _)| weight).sum::<u32>());
        let (_, write) = choices()
            .find(|(weight, _)| ticket.checked_sub(*weight).map(|rest| ticket = rest).is_none())
            .expect("the ticket is less than the sum of the weights");
        self.budget -= 1;
        self.cost += self.frequency;
        self.depth += 1;
        let in_use = self.scope.in_use.len();
        write(self);
        self.scope.in_use.truncate(in_use);
        self.depth -= 1;
    }

    /// A few statements, in the current scope. Then it may print what they have made.
    pub(super) fn statements(&mut self) {
        let count = self.rng.u32(1..=3);
        self.at_most(count);
    }

    pub(super) fn at_most(&mut self, count: u32) {
        for _ in 0..count {
            if self.budget > 0 {
                self.statement();
            }
        }
        if !self.one_in(3) {
            self.print_statement();
        }
    }

    pub(super) fn nested(&mut self) {
        self.inheriting(Self::statements);
    }

    fn integer_statement(&mut self) {
        let mut value = self.integer();
        if self.rng.bool() {
            let [first, second] = self.twice(Self::integer);
            let sum = self.binary("add", first, second);
            value = self.binary("xor", value, sum);
        }
        self.offer(value, INT);
    }

    /// Makes a value that nothing looks at.
    fn dead_statement(&mut self) {
        let ty = self.any_type();
        self.scoped(|body| body.stack_variable(ty));
    }

    fn variable_statement(&mut self) {
        let ty = self.any_type();
        // The layout of a box would need a generic signature of its own.
        if ty < self.world.parameter() && self.one_in(3) {
            self.boxed_variable(ty);
        } else {
            self.stack_variable(ty);
        }
    }

    /// Prints an integer, and keeps it for later.
    pub(super) fn observe(&mut self, integer: ValueId) {
        self.offer(integer, INT);
        if !self.one_in(4) {
            self.print(integer);
        }
    }

    /// An integer that depends on a value, a place or a callback.
    pub(super) fn some_digest(&mut self) -> ValueId {
        self.scoped(|body| {
            if body.dispatch == Dispatch::Dynamic
                && body.one_in(3)
                && let Some(callback) = body.pick(body.scope.callbacks.clone())
            {
                body.call_and_observe(callback);
            }
            match body.existing(|ty| ty != INT).or_else(|| body.existing(|_| true)) {
                Some(value) if body.rng.bool() => body.digest(value.id, value.ty),
                _ => {
                    let place = body.any_place(|_| true);
                    body.digest_place(place)
                }
            }
        })
    }

    pub(super) fn print_statement(&mut self) {
        let mut digest = self.some_digest();
        if self.one_in(3) {
            let more = self.operand();
            digest = self.binary("add", digest, more);
        }
        self.offer(digest, INT);
        self.print(digest);
    }
}
