//! Builds a module from nothing: its types, tables, globals and functions.
//!
//! What is built prints as SIL that reads back, here and in Swift's own tools.
//!
//! ```
//! use ir_core::build::{ModuleBuilder, Mutability, Signature};
//! use ir_core::types::Convention;
//! use ir_core::{Linkage, Type};
//!
//! # fn main() -> Result<(), ir_core::build::BuildError> {
//! let mut builder = ModuleBuilder::new(Default::default());
//! let point = builder.declare_struct("Point")?;
//! let x = builder.add_field(point, "x", Type::INT64, Mutability::Var)?;
//! let signature = Signature::thin()
//!     .param(Convention::Unowned, point)
//!     .result(Convention::Unowned, Type::INT64);
//! let get_x = builder.declare_function("get_x", Linkage::Public, &[], signature)?;
//! builder.define(get_x, |editor, params| {
//!     let mut cursor = editor.at_end(editor.entry());
//!     let value = cursor.struct_extract(params[0], x);
//!     cursor.r#return(value);
//! })?;
//! assert_eq!(builder.finish().bodies().count(), 1);
//! # Ok(()) }
//! ```

mod dispatch;
mod nominal;
mod signature;
mod swift;

pub use dispatch::Dispatched;
use hashbrown::HashMap;
pub use nominal::Mutability;
pub use signature::Signature;

use self::dispatch::Dispatch;
use crate::types::{Convention, Parameter};
use crate::{
    Attribute, Cursor, DeclId, Dialect, Editor, Function, FunctionFlag, FunctionHeader, FunctionId,
    Global, GlobalId, Implementation, Item, Linkage, Module, Ownership, SilType, Stage, Type,
    ValueId, Written,
};

/// The name of the module that is built, which Swift's tools must be given as well.
pub const MODULE_NAME: &str = "main";

/// A call that the builder refuses. The module is as it was before the call.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BuildError {
    /// The name is taken in its scope.
    #[error("`{0}` is declared already")]
    Duplicate(String),
    /// The name cannot be written in SIL.
    #[error("`{0}` is not a valid name")]
    InvalidName(String),
    /// A type is not of the kind that the call needs, or belongs to a library.
    #[error("`{ty}` is not {expected} that this builder has declared")]
    WrongKind {
        /// The type that was given.
        ty: String,
        /// What it should have been, with its article.
        expected: &'static str,
    },
    /// The function has a body already.
    #[error("`@{0}` is defined already")]
    Defined(String),
    /// A method is overridden or witnessed by a type that has nothing to do with it.
    #[error("`{ty}` does not inherit `{method}`")]
    NotInherited {
        /// The type that was to implement the method.
        ty: String,
        /// The name of the method.
        method: String,
    },
}

type Result<T> = std::result::Result<T, BuildError>;

/// A canonical module with ownership, under construction.
pub struct ModuleBuilder {
    module: Module,
    /// The types that are declared here, in order.
    declared: Vec<Type>,
    dispatch: HashMap<DeclId, Dispatch>,
}

impl ModuleBuilder {
    /// An empty module, to be printed in `dialect`. Of the library it knows only `Optional`.
    pub fn new(dialect: Dialect) -> Self {
        let mut module = Module::default();
        module.dialect = dialect;
        module.set_stage(Stage::Canonical);
        nominal::declare_optional(&mut module);
        Self { module, declared: Vec::new(), dispatch: HashMap::new() }
    }

    /// The module so far, without its tables and the text of its declarations.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Declares a global variable that starts out uninitialized.
    pub fn declare_global(&mut self, name: &str, linkage: Linkage, ty: Type) -> Result<GlobalId> {
        check_symbol(name)?;
        let global = Global {
            name: self.module.cx.name(name),
            linkage: written_linkage(linkage),
            attributes: Vec::new(),
            ty: ty.into(),
            initializer: None,
        };
        self.module.add_global(global).map_err(|_| BuildError::Duplicate(format!("@{name}")))
    }

    /// Declares a function. It is external unless [`Self::define`] gives it a body.
    pub fn declare_function(
        &mut self,
        name: &str,
        linkage: Linkage,
        flags: &[FunctionFlag],
        signature: Signature,
    ) -> Result<FunctionId> {
        check_symbol(name)?;
        let (cx, types) = (&self.module.cx, self.module.types());
        let ty = signature.to_type(cx);
        // The body speaks of the generic parameters by the names that the signature gives them.
        let spelling = Some(cx.name(&types.display(ty)));
        let mut header = FunctionHeader {
            name: cx.name(name),
            linkage: written_linkage(linkage),
            attributes: flags.iter().copied().map(Attribute::Flag).collect(),
            ty: Written { ty: SilType::object(ty), spelling },
            env: Default::default(),
            effects: Vec::new(),
            implementation: Implementation::External,
            offset: None,
        };
        header.resolve(types);
        self.module.add_function(header).map_err(|_| BuildError::Duplicate(format!("@{name}")))
    }

    /// Gives a function its body. `emit` gets an editor whose entry block is empty, and that
    /// block's arguments: the addresses of the indirect results, and then the parameters.
    pub fn define<T>(
        &mut self,
        id: FunctionId,
        emit: impl FnOnce(&mut Editor<'_>, &[ValueId]) -> T,
    ) -> Result<T> {
        let header = self.module.header(id);
        if header.implementation != Implementation::External {
            return Err(BuildError::Defined(self.module.cx[header.name].to_owned()));
        }
        let ty = header.ty.ty.ty();
        let mut body = Function::new(header.name, ty, header.env, true);
        let mut editor = Editor::new(&self.module, &mut body);
        let entry = editor.add_block();
        let signature = editor.types().own_signature(ty).expect("a signature is a function type");
        let params: Vec<ValueId> = (signature.indirect_results().chain(&signature.params))
            .map(|param| {
                let (ty, ownership) = as_argument(&editor, param);
                editor.add_argument(entry, ty, ownership)
            })
            .collect();
        let answer = emit(&mut editor, &params);
        editor.finish();
        self.module.set_body(id, body);
        Ok(answer)
    }

    /// The module, with its declarations and tables.
    pub fn finish(mut self) -> Module {
        for item in self.tables() {
            self.module.add_item(item);
        }
        let text = self.swift_text();
        self.module.add_item(Item::Swift(text));
        self.module.put_declarations_first();
        self.module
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

/// The type and ownership with which the body of a function sees `param`.
fn as_argument(editor: &Editor<'_>, param: &Parameter) -> (SilType, Ownership) {
    if param.convention.is_indirect() {
        return (SilType::address(param.ty), Ownership::None);
    }
    let ownership = match param.convention {
        _ if editor.types().is_trivial(param.ty) => Ownership::None,
        Convention::Owned => Ownership::Owned,
        Convention::Guaranteed => Ownership::Guaranteed,
        _ => Ownership::Unowned,
    };
    (SilType::object(param.ty), ownership)
}

/// Swift leaves out the linkage that a definition or a declaration has by default.
fn written_linkage(linkage: Linkage) -> Option<Linkage> {
    Some(linkage).filter(|linkage| !matches!(linkage, Linkage::Public | Linkage::PublicExternal))
}

fn check_symbol(name: &str) -> Result<()> {
    check_name(name, |c| c.is_ascii_alphanumeric() || matches!(c, '_' | '$'))
}

fn check_identifier(name: &str) -> Result<()> {
    check_name(name, |c| c.is_ascii_alphanumeric() || c == '_')
}

fn check_name(name: &str, allowed: impl Fn(char) -> bool) -> Result<()> {
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit());
    if starts_well && name.chars().all(allowed) {
        Ok(())
    } else {
        Err(BuildError::InvalidName(name.to_owned()))
    }
}
