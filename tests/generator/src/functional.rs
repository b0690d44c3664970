//! Programs that build, share, take apart and rebuild immutable data.
//!
//! Each function takes fuel and passes on less, so any may call any other. They are written as a
//! front end would, and `infer-ownership` adds their copies and destroys.

use fastrand::Rng;
use ir_core::build::{BuildError, FunctionBuilder, ModuleBuilder, Op, Signature, Value};
use ir_core::{Dialect, FunctionId, GlobalId, Member, Module, PassManager, Registry, Type};

type Result<T> = std::result::Result<T, BuildError>;

const FUEL: i64 = 3;

/// The declarations of one program.
struct Data {
    tree: Type,
    link: Type,
    /// The cases of `tree`, each with the types of its fields.
    cases: Vec<(Member, Vec<Type>)>,
    fields: Vec<(Member, Type)>,
    optional_link: Type,
    optional_cases: [Member; 2],
    pair: Type,
    /// Each with the types of its parameters after the fuel, and of its result.
    functions: Vec<(FunctionId, Vec<Type>, Type)>,
}

/// A program that prints digests of what its functions make of each other's results.
pub fn program(seed: u64, size: u32, dialect: Dialect) -> Module {
    let mut module =
        build(&mut Rng::with_seed(seed), size, dialect).expect("the builder is used rightly");
    let mut registry = Registry::default();
    ir_transforms::register(&mut registry);
    let passes = registry.resolve(["infer-ownership"]).expect("the pass is registered");
    PassManager::default()
        .run(&mut module, &passes)
        .expect("the program has no ownership to get wrong");
    module
}

fn build(rng: &mut Rng, size: u32, dialect: Dialect) -> Result<Module> {
    let mut builder = ModuleBuilder::with_dialect(dialect);
    let data = declare(&mut builder, rng)?;
    let deaths = builder.declare_int_global("deaths", Type::INT64, 0)?;
    if rng.u8(..4) == 0 {
        count_deaths(&mut builder, &data, deaths)?;
    }
    for (id, params, result) in &data.functions {
        let mut f = builder.define(*id)?;
        let (values, fuel, zero, one) = (f.params(), f.param(0)?, f.int(0)?, f.int(1)?);
        let (done, goes_on, is_empty) = (f.block(), f.block(), f.binary(Op::Eq, fuel, zero)?);
        let fuel = f.binary(Op::Sub, fuel, one)?;
        f.branch(is_empty, done, goes_on)?;
        let scope = values.into_iter().skip(1).zip(params.iter().copied()).collect();
        let mut writer = Writer { f, data: &data, rng, scope, fuel, budget: 0 };
        for (block, budget) in [(done, 0), (goes_on, 4 + size)] {
            writer.f.switch_to(block)?;
            writer.budget = budget;
            let value = writer.scoped(|it| it.expression(*result))?;
            writer.f.ret(value)?;
        }
        writer.f.finish()?;
    }
    define_main(&mut builder, rng, &data, deaths)?;
    builder.finish()
}

fn declare(builder: &mut ModuleBuilder, rng: &mut Rng) -> Result<Data> {
    const INT: Type = Type::INT64;
    let (tree, link) = (builder.declare_enum("Tree")?, builder.declare_class("Link")?);
    let mut cases = Vec::new();
    for (name, fields) in [
        ("leaf", vec![]),
        ("number", vec![INT]),
        ("holder", vec![link]),
        ("one", vec![INT, tree]),
        ("two", vec![tree, INT, tree]),
    ] {
        cases.push((builder.add_case(tree, name, &fields)?, fields));
    }
    let (optional_link, pair, mut fields) =
        (builder.optional(link), builder.tuple(&[tree, tree]), Vec::new());
    for (name, ty) in [("key", INT), ("tree", tree), ("next", optional_link)] {
        fields.push((builder.add_immutable_field(link, name, ty)?, ty));
    }
    let mut functions = Vec::new();
    for index in 0..rng.u8(2..5) {
        let any_type = |rng: &mut Rng| {
            [tree, tree, tree, tree, link, optional_link, pair, INT][rng.usize(..8)]
        };
        let params: Vec<Type> = (0..rng.u8(1..4)).map(|_| any_type(rng)).collect();
        let result = if index == 0 { tree } else { any_type(rng) };
        let signature = params.iter().fold(Signature::new().takes(INT), |signature, &ty| {
            if rng.u8(..3) == 0 { signature.takes(ty) } else { signature.borrows(ty) }
        });
        functions.push((
            builder.declare_private(&format!("f{index}"), signature.returns(result))?,
            params,
            result,
        ));
    }
    Ok(Data {
        tree,
        link,
        cases,
        fields,
        optional_link,
        optional_cases: builder.optional_cases(),
        pair,
        functions,
    })
}

/// Gives links a deinitializer, which adds their keys to a sum.
fn count_deaths(builder: &mut ModuleBuilder, data: &Data, deaths: GlobalId) -> Result<()> {
    let deinit = builder.declare_deinit(data.link)?;
    let mut f = builder.define(deinit)?;
    let (address, key) = (f.global_address(deaths)?, f.get_field(f.param(0)?, data.fields[0].0)?);
    let sum = f.load(address)?;
    let sum = f.binary(Op::Add, sum, key)?;
    f.store(address, sum)?;
    let unit = f.unit()?;
    f.ret(unit)?;
    f.finish()
}

fn define_main(
    builder: &mut ModuleBuilder,
    rng: &mut Rng,
    data: &Data,
    deaths: GlobalId,
) -> Result<()> {
    let putchar = builder
        .declare_external("putchar", Signature::new().takes(Type::INT32).returns(Type::INT32))?;
    let print = |f: &mut FunctionBuilder<'_>, number: Value| {
        let (modulus, first) = (f.int(89)?, f.int(33)?);
        let rest = f.binary(Op::UnsignedRem, number, modulus)?;
        let code = f.binary(Op::Add, rest, first)?;
        let code = f.convert(code, Type::INT32)?;
        f.call(putchar, &[code]).map(drop)
    };
    // Since it is never inlined, every object has died by the time that `main` reads the sum.
    let (flags, linkage) = ([ir_core::FunctionFlag::NoInline], ir_core::Linkage::Private);
    let run = builder.declare_function_as("run", linkage, &flags, Signature::new())?;
    let mut f = builder.define(run)?;
    let fuel = f.int(FUEL)?;
    let mut writer = Writer { f, data, rng, scope: Vec::new(), fuel, budget: 0 };
    for index in 0..8 {
        writer.budget = 3;
        let (value, ty) = match index {
            0..3 => (writer.construct(data.tree)?, data.tree),
            _ => writer.call(index % data.functions.len())?,
        };
        writer.scope.push((value, ty));
    }
    for (value, ty) in writer.scope.split_off(5) {
        let digest = writer.digest(value, ty, 2)?;
        print(&mut writer.f, digest)?;
    }
    let unit = writer.f.unit()?;
    writer.f.ret(unit)?;
    writer.f.finish()?;

    let main = builder.declare_main()?;
    let mut f = builder.define(main)?;
    f.call(run, &[])?;
    let address = f.global_address(deaths)?;
    let sum = f.load(address)?;
    print(&mut f, sum)?;
    let (newline, status) = (f.int_of(Type::INT32, 10)?, f.int_of(Type::INT32, 0)?);
    f.call(putchar, &[newline])?;
    f.ret(status)?;
    f.finish()
}

struct Writer<'a> {
    f: FunctionBuilder<'a>,
    data: &'a Data,
    rng: &'a mut Rng,
    scope: Vec<(Value, Type)>,
    /// What calls are given.
    fuel: Value,
    /// How many more expressions may hold others.
    budget: u32,
}

impl Writer<'_> {
    fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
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

    fn expression(&mut self, ty: Type) -> Result<Value> {
        let choice = if self.budget == 0 { 0 } else { self.rng.u8(..12) };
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
            (8, _) => self.either(ty),
            (9, _) => self.walk().and_then(|()| self.expression(ty)),
            _ => self.construct(ty),
        }
    }

    fn expressions(&mut self, types: &[Type]) -> Result<Vec<Value>> {
        types.iter().map(|&ty| self.expression(ty)).collect()
    }

    fn call(&mut self, index: usize) -> Result<(Value, Type)> {
        let (callee, params, result) = &self.data.functions[index];
        let args = [vec![self.fuel], self.expressions(params)?].concat();
        Ok((self.f.call(*callee, &args)?, *result))
    }

    fn construct(&mut self, ty: Type) -> Result<Value> {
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

    fn digest(&mut self, value: Value, of: Type, depth: u32) -> Result<Value> {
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
