//! Statements that copy, move, borrow and take apart values.

use ir_core::{Def, Flag, Flags, Opcode, Ownership, SilType, Target, Type, ValueId, ValueList};

use super::{Body, Cleanup, Value};
use crate::world::{Form, Ty};

/// How a borrow gets past a join.
#[derive(Clone, Copy, PartialEq)]
enum Passage {
    /// As a phi inside the scopes of both arms.
    Inside,
    Reborrow,
    /// As a reborrow, with its lender passed along beside it.
    WithLender,
}

impl Body<'_, '_> {
    /// A type whose values are counted and fit in registers.
    fn counted_type(&mut self, fits: impl Fn(Ty) -> bool) -> Option<Ty> {
        let world = self.world;
        let fits = |ty| world[ty].loadable && !world[ty].trivial && fits(ty);
        match self.existing(fits) {
            Some(value) => {
                self.scope.in_use.pop();
                Some(value.ty)
            }
            None => self.type_where(fits),
        }
    }

    pub(super) fn let_statement(&mut self) {
        let ty = self.loadable_type();
        let mut value = if self.rng.bool() { self.owned(ty) } else { self.fresh(ty) };
        if !self.world[ty].trivial && self.one_in(3) {
            let flags = if self.rng.bool() { Flag::Lexical.into() } else { Flags::default() };
            value = self.emit().flags(flags).move_value(value);
        }
        if self.one_in(4) {
            self.describe(value);
        }
        self.adopt(value, ty);
    }

    fn describe(&mut self, value: ValueId) {
        let cx = &self.editor.module().cx;
        let variable = cx.variable(ir_core::DebugVariable {
            binding: Some(ir_core::inst::Binding::Let),
            name: Some(cx.name(&format!("v{}", self.editor.value_capacity()))),
            ..Default::default()
        });
        self.emit().debug_value(value, variable);
    }

    pub(super) fn copy_statement(&mut self) {
        let Some(ty) = self.counted_type(|_| true) else { return };
        let original = self.alive(ty);
        let mut copy = self.copy(original, ty);
        if matches!(self.world[ty].form, Form::Class(_)) && self.one_in(4) {
            for cast in [SilType::object(Type::NATIVE_OBJECT), self.world.object(ty)] {
                copy = self.emit().unchecked_ref_cast(copy, cast);
            }
        }
        self.adopt(copy, ty);
    }

    /// Ends an owned value before its scope does.
    pub(super) fn drop_statement(&mut self) {
        if let Some(value) = self.give_up(|_| true) {
            if self.one_in(4) {
                self.emit().fix_lifetime(value.id);
            }
            self.emit().destroy_value(value.id);
        }
    }

    pub(super) fn destructure_statement(&mut self) {
        let world = self.world;
        let Some(ty) = self.counted_type(|ty| !world.parts(ty).is_empty()) else { return };
        let consumes = self.rng.bool();
        let whole = if consumes {
            self.owned(ty)
        } else {
            let whole = self.alive(ty);
            self.borrowed(whole, ty)
        };
        let destructure = match world[ty].form {
            Form::Tuple(_) => self.emit().destructure_tuple(whole),
            _ => self.emit().destructure_struct(whole),
        };
        for (value, part) in self.editor.results(destructure).zip(world.parts(ty)) {
            if consumes {
                self.adopt(value, part)
            } else {
                self.offer(value, part)
            };
        }
    }

    /// Borrows a value, a part of one, an aggregate of several, or a variable, for the scope.
    pub(super) fn borrow_statement(&mut self) {
        let world = self.world;
        if self.one_in(3)
            && let Some(place) = self.variable(|place| !place.is_shared)
            && world[place.ty].loadable
        {
            self.restrict(place, |place| place.is_writable = false);
            self.borrow_or_load(place.address, place.ty);
            return;
        }
        let Some(ty) = self.counted_type(|_| true) else { return };
        let borrow = match self.rng.u8(..4) {
            0 => self.guaranteed(ty),
            1 if !world.parts(ty).is_empty() => {
                let parts = world.parts(ty).into_iter().map(|part| self.guaranteed(part)).collect();
                self.aggregate(ty, parts)
            }
            choice => {
                let value = self.alive(ty);
                self.begin_borrow(value, if choice == 2 { &[Flag::Lexical] } else { &[] })
            }
        };
        self.offer(borrow, ty);
    }

    /// A value that is guaranteed for the rest of the scope, as a part of another if there is one.
    fn guaranteed(&mut self, ty: Ty) -> ValueId {
        let world = self.world;
        if let Some(whole) = self.existing(|whole| world.parts(whole).contains(&ty))
            && let Some(index) = world.parts(whole.ty).iter().position(|&part| part == ty)
        {
            let borrow = self.borrowed(whole.id, whole.ty);
            return self.extract(borrow, whole.ty, index);
        }
        let value = self.alive(ty);
        self.borrowed(value, ty)
    }

    /// A guaranteed value that opens no scope of its own, so that a branch does not reborrow it.
    fn projected(&mut self, ty: Ty) -> ValueId {
        let value = self.guaranteed(ty);
        let opcode = self.editor.def_inst(value).map(|inst| self.editor.opcode(inst));
        if self.editor.is_parameter(value)
            || matches!(opcode, Some(Opcode::StructExtract | Opcode::TupleExtract))
        {
            return value;
        }
        let pair = [value, self.any_literal()];
        let pair = self.emit().tuple(&pair[..], None);
        self.emit().tuple_extract(pair, 0u32)
    }

    /// Two values of one type that stay alive for the rest of the scope.
    pub(super) fn lenders(&mut self) -> Option<[Value; 2]> {
        let ty = self.counted_type(|_| true)?;
        Some([(); 2].map(|()| {
            let id = self.alive(ty);
            self.defer(Cleanup::Pin(id));
            Value { id, ty }
        }))
    }

    /// Gives the current block an argument that carries on a borrow of any of `lenders`.
    pub(super) fn receive_reborrow(&mut self, lenders: &[Value]) -> ValueId {
        let flags = Flags::from(Ownership::Guaranteed).with(Flag::Reborrow);
        let borrow = self.receive_guaranteed(lenders, flags);
        self.defer(Cleanup::EndBorrow(borrow));
        borrow
    }

    fn receive_guaranteed(&mut self, sources: &[Value], flags: Flags) -> ValueId {
        let ty = sources[0].ty;
        let mut phi = self.editor.add_argument(self.block, self.world.object(ty), flags);
        if self.editor.module().dialect.has(Opcode::BorrowedFrom) {
            let enclosing = self.introducers(sources);
            phi = self.emit().borrowed(phi, enclosing);
        }
        self.offer(phi, ty)
    }

    /// The owned values and the starts of borrow scopes that keep `values` alive.
    fn introducers(&self, values: &[Value]) -> ValueList {
        let function = &*self.editor;
        let mut pending: Vec<ValueId> = values.iter().map(|value| value.id).collect();
        let mut found = ValueList::new();
        while let Some(value) = pending.pop() {
            let forwarder = match function.def(value) {
                _ if function.ownership(value) == Ownership::None => continue,
                _ if function.ownership(value) == Ownership::Owned => None,
                Def::Result(inst) => match function.opcode(inst) {
                    Opcode::BeginBorrow | Opcode::LoadBorrow | Opcode::BeginApply => None,
                    Opcode::BorrowedFrom if function.is_reborrow(function.operand(inst, 0)) => None,
                    _ => Some(inst),
                },
                _ => function.producing_edge(value).map(|edge| function.edge_terminator(edge)),
            };
            match forwarder {
                Some(inst) => {
                    let phi = usize::from(function.opcode(inst) == Opcode::BorrowedFrom);
                    pending.extend(function.operand_values(inst).skip(phi));
                }
                None if found.contains(&value) => {}
                None => found.push(value),
            }
        }
        found
    }

    /// Chooses between two borrows.
    pub(super) fn guaranteed_phi_statement(&mut self) {
        let Some(mut lenders) = self.lenders() else { return };
        let passages = [Passage::Inside, Passage::Reborrow, Passage::WithLender];
        let (ty, passage) = (lenders[0].ty, passages[usize::from(self.rng.u8(..3))]);
        if passage == Passage::Inside {
            lenders.iter_mut().for_each(|lender| lender.id = self.projected(ty));
        }
        let (condition, join) = (self.condition(), self.editor.add_block());
        for (arm, lender) in self.fork(condition).into_iter().zip(lenders) {
            self.enter(arm);
            let args = match passage {
                Passage::Inside => vec![lender.id],
                Passage::Reborrow => vec![self.emit().begin_borrow(lender.id)],
                Passage::WithLender => {
                    let copy = self.copy(lender.id, ty);
                    vec![copy, self.emit().begin_borrow(copy)]
                }
            };
            self.emit().br(Target::new(join, args));
        }
        self.enter(join);
        match passage {
            Passage::Inside => self.receive_guaranteed(&lenders, Ownership::Guaranteed.into()),
            Passage::Reborrow => self.receive_reborrow(&lenders),
            Passage::WithLender => {
                let id = self.argument(join, ty, Ownership::Owned);
                self.adopt(id, ty);
                self.defer(Cleanup::Pin(id));
                self.receive_reborrow(&[Value { id, ty }])
            }
        };
    }
}
