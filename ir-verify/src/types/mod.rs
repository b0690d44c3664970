//! Every value has the type that its use asks for. What is unknown raises no alarm.

mod aggregates;
mod calls;
mod conversions;
mod error_slots;
mod initializers;
mod memory;
mod terminators;

use ir_core::inst::Arity;
use ir_core::types::{Fact, FunctionType, TypeKind};
use ir_core::{
    Changes, Check, Findings, InstId, Module, ModuleAnalysis, Opcode, Report, SilType, Site, Type,
    Types, ValueId, View,
};

use crate::words::count;
pub use initializers::CHECK as INITIALIZERS_CHECK;

/// Checks the types of operands, results, calls and branches.
pub const CHECK: Check =
    Check::new("types", "operands, results, calls and branches have the types that they must", run);

/// A fault has been reported, so the rest of the instruction is not looked at.
struct Reported;

type Checked<T = ()> = Result<T, Reported>;

struct Checker<'a, 'f> {
    view: View<'a>,
    types: Types<'a>,
    findings: &'f mut Findings<'a>,
    /// The function's type in the terms of its body.
    own: Option<&'a FunctionType>,
    /// Whether the move checker has run, and so no copy of a noncopyable value is left.
    is_past_raw: bool,
}

fn run<'a>(view: View<'a>, findings: &mut Findings<'a>) {
    let is_past_raw = view.stage() > ir_core::Stage::Raw;
    let mut checker =
        Checker { view, types: view.types(), findings, own: view.own_signature(), is_past_raw };
    let _ = checker.parameters();
    for block in view.blocks() {
        for inst in view.insts(block) {
            let _ = checker.instruction(inst);
        }
    }
}

/// Whether the module passes address-only values as values, which no flag in its text says.
struct OpaqueValues(bool);

impl ModuleAnalysis for OpaqueValues {
    const DEPENDS_ON: Changes = Changes::all();

    fn compute(module: &Module) -> Self {
        let holds_address_only = |view: View<'_>| {
            let is_opaque = |ty: SilType| {
                !ty.is_address() && view.types().properties(ty.ty()).loadable == Fact::No
            };
            view.all_values().any(|value| is_opaque(view.ty(value)))
        };
        Self(module.passes_opaque_values() || module.bodies().any(|(_, it)| holds_address_only(it)))
    }
}

impl<'a> Checker<'a, '_> {
    #[inline(always)]
    fn instruction(&mut self, inst: InstId) -> Checked {
        if self.view.has_other_annotations() {
            self.annotations(inst)?;
        }
        let opcode = self.view.opcode(inst);
        if opcode.is_terminator() {
            return self.terminator(inst, opcode);
        }
        // Each of these knows its own instructions, and passes over the others.
        self.call_or_reference(inst, opcode)?;
        self.memory(inst, opcode)?;
        self.aggregate(inst, opcode)?;
        self.conversion(inst, opcode)?;
        // The reader has inferred each result's type already, but an edit may have outdated it.
        let has_many = opcode.row().arity == Arity::Many;
        if has_many || !self.view.is_as_read() { self.results(inst, has_many) } else { Ok(()) }
    }

    #[inline(never)]
    fn annotations(&mut self, inst: InstId) -> Checked {
        let view = self.view;
        for operand in view.operands(inst) {
            let Some(written) = view.other_annotation(operand) else { continue };
            let value = view.value(operand);
            if !self.types.may_equal_sil(written.ty, view.ty(value)) {
                let (name, actual) = (view.value_label(value), self.type_of(value));
                let message =
                    format!("{name} is written as {}, but is {actual}", self.show(written.ty));
                return self.fail("wrong-annotation", operand, message, |report| {
                    report.label(value, "defined here").help(format!("write `{name} : {actual}`"));
                });
            }
        }
        Ok(())
    }

    fn results(&mut self, inst: InstId, has_many: bool) -> Checked {
        let (view, results) = (self.view, self.view.results(inst));
        let Some(inferred) = view.infer_results(inst).filter(|inferred| !inferred.approximate)
        else {
            return Ok(());
        };
        let opcode = view.opcode(inst);
        if has_many {
            self.expect_count(inst, results.len(), inferred.types.len(), "result", || {
                format!("this `{opcode}` has")
            })?;
        }
        for (result, mut expected) in results.zip(inferred.types) {
            if opcode == Opcode::BeginApply
                && expected.ty.is_address()
                && !view.ty(result).is_address()
                && self.has_opaque_values()
            {
                expected.ty = expected.ty.to_object();
            }
            self.expect_value(result, result, expected.ty, || format!("this `{opcode}` gives"))?;
        }
        Ok(())
    }

    fn has_opaque_values(&self) -> bool {
        self.view.module.analysis::<OpaqueValues>().0
    }

    fn show(&self, ty: SilType) -> String {
        format!("${}{}", if ty.is_address() { "*" } else { "" }, self.types.display(ty.ty()))
    }

    fn type_of(&self, value: ValueId) -> String {
        self.show(self.view.ty(value))
    }

    #[inline]
    fn operand_type(&self, inst: InstId, position: usize) -> SilType {
        let operand = self.view.operands(inst).get(position);
        operand.map_or(SilType::UNKNOWN, |operand| self.view.ty(self.view.value(operand)))
    }

    /// The structure of `ty`, unless it may stand for another type.
    fn certain_kind(&self, ty: Type) -> Option<&'a TypeKind> {
        let ty = self.types.unwrapped(ty);
        let may_be_anything = self.types.may_equal(ty, Type::TOKEN) && ty != Type::TOKEN;
        (!may_be_anything).then(|| self.types.kind(ty))
    }

    #[cold]
    fn fail<T>(
        &mut self,
        kind: &'static str,
        site: impl Into<Site>,
        message: String,
        explain: impl FnOnce(&mut Report<'_, 'a>),
    ) -> Checked<T> {
        explain(&mut self.findings.error(kind, site, message));
        Err(Reported)
    }

    /// `wants` says who asks for the type, as in "the callee takes".
    #[inline]
    fn expect_value(
        &mut self,
        site: impl Into<Site>,
        value: ValueId,
        expected: SilType,
        wants: impl FnOnce() -> String,
    ) -> Checked {
        let actual = self.view.ty(value);
        if actual == expected || self.types.may_equal_sil(actual, expected) {
            return Ok(());
        }
        let wanted = format!("{} {}", wants(), self.show(expected));
        let help = match (actual.is_address(), expected.is_address()) {
            (true, false) if actual.ty() == expected.ty() => "load the value first".to_owned(),
            (false, true) if actual.ty() == expected.ty() => {
                "store the value, and use its address".to_owned()
            }
            _ => format!("use a value of type {}", self.show(expected)),
        };
        self.mismatch(site.into(), value, &wanted, &help)
    }

    #[cold]
    fn mismatch(&mut self, site: Site, value: ValueId, wanted: &str, help: &str) -> Checked {
        let message =
            format!("{} is {}, but {wanted}", self.view.value_label(value), self.type_of(value));
        let has_definition = site != Site::Value(value) && self.view.def_block(value).is_some();
        self.fail("type-mismatch", site, message, |report| {
            if has_definition {
                report.label(value, "defined here");
            }
            report.help(help);
        })
    }

    #[inline]
    fn expect_operand(&mut self, inst: InstId, position: usize, expected: SilType) -> Checked {
        let Some(operand) = self.view.operands(inst).get(position) else { return Ok(()) };
        let opcode = self.view.opcode(inst);
        self.expect_value(operand, self.view.value(operand), expected, || {
            format!("this `{opcode}` needs")
        })
    }

    /// Demands that an operand `fits`, being what `wanted` describes.
    #[inline]
    fn require(&mut self, inst: InstId, position: usize, fits: bool, wanted: &str) -> Checked {
        if fits || self.operand_type(inst, position).is_unknown() {
            return Ok(());
        }
        let Some(operand) = self.view.operands(inst).get(position) else { return Ok(()) };
        let needs = format!("`{}` needs {wanted}", self.view.opcode(inst));
        self.mismatch(
            operand.into(),
            self.view.value(operand),
            &needs,
            &format!("give it {wanted}"),
        )
    }

    #[inline]
    fn address(&mut self, inst: InstId, position: usize) -> Checked<Type> {
        let ty = self.operand_type(inst, position);
        self.require(inst, position, ty.is_address(), "an address").map(|()| ty.ty())
    }

    #[inline]
    fn object(&mut self, inst: InstId, position: usize) -> Checked<Type> {
        let ty = self.operand_type(inst, position);
        self.require(inst, position, !ty.is_address(), "a value, not an address").map(|()| ty.ty())
    }

    /// Demands that the type of an operand has a structure that `fits`.
    fn require_kind(
        &mut self,
        inst: InstId,
        position: usize,
        wanted: &str,
        fits: impl Fn(&TypeKind) -> bool,
    ) -> Checked {
        let ty = self.types.unwrapped(self.operand_type(inst, position).ty());
        let fits = fits(self.types.kind(ty)) || self.certain_kind(ty).is_none();
        self.require(inst, position, fits, wanted)
    }

    /// `wants` says who asks for so many, as in "the callee takes".
    #[inline]
    fn expect_count(
        &mut self,
        site: impl Into<Site>,
        actual: usize,
        expected: usize,
        noun: &str,
        wants: impl FnOnce() -> String,
    ) -> Checked {
        if actual == expected {
            return Ok(());
        }
        let message = format!("{} {}, not {actual}", wants(), count(expected, noun));
        let (verb, by) =
            (if actual < expected { "add" } else { "remove" }, actual.abs_diff(expected));
        self.fail("wrong-count", site, message, |report| {
            report.help(format!("{verb} {}", count(by, noun)));
        })
    }

    fn misuse(&mut self, kind: &'static str, inst: InstId, message: &str, help: &str) -> Checked {
        let opcode = self.view.opcode(inst);
        self.fail(kind, inst, format!("`{opcode}` {message}"), |report| {
            report.help(help);
        })
    }
}
