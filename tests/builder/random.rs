//! Random control flow, reducible or not, over variables that hold trees and pairs of trees. What is
//! built must compute what the same steps do in Rust, and leave a clean heap.

use std::rc::Rc;

use ossa::ir::build::{Block, FunctionBuilder, ModuleBuilder, Op, Signature, Value, Variable};
use ossa::ir::{FunctionId, Member, Type};
use quickcheck::{Gen, QuickCheck};

use crate::{Result, define_run, outcome};

const TREES: usize = 4;
/// How many blocks a run enters.
const STEPS: i64 = 24;

/// The kind of a statement or terminator, and three numbers that pick variables and blocks.
type Choice = (u8, u8, u8, u8);
/// The statements of a block, the last of which stands for its terminator.
type Program = Vec<Vec<Choice>>;

enum Tree {
    Leaf,
    Fork(Rc<Tree>, Rc<Tree>, i64),
}

fn weight(tree: &Tree) -> i64 {
    if let Tree::Fork(_, _, weight) = *tree { weight } else { 1 }
}

fn mix(a: i64, b: i64) -> i64 {
    a.wrapping_mul(31).wrapping_add(b)
}

fn expected(program: &Program) -> i64 {
    let leaf = Rc::new(Tree::Leaf);
    let mut trees = vec![leaf.clone(); TREES];
    let (mut pair, mut sum, mut at) = ([leaf.clone(), leaf], 0, 0);
    for _ in 0..STEPS {
        let (last, statements) = program[at].split_last().unwrap();
        for &(kind, a, b, c) in statements {
            let [a, b, c] = [a, b, c].map(|it| usize::from(it) % TREES);
            let (left, right) = (trees[b].clone(), trees[c].clone());
            match kind % 8 {
                0 | 1 => {
                    let weight = mix(weight(&left), weight(&right));
                    trees[a] = Rc::new(Tree::Fork(left, right, weight));
                }
                2 => trees[a] = left,
                3 => pair = [left, right],
                4 => trees[a] = pair[b % 2].clone(),
                5 => pair[a % 2] = left,
                _ => sum = mix(sum, weight(&left)),
            }
        }
        let (tested, [yes, no]) = (usize::from(last.1) % TREES, [last.2, last.3]);
        let mut next = yes;
        match (last.0 % 3, &*trees[tested].clone()) {
            (0, _) => {}
            (1, Tree::Fork(left, right, _)) => {
                (trees[tested], trees[(tested + 1) % TREES]) = (left.clone(), right.clone());
            }
            (1, Tree::Leaf) => next = no,
            _ => next = if sum & 1 == 1 { yes } else { no },
        }
        at = usize::from(next) % program.len();
    }
    mix(sum, weight(&trees[0]))
}

struct Names {
    cases: [Member; 2],
    pair: Type,
    halves: [Member; 2],
    /// The function that gives the weight of a tree, as it borrows it and as it takes it.
    weigh: [FunctionId; 2],
}

fn declare(module: &mut ModuleBuilder) -> Result<(Type, Names)> {
    let (tree, pair) = (module.declare_enum("Tree")?, module.declare_struct("Pair")?);
    let leaf = module.add_case(tree, "leaf", &[])?;
    let cases = [leaf, module.add_case(tree, "fork", &[tree, tree, Type::INT64])?];
    let halves = [module.add_field(pair, "left", tree)?, module.add_field(pair, "right", tree)?];
    let mut weigh = Vec::new();
    for signature in [Signature::new().borrows(tree), Signature::new().takes(tree)] {
        let name = module.unique_name("weigh");
        weigh.push(module.declare_private(&name, signature.returns(Type::INT64))?);
        let mut f = module.define(weigh[weigh.len() - 1])?;
        for arm in f.switch(f.param(0)?, &cases)?.arms {
            f.switch_to(arm.block)?;
            let weight = arm.fields.last().map_or_else(|| f.int(1), |&weight| Ok(weight))?;
            f.ret(weight)?;
        }
        f.finish()?;
    }
    Ok((tree, Names { cases, pair, halves, weigh: [weigh[0], weigh[1]] }))
}

struct Emitter<'e, 'm> {
    f: &'e mut FunctionBuilder<'m>,
    names: &'e Names,
    trees: Vec<Variable>,
    pair: Variable,
    sum: Variable,
}

impl Emitter<'_, '_> {
    fn mix(&mut self, a: Value, b: Value) -> Result<Value> {
        let factor = self.f.int(31)?;
        let product = self.f.binary(Op::Mul, a, factor)?;
        self.f.binary(Op::Add, product, b)
    }

    fn add_weight(&mut self, tree: Value, how: usize) -> Result<Value> {
        let (sum, weight) = (self.f.get(self.sum)?, self.f.call(self.names.weigh[how], &[tree])?);
        self.mix(sum, weight)
    }

    fn statement(&mut self, (kind, a, b, c): Choice) -> Result {
        let ([a, b, c], names) = ([a, b, c].map(|it| usize::from(it) % TREES), self.names);
        let (left, right) = (self.f.get(self.trees[b])?, self.f.get(self.trees[c])?);
        let pair = self.f.get(self.pair)?;
        let (variable, value) = match kind % 8 {
            kind @ (0 | 1) => {
                let weigh = names.weigh[usize::from(kind)];
                let weights =
                    (self.f.call(names.weigh[0], &[left])?, self.f.call(weigh, &[right])?);
                let weight = self.mix(weights.0, weights.1)?;
                (self.trees[a], self.f.variant(names.cases[1], &[left, right, weight])?)
            }
            2 => (self.trees[a], left),
            3 => (self.pair, self.f.construct(names.pair, &[left, right])?),
            4 => (self.trees[a], self.f.get_field(pair, names.halves[b % 2])?),
            5 => (self.pair, self.f.with_field(pair, names.halves[a % 2], left)?),
            kind => (self.sum, self.add_weight(left, usize::from(kind % 2))?),
        };
        self.f.set(variable, value)
    }

    fn terminator(&mut self, (kind, tested, yes, no): Choice, blocks: &[Block]) -> Result {
        let [yes, no] = [yes, no].map(|it| blocks[usize::from(it) % blocks.len()]);
        let tested = usize::from(tested) % TREES;
        match kind % 3 {
            0 => self.f.jump(yes, &[]),
            1 => {
                let tree = self.f.get(self.trees[tested])?;
                let arms = self.f.switch(tree, &self.names.cases)?.arms;
                self.f.switch_to(arms[0].block)?;
                self.f.jump(no, &[])?;
                self.f.switch_to(arms[1].block)?;
                self.f.set(self.trees[tested], arms[1].fields[0])?;
                self.f.set(self.trees[(tested + 1) % TREES], arms[1].fields[1])?;
                self.f.jump(yes, &[])
            }
            _ => {
                let sum = self.f.get(self.sum)?;
                let is_odd = self.f.convert(sum, Type::INT1)?;
                self.f.branch(is_odd, yes, no)
            }
        }
    }
}

/// The program, in a function that borrows one leaf and takes another.
fn build(program: &Program) -> Result<ModuleBuilder> {
    let mut module = ModuleBuilder::new();
    let (tree, names) = declare(&mut module)?;
    let signature = Signature::new().borrows(tree).takes(tree).returns(Type::INT64);
    let steps = module.declare_function("steps", signature)?;
    let mut f = module.define(steps)?;
    let (params, zero, one, limit) = (f.params(), f.int(0)?, f.int(1)?, f.int(STEPS)?);
    let trees = (0..TREES).map(|it| f.variable(params[it % 2])).collect::<Result<_>>()?;
    let pair = f.construct(names.pair, &[params[0]; 2])?;
    let (pair, sum, count) = (f.variable(pair)?, f.variable(zero)?, f.variable(zero)?);
    let blocks: Vec<Block> = program.iter().map(|_| f.block()).collect();
    f.jump(blocks[0], &[])?;
    let mut e = Emitter { f: &mut f, names: &names, trees, pair, sum };
    for (&block, choices) in blocks.iter().zip(program).rev() {
        e.f.switch_to(block)?;
        let (done, body, exit) = (e.f.get(count)?, e.f.block(), e.f.block());
        let (goes_on, done) = (e.f.binary(Op::Lt, done, limit)?, e.f.binary(Op::Add, done, one)?);
        e.f.set(count, done)?;
        e.f.branch(goes_on, body, exit)?;
        e.f.switch_to(exit)?;
        let first = e.f.get(e.trees[0])?;
        let result = e.add_weight(first, 1)?;
        e.f.ret(result)?;
        e.f.switch_to(body)?;
        let (&last, statements) = choices.split_last().unwrap();
        statements.iter().try_for_each(|&choice| e.statement(choice))?;
        e.terminator(last, &blocks)?;
    }
    f.finish()?;
    define_run(&mut module, |f| {
        let leaf = f.variant(names.cases[0], &[])?;
        f.call(steps, &[leaf, leaf])
    })?;
    Ok(module)
}

#[test]
fn random_control_flow_computes_what_rust_does() {
    fn property(mut program: Program) -> bool {
        program.retain(|block| !block.is_empty());
        program.is_empty() || outcome(build(&program).unwrap()).0 == expected(&program).into()
    }
    let mut check = QuickCheck::new().rng(Gen::from_size_and_seed(7, 1));
    if std::env::var_os("QUICKCHECK_TESTS").is_none() {
        check = check.tests(25);
    }
    check.quickcheck(property as fn(Program) -> bool);
}
