//! Lists every write to a global in a SIL file, such as one that `swiftc -emit-sil` has printed.

use ossa::analysis::{Accesses, Storage, accessed_addresses};
use ossa::ir::{MemoryUse, Source};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).unwrap_or("examples/linked_list.sil".into());
    let source = Source::new(&path, std::fs::read_to_string(&path)?);
    let module =
        ossa::text::read(source, &Default::default()).into_result().map_err(ossa::Error::from)?;

    for (_, function) in module.bodies() {
        // This looks through projections, access scopes and the accessors of lazy globals.
        let accesses = function.analysis::<Accesses>();
        for inst in function.all_insts() {
            for (address, how) in accessed_addresses(function, inst) {
                if let Storage::Global(global) = accesses.storage(function.value(address))
                    && how != MemoryUse::Read
                {
                    let line = function.source_line(inst).unwrap_or_default();
                    let (writer, global) = (&module.cx[function.name()], &module.cx[global]);
                    println!("{path}:{line}: @{writer} writes @{global} ({how:?})");
                }
            }
        }
    }
    Ok(())
}
