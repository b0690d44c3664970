//! The check of leaks: marks what the globals keep alive, and compares that with what is alive.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use ir_concrete::FIRST_VALID;

use super::Word;
use super::drop::{Place, Referent};
use super::heap::HEADER;
use super::objects::{IS_LENT, MARK};
use crate::emit::counting::{Op, Then};
use crate::emit::{Emitter, Values};
use crate::error::Result;
use crate::routine::Routine;

impl Emitter<'_, '_> {
    /// Traps if there are objects that no global reaches.
    pub fn check_leaks(&mut self) -> Result {
        let state = self.state();
        // The numbers of the searches go round the odd ones, since new objects have the mark 0.
        let last = self.read(I8, state, Word::Search.offset());
        let search = self.ins().iadd_imm_s(last, 1);
        let search = self.ins().bor_imm_u(search, 1);
        self.write(search, state, Word::Search.offset());
        self.write_constant(I64, 0, state, Word::Reachable.offset());
        for global in self.globals() {
            let (address, repr) = self.global(global)?;
            repr.map_or(Ok(()), |repr| self.count_at(Op::Trace, &repr, address))?;
        }
        let [live, reachable] =
            [Word::Live, Word::Reachable].map(|word| self.read(I64, state, word.offset()));
        let leaked = self.ins().isub(live, reachable);
        let done = self.rarely_if(leaked);
        self.begin_report()?;
        self.report("objects that leaked: ")?;
        self.call_routine(Routine::WriteNumber { to_output: false }, &[leaked])?;
        self.stop()?;
        self.enter(done);
        Ok(())
    }

    pub fn define_mark(&mut self) -> Result {
        let (reference, state, done) = (self.params[0], self.state(), self.block());
        // A global that has not been initialized holds zeros.
        let is_nil = self.compare(IntCC::UnsignedLessThan, reference, FIRST_VALID);
        self.leave_if(is_nil, done, &[]);
        let (search, mark) =
            (self.read(I8, state, Word::Search.offset()), self.read(I8, reference, MARK));
        let is_marked = self.ins().icmp(IntCC::Equal, search, mark);
        self.leave_if(is_marked, done, &[]);
        self.write(search, reference, MARK);
        let is_lent = self.read(I8, reference, IS_LENT);
        let is_counted = self.compare(IntCC::Equal, is_lent, 0u64);
        let (more, known) =
            (self.resize(is_counted, I64), self.read(I64, state, Word::Reachable.offset()));
        let reachable = self.ins().iadd(known, more);
        self.write(reachable, state, Word::Reachable.offset());
        for (arm, referent) in self.switch_referent(reference)? {
            self.enter(arm);
            let places = match referent {
                Referent::Object(class) => self.stored_properties(class)?,
                Referent::Box(contents) => vec![(HEADER, contents)],
            };
            self.trace(reference, &places)?;
        }
        self.enter(done);
        self.finish_with(&[])
    }

    /// Returns after tracing `places` of `object`.
    fn trace(&mut self, object: Value, places: &[Place]) -> Result {
        let leaves = self.counted_leaves(places)?;
        let values: Vec<Values> =
            leaves.iter().map(|(at, repr)| self.load(&repr.slots, object, *at)).collect();
        let fields = leaves.iter().zip(&values).map(|((_, repr), values)| (&**repr, &values[..]));
        self.count_each(Op::Trace, fields.collect(), Then::Return)?;
        self.finish_with(&[])
    }
}
