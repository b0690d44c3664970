//! Which objects a program can watch die.
//!
//! A type is *quiet* if nothing can tell when its values are destroyed: no deinitializer in its
//! reach does more than release fields, and nothing in its reach is referred to weakly, by a
//! pointer, or tested for uniqueness. For an object that takes the whole module in sight.

use hashbrown::HashSet;
use ir_core::types::{BuiltinType, Contains, Fact, FunctionType, TypeKind};
use ir_core::{
    Changes, DeclId, DeclKind, DeclTraits, Flag, FunctionId, Implementation, Inst, InstId, Item,
    Module, ModuleAnalysis, Opcode, Origin, Traits, Type, Types, ValueId, View,
};
use rayon::prelude::*;

use super::paths::{MAX_DEPTH, is_box};
use crate::calls::linkage::has_unseen_callers;
use crate::tools::calls::referenced_function;
use crate::tools::parts;
use crate::tools::types::is_noescape;

/// A search of a type gives up after so many others.
const MAX_TYPES: usize = 256;
/// A fixed number, so that where a search stops early does not depend on the threads.
const FUNCTIONS_PER_PART: usize = 32;

#[derive(Default)]
pub(super) struct Observers {
    /// The classes whose deinitializer only releases their fields, in order.
    plain: HashSet<DeclId>,
    watched: HashSet<DeclId>,
    /// The classes that inherit, or are inherited from.
    related: HashSet<DeclId>,
    /// Whether an object of any class may be watched.
    watches_objects: bool,
    watched_boxes: HashSet<Type>,
    /// Whether one of those may stand for other types.
    watches_generic_box: bool,
    /// Whether there may be objects that are not quiet, of types that are not listed here.
    has_strangers: bool,
}

impl ModuleAnalysis for Observers {
    const DEPENDS_ON: Changes = Changes::all();

    fn compute(module: &Module) -> Self {
        let start = || Self { watches_objects: !module.whole_module, ..Self::default() };
        let inspect = |mut found: Self, (id, view): (FunctionId, View<'_>)| {
            if has_unseen_callers(module, module.header(id)) {
                view.own_signature().into_iter().for_each(|own| found.share(view.types(), own));
            }
            view.all_insts().for_each(|inst| found.inspect(view, inst));
            found
        };
        let parts = module.par_bodies().fold_chunks(FUNCTIONS_PER_PART, start, inspect);
        let mut found = parts.reduce(start, Self::merge);
        if !found.watches_objects {
            found.add_classes(module);
        }
        found
    }
}

impl Observers {
    /// What the code of two parts of a module shows.
    fn merge(mut self, other: Self) -> Self {
        self.watched.extend(other.watched);
        self.watched_boxes.extend(other.watched_boxes);
        self.watches_objects |= other.watches_objects;
        self.watches_generic_box |= other.watches_generic_box;
        self.has_strangers |= other.has_strangers;
        self
    }

    pub fn prepare(module: &Module) {
        module.analysis::<Self>();
    }

    pub fn is_quiet(&self, types: Types<'_>, ty: Type) -> bool {
        let (mut seen, mut next) = (vec![ty], 0);
        while let Some(&ty) = seen.get(next).filter(|_| next < MAX_TYPES) {
            let Some(parts) = self.quiet_parts(types, ty) else { return false };
            for part in parts {
                if !seen.contains(&part) {
                    seen.push(part);
                }
            }
            next += 1;
        }
        next == seen.len() && !is_noescape(types, ty)
    }

    /// Whether any type of the module that is not trivial can be quiet.
    pub fn may_have_quiet_types(&self, module: &Module) -> bool {
        let own = module.decls().iter().filter(|(_, decl)| decl.origin == Origin::Module);
        !self.watches_objects || own.flat_map(|(_, decl)| &decl.cases).any(|case| case.indirect)
    }

    /// Whether releasing anything at all runs no code but that which releases its parts.
    pub fn has_only_plain_deinits(&self) -> bool {
        !self.watches_objects && !self.has_strangers
    }

    /// Whether a unique cell of the type `ty` can be taken apart in place of being released.
    pub fn may_open(&self, types: Types<'_>, ty: Type) -> bool {
        match types.decl(ty) {
            Some((id, _)) => self.is_simple_class(id) && types.superclass(ty).is_none(),
            None => is_box(types, ty) && !self.watches_box(types, ty),
        }
    }

    fn watches_box(&self, types: Types<'_>, ty: Type) -> bool {
        self.watches_generic_box
            || self.watched_boxes.contains(&ty)
            || is_generic(types, ty) && !self.watched_boxes.is_empty()
    }

    fn watch_box(&mut self, types: Types<'_>, ty: Type) {
        let ty = types.optional_payload(ty).unwrap_or(ty);
        if is_box(types, ty) {
            self.watched_boxes.insert(ty);
            self.watches_generic_box |= is_generic(types, ty);
        }
    }

    fn is_simple_class(&self, id: DeclId) -> bool {
        !self.watches_objects
            && self.plain.contains(&id)
            && !self.watched.contains(&id)
            && !self.related.contains(&id)
    }

    /// What a value of `ty` holds, unless the value itself may be loud.
    fn quiet_parts(&self, types: Types<'_>, ty: Type) -> Option<Vec<Type>> {
        let properties = types.properties(ty);
        if properties.trivial == Fact::Yes {
            return Some(Vec::new());
        } else if (properties.trivial, properties.copyable) != (Fact::No, Fact::Yes) {
            return None;
        } else if let Some(payload) = types.optional_payload(ty) {
            return Some(vec![payload]);
        }
        let is_all_quiet = !(self.watches_objects || self.has_strangers)
            && self.watched_boxes.is_empty()
            && self.watched.is_empty();
        match (types.kind(ty), types.decl(ty)) {
            _ if is_all_quiet => Some(Vec::new()),
            (TypeKind::Box(cell), _) if !self.watches_box(types, ty) => {
                (0..cell.fields.len()).map(|index| types.box_field(ty, index)).collect()
            }
            (_, Some((id, decl))) if decl.kind == DeclKind::Class => {
                let fields =
                    types.visible_layout(ty).filter(|_| self.is_simple_class(id))?.fields.iter();
                fields.map(|field| types.field_type(ty, field.name)).collect()
            }
            (_, Some((_, decl))) if decl.kind == DeclKind::Enum => {
                let cases =
                    types.visible_layout(ty)?.cases.iter().filter(|it| it.payload.is_some());
                cases.map(|case| types.payload_type(ty, case.name)).collect()
            }
            _ => parts::elements(types, ty),
        }
    }

    fn inspect(&mut self, view: View<'_>, inst: InstId) {
        use Opcode as O;
        let types = view.types();
        let first = || view.ty(view.operand(inst, 0)).ty();
        match view.opcode(inst) {
            O::RefToUnowned
            | O::RefToUnmanaged
            | O::UnownedCopyValue
            | O::WeakCopyValue
            | O::StoreWeak
            | O::StoreUnowned
            | O::IsUnique
            | O::IsEscapingClosure
            | O::DestroyNotEscapedClosure
            | O::RefTailAddr
            | O::UncheckedBitwiseCast => {
                self.watch(types, first());
            }
            // `reuse-cells` tests boxes, and gets by with either answer.
            O::BeginCowMutation | O::UncheckedRefCast if is_test_of_box(view, inst) => {}
            O::BeginCowMutation => self.watch(types, first()),
            O::UncheckedRefCast | O::RefToRawPointer => self.watch_box(types, first()),
            O::RawPointerToRef => self.watch(types, view.ty(view.result(inst)).ty()),
            O::AllocRef | O::AllocRefDynamic if view.flags(inst).has(Flag::Stack) => {
                self.watch(types, view.ty(view.result(inst)).ty());
            }
            O::AddressToPointer => {
                if let Some(object) = object_behind(view, view.operand(inst, 0)) {
                    self.watch(types, view.ty(object).ty());
                }
            }
            O::FunctionRef | O::DynamicFunctionRef => {
                self.inspect_reference(view, view.result(inst))
            }
            O::KeyPath | O::ObjCMethod | O::ObjCSuperMethod => self.watches_objects = true,
            _ => {}
        }
    }

    /// What is passed to a function without a body may be watched there.
    fn inspect_reference(&mut self, view: View<'_>, function: ValueId) {
        let has_body = |id| view.module.header(id).implementation == Implementation::Body;
        if self.watches_objects || referenced_function(view, function).is_some_and(has_body) {
            return;
        }
        let types = view.types();
        for operand in view.uses(function) {
            let call =
                Some(view.user(operand)).filter(|_| view.operand_position(operand) == Some(0));
            let signature = call.and_then(|call| view.call_signature(call));
            match signature.or_else(|| types.function(view.ty(function).ty())) {
                Some(it) if it.results.iter().any(|result| types.is_uninhabited(result.ty)) => {}
                Some(signature) => self.share(types, signature),
                None => self.watches_objects = true,
            }
        }
    }

    /// Notes that values of these types come from, or go to, code that is not in the module.
    fn share(&mut self, types: Types<'_>, signature: &FunctionType) {
        for part in signature.parts().filter(|part| !types.is_trivial(part.ty)) {
            self.has_strangers = true;
            self.watch(types, part.ty);
        }
    }

    /// Notes that the objects within reach of a value of the type `ty` may be watched.
    fn watch(&mut self, types: Types<'_>, ty: Type) {
        self.watch_box(types, ty);
        let (mut pending, mut seen) = (vec![ty], HashSet::new());
        while let Some(ty) = pending.pop().filter(|_| !self.watches_objects) {
            if types.is_trivial(ty) || !seen.insert(ty) {
                continue;
            }
            self.watches_objects = seen.len() > MAX_TYPES;
            match (types.kind(ty), types.decl(ty)) {
                (_, Some((id, decl))) if decl.origin == Origin::Module => {
                    self.watched.extend((decl.kind == DeclKind::Class).then_some(id));
                    pending
                        .extend(decl.fields.iter().filter_map(|it| types.field_type(ty, it.name)));
                    pending
                        .extend(decl.cases.iter().filter_map(|it| types.payload_type(ty, it.name)));
                }
                (TypeKind::Box(cell), _) => {
                    pending.extend((0..cell.fields.len()).filter_map(|it| types.box_field(ty, it)));
                }
                (
                    kind @ (TypeKind::Nominal { .. }
                    | TypeKind::Tuple(_)
                    | TypeKind::Function(_)
                    | TypeKind::Wrapped(..)),
                    _,
                ) => {
                    self.has_strangers = true;
                    kind.for_each_child(|child| pending.push(child));
                }
                (TypeKind::Builtin(BuiltinType::BridgeObject), _) => self.has_strangers = true,
                _ => self.watches_objects = true,
            }
        }
    }

    fn add_classes(&mut self, module: &Module) {
        let (decls, types, mut seen) = (module.decls(), module.types(), HashSet::new());
        let entries = module.vtables().flat_map(|table| &table.entries);
        let is_deallocator = |kind| &module.cx[kind] == "deallocator";
        let mut has_undeclared = false;
        for entry in entries.filter(|it| module.cx[it.method].kind.is_some_and(is_deallocator)) {
            let deinit = entry.function.and_then(|name| module.find_function(name));
            let class = deinit.and_then(|id| {
                let view = module.body(id)?;
                Some(view.types().decl(view.ty(*view.args(view.entry()).last()?).ty())?.0)
            });
            match deinit.zip(class) {
                Some((deinit, class))
                    if seen.insert(class) && is_plain(module, deinit, &mut None, 0) =>
                {
                    self.plain.insert(class);
                }
                Some(_) => self.has_strangers = true,
                None => has_undeclared = true,
            }
        }
        let own_classes = decls
            .iter()
            .filter(|(_, it)| it.origin == Origin::Module && it.kind == DeclKind::Class);
        for (id, class) in own_classes {
            if !seen.contains(&id) {
                let is_plain = !has_undeclared && !class.traits.contains(DeclTraits::DEINIT);
                self.plain.extend(is_plain.then_some(id));
                self.has_strangers |= !is_plain;
            }
            let inherited =
                class.inherits.iter().filter_map(|it| types.decl(types.canonical(it.ty)));
            for (superclass, _) in inherited.filter(|(_, it)| it.kind == DeclKind::Class) {
                self.related.extend([id, superclass]);
            }
            // A class that is declared inside a function shows only by its vtable.
            if has_undeclared && !class.traits.contains(DeclTraits::FINAL) {
                self.related.insert(id);
            }
        }
        self.has_strangers |=
            has_undeclared || module.items().iter().any(|it| matches!(it, Item::Deinit(_)));
    }
}

fn is_generic(types: Types<'_>, ty: Type) -> bool {
    types.cx().summary(ty).contains.contains(Contains::PARAM)
}

/// Whether `inst` is the uniqueness test of a box, or the cast that only serves that test.
fn is_test_of_box(view: View<'_>, inst: InstId) -> bool {
    let is_test = |inst| view.opcode(inst) == Opcode::BeginCowMutation;
    let cast = if is_test(inst) { view.def_inst(view.operand(inst, 0)) } else { Some(inst) };
    cast.and_then(|cast| view.get::<ir_core::inst::UncheckedRefCast>(cast)).is_some_and(|cast| {
        is_box(view.types(), view.ty(cast.value).ty())
            && view.users(view.result(cast.id)).all(is_test)
    })
}

/// The object that `address` points into, if that is plain to see.
fn object_behind(view: View<'_>, mut address: ValueId) -> Option<ValueId> {
    for _ in 0..MAX_DEPTH {
        let base = view.operand_values(view.def_inst(address)?).next()?;
        if !view.ty(base).is_address() {
            return Some(base);
        }
        address = base;
    }
    None
}

/// Whether a deinitializer does nothing but destroy fields and free the object. The fields that it
/// has come to so far end at `last`.
fn is_plain(
    module: &Module,
    deinit: FunctionId,
    last: &mut Option<(DeclId, usize)>,
    depth: usize,
) -> bool {
    use Opcode as O;
    let Some(view) = module.body(deinit).filter(|_| depth < MAX_DEPTH) else { return false };
    let mut calls = 0;
    view.all_insts().all(|inst| match view.decode(inst) {
        Some(Inst::RefElementAddr(field)) => {
            let position = view.types().decl(view.ty(field.object).ty()).and_then(|(id, class)| {
                Some((id, class.field_index(view.cx()[field.field].name)?))
            });
            let is_back =
                last.zip(position).is_some_and(|(last, now)| last.0 == now.0 && last.1 >= now.1);
            *last = position;
            position.is_some() && !is_back
        }
        Some(Inst::Apply(call)) => {
            calls += 1;
            let callee = referenced_function(view, call.callee).filter(|_| calls == 1);
            callee.is_some_and(|callee| is_plain(module, callee, last, depth + 1))
        }
        _ => {
            view.opcode(inst).is(Traits::DEBUG)
                || matches!(
                    view.opcode(inst),
                    O::BeginBorrow
                        | O::EndBorrow
                        | O::BeginAccess
                        | O::EndAccess
                        | O::DestroyAddr
                        | O::Upcast
                        | O::UncheckedRefCast
                        | O::UncheckedOwnershipConversion
                        | O::EndLifetime
                        | O::DeallocRef
                        | O::FunctionRef
                        | O::Tuple
                        | O::Return
                )
        }
    })
}
