//! Writes an instruction by following the syntax of its row.

use super::{OperandTypes, Printer};
use crate::inst::syntax::{Annotation, ListStyle, Piece};
use crate::{
    BlockId, Def, EdgeId, Flag, Flags, Function, IdRange, Imm, InstId, LocalName, Opcode,
    OperandId, TypeList, ValueId,
};

impl Printer<'_> {
    /// Appends `%3`, or `undef`.
    #[inline(always)]
    pub fn value_name(&mut self, function: &Function, value: ValueId) {
        match function.value_name(value) {
            LocalName::Number(number) => _ = self.text("%").local_number(number),
            _ => self.unnumbered_value(function, value),
        }
    }

    #[inline(never)]
    fn unnumbered_value(&mut self, function: &Function, value: ValueId) {
        match function.value_name(value) {
            LocalName::Word(word) => self.text("%").name(word),
            _ if function.def(value) == Def::Undef => self.text("undef"),
            _ => self.text("%_"),
        };
    }

    /// Appends `bb3`.
    #[inline]
    pub fn block_name(&mut self, function: &Function, block: BlockId) {
        match function.block_name(block) {
            LocalName::Number(number) => self.text("bb").local_number(number),
            LocalName::Word(word) => self.name(word),
            LocalName::Anonymous => self.text("bb_"),
        };
    }

    /// Appends an instruction, without its location and scope.
    #[inline(always)]
    pub fn bare_inst(&mut self, function: &Function, inst: InstId) {
        let results = function.results(inst);
        if results.len() > 1 {
            self.several_results(function, results);
        } else if let Some(result) =
            results.get(0).filter(|&result| function.value_name(result) != LocalName::Anonymous)
        {
            self.value_name(function, result);
            self.text(" = ");
        }
        let opcode = function.opcode(inst);
        let pieces = opcode.syntax();
        self.text(opcode.mnemonic());
        if !pieces.is_empty() {
            self.text(" ").pieces(function, inst, pieces);
        }
        if let Some(ownership) = function.flags(inst).ownership {
            self.text(", forwarding: @").text(ownership.keyword());
        }
    }

    #[inline(never)]
    fn several_results(&mut self, function: &Function, results: IdRange<ValueId>) {
        self.text("(")
            .separated(", ", results, |p, result| p.value_name(function, result))
            .text(") = ");
    }

    #[inline(always)]
    fn pieces(&mut self, function: &Function, inst: InstId, pieces: &[Piece]) {
        let (operands, imms) = (function.operands(inst), function.imms(inst));
        let flags = function.flags(inst);
        for piece in pieces {
            match *piece {
                Piece::Text(ref text, _) => _ = self.first_of(&text.padded, text.length.into()),
                Piece::Flags(_) if flags.is_empty() => {}
                Piece::Flags(ref allowed) => self.flags(function.opcode(inst), flags, allowed),
                Piece::Choice(ref allowed) => self.choice(flags, allowed),
                Piece::Operand(position, annotation) => {
                    if let Some(operand) = operands.get(position) {
                        self.operand(function, operand, annotation);
                    }
                }
                Piece::List(position, ListStyle::Plain(annotation)) => {
                    self.operands(function, operands.slice(position, usize::MAX), annotation);
                }
                Piece::List(position, style) => {
                    self.list(function, inst, operands.slice(position, usize::MAX), style)
                }
                Piece::Imm(position, _) => match imms[position] {
                    Imm::Type(ty) => self.sil_type(ty),
                    other => self.immediate(other),
                },
                Piece::Block(position) => function
                    .edges(inst)
                    .slice(position, 1)
                    .for_each(|edge| self.edge(function, edge)),
                Piece::Optional(ref inner) => self.optional(function, inst, inner),
            }
        }
    }

    #[inline(never)]
    fn optional(&mut self, function: &Function, inst: InstId, pieces: &[Piece]) {
        if is_present(function, inst, pieces) {
            self.pieces(function, inst, pieces);
        }
    }

    #[inline(never)]
    fn flags(&mut self, opcode: Opcode, flags: Flags, allowed: &[Flag]) {
        for flag in flags.iter().filter(|flag| allowed.contains(flag)) {
            let word = self.flag_word(opcode, flag);
            self.text("[").text(word).text("] ");
        }
    }

    #[inline(never)]
    fn choice(&mut self, flags: Flags, allowed: &[Flag]) {
        self.text(flags.iter().find(|flag| allowed.contains(flag)).unwrap_or(allowed[0]).keyword());
    }

    fn flag_word(&self, opcode: Opcode, flag: Flag) -> &'static str {
        let long = flag == Flag::Init
            && self.module.dialect.long_init
            && matches!(
                opcode,
                Opcode::CopyAddr
                    | Opcode::ExplicitCopyAddr
                    | Opcode::StoreWeak
                    | Opcode::StoreUnowned
            );
        if long { "initialization" } else { flag.keyword() }
    }

    #[inline(always)]
    fn operands(
        &mut self,
        function: &Function,
        operands: IdRange<OperandId>,
        annotation: Annotation,
    ) -> &mut Self {
        self.separated(", ", operands, |p, operand| p.operand(function, operand, annotation))
    }

    fn operand(&mut self, function: &Function, operand: OperandId, annotation: Annotation) {
        let value = function.value(operand);
        self.value_name(function, value);
        let typed = match (annotation, self.operand_types) {
            (Annotation::Never, _) => false,
            (Annotation::Always, _) | (_, OperandTypes::Always) => true,
            (_, OperandTypes::Keep) if function.typed_operands.contains(operand) => true,
            // Swift reads in one pass, so it needs the type of what it has not seen defined.
            _ => function.def_block(value).is_none_or(|block| self.ahead.contains(block)),
        };
        if typed {
            let ty = function.other_annotation(operand).unwrap_or(function.written_type(value));
            if ty.spelling.is_some() || !ty.ty.is_unknown() {
                self.text(" : ").sil_type(ty);
            }
        }
    }

    #[inline(never)]
    fn edge(&mut self, function: &Function, edge: EdgeId) {
        self.block_name(function, function.target(edge));
        let args = function.edge_args(edge);
        if !args.is_empty() {
            self.text("(").operands(function, args, Annotation::ByDialect).text(")");
        }
    }

    #[inline(never)]
    fn list(
        &mut self,
        function: &Function,
        inst: InstId,
        operands: IdRange<OperandId>,
        style: ListStyle,
    ) {
        let (cx, imms, edges) = (self.cx, function.imms(inst), function.edges(inst));
        let typed = Annotation::ByDialect;
        let bare = |p: &mut Self, position| {
            _ = p.operands(function, operands.slice(position, 1), Annotation::Never)
        };
        let block = |p: &mut Self, position| {
            edges.slice(position, 1).for_each(|edge| p.edge(function, edge))
        };
        match (style, imms) {
            (ListStyle::Plain(annotation), _) => _ = self.operands(function, operands, annotation),
            (ListStyle::Yield, _) if operands.len() == 1 => {
                _ = self.operands(function, operands, typed)
            }
            (ListStyle::Tuple, [Imm::Type(_)]) => {
                _ = self.text("(").operands(function, operands, Annotation::Never).text(")")
            }
            (ListStyle::Tuple | ListStyle::Yield, _) => {
                _ = self.text("(").operands(function, operands, typed).text(")")
            }
            (ListStyle::Object, _) => {
                self.separated(", ", operands.enumerate(), |p, (position, operand)| {
                    p.text(if imms.contains(&Imm::Index(position as u32)) {
                        "[tail_elems] "
                    } else {
                        ""
                    })
                    .operand(function, operand, typed);
                });
            }
            (ListStyle::Tail, &[Imm::Types(types), ..]) => {
                for (&ty, count) in cx[types].iter().zip(operands) {
                    self.text("[tail_elems ").sil_type(ty);
                    self.text(" * ").operand(function, count, typed);
                    self.text("] ");
                }
            }
            (ListStyle::SwitchEnum, &[Imm::Cases(cases), ..]) => {
                self.cases(
                    cx[cases].len(),
                    edges.len(),
                    |p, position| p.member(cx[cases][position], ""),
                    block,
                );
            }
            (ListStyle::SelectEnum, &[Imm::Cases(cases), ..]) => {
                self.cases(
                    cx[cases].len(),
                    operands.len(),
                    |p, position| p.member(cx[cases][position], ""),
                    bare,
                );
            }
            (ListStyle::SwitchValue, _) => self.cases(operands.len(), edges.len(), bare, block),
            (ListStyle::SelectValue, _) => {
                let last = operands.len().saturating_sub(1);
                let result = |p: &mut Self, position: usize| bare(p, (2 * position + 1).min(last));
                self.cases(
                    operands.len() / 2,
                    operands.len().div_ceil(2),
                    |p, position| bare(p, 2 * position),
                    result,
                );
            }
            (ListStyle::Tail | ListStyle::SwitchEnum | ListStyle::SelectEnum, _) => {}
        }
    }

    /// Appends `, case key: outcome` for each key, and `, default outcome` for an outcome left over.
    fn cases(
        &mut self,
        keys: usize,
        outcomes: usize,
        key: impl Fn(&mut Self, usize),
        outcome: impl Fn(&mut Self, usize),
    ) {
        for position in 0..outcomes {
            if position < keys {
                key(self.text(", case "), position);
                self.text(": ");
            } else {
                self.text(", default ");
            }
            outcome(self, position);
        }
    }
}

/// Whether the first field among `pieces` is there.
fn is_present(function: &Function, inst: InstId, pieces: &[Piece]) -> bool {
    let present = |piece: &Piece| match *piece {
        Piece::Operand(position, _) | Piece::List(position, _) => {
            Some(position < function.operands(inst).len())
        }
        Piece::Imm(position, _) => Some(!matches!(
            function.imms(inst)[position],
            Imm::Absent | Imm::Substitutions(TypeList::EMPTY)
        )),
        Piece::Block(position) => Some(position < function.edges(inst).len()),
        Piece::Text(..) | Piece::Flags(_) | Piece::Choice(_) | Piece::Optional(_) => None,
    };
    pieces.iter().find_map(present).unwrap_or(false)
}
