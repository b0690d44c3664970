//! Rules that a function must obey, and running them over a module.

use rayon::prelude::*;

use super::contain::{Crash, contain};
use crate::module::FUNCTIONS_PER_TASK;
use crate::{Diagnostic, Findings, FunctionId, Implementation, Module, Ownership, View};

/// When a check runs. One is skipped where an earlier tier has found an error, so that it never
/// walks broken IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// Blocks, terminators and dominance. It may assume nothing.
    Structure,
    /// Everything that needs a sound control-flow graph.
    Meaning,
}

/// A rule that every function, or the module, must obey.
#[derive(Clone, Copy)]
pub struct Check {
    /// The name in the registry.
    pub name: &'static str,
    /// What it checks, in one line.
    pub summary: &'static str,
    /// When it runs.
    pub tier: Tier,
    rule: Rule,
}

#[derive(Clone, Copy)]
enum Rule {
    Function(for<'a> fn(View<'a>, &mut Findings<'a>)),
    Module(fn(&Module) -> Vec<Diagnostic>),
}

impl Check {
    /// A check that reports the faults of one function, whose control flow is sound.
    pub const fn new(
        name: &'static str,
        summary: &'static str,
        run: for<'a> fn(View<'a>, &mut Findings<'a>),
    ) -> Self {
        Self { name, summary, tier: Tier::Meaning, rule: Rule::Function(run) }
    }

    /// The same check in [`Tier::Structure`].
    #[must_use]
    pub const fn of_structure(self) -> Self {
        Self { tier: Tier::Structure, ..self }
    }

    /// A check of what lies outside the bodies of functions, which only [`verify_module`] runs.
    pub const fn of_module(
        name: &'static str,
        summary: &'static str,
        run: fn(&Module) -> Vec<Diagnostic>,
    ) -> Self {
        Self { name, summary, tier: Tier::Meaning, rule: Rule::Module(run) }
    }
}

/// How much of a module the checks could judge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// The functions that were checked.
    pub functions: usize,
    /// The functions that were carried through as text.
    pub unread_functions: usize,
    /// The values in the checked functions.
    pub values: usize,
    /// The values whose ownership is unknown for want of a type.
    pub unchecked_values: usize,
    /// The values whose ownership rests on how the module uses their type.
    pub values_on_evidence: usize,
}

impl std::ops::AddAssign for Coverage {
    fn add_assign(&mut self, other: Self) {
        self.functions += other.functions;
        self.unread_functions += other.unread_functions;
        self.values += other.values;
        self.unchecked_values += other.unchecked_values;
        self.values_on_evidence += other.values_on_evidence;
    }
}

/// What the checks have found.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// The findings, in the order of the functions, and then those outside them.
    pub diagnostics: Vec<Diagnostic>,
    /// The functions with a fault that is only a warning. A correct pass may turn it into an error,
    /// so give them to [`Module::set_aside`] before optimizing.
    pub tolerated: Vec<FunctionId>,
    /// How much was judged.
    pub coverage: Coverage,
}

impl Verdict {
    /// Whether any finding is an error.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// Runs `checks` on all of `module`, in parallel.
pub fn verify_module(module: &Module, checks: &[Check]) -> Result<Verdict, Crash> {
    let outside = |check: &Check| match check.rule {
        Rule::Module(run) => contain(check.name, None, || run(module)),
        Rule::Function(_) => Ok(Vec::new()),
    };
    let (verdict, others) = rayon::join(
        || verify(module, &module.functions().collect::<Vec<_>>(), checks),
        || checks.iter().map(outside).collect::<Result<Vec<_>, _>>(),
    );
    let mut verdict = verdict?;
    verdict.diagnostics.extend(others?.into_iter().flatten());
    Ok(verdict)
}

/// Runs `checks` on the functions `ids` in parallel.
pub fn verify(module: &Module, ids: &[FunctionId], checks: &[Check]) -> Result<Verdict, Crash> {
    let verdicts: Vec<_> = ids
        .par_iter()
        .enumerate()
        .with_max_len(FUNCTIONS_PER_TASK)
        .map(|(position, &id)| {
            module.expect_next([1, 2].map(|ahead| ids.get(position + ahead).copied()));
            verify_function(module, id, checks)
        })
        .collect();
    if let Some(error) = module.types().overwork() {
        // Which types were given up on depends on the threads, and so do the findings.
        return Ok(Verdict { diagnostics: vec![error], ..Verdict::default() });
    }
    verdicts.into_iter().try_fold(Verdict::default(), |mut all, one| {
        let one = one?;
        all.diagnostics.extend(one.diagnostics);
        all.tolerated.extend(one.tolerated);
        all.coverage += one.coverage;
        Ok(all)
    })
}

fn verify_function(module: &Module, id: FunctionId, checks: &[Check]) -> Result<Verdict, Crash> {
    let Some(view) = module.body(id) else {
        let unread = matches!(module.header(id).implementation, Implementation::Unread(_));
        return Ok(Verdict {
            coverage: Coverage { unread_functions: unread.into(), ..Coverage::default() },
            ..Verdict::default()
        });
    };
    view.prefetch_rest();
    let mut findings = Findings::new(view);
    let cached = view.analyses.len();
    for tier in [Tier::Structure, Tier::Meaning] {
        if findings.has_errors() {
            break;
        }
        for check in checks.iter().filter(|check| check.tier == tier) {
            if let Rule::Function(run) = check.rule {
                contain(check.name, Some(&module.cx[view.name()]), || run(view, &mut findings))?;
            }
        }
    }
    // Keeping the analyses of every function would cost more memory than they save time.
    view.analyses.truncate(cached);
    let tolerated = findings.has_tolerated_fault().then_some(id).into_iter().collect();
    Ok(Verdict { diagnostics: findings.finish(), tolerated, coverage: coverage(view) })
}

fn coverage(view: View<'_>) -> Coverage {
    let mut coverage = Coverage { functions: 1, ..Coverage::default() };
    let any_evidence = view.has_ownership() && !view.module.evidence().is_empty();
    for (_, value) in view
        .function
        .values
        .iter()
        .filter(|(_, value)| !matches!(value.def.get(), crate::Def::Undef | crate::Def::Erased))
    {
        let ty = value.ty.ty;
        coverage.values += 1;
        if value.ownership == Ownership::Unknown {
            coverage.unchecked_values += 1;
        } else if any_evidence && !ty.is_address() && view.types().properties(ty.ty()).from_evidence
        {
            coverage.values_on_evidence += 1;
        }
    }
    coverage
}
