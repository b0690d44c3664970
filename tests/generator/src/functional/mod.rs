//! Programs that build, share, take apart and rebuild immutable data.
//!
//! Each function takes fuel and passes on less, so any may call any other. They are written as a
//! front end would, and `infer-ownership` adds their copies and destroys.

mod writer;

use fastrand::Rng;
use ir_core::build::{FunctionBuilder, ModuleBuilder, Op, Signature, Value};
use ir_core::{Dialect, FunctionId, GlobalId, Member, Module, PassManager, Registry, Type};

use self::writer::Writer;
use crate::Result;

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
    /// A global that holds a tree, which the first function and `run` assign.
    shared: GlobalId,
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
        let variable = (*id == data.functions[0].0 && rng.bool())
            .then(|| f.global_address(data.shared))
            .transpose()?;
        f.branch(is_empty, done, goes_on)?;
        let scope = values.into_iter().skip(1).zip(params.iter().copied()).collect();
        let mut writer = Writer { f, data: &data, rng, scope, variable, fuel, budget: 0 };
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
        shared: builder.declare_global("shared", tree)?,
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
    let mutate = builder.declare_private("mutate", Signature::new().inout(data.tree))?;
    let mut f = builder.define(mutate)?;
    let (fuel, variable) = (f.int(FUEL)?, Some(f.param(0)?));
    let mut writer = Writer { f, data, rng, scope: Vec::new(), variable, fuel, budget: 6 };
    writer.assign()?;
    writer.finish()?;

    let mut f = builder.define(run)?;
    let (fuel, shared, leaf) =
        (f.int(FUEL)?, f.global_address(data.shared)?, f.variant(data.cases[0].0, &[])?);
    f.initialize(shared, leaf)?;
    let mut writer =
        Writer { f, data, rng, scope: Vec::new(), variable: Some(shared), fuel, budget: 0 };
    for index in 0..8 {
        writer.budget = 3;
        let (value, ty) = match index {
            0..3 => (writer.construct(data.tree)?, data.tree),
            _ => writer.call(index % data.functions.len())?,
        };
        writer.scope.push((value, ty));
    }
    writer.budget = 6;
    writer.assign()?;
    let first = writer.expression(data.tree)?;
    let own = writer.f.new_cell(first)?;
    let address = writer.f.cell_address(own)?;
    writer.f.call(mutate, &[address])?;
    for variable in [own, shared] {
        writer.scope.push((writer.f.load(variable)?, data.tree));
    }
    writer.f.store(shared, leaf)?;
    for (value, ty) in writer.scope.split_off(5) {
        let digest = writer.digest(value, ty, 2)?;
        print(&mut writer.f, digest)?;
    }
    writer.finish()?;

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
