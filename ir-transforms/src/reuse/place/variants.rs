//! Copies of a function that own arguments that it borrows, or borrow ones that it owns.
//!
//! The function itself stays as it is for the callers that it suits, so neither kind
//! of caller pays for the other, and the callers need not all be known.

use hashbrown::HashMap;
use ir_core::types::{Convention, TypeEnv, TypeKind};
use ir_core::{
    Attribute, Cloner, Editor, Function, FunctionFlag, FunctionHeader, FunctionId, Implementation,
    Linkage, Module, Name, Ownership, SilType, Traits, Type, TypedSymbol, View,
};

use super::rewrite::Detour;
use super::wishes::Wishes;
use crate::tools::calls::{arguments, erase_unused_callee, redirected};
use crate::tools::replacements::replace_with;
use crate::tools::scopes::Scopes;

/// A function, and a bit for each argument whose ownership its variant reverses.
pub(super) type Variant = (FunctionId, u64);

/// The functions that may get variants, as they were before any was rewritten.
pub(super) struct Originals(HashMap<FunctionId, Original>);

struct Original {
    body: Function,
    /// What the name of each variant starts with.
    prefix: String,
}

fn positions(set: u64) -> impl Iterator<Item = usize> {
    (0..64).filter(move |position| set >> position & 1 == 1)
}

impl Original {
    fn name(&self, reversed: u64) -> String {
        let suffix = |position| {
            let parameter = self.body.args(self.body.entry())[position];
            let was_owned = self.body.ownership(parameter) == Ownership::Owned;
            format!("_{}_{position}", if was_owned { "borrowing" } else { "owning" })
        };
        positions(reversed).fold(self.prefix.clone(), |name, position| name + &suffix(position))
    }
}

impl Originals {
    pub fn of(module: &Module, wishes: &Wishes) -> Self {
        let original = |(id, wished): (FunctionId, &[usize])| {
            let body = module.body(id)?.function.clone();
            let subsets = wished.iter().fold(vec![0], |sets: Vec<u64>, position| {
                sets.iter().flat_map(|set| [*set, set | 1 << position]).collect()
            });
            // Swift would try to demangle a name that starts with `$`.
            let mut original = Original {
                prefix: module.cx[body.name()].trim_start_matches('$').to_owned(),
                body,
            };
            while subsets[1..].iter().any(|&it| module.function_named(&original.name(it)).is_some())
            {
                original.prefix.push('_');
            }
            Some((id, original))
        };
        Self(wishes.flexible().filter_map(original).collect())
    }

    fn symbol(&self, module: &Module, (id, reversed): Variant) -> (Name, Type) {
        let mut ty =
            module.types().function(module.header(id).ty.ty.ty()).cloned().unwrap_or_default();
        let skipped = ty.indirect_results().count();
        for position in positions(reversed) {
            let convention = &mut ty.params[position - skipped].convention;
            *convention = if *convention == Convention::Owned {
                Convention::Guaranteed
            } else {
                Convention::Owned
            };
        }
        (
            module.cx.name(&self.0[&id].name(reversed)),
            module.cx.ty(TypeKind::Function(Box::new(ty))),
        )
    }

    /// Makes a call go to its variant, which may not exist yet.
    pub fn redirect(&self, editor: &mut Editor<'_>, detour: &Detour) {
        let (name, ty) = self.symbol(editor.module(), detour.variant);
        let (old, callee) = (
            editor.operand(detour.call, 0),
            editor.before(detour.call).function_ref(name, SilType::object(ty)),
        );
        let view = editor.view();
        let substitutions =
            view.call_substitutions(detour.call).unwrap_or(ir_core::TypeList::EMPTY);
        let spec =
            redirected(view, detour.call, callee, substitutions, &arguments(view, detour.call));
        replace_with(editor, detour.call, &spec);
        erase_unused_callee(editor, old);
    }

    /// Adds a variant, whose body so far only adapts the arguments to the original code.
    pub fn create(
        &self,
        module: &mut Module,
        scopes: &mut Scopes,
        variant: Variant,
    ) -> Option<FunctionId> {
        let (name, ty) = self.symbol(module, variant);
        let source = View { module, function: &self.0[&variant.0].body };
        let env = TypeEnv { serialized: false, ..source.env() };
        let mut body = Function::new(name, ty, env, true);
        let mut editor = Editor::new(module, &mut body);
        clone_adapted(&mut editor, source, variant.1);
        editor.finish();

        let is_kept = |attribute: &&Attribute| {
            matches!(
                attribute,
                Attribute::Flag(
                    FunctionFlag::Ossa | FunctionFlag::Canonical | FunctionFlag::NoInline
                )
            )
        };
        let header = FunctionHeader {
            name,
            linkage: Some(Linkage::Private),
            attributes: module
                .header(variant.0)
                .attributes
                .iter()
                .filter(is_kept)
                .cloned()
                .collect(),
            ty: ty.into(),
            env,
            effects: Vec::new(),
            implementation: Implementation::Body,
            offset: None,
        };
        let (used, original) = (scopes.used_by(source), source.name());
        let copies = scopes.copy(module, used, original, TypedSymbol { name, ty: header.ty });
        let id = module.add_function(header).ok()?;
        module.set_body(id, body);
        module.edit(id, |editor| copies.apply(editor));
        Some(id)
    }
}

fn clone_adapted(editor: &mut Editor<'_>, source: View<'_>, reversed: u64) {
    let (entry, mut cloner, mut borrows) = (editor.add_block(), Cloner::default(), Vec::new());
    let debug =
        source.first_inst(source.entry()).map(|it| source.debug_info(it)).unwrap_or_default();
    for (position, &old) in source.args(source.entry()).iter().enumerate() {
        let mut flags = source.argument_flags(old);
        if positions(reversed).any(|it| it == position) {
            let was_owned = source.ownership(old) == Ownership::Owned;
            flags.ownership =
                Some(if was_owned { Ownership::Guaranteed } else { Ownership::Owned });
        }
        let parameter = editor.add_argument(entry, source.written_type(old), flags);
        let new = match (source.ownership(old), editor.ownership(parameter)) {
            (Ownership::Owned, Ownership::Guaranteed) => {
                editor.at_end(entry).located(debug).copy_value(parameter)
            }
            (Ownership::Guaranteed, Ownership::Owned) => {
                let borrow = editor.at_end(entry).located(debug).begin_borrow(parameter);
                borrows.push((parameter, borrow));
                borrow
            }
            _ => parameter,
        };
        cloner.map_value(old, new);
    }
    cloner.map_block(source.entry(), entry);
    cloner.clone_blocks(editor, Some(source.function), &source.reverse_postorder(), entry);
    let exits = editor.blocks().filter_map(|block| editor.terminator(block));
    for exit in exits.filter(|&it| editor.opcode(it).is(Traits::EXIT)).collect::<Vec<_>>() {
        for &(parameter, borrow) in &borrows {
            editor.before(exit).end_borrow(borrow);
            editor.before(exit).destroy_value(parameter);
        }
    }
}
