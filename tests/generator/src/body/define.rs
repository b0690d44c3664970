//! Whole functions: how each kind begins and ends.

use ir_core::types::Convention;
use ir_core::{Editor, Flag, FunctionId, GlobalId, SilType, Type, ValueId, ValueList};

use super::calls::{MAX_COST, MAX_RECURSION};
use super::control::Exits;
use super::digest::DYNAMIC_COST;
use super::integers::{apply, builtin};
use super::{Body, Dispatch};
use crate::declare::Pending;
use crate::world::{Field, Form, Global, INT, Interface, Ty};

/// An odd number whose products spread their factor over the top bits.
const SCRAMBLER: i64 = 0x2545_F491_4F6C_DD1D;

/// Prints two characters, which hold the top twelve bits of a hash of `integer`.
pub fn define_print(editor: &mut Editor<'_>, putchar: FunctionId, integer: ValueId) {
    let cursor = &mut editor.at_end(editor.entry());
    let mut with = |operation: &str, left, right: i64| {
        let right = cursor.integer_literal(SilType::object(Type::INT64), right);
        builtin(cursor, &format!("{operation}_Int64"), &[left, right], Type::INT64)
    };
    let hash = with("mul", integer, SCRAMBLER);
    let characters = [58, 52].map(|shift| {
        let bits = with("lshr", hash, shift);
        let bits = with("and", bits, 63);
        with("add", bits, b'0'.into())
    });
    let putchar = cursor.reference_to(putchar);
    for character in characters {
        let character = builtin(cursor, "trunc_Int64_Int32", &[character], Type::INT32);
        apply(cursor, putchar, &[character]);
    }
    let nothing = cursor.tuple(ValueList::new(), None);
    cursor.r#return(nothing);
}

impl Body<'_, '_> {
    pub(super) fn return_nothing(&mut self) {
        let nothing = self.emit().tuple(ValueList::new(), None);
        self.emit().r#return(nothing);
    }

    /// Ends the last path through the function, and the blocks in which all paths end.
    fn finish(&mut self) {
        let has_returned = self.exits.is_some_and(|exits| exits.returns.is_some());
        self.leave_returning();
        let Exits { returns, throws, .. } = self.exits.unwrap_or_default();
        let returns = returns.expect("a path has just branched there");
        let result = if has_returned {
            self.enter(returns);
            self.editor.args(returns).first().copied()
        } else {
            // One path needs no block of its own to return in.
            let branch = self.editor.terminator(self.block).expect("the path has just ended");
            let result = self.editor.operand_values(branch).next();
            self.editor.erase(branch);
            self.editor.erase_blocks(&[returns]);
            result
        };
        match result {
            Some(result) => _ = self.emit().r#return(result),
            None => self.return_nothing(),
        }
        if let Some(throws) = throws {
            self.enter(throws);
            let error = self.editor.args(throws)[0];
            self.emit().throw(error);
        }
    }

    /// Writes a function that others call by name, and gives the cost of a call.
    pub fn define_function(
        mut self,
        id: FunctionId,
        interface: &Interface,
        dispatch: Dispatch,
        mut params: &[ValueId],
    ) -> u32 {
        (self.interface, self.dispatch) = (interface.clone(), dispatch);
        let is_indirect = matches!(interface.result, Some((Convention::Out, _)));
        let out = is_indirect.then(|| params.split_off_first().copied()).flatten();
        for (&value, &(convention, ty)) in params.iter().zip(&interface.params) {
            self.receive(value, convention, ty);
            self.specimen = self.specimen.or((ty == self.world.parameter()).then_some(value));
        }
        self.scope.callbacks.extend(&params[interface.params.len()..]);
        // Small functions are the ones that get inlined.
        self.budget = self.rng.u32(..=self.budget);
        self.exits = interface.yields.is_none().then_some(Exits { out, ..Exits::default() });
        if interface.recurses {
            self.frequency = MAX_RECURSION + 1;
            self.statements();
            self.recurse(id, params[0]);
        }
        if interface.throws {
            let condition = self.condition();
            self.throw_if(condition);
        }
        self.at_most(self.budget);
        if let Some(&callback) = self.scope.callbacks.first() {
            self.call_and_observe(callback);
        }
        if let Some(specimen) = self.specimen {
            let digest = self.digest_memory(specimen, self.world.parameter());
            self.observe(digest);
        }
        match interface.yields {
            Some(yielded) => self.yield_and_finish(yielded),
            None => self.finish(),
        }
        self.cost
    }

    /// Writes the function that `main` calls. It calls most of those that nothing else does.
    pub fn define_entry(mut self) {
        let world = self.world;
        self.dispatch = Dispatch::Dynamic;
        self.budget *= 2;
        self.at_most(world.size / 2);
        for callee in world.functions.iter().rev() {
            if !callee.is_called.get() && !self.one_in(8) {
                self.call(callee);
            }
        }
        self.at_most(self.budget);
        self.finish();
    }

    /// Writes a deinitializer, a method, a witness or the body of a closure.
    pub fn define_pending(mut self, pending: &Pending, params: &[ValueId]) {
        match *pending {
            Pending::Deinit(ty, subclass) => return self.define_deinit(params[0], ty, subclass),
            Pending::LoudDeinit => return self.define_loud_deinit(params[0]),
            Pending::Method(ty) => _ = self.offer(params[1], ty),
            Pending::Override(ty) => {
                let base = self.world.object(ty);
                let object = self.emit().upcast(params[1], base);
                self.offer(object, ty);
            }
            Pending::Witness(ty) => self.receive(params[1], Convention::InGuaranteed, ty),
            Pending::Closure(ref captures) => {
                for (&value, &capture) in params[1..].iter().zip(captures) {
                    self.receive_capture(value, capture);
                }
            }
        }
        self.offer(params[0], INT);
        // With most of its allowance spent, it calls only what is cheap.
        self.cost = MAX_COST - DYNAMIC_COST;
        if self.rng.bool() {
            self.budget = self.budget.min(2);
            self.at_most(1);
        }
        let digest = self.some_digest();
        let result = self.binary("add", digest, params[0]);
        self.clean_up_to(0);
        self.emit().r#return(result);
    }

    fn define_deinit(&mut self, object: ValueId, ty: Ty, subclass: Option<usize>) {
        let world = self.world;
        let Form::Class(class) = &world[ty].form else { unreachable!("only classes have one") };
        self.scoped(|body| {
            let mut borrow = body.begin_borrow(object, &[]);
            if let Some(subclass) = subclass {
                body.destroy_fields(borrow, &class.subclasses[subclass].fields);
                borrow = body.emit().upcast(borrow, world.object(ty));
            }
            let id = body.emit().ref_element_addr(borrow, class.fields[0].member);
            let tally = body.emit().address_of(world.tally);
            let [id, sum] = [id, tally].map(|address| body.load(address, INT, Flag::Copy));
            // Objects whose id is zero count too.
            let id = body.with_literal("or", id, 1);
            let sum = body.binary("add", sum, id);
            body.store(sum, tally, INT, Flag::Assign);
            body.destroy_fields(borrow, &class.fields);
        });
        self.emit().dealloc_ref(object);
        self.return_nothing();
    }

    fn destroy_fields(&mut self, object: ValueId, fields: &[Field]) {
        let world = self.world;
        for field in fields.iter().filter(|field| !world[field.ty].trivial) {
            let address = self.emit().ref_element_addr(object, field.member);
            self.emit().destroy_addr(address);
        }
    }

    fn define_loud_deinit(&mut self, object: ValueId) {
        self.scoped(|body| {
            let (borrow, field) = (body.begin_borrow(object, &[]), body.world.loud.field);
            let field = body.emit().ref_element_addr(borrow, field);
            let id = body.load(field, INT, Flag::Copy);
            let id = body.with_literal("xor", id, SCRAMBLER);
            body.print(id);
        });
        self.emit().dealloc_ref(object);
        self.return_nothing();
    }

    /// Writes the initializer of a lazy global: a constant, or something with any effect.
    pub fn define_once(mut self, global: GlobalId, ty: Ty) {
        let is_constant = self.world[ty].trivial && self.rng.bool();
        if !is_constant && !self.one_in(3) {
            self.budget = self.budget.min(2);
            self.statements();
        }
        let name = self.editor.module().global(global).name;
        self.emit().alloc_global(name);
        let address = self.emit().address_of(global);
        let value = if is_constant { self.constant(ty) } else { self.owned(ty) };
        self.store(value, address, ty, Flag::Init);
        self.clean_up_to(0);
        self.return_nothing();
    }

    pub fn define_addressor(mut self, token: GlobalId, global: GlobalId, once: FunctionId) {
        let (raw, global) =
            (SilType::object(Type::RAW_POINTER), self.editor.module().global(global));
        let cursor = &mut self.emit();
        let token = cursor.address_of(token);
        let args = [cursor.address_to_pointer(token, raw), cursor.reference_to(once)];
        let done = builtin(cursor, "once", &args, Type::TOKEN);
        let address = cursor.global_addr(done, global.name, global.ty.ty.to_address());
        let pointer = cursor.address_to_pointer(address, raw);
        cursor.r#return(pointer);
    }

    /// Adds to `main` one run of the program, and a line with its output and its globals.
    pub fn launch(mut self, entry: FunctionId) {
        let eager = self.world.globals.iter().filter_map(|global| match *global {
            Global::Eager(global) => Some(global),
            Global::Lazy { .. } => None,
        });
        let globals: Vec<GlobalId> = eager.chain([self.world.tally]).collect();
        for &global in &globals {
            let name = self.editor.module().global(global).name;
            self.emit().alloc_global(name);
            let (address, value) = (self.emit().address_of(global), self.any_literal());
            self.store(value, address, INT, Flag::Init);
        }
        let entry = self.emit().reference_to(entry);
        apply(&mut self.emit(), entry, &[]);
        for global in globals {
            let address = self.emit().address_of(global);
            let value = self.load(address, INT, Flag::Copy);
            self.print(value);
        }
        let (putchar, newline) = (self.world.support.putchar, self.literal_of(Type::INT32, 10));
        let putchar = self.emit().reference_to(putchar);
        apply(&mut self.emit(), putchar, &[newline]);
    }
}
