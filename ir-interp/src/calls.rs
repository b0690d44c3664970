//! Functions as values, frames, returns and coroutines.

use std::rc::Rc;

use hashbrown::HashMap;
use ir_concrete::Method;
use ir_core::{FunctionId, Type, View};

use crate::FaultKind;
use crate::external::External;
use crate::machine::{Machine, Pc, Reg, Step, fault, undefined, unsupported};
use crate::word::Word;

/// A function, and the first of its generic arguments. A call supplies the others.
struct Callable {
    /// A built-in witness has none.
    function: Option<FunctionId>,
    bound: Box<[Type]>,
    target: Option<Target>,
}

/// What a call runs.
#[derive(Clone)]
pub enum Target {
    Body(Body),
    External(Rc<External>),
}

/// A function that has been translated for its generic arguments.
#[derive(Clone, Copy)]
pub struct Body {
    pub entry: u32,
    /// How many registers its arguments take. They come first.
    pub parameters: u32,
    pub registers: u32,
}

/// The functions that words stand for.
#[derive(Default)]
pub struct Callables {
    all: Vec<Callable>,
    words: HashMap<(FunctionId, Box<[Type]>), Word>,
    deinits: HashMap<Type, Option<Word>>,
}

/// The registers of the caller that take what a function gives back.
#[derive(Clone, Copy)]
pub struct Results {
    /// For its result, or for what it yields and a token. Without any, the result is dropped.
    pub normal: Option<Reg>,
    /// For its error, after which the caller skips one operation.
    pub error: Option<Reg>,
}

impl Results {
    pub const NONE: Self = Self { normal: None, error: None };

    pub fn to(normal: Reg) -> Self {
        Self { normal: Some(normal), error: None }
    }
}

/// A call that is under way.
pub struct Frame {
    pub return_pc: Pc,
    caller_base: usize,
    results: Results,
    /// How many tasks and scoped closures belong to the callers.
    pub tasks: usize,
    pub scoped: usize,
}

/// A coroutine that has yielded.
struct Suspended {
    pc: Pc,
    registers: Vec<Word>,
    scoped: Vec<(Pc, Word)>,
}

/// The suspended coroutines, by token.
#[derive(Default)]
pub struct Coroutines {
    suspended: HashMap<u64, Suspended>,
    last_token: u64,
}

impl Machine<'_> {
    /// The word that stands for `function`, with its first generic arguments.
    pub(crate) fn callable(&mut self, function: FunctionId, bound: &[Type]) -> Word {
        let Callables { all, words, .. } = &mut self.callables;
        *words.entry((function, bound.into())).or_insert_with(|| {
            all.push(Callable { function: Some(function), bound: bound.into(), target: None });
            Word::handle(all.len() - 1)
        })
    }

    /// The word that stands for `method`.
    pub(crate) fn method(&mut self, method: Method) -> Word {
        self.callable(method.function, &method.bound)
    }

    /// The deallocating `deinit` of `class`. Without one, its fields are released.
    pub(crate) fn class_deinit(&mut self, class: Type) -> Option<Word> {
        if let Some(&known) = self.callables.deinits.get(&class) {
            return known;
        }
        let deinit = self.concrete.class_deinit(class).map(|method| self.method(method));
        self.callables.deinits.insert(class, deinit);
        deinit
    }

    /// The word that stands for a built-in function that the module does not declare.
    pub(crate) fn native_callable(&mut self, external: External) -> Word {
        let target = Some(Target::External(Rc::new(external)));
        self.callables.all.push(Callable { function: None, bound: Box::default(), target });
        Word::handle(self.callables.all.len() - 1)
    }

    /// `code` with the generic arguments that it still lacks: the last ones of a call's.
    pub(crate) fn specialize(&mut self, code: Word, args: &[Type]) -> Word {
        let Some(callable) = self.callables.all.get(code.handle_index()) else { return code };
        let Some(function) = callable.function else { return code };
        let all = self.concrete.with_arguments(function, &callable.bound, args);
        self.callable(function, &all)
    }

    #[inline]
    fn target(&mut self, code: Word) -> Step<Target> {
        match self.callables.all.get(code.handle_index()) {
            Some(Callable { target: Some(target), .. }) => Ok(target.clone()),
            Some(&Callable { function: Some(function), .. }) => {
                self.prepare(code.handle_index(), function)
            }
            _ => undefined("what is called is no function"),
        }
    }

    #[cold]
    fn prepare(&mut self, index: usize, function: FunctionId) -> Step<Target> {
        let args = self.callables.all[index].bound.clone();
        if args.len() < self.concrete.generic_parameter_count(function) {
            let name = &self.module.cx[self.module.header(function).name];
            return unsupported(format!("the generic arguments of @{name} are not known"));
        }
        let earlier = self
            .earlier_bodies
            .get(&function)
            .map(|&function| View { module: self.module, function });
        let target = match earlier.or(self.module.body(function)) {
            Some(view) => Target::Body(self.translate(view, &args)?),
            None => Target::External(Rc::new(self.external(function, &args)?)),
        };
        self.callables.all[index].target = Some(target.clone());
        Ok(target)
    }

    /// Calls `code` with `arguments`.
    pub(crate) fn call_with(&mut self, code: Word, arguments: &[Word], results: Results) -> Step {
        self.push_arguments(0, arguments)?;
        self.call(code, arguments.len(), results)
    }

    /// Puts `words` after the first `count` words of the arguments of the next call.
    #[inline]
    pub(crate) fn push_arguments(&mut self, count: usize, words: &[Word]) -> Step {
        self.make_room(count + words.len())?;
        self.registers[self.top + count..][..words.len()].copy_from_slice(words);
        Ok(())
    }

    /// Calls `code` with the `count` words after the registers of the running function.
    #[inline]
    pub(crate) fn call(&mut self, code: Word, count: usize, results: Results) -> Step {
        match self.target(code)? {
            Target::Body(body) if body.parameters as usize == count => self.enter(body, results),
            Target::Body(_) => undefined("the arguments do not fit the function that is called"),
            Target::External(external) => self.call_external(&external, count, results),
        }
    }

    #[inline]
    pub(crate) fn enter(&mut self, body: Body, results: Results) -> Step {
        let return_pc = self.pc;
        self.jump(body.entry)?;
        let entry = std::mem::replace(&mut self.pc, return_pc);
        self.push_frame(entry, body.registers as usize, results)
    }

    #[inline]
    fn push_frame(&mut self, pc: Pc, registers: usize, results: Results) -> Step {
        let depth = self.options.limits.depth;
        if self.frames.len() >= depth {
            return fault(FaultKind::TooDeep, format!("more than {depth} calls are under way"));
        }
        self.make_room(registers)?;
        self.frames.push(Frame {
            return_pc: self.pc,
            caller_base: self.base,
            results,
            tasks: self.tasks.len(),
            scoped: self.scoped.len(),
        });
        (self.pc, self.base, self.top) = (pc, self.top, self.top + registers);
        Ok(())
    }

    /// Goes back to the caller, and gives it the words at `value` of the register file.
    #[inline]
    fn pop_frame(&mut self, value: std::ops::Range<usize>, threw: bool) -> Step {
        let Some(&Frame { return_pc, caller_base, results, scoped, .. }) = self.frames.last()
        else {
            return undefined("there is no caller to return to");
        };
        match if threw { results.error } else { results.normal } {
            Some(to) if to.len as usize == value.len() => {
                for (to, from) in (caller_base + to.at as usize..).zip(value) {
                    self.registers[to] = self.registers[from];
                }
            }
            Some(_) => return undefined("the result does not fit what the caller expects"),
            None if threw => return undefined("the caller expects no error"),
            None => {}
        }
        while self.scoped.len() > scoped
            && let Some((_, context)) = self.scoped.pop()
        {
            self.free(context)?;
        }
        self.frames.pop();
        (self.pc, self.top, self.base) = (return_pc + Pc::from(threw), self.base, caller_base);
        self.run_tasks()
    }

    /// Returns or throws `value`.
    #[inline]
    pub(crate) fn leave(&mut self, value: Reg, threw: bool) -> Step {
        let start = self.base + value.at as usize;
        self.pop_frame(start..start + value.len as usize, threw)
    }

    /// Yields the words in `slots`. The next operation resumes, and the one after it unwinds.
    pub(crate) fn suspend(&mut self, slots: &[u32]) -> Step {
        let registers = self.registers[self.base..self.top].to_vec();
        let scoped = self.scoped.split_off(self.frames.last().map_or(0, |frame| frame.scoped));
        self.coroutines.last_token += 1;
        let token = self.coroutines.last_token;
        self.coroutines.suspended.insert(token, Suspended { pc: self.pc, registers, scoped });
        let count = self.gather(slots)?;
        self.push_arguments(count, &[Word::plain(token)])?;
        self.pop_frame(self.top..self.top + count + 1, false)
    }

    /// Lets the coroutine of `token` run to its end.
    pub(crate) fn resume(&mut self, token: u64, unwind: bool, results: Results) -> Step {
        let Some(coroutine) = self.coroutines.suspended.remove(&token) else {
            return undefined("this coroutine is not suspended");
        };
        self.push_arguments(0, &coroutine.registers)?;
        self.push_frame(coroutine.pc + Pc::from(unwind), coroutine.registers.len(), results)?;
        self.scoped.extend(coroutine.scoped);
        Ok(())
    }

    /// Copies `slots` to just after the registers of the running function, and counts them.
    #[inline]
    pub(crate) fn gather(&mut self, slots: &[u32]) -> Step<usize> {
        self.make_room(slots.len())?;
        for (to, &slot) in (self.top..).zip(slots) {
            self.registers[to] = self.get(slot);
        }
        Ok(slots.len())
    }
}
