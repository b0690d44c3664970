//! Passes values where a generic function has passed addresses.
//!
//! The specialized body keeps working on addresses, which are now slots of its own that `mem2reg`
//! can remove. Its callers load the arguments and store the result.

use ir_core::types::{Convention, Fact, FunctionType, Parameter, Substitution};
use ir_core::{
    Cloner, Cursor, Editor, Flag, Flags, FunctionId, InstId, Opcode, Ownership, Release, Traits,
    Type, TypeList, Types, ValueId, ValueList, View,
};

use crate::tools::calls::{after_call, arguments, redirected, refer_to};
use crate::tools::dead::real_uses;
use crate::tools::memory::{self, Loading, Storing};
use crate::tools::replacements::replace_with;
use crate::tools::types::is_loadable;

/// How one argument of the generic function is passed to the specialized one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Mode {
    #[default]
    Unchanged,
    Taken,
    Borrowed,
    Returned,
}

/// The mode of each argument, indirect results included. Those that are missing are unchanged.
#[derive(Default)]
pub(super) struct Passing(Vec<Mode>);

/// The slots of a specialized body, each with its mode and the address that the body uses.
pub(super) struct Slots(Vec<(Mode, ValueId, ValueId)>);

impl Passing {
    /// Passes directly whatever of `function` can be.
    pub fn direct(types: Types<'_>, source: View<'_>, function: &FunctionType) -> Self {
        let fits = |part: &Parameter| {
            is_loadable(types, part.ty)
                && types.properties(part.ty).copyable == Fact::Yes
                && !types.is_uninhabited(part.ty)
                && part.annotations.is_empty()
        };
        let result = |(position, part)| match &*function.results {
            [only] if position == 0 && only.convention == Convention::Out && fits(part) => {
                Mode::Returned
            }
            _ => Mode::Unchanged,
        };
        let param = |part: &Parameter| match part.convention {
            Convention::In if fits(part) => Mode::Taken,
            Convention::InGuaranteed
                if fits(part) && source.module.dialect.release != Release::Swift5 =>
            {
                Mode::Borrowed
            }
            _ => Mode::Unchanged,
        };
        let results = function.indirect_results().enumerate().map(result);
        let modes: Vec<_> = results.chain(function.params.iter().map(param)).collect();
        // Where the declared effects say that memory is not read, it need not hold a value to load.
        let is_unread =
            |(&mode, &arg)| mode == Mode::Borrowed && real_uses(source, arg).next().is_none();
        let has_effects = source.header().is_some_and(|header| !header.effects.is_empty());
        if has_effects && modes.iter().zip(source.args(source.entry())).any(is_unread) {
            return Self::default();
        }
        Self(modes)
    }

    /// Whether every argument is passed as it was.
    pub fn is_unchanged(&self) -> bool {
        self.0.iter().all(|&mode| mode == Mode::Unchanged)
    }

    fn mode(&self, position: usize) -> Mode {
        self.0.get(position).copied().unwrap_or_default()
    }

    /// The type that `function` has when it is passed this way.
    pub fn signature(&self, types: Types<'_>, mut function: FunctionType) -> FunctionType {
        let skipped = function.indirect_results().count();
        let params = function.params.iter_mut().enumerate().map(|(it, part)| (it + skipped, part));
        let result = function.results.first_mut().filter(|_| self.mode(0) == Mode::Returned);
        for (position, part) in params.chain(result.map(|part| (0, part))) {
            part.convention = match self.mode(position) {
                Mode::Unchanged => continue,
                _ if types.is_trivial(part.ty) => Convention::Unowned,
                Mode::Borrowed => Convention::Guaranteed,
                Mode::Taken | Mode::Returned => Convention::Owned,
            };
        }
        // An empty tuple is no result at all.
        if self.mode(0) == Mode::Returned && function.results[0].ty == Type::UNIT {
            function.results = Box::default();
        }
        function
    }

    /// Gives the empty entry block its arguments, and maps the parameters of `source`.
    pub fn receive(
        &self,
        editor: &mut Editor<'_>,
        source: View<'_>,
        substitution: &Substitution,
        cloner: &mut Cloner,
    ) -> Slots {
        let (entry, types, mut slots) = (editor.entry(), editor.types(), Vec::new());
        for (position, &param) in source.args(source.entry()).iter().enumerate() {
            let (ty, mode) =
                (types.substitute(source.ty(param), substitution), self.mode(position));
            let mut flags = source.argument_flags(param);
            if mode == Mode::Unchanged {
                cloner.map_value(param, editor.add_argument(entry, ty, flags));
                continue;
            }
            let is_counted = editor.has_ownership() && !types.is_trivial(ty.ty());
            let is_lexical = is_counted && mode == Mode::Taken && !flags.has(Flag::EagerMove);
            let slot_flags = if is_lexical { Flag::Lexical.into() } else { Flags::default() };
            let slot = editor.at_end(entry).flags(slot_flags).alloc_stack(ty.to_object(), None);
            let mut address = slot;
            if mode != Mode::Returned {
                let ownership =
                    if mode == Mode::Taken { Ownership::Owned } else { Ownership::Guaranteed };
                flags.ownership = is_counted.then_some(ownership);
                let value = editor.add_argument(entry, ty.to_object(), flags);
                if mode == Mode::Borrowed && is_counted {
                    address = editor.at_end(entry).store_borrow(value, slot);
                } else {
                    memory::store(&mut editor.at_end(entry), value, slot, Storing::Init);
                }
            }
            cloner.map_value(param, address);
            slots.push((mode, slot, address));
        }
        Slots(slots)
    }

    /// Makes `call` call `special`.
    pub fn rewrite_call(&self, editor: &mut Editor<'_>, call: InstId, special: FunctionId) {
        let (mut args, mut destination) = (ValueList::new(), None);
        for (position, arg) in arguments(editor.view(), call).into_iter().enumerate() {
            let is_counted =
                editor.has_ownership() && !editor.types().is_trivial(editor.ty(arg).ty());
            match self.mode(position) {
                Mode::Unchanged => args.push(arg),
                Mode::Returned => destination = Some(arg),
                Mode::Borrowed if is_counted => {
                    let value = editor.before(call).load_borrow(arg);
                    after_call(editor, call, |cursor| _ = cursor.end_borrow(value));
                    args.push(value);
                }
                Mode::Taken | Mode::Borrowed => {
                    args.push(memory::load(&mut editor.before(call), arg, Loading::Take));
                }
            }
        }
        let callee = refer_to(&mut editor.before(call), special);
        let mut spec = redirected(editor.view(), call, callee, TypeList::EMPTY, &args);
        let Some(destination) = destination else {
            replace_with(editor, call, &spec);
            return;
        };
        let ty = editor.ty(destination).to_object();
        if let Some(&(normal, _)) = spec.edges.first() {
            let (middle, debug) =
                (editor.add_block_after(editor.block_of(call)), editor.debug_info(call));
            let is_trivial = editor.types().is_trivial(ty.ty());
            let value = editor.add_argument(
                middle,
                ty,
                if is_trivial { Ownership::None } else { Ownership::Owned },
            );
            let mut cursor = editor.at_end(middle);
            let unit = store_result(cursor.located(debug), value, destination);
            cursor.br(ir_core::Target::new(normal, [unit]));
            spec.edges[0].0 = middle;
            replace_with(editor, call, &spec);
        } else {
            spec.results[0] = ty.into();
            let mut cursor = editor.before(call);
            let new = cursor.insert(&spec);
            let value = cursor.function().result(new);
            let unit = store_result(&mut cursor, value, destination);
            editor.replace_inst(call, unit);
        }
    }
}

/// Stores `value`, and gives the empty tuple that the generic function has returned.
fn store_result(cursor: &mut Cursor<'_, '_>, value: ValueId, destination: ValueId) -> ValueId {
    memory::store(cursor, value, destination, Storing::Init);
    cursor.tuple(ValueList::new(), None)
}

impl Slots {
    /// Frees the slots at each exit, and returns what the one for the result holds.
    pub fn release(self, editor: &mut Editor<'_>) {
        let exits: Vec<_> =
            editor.all_insts().filter(|&it| editor.opcode(it).is(Traits::EXIT)).collect();
        for exit in exits {
            for &(mode, slot, address) in self.0.iter().rev() {
                if address != slot {
                    editor.before(exit).end_borrow(address);
                }
                let returned =
                    editor.operands(exit).get(0).filter(|_| editor.opcode(exit) == Opcode::Return);
                if let Some(returned) = returned
                    .filter(|_| mode == Mode::Returned && editor.ty(slot).ty() != Type::UNIT)
                {
                    let value = memory::load(&mut editor.before(exit), slot, Loading::Take);
                    editor.set_operand(returned, value);
                }
                editor.before(exit).dealloc_stack(slot);
            }
        }
    }
}
