//! Replaces calls by the bodies of their callees.
//!
//! The parameters become the arguments, and each exit becomes a branch to where the call would
//! have gone on. Inlined code keeps its locations, in scopes that name the call.

mod arguments;
mod exits;

use ir_analysis::lifetime::opens_scope;
use ir_core::types::{Convention, FunctionTraits, Substitution};
use ir_core::{Cloner, Editor, Flag, Id, Imm, InstId, Opcode, Ownership, SilType, ValueList, View};

use super::template::{Template, fold_identity_cast};
use crate::tools::blocks::erase_unreachable_blocks;
use crate::tools::calls::{
    erase_unused_callee, full_calls, has_known_operands, referenced_function,
};
use crate::tools::closures::{DirectCalls, Origin, origin};
use crate::tools::replacements::replace_with;
use crate::tools::stack::restore_nesting;
use crate::tools::variables::variable_of;

/// How many times a call may come out of an inlined body and be inlined in turn.
const MAX_DEPTH: u8 = 8;

/// A call that can be inlined.
pub(super) struct Site<'a> {
    pub call: InstId,
    /// The call of the original function that it has come from, or itself.
    pub root: InstId,
    pub origin: &'a Origin,
    pub callee: View<'a>,
    pub template: &'a Template,
}

/// Inlines each call for which `wanted` says so, and then those that this has made direct.
pub(super) fn inline_calls(
    editor: &mut Editor<'_>,
    mut wanted: impl FnMut(View<'_>, &Site<'_>) -> bool,
) {
    // Going backwards moves each instruction to a new block only once.
    let mut pending: Vec<_> = full_calls(editor.view()).into_iter().map(|it| (it, it, 0)).collect();
    let (mut direct, mut inliner) = (DirectCalls::default(), Inliner::default());
    while let Some((call, root, depth)) = pending.pop() {
        let (view, module) = (editor.view(), editor.module());
        let Some(origin) = origin(view, call) else { continue };
        if direct.is_exhausted() && origin.captured().next().is_some() {
            continue;
        }
        let callee = referenced_function(view, origin.function).and_then(|id| module.body(id));
        let Some(callee) = callee else { continue };
        let template = callee.analysis::<Template>();
        let site = Site { call, root, origin: &origin, callee, template: &template };
        let Some(substitution) = site.substitution(view).filter(|_| wanted(view, &site)) else {
            continue;
        };
        let call = direct.rewrite(editor, call, &origin);
        let copies = inliner.inline(editor, call, callee, substitution);
        // What the callee could name itself, it has had its chance to inline.
        let is_exposed = |&(source, _): &(InstId, InstId)| {
            ir_analysis::is_full_call(callee.opcode(source))
                && referenced_function(callee, callee.operand(source, 0)).is_none()
        };
        let exposed = copies.into_iter().filter(is_exposed).filter(|_| depth < MAX_DEPTH);
        pending.extend(exposed.map(|(_, copy)| (copy, root, depth + 1)));
        editor.count("inlined calls");
    }
    inliner.finish(editor);
    if direct.has_copies() {
        // A copy must not wait for a use that is never reached.
        erase_unreachable_blocks(editor);
    }
    direct.finish(editor);
}

impl Site<'_> {
    /// The generic arguments for the callee's body, if that can stand in place of the call.
    fn substitution(&self, caller: View<'_>) -> Option<Substitution> {
        let (callee, call, types) = (self.callee, self.call, caller.types());
        let is_async = |it: View<'_>| {
            it.own_type().is_some_and(|it| it.traits.contains(FunctionTraits::ASYNC))
        };
        let is_compatible = self.template.is_portable
            && callee.has_ownership() == caller.has_ownership()
            && callee.stage() >= caller.stage()
            && (callee.env().serialized || !caller.env().serialized)
            && (is_async(caller) || !is_async(callee))
            && !caller.flags(call).has(Flag::NoAsync)
            && has_known_operands(caller, call)
            && exits::can_connect(caller, call, self.template);
        if !is_compatible {
            return None;
        }
        let substitution = self.template.substitution(callee, types, self.origin.substitutions)?;
        let args: Vec<_> =
            caller.operand_values(call).skip(1).chain(self.origin.captured()).collect();
        let params = callee.args(callee.entry());
        let fits = |(&param, &arg)| {
            types.substitute(callee.ty(param), &substitution) == caller.ty(arg)
                && !matches!(callee.ownership(param), Ownership::Unowned | Ownership::Unknown)
        };
        // An unowned value lives until the next release, which inlining may move before its use.
        let own = callee.own_signature()?;
        let is_unowned = |part: &ir_core::types::Parameter| {
            matches!(part.convention, Convention::Unowned | Convention::UnownedInnerPointer)
                && !callee.types().is_trivial(part.ty)
        };
        let gives_unowned = own.results.iter().chain(&own.yields).any(is_unowned)
            || own.results.iter().any(|it| it.convention == Convention::Guaranteed);
        let outer = caller.call_signature(call)?;
        let mut given =
            own.results.iter().chain(&own.yields).zip(outer.results.iter().chain(&outer.yields));
        (args.len() == params.len()
            && params.iter().zip(&args).all(fits)
            && given.all(|(own, outer)| {
                types.substitute(SilType::object(own.ty), &substitution).ty() == outer.ty
            })
            && !(gives_unowned && caller.has_ownership()))
        .then_some(substitution)
    }
}

/// What is left to do once all calls of a function are inlined.
#[derive(Default)]
struct Inliner {
    has_new_blocks: bool,
    has_coroutines: bool,
    resumptions: Vec<exits::Resumption>,
    casts: Vec<InstId>,
    /// The copies that describe a variable without a scope to tell it from the caller's, which
    /// Swift's back end cannot handle.
    descriptions: Vec<InstId>,
}

impl Inliner {
    /// Inlines a direct call, and gives each instruction of the callee with its copy.
    fn inline(
        &mut self,
        editor: &mut Editor<'_>,
        call: InstId,
        callee: View<'_>,
        substitution: Substitution,
    ) -> Vec<(InstId, InstId)> {
        let reference = editor.operand(call, 0);
        let mut cloner =
            Cloner::with_substitution(substitution).inlined_at(editor, call, callee.function);
        arguments::bind(editor, call, callee, &mut cloner);
        let (blocks, first) = (callee.reverse_postorder(), editor.inst_capacity());
        let (opcode, home) = (editor.opcode(call), editor.block_of(call));
        let last = callee.terminator(callee.entry()).map(|last| callee.opcode(last));
        let is_straight = opcode == Opcode::Apply && last == Some(Opcode::Return);
        if is_straight {
            let mut cursor = editor.before(call);
            for inst in callee.insts(callee.entry()) {
                cloner.clone_inst(&mut cursor, Some(callee.function), inst);
            }
        } else {
            editor.split_block(call);
            cloner.map_block(callee.entry(), home);
            cloner.clone_blocks(editor, Some(callee.function), &blocks, home);
            self.has_new_blocks = true;
            self.has_coroutines |= opcode == Opcode::BeginApply;
        }
        let sources = blocks.iter().flat_map(|&block| callee.insts(block));
        let copies: Vec<_> = sources.zip((first..).map(InstId::new)).collect();
        let made = || copies.iter().map(|&(_, copy)| copy);
        self.casts.extend(made().filter(|&copy| editor.opcode(copy) == Opcode::Upcast));
        let scope = editor.debug_info(call).scope;
        let is_unscoped = |&it: &InstId| {
            variable_of(editor.view(), it).is_some() && editor.debug_info(it).scope == scope
        };
        self.descriptions.extend(made().filter(is_unscoped));
        self.resumptions.extend(exits::connect(editor, call, made(), is_straight));
        erase_unused_callee(editor, reference);
        copies
    }

    fn finish(self, editor: &mut Editor<'_>) {
        exits::resume(editor, self.resumptions);
        self.descriptions.into_iter().for_each(|inst| erase_variable(editor, inst));
        for cast in self.casts {
            if editor.has_inst(cast) {
                fold_identity_cast(editor, cast);
            }
        }
        if self.has_new_blocks {
            erase_unreachable_blocks(editor);
            keep_scopes_out_of_phis(editor);
        }
        if !editor.changes().is_empty() {
            arguments::mend_borrows_of_boxes(editor);
        }
        if self.has_coroutines {
            restore_nesting(editor);
        }
    }
}

/// A parameter or a yield may have become a value that opens a borrow scope, which a branch would
/// end. A phi that only forwards gets a projection of that value instead.
fn keep_scopes_out_of_phis(editor: &mut Editor<'_>) {
    let view = editor.view();
    let args = view.blocks().flat_map(|block| view.function.args(block)).copied();
    let forwarding =
        args.filter(|&arg| view.ownership(arg) == Ownership::Guaranteed && !view.is_reborrow(arg));
    let inputs = forwarding.flat_map(|phi| view.function.phi_inputs(phi));
    let is_scope = |value| opens_scope(view, view.underlying_phi(value));
    for input in inputs.filter(|&input| is_scope(view.value(input))).collect::<Vec<_>>() {
        let (scope, branch) = (editor.value(input), editor.user(input));
        let cursor = &mut editor.before(branch);
        let nothing = cursor.tuple(ValueList::new(), None);
        let pair = cursor.tuple(&[scope, nothing][..], None);
        let projection = cursor.tuple_extract(pair, 0u32);
        editor.set_operand(input, projection);
    }
}

/// Makes `inst`, an allocation or a `debug_value`, describe no variable.
fn erase_variable(editor: &mut Editor<'_>, inst: InstId) {
    if editor.results(inst).is_empty() {
        return editor.erase(inst);
    }
    let mut spec = editor.spec(inst);
    for imm in spec.imms.iter_mut().filter(|imm| matches!(imm, Imm::Variable(_))) {
        *imm = Imm::Absent;
    }
    replace_with(editor, inst, &spec);
}
