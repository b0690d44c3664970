//! Delta debugging (Zeller and Hildebrandt, 2002): a step is tried at many places at once, then at
//! fewer, down to one.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use ir_core::{Changes, Editor, FunctionId, InstId, Module};

use crate::{Health, Reducer, Rewrite, Step, control, inline, size, text, unless_it_panics};

pub struct Search<'a> {
    reducer: &'a Reducer<'a>,
    /// That of the input, below which no candidate may fall.
    health: Health,
    pub best: String,
    /// `best`, if it can be edited.
    module: Option<Module>,
    /// The hashes of the candidates so far, since different steps often make the same.
    tried: HashSet<u64>,
    still_fails: &'a mut dyn FnMut(&str) -> bool,
}

impl<'a> Search<'a> {
    pub fn new(
        reducer: &'a Reducer<'a>,
        text: &str,
        still_fails: &'a mut dyn FnMut(&str) -> bool,
    ) -> Self {
        let ((health, module), best) = (reducer.examine(text), text.to_owned());
        let mut search = Self { reducer, health, best, module, tried: HashSet::new(), still_fails };
        // Printing drops the comments.
        if let Some(printed) = search.module.as_ref().map(ir_text::to_string) {
            search.offer(printed);
        }
        search
    }

    fn offer(&mut self, candidate: String) -> bool {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(&candidate);
        if size(&candidate) >= size(&self.best) || !self.tried.insert(hash) {
            return false;
        }
        let (health, module) = self.reducer.examine(&candidate);
        let is_better = health >= self.health && (self.still_fails)(&candidate);
        if is_better {
            (self.best, self.module) = (candidate, module);
        }
        is_better
    }

    /// Takes `step` wherever it helps.
    pub fn exhaust(&mut self, step: Step) {
        match step {
            Step::Remove(pieces) => self.bisect(
                |search| search.removable(pieces(&search.best)),
                |search, pieces| Some(text::without(&search.best, pieces)),
            ),
            Step::Rewrite(rewrite) => self.bisect(
                |search| search.sites_of(rewrite),
                |search, sites| search.rewritten(rewrite, sites),
            ),
            Step::Inline => self.bisect(
                |search| search.module.iter().flat_map(inline::callees).collect(),
                Self::inlined,
            ),
        }
    }

    /// Going backwards removes uses before definitions, and leaves the sites that are still to be
    /// tried where they were.
    fn bisect<Site>(
        &mut self,
        list: impl Fn(&Self) -> Vec<Site>,
        take: impl Fn(&mut Self, &[Site]) -> Option<String>,
    ) {
        let mut sites = list(self);
        let mut width = sites.len();
        while width > 0 {
            let (mut end, mut has_helped) = (sites.len(), false);
            while end > 0 {
                let start = end.saturating_sub(width);
                if take(self, &sites[start..end]).is_some_and(|candidate| self.offer(candidate)) {
                    (sites, has_helped) = (list(self), true);
                }
                end = start.min(sites.len());
            }
            // Where no large piece can go, pieces of half the size rarely can.
            let shrunk = width / if has_helped { 2 } else { 4 };
            width = if width == 1 { 0 } else { shrunk.min(sites.len()).max(1) };
        }
    }

    fn removable(&self, mut pieces: Vec<Range<usize>>) -> Vec<Range<usize>> {
        if self.health >= Health::Valid {
            let mentions = text::Mentions::of(&self.best);
            pieces.retain(|piece| mentions.can_spare(&self.best[piece.clone()]));
        }
        pieces
    }

    fn sites_of(&self, rewrite: Rewrite) -> Vec<(FunctionId, InstId)> {
        let mut sites = Vec::new();
        for (id, view) in self.module.iter().flat_map(Module::bodies) {
            let insts = view.all_insts().filter(|&inst| (rewrite.applies)(view, inst));
            sites.extend(insts.map(|inst| (id, inst)));
        }
        sites
    }

    /// Edits the module and undoes that, which is much cheaper than reading it anew.
    fn rewritten(&mut self, rewrite: Rewrite, sites: &[(FunctionId, InstId)]) -> Option<String> {
        let module = self.module.as_mut()?;
        let by_function = || sites.chunk_by(|a, b| a.0 == b.0);
        let ids: Vec<FunctionId> = by_function().map(|sites| sites[0].0).collect();
        let saved: Vec<_> =
            ids.iter().filter_map(|&id| Some((id, module.body(id)?.function.clone()))).collect();
        let candidate = unless_it_panics(|| {
            for sites in by_function() {
                module.edit(sites[0].0, |editor| rewrite_all(editor, rewrite, sites));
            }
            let health = self.reducer.health(|checks| ir_core::verify(module, &ids, checks));
            (health >= self.health).then(|| ir_text::to_string(module))
        });
        saved.into_iter().for_each(|(id, body)| module.set_body(id, body));
        candidate
    }

    fn inlined(&mut self, callees: &[FunctionId]) -> Option<String> {
        let mut module = self.reducer.read(&self.best)?;
        unless_it_panics(|| {
            callees.iter().for_each(|&callee| inline::inline(&mut module, callee));
            Some(ir_text::to_string(&module))
        })
    }
}

fn rewrite_all(editor: &mut Editor<'_>, rewrite: Rewrite, sites: &[(FunctionId, InstId)]) {
    for &(_, inst) in sites.iter().rev() {
        if editor.has_inst(inst) && (rewrite.applies)(editor.view(), inst) {
            (rewrite.apply)(editor, inst);
        }
    }
    if editor.changes().contains(Changes::BRANCHES) {
        control::tidy(editor);
    }
}
