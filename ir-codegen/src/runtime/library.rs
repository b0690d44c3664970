//! Code for the functions of Swift's library that ossa has built in.

use std::rc::Rc;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I8;
use cranelift_codegen::ir::{InstBuilder, Value};
use ir_concrete::library::{Arithmetic, Comparison, Function, Test};
use ir_core::Name;
use ir_core::types::{Convention, FunctionType};
use smallvec::smallvec;

use super::numbers::Number;
use crate::census::Fact;
use crate::emit::calls::Callee;
use crate::emit::integers::{Int, Sign};
use crate::emit::{Emitter, Values};
use crate::error::{Obstacle, Result};
use crate::repr::Repr;

/// The arguments of the routine being written, whether or not they come by address.
pub struct Incoming {
    pub arguments: Vec<Argument>,
    pub result: Rc<Repr>,
    result_address: Option<Value>,
}

pub struct Argument {
    pub repr: Rc<Repr>,
    pub values: Values,
    address: Option<Value>,
    convention: Convention,
}

/// A `Range` or `ClosedRange` of integers.
struct Bounds {
    lower: Number,
    upper: Number,
    is_closed: bool,
}

impl Incoming {
    fn get(&self, position: usize) -> Result<&Argument> {
        self.arguments.get(position).ok_or(Obstacle::Misfit)
    }

    fn word(&self, position: usize) -> Result<Value> {
        self.get(position)?.values.first().copied().ok_or(Obstacle::Misfit)
    }

    fn address(&self, position: usize) -> Result<Value> {
        self.get(position)?.address.ok_or(Obstacle::Misfit)
    }
}

impl Emitter<'_, '_> {
    pub fn incoming(&mut self, ty: &FunctionType) -> Result<Incoming> {
        let params = self.params.clone();
        let (addresses, mut rest) = params.split_at(ty.indirect_results().count());
        let mut arguments = Vec::new();
        for param in &ty.params {
            let (repr, convention) = (self.repr(param.ty)?, param.convention);
            let count = if convention.is_indirect() { 1 } else { repr.slots.len() };
            let passed = rest.split_off(..count).ok_or(Obstacle::Misfit)?;
            let address = convention.is_indirect().then(|| passed[0]);
            let values = address.map_or_else(|| passed.into(), |at| self.load(&repr.slots, at, 0));
            arguments.push(Argument { repr, values, address, convention });
        }
        let result_address = match &ty.results[..] {
            [only] if only.convention.is_indirect() => Some(addresses[0]),
            all if all.iter().any(|result| result.convention.is_indirect()) => {
                return Err(Obstacle::Misfit);
            }
            _ => None,
        };
        let result = self.repr(self.program.concrete.types.result_type(&ty.results))?;
        Ok(Incoming { arguments, result, result_address })
    }

    /// Returns `result`, after destroying the arguments that the call consumes.
    pub fn finish_call(&mut self, call: &Incoming, result: &[Value]) -> Result {
        self.expect(result, call.result.scalars())?;
        for argument in call.arguments.iter().filter(|argument| argument.convention.is_consumed()) {
            self.release(&argument.repr, &argument.values)?;
        }
        let Some(address) = call.result_address else { return self.finish_with(result) };
        self.store(&call.result.slots, result, address, 0);
        self.finish_with(&[])
    }

    pub fn define_library(&mut self, function: Function, ty: &FunctionType) -> Result {
        let call = self.incoming(ty)?;
        let result = match self.library_number(function, &call)? {
            Some(number) => self.number_as(number, &call.result, function != Function::Truncate)?,
            None => self.library_value(function, &call)?,
        };
        self.finish_call(&call, &result)
    }

    fn operand(&mut self, call: &Incoming, position: usize) -> Result<Number> {
        let argument = call.get(position)?;
        self.number(&argument.repr, &argument.values)
    }

    /// The result of `function`, if that is a number which it computes.
    fn library_number(&mut self, function: Function, call: &Incoming) -> Result<Option<Number>> {
        let first = self.operand(call, 0);
        Ok(Some(match function {
            Function::Constant(value) => {
                let sign = if value < 0 { Sign::Signed } else { Sign::Unsigned };
                Number::Int(self.int_constant(value as u128, 64), sign)
            }
            Function::Convert | Function::Truncate => first?,
            Function::Absolute => self.absolute(first?)?,
            Function::SquareRoot => match first? {
                Number::Float(float) => Number::Float(self.ins().sqrt(float)),
                Number::Int(..) => return Err(Obstacle::Misfit),
            },
            // A prefix operator takes its operand and the type.
            Function::Compute(Arithmetic::Add) if call.arguments.len() == 2 => first?,
            Function::Compute(_) if call.arguments.len() == 2 => self.negate(first?)?,
            Function::Compute(operator) => {
                let second = self.operand(call, 1)?;
                self.compute(operator, first?, second)?
            }
            _ => return Ok(None),
        }))
    }

    fn library_value(&mut self, function: Function, call: &Incoming) -> Result<Values> {
        let word = match function {
            Function::PutChar => {
                let byte = self.resize(call.word(0)?, I8);
                self.put_byte(byte)?;
                byte
            }
            Function::Allocate => self.allocate_raw(call.word(0)?)?,
            Function::Free => return self.free_raw(call.word(0)?).map(|()| Values::new()),
            Function::HasAllocatedSize => self.word(1u64),
            Function::AllocatedSize => self.allocated_size(call.word(0)?),
            Function::Nothing => self.word(0u64),
            Function::Compare(test) => self.passes(call, test)?,
            Function::CompareNumbers(comparison) => {
                self.passes(call, Test { comparison, operands: [0, 1], negated: false })?
            }
            Function::Choose(test) => {
                let (is_second, [first, second]) =
                    (self.passes(call, test)?, [call.get(0)?, call.get(1)?]);
                let pairs = second.values.iter().zip(&first.values);
                let chosen: Values =
                    pairs.map(|(&b, &a)| self.ins().select(is_second, b, a)).collect();
                return self.retain(&first.repr, &chosen).map(|()| chosen);
            }
            Function::SameRawValue(same) => {
                let (a, b) = (self.raw_value(call, 0)?, self.raw_value(call, 1)?);
                let is_same = self.compare_numbers(Comparison::Equal, a, b)?;
                self.ins().bxor_imm_u(is_same, i64::from(!same))
            }
            Function::SameObject(same) => {
                let condition = if same { IntCC::Equal } else { IntCC::NotEqual };
                self.ins().icmp(condition, call.word(0)?, call.word(1)?)
            }
            Function::IsUnique => self.holds_unique(&call.get(0)?.repr, &call.get(0)?.values)?,
            Function::Swap => {
                for (to, from) in [(0, call.get(1)?), (1, call.get(0)?)] {
                    self.store(&from.repr.slots, &from.values, call.address(to)?, 0);
                }
                return Ok(Values::new());
            }
            Function::Update(operator) => {
                let (a, b, repr) =
                    (self.operand(call, 0)?, self.operand(call, 1)?, &call.get(0)?.repr);
                let number = self.compute(operator, a, b)?;
                let values = self.number_as(number, repr, true)?;
                self.store(&repr.slots, &values, call.address(0)?, 0);
                return Ok(Values::new());
            }
            Function::RangeContains => {
                let (range, value) = (call.get(0)?, self.operand(call, 1)?);
                let Bounds { lower, upper, is_closed } = self.bounds(&range.repr, &range.values)?;
                let below = if is_closed { Comparison::LessOrEqual } else { Comparison::Less };
                let is_above = self.compare_numbers(Comparison::GreaterOrEqual, value, lower)?;
                let is_below = self.compare_numbers(below, value, upper)?;
                self.ins().band(is_above, is_below)
            }
            Function::MakeIterator => {
                let range = call.get(0)?;
                let start = self.bounds(&range.repr, &range.values)?.lower;
                let index = self.index(&call.result.part(1)?.repr, Some(start))?;
                return Ok([&range.values[..], &index].concat().into());
            }
            Function::Next => return self.next(call),
            _ => return Err(Obstacle::Misfit),
        };
        Ok(call.result.scalars().take(1).map(|scalar| self.resize(word, scalar.as_int())).collect())
    }

    /// Applies a requirement of the arguments' type to two of them.
    fn passes(&mut self, call: &Incoming, test: Test) -> Result<Value> {
        let Test { comparison, operands: [a, b], negated } = test;
        let layout = &call.get(a)?.repr.layout;
        let holds = if self.program.concrete.is_number(layout) {
            let (a, b) = (self.operand(call, a)?, self.operand(call, b)?);
            self.compare_numbers(comparison, a, b)?
        } else {
            let witness = self.program.concrete.comparison_witness(layout.ty, comparison)?;
            let (witness, number) =
                (self.instance(&witness, &[])?, self.note(Fact::Named, layout.ty)?);
            let args = [call.address(a)?, call.address(b)?, self.word(number)];
            *self.call(&Callee::Routine(witness), &args)?.values.first().ok_or(Obstacle::Misfit)?
        };
        Ok(self.ins().bxor_imm_u(holds, i64::from(negated)))
    }

    fn raw_value(&mut self, call: &Incoming, position: usize) -> Result<Number> {
        let (getter, raw) =
            self.program.concrete.raw_value_witness(call.get(position)?.repr.layout.ty)?;
        let (getter, raw) = (self.instance(&getter, &[])?, self.repr(raw.ty)?);
        let address = self.stack_slot(raw.layout.size);
        self.call(&Callee::Routine(getter), &[address, call.address(position)?])?;
        let values = self.load(&raw.slots, address, 0);
        self.number(&raw, &values)
    }

    fn bounds(&mut self, range: &Repr, values: &[Value]) -> Result<Bounds> {
        let is_closed = self.program.concrete.is_closed_range(&range.layout)?;
        let bound = &range.part(0)?.repr;
        let (lower, upper) = (self.number(bound, &values[..1])?, self.number(bound, &values[1..])?);
        Ok(Bounds { lower, upper, is_closed })
    }

    /// The `Index` of the element `at`, or that of a closed range's end.
    fn index(&mut self, index: &Repr, at: Option<Number>) -> Result<Values> {
        let payload = if let Some(Number::Int(Int { value, .. }, _)) = at {
            smallvec![value]
        } else {
            Values::new()
        };
        if index.layout.cases().is_none() {
            return Ok(payload);
        }
        let case =
            self.program.concrete.module.cx.name(if at.is_some() { "inRange" } else { "pastEnd" });
        self.make_enum(index, index.case(case)?, &payload)
    }

    fn next(&mut self, call: &Incoming) -> Result<Values> {
        let (iterator, optional) = (call.get(0)?, &call.result);
        let (elements, position) = (iterator.repr.part(0)?, iterator.repr.part(1)?);
        let bounds = self.bounds(&elements.repr, &iterator.values[elements.slots.clone()])?;
        let (index, bound) =
            (&iterator.values[position.slots.clone()], &elements.repr.part(0)?.repr);
        let at @ Number::Int(int, sign) = self.number(bound, &index[..1])? else {
            return Err(Obstacle::Misfit);
        };
        let is_inside = self.compare_numbers(Comparison::Less, at, bounds.upper)?;
        let past_end = match bounds.is_closed {
            true => {
                let case = position.repr.case(self.program.concrete.module.cx.name("inRange"))?;
                self.only_if_case(&position.repr, index, case)?
            }
            false => self.only_if(is_inside),
        };
        let value = self.ins().iadd_imm_s(int.value, 1);
        let mut following =
            self.index(&position.repr, Some(Number::Int(Int { value, ..int }, sign)))?;
        if bounds.is_closed {
            let end = self.index(&position.repr, None)?;
            let pairs = following.iter().zip(end);
            following =
                pairs.map(|(&inside, end)| self.ins().select(is_inside, inside, end)).collect();
        }
        let offset = iterator.repr.layout.fields()[1].offset;
        self.store(&position.repr.slots, &following, call.address(0)?, offset);
        let some = self.make_enum(optional, optional.case(Name::SOME)?, &[int.value])?;
        self.finish_call(call, &some)?;
        self.enter(past_end);
        self.make_enum(optional, optional.case(Name::NONE)?, &[])
    }
}
