//! Tells types apart only where they certainly differ.

use super::{BuiltinType, FunctionTraits, FunctionType, Representation, SilType, TypeKind, Types};
use crate::{DeclKind, Type};

impl Types<'_> {
    /// Whether two value types may be the same. See [`Self::may_equal`].
    pub fn may_equal_sil(self, a: SilType, b: SilType) -> bool {
        a.is_unknown()
            || b.is_unknown()
            || (a.is_address() == b.is_address() && self.may_equal(a.ty(), b.ty()))
    }

    /// Whether two canonical types are the same, or differ only in what we cannot know:
    /// undeclared names, which may be aliases, and member types, which may reduce further.
    pub fn may_equal(self, a: Type, b: Type) -> bool {
        use TypeKind as K;
        if a == b || self.is_uncertain(a) || self.is_uncertain(b) {
            return true;
        }
        let is_wrapper =
            |tuple: &[super::TupleElement]| matches!(tuple, [only] if only.label.is_none());
        match (self.kind(a), self.kind(b)) {
            (
                K::Nominal { decl: d, parent: p, args: x, .. },
                K::Nominal { decl: e, parent: q, args: y, .. },
            ) => {
                d == e
                    && p.zip(*q).is_none_or(|(p, q)| self.may_equal(p, q))
                    && self.all_may_equal(x, y)
            }
            (K::Tuple(x), K::Tuple(y)) if !is_wrapper(x) && !is_wrapper(y) => {
                let types = |elements: &[super::TupleElement]| {
                    elements.iter().map(|e| e.ty).collect::<Vec<_>>()
                };
                x.iter().zip(y).all(|(x, y)| x.label == y.label)
                    && self.all_may_equal(&types(x), &types(y))
            }
            // `(_: T)` is read as `T`, but `tuple` makes one of a single operand.
            (K::Tuple(x), _) if is_wrapper(x) => self.may_equal(x[0].ty, b),
            (_, K::Tuple(y)) if is_wrapper(y) => self.may_equal(a, y[0].ty),
            (K::Function(f), K::Function(g)) => self.functions_may_equal(f, g),
            (K::Box(x), K::Box(y)) => {
                let field = |ty, index| self.box_field(ty, index).unwrap_or(Type::UNKNOWN);
                x.fields.len() == y.fields.len()
                    && (0..x.fields.len()).all(|i| self.may_equal(field(a, i), field(b, i)))
            }
            (
                K::Metatype { instance: x, repr: r }
                | K::ExistentialMetatype { instance: x, repr: r },
                K::Metatype { instance: y, repr: s }
                | K::ExistentialMetatype { instance: y, repr: s },
            ) => {
                let same_kind =
                    std::mem::discriminant(self.kind(a)) == std::mem::discriminant(self.kind(b));
                (same_kind || self.is_uncertain(*x) || self.is_uncertain(*y))
                    && r.zip(*s).is_none_or(|(r, s)| r == s)
                    && self.may_equal(*x, *y)
            }
            (K::Existential(x), K::Existential(y)) => {
                let (x, y) = (
                    self.with_inherited(x.iter().copied()),
                    self.with_inherited(y.iter().copied()),
                );
                let covers = |x: &[Type], y: &[Type]| {
                    x.iter().all(|&x| y.iter().any(|&y| self.may_equal(x, y)))
                };
                covers(&x, &y) && covers(&y, &x)
            }
            (K::Opened { id: x, .. }, K::Opened { id: y, .. }) => x == y,
            (K::Pack { elements: x, .. }, K::Pack { elements: y, .. }) => self.all_may_equal(x, y),
            (K::Wrapped(v, x), K::Wrapped(w, y)) if v == w => self.may_equal(*x, *y),
            // Lowering drops the dynamic `Self` from the type of a value.
            (K::Wrapped(super::Wrapper::DynamicSelf, x), _) => self.may_equal(*x, b),
            (_, K::Wrapped(super::Wrapper::DynamicSelf, y)) => self.may_equal(a, *y),
            (
                K::Builtin(BuiltinType::FixedArray(n, x)),
                K::Builtin(BuiltinType::FixedArray(m, y)),
            ) => self.may_equal(*n, *m) && self.may_equal(*x, *y),
            _ => false,
        }
    }

    fn is_uncertain(self, ty: Type) -> bool {
        use TypeKind as K;
        match self.kind(ty) {
            K::Unknown | K::Named { .. } | K::Member { .. } | K::Opaque { .. } => true,
            K::Expansion(_) | K::Each(_) | K::PackElement { .. } => true,
            K::Nominal { decl, .. } => self.module.decls()[*decl].kind == DeclKind::Opaque,
            _ => false,
        }
    }

    fn all_may_equal(self, a: &[Type], b: &[Type]) -> bool {
        a.iter().chain(b).any(|&ty| matches!(self.kind(ty), TypeKind::Expansion(_)))
            || (a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| self.may_equal(a, b)))
    }

    fn functions_may_equal(self, f: &FunctionType, g: &FunctionType) -> bool {
        if (f.repr == Representation::Formal) != (g.repr == Representation::Formal) {
            return true;
        }
        let param_count =
            |function: &FunctionType| function.generics.map_or(0, |id| self.cx()[id].params.len());
        let own = self.under(f.generics.or(self.env.generics));
        let (f, g) = (&own.without_pattern(f.clone()), &own.without_pattern(g.clone()));
        let significant = FunctionTraits::NO_ESCAPE | FunctionTraits::ASYNC;
        let shape = |function: &FunctionType| {
            let counts = [
                param_count(function),
                function.params.len(),
                function.results.len(),
                function.yields.len(),
            ];
            (counts, function.error.is_some(), function.coroutine, function.traits & significant)
        };
        let same_repr = match (f.repr, g.repr) {
            (Representation::WitnessMethod(_), Representation::WitnessMethod(_)) => true,
            // Text that names no convention for the context leaves it open.
            (Representation::Thick(r), Representation::Thick(s)) => {
                r == s || r == super::Convention::Unowned || s == super::Convention::Unowned
            }
            (r, s) => r == s,
        };
        // The declaration of a C function or a block does not say how it passes references.
        let is_foreign = matches!(f.repr, Representation::C | Representation::Block);
        same_repr
            && shape(f) == shape(g)
            && f.parts().zip(g.parts()).all(|(x, y)| {
                // Whether a direct value is marked depends on its being trivial where it was declared.
                let marked_alike = x.convention == y.convention
                    || (!x.convention.is_indirect()
                        && !y.convention.is_indirect()
                        && (is_foreign || own.properties(x.ty).trivial != super::Fact::No));
                marked_alike && own.may_equal(x.ty, y.ty)
            })
    }
}
