//! Replaces instructions: at once, or later and by values that may be replaced in turn.

use ir_core::{Editor, IdMap, InstId, InstSpec, ValueId};

/// Puts `spec`, which gives the same results, in the place of `old`.
pub fn replace_with(editor: &mut Editor<'_>, old: InstId, spec: &InstSpec) -> InstId {
    let new = editor.before(old).insert(spec);
    take_over(editor, old, new);
    new
}

/// Erases `old`, whose users get the results of `new`.
pub fn take_over(editor: &mut Editor<'_>, old: InstId, new: InstId) {
    for (old, new) in editor.results(old).zip(editor.results(new)) {
        editor.replace_uses(old, new);
    }
    editor.erase(old);
}

/// Instructions to erase, and what stands for their results. They wait because an
/// [`SsaUpdater`](super::ssa::SsaUpdater) may hold those results until it has finished.
#[derive(Default)]
pub struct Replacements {
    values: IdMap<ValueId, Option<ValueId>>,
    doomed: Vec<InstId>,
}

impl Replacements {
    /// Notes that `inst` is to go. Its results must by then be unused or have a replacement.
    pub fn erase(&mut self, inst: InstId) {
        self.doomed.push(inst);
    }

    /// Notes that `inst` is to go, and `value` to stand for its result.
    pub fn replace(&mut self, editor: &mut Editor<'_>, inst: InstId, value: ValueId) {
        let (old, new) = (editor.result(inst), self.resolve(value));
        // In unreachable code a load may be what it loads.
        self.values[old] = Some(if new == old { editor.undef(editor.ty(old)) } else { new });
        self.erase(inst);
    }

    /// What stands for `value` so far. The chain that leads there is shortened on the way.
    pub fn resolve(&mut self, value: ValueId) -> ValueId {
        let mut last = value;
        while let Some(next) = self.values[last] {
            last = next;
        }
        let mut link = value;
        while let Some(next) = self.values[link] {
            (self.values[link], link) = (Some(last), next);
        }
        last
    }

    /// Makes all the changes.
    pub fn apply(mut self, editor: &mut Editor<'_>) {
        let doomed = std::mem::take(&mut self.doomed);
        for old in doomed.iter().flat_map(|&inst| editor.results(inst)).collect::<Vec<_>>() {
            let new = self.resolve(old);
            editor.replace_uses(old, new);
        }
        editor.erase_all(doomed);
    }
}
