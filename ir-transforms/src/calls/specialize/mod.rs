//! Gives a generic function a copy for each list of concrete types that it is called with.
//!
//! ```text
//! apply @f<Int>(%result, %argument)    =>    %r = apply @f_Ts…(%value)
//! ```
//!
//! The copies are specialized in turn, round by round. A generic that calls itself with ever
//! larger types is stopped by the limits on the size of types and on the growth of the module.

mod direct;
mod draft;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use hashbrown::HashMap;
use ir_analysis::DispatchTables;
use ir_core::types::{Contains, FunctionType, Representation, Substitution, TypeEnv, TypeKind};
use ir_core::{
    Editor, FunctionFlag, FunctionId, InstId, Module, ModuleOutcome, ModulePass, Name, Opcode,
    Traits, Type, TypeList, Types, View, Written, may_optimize,
};
use rayon::prelude::*;

use self::direct::Passing;
use self::draft::Draft;
use super::template::Template;
use crate::tools::bodies::edit_bodies;
use crate::tools::calls::{erase_unused_callee, has_known_operands, referenced_function};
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

fn run(module: &mut Module, ids: &[FunctionId]) -> ModuleOutcome {
    let tables = module.analysis::<DispatchTables>();
    let size: usize = module.par_bodies().map(|(_, view)| view.inst_capacity()).sum();
    let mut budget = ALLOWANCE + GROWTH * size;
    let mut scopes = Scopes::of(module);
    let (mut callers, mut changed) = (ids.to_vec(), Vec::new());
    while !callers.is_empty() {
        let plans = plan(module, &std::mem::take(&mut callers));
        let is_affordable = |&(name, plan): &(&String, &Plan)| {
            let size = || Some(module.body(plan.request.generic)?.analysis::<Template>().size);
            let is_new = module.function_named(name).is_none();
            let left = is_new.then(|| budget.checked_sub(COST_OF_COPY + size()?)).flatten();
            left.map(|left| budget = left).is_some()
        };
        let wanted: Vec<_> = plans.iter().filter(is_affordable).collect();
        let draft = |(name, plan): (&String, _)| Draft::new(module, name, plan, &tables, &scopes);
        let drafts: Vec<Draft> = wanted.into_par_iter().filter_map(draft).collect();
        let copies: BTreeMap<_, _> =
            drafts.into_iter().filter_map(|it| it.add(module, &mut scopes)).collect();
        callers.extend(copies.keys());
        edit_all(module, &copies, |editor, copies| copies.apply(editor));
        let mut rewrites = BTreeMap::<FunctionId, Vec<_>>::new();
        for (name, plan) in &plans {
            let has_type = |&id: &FunctionId| module.header(id).ty.ty.ty() == plan.ty;
            let Some(special) = module.function_named(name).filter(has_type) else { continue };
            for &(caller, call) in &plan.calls {
                rewrites.entry(caller).or_default().push((call, special, &plan.passing));
            }
        }
        edit_all(module, &rewrites, |editor, calls| {
            for &(call, special, passing) in calls {
                let generic = editor.operand(call, 0);
                passing.rewrite_call(editor, call, special);
                erase_unused_callee(editor, generic);
            }
        });
        changed.extend(rewrites.keys().chain(&callers));
    }
    changed.sort_unstable();
    changed.dedup();
    Ok(changed)
}

/// Edits in parallel each function that has an entry in `work`.
fn edit_all<T: Sync>(
    module: &mut Module,
    work: &BTreeMap<FunctionId, T>,
    edit: impl Fn(&mut Editor<'_>, &T) + Sync,
) {
    let ids: Vec<FunctionId> = work.keys().copied().collect();
    edit_bodies(module, &ids, |editor, id| edit(editor, &work[&id]));
}

/// The specializations that `callers` ask for, by name.
fn plan(module: &Module, callers: &[FunctionId]) -> BTreeMap<String, Plan> {
    let requests_of = |&caller: &FunctionId| {
        let view = module.body(caller)?;
        let request = |call| Some((Request::of(view, call)?, (caller, call)));
        let requests: Vec<_> = view.all_insts().filter_map(request).collect();
        (!requests.is_empty() && may_optimize(view)).then_some(requests)
    };
    let (mut positions, mut distinct) = (HashMap::new(), Vec::new());
    for (request, call) in
        callers.par_iter().filter_map(requests_of).flatten_iter().collect::<Vec<_>>()
    {
        let position = *positions.entry(request.clone()).or_insert_with(|| {
            distinct.push((request, Vec::new()));
            distinct.len() - 1
        });
        distinct[position].1.push(call);
    }
    let named = |(request, calls): (Request, _)| {
        request.plan(module).map(|plan| (plan.name(module), plan, calls))
    };
    let mut plans = BTreeMap::new();
    for (name, plan, calls) in distinct.into_par_iter().filter_map(named).collect::<Vec<_>>() {
        plans.entry(name).or_insert(plan).calls.extend::<Vec<_>>(calls);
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
