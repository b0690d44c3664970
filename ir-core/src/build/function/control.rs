//! Blocks, and the instructions that end them.

use std::panic::Location;

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::{Block, FunctionBuilder, SilTypes, Value};
use crate::build::error::{Misuse, Result};
use crate::build::nominal::{Stored, StoredKind};
use crate::inst::encode_string;
use crate::{
    BlockId, DeclKind, Flag, Flags, LocalName, Member, Opcode, SilType, Type, ValueId, ValueList,
};

/// Where a switch or a cast goes in one case. [Switch to](FunctionBuilder::switch_to) its block,
/// and go on from there.
#[derive(Clone, Debug)]
pub struct Arm {
    /// The block. Nothing else may jump to it.
    pub block: Block,
    /// What the case holds.
    pub fields: Vec<Value>,
}

/// The ways out of a [`FunctionBuilder::switch`].
#[derive(Clone, Debug)]
pub struct Switch {
    /// One for each case that was listed, in that order.
    pub arms: Vec<Arm>,
    /// Where the other cases go, if there are any.
    pub otherwise: Option<Block>,
}

impl FunctionBuilder<'_> {
    /// A new, empty block.
    #[track_caller]
    pub fn block(&mut self) -> Block {
        let id = self.body.add_block(LocalName::Anonymous);
        self.body.link_block(id, self.body.last_block);
        self.makers[id] = Some(Location::caller());
        Block { id, stamp: self.stamp }
    }

    /// A new block, and its parameters, which each jump to it must pass. Variables do the same job.
    #[track_caller]
    pub fn block_with(&mut self, params: &[Type]) -> Result<(Block, Vec<Value>)> {
        for &ty in params {
            self.builder.check_type(ty)?;
        }
        let block = self.block();
        let params = params.iter().map(|&ty| self.add_param(block.id, ty, Flags::default()));
        Ok((block, params.collect()))
    }

    pub(super) fn add_param(&mut self, block: BlockId, ty: Type, flags: Flags) -> Value {
        self.builder.layouts.fix(&self.builder.module, ty);
        let id = self.editor().add_argument(block, ty, flags);
        self.handle(id, block)
    }

    /// A block that only the next terminator leads to.
    #[track_caller]
    pub(super) fn successor(&mut self) -> Block {
        let block = self.block();
        self.closed.insert(block.id);
        self.tree.place(block.id, [self.block].into_iter());
        block
    }

    /// The block that instructions go to.
    pub fn current_block(&self) -> Block {
        Block { id: self.block, stamp: self.stamp }
    }

    /// Makes `block` the current one.
    #[track_caller]
    pub fn switch_to(&mut self, block: Block) -> Result<()> {
        self.check_stamp(block.stamp, "block")?;
        self.block = block.id;
        if !self.tree.has(block.id) {
            self.tree.place(block.id, self.body.predecessors(block.id));
        }
        Ok(())
    }

    /// Whether the current block has ended, as it has after a `return` in the source.
    #[inline]
    pub fn is_terminated(&self) -> bool {
        self.body.terminator(self.block).is_some()
    }

    /// The types of the parameters of `block`, if a jump may lead there.
    #[track_caller]
    pub(super) fn destination(&self, block: Block) -> Result<SilTypes> {
        self.check_destination(block)?;
        Ok(self.body.args(block.id).iter().map(|&arg| self.body.ty(arg)).collect())
    }

    /// The ids of `args`, if a jump to `block` may pass them.
    #[inline]
    #[track_caller]
    fn passed_to(&mut self, block: Block, args: &[Value]) -> Result<ValueList> {
        self.check_open()?;
        self.check_destination(block)?;
        if args.is_empty() && self.body.args(block.id).is_empty() {
            return Ok(ValueList::new());
        }
        let params = self.destination(block)?;
        self.all_typed(args, &params, "argument", |_| "the block".into())
    }

    #[inline]
    #[track_caller]
    fn check_destination(&self, block: Block) -> Result<()> {
        self.check_stamp(block.stamp, "block")?;
        if self.closed.contains(block.id) { Misuse::ClosedBlock.here() } else { Ok(()) }
    }

    /// Ends the block by going to `block`, with a value for each of its parameters.
    #[track_caller]
    pub fn jump(&mut self, block: Block, args: &[Value]) -> Result<()> {
        let args = self.passed_to(block, args)?;
        self.append_statement(
            (Opcode::Br, Flags::default()),
            &args,
            &[(block.id, args.len() as u32)],
        );
        Ok(())
    }

    /// Ends the block by going to one of two blocks without parameters, by a [`Type::INT1`].
    #[track_caller]
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) -> Result<()> {
        let condition = self.condition(condition)?;
        self.passed_to(if_true, &[])?;
        self.passed_to(if_false, &[])?;
        let edges = [(if_true.id, 0), (if_false.id, 0)];
        self.append_statement((Opcode::CondBr, Flags::default()), &[condition], &edges);
        Ok(())
    }

    #[track_caller]
    fn condition(&mut self, value: Value) -> Result<ValueId> {
        self.typed(value, SilType::object(Type::INT1), |_| "the condition".into())
    }

    /// Ends the block by going to the block that is listed for the integer `value`.
    #[track_caller]
    pub fn switch_int(
        &mut self,
        value: Value,
        cases: &[(i64, Block)],
        otherwise: Block,
    ) -> Result<()> {
        let (id, mut seen) = (self.object(value)?, HashSet::new());
        self.builder.literal(value.ty(), 0)?;
        let (mut literals, mut targets) = (Vec::new(), SmallVec::<[BlockId; 4]>::new());
        for &(case, block) in cases {
            literals.push(self.builder.literal(value.ty(), case)?);
            if !seen.insert(literals[literals.len() - 1]) {
                return Misuse::RepeatedCase(case.to_string()).here();
            }
            targets.push(self.passed_to(block, &[]).map(|_| block.id)?);
        }
        targets.push(self.passed_to(otherwise, &[]).map(|_| otherwise.id)?);
        self.emit(|cursor| {
            let literals = literals.into_iter().map(|it| cursor.integer_literal(value.ty, it));
            let literals: ValueList = literals.collect();
            cursor.switch_value(id, literals, targets)
        });
        Ok(())
    }

    /// Ends the block by going to a new block for each of `cases` of the enum or optional `value`.
    #[track_caller]
    pub fn switch(&mut self, value: Value, cases: &[Member]) -> Result<Switch> {
        let id = self.object(value)?;
        let decl = self.types().decl(value.ty()).filter(|(_, decl)| decl.kind == DeclKind::Enum);
        let Some(count) = decl.map(|(_, decl)| decl.cases.len()) else {
            return self.wrong_kind("an enum", value);
        };
        let (mut shapes, mut seen) = (Vec::new(), HashSet::new());
        for &case in cases {
            shapes.push(self.case_of(value.ty(), case)?);
            if !seen.insert(case) {
                return Misuse::RepeatedCase(self.member_name(case)).here();
            }
        }
        let (home, mut arms) = (self.block, Vec::new());
        for (&case, shape) in cases.iter().zip(&shapes) {
            let block = self.successor();
            self.block = block.id;
            arms.push(Arm { block, fields: self.unpack(case, shape, self.lent.contains(id)) });
            self.block = home;
        }
        let otherwise = if cases.len() < count { Some(self.successor()) } else { None };
        // A default that stands for one case gets its payload, and any other the whole enum.
        let received = match count - cases.len() {
            0 => None,
            1 => self.only_other_payload(value.ty(), &shapes),
            _ => Some(value.ty()),
        };
        if let Some((otherwise, ty)) = otherwise.zip(received) {
            self.add_param(otherwise.id, ty, Flags::default());
        }
        let blocks = arms.iter().map(|arm| arm.block).chain(otherwise).map(|block| block.id);
        let blocks: SmallVec<[BlockId; 4]> = blocks.collect();
        let cases = self.builder.module.cx.case_list(cases);
        self.emit(|cursor| match blocks.is_empty() {
            true => cursor.unreachable(),
            false => cursor.switch_enum(id, cases, blocks),
        });
        Ok(Switch { arms, otherwise })
    }

    /// The type of the payload of the one case of `ty` that is not among `listed`.
    fn only_other_payload(&self, ty: Type, listed: &[Stored]) -> Option<Type> {
        let all: usize = (0..=listed.len()).sum();
        let position = all - listed.iter().map(|case| case.position).sum::<usize>();
        self.types().payload_type(ty, self.types().decl(ty)?.1.cases[position].name)
    }

    /// Gives the current block the payload of `case` as its parameter, and takes that apart.
    fn unpack(&mut self, case: Member, shape: &Stored, is_lent: bool) -> Vec<Value> {
        let name = self.builder.module.cx[case].name;
        let Some(ty) = self.types().payload_type(shape.owner, name) else { return Vec::new() };
        let payload = self.add_param(self.block, ty, Flags::default());
        let (types, is_boxed) = (self.types(), shape.kind == StoredKind::BoxedCase);
        let is_trivial: Vec<bool> = shape.types.iter().map(|&ty| types.is_trivial(ty)).collect();
        // Copying a field out of its box lets the box die first, which a lent one never does.
        let read = |cursor: &mut crate::Cursor<'_, '_>, address, is_trivial| match is_trivial {
            true => cursor.flag(Flag::Trivial).load(address),
            false if is_lent => cursor.load_borrow(address),
            false => cursor.flag(Flag::Copy).load(address),
        };
        let fields: ValueList = self.emit(|cursor| {
            let whole = if is_boxed { cursor.project_box(payload.id, 0u32) } else { payload.id };
            match (&is_trivial[..], is_boxed) {
                (&[only], true) => [read(cursor, whole, only)][..].into(),
                ([_], false) => [whole][..].into(),
                (_, false) => {
                    let parts = cursor.destructure_tuple(whole);
                    cursor.function().results(parts).collect()
                }
                (_, true) => (is_trivial.iter().zip(0u32..))
                    .map(|(&is_trivial, position)| {
                        let address = cursor.tuple_element_addr(whole, position);
                        read(cursor, address, is_trivial)
                    })
                    .collect(),
            }
        });
        self.speculative.extend(self.body.insts(self.block));
        fields.iter().filter(|_| is_lent).for_each(|&field| _ = self.lent.insert(field));
        fields.into_iter().map(|field| self.define(field)).collect()
    }

    /// Ends the block by asking whether the object `value` is of the subclass `class`. The first arm
    /// holds it as such, and the second, which holds nothing, is taken if it is not.
    #[track_caller]
    pub fn downcast(&mut self, value: Value, class: Type) -> Result<[Arm; 2]> {
        let id = self.object(value)?;
        self.builder.class(class)?;
        if !self.builder.lineage(class).contains(&value.ty()) {
            return self.wrong_kind("an object of a superclass of the class", value);
        }
        let (success, failure) = (self.successor(), self.successor());
        let fields = vec![self.add_param(success.id, class, Flags::default())];
        self.add_param(failure.id, value.ty(), Flags::default());
        self.emit(|cursor| cursor.checked_cast_br(id, value.ty(), class, success.id, failure.id));
        Ok([Arm { block: success, fields }, Arm { block: failure, fields: Vec::new() }])
    }

    /// Ends the block by returning `value`. A function without a result returns [`Self::unit`].
    #[track_caller]
    pub fn ret(&mut self, value: Value) -> Result<()> {
        let types = self.types();
        let own = types.own_signature(self.body.ty).expect("a function has a signature");
        let result = SilType::object(types.result_type(own.direct_results()));
        let id =
            self.typed(value, result, |this| format!("the result of `@{}`", this.own_name()))?;
        self.append_statement((Opcode::Return, Flags::default()), &[id], &[]);
        Ok(())
    }

    /// Ends the block by throwing `error`, whose type the signature must name.
    #[track_caller]
    pub fn throw(&mut self, error: Value) -> Result<()> {
        let id = self.object(error)?;
        self.check_throws(error.ty())?;
        self.emit(|cursor| cursor.throw(id));
        Ok(())
    }

    #[track_caller]
    pub(super) fn check_throws(&self, error: Type) -> Result<()> {
        let own = self.types().own_signature(self.body.ty).and_then(|own| own.error.as_ref());
        if own.is_some_and(|own| own.ty == error) {
            return Ok(());
        }
        let (function, error) = (self.own_name().to_owned(), self.builder.type_name(error));
        Misuse::CannotThrow { function, error }.here()
    }

    fn own_name(&self) -> &str {
        &self.builder.module.cx[self.body.name()]
    }

    /// Stops the program with `message` if `condition` holds.
    #[track_caller]
    pub fn trap_if(&mut self, condition: Value, message: &str) -> Result<()> {
        let condition = self.condition(condition)?;
        let message = self.builder.module.cx.name(&encode_string(message));
        self.emit(|cursor| cursor.cond_fail(condition, message));
        Ok(())
    }

    /// Ends the block by stopping the program with `message`.
    #[track_caller]
    pub fn trap(&mut self, message: &str) -> Result<()> {
        let always = self.bool(true)?;
        self.trap_if(always, message)?;
        self.unreachable()
    }

    /// Ends a block that never runs.
    #[track_caller]
    pub fn unreachable(&mut self) -> Result<()> {
        self.check_open()?;
        self.emit(|cursor| cursor.unreachable());
        Ok(())
    }
}
