//! Gives a generic function a copy for each list of concrete types that it is called with.
//!
//! ```text
//! apply @f<Int>(%result, %argument)    =>    %r = apply @f_Ts…(%value)
//! ```
//!
//! The copies are specialized in turn, round by round. A generic that calls itself with ever
//! larger types is stopped by the limits on the size of types and on the growth of the module.

mod direct;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use hashbrown::HashMap;
use ir_analysis::DispatchTables;
use ir_core::types::{Contains, FunctionType, Representation, Substitution, TypeEnv, TypeKind};
use ir_core::{
    Attribute, Cloner, Diagnostic, Editor, Function, FunctionFlag, FunctionHeader, FunctionId,
    Implementation, InstId, Linkage, Module, ModulePass, Name, Opcode, Traits, Type, TypeList,
    TypedSymbol, Types, View, Written, may_optimize,
};

use self::direct::Passing;
use super::devirtualize::devirtualize;
use super::template::{Template, erase_unused_callee, fold_identity_cast};
use crate::tools::calls::{has_known_operands, referenced_function};
use crate::tools::scopes::Scopes;

pub(crate) const PASS: ModulePass = ModulePass {
    name: "generic-specializer",
    summary: "Copies generic functions for the concrete types that they are called with",
    run,
};

/// How many names the generic arguments of one specialization may have when written out.
const MAX_TYPE_SIZE: usize = 40;
/// The module grows by at most this many instructions, and `GROWTH` times its size.
const ALLOWANCE: usize = 20_000;
const GROWTH: usize = 4;
/// How many instructions a copy counts for besides its body.
const COST_OF_COPY: usize = 10;

/// What tells one specialization from another.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Request {
    generic: FunctionId,
    arguments: TypeList,
    /// Whether a serialized function calls it.
    is_serialized: bool,
    /// Whether its callers can pass values in place of addresses.
    is_direct: bool,
}

struct Plan {
    request: Request,
    substitution: Substitution,
    passing: Passing,
    ty: Type,
    calls: Vec<(FunctionId, InstId)>,
}

fn run(module: &mut Module, ids: &[FunctionId]) -> Result<Vec<FunctionId>, Vec<Diagnostic>> {
    let tables = module.analysis::<DispatchTables>();
    let size: usize = module.bodies().map(|(_, view)| view.inst_capacity()).sum();
    let mut budget = ALLOWANCE + GROWTH * size;
    let mut scopes = Scopes::of(module);
    let (mut callers, mut changed) = (ids.to_vec(), Vec::new());
    while !callers.is_empty() {
        let plans = plan(module, &std::mem::take(&mut callers));
        let mut rewrites = BTreeMap::<FunctionId, Vec<_>>::new();
        for (name, plan) in &plans {
            let special = match module.function_named(name) {
                Some(id) if module.header(id).ty.ty.ty() == plan.ty => id,
                Some(_) => continue,
                None => {
                    let Some(id) = create(module, name, plan, &tables, &mut scopes, &mut budget)
                    else {
                        continue;
                    };
                    callers.push(id);
                    id
                }
            };
            for &(caller, call) in &plan.calls {
                rewrites.entry(caller).or_default().push((call, special, &plan.passing));
            }
        }
        let edited: Vec<_> = rewrites.keys().copied().collect();
        module.update_bodies(&edited, |module, id, body| {
            let mut editor = Editor::new(module, body);
            for &(call, special, passing) in &rewrites[&id] {
                let generic = editor.operand(call, 0);
                passing.rewrite_call(&mut editor, call, special);
                erase_unused_callee(&mut editor, generic);
            }
            (editor.finish(), ())
        });
        changed.extend(edited.iter().chain(&callers));
    }
    changed.sort_unstable();
    changed.dedup();
    Ok(changed)
}

/// The specializations that `callers` ask for, by name.
fn plan(module: &Module, callers: &[FunctionId]) -> BTreeMap<String, Plan> {
    let (mut names, mut plans) = (HashMap::new(), BTreeMap::new());
    for (caller, view) in callers.iter().filter_map(|&id| Some((id, module.body(id)?))) {
        let mut requests =
            view.all_insts().filter_map(|it| Some((it, Request::of(view, it)?))).peekable();
        if requests.peek().is_none() || !may_optimize(view) {
            continue;
        }
        for (call, request) in requests {
            let name = names.entry(request.clone()).or_insert_with(|| {
                let plan = request.plan(module)?;
                let name = plan.name(module);
                plans.entry(name.clone()).or_insert(plan);
                Some(name)
            });
            if let Some(plan) = name.as_ref().and_then(|name| plans.get_mut(name)) {
                plan.calls.push((caller, call));
            }
        }
    }
    plans
}

impl Request {
    fn of(view: View<'_>, call: InstId) -> Option<Self> {
        let cx = view.cx();
        let written: &[Written] =
            &cx[view.opcode(call).is(Traits::CALL).then(|| view.call_substitutions(call))??];
        let mut fuel = MAX_TYPE_SIZE;
        if written.is_empty()
            || !written.iter().all(|it| is_concrete(view.types(), it.ty.ty(), &mut fuel))
        {
            return None;
        }
        let generic = referenced_function(view, view.operand(call, 0))?;
        let is_serialized = view.env().serialized;
        let callee = view.module.body(generic)?;
        let arguments: Vec<Written> = written.iter().map(|it| it.ty.into()).collect();
        (has_known_operands(view, call)
            && (callee.env().serialized || !is_serialized)
            && callee.stage() >= view.stage())
        .then(|| Self {
            generic,
            arguments: cx.type_list(&arguments),
            is_serialized,
            is_direct: matches!(view.opcode(call), Opcode::Apply | Opcode::TryApply),
        })
    }

    fn env(&self) -> TypeEnv {
        TypeEnv { generics: None, serialized: self.is_serialized }
    }

    fn plan(&self, module: &Module) -> Option<Plan> {
        let (source, header) = (module.body(self.generic)?, module.header(self.generic));
        let (template, types) = (source.analysis::<Template>(), module.types().within(self.env()));
        let forbids = |name: Name| module.cx[name] == *"optimize.sil.specialize.generic.never";
        // Later passes, ours or Swift's, recognize these calls by their generic form.
        let is_intrinsic =
            |name: Name| module.cx[name].starts_with("array.") || module.cx[name] == *"typeName";
        if !template.is_portable
            || header.has(FunctionFlag::NoOptimization)
            || header.semantics().any(|name| forbids(name) || is_intrinsic(name))
        {
            return None;
        }
        let substitution = template.substitution(source, types, self.arguments)?;
        let generic = header.ty.ty.ty();
        let mut function = if self.is_direct {
            types.call_signature(generic, self.arguments)?.clone()
        } else {
            types.specialized(generic, self.arguments)?
        };
        if matches!(function.repr, Representation::WitnessMethod(_)) {
            function.repr = Representation::Thin;
        }
        let passing = if self.is_direct {
            Passing::direct(types, source, &function)
        } else {
            Passing::default()
        };
        let function: FunctionType = passing.signature(types, function);
        let ty = module.cx.ty(TypeKind::Function(Box::new(function)));
        let is_known = !module.cx.summary(ty).contains.contains(Contains::UNKNOWN);
        is_known.then(|| Plan {
            request: self.clone(),
            substitution,
            passing,
            ty,
            calls: Vec::new(),
        })
    }
}

/// Whether `ty` means the same in every function, and has no more names than `fuel`.
fn is_concrete(types: Types<'_>, ty: Type, fuel: &mut usize) -> bool {
    let mut pending = vec![ty];
    while let Some(ty) = pending.pop() {
        let Some(left) = fuel.checked_sub(1) else { return false };
        *fuel = left;
        types.kind(ty).for_each_child(|child| pending.push(child));
    }
    (types.cx().summary(ty).contains - Contains::NAME).is_empty()
}

impl Plan {
    /// The name of the generic, and a hash of the text of all that sets this copy apart.
    fn name(&self, module: &Module) -> String {
        let (types, request, mut hasher) = (module.types(), &self.request, DefaultHasher::new());
        module.cx[request.arguments].iter().for_each(|&ty| types.display(ty).hash(&mut hasher));
        (types.display(self.ty), request.is_serialized).hash(&mut hasher);
        let generic = module.cx[module.header(request.generic).name].trim_start_matches('$');
        format!("{generic}_specialized_{:016x}", hasher.finish())
    }
}

fn create(
    module: &mut Module,
    name: &str,
    plan: &Plan,
    tables: &DispatchTables,
    scopes: &mut Scopes,
    budget: &mut usize,
) -> Option<FunctionId> {
    let (source, generic) =
        (module.body(plan.request.generic)?, module.header(plan.request.generic));
    *budget = budget.checked_sub(COST_OF_COPY + source.analysis::<Template>().size)?;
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
    let (used, original) = (scopes.used_by(source), source.name());
    let copies = scopes.copy(module, used, original, TypedSymbol { name, ty: header.ty });
    let id = module.add_function(header).ok()?;
    module.set_body(id, body);
    module.edit(id, |editor| copies.apply(editor));
    Some(id)
}
