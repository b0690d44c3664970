//! Calls of functions by name: plain, generic, throwing and yielding.

use ir_core::types::Convention;
use ir_core::{FunctionId, Ownership, Target, Type, TypeList, ValueId, ValueList};

use super::memory::Place;
use super::{Body, Cleanup};
use crate::world::{Callable, Interface, Ty};

/// At most about how many statements a function runs before it stops making calls.
pub(super) const MAX_COST: u32 = 300;
/// The mask for the parameter that bounds a recursion.
pub(super) const MAX_RECURSION: u32 = 3;

/// A callee with its generic argument put in.
struct Call {
    function: FunctionId,
    interface: Interface,
    substitutions: TypeList,
}

impl Body<'_, '_> {
    /// Whether something of this cost may still run here. If so, it is paid for.
    pub(super) fn afford(&mut self, cost: u32) -> bool {
        let total = self.cost + cost * self.frequency;
        self.cost = if total <= MAX_COST { total } else { return false };
        true
    }

    pub(super) fn call_statement(&mut self) {
        let world = self.world;
        if let Some(callee) = self.pick(&world.functions)
            && self.afford(callee.cost)
        {
            self.call(callee);
        }
    }

    pub(super) fn call(&mut self, callee: &Callable) {
        callee.is_called.set(true);
        let (world, mut interface) = (self.world, callee.interface.clone());
        let mut substitutions = TypeList::EMPTY;
        if interface.params.first().is_some_and(|&(_, ty)| ty == world.parameter()) {
            let own = self.specimen.map(|_| world.parameter());
            let argument = self.pick(world.conformers.iter().copied().chain(own));
            let argument = argument.expect("the protocol has conformers");
            let Interface { params, result, yields, .. } = &mut interface;
            for (_, ty) in params.iter_mut().chain(result).chain(yields) {
                *ty = if *ty == world.parameter() { argument } else { *ty };
            }
            substitutions = self.editor.module().cx.type_list(&[world[argument].ty.into()]);
        }
        let depth = interface.recurses.then(|| {
            let depth = self.operand();
            self.with_literal("and", depth, MAX_RECURSION.into())
        });
        self.invoke(&Call { function: callee.id, interface, substitutions }, depth);
    }

    /// Calls the function that is being written, with less depth left.
    pub(super) fn recurse(&mut self, function: FunctionId, depth: ValueId) {
        let zero = self.literal(0);
        let goes_deeper = self.compare("sgt", depth, zero);
        let arms = self.fork(goes_deeper);
        let call =
            Call { function, interface: self.interface.clone(), substitutions: TypeList::EMPTY };
        self.join(&arms, &[], |body, arm| {
            if arm == 0 {
                let depth = body.with_literal("sub", depth, 1);
                body.invoke(&call, Some(depth));
            }
            Vec::new()
        });
    }

    fn invoke(&mut self, call: &Call, depth: Option<ValueId>) {
        if let Some(yielded) = call.interface.yields {
            return self.inheriting(|body| body.run_coroutine(call, yielded));
        }
        let (mut out, mut direct) = (None, None);
        match call.interface.result {
            Some((Convention::Out, ty)) => out = Some((self.slot(ty, &[]), ty)),
            result => direct = result.map(|(_, ty)| ty),
        }
        let result = self.inheriting(|body| {
            let (callee, mut args) = body.callee_and_arguments(call, depth);
            args.insert_many(0, out.map(|(slot, _)| slot));
            if call.interface.throws {
                return body.try_call(callee, args, call.substitutions, out, direct);
            }
            let ty = body.editor.ty(callee);
            direct.and(Some(body.emit().apply(callee, args, call.substitutions, ty, None, None)))
        });
        let digest = match (out, result.zip(direct)) {
            (Some((slot, ty)), _) => {
                let place = self.adopt_memory(slot, ty);
                self.rng.bool().then(|| self.digest_place(place))
            }
            (_, Some((value, ty))) => {
                self.adopt(value, ty);
                self.rng.bool().then(|| self.digest(value, ty))
            }
            _ => None,
        };
        digest.into_iter().for_each(|digest| self.observe(digest));
    }

    /// Evaluates the arguments, which stay as the callee needs them for the rest of the scope.
    fn callee_and_arguments(
        &mut self,
        call: &Call,
        depth: Option<ValueId>,
    ) -> (ValueId, ValueList) {
        // It comes first, so that what it captures is not also passed exclusively.
        let callback = call.interface.takes_callback.then(|| self.callback());
        let mut args: ValueList = depth.into_iter().collect();
        for &(convention, ty) in &call.interface.params[args.len()..] {
            args.push(self.pass(convention, ty));
        }
        args.extend(callback);
        (self.emit().reference_to(call.function), args)
    }

    /// An argument or a value to yield.
    pub(super) fn pass(&mut self, convention: Convention, ty: Ty) -> ValueId {
        let shape = &self.world[ty];
        match convention {
            Convention::Owned | Convention::Unowned => self.owned(ty),
            Convention::In => {
                let slot = self.slot(ty, &[]);
                self.initialize(slot, ty);
                slot
            }
            Convention::Inout => {
                let place = self.variable_of(ty, Place::is_exclusive);
                let place = place.unwrap_or_else(|| self.stack_variable(ty));
                self.scope.places.retain(|other| other.root != place.root);
                self.access(place, ir_core::Flag::Modify)
            }
            Convention::InGuaranteed if shape.loadable && !shape.trivial && self.one_in(3) => {
                let value = self.alive(ty);
                let (value, slot) = (self.borrowed(value, ty), self.slot(ty, &[]));
                let stored = self.emit().store_borrow(value, slot);
                self.defer(Cleanup::EndBorrow(stored));
                stored
            }
            Convention::InGuaranteed => match self.variable_of(ty, |_| true) {
                Some(place) if place.is_shared || self.rng.bool() => self.temporary_copy(place),
                found => {
                    let place = found.unwrap_or_else(|| self.stack_variable(ty));
                    self.restrict(place, |place| place.is_writable = false);
                    place.address
                }
            },
            _ => {
                let mut value = self.alive(ty);
                if self.one_in(3) {
                    value = self.copy(value, ty);
                    self.adopt(value, ty);
                }
                self.defer(Cleanup::Pin(value));
                value
            }
        }
    }

    /// Calls a function that throws, and either passes its error on or makes up a result.
    fn try_call(
        &mut self,
        callee: ValueId,
        args: ValueList,
        substitutions: TypeList,
        out: Option<(ValueId, Ty)>,
        direct: Option<Ty>,
    ) -> Option<ValueId> {
        let [normal, failed] = [self.editor.add_block(), self.editor.add_block()];
        let result = match direct {
            Some(ty) => self.argument(normal, ty, Ownership::Owned),
            None => self.editor.add_argument(normal, Type::UNIT, Ownership::None),
        };
        let (error_type, callee_type) = (self.world.error, self.editor.ty(callee));
        let error = self.argument(failed, error_type, Ownership::Owned);
        self.emit().try_apply(callee, args, substitutions, callee_type, None, None, normal, failed);
        let result = direct.map(|_| result);
        if self.interface.throws && self.rng.bool() {
            self.enter(failed);
            self.leave_throwing(error);
            self.enter(normal);
            return result;
        }
        let results = self.join(&[normal, failed], direct.as_slice(), |body, arm| {
            if arm == 0 {
                return result.into_iter().collect();
            }
            body.adopt(error, error_type);
            let digest = body.digest(error, error_type);
            body.observe(digest);
            out.into_iter().for_each(|(slot, ty)| body.initialize(slot, ty));
            direct.map(|ty| body.owned(ty)).into_iter().collect()
        });
        results.first().copied()
    }

    fn run_coroutine(&mut self, call: &Call, (convention, ty): (Convention, Ty)) {
        let (callee, args) = self.callee_and_arguments(call, None);
        let callee_type = self.editor.ty(callee);
        let begin =
            self.emit().begin_apply(callee, args, call.substitutions, callee_type, None, None);
        let results: ValueList = self.editor.results(begin).collect();
        self.defer(Cleanup::EndCoroutine(results[1]));
        self.receive(results[0], convention, ty);
        self.print_statement();
        self.statements();
    }

    /// Takes a parameter or a yielded value into the scope.
    pub(super) fn receive(&mut self, value: ValueId, convention: Convention, ty: Ty) {
        match convention {
            Convention::Owned => _ = self.adopt(value, ty),
            Convention::In => _ = self.adopt_memory(value, ty),
            Convention::Inout => self.scope.places.push(Place::private(value, ty)),
            Convention::InGuaranteed => self.scope.places.push(Place::constant(value, ty)),
            _ => _ = self.offer(value, ty),
        }
    }

    /// Yields once, and ends both ways.
    pub(super) fn yield_and_finish(&mut self, (convention, ty): (Convention, Ty)) {
        let [resume, unwind, done] = [(); 3].map(|()| self.editor.add_block());
        self.scoped(|body| {
            let value = body.pass(convention, ty);
            body.emit().r#yield(&[value][..], resume, unwind);
            body.enter(unwind);
            body.diverging(Self::print_statement);
            body.clean_up_to(0);
            body.emit().unwind();
            body.enter(resume);
        });
        self.print_statement();
        self.clean_up_to(0);
        self.emit().br(Target::from(done));
        self.enter(done);
        self.return_nothing();
    }
}
