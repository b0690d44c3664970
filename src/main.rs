//! The `ossa` command line.

mod cli;

#[global_allocator]
static ALLOCATOR: cli::Allocator = cli::Allocator;

fn main() {
    let status = cli::main();
    // All output is flushed. An ordinary exit would let the allocator hand back its pages one by one.
    signal_hook::low_level::exit(status as i32)
}
