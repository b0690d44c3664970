//! Loads, stores and copies: their operands, their qualifiers, and what may be copied.

use ir_core::types::{BuiltinType, Fact, TypeKind};
use ir_core::{Flag, InstId, Opcode, Ownership, SilType, Type};

use super::{Checked, Checker};

impl Checker<'_, '_> {
    #[inline]
    pub(super) fn memory(&mut self, inst: InstId, opcode: Opcode) -> Checked {
        use Opcode as O;
        let view = self.view;
        match opcode {
            O::Load => self.load(inst),
            O::Store => self.stored(inst).and_then(|ty| self.store_qualifier(inst, ty)),
            O::StoreBorrow => self.stored(inst).map(drop),
            O::CopyAddr | O::ExplicitCopyAddr | O::MarkUnresolvedMoveAddr => {
                let ty = self.address(inst, 1)?;
                self.expect_operand(inst, 0, SilType::address(ty))?;
                let copies = opcode == O::CopyAddr && !view.flags(inst).has(Flag::Take);
                if copies { self.copyable(inst, ty) } else { Ok(()) }
            }
            O::CopyValue | O::RetainValue => {
                let ty = self.object(inst, 0)?;
                self.needs_ownership(inst, ty)?;
                self.copyable(inst, ty)
            }
            O::DestroyValue => self.object(inst, 0).and_then(|ty| self.needs_ownership(inst, ty)),
            O::BeginBorrow
            | O::MoveValue
            | O::ReleaseValue
            | O::ExplicitCopyValue
            | O::RefTailAddr => self.object(inst, 0).map(drop),
            O::StrongRetain | O::StrongRelease | O::DeallocRef => {
                let ty = self.object(inst, 0)?;
                self.require(inst, 0, self.may_be_reference(ty), "a reference")
            }
            O::DeallocBox => {
                self.object(inst, 0)?;
                self.require_kind(inst, 0, "a box", |kind| matches!(kind, TypeKind::Box(_)))
            }
            O::LoadBorrow
            | O::DestroyAddr
            | O::BeginAccess
            | O::LoadWeak
            | O::LoadUnowned
            | O::InitExistentialAddr
            | O::OpenExistentialAddr
            | O::DeinitExistentialAddr
            | O::TailAddr
            | O::RetainValueAddr
            | O::ReleaseValueAddr => self.address(inst, 0).map(drop),
            O::StoreWeak | O::StoreUnowned | O::Assign => {
                self.object(inst, 0)?;
                self.address(inst, 1).map(drop)
            }
            O::IndexAddr => self.address(inst, 0).and_then(|_| self.integer(inst, 1)),
            O::IndexRawPointer => {
                self.expect_operand(inst, 0, SilType::object(Type::RAW_POINTER))?;
                self.integer(inst, 1)
            }
            _ => Ok(()),
        }
    }

    fn integer(&mut self, inst: InstId, position: usize) -> Checked {
        self.object(inst, position)?;
        self.require_kind(inst, position, "a builtin integer", |kind| {
            matches!(kind, TypeKind::Builtin(BuiltinType::Int(_) | BuiltinType::Word))
        })
    }

    fn stored(&mut self, inst: InstId) -> Checked<Type> {
        let ty = self.address(inst, 1)?;
        self.expect_operand(inst, 0, SilType::object(ty)).map(|()| ty)
    }

    /// The qualifier of a load or a store, which it has exactly if the function has ownership.
    fn qualifier(&mut self, inst: InstId, choices: &str) -> Checked<Option<Flag>> {
        let mut flags = self.view.flags(inst).without(Flag::Raw).without(Flag::Volatile).iter();
        let (problem, help) = match (flags.next(), flags.next(), self.view.has_ownership()) {
            (qualifier @ Some(_), None, true) | (qualifier @ None, _, false) => {
                return Ok(qualifier);
            }
            // It counts for itself, and so asks nothing of the value's ownership.
            (Some(Flag::Assign), None, false) => return Ok(None),
            (None, _, true) => {
                ("has no qualifier, in a function with ownership", format!("add {choices}"))
            }
            (_, _, true) => ("has more than one qualifier", format!("keep one of {choices}")),
            (_, _, false) => {
                ("has a qualifier, in a function without ownership", "remove it".into())
            }
        };
        self.misuse("wrong-qualifier", inst, problem, &help).map(|()| None)
    }

    fn unfit_qualifier(
        &mut self,
        inst: InstId,
        qualifier: Flag,
        ty: Type,
        nontrivial: &str,
    ) -> Checked {
        let (what, choice) = if qualifier == Flag::Trivial {
            ("not trivial", nontrivial)
        } else {
            ("trivial", "`[trivial]`")
        };
        let problem =
            format!("is `[{qualifier}]`, but {} is {what}", self.show(SilType::object(ty)));
        self.misuse("wrong-qualifier", inst, &problem, &format!("use {choice}"))
    }

    fn load(&mut self, inst: InstId) -> Checked {
        let ty = self.address(inst, 0)?;
        if self.view.flags(inst).has(Flag::Raw) {
            self.require_kind(inst, 0, "the address of a builtin integer", |kind| {
                matches!(kind, TypeKind::Builtin(BuiltinType::Int(_)))
            })?;
        }
        let Some(qualifier) = self.qualifier(inst, "`[copy]`, `[take]` or `[trivial]`")? else {
            return Ok(());
        };
        if self.types.properties(ty).trivial == Fact::from(qualifier != Flag::Trivial) {
            return self.unfit_qualifier(inst, qualifier, ty, "`[copy]` or `[take]`");
        }
        if qualifier == Flag::Copy { self.copyable(inst, ty) } else { Ok(()) }
    }

    fn store_qualifier(&mut self, inst: InstId, ty: Type) -> Checked {
        let Some(qualifier) = self.qualifier(inst, "`[init]`, `[assign]` or `[trivial]`")? else {
            return Ok(());
        };
        // A value without ownership, such as `nil`, is stored as bits whatever its type.
        let has_ownership = self.view.ownership(self.view.operand(inst, 0)) != Ownership::None;
        let is_trivial = qualifier == Flag::Trivial;
        if is_trivial == has_ownership
            && self.types.properties(ty).trivial == Fact::from(!is_trivial)
        {
            return self.unfit_qualifier(inst, qualifier, ty, "`[init]` or `[assign]`");
        }
        Ok(())
    }

    fn needs_ownership(&mut self, inst: InstId, ty: Type) -> Checked {
        let view = self.view;
        let may_be_trivial =
            view.has_ownership() && view.ownership(view.operand(inst, 0)) == Ownership::None;
        self.require(
            inst,
            0,
            !(may_be_trivial && self.types.is_trivial(ty)),
            "a value of a type that is not trivial",
        )
    }

    fn copyable(&mut self, inst: InstId, ty: Type) -> Checked {
        if !self.is_past_raw || self.types.properties(ty).copyable != Fact::No {
            return Ok(());
        }
        let view = self.view;
        let (Some(operand), value) = (view.operands(inst).get(0), view.operand(inst, 0)) else {
            return Ok(());
        };
        let message = format!(
            "`{}` copies a value of the noncopyable type {}",
            view.opcode(inst),
            self.show(SilType::object(ty))
        );
        self.fail("noncopyable-copy", operand, message, |report| {
            if view.def_block(value).is_some() {
                report.label(value, "defined here");
            }
            report.help("move the value, or borrow it");
        })
    }
}
