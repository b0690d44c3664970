//! Types that are only known at run time: opened existentials, and the dynamic `Self`.
//!
//! An instruction that depends on one becomes a switch over the types that can turn up there, with
//! the instruction specialized in each arm. So a call through an existential is a direct call.

use cranelift_codegen::ir::{Block, Value};
use ir_concrete::{keeps_bytes, leaves_no_trace, opened_by};
use ir_core::types::TypeKind;
use ir_core::{Name, Opcode, Traits, Type};

use super::Translator;
use crate::census::Fact;
use crate::emit::Values;
use crate::error::{Obstacle, Result};
use crate::repr::Scalar;

/// Whether an instruction does the same whatever its types are.
fn ignores_types(opcode: Opcode) -> bool {
    use Opcode::*;
    let looks = matches!(opcode, UnconditionalCheckedCast | UncheckedTakeEnumDataAddr);
    leaves_no_trace(opcode)
        || keeps_bytes(opcode) && !looks
        || matches!(
            opcode,
            DeallocStack | WitnessMethod | EndBorrow | EndLifetime | FixLifetime | Br | CondBr
        )
}

impl Translator<'_, '_, '_> {
    /// Translates the instruction for each list of local types that it may meet.
    pub(super) fn with_local_types(&mut self) -> Result<Values> {
        let (view, opcode) = (self.view, self.view.opcode(self.inst));
        let opened =
            opcode.is(Traits::OPENS).then(|| opened_by(view, view.result(self.inst))).flatten();
        if let Some(name) = opened {
            let number = self.opened_number()?;
            self.set_number(name, number);
        }
        if ignores_types(opcode) {
            return self.instruction();
        }
        let mut names = self.e.program.concrete.local_types(view, self.inst);
        names.retain(|&name| Some(name) != opened);
        self.dispatch(&names)
    }

    fn dispatch(&mut self, names: &[Name]) -> Result<Values> {
        let Some((&name, rest)) = names.split_first() else { return self.instruction() };
        let (number, types) = (self.number(name)?, self.candidates(name)?);
        let results = self.all_scalars(self.view.results(self.inst))?;
        let arms = self.e.switch_each_type(number, types, None)?;
        Ok(self.in_arms(arms, results, |this, ty| {
            this.locals.push((name, ty));
            let values = this.dispatch(rest);
            this.locals.pop();
            values
        }))
    }

    /// Writes each of `arms`, and goes on with the `results` of the one that has run.
    pub(super) fn in_arms<K>(
        &mut self,
        arms: Vec<(Block, K)>,
        results: Vec<Scalar>,
        mut write: impl FnMut(&mut Self, K) -> Result<Values>,
    ) -> Values {
        let done = self.e.block_with(results.iter().copied());
        for (arm, key) in arms {
            self.e.enter(arm);
            let written = write(self, key);
            match written
                .and_then(|values| self.e.expect(&values, results.iter().copied()).map(|()| values))
            {
                Ok(values) if self.e.is_open() => self.e.jump(done, &values),
                Ok(_) => {}
                // The census can only say that a type may turn up, and this one does not.
                Err(Obstacle::Misfit) => self.e.fail("a value has a type that cannot occur here"),
                Err(obstacle) => self.give_up(&obstacle),
            }
        }
        self.e.enter(done)
    }

    /// The number of the type that the instruction opens.
    fn opened_number(&mut self) -> Result<Value> {
        let existential = self.word(self.view.operand(self.inst, 0))?;
        Ok(match self.view.opcode(self.inst) {
            Opcode::OpenExistentialAddr => self.e.erased_number(existential),
            Opcode::OpenExistentialBox => self.e.error_number(existential),
            Opcode::OpenExistentialRef => self.e.number_of(existential),
            _ => existential,
        })
    }

    /// Notes the class that `Self` stands for, while `self` is sure to be alive.
    pub(super) fn find_dynamic_self(&mut self) -> Result {
        let (view, concrete) = (self.view, &self.e.program.concrete);
        let uses_self =
            || view.all_insts().any(|inst| concrete.local_types(view, inst).contains(&Name::SELF));
        let Some(receiver) = concrete.receiver(view).filter(|_| uses_self()) else {
            return Ok(());
        };
        let (word, ty) = (self.word(receiver)?, self.type_of(receiver));
        let number =
            if self.e.program.concrete.is_class(ty) { self.e.number_of(word) } else { word };
        self.set_number(Name::SELF, number);
        Ok(())
    }

    fn set_number(&mut self, name: Name, number: Value) {
        self.save_number(name, number);
        self.numbers.insert(name, number);
    }

    fn number(&mut self, name: Name) -> Result<Value> {
        let known = self.numbers.get(&name).copied();
        known.or_else(|| self.restore_number(name)).ok_or(Obstacle::Misfit)
    }

    /// The types that the local type `name` may be.
    fn candidates(&mut self, name: Name) -> Result<Vec<Type>> {
        let view = self.view;
        let (source, opcode) =
            match view.archetype_definition(name).and_then(|value| view.def_inst(value)) {
                Some(opener) => (view.operand(opener, 0), Some(view.opcode(opener))),
                None if name == Name::SELF
                    && let Some(receiver) = self.e.program.concrete.receiver(view) =>
                {
                    (receiver, None)
                }
                None => return Err(Obstacle::Misfit),
            };
        let ty = self.type_of(source);
        let (fact, ty) = match (opcode, view.types().kind(ty)) {
            (
                _,
                TypeKind::Metatype { instance, .. }
                | TypeKind::ExistentialMetatype { instance, .. },
            ) => (Fact::Named, *instance),
            (None | Some(Opcode::OpenExistentialRef), _) => (Fact::Allocated, ty),
            _ => (Fact::Erased, ty),
        };
        let mut types = self.e.ask(fact, self.e.bound(ty));
        types.retain(|&ty| !matches!(view.types().kind(ty), TypeKind::Existential(_)));
        Ok(types)
    }
}
