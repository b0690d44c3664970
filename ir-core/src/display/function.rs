//! Writes a whole function.

use super::Printer;
use crate::{
    Attribute, BlockId, DebugInfo, EffectList, Function, FunctionFlag, FunctionHeader, IdMap,
    Implementation, InstId, Linkage,
};

/// Where each block and instruction starts in the text that was printed.
#[derive(Default)]
pub struct Offsets {
    /// The offset of each label.
    pub blocks: IdMap<BlockId, u32>,
    /// The offset of each instruction.
    pub insts: IdMap<InstId, u32>,
}

impl Printer<'_> {
    /// Appends a linkage and attributes, each followed by a space.
    pub fn modifiers<'m>(
        &mut self,
        linkage: Option<Linkage>,
        attributes: impl IntoIterator<Item = &'m Attribute>,
    ) -> &mut Self {
        if let Some(linkage) = linkage {
            self.text(linkage.keyword()).text(" ");
        }
        for attribute in attributes {
            match attribute {
                Attribute::Flag(flag) => self.text("[").text(flag.keyword()),
                Attribute::Semantics(name) => self.text("[_semantics ").quoted(*name),
                Attribute::Other(verbatim) => self.text("[").text(&verbatim.text),
            };
            self.text("] ");
        }
        self
    }

    /// Appends a function, ending in a newline.
    pub fn function(
        &mut self,
        header: &FunctionHeader,
        body: Option<&Function>,
        offsets: Option<&mut Offsets>,
    ) {
        let ossa = Attribute::Flag(FunctionFlag::Ossa);
        let has_ownership = body.map_or(header.has(FunctionFlag::Ossa), Function::has_ownership);
        let written =
            header.attributes.iter().filter(|&attribute| has_ownership || *attribute != ossa);
        let added = (has_ownership && !header.has(FunctionFlag::Ossa)).then_some(&ossa);
        self.text("sil ")
            .modifiers(header.linkage, written.chain(added))
            .text("@")
            .name(header.name)
            .text(" : ")
            .sil_type(header.ty);
        if let Implementation::Unread(unread) = &header.implementation {
            self.text(" ").text(&unread.text);
        } else if body.is_some() || !header.effects.is_empty() {
            self.text(" {\n");
            header.effects.iter().for_each(|list| self.effect_list(list));
            if let Some(body) = body {
                self.body(body, offsets);
            }
            self.text("}");
        }
        self.text("\n");
    }

    fn effect_list(&mut self, list: &EffectList) {
        let separator = if list.argument.is_some() { ", " } else { "," };
        match list.argument {
            Some(argument) => self.text("[%").number(argument),
            None => self.text("[global"),
        };
        self.text(": ")
            .separated(separator, &list.effects, |p, &effect| _ = p.name(effect))
            .text("]\n");
    }

    fn body(&mut self, function: &Function, mut offsets: Option<&mut Offsets>) {
        function.prefetch_rest();
        for block in function.blocks() {
            self.ahead.insert(block);
        }
        for block in function.blocks() {
            self.ahead.remove(block);
            self.text(if block == function.entry() { "" } else { "\n" });
            if let Some(offsets) = &mut offsets {
                offsets.blocks[block] = self.out.len() as u32;
            }
            self.label(function, block);
            self.instructions(function, block, offsets.as_deref_mut());
        }
    }

    /// Appends the line that opens `block`.
    pub fn label(&mut self, function: &Function, block: BlockId) {
        self.block_name(function, block);
        if !function.args(block).is_empty() {
            self.text("(").separated(", ", function.args(block), |p, &arg| {
                p.value_name(function, arg);
                p.text(" : ");
                let flags = function.argument_flags(arg);
                for word in flags
                    .iter()
                    .map(|flag| flag.keyword())
                    .chain(flags.ownership.map(|kind| kind.keyword()))
                {
                    p.text("@").text(word).text(" ");
                }
                p.sil_type(function.written_type(arg));
            });
            self.text(")");
        }
        self.text(":\n");
    }

    /// Appends the instructions of `block`, each on an indented line.
    pub fn instructions(
        &mut self,
        function: &Function,
        block: BlockId,
        mut offsets: Option<&mut Offsets>,
    ) {
        for inst in function.insts(block) {
            self.text("  ");
            if let Some(offsets) = &mut offsets {
                offsets.insts[inst] = self.out.len() as u32;
            }
            self.bare_inst(function, inst);
            let debug = function.debug_info(inst);
            if debug != DebugInfo::default() {
                // Swift puts a space after every mnemonic, even before a comma.
                if function.opcode(inst).row().syntax.is_empty() {
                    self.text(" ");
                }
                self.debug_info(debug);
            }
            self.text("\n");
        }
    }
}
