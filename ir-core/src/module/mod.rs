//! A module: its declarations, functions, globals and tables, in the order of its text.

mod dialect;
mod header;
mod inlined_scopes;
mod items;

use std::sync::Arc;

pub use dialect::{Dialect, Release, Stage};
use hashbrown::{HashMap, HashSet};
pub use header::{Attribute, EffectList, FunctionFlag, FunctionHeader, Implementation, Linkage};
pub use items::{
    DebugScope, DeinitTable, Global, Item, ScopeParent, VTable, VTableEntry, VTableEntryKind,
    Verbatim, WitnessEntry, WitnessTable,
};
use rayon::prelude::*;

use crate::arena::Arena;
use crate::function::prefetch;
use crate::id::define_ids;
use crate::pass::AnalysisCache;
use crate::types::{Evidence, TypeCache, TypeEnv};
use crate::{
    Changes, Context, Decls, Editor, Function, Id, IdMap, ModuleAnalysis, Name, ScopeId, Source,
    Type, Types, View,
};

define_ids! {
    /// A function of a module, with or without a body.
    FunctionId;
    /// A global variable.
    GlobalId;
}

/// Functions differ so much in size that a thread with a longer run of them would finish alone.
pub(crate) const FUNCTIONS_PER_TASK: usize = 8;

/// One SIL file.
#[derive(Default)]
pub struct Module {
    /// The interners.
    pub cx: Arc<Context>,
    /// How its text is spelled.
    pub dialect: Dialect,
    /// Whether no other file belongs to the module, so that all uses of hidden things are here.
    pub whole_module: bool,
    /// The text that it was read from.
    pub source: Option<Arc<Source>>,
    stage: Option<Stage>,
    items: Vec<Item>,
    headers: Arena<FunctionHeader, FunctionId>,
    bodies: Vec<Option<Box<Function>>>,
    functions: IdMap<Name, Option<FunctionId>>,
    globals: Arena<Global, GlobalId>,
    globals_by_name: HashMap<Name, GlobalId>,
    decls: Decls,
    evidence: Evidence,
    set_aside: HashSet<Name>,
    pub(crate) type_cache: Box<TypeCache>,
    pub(crate) analyses: AnalysisCache,
}

impl Module {
    /// The stage of the module. Without a stage line it is raw.
    pub fn stage(&self) -> Stage {
        self.stage.unwrap_or(Stage::Raw)
    }

    /// The stage of one function, which may be ahead of its module.
    pub fn stage_of(&self, header: &FunctionHeader) -> Stage {
        self.stage().max(if header.has(FunctionFlag::Canonical) {
            Stage::Canonical
        } else {
            Stage::Raw
        })
    }

    /// Sets the stage, and appends the stage line if there is none.
    pub fn set_stage(&mut self, stage: Stage) {
        if self.stage.replace(stage).is_none() {
            self.items.push(Item::Stage);
        }
    }

    /// The type system, outside any function.
    pub fn types(&self) -> Types<'_> {
        Types::new(self, TypeEnv::default())
    }

    /// The declarations.
    pub fn decls(&self) -> &Decls {
        &self.decls
    }

    /// Replaces the declarations, before the types of the module are resolved.
    pub fn set_decls(&mut self, decls: Decls) {
        self.type_cache.reset(self.cx.room_for_types());
        self.decls = decls;
    }

    /// The declarations, to add to. Types that functions hold already are not resolved again.
    pub fn decls_mut(&mut self) -> &mut Decls {
        self.type_cache.reset(0);
        &mut self.decls
    }

    /// What uses have shown about undeclared types.
    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    /// Replaces the evidence. The caller refreshes the ownership of the functions that need it.
    pub fn set_evidence(&mut self, evidence: Evidence) {
        self.type_cache.forget_properties();
        self.evidence = evidence;
    }

    /// The analysis `A` of the whole module, computed now unless it is cached.
    ///
    /// A function pass asks for it in its `prepare` step, while all bodies are in the module.
    pub fn analysis<A: ModuleAnalysis>(&self) -> Arc<A> {
        self.analyses.get_or_compute(A::DEPENDS_ON, || A::compute(self))
    }

    /// Everything at the top level, in the order that it is printed.
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// Adds a table, a scope or text. Functions and globals have methods of their own.
    pub fn add_item(&mut self, item: Item) {
        self.analyses.invalidate(Changes::all());
        self.items.push(item);
    }

    /// Moves declarations and globals before the functions, since Swift reads a global only
    /// where it has seen it already.
    pub(crate) fn put_declarations_first(&mut self) {
        self.items.sort_by_key(|item| match item {
            Item::Stage => 0,
            Item::Swift(_) => 1,
            Item::Global(_) => 2,
            _ => 3,
        });
    }

    /// The vtables.
    pub fn vtables(&self) -> impl Iterator<Item = &VTable> {
        self.items
            .iter()
            .filter_map(|item| if let Item::VTable(table) = item { Some(&**table) } else { None })
    }

    /// The witness tables, default ones included.
    pub fn witness_tables(&self) -> impl Iterator<Item = &WitnessTable> {
        self.items.iter().filter_map(|item| {
            if let Item::WitnessTable(table) = item { Some(&**table) } else { None }
        })
    }

    /// The functions that anything but the body of a function names, and which so count as used.
    pub fn functions_named_at_top_level(&self) -> Vec<Name> {
        let mut names = Vec::new();
        for item in &self.items {
            match item {
                Item::Function(id) => names.extend(self.header(*id).named_functions()),
                Item::Global(id) => {
                    let initializer = self
                        .global(*id)
                        .initializer
                        .as_deref()
                        .map(|function| View { module: self, function });
                    names.extend(initializer.iter().flat_map(|view| {
                        view.all_insts().flat_map(|inst| view.functions_named_by(inst))
                    }));
                }
                Item::VTable(table) => {
                    names.extend(table.entries.iter().filter_map(|entry| entry.function))
                }
                Item::WitnessTable(table) => {
                    names.extend(table.methods().filter_map(|(_, witness)| witness))
                }
                Item::Deinit(table) => names.push(table.function),
                Item::Verbatim(verbatim) => names.extend(&verbatim.functions),
                Item::Stage | Item::Swift(_) | Item::Scope(_) => {}
            }
        }
        names
    }

    /// Adds a global, or gives back the one that has its name.
    pub fn add_global(&mut self, global: Global) -> Result<GlobalId, GlobalId> {
        if let Some(existing) = self.find_global(global.name) {
            return Err(existing);
        }
        self.globals_by_name.insert(global.name, self.globals.next_id());
        let id = self.globals.alloc(global);
        self.add_item(Item::Global(id));
        Ok(id)
    }

    /// The global called `name`.
    pub fn find_global(&self, name: Name) -> Option<GlobalId> {
        self.globals_by_name.get(&name).copied()
    }

    /// One global.
    pub fn global(&self, id: GlobalId) -> &Global {
        &self.globals[id]
    }

    /// One global, to change.
    pub fn global_mut(&mut self, id: GlobalId) -> &mut Global {
        self.analyses.invalidate(Changes::all());
        &mut self.globals[id]
    }

    /// The globals, in order.
    pub fn globals(&self) -> impl Iterator<Item = (GlobalId, &Global)> {
        self.globals.iter()
    }

    /// Makes room for so many more functions.
    pub fn reserve_functions(&mut self, count: usize) {
        self.bodies.reserve(count);
        self.items.reserve(count);
        if self.headers.len() == 0 {
            self.headers = Arena::with_capacity(count);
        }
    }

    /// Adds a function without a body, or gives back the one that has its name.
    pub fn add_function(&mut self, header: FunctionHeader) -> Result<FunctionId, FunctionId> {
        if let Some(existing) = self.find_function(header.name) {
            return Err(existing);
        }
        self.functions[header.name] = Some(self.headers.next_id());
        self.bodies.push(None);
        let id = self.headers.alloc(header);
        self.add_item(Item::Function(id));
        Ok(id)
    }

    /// Erases the functions that `doomed` picks, which nothing may refer to any more.
    pub fn erase_functions(&mut self, doomed: impl Fn(FunctionId) -> bool) {
        self.analyses.invalidate(Changes::all());
        self.items.retain(|item| match *item {
            Item::Function(id) if doomed(id) => {
                self.functions[self.headers[id].name] = None;
                self.bodies[id.index()] = None;
                false
            }
            _ => true,
        });
    }

    /// Erases the debug scopes that `doomed` picks, which nothing may refer to any more.
    pub fn erase_scopes(&mut self, doomed: impl Fn(ScopeId) -> bool) {
        self.items.retain(|item| !matches!(item, Item::Scope(scope) if doomed(scope.id)));
    }

    /// Gives functions other canonical types, also where debug scopes name them. The caller
    /// adapts their bodies and the references to them.
    pub fn retype_functions(&mut self, types: &HashMap<FunctionId, Type>) {
        self.analyses.invalidate(Changes::all());
        for (&id, &ty) in types {
            self.headers[id].ty = ty.into();
            if let Some(body) = &mut self.bodies[id.index()] {
                body.ty = ty;
            }
        }
        for item in &mut self.items {
            if let Item::Scope(DebugScope { parent: ScopeParent::Function(parent), .. }) = item
                && let Some(&ty) = self.functions[parent.name].and_then(|id| types.get(&id))
            {
                parent.ty = ty.into();
            }
        }
    }

    /// The function called `name`.
    #[inline]
    pub fn find_function(&self, name: Name) -> Option<FunctionId> {
        self.functions[name]
    }

    /// The function called `name`, given as text without the `@`.
    pub fn function_named(&self, name: &str) -> Option<FunctionId> {
        self.find_function(self.cx.find_name(name)?)
    }

    /// One more than the highest index of a function, erased ones included.
    pub fn function_capacity(&self) -> usize {
        self.headers.len()
    }

    /// The functions, in order.
    pub fn functions(&self) -> impl Iterator<Item = FunctionId> + '_ {
        self.items
            .iter()
            .filter_map(|item| if let Item::Function(id) = item { Some(*id) } else { None })
    }

    /// The header of a function.
    #[inline]
    pub fn header(&self, id: FunctionId) -> &FunctionHeader {
        &self.headers[id]
    }

    /// The header of a function, to change. Its name must stay.
    pub fn header_mut(&mut self, id: FunctionId) -> &mut FunctionHeader {
        self.analyses.invalidate(Changes::all());
        &mut self.headers[id]
    }

    /// The body of a function, unless it has none or is being edited.
    #[inline]
    pub fn body(&self, id: FunctionId) -> Option<View<'_>> {
        Some(View { module: self, function: self.bodies[id.index()].as_deref()? })
    }

    /// Says which two functions are looked at after the one at hand, so that they come into the
    /// processor's cache meanwhile.
    pub fn expect_next(&self, [next, after]: [Option<FunctionId>; 2]) {
        if let Some(id) = after {
            prefetch(self.header(id));
            self.bodies[id.index()].as_deref().into_iter().for_each(prefetch);
        }
        if let Some(id) = next {
            let header = self.header(id);
            header.attributes.first().into_iter().for_each(prefetch);
            self.bodies[id.index()].as_deref().into_iter().for_each(Function::prefetch_head);
        }
    }

    /// The functions that have a body, in order.
    pub fn bodies(&self) -> impl Iterator<Item = (FunctionId, View<'_>)> {
        self.functions().filter_map(|id| Some((id, self.body(id)?)))
    }

    /// The functions that have a body, for rayon to collect in order.
    pub fn par_bodies(&self) -> impl IndexedParallelIterator<Item = (FunctionId, View<'_>)> {
        self.bodies().collect::<Vec<_>>().into_par_iter().with_max_len(FUNCTIONS_PER_TASK)
    }

    /// Gives a function its body.
    pub fn set_body(&mut self, id: FunctionId, body: impl Into<Box<Function>>) {
        self.analyses.invalidate(Changes::all());
        self.headers[id].implementation = Implementation::Body;
        self.bodies[id.index()] = Some(body.into());
    }

    /// Runs `work` on the bodies of `ids` in parallel, and gives its answers in that order.
    ///
    /// Meanwhile those bodies are missing from the module. `work` reports what it changed.
    pub fn update_bodies<T: Send>(
        &mut self,
        ids: &[FunctionId],
        work: impl Fn(&Self, FunctionId, &mut Function) -> (Changes, T) + Sync,
    ) -> Vec<T> {
        let mut taken: Vec<_> =
            ids.iter().filter_map(|&id| Some((id, self.bodies[id.index()].take()?))).collect();
        let cached = self.analyses.len();
        let (changes, answers): (Vec<Changes>, Vec<T>) = taken
            .par_iter_mut()
            .with_max_len(FUNCTIONS_PER_TASK)
            .map(|(id, body)| work(self, *id, body))
            .unzip();
        for (id, body) in taken {
            self.bodies[id.index()] = Some(body);
        }
        // What was computed meanwhile did not see the whole module.
        self.analyses.truncate(cached);
        self.analyses.invalidate(changes.into_iter().collect());
        answers
    }

    /// Tells passes not to optimize the functions `ids`, nor to copy their code into others.
    pub fn set_aside(&mut self, ids: &[FunctionId]) {
        self.set_aside.extend(ids.iter().map(|&id| self.headers[id].name));
    }

    /// Whether the function `name` has been [set aside](Self::set_aside).
    pub fn is_set_aside(&self, name: Name) -> bool {
        self.set_aside.contains(&name)
    }

    /// Edits the body of one function, if it has one.
    pub fn edit<T>(
        &mut self,
        id: FunctionId,
        work: impl FnOnce(&mut Editor<'_>) -> T,
    ) -> Option<T> {
        let mut body = self.bodies[id.index()].take()?;
        let cached = self.analyses.len();
        let mut editor = Editor::new(self, &mut body);
        let answer = work(&mut editor);
        let changes = editor.finish();
        self.bodies[id.index()] = Some(body);
        self.analyses.truncate(cached);
        self.analyses.invalidate(changes);
        Some(answer)
    }
}
