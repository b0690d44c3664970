//! Parses the arguments, runs a command, and turns its outcome into an exit status.

mod address_space;
mod allocator;
mod analyze;
#[cfg(feature = "native")]
mod build;
mod check_each;
mod completions;
mod input;
mod load;
mod mapped;
mod opt;
mod output;
mod pages;
mod passes;
mod pipeline;
mod progress;
mod reduce;
mod run;
mod status;
mod threads;
mod trace;
mod verify;
mod view;

use clap::{CommandFactory, Parser, Subcommand};
use ossa::ir::Registry;

pub use self::allocator::Allocator;
use self::status::{Failure, Outcome, Status};
use self::trace::Trace;

const AFTER_HELP: &str = "\
Examples:
  ossa verify Module.sil
  ossa opt -O Module.sil -o Optimized.sil
  ossa analyze ownership Module.sil --format json
  ossa view Module.sil -o page.html

Exit status:
  0  done
  1  the input has faults
  2  the input or the call cannot be used
  3  a fault of ossa";

/// Reads, verifies, analyzes and optimizes Swift's ownership SSA (SIL).
#[derive(Parser)]
#[command(version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: input::Common,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Reports every fault of the given files
    Verify(verify::Verify),
    /// Verifies a module, runs passes over it, and prints it
    Opt(opt::Opt),
    /// Prints an analysis of a module
    Analyze(analyze::Analyze),
    /// Interprets a module, and checks every use of the heap
    Run(run::Run),
    /// Compiles a module to a native program
    #[cfg(feature = "native")]
    Build(build::Build),
    /// Draws control flow, lifetimes and findings as a web page, SVG or DOT
    View(view::View),
    /// Shrinks a module while a command keeps failing on it
    Reduce(reduce::Reduce),
    /// Lists the passes, checks and analyses
    Passes,
    /// Prints a script that lets a shell complete commands, options and names
    Completions(completions::Completions),
}

pub fn main() -> Status {
    let arguments = Arguments::parse();
    match arguments.common.color {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
    }
    allocator::keep_freed_memory();
    address_space::refuse_what_does_not_fit();
    let outcome = Trace::start(arguments.common.trace.as_deref()).map(|trace| {
        let status = execute(&arguments, &ossa::registry()).unwrap_or_else(Failure::report);
        let unwritten = trace.and_then(|trace| trace.finish().err());
        unwritten.map_or(status, |failure| status.max(failure.report()))
    });
    outcome.unwrap_or_else(Failure::report)
}

fn execute(Arguments { command, common }: &Arguments, registry: &Registry) -> Outcome {
    let run = || match command {
        Command::Verify(verify) => verify.run(common, registry),
        Command::Opt(opt) => opt.run(common, registry),
        Command::Analyze(analyze) => analyze.run(common, registry),
        Command::Run(run) => run.run(common, registry),
        #[cfg(feature = "native")]
        Command::Build(build) => build.run(common, registry),
        Command::Reduce(reduce) => reduce.run(common, registry),
        Command::View(view) => view.run(common, registry),
        Command::Passes => passes::run(registry),
        Command::Completions(completions) => completions.run(Arguments::command(), registry),
    };
    let files = match command {
        Command::Verify(verify) => &verify.files[..],
        Command::Opt(opt) => &opt.files,
        Command::Analyze(analyze) => &analyze.files,
        Command::Run(run) => std::slice::from_ref(&run.file),
        #[cfg(feature = "native")]
        Command::Build(build) => std::slice::from_ref(&build.file),
        Command::Reduce(reduce) => std::slice::from_ref(&reduce.file),
        Command::View(view) => std::slice::from_ref(&view.file),
        Command::Passes | Command::Completions(_) => &[],
    };
    let bytes = files.iter().map(|file| load::size_bound(file)).max().unwrap_or(0);
    let has_passes = matches!(command, Command::Opt(opt) if opt.pipeline.has_passes());
    pages::choose(bytes, has_passes);
    // The panic hook has said where by the time that a panic arrives here.
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        threads::pool(common.jobs, bytes, has_passes)?.install(run)
    }));
    outcome.unwrap_or_else(|_| {
        Err(Failure::message(Status::Internal, "this is a fault of ossa, not of the input"))
    })
}

#[cfg(test)]
mod tests {
    use ossa::ir::FunctionPass;

    use super::*;

    #[test]
    fn a_panic_in_a_pass_is_named_and_leaves_the_old_output() {
        let mut registry = ossa::registry();
        registry.add_pass(FunctionPass::new("fragile", "", |editor| {
            assert!(&editor.module().cx[editor.name()] != "main", "it broke");
        }));
        let out = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&out, "old").unwrap();
        let words = ["ossa", "opt", "--passes=dce,fragile", "examples/linked_list.sil", "-o"];
        let arguments = Arguments::parse_from(words.into_iter().chain(out.path().to_str()));
        let failure = execute(&arguments, &registry).err().unwrap();
        assert_eq!(failure.status as u8, 3);
        assert_eq!(failure.diagnostics[0].message, "`fragile` failed on @main: it broke");
        assert_eq!(std::fs::read_to_string(&out).unwrap(), "old");
    }
}
