//! Branches, loops and the ways out of them.

use ir_core::{BlockId, CaseList, Flags, Ownership, Release, Target, Type, ValueId, ValueList};

use super::{Body, Value};
use crate::world::{Case, Form, INT, Ty};

/// A loop turns at most this often. It is also the mask of a count that is not constant.
const MAX_TURNS: u32 = 3;

/// The blocks in which a function ends, which are made when something first branches there.
#[derive(Clone, Copy, Default)]
pub(super) struct Exits {
    /// The address of an indirect result.
    pub out: Option<ValueId>,
    pub returns: Option<BlockId>,
    pub throws: Option<BlockId>,
}

#[derive(Clone)]
pub(super) struct Loop {
    /// How many cleanups belong to the scopes around it.
    floor: usize,
    /// The types of the values that go from turn to turn, and out of the loop.
    carried: Vec<Ty>,
    latch: BlockId,
    exit: BlockId,
}

/// One successor of a `switch_enum`. A default for several cases gets the enum itself.
pub(super) struct Arm {
    pub block: BlockId,
    pub payload: Option<Value>,
}

impl Body<'_, '_> {
    /// Ends the block with a `cond_br` to two new ones.
    pub(super) fn fork(&mut self, condition: ValueId) -> [BlockId; 2] {
        let arms = [self.editor.add_block(), self.editor.add_block()];
        self.emit().cond_br(condition, arms[0], arms[1]);
        arms
    }

    fn block_taking(&mut self, types: &[Ty]) -> (BlockId, Vec<ValueId>) {
        let block = self.editor.add_block();
        (block, types.iter().map(|&ty| self.argument(block, ty, Ownership::Owned)).collect())
    }

    /// Lets `write` fill each arm in a scope of its own, and goes on where they meet, with the
    /// owned values that they give.
    pub(super) fn join(
        &mut self,
        arms: &[BlockId],
        results: &[Ty],
        mut write: impl FnMut(&mut Self, usize) -> Vec<ValueId>,
    ) -> Vec<ValueId> {
        let (join, phis) = self.block_taking(results);
        for (index, &arm) in arms.iter().enumerate() {
            self.enter(arm);
            let values = self.scoped(|body| write(body, index));
            self.emit().br(Target::new(join, values));
        }
        self.enter(join);
        phis
    }

    /// The cases that a switch names. Any others go to its default.
    pub(super) fn listed_cases<'c>(&mut self, cases: &'c [Case]) -> &'c [Case] {
        if self.one_in(4) { &cases[self.rng.usize(1..cases.len())..] } else { cases }
    }

    pub(super) fn case_list(&self, cases: &[Case]) -> CaseList {
        let members: Vec<_> = cases.iter().map(|case| case.member).collect();
        self.editor.module().cx.case_list(&members)
    }

    /// Ends the block with a `switch_enum` that passes `value` on with `ownership`.
    pub(super) fn switch(
        &mut self,
        value: ValueId,
        ty: Ty,
        cases: &[Case],
        ownership: Ownership,
    ) -> Vec<Arm> {
        let mut listed = self.listed_cases(cases);
        // Swift 6.0 miscompiles a default that takes a payload.
        if self.editor.module().dialect.release == Release::Swift6_0
            && listed.len() + 1 == cases.len()
            && cases[0].payload.is_some()
        {
            listed = cases;
        }
        // Swift takes a default that only one case reaches to be that case.
        let default = match &cases[..cases.len() - listed.len()] {
            [] => None,
            [only] => Some(only.payload),
            _ => Some(Some(ty)),
        };
        let arms: Vec<Arm> = (listed.iter().map(|case| case.payload).chain(default))
            .map(|payload| {
                let block = self.editor.add_block();
                let payload =
                    payload.map(|ty| Value { id: self.argument(block, ty, ownership), ty });
                Arm { block, payload }
            })
            .collect();
        let members = self.case_list(listed);
        let blocks: Vec<BlockId> = arms.iter().map(|arm| arm.block).collect();
        // A case without a payload has no ownership of its own to pass on.
        let spelled = !self.world[ty].trivial && self.editor.ownership(value) == Ownership::None;
        let flags = if spelled { ownership.into() } else { Flags::default() };
        self.emit().flags(flags).switch_enum(value, members, &blocks[..]);
        arms
    }

    fn some_loadable_types(&mut self) -> Vec<Ty> {
        (0..self.rng.u8(..3)).map(|_| self.loadable_type()).collect()
    }

    fn owned_values(&mut self, types: &[Ty]) -> Vec<ValueId> {
        types.iter().map(|&ty| self.owned(ty)).collect()
    }

    fn adopt_each(&mut self, values: &[ValueId], types: &[Ty]) {
        values.iter().zip(types).for_each(|(&value, &ty)| _ = self.adopt(value, ty));
    }

    /// Fills arms with statements. Each arm owns `heirlooms`, and starts with `open`.
    fn statements_in_arms(&mut self, arms: &[BlockId], open: impl Fn(&mut Self, usize)) {
        let (heirlooms, types) = (self.give_up_some(), self.some_loadable_types());
        let results = self.join(arms, &types, |body, arm| {
            body.adopt_all(&heirlooms);
            open(body, arm);
            body.statements();
            body.owned_values(&types)
        });
        self.adopt_each(&results, &types);
    }

    pub(super) fn if_statement(&mut self) {
        let condition = self.condition();
        // Testing the same condition again gives jumps to thread.
        for _ in 0..1 + u8::from(self.one_in(5)) {
            let arms = self.fork(condition);
            self.statements_in_arms(&arms, |_, _| {});
        }
    }

    pub(super) fn switch_value_statement(&mut self) {
        let value = self.operand();
        let value = self.with_literal("and", value, 3);
        let cases: ValueList = (0..self.rng.i64(1..=2)).map(|case| self.literal(case)).collect();
        let arms: Vec<BlockId> = (0..=cases.len()).map(|_| self.editor.add_block()).collect();
        self.emit().switch_value(value, cases, &arms[..]);
        self.statements_in_arms(&arms, |_, _| {});
    }

    pub(super) fn switch_enum_statement(&mut self) {
        let world = self.world;
        let is_enum = |ty| world[ty].loadable && matches!(world[ty].form, Form::Enum(_));
        let Some(ty) = self.type_where(is_enum) else { return };
        let Form::Enum(cases) = &world[ty].form else { return };
        let (value, ownership) = if self.rng.bool() {
            (self.owned(ty), Ownership::Owned)
        } else {
            let value = self.alive(ty);
            (self.borrowed(value, ty), Ownership::Guaranteed)
        };
        let arms = self.switch(value, ty, cases, ownership);
        let blocks: Vec<BlockId> = arms.iter().map(|arm| arm.block).collect();
        self.statements_in_arms(&blocks, |body, arm| match arms[arm].payload {
            Some(Value { id, ty }) if ownership == Ownership::Owned => _ = body.adopt(id, ty),
            Some(Value { id, ty }) => _ = body.offer(id, ty),
            None => {}
        });
    }

    /// A counted loop that tests before its first turn, or after it.
    pub(super) fn loop_statement(&mut self) {
        let turns = if self.rng.bool() {
            let turns = self.rng.u32(..=MAX_TURNS);
            self.literal(turns.into())
        } else {
            let turns = self.operand();
            self.with_literal("and", turns, MAX_TURNS.into())
        };
        let lenders = self.one_in(3).then(|| self.lenders()).flatten();
        let carried = self.some_loadable_types();
        let mut initial = self.owned_values(&carried);
        initial.push(self.literal(0));
        let (header, phis) = self.block_taking(&carried);
        let index = self.argument(header, INT, Ownership::None);
        initial.extend(lenders.map(|[first, _]| self.emit().begin_borrow(first.id)));
        self.emit().br(Target::new(header, initial));
        self.enter(header);
        let reborrow = lenders.map(|lenders| self.receive_reborrow(&lenders));

        let (latch, mut next) = self.block_taking(&carried);
        let (exit, results) = self.block_taking(&carried);
        let tests_first = self.rng.bool();
        if tests_first {
            self.leave_unless_below(index, turns, Target::new(exit, phis.iter().copied()));
        }
        let floor = self.scope.cleanups.len();
        self.loops.push(Loop { floor, carried: carried.clone(), latch, exit });
        self.frequency *= MAX_TURNS;
        let values = self.scoped(|body| {
            body.offer(index, INT);
            body.adopt_each(&phis, &carried);
            body.loop_body();
            body.owned_values(&carried)
        });
        self.frequency /= MAX_TURNS;
        self.loops.pop();
        self.emit().br(Target::new(latch, values));

        self.enter(latch);
        let index = self.with_literal("add", index, 1);
        if !tests_first {
            self.leave_unless_below(index, turns, Target::new(exit, next.iter().copied()));
        }
        next.push(index);
        if let Some((mut borrow, [_, second])) = reborrow.zip(lenders) {
            if !self.one_in(3) {
                self.emit().end_borrow(borrow);
                borrow = self.emit().begin_borrow(second.id);
            }
            next.push(borrow);
        }
        self.emit().br(Target::new(header, next));
        self.enter(exit);
        self.adopt_each(&results, &carried);
    }

    fn loop_body(&mut self) {
        // What does not change from turn to turn may be hoisted.
        if self.rng.bool() {
            let global = self.global_place();
            let digest = self.digest_place(global);
            self.observe(digest);
        }
        self.statements();
    }

    fn leave_unless_below(&mut self, index: ValueId, turns: ValueId, exit: Target) {
        let goes_on = self.compare("slt", index, turns);
        let [stay, leave] = self.fork(goes_on);
        self.enter(leave);
        self.emit().br(exit);
        self.enter(stay);
    }

    /// `if condition { leave }`, where `leave` ends its block.
    pub(super) fn guard(&mut self, condition: ValueId, leave: impl FnOnce(&mut Self)) {
        let [leaving, staying] = self.fork(condition);
        self.enter(leaving);
        self.diverging(leave);
        self.enter(staying);
    }

    /// Breaks, continues, throws or returns on some condition.
    pub(super) fn exit_statement(&mut self) {
        let condition = self.condition();
        if let Some(target) = self.rng.choice(&self.loops).cloned().filter(|_| !self.one_in(4)) {
            self.guard(condition, |body| {
                let values = body.owned_values(&target.carried);
                body.clean_up_to(target.floor);
                let block = if body.rng.bool() { target.exit } else { target.latch };
                body.emit().br(Target::new(block, values));
            });
        } else if self.interface.throws && !self.one_in(4) {
            self.throw_if(condition);
        } else if self.exits.is_some() {
            self.guard(condition, Self::leave_returning);
        }
    }

    pub(super) fn throw_if(&mut self, condition: ValueId) {
        self.guard(condition, |body| {
            let error = body.owned(body.world.error);
            body.leave_throwing(error);
        });
    }

    /// A check that traps by itself, or in a block that leaks everything.
    pub(super) fn check_statement(&mut self) {
        let failure = self.failure();
        if self.rng.bool() {
            return self.fail_if(failure);
        }
        self.guard(failure, |body| {
            if let Some(value) = body.existing(|_| true) {
                let digest = body.digest(value.id, value.ty);
                body.print(digest);
            }
            let truth = body.literal_of(Type::INT1, -1);
            body.fail_if(truth);
            body.emit().unreachable();
        });
    }

    /// Makes the result, cleans up, and branches to the block that returns.
    pub(super) fn leave_returning(&mut self) {
        let mut exits = self.exits.unwrap_or_default();
        let mut direct = Vec::new();
        match (self.interface.result, exits.out) {
            (Some((_, ty)), Some(out)) => self.initialize(out, ty),
            (result, _) => direct.extend(result.map(|(_, ty)| ty)),
        }
        let values = self.owned_values(&direct);
        self.clean_up_to(0);
        let block = *exits.returns.get_or_insert_with(|| self.block_taking(&direct).0);
        self.exits = Some(exits);
        self.emit().br(Target::new(block, values));
    }

    pub(super) fn leave_throwing(&mut self, error: ValueId) {
        let mut exits = self.exits.unwrap_or_default();
        self.clean_up_to(0);
        let block = *exits.throws.get_or_insert_with(|| self.block_taking(&[self.world.error]).0);
        self.exits = Some(exits);
        self.emit().br(Target::new(block, [error]));
    }
}
