//! What the builder refuses, and that its declarations read back.

use ir_core::build::{BuildError, ModuleBuilder, Mutability, Signature};
use ir_core::types::Convention;
use ir_core::{Linkage, Source, Type};

#[test]
fn misuse_is_an_error_at_the_call() -> Result<(), BuildError> {
    let mut builder = ModuleBuilder::new(Default::default());
    let (point, shape) = (builder.declare_struct("Point")?, builder.declare_class("Shape", None)?);
    let other = builder.declare_class("Other", None)?;
    builder.add_field(point, "x", Type::INT64, Mutability::Let)?;
    let (area, function) = builder.add_method(shape, "area", Signature::thin())?;
    builder.define(function, |editor, _| editor.at_end(editor.entry()).unreachable())?;

    let errors = [
        builder.declare_enum("Point").err(),
        builder.declare_struct("two words").err(),
        builder.declare_class("Circle", Some(point)).err(),
        builder.add_field(point, "x", Type::INT1, Mutability::Var).err(),
        builder.add_case(point, "origin", None).err(),
        builder.add_override(other, &area).err(),
        builder.add_witness(point, &area).err(),
        builder.declare_function("Shape$area", Linkage::Public, &[], Signature::thin()).err(),
        builder.define(function, |_, _| ()).err(),
    ];
    let expected = [
        "`Point` is declared already",
        "`two words` is not a valid name",
        "`Point` is not a class that this builder has declared",
        "`Point.x` is declared already",
        "`Point` is not an enum that this builder has declared",
        "`Other` does not inherit `area`",
        "`Point` does not inherit `area`",
        "`@Shape$area` is declared already",
        "`@Shape$area` is defined already",
    ];
    assert_eq!(errors.map(|error| error.map_or(String::new(), |e| e.to_string())), expected);
    Ok(())
}

#[test]
fn a_vtable_holds_what_a_class_inherits_and_overrides() -> Result<(), BuildError> {
    let mut builder = ModuleBuilder::new(Default::default());
    let base = builder.declare_class("Base", None)?;
    let derived = builder.declare_class("Derived", Some(base))?;
    builder.add_method(base, "kept", Signature::thin())?;
    let signature = Signature::thin().param(Convention::Inout, Type::INT64);
    let (replaced, _) = builder.add_method(base, "replaced", signature)?;
    builder.add_override(derived, &replaced)?;
    builder.declare_deinit(derived)?;

    let text = ir_text::to_string(&builder.finish());
    let vtable = "sil_vtable Derived {
  #Base.kept: (Base) -> () -> () : @Base$kept [inherited]
  #Base.replaced: (Base) -> (inout Builtin.Int64) -> () : @Derived$replaced [override]
  #Derived.deinit!deallocator: @$s4main7DerivedCfD
}";
    assert!(text.contains(vtable), "{text}");
    assert!(text.contains("override func replaced(_: inout Builtin.Int64) -> ()"), "{text}");
    let read = ir_text::read(Source::new("built.sil", text.clone()), &Default::default());
    assert_eq!(read.into_result().ok().map(|module| ir_text::to_string(&module)), Some(text));
    Ok(())
}
