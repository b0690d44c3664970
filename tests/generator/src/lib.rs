//! Makes valid, terminating OSSA programs from a seed.
//!
//! A program calls nothing but `putchar`, and what it prints does not depend on anything that an
//! optimizer may change:
//!
//! - The deinitializer of most classes only adds to a sum, which is printed at the very end.
//! - One class prints as it dies. Its objects live in lexical lifetimes that outlast every copy,
//!   and that end right after a deinit barrier.
//! - A type holds only types that were made before it, so there are no cycles.
//! - A function calls only those that were made before it, and every loop counts its turns.

mod body;
mod declare;
mod functional;
mod functions;
mod world;

use std::collections::BTreeSet;

use fastrand::Rng;
use ir_core::build::{BuildError, ModuleBuilder, Signature};
use ir_core::types::{Convention, Representation};
use ir_core::{Dialect, Linkage, Module, Opcode, Release, SilType, Type};

use self::body::Body;

type Result<T> = std::result::Result<T, BuildError>;

/// What kind of program to make.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// About how many statements a function has.
    pub size: u32,
    /// Whether some programs end in a trap.
    pub traps: bool,
    /// Whether what a program prints may depend on when an object dies.
    pub observes_lifetimes: bool,
    /// Whose SIL to write. Swift 6.1 leaves out operand types and has `borrowed … from`.
    pub release: Release,
}

impl Default for Options {
    fn default() -> Self {
        Self { size: 8, traps: false, observes_lifetimes: true, release: Release::Swift6_0 }
    }
}

impl Options {
    fn dialect(self) -> Dialect {
        let operand_types = self.release < Release::Swift6_1;
        Dialect { release: self.release, operand_types, long_init: false }
    }
}

/// The module of a program of another kind, which does nothing but work on immutable data.
pub fn functional_program(seed: u64, options: Options) -> Module {
    functional::program(seed, options.size, options.dialect())
}

/// The module of one program.
pub fn program(seed: u64, options: Options) -> Module {
    programs([seed], options)
}

/// One module whose `main` runs a program for each seed. Each prints one line.
pub fn programs(seeds: impl IntoIterator<Item = u64>, options: Options) -> Module {
    build(seeds, options).expect("the generator uses the builder rightly")
}

fn build(seeds: impl IntoIterator<Item = u64>, options: Options) -> Result<Module> {
    let mut builder = ModuleBuilder::with_dialect(options.dialect());
    let support = functions::support(&mut builder)?;
    let mut programs = Vec::new();
    for (index, seed) in seeds.into_iter().enumerate() {
        let mut rng = Rng::with_seed(seed);
        let suffix = if index == 0 { String::new() } else { format!("_{index}") };
        let (mut world, pending) =
            declare::world(&mut builder, &mut rng, suffix, support, options)?;
        let entry = functions::define_all(&mut builder, &mut rng, &mut world, pending)?;
        programs.push((world, entry, rng));
    }
    let signature =
        Signature::new().representation(Representation::C).result(Convention::Unowned, Type::INT32);
    let main = builder.declare_function_as("main", Linkage::Public, &[], signature)?;
    builder.define_with_editor(main, |editor, _| {
        for (world, entry, rng) in &mut programs {
            Body::new(editor, world, rng).launch(*entry);
        }
        let mut cursor = editor.at_end(editor.entry());
        let status = cursor.integer_literal(SilType::object(Type::INT32), 0);
        cursor.r#return(status);
    })?;
    builder.finish()
}

/// The kinds of instruction that occur in `module`.
pub fn coverage(module: &Module) -> BTreeSet<Opcode> {
    let bodies = module.bodies().map(|(_, view)| view.function);
    bodies.flat_map(|body| body.all_insts().map(|inst| body.opcode(inst))).collect()
}
