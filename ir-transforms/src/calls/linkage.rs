//! Who can refer to a function.

use ir_core::types::Representation;
use ir_core::{Attribute, FunctionFlag, FunctionHeader, Implementation, Linkage, Module, View};

/// Whether `caller` may get a new reference to `callee`.
pub(super) fn may_refer_to(caller: View<'_>, callee: &FunctionHeader) -> bool {
    use Linkage as L;
    let is_defined = callee.implementation != Implementation::External;
    match callee.effective_linkage() {
        L::Public | L::PublicExternal => true,
        // A serialized body is copied into other modules, which need the code too.
        L::Shared | L::SharedExternal | L::PublicNonAbi if caller.env().serialized => {
            is_defined && callee.env.serialized
        }
        _ if caller.env().serialized => false,
        L::Package | L::PackageExternal | L::Hidden | L::HiddenExternal => true,
        _ => is_defined,
    }
}

/// Whether code in other files, or the runtime, may call the function as this file defines it.
pub(crate) fn has_unseen_callers(module: &Module, header: &FunctionHeader) -> bool {
    use Linkage as L;
    let repr = module.types().function(header.ty.ty.ty()).map(|function| function.repr);
    let is_linked_to = match header.effective_linkage() {
        L::Public | L::PublicNonAbi | L::Package | L::PackageNonAbi => true,
        L::Hidden => !module.whole_module || repr == Some(Representation::C),
        _ => false,
    };
    let is_registered = |attribute: &Attribute| match attribute {
        Attribute::Flag(flag) => {
            matches!(flag, FunctionFlag::Used | FunctionFlag::DynamicallyReplaceable)
        }
        Attribute::Other(other) => {
            ["replacement_for", "distributed", "section"].iter().any(|it| other.text.contains(it))
        }
        Attribute::Semantics(_) => false,
    };
    is_linked_to
        || repr == Some(Representation::ObjCMethod)
        || &module.cx[header.name] == "main"
        || header.attributes.iter().any(is_registered)
}
