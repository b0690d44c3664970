//! The entries of vtables, witness tables and deinit tables name functions that fit them.

use hashbrown::HashMap;
use ir_core::types::{FunctionType, Representation};
use ir_core::{Check, Diagnostic, Item, Member, Module, Name, VTable};

use crate::words::count;

/// Checks the tables of a module.
pub const CHECK: Check =
    Check::of_module("tables", "the entries of tables name functions that fit them", run);

/// Each finding searches the text of its table, so there are only so many.
const MAX_FINDINGS: usize = 100;

struct Checker<'a> {
    module: &'a Module,
    findings: Vec<Diagnostic>,
    /// Where the table at hand starts in the source.
    offset: Option<u32>,
}

fn run(module: &Module) -> Vec<Diagnostic> {
    let mut checker = Checker { module, findings: Vec::new(), offset: None };
    let slots = introductions(module);
    for item in module.items() {
        match item {
            Item::VTable(table) => checker.vtable(table, &slots),
            Item::WitnessTable(table) => {
                checker.offset = table.offset;
                table.methods().filter_map(|(_, name)| name).for_each(|name| checker.witness(name));
            }
            Item::Deinit(table) => {
                checker.offset = table.offset;
                checker.type_of(table.function);
            }
            _ => {}
        }
    }
    checker.findings
}

/// The function with which each slot is introduced. There is none where the text spells several
/// alike, as it does overloads without their signatures.
fn introductions(module: &Module) -> HashMap<Member, Option<Name>> {
    let mut slots = HashMap::new();
    let general = module.vtables().filter(|table| !table.specialized);
    for entry in general.flat_map(|table| &table.entries).filter(|entry| entry.kind.is_none()) {
        slots.entry(entry.method).and_modify(|known| *known = None).or_insert(entry.function);
    }
    slots
}

impl<'a> Checker<'a> {
    fn vtable(&mut self, table: &VTable, slots: &HashMap<Member, Option<Name>>) {
        self.offset = table.offset;
        let module = self.module;
        for entry in &table.entries {
            if let Some(name) = entry.function
                && let Some(ty) = self.type_of(name)
                // Specializing turns indirect results into direct ones.
                && !table.specialized
                && let Some(&Some(base)) = slots.get(&entry.method)
                && let Some(expected) = declared_type(module, base)
                && shape(expected) != shape(ty)
            {
                let (has, should) = (describe(ty), describe(expected));
                let (own, base) = (&module.cx[name], &module.cx[base]);
                let message =
                    format!("@{own} has {has}, but takes the place of @{base}, which has {should}");
                self.report(
                    "wrong-entry",
                    name,
                    message,
                    "put a thunk with the method's type here",
                );
            }
        }
    }

    fn witness(&mut self, name: Name) {
        if self.type_of(name).is_some_and(|ty| !matches!(ty.repr, Representation::WitnessMethod(_)))
        {
            let message = format!("the witness @{} has another convention", &self.module.cx[name]);
            self.report("wrong-entry", name, message, "give it `@convention(witness_method: …)`");
        }
    }

    /// The type of the function `name`, which must be declared.
    fn type_of(&mut self, name: Name) -> Option<&'a FunctionType> {
        if self.module.find_function(name).is_none() {
            let text = &self.module.cx[name];
            let help = format!("declare it with `sil @{text} : $…`");
            self.report("undefined-symbol", name, format!("there is no function @{text}"), &help);
        }
        declared_type(self.module, name)
    }

    fn report(&mut self, kind: &'static str, function: Name, message: String, help: &str) {
        if self.findings.len() == MAX_FINDINGS {
            return;
        }
        let name = &self.module.cx[function];
        let mut finding = Diagnostic::error(kind, message).with_help(help);
        finding.function = Some(name.to_owned());
        if let Some((source, table)) = self.module.source.as_ref().zip(self.offset) {
            let symbol = format!("@{name}");
            let spans = source.text()[table as usize..].match_indices(&symbol);
            let mut spans = spans.map(|(at, _)| source.token_span(table as usize + at));
            let span = spans.find(|span| span.len() <= symbol.len());
            finding = finding.at(source, span.unwrap_or(source.token_span(table as usize)));
        }
        self.findings.push(finding);
    }
}

fn declared_type(module: &Module, function: Name) -> Option<&FunctionType> {
    module.types().function(module.header(module.find_function(function)?).ty.ty.ty())
}

/// What all functions in one slot agree on. An override may narrow the types, and not throw.
fn shape(ty: &FunctionType) -> [usize; 3] {
    [ty.params.len(), ty.results.len(), ty.yields.len()]
}

fn describe(ty: &FunctionType) -> String {
    let [params, results, yields] = shape(ty);
    let (params, results) = (count(params, "parameter"), count(results, "result"));
    match yields {
        0 => format!("{params} and {results}"),
        _ => format!("{params}, {results} and {}", count(yields, "yield")),
    }
}
