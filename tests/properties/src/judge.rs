//! The properties, and turning a violation of one into a small file.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ir_core::{Diagnostic, Module, Registry, Source};
use ir_interp::{Execution, FaultKind, RunOptions};
use ir_reduce::Reducer;

use crate::{Order, Plant};

/// Far more instructions than any generated program runs.
pub(crate) const FUEL: u64 = 2_000_000;

/// Something that holds for the text of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Property {
    /// Reading and printing gives the same text.
    RoundTrip,
    /// It verifies, and runs without a fault or a leak.
    Sound,
    /// If the interpreter hits a fault of this kind, the verifier reports it. The number picks a
    /// few places to plant it; without one, all are tried.
    Planted(Plant, Option<u64>),
    /// These passes keep it valid, and keep what it does.
    Preserved(Order),
    /// These passes print the same on any number of threads.
    Threads(Order),
    /// Stripped of its copies, destroys and borrow scopes, it comes back from `infer-ownership`
    /// valid, does the same, and retains no more. This holds if it cannot observe lifetimes.
    Inferred,
    /// A run bears out what the analyses claim about aliasing, callees and zero values.
    Analyses,
    /// Neither the reader nor the verifier panics. This holds for any text at all.
    Robust,
}

/// How a property has failed.
#[derive(Clone, Debug)]
pub struct Violation {
    /// What stays the same while the program is reduced.
    pub kind: String,
    /// All that is known.
    pub detail: String,
}

impl Violation {
    pub(crate) fn new(kind: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { kind: kind.into(), detail: detail.into() }
    }

    /// The violation of the first error among `diagnostics`, if there is one.
    pub(crate) fn unless_clean(what: &str, diagnostics: &[Diagnostic]) -> Result<(), Self> {
        let Some(error) = diagnostics.iter().find(|diagnostic| diagnostic.is_error()) else {
            return Ok(());
        };
        Err(Self::new(format!("{what}: {}", error.kind), error.render(false)))
    }
}

/// A violation, on as small a program and as few passes as could be found.
pub struct Find {
    /// What does not hold.
    pub property: Property,
    /// How it fails.
    pub violation: Violation,
    /// The program.
    pub text: String,
}

impl fmt::Display for Find {
    /// The program, under a comment that says what is wrong.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { property, violation, text } = self;
        let command = match property {
            Property::RoundTrip => "opt --no-verify".to_owned(),
            Property::Sound | Property::Analyses | Property::Inferred => "run".to_owned(),
            Property::Planted(..) | Property::Robust => "verify".to_owned(),
            Property::Preserved(order) => format!("opt {order} --verify-each --check-each"),
            Property::Threads(order) => format!("opt {order} -j 3"),
        };
        writeln!(out, "// {}\n// ossa {command} FILE\n//", violation.kind)?;
        violation.detail.lines().try_for_each(|line| writeln!(out, "// {line}"))?;
        write!(out, "\n{text}")
    }
}

/// Decides properties, with the checks and passes of a registry.
pub struct Judge {
    /// What is on trial.
    pub registry: Registry,
}

impl Default for Judge {
    fn default() -> Self {
        let mut registry = Registry::default();
        ir_verify::register(&mut registry);
        ir_transforms::register(&mut registry);
        Self { registry }
    }
}

pub(crate) fn read(text: &str) -> Result<Module, Violation> {
    let reading = ir_text::read(Source::new("program.sil", text.to_owned()), &Default::default());
    Violation::unless_clean("unreadable", &reading.diagnostics)?;
    Ok(reading.module)
}

pub(crate) fn run(module: &Module) -> Execution {
    ir_interp::run(module, &RunOptions::default().with_fuel(FUEL))
}

/// Requires a run to have returned or trapped, and to have left nothing behind.
pub(crate) fn require_clean(execution: &Execution) -> Result<(), Violation> {
    match &execution.outcome {
        Err(fault) if fault.kind != FaultKind::Trap => {
            Violation::unless_clean("the run stops", std::slice::from_ref(&fault.diagnostic))
        }
        _ => execution.leaks.first().map_or(Ok(()), |leak| {
            Err(Violation::new(format!("the run leaves a {}", leak.kind), leak.render(false)))
        }),
    }
}

impl Judge {
    /// Whether `property` holds for `text`. A panic is a violation.
    pub fn check(&self, property: &Property, text: &str) -> Result<(), Violation> {
        let check = || match property {
            Property::RoundTrip => round_trip(text),
            Property::Sound => {
                let module = read(text)?;
                self.require_valid(&module)?;
                require_clean(&run(&module))
            }
            Property::Planted(plant, seed) => self.planted(text, *plant, *seed).map(drop),
            Property::Preserved(order) => self.preserved(text, order).map(drop),
            Property::Threads(order) => self.same_on_threads(text, order),
            Property::Inferred => self.inferred(text),
            Property::Analyses => crate::confirm_analyses(text).map(drop),
            Property::Robust => self.robust(text),
        };
        catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(|payload| {
            let message = payload.downcast_ref::<String>().map(String::as_str);
            let message = message.or(payload.downcast_ref::<&str>().copied());
            Err(Violation::new("panic", message.unwrap_or_default()))
        })
    }

    /// Requires that the checks find no error in `module`.
    pub fn require_valid(&self, module: &Module) -> Result<(), Violation> {
        Violation::unless_clean("invalid", &self.findings(module)?)
    }

    pub(crate) fn findings(&self, module: &Module) -> Result<Vec<Diagnostic>, Violation> {
        let verdict = ir_core::verify_module(module, self.registry.checks());
        verdict.map(|verdict| verdict.diagnostics).map_err(crashed)
    }

    fn robust(&self, text: &str) -> Result<(), Violation> {
        let source = Source::new("damaged.sil", text.to_owned());
        let reading = ir_text::read(source, &Default::default());
        let findings = self.findings(&reading.module)?;
        reading.diagnostics.iter().chain(&findings).for_each(|finding| drop(finding.render(false)));
        drop(ir_text::to_string(&reading.module));
        Ok(())
    }

    /// Shrinks first the passes and then the program, while `violation` stays of its kind.
    /// `on_step` is told of each program that is tried.
    pub fn reduce(
        &self,
        property: &Property,
        text: &str,
        mut violation: Violation,
        on_step: &dyn Fn(&str),
    ) -> Find {
        let property = self.simplest(property, text, &violation);
        let reducer = Reducer { read: &Default::default(), checks: self.registry.checks() };
        let text = reducer.reduce(text, &mut |candidate| {
            on_step(candidate);
            let found = self.check(&property, candidate).err();
            found
                .filter(|found| found.kind == violation.kind)
                .map(|found| violation = found)
                .is_some()
        });
        Find { property, violation, text }
    }

    fn simplest(&self, property: &Property, text: &str, violation: &Violation) -> Property {
        let (order, wrap): (_, fn(Order) -> Property) = match property {
            Property::Preserved(order) => (order, Property::Preserved),
            Property::Threads(order) => (order, Property::Threads),
            Property::Planted(plant, _) => return Property::Planted(*plant, None),
            _ => return property.clone(),
        };
        let mut order = order.clone();
        for position in (0..order.passes.len()).rev() {
            let mut shorter = order.clone();
            shorter.passes.remove(position);
            if self.check(&wrap(shorter.clone()), text).is_err_and(|v| v.kind == violation.kind) {
                order = shorter;
            }
        }
        wrap(order)
    }
}

pub(crate) fn crashed(crash: ir_core::Crash) -> Violation {
    Violation::new(format!("`{}` panics", crash.pass), crash.to_string())
}

pub(crate) fn require_same(what: &str, old: &str, new: &str) -> Result<(), Violation> {
    if old == new {
        return Ok(());
    }
    let (old, new) = old.lines().zip(new.lines()).find(|(a, b)| a != b).unwrap_or_default();
    Err(Violation::new(what, format!("- {old}\n+ {new}")))
}

fn round_trip(text: &str) -> Result<(), Violation> {
    require_same("printed differently", text, &ir_text::to_string(&read(text)?))
}
