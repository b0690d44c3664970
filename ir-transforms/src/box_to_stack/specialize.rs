//! Makes copies of functions that take the address of a variable in place of its box.

use hashbrown::HashMap;
use ir_core::types::{Convention, FunctionType, Parameter, TypeKind};
use ir_core::{
    Attribute, Cloner, Editor, Flags, Function, FunctionFlag, FunctionHeader, FunctionId, Linkage,
    Module, Name, SilType, Type, TypedSymbol, ValueId, View, Written,
};

use super::raw::excuse_if_unused;
use crate::tools::scopes::Scopes;

/// A new function whose body still speaks of boxes.
pub(super) struct Draft {
    pub id: FunctionId,
    /// For each changed parameter, an `alloc_box` that stands in for it, and its address.
    pub stand_ins: Vec<(ValueId, ValueId)>,
}

/// The copies made so far.
#[derive(Default)]
pub(super) struct Specializer {
    made: HashMap<(FunctionId, Vec<usize>), TypedSymbol>,
    scopes: Option<Scopes>,
    pub drafts: Vec<Draft>,
}

impl Specializer {
    /// The copy of `callee` in which the arguments at `indices` are addresses.
    pub fn request(
        &mut self,
        module: &mut Module,
        callee: FunctionId,
        indices: Vec<usize>,
    ) -> Option<TypedSymbol> {
        let key = (callee, indices);
        if let Some(&made) = self.made.get(&key) {
            return Some(made);
        }
        let (source, indices) = (module.body(callee)?, &key.1);
        let header = header_of_copy(source, indices)?;
        let symbol = TypedSymbol { name: header.name, ty: header.ty };
        let scopes = self.scopes.get_or_insert_with(|| Scopes::of(module));
        let mut body =
            Function::new(header.name, header.ty.ty.ty(), header.env, source.has_ownership());
        let mut editor = Editor::new(module, &mut body);
        let stand_ins = copy_body(&mut editor, source, indices)?;
        editor.finish();
        let (used, original) = (scopes.used_by(source), source.name());
        let copies = scopes.copy(module, used, original, symbol);
        let id = module.add_function(header).ok()?;
        module.set_body(id, body);
        module.edit(id, |editor| copies.apply(editor));
        excuse_if_unused(module, callee);
        self.drafts.push(Draft { id, stand_ins });
        self.made.insert(key, symbol);
        Some(symbol)
    }
}

/// `function`, the type of `source`, with addresses for the boxes at `indices`.
fn with_addresses(source: View<'_>, function: &FunctionType, indices: &[usize]) -> Option<Type> {
    let mut params = function.params.clone();
    let results = source.args(source.entry()).len().checked_sub(params.len())?;
    for &index in indices {
        let param = params.get_mut(index.checked_sub(results)?)?;
        *param = Parameter::new(Convention::InoutAliasable, source.types().box_field(param.ty, 0)?);
    }
    Some(source.cx().ty(TypeKind::Function(Box::new(FunctionType { params, ..function.clone() }))))
}

/// A free name in Swift's mangling for such copies, since its back end demangles what it wraps.
fn name_of_copy(source: View<'_>, indices: &[usize]) -> Name {
    let (cx, count) = (source.cx(), source.args(source.entry()).len());
    let changes: String =
        (0..count).map(|at| if indices.contains(&at) { 's' } else { 'n' }).collect();
    let mut name = format!("{}Tf0{changes}_n", &cx[source.name()]);
    while source.module.function_named(&name).is_some() {
        name.push_str("Tf0n_n");
    }
    cx.name(&name)
}

fn header_of_copy(source: View<'_>, indices: &[usize]) -> Option<FunctionHeader> {
    let old = source.header()?;
    let ty = SilType::object(with_addresses(source, source.own_type()?, indices)?);
    // The body calls the generic parameters what the header does.
    let declared = FunctionType { generics: old.env.generics, ..source.own_signature()?.clone() };
    let spelling = source.types().display(with_addresses(source, &declared, indices)?);
    // What the original promises of its effects may not hold of memory that is now an argument.
    let is_kept = |attribute: &&Attribute| {
        use FunctionFlag::*;
        matches!(
            attribute,
            Attribute::Flag(
                Ossa | Canonical
                    | Serialized
                    | Serializable
                    | Transparent
                    | NoInline
                    | AlwaysInline
            )
        )
    };
    Some(FunctionHeader {
        name: name_of_copy(source, indices),
        linkage: Some(if old.env.serialized { Linkage::Shared } else { Linkage::Private }),
        attributes: old.attributes.iter().filter(is_kept).cloned().collect(),
        ty: Written { ty, spelling: Some(source.cx().name(&spelling)) },
        effects: Vec::new(),
        offset: None,
        ..old.clone()
    })
}

fn copy_body(
    editor: &mut Editor<'_>,
    source: View<'_>,
    indices: &[usize],
) -> Option<Vec<(ValueId, ValueId)>> {
    let (entry, mut cloner, mut stand_ins) = (editor.add_block(), Cloner::default(), Vec::new());
    cloner.map_block(source.entry(), entry);
    for (index, &old) in source.args(source.entry()).iter().enumerate() {
        let (ty, flags) = (source.written_type(old), source.argument_flags(old));
        if indices.contains(&index) {
            let contents = SilType::address(source.types().box_field(ty.ty.ty(), 0)?);
            let address = editor.add_argument(entry, contents, flags.iter().collect::<Flags>());
            let cell = editor.at_end(entry).alloc_box(ty.ty, None);
            stand_ins.push((cell, address));
            cloner.map_value(old, cell);
        } else {
            cloner.map_value(old, editor.add_argument(entry, ty, flags));
        }
    }
    cloner.clone_blocks(editor, Some(source.function), &source.reverse_postorder(), entry);
    Some(stand_ins)
}
