//! Shows that a value, or the memory at an address, lasts over some instructions, if need be by
//! making the borrow scopes around it longer.

use ir_analysis::lifetime::lifetime_ends;
use ir_analysis::{Dominators, LiveRange, Storage};
use ir_core::inst::RefElementAddr;
use ir_core::{
    Attribute, Editor, Effects, FunctionFlag, InstId, MemoryUse, Opcode, Ownership, ValueId, View,
};

use super::ends::End;
use super::guaranteeing_parameters;
use crate::tools::fuel::Fuel;
use crate::tools::known::introducers;
use crate::tools::memory::LazyAliasing;

/// How many scopes inside each other are made longer.
const MAX_SCOPES: usize = 6;
/// How many ends of a lifetime are tried before its whole range is worked out.
const MAX_ENDS: usize = 8;
/// How many projections of an address are looked through.
const MAX_PROJECTIONS: usize = 32;

/// The search, and the scopes that it has found too short, innermost first.
pub(super) struct KeepAlive<'s, 'a> {
    pub view: View<'a>,
    pub aliasing: &'s LazyAliasing,
    pub fuel: &'s mut Fuel,
    /// The instructions just after which the value must still be alive.
    pub users: &'s [InstId],
    pub extensions: Vec<Extension>,
    /// The instruction that may write the memory, if that is why the search has failed.
    pub writer: Option<InstId>,
}

/// The new ends of a scope, and the old ones that they replace.
pub(super) struct Extension {
    scope: ValueId,
    new_ends: Vec<End>,
    old_ends: Vec<InstId>,
}

/// Ends each scope at its new places.
pub(super) fn extend_scopes(editor: &mut Editor<'_>, extensions: Vec<Extension>) -> Vec<InstId> {
    let mut outdated = Vec::new();
    for Extension { scope, new_ends, old_ends } in extensions.into_iter().rev() {
        new_ends.into_iter().for_each(|end| end.insert(editor, scope));
        outdated.extend(old_ends);
    }
    outdated
}

impl<'s, 'a> KeepAlive<'s, 'a> {
    pub fn new(
        view: View<'a>,
        aliasing: &'s LazyAliasing,
        fuel: &'s mut Fuel,
        users: &'s [InstId],
    ) -> Self {
        Self { view, aliasing, fuel, users, extensions: Vec::new(), writer: None }
    }

    pub fn value(&mut self, value: ValueId) -> Option<()> {
        let view = self.view;
        let owner = match view.ownership(value) {
            Ownership::Owned => value,
            _ if guaranteeing_parameters(view, value).is_some() => return Some(()),
            Ownership::Guaranteed => match introducers(view, value)?[..] {
                [only] => only,
                _ => return None,
            },
            _ => return None,
        };
        self.fuel.spend(1)?;
        let ends: Vec<InstId> = lifetime_ends(view, owner).map(|end| view.user(end)).collect();
        self.fuel.spend(view.uses(owner).count() + self.users.len())?;
        // What lies on every way from a definition to an end lies within the lifetime.
        let dominators = view.analysis::<Dominators>();
        let is_on_the_way = |&user: &InstId| {
            dominators.value_dominates(&view, owner, user)
                && ends
                    .iter()
                    .take(MAX_ENDS)
                    .any(|&end| dominators.inst_dominates(&view, user, end))
        };
        if self.users.iter().all(is_on_the_way) {
            return Some(());
        }
        let mut range = self.fuel.live_range(&view, owner, ends.iter().copied())?;
        if self.users.iter().all(|&user| range.is_live_after(&view, user)) {
            return Some(());
        }
        let begin = view
            .def_inst(owner)
            .filter(|&def| matches!(view.opcode(def), Opcode::BeginBorrow | Opcode::LoadBorrow))?;
        if self.extensions.len() == MAX_SCOPES
            || ends.iter().any(|&end| view.opcode(end) != Opcode::EndBorrow)
        {
            return None;
        }
        // A scope that is left open on some path is used there in ways that its ends do not show.
        let uses = ir_analysis::lifetime::LifetimeUses::of(view, owner);
        self.fuel.spend(uses.all().count())?;
        uses.all().all(|operand| range.is_live_before(&view, view.user(operand))).then_some(())?;
        range = self.fuel.live_range(&view, owner, ends.iter().chain(self.users).copied())?;
        let is_old_end =
            |inst| view.opcode(inst) == Opcode::EndBorrow && view.operand(inst, 0) == owner;
        let new_ends = End::all(&view, &range, is_old_end);
        let old_ends = ends.into_iter().filter(|&end| range.is_live_after(&view, end)).collect();
        self.extensions.push(Extension { scope: owner, new_ends, old_ends });
        match view.opcode(begin) {
            Opcode::LoadBorrow => self.memory(view.operand(begin, 0), &range),
            _ => self.value(view.operand(begin, 0)),
        }
    }

    /// Shows that the memory at `address` is there, and unchanged, all over `range`.
    pub fn memory(&mut self, address: ValueId, range: &LiveRange) -> Option<()> {
        let (view, root) = (self.view, root_of(self.view, address)?);
        // Once a constant has been read, only what names its address can end it.
        let is_constant = self.is_constant(root);
        // Passing it `@inout` is not allowed during a borrow, even to a callee that writes nothing.
        let lends_for_writing = |operand| {
            !matches!(
                view.memory_use(operand),
                MemoryUse::None | MemoryUse::Project | MemoryUse::Read
            ) && self.aliasing.of(view).may_alias(view, view.value(operand), address)
        };
        let may_write = |inst| {
            let names_address =
                || view.operand_values(inst).any(|value| view.ty(value).is_address());
            !(view.effects(inst) - Effects::READ).is_empty()
                && (!is_constant || names_address())
                && (self.aliasing.of(view).may_write(view, inst, address)
                    || view.operands(inst).any(lends_for_writing))
        };
        for inst in range.insts(&view) {
            self.fuel.spend(1)?;
            if may_write(inst) {
                self.writer = Some(inst);
                return None;
            }
        }
        let Some(def) = view.def_inst(root) else { return view.is_parameter(root).then_some(()) };
        match view.opcode(def) {
            Opcode::AllocStack | Opcode::GlobalAddr => Some(()),
            Opcode::RefElementAddr | Opcode::RefTailAddr | Opcode::ProjectBox => {
                self.value(view.operand(def, 0))
            }
            _ => None,
        }
    }

    fn is_constant(&self, root: ValueId) -> bool {
        let view = self.view;
        if let Storage::Global(name) = self.aliasing.of(view).accesses().storage(root) {
            return view.module.find_global(name).is_some_and(|id| {
                view.module.global(id).attributes.contains(&Attribute::Flag(FunctionFlag::Let))
            });
        }
        if let Some(cell) = view.def_as::<ir_core::inst::ProjectBox>(root) {
            let ir_core::types::TypeKind::Box(layout) = &view.cx()[view.ty(cell.cell).ty()] else {
                return false;
            };
            return layout.fields.get(cell.index as usize).is_some_and(|field| !field.mutable);
        }
        view.def_as::<RefElementAddr>(root).is_some_and(|property| {
            let decl = view.types().decl(view.ty(property.object).ty()).map(|(_, decl)| decl);
            let field = decl.and_then(|decl| {
                Some(decl.fields[decl.field_index(view.cx()[property.field].name)?])
            });
            field.is_some_and(|field| !field.mutable)
        })
    }
}

/// The address that `address` is projected from, as long as projecting changes nothing.
fn root_of(view: View<'_>, mut address: ValueId) -> Option<ValueId> {
    for _ in 0..MAX_PROJECTIONS {
        let def = view.def_inst(address).filter(|&def| view.opcode(def) != Opcode::MarkDependence);
        match def
            .and_then(|def| view.operands(def).get(0))
            .filter(|&base| view.memory_use(base) == MemoryUse::Project)
        {
            Some(base) => address = view.value(base),
            None => return Some(address),
        }
    }
    None
}
