//! Copies instructions and blocks, within a function or from another one.

use hashbrown::HashMap;

use super::blocks::flags_like;
use super::inlined::CallSite;
use super::{Cursor, Editor};
use crate::inst::DebugOperand;
use crate::types::Substitution;
use crate::{
    BlockId, DebugInfo, Def, Function, Imm, InstId, SilType, Types, ValueId, VariableId, View,
    Written,
};

/// Copies code, keeping a map from the old values and blocks to the new.
///
/// The source is another function, or `None` for the one being edited. Within one function,
/// whatever is not mapped stands for itself.
#[derive(Default)]
pub struct Cloner {
    values: HashMap<ValueId, ValueId>,
    blocks: HashMap<BlockId, BlockId>,
    substitution: Substitution,
    call: Option<CallSite>,
}

impl Cloner {
    /// A cloner that also replaces generic parameters.
    pub fn with_substitution(substitution: Substitution) -> Self {
        Self { substitution, ..Self::default() }
    }

    /// The same cloner, for inlining `callee` at `call`. Copies lie in scopes that say so, which
    /// [`crate::Module::declare_inlined_scopes`] declares.
    #[must_use]
    pub fn inlined_at(self, editor: &mut Editor<'_>, call: InstId, callee: &Function) -> Self {
        let debug = editor.debug_info(call);
        Self { call: Some(CallSite::new(editor.function, debug, callee)), ..self }
    }

    /// Makes copies use `new` wherever the source uses `old`.
    pub fn map_value(&mut self, old: ValueId, new: ValueId) {
        self.values.insert(old, new);
    }

    /// Makes copies branch to `new` wherever the source branches to `old`.
    pub fn map_block(&mut self, old: BlockId, new: BlockId) {
        self.blocks.insert(old, new);
    }

    /// The copy of `old`.
    pub fn value(&self, old: ValueId) -> Option<ValueId> {
        self.values.get(&old).copied()
    }

    /// The copy of `old`.
    pub fn block(&self, old: BlockId) -> Option<BlockId> {
        self.blocks.get(&old).copied()
    }

    pub(super) fn lowered(&self, types: Types<'_>, ty: Written) -> Written {
        if self.substitution.is_empty() {
            ty
        } else {
            ty.replaced(types.substitute(ty.ty, &self.substitution))
        }
    }

    fn formal(&self, types: Types<'_>, ty: Written) -> Written {
        ty.replaced(SilType::object(types.substitute_formal(ty.ty.ty(), &self.substitution)))
    }

    fn variable(
        &self,
        source: Types<'_>,
        types: Types<'_>,
        id: VariableId,
        debug: DebugInfo,
    ) -> VariableId {
        let mut variable = types.cx()[id].clone();
        // The types of a variable are as spelled.
        let convert = |spelled: Written| {
            let ty = spelled.ty.with(source.canonical(spelled.ty.ty()));
            let new = self.lowered(types, ty.into());
            if new.ty == ty { spelled } else { new }
        };
        variable.ty = variable.ty.map(convert);
        for operand in &mut variable.expression {
            if let DebugOperand::Type(ty) = operand {
                *ty = convert(*ty);
            }
        }
        if let Some(call) = &self.call {
            // One scope cannot hold the parameters of two functions.
            variable.argument = variable.argument.filter(|_| !call.shares_scope(debug));
            let located = variable.declared.filter(|declared| declared.location.is_some());
            variable.declared = located.map(|declared| DebugInfo { scope: None, ..declared });
        }
        types.cx().variable(variable)
    }

    pub(super) fn immediate(&self, types: Types<'_>, imm: Imm) -> Imm {
        let cx = types.cx();
        let list = |list, map: &dyn Fn(Written) -> Written| {
            let old: &[Written] = &cx[list];
            cx.type_list(&old.iter().copied().map(map).collect::<Vec<_>>())
        };
        match imm {
            _ if self.substitution.is_empty() => imm,
            Imm::Type(ty) => Imm::Type(self.lowered(types, ty)),
            Imm::Formal(ty) => Imm::Formal(self.formal(types, ty)),
            Imm::Types(old) => Imm::Types(list(old, &|ty| self.lowered(types, ty))),
            Imm::Substitutions(old) => Imm::Substitutions(list(old, &|ty| self.formal(types, ty))),
            Imm::String(id) => Imm::String(self.substitution.archetype(id)),
            _ => imm,
        }
    }

    /// Copies `inst` to `cursor`, with its location and scope. An archetype that it opens gets a
    /// new id.
    pub fn clone_inst(
        &mut self,
        cursor: &mut Cursor<'_, '_>,
        source: Option<&Function>,
        inst: InstId,
    ) -> InstId {
        let editor = cursor.editor();
        let types = editor.types();
        let function = source.unwrap_or(editor);
        let source_types = types.within(function.env());
        let (mut spec, results, debug) =
            (function.spec(inst), function.results(inst), function.debug_info(inst));
        let forwarded = function.forwarded_ownership(inst);
        let undef_type = |&value: &ValueId| {
            (function.def(value) == Def::Undef).then(|| function.written_type(value))
        };
        let undefs: Vec<Option<Written>> = spec.operands.iter().map(undef_type).collect();
        if let Some(old) = (View { module: editor.module(), function }).opened_archetype(inst) {
            self.substitution.rename_archetype(old, editor.fresh_archetype_id());
        }
        for (operand, undef) in spec.operands.iter_mut().zip(undefs) {
            *operand = match (self.value(*operand), undef) {
                (Some(new), _) => new,
                (None, Some(ty)) => editor.function.undef(self.lowered(types, ty)),
                (None, None) if source.is_none() => *operand,
                (None, None) => {
                    panic!("cloned a `{}` before the definition of its operand", spec.opcode)
                }
            };
        }
        spec.edges.iter_mut().for_each(|(block, _)| *block = self.block(*block).unwrap_or(*block));
        let debug = self.call.as_mut().map_or(debug, |call| call.place(editor.function, debug));
        for imm in &mut spec.imms {
            *imm = match *imm {
                Imm::Variable(id) => Imm::Variable(self.variable(source_types, types, id, debug)),
                other => self.immediate(types, other),
            };
        }
        spec.results.iter_mut().for_each(|ty| *ty = self.lowered(types, *ty));
        let copy = cursor.located(debug).insert(&spec);
        cursor.editor().keep_forwarding(copy, forwarded);
        self.values.extend(results.zip(cursor.function().results(copy)));
        copy
    }

    /// Copies `blocks`, which must list each block after those that dominate it, to just after
    /// `place` in the layout. One that is mapped already is appended to, and gets no arguments.
    pub fn clone_blocks(
        &mut self,
        editor: &mut Editor<'_>,
        source: Option<&Function>,
        blocks: &[BlockId],
        mut place: BlockId,
    ) {
        let mut fresh = crate::IdSet::default();
        for &old in blocks {
            if self.block(old).is_none() {
                place = editor.add_block_after(place);
                self.map_block(old, place);
                fresh.insert(old);
            }
        }
        for &old in blocks {
            let new = self.blocks[&old];
            let function = source.unwrap_or(editor);
            let insts: Vec<InstId> = function.insts(old).collect();
            let args = function.args(old).iter().filter(|_| fresh.contains(old));
            for (arg, ty, flags) in args
                .map(|&arg| (arg, function.written_type(arg), flags_like(function, arg)))
                .collect::<Vec<_>>()
            {
                let copy = editor.add_argument(new, self.lowered(editor.types(), ty), flags);
                self.map_value(arg, copy);
            }
            let mut cursor = editor.at_end(new);
            for inst in insts {
                self.clone_inst(&mut cursor, source, inst);
            }
        }
    }
}
