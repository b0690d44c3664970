//! Builds the body of one function, and checks each instruction as it is asked for.

mod append;
mod calls;
mod control;
mod data;
mod dominance;
mod finish;
mod lists;
mod memory;
mod numbers;
mod phis;
mod variables;

use std::panic::Location;
use std::sync::atomic::{AtomicU32, Ordering};

pub use calls::Callee;
pub use control::{Arm, Switch};
pub use numbers::Op;
pub use variables::Variable;

use self::dominance::DominatorTree;
use self::variables::Variables;
use super::ModuleBuilder;
use super::error::{Caller, Misuse, Result};
use super::names::{NameSupply, sanitized};
use crate::function::PackedName;
use crate::inst::encode_string;
use crate::{
    BlockId, Cursor, DebugInfo, Def, Editor, Function, FunctionId, IdMap, IdSet, InstId, LocalName,
    SilType, Type, ValueId, ValueList,
};

/// Tells the handles of one function builder from those of all others. It never reaches the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Stamp(u32);

/// A value of the function that is being built. Use it as often as you like, or not at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    id: ValueId,
    ty: SilType,
    /// The block from which on it can be used.
    home: BlockId,
    stamp: Stamp,
}

impl Value {
    /// Its type, or for an address the type of what is there.
    pub fn ty(self) -> Type {
        self.ty.ty()
    }

    /// Whether it is the address of a value.
    pub fn is_address(self) -> bool {
        self.ty.is_address()
    }
}

/// A basic block of the function that is being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    id: BlockId,
    stamp: Stamp,
}

/// The body of one function, under construction. Instructions go to the end of the current block.
///
/// It asks for no copy, destroy or borrow: a value lives until its last use. Blocks can be made and
/// filled in any order. Those that nothing reaches are dropped, and need no terminator.
#[must_use = "the function has no body until `finish` is called"]
pub struct FunctionBuilder<'m> {
    builder: &'m mut ModuleBuilder,
    id: FunctionId,
    body: Function,
    stamp: Stamp,
    block: BlockId,
    debug: DebugInfo,
    /// The file of the latest location, as it was given and as it is printed.
    file: Option<(String, crate::Name)>,
    /// The call that has made each block.
    makers: IdMap<BlockId, Option<Caller>>,
    /// The blocks that nothing may jump to.
    closed: IdSet<BlockId>,
    /// The dominators as far as the edges so far show. Later edges can only take some away.
    tree: DominatorTree,
    /// The uses of values outside their own block, as the block of each and that of the use.
    distant_uses: Vec<(BlockId, BlockId, Caller)>,
    /// Whether the tree could not judge one of them.
    has_unchecked_uses: bool,
    variables: Variables,
    /// The borrowed parameters and their immutable parts, which outlast the whole function.
    lent: IdSet<ValueId>,
    /// The instructions that read a payload before anything has asked for it.
    speculative: Vec<InstId>,
    value_names: NameSupply,
}

impl<'m> FunctionBuilder<'m> {
    #[track_caller]
    pub(super) fn new(
        builder: &'m mut ModuleBuilder,
        id: FunctionId,
        body: Function,
        blocks: usize,
    ) -> Self {
        static STAMPS: AtomicU32 = AtomicU32::new(0);
        let entry = body.entry();
        let mut this = Self {
            builder,
            id,
            body,
            stamp: Stamp(STAMPS.fetch_add(1, Ordering::Relaxed)),
            block: entry,
            debug: DebugInfo::default(),
            file: None,
            makers: IdMap::filled(blocks, None),
            closed: IdSet::default(),
            tree: DominatorTree::rooted_at(entry, blocks),
            distant_uses: Vec::with_capacity(blocks),
            has_unchecked_uses: false,
            variables: Variables::for_blocks(blocks),
            lent: IdSet::default(),
            speculative: Vec::new(),
            value_names: NameSupply::default(),
        };
        this.makers[entry] = Some(Location::caller());
        this.closed.insert(entry);
        for &param in this.body.args(entry) {
            if this.body.ownership(param) == crate::Ownership::Guaranteed {
                this.lent.insert(param);
            }
        }
        this
    }

    /// The module, to declare or define more in the middle of this function, such as a lambda.
    pub fn module(&mut self) -> &mut ModuleBuilder {
        self.builder
    }

    /// The parameters of the function.
    pub fn params(&self) -> Vec<Value> {
        let entry = self.body.entry();
        self.body.args(entry).iter().map(|&id| self.handle(id, entry)).collect()
    }

    /// The parameter at `position`.
    #[track_caller]
    pub fn param(&self, position: usize) -> Result<Value> {
        let (entry, params) = (self.body.entry(), self.body.args(self.body.entry()));
        match params.get(position) {
            Some(&id) => Ok(self.handle(id, entry)),
            None => Misuse::OutOfRange { what: "parameter", position, count: params.len() }.here(),
        }
    }

    /// Gives all further instructions this place in the front end's source. Errors in the program,
    /// the interpreter's traces and the printed SIL show it. Lines and columns count from 1.
    pub fn set_location(&mut self, file: &str, line: u32, column: u32) {
        let file = match &self.file {
            Some((latest, name)) if latest == file => *name,
            _ => {
                let name = self.builder.module.cx.name(&encode_string(file));
                self.file.insert((file.to_owned(), name)).1
            }
        };
        self.debug.location = Some(crate::Location { file, line, column, implicit: false });
    }

    /// Makes errors and the printed SIL call `value` by a name like `name`, in place of a number.
    #[track_caller]
    pub fn set_name(&mut self, value: Value, name: &str) -> Result<()> {
        self.check_stamp(value.stamp, "value")?;
        let name = self.value_names.fresh(sanitized(name), |_| false);
        if self.body.def(value.id) != Def::Undef {
            self.body.values[value.id].name =
                PackedName::new(LocalName::Word(self.builder.module.cx.name(&name)));
        }
        Ok(())
    }

    /// Keeps `value` alive up to here. Put it at the end of a scope for what must die no earlier.
    #[track_caller]
    pub fn keep_alive(&mut self, value: Value) -> Result<()> {
        let value = self.operand(value)?;
        self.emit(|cursor| cursor.fix_lifetime(value));
        Ok(())
    }

    /// Emits instructions for which there is no method here. `emit` gets a cursor, which has one for
    /// each instruction of SIL and checks nothing, and the ids of `operands`. It must add no block or
    /// terminator, and gives the ids of the values that it wants back.
    #[track_caller]
    pub fn raw<const N: usize>(
        &mut self,
        operands: &[Value],
        emit: impl FnOnce(&mut Cursor<'_, '_>, &[ValueId]) -> [ValueId; N],
    ) -> Result<[Value; N]> {
        let operands = self.operands(operands)?;
        let ids = self.emit(|cursor| emit(cursor, &operands));
        Ok(ids.map(|id| self.define(id)))
    }

    fn handle(&self, id: ValueId, home: BlockId) -> Value {
        Value { id, ty: self.body.ty(id), home, stamp: self.stamp }
    }

    /// The handle of a new value of the current block.
    #[inline]
    fn define(&mut self, id: ValueId) -> Value {
        let value = self.handle(id, self.block);
        self.builder.layouts.fix(&self.builder.module, value.ty());
        value
    }

    fn editor(&mut self) -> Editor<'_> {
        Editor::new(&self.builder.module, &mut self.body)
    }

    #[inline]
    fn emit<T>(&mut self, emit: impl FnOnce(&mut Cursor<'_, '_>) -> T) -> T {
        let (block, debug) = (self.block, self.debug);
        emit(self.editor().at_end(block).located(debug))
    }

    #[inline]
    fn emit_value(&mut self, emit: impl FnOnce(&mut Cursor<'_, '_>) -> ValueId) -> Value {
        let id = self.emit(emit);
        self.define(id)
    }

    #[inline(always)]
    #[track_caller]
    fn check_open(&self) -> Result<()> {
        if self.is_terminated() { Misuse::Terminated.here() } else { Ok(()) }
    }

    #[inline]
    #[track_caller]
    fn check_stamp(&self, stamp: Stamp, what: &'static str) -> Result<()> {
        if stamp == self.stamp { Ok(()) } else { Misuse::OtherFunction(what).here() }
    }

    /// The id of `value`, if the next instruction may use it.
    #[inline(always)]
    #[track_caller]
    fn operand(&mut self, value: Value) -> Result<ValueId> {
        self.check_open()?;
        self.check_stamp(value.stamp, "value")?;
        if value.home != self.block && value.home != self.body.entry() {
            self.check_distant(value.home)?;
        }
        Ok(value.id)
    }

    #[track_caller]
    fn check_distant(&mut self, home: BlockId) -> Result<()> {
        if self.distant_uses.last().is_some_and(|last| (last.0, last.1) == (home, self.block)) {
            return Ok(());
        }
        match self.tree.dominates(home, self.block) {
            Some(false) => return Misuse::NotDominated.here(),
            answer => self.has_unchecked_uses |= answer.is_none(),
        }
        self.distant_uses.push((home, self.block, Location::caller()));
        Ok(())
    }

    /// The same, for a value that must not be an address.
    #[inline]
    #[track_caller]
    fn object(&mut self, value: Value) -> Result<ValueId> {
        let id = self.operand(value)?;
        if value.is_address() { self.wrong_kind("a value, so load it", value) } else { Ok(id) }
    }

    #[track_caller]
    fn operands(&mut self, values: &[Value]) -> Result<ValueList> {
        self.check_open()?;
        let mut ids = ValueList::new();
        for &value in values {
            ids.push(self.operand(value)?);
        }
        Ok(ids)
    }

    /// The id of `value`, if it has the type `expected`. `what` says what it is for.
    #[inline]
    #[track_caller]
    fn typed(
        &mut self,
        value: Value,
        expected: SilType,
        what: impl FnOnce(&Self) -> String,
    ) -> Result<ValueId> {
        let id = self.operand(value)?;
        if value.ty == expected {
            return Ok(id);
        }
        let (expected, found) = (self.spell(expected), self.spell(value.ty));
        Misuse::WrongType { what: what(self), expected, found }.here()
    }

    /// The ids of `values`, if they have the types `expected`. They are each a `noun` of `whole`.
    #[track_caller]
    fn all_typed(
        &mut self,
        values: &[Value],
        expected: &[SilType],
        noun: &str,
        whole: impl Fn(&Self) -> String,
    ) -> Result<ValueList> {
        self.check_open()?;
        if values.len() != expected.len() {
            let what = format!("{noun}s of {}", whole(self));
            return Misuse::WrongCount { what, expected: expected.len(), found: values.len() }
                .here();
        }
        let mut ids = ValueList::new();
        for (position, (&value, &ty)) in values.iter().zip(expected).enumerate() {
            ids.push(
                self.typed(value, ty, |this| format!("{noun} {position} of {}", whole(this)))?,
            );
        }
        Ok(ids)
    }

    #[track_caller]
    fn wrong_kind<T>(&self, expected: &'static str, found: Value) -> Result<T> {
        Misuse::WrongKind { expected, found: self.spell(found.ty) }.here()
    }

    fn spell(&self, ty: SilType) -> String {
        format!("{}{}", if ty.is_address() { "*" } else { "" }, self.builder.type_name(ty.ty()))
    }

    fn types(&self) -> crate::Types<'_> {
        crate::Types::new(&self.builder.module, self.body.env())
    }
}

/// A short list of types.
type SilTypes = smallvec::SmallVec<[SilType; 4]>;

fn objects(types: &[Type]) -> SilTypes {
    types.iter().copied().map(SilType::object).collect()
}
