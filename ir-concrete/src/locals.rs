//! The types that a function only finds out when it runs.

use ir_core::types::{TypeKind, Wrapper};
use ir_core::{Imm, InstId, Name, Opcode, SilType, Type, ValueId, View};

use crate::Concrete;

/// A type that only a running function knows: an opened existential by its id, or `Self`.
pub type LocalType = (Name, Type);

impl Concrete<'_> {
    /// The ids of the opened existentials that `inst` depends on or opens, and [`Name::SELF`].
    pub fn local_types(&self, view: View<'_>, inst: InstId) -> Vec<Name> {
        let cx = view.cx();
        let mut pending = Vec::new();
        for imm in view.imms(inst) {
            match *imm {
                Imm::Formal(written) => pending.push(written.ty.ty()),
                Imm::Type(written) if view.types().function(written.ty.ty()).is_none() => {
                    pending.push(written.ty.ty())
                }
                Imm::Substitutions(list) | Imm::Types(list) => {
                    pending.extend(cx[list].iter().map(|written| written.ty.ty()))
                }
                _ => {}
            }
        }
        let operands = view.operand_values(inst).map(|value| view.ty(value));
        // Where the parts of an object lie depends on its generic arguments.
        use Opcode::{DeallocBox, ProjectBox, RefElementAddr, RefTailAddr};
        let looks_inside =
            matches!(view.opcode(inst), RefElementAddr | RefTailAddr | ProjectBox | DeallocBox);
        pending.extend(operands.filter(|ty| ty.is_address() || looks_inside).map(SilType::ty));
        let mut found = Vec::new();
        while let Some(ty) = pending.pop() {
            let name = match cx[ty] {
                TypeKind::Opened { id, .. } => id,
                TypeKind::Wrapped(Wrapper::DynamicSelf, _) if self.receiver(view).is_some() => {
                    Name::SELF
                }
                ref kind => {
                    kind.for_each_child(|child| pending.push(child));
                    continue;
                }
            };
            if !found.contains(&name) {
                found.push(name);
            }
        }
        found
    }

    /// The last argument, if it is an object or a class and so tells what `Self` is.
    pub fn receiver(&self, view: View<'_>) -> Option<ValueId> {
        view.args(view.entry()).last().copied().filter(|&last| {
            let ty = view.ty(last);
            let is_metatype = matches!(self.types.kind(ty.ty()), TypeKind::Metatype { .. });
            !ty.is_address() && (is_metatype || self.is_class(ty.ty()))
        })
    }
}

/// The id of the existential that is opened to give `value`.
pub fn opened_by(view: View<'_>, value: ValueId) -> Option<Name> {
    let (cx, mut ty) = (view.cx(), view.ty(value).ty());
    while let TypeKind::Metatype { instance, .. } = cx[ty] {
        ty = instance;
    }
    if let TypeKind::Opened { id, .. } = cx[ty] { Some(id) } else { None }
}
