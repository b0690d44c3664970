//! Looking through the instructions that make one value out of another.

use ir_core::{Def, Function, IdMap, Opcode, OperandId, ValueId};

use crate::adjacency::Adjacency;
use crate::tree::Tree;

bitflags::bitflags! {
    /// What a walk looks through.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Through: u16 {
        /// Casts that give the same reference, metatype or function under another type.
        const CASTS = 1;
        /// Casts that keep only the bits of a value.
        const BIT_CASTS = 1 << 1;
        /// `mark_dependence`.
        const DEPENDENCE = 1 << 2;
        /// Copies, borrows and moves.
        const OWNERSHIP = 1 << 3;
        /// Instructions that give their operand back with a note, such as `end_init_let_ref`.
        const MARKERS = 1 << 4;
        /// `begin_access`.
        const ACCESS_MARKERS = 1 << 5;
        /// From the address of a field, element or payload to that of the whole.
        const ADDRESS_PROJECTIONS = 1 << 6;
        /// `index_addr` and `tail_addr`.
        const INDEXING = 1 << 7;
        /// Casts between addresses, and between addresses and pointers.
        const ADDRESS_CASTS = 1 << 8;
        /// From a field, element or payload to the whole value.
        const VALUE_PROJECTIONS = 1 << 9;
        /// From a block argument to what the only branch to its block passes.
        const SOLE_ARGUMENTS = 1 << 10;
        /// From a closure to the same code in another representation.
        const FUNCTION_CONVERSIONS = 1 << 11;
        /// Checked casts, which may unwrap an `AnyObject` and so give another object.
        const CHECKED_CASTS = 1 << 12;

        /// Everything that leaves a reference pointing to the same object.
        const SAME_OBJECT = Self::CASTS.bits() | Self::DEPENDENCE.bits() | Self::OWNERSHIP.bits()
            | Self::MARKERS.bits() | Self::SOLE_ARGUMENTS.bits();
        /// Everything that leaves an address in the same storage.
        const SAME_STORAGE = Self::DEPENDENCE.bits() | Self::OWNERSHIP.bits() | Self::MARKERS.bits()
            | Self::ACCESS_MARKERS.bits() | Self::ADDRESS_PROJECTIONS.bits() | Self::INDEXING.bits()
            | Self::ADDRESS_CASTS.bits() | Self::SOLE_ARGUMENTS.bits();
    }
}

impl Through {
    /// The option that looks through `opcode`, and the operand that it leads to.
    pub(crate) fn classify(opcode: Opcode) -> (Self, usize) {
        use Opcode::*;
        let kind = match opcode {
            Upcast | UncheckedRefCast | InitExistentialRef | OpenExistentialRef
            | RefToBridgeObject | BridgeObjectToRef | ConvertFunction => Self::CASTS,
            UncheckedTrivialBitCast | UncheckedBitwiseCast | UncheckedValueCast => Self::BIT_CASTS,
            UnconditionalCheckedCast => Self::CHECKED_CASTS,
            MarkDependence => Self::DEPENDENCE,
            CopyValue
            | ExplicitCopyValue
            | BeginBorrow
            | BorrowedFrom
            | MoveValue
            | UncheckedOwnershipConversion => Self::OWNERSHIP,
            StoreBorrow => return (Self::MARKERS, 1),
            MarkUninitialized
            | MarkUnresolvedNonCopyableValue
            | MarkUnresolvedReferenceBinding
            | CopyableToMoveOnlyWrapper
            | MoveOnlyWrapperToCopyable
            | CopyableToMoveOnlyWrapperAddr
            | MoveOnlyWrapperToCopyableAddr
            | MoveOnlyWrapperToCopyableBox
            | DropDeinit
            | EndInitLetRef
            | BeginDeallocRef
            | EndCowMutation
            | BeginCowMutation => Self::MARKERS,
            BeginAccess => Self::ACCESS_MARKERS,
            TuplePackElementAddr => return (Self::ADDRESS_PROJECTIONS, 1),
            StructElementAddr
            | TupleElementAddr
            | InitEnumDataAddr
            | UncheckedTakeEnumDataAddr
            | InitExistentialAddr
            | OpenExistentialAddr
            | ProjectBlockStorage
            | VectorBaseAddr => Self::ADDRESS_PROJECTIONS,
            IndexAddr | TailAddr => Self::INDEXING,
            UncheckedAddrCast | AddressToPointer | PointerToAddress => Self::ADDRESS_CASTS,
            StructExtract | TupleExtract | UncheckedEnumData | DestructureStruct
            | DestructureTuple => Self::VALUE_PROJECTIONS,
            ThinToThickFunction | ConvertEscapeToNoEscape => Self::FUNCTION_CONVERSIONS,
            _ => Self::empty(),
        };
        (kind, 0)
    }

    /// The value that `value` is directly made from, if these options look through that.
    #[inline]
    pub fn step(self, function: &Function, value: ValueId) -> Option<ValueId> {
        match function.def(value) {
            Def::Result(inst) => {
                let opcode = function.opcode(inst);
                let (kind, position) = Self::classify(opcode);
                let is_uniqueness =
                    opcode == Opcode::BeginCowMutation && function.position(value) == 0;
                (self.intersects(kind) && !is_uniqueness).then(|| function.operand(inst, position))
            }
            Def::Argument(block)
                if self.contains(Self::SOLE_ARGUMENTS) && block != function.entry() =>
            {
                let edge = function.sole_incoming(block)?;
                let terminator = function.edge_terminator(edge);
                let kind = match function.opcode(terminator) {
                    Opcode::SwitchEnum => Self::VALUE_PROJECTIONS,
                    Opcode::CheckedCastBr => Self::CHECKED_CASTS,
                    _ => {
                        let passed = function.edge_args(edge).get(function.position(value))?;
                        return Some(function.value(passed));
                    }
                };
                self.contains(kind).then(|| function.operand(terminator, 0))
            }
            _ => None,
        }
    }

    /// The last value that [`Self::step`] leads to. To ask about many values, use [`Origins`].
    pub fn root(self, function: &Function, value: ValueId) -> ValueId {
        // Unreachable code may define values in a circle, which Brent's method notices.
        let (mut current, mut marked) = (value, value);
        for count in 1u64.. {
            match self.step(function, current) {
                None => break,
                Some(next) if next == marked => return value,
                Some(next) => current = next,
            }
            if count.is_power_of_two() {
                marked = current;
            }
        }
        current
    }
}

/// Where every value of a function comes from, also through phis whose inputs share a root.
///
/// In the graph of steps, with an extra start that leads to each value made from no other, a
/// value's root is its highest dominator below the start. That settles nests of phis at once.
#[derive(Debug, Default)]
pub struct Origins {
    roots: IdMap<ValueId, Option<ValueId>>,
}

impl Origins {
    /// Looks through what `through` names, and through phis.
    pub fn new(function: &Function, through: Through) -> Self {
        Self::by_steps(function, |value| through.step(function, value))
    }

    /// Looks through what `step` does, and through phis.
    pub(crate) fn by_steps(
        function: &Function,
        step: impl FnMut(ValueId) -> Option<ValueId>,
    ) -> Self {
        Self::by_steps_and_inputs(function, step, |input| function.value(input))
    }

    /// The same, with a say in which value each input of a phi stands for.
    pub(crate) fn by_steps_and_inputs(
        function: &Function,
        mut step: impl FnMut(ValueId) -> Option<ValueId>,
        passed: impl Fn(OperandId) -> ValueId,
    ) -> Self {
        let mut steps = Vec::new();
        for block in function.blocks() {
            for &arg in function.args(block) {
                match step(arg) {
                    Some(source) => steps.push((source, arg)),
                    None => steps.extend(phi_operands(function, arg).map(|it| (passed(it), arg))),
                }
            }
            for inst in function.insts(block) {
                for result in function.results(inst) {
                    steps.extend(step(result).map(|source| (source, result)));
                }
            }
        }
        Self::from_chains(function, &steps).unwrap_or_else(|| Self::from_steps(function, &steps))
    }

    /// The common case, in which each value has one source, and that comes before it.
    fn from_chains(function: &Function, steps: &[(ValueId, ValueId)]) -> Option<Self> {
        let mut roots = IdMap::filled(function.value_capacity(), None);
        for &(source, value) in steps {
            let root = *roots[source].get_or_insert(source);
            roots[value].replace(root).is_none().then_some(())?;
        }
        Some(Self { roots })
    }

    /// Each step is a source and a value made from it.
    fn from_steps(function: &Function, steps: &[(ValueId, ValueId)]) -> Self {
        // Only the values that take part get a node; the start is node 0.
        let mut nodes = IdMap::filled(function.value_capacity(), 0u32);
        let mut values = vec![steps[0].0];
        let mut node_of = |value| {
            if nodes[value] == 0 {
                nodes[value] = values.len() as u32;
                values.push(value);
            }
            nodes[value] as usize
        };
        let mut edges: Vec<_> =
            steps.iter().map(|step| (node_of(step.0), node_of(step.1))).collect();
        let mut is_made = vec![false; values.len()];
        edges.iter().for_each(|&(_, made)| is_made[made] = true);
        edges.extend((1..values.len()).filter(|&node| !is_made[node]).map(|node| (0, node)));

        let forward = Adjacency::new(values.len(), edges.iter().copied());
        let tree = Tree::build(values.len(), 0, |node| forward.of(node));
        let mut roots = IdMap::filled(function.value_capacity(), None);
        for root in tree.children(0) {
            tree.subtree(root).for_each(|node| roots[values[node]] = Some(values[root]));
        }
        Self { roots }
    }

    /// The value that `value` comes from, which may be itself.
    #[inline]
    pub fn root(&self, value: ValueId) -> ValueId {
        self.roots[value].unwrap_or(value)
    }
}

/// What the branches pass for `value`, if it is a phi and every edge passes something.
pub(crate) fn phi_sources(
    function: &Function,
    value: ValueId,
) -> impl Iterator<Item = ValueId> + '_ {
    phi_operands(function, value).map(|operand| function.value(operand))
}

fn phi_operands(function: &Function, value: ValueId) -> impl Iterator<Item = OperandId> + '_ {
    let is_fed = match function.def(value) {
        Def::Argument(block) if block != function.entry() => {
            let position = function.position(value);
            function.incoming(block).all(|edge| position < function.edge_args(edge).len())
        }
        _ => false,
    };
    is_fed.then(|| function.phi_inputs(value)).into_iter().flatten()
}
