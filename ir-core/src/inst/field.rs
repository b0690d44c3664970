//! The kinds of field that a row of the instruction table can have.

use smallvec::SmallVec;

use super::{BuiltinName, Imm, InstSpec, Integer, Ownership, Target, ValueList};
use crate::{
    BlockId, CaseList, EdgeId, Function, GenericsId, IdRange, InstId, KeyPathId, Member, Name,
    OperandId, SilType, Type, TypeList, ValueId, VariableId, Written,
};

/// How a field is stored and spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    /// One operand.
    Value,
    /// All the remaining operands.
    Values,
    /// A successor, and its arguments if it takes any.
    Block,
    /// All the remaining successors.
    Blocks,
    /// An immediate.
    Imm(ImmKind),
}

/// Reads the fields of one instruction in the order of its row.
pub struct FieldReader<'a> {
    function: &'a Function,
    operands: IdRange<OperandId>,
    imms: std::slice::Iter<'a, Imm>,
    edges: IdRange<EdgeId>,
}

impl<'a> FieldReader<'a> {
    #[inline]
    pub(super) fn new(function: &'a Function, inst: InstId) -> Self {
        Self {
            function,
            operands: function.operands(inst),
            imms: function.imms(inst).iter(),
            edges: function.edges(inst),
        }
    }
}

/// A kind of field: what a view holds for it, and how that is stored.
pub trait Field {
    /// What a view holds.
    type Value;
    /// How it is stored.
    const KIND: FieldKind;
    /// Takes the field from an instruction, if it is there.
    fn read(reader: &mut FieldReader<'_>) -> Option<Self::Value>;
    /// Adds the field to an instruction.
    fn write(value: Self::Value, spec: &mut InstSpec);
}

macro_rules! fields {
    ($($(#[$doc:meta])* $name:ident: $value:ty = $kind:expr, |$reader:ident| $read:expr, |$v:ident, $spec:ident| $write:expr;)*) => {$(
        $(#[$doc])*
        pub struct $name;

        impl Field for $name {
            type Value = $value;
            const KIND: FieldKind = $kind;
            #[inline]
            fn read($reader: &mut FieldReader<'_>) -> Option<$value> { $read }
            fn write($v: $value, $spec: &mut InstSpec) { $write }
        }
    )*};
}

fields! {
    /// One operand.
    Value: ValueId = FieldKind::Value,
        |r| Some(r.function.value(r.operands.next()?)),
        |value, spec| spec.operands.push(value);
    /// All the remaining operands.
    Values: ValueList = FieldKind::Values,
        |r| Some(r.operands.by_ref().map(|operand| r.function.value(operand)).collect()),
        |values, spec| spec.operands.extend(values);
    /// A successor whose arguments, if any, the instruction produces.
    Block: BlockId = FieldKind::Block,
        |r| Some(r.function.target(r.edges.next()?)),
        |block, spec| spec.edges.push((block, 0));
    /// All the remaining successors.
    Blocks: SmallVec<[BlockId; 4]> = FieldKind::Blocks,
        |r| Some(r.edges.by_ref().map(|edge| r.function.target(edge)).collect()),
        |blocks, spec| spec.edges.extend(blocks.into_iter().map(|block| (block, 0)));
    /// A successor and the arguments passed to it.
    Branch: Target = FieldKind::Block,
        |r| {
            let edge = r.edges.next()?;
            Some(Target::new(r.function.target(edge), r.function.edge_args(edge).map(|arg| r.function.value(arg))))
        },
        |target, spec| {
            spec.edges.push((target.block, target.args.len() as u32));
            spec.operands.extend(target.args);
        };
}

macro_rules! immediate_fields {
    ($($(#[$doc:meta])* $name:ident: $value:ty, $pattern:pat => $read:expr, |$v:pat_param| $write:expr;)*) => {
        /// The kinds of immediate field.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ImmKind { $($(#[$doc])* $name,)* }

        $(
            $(#[$doc])*
            pub struct $name;

            impl Field for $name {
                type Value = $value;
                const KIND: FieldKind = FieldKind::Imm(ImmKind::$name);
                #[inline]
                fn read(reader: &mut FieldReader<'_>) -> Option<$value> {
                    match *reader.imms.next()? { $pattern => Some($read), _ => None }
                }
                fn write($v: $value, spec: &mut InstSpec) { spec.imms.push($write) }
            }
        )*
    };
}

immediate_fields! {
    /// `$T` or `$*T`.
    Lowered: SilType, Imm::Type(written) => written.ty, |ty| Imm::Type(ty.into());
    /// A formal type, without a `$` unless the row spells one.
    Formal: Type, Imm::Formal(written) => written.ty.ty(), |ty| Imm::Formal(Written::from(ty));
    /// `<A, B>`, or nothing.
    Substitutions: TypeList, Imm::Substitutions(list) => list, |list| Imm::Substitutions(list);
    /// The element types of `[tail_elems $T * %count]`, whose counts are the remaining operands.
    TailTypes: TypeList, Imm::Types(list) => list, |list| Imm::Types(list);
    /// `@name`.
    Symbol: Name, Imm::Symbol(name) => name, |name| Imm::Symbol(name);
    /// `#Type.member`.
    Property: Member, Imm::Member(member) => member, |member| Imm::Member(member);
    /// `#Type.member : Signature`.
    Method: Member, Imm::Member(member) => member, |member| Imm::Member(member);
    /// The cases of a `switch_enum` or `select_enum`. One more successor or operand is the default.
    Cases: CaseList, Imm::Cases(cases) => cases, |cases| Imm::Cases(cases);
    /// An integer of any size.
    Int: Integer, Imm::Integer(value) => value, |value| Imm::Integer(value);
    /// A position or a count.
    Index: u32, Imm::Index(index) => index, |index| Imm::Index(index);
    /// `"text"`, with its escapes as written.
    Quoted: Name, Imm::String(text) => text, |text| Imm::String(text);
    /// One bare word or number.
    Word: Name, Imm::Words(word) => word, |word| Imm::Words(word);
    /// Numbers with spaces between them.
    Indices: Name, Imm::Words(words) => words, |words| Imm::Words(words);
    /// The quoted name of a builtin.
    BuiltinId: BuiltinName, Imm::Builtin(name) => name, |name| Imm::Builtin(name);
    /// `@owned` and the like.
    Kind: Ownership, Imm::Ownership(kind) => kind, |kind| Imm::Ownership(kind);
    /// `<each T>`, with its text.
    Signature: (GenericsId, Name), Imm::Signature(id, text) => (id, text), |(id, text)| Imm::Signature(id, text);
    /// `let, name "x"` and so on.
    Variable: VariableId, Imm::Variable(id) => id, |id| Imm::Variable(id);
    /// The pattern of a key path.
    Pattern: KeyPathId, Imm::KeyPath(id) => id, |id| Imm::KeyPath(id);
}

/// A field that may be missing. An optional operand or successor is the last of its row.
pub struct Opt<F>(std::marker::PhantomData<F>);

impl<F: Field> Field for Opt<F> {
    type Value = Option<F::Value>;
    const KIND: FieldKind = F::KIND;

    #[inline]
    fn read(reader: &mut FieldReader<'_>) -> Option<Self::Value> {
        Some(F::read(reader))
    }

    fn write(value: Self::Value, spec: &mut InstSpec) {
        match (value, F::KIND) {
            (Some(value), _) => F::write(value, spec),
            (None, FieldKind::Imm(_)) => spec.imms.push(Imm::Absent),
            (None, _) => {}
        }
    }
}
