//! Building structs, tuples and enums, and projecting out of them and out of objects and boxes.

use ir_core::types::{TypeKind, Wrapper};
use ir_core::{
    Decl, DeclKind, DeclTraits, Imm, InstId, Name, Opcode, Origin, SilType, Type, nearest_name,
};

use super::{Checked, Checker};

/// What a case of an enum holds.
pub(super) enum Payload {
    None,
    Of(Type),
    Unknown,
}

impl<'a> Checker<'a, '_> {
    #[inline]
    pub(super) fn aggregate(&mut self, inst: InstId, opcode: Opcode) -> Checked {
        use Opcode as O;
        match opcode {
            O::Struct | O::Tuple => self.construction(inst),
            O::Enum => self.enum_value(inst),
            O::StructExtract => {
                self.object(inst, 0).and_then(|ty| self.field(inst, ty, DeclKind::Struct))
            }
            O::StructElementAddr => {
                self.address(inst, 0).and_then(|ty| self.field(inst, ty, DeclKind::Struct))
            }
            O::RefElementAddr => {
                self.object(inst, 0).and_then(|ty| self.field(inst, ty, DeclKind::Class))
            }
            O::TupleExtract => self.object(inst, 0).and_then(|ty| self.element(inst, ty)),
            O::TupleElementAddr => self.address(inst, 0).and_then(|ty| self.element(inst, ty)),
            O::ProjectBox => self.object(inst, 0).and_then(|ty| self.element(inst, ty)),
            O::DestructureTuple => {
                self.object(inst, 0)?;
                self.require_kind(inst, 0, "a tuple", |kind| matches!(kind, TypeKind::Tuple(_)))
            }
            O::DestructureStruct => {
                let ty = self.object(inst, 0)?;
                self.layout(inst, ty, DeclKind::Struct).map(drop)
            }
            O::UncheckedEnumData => self.object(inst, 0).and_then(|ty| self.case(inst, ty)),
            O::InitEnumDataAddr | O::UncheckedTakeEnumDataAddr | O::InjectEnumAddr => {
                self.address(inst, 0).and_then(|ty| self.case(inst, ty))
            }
            O::SelectEnum => self.object(inst, 0).and_then(|_| self.select(inst)),
            O::SelectEnumAddr => self.address(inst, 0).and_then(|_| self.select(inst)),
            _ => Ok(()),
        }
    }

    fn member(&self, inst: InstId) -> Option<Name> {
        self.view.imms(inst).iter().find_map(|imm| match *imm {
            Imm::Member(member) => Some(self.view.cx()[member].name),
            _ => None,
        })
    }

    /// Demands that `ty` is declared as a `kind`, and gives its declaration if that lists exactly
    /// the members that this compiler's `ty` has.
    fn layout(&mut self, inst: InstId, ty: Type, kind: DeclKind) -> Checked<Option<&'a Decl>> {
        let decls = self.view.module.decls();
        // A compiler prints the module's own type and a library's by the same bare name.
        let has_twin = |id, decl: &Decl| {
            decl.traits.contains(DeclTraits::PRINTED)
                && decl.parent.is_none()
                && decls.find_in_libraries(decl.name).is_some_and(|twin| twin != id)
        };
        match self.types.decl(ty) {
            Some((id, decl)) if has_twin(id, decl) => return Ok(None),
            Some((_, decl)) if decl.kind == kind => {
                let is_exact =
                    decl.origin != Origin::StandardLibrary || decl.name == Name::OPTIONAL;
                return Ok(Some(decl).filter(|decl| is_exact && decl.lists_layout()));
            }
            _ if self.certain_kind(ty).is_none() => return Ok(None),
            _ => {}
        }
        let wanted = match kind {
            DeclKind::Struct => "a struct",
            DeclKind::Enum => "an enum",
            _ => "a class",
        };
        let message = format!(
            "`{}` needs {wanted}, and {} is not one",
            self.view.opcode(inst),
            self.show(SilType::object(ty))
        );
        self.fail("type-mismatch", inst, message, |_| {})
    }

    pub(super) fn enum_layout(&mut self, inst: InstId, ty: Type) -> Checked<Option<&'a Decl>> {
        self.layout(inst, ty, DeclKind::Enum)
    }

    fn unknown_member(
        &mut self,
        inst: InstId,
        ty: Type,
        (noun, name): (&str, Name),
        known: impl Iterator<Item = Name>,
    ) -> Checked {
        // A search for each of thousands of faults would be quadratic.
        const MAX_SEARCHES: usize = 100;
        let known = known.take(if self.findings.count() < MAX_SEARCHES { usize::MAX } else { 0 });
        let cx = self.view.cx();
        let nearest = nearest_name(&cx[name], known.map(|name| &cx[name]));
        let message = format!("{} has no {noun} `{}`", self.show(SilType::object(ty)), &cx[name]);
        self.fail("unknown-member", inst, message, |report| {
            report.help(match nearest {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => format!("name a {noun} that its declaration has"),
            });
        })
    }

    fn field(&mut self, inst: InstId, ty: Type, kind: DeclKind) -> Checked {
        match (self.layout(inst, ty, kind)?, self.member(inst)) {
            (Some(decl), Some(name)) if decl.field_index(name).is_none() => self.unknown_member(
                inst,
                ty,
                ("stored property", name),
                decl.fields.iter().map(|field| field.name),
            ),
            _ => Ok(()),
        }
    }

    fn element(&mut self, inst: InstId, ty: Type) -> Checked {
        let of_box = self.view.opcode(inst) == Opcode::ProjectBox;
        let length = match self.types.kind(self.types.unwrapped(ty)) {
            TypeKind::Tuple(elements) if !of_box => elements.len(),
            TypeKind::Box(cell) if of_box => cell.fields.len(),
            // `(_: T)` is read as `T`.
            _ if !of_box
                && self
                    .view
                    .written_type(self.view.operand(inst, 0))
                    .spelling
                    .is_some_and(|text| self.view.cx()[text].starts_with('(')) =>
            {
                1
            }
            _ => {
                return self.require_kind(
                    inst,
                    0,
                    if of_box { "a box" } else { "a tuple" },
                    |_| false,
                );
            }
        };
        match *self.view.imms(inst) {
            [Imm::Index(index)] if index as usize >= length => {
                let message = format!("{} has no element {index}", self.show(SilType::object(ty)));
                self.fail("unknown-member", inst, message, |report| {
                    report.help(format!("elements count from 0, and there are {length}"));
                })
            }
            _ => Ok(()),
        }
    }

    fn construction(&mut self, inst: InstId) -> Checked {
        let view = self.view;
        let [Imm::Type(written)] = *view.imms(inst) else {
            return (0..view.operands(inst).len())
                .try_for_each(|position| self.object(inst, position).map(drop));
        };
        let (ty, types) = (written.ty.ty(), self.types);
        if view.opcode(inst) == Opcode::Struct {
            // A declaration without any stored property may only be a sketch.
            let layout =
                self.layout(inst, ty, DeclKind::Struct)?.filter(|decl| !decl.fields.is_empty());
            let Some(decl) = layout.filter(|_| types.unwrapped(ty) == ty) else { return Ok(()) };
            self.parts(inst, ty, decl.fields.iter().map(|field| types.field_type(ty, field.name)))
        } else if let TypeKind::Tuple(elements) = types.kind(ty) {
            self.parts(inst, ty, elements.iter().map(|element| Some(element.ty)))
        } else {
            Ok(())
        }
    }

    fn parts(
        &mut self,
        inst: InstId,
        whole: Type,
        parts: impl ExactSizeIterator<Item = Option<Type>>,
    ) -> Checked {
        let (types, given) = (self.types, self.view.operands(inst).len());
        self.expect_count(inst, given, parts.len(), "element", || {
            format!("${} has", types.display(whole))
        })?;
        parts.enumerate().try_for_each(|(position, part)| {
            self.expect_operand(inst, position, SilType::object(part.unwrap_or(Type::UNKNOWN)))
        })
    }

    pub(super) fn known_case(
        &mut self,
        inst: InstId,
        ty: Type,
        decl: &Decl,
        name: Name,
    ) -> Checked {
        if decl.case_index(name).is_some() {
            return Ok(());
        }
        self.unknown_member(inst, ty, ("case", name), decl.cases.iter().map(|case| case.name))
    }

    pub(super) fn payload(&self, ty: Type, case: Name) -> Payload {
        let is_wrapped = matches!(self.types.kind(ty), TypeKind::Wrapped(Wrapper::MoveOnly, _));
        let is_declared =
            || self.types.decl(ty).is_some_and(|(_, decl)| decl.case_index(case).is_some());
        match self.types.payload_type(ty, case) {
            Some(payload) => Payload::Of(if is_wrapped { Type::UNKNOWN } else { payload }),
            None if is_declared() => Payload::None,
            None => Payload::Unknown,
        }
    }

    fn case(&mut self, inst: InstId, ty: Type) -> Checked {
        let (Some(decl), Some(name)) = (self.enum_layout(inst, ty)?, self.member(inst)) else {
            return Ok(());
        };
        self.known_case(inst, ty, decl, name)?;
        let needs_payload =
            !matches!(self.view.opcode(inst), Opcode::InjectEnumAddr | Opcode::Enum);
        if needs_payload && matches!(self.payload(ty, name), Payload::None) {
            let problem =
                format!("names the case `{}`, which has no payload", &self.view.cx()[name]);
            return self.misuse("unknown-member", inst, &problem, "name a case that has one");
        }
        Ok(())
    }

    fn enum_value(&mut self, inst: InstId) -> Checked {
        let Some(value) = self.view.get::<ir_core::inst::Enum>(inst) else { return Ok(()) };
        let (cx, ty) = (self.view.cx(), value.ty.ty());
        self.case(inst, ty)?;
        let (name, given) = (cx[value.case].name, usize::from(value.payload.is_some()));
        let wants = || format!("the case `{}` has", &cx[name]);
        match self.payload(ty, name) {
            Payload::None => self.expect_count(inst, given, 0, "payload", wants),
            Payload::Of(payload) => {
                self.expect_count(inst, given, 1, "payload", wants)?;
                self.expect_operand(inst, 0, SilType::object(payload))
            }
            Payload::Unknown => Ok(()),
        }
    }

    fn select(&mut self, inst: InstId) -> Checked {
        self.cases_of(inst)?;
        let result = self.view.ty(self.view.result(inst));
        (1..self.view.operands(inst).len())
            .try_for_each(|position| self.expect_operand(inst, position, result))
    }
}
