//! A function together with its module.

use std::ops::Deref;
use std::sync::Arc;

use crate::types::FunctionType;
use crate::{
    Analysis, BlockId, Context, Function, FunctionHeader, Imm, InstId, Module, Name, Opcode, Stage,
    Traits, TypeList, Types, ValueId,
};

/// A function together with its module: everything that reading the IR needs.
#[derive(Clone, Copy)]
pub struct View<'a> {
    /// The module. While a function pass runs, the bodies being changed are missing from it.
    pub module: &'a Module,
    /// The function.
    pub function: &'a Function,
}

struct ReversePostorder(Vec<BlockId>);

impl Analysis for ReversePostorder {
    const DEPENDS_ON: crate::Changes = crate::Changes::BRANCHES;

    fn compute(view: View<'_>) -> Self {
        Self(view.function.reverse_postorder())
    }
}

impl Deref for View<'_> {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        self.function
    }
}

impl<'a> View<'a> {
    /// The module's interners.
    #[inline]
    pub fn cx(self) -> &'a Context {
        &self.module.cx
    }

    /// The type system, as this function sees it.
    #[inline]
    pub fn types(self) -> Types<'a> {
        Types::new(self.module, self.function.env)
    }

    /// The function's header. The initializer of a global has none.
    pub fn header(self) -> Option<&'a FunctionHeader> {
        self.module.find_function(self.name).map(|id| self.module.header(id))
    }

    /// The readable name of a mangled function, which Swift prints as the first comment above it.
    pub fn demangled_name(self) -> Option<&'a str> {
        const MAX_COMMENTS: usize = 8;
        let (source, header) = (self.module.source.as_ref()?, self.header()?);
        let above = &source.text()[..source.line_span(header.offset? as usize).start];
        let comments = above.lines().rev().map_while(|line| line.strip_prefix("// "));
        let first = comments.take(MAX_COMMENTS).last()?;
        // Tests have directives there, such as `CHECK-LABEL:`.
        let is_directive =
            first.split_once(':').is_some_and(|(word, _)| !word.contains(char::is_lowercase));
        (self.cx()[header.name].starts_with('$') && !is_directive).then_some(first.trim())
    }

    /// The stage that the function is in.
    pub fn stage(self) -> Stage {
        self.header().map_or(self.module.stage(), |header| self.module.stage_of(header))
    }

    /// The function's type as declared, which tells its conventions.
    pub fn own_type(self) -> Option<&'a FunctionType> {
        self.types().function(self.function.ty)
    }

    /// The function's type in the terms of its body, which tells the types of its values.
    pub fn own_signature(self) -> Option<&'a FunctionType> {
        self.types().own_signature(self.function.ty)
    }

    /// Whether the function takes and returns address-only values as values.
    pub fn has_opaque_values(self) -> bool {
        let args = self.args(self.entry());
        self.own_type().is_some_and(|own| {
            let by_value = |(position, &arg): (usize, &ValueId)| {
                own.argument(position, args.len())
                    .is_some_and(|param| param.convention.is_indirect())
                    && !self.ty(arg).is_address()
            };
            args.len() < own.params.len() + own.indirect_results().count()
                || args.iter().enumerate().any(by_value)
        })
    }

    /// The callee's type and the substitutions of a call or `partial_apply`.
    fn callee_and_substitutions(self, call: InstId) -> Option<(crate::Type, TypeList)> {
        match *self.imms(call) {
            [Imm::Substitutions(list), Imm::Type(callee), ..]
                if self.opcode(call).is(Traits::CALL | Traits::ERROR_SLOT) =>
            {
                Some((callee.ty.ty(), list))
            }
            _ => None,
        }
    }

    /// The type of the callee of a call or `partial_apply`, before substitution.
    #[inline]
    pub fn callee_type(self, call: InstId) -> Option<&'a FunctionType> {
        self.types().function(self.callee_and_substitutions(call)?.0)
    }

    /// The generic arguments of a call or `partial_apply`.
    pub fn call_substitutions(self, call: InstId) -> Option<TypeList> {
        Some(self.callee_and_substitutions(call)?.1)
    }

    /// The type of the callee of a call or `partial_apply`, after substitution.
    pub fn call_signature(self, call: InstId) -> Option<&'a FunctionType> {
        let (callee, substitutions) = self.callee_and_substitutions(call)?;
        self.types().call_signature(callee, substitutions)
    }

    /// Whether a call passes no addresses for indirect results, as with opaque values.
    pub fn returns_indirect_results_as_values(self, call: InstId) -> bool {
        self.callee_type(call)
            .is_some_and(|callee| self.operands(call).len() == callee.params.len() + 1)
    }

    /// The functions that `inst` names.
    pub fn functions_named_by(self, inst: InstId) -> impl Iterator<Item = Name> + 'a {
        let names_global = matches!(
            self.opcode(inst),
            Opcode::GlobalAddr | Opcode::GlobalValue | Opcode::AllocGlobal
        );
        let cx = self.cx();
        self.function.imms(inst).iter().flat_map(move |imm| {
            let (direct, pattern) = match *imm {
                Imm::Symbol(name) if !names_global => (Some(name), None),
                Imm::KeyPath(pattern) => (None, Some(&cx[pattern])),
                _ => (None, None),
            };
            direct.into_iter().chain(pattern.into_iter().flat_map(|pattern| pattern.functions()))
        })
    }

    /// The analysis `A` of this function, computed now unless it is cached.
    pub fn analysis<A: Analysis>(self) -> Arc<A> {
        self.function.analyses.get_or_compute(A::DEPENDS_ON, || A::compute(self))
    }

    /// [`Function::reverse_postorder`], which is kept until an edge changes.
    pub fn reverse_postorder(self) -> Vec<BlockId> {
        if self.outgoing(self.entry()).is_empty() {
            return vec![self.entry()];
        }
        self.analysis::<ReversePostorder>().0.clone()
    }

    /// `%3`, as the text calls `value`.
    pub fn value_label(self, value: ValueId) -> String {
        crate::display::to_string(self.module, |printer| printer.value_name(&self, value))
    }

    /// `bb3`, as the text calls `block`.
    pub fn block_label(self, block: BlockId) -> String {
        crate::display::to_string(self.module, |printer| printer.block_name(&self, block))
    }

    /// The line of the source that `inst` was read from, unless the function has been edited.
    pub fn source_line(self, inst: InstId) -> Option<usize> {
        let source = self.module.source.as_ref().filter(|_| self.as_read)?;
        Some(source.line_and_column(self.insts[inst].offset() as usize).0)
    }

    /// `inst` as SIL, without its location.
    pub fn inst_text(self, inst: InstId) -> String {
        crate::display::to_string(self.module, |printer| printer.bare_inst(&self, inst))
    }
}
