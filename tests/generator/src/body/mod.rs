//! Writes the body of one function, as a front end would: in nested scopes, each with a stack of
//! cleanups that every way out runs.
//!
//! An expression makes a value and leaves by its one end. A statement may add values and
//! variables to its scope, consume those that the scope owns, and leave early.

mod borrows;
mod bytes;
mod calls;
mod closures;
mod control;
mod define;
mod digest;
mod integers;
mod lifetimes;
mod make;
mod memory;
mod statements;

pub use define::define_print;
use fastrand::Rng;
use ir_core::{BlockId, Cursor, Editor, Flag, Ownership, Release, SilType, Type, ValueId};

use self::control::{Exits, Loop};
use self::memory::Place;
use crate::world::{INT, Interface, Ty, World};

/// Whether a body may call methods, witnesses and closures, which may write any shared memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dispatch {
    Static,
    Dynamic,
}

/// A value of a loadable type that stays alive until its scope ends or it is consumed.
#[derive(Clone, Copy)]
struct Value {
    id: ValueId,
    ty: Ty,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cleanup {
    Destroy(ValueId),
    EndBorrow(ValueId),
    DestroyAddress(ValueId),
    Deallocate(ValueId),
    EndAccess(ValueId),
    EndCoroutine(ValueId),
    /// Does nothing, and keeps the value from being consumed while something depends on it.
    Pin(ValueId),
    /// Prints the integer, which is a deinit barrier.
    Print(ValueId),
}

/// What can be used at one point. Leaving a scope restores it.
#[derive(Clone, Default)]
struct Scope {
    values: Vec<Value>,
    places: Vec<Place>,
    callbacks: Vec<ValueId>,
    cleanups: Vec<Cleanup>,
    /// How many of the cleanups belong to outer scopes, whose values must not be consumed.
    floor: usize,
    /// What the current statement has chosen as an operand, and so must not consume.
    in_use: Vec<ValueId>,
}

pub struct Body<'a, 'm> {
    editor: &'a mut Editor<'m>,
    world: &'a World,
    rng: &'a mut Rng,
    block: BlockId,
    scope: Scope,
    dispatch: Dispatch,
    interface: Interface,
    /// Where a generic function finds a `T`.
    specimen: Option<ValueId>,
    exits: Option<Exits>,
    loops: Vec<Loop>,
    /// How many more statements may be written.
    budget: u32,
    /// How many statements lie around the current one.
    depth: u32,
    /// At most how often the current statement runs in one call.
    frequency: u32,
    /// At most about how many statements one call runs.
    cost: u32,
}

impl<'a, 'm> Body<'a, 'm> {
    pub fn new(editor: &'a mut Editor<'m>, world: &'a World, rng: &'a mut Rng) -> Self {
        Self {
            block: editor.entry(),
            editor,
            world,
            rng,
            scope: Scope::default(),
            dispatch: Dispatch::Static,
            interface: Interface::default(),
            specimen: None,
            exits: None,
            loops: Vec::new(),
            budget: world.size,
            depth: 0,
            frequency: 1,
            cost: 1,
        }
    }

    fn emit(&mut self) -> Cursor<'_, 'm> {
        self.editor.at_end(self.block)
    }

    /// Goes on in `block`, which is laid out next.
    fn enter(&mut self, block: BlockId) {
        self.editor.move_block_after(block, self.block);
        self.block = block;
    }

    /// Adds an argument to `block` that has `ownership` unless it is trivial.
    fn argument(&mut self, block: BlockId, ty: Ty, ownership: Ownership) -> ValueId {
        let ownership = if self.world[ty].trivial { Ownership::None } else { ownership };
        self.editor.add_argument(block, self.world.object(ty), ownership)
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        self.rng.choice(items.into_iter().collect::<Vec<_>>())
    }

    fn type_where(&mut self, fits: impl Fn(Ty) -> bool) -> Option<Ty> {
        self.pick(self.world.types(self.specimen.is_some()).filter(|&ty| fits(ty)))
    }

    fn any_type(&mut self) -> Ty {
        self.type_where(|_| true).unwrap_or(INT)
    }

    fn loadable_type(&mut self) -> Ty {
        let world = self.world;
        self.type_where(|ty| world[ty].loadable).unwrap_or(INT)
    }

    /// Runs `write` with the same choices twice, which gives the optimizer something to merge.
    fn twice<T>(&mut self, write: impl Fn(&mut Self) -> T) -> [T; 2] {
        let choices = self.rng.clone();
        let first = write(self);
        *self.rng = choices;
        [first, write(self)]
    }

    /// Runs `write` in a scope whose cleanups it has run by itself, on a path that has ended.
    fn diverging<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        self.scope.floor = outer.cleanups.len();
        let answer = write(self);
        self.scope = outer;
        answer
    }

    /// Runs `write` in a scope of its own. What it gives must not depend on that scope.
    fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        self.diverging(|body| {
            let answer = write(body);
            body.clean_up_to(body.scope.floor);
            answer
        })
    }

    /// Like [`Self::scoped`], but the scope takes over some owned values, which it may consume.
    fn inheriting<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let heirlooms = self.give_up_some();
        self.scoped(|body| {
            body.adopt_all(&heirlooms);
            write(body)
        })
    }

    /// Emits the cleanups above `floor`, for one way out.
    fn clean_up_to(&mut self, floor: usize) {
        for index in (floor..self.scope.cleanups.len()).rev() {
            let cleanup = self.scope.cleanups[index];
            match cleanup {
                Cleanup::Destroy(value) => _ = self.emit().destroy_value(value),
                Cleanup::EndBorrow(value) => _ = self.emit().end_borrow(value),
                Cleanup::DestroyAddress(address) => _ = self.emit().destroy_addr(address),
                Cleanup::Deallocate(slot) => _ = self.emit().dealloc_stack(slot),
                Cleanup::EndAccess(access) => _ = self.emit().end_access(access),
                Cleanup::EndCoroutine(token) if self.one_in(4) => {
                    _ = self.emit().abort_apply(token)
                }
                Cleanup::EndCoroutine(token) => {
                    let has_result = self.editor.module().dialect.release >= Release::Swift6_1;
                    self.emit().end_apply(token, has_result.then(|| SilType::object(Type::UNIT)));
                }
                Cleanup::Print(integer) => self.print(integer),
                Cleanup::Pin(_) => {}
            }
        }
    }

    fn defer(&mut self, cleanup: Cleanup) {
        self.scope.cleanups.push(cleanup);
    }

    /// Lets the scope use a value that something else keeps alive.
    fn offer(&mut self, id: ValueId, ty: Ty) -> ValueId {
        self.scope.values.push(Value { id, ty });
        id
    }

    /// Makes the scope the owner of a value.
    fn adopt(&mut self, id: ValueId, ty: Ty) -> ValueId {
        if !self.world[ty].trivial {
            self.defer(Cleanup::Destroy(id));
        }
        self.offer(id, ty)
    }

    fn adopt_all(&mut self, values: &[Value]) {
        values.iter().for_each(|value| _ = self.adopt(value.id, value.ty));
    }

    /// Takes from the scope a value that it owns and no longer needs.
    fn give_up(&mut self, fits: impl Fn(Ty) -> bool) -> Option<Value> {
        let Scope { values, cleanups, floor, in_use, .. } = &self.scope;
        let is_free = |id| {
            cleanups[*floor..].contains(&Cleanup::Destroy(id))
                && !cleanups.contains(&Cleanup::Pin(id))
                && !in_use.contains(&id)
        };
        let free: Vec<_> = values.iter().filter(|v| fits(v.ty) && is_free(v.id)).copied().collect();
        let value = self.pick(free)?;
        self.scope.values.retain(|other| other.id != value.id);
        self.scope.cleanups.retain(|&cleanup| cleanup != Cleanup::Destroy(value.id));
        Some(value)
    }

    fn give_up_some(&mut self) -> Vec<Value> {
        (0..self.rng.u8(..3)).filter_map(|_| self.give_up(|_| true)).collect()
    }

    /// A value of the scope, more likely a recent one, that stays alive through this statement.
    fn existing(&mut self, fits: impl Fn(Ty) -> bool) -> Option<Value> {
        let fitting: Vec<_> = self.scope.values.iter().filter(|value| fits(value.ty)).collect();
        let last = fitting.len().checked_sub(1)?;
        let value = *fitting[self.rng.usize(..=last).max(self.rng.usize(..=last))];
        self.scope.in_use.push(value.id);
        Some(value)
    }

    /// A value of the type that stays alive through this statement.
    fn alive(&mut self, ty: Ty) -> ValueId {
        match self.existing(|other| other == ty) {
            Some(value) if !self.one_in(8) => value.id,
            _ => {
                let value = self.owned(ty);
                self.scope.in_use.push(value);
                self.adopt(value, ty)
            }
        }
    }

    /// Opens a borrow of `value` for the rest of the scope.
    fn begin_borrow(&mut self, value: ValueId, flags: &[Flag]) -> ValueId {
        let borrow = self.emit().flags(flags.iter().copied().collect()).begin_borrow(value);
        self.defer(Cleanup::Pin(value));
        self.defer(Cleanup::EndBorrow(borrow));
        borrow
    }

    /// `value`, or a borrow of it, from which parts can be projected for the rest of the scope.
    fn borrowed(&mut self, value: ValueId, ty: Ty) -> ValueId {
        let is_guaranteed = self.editor.ownership(value) == Ownership::Guaranteed;
        if self.world[ty].trivial || (is_guaranteed && !self.one_in(5)) {
            value
        } else {
            self.begin_borrow(value, &[])
        }
    }

    fn copy(&mut self, value: ValueId, ty: Ty) -> ValueId {
        if self.world[ty].trivial { value } else { self.emit().copy_value(value) }
    }
}
