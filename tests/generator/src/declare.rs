//! Invents the types of one program, and declares the functions that belong to them.

use fastrand::Rng;
use ir_core::build::{Dispatched, ModuleBuilder, Signature};
use ir_core::types::{Convention, Representation, TypeKind};
use ir_core::{FunctionFlag, FunctionId, Linkage, Type};

use crate::world::*;
use crate::{Options, Result};

/// No type holds one that is heavier, so that making a value stays short.
const MAX_PART_WEIGHT: u32 = 5;

/// A function that is declared with the types, and defined once there is something to call.
pub enum Pending {
    /// The deinitializer of a class, or of the subclass at this position.
    Deinit(Ty, Option<usize>),
    LoudDeinit,
    /// A virtual method of a class.
    Method(Ty),
    /// Its override in a subclass.
    Override(Ty),
    Witness(Ty),
    Closure(Vec<Capture>),
}

struct Declarer<'a> {
    builder: &'a mut ModuleBuilder,
    rng: &'a mut Rng,
    suffix: &'a str,
    names: u32,
    shapes: Vec<Shape>,
    pending: Vec<(FunctionId, Pending)>,
}

/// A world without functions to call, and the functions that its types still need bodies for.
pub fn world(
    builder: &mut ModuleBuilder,
    rng: &mut Rng,
    suffix: String,
    support: Support,
    options: Options,
) -> Result<(World, Vec<(FunctionId, Pending)>)> {
    let traps = rng.u8(..8) == 0 && options.traps;
    let mut declarer =
        Declarer { builder, rng, suffix: &suffix, names: 0, shapes: vec![], pending: vec![] };
    declarer.add(Type::INT64, Form::Int, &[]);
    let error = declarer.class()?;
    declarer.structure()?;
    declarer.some_types()?;
    let (requirement, conformers) = declarer.protocol()?;
    declarer.closure()?;
    declarer.some_types()?;
    let callback_bodies = vec![declarer.closure_body(true)?, declarer.closure_body(true)?];
    let loud = declarer.loud()?;
    let cx = &declarer.builder.module().cx;
    let parameter = cx.ty(TypeKind::Param(cx.name("T")));
    let parameter = declarer.add(parameter, Form::Parameter, &[]);
    declarer.optional_of(parameter);
    let Declarer { shapes, pending, .. } = declarer;
    let mut counter =
        |name| builder.declare_global_as(&format!("{name}{suffix}"), Linkage::Hidden, Type::INT64);
    let (tally, counter) = (counter("tally")?, counter("counter")?);
    let world = World {
        size: options.size,
        traps,
        observes_lifetimes: options.observes_lifetimes,
        support,
        cells: shapes.iter().map(|shape| builder.cell(shape.ty)).collect(),
        shapes,
        requirement,
        conformers,
        error,
        loud,
        optional_cases: builder.optional_cases(),
        callback: maps_integer(closure_signature().no_escape()).to_type(&builder.module().cx),
        callback_bodies,
        tally,
        globals: vec![Global::Eager(counter)],
        functions: Vec::new(),
        suffix,
    };
    Ok((world, pending))
}

fn closure_signature() -> Signature {
    Signature::new().representation(Representation::Thick(Convention::Guaranteed))
}

fn maps_integer(signature: Signature) -> Signature {
    signature.param(Convention::Unowned, Type::INT64).result(Convention::Unowned, Type::INT64)
}

impl Declarer<'_> {
    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}{}", self.names, self.suffix)
    }

    fn add(&mut self, ty: Type, form: Form, parts: &[Ty]) -> Ty {
        let types = self.builder.module().types();
        let mut parts = parts.iter().map(|part| &self.shapes[part.0]);
        let weight = 1 + parts.clone().map(|part| part.weight).sum::<u32>();
        let (trivial, loadable) = match form {
            Form::Existential | Form::Parameter => (false, false),
            Form::Class(_) | Form::Closure(_) => (false, true),
            _ => (parts.clone().all(|part| part.trivial), parts.all(|part| part.loadable)),
        };
        debug_assert_eq!(trivial, types.is_trivial(ty));
        // Two entries for one type would only look different to the generator.
        let known = self.shapes.iter().position(|shape| shape.ty == ty);
        known.map(Ty).unwrap_or_else(|| {
            self.shapes.push(Shape { ty, form, trivial, loadable, weight });
            Ty(self.shapes.len() - 1)
        })
    }

    fn part_where(&mut self, fits: impl Fn(&Shape) -> bool) -> Ty {
        let fits = |(_, shape): &(usize, &Shape)| shape.weight <= MAX_PART_WEIGHT && fits(shape);
        let fitting: Vec<_> = self.shapes.iter().enumerate().filter(fits).collect();
        let chosen = self.rng.choice(fitting).filter(|_| self.rng.u8(..5) > 0);
        chosen.map_or(INT, |(index, _)| Ty(index))
    }

    fn part(&mut self) -> Ty {
        self.part_where(|_| true)
    }

    /// A type that is lowered the same on its own and as a generic argument.
    fn plain_part(&mut self) -> Ty {
        self.part_where(|shape| !matches!(shape.form, Form::Closure(_)))
    }

    fn some_types(&mut self) -> Result<()> {
        for _ in 0..self.rng.u8(1..=3) {
            match self.rng.u8(..8) {
                0 | 1 => self.structure()?,
                2 | 3 => self.enumeration()?,
                4 => self.tuple(),
                5 => self.class()?,
                _ => {
                    let payload = self.plain_part();
                    self.optional_of(payload)
                }
            };
        }
        Ok(())
    }

    fn field(&mut self, owner: Type, name: &str, ty: Ty, mutable: bool) -> Result<Field> {
        let add =
            if mutable { ModuleBuilder::add_field } else { ModuleBuilder::add_immutable_field };
        let member = add(self.builder, owner, name, self.shapes[ty.0].ty)?;
        Ok(Field { member, ty, mutable })
    }

    fn structure(&mut self) -> Result<Ty> {
        let name = self.name("S");
        let ty = self.builder.declare_struct(&name)?;
        let parts: Vec<Ty> = (0..self.rng.u8(1..=3)).map(|_| self.part()).collect();
        let fields = ["a", "b", "c"].into_iter().zip(&parts);
        let fields = fields.map(|(name, &part)| self.field(ty, name, part, true));
        let form = Form::Struct(fields.collect::<Result<_>>()?);
        Ok(self.add(ty, form, &parts))
    }

    fn tuple(&mut self) -> Ty {
        let parts = [self.plain_part(), self.plain_part()];
        let ty = self.builder.module().cx.tuple(parts.map(|part| self.shapes[part.0].ty));
        self.add(ty, Form::Tuple(parts.into()), &parts)
    }

    fn enumeration(&mut self) -> Result<Ty> {
        let name = self.name("E");
        let ty = self.builder.declare_enum(&name)?;
        let mut cases = Vec::new();
        for name in &["x", "y", "z"][..self.rng.usize(2..=3)] {
            let payload = (self.rng.u8(..3) > 0).then(|| self.part());
            let payload_type = payload.map(|payload| self.shapes[payload.0].ty);
            cases.push(Case {
                member: self.builder.add_case(ty, name, payload_type.as_slice())?,
                payload,
            });
        }
        let parts: Vec<Ty> = cases.iter().filter_map(|case| case.payload).collect();
        Ok(self.add(ty, Form::Enum(cases), &parts))
    }

    fn optional_of(&mut self, payload: Ty) -> Ty {
        let [none, some] = self.builder.optional_cases();
        let cases = vec![
            Case { member: none, payload: None },
            Case { member: some, payload: Some(payload) },
        ];
        self.add(self.builder.optional(self.shapes[payload.0].ty), Form::Enum(cases), &[payload])
    }

    fn class(&mut self) -> Result<Ty> {
        let (name, own) = (self.name("C"), Ty(self.shapes.len()));
        let ty = self.builder.declare_class(&name)?;
        let (part, mutable) = (self.part(), self.rng.u8(..4) > 0);
        let fields = vec![self.field(ty, "id", INT, false)?, self.field(ty, "a", part, mutable)?];
        let (method, function) =
            self.builder.add_method(ty, "m", maps_integer(Signature::new()))?;
        self.pending.push((function, Pending::Method(own)));
        self.pending.push((self.builder.declare_deallocator(ty)?, Pending::Deinit(own, None)));
        let subclasses = (0..self.rng.usize(..3))
            .map(|position| self.subclass(ty, &method, position))
            .collect::<Result<_>>()?;
        Ok(self.add(ty, Form::Class(Box::new(Class { fields, method, subclasses })), &[part]))
    }

    fn subclass(&mut self, base: Type, method: &Dispatched, position: usize) -> Result<Subclass> {
        let (name, class) = (self.name("D"), Ty(self.shapes.len()));
        let ty = self.builder.declare_subclass(&name, base)?;
        let part = self.part_where(|shape| shape.weight <= 2);
        let fields = vec![self.field(ty, "b", part, true)?];
        if self.rng.bool() {
            let function = self.builder.add_override(ty, method)?;
            self.pending.push((function, Pending::Override(class)));
        }
        let deinit = self.builder.declare_deallocator(ty)?;
        self.pending.push((deinit, Pending::Deinit(class, Some(position))));
        Ok(Subclass { ty, fields })
    }

    fn loud(&mut self) -> Result<Loud> {
        let name = self.name("Loud");
        let ty = self.builder.declare_class(&name)?;
        self.pending.push((self.builder.declare_deallocator(ty)?, Pending::LoudDeinit));
        let field = self.field(ty, "id", INT, true)?.member;
        Ok(Loud { ty, field, optional: self.builder.optional(ty) })
    }

    /// Declares `P`, lets the first class and struct conform to it, and adds `any P`.
    fn protocol(&mut self) -> Result<(Dispatched, Vec<Ty>)> {
        let name = self.name("P");
        let protocol = self.builder.declare_protocol(&name)?;
        let requirement =
            self.builder.add_requirement(protocol, "p", maps_integer(Signature::new()))?;
        let conformers = vec![Ty(1), Ty(2)];
        for &ty in &conformers {
            let witness = self.builder.add_witness(self.shapes[ty.0].ty, &requirement)?;
            self.pending.push((witness, Pending::Witness(ty)));
        }
        self.add(self.builder.existential(protocol), Form::Existential, &conformers[..1]);
        Ok((requirement, conformers))
    }

    fn closure(&mut self) -> Result<Ty> {
        let bodies = vec![self.closure_body(false)?, self.closure_body(false)?];
        let ty = maps_integer(closure_signature()).to_type(&self.builder.module().cx);
        Ok(self.add(ty, Form::Closure(bodies), &[Ty(1)]))
    }

    fn closure_body(&mut self, on_stack: bool) -> Result<ClosureBody> {
        let (mut signature, mut captures) = (maps_integer(Signature::new()), Vec::new());
        for _ in 0..self.rng.u8(u8::from(on_stack)..=2) {
            let ty = self.part_where(|shape| shape.loadable);
            let shape = &self.shapes[ty.0];
            let (capture, convention, passed) = match self.rng.u8(..3) {
                0 => (Capture::Cell(ty), Convention::Guaranteed, self.builder.cell(shape.ty)),
                1 if on_stack => (Capture::Variable(ty), Convention::InoutAliasable, shape.ty),
                _ => (Capture::Value(ty), shape.lent(), shape.ty),
            };
            captures.push(capture);
            signature = signature.param(convention, passed);
        }
        let name = self.name("closure");
        let flags = if self.rng.u8(..3) == 0 { &[FunctionFlag::Transparent][..] } else { &[] };
        let function =
            self.builder.declare_function_as(&name, Linkage::Private, flags, signature)?;
        self.pending.push((function, Pending::Closure(captures.clone())));
        Ok(ClosureBody { function, captures })
    }
}
