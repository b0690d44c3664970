//! Reduces generic parameters and their member types by the same-type requirements in force.
//!
//! A type parameter is a path, such as `C.SubSequence.Element`. Its equals are found by
//! rewriting it with the requirements of the signature and of the protocols that each of its
//! prefixes conforms to. The reduced form is a concrete type if there is one, and otherwise the
//! shortest, earliest path. The problem is undecidable in general and the search is bounded,
//! which is why [`Types::may_equal`] never tells two member types apart.

use std::sync::Arc;

use smallvec::SmallVec;

use super::evaluate::{Evaluator, Scope, Substitution};
use super::memo::memo;
use super::{Relation, Requirement, TypeKind, Types};
use crate::{DeclId, DeclKind, Name, Type};

/// How many spellings of one type parameter are tried.
const MAX_SPELLINGS: usize = 24;
/// How many members a path may have and still be reduced.
const MAX_PATH: usize = 12;
/// Past so many, searching the protocols that something inherits counts as work for the module.
pub(super) const MANY_PROTOCOLS: usize = 64;

/// A root (a parameter or an archetype) and the associated types named after it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Path {
    root: Type,
    members: SmallVec<[Name; 4]>,
}

impl Path {
    fn of(ty: Type, types: Types<'_>) -> Option<Self> {
        match *types.kind(ty) {
            TypeKind::Param(_) | TypeKind::Opened { .. } => {
                Some(Self { root: ty, members: SmallVec::new() })
            }
            TypeKind::Each(pack) | TypeKind::Expansion(pack) => Self::of(pack, types),
            TypeKind::Member { base, name, .. } => Some(Self::of(base, types)?.joined(&[name])),
            _ => None,
        }
    }

    fn joined(mut self, members: &[Name]) -> Self {
        self.members.extend_from_slice(members);
        self
    }

    fn prefix(&self, length: usize) -> Self {
        Self { root: self.root, members: self.members[..length].into() }
    }

    /// What follows `prefix` in this path.
    fn after(&self, prefix: &Self) -> Option<&[Name]> {
        self.members.strip_prefix(&prefix.members[..]).filter(|_| self.root == prefix.root)
    }
}

/// Requirements, sorted by what they can be used for. Those of a protocol are rooted at `Self`.
#[derive(Debug, Default)]
pub(super) struct Rules {
    bounds: Vec<(Path, Type)>,
    /// Each equation stands in both directions.
    equal: Vec<(Path, Path)>,
    concrete: Vec<(Path, Type)>,
}

impl Rules {
    fn new(requirements: &[Requirement], types: Types<'_>) -> Self {
        let mut rules = Self::default();
        for &Requirement { subject, relation, constraint } in requirements {
            match (relation, Path::of(subject, types), Path::of(constraint, types)) {
                (Relation::Conforms, Some(path), _) => match types.kind(constraint) {
                    TypeKind::Existential(all) => {
                        rules.bounds.extend(all.iter().map(|&one| (path.clone(), one)))
                    }
                    _ => rules.bounds.push((path, constraint)),
                },
                (Relation::Equals, Some(a), Some(b)) => {
                    rules.equal.extend([(a.clone(), b.clone()), (b, a)])
                }
                (Relation::Equals, Some(path), None) => rules.concrete.push((path, constraint)),
                (Relation::Equals, None, Some(path)) => rules.concrete.push((path, subject)),
                (_, None, _) => {}
            }
        }
        rules
    }
}

impl Types<'_> {
    fn signature_rules(self) -> Arc<Rules> {
        let Some(generics) = self.env.generics else { return Arc::default() };
        memo(&self.cache().rules, generics, || {
            Arc::new(Rules::new(&self.cx()[generics].requirements, self))
        })
    }

    fn protocol_rules(self, constraint: Type) -> Option<Arc<Rules>> {
        let (id, _) = self.decl(constraint).filter(|(_, decl)| decl.kind == DeclKind::Protocol)?;
        Some(memo(&self.cache().protocol_rules, id, || {
            Arc::new(self.resolve_protocol(id, constraint))
        }))
    }

    fn resolve_protocol(self, id: DeclId, ty: Type) -> Rules {
        let decl = &self.module.decls()[id];
        let this = self.cx().ty(TypeKind::Param(Name::SELF));
        let inherited = decl.inherits.iter().map(|inherited| Requirement {
            subject: this,
            relation: Relation::Conforms,
            constraint: inherited.ty,
        });
        let spelled: Vec<_> = inherited.chain(decl.generics.requirements.iter().copied()).collect();
        let bindings = Substitution::of([(Name::SELF, this)]);
        let scope = Scope { inside: Some((id, ty)), author: Some(id), ..Scope::of(&bindings) };
        Rules::new(&Evaluator::new(self).requirements(&spelled, &scope), self)
    }

    /// `constraints` and everything that the protocols among them inherit.
    pub fn with_inherited(self, constraints: impl IntoIterator<Item = Type>) -> Vec<Type> {
        let mut all = Vec::new();
        let mut pending: Vec<Type> = constraints.into_iter().collect();
        while let Some(constraint) = pending.pop() {
            if all.len() > MANY_PROTOCOLS && !self.spend(all.len() / 8) {
                return vec![Type::UNKNOWN];
            }
            if all.contains(&constraint) {
                continue;
            }
            all.push(constraint);
            if let Some(rules) = self.protocol_rules(constraint) {
                let on_self = rules.bounds.iter().filter(|(path, _)| path.members.is_empty());
                // An inverse lifts a default of one protocol, and is not handed on.
                let inherited =
                    on_self.filter(|(_, bound)| !matches!(self.kind(*bound), TypeKind::Inverse(_)));
                pending.extend(inherited.map(|&(_, bound)| bound));
            }
        }
        all
    }

    /// The protocols, superclasses, layouts and inverses that bound a generic parameter, an
    /// opened existential or a member type of one.
    pub fn bounds(self, ty: Type) -> Vec<Type> {
        let Some(path) = Path::of(ty, self) else { return Vec::new() };
        let mut search = Search::new(self);
        let spellings = search.spellings(path);
        self.with_inherited(
            spellings.iter().flat_map(|path| search.direct_bounds(path)).collect::<Vec<_>>(),
        )
    }
}

/// The search for the equals of one path.
struct Search<'a> {
    types: Types<'a>,
    signature: Arc<Rules>,
    protocols: Vec<(Path, Vec<Arc<Rules>>)>,
}

impl<'a> Search<'a> {
    fn new(types: Types<'a>) -> Self {
        Self { types, signature: types.signature_rules(), protocols: Vec::new() }
    }

    /// The bounds that requirements put on this very spelling.
    fn direct_bounds(&mut self, path: &Path) -> Vec<Type> {
        let on_path = self.signature.bounds.iter().filter(|(subject, _)| subject == path);
        let mut bounds: Vec<Type> = on_path.map(|&(_, bound)| bound).collect();
        if path.members.is_empty()
            && let TypeKind::Opened { existential, .. } = *self.types.kind(path.root)
        {
            match self.types.kind(existential) {
                TypeKind::Existential(members) => bounds.extend(members),
                _ => bounds.push(existential),
            }
        }
        for length in 0..path.members.len() {
            for rules in self.protocols_of(&path.prefix(length)) {
                let matching = rules
                    .bounds
                    .iter()
                    .filter(|(subject, _)| subject.members[..] == path.members[length..]);
                bounds.extend(matching.map(|&(_, bound)| bound));
            }
        }
        bounds
    }

    fn protocols_of(&mut self, path: &Path) -> Vec<Arc<Rules>> {
        if let Some((_, known)) = self.protocols.iter().find(|(known, _)| known == path) {
            return known.clone();
        }
        let bounds = self.direct_bounds(path);
        let all = self.types.with_inherited(bounds);
        let rules: Vec<_> =
            all.into_iter().filter_map(|bound| self.types.protocol_rules(bound)).collect();
        self.protocols.push((path.clone(), rules.clone()));
        rules
    }

    /// `path` and the paths known to equal it.
    fn spellings(&mut self, path: Path) -> Vec<Path> {
        let longest = path.members.len() + 1;
        let mut found = vec![path];
        let mut next = 0;
        while next < found.len().min(MAX_SPELLINGS) && longest <= MAX_PATH {
            let path = found[next].clone();
            next += 1;
            let mut add = |other: Path, limit: usize| {
                if other.members.len() <= limit && !found.contains(&other) {
                    found.push(other);
                }
            };
            for (from, to) in &self.signature.equal {
                if let Some(rest) = path.after(from) {
                    add(to.clone().joined(rest), longest + 1);
                }
            }
            for length in 0..=path.members.len() {
                let prefix = path.prefix(length);
                for rules in self.protocols_of(&prefix) {
                    for (from, to) in &rules.equal {
                        if let Some(rest) = path.members[length..].strip_prefix(&from.members[..]) {
                            add(prefix.clone().joined(&to.members).joined(rest), longest);
                        }
                    }
                }
            }
        }
        found
    }

    /// A concrete type that a prefix of `path` equals: the type, the path that `Self` stands
    /// for in it, and the members left over.
    fn concrete<'p>(&mut self, path: &'p Path) -> Option<(Type, Option<Path>, &'p [Name])> {
        for (subject, ty) in &self.signature.concrete {
            if let Some(rest) = path.after(subject) {
                return Some((*ty, None, rest));
            }
        }
        for length in 0..path.members.len() {
            let prefix = path.prefix(length);
            for rules in self.protocols_of(&prefix) {
                for (subject, ty) in &rules.concrete {
                    if let Some(rest) = path.members[length..].strip_prefix(&subject.members[..]) {
                        return Some((*ty, Some(prefix), rest));
                    }
                }
            }
        }
        None
    }
}

impl Evaluator<'_> {
    /// The reduced form of a parameter or member type.
    pub fn reduce(&mut self, ty: Type) -> Type {
        let types = self.types;
        let Some(generics) = types.env.generics else { return ty };
        if matches!(types.kind(ty), TypeKind::Param(_))
            && types.cx()[generics]
                .requirements
                .iter()
                .all(|rule| rule.relation != Relation::Equals)
        {
            return ty;
        }
        if !self.reducing.is_empty() {
            // This answer depends on what is being reduced, so it is not shared.
            return self.descend(|this| this.search(ty));
        }
        memo(&types.cache().reduced, (Some(generics), ty), || self.descend(|this| this.search(ty)))
    }

    fn search(&mut self, ty: Type) -> Type {
        let types = self.types;
        let Some(path) = Path::of(ty, types).filter(|path| !self.reducing.contains(path)) else {
            return ty;
        };
        let mut search = Search::new(types);
        let spellings = search.spellings(path);
        let outer = self.reducing.len();
        self.count(outer + search.signature.concrete.len() + search.signature.equal.len());
        self.reducing.extend_from_slice(&spellings);
        // With `T.SubSequence == Slice<T>`, `T.Index` leads through `Slice<T>` back to itself.
        let is_news =
            |ty: &Type| Path::of(*ty, types).is_none_or(|path| !spellings.contains(&path));
        let fixed = spellings
            .iter()
            .find_map(|spelling| self.through_concrete(&mut search, spelling).filter(is_news));
        self.reducing.truncate(outer);
        if let Some(fixed) = fixed {
            return fixed;
        }
        let cx = types.cx();
        let params = types.env.generics.map_or(&[][..], |generics| &cx[generics].params);
        let rank = |path: &Path| {
            let root = params.iter().position(|param| cx[path.root] == TypeKind::Param(param.name));
            (
                path.members.len(),
                root,
                path.members.iter().map(|&name| &cx[name]).collect::<Vec<_>>(),
            )
        };
        match spellings.iter().min_by_key(|path| rank(path)) {
            Some(least) if *least != spellings[0] => self.spell(least),
            _ => ty,
        }
    }

    /// What `path` is, if a requirement makes a concrete type of it or of a prefix.
    fn through_concrete(&mut self, search: &mut Search<'_>, path: &Path) -> Option<Type> {
        let (concrete, this, rest) = search.concrete(path)?;
        let bindings = match this {
            Some(this) => Substitution::of([(Name::SELF, self.reduce(self.spell(&this)))]),
            None => self.types.identity(),
        };
        let concrete = self.formal(concrete, &Scope::of(&bindings));
        Some(rest.iter().fold(concrete, |base, &name| self.member(base, name, Box::default())))
    }

    fn spell(&self, path: &Path) -> Type {
        let member =
            |base, &name| self.intern(TypeKind::Member { base, name, args: Box::default() });
        path.members.iter().fold(path.root, member)
    }
}
