//! Builds the graph of a [`Flow`] from the uses of each value, and solves it.

use ir_core::types::{Convention, Fact};
use ir_core::{Def, Id, InstId, MemoryUse, Opcode, OperandId, Ownership, Traits, ValueId, View};
use smallvec::SmallVec;

use super::{Exposure, Flow, Node, Owners};
use crate::access::{is_allocation, points_to_memory};
use crate::adjacency::Adjacency;
use crate::calls::is_full_call;
use crate::effects::Behavior;
use crate::{Escape, Storage, Through};

impl Flow {
    pub fn new(behavior: Behavior<'_, '_>) -> Self {
        let view = behavior.view;
        let node = |group: u32| {
            let value = ValueId::new(group as usize);
            if matches!(view.def(value), Def::Undef | Def::Erased) {
                return Node { group, ..Node::default() };
            }
            let is_counted = view.ownership(value) == Ownership::Owned
                || !view.types().is_trivial(view.ty(value).ty());
            Node { group, is_counted, owners: Owners::GLOBAL, ..Node::default() }
        };
        let nodes = (0..view.value_capacity() as u32).map(node).collect();
        let mut builder =
            Builder { behavior, view, nodes, edges: Vec::new(), forwardings: Vec::new() };
        view.all_insts().for_each(|inst| builder.add(inst));
        builder.finish()
    }
}

struct Builder<'a, 's> {
    behavior: Behavior<'a, 's>,
    view: View<'a>,
    nodes: Vec<Node>,
    /// Every way in which a reference gets from one node to another.
    edges: Vec<(usize, usize)>,
    /// Those that go through neither memory nor a call.
    forwardings: Vec<(usize, usize)>,
}

impl Builder<'_, '_> {
    fn is_counted(&self, value: ValueId) -> bool {
        self.nodes[value.index()].is_counted
    }

    /// The node of `value`: itself, or what the memory at this address holds, if we follow that.
    fn node(&self, value: ValueId) -> Option<usize> {
        if !self.view.ty(value).is_address() {
            return Some(value.index());
        }
        match self.behavior.facts.accesses.storage(value) {
            Storage::Stack(base) | Storage::Argument(base) if self.view.ty(base).is_address() => {
                Some(base.index())
            }
            _ => None,
        }
    }

    fn escape(&mut self, value: ValueId, escape: Escape) {
        if let Some(node) = self.node(value).filter(|_| self.is_counted(value)) {
            self.nodes[node].escape = self.nodes[node].escape.max(escape);
        }
    }

    fn connect(&mut self, from: ValueId, to: ValueId) {
        let Some(source) = self.node(from).filter(|_| self.is_counted(from) && self.is_counted(to))
        else {
            return;
        };
        let storage =
            self.view.ty(to).is_address().then(|| self.behavior.facts.accesses.storage(to));
        self.edges.extend(self.node(to).map(|target| (source, target)));
        match storage {
            None | Some(Storage::Stack(_)) => {}
            Some(storage) if storage.convention(self.view) == Some(Convention::Out) => {
                self.escape(from, Escape::ToResult)
            }
            Some(_) => self.escape(from, Escape::Global),
        }
    }

    fn expose(&mut self, address: ValueId, exposure: Exposure) {
        let storage = self.behavior.facts.accesses.storage(address);
        let (Storage::Stack(holder)
        | Storage::Argument(holder)
        | Storage::Box { object: holder, .. }
        | Storage::Class { object: holder, .. }
        | Storage::Tail { object: holder }) = storage
        else {
            return;
        };
        let node = &mut self.nodes[holder.index()];
        (node.escape, node.exposure) = (Escape::Global, node.exposure.max(exposure));
    }

    /// The results of `inst`, and the arguments that it produces for its successors.
    fn products(&self, inst: InstId) -> impl Iterator<Item = ValueId> + use<'_> {
        let function = self.view.function;
        let produced = function.edges(inst).flat_map(|edge| function.args(function.target(edge)));
        function.results(inst).chain(produced.copied())
    }

    fn add(&mut self, inst: InstId) {
        let view = self.view;
        if is_full_call(view.opcode(inst)) {
            return self.add_call(inst);
        }
        for operand in view.operands(inst) {
            let value = view.value(operand);
            if points_to_memory(view, value) {
                self.add_address_use(inst, operand);
            } else if self.is_counted(value) {
                self.add_reference_use(inst, operand);
            }
        }
    }

    fn add_call(&mut self, call: InstId) {
        let is_coroutine = self.view.opcode(call) == Opcode::BeginApply;
        let (mut returned, mut results) = (Vec::new(), Vec::new());
        let summary = self.behavior.summary(call);
        self.behavior.arguments(call, summary, |argument, convention, parameter| {
            if convention == Some(Convention::Out) {
                results.push(argument);
            } else if parameter.escape == Escape::ToResult && !is_coroutine {
                returned.push(argument);
            } else if parameter.escape != Escape::None || is_coroutine {
                self.escape(argument, Escape::Global);
            }
            let is_address = self.view.ty(argument).is_address();
            let leaks = match is_address {
                true => parameter.leaks_address,
                false => points_to_memory(self.view, argument),
            };
            if leaks {
                self.expose(argument, Exposure::Leaked);
            } else if is_address && is_coroutine {
                self.expose(argument, Exposure::Lent);
            }
        });
        if !returned.is_empty() {
            results.extend(self.products(call));
            for &result in &results {
                returned.iter().for_each(|&argument| self.connect(argument, result));
            }
        }
    }

    fn add_address_use(&mut self, inst: InstId, operand: OperandId) {
        use Opcode::*;
        let view = self.view;
        let (address, opcode) = (view.value(operand), view.opcode(inst));
        let (kind, position) = Through::classify(opcode);
        if Through::SAME_STORAGE.intersects(kind)
            && view.operand_position(operand) == Some(position)
        {
            match self.behavior.facts.accesses.storage(address) {
                // The caller cannot tell that more than its argument is accessed.
                Storage::Argument(_) if kind == Through::INDEXING => {
                    self.expose(address, Exposure::Leaked)
                }
                // Under another type, a reference may be read as plain bits.
                Storage::Stack(base) | Storage::Argument(base)
                    if kind == Through::ADDRESS_CASTS =>
                {
                    self.nodes[base.index()].escape = Escape::Global;
                }
                _ => {}
            }
            return;
        }
        let is_pointer = !view.ty(address).is_address();
        match (opcode, view.memory_use(operand)) {
            _ if opcode.is(Traits::DEBUG) => {}
            (Br | CondBr | PartialApply | Yield, _) if !is_pointer => {
                self.expose(address, Exposure::Lent)
            }
            (MarkDependence | MarkDependenceAddr, _) => self.expose(address, Exposure::Lent),
            _ if is_pointer => self.expose(address, Exposure::Leaked),
            (Load | LoadBorrow, _) => self.connect(address, view.result(inst)),
            (CopyAddr | ExplicitCopyAddr, MemoryUse::Read | MemoryUse::Take) => {
                self.connect(address, view.operand(inst, 1))
            }
            (DestroyAddr, _) | (_, MemoryUse::Assign) => self.destroy(address),
            (
                _,
                MemoryUse::None | MemoryUse::Dealloc | MemoryUse::Init | MemoryUse::InitOnSuccess,
            ) => {}
            (
                SwitchEnumAddr | SelectEnumAddr | ValueMetatype | ExistentialMetatype | FixLifetime
                | IsUnique,
                _,
            ) => {}
            (Assign | DeinitExistentialAddr | MarkFunctionEscape, _) => {
                self.escape(address, Escape::Global)
            }
            (PackElementGet | PackElementSet, _) => self.expose(address, Exposure::Lent),
            (_, MemoryUse::Escape | MemoryUse::Project) => self.expose(address, Exposure::Leaked),
            _ => self.escape(address, Escape::Global),
        }
    }

    fn add_reference_use(&mut self, inst: InstId, operand: OperandId) {
        use Opcode::*;
        let view = self.view;
        let (value, opcode) = (view.value(operand), view.opcode(inst));
        let is_first = view.operand_position(operand) == Some(0);
        match opcode {
            Br | CondBr => {
                view.phi_fed_by(operand).into_iter().for_each(|phi| self.forward(value, phi))
            }
            Return | Throw => self.escape(value, Escape::ToResult),
            Store | StoreBorrow => self.connect(value, view.operand(inst, 1)),
            DestroyValue | ReleaseValue => self.destroy(value),
            RefElementAddr | RefTailAddr | ProjectBox | DebugValue | EndBorrow | EndLifetime
            | ExtendLifetime | FixLifetime | StrongRetain | StrongRelease | RetainValue
            | ClassMethod | SuperMethod | WitnessMethod | ValueMetatype | ExistentialMetatype
            | SelectEnum | DeallocRef | DeallocStackRef | DeallocBox | DeallocStack
            | SetDeallocating | ClassifyBridgeObject | IgnoredUse => {}
            MarkDependence | BorrowedFrom | BeginDeallocRef if !is_first => {}
            _ if passes_references_on(opcode) => {
                let products: SmallVec<[_; 4]> = self.products(inst).collect();
                products.into_iter().for_each(|product| self.forward(value, product));
            }
            _ => self.escape(value, Escape::Global),
        }
    }

    fn forward(&mut self, from: ValueId, to: ValueId) {
        if self.is_counted(to) {
            self.edges.push((from.index(), to.index()));
            self.forwardings.push((from.index(), to.index()));
        }
    }

    /// The `deinit` of a noncopyable value may hand its members on; an object cannot save itself.
    fn destroy(&mut self, value: ValueId) {
        if self.view.types().properties(self.view.ty(value).ty()).copyable != Fact::Yes {
            self.escape(value, Escape::Global);
        }
    }

    /// Whose objects `value` refers to, apart from those that forwardings bring.
    fn own_owners(&self, value: ValueId) -> Owners {
        use Opcode::*;
        let view = self.view;
        let inst = match view.def(value) {
            Def::Result(inst) => inst,
            _ if view.is_parameter(value) => return Owners::parameter(view.position(value)),
            _ => match view.producing_edge(value) {
                Some(edge) => view.edge_terminator(edge),
                None => return Owners::default(),
            },
        };
        match view.opcode(inst) {
            _ if is_allocation(view, value) => Owners::LOCAL,
            UnconditionalCheckedCast | CheckedCastBr => Owners::GLOBAL,
            Struct | Tuple | Enum | ThinToThickFunction | ValueToBridgeObject => Owners::default(),
            opcode if passes_references_on(opcode) && self.is_counted(view.operand(inst, 0)) => {
                Owners::default()
            }
            _ => Owners::GLOBAL,
        }
    }

    fn finish(mut self) -> Flow {
        for value in (0..self.nodes.len()).map(ValueId::new) {
            if self.is_counted(value) && !self.view.ty(value).is_address() {
                self.nodes[value.index()].owners = self.own_owners(value);
            }
        }
        let Self { mut nodes, edges, forwardings, .. } = self;
        propagate(&mut nodes, forwardings.iter().copied(), |from, to| {
            let owners = Owners(to.owners.0 | from.owners.0);
            std::mem::replace(&mut to.owners, owners) != owners
        });
        propagate(&mut nodes, edges.iter().map(|&(from, to)| (to, from)), |to, from| {
            let escape = from.escape.max(to.escape);
            std::mem::replace(&mut from.escape, escape) != escape
        });
        for &(from, to) in &edges {
            let (first, second) = (find_group(&mut nodes, from), find_group(&mut nodes, to));
            nodes[first.max(second)].group = first.min(second) as u32;
        }
        for node in 0..nodes.len() {
            nodes[node].group = nodes[nodes[node].group as usize].group;
        }
        Flow { nodes }
    }
}

/// Whether the results of `opcode` refer to objects that its operands refer to, and to no others.
fn passes_references_on(opcode: Opcode) -> bool {
    use Opcode::*;
    (Through::SAME_OBJECT | Through::VALUE_PROJECTIONS | Through::CHECKED_CASTS)
        .intersects(Through::classify(opcode).0)
        || matches!(opcode, Struct | Tuple | Enum | SwitchEnum | CheckedCastBr)
}

/// Applies `update` along `edges` until it reports no more change in the node that an edge enters.
fn propagate(
    nodes: &mut [Node],
    edges: impl ExactSizeIterator<Item = (usize, usize)> + Clone,
    update: impl Fn(Node, &mut Node) -> bool,
) {
    let mut changed: Vec<_> = edges
        .clone()
        .filter(|&(from, to)| update(nodes[from], &mut nodes[to]))
        .map(|edge| edge.1)
        .collect();
    if changed.is_empty() {
        return;
    }
    let graph = Adjacency::new(nodes.len(), edges);
    while let Some(from) = changed.pop() {
        changed.extend(graph.of(from).filter(|&to| update(nodes[from], &mut nodes[to])));
    }
}

fn find_group(nodes: &mut [Node], mut node: usize) -> usize {
    while nodes[node].group as usize != node {
        nodes[node].group = nodes[nodes[node].group as usize].group;
        node = nodes[node].group as usize;
    }
    node
}
