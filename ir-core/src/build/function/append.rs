//! The commonest instructions, appended without the editor.
//!
//! Each caller has just checked the types, and so knows that of the result. Not working it out
//! again, and recording no changes, makes these several times quicker than the cursor's methods.

use super::{FunctionBuilder, Value};
use crate::inst::{InstParts, Role};
use crate::{
    BlockId, BuiltinName, Flags, FunctionId, Imm, InstId, LocalName, Member, Opcode, SilType, Type,
    TypeList, ValueId,
};

impl FunctionBuilder<'_> {
    #[inline(always)]
    fn append(&mut self, parts: InstParts<'_>, result: Option<SilType>) -> InstId {
        let module = &self.builder.module;
        let (forwards, results) = (Role::at(parts.opcode, 0).forwards(), result.into_iter());
        let inst = self.body.add_inst(parts, results.map(|ty| (ty.into(), LocalName::Number(0))));
        self.body.link_last(inst, self.block);
        self.body.complete_new(module, inst, self.debug);
        self.body.prefetch_room();
        let may_be_counted =
            |ty: SilType| !ty.is_address() && !self.builder.layouts.is_trivial(ty.ty());
        if forwards || result.is_some_and(may_be_counted) {
            self.body.update_ownership(module, inst);
        }
        inst
    }

    /// Appends an instruction whose one result has the type `ty`.
    #[inline(always)]
    pub(super) fn append_value(
        &mut self,
        (opcode, flags): (Opcode, Flags),
        operands: &[ValueId],
        imms: &[Imm],
        ty: SilType,
    ) -> Value {
        self.builder.layouts.fix(&self.builder.module, ty.ty());
        let inst = self.append(InstParts { opcode, flags, operands, imms, edges: &[] }, Some(ty));
        Value { id: self.body.result(inst), ty, home: self.block, stamp: self.stamp }
    }

    /// The handle of the object `id`, which has just been appended. Apart from the call that gives
    /// the id, it is put together in registers.
    #[inline(always)]
    pub(super) fn appended(&self, id: ValueId, ty: Type) -> Value {
        Value { id, ty: SilType::object(ty), home: self.block, stamp: self.stamp }
    }

    /// Appends an instruction without flags whose one immediate is the type of its result.
    #[inline]
    pub(super) fn append_typed(&mut self, opcode: Opcode, operands: &[ValueId], ty: Type) -> Value {
        let ty = SilType::object(ty);
        self.append_value((opcode, Flags::default()), operands, &[Imm::Type(ty.into())], ty)
    }

    /// Appends the projection of `member`, which has the type `ty`, out of `whole`.
    pub(super) fn append_projection(
        &mut self,
        opcode: Opcode,
        whole: ValueId,
        member: Member,
        ty: SilType,
    ) -> Value {
        self.append_value((opcode, Flags::default()), &[whole], &[Imm::Member(member)], ty)
    }

    pub(super) fn append_case(
        &mut self,
        ty: Type,
        case: Member,
        payload: Option<ValueId>,
    ) -> Value {
        let ty = SilType::object(ty);
        let imms = [Imm::Type(ty.into()), Imm::Member(case)];
        self.append_value((Opcode::Enum, Flags::default()), payload.as_slice(), &imms, ty)
    }

    pub(super) fn append_integer(&mut self, ty: Type, value: i64) -> ValueId {
        let ty = SilType::object(ty);
        let imms = [Imm::Type(ty.into()), Imm::Integer(value.into())];
        self.append_value((Opcode::IntegerLiteral, Flags::default()), &[], &imms, ty).id
    }

    pub(super) fn append_builtin(
        &mut self,
        name: BuiltinName,
        args: &[ValueId],
        ty: Type,
    ) -> ValueId {
        let ty = SilType::object(ty);
        let imms = [Imm::Builtin(name), Imm::Substitutions(TypeList::EMPTY), Imm::Type(ty.into())];
        self.append_value((Opcode::BuiltinCall, Flags::default()), args, &imms, ty).id
    }

    pub(super) fn append_reference(&mut self, function: FunctionId) -> ValueId {
        let header = self.builder.module.header(function);
        let (ty, imms) = (header.ty.ty, [Imm::Symbol(header.name), Imm::Type(header.ty.ty.into())]);
        self.append_value((Opcode::FunctionRef, Flags::default()), &[], &imms, ty).id
    }

    /// Appends an `apply`. The first of `operands` is the callee, of the type `callee`.
    pub(super) fn append_call(
        &mut self,
        operands: &[ValueId],
        callee: SilType,
        ty: Type,
    ) -> ValueId {
        let imms = [
            Imm::Substitutions(TypeList::EMPTY),
            Imm::Type(callee.into()),
            Imm::Absent,
            Imm::Absent,
        ];
        self.append_value((Opcode::Apply, Flags::default()), operands, &imms, SilType::object(ty))
            .id
    }

    /// Appends an instruction that has neither results nor immediates. Each of its `edges` comes with
    /// the number of the operands that it passes.
    pub(super) fn append_statement(
        &mut self,
        (opcode, flags): (Opcode, Flags),
        operands: &[ValueId],
        edges: &[(BlockId, u32)],
    ) {
        self.append(InstParts { opcode, flags, operands, imms: &[], edges }, None);
    }
}
