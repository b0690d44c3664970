//! Each feature of the builder, in a program that runs.

use ossa::ir::build::{FunctionBuilder, ModuleBuilder, Op, Signature, Value};
use ossa::ir::{FunctionId, GlobalId, Member, Type};

use crate::{Result, define_run, outcome};

const INT: Type = Type::INT64;

/// A number to which digits are appended, to show the order in which things happen.
#[derive(Clone, Copy)]
struct Log(GlobalId);

impl Log {
    fn new(module: &mut ModuleBuilder) -> Result<Self> {
        module.declare_int_global("log", INT, 0).map(Self)
    }

    fn read(self, f: &mut FunctionBuilder<'_>) -> Result<Value> {
        let address = f.global_address(self.0)?;
        f.load(address)
    }

    fn append(self, f: &mut FunctionBuilder<'_>, digit: Value) -> Result {
        let (old, ten, address) = (self.read(f)?, f.int(10)?, f.global_address(self.0)?);
        let shifted = f.binary(Op::CheckedMul, old, ten)?;
        let new = f.binary(Op::CheckedAdd, shifted, digit)?;
        f.store(address, new)
    }

    fn mark(self, f: &mut FunctionBuilder<'_>, digit: i64) -> Result {
        let digit = f.int(digit)?;
        self.append(f, digit)
    }

    /// Gives `ty` a field, which it appends as it dies.
    fn watch(self, module: &mut ModuleBuilder, ty: Type, name: &str) -> Result<Member> {
        let id = module.add_field(ty, name, INT)?;
        let deinit = module.declare_deinit(ty)?;
        let mut f = module.define(deinit)?;
        let digit = f.get_field(f.param(0)?, id)?;
        self.append(&mut f, digit)?;
        return_unit(f).map(|()| id)
    }
}

fn return_unit(mut f: FunctionBuilder<'_>) -> Result {
    let unit = f.unit()?;
    f.ret(unit)?;
    f.finish()
}

fn make(f: &mut FunctionBuilder<'_>, ty: Type, ids: &[i64]) -> Result<Value> {
    let fields = ids.iter().map(|&id| f.int(id)).collect::<Result<Vec<_>>>()?;
    f.construct(ty, &fields)
}

fn define_ignoring(module: &mut ModuleBuilder, signature: Signature) -> Result<FunctionId> {
    let name = module.unique_name("ignore");
    let id = module.declare_private(&name, signature)?;
    return_unit(module.define(id)?).map(|()| id)
}

#[test]
fn a_value_dies_at_its_last_use_unless_it_is_kept_alive() -> Result {
    let mut module = ModuleBuilder::new();
    let (log, class) = (Log::new(&mut module)?, module.declare_class("Loud")?);
    log.watch(&mut module, class, "id")?;
    define_run(&mut module, |f| {
        let kept = make(f, class, &[1])?;
        make(f, class, &[2])?;
        log.mark(f, 3)?;
        f.keep_alive(kept)?;
        log.read(f)
    })?;
    assert_eq!(outcome(module), (231, 0));
    Ok(())
}

#[test]
fn variables_get_their_phis_and_a_borrowed_list_is_walked_for_nothing() -> Result {
    let mut module = ModuleBuilder::new();
    let list = module.declare_enum("List")?;
    let cases = [module.add_case(list, "nil", &[])?, module.add_case(list, "cons", &[INT, list])?];
    let sum = module.declare_function("sum", Signature::new().borrows(list).returns(INT))?;
    let mut f = module.define(sum)?;
    let arms = f.switch(f.param(0)?, &cases)?.arms;
    f.switch_to(arms[0].block)?;
    let zero = f.int(0)?;
    f.ret(zero)?;
    f.switch_to(arms[1].block)?;
    let rest = f.call(sum, &arms[1].fields[1..])?;
    let total = f.binary(Op::Add, arms[1].fields[0], rest)?;
    f.ret(total)?;
    f.finish()?;
    define_run(&mut module, |f| {
        let (nil, one, limit) = (f.variant(cases[0], &[])?, f.int(1)?, f.int(100)?);
        let (numbers, counter) = (f.variable(nil)?, f.variable(one)?);
        let [head, body, exit] = [f.block(), f.block(), f.block()];
        f.jump(head, &[])?;
        f.switch_to(head)?;
        let count = f.get(counter)?;
        let goes_on = f.binary(Op::Le, count, limit)?;
        f.branch(goes_on, body, exit)?;
        f.switch_to(body)?;
        let tail = f.get(numbers)?;
        let (longer, next) = (f.variant(cases[1], &[count, tail])?, f.binary(Op::Add, count, one)?);
        f.set(numbers, longer)?;
        f.set(counter, next)?;
        f.jump(head, &[])?;
        f.switch_to(exit)?;
        let numbers = f.get(numbers)?;
        f.call(sum, &[numbers])
    })?;
    assert_eq!(outcome(module), (5050, 0));
    Ok(())
}

#[test]
fn subclasses_override_are_cast_and_die_from_the_bottom_up() -> Result {
    let mut module = ModuleBuilder::new();
    let (log, base) = (Log::new(&mut module)?, module.declare_class("Base")?);
    let derived = module.declare_subclass("Derived", base)?;
    let inherited = log.watch(&mut module, base, "default")?;
    let own = log.watch(&mut module, derived, "init")?;
    let (method, original) = module.add_method(base, "pick", Signature::new().returns(INT))?;
    let replacement = module.add_override(derived, &method)?;
    for (function, field) in [(original, inherited), (replacement, own)] {
        let mut f = module.define(function)?;
        let value = f.get_field(f.param(0)?, field)?;
        f.ret(value)?;
        f.finish()?;
    }
    define_run(&mut module, |f| {
        let object = make(f, derived, &[1, 2])?;
        let object = f.upcast(object, base)?;
        let picked = f.call((object, &method), &[])?;
        log.append(f, picked)?;
        let [fits, misfits] = f.downcast(object, derived)?;
        f.switch_to(misfits.block)?;
        f.trap("not derived")?;
        f.switch_to(fits.block)?;
        let seven = f.int(7)?;
        f.set_field(fits.fields[0], inherited, seven)?;
        log.read(f)
    })?;
    assert_eq!(outcome(module), (227, 0));
    Ok(())
}

#[test]
fn an_error_is_thrown_on_until_it_is_caught() -> Result {
    let mut module = ModuleBuilder::new();
    let (log, error) = (Log::new(&mut module)?, module.declare_class("Error")?);
    let code = log.watch(&mut module, error, "code")?;
    let signature = Signature::new().takes(INT).returns(INT).throws(error);
    let inner = module.declare_private("inner", signature.clone())?;
    let mut f = module.define(inner)?;
    let [fine, first, second] = [f.block(), f.block(), f.block()];
    f.switch_int(f.param(0)?, &[(1, first), (2, second)], fine)?;
    f.switch_to(fine)?;
    f.ret(f.param(0)?)?;
    for (block, code) in [(first, 1), (second, 2)] {
        f.switch_to(block)?;
        let thrown = make(&mut f, error, &[code])?;
        f.throw(thrown)?;
    }
    f.finish()?;
    let outer = module.declare_private("outer", signature)?;
    let mut f = module.define(outer)?;
    let held = make(&mut f, error, &[5])?;
    let result = f.call(inner, &f.params())?;
    f.keep_alive(held)?;
    f.ret(result)?;
    f.finish()?;
    define_run(&mut module, |f| {
        let (handler, caught) = f.block_with(&[error])?;
        for argument in [0, 2] {
            let argument = f.int(argument)?;
            f.try_call(outer, &[argument], handler)?;
        }
        f.trap("nothing was thrown")?;
        f.switch_to(handler)?;
        let code = f.get_field(caught[0], code)?;
        log.append(f, code)?;
        log.read(f)
    })?;
    assert_eq!(outcome(module), (5522, 0));
    Ok(())
}

#[test]
fn closures_share_a_cell_and_are_stored() -> Result {
    let mut module = ModuleBuilder::new();
    let action = module.closure_type(Signature::new().takes(INT))?;
    let runner = module.closure_type(Signature::new().borrows(action).returns(action))?;
    let holder = module.declare_struct("Holder")?;
    let field = module.add_field(holder, "action", module.optional(action))?;
    module.add_field(holder, "runner", runner)?;
    let pass = module.declare_private("pass", Signature::new().borrows(action).returns(action))?;
    let mut f = module.define(pass)?;
    f.ret(f.param(0)?)?;
    f.finish()?;
    let cases = module.optional_cases();
    define_run(&mut module, |f| {
        let forty = f.int(40)?;
        let cell = f.new_cell(forty)?;
        let add =
            f.module().declare_private("add", Signature::new().takes(INT).borrows(cell.ty()))?;
        let mut lambda = f.module().define(add)?;
        let old = lambda.load(lambda.param(1)?)?;
        let new = lambda.binary(Op::Add, old, lambda.param(0)?)?;
        lambda.store(lambda.param(1)?, new)?;
        return_unit(lambda)?;

        let (closure, pass, none) =
            (f.closure(add, &[cell])?, f.closure(pass, &[])?, f.none(action)?);
        let (empty, closure) = (f.construct(holder, &[none, pass])?, f.call(pass, &[closure])?);
        let some = f.some(closure)?;
        let full = f.with_field(empty, field, some)?;
        let stored = f.get_field(full, field)?;
        let switch = f.switch(stored, &cases[1..])?;
        f.switch_to(switch.otherwise.unwrap())?;
        f.unreachable()?;
        f.switch_to(switch.arms[0].block)?;
        let two = f.int(2)?;
        f.call(switch.arms[0].fields[0], &[two])?;
        f.load(cell)
    })?;
    assert_eq!(outcome(module).0, 42);
    Ok(())
}

#[test]
fn a_weak_field_keeps_nothing_alive_and_an_inout_argument_does() -> Result {
    let mut module = ModuleBuilder::new();
    let node = module.declare_class("Node")?;
    let (count, parent) =
        (module.add_field(node, "count", INT)?, module.add_weak_field(node, "parent", node)?);
    let clear = module.declare_private("clear", Signature::new().inout(INT))?;
    let mut f = module.define(clear)?;
    let zero = f.int(0)?;
    f.store(f.param(0)?, zero)?;
    return_unit(f)?;
    let [none, _] = module.optional_cases();
    define_run(&mut module, |f| {
        let (nine, nobody) = (f.int(9)?, f.none(node)?);
        let root = f.construct(node, &[nine, nobody])?;
        let (address, link) = (f.field_address(root, count)?, f.some(root)?);
        let child = f.construct(node, &[nine, link])?;
        f.call(clear, &[address])?;
        let link = f.get_field(child, parent)?;
        let switch = f.switch(link, &[none])?;
        f.switch_to(switch.otherwise.unwrap())?;
        f.trap("the root is alive")?;
        f.switch_to(switch.arms[0].block)?;
        f.get_field(child, count)
    })?;
    assert_eq!(outcome(module), (9, 0));
    Ok(())
}

/// A program that closes a file, and then perhaps looks at it.
fn with_file(looks_again: bool) -> Result<ModuleBuilder> {
    let mut module = ModuleBuilder::new();
    let (log, file) = (Log::new(&mut module)?, module.declare_noncopyable_struct("File")?);
    let descriptor = log.watch(&mut module, file, "descriptor")?;
    let close = define_ignoring(&mut module, Signature::new().takes(file))?;
    define_run(&mut module, |f| {
        let handle = make(f, file, &[4])?;
        f.set_name(handle, "my file")?;
        f.get_field(handle, descriptor)?;
        log.mark(f, 1)?;
        f.set_location("dir\\a \"b\".lang", 3, 5);
        f.call(close, &[handle])?;
        f.set_location("main.lang", 4, 9);
        if looks_again { f.get_field(handle, descriptor) } else { log.read(f) }
    })?;
    Ok(module)
}

#[test]
fn a_noncopyable_value_dies_once_and_its_misuse_is_shown_in_the_source() -> Result {
    assert_eq!(outcome(with_file(false)?), (14, 0));
    let error = ossa::complete(with_file(true)?).err().unwrap().to_string();
    assert!(
        error.contains("%my_file cannot be copied, and is used after it is consumed"),
        "{error}"
    );
    assert!(error.contains("from main.lang:4:9") && error.contains(".lang:3:5"), "{error}");
    Ok(())
}

#[test]
fn arithmetic_means_what_it_does_in_rust() -> Result {
    let (a, b) = (-47i64, 67i64);
    let expected = [
        (Op::Sub, a - b),
        (Op::Div, a / b),
        (Op::Rem, a % b),
        (Op::CheckedSub, a - b),
        (Op::UnsignedDiv, (a as u64 / b as u64) as i64),
        (Op::Shl, a.wrapping_shl(b as u32)),
        (Op::Shr, a.wrapping_shr(b as u32)),
        (Op::UnsignedShr, (a as u64).wrapping_shr(b as u32) as i64),
        (Op::Lt, 1),
        (Op::UnsignedLt, 0),
    ];
    for (op, expected) in expected {
        let mut module = ModuleBuilder::new();
        define_run(&mut module, |f| {
            let (a, b) = (f.int(a)?, f.int(b)?);
            let result = f.binary(op, a, b)?;
            f.convert(result, INT)
        })?;
        assert_eq!(outcome(module).0, expected.into(), "{op:?}");
    }
    let mut module = ModuleBuilder::new();
    let float = module.float64();
    define_run(&mut module, |f| {
        f.string("two\nlines, \"quoted\"")?;
        let (small, half) = (f.int_of(Type::INT8, 200)?, f.float(-0.5)?);
        let (small, flipped) = (f.convert(small, float)?, f.int_of(Type::INT32, 2)?);
        let (product, flipped) = (f.binary(Op::Mul, small, half)?, f.not(flipped)?);
        let (product, flipped) = (f.convert(product, INT)?, f.convert(flipped, INT)?);
        f.binary(Op::Add, product, flipped)
    })?;
    assert_eq!(outcome(module).0, 28 - 3);
    Ok(())
}

#[test]
fn any_name_of_the_source_can_be_made_valid() -> Result {
    let mut module = ModuleBuilder::new();
    for text in
        ["Int", "größe", "列表", "map'", "+", "", "1st", "class", "Optional", "Int", "Int_2"]
    {
        let name = module.unique_name(text);
        let ty = module.declare_enum(&name)?;
        module.add_case(ty, "in", &[Type::UNIT])?;
        module.add_case(ty, "self", &[ty, module.tuple(&[INT, INT])])?;
        let name = module.unique_name(text);
        let id = module.declare_function(&name, Signature::new().takes(ty))?;
        return_unit(module.define(id)?)?;
    }
    define_run(&mut module, |f| f.int(1))?;
    assert_eq!(outcome(module).0, 1);
    Ok(())
}

#[test]
fn a_vtable_holds_what_a_class_inherits_and_overrides() -> Result {
    let mut module = ModuleBuilder::new();
    let base = module.declare_class("Base")?;
    let derived = module.declare_subclass("Derived", base)?;
    let (_, kept) = module.add_method(base, "kept", Signature::new())?;
    let (replaced, original) = module.add_method(base, "replaced", Signature::new().inout(INT))?;
    for function in [kept, original, module.add_override(derived, &replaced)?] {
        return_unit(module.define(function)?)?;
    }
    let text = ossa::text::to_string(&crate::read_back(&module.finish()?));
    let vtable = "sil_vtable Derived {
  #Base.kept: (Base) -> () -> () : @Base$kept [inherited]
  #Base.replaced: (Base) -> (inout Builtin.Int64) -> () : @Derived$replaced [override]
  #Derived.deinit!deallocator: @$s4main7DerivedCfD
}";
    assert!(text.contains(vtable), "{text}");
    assert!(text.contains("override func replaced(_: inout Builtin.Int64) -> ()"), "{text}");
    Ok(())
}

#[test]
fn a_global_that_is_defined_elsewhere_says_so() -> Result {
    let mut m = ModuleBuilder::new();
    m.declare_global_as("errno", ossa::ir::Linkage::PublicExternal, Type::INT32)?;
    assert!(ossa::text::to_string(&m.finish()?).contains("sil_global public_external @errno"));
    Ok(())
}
