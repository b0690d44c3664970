//! Builds a module from nothing: its types, globals and functions.
//!
//! A front end emits plain SSA, and never says when to copy or destroy a value: `infer-ownership`
//! works that out. What is built prints as SIL that reads back.
//!
//! ```
//! use ir_core::Type;
//! use ir_core::build::{ModuleBuilder, Op, Signature};
//!
//! # fn main() -> Result<(), ir_core::build::BuildError> {
//! let mut module = ModuleBuilder::new();
//! let point = module.declare_class("Point")?;
//! let x = module.add_field(point, "x", Type::INT64)?;
//!
//! let signature = Signature::new().borrows(point).returns(Type::INT64);
//! let twice_x = module.declare_function("twice_x", signature)?;
//! let mut f = module.define(twice_x)?;
//! let value = f.get_field(f.param(0)?, x)?;
//! let sum = f.binary(Op::Add, value, value)?;
//! f.ret(sum)?;
//! f.finish()?;
//!
//! assert!(module.finish()?.function_named("twice_x").is_some());
//! # Ok(()) }
//! ```

mod deinit;
mod dispatch;
mod error;
mod function;
mod layout;
mod names;
mod nominal;
mod signature;
mod swift;

use std::panic::Location;

pub use dispatch::Dispatched;
pub use error::{BuildError, Misuse};
pub use function::{Arm, Block, Callee, FunctionBuilder, Op, Switch, Value, Variable};
use hashbrown::HashMap;
pub use signature::Signature;

use self::dispatch::Dispatch;
use self::error::{Caller, Result};
use self::layout::Layouts;
use self::names::{NameSupply, check_symbol};
use self::nominal::Stored;
use crate::types::{Convention, Parameter, Representation};
use crate::{
    Attribute, BuiltinName, Cursor, DeclId, Dialect, Editor, Function, FunctionFlag,
    FunctionHeader, FunctionId, Global, GlobalId, Id, IdMap, Implementation, Item, Linkage, Member,
    Module, Ownership, SilType, Stage, Type, ValueId, Written,
};

/// The name of the module that is built, which Swift's tools must be given as well.
pub const MODULE_NAME: &str = "main";

/// How far a function has come, with the call that has brought it there.
#[derive(Clone, Copy, Default)]
enum Progress {
    Declared(Caller),
    Begun(Caller),
    /// It has its body, or needs none.
    #[default]
    Done,
}

/// How much room a function takes.
#[derive(Clone, Copy, Default)]
struct Size {
    insts: usize,
    blocks: usize,
}

/// A canonical module with ownership, under construction.
///
/// Declare types and functions in any order, as long as a type has all its members before code uses
/// it. Then [`define`](Self::define) each function.
pub struct ModuleBuilder {
    module: Module,
    /// The types that are declared here, in order.
    declared: Vec<Type>,
    dispatch: HashMap<DeclId, Dispatch>,
    stored: HashMap<Member, Stored>,
    layouts: Layouts,
    progress: IdMap<FunctionId, Progress>,
    names: NameSupply,
    /// That of the latest function, as a guess for the next.
    latest_size: Size,
    /// The builtin of each operation, by the type of its operands.
    builtins: IdMap<Type, Vec<Option<BuiltinName>>>,
}

impl Default for ModuleBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl ModuleBuilder {
    /// An empty module. Of Swift's library it knows only `Optional`.
    pub fn new() -> Self {
        Self::with_dialect(Dialect::default())
    }

    /// An empty module, to be printed in `dialect`.
    pub fn with_dialect(dialect: Dialect) -> Self {
        let mut module = Module::default();
        module.dialect = dialect;
        module.whole_module = true;
        module.set_stage(Stage::Canonical);
        nominal::declare_optional(&mut module);
        let (declared, dispatch, stored, layouts, progress, names, builtins) = Default::default();
        Self {
            module,
            declared,
            dispatch,
            stored,
            layouts,
            progress,
            names,
            latest_size: Size::default(),
            builtins,
        }
    }

    /// The module so far, without its tables and the text of its declarations.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// `ty` as SIL spells it.
    pub fn type_name(&self, ty: Type) -> String {
        self.module.types().display(if self.knows(ty) { ty } else { Type::UNKNOWN })
    }

    fn knows(&self, ty: Type) -> bool {
        ty != Type::UNKNOWN
            && (self.layouts.is_trivial(ty) || ty.index() < self.module.cx.type_count())
    }

    #[track_caller]
    fn check_type(&self, ty: Type) -> Result<Type> {
        if self.knows(ty) { Ok(ty) } else { Misuse::OtherModule("type").here() }
    }

    #[track_caller]
    fn wrong_kind<T>(&self, expected: &'static str, found: Type) -> Result<T> {
        Misuse::WrongKind { expected, found: self.type_name(found) }.here()
    }

    #[track_caller]
    fn header(&self, id: FunctionId) -> Result<&FunctionHeader> {
        match id.index() < self.module.function_capacity() {
            true => Ok(self.module.header(id)),
            false => Misuse::OtherModule("function").here(),
        }
    }

    /// Declares a global variable. It holds nothing until a function initializes it.
    #[track_caller]
    pub fn declare_global(&mut self, name: &str, ty: Type) -> Result<GlobalId> {
        self.declare_global_as(name, Linkage::Hidden, ty)
    }

    /// Declares a global variable of an integer type, which starts out as `value`.
    #[track_caller]
    pub fn declare_int_global(&mut self, name: &str, ty: Type, value: i64) -> Result<GlobalId> {
        let value = self.literal(ty, value)?;
        let id = self.declare_global(name, ty)?;
        let name = self.module.global(id).name;
        let mut initializer = Function::new(name, Type::UNKNOWN, Default::default(), false);
        let mut editor = Editor::new(&self.module, &mut initializer);
        let block = editor.add_block();
        editor.at_end(block).integer_literal(SilType::object(ty), value);
        editor.finish();
        self.module.global_mut(id).initializer = Some(Box::new(initializer));
        Ok(id)
    }

    /// Like [`Self::declare_global`], with any linkage.
    #[track_caller]
    pub fn declare_global_as(
        &mut self,
        name: &str,
        linkage: Linkage,
        ty: Type,
    ) -> Result<GlobalId> {
        let global = Global {
            name: self.new_symbol(name)?,
            // No body tells a global that is defined here from one that is not.
            linkage: Some(linkage).filter(|&linkage| linkage != Linkage::Public),
            attributes: Vec::new(),
            ty: self.check_type(ty)?.into(),
            initializer: None,
        };
        Ok(self.module.add_global(global).expect("the name is new"))
    }

    #[track_caller]
    fn new_symbol(&self, text: &str) -> Result<crate::Name> {
        check_symbol(text)?;
        let name = self.module.cx.name(text);
        match self.module.find_function(name).is_some() || self.module.find_global(name).is_some() {
            true => Misuse::Duplicate(format!("@{text}")).here(),
            false => Ok(name),
        }
    }

    /// Declares a public function: one that keeps its name and signature, so that it can be run.
    #[track_caller]
    pub fn declare_function(&mut self, name: &str, signature: Signature) -> Result<FunctionId> {
        self.declare_function_as(name, Linkage::Public, &[], signature)
    }

    /// Declares a function that only this module calls. The optimizer may change or remove it.
    #[track_caller]
    pub fn declare_private(&mut self, name: &str, signature: Signature) -> Result<FunctionId> {
        self.declare_function_as(name, Linkage::Private, &[], signature)
    }

    /// Declares a function that is defined elsewhere: by the C library, or by the interpreter's host.
    #[track_caller]
    pub fn declare_external(&mut self, name: &str, signature: Signature) -> Result<FunctionId> {
        self.declare_function_as(name, Linkage::PublicExternal, &[], signature)
    }

    /// Declares `main`, where a program starts. It returns the exit status as a [`Type::INT32`].
    #[track_caller]
    pub fn declare_main(&mut self) -> Result<FunctionId> {
        let signature = Signature::new().representation(Representation::C).returns(Type::INT32);
        self.declare_function("main", signature)
    }

    /// Declares a function with any linkage and attributes.
    #[track_caller]
    pub fn declare_function_as(
        &mut self,
        name: &str,
        linkage: Linkage,
        flags: &[FunctionFlag],
        signature: Signature,
    ) -> Result<FunctionId> {
        let name = self.new_symbol(name)?;
        let ty = self.lowered(signature)?.to_type(&self.module.cx);
        let types = self.module.types();
        // The body speaks of the generic parameters by the names that the signature gives them.
        let spelling = Some(self.module.cx.name(&types.display(ty)));
        let mut header = FunctionHeader {
            name,
            linkage: written_linkage(linkage),
            attributes: flags.iter().copied().map(Attribute::Flag).collect(),
            ty: Written { ty: SilType::object(ty), spelling },
            env: Default::default(),
            effects: Vec::new(),
            implementation: Implementation::External,
            offset: None,
        };
        header.resolve(types);
        let id = self.module.add_function(header).expect("the name is new");
        if !linkage.keyword().ends_with("_external") {
            self.progress[id] = Progress::Declared(Location::caller());
        }
        Ok(id)
    }

    /// Begins the body of a function, in its entry block. [`FunctionBuilder::finish`] ends it.
    ///
    /// If the function builder is dropped before that, the function can be defined anew.
    #[track_caller]
    pub fn define(&mut self, id: FunctionId) -> Result<FunctionBuilder<'_>> {
        let (body, guess) = self.begin_body(id)?;
        Ok(FunctionBuilder::new(self, id, body, guess.blocks))
    }

    /// Gives a function a body that `emit` writes with the editor, which has every instruction of
    /// SIL and checks nothing. It gets the addresses of the indirect results, then the parameters.
    #[track_caller]
    pub fn define_with_editor<T>(
        &mut self,
        id: FunctionId,
        emit: impl FnOnce(&mut Editor<'_>, &[ValueId]) -> T,
    ) -> Result<T> {
        let (mut body, _) = self.begin_body(id)?;
        let params = body.args(body.entry()).to_vec();
        let answer = emit(&mut Editor::new(&self.module, &mut body), &params);
        self.end_body(id, body)?;
        Ok(answer)
    }

    /// A body that has only its entry block, with the parameters, and the size that it has room for.
    #[track_caller]
    fn begin_body(&mut self, id: FunctionId) -> Result<(Function, Size)> {
        let header = self.header(id)?;
        if matches!(self.progress[id], Progress::Done) {
            return Misuse::Defined(self.module.cx[header.name].to_owned()).here();
        }
        let ty = header.ty.ty.ty();
        let mut body = Function::new(header.name, ty, header.env, true);
        let guess = std::mem::take(&mut self.latest_size);
        body.make_room(guess.insts);
        let mut editor = Editor::new(&self.module, &mut body);
        let entry = editor.add_block();
        let signature = editor.types().own_signature(ty).expect("a signature is a function type");
        for param in signature.indirect_results().chain(&signature.params) {
            let ownership = received_ownership(&editor, param);
            editor.add_argument(entry, type_passed(param), ownership);
            self.layouts.fix(&self.module, param.ty);
        }
        self.progress[id] = Progress::Begun(Location::caller());
        Ok((body, guess))
    }

    #[track_caller]
    fn end_body(&mut self, id: FunctionId, mut body: Function) -> Result<()> {
        if matches!(std::mem::take(&mut self.progress[id]), Progress::Done) {
            return Misuse::Defined(self.module.cx[body.name()].to_owned()).here();
        }
        self.latest_size = Size { insts: body.inst_capacity(), blocks: body.block_capacity() };
        body.renumber();
        self.module.set_body(id, body);
        Ok(())
    }

    /// The module, with its declarations, tables and deinitializers.
    ///
    /// It is plain SSA, and does not verify until `infer-ownership` has run. The package `ossa` does
    /// all that in one call, `ossa::complete`.
    #[track_caller]
    pub fn finish(mut self) -> Result<Module> {
        for id in self.module.functions() {
            if let Progress::Declared(caller) | Progress::Begun(caller) = self.progress[id] {
                let name = &self.module.cx[self.module.header(id).name];
                return Misuse::Undefined(name.to_owned()).at(caller);
            }
        }
        self.define_deallocators()?;
        for item in self.tables() {
            self.module.add_item(item);
        }
        let text = self.swift_text();
        self.module.add_item(Item::Swift(text));
        self.module.put_declarations_first();
        Ok(self.module)
    }
}

impl Cursor<'_, '_> {
    /// Inserts the `function_ref` of a function of the module.
    pub fn reference_to(&mut self, function: FunctionId) -> ValueId {
        let header = self.editor().module().header(function);
        self.function_ref(header.name, header.ty.ty)
    }

    /// Inserts the `global_addr` of a global of the module.
    pub fn address_of(&mut self, global: GlobalId) -> ValueId {
        let global = self.editor().module().global(global);
        self.global_addr(None, global.name, global.ty.ty.to_address())
    }
}

/// The type of the value that stands for `param`.
fn type_passed(param: &Parameter) -> SilType {
    if param.convention.is_indirect() {
        SilType::address(param.ty)
    } else {
        SilType::object(param.ty)
    }
}

/// The ownership with which `param` is received.
fn received_ownership(editor: &Editor<'_>, param: &Parameter) -> Ownership {
    match param.convention {
        by if by.is_indirect() || editor.types().is_trivial(param.ty) => Ownership::None,
        Convention::Owned => Ownership::Owned,
        Convention::Guaranteed => Ownership::Guaranteed,
        _ => Ownership::Unowned,
    }
}

/// Swift leaves out the linkage that the definition or declaration of a function has by default.
fn written_linkage(linkage: Linkage) -> Option<Linkage> {
    Some(linkage).filter(|linkage| !matches!(linkage, Linkage::Public | Linkage::PublicExternal))
}
