//! Turns findings about the IR into diagnostics about text.

use std::cell::OnceCell;
use std::sync::Arc;

use super::source::is_word;
use super::{Diagnostic, Label, Severity, Source, SourcePosition, Span};
use crate::display::Offsets;
use crate::inst::{decode_string, encode_string};
use crate::{BlockId, Def, InstId, OperandId, ValueId, View};

/// How much text the findings about one function may hold. Each repeats names of any length.
const MAX_BYTES: usize = 64 << 20;

/// A place in a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    /// The function's header.
    Header,
    /// The label of a block.
    Block(BlockId),
    /// An instruction.
    Inst(InstId),
    /// The definition of a value.
    Value(ValueId),
    /// One use of a value.
    Operand(OperandId),
}

macro_rules! site_from {
    ($($id:ty => $variant:ident),*) => {$(
        impl From<$id> for Site {
            fn from(id: $id) -> Self {
                Self::$variant(id)
            }
        }
    )*};
}
site_from!(BlockId => Block, InstId => Inst, ValueId => Value, OperandId => Operand);

/// Gathers the findings about one function.
///
/// They point into the input while the function is as it was read, and else into its print-out.
pub struct Findings<'a> {
    view: View<'a>,
    diagnostics: Vec<Diagnostic>,
    has_tolerated_fault: bool,
    /// About how much text the findings hold.
    bytes: usize,
    print_out: OnceCell<(Arc<Source>, Offsets)>,
}

/// A finding that is being described.
pub struct Report<'f, 'a> {
    findings: &'f mut Findings<'a>,
}

impl<'a> Findings<'a> {
    /// No findings about `view` yet.
    pub fn new(view: View<'a>) -> Self {
        Self {
            view,
            diagnostics: Vec::new(),
            has_tolerated_fault: false,
            bytes: 0,
            print_out: OnceCell::new(),
        }
    }

    /// Adds an error of the stable `kind` at `site`.
    pub fn error(
        &mut self,
        kind: &'static str,
        site: impl Into<Site>,
        message: impl Into<String>,
    ) -> Report<'_, 'a> {
        self.add(Severity::Error, kind, site.into(), message.into())
    }

    /// Adds a warning of the stable `kind` at `site`.
    pub fn warning(
        &mut self,
        kind: &'static str,
        site: impl Into<Site>,
        message: impl Into<String>,
    ) -> Report<'_, 'a> {
        self.add(Severity::Warning, kind, site.into(), message.into())
    }

    /// Adds a fault that Swift lets pass. It is a warning, but passes cannot rely on the function.
    pub fn tolerated(
        &mut self,
        kind: &'static str,
        site: impl Into<Site>,
        message: impl Into<String>,
    ) -> Report<'_, 'a> {
        self.has_tolerated_fault = true;
        let mut report = self.warning(kind, site, message);
        report.note("Swift accepts this fault; the function will not be optimized");
        report
    }

    /// Whether [`tolerated`](Self::tolerated) has added a finding.
    pub(crate) fn has_tolerated_fault(&self) -> bool {
        self.has_tolerated_fault
    }

    /// How many findings there are.
    pub fn count(&self) -> usize {
        self.diagnostics.len()
    }

    /// Whether there is a finding of this `kind`.
    pub fn has(&self, kind: &str) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.kind == kind)
    }

    /// Whether there is an error among the findings.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// The findings, in the order of their places.
    pub fn finish(mut self) -> Vec<Diagnostic> {
        self.diagnostics
            .sort_by_key(|diagnostic| diagnostic.labels.first().map(|label| label.span.start));
        self.diagnostics
    }

    fn add(
        &mut self,
        severity: Severity,
        kind: &'static str,
        site: Site,
        message: String,
    ) -> Report<'_, 'a> {
        let view = self.view;
        let name = &view.cx()[view.name()];
        let mut notes = vec![match view.demangled_name() {
            Some(demangled) => format!("in @{name} ({demangled})"),
            None => format!("in @{name}"),
        }];
        let origin = self.origin(site);
        notes.extend(origin.as_deref().map(origin_note));
        self.bytes += message.len() + name.len() + notes.iter().map(String::len).sum::<usize>();
        if self.bytes > MAX_BYTES {
            self.diagnostics.pop_if(|last| severity == Severity::Error || !last.is_error());
            notes.push("more findings about this function are left out, for their size".to_owned());
        }
        let value = match site {
            Site::Value(value) => Some(value),
            Site::Operand(operand) => Some(view.value(operand)),
            _ => None,
        };
        let (source, span) = self.locate(site);
        self.diagnostics.push(Diagnostic {
            severity,
            function: Some(name.to_owned()),
            value: value.map(|value| view.value_label(value)),
            origin,
            notes,
            ..Diagnostic::error(kind, message).at(source, span)
        });
        let mut report = Report { findings: self };
        report.diagnostic().labels[0].site = Some(site);
        report
    }

    /// The front end's location of `site`.
    fn origin(&self, site: Site) -> Option<Box<SourcePosition>> {
        let at = self.view.debug_info(self.inst_of(site)?).location.filter(|at| at.line > 0)?;
        let file = String::from_utf8_lossy(&decode_string(&self.view.cx()[at.file])).into_owned();
        Some(Box::new(SourcePosition { file, line: at.line, column: at.column }))
    }

    fn inst_of(&self, site: Site) -> Option<InstId> {
        match site {
            Site::Inst(inst) => Some(inst),
            Site::Value(value) => self.view.def_inst(value),
            Site::Operand(operand) => Some(self.view.user(operand)),
            Site::Header | Site::Block(_) => None,
        }
    }

    fn locate(&self, site: Site) -> (&Arc<Source>, Span) {
        let view = self.view;
        let (source, offsets) = match &view.module.source {
            Some(source) if view.as_read => (source, None),
            _ => {
                let (source, offsets) = self.print_out.get_or_init(|| self.print());
                (source, Some(offsets))
            }
        };
        let block = match site {
            Site::Block(block) => Some(block),
            Site::Value(value) if let Def::Argument(block) = view.def(value) => Some(block),
            _ => None,
        };
        let start = match (self.inst_of(site), block, offsets) {
            (Some(inst), _, Some(offsets)) => offsets.insts[inst],
            (Some(inst), _, None) => view.function.insts[inst].offset(),
            (_, Some(block), Some(offsets)) => offsets.blocks[block],
            (_, Some(block), None) => view.function.blocks[block].offset,
            (_, _, Some(_)) => 0,
            (_, _, None) => view.header().and_then(|header| header.offset).unwrap_or(0),
        } as usize;
        let line = &source.text()[start..source.line_span(start).end];
        // The results of an instruction come first, and are no uses.
        let results_end =
            if line.starts_with(['%', '(']) { line.find('=').map_or(0, |end| end + 1) } else { 0 };
        let offset = match site {
            Site::Header => line.find('@'),
            Site::Block(_) => None,
            Site::Inst(_) => Some(line.len() - line[results_end..].trim_start().len()),
            Site::Value(value) => find_word(line, &view.value_label(value), 0)
                .or(Some(line.len() - line[results_end..].trim_start().len())),
            Site::Operand(operand) => {
                let value = view.value(operand);
                let earlier =
                    view.operands(view.user(operand)).take_while(|&other| other != operand);
                let repeats = earlier.filter(|&other| view.value(other) == value).count();
                find_word(&line[results_end..], &view.value_label(value), repeats)
                    .map(|offset| results_end + offset)
            }
        };
        (source, source.token_span(start + offset.unwrap_or(0)))
    }

    fn print(&self) -> (Arc<Source>, Offsets) {
        let (view, mut offsets) = (self.view, Offsets::default());
        let text = crate::display::to_string(view.module, |printer| match view.header() {
            Some(header) => printer.function(header, Some(view.function), Some(&mut offsets)),
            None => printer.instructions(view.function, view.entry(), Some(&mut offsets)),
        });
        (
            Arc::new(Source::new(format!("<print-out of @{}>", &view.cx()[view.name()]), text)),
            offsets,
        )
    }
}

fn origin_note(at: &SourcePosition) -> String {
    format!("from {}:{}:{}", encode_string(&at.file), at.line, at.column)
}

/// The offset of `word` in `line`, after skipping so many occurrences.
fn find_word(line: &str, word: &str, skip: usize) -> Option<usize> {
    line.match_indices(word)
        .map(|(offset, _)| offset)
        .filter(|offset| !line[offset + word.len()..].starts_with(is_word))
        .nth(skip)
}

impl Report<'_, '_> {
    fn diagnostic(&mut self) -> &mut Diagnostic {
        self.findings.diagnostics.last_mut().expect("a report has its diagnostic")
    }

    /// Says what happens at the place of the fault.
    pub fn here(&mut self, text: impl Into<String>) -> &mut Self {
        self.diagnostic().labels[0].text = text.into();
        self
    }

    /// Points at another place that explains the fault.
    pub fn label(&mut self, site: impl Into<Site>, text: impl Into<String>) -> &mut Self {
        let site = site.into();
        // A block argument has no location, so that of the first place with one stands in.
        if let Some(origin) = self.findings.origin(site)
            && let diagnostic @ Diagnostic { origin: None, .. } = self.diagnostic()
        {
            diagnostic.notes.insert(1, origin_note(&origin));
            diagnostic.origin = Some(origin);
        }
        let (_, span) = self.findings.locate(site);
        self.diagnostic().labels.push(Label { span, text: text.into(), site: Some(site) });
        self
    }

    /// Names the value that the finding is about, if that is not the one at its place.
    pub fn about(&mut self, value: ValueId) -> &mut Self {
        self.diagnostic().value = Some(self.findings.view.value_label(value));
        self
    }

    /// Records the blocks on the way to the fault.
    pub fn path(&mut self, blocks: &[BlockId]) -> &mut Self {
        self.diagnostic().path = blocks.to_vec();
        self
    }

    /// Adds an explanation that has no place.
    pub fn note(&mut self, text: impl Into<String>) -> &mut Self {
        self.diagnostic().notes.push(text.into());
        self
    }

    /// Says what would mend the fault.
    pub fn help(&mut self, text: impl Into<String>) -> &mut Self {
        self.diagnostic().help = Some(text.into());
        self
    }
}
