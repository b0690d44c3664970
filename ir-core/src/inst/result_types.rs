//! The types of the results of an instruction, from its operands and immediates.

use smallvec::{SmallVec, smallvec};

use super::{Flag, Flags, Imm, InstSpec, Opcode};
use crate::types::{
    BuiltinType, Convention, Coroutine, FunctionTraits, FunctionType, Representation, TypeKind,
    Types, Wrapper,
};
use crate::{InstId, Origin, SilType, Type, TypeList, View, Written};

/// The result types that a rule gives, or nothing if it cannot tell.
type Results = Option<SmallVec<[Written; 2]>>;

/// The type column of the table.
pub(crate) type TypeRule = fn(&Shape<'_>) -> Results;

/// What a type rule sees of an instruction.
pub(crate) struct Shape<'a> {
    types: Types<'a>,
    flags: Flags,
    imms: &'a [Imm],
    operand_count: usize,
    operand: &'a dyn Fn(usize) -> Option<Written>,
}

/// The result types that an instruction must have.
#[derive(Clone, Debug)]
pub struct Inferred {
    /// One for each result.
    pub types: SmallVec<[Written; 2]>,
    /// Whether a type that the text gives them counts for more: the private fields of the built-in
    /// table differ between versions, foreign functions are bridged, and with opaque values an indirect yield is no address.
    pub approximate: bool,
}

impl View<'_> {
    /// The result types that the row of `inst` gives it, if they can be worked out.
    #[inline]
    pub fn infer_results(self, inst: InstId) -> Option<Inferred> {
        let operands = self.operands(inst);
        let operand = |position| Some(self.written_type(self.value(operands.get(position)?)));
        let shape = Shape {
            types: self.types(),
            flags: self.flags(inst),
            imms: self.imms(inst),
            operand_count: operands.len(),
            operand: &operand,
        };
        shape.infer(self.opcode(inst))
    }

    pub(crate) fn infer_results_of(self, spec: &InstSpec) -> Option<Inferred> {
        let operand = |position: usize| Some(self.written_type(*spec.operands.get(position)?));
        let shape = Shape {
            types: self.types(),
            flags: spec.flags,
            imms: &spec.imms,
            operand_count: spec.operands.len(),
            operand: &operand,
        };
        shape.infer(spec.opcode)
    }
}

impl<'a> Shape<'a> {
    fn infer(&self, opcode: Opcode) -> Option<Inferred> {
        use Opcode::{
            BeginApply, DestructureStruct, RefElementAddr, StructElementAddr, StructExtract,
        };
        let types = (opcode.row().result?.0)(self)?;
        let approximate = match opcode {
            StructExtract | StructElementAddr | RefElementAddr | DestructureStruct => {
                let owner = self.types.decl(self.first()?.ty());
                owner.is_some_and(|(_, decl)| decl.origin == Origin::StandardLibrary)
                    || types.iter().any(|field| self.is_foreign_function(field.ty.ty()))
            }
            BeginApply => {
                let may_be_opaque = |by: Convention| by.is_indirect() && !by.is_inout();
                self.signature()?.yields.iter().any(|yielded| may_be_opaque(yielded.convention))
            }
            _ => false,
        };
        Some(Inferred { types, approximate })
    }

    /// Whether `ty` is a function with a `@convention`, whose declaration does not spell out how
    /// its arguments are bridged and passed.
    fn is_foreign_function(&self, ty: Type) -> bool {
        let function = self.types.function(self.types.optional_payload(ty).unwrap_or(ty));
        function.is_some_and(|function| !matches!(function.repr, Representation::Thick(_)))
    }

    fn first(&self) -> Option<SilType> {
        Some((self.operand)(0)?.ty).filter(|ty| !ty.is_unknown())
    }

    fn find<T>(&self, pick: impl Fn(Imm) -> Option<T>) -> Option<T> {
        self.imms.iter().copied().find_map(pick)
    }

    fn written(&self) -> Option<Written> {
        self.find(|imm| if let Imm::Type(written) = imm { Some(written) } else { None })
    }

    fn index(&self) -> Option<usize> {
        self.find(|imm| if let Imm::Index(index) = imm { Some(index as usize) } else { None })
    }

    fn member(&self) -> Option<crate::Name> {
        self.find(|imm| {
            if let Imm::Member(member) = imm { Some(self.types.cx()[member].name) } else { None }
        })
    }

    fn substitutions(&self) -> Option<TypeList> {
        self.find(|imm| if let Imm::Substitutions(list) = imm { Some(list) } else { None })
    }

    fn signature(&self) -> Option<&'a FunctionType> {
        self.types.call_signature(self.written()?.ty.ty(), self.substitutions()?)
    }

    fn intern(&self, kind: TypeKind) -> Type {
        self.types.cx().ty(kind)
    }

    /// `part` as projected out of the first operand: an address if that is one, and move-only too.
    fn projected(&self, part: Type) -> Option<SilType> {
        let whole = self.first()?;
        let move_only = |ty| matches!(self.types.kind(ty), TypeKind::Wrapped(Wrapper::MoveOnly, _));
        let wrap = move_only(whole.ty())
            && !move_only(part)
            && self.types.properties(part).copyable != crate::types::Fact::No;
        Some(whole.with(if wrap {
            self.intern(TypeKind::Wrapped(Wrapper::MoveOnly, part))
        } else {
            part
        }))
    }
}

fn one(ty: impl Into<Written>) -> Results {
    Some(smallvec![ty.into()])
}

/// The names that the table uses.
pub(super) mod rules {
    use super::*;

    macro_rules! constant_rules {
        ($($name:ident => $ty:ident,)*) => {$(
            pub fn $name(_: &Shape<'_>) -> Results {
                one(Type::$ty)
            }
        )*};
    }

    constant_rules! {
        unit => UNIT,
        int1 => INT1,
        word => WORD,
        raw_pointer => RAW_POINTER,
        bridge_object => BRIDGE_OBJECT,
        token => TOKEN,
        pack_index => PACK_INDEX,
    }

    pub fn not_inferred(_: &Shape<'_>) -> Results {
        None
    }

    pub fn written(shape: &Shape<'_>) -> Results {
        one(shape.written()?)
    }

    pub fn written_last(shape: &Shape<'_>) -> Results {
        if let Imm::Type(written) = *shape.imms.last()? { one(written) } else { None }
    }

    pub fn written_or_unit(shape: &Shape<'_>) -> Results {
        written(shape).or_else(|| one(Type::UNIT))
    }

    pub fn written_address(shape: &Shape<'_>) -> Results {
        let written = shape.written()?;
        one(written.replaced(written.ty.to_address()))
    }

    pub fn first_operand(shape: &Shape<'_>) -> Results {
        one((shape.operand)(0)?)
    }

    pub fn last_operand(shape: &Shape<'_>) -> Results {
        one((shape.operand)(shape.operand_count.checked_sub(1)?)?)
    }

    pub fn loaded(shape: &Shape<'_>) -> Results {
        let address = (shape.operand)(0)?;
        one(address.replaced(address.ty.to_object()))
    }

    pub fn concrete(shape: &Shape<'_>) -> Results {
        let formal = shape
            .imms
            .iter()
            .rev()
            .find_map(|imm| if let Imm::Formal(formal) = imm { Some(*formal) } else { None })?;
        one(formal.replaced(SilType::object(shape.types.lower_opaque(formal.ty.ty()))))
    }

    pub fn concrete_address(shape: &Shape<'_>) -> Results {
        let object = concrete(shape)?[0];
        one(object.replaced(object.ty.to_address()))
    }

    pub fn box_field(shape: &Shape<'_>) -> Results {
        one(SilType::address(shape.types.box_field(shape.first()?.ty(), shape.index()?)?))
    }

    pub fn field(shape: &Shape<'_>) -> Results {
        // The built-in table describes one platform; another may store another type here.
        if let Some((_, decl)) = shape.types.decl(shape.first()?.ty())
            && decl.origin == Origin::StandardLibrary
            && let [Imm::Member(member)] = *shape.imms
            && let cx = shape.types.cx()
            && cx[member].owner.is_some_and(|owner| {
                owner != decl.name
                    && cx[owner].starts_with('_')
                    && !cx[owner].ends_with(&cx[decl.name])
            })
        {
            return None;
        }
        one(shape.projected(shape.types.field_type(shape.first()?.ty(), shape.member()?)?)?)
    }

    pub fn field_address(shape: &Shape<'_>) -> Results {
        one(SilType::address(shape.types.field_type(shape.first()?.ty(), shape.member()?)?))
    }

    pub fn payload(shape: &Shape<'_>) -> Results {
        one(shape.projected(shape.types.payload_type(shape.first()?.ty(), shape.member()?)?)?)
    }

    pub fn tuple_element(shape: &Shape<'_>) -> Results {
        one(shape.projected(shape.types.tuple_element(shape.first()?.ty(), shape.index()?)?)?)
    }

    pub fn elements(shape: &Shape<'_>) -> Results {
        let elements = shape.types.element_types(shape.first()?.ty())?;
        elements.into_iter().map(|element| Some(shape.projected(element)?.into())).collect()
    }

    pub fn tuple_of_operands(shape: &Shape<'_>) -> Results {
        let element =
            |position| Some((shape.operand)(position)?.ty.ty()).filter(|&ty| ty != Type::UNKNOWN);
        match shape.operand_count {
            0 => written_or_unit(shape),
            1 => written(shape).or_else(|| one(element(0)?)),
            count => written(shape).or_else(|| {
                one(shape.types.cx().tuple((0..count).map(element).collect::<Option<Vec<_>>>()?))
            }),
        }
    }

    pub fn vector_of_operands(shape: &Shape<'_>) -> Results {
        let count = shape.intern(TypeKind::Integer(shape.operand_count as i64));
        one(shape.intern(TypeKind::Builtin(BuiltinType::FixedArray(count, shape.first()?.ty()))))
    }

    pub fn array_element(shape: &Shape<'_>) -> Results {
        let TypeKind::Builtin(BuiltinType::FixedArray(_, element)) =
            *shape.types.kind(shape.first()?.ty())
        else {
            return None;
        };
        one(SilType::address(shape.types.lower_opaque(element)))
    }

    fn inside_wrapper(shape: &Shape<'_>) -> Option<Type> {
        if let TypeKind::Wrapped(_, inner) = *shape.types.kind(shape.first()?.ty()) {
            Some(inner)
        } else {
            None
        }
    }

    fn wrapped(shape: &Shape<'_>, wrapper: Wrapper) -> Results {
        let operand = shape.first()?;
        one(operand.with(shape.intern(TypeKind::Wrapped(wrapper, operand.ty()))))
    }

    pub fn referent(shape: &Shape<'_>) -> Results {
        one(inside_wrapper(shape)?)
    }

    pub fn block_capture(shape: &Shape<'_>) -> Results {
        one(SilType::address(inside_wrapper(shape)?))
    }

    pub fn unowned_storage(shape: &Shape<'_>) -> Results {
        wrapped(shape, Wrapper::Unowned)
    }

    pub fn weak_storage(shape: &Shape<'_>) -> Results {
        wrapped(shape, Wrapper::Weak)
    }

    pub fn move_only(shape: &Shape<'_>) -> Results {
        wrapped(shape, Wrapper::MoveOnly)
    }

    pub fn copyable(shape: &Shape<'_>) -> Results {
        let operand = shape.first()?;
        let TypeKind::Box(cell) = shape.types.kind(operand.ty()) else {
            return one(operand.with(inside_wrapper(shape)?));
        };
        let mut cell = cell.clone();
        cell.fields.iter_mut().for_each(|field| field.ty = shape.types.unwrapped(field.ty));
        one(shape.intern(TypeKind::Box(cell)))
    }

    pub fn uniqueness_and_buffer(shape: &Shape<'_>) -> Results {
        Some(smallvec![Type::INT1.into(), (shape.operand)(0)?])
    }

    pub fn two_bits(shape: &Shape<'_>) -> Results {
        one(shape.types.cx().tuple([Type::INT1; 2]))
    }

    fn builtin_named(shape: &Shape<'_>, name: &str) -> Results {
        one(shape.intern(TypeKind::Builtin(BuiltinType::from_name(name, shape.types.cx()))))
    }

    pub fn continuation(shape: &Shape<'_>) -> Results {
        builtin_named(shape, "RawUnsafeContinuation")
    }

    pub fn executor(shape: &Shape<'_>) -> Results {
        builtin_named(shape, "Executor")
    }

    pub fn optional_actor(shape: &Shape<'_>) -> Results {
        let actor = shape.types.named(shape.types.cx().name("Actor"), &[]);
        one(shape
            .types
            .named(crate::Name::OPTIONAL, &[shape.intern(TypeKind::Existential([actor].into()))]))
    }

    pub fn call_result(shape: &Shape<'_>) -> Results {
        let callee = shape.signature()?;
        let passes_no_addresses = shape.operand_count == callee.params.len() + 1;
        one(shape.types.result_type(
            callee
                .results
                .iter()
                .filter(|result| passes_no_addresses || !result.convention.is_indirect()),
        ))
    }

    pub fn result_and_slot(shape: &Shape<'_>) -> Results {
        let mut results = one(shape.types.result_type(shape.signature()?.direct_results()))?;
        results.extend((shape.operand)(1).filter(|slot| !slot.ty.is_address()));
        Some(results)
    }

    pub fn yields_and_token(shape: &Shape<'_>) -> Results {
        let callee = shape.signature()?;
        let yielded = callee.yields.iter().map(|yielded| {
            if yielded.convention.is_indirect() {
                SilType::address(yielded.ty)
            } else {
                SilType::object(yielded.ty)
            }
        });
        let frame = (callee.coroutine == Some(Coroutine::YieldOnce2))
            .then(|| SilType::address(Type::TOKEN));
        Some(
            yielded.chain([SilType::object(Type::TOKEN)]).chain(frame).map(Written::from).collect(),
        )
    }

    pub fn closure(shape: &Shape<'_>) -> Results {
        let mut closure =
            shape.types.specialized(shape.written()?.ty.ty(), shape.substitutions()?)?;
        let left = (closure.params.len() + 1).checked_sub(shape.operand_count)?;
        closure.params = closure.params.get(..left)?.into();
        let guaranteed = shape.flags.has(Flag::CalleeGuaranteed);
        closure.repr = Representation::Thick(if guaranteed {
            Convention::Guaranteed
        } else {
            Convention::Owned
        });
        closure.traits.set(FunctionTraits::NO_ESCAPE, shape.flags.has(Flag::OnStack));
        closure.traits.remove(FunctionTraits::PSEUDOGENERIC);
        if shape.flags.has(Flag::IsolatedAny) {
            closure.annotations = [shape.types.cx().name("@isolated(any)")].into();
        }
        for result in &mut closure.results {
            result.convention = match result.convention {
                Convention::Autoreleased => Convention::Owned,
                Convention::UnownedInnerPointer => Convention::Unowned,
                other => other,
            };
        }
        one(shape.intern(TypeKind::Function(Box::new(closure))))
    }

    fn with_annotations(shape: &Shape<'_>, annotations: &[crate::Name]) -> Results {
        let function = shape.types.function(shape.first()?.ty())?;
        one(shape.intern(TypeKind::Function(Box::new(FunctionType {
            annotations: annotations.into(),
            ..function.clone()
        }))))
    }

    pub fn differentiable(shape: &Shape<'_>) -> Results {
        let linear = shape.imms.len() == 1;
        with_annotations(
            shape,
            &[shape.types.cx().name(if linear {
                "@differentiable(_linear)"
            } else {
                "@differentiable(reverse)"
            })],
        )
    }

    /// The type of a derivative needs tangent types, which only a typed use tells.
    pub fn extracted_function(shape: &Shape<'_>) -> Results {
        written(shape)
            .or_else(|| with_annotations(shape, &[]).filter(|_| shape.flags.has(Flag::Original)))
    }
}
