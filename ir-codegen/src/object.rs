//! Compiles a module to an object file, and links that into a program.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use cranelift_object::{ObjectBuilder, ObjectModule};
use ir_core::{Diagnostic, Module};

use crate::error::Error;
use crate::machine::{self, Export};
use crate::options::Options;
use crate::program::{Host, Program};
use crate::routine::Routine;

/// What an object file offers.
#[derive(Clone, Debug)]
pub struct ObjectOptions {
    /// The function that its `main` runs, if it is to have one. The result of any but `main` is
    /// printed if it is an integer.
    pub entry: Option<String>,
    /// Functions that C can call under their own names.
    pub exports: Vec<String>,
    /// How to compile.
    pub code: Options,
}

impl Default for ObjectOptions {
    fn default() -> Self {
        Self { entry: Some("main".to_owned()), exports: Vec::new(), code: Options::default() }
    }
}

/// An object file for this machine.
pub struct Object {
    /// Its contents.
    pub bytes: Vec<u8>,
    /// Where the program traps because the back end could not compile something.
    pub warnings: Vec<Diagnostic>,
}

impl Object {
    /// Compiles `module`, taken as a whole program.
    ///
    /// A function without a body whose name is not Swift's is left for the linker to find.
    pub fn compile(module: &Module, options: &ObjectOptions) -> Result<Self, Error> {
        let isa = machine::isa(true)?;
        let mut program = Program::new(module, &options.code, Host::Process, isa.frontend_config());
        let mut exports = Vec::new();
        if let Some(entry) = &options.entry {
            let routine = program.root(entry, |_, function| Ok(Routine::Main(function)))?;
            exports.push(Export { routine, name: Some("main") });
        }
        for name in &options.exports {
            let routine = program.root(name, |program, function| {
                program.request(Routine::Instance(function, Vec::new())).map(Routine::FromC)
            })?;
            exports.push(Export { routine, name: Some(name) });
        }
        let warnings =
            program.finish(&exports.iter().map(|export| export.routine).collect::<Vec<_>>())?;
        let names = cranelift_module::default_libcall_names();
        let mut object = ObjectModule::new(ObjectBuilder::new(isa, "ossa", names)?);
        machine::define(program, &exports, &mut object)?;
        let bytes = object.finish().emit().map_err(|error| Error::Internal(error.to_string()))?;
        Ok(Self { bytes, warnings })
    }

    /// Links the program `output` with the system's `cc`, or with the compiler that `CC` names.
    /// `arguments` go to it too: more object files, libraries or flags.
    pub fn link(&self, output: &Path, arguments: &[OsString]) -> Result<(), Error> {
        let write = || {
            let mut file = tempfile::Builder::new().prefix("ossa").suffix(".o").tempfile()?;
            file.write_all(&self.bytes).map(|()| file)
        };
        let file = write()
            .map_err(|error| Error::System(format!("cannot write the object file: {error}")))?;
        let linker =
            std::env::var_os("CC").filter(|name| !name.is_empty()).unwrap_or_else(|| "cc".into());
        let mut command = Command::new(&linker);
        command.arg(file.path()).args(arguments).args(["-pthread", "-lm", "-o"]).arg(output);
        let linker = linker.display();
        let ran = command
            .output()
            .map_err(|error| Error::System(format!("cannot run the linker `{linker}`: {error}")))?;
        if ran.status.success() {
            return Ok(());
        }
        let complaint = String::from_utf8_lossy(&ran.stderr);
        Err(Error::System(format!("the linker `{linker}` has failed:\n{}", complaint.trim_end())))
    }
}
