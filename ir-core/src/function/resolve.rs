//! Works out what the text of a function leaves unsaid: canonical types, the types of results,
//! type-dependent operands, ownership, and which block arguments are reborrows.

use smallvec::SmallVec;

use super::PackedDef;
use crate::inst::{forwarded_ownership, result_ownership};
use crate::types::{Contains, TypeEnv, TypeKind};
use crate::{
    BlockId, Def, Flag, Function, Id, IdSet, Imm, InstId, Module, Name, Opcode, Ownership, SilType,
    Traits, Type, TypeList, Types, ValueId, View, Written,
};

/// Makes types canonical, and remembers the latest few, since a function repeats them.
struct Canonicalizer<'a> {
    types: Types<'a>,
    recent: [(Type, Type); 64],
    recent_lists: [(TypeList, TypeList); 16],
}

impl<'a> Canonicalizer<'a> {
    fn new(types: Types<'a>) -> Self {
        let recent_lists = [(TypeList::EMPTY, TypeList::EMPTY); _];
        Self { types, recent: [(Type::UNKNOWN, Type::UNKNOWN); _], recent_lists }
    }

    #[inline]
    fn update(&mut self, written: &mut Written) {
        let spelled = written.ty.ty();
        let recent = &mut self.recent[spelled.index() % 64];
        if recent.0 != spelled {
            *recent = (spelled, self.types.canonical(spelled));
        }
        written.ty = written.ty.with(recent.1);
    }

    fn update_list(&mut self, list: &mut TypeList) {
        let slot = list.index() % self.recent_lists.len();
        if self.recent_lists[slot].0 != *list {
            let mut resolved = SmallVec::<[Written; 4]>::from_slice(&self.types.cx()[*list]);
            resolved.iter_mut().for_each(|written| self.update(written));
            self.recent_lists[slot] = (*list, self.types.cx().type_list(&resolved));
        }
        *list = self.recent_lists[slot].1;
    }
}

impl Function {
    /// Makes an assembled function whole, once the module has its declarations. `ty` is the
    /// function's canonical type.
    pub fn resolve(&mut self, module: &Module, ty: Type, env: TypeEnv) {
        (self.ty, self.env) = (ty, env);
        let mut canonical = Canonicalizer::new(Types::new(module, env));
        self.undefs.clear();
        let (mut has_undefs, mut has_early_uses) = (false, false);
        for (_, value) in self.values.iter_mut() {
            canonical.update(&mut value.ty);
            has_undefs |= value.def == PackedDef::UNDEF;
            has_early_uses |= value.def == PackedDef::ERASED;
        }
        self.other_annotations.values_mut().for_each(|written| canonical.update(written));
        let mut has_archetypes = false;
        for imm in &mut self.imms {
            match imm {
                Imm::Type(written) | Imm::Formal(written) => canonical.update(written),
                Imm::Substitutions(list) | Imm::Types(list) if *list != TypeList::EMPTY => {
                    canonical.update_list(list)
                }
                _ => {}
            }
        }
        // Only a use before its definition leaves an erased stand-in behind.
        let order = if has_early_uses { self.definition_order() } else { self.blocks().collect() };
        for block in order {
            self.update_arguments(module, block);
            let mut next = self.first_inst(block);
            while let Some(inst) = next {
                has_archetypes |=
                    self.opcode(inst).is(Traits::OPENS) && self.register_archetype(module, inst);
                if has_undefs {
                    self.type_undefs(module, inst);
                }
                self.infer_types(module, inst);
                self.update_ownership(module, inst);
                next = self.next(inst);
            }
        }
        if has_archetypes {
            for inst in self.all_insts().collect::<Vec<_>>() {
                self.add_type_dependent_operands(module, inst);
            }
        }
        self.find_reborrows();
    }

    /// Works out the ownership of every value again, after the module has learned more of its types.
    pub fn refresh_ownership(&mut self, module: &Module) {
        for block in self.definition_order() {
            self.update_arguments(module, block);
            for inst in self.insts(block).collect::<Vec<_>>() {
                self.update_ownership(module, inst);
            }
        }
    }

    fn infer_types(&mut self, module: &Module, inst: InstId) {
        let results = self.results(inst);
        if results.is_empty() {
            return;
        }
        let view = View { module, function: self };
        let types = Types::new(module, self.env);
        let Some(inferred) =
            view.infer_results(inst).filter(|inferred| inferred.types.len() == results.len())
        else {
            return;
        };
        for (result, ty) in results.zip(inferred.types) {
            let annotated = self.written_type(result);
            if annotated.ty == ty.ty && annotated.spelling.is_some() {
                continue;
            }
            if annotated != Written::UNKNOWN {
                // With opaque values a coroutine yields values where its type says addresses.
                let yielded = self.opcode(inst) == Opcode::BeginApply;
                let read_as = if yielded && ty.ty.is_address() {
                    annotated.ty.to_address()
                } else {
                    annotated.ty
                };
                if inferred.approximate || types.may_equal_sil(read_as, ty.ty) {
                    continue;
                }
                // The uses are wrong about the type. They keep their word for the verifier.
                for operand in self
                    .uses(result)
                    .filter(|&operand| self.typed_operands.contains(operand))
                    .collect::<Vec<_>>()
                {
                    self.other_annotations.entry(operand).or_insert(annotated);
                }
            }
            self.values[result].ty = ty;
        }
    }

    /// Gives each `undef` that is written without a type the one that its place asks for.
    fn type_undefs(&mut self, module: &Module, inst: InstId) {
        for (position, operand) in self.operands(inst).enumerate() {
            let value = self.value(operand);
            if self.def(value) != Def::Undef || !self.ty(value).is_unknown() {
                continue;
            }
            let view = View { module, function: self };
            let other = || self.operand_values(inst).next_back().map(|last| self.ty(last));
            let ty = match (self.opcode(inst), position) {
                (Opcode::CondBr, 0) => Some(SilType::object(Type::INT1)),
                (Opcode::Store | Opcode::StoreBorrow | Opcode::Assign, 0) => {
                    other().map(SilType::to_object)
                }
                (Opcode::CopyAddr | Opcode::ExplicitCopyAddr, 0) => other(),
                (opcode, 0) if opcode.is(Traits::CALL) || opcode == Opcode::SlotApply => {
                    self.imms(inst).iter().find_map(|imm| match imm {
                        Imm::Type(callee) => Some(callee.ty),
                        _ => None,
                    })
                }
                _ => view
                    .call_signature(inst)
                    .and_then(|callee| callee.argument(position - 1, self.operands(inst).len() - 1))
                    .map(|param| {
                        if param.convention.is_indirect() {
                            SilType::address(param.ty)
                        } else {
                            SilType::object(param.ty)
                        }
                    }),
            };
            self.values[value].ty = ty.unwrap_or(SilType::UNKNOWN).into();
        }
    }

    fn update_arguments(&mut self, module: &Module, block: BlockId) {
        for position in 0..self.args(block).len() {
            self.update_argument_ownership(module, self.args(block)[position]);
        }
    }

    pub(crate) fn update_argument_ownership(&mut self, module: &Module, arg: ValueId) {
        let data = &mut self.values[arg];
        data.reborrow = self.has_ownership && (data.reborrow || data.flags.has(Flag::Reborrow));
        data.ownership = match data.flags.ownership {
            _ if !self.has_ownership || data.ty.ty.is_address() => Ownership::None,
            Some(_) if Types::new(module, self.env).is_trivial(data.ty.ty.ty()) => Ownership::None,
            None if data.reborrow => Ownership::Guaranteed,
            written => written.unwrap_or(Ownership::None),
        };
    }

    /// Works out the ownership that `inst` forwards and gives, and says whether a result's changed.
    #[inline(always)]
    pub(crate) fn update_ownership(&mut self, module: &Module, inst: InstId) -> bool {
        if !self.has_ownership {
            self.insts[inst].forwarded = Ownership::None;
            self.results(inst).for_each(|result| self.values[result].ownership = Ownership::None);
            return false;
        }
        self.insts[inst].forwarded = forwarded_ownership(View { module, function: self }, inst);
        let mut changed = false;
        for result in self.results(inst) {
            let ownership = result_ownership(View { module, function: self }, inst, result);
            changed |=
                std::mem::replace(&mut self.values[result].ownership, ownership) != ownership;
        }
        changed
    }

    /// Records the archetype that `inst` opens, and says whether there is one.
    pub(crate) fn register_archetype(&mut self, module: &Module, inst: InstId) -> bool {
        let Some(id) = (View { module, function: self }).opened_archetype(inst) else {
            return false;
        };
        self.archetypes.insert(id, self.result(inst));
        true
    }

    /// Makes `inst` use the definition of each local archetype in its types, so that none is
    /// erased or sunk while a type needs it.
    pub(crate) fn add_type_dependent_operands(&mut self, module: &Module, inst: InstId) {
        let mut values: Vec<ValueId> = self.operand_values(inst).collect();
        let count = values.len();
        for id in (View { module, function: self }).archetypes_in(inst) {
            let definition = self
                .archetype_definition(id)
                .filter(|&value| self.def_inst(value).is_some_and(|def| def != inst));
            values.extend(definition.filter(|value| !values[count..].contains(value)));
        }
        values.truncate(count + usize::from(u16::MAX));
        if values.len() > count || self.all_operands(inst).len() > count {
            self.replace_operands(inst, &values, values.len() - count, |position| {
                (position < count).then_some(position)
            });
        }
    }

    /// Older text does not mark reborrows. A guaranteed phi is one if its scope is ended, or if
    /// nothing else ends the scope that is passed to it.
    fn find_reborrows(&mut self) {
        if !self.has_ownership || self.edges.len() == 0 {
            return;
        }
        let (mut ended, mut phis) = (IdSet::default(), Vec::new());
        for block in self.blocks() {
            phis.extend(
                self.args(block).iter().filter(|&&arg| {
                    self.ownership(arg) == Ownership::Guaranteed && self.is_phi(arg)
                }),
            );
        }
        if phis.is_empty() {
            return;
        }
        for end in self.all_insts().filter(|&inst| self.opcode(inst) == Opcode::EndBorrow) {
            ended.insert(self.underlying_phi(self.operand(end, 0)));
        }
        let mut pending: Vec<ValueId> = phis
            .iter()
            .copied()
            .filter(|&phi| self.is_reborrow(phi) || ended.contains(phi))
            .collect();
        let mut found = IdSet::default();
        while let Some(phi) = pending.pop() {
            if found.insert(phi) {
                self.values[phi].reborrow = true;
                for input in
                    self.phi_inputs(phi).map(|input| self.underlying_phi(self.value(input)))
                {
                    ended.insert(input);
                    pending.extend(Some(input).filter(|&input| {
                        self.is_phi(input) && self.ownership(input) == Ownership::Guaranteed
                    }));
                }
            }
        }
        for phi in phis {
            let opens_unended_scope = |input: ValueId| {
                let opens = self.def_inst(input).is_some_and(|def| {
                    matches!(self.opcode(def), Opcode::BeginBorrow | Opcode::LoadBorrow)
                });
                (opens || (self.is_reborrow(input) && input != phi)) && !ended.contains(input)
            };
            if self
                .phi_inputs(phi)
                .any(|input| opens_unended_scope(self.underlying_phi(self.value(input))))
            {
                self.values[phi].reborrow = true;
            }
        }
    }
}

impl View<'_> {
    /// The id of the existential or pack element that `inst` opens.
    pub(crate) fn opened_archetype(self, inst: InstId) -> Option<Name> {
        if !self.opcode(inst).is(Traits::OPENS) {
            return None;
        }
        match *self.imms(inst).last()? {
            Imm::String(id) => Some(id),
            _ => self.archetypes_in(inst).first().copied(),
        }
    }

    /// The ids of the local archetypes in the types that are written in `inst`.
    fn archetypes_in(self, inst: InstId) -> Vec<Name> {
        let cx = self.cx();
        let (mut ids, mut pending) = (Vec::new(), Vec::new());
        let opens = |ty: Type| cx.summary(ty).contains.contains(Contains::LOCAL_ARCHETYPE);
        for imm in self.imms(inst) {
            match *imm {
                Imm::Type(written) | Imm::Formal(written) => {
                    pending.extend(Some(written.ty.ty()).filter(|&ty| opens(ty)))
                }
                Imm::Substitutions(list) | Imm::Types(list) => {
                    pending.extend(cx[list].iter().map(|ty| ty.ty.ty()).filter(|&ty| opens(ty)))
                }
                _ => {}
            }
        }
        while let Some(ty) = pending.pop() {
            match &cx[ty] {
                TypeKind::Opened { id, .. } | TypeKind::PackElement { id, .. } => ids.push(*id),
                kind => kind.for_each_child(|child| {
                    pending.extend(Some(child).filter(|&child| opens(child)))
                }),
            }
        }
        ids
    }
}
