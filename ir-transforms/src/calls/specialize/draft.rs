//! Makes the copy of a generic function, apart from the module so that many can be made at once.

use ir_analysis::DispatchTables;
use ir_core::{
    Attribute, Cloner, DebugScope, Editor, Function, FunctionFlag, FunctionHeader, FunctionId,
    Implementation, Linkage, Module, Name, TypedSymbol,
};

use super::Plan;
use crate::calls::devirtualize::devirtualize;
use crate::calls::template::fold_identity_cast;
use crate::tools::scopes::{ScopeCopies, Scopes};

/// A specialization that is not in the module yet.
pub(super) struct Draft {
    header: FunctionHeader,
    body: Box<Function>,
    generic: Name,
    /// Those of the generic, which its body still lies in.
    scopes: Vec<DebugScope>,
}

impl Draft {
    pub fn new(
        module: &Module,
        name: &str,
        plan: &Plan,
        tables: &DispatchTables,
        scopes: &Scopes,
    ) -> Option<Self> {
        let (source, generic) =
            (module.body(plan.request.generic)?, module.header(plan.request.generic));
        let (name, env) = (module.cx.name(name), plan.request.env());
        let mut body = Function::new(name, plan.ty, env, source.has_ownership());
        let mut editor = Editor::new(module, &mut body);
        let mut cloner = Cloner::with_substitution(plan.substitution.clone());
        let entry = editor.add_block();
        let slots = plan.passing.receive(&mut editor, source, &plan.substitution, &mut cloner);
        cloner.map_block(source.entry(), entry);
        cloner.clone_blocks(&mut editor, Some(source.function), &source.reverse_postorder(), entry);
        slots.release(&mut editor);
        for inst in editor.all_insts().collect::<Vec<_>>() {
            fold_identity_cast(&mut editor, inst);
        }
        devirtualize(&mut editor, tables);
        editor.finish();

        let is_kept = |attribute: &&Attribute| {
            use FunctionFlag as F;
            match attribute {
                Attribute::Flag(F::Serialized | F::Serializable) => env.serialized,
                Attribute::Flag(flag) => {
                    matches!(
                        flag,
                        F::Ossa | F::Canonical | F::Transparent | F::NoInline | F::AlwaysInline
                    )
                }
                Attribute::Semantics(_) => true,
                Attribute::Other(_) => false,
            }
        };
        let header = FunctionHeader {
            name,
            linkage: Some(if env.serialized { Linkage::Shared } else { Linkage::Private }),
            attributes: generic.attributes.iter().filter(is_kept).cloned().collect(),
            ty: plan.ty.into(),
            env,
            effects: if plan.passing.is_unchanged() { generic.effects.clone() } else { Vec::new() },
            implementation: Implementation::Body,
            offset: None,
        };
        Some(Self {
            header,
            body: body.into(),
            generic: source.name(),
            scopes: scopes.used_by(source),
        })
    }

    /// Adds it to the module, and gives the scopes that its body is to move into.
    pub fn add(
        self,
        module: &mut Module,
        scopes: &mut Scopes,
    ) -> Option<(FunctionId, ScopeCopies)> {
        let symbol = TypedSymbol { name: self.header.name, ty: self.header.ty };
        let copies = scopes.copy(module, self.scopes, self.generic, symbol);
        let id = module.add_function(self.header).ok()?;
        module.set_body(id, self.body);
        Some((id, copies))
    }
}
