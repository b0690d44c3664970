//! Writes types: as they were spelled, or else as Swift would.

use super::Printer;
use crate::types::{
    BuiltinType, Convention, FunctionTraits, FunctionType, Generics, ParamKind, Parameter,
    Relation, Representation, TypeKind,
};
use crate::{Release, Type, TypeList, Written};

impl Printer<'_> {
    /// Appends `$T` or `$*T`.
    #[inline(always)]
    pub fn sil_type(&mut self, ty: Written) {
        self.first_of(b"$*", 1 + usize::from(ty.ty.is_address())).spelling(ty);
    }

    /// Appends `T` or `*T`.
    #[inline]
    pub fn bare_type(&mut self, ty: Written) {
        self.text(if ty.ty.is_address() { "*" } else { "" }).spelling(ty);
    }

    #[inline(always)]
    fn spelling(&mut self, ty: Written) {
        match ty.spelling {
            Some(spelling) => _ = self.name(spelling),
            None => self.ty(ty.ty.ty()),
        }
    }

    /// Appends `<A, B>`, or nothing for an empty list.
    pub fn substitutions(&mut self, list: TypeList) {
        if list != TypeList::EMPTY {
            let cx = self.cx;
            self.text("<").separated(", ", &cx[list], |p, &ty| p.bare_type(ty)).text(">");
        }
    }

    fn arguments(&mut self, args: &[Type]) {
        if !args.is_empty() {
            self.text("<").separated(", ", args, |p, &ty| p.ty(ty)).text(">");
        }
    }

    fn writes_any(&self) -> bool {
        self.module.dialect.release != Release::Swift5
    }

    fn ty(&mut self, ty: Type) {
        let cx = self.cx;
        match &cx[ty] {
            TypeKind::Unknown => _ = self.text("_"),
            TypeKind::Builtin(BuiltinType::AnyObject) => _ = self.text("AnyObject"),
            TypeKind::Builtin(builtin) => self.text("Builtin.").builtin(*builtin),
            TypeKind::Param(name) => _ = self.name(*name),
            TypeKind::Named { name, args } | TypeKind::Nominal { name, parent: None, args, .. } => {
                self.name(*name).arguments(args)
            }
            TypeKind::Member { base, name, args }
            | TypeKind::Nominal { parent: Some(base), name, args, .. } => {
                self.base(*base);
                self.text(".").name(*name).arguments(args);
            }
            TypeKind::Tuple(elements) => {
                self.text("(").separated(", ", elements, |p, element| {
                    if let Some(label) = element.label {
                        p.name(label).text(": ");
                    }
                    p.ty(element.ty);
                });
                self.text(")");
            }
            TypeKind::Function(function) => self.function_type(function),
            TypeKind::Box(cell) => {
                if let Some(generics) = cell.generics {
                    self.generics(&cx[generics]).text(" ");
                }
                self.text("{").separated(",", &cell.fields, |p, field| {
                    p.text(if field.mutable { " var " } else { " let " }).ty(field.ty)
                });
                self.text(if cell.args.is_empty() { " }" } else { " } " }).arguments(&cell.args);
            }
            TypeKind::Metatype { instance, repr }
            | TypeKind::ExistentialMetatype { instance, repr } => {
                if let Some(repr) = repr {
                    self.text("@").text(repr.keyword()).text(" ");
                }
                self.metatype(*instance, matches!(cx[ty], TypeKind::ExistentialMetatype { .. }));
            }
            TypeKind::Existential(members) => {
                let plain = ty == Type::ANY || ty == Type::ANY_OBJECT;
                self.text(if self.writes_any() && !plain { "any " } else { "" })
                    .constraints(members);
            }
            TypeKind::Inverse(name) => _ = self.text("~").name(*name),
            TypeKind::Opened { id, existential } if self.writes_any() => {
                self.text("@opened(").quoted(*id).text(", ").ty(*existential);
                self.text(") Self");
            }
            TypeKind::Opened { id, existential } => {
                self.text("@opened(").quoted(*id).text(") ").ty(*existential)
            }
            TypeKind::PackElement { id, param } => {
                _ = self.text("@pack_element(").quoted(*id).text(") each ").name(*param)
            }
            TypeKind::Opaque { origin, index, args } => {
                self.text("@_opaqueReturnTypeOf(")
                    .quoted(*origin)
                    .text(", ")
                    .number(*index)
                    .text(") __")
                    .arguments(args);
            }
            TypeKind::Pack { elements, direct } => {
                self.text(if *direct { "@direct Pack{" } else { "Pack{" })
                    .separated(", ", elements, |p, &ty| p.ty(ty))
                    .text("}");
            }
            TypeKind::Expansion(pattern) => self.text("repeat ").ty(*pattern),
            TypeKind::Each(pack) => self.text("each ").ty(*pack),
            TypeKind::Wrapped(wrapper, inner) => {
                self.text("@").text(wrapper.keyword()).text(" ").ty(*inner)
            }
            TypeKind::Integer(value) => _ = self.number(*value),
        }
    }

    /// Appends a type that a dot follows.
    fn base(&mut self, ty: Type) {
        let loose = match self.cx[ty] {
            TypeKind::Function(_)
            | TypeKind::Each(_)
            | TypeKind::PackElement { .. }
            | TypeKind::Opaque { .. } => true,
            TypeKind::Opened { .. } | TypeKind::ExistentialMetatype { .. } => self.writes_any(),
            _ => false,
        };
        self.text(if loose { "(" } else { "" }).ty(ty);
        self.text(if loose { ")" } else { "" });
    }

    fn metatype(&mut self, instance: Type, existential: bool) {
        let cx = self.cx;
        let any = if self.writes_any() { "any " } else { "" };
        match &cx[instance] {
            TypeKind::Existential(members) if existential || !self.writes_any() => {
                let (open, close) = if members.len() > 1 { ("(", ")") } else { ("", "") };
                self.text(any).text(open).constraints(members);
                self.text(close).text(if existential { ".Type" } else { ".Protocol" });
                return;
            }
            TypeKind::Existential(members) => {
                self.text("(any ").constraints(members);
                self.text(")");
            }
            TypeKind::ExistentialMetatype { .. } if existential => self.ty(instance),
            _ => self.base(instance),
        }
        self.text(".Type");
    }

    fn constraints(&mut self, members: &[Type]) {
        self.text(if members.is_empty() { "Any" } else { "" }).separated(
            " & ",
            members,
            |p, &ty| p.ty(ty),
        );
    }

    fn builtin(&mut self, builtin: BuiltinType) {
        match builtin {
            BuiltinType::Int(bits) => _ = self.text("Int").number(bits),
            BuiltinType::Float(bits) => _ = self.text("FPIEEE").number(bits),
            BuiltinType::Vector(lanes, element) => {
                if let TypeKind::Builtin(element) = self.cx[element] {
                    self.text("Vec").number(lanes).text("x").builtin(element);
                }
            }
            BuiltinType::FixedArray(count, element) => {
                self.text("FixedArray").arguments(&[count, element])
            }
            BuiltinType::Other(name) => _ = self.name(name),
            _ => {
                _ = self.text(
                    BuiltinType::WORDS
                        .iter()
                        .find(|entry| entry.1 == builtin)
                        .map_or("", |entry| entry.0),
                )
            }
        }
    }

    /// Appends a signature, with each requirement at the innermost level that it mentions.
    fn generics(&mut self, generics: &Generics) -> &mut Self {
        let depth_of = |ty: Type| {
            let (mut pending, mut depth) = (vec![ty], 0);
            while let Some(ty) = pending.pop() {
                if let TypeKind::Param(name) = self.cx[ty] {
                    depth = depth.max(
                        generics
                            .params
                            .iter()
                            .find(|param| param.name == name)
                            .map_or(0, |param| param.depth),
                    );
                }
                self.cx[ty].for_each_child(|child| pending.push(child));
            }
            depth
        };
        let depths: Vec<u32> = generics
            .requirements
            .iter()
            .map(|rule| depth_of(rule.subject).max(depth_of(rule.constraint)))
            .collect();
        for level in generics.params.chunk_by(|a, b| a.depth == b.depth) {
            self.text("<").separated(", ", level, |p, param| {
                let (before, after) = match param.kind {
                    ParamKind::Type => ("", ""),
                    ParamKind::Pack => ("each ", ""),
                    ParamKind::Value => ("let ", " : Int"),
                };
                p.text(before).name(param.name).text(after);
            });
            let mut here = generics
                .requirements
                .iter()
                .zip(&depths)
                .filter(|(_, depth)| **depth == level[0].depth)
                .peekable();
            self.text(if here.peek().is_some() { " where " } else { "" }).separated(
                ", ",
                here,
                |p, (rule, _)| {
                    p.ty(rule.subject);
                    p.text(if rule.relation == Relation::Conforms { " : " } else { " == " })
                        .ty(rule.constraint);
                },
            );
            self.text(">");
        }
        self
    }

    fn function_type(&mut self, function: &FunctionType) {
        if function.repr == Representation::Formal {
            return self.formal_function_type(function);
        }
        let cx = self.cx;
        if let Some(coroutine) = function.coroutine {
            self.text("@").text(coroutine.keyword()).text(" ");
        }
        for &annotation in &function.annotations {
            self.name(annotation).text(" ");
        }
        match function.repr {
            Representation::Formal | Representation::Thick(_) => self.text(""),
            Representation::Thin => self.text("@convention(thin) "),
            Representation::Method => self.text("@convention(method) "),
            Representation::WitnessMethod(protocol) => {
                self.text("@convention(witness_method: ").name(protocol).text(") ")
            }
            Representation::C => self.text("@convention(c) "),
            Representation::Block => self.text("@convention(block) "),
            Representation::ObjCMethod => self.text("@convention(objc_method) "),
            Representation::Other(name) => self.text("@convention(").name(name).text(") "),
        };
        for (word, _) in
            FunctionTraits::WORDS.iter().filter(|(_, flag)| function.traits.contains(*flag))
        {
            self.text("@").text(word).text(" ");
        }
        if let Representation::Thick(convention @ (Convention::Owned | Convention::Guaranteed)) =
            function.repr
        {
            self.text("@callee_").text(convention.keyword()).text(" ");
        }
        if let Some(generics) = function.generics {
            self.generics(&cx[generics]).text(" ");
        }
        if let Some(pattern) = &function.pattern {
            self.text("@substituted ").generics(&cx[pattern.generics]).text(" ");
        }
        self.text("(").separated(", ", &function.params, |p, param| p.part(param)).text(") -> ");
        let yields = function.yields.iter().map(|part| ("@yields ", part));
        let results = function.results.iter().map(|part| ("", part));
        let error = function.error.iter().map(|part| {
            (if part.convention.is_indirect() { "@error_indirect " } else { "@error " }, part)
        });
        let outputs: Vec<_> = yields.chain(results).chain(error).collect();
        let plain = matches!(outputs[..], [("", only)] if only.convention != Convention::Unowned || !matches!(cx[only.ty], TypeKind::Tuple(_)));
        let wrap = outputs.len() != 1 || (!plain && outputs[0].0.is_empty());
        self.text(if wrap { "(" } else { "" }).separated(", ", outputs, |p, (marker, part)| {
            if marker.starts_with("@error") {
                p.text(marker).ty(part.ty)
            } else {
                p.text(marker).part(part)
            }
        });
        self.text(if wrap { ")" } else { "" });
        if let Some(pattern) = &function.pattern {
            self.text(" for ").arguments(&pattern.args);
        }
    }

    fn part(&mut self, part: &Parameter) {
        for &annotation in &part.annotations {
            self.name(annotation).text(" ");
        }
        if part.convention != Convention::Unowned {
            self.text("@").text(part.convention.keyword()).text(" ");
        }
        self.ty(part.ty);
    }

    fn formal_function_type(&mut self, function: &FunctionType) {
        if let Some(generics) = function.generics {
            let cx = self.cx;
            self.generics(&cx[generics]).text(" ");
        }
        for &annotation in &function.annotations {
            self.name(annotation).text(" ");
        }
        self.text(if function.traits.contains(FunctionTraits::SENDABLE) {
            "@Sendable ("
        } else {
            "("
        });
        self.separated(", ", &function.params, |p, param| {
            for &annotation in &param.annotations {
                p.name(annotation).text(" ");
            }
            let marker = match param.convention {
                Convention::Inout => "inout ",
                Convention::Owned => "__owned ",
                _ => "",
            };
            p.text(marker).ty(param.ty);
        });
        self.text(if function.traits.contains(FunctionTraits::ASYNC) { ") async " } else { ") " });
        match &function.error {
            Some(error) if matches!(self.cx[error.ty], TypeKind::Existential(_)) => {
                _ = self.text("throws ")
            }
            Some(error) => {
                self.text("throws(").ty(error.ty);
                self.text(") ");
            }
            None => {}
        }
        self.text("-> ").ty(function.results.first().map_or(Type::UNIT, |result| result.ty));
    }
}
