//! Brings a variable with several definitions into SSA form.
//!
//! Make one [`SsaUpdater`] when the edges of the function are final, give it each [`Variable`],
//! and call [`SsaUpdater::finish`]. It adds only the block arguments that some use needs. Where
//! all that would merge is one value, that is used; where it is equal literals or references to
//! one function, a clone is, so that constants fold and calls stay direct.

mod borrowed_from;
mod flow;
mod join_edges;

pub use borrowed_from::update_borrowed_from;
pub use flow::{Flow, Joins, Merge, Source};
use hashbrown::HashMap;
use ir_analysis::lifetime::opens_scope;
use ir_core::{
    BlockId, EdgeId, Editor, Flag, Flags, Function, Opcode, OperandId, Ownership, Target, ValueId,
    ValueList, View, Written,
};

/// An object, never an address, that has different values in different blocks.
#[derive(Clone, Debug)]
pub struct Variable {
    ty: Written,
    blocks: Vec<BlockId>,
    values: Vec<ValueId>,
    is_always_defined: bool,
}

impl Variable {
    /// A variable of the type `ty`, which is `undef` until it is defined.
    pub fn new(ty: impl Into<Written>) -> Self {
        Self { ty: ty.into(), blocks: Vec::new(), values: Vec::new(), is_always_defined: false }
    }

    /// A variable that every path to a read defines anew, since it last passed a block that dominates
    /// all its definitions and reads. The loops and branches around that block then cost nothing.
    pub fn always_defined(ty: impl Into<Written>) -> Self {
        Self { is_always_defined: true, ..Self::new(ty) }
    }

    /// Says that the variable holds `value` at the end of `block`.
    pub fn define(&mut self, block: BlockId, value: ValueId) {
        self.blocks.push(block);
        self.values.push(value);
    }

    /// The ownership of a phi that takes over from the definitions.
    fn phi_flags(&self, view: View<'_>) -> Flags {
        let with = |kind| self.values.iter().copied().find(|&value| view.ownership(value) == kind);
        if with(Ownership::Owned).is_some() {
            Ownership::Owned.into()
        } else if let Some(borrowed) = with(Ownership::Guaranteed) {
            let flags = Flags::from(Ownership::Guaranteed);
            let reborrows = opens_scope(view, view.underlying_phi(borrowed));
            if reborrows { flags.with(Flag::Reborrow) } else { flags }
        } else {
            with(Ownership::Unowned).map_or_else(Flags::default, |_| Ownership::Unowned.into())
        }
    }
}

/// What the inputs of a merge have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Agreement {
    NoInput,
    Value(ValueId),
    Constant(ValueId),
    Nothing,
}

impl Agreement {
    fn and(self, other: Self, function: &Function) -> Self {
        use Agreement::*;
        match (self, other) {
            (NoInput, rest) | (rest, NoInput) => rest,
            _ if self == other => self,
            (Value(first) | Constant(first), Value(second) | Constant(second))
                if are_equal_constants(function, first, second) =>
            {
                Constant(first)
            }
            _ => Nothing,
        }
    }
}

fn are_equal_constants(function: &Function, first: ValueId, second: ValueId) -> bool {
    use Opcode::{FloatLiteral, FunctionRef, IntegerLiteral, StringLiteral};
    function.def_inst(first).zip(function.def_inst(second)).is_some_and(|(first, second)| {
        matches!(
            function.opcode(first),
            FunctionRef | IntegerLiteral | FloatLiteral | StringLiteral
        ) && function.spec(first) == function.spec(second)
    })
}

/// Adds the phis of any number of variables.
///
/// Branches get their new arguments in [`Self::finish`]. Until then the caller changes no edge,
/// and neither erases nor replaces a value that defines a variable.
pub struct SsaUpdater {
    joins: Joins,
    arguments: Vec<(EdgeId, ValueId)>,
    phis: Vec<ValueId>,
}

impl SsaUpdater {
    /// An updater for the function as its edges are now. This takes time linear in its blocks.
    pub fn new(view: View<'_>) -> Self {
        Self { joins: Joins::new(view), arguments: Vec::new(), phis: Vec::new() }
    }

    /// The index with which a caller can look at a [`Flow`] before it changes anything.
    pub fn joins(&self) -> &Joins {
        &self.joins
    }

    /// The value of `variable` at the start of each of `blocks`. Ask once for each variable.
    ///
    /// A phi consumes owned definitions and reborrows those that open a scope. If the uses asked
    /// for do not include all the ends, complete the lifetimes afterwards.
    pub fn values_at_start(
        &mut self,
        editor: &mut Editor<'_>,
        variable: &Variable,
        blocks: &[BlockId],
    ) -> Vec<ValueId> {
        let scope = self.scope(variable, blocks).unwrap_or(editor.entry());
        let flow = self.joins.flow(editor, scope, &variable.blocks, blocks);
        let undef = editor.undef(variable.ty.ty);
        let value_of = |source, merged: &[ValueId]| match source {
            Source::Write(write) => variable.values[write],
            Source::Merge(merge) => merged[merge],
            Source::Unwritten | Source::Unreachable => undef,
        };
        let agreements = agreements(editor, &flow, |source| value_of(source, &[]));
        let flags = variable.phi_flags(editor.view());
        let mut merged = Vec::with_capacity(flow.merges.len());
        for (merge, &agreement) in flow.merges.iter().zip(&agreements) {
            merged.push(match agreement {
                Agreement::NoInput => undef,
                Agreement::Value(value) => value,
                Agreement::Constant(value) => clone_constant(editor, value, merge.block),
                Agreement::Nothing => self.add_phi(editor, merge.block, variable.ty, flags),
            });
        }
        for (merge, &agreement) in flow.merges.iter().zip(&agreements) {
            if agreement == Agreement::Nothing {
                for &(edge, source) in &merge.inputs {
                    self.arguments.push((edge, value_of(source, &merged)));
                }
            }
        }
        flow.reads.iter().map(|&source| value_of(source, &merged)).collect()
    }

    /// Makes each of `uses` use the value that `variable` has there. Call it once for each variable.
    ///
    /// The definition given for a block serves the uses in that block too, except those that come
    /// before the instruction that makes it.
    pub fn rewrite_uses(
        &mut self,
        editor: &mut Editor<'_>,
        variable: &Variable,
        uses: &[OperandId],
    ) {
        let defined: HashMap<_, _> = variable.blocks.iter().zip(&variable.values).collect();
        let (mut exposed, mut blocks) = (Vec::new(), Vec::new());
        for &operand in uses {
            let user = editor.user(operand);
            let block = editor.block_of(user);
            let is_later =
                |def| editor.block_of(def) == block && editor.order(def) >= editor.order(user);
            match defined.get(&block) {
                Some(&&value) if !editor.def_inst(value).is_some_and(is_later) => {
                    editor.set_operand(operand, value);
                }
                _ => {
                    exposed.push(operand);
                    blocks.push(block);
                }
            }
        }
        let values = self.values_at_start(editor, variable, &blocks);
        for (operand, value) in exposed.into_iter().zip(values) {
            editor.set_operand(operand, value);
        }
    }

    /// Passes the new arguments, splitting the edges that cannot carry them, and gives the new
    /// phis. The ids of the operands of branches change, as do the results of `borrowed … from`.
    pub fn finish(mut self, editor: &mut Editor<'_>) -> Vec<ValueId> {
        self.arguments.sort_by_key(|&(edge, _)| edge);
        for along_one in self.arguments.chunk_by(|first, second| first.0 == second.0) {
            let added: ValueList = along_one.iter().map(|&(_, value)| value).collect();
            pass_along(editor, along_one[0].0, &added);
        }
        update_borrowed_from(editor, &self.phis);
        self.phis
    }

    /// A block that dominates the definitions and strictly dominates the reads, and at whose start
    /// the variable does not matter.
    fn scope(&self, variable: &Variable, reads: &[BlockId]) -> Option<BlockId> {
        let dominators = self.joins.dominators();
        let reachable = |block: &&BlockId| dominators.is_reachable(**block);
        let mut writes = variable.blocks.iter().filter(reachable);
        if variable.is_always_defined {
            let above = reads.iter().filter_map(|&read| dominators.idom(read));
            let mut blocks = writes.copied().chain(above);
            let first = blocks.next()?;
            return blocks.try_fold(first, |all, next| dominators.nearest_common(all, next));
        }
        let top = *writes.clone().min_by_key(|&&block| dominators.rank(block))?;
        (writes.all(|&block| dominators.dominates(top, block))
            && reads.iter().filter(reachable).all(|&read| dominators.strictly_dominates(top, read)))
        .then_some(top)
    }

    fn add_phi(
        &mut self,
        editor: &mut Editor<'_>,
        block: BlockId,
        ty: Written,
        flags: Flags,
    ) -> ValueId {
        let phi = editor.add_argument(block, ty, flags);
        self.phis.push(phi);
        if borrowed_from::is_needed(editor.view(), phi) {
            editor.at_start(block).borrowed(phi, ValueList::new())
        } else {
            phi
        }
    }
}

/// What the inputs of each merge agree on, assuming the best of cycles.
fn agreements(
    function: &Function,
    flow: &Flow,
    value_of: impl Fn(Source) -> ValueId,
) -> Vec<Agreement> {
    let direct = |merge: &Merge| {
        let sources = merge.inputs.iter().map(|&(_, source)| source);
        sources
            .filter(|source| matches!(source, Source::Write(_) | Source::Unwritten))
            .map(|source| Agreement::Value(value_of(source)))
            .fold(Agreement::NoInput, |all, next| all.and(next, function))
    };
    let mut agreements: Vec<Agreement> = flow.merges.iter().map(direct).collect();
    let successors = flow.successors();
    let mut pending: Vec<usize> = (0..agreements.len()).collect();
    while let Some(merge) = pending.pop() {
        for &next in &successors[merge] {
            let both = agreements[next].and(agreements[merge], function);
            if std::mem::replace(&mut agreements[next], both) != both {
                pending.push(next);
            }
        }
    }
    agreements
}

fn clone_constant(editor: &mut Editor<'_>, constant: ValueId, block: BlockId) -> ValueId {
    let Some(inst) = editor.def_inst(constant) else { return constant };
    let spec = editor.spec(inst);
    let clone = editor.at_start(block).insert(&spec);
    editor.result(clone)
}

/// Passes `added` for the last arguments of the target of `edge`.
fn pass_along(editor: &mut Editor<'_>, edge: EdgeId, added: &[ValueId]) {
    let (terminator, target) = (editor.edge_terminator(edge), editor.target(edge));
    let mut args: Vec<ValueId> = editor.edge_args(edge).map(|arg| editor.value(arg)).collect();
    if editor.opcode(terminator) == Opcode::Br {
        args.extend(added);
        return editor.set_edge_args(edge, &args);
    }
    let middle = editor.add_block_after(editor.source(edge));
    let produced = args.len()..editor.args(target).len() - added.len();
    for position in produced {
        let arg = editor.args(target)[position];
        args.push(editor.add_argument(middle, editor.written_type(arg), editor.flags_like(arg)));
    }
    args.extend(added);
    editor.set_edge_args(edge, &[]);
    editor.redirect(edge, middle);
    let debug = editor.debug_info(terminator);
    editor.at_end(middle).located(debug).br(Target::new(target, args));
}
