//! Invents the functions and lazy globals of one program, in an order that rules out endless
//! recursion: first those that name their callees, then the methods and closures, which call only
//! these, and last those that may call anything before them.

use std::cell::Cell;

use fastrand::Rng;
use ir_core::build::{ModuleBuilder, Signature};
use ir_core::types::{Convention, Representation, TypeKind};
use ir_core::{FunctionFlag, FunctionId, Linkage, Type};

use crate::Result;
use crate::body::{self, Body, Dispatch};
use crate::declare::Pending;
use crate::world::{Callable, Form, Global, INT, Interface, Support, Ty, World};

/// Declares `putchar`, and defines the function that prints an integer with it.
pub fn support(builder: &mut ModuleBuilder) -> Result<Support> {
    let takes = |ty| Signature::new().param(Convention::Unowned, ty);
    let signature = takes(Type::INT32).result(Convention::Unowned, Type::INT32);
    let putchar =
        builder.declare_function_as("putchar", Linkage::PublicExternal, &[], signature)?;
    let flags = [FunctionFlag::NoInline];
    let print =
        builder.declare_function_as("print", Linkage::Hidden, &flags, takes(Type::INT64))?;
    builder.define_with_editor(print, |editor, params| {
        body::define_print(editor, putchar, params[0])
    })?;
    Ok(Support { putchar, print })
}

/// Defines every function of `world`, and gives the one that `main` calls.
pub fn define_all(
    builder: &mut ModuleBuilder,
    rng: &mut Rng,
    world: &mut World,
    pending: Vec<(FunctionId, Pending)>,
) -> Result<FunctionId> {
    for _ in 0..rng.u8(1..=3) {
        if rng.u8(..3) > 0 {
            lazy_global(builder, rng, world)?;
        }
        function(builder, rng, world, Dispatch::Static)?;
    }
    for (id, pending) in pending {
        builder.define_with_editor(id, |editor, params| {
            Body::new(editor, world, rng).define_pending(&pending, params)
        })?;
    }
    for _ in 0..rng.u8(1..=3) {
        function(builder, rng, world, Dispatch::Dynamic)?;
    }
    // Since it is never inlined, every object has died by the time that `main` reads the sum.
    let (name, flags) = (format!("run{}", world.suffix), [FunctionFlag::NoInline]);
    let entry = builder.declare_function_as(&name, Linkage::Hidden, &flags, Signature::new())?;
    builder.define_with_editor(entry, |editor, _| Body::new(editor, world, rng).define_entry())?;
    Ok(entry)
}

fn function(
    builder: &mut ModuleBuilder,
    rng: &mut Rng,
    world: &mut World,
    dispatch: Dispatch,
) -> Result<()> {
    let interface = interface(rng, world, dispatch);
    let flags: &[FunctionFlag] = match rng.u8(..8) {
        0 | 1 if !interface.recurses => &[FunctionFlag::Transparent],
        2 | 3 => &[FunctionFlag::NoInline],
        4 if !interface.recurses => &[FunctionFlag::AlwaysInline],
        _ => &[],
    };
    let linkage = if rng.bool() { Linkage::Private } else { Linkage::Hidden };
    let name = format!("f{}{}", world.functions.len(), world.suffix);
    let signature = signature(builder, world, &interface);
    let id = builder.declare_function_as(&name, linkage, flags, signature)?;
    let cost = builder.define_with_editor(id, |editor, params| {
        Body::new(editor, world, rng).define_function(id, &interface, dispatch, params)
    })?;
    world.functions.push(Callable { id, interface, cost, is_called: Cell::new(false) });
    Ok(())
}

fn interface(rng: &mut Rng, world: &World, dispatch: Dispatch) -> Interface {
    use Convention::{In, InGuaranteed, Inout, Out, Unowned};
    let mut interface = Interface::default();
    let mut types: Vec<Ty> = world.types(false).chain([INT]).collect();
    if dispatch == Dispatch::Dynamic && rng.u8(..5) < 2 {
        interface.params.push((InGuaranteed, world.parameter()));
        types.extend([world.parameter(); 4]);
    } else if rng.u8(..8) == 0 {
        interface.params.push((Unowned, INT));
        interface.recurses = true;
    }
    let mut part = |indirect: &[Convention], direct: &dyn Fn(Ty, bool) -> Convention| {
        let ty = types[rng.usize(..types.len())];
        match world[ty].loadable && rng.u8(..3) > 0 {
            true => (direct(ty, rng.bool()), ty),
            false => (indirect[rng.usize(..indirect.len())], ty),
        }
    };
    let either = |ty: Ty, lent| if lent { world[ty].lent() } else { world[ty].given() };
    let params = [(); 3].map(|()| part(&[In, InGuaranteed, Inout], &either));
    let result = part(&[Out], &|ty, _| world[ty].given());
    let yields = part(&[InGuaranteed, Inout], &|ty, _| world[ty].lent());
    interface.params.extend(&params[..rng.usize(..=3)]);
    if rng.u8(..6) == 0 && !interface.recurses {
        interface.yields = Some(yields);
        // Swift's verifier does not see that `begin_apply` consumes an argument in memory.
        interface.params.retain(|&(convention, _)| convention != In);
    } else {
        interface.result = (rng.u8(..5) > 0).then_some(result);
        interface.throws = rng.u8(..4) == 0;
        interface.takes_callback = dispatch == Dispatch::Dynamic && rng.u8(..3) == 0;
    }
    interface
}

fn signature(builder: &ModuleBuilder, world: &World, interface: &Interface) -> Signature {
    let cx = &builder.module().cx;
    let mut signature = Signature::new();
    if interface.params.first().is_some_and(|&(_, ty)| ty == world.parameter()) {
        let existential = world.shapes.iter().find(|shape| matches!(shape.form, Form::Existential));
        if let Some(TypeKind::Existential(protocols)) = existential.map(|shape| &cx[shape.ty]) {
            signature = signature.generic(cx, cx.name("T"), protocols);
        }
    }
    for &(convention, ty) in &interface.params {
        signature = signature.param(convention, world[ty].ty);
    }
    if interface.takes_callback {
        signature = signature.param(Convention::Guaranteed, world.callback);
    }
    if let Some((convention, ty)) = interface.result {
        signature = signature.result(convention, world[ty].ty);
    }
    if let Some((convention, ty)) = interface.yields {
        signature = signature.yields(convention, world[ty].ty);
    }
    if interface.throws { signature.throws(world[world.error].ty) } else { signature }
}

fn lazy_global(builder: &mut ModuleBuilder, rng: &mut Rng, world: &mut World) -> Result<()> {
    let loadable: Vec<Ty> = world.types(false).filter(|&ty| world[ty].loadable).collect();
    let ty = if rng.bool() { INT } else { loadable[rng.usize(..loadable.len())] };
    let name = |part: &str| format!("g{}{part}{}", world.globals.len(), world.suffix);
    let token = builder.declare_global_as(&name("_token"), Linkage::Private, Type::WORD)?;
    let storage = builder.declare_global_as(&name(""), Linkage::Private, world[ty].ty)?;
    let once = builder.declare_function_as(
        &name("_once"),
        Linkage::Private,
        &[FunctionFlag::GlobalInitOnce],
        (Signature::new().representation(Representation::C))
            .param(Convention::Unowned, Type::RAW_POINTER),
    )?;
    builder.define_with_editor(once, |editor, _| {
        Body::new(editor, world, rng).define_once(storage, ty)
    })?;
    let addressor = builder.declare_function_as(
        &name("_address"),
        Linkage::Hidden,
        &[FunctionFlag::GlobalInit],
        Signature::new().result(Convention::Unowned, Type::RAW_POINTER),
    )?;
    builder.define_with_editor(addressor, |editor, _| {
        Body::new(editor, world, rng).define_addressor(token, storage, once)
    })?;
    world.globals.push(Global::Lazy { addressor, ty });
    Ok(())
}
