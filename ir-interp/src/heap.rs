//! Every allocation: objects, boxes, stack slots, globals and raw buffers.
//!
//! The high half of a pointer picks a slot of the table, and its serial number tells whether the
//! slot still holds the allocation that the pointer came from.

use std::collections::VecDeque;
use std::rc::Rc;

use crate::FaultKind;
use crate::closures::Captures;
use crate::layout::{Class, Layout};
use crate::machine::{Pc, Step, Stop, fault};
use crate::word::{self, Kind, Word};

/// The low half of a pointer to the first byte, with room to step outside in both directions.
const ORIGIN: u32 = 1 << 31;
/// How many later allocations are freed before a slot is used again, and its history lost.
const QUARANTINE: usize = 2048;
/// A freed slot keeps a buffer of up to so many words for its next allocation.
const KEPT_WORDS: usize = 16;

pub struct Allocation {
    pub words: Vec<Word>,
    pub contents: Contents,
    pub size: u32,
    pub serial: u32,
    pub strong: u32,
    pub state: State,
    pub storage: Storage,
    pub made: Pc,
    pub freed: Pc,
}

#[derive(Clone)]
pub enum Contents {
    Bytes,
    Object(Rc<Class>),
    Box(Rc<Layout>),
    Context(Rc<Captures>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Heap,
    Stack,
    /// It is never freed, and its references are not counted.
    Static,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Live,
    /// Its `deinit` is running, and holds the last reference.
    Dying,
    Freed,
}

pub struct Heap {
    pub slots: Vec<Allocation>,
    free: VecDeque<u32>,
    serial: u32,
    /// How many more bytes the interpreter may take for the program.
    room: usize,
}

impl Allocation {
    /// What a message calls it.
    pub fn noun(&self) -> &'static str {
        match (&self.contents, self.storage) {
            (Contents::Object(_), _) => "object",
            (Contents::Box(_), _) => "box",
            (Contents::Context(_), _) => "closure",
            (Contents::Bytes, Storage::Heap) => "buffer",
            (Contents::Bytes, Storage::Stack) => "stack slot",
            (Contents::Bytes, Storage::Static) => "global",
        }
    }

    /// A fault that says where this was made and freed.
    pub fn fault(&self, kind: FaultKind, message: String) -> Box<Stop> {
        let mut history = vec![(self.made, format!("the {} was made", self.noun()))];
        if self.state == State::Freed {
            history.push((self.freed, format!("the {} was freed", self.noun())));
        }
        Box::new(Stop::Fault { kind, message, history })
    }
}

/// The slot that `pointer` picks, which may not exist.
#[inline]
pub fn slot_of(pointer: Word) -> usize {
    ((pointer.bits >> 32) as usize).wrapping_sub(1)
}

/// How far into its allocation `pointer` is.
#[inline]
pub fn offset_of(pointer: Word) -> u32 {
    (pointer.bits as u32).wrapping_sub(ORIGIN)
}

fn cost(size: u32) -> usize {
    size_of::<Allocation>() + word::count(size) * size_of::<Word>()
}

/// Makes room in `table` for `more` entries, which a system with little memory may refuse.
#[inline]
pub fn grow<T>(table: &mut Vec<T>, more: usize) -> Step {
    table
        .try_reserve(more)
        .or_else(|_| fault(FaultKind::OutOfMemory, "the system is out of memory"))
}

impl Heap {
    pub fn new(room: usize) -> Self {
        Self { slots: Vec::new(), free: VecDeque::new(), serial: 0, room }
    }

    /// Counts `bytes` against the limit.
    pub fn reserve(&mut self, bytes: usize) -> Step {
        match self.room.checked_sub(bytes) {
            Some(room) => self.room = room,
            None => {
                return fault(
                    FaultKind::OutOfMemory,
                    "the program has reached its limit of memory",
                );
            }
        }
        Ok(())
    }

    /// A pointer to `size` unwritten bytes, with a count of one.
    pub fn allocate(
        &mut self,
        size: u64,
        contents: Contents,
        storage: Storage,
        made: Pc,
    ) -> Step<Word> {
        let Some(size) = u32::try_from(size).ok().filter(|&size| size < ORIGIN) else {
            return fault(FaultKind::OutOfMemory, format!("cannot allocate {size} bytes"));
        };
        self.reserve(cost(size))?;
        let reused = if self.free.len() > QUARANTINE { self.free.pop_front() } else { None };
        let slot = reused.map_or(self.slots.len(), |slot| slot as usize);
        let mut words = match self.slots.get_mut(slot) {
            Some(old) => std::mem::take(&mut old.words),
            None => grow(&mut self.slots, 1).map(|()| Vec::new())?,
        };
        grow(&mut words, word::count(size))?;
        words.resize(word::count(size), Word::UNWRITTEN);
        self.serial = self.serial.wrapping_add(1);
        let (serial, state) = (self.serial, State::Live);
        let new =
            Allocation { words, contents, size, serial, strong: 1, state, storage, made, freed: 0 };
        match self.slots.get_mut(slot) {
            Some(old) => *old = new,
            None => self.slots.push(new),
        }
        let bits = ((slot as u64 + 1) << 32) | u64::from(ORIGIN);
        Ok(Word { serial, kind: Kind::Pointer, ..Word::plain(bits) })
    }

    /// Frees an allocation without looking at what it holds.
    pub fn free(&mut self, pointer: Word, at: Pc) -> Step {
        let allocation = self.live_or(pointer, FaultKind::DoubleRelease, "freed again")?;
        if allocation.storage == Storage::Static || offset_of(pointer) != 0 {
            let message =
                format!("this does not point to a {} that can be freed", allocation.noun());
            return Err(allocation.fault(FaultKind::BadPointer, message));
        }
        (allocation.state, allocation.freed) = (State::Freed, at);
        allocation.words.clear();
        allocation.words.shrink_to(KEPT_WORDS);
        self.room += cost(allocation.size);
        self.free.push_back(slot_of(pointer) as u32);
        Ok(())
    }

    /// What `pointer` came from, freed or not. A pointer made from an integer takes what is there.
    #[inline]
    pub fn find(&self, pointer: Word) -> Option<&Allocation> {
        let allocation = self.slots.get(slot_of(pointer))?;
        (allocation.serial == pointer.serial || pointer.kind == Kind::Plain).then_some(allocation)
    }

    #[inline]
    pub fn is_allocated(&self, pointer: Word) -> bool {
        self.find(pointer).is_some_and(|allocation| allocation.state != State::Freed)
    }

    /// What `pointer` came from, which must not have been freed.
    #[inline]
    pub fn live(&mut self, pointer: Word) -> Step<&mut Allocation> {
        self.live_or(pointer, FaultKind::UseAfterFree, "used")
    }

    /// The same, with the fault to report, and what has been done to the allocation.
    #[inline]
    pub fn live_or(&mut self, pointer: Word, kind: FaultKind, deed: &str) -> Step<&mut Allocation> {
        if self.is_allocated(pointer) {
            Ok(&mut self.slots[slot_of(pointer)])
        } else {
            Err(self.dangling(pointer, kind, deed))
        }
    }

    /// Checks that nothing that `words` refer to has been freed.
    #[inline]
    pub fn check_alive(&self, words: &[Word], kind: FaultKind, deed: &str) -> Step {
        match words.iter().find(|&&word| word.is_strong() && !self.is_allocated(word)) {
            Some(&freed) => Err(self.dangling(freed, kind, deed)),
            None => Ok(()),
        }
    }

    #[cold]
    fn dangling(&self, pointer: Word, kind: FaultKind, deed: &str) -> Box<Stop> {
        match self.find(pointer) {
            Some(freed) => {
                freed.fault(kind, format!("the {} is {deed} after it was freed", freed.noun()))
            }
            None if self.slots.get(slot_of(pointer)).is_some() => {
                Stop::new(kind, format!("memory is {deed} long after it was freed"))
            }
            None => Stop::new(FaultKind::BadPointer, format!("nothing is at {:#x}", pointer.bits)),
        }
    }

    /// The words of the allocation that holds `size` bytes at `pointer`, and their offset.
    #[inline]
    pub fn bytes(&mut self, pointer: Word, size: u32) -> Step<(&mut [Word], u32)> {
        let (allocation, offset) = (self.live(pointer)?, offset_of(pointer));
        if u64::from(offset) + u64::from(size) > u64::from(allocation.size) {
            let message = format!(
                "{size} bytes at offset {} are outside the {} of {} bytes",
                offset as i32,
                allocation.noun(),
                allocation.size
            );
            return Err(allocation.fault(FaultKind::BadPointer, message));
        }
        Ok((&mut allocation.words, offset))
    }

    /// `pointer` as a counted reference, without counting it.
    pub fn as_reference(&self, pointer: Word) -> Word {
        match (pointer.kind, self.find(pointer)) {
            (Kind::Plain, None) => pointer,
            (_, found) => {
                let serial = found.map_or(pointer.serial, |allocation| allocation.serial);
                Word { kind: Kind::Strong, serial, ..pointer }
            }
        }
    }
}
