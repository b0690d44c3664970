//! Turns the syntax into plain SSA. Nothing here says when a value is copied or freed.
//!
//! There is no type checker either: the builder refuses what does not fit, and its error is given
//! the position in the source.

use std::collections::{BTreeSet, HashMap};

use ossa::ir::build::{
    Block, BuildError, FunctionBuilder, ModuleBuilder, Op, Signature, Value, Variable,
};
use ossa::ir::{FunctionId, Member, Type};

use super::syntax::{Expr, Form, Item, Lambda, Pattern, Position, Result, TypeName, Word};

#[rustfmt::skip]
const OPERATORS: [(&str, Op); 11] = [
    ("+", Op::Add), ("-", Op::Sub), ("*", Op::Mul), ("/", Op::Div), ("%", Op::Rem),
    ("==", Op::Eq), ("!=", Op::Ne), ("<", Op::Lt), ("<=", Op::Le), (">", Op::Gt), (">=", Op::Ge),
];

/// Gives an error of the builder a position in the source.
trait At<T> {
    fn at(self, position: Position) -> Result<T>;
}

impl<T> At<T> for std::result::Result<T, BuildError> {
    fn at(self, position: Position) -> Result<T> {
        self.map_err(|error| (position, error.misuse().to_string()))
    }
}

/// What the names at the top level stand for.
struct Globals<'s> {
    file: &'s str,
    types: HashMap<&'s str, Type>,
    cases: HashMap<&'s str, Member>,
    functions: HashMap<&'s str, FunctionId>,
}

pub fn program(file: &str, items: &[Item<'_>]) -> Result<ModuleBuilder> {
    let mut module = ModuleBuilder::new();
    let types = HashMap::from([("Int", Type::INT64), ("Bool", Type::INT1)]);
    let mut globals = Globals { file, types, cases: HashMap::new(), functions: HashMap::new() };
    globals.functions.insert("putchar", define_putchar(&mut module).at((1, 1))?);
    for item in items {
        let Item::Data(name, cases) = item else { continue };
        let ty = match cases.iter().all(|(_, fields)| fields.is_empty()) {
            true => module.declare_enum(name.text).at(name.at)?,
            false => module.declare_indirect_enum(name.text).at(name.at)?,
        };
        define_once(&mut globals.types, *name, ty)?;
    }
    for item in items {
        let Item::Data(name, cases) = item else { continue };
        for (case, fields) in cases {
            let fields = globals.all_types(&mut module, fields)?;
            let member =
                module.add_case(globals.types[name.text], case.text, &fields).at(case.at)?;
            define_once(&mut globals.cases, *case, member)?;
        }
    }
    for item in items {
        let Item::Function(name, lambda) = item else { continue };
        let id = globals.declare(&mut module, *name, lambda, &[])?;
        define_once(&mut globals.functions, *name, id)?;
    }
    for item in items {
        let Item::Function(name, lambda) = item else { continue };
        globals.define(&mut module, globals.functions[name.text], lambda, &[])?;
    }
    let main = *globals.functions.get("main").ok_or(((1, 1), "there is no `main`".to_owned()))?;
    define_main(&mut module, main).at((1, 1))?;
    Ok(module)
}

fn define_once<'s, T>(names: &mut HashMap<&'s str, T>, name: Word<'s>, meaning: T) -> Result<()> {
    let twice = |_| Err((name.at, format!("`{}` is defined twice", name.text)));
    names.insert(name.text, meaning).map_or(Ok(()), twice)
}

fn define_putchar(module: &mut ModuleBuilder) -> std::result::Result<FunctionId, BuildError> {
    let maps = |ty| Signature::new().takes(ty).returns(ty);
    let external = module.declare_external("putchar", maps(Type::INT32))?;
    let id = module.declare_private("put_byte", maps(Type::INT64))?;
    let mut f = module.define(id)?;
    let byte = f.convert(f.param(0)?, Type::INT32)?;
    f.call(external, &[byte])?;
    f.ret(f.param(0)?)?;
    f.finish().map(|()| id)
}

fn define_main(
    module: &mut ModuleBuilder,
    main: FunctionId,
) -> std::result::Result<(), BuildError> {
    let id = module.declare_main()?;
    let mut f = module.define(id)?;
    f.call(main, &[])?;
    let status = f.int_of(Type::INT32, 0)?;
    f.ret(status)?;
    f.finish()
}

impl<'s> Globals<'s> {
    fn ty(&self, module: &mut ModuleBuilder, name: &TypeName<'_>) -> Result<Type> {
        match name {
            TypeName::Named(word) => {
                self.types.get(word.text).copied().ok_or_else(|| unknown(*word))
            }
            TypeName::Function(params, result) => {
                let signature = self.signature(module, params, result)?;
                module.closure_type(signature).at((1, 1))
            }
        }
    }

    fn all_types<'n>(
        &self,
        module: &mut ModuleBuilder,
        names: impl IntoIterator<Item = &'n TypeName<'n>>,
    ) -> Result<Vec<Type>> {
        names.into_iter().map(|name| self.ty(module, name)).collect()
    }

    fn signature<'n>(
        &self,
        module: &mut ModuleBuilder,
        params: impl IntoIterator<Item = &'n TypeName<'n>>,
        result: &TypeName<'_>,
    ) -> Result<Signature> {
        let signature = Signature::new().returns(self.ty(module, result)?);
        Ok(self.all_types(module, params)?.into_iter().fold(signature, Signature::takes))
    }

    /// A lambda is a function whose last parameters are what it captures.
    fn declare(
        &self,
        module: &mut ModuleBuilder,
        name: Word<'_>,
        lambda: &Lambda<'_>,
        captures: &[Value],
    ) -> Result<FunctionId> {
        let signature =
            self.signature(module, lambda.params.iter().map(|it| &it.1), &lambda.result)?;
        let signature = captures.iter().fold(signature, |all, capture| all.borrows(capture.ty()));
        let symbol = module.unique_name(name.text);
        module.declare_private(&symbol, signature).at(name.at)
    }

    fn define(
        &self,
        module: &mut ModuleBuilder,
        id: FunctionId,
        lambda: &Lambda<'s>,
        captures: &[&'s str],
    ) -> Result<()> {
        let at = lambda.body.0.at;
        let f = module.define(id).at(at)?;
        let names = lambda.params.iter().map(|param| param.0.text).chain(captures.iter().copied());
        let mut body = Body { globals: self, scope: names.zip(f.params()).collect(), f };
        let result = body.expr(&lambda.body)?;
        body.f.ret(result).at(at)?;
        body.f.finish().at(at)
    }
}

fn unknown(word: Word<'_>) -> (Position, String) {
    (word.at, format!("`{}` is not defined", word.text))
}

struct Body<'b, 's> {
    globals: &'b Globals<'s>,
    f: FunctionBuilder<'b>,
    scope: Vec<(&'s str, Value)>,
}

/// Where the arms of an `if` or a `match` meet, and the variable that they leave their value in.
struct Join(Block, Option<Variable>);

impl<'b, 's> Body<'b, 's> {
    fn local(&self, name: &str) -> Option<Value> {
        self.scope.iter().rfind(|local| local.0 == name).map(|local| local.1)
    }

    /// The builder, which is to emit the code of `word`.
    fn at(&mut self, word: Word<'_>) -> &mut FunctionBuilder<'b> {
        self.f.set_location(self.globals.file, word.at.0, word.at.1);
        &mut self.f
    }

    fn expr(&mut self, &Expr(word, ref form): &Expr<'s>) -> Result<Value> {
        let depth = self.scope.len();
        let value = match &**form {
            Form::Atom => self.atom(word),
            Form::Call(callee, args) => self.call(callee, args),
            Form::Lambda(lambda) => self.lambda(word, lambda),
            Form::Match(subject, arms) => self.choose(word, subject, arms),
            Form::If(condition, yes, no) => self.fork(word, condition, [Some(yes), Some(no)]),
            Form::Binary(left, right) => match OPERATORS.iter().find(|it| it.0 == word.text) {
                Some(&(_, op)) => {
                    let (left, right) = (self.expr(left)?, self.expr(right)?);
                    self.at(word).binary(op, left, right).at(word.at)
                }
                None if word.text == "&&" => self.fork(word, left, [Some(right), None]),
                None => self.fork(word, left, [None, Some(right)]),
            },
            Form::Let(name, value, rest) => {
                let value = self.expr(value)?;
                self.scope.push((name.text, value));
                self.expr(rest)
            }
        };
        self.scope.truncate(depth);
        value
    }

    fn atom(&mut self, word: Word<'_>) -> Result<Value> {
        let (globals, text) = (self.globals, word.text);
        match (self.local(text), globals.cases.get(text), globals.functions.get(text)) {
            (Some(value), ..) => Ok(value),
            (_, Some(&case), _) => self.at(word).variant(case, &[]).at(word.at),
            (_, _, Some(&function)) => self.at(word).closure(function, &[]).at(word.at),
            _ if text == "true" || text == "false" => {
                self.at(word).bool(text == "true").at(word.at)
            }
            _ => self.at(word).int(text.parse().map_err(|_| unknown(word))?).at(word.at),
        }
    }

    fn call(&mut self, callee: &Expr<'s>, args: &[Expr<'s>]) -> Result<Value> {
        let (word, globals) = (callee.0, self.globals);
        let is_global = matches!(*callee.1, Form::Atom) && self.local(word.text).is_none();
        let closure = if is_global { None } else { Some(self.expr(callee)?) };
        let args = args.iter().map(|arg| self.expr(arg)).collect::<Result<Vec<_>>>()?;
        match (closure, globals.cases.get(word.text), globals.functions.get(word.text)) {
            (Some(closure), ..) => self.at(word).call(closure, &args).at(word.at),
            (_, Some(&case), _) => self.at(word).variant(case, &args).at(word.at),
            (_, _, Some(&function)) => self.at(word).call(function, &args).at(word.at),
            _ => Err(unknown(word)),
        }
    }

    fn lambda(&mut self, word: Word<'_>, lambda: &Lambda<'s>) -> Result<Value> {
        let is_free = |name: &&str| lambda.params.iter().all(|param| param.0.text != *name);
        let names: BTreeSet<&str> = lambda.words.iter().copied().filter(is_free).collect();
        let (names, captures): (Vec<_>, Vec<_>) =
            names.into_iter().filter_map(|name| Some((name, self.local(name)?))).unzip();
        let id = self.globals.declare(self.f.module(), word, lambda, &captures)?;
        self.globals.define(self.f.module(), id, lambda, &names)?;
        self.at(word).closure(id, &captures).at(word.at)
    }

    /// An `if`. A missing arm gives the condition itself, which makes `&&` and `||` of it.
    fn fork(
        &mut self,
        word: Word<'_>,
        condition: &Expr<'s>,
        arms: [Option<&Expr<'s>>; 2],
    ) -> Result<Value> {
        let condition = self.expr(condition)?;
        let (blocks, mut join) = ([self.f.block(), self.f.block()], Join(self.f.block(), None));
        self.at(word).branch(condition, blocks[0], blocks[1]).at(word.at)?;
        for (block, arm) in blocks.into_iter().zip(arms) {
            self.f.switch_to(block).at(word.at)?;
            let value = arm.map_or(Ok(condition), |arm| self.expr(arm))?;
            self.leave(value, &mut join).at(arm.map_or(word, |arm| arm.0).at)?;
        }
        self.meet(word, join)
    }

    /// A `match`, which tries its arms in order.
    fn choose(
        &mut self,
        word: Word<'_>,
        subject: &Expr<'s>,
        arms: &[(Pattern<'s>, Expr<'s>)],
    ) -> Result<Value> {
        let (subject, mut join) = (self.expr(subject)?, Join(self.f.block(), None));
        for (pattern, body) in arms {
            let (depth, next) = (self.scope.len(), self.f.block());
            self.test(pattern, subject, next)?;
            let value = self.expr(body)?;
            self.leave(value, &mut join).and_then(|()| self.f.switch_to(next)).at(body.0.at)?;
            self.scope.truncate(depth);
        }
        self.at(word).trap("no pattern matches").at(word.at)?;
        self.meet(word, join)
    }

    /// Binds the names of `pattern` if `value` fits it, and else goes to `misfit`.
    fn test(
        &mut self,
        &Pattern(word, ref parts): &Pattern<'s>,
        value: Value,
        misfit: Block,
    ) -> Result<()> {
        let Some(&case) = self.globals.cases.get(word.text) else {
            self.scope.push((word.text, value));
            let is_name = parts.is_empty()
                && !word.text.starts_with(|c: char| c.is_uppercase() || c.is_numeric());
            return if is_name { Ok(()) } else { Err(unknown(word)) };
        };
        let switch = self.at(word).switch(value, &[case]).at(word.at)?;
        if let Some(otherwise) = switch.otherwise {
            self.f.switch_to(otherwise).and_then(|()| self.f.jump(misfit, &[])).at(word.at)?;
        }
        let arm = &switch.arms[0];
        if arm.fields.len() != parts.len() {
            return Err((word.at, format!("`{}` has {} fields", word.text, arm.fields.len())));
        }
        self.f.switch_to(arm.block).at(word.at)?;
        parts.iter().zip(&arm.fields).try_for_each(|(part, &field)| self.test(part, field, misfit))
    }

    fn leave(&mut self, value: Value, join: &mut Join) -> std::result::Result<(), BuildError> {
        match join.1 {
            Some(result) => self.f.set(result, value)?,
            None => join.1 = Some(self.f.variable(value)?),
        }
        self.f.jump(join.0, &[])
    }

    fn meet(&mut self, word: Word<'_>, Join(block, result): Join) -> Result<Value> {
        let result = result.ok_or((word.at, "a `match` needs an arm".to_owned()))?;
        self.f.switch_to(block).and_then(|()| self.f.get(result)).at(word.at)
    }
}
