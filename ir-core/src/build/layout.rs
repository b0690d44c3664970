//! Which declared types may still grow, and what may be stored in them.

use hashbrown::HashSet;

use crate::types::{Convention, FunctionType, Representation, TypeKind};
use crate::{DeclId, DeclKind, IdSet, Module, Type};

#[derive(Default)]
pub(super) struct Layouts {
    /// The types that code relies on, with all that they hold inline.
    fixed: IdSet<Type>,
    /// Those of them that hold no references.
    trivial: IdSet<Type>,
    /// The classes that have objects.
    pub instantiated: IdSet<DeclId>,
    /// The enums that box every payload, and so hold references even before they have cases.
    pub indirect: IdSet<DeclId>,
}

/// The types that a value of `ty` holds inline.
fn inline_parts(module: &Module, ty: Type) -> Vec<Type> {
    match &module.cx[ty] {
        TypeKind::Tuple(elements) => elements.iter().map(|element| element.ty).collect(),
        TypeKind::Nominal { decl, args, .. } if module.decls()[*decl].kind != DeclKind::Class => {
            let decl = &module.decls()[*decl];
            let payloads = decl.cases.iter().filter(|it| !it.indirect).filter_map(|it| it.payload);
            decl.fields.iter().map(|it| it.ty).chain(payloads).chain(args.iter().copied()).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether `test` holds for `ty` or for a type that it holds inline.
pub(super) fn holds_inline(module: &Module, ty: Type, test: impl Fn(Type) -> bool) -> bool {
    let (mut pending, mut seen) = (vec![ty], HashSet::new());
    while let Some(ty) = pending.pop() {
        if test(ty) {
            return true;
        }
        pending.extend(inline_parts(module, ty).into_iter().filter(|&part| seen.insert(part)));
    }
    false
}

impl Layouts {
    /// Notes that code relies on the layout of `ty`.
    #[inline]
    pub fn fix(&mut self, module: &Module, ty: Type) {
        if !self.fixed.contains(ty) {
            self.fix_anew(module, ty);
        }
    }

    #[cold]
    fn fix_anew(&mut self, module: &Module, ty: Type) {
        let mut pending = vec![ty];
        while let Some(ty) = pending.pop() {
            if self.fixed.insert(ty) {
                pending.extend(inline_parts(module, ty));
                if module.types().is_trivial(ty) {
                    self.trivial.insert(ty);
                }
            }
        }
    }

    /// Whether `ty` is fixed, and holds no references.
    #[inline]
    pub fn is_trivial(&self, ty: Type) -> bool {
        self.trivial.contains(ty)
    }

    /// Whether the type `ty`, which `id` declares, may get another field or case.
    pub fn may_grow(&self, module: &Module, ty: Type, id: DeclId) -> bool {
        match module.decls()[id].kind {
            DeclKind::Class => !self.instantiated.contains(id),
            _ => !self.fixed.contains(ty),
        }
    }

    /// Whether `ty` holds no references. If so, that is now relied on.
    pub fn settle_as_trivial(&mut self, module: &Module, ty: Type) -> bool {
        let types = module.types();
        let is_indirect = |ty| types.decl(ty).is_some_and(|(id, _)| self.indirect.contains(id));
        let is_trivial = types.is_trivial(ty) && !holds_inline(module, ty, is_indirect);
        if is_trivial {
            self.fix(module, ty);
        }
        is_trivial
    }
}

/// Why the declaration of a field cannot spell `ty`, if it cannot. Fields are written in Swift, and
/// not every type of SIL is the type of one.
pub(super) fn why_unstorable(module: &Module, ty: Type) -> Option<&'static str> {
    let mut pending = vec![ty];
    while let Some(ty) = pending.pop() {
        match &module.cx[ty] {
            TypeKind::Box(_) => return Some("a cell cannot be a field, so use a class"),
            TypeKind::Function(function) if !is_storable_closure(module, function) => {
                return Some(
                    "a stored function must be a closure that escapes and passes no tuple whole, \
                     so use a struct in place of the tuple",
                );
            }
            kind => kind.for_each_child(|child| pending.push(child)),
        }
    }
    None
}

fn is_storable_closure(module: &Module, function: &FunctionType) -> bool {
    let mut parts = function.params.iter().chain(&function.results);
    function.repr == Representation::Thick(Convention::Guaranteed)
        && function.traits.is_empty()
        && parts
            .all(|it| it.convention.is_inout() || !matches!(module.cx[it.ty], TypeKind::Tuple(_)))
}
