//! Writes the expressions of one function.

use fastrand::Rng;
use ir_core::Type;
use ir_core::build::{FunctionBuilder, Op, Value};

use super::{Data, Result};

pub(super) struct Writer<'a> {
    pub f: FunctionBuilder<'a>,
    pub data: &'a Data,
    pub rng: &'a mut Rng,
    pub scope: Vec<(Value, Type)>,
    /// The address of a tree that it may assign.
    pub variable: Option<Value>,
    /// What calls are given.
    pub fuel: Value,
    /// How many more expressions may hold others.
    pub budget: u32,
}

impl Writer<'_> {
    pub fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.scope.len();
        let answer = write(self);
        self.scope.truncate(outer);
        answer
    }

    /// A value of the scope, more likely a recent one.
    fn existing(&mut self, fits: impl Fn(Type) -> bool) -> Option<(Value, Type)> {
        let fitting: Vec<_> = self.scope.iter().copied().filter(|&(_, ty)| fits(ty)).collect();
        let last = fitting.len().checked_sub(1)?;
        Some(fitting[self.rng.usize(..=last).max(self.rng.usize(..=last))])
    }

    pub fn expression(&mut self, ty: Type) -> Result<Value> {
        let choice = if self.budget == 0 { 0 } else { self.rng.u8(..13) };
        self.budget = self.budget.saturating_sub(u32::from(choice > 1));
        let subject = self.existing(|it| it != Type::INT64);
        match (choice, subject) {
            (0 | 1, _) if let Some((value, _)) = self.existing(|it| it == ty) => Ok(value),
            (2..=5, Some((value, of))) => self.take_apart(value, of, ty, |it, _| it.expression(ty)),
            (6 | 7, _) => {
                let index = self.rng.usize(..self.data.functions.len());
                let result = self.call(index)?;
                self.scope.push(result);
                if result.1 == ty && self.rng.bool() { Ok(result.0) } else { self.expression(ty) }
            }
            (10, _) => self.assign().and_then(|()| self.expression(ty)),
            (8, _) => self.either(ty),
            (9, _) => self.walk().and_then(|()| self.expression(ty)),
            _ => self.construct(ty),
        }
    }

    /// Replaces the tree in the variable by one that is made of it, perhaps only on some paths.
    pub fn assign(&mut self) -> Result<()> {
        let (Some(variable), tree) = (self.variable, self.data.tree) else { return Ok(()) };
        let replace = |it: &mut Self| {
            let new = it.expression(tree)?;
            it.f.store(variable, new)
        };
        self.scoped(|it| {
            let old = it.f.load(variable)?;
            it.scope.push((old, tree));
            if it.rng.bool() {
                return replace(it);
            }
            let if_filled = |it: &mut Self, parts: &[_]| {
                parts.first().map(|_| replace(it)).transpose()?;
                Ok(it.fuel)
            };
            it.take_apart(old, tree, Type::INT64, if_filled).map(drop)
        })
    }

    pub fn finish(mut self) -> Result<()> {
        let unit = self.f.unit()?;
        self.f.ret(unit)?;
        self.f.finish()
    }

    fn expressions(&mut self, types: &[Type]) -> Result<Vec<Value>> {
        types.iter().map(|&ty| self.expression(ty)).collect()
    }

    pub fn call(&mut self, index: usize) -> Result<(Value, Type)> {
        let (callee, params, result) = &self.data.functions[index];
        let args = [vec![self.fuel], self.expressions(params)?].concat();
        Ok((self.f.call(*callee, &args)?, *result))
    }

    pub fn construct(&mut self, ty: Type) -> Result<Value> {
        let data = self.data;
        let is_spent = self.budget == 0 && !self.scope.iter().any(|&(_, it)| it == data.tree);
        if ty == data.tree {
            let (case, fields) = &data.cases[if is_spent {
                self.rng.usize(..2)
            } else {
                [0, 1, 2, 3, 3, 4, 4, 4][self.rng.usize(..8)]
            }];
            let fields = self.expressions(fields)?;
            self.f.variant(*case, &fields)
        } else if ty == data.link {
            let fields = self.expressions(&[Type::INT64, data.tree, data.optional_link])?;
            self.f.construct(ty, &fields)
        } else if ty == data.pair {
            let elements = self.expressions(&[data.tree; 2])?;
            self.f.tuple(&elements)
        } else if ty == Type::INT64 {
            let (literal, other) =
                (self.f.int(self.rng.i64(1..100))?, self.existing(|it| it == ty));
            other.map_or(Ok(literal), |(other, _)| self.f.binary(Op::Add, literal, other))
        } else if self.budget == 0 && self.existing(|it| it == data.link).is_none() {
            self.f.none(data.link)
        } else {
            let link = self.expression(data.link)?;
            self.f.some(link)
        }
    }

    /// Has `write` make a value of type `ty` for each shape that `value` may have, given its parts.
    fn take_apart(
        &mut self,
        value: Value,
        of: Type,
        ty: Type,
        write: impl Fn(&mut Self, &[(Value, Type)]) -> Result<Value>,
    ) -> Result<Value> {
        let data = self.data;
        let mut cases = data.cases.clone();
        if of == data.optional_link {
            cases =
                vec![(data.optional_cases[0], vec![]), (data.optional_cases[1], vec![data.link])];
        } else if of == data.tree {
            cases.drain(..self.rng.usize(..4));
        } else {
            let parts: Result<Vec<_>> = match of == data.link {
                true => data
                    .fields
                    .iter()
                    .map(|&(it, ty)| Ok((self.f.get_field(value, it)?, ty)))
                    .collect(),
                false => (0..2).map(|it| Ok((self.f.element(value, it)?, data.tree))).collect(),
            };
            let parts = parts?;
            self.scope.extend(&parts);
            return write(self, &parts);
        }
        let switch = self.f.switch(value, &cases.iter().map(|it| it.0).collect::<Vec<_>>())?;
        let (join, results) = self.f.block_with(&[ty])?;
        let arms = switch.arms.into_iter().zip(cases).map(|(arm, (_, types))| {
            (arm.block, arm.fields.into_iter().zip(types).collect::<Vec<_>>())
        });
        for (block, parts) in arms.rev().chain(switch.otherwise.map(|block| (block, Vec::new()))) {
            self.f.switch_to(block)?;
            let result = self.scoped(|it| {
                it.scope.extend(&parts);
                write(it, &parts)
            })?;
            self.f.jump(join, &[result])?;
        }
        self.f.switch_to(join)?;
        Ok(results[0])
    }

    fn either(&mut self, ty: Type) -> Result<Value> {
        let (number, bit) = (self.expression(Type::INT64)?, self.f.int(1)?);
        let low = self.f.binary(Op::And, number, bit)?;
        let (is_odd, sides) = (self.f.binary(Op::Eq, low, bit)?, [self.f.block(), self.f.block()]);
        let (join, results) = self.f.block_with(&[ty])?;
        self.f.branch(is_odd, sides[0], sides[1])?;
        for block in sides {
            self.f.switch_to(block)?;
            let result = self.scoped(|it| it.expression(ty))?;
            self.f.jump(join, &[result])?;
        }
        self.f.switch_to(join)?;
        Ok(results[0])
    }

    /// A loop of two turns, with a cursor that goes down a tree and a value that it builds on.
    fn walk(&mut self) -> Result<()> {
        let tree = self.data.tree;
        let types = [tree, if self.rng.bool() { tree } else { Type::INT64 }, Type::INT64];
        let (mut first, [one, zero]) =
            (self.expressions(&types[..2])?, [self.f.int(1)?, self.f.int(0)?]);
        first.push(one);
        let ((turn, held), (done, last)) =
            (self.f.block_with(&types)?, self.f.block_with(&types[..2])?);
        self.f.jump(turn, &first)?;
        self.f.switch_to(turn)?;
        let next = self.scoped(|it| {
            it.scope.extend(held.iter().copied().zip(types));
            let built = it.scoped(|it| it.expression(types[1]))?;
            let below = it.take_apart(held[0], tree, tree, |_, parts| {
                Ok(parts.iter().rfind(|part| part.1 == tree).map_or(held[0], |part| part.0))
            })?;
            Ok([below, built, zero])
        })?;
        let (again, leave, is_first) =
            (self.f.block(), self.f.block(), self.f.binary(Op::Eq, held[2], one)?);
        self.f.branch(is_first, again, leave)?;
        for (block, target, args) in [(again, turn, &next[..]), (leave, done, &next[..2])] {
            self.f.switch_to(block)?;
            self.f.jump(target, args)?;
        }
        self.f.switch_to(done)?;
        self.scope.extend(last.into_iter().zip(types));
        Ok(())
    }

    pub fn digest(&mut self, value: Value, of: Type, depth: u32) -> Result<Value> {
        if of == Type::INT64 {
            return Ok(value);
        } else if depth == 0 {
            return self.f.int(1);
        }
        self.take_apart(value, of, Type::INT64, |it, parts| {
            let (mut digest, factor) = (it.f.int(parts.len() as i64)?, it.f.int(31)?);
            for &(part, ty) in parts {
                let (more, scaled) =
                    (it.digest(part, ty, depth - 1)?, it.f.binary(Op::Mul, digest, factor)?);
                digest = it.f.binary(Op::Add, scaled, more)?;
            }
            Ok(digest)
        })
    }
}
