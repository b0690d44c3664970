//! The state of a run, and the loop that executes operations.

use std::io::Write;
use std::rc::Rc;

use hashbrown::HashMap;
use ir_concrete::Concrete;
use ir_core::{Function, FunctionId, GlobalId, InstId, Module, Type, Types, View};

use crate::calls::{Callables, Coroutines, Frame};
use crate::heap::{Contents, Heap, Storage, grow};
use crate::layout::PACKING;
use crate::release::Task;
use crate::word::{Kind, Word};
use crate::{FaultKind, RunOptions, Stats};

/// The position of an operation among all that have been translated.
pub type Pc = u32;

/// Part or all of one instruction, with its registers, layouts and targets worked out.
pub type Op<'m> = Rc<dyn Fn(&mut Machine<'m>) -> Step + 'm>;

pub type Step<T = ()> = Result<T, Box<Stop>>;

/// Why the loop ends.
#[derive(Clone)]
pub enum Stop {
    /// The function that the host called has returned.
    Returned,
    Fault {
        kind: FaultKind,
        message: String,
        /// Earlier operations that explain the fault, and what happened there.
        history: Vec<(Pc, String)>,
    },
}

impl Stop {
    #[cold]
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Box<Self> {
        Box::new(Self::Fault { kind, message: message.into(), history: Vec::new() })
    }
}

impl From<ir_concrete::Error> for Box<Stop> {
    fn from(error: ir_concrete::Error) -> Self {
        match error {
            ir_concrete::Error::MissingFunction(why) => Stop::new(FaultKind::MissingFunction, why),
            ir_concrete::Error::Unsupported(why) => Stop::new(FaultKind::Unsupported, why),
        }
    }
}

pub fn fault<T>(kind: FaultKind, message: impl Into<String>) -> Step<T> {
    Err(Stop::new(kind, message))
}

pub fn trap<T>(message: impl Into<String>) -> Step<T> {
    fault(FaultKind::Trap, message)
}

pub fn undefined<T>(message: impl Into<String>) -> Step<T> {
    fault(FaultKind::Undefined, message)
}

pub fn unsupported<T>(message: impl Into<String>) -> Step<T> {
    fault(FaultKind::Unsupported, message)
}

/// The registers of one value, counted from the start of its frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reg {
    pub at: u32,
    pub len: u32,
}

impl Reg {
    pub fn slots(self) -> std::ops::Range<u32> {
        self.at..self.at + self.len
    }
}

/// The start of a translated block.
#[derive(Clone, Copy, Default)]
pub struct Label {
    pub pc: Pc,
    pub instructions: u32,
}

/// Where a function that the host has called goes on. The next operation is for its error.
pub const RETURN_TO_HOST: Pc = 1;

pub struct Machine<'m> {
    pub module: &'m Module,
    pub types: Types<'m>,
    pub options: &'m RunOptions,
    pub output: &'m mut dyn Write,
    pub stats: Stats,
    /// Bodies that run in place of those in the module.
    pub earlier_bodies: HashMap<FunctionId, &'m Function>,
    pub observer: Option<crate::Observer<'m>>,

    pub code: Vec<Op<'m>>,
    /// The instruction that each operation comes from.
    pub sites: Vec<Option<(View<'m>, InstId)>>,
    pub labels: Vec<Label>,
    pub callables: Callables,
    pub concrete: Concrete<'m>,
    pub type_words: HashMap<Type, Word>,
    pub word_types: Vec<Type>,

    /// The next operation.
    pub pc: Pc,
    /// Where the registers of the running function start and end.
    pub base: usize,
    pub top: usize,
    pub registers: Vec<Word>,
    pub frames: Vec<Frame>,
    /// How many calls from the host are under way. Only these take its stack.
    pub host_calls: usize,
    pub coroutines: Coroutines,
    /// What is still to be destroyed, last first.
    pub tasks: Vec<Task>,
    /// The contexts of closures on the stack that no instruction frees, with their operations.
    pub scoped: Vec<(Pc, Word)>,
    pub heap: Heap,
    pub globals: HashMap<GlobalId, Word>,
}

impl<'m> Machine<'m> {
    pub fn new(module: &'m Module, options: &'m RunOptions, output: &'m mut dyn Write) -> Self {
        let returned: Op<'m> = Rc::new(|_| Err(Box::new(Stop::Returned)));
        let threw: Op<'m> = Rc::new(|_| trap("the entry function has thrown an error"));
        Self {
            module,
            types: module.types(),
            options,
            output,
            stats: Stats::default(),
            earlier_bodies: HashMap::new(),
            observer: None,
            code: vec![returned.clone(), returned, threw],
            sites: vec![None; 3],
            labels: Vec::new(),
            callables: Callables::default(),
            concrete: Concrete::new(module, PACKING),
            type_words: HashMap::new(),
            word_types: Vec::new(),
            pc: RETURN_TO_HOST,
            base: 0,
            top: 0,
            registers: Vec::new(),
            frames: Vec::new(),
            host_calls: 0,
            coroutines: Coroutines::default(),
            tasks: Vec::new(),
            scoped: Vec::new(),
            heap: Heap::new(options.limits.heap),
            globals: HashMap::new(),
        }
    }

    /// Executes operations until the function that the host has called returns.
    pub fn run_until_return(&mut self) -> Step {
        loop {
            let op = self.code[self.pc as usize].clone();
            self.pc += 1;
            if let Err(stop) = op(self) {
                return if matches!(*stop, Stop::Returned) { Ok(()) } else { Err(stop) };
            }
        }
    }

    /// The operation that is being executed.
    #[inline]
    pub fn here(&self) -> Pc {
        self.pc - 1
    }

    #[inline]
    pub fn jump(&mut self, label: u32) -> Step {
        let Label { pc, instructions } = self.labels[label as usize];
        self.stats.instructions += u64::from(instructions);
        if self.stats.instructions > self.options.limits.fuel {
            let fuel = self.options.limits.fuel;
            return fault(
                FaultKind::OutOfFuel,
                format!("the program needs more than {fuel} instructions"),
            );
        }
        self.pc = pc;
        Ok(())
    }

    #[inline]
    pub fn get(&self, slot: u32) -> Word {
        self.registers[self.base + slot as usize]
    }

    #[inline]
    pub fn bits(&self, slot: u32) -> u64 {
        self.get(slot).bits
    }

    #[inline]
    pub fn set(&mut self, slot: u32, word: Word) {
        self.registers[self.base + slot as usize] = word;
    }

    #[inline]
    pub fn set_bits(&mut self, slot: u32, bits: u64) {
        self.set(slot, Word::plain(bits));
    }

    #[inline]
    pub fn words(&self, reg: Reg) -> &[Word] {
        &self.registers[self.base + reg.at as usize..][..reg.len as usize]
    }

    #[inline]
    pub fn words_mut(&mut self, reg: Reg) -> &mut [Word] {
        &mut self.registers[self.base + reg.at as usize..][..reg.len as usize]
    }

    /// Copies the value in `from` to the registers from `to` on.
    #[inline]
    pub fn move_words(&mut self, to: u32, from: Reg) {
        for (to, from) in (to..).zip(from.slots()) {
            self.set(to, self.get(from));
        }
    }

    /// Makes sure that there are `count` registers after those of the running function.
    #[inline]
    pub fn make_room(&mut self, count: usize) -> Step {
        if self.top + count > self.registers.len() {
            let more = count + 1024;
            self.heap.reserve(more * size_of::<Word>())?;
            grow(&mut self.registers, more)?;
            self.registers.resize(self.registers.len() + more, Word::ZERO);
        }
        Ok(())
    }

    /// The address of `size` new bytes.
    #[inline]
    pub fn allocate(&mut self, size: impl Into<u64>, storage: Storage) -> Step<Word> {
        Ok(self.allocate_object(size, Contents::Bytes, storage)?.uncounted())
    }

    /// The only reference to a new object, box or context.
    #[inline]
    pub fn allocate_object(
        &mut self,
        size: impl Into<u64>,
        contents: Contents,
        storage: Storage,
    ) -> Step<Word> {
        self.stats.allocations += u64::from(storage == Storage::Heap);
        let pointer = self.heap.allocate(size.into(), contents, storage, self.here())?;
        Ok(Word { kind: Kind::Strong, ..pointer })
    }

    #[inline]
    pub fn free(&mut self, pointer: Word) -> Step {
        self.heap.free(pointer, self.here())
    }
}
