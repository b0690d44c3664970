//! Writes the code that takes a dying value apart, with a test of uniqueness for each cell.

use ir_core::types::Types;
use ir_core::{Cursor, Editor, Flag, Flags, InstId, Ownership, SilType, Target, Type, ValueId};

use super::death::{Death, Tree};
use crate::reuse::paths::{Step, elements, is_box};
use crate::tools::dead::erase_dead_chain;
use crate::tools::memory::{self, Loading};
use crate::tools::parts::{self, destructure};

/// Replaces the destroy and its copies, and gives each empty cell with its heirs.
pub(super) fn rewrite(editor: &mut Editor<'_>, death: &Death) -> Vec<(ValueId, Vec<InstId>)> {
    let dying = editor.operand(death.destroy, 0);
    let spoils = Opener { editor, at: death.place }.open(dying, &death.tree);
    editor.erase(death.destroy);
    editor.count("cells");
    let (mut cells, mut spoils) = (Vec::new(), spoils.into_iter());
    death.tree.visit(&mut |part| {
        if !part.heirs.is_empty() {
            cells.extend(spoils.next().map(|cell| (cell, part.heirs.clone())));
        }
        for (&copy, value) in part.copies.iter().zip(spoils.by_ref()) {
            let source = editor.def_inst(editor.operand(copy, 0));
            editor.replace_inst(copy, value);
            source.into_iter().for_each(|def| erase_dead_chain(editor, def));
        }
    });
    cells
}

/// Frees a cell whose fields are gone.
pub(super) fn free(cursor: &mut Cursor<'_, '_>, cell: ValueId) {
    match is_box(cursor.editor().types(), cursor.function().ty(cell).ty()) {
        true => cursor.dealloc_box(cell),
        false => cursor.dealloc_ref(cell),
    };
}

/// Inserts code before `at`.
///
/// Its methods give the *spoils* of a tree: an empty cell if the value has heirs, a value for each
/// of its copies, and then the spoils of each of its parts.
struct Opener<'e, 'a> {
    editor: &'e mut Editor<'a>,
    at: InstId,
}

impl<'a> Opener<'_, 'a> {
    fn cursor(&mut self) -> Cursor<'_, 'a> {
        self.editor.before(self.at)
    }

    fn types(&self) -> Types<'a> {
        self.editor.types()
    }

    /// Consumes `value`.
    fn open(&mut self, value: ValueId, tree: &Tree) -> Vec<ValueId> {
        if tree.is_cell {
            return self.open_cell(value, tree);
        }
        match &tree.parts[..] {
            [(step @ Step::Payload(_), part)] if tree.falls_apart(self.types()) => {
                let payload = step.take(&mut self.cursor(), value, part.ty);
                self.open(payload, part)
            }
            _ if tree.falls_apart(self.types()) => {
                let steps = elements(self.types(), tree.ty.ty.ty())
                    .into_iter()
                    .flatten()
                    .map(Step::Element);
                let values = destructure(&mut self.cursor(), value);
                self.open_parts(tree, steps.zip(values).collect())
            }
            _ => {
                let keeps = !tree.copies.is_empty();
                let mut spoils = Vec::from_iter(keeps.then_some(value));
                spoils.extend((1..tree.copies.len()).map(|_| self.cursor().copy_value(value)));
                spoils.extend(self.copy_parts(value, tree));
                if !keeps {
                    self.cursor().destroy_value(value);
                }
                spoils
            }
        }
    }

    /// Consumes all the `parts` of a value in their order, each an address or a value.
    fn open_parts(&mut self, tree: &Tree, parts: Vec<(Step, ValueId)>) -> Vec<ValueId> {
        let (types, mut opened) = (self.types(), Vec::new());
        for (step, value) in parts {
            let ty = self.editor.ty(value);
            match tree.find(types, step) {
                Some(part) if ty.is_address() => opened.push((step, self.open_memory(value, part))),
                Some(part) => opened.push((step, self.open(value, part))),
                None if !ty.is_address() => memory::destroy(&mut self.cursor(), value),
                None if types.is_trivial(ty.ty()) => {
                    self.editor.def_inst(value).into_iter().for_each(|it| self.editor.erase(it))
                }
                None => _ = self.cursor().destroy_addr(value),
            }
        }
        let spoils_of = |step: Step| {
            opened.iter().filter(move |(it, _)| it.equals(step, types)).flat_map(|(_, it)| it)
        };
        tree.parts.iter().flat_map(|&(step, _)| spoils_of(step)).copied().collect()
    }

    /// Consumes what is at `address`.
    fn open_memory(&mut self, address: ValueId, tree: &Tree) -> Vec<ValueId> {
        match elements(self.types(), tree.ty.ty.ty()).filter(|_| tree.copies.is_empty()) {
            Some(all) => {
                let parts = all
                    .into_iter()
                    .map(|it| (Step::Element(it), it.address(&mut self.cursor(), address)));
                let parts = parts.collect();
                self.open_parts(tree, parts)
            }
            None => {
                let value = memory::load(&mut self.cursor(), address, Loading::Take);
                self.open(value, tree)
            }
        }
    }

    fn open_cell(&mut self, value: ValueId, tree: &Tree) -> Vec<ValueId> {
        let (is_unique, cell) = self.test_uniqueness(value);
        let (top, debug) = (self.editor.block_of(self.at), self.editor.debug_info(self.at));
        let join = self.editor.split_block(self.at);
        let [shared, unique] = [(); 2].map(|()| self.editor.add_block_after(top));
        self.editor.at_end(top).located(debug).cond_br(is_unique, unique, shared);
        let mut spoils = Vec::new();
        for block in [unique, shared] {
            let at = self.editor.at_end(block).located(debug).br(Target::from(join));
            let mut branch = Opener { editor: self.editor, at };
            spoils =
                if block == unique { branch.empty(cell, tree) } else { branch.leave(cell, tree) };
            self.editor.edges(at).for_each(|edge| self.editor.set_edge_args(edge, &spoils));
        }
        let phi = |value| {
            self.editor.add_argument(join, self.editor.written_type(value), Ownership::Owned)
        };
        spoils.into_iter().map(phi).collect()
    }

    /// Whether `cell` is unique, and the cell again. Swift can only test a box as an object.
    fn test_uniqueness(&mut self, cell: ValueId) -> (ValueId, ValueId) {
        let (ty, is_box) = (self.editor.ty(cell), is_box(self.types(), self.editor.ty(cell).ty()));
        let mut cursor = self.cursor();
        let cast = |cursor: &mut Cursor<'_, '_>, value, ty| {
            if is_box { cursor.unchecked_ref_cast(value, ty) } else { value }
        };
        let object = cast(&mut cursor, cell, SilType::object(Type::NATIVE_OBJECT));
        let test = cursor.flag(Flag::Native).begin_cow_mutation(object);
        let (is_unique, object) =
            (cursor.function().result(test), cursor.function().results(test).next_back());
        (is_unique, cast(&mut cursor, object.unwrap_or(cell), ty))
    }

    /// Moves everything out of the unique `cell`.
    fn empty(&mut self, cell: ValueId, tree: &Tree) -> Vec<ValueId> {
        let (types, ty) = (self.types(), tree.ty.ty.ty());
        let borrow = self.cursor().begin_borrow(cell);
        let fields = match types.decl(ty) {
            Some((_, class)) => {
                let members =
                    class.fields.iter().map(|field| parts::member_of(types, ty, field.name, None));
                members
                    .map(|it| {
                        (
                            Step::Property(it, Flags::default()),
                            self.cursor().ref_element_addr(borrow, it),
                        )
                    })
                    .collect()
            }
            None => vec![(Step::Contents, self.cursor().project_box(borrow, 0u32))],
        };
        let mut spoils = Vec::from_iter((!tree.heirs.is_empty()).then_some(cell));
        spoils.extend(self.open_parts(tree, fields));
        self.cursor().end_borrow(borrow);
        if tree.heirs.is_empty() {
            free(&mut self.cursor(), cell);
        }
        spoils
    }

    /// Leaves `cell` to its other owners.
    fn leave(&mut self, cell: ValueId, tree: &Tree) -> Vec<ValueId> {
        let mut spoils = Vec::from_iter(self.allocate(tree));
        spoils.extend(self.copy_parts(cell, tree));
        self.cursor().destroy_value(cell);
        spoils
    }

    fn allocate(&mut self, tree: &Tree) -> Option<ValueId> {
        let spec = self.editor.spec(*tree.heirs.first()?);
        let inst = self.cursor().insert(&spec);
        Some(self.editor.result(inst))
    }

    /// The spoils of the parts of `whole`, which stays as it is.
    fn copy_parts(&mut self, whole: ValueId, tree: &Tree) -> Vec<ValueId> {
        let (ty, mut spoils) = (self.editor.ty(whole), Vec::new());
        let is_element = |(step, _): &(Step, Tree)| matches!(step, Step::Element(_));
        let scope = match self.editor.ownership(whole) {
            _ if tree.parts.is_empty() => None,
            Ownership::Owned => Some(self.cursor().begin_borrow(whole)),
            _ if ty.is_address() && !tree.parts.iter().all(is_element) => {
                Some(self.cursor().load_borrow(whole))
            }
            _ => None,
        };
        for (step, part) in &tree.parts {
            let value = step.take(&mut self.cursor(), scope.unwrap_or(whole), part.ty);
            spoils.extend(self.allocate(part));
            for _ in &part.copies {
                spoils.push(match self.editor.ty(value).is_address() {
                    true => memory::load(&mut self.cursor(), value, Loading::Copy),
                    false => self.cursor().copy_value(value),
                });
            }
            spoils.extend(self.copy_parts(value, part));
        }
        scope.into_iter().for_each(|scope| _ = self.cursor().end_borrow(scope));
        spoils
    }
}
