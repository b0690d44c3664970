//! Calls the function behind a closure directly, and removes closures that nothing calls.
//!
//! ```text
//!                                      %y = copy_value %x
//! %c = partial_apply %f(%x)            %c = partial_apply %f(%x)
//! apply %c(%a)                    =>   apply %f(%a, %y)
//!                                      destroy_value %y
//! ```

use hashbrown::HashMap;
use ir_core::inst::{PartialApply, ProjectBox, Store};
use ir_core::types::{Convention, Fact, FunctionType, Representation};
use ir_core::{
    Editor, Flag, InstId, Opcode, Ownership, SilType, Traits, TypeList, ValueId, ValueList, View,
};

use super::calls::{after_call, arguments, has_known_operands, redirected};
use super::complete::complete_lifetime;
use super::dead::erase_dead_chain;
use super::memory::{self, Loading, Storing};
use super::replacements::replace_with;
use super::types::is_loadable;

/// How many instructions may lie between a call and the function that it reaches.
const MAX_STEPS: usize = 32;

/// Where the callee of a call comes from.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The value that the closures are made of.
    pub function: ValueId,
    /// The generic arguments that it gets.
    pub substitutions: TypeList,
    /// The closures, from the one that is called inwards.
    closures: Vec<PartialApply>,
}

/// Whether the result of `inst` is the closure that is its first operand.
pub fn passes_closure_on(view: View<'_>, inst: InstId) -> bool {
    use Opcode as O;
    matches!(
        view.opcode(inst),
        O::CopyValue
            | O::BeginBorrow
            | O::MoveValue
            | O::MarkDependence
            | O::ConvertFunction
            | O::ConvertEscapeToNoEscape
            | O::ThinToThickFunction
    )
}

/// Follows the callee of `call` as far as it is known, if calling that gives the same results.
pub fn origin(view: View<'_>, call: InstId) -> Option<Origin> {
    let (mut function, mut closures) = (view.operand(call, 0), Vec::new());
    let mut substitutions = view.call_substitutions(call)?;
    for _ in 0..MAX_STEPS {
        let Some(def) = view.def_inst(function) else { break };
        function = match view.get::<PartialApply>(def) {
            Some(closure) if substitutions == TypeList::EMPTY => {
                substitutions = closure.substitutions;
                closures.push(closure);
                view.operand(def, 0)
            }
            _ if passes_closure_on(view, def) => view.operand(def, 0),
            _ if let Some(stored) = boxed_value(view, def) => stored,
            _ => break,
        };
    }
    let origin = Origin { function, substitutions, closures };
    (function == view.operand(call, 0) || origin.can_be_called(view, call)?).then_some(origin)
}

/// What `load` gives, if it reads a box that is written once, in the block that makes it.
fn boxed_value(view: View<'_>, load: InstId) -> Option<ValueId> {
    if !matches!(view.opcode(load), Opcode::Load | Opcode::LoadBorrow) {
        return None;
    }
    let cell = view.def_as::<ProjectBox>(view.operand(load, 0))?.cell;
    let alloc = view.def_inst(cell).filter(|&def| view.opcode(def) == Opcode::AllocBox)?;
    let (mut pending, mut store, mut steps) = (vec![cell], None, 0);
    while let Some(value) = pending.pop() {
        for user in view.users(value) {
            steps += 1;
            match view.opcode(user) {
                _ if steps > MAX_STEPS => return None,
                Opcode::ProjectBox | Opcode::CopyValue => pending.push(view.result(user)),
                Opcode::Store if store.is_none() && view.ty(value).is_address() => {
                    store = view.get::<Store>(user);
                }
                Opcode::Load if !view.flags(user).has(Flag::Take) => {}
                Opcode::LoadBorrow | Opcode::DebugValue => {}
                _ if is_counting(view, user) => {}
                _ => return None,
            }
        }
    }
    let (store, home) = (store?, view.block_of(alloc));
    let comes_first = view.block_of(load) != home || view.order(store.id) < view.order(load);
    (view.block_of(store.id) == home && comes_first).then_some(store.source)
}

fn is_counting(view: View<'_>, inst: InstId) -> bool {
    use Opcode as O;
    matches!(
        view.opcode(inst),
        O::StrongRetain | O::StrongRelease | O::RetainValue | O::ReleaseValue | O::DestroyValue
    )
}

/// Whether `closure` has taken the value at `address`, rather than the address.
fn holds_contents(view: View<'_>, closure: InstId, position: usize) -> bool {
    view.ty(view.operand(closure, position)).is_address()
        && !view.flags(closure).has(Flag::OnStack)
        && view.argument_convention(closure, position).is_some_and(|it| !it.is_inout())
}

fn is_copyable_value(view: View<'_>, ty: SilType) -> bool {
    is_loadable(view.types(), ty.ty()) && view.types().properties(ty.ty()).copyable == Fact::Yes
}

impl Origin {
    /// The values that the closures have captured.
    pub fn captured(&self) -> impl Iterator<Item = ValueId> + '_ {
        self.closures.iter().flat_map(|closure| closure.args.iter().copied())
    }

    /// The type of the function, with the generic arguments put in.
    fn signature<'a>(&self, view: View<'a>) -> Option<&'a FunctionType> {
        view.types().call_signature(view.ty(self.function).ty(), self.substitutions)
    }

    fn can_be_called(&self, view: View<'_>, call: InstId) -> Option<bool> {
        let (outer, inner) = (view.call_signature(call)?, self.signature(view)?);
        // A call that expects no error suits a function that has none.
        let drops_error = inner.error.is_none()
            && view.opcode(call) == Opcode::Apply
            && outer.error.as_ref().is_some_and(|error| !error.convention.is_indirect());
        let passed = |function: &FunctionType, count| {
            let parts = function.params.iter().take(count).chain(&function.yields);
            let error = function.error.iter().filter(|_| !drops_error);
            let parts = parts.chain(&function.results).chain(error);
            parts.map(|part| (part.convention, part.ty)).collect::<Vec<_>>()
        };
        let can_pass = |closure: &PartialApply| {
            has_known_operands(view, closure.id)
                && (1..=closure.args.len()).all(|position| {
                    let ty = view.ty(view.operand(closure.id, position));
                    let convention = view.argument_convention(closure.id, position);
                    if holds_contents(view, closure.id, position) {
                        is_copyable_value(view, ty) && view.opcode(call) != Opcode::BeginApply
                    } else if ty.is_address() {
                        convention.is_some_and(|it| !it.is_consumed())
                    } else {
                        is_copyable_value(view, ty)
                    }
                })
        };
        let count = outer.params.len();
        Some(
            !inner.has_context()
                && inner.params.len() == count + self.captured().count()
                && passed(outer, count) == passed(inner, count)
                && has_known_operands(view, call)
                && self.closures.iter().all(can_pass),
        )
    }
}

/// Makes calls direct. The function is valid again after [`Self::finish`].
#[derive(Default)]
pub struct DirectCalls {
    /// What stands for the operand at a position of a closure, once the closure has taken it.
    kept: HashMap<(InstId, usize), ValueId>,
    /// The copies among those, each with its closure.
    copies: Vec<(ValueId, InstId)>,
    /// The instructions that have lost a call.
    bypassed: Vec<InstId>,
}

impl DirectCalls {
    /// Whether so many captured values have been copied that ending more could take too long.
    pub fn is_exhausted(&self) -> bool {
        const MAX_COPIES: usize = 256;
        self.copies.len() >= MAX_COPIES
    }

    /// Whether any captured value has been copied, for [`Self::finish`] to end.
    pub fn has_copies(&self) -> bool {
        !self.copies.is_empty()
    }

    /// Replaces `call` by a call of the function of its `origin`.
    pub fn rewrite(&mut self, editor: &mut Editor<'_>, call: InstId, origin: &Origin) -> InstId {
        let closure = editor.operand(call, 0);
        if closure == origin.function {
            return call;
        }
        let repr = editor.view().callee_type(call).map(|callee| callee.repr);
        if repr == Some(Representation::Thick(Convention::Owned)) {
            after_call(editor, call, |cursor| memory::destroy(cursor, closure));
        }
        let mut args = arguments(editor.view(), call);
        for closure in &origin.closures {
            for position in 1..=closure.args.len() {
                args.push(self.pass_captured(editor, call, closure.id, position));
            }
        }
        self.bypassed.extend(editor.def_inst(closure));
        self.bypassed.extend(origin.closures.iter().map(|closure| closure.id));
        let spec = redirected(editor.view(), call, origin.function, origin.substitutions, &args);
        replace_with(editor, call, &spec)
    }

    fn pass_captured(
        &mut self,
        editor: &mut Editor<'_>,
        call: InstId,
        closure: InstId,
        position: usize,
    ) -> ValueId {
        let view = editor.view();
        let is_consumed =
            view.argument_convention(closure, position).is_some_and(Convention::is_consumed);
        let in_memory = holds_contents(view, closure, position);
        let mut value = self.keep(editor, closure, position);
        if is_consumed || in_memory {
            value = memory::copy(&mut editor.before(call), value);
        }
        if !in_memory {
            return value;
        }
        let ty = editor.ty(value);
        let slot = editor.before(call).alloc_stack(ty, None);
        memory::store(&mut editor.before(call), value, slot, Storing::Init);
        after_call(editor, call, |cursor| {
            if !is_consumed {
                cursor.destroy_addr(slot);
            }
            cursor.dealloc_stack(slot);
        });
        slot
    }

    /// A captured value, in a form that stays valid for as long as the closure can be called.
    fn keep(&mut self, editor: &mut Editor<'_>, closure: InstId, position: usize) -> ValueId {
        let captured = editor.operand(closure, position);
        *self.kept.entry((closure, position)).or_insert_with(|| {
            let kept =
                match (holds_contents(editor.view(), closure, position), editor.has_ownership()) {
                    (true, true) => {
                        memory::load(&mut editor.before(closure), captured, Loading::Copy)
                    }
                    (true, false) => editor.before(closure).load(captured),
                    _ if editor.ownership(captured) == Ownership::Owned
                        && !editor.flags(closure).has(Flag::OnStack) =>
                    {
                        editor.before(closure).copy_value(captured)
                    }
                    _ => return captured,
                };
            self.copies
                .extend((editor.ownership(kept) == Ownership::Owned).then_some((kept, closure)));
            kept
        })
    }

    /// Ends the copies of captured values, and erases the closures that are no longer needed.
    pub fn finish(self, editor: &mut Editor<'_>) {
        for (copy, closure) in self.copies {
            if !editor.has_inst(closure) {
                continue;
            }
            // Ending it with the closure spares a search through the blocks that it lives in.
            match destroys_after_all_calls(editor.view(), closure) {
                Some(ends) => {
                    ends.into_iter().for_each(|end| _ = editor.before(end).destroy_value(copy))
                }
                None => complete_lifetime(editor, copy),
            }
        }
        let mut seen = hashbrown::HashSet::new();
        for inst in self.bypassed.into_iter().filter(|&inst| seen.insert(inst)) {
            erase_dead_chain(editor, inst);
            let mut def = Some(inst).filter(|&inst| editor.has_inst(inst));
            for _ in 0..MAX_STEPS {
                let Some(inst) = def.filter(|&inst| !erase_dead_closure(editor, inst)) else {
                    break;
                };
                def = passes_closure_on(editor.view(), inst)
                    .then(|| editor.def_inst(editor.operand(inst, 0)))
                    .flatten();
            }
        }
    }
}

/// The `destroy_value`s of `closure`, if nothing can call it after them.
fn destroys_after_all_calls(view: View<'_>, closure: InstId) -> Option<Vec<InstId>> {
    let mut ends = Vec::new();
    for (count, operand) in view.uses(view.result(closure)).enumerate() {
        let user = view.user(operand);
        match view.opcode(user) {
            _ if count > MAX_STEPS => return None,
            Opcode::DestroyValue => ends.push(user),
            Opcode::DebugValue => {}
            Opcode::Apply | Opcode::TryApply if !view.ends_lifetime(operand) => {}
            _ => return None,
        }
    }
    Some(ends)
}

/// Erases a `partial_apply` or `thin_to_thick_function` that is only copied, converted and
/// released. What it has captured is retained and released wherever it was.
pub fn erase_dead_closure(editor: &mut Editor<'_>, closure: InstId) -> bool {
    let view = editor.view();
    if !matches!(view.opcode(closure), Opcode::PartialApply | Opcode::ThinToThickFunction) {
        return false;
    }
    let owns = !view.flags(closure).has(Flag::OnStack);
    let is_owned = |&position: &usize| {
        let ty = view.ty(view.operand(closure, position));
        owns && !view.types().is_trivial(ty.ty())
            && (!ty.is_address() || holds_contents(view, closure, position))
    };
    let owned: ValueList = (0..view.operands(closure).len())
        .filter(is_owned)
        .map(|it| view.operand(closure, it))
        .collect();
    let web = DeadWeb::of(view, closure, !owned.is_empty());
    let Some(web) = web.filter(|_| owned.iter().all(|&it| is_copyable_value(view, view.ty(it))))
    else {
        return false;
    };
    for mut value in owned {
        if editor.ty(value).is_address() {
            value = memory::load(&mut editor.before(closure), value, Loading::Take);
        }
        for &count in &web.counts {
            match editor.opcode(count) {
                Opcode::StrongRetain | Opcode::RetainValue => {
                    memory::copy(&mut editor.before(count), value);
                }
                _ => memory::destroy(&mut editor.before(count), value),
            }
        }
    }
    let function = editor.def_inst(editor.operand(closure, 0));
    editor.erase_all(web.insts);
    editor.erase(closure);
    function.into_iter().for_each(|function| erase_dead_chain(editor, function));
    editor.count("dead closures");
    true
}

/// All that is done with a closure that is never called.
struct DeadWeb {
    insts: Vec<InstId>,
    /// The retains and releases that decide how long its context lives.
    counts: Vec<InstId>,
}

impl DeadWeb {
    fn of(view: View<'_>, closure: InstId, owns_values: bool) -> Option<Self> {
        const MAX_SIZE: usize = 256;
        let mut web = Self { insts: Vec::new(), counts: Vec::new() };
        let mut pending = vec![(view.result(closure), true)];
        while let Some((value, is_original)) = pending.pop() {
            for operand in view.uses(value) {
                let (user, opcode) = (view.user(operand), view.opcode(view.user(operand)));
                web.insts.push(user);
                // A variable that holds a copy may keep the captured values alive for longer.
                let extends = owns_values && !is_original && view.flags(user).has(Flag::Lexical);
                if web.insts.len() > MAX_SIZE || extends {
                    return None;
                } else if passes_closure_on(view, user) && view.operand_position(operand) == Some(0)
                {
                    let takes_over = match opcode {
                        Opcode::ConvertEscapeToNoEscape => false,
                        _ => !view.has_ownership() || view.ends_lifetime(operand),
                    };
                    pending.push((view.result(user), is_original && takes_over));
                } else if is_counting(view, user) {
                    web.counts.extend(is_original.then_some(user));
                } else if !opcode.is(Traits::DEBUG | Traits::POPS | Traits::ENDS_SCOPE) {
                    return None;
                }
            }
        }
        Some(web)
    }
}
