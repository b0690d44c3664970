//! Turns what has stopped a run into a diagnostic with a stack trace.

use ir_core::{Diagnostic, Findings, InstId, View};

use crate::machine::{Machine, Pc, Stop};
use crate::{Fault, FaultKind};

/// How many callers a stack trace shows at each end.
const TRACE_ENDS: usize = 12;

impl<'m> Machine<'m> {
    pub(crate) fn describe(&self, stop: Stop) -> Fault {
        let (kind, message, history) = match stop {
            Stop::Fault { kind, message, history } => (kind, message, history),
            Stop::Returned => {
                (FaultKind::Undefined, "the program has ended".to_owned(), Vec::new())
            }
        };
        let callers = self.frames.iter().rev().map(|frame| frame.return_pc - 1);
        let mut trace =
            std::iter::once(self.here()).chain(callers).filter(|&pc| self.site(pc).is_some());
        let mut diagnostic = self.diagnostic(kind.name(), trace.next(), message, &history);
        let callers: Vec<Pc> = trace.collect();
        let hidden = TRACE_ENDS..callers.len().saturating_sub(TRACE_ENDS);
        for (position, &pc) in callers.iter().enumerate() {
            if !hidden.contains(&position) {
                diagnostic.notes.push(format!("called from {}", self.whereabouts(pc)));
            } else if position == hidden.start {
                diagnostic.notes.push(format!("… through {} more calls", hidden.len()));
            }
        }
        Fault { kind, diagnostic: Box::new(diagnostic) }
    }

    fn site(&self, pc: Pc) -> Option<(View<'m>, InstId)> {
        *self.sites.get(pc as usize)?
    }

    /// An error at the instruction of `pc`, which also points at the places of `history`.
    pub(crate) fn diagnostic(
        &self,
        kind: &'static str,
        pc: Option<Pc>,
        message: String,
        history: &[(Pc, String)],
    ) -> Diagnostic {
        let Some((view, inst)) = pc.and_then(|pc| self.site(pc)) else {
            return Diagnostic::error(kind, message);
        };
        let mut findings = Findings::new(view);
        let mut report = findings.error(kind, inst, message);
        for (pc, event) in history {
            match self.site(*pc) {
                Some((other, inst)) if other.name() == view.name() => {
                    report.label(inst, format!("{event} here"))
                }
                Some(_) => report.note(format!("{event} in {}", self.whereabouts(*pc))),
                None => continue,
            };
        }
        findings.finish().remove(0)
    }

    /// The function of `pc`, and the line of its instruction.
    fn whereabouts(&self, pc: Pc) -> String {
        let Some((view, _)) = self.site(pc) else { return String::new() };
        let name = &view.cx()[view.name()];
        let located = self.diagnostic("", Some(pc), String::new(), &[]);
        match located.source.as_ref().zip(located.line_and_column()) {
            Some((source, (line, _))) => format!("@{name} at {}:{line}", source.name()),
            None => format!("@{name}"),
        }
    }
}
