//! Prints a module. Its entities are printed in parallel, and written in order.

use std::io::{self, Write};

use ir_core::display::{OperandTypes, Printer};
use ir_core::{
    DebugScope, Global, Item, Member, Module, Name, ScopeParent, VTable, WitnessEntry, WitnessTable,
};
use rayon::prelude::*;

/// About how much one task prints. Buffers of one size are recycled by the allocator.
const BATCH_BYTES: usize = 32 << 10;
/// How many batches are held in memory for each thread.
const BATCHES_PER_THREAD: usize = 16;

/// Writes `module` as SIL, in the dialect that it was read in.
pub fn print(
    module: &Module,
    operand_types: OperandTypes,
    out: &mut (impl Write + Send),
) -> io::Result<()> {
    let _span = tracing::info_span!("print").entered();
    let print_batch = |&(batch, size): &(&[Item], usize)| {
        let capacity = size.next_power_of_two().max(2 * BATCH_BYTES);
        let mut printer = Printer::new(module, operand_types, capacity);
        for (position, item) in batch.iter().enumerate() {
            module.expect_next([1, 2].map(|ahead| match batch.get(position + ahead) {
                Some(&Item::Function(id)) => Some(id),
                _ => None,
            }));
            print_item(&mut printer, module, item);
        }
        printer.into_bytes()
    };
    let mut write = |texts: Vec<Vec<u8>>| texts.iter().try_for_each(|text| out.write_all(text));
    let mut ready = Vec::new();
    for window in batches(module).chunks(BATCHES_PER_THREAD * rayon::current_num_threads()) {
        let (written, next) = rayon::join(
            || write(ready),
            || window.par_iter().with_max_len(1).map(print_batch).collect(),
        );
        written?;
        ready = next;
    }
    write(ready)
}

/// The items of `module` in runs of about [`BATCH_BYTES`], each with its likely size.
fn batches(module: &Module) -> Vec<(&[Item], usize)> {
    let (items, mut batches) = (module.items(), Vec::new());
    let (mut start, mut size) = (0, 0);
    for (end, item) in (1..).zip(items) {
        size += likely_size(module, item);
        if size >= BATCH_BYTES || end == items.len() {
            batches.push((&items[start..end], size));
            (start, size) = (end, 0);
        }
    }
    batches
}

/// Enough bytes for most items of this kind and size.
fn likely_size(module: &Module, item: &Item) -> usize {
    match item {
        Item::Function(id) => 512 + module.body(*id).map_or(0, |body| 128 * body.inst_capacity()),
        Item::Swift(text) => text.len() + 2,
        _ => 256,
    }
}

/// `module` as SIL, with operand types as they were read.
pub fn to_string(module: &Module) -> String {
    ir_core::display::to_string(module, |printer| {
        module.items().iter().for_each(|item| print_item(printer, module, item))
    })
}

fn print_item(printer: &mut Printer<'_>, module: &Module, item: &Item) {
    match item {
        Item::Scope(scope) => return print_scope(printer, scope),
        Item::Stage => _ = printer.text("sil_stage ").text(module.stage().keyword()).text("\n"),
        Item::Swift(text) => _ = printer.text(text).text("\n"),
        Item::Verbatim(verbatim) => _ = printer.text(&verbatim.text).text("\n"),
        Item::Function(id) => {
            printer.function(module.header(*id), module.body(*id).map(|view| view.function), None)
        }
        Item::Global(id) => print_global(printer, module.global(*id)),
        Item::VTable(table) => print_vtable(printer, module, table),
        Item::WitnessTable(table) => print_witness_table(printer, module, table),
        Item::Deinit(table) => {
            printer
                .text("sil_moveonlydeinit ")
                .modifiers(None, &table.attributes)
                .bare_type(table.ty);
            printer.text(" {\n  @").name(table.function).text("\n}\n");
        }
    }
    printer.text("\n");
}

fn print_scope(printer: &mut Printer<'_>, scope: &DebugScope) {
    printer.text("sil_scope ").number(scope.id.0).text(" { ");
    if let Some(location) = scope.location {
        printer.location(location);
    }
    printer.text(" parent ");
    match scope.parent {
        ScopeParent::Function(function) => printer.typed_symbol(function),
        ScopeParent::Scope(parent) => _ = printer.number(parent.0),
    }
    if let Some(call) = scope.inlined_at {
        printer.text(" inlined_at ").number(call.0);
    }
    printer.text(" }\n");
}

fn print_global(printer: &mut Printer<'_>, global: &Global) {
    printer
        .text("sil_global ")
        .modifiers(global.linkage, &global.attributes)
        .text("@")
        .name(global.name)
        .text(" : ")
        .sil_type(global.ty);
    if let Some(initializer) = &global.initializer {
        printer.text(" = {\n").instructions(initializer, initializer.entry(), None);
        printer.text("}");
    }
    printer.text("\n");
}

fn print_requirement(printer: &mut Printer<'_>, module: &Module, requirement: Member) {
    printer.member(requirement, ": ");
    printer.text(if module.cx[requirement].signature.is_some() { " : " } else { ": " });
}

fn print_function_or_nil(printer: &mut Printer<'_>, function: Option<Name>) {
    match function {
        Some(name) => printer.text("@").name(name),
        None => printer.text("nil"),
    };
}

fn print_vtable(printer: &mut Printer<'_>, module: &Module, table: &VTable) {
    printer
        .text("sil_vtable ")
        .modifiers(None, &table.attributes)
        .text(if table.specialized { "$" } else { "" })
        .bare_type(table.class);
    printer.text(" {\n");
    for entry in &table.entries {
        print_requirement(printer.text("  "), module, entry.method);
        print_function_or_nil(printer.modifiers(entry.linkage, []), entry.function);
        if let Some(kind) = entry.kind {
            printer.text(" [").text(kind.keyword()).text("]");
        }
        printer.text(if entry.non_overridden { " [nonoverridden]\n" } else { "\n" });
    }
    printer.text("}\n");
}

fn print_witness_table(printer: &mut Printer<'_>, module: &Module, table: &WitnessTable) {
    let keyword = if table.conforming.is_some() {
        "sil_witness_table "
    } else {
        "sil_default_witness_table "
    };
    printer.text(keyword).modifiers(table.linkage, &table.attributes).name(table.title);
    if let Some(entries) = &table.entries {
        printer.text(" {\n");
        for entry in entries {
            match *entry {
                WitnessEntry::Method(requirement, witness) => {
                    print_requirement(printer.text("  method "), module, requirement);
                    print_function_or_nil(printer, witness);
                }
                WitnessEntry::AssociatedType(name, ty) => {
                    printer.text("  associated_type ").name(name).text(": ").bare_type(ty)
                }
                WitnessEntry::Conformance(text) => _ = printer.text("  ").name(text),
                WitnessEntry::NoDefault => _ = printer.text("  no_default"),
            }
            printer.text("\n");
        }
        printer.text("}");
    }
    printer.text("\n");
}
