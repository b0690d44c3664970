//! Reference counts, and the destruction of what loses its last reference.
//!
//! Destruction never recurses. What is left to do waits in a list of tasks, which goes on when a
//! `deinit` returns.

use std::rc::Rc;

use ir_concrete::ValueDeinit;

use crate::FaultKind;
use crate::calls::Results;
use crate::heap::{Contents, State, Storage};
use crate::layout::{Layout, Shape};
use crate::machine::{Machine, Step};
use crate::word::{Word, Words};

/// One step of destroying something.
pub enum Task {
    Release(Word),
    Free(Word),
    /// Destroys the value at an address.
    Destroy(Word, Rc<Layout>),
    /// The same, without the `deinit` of its own type.
    DestroyParts(Word, Rc<Layout>),
    /// Calls a function with an object.
    Call(Word, Word),
}

impl Machine<'_> {
    /// Counts one more reference, if `word` is one.
    #[inline]
    pub(crate) fn retain(&mut self, word: Word) -> Step {
        if word.is_strong() {
            let object = self.heap.live_or(word, FaultKind::UseAfterFree, "copied")?;
            if object.storage != Storage::Static {
                object.strong = object.strong.saturating_add(1);
                self.stats.retains += 1;
            }
        }
        Ok(())
    }

    pub(crate) fn retain_all(&mut self, words: &[Word]) -> Step {
        words.iter().try_for_each(|&word| self.retain(word))
    }

    /// A counted reference to the object, unless that is dying or gone.
    pub(crate) fn upgrade(&mut self, weak: Word) -> Step<Option<Word>> {
        if !self.heap.find(weak).is_some_and(|object| object.state == State::Live) {
            return Ok(None);
        }
        let reference = self.heap.as_reference(weak);
        self.retain(reference)?;
        Ok(Some(reference))
    }

    pub(crate) fn is_unique(&mut self, reference: Word) -> Step<bool> {
        if !reference.is_strong() {
            return Ok(false);
        }
        let object = self.heap.live(reference)?;
        Ok(object.strong == 1 && object.state == State::Live && object.storage != Storage::Static)
    }

    /// Counts one reference less. Does nothing, and says so, if that would be the last.
    #[inline]
    pub(crate) fn release_unless_last(&mut self, word: Word) -> Step<bool> {
        if word.is_strong() {
            let object = self.heap.live_or(word, FaultKind::DoubleRelease, "released")?;
            if object.storage != Storage::Static {
                if object.strong == 1 {
                    return Ok(false);
                }
                object.strong -= 1;
                self.stats.releases += 1;
            }
        }
        Ok(true)
    }

    /// Adds the destruction of `value` to the tasks.
    #[inline]
    pub(crate) fn schedule_destroy(&mut self, value: &[Word], layout: &Rc<Layout>) -> Step {
        if layout.runs_deinit {
            let slot = self.spill(value, layout.size)?;
            self.tasks.extend([Task::Free(slot), Task::Destroy(slot, layout.clone())]);
        } else {
            self.schedule_releases(value);
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn schedule_releases(&mut self, words: &[Word]) {
        let references = words.iter().rev().filter(|word| word.is_strong());
        self.tasks.extend(references.map(|&word| Task::Release(word)));
    }

    /// Does the tasks of the running function, until they are done or one has called a function.
    /// An operation does this last.
    #[inline]
    pub(crate) fn run_tasks(&mut self) -> Step {
        while self.tasks.len() > self.frames.last().map_or(0, |frame| frame.tasks)
            && let Some(task) = self.tasks.pop()
        {
            self.run_task(task)?;
        }
        Ok(())
    }

    fn run_task(&mut self, task: Task) -> Step {
        match task {
            Task::Release(word) if self.release_unless_last(word)? => Ok(()),
            Task::Release(word) => self.release_last(word),
            Task::Free(pointer) => self.free(pointer),
            Task::Destroy(address, layout) => self.destroy_at(address, layout),
            Task::DestroyParts(address, layout) => self.destroy_parts(address, &layout),
            Task::Call(function, object) => self.call_with(function, &[object], Results::NONE),
        }
    }

    fn release_last(&mut self, reference: Word) -> Step {
        let object = self.heap.live(reference)?;
        if object.state == State::Dying {
            let message = format!("the {} is released while it is being destroyed", object.noun());
            return Err(object.fault(FaultKind::DoubleRelease, message));
        }
        object.state = State::Dying;
        self.stats.releases += 1;
        let contents = object.contents.clone();
        if let Contents::Object(class) = &contents
            && let Some(deinit) = self.class_deinit(class.ty)
        {
            return self.call_with(deinit, &[reference], Results::NONE);
        }
        self.tasks.push(Task::Free(reference));
        match contents {
            Contents::Box(layout) => self.tasks.push(Task::Destroy(reference.offset(0), layout)),
            _ => {
                let words = Words::from_slice(&self.heap.live(reference)?.words);
                self.schedule_releases(&words);
            }
        }
        Ok(())
    }

    fn destroy_at(&mut self, address: Word, layout: Rc<Layout>) -> Step {
        let Some(ValueDeinit { method, by_address }) = self.concrete.value_deinit(&layout) else {
            return self.destroy_parts(address, &layout);
        };
        let deinit = self.method(method);
        if by_address {
            return self.call_with(deinit, &[address], Results::NONE);
        }
        let value = self.take(address, &layout)?;
        self.call_with(deinit, &value, Results::NONE)
    }

    fn destroy_parts(&mut self, address: Word, layout: &Layout) -> Step {
        if layout.is_trivial() {
            return Ok(());
        }
        // Destroying reads no trivial part, so one that was never written is no fault.
        let by_parts = layout.runs_deinit || {
            let (words, offset) = self.heap.bytes(address, layout.size)?;
            !crate::memory::holds_value(words, offset, layout)
        };
        match &layout.shape {
            Shape::Fields(fields) if by_parts => {
                self.tasks.extend(fields.iter().rev().map(|field| {
                    Task::Destroy(address.offset(field.offset.into()), field.layout.clone())
                }));
            }
            Shape::Enum(cases) if layout.runs_deinit => {
                let payload = cases.cases.get(self.case_at(address, layout)?);
                let payload = payload.and_then(|case| case.payload.clone());
                self.tasks.extend(payload.map(|payload| Task::Destroy(address, payload)));
            }
            _ => {
                let value = self.take(address, layout)?;
                self.schedule_releases(&value);
            }
        }
        Ok(())
    }
}
