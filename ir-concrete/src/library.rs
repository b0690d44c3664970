//! The functions of C, of Swift's runtime and of its standard library that ossa has built in.
//!
//! Unoptimized SIL calls even small ones without carrying their bodies. This module says which is
//! which; the interpreter performs them and the back end writes code for them.

use std::ops::RangeInclusive;
use std::rc::Rc;

use ir_core::inst::Quoting;
use ir_core::{FunctionId, GlobalId, Member, MemberRef, Type};

use crate::{Concrete, Error, Layout, Method, Result, Shape};

/// `==`, `<`, `<=`, `>` or `>=`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Comparison {
    Equal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// `+`, `-`, `*`, `/` or `%`. On integers they trap where Swift's do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// One comparison of the first two arguments of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Test {
    /// The requirement that is called.
    pub comparison: Comparison,
    /// The arguments that it gets, in order.
    pub operands: [usize; 2],
    /// Whether its answer is inverted.
    pub negated: bool,
}

/// What a function without a body does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    /// Writes a byte to the output.
    PutChar,
    /// Allocates so many bytes.
    Allocate,
    /// Frees what was allocated.
    Free,
    /// Says that [`Self::AllocatedSize`] works.
    HasAllocatedSize,
    /// How many bytes an object has.
    AllocatedSize,
    /// A hook for debuggers.
    Nothing,
    /// The default of a comparison, in terms of another.
    Compare(Test),
    /// `min` or `max`: the second argument if the test holds, or else the first.
    Choose(Test),
    /// `==` of raw values if true, or else `!=`.
    SameRawValue(bool),
    /// `===` if true, or else `!==`.
    SameObject(bool),
    /// `isKnownUniquelyReferenced`.
    IsUnique,
    /// `swap`.
    Swap,
    /// `~=` of a range.
    RangeContains,
    /// `makeIterator` of a range.
    MakeIterator,
    /// `next` of such an iterator.
    Next,
    /// The square root of a float.
    SquareRoot,
    /// The absolute value of a number, which must fit.
    Absolute,
    /// A number as another type, which it must fit.
    Convert,
    /// The low bits of an integer as another type.
    Truncate,
    /// A comparison of two numbers.
    CompareNumbers(Comparison),
    /// An operator on two numbers, or a prefix one.
    Compute(Arithmetic),
    /// An operator that assigns to its first argument.
    Update(Arithmetic),
    /// A constant of a number type.
    Constant(i128),
}

impl Comparison {
    const ALL: [Self; 5] =
        [Self::Equal, Self::Less, Self::LessOrEqual, Self::Greater, Self::GreaterOrEqual];

    fn operator(self) -> &'static str {
        ["==", "<", "<=", ">", ">="][self as usize]
    }
}

impl Arithmetic {
    fn from_operator(operator: &str) -> Option<Self> {
        Some(match operator {
            "+" => Self::Add,
            "-" => Self::Subtract,
            "*" => Self::Multiply,
            "/" => Self::Divide,
            "%" => Self::Remainder,
            _ => return None,
        })
    }
}

impl Function {
    /// The built-in function called `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::exactly_named(name).or_else(|| {
            // A specialization that the library exports has the generic function's name, and a suffix.
            let name = name.strip_suffix("_Tg5")?;
            name.match_indices('F').find_map(|(end, _)| Self::exactly_named(&name[..=end]))
        })
    }

    fn exactly_named(name: &str) -> Option<Self> {
        use Comparison::{Equal, GreaterOrEqual, Less};
        let test = |comparison, operands, negated| Test { comparison, operands, negated };
        Some(match name {
            "putchar" => Self::PutChar,
            "malloc" | "swift_slowAlloc" => Self::Allocate,
            "free" | "swift_slowDealloc" => Self::Free,
            "_swift_stdlib_has_malloc_size" => Self::HasAllocatedSize,
            "_swift_stdlib_malloc_size" => Self::AllocatedSize,
            "swift_willThrowTypedImpl" | "swift_willThrow" => Self::Nothing,
            // The defaults of `Equatable.!=`, and of `>`, `<=` and `>=` of `Comparable`.
            "$sSQsE2neoiySbx_xtFZ" => Self::Compare(test(Equal, [0, 1], true)),
            "$sSLsE1goiySbx_xtFZ" => Self::Compare(test(Less, [1, 0], false)),
            "$sSLsE2leoiySbx_xtFZ" => Self::Compare(test(Less, [1, 0], true)),
            "$sSLsE2geoiySbx_xtFZ" => Self::Compare(test(Less, [0, 1], true)),
            "$ss3minyxx_xtSLRzlF" => Self::Choose(test(Less, [1, 0], false)),
            "$ss3maxyxx_xtSLRzlF" => Self::Choose(test(GreaterOrEqual, [1, 0], false)),
            "$ss2eeoiySbx_xtSYRzSQ8RawValueRpzlF" => Self::SameRawValue(true),
            "$ss2neoiySbx_xtSYRzSQ8RawValueRpzlF" | "$ss2neoiySbx_xtSQRzSYRzSQ8RawValueSYRpzlF" => {
                Self::SameRawValue(false)
            }
            "$ss3eeeoiySbyXlSg_ABtF" => Self::SameObject(true),
            "$ss3neeoiySbyXlSg_ABtF" => Self::SameObject(false),
            "$ss25isKnownUniquelyReferencedySbxzRlzClF"
            | "$ss25isKnownUniquelyReferencedySbxSgzRlzClF" => Self::IsUnique,
            "$ss4swapyyxz_xztlF" => Self::Swap,
            "$sSXsE2teoiySbx_5BoundQztFZ" => Self::RangeContains,
            "$sSlss16IndexingIteratorVyxG0B0RtzrlE04makeB0ACyF" => Self::MakeIterator,
            "$ss16IndexingIteratorV4next7ElementQzSgyF" => Self::Next,
            "_stdlib_squareRoot" | "_stdlib_squareRootf" | "sqrt" | "sqrtf" => Self::SquareRoot,
            // `magnitude` of `Double` and of `Float`, and `abs`.
            "$sSd9magnitudeSdvg" | "$sSf9magnitudeSfvg" | "$ss3absyxxSLRzs13SignedNumericRzlF" => {
                Self::Absolute
            }
            // `Double(Float)`, `Float(Double)`, and `init(_:)` of signed and of unsigned integers.
            "$sSdySdSfcfC"
            | "$sSfySfSdcfC"
            | "$sSZss17FixedWidthIntegerRzrlEyxqd__cSzRd__lufC"
            | "$sSUss17FixedWidthIntegerRzrlEyxqd__cSzRd__lufC" => Self::Convert,
            "$ss17FixedWidthIntegerPsE18truncatingIfNeededxqd___tcSzRd__lufC" => Self::Truncate,
            _ => return None,
        })
    }
}

impl Concrete<'_> {
    /// Whether `function`, which has no body, reports a fatal error or otherwise never returns.
    pub fn stops_program(&self, function: FunctionId) -> bool {
        let header = self.module.header(function);
        let results = self.types.function(header.ty.ty.ty()).map_or(&[][..], |ty| &ty.results);
        results.iter().any(|result| self.types.is_uninhabited(result.ty))
            || self.module.cx[header.name].starts_with("_swift_stdlib_report")
    }

    /// Whether `global` is the object that Swift's runtime shares among all empty arrays.
    pub fn is_empty_array(&self, global: GlobalId) -> bool {
        &self.module.cx[self.module.global(global).name] == "_swiftEmptyArrayStorage"
    }

    /// Whether `layout` is that of `Bool`, or of a float or an integer of up to 64 bits.
    pub fn is_number(&self, layout: &Layout) -> bool {
        let is_named = |name: &str| {
            let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
            ["Int", "UInt", "Bool", "Float", "Double"].contains(&stem)
        };
        self.library_name(layout.ty).is_some_and(is_named)
            && layout
                .number()
                .is_some_and(|n| matches!(n.shape, Shape::Int(..=64) | Shape::Float(32 | 64)))
    }

    /// Whether `layout` is that of one of the library's unsigned integers.
    pub fn is_unsigned(&self, layout: &Layout) -> bool {
        self.library_name(layout.ty).is_some_and(|name| name.starts_with("UInt"))
    }

    /// The values of an integer type of up to 64 bits.
    pub fn range(&self, layout: &Layout) -> Option<RangeInclusive<i128>> {
        let Shape::Int(bits @ ..=64) = layout.number()?.shape else { return None };
        let half = 1 << (bits - 1);
        Some(if bits == 1 || self.is_unsigned(layout) {
            0..=2 * half - 1
        } else {
            -half..=half - 1
        })
    }

    /// For a range of integers, whether it includes its upper bound.
    pub fn is_closed_range(&self, layout: &Layout) -> Result<bool> {
        let is_integer = |bound: &Layout| self.is_number(bound) && self.range(bound).is_some();
        match (self.library_name(layout.ty), layout.fields()) {
            (Some(name @ ("Range" | "ClosedRange")), [bound, _]) if is_integer(&bound.layout) => {
                Ok(name == "ClosedRange")
            }
            _ => Err(Error::Unsupported(format!(
                "this is built in only for ranges of integers, not for {}",
                self.types.display(layout.ty)
            ))),
        }
    }

    /// The witness of the number `ty` for `method`.
    pub fn number_witness(&mut self, ty: Type, method: Member) -> Option<Function> {
        let layout = self.layout(ty).ok().filter(|layout| self.is_number(layout))?;
        let (cx, range) = (&self.module.cx, self.range(&layout));
        let (protocol, name) = (&cx[cx[method].owner?], &cx[cx[method].name]);
        if let Some(comparison) = Comparison::ALL.into_iter().find(|c| c.operator() == name) {
            return Some(Function::CompareNumbers(comparison));
        }
        if let Some(operator) = name.strip_suffix('=').and_then(Arithmetic::from_operator) {
            return Some(Function::Update(operator));
        }
        Some(match name {
            "init"
                if protocol.ends_with("IntegerLiteral")
                    || protocol == "ExpressibleByFloatLiteral" =>
            {
                Function::Convert
            }
            "zero" => Function::Constant(0),
            "min" => Function::Constant(*range?.start()),
            "max" => Function::Constant(*range?.end()),
            "isSigned" => Function::Constant((*range?.start() < 0).into()),
            "bitWidth" => Function::Constant((layout.size * 8).into()),
            "_lowWord" => Function::Truncate,
            _ => Function::Compute(Arithmetic::from_operator(name)?),
        })
    }

    /// The function by which values of the type `ty` are compared.
    pub fn comparison_witness(&mut self, ty: Type, comparison: Comparison) -> Result<Method> {
        let protocol = if comparison == Comparison::Equal { "Equatable" } else { "Comparable" };
        self.named_witness(ty, protocol, comparison.operator(), None)
    }

    /// The getter of the `rawValue` of `ty`, and the number type that it gives.
    pub fn raw_value_witness(&mut self, ty: Type) -> Result<(Method, Rc<Layout>)> {
        let raw = self.associated_type(ty, self.module.cx.name("RawValue"));
        let raw = raw.and_then(|raw| self.layout(raw).ok()).filter(|raw| self.is_number(raw));
        let Some(raw) = raw else {
            let message = "this is built in only for raw values that are numbers";
            return Err(Error::Unsupported(message.to_owned()));
        };
        Ok((self.named_witness(ty, "RawRepresentable", "rawValue", Some("getter"))?, raw))
    }

    fn named_witness(
        &mut self,
        ty: Type,
        protocol: &str,
        name: &str,
        kind: Option<&str>,
    ) -> Result<Method> {
        let cx = &self.module.cx;
        let (owner, name, kind) =
            (Some(cx.name(protocol)), cx.name(name), kind.map(|kind| cx.name(kind)));
        let method = MemberRef { owner, name, quoting: Quoting::None, kind, signature: None };
        self.witness_method(ty, cx.member(method), 0)
    }
}
