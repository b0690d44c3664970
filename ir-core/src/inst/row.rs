//! One row of the instruction table, and the macro that derives everything else from the rows.

use super::effects::EffectRule;
use super::field::FieldKind;
use super::result_ownership::OwnershipRule;
use super::result_types::TypeRule;
use super::roles::Role;
use super::{InstSpec, Opcode};
use crate::{Function, InstId};

/// How many results an instruction has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// None.
    Zero,
    /// Exactly one.
    One,
    /// As many as its types say.
    Many,
}

bitflags::bitflags! {
    /// What kind of instruction it is, and where it is legal.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u16 {
        /// It ends a block.
        const TERMINATOR = 1;
        /// It ends the function.
        const EXIT = 1 << 1;
        /// Only in functions with ownership.
        const OSSA = 1 << 2;
        /// Only in functions without ownership.
        const PLAIN = 1 << 3;
        /// Only in raw SIL.
        const RAW = 1 << 4;
        /// Only in lowered SIL.
        const LOWERED = 1 << 5;
        /// Only in the initializer of a global.
        const INITIALIZER = 1 << 6;
        /// Swift 6 has dropped it.
        const SWIFT_5 = 1 << 7;
        /// Swift 6.0 does not have it yet.
        const SWIFT_6_1 = 1 << 8;
        /// It calls its first operand, or makes a closure of it.
        const CALL = 1 << 9;
        /// It defines a local archetype.
        const OPENS = 1 << 10;
        /// It frees the top of the stack.
        const POPS = 1 << 11;
        /// It opens a scope that other instructions must close.
        const BEGINS_SCOPE = 1 << 12;
        /// It closes the scope of its first operand.
        const ENDS_SCOPE = 1 << 13;
        /// It only informs the debugger.
        const DEBUG = 1 << 14;
        /// It carries an error slot. Swift has no such instruction.
        const ERROR_SLOT = 1 << 15;
    }
}

/// The description of one instruction.
pub struct Row {
    pub(super) mnemonic: &'static str,
    /// What it means.
    pub doc: &'static str,
    /// What follows the mnemonic, in the notation of [`super::syntax`].
    pub syntax: &'static str,
    /// The names and kinds of its fields.
    pub fields: &'static [(&'static str, FieldKind)],
    /// How many of the fields are immediates.
    pub imm_count: usize,
    /// How many results it has.
    pub arity: Arity,
    /// What kind of instruction it is, and where it is legal.
    pub traits: Traits,
    /// One for each operand field; the last also serves any further operands.
    pub(crate) roles: &'static [Role],
    pub(crate) may_forward: bool,
    pub(crate) result: Option<(TypeRule, OwnershipRule)>,
    pub(crate) effects: EffectRule,
}

/// A typed view of one instruction, with its fields by name.
pub trait InstView: Sized {
    /// The instruction that it views.
    const OPCODE: Opcode;
    /// The view of `inst`, if that is such an instruction.
    fn of(function: &Function, inst: InstId) -> Option<Self>;
    /// The instruction with this view's fields, to insert in place of the one viewed.
    fn to_spec(&self) -> InstSpec;
}

impl Opcode {
    /// The word that starts the instruction.
    #[inline]
    pub fn mnemonic(self) -> &'static str {
        self.row().mnemonic
    }

    /// The instruction that `word` starts.
    pub fn from_mnemonic(word: &str) -> Option<Self> {
        static BY_MNEMONIC: std::sync::LazyLock<hashbrown::HashMap<&str, Opcode>> =
            std::sync::LazyLock::new(|| {
                Opcode::ALL.iter().map(|&opcode| (opcode.mnemonic(), opcode)).collect()
            });
        BY_MNEMONIC.get(word).copied()
    }

    /// Whether it has any of `traits`.
    #[inline]
    pub fn is(self, traits: Traits) -> bool {
        self.row().traits.intersects(traits)
    }

    /// Whether it ends a block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        self.is(Traits::TERMINATOR)
    }
}

impl std::fmt::Display for Opcode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.mnemonic())
    }
}

/// What the cursor's method gives: the result if there is exactly one, and else the instruction.
macro_rules! inserted {
    (type One) => {
        $crate::ValueId
    };
    (type $($other:ident)?) => {
        $crate::InstId
    };
    ($cursor:ident, $inst:ident, One) => {
        $cursor.function().result($inst)
    };
    ($cursor:ident, $inst:ident, $($other:ident)?) => {
        $inst
    };
}

/// Rows have the form
/// `Name mnemonic "syntax" (field: Kind = ROLE, …) -> Arity(type_rule, OWNERSHIP), EFFECTS, TRAITS;`
macro_rules! instructions {
    ($(
        $(#[doc = $doc:literal])*
        $name:ident $mnemonic:ident $syntax:literal ($($field:ident: $kind:ty $(= $role:expr)?),*)
        $(-> $arity:ident($type_rule:expr, $ownership:expr))?, $effects:expr $(, $($traits:ident)|+)?;
    )*) => {
        /// Which instruction something is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Opcode { $($(#[doc = $doc])* $name,)* }

        impl Opcode {
            /// Every instruction.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// Its row of the table.
            #[inline]
            pub fn row(self) -> &'static Row {
                &ROWS[self as usize]
            }
        }

        static ROWS: [Row; Opcode::ALL.len()] = [$(Row {
            mnemonic: match stringify!($mnemonic).as_bytes() {
                [b'r', b'#', ..] => stringify!($mnemonic).split_at(2).1,
                _ => stringify!($mnemonic),
            },
            doc: concat!($($doc),*),
            syntax: $syntax,
            fields: &[$((stringify!($field), <$kind as Field>::KIND)),*],
            imm_count: 0 $(+ matches!(<$kind as Field>::KIND, FieldKind::Imm(_)) as usize)*,
            arity: [$(Arity::$arity,)? Arity::Zero][0],
            traits: Traits::empty()$($(.union(Traits::$traits))+)?,
            roles: &[$($($role,)?)*],
            may_forward: super::roles::Role::any_forwards(&[$($($role,)?)*]),
            result: [$(Some(($type_rule as TypeRule, $ownership)),)? None][0],
            effects: $effects,
        }),*];

        /// The typed view of any instruction, to match on.
        #[derive(Clone, Debug)]
        pub enum Inst { $($(#[doc = $doc])* $name($name),)* }

        impl Inst {
            /// The view of `inst`, unless it lacks a field that its row asks for.
            pub fn of(function: &Function, inst: InstId) -> Option<Self> {
                match function.opcode(inst) {
                    $(Opcode::$name => $name::of(function, inst).map(Self::$name),)*
                }
            }
        }

        $(
            $(#[doc = $doc])*
            #[doc = concat!("\n\n```text\n", stringify!($mnemonic), " ", $syntax, "\n```")]
            #[derive(Clone, Debug)]
            pub struct $name {
                /// The instruction.
                pub id: InstId,
                /// Its flags.
                pub flags: Flags,
                $(#[doc = concat!("The `", stringify!($field), "` of the syntax above.")] pub $field: <$kind as Field>::Value,)*
            }

            impl InstView for $name {
                const OPCODE: Opcode = Opcode::$name;

                #[inline]
                fn of(function: &Function, id: InstId) -> Option<Self> {
                    if function.opcode(id) != Opcode::$name {
                        return None;
                    }
                    let _reader = &mut FieldReader::new(function, id);
                    Some(Self { id, flags: function.flags(id), $($field: <$kind as Field>::read(_reader)?,)* })
                }

                #[inline]
                fn to_spec(&self) -> InstSpec {
                    let spec = &mut InstSpec { flags: self.flags, ..InstSpec::new(Opcode::$name) };
                    $(<$kind as Field>::write(Clone::clone(&self.$field), spec);)*
                    spec.clone()
                }
            }
        )*

        #[allow(clippy::too_many_arguments, reason = "a method has one for each field of its row")]
        impl Cursor<'_, '_> {$(
            $(#[doc = $doc])*
            #[inline]
            pub fn $mnemonic(&mut self, $($field: impl Into<<$kind as Field>::Value>),*) -> inserted!(type $($arity)?) {
                let spec = &mut InstSpec::new(Opcode::$name);
                $(<$kind as Field>::write($field.into(), spec);)*
                let inst = self.insert(spec);
                inserted!(self, inst, $($arity)?)
            }
        )*}
    };
}
pub(super) use {inserted, instructions};
