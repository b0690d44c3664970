//! Writes the code of one routine: what translated functions and the runtime both build on.

mod branches;
pub mod calls;
pub mod counting;
mod enums;
pub mod integers;
pub mod values;

use std::rc::Rc;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    self, Block, FuncRef, InstBuilder, StackSlotData, StackSlotKind, TrapCode, Value,
};
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder};
use hashbrown::{HashMap, HashSet};
use ir_core::Type;
use ir_core::types::{Contains, TypeKind};
use smallvec::SmallVec;

use crate::abi::Abi;
use crate::census::{Fact, Question};
use crate::error::Result;
use crate::program::{Notes, Program, RoutineId};
use crate::repr::{Repr, Scalar};
use crate::routine::{Datum, Routine};

/// The registers of a value.
pub type Values = SmallVec<[Value; 4]>;

/// The namespaces of the names in generated code.
pub const ROUTINES: u32 = 0;
pub const DATA: u32 = 1;
const UNREACHABLE: TrapCode = TrapCode::unwrap_user(1);

pub struct Emitter<'a, 'm> {
    pub program: &'a mut Program<'m>,
    pub builder: FunctionBuilder<'a>,
    pub id: RoutineId,
    pub abi: Rc<Abi>,
    pub params: Values,
    pub notes: Notes,
    /// Whether the code being written can only end in a trap.
    pub is_doomed: bool,
    /// In a coroutine, its frame and how many bytes of it are taken. Stack slots go there.
    pub frame: Option<(Value, u32)>,
    /// In a routine that destroys objects, the blocks that have been given one of their kind.
    pub descents: HashSet<Block>,
    /// The block that a tail call of the routine itself jumps to.
    start: Block,
    result_area: Option<Value>,
    imported: HashMap<RoutineId, FuncRef>,
    failures: Vec<(Block, String)>,
    failure_blocks: HashMap<String, Block>,
}

/// Turns the offset of each symbol, which has stood for a datum so far, into its name.
pub fn name_data(function: &mut ir::Function) {
    for symbol in function.global_values.keys() {
        if let ir::GlobalValueData::Symbol { offset, .. } = function.global_values[symbol] {
            let name = ir::UserExternalName::new(DATA, offset.bits() as u32);
            let name = ir::ExternalName::user(function.declare_imported_user_function(name));
            function.global_values[symbol] =
                ir::GlobalValueData::Symbol { name, offset: 0.into(), colocated: true, tls: false };
        }
    }
}

impl<'a, 'm> Emitter<'a, 'm> {
    pub fn new(
        program: &'a mut Program<'m>,
        id: RoutineId,
        mut builder: FunctionBuilder<'a>,
    ) -> Self {
        let abi = program.routines[id.0].abi.clone();
        let (entry, start) = (builder.create_block(), builder.create_block());
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        let mut incoming = Values::from_slice(builder.block_params(entry));
        let result_area = abi.returns_in_memory().then(|| incoming.pop()).flatten();
        let params = abi.params.iter().map(|&ty| builder.append_block_param(start, ty)).collect();
        let mut emitter = Self {
            program,
            builder,
            id,
            abi,
            params,
            notes: Notes::default(),
            is_doomed: false,
            frame: None,
            descents: HashSet::new(),
            start,
            result_area,
            imported: HashMap::new(),
            failures: Vec::new(),
            failure_blocks: HashMap::new(),
        };
        emitter.jump(start, &incoming);
        emitter.enter(start);
        emitter
    }

    /// Writes the blocks of the traps, and ends every block that has been left open.
    pub fn finish(mut self) -> Notes {
        for (block, message) in std::mem::take(&mut self.failures) {
            self.enter(block);
            let text = self.text(message.as_bytes());
            _ = self.call_routine(Routine::Fail, &text);
        }
        self.close();
        for block in self.builder.func.dfg.blocks.iter().collect::<Vec<_>>() {
            if !self.builder.func.layout.is_block_inserted(block) {
                self.builder.switch_to_block(block);
                self.close();
            }
        }
        self.builder.seal_all_blocks();
        self.builder.finalize(self.program.target);
        self.notes
    }

    pub fn ins(&mut self) -> FuncInstBuilder<'_, 'a> {
        self.builder.ins()
    }

    pub fn scalar_of(&self, value: Value) -> Scalar {
        self.builder.func.dfg.value_type(value)
    }

    pub fn repr(&mut self, ty: Type) -> Result<Rc<Repr>> {
        self.program.repr(ty)
    }

    pub fn word(&mut self, bits: impl Into<u64>) -> Value {
        self.ins().iconst(I64, bits.into() as i64)
    }

    /// The bits of `value`, if it is an integer constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        let dfg = &self.builder.func.dfg;
        match dfg.insts[dfg.value_def(value).inst()?] {
            ir::InstructionData::UnaryImm { opcode: ir::Opcode::Iconst, imm } => {
                Some(imm.bits() as u64)
            }
            _ => None,
        }
    }

    pub fn offset(&mut self, address: Value, bytes: impl Into<i64>) -> Value {
        match bytes.into() {
            0 => address,
            bytes => self.ins().iadd_imm_s(address, bytes),
        }
    }

    pub fn compare(&mut self, condition: IntCC, value: Value, with: impl Into<u64>) -> Value {
        self.ins().icmp_imm_u(condition, value, with.into() as i64)
    }

    /// The address of `size` bytes that last as long as this call.
    pub fn stack_slot(&mut self, size: u32) -> Value {
        let size = size.next_multiple_of(8);
        if let Some((frame, taken)) = self.frame {
            self.frame = Some((frame, taken.saturating_add(size)));
            return self.offset(frame, taken);
        }
        let data = StackSlotData::new(StackSlotKind::ExplicitSlot, size, 3);
        let slot = self.builder.create_sized_stack_slot(data);
        self.ins().stack_addr(I64, slot, 0)
    }

    /// The address of `datum`. Each use gets an entity of its own, so that Cranelift computes the
    /// address anew rather than keeping it in a register.
    pub fn address_of(&mut self, datum: Datum, size: u32) -> Value {
        // Cranelift's inliner would not renumber a name, so [`name_data`] adds that last.
        let symbol = self.builder.create_global_value(ir::GlobalValueData::Symbol {
            name: ir::ExternalName::default(),
            offset: (self.program.datum(datum, size) as i64).into(),
            colocated: true,
            tls: false,
        });
        self.ins().symbol_value(I64, symbol)
    }

    /// The address and length of `bytes`, which are followed by a zero.
    pub fn text(&mut self, bytes: &[u8]) -> [Value; 2] {
        [self.address_of(Datum::Text(bytes.to_vec()), 0), self.word(bytes.len() as u64)]
    }

    /// The types with `fact` that a value of the type `bound` may have.
    pub fn ask(&mut self, fact: Fact, bound: Option<Type>) -> Vec<Type> {
        let question = Question(fact, bound);
        let answer = self.program.census.answer(&mut self.program.concrete, question).to_vec();
        self.notes.answers.entry(question).or_insert(answer.len());
        answer
    }

    /// Records `fact` about `ty`, and gives the number of the type.
    pub fn note(&mut self, fact: Fact, ty: Type) -> Result<u64> {
        let census = &mut self.program.census;
        if matches!(fact, Fact::Named | Fact::Erased | Fact::Allocated) {
            census.admit(&self.program.concrete, ty)?;
            census.note(Fact::Named, ty);
        }
        census.note(fact, ty);
        census.number(ty)
    }

    /// The class or existential that the static type `ty` is, if that narrows down dynamic types.
    pub fn bound(&self, ty: Type) -> Option<Type> {
        let concrete = &self.program.concrete;
        let ty = concrete.types.optional_payload(ty).unwrap_or(ty);
        let narrows =
            concrete.is_class(ty) || matches!(concrete.types.kind(ty), TypeKind::Existential(_));
        (narrows && self.is_closed(ty)).then_some(ty)
    }

    /// Whether `ty` mentions no opened existential.
    pub fn is_closed(&self, ty: Type) -> bool {
        !self.program.concrete.module.cx.summary(ty).contains.contains(Contains::LOCAL_ARCHETYPE)
    }
}
