//! What terminators hand to the caller and to their successors.

use hashbrown::HashSet;
use ir_core::types::{FunctionType, TypeKind};
use ir_core::{
    BlockId, CaseList, DeclTraits, Imm, InstId, Member, Name, Opcode, Release, SilType, Type,
};

use super::aggregates::Payload;
use super::{Checked, Checker};

impl<'a> Checker<'a, '_> {
    pub(super) fn terminator(&mut self, inst: InstId, opcode: Opcode) -> Checked {
        use Opcode as O;
        let view = self.view;
        match opcode {
            O::Br => self.branch(inst),
            O::CondBr => {
                self.expect_operand(inst, 0, SilType::object(Type::INT1))?;
                self.branch(inst)
            }
            O::Return | O::Throw | O::ThrowAddr | O::Unwind | O::Yield => {
                self.own.map_or(Ok(()), |own| self.exit_or_yield(inst, own))
            }
            O::SlotReturn => self.slot_return(inst),
            O::TryApply => self.try_apply(inst),
            O::SwitchEnum => self.switch_enum(inst),
            O::SwitchEnumAddr => {
                self.address(inst, 0)?;
                self.cases_of(inst)?;
                self.produces_nothing(inst)
            }
            O::SwitchValue => {
                let ty = self.object(inst, 0).map(SilType::object)?;
                if matches!(self.types.kind(ty.ty()), TypeKind::Builtin(_)) {
                    (1..view.operands(inst).len())
                        .try_for_each(|case| self.expect_operand(inst, case, ty))?;
                }
                self.produces_nothing(inst)
            }
            O::CheckedCastBr => {
                let source = self.object(inst, 0).map(SilType::object)?;
                let Some(cast) = view.get::<ir_core::inst::CheckedCastBr>(inst) else {
                    return Ok(());
                };
                // Metatypes and functions are lowered in more than one way.
                let is_nominal = matches!(self.types.kind(cast.target_type), TypeKind::Nominal { args, .. } if args.is_empty());
                let target =
                    if is_nominal { SilType::object(cast.target_type) } else { SilType::UNKNOWN };
                self.produces(inst, cast.success, Some(target))?;
                self.produces(inst, cast.failure, view.has_ownership().then_some(source))
            }
            O::CheckedCastAddrBr => {
                self.address(inst, 0)?;
                self.address(inst, 1)?;
                self.produces_nothing(inst)
            }
            _ => Ok(()),
        }
    }

    fn branch(&mut self, inst: InstId) -> Checked {
        let view = self.view;
        for edge in view.edges(inst) {
            let target = view.target(edge);
            for (operand, &arg) in view.edge_args(edge).zip(view.args(target)) {
                let wants = || format!("{} takes", view.block_label(target));
                self.expect_value(operand, view.value(operand), view.ty(arg), wants)?;
            }
        }
        Ok(())
    }

    /// Checks the arguments of a successor to which `inst` itself gives at most one value.
    fn produces(&mut self, inst: InstId, block: BlockId, ty: Option<SilType>) -> Checked {
        let view = self.view;
        let gives = || format!("`{}` gives {}", view.opcode(inst), view.block_label(block));
        self.expect_count(
            block,
            view.args(block).len(),
            usize::from(ty.is_some()),
            "argument",
            gives,
        )?;
        match (view.args(block), ty) {
            (&[arg], Some(ty)) => self.expect_value(arg, arg, ty, gives),
            _ => Ok(()),
        }
    }

    fn produces_nothing(&mut self, inst: InstId) -> Checked {
        let view = self.view;
        view.edges(inst).try_for_each(|edge| self.produces(inst, view.target(edge), None))
    }

    /// The one value that `function` returns, where `actual` is what the code takes it to be.
    fn returned(&self, function: &FunctionType, actual: SilType) -> SilType {
        let direct = SilType::object(self.types.result_type(function.direct_results()));
        if direct != actual
            && function.indirect_results().next().is_some()
            && self.has_opaque_values()
        {
            let all = SilType::object(self.types.result_type(&function.results));
            return if self.types.may_equal_sil(direct, actual) { direct } else { all };
        }
        direct
    }

    fn exit_or_yield(&mut self, inst: InstId, own: &'a FunctionType) -> Checked {
        let (view, kind) = (self.view, "wrong-exit");
        let error_is_indirect = own.error.as_ref().map(|error| error.convention.is_indirect());
        let mut operands = view.operands(inst);
        match (view.opcode(inst), operands.get(0)) {
            (Opcode::Return, Some(operand)) => {
                let value = view.value(operand);
                let expected = self.returned(own, view.ty(value));
                self.expect_value(operand, value, expected, || "the function returns".into())
            }
            (Opcode::Throw | Opcode::ThrowAddr, _) if own.error.is_none() => self.misuse(
                kind,
                inst,
                "is in a function that cannot throw",
                "add an `@error` result to its type",
            ),
            (Opcode::Throw, _) if error_is_indirect == Some(true) && !self.has_opaque_values() => {
                self.misuse(
                    kind,
                    inst,
                    "is in a function whose error is indirect",
                    "store the error, and use `throw_addr`",
                )
            }
            (Opcode::ThrowAddr, _) if error_is_indirect == Some(false) => {
                self.misuse(kind, inst, "is in a function whose error is direct", "use `throw`")
            }
            (Opcode::Throw, Some(operand)) => {
                let expected =
                    own.error.as_ref().map_or(SilType::UNKNOWN, |error| SilType::object(error.ty));
                self.expect_value(operand, view.value(operand), expected, || {
                    "the function throws".into()
                })
            }
            (Opcode::Unwind | Opcode::Yield, _) if own.coroutine.is_none() => self.misuse(
                kind,
                inst,
                "is in a function that is not a coroutine",
                "make its type `@yield_once`",
            ),
            (Opcode::Yield, _) => {
                let wants = "the coroutine yields";
                self.expect_count(inst, operands.len(), own.yields.len(), "value", || {
                    wants.into()
                })?;
                for (operand, part) in operands.by_ref().zip(&own.yields) {
                    self.expect_passed(operand.into(), view.value(operand), part, wants)?;
                }
                self.produces_nothing(inst)
            }
            _ => Ok(()),
        }
    }

    fn try_apply(&mut self, inst: InstId) -> Checked {
        let view = self.view;
        let Some(callee) = self.call(inst)? else { return Ok(()) };
        let mut targets = view.edges(inst).map(|edge| view.target(edge));
        let (Some(normal), Some(error)) = (targets.next(), targets.next()) else { return Ok(()) };
        let actual = view.args(normal).first().map_or(SilType::UNKNOWN, |&arg| view.ty(arg));
        self.produces(inst, normal, Some(self.returned(callee, actual)))?;
        let by_value = view.returns_indirect_results_as_values(inst);
        let thrown =
            callee.error.as_ref().filter(|error| by_value || !error.convention.is_indirect());
        self.produces(inst, error, thrown.map(|error| SilType::object(error.ty)))
    }

    fn switch_enum(&mut self, inst: InstId) -> Checked {
        let view = self.view;
        let ty = self.object(inst, 0)?;
        let cases = &view.cx()[self.cases_of(inst)?];
        let may_ignore = !view.has_ownership() || view.module.dialect.release == Release::Swift5;
        let is_swift_6_0 = view.module.dialect.release == Release::Swift6_0;
        for (position, edge) in view.edges(inst).enumerate() {
            let block = view.target(edge);
            let takes_nothing = view.args(block).is_empty();
            if takes_nothing && may_ignore {
                continue;
            }
            if position == cases.len() && !view.has_ownership() && is_swift_6_0 {
                self.produces(inst, block, None)?;
                continue;
            }
            // A default that only one case can reach may stand for that case. In Swift 6.0 it must.
            let is_whole = view.args(block).first().is_some_and(|&arg| view.ty(arg).ty() == ty);
            let case = match cases.get(position) {
                Some(&case) => Some(view.cx()[case].name),
                None if is_whole && !(is_swift_6_0 && self.has_no_future_cases(ty)) => None,
                None => self.sole_unlisted_case(ty, cases),
            };
            let produced = match case.map(|case| self.payload(ty, case)) {
                Some(Payload::None) => None,
                Some(Payload::Of(payload)) => Some(SilType::object(payload)),
                None if self.types.visible_layout(ty).is_some() => Some(SilType::object(ty)),
                Some(Payload::Unknown) | None => (!takes_nothing).then_some(SilType::UNKNOWN),
            };
            self.produces(inst, block, produced)?;
        }
        Ok(())
    }

    /// With library evolution, which no text shows, a public enum may gain cases.
    fn has_no_future_cases(&self, ty: Type) -> bool {
        self.types.visible_layout(ty).is_some_and(|decl| {
            decl.traits.contains(DeclTraits::FROZEN)
                || !decl.traits.intersects(DeclTraits::PUBLIC | DeclTraits::OBJC)
        }) || self.types.optional_payload(ty).is_some()
    }

    fn sole_unlisted_case(&self, ty: Type, listed: &[Member]) -> Option<Name> {
        let listed: HashSet<Name> = listed.iter().map(|&case| self.view.cx()[case].name).collect();
        let all = self.types.visible_layout(ty)?.cases.iter().map(|case| case.name);
        let mut unlisted = all.filter(|case| !listed.contains(case));
        unlisted.next().filter(|_| unlisted.next().is_none())
    }

    /// Checks that a switch or a select names each case of its enum once, or has a default.
    pub(super) fn cases_of(&mut self, inst: InstId) -> Checked<CaseList> {
        let (view, cx) = (self.view, self.view.cx());
        let list = view
            .imms(inst)
            .iter()
            .find_map(|imm| if let Imm::Cases(list) = *imm { Some(list) } else { None });
        let list = list.unwrap_or_else(|| cx.case_list(&[]));
        let ty = self.operand_type(inst, 0).ty();
        let names = || cx[list].iter().map(|&case| cx[case].name);
        let layout = self.enum_layout(inst, ty)?;
        // Nearly every switch lists all the cases as they are declared.
        if layout.is_some_and(|decl| decl.cases.iter().map(|case| case.name).eq(names())) {
            return Ok(list);
        }
        let mut seen = HashSet::new();
        for name in names() {
            if let Some(decl) = layout {
                self.known_case(inst, ty, decl, name)?;
            }
            if !seen.insert(name) {
                let problem = format!("has the case `{}` twice", &cx[name]);
                self.misuse("wrong-cases", inst, &problem, "remove one of them")?;
            }
        }
        let outcomes = view.edges(inst).len().max(view.operands(inst).len() - 1);
        if let Some(decl) = layout.filter(|_| outcomes == cx[list].len())
            && let Some(missing) = decl.cases.iter().find(|case| !seen.contains(&case.name))
        {
            let problem = format!("does not cover the case `{}`", &cx[missing.name]);
            self.misuse("wrong-cases", inst, &problem, "add the case, or a `default`")?;
        }
        Ok(list)
    }
}
