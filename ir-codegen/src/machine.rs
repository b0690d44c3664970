//! Turns the translated routines into machine code, in parallel, and defines them in a module.

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, ir};
use cranelift_module::{
    DataDescription, FuncId, Linkage, Module, ModuleError, ModuleReloc, ModuleRelocTarget,
};
use hashbrown::HashMap;
use rayon::prelude::*;

use crate::emit::{ROUTINES, name_data};
use crate::error::Error;
use crate::program::{Program, RoutineId};
use crate::routine::{Datum, Routine};
use crate::tune;

const FUNCTION_ALIGNMENT: u64 = 32;

/// A routine that is called from outside.
pub struct Export<'a> {
    pub routine: RoutineId,
    /// Its name for the linker.
    pub name: Option<&'a str>,
}

struct Code {
    bytes: Vec<u8>,
    relocations: Vec<ModuleReloc>,
}

impl From<ModuleError> for Error {
    fn from(error: ModuleError) -> Self {
        Self::System(error.to_string())
    }
}

/// The code generator for this machine.
pub fn isa(is_relocatable: bool) -> Result<OwnedTargetIsa, Error> {
    let system = |why: &dyn std::fmt::Display| {
        Error::System(format!("cannot generate code for this machine: {why}"))
    };
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", "speed"),
        ("is_pic", if is_relocatable { "true" } else { "false" }),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        // Tail calls need them.
        ("preserve_frame_pointers", "true"),
        ("unwind_info", "false"),
        // A large frame must not step over the guard page.
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ] {
        flags.set(name, value).map_err(|error| system(&error))?;
    }
    let isa = cranelift_native::builder().map_err(|why| system(&why))?;
    let isa = isa.finish(settings::Flags::new(flags)).map_err(|error| system(&error))?;
    if isa.pointer_bits() != 64 || isa.endianness() != ir::Endianness::Little {
        return Err(system(&"it is not a little-endian one of 64 bits"));
    }
    Ok(isa)
}

/// Defines what `exports` reach in `module`, and gives their ids there.
pub fn define(
    mut program: Program<'_>,
    exports: &[Export<'_>],
    module: &mut dyn Module,
) -> Result<Vec<FuncId>, Error> {
    let roots: Vec<RoutineId> = exports.iter().map(|export| export.routine).collect();
    let bodies = tune::optimize(&mut program, &roots)?;
    let (mut functions, mut labelled) = (HashMap::new(), Vec::new());
    for (id, body) in bodies {
        let label = program.label(&program.routines[id.0].routine).replace('\0', "");
        let (name, linkage) = match exports.iter().find(|export| export.routine == id) {
            Some(Export { name: Some(name), .. }) => ((*name).to_owned(), Linkage::Export),
            _ => (format!("{label}.{}", id.0), Linkage::Local),
        };
        functions.insert(id, module.declare_function(&name, linkage, &body.signature)?);
        labelled.push((id, label, body));
    }
    let isa = module.isa();
    let compiled: Vec<_> = labelled
        .into_par_iter()
        .map_init(Context::new, |context, (id, label, body)| {
            let code = compile(context, body, functions[&id], isa);
            code.map(|code| (id, code))
                .map_err(|why| Error::Internal(format!("Cranelift has failed on @{label}: {why}")))
        })
        .collect::<Result<_, _>>()?;

    let mut data = HashMap::new();
    for (id, mut code) in compiled {
        for relocation in &mut code.relocations {
            let ModuleRelocTarget::User { namespace, index } = relocation.name else { continue };
            let index = index as usize;
            relocation.name = match namespace {
                ROUTINES if let Some(&known) = functions.get(&RoutineId(index)) => known.into(),
                ROUTINES => import(&program, RoutineId(index), module)?.into(),
                _ if let Some(&known) = data.get(&index) => ModuleRelocTarget::from(known),
                _ => (*data.entry(index).or_insert(define_datum(&program.data[index], module)?))
                    .into(),
            };
        }
        module.define_function_bytes(
            functions[&id],
            FUNCTION_ALIGNMENT,
            &code.bytes,
            &code.relocations,
        )?;
    }
    Ok(roots.iter().map(|root| functions[root]).collect())
}

fn compile(
    context: &mut Context,
    body: ir::Function,
    id: FuncId,
    isa: &dyn TargetIsa,
) -> Result<Code, String> {
    context.clear();
    context.func = body;
    name_data(&mut context.func);
    context
        .compile(isa, &mut ControlPlane::default())
        .map_err(|error| format!("{:?}", error.inner))?;
    let buffer = &context.compiled_code().ok_or("there is no code")?.buffer;
    let relocate = |relocation| ModuleReloc::from_mach_reloc(relocation, &context.func, id);
    Ok(Code {
        bytes: buffer.data().to_vec(),
        relocations: buffer.relocs().iter().map(relocate).collect(),
    })
}

fn import(program: &Program<'_>, id: RoutineId, module: &mut dyn Module) -> Result<FuncId, Error> {
    let Routine::Import(name, _) = &program.routines[id.0].routine else {
        return Err(Error::Internal("a routine is called and has no code".to_owned()));
    };
    // Each call has its own signature, and the program may declare one that the runtime calls too.
    let signature = module.make_signature();
    Ok(module.declare_function(name, Linkage::Import, &signature)?)
}

fn define_datum(
    (datum, size): &(Datum, u32),
    module: &mut dyn Module,
) -> Result<cranelift_module::DataId, Error> {
    let mut description = DataDescription::new();
    match datum {
        Datum::Text(bytes) => description.define([&bytes[..], &[0]].concat().into()),
        _ => {
            description.define_zeroinit((*size).max(8) as usize);
            description.set_align(16);
        }
    }
    let id = module.declare_anonymous_data(!matches!(datum, Datum::Text(_)), false)?;
    module.define_data(id, &description)?;
    Ok(id)
}
