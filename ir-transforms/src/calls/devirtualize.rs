//! Calls a method directly where the tables leave only one implementation.
//!
//! ```text
//! %m = class_method %o : $Base, #Base.run         %m = function_ref @Derived.run
//! apply %m(%o)                               =>   %d = unchecked_ref_cast %o to $Derived
//!                                                 apply %m(%d)
//! ```
//!
//! An override may take less specific arguments and give a more specific result, which are cast.

use ir_analysis::{Dispatch, DispatchTables};
use ir_core::inst::Quoting;
use ir_core::types::{FunctionTraits, FunctionType, Parameter};
use ir_core::{
    Cursor, Editor, Flag, FunctionId, FunctionPass, Inst, InstId, MemberRef, Opcode, Ownership,
    SilType, Target, Traits, Type, TypeList, ValueId, View, Written,
};

use super::classes::{dynamic_type, generic_arguments, instance, is_subtype};
use super::linkage::may_refer_to;
use crate::tools::calls::{
    arguments, borrow_around, erase_unused_callee, has_known_operands, redirected, refer_to,
};
use crate::tools::replacements::replace_with;
use crate::tools::types::ancestry;

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("devirtualizer", "Calls methods directly where only one can be meant", run)
        .prepared_by(|module| _ = module.analysis::<DispatchTables>())
        .keeps_behavior();

fn run(editor: &mut Editor<'_>) {
    let tables = editor.module().analysis();
    devirtualize(editor, &tables);
}

pub(super) fn devirtualize(editor: &mut Editor<'_>, tables: &DispatchTables) {
    if !editor.may_hold(&[Opcode::ClassMethod, Opcode::SuperMethod, Opcode::WitnessMethod]) {
        return;
    }
    let calls: Vec<_> =
        editor.all_insts().filter(|&it| editor.opcode(it).is(Traits::CALL)).collect();
    for call in calls {
        if let Some(method) = Method::called_by(editor.view(), tables, call) {
            method.call_directly(editor, call);
            editor.count("direct calls");
        }
    }
}

/// The implementation that a call reaches.
struct Method {
    function: FunctionId,
    substitutions: TypeList,
    signature: FunctionType,
}

impl Method {
    fn called_by(view: View<'_>, tables: &DispatchTables, call: InstId) -> Option<Self> {
        let (types, cx) = (view.types(), view.cx());
        let lookup = view.def_inst(view.operand(call, 0))?;
        matches!(
            view.opcode(lookup),
            Opcode::ClassMethod | Opcode::SuperMethod | Opcode::WitnessMethod
        )
        .then_some(())?;
        let decl = |ty| types.decl(instance(types, ty)).map(|(decl, _)| decl);
        let (dispatch, receiver) = match view.decode(lookup)? {
            Inst::ClassMethod(it) => match dynamic_type(view, it.object) {
                (ty, true) => (Dispatch::Exact(it.method, decl(ty)), ty),
                (ty, false) => (Dispatch::Class(it.method, decl(ty)), ty),
            },
            Inst::SuperMethod(it) => {
                let ty = view.ty(it.object).ty();
                (Dispatch::Super(it.method, decl(ty)), ty)
            }
            Inst::WitnessMethod(it) => {
                (Dispatch::Witness(it.method, Some(types.decl(it.conforming)?.0)), it.conforming)
            }
            _ => return None,
        };
        let function = tables.resolve(view.module, dispatch).sole()?;
        let header = view.module.header(function);
        if !may_refer_to(view, header) || !has_known_operands(view, call) {
            return None;
        }
        let (called, given) = (view.call_signature(call)?, &cx[view.call_substitutions(call)?]);
        let count = header.env.generics.map_or(0, |generics| cx[generics].params.len());
        let is_witness = matches!(dispatch, Dispatch::Witness(..));
        let outer = match called.params.last() {
            _ if is_witness => 1,
            receiver => generic_arguments(types, instance(types, receiver?.ty)).len(),
        };
        let own = given.get(outer..)?;
        let receiver = instance(types, receiver);
        // The method's own generic arguments come after those of some type that the receiver is.
        // The witness for a class, and a default one, take the conforming type before those.
        let mut prefixes: Vec<_> =
            ancestry(types, receiver).map(|it| generic_arguments(types, it)).collect();
        if is_witness {
            let with_self = |args: &Vec<Type>| [receiver].iter().chain(args).copied().collect();
            prefixes.extend(prefixes.iter().map(with_self).collect::<Vec<_>>());
            prefixes.push(vec![receiver]);
        }
        prefixes.into_iter().filter(|prefix| prefix.len() + own.len() == count).find_map(|prefix| {
            let args: Vec<_> =
                prefix.into_iter().map(Written::from).chain(own.iter().copied()).collect();
            let substitutions = cx.type_list(&args);
            let signature = types.call_signature(header.ty.ty.ty(), substitutions)?;
            can_stand_in(view, call, called, signature, is_witness.then_some(receiver))
                .then(|| Self { function, substitutions, signature: signature.clone() })
        })
    }

    fn call_directly(&self, editor: &mut Editor<'_>, call: InstId) {
        let lookup = editor.operand(call, 0);
        let mut args = arguments(editor.view(), call);
        let (count, is_closure) = (args.len(), editor.opcode(call) == Opcode::PartialApply);
        for (position, arg) in args.iter_mut().enumerate() {
            let Some(param) = self.signature.argument(position, count) else { continue };
            if editor.ty(*arg).ty() != param.ty {
                let is_consumed = is_closure || param.convention.is_consumed();
                if editor.ownership(*arg) == Ownership::Owned && !is_consumed {
                    *arg = borrow_around(editor, call, *arg);
                }
                *arg = cast(&mut editor.before(call), *arg, param.ty);
            }
        }
        let callee = refer_to(&mut editor.before(call), self.function);
        let mut spec = redirected(editor.view(), call, callee, self.substitutions, &args);
        let result = editor.types().result_type(self.signature.direct_results());
        let normal = spec.edges.first().map(|edge| edge.0);
        let old = normal.map_or(editor.results(call).next(), |it| editor.args(it).first().copied());
        let expected = old.map_or(result, |old| editor.ty(old).ty());
        match (spec.opcode, normal) {
            (Opcode::Apply, _) if expected != result => {
                spec.results.clear();
                let mut cursor = editor.before(call);
                let new = cursor.insert(&spec);
                let value = cast_result(&mut cursor, new, expected);
                editor.replace_inst(call, value);
            }
            (Opcode::PartialApply, _) => {
                spec.results.clear();
                let mut cursor = editor.before(call);
                let new = cursor.insert(&spec);
                let mut closure = cursor.function().result(new);
                if cursor.function().ty(closure).ty() != expected {
                    closure = cursor.convert_function(closure, SilType::object(expected));
                }
                editor.replace_inst(call, closure);
            }
            (Opcode::TryApply, Some(normal)) if self.signature.error.is_none() => {
                spec.opcode = Opcode::Apply;
                spec.edges.clear();
                let mut cursor = editor.before(call);
                let new = cursor.insert(&spec);
                let value = cast_result(&mut cursor, new, expected);
                cursor.br(Target::new(normal, [value]));
                editor.erase(call);
            }
            (Opcode::TryApply, Some(normal)) if expected != result => {
                let (middle, debug) =
                    (editor.add_block_after(editor.block_of(call)), editor.debug_info(call));
                let flags = old.map(|old| editor.flags_like(old)).unwrap_or_default();
                let value = editor.add_argument(middle, result, flags);
                let mut cursor = editor.at_end(middle);
                let value = cast(cursor.located(debug), value, expected);
                cursor.br(Target::new(normal, [value]));
                spec.edges[0].0 = middle;
                replace_with(editor, call, &spec);
            }
            _ => _ = replace_with(editor, call, &spec),
        }
        erase_unused_callee(editor, lookup);
    }
}

/// Whether a function of the type `method` can be called in place of one of the type `called`.
/// A witness comes with its `conforming` type.
fn can_stand_in(
    view: View<'_>,
    call: InstId,
    called: &FunctionType,
    method: &FunctionType,
    conforming: Option<Type>,
) -> bool {
    let types = view.types();
    let is_exact = conforming.is_some() || view.opcode(call) == Opcode::PartialApply;
    let same = |a: &Parameter, b: &Parameter| (a.convention, a.ty) == (b.convention, b.ty);
    let converts = |from: &Parameter, to: &Parameter| {
        same(from, to)
            || !is_exact
                && from.convention == to.convention
                && !to.convention.is_indirect()
                && is_subtype(types, from.ty, to.ty)
    };
    let all = |a: &[Parameter], b: &[Parameter], test: &dyn Fn(&Parameter, &Parameter) -> bool| {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| test(a, b))
    };
    let (Some((given_self, given)), Some((taken_self, taken))) =
        (called.params.split_last(), method.params.split_last())
    else {
        return false;
    };
    // The lookup has shown what the object is, whatever type the call knows it by.
    let is_receiver = conforming
        .is_some_and(|ty| is_subtype(types, ty, instance(types, taken_self.ty)))
        && !view.flags(call).has(Flag::OnStack)
        && given_self.convention == taken_self.convention
        && !taken_self.convention.is_indirect();
    // A witness that a subclass inherits spells `Self` as the class that conforms.
    let gives_self = |made: &Parameter, wanted: &Parameter| {
        view.opcode(call) == Opcode::PartialApply
            && is_receiver
            && made.convention == wanted.convention
            && conforming == Some(wanted.ty)
            && is_subtype(types, wanted.ty, made.ty)
    };
    let can_give =
        |made: &Parameter, wanted: &Parameter| converts(made, wanted) || gives_self(made, wanted);
    let errors_agree = match (&called.error, &method.error) {
        (Some(called), Some(method)) => same(called, method),
        (Some(called), None) => !is_exact && !called.convention.is_indirect(),
        (None, method) => method.is_none(),
    };
    all(given, taken, &converts)
        && (converts(given_self, taken_self) || converts(taken_self, given_self) || is_receiver)
        && all(
            &method.results,
            &called.results,
            if method.results.len() == 1 { &can_give } else { &same },
        )
        && all(&method.yields, &called.yields, &same)
        && errors_agree
        && called.coroutine == method.coroutine
        && called.traits & FunctionTraits::ASYNC == method.traits & FunctionTraits::ASYNC
        && (view.opcode(call) != Opcode::PartialApply
            || view.callee_type(call).is_some_and(|callee| callee.pattern.is_none()))
}

fn cast_result(cursor: &mut Cursor<'_, '_>, call: InstId, ty: Type) -> ValueId {
    let result = cursor.function().result(call);
    cast(cursor, result, ty)
}

fn cast(cursor: &mut Cursor<'_, '_>, value: ValueId, ty: Type) -> ValueId {
    let (types, from) = (cursor.editor().types(), cursor.function().ty(value).ty());
    if from == ty {
        value
    } else if let (None, Some(payload)) = (types.optional_payload(from), types.optional_payload(ty))
    {
        let (payload, cx) = (cast(cursor, value, payload), types.cx());
        let some = cx.member(MemberRef {
            owner: Some(cx.name("Optional")),
            name: cx.name("some"),
            quoting: Quoting::None,
            kind: Some(cx.name("enumelt")),
            signature: None,
        });
        cursor.r#enum(Some(payload), SilType::object(ty), some)
    } else if is_subtype(types, from, ty) {
        cursor.upcast(value, SilType::object(ty))
    } else if types.is_trivial(ty) {
        cursor.unchecked_trivial_bit_cast(value, SilType::object(ty))
    } else {
        cursor.unchecked_ref_cast(value, SilType::object(ty))
    }
}
