//! Casts, literals and the other instructions whose operand or result must be of some kind.

use ir_core::types::{BuiltinType, Representation, TypeKind};
use ir_core::{DeclKind, InstId, Opcode, SilType, Type};

use super::{Checked, Checker};

impl Checker<'_, '_> {
    #[inline]
    pub(super) fn conversion(&mut self, inst: InstId, opcode: Opcode) -> Checked {
        use {BuiltinType as B, Opcode as O, TypeKind as K};
        match opcode {
            O::CondFail => self.expect_operand(inst, 0, SilType::object(Type::INT1)),
            O::IntegerLiteral => self.gives(inst, "a builtin integer", |kind| {
                matches!(kind, K::Builtin(B::Int(_) | B::Word | B::IntLiteral))
            }),
            O::FloatLiteral => self.gives(inst, "a builtin float", |kind| {
                matches!(kind, K::Builtin(B::Float(_) | B::Other(_)))
            }),
            O::Metatype | O::ValueMetatype => self.gives(inst, "a metatype", |kind| {
                matches!(kind, K::Metatype { .. } | K::ExistentialMetatype { .. })
            }),
            O::AllocBox => self.gives(inst, "a box", |kind| matches!(kind, K::Box(_))),
            O::AllocRef => {
                let decls = self.view.module.decls();
                self.gives(inst, "a class", |kind| {
                    matches!(*kind, K::Nominal { decl, .. } if decls[decl].kind == DeclKind::Class)
                })
            }
            O::Upcast => self.upcast(inst),
            O::AddressToPointer => {
                self.address(inst, 0)?;
                self.gives(inst, "a raw pointer", |kind| *kind == K::Builtin(B::RawPointer))
            }
            O::PointerToAddress => {
                self.expect_operand(inst, 0, SilType::object(Type::RAW_POINTER))?;
                self.gives_address(inst)
            }
            O::UncheckedAddrCast => self.address(inst, 0).and_then(|_| self.gives_address(inst)),
            O::UncheckedRefCastAddr => {
                self.address(inst, 0)?;
                self.address(inst, 1).map(drop)
            }
            O::RawPointerToRef => self.expect_operand(inst, 0, SilType::object(Type::RAW_POINTER)),
            O::RefToRawPointer | O::RefToUnowned | O::RefToUnmanaged | O::InitExistentialRef => {
                let ty = self.object(inst, 0)?;
                let referent = self.types.optional_payload(ty).unwrap_or(ty);
                self.require(inst, 0, self.may_be_reference(referent), "a reference")
            }
            O::UncheckedRefCast
            | O::UncheckedTrivialBitCast
            | O::UncheckedBitwiseCast
            | O::UncheckedValueCast
            | O::UnconditionalCheckedCast
            | O::OpenExistentialRef => self.object(inst, 0).map(drop),
            O::ConvertFunction | O::ConvertEscapeToNoEscape => {
                self.object(inst, 0)?;
                self.require_kind(inst, 0, "a function", |kind| matches!(kind, K::Function(_)))?;
                self.gives(inst, "a function", |kind| matches!(kind, K::Function(_)))
            }
            O::ThinToThickFunction => {
                self.require_kind(
                    inst,
                    0,
                    "a function without context",
                    |kind| matches!(kind, K::Function(function) if !function.has_context()),
                )?;
                self.gives(inst, "a closure", |kind| {
                    matches!(kind, K::Function(function) if matches!(function.repr, Representation::Thick(_)))
                })
            }
            _ => Ok(()),
        }
    }

    /// Whether values of `ty` may be one counted pointer.
    pub(super) fn may_be_reference(&self, ty: Type) -> bool {
        match self.certain_kind(ty) {
            Some(TypeKind::Nominal { decl, .. }) => {
                self.view.module.decls()[*decl].kind == DeclKind::Class
            }
            Some(TypeKind::Tuple(_)) => false,
            Some(TypeKind::Builtin(_)) => !self.types.is_trivial(ty),
            _ => true,
        }
    }

    /// Demands that the result, whose type is written in the instruction, `fits`.
    #[inline]
    fn gives(&mut self, inst: InstId, wanted: &str, fits: impl Fn(&TypeKind) -> bool) -> Checked {
        let ty = self.view.ty(self.view.result(inst));
        let kind_fits =
            fits(self.types.kind(ty.ty())) || self.certain_kind(ty.ty()).is_none_or(fits);
        if kind_fits && !ty.is_address() { Ok(()) } else { self.wrong_result(inst, wanted) }
    }

    fn gives_address(&mut self, inst: InstId) -> Checked {
        let is_address = self.view.ty(self.view.result(inst)).is_address();
        if is_address { Ok(()) } else { self.wrong_result(inst, "an address") }
    }

    fn wrong_result(&mut self, inst: InstId, wanted: &str) -> Checked {
        let (result, gives) =
            (self.view.result(inst), format!("`{}` gives {wanted}", self.view.opcode(inst)));
        self.mismatch(result.into(), result, &gives, &format!("write the type of {wanted}"))
    }

    fn upcast(&mut self, inst: InstId) -> Checked {
        let (types, target) = (self.types, self.view.ty(self.view.result(inst)).ty());
        let class = |ty| types.decl(ty).filter(|(_, decl)| decl.kind == DeclKind::Class);
        let mut current = self.object(inst, 0)?;
        let Some((wanted, _)) = class(target) else { return Ok(()) };
        for _ in 0..ir_core::types::MAX_TYPE_DEPTH {
            let Some((_, decl)) = class(current).filter(|&(id, _)| id != wanted) else { break };
            match types.superclass(current) {
                Some(superclass) => current = superclass,
                // What an undeclared name inherits is unknown.
                None if !decl.inherits.is_empty() || decl.origin != ir_core::Origin::Module => {
                    break;
                }
                None => {
                    let subclass = format!("a subclass of {}", self.show(SilType::object(target)));
                    return self.require(inst, 0, false, &subclass);
                }
            }
        }
        Ok(())
    }
}
