//! Gives each value of a function its registers.
//!
//! A value that is whole words of an operand shares that operand's registers, and costs nothing.
//! That is sound in SSA: the operand cannot be defined again while the value is still of use.

use hashbrown::HashMap;
use ir_concrete::{LocalType, Specialization, keeps_bytes};
use ir_core::inst::{StructElementAddr, StructExtract, TupleElementAddr, TupleExtract};

use ir_core::{BlockId, Def, Id, IdMap, InstId, Member, Name, Opcode, Traits, Type, ValueId, View};

use crate::machine::{Machine, Reg, Step, unsupported};
use crate::word;

const MAX_REGISTERS: u32 = 1 << 26;

/// What the translations of all instructions of one function share.
pub struct Plan<'m> {
    view: View<'m>,
    pub specialization: Specialization,
    first_label: u32,
    /// A value whose layout is not known has none.
    pub regs: IdMap<ValueId, Option<Reg>>,
    pub undefs: Vec<Reg>,
    pub parameters: u32,
    pub registers: u32,
    /// The register that holds each opened type, and `Self`.
    pub type_slots: HashMap<Name, u32>,
    /// For a value that is borrowed and destroyed, a register that tells which came last.
    pub owner_slots: HashMap<ValueId, u32>,
    /// For an instruction whose error slot is in memory, the registers that it goes through.
    pub error_slots: HashMap<InstId, Reg>,
    local_types: HashMap<InstId, Vec<(Name, u32)>>,
}

/// A value that is bytes of another.
pub struct Part {
    pub whole: ValueId,
    pub whole_size: u32,
    pub offset: u32,
    pub size: u32,
}

impl Part {
    /// Whether it can use the registers of the whole.
    pub fn is_shared(&self) -> bool {
        let end = self.offset + self.size;
        let ends_cleanly = end == self.whole_size || end < self.whole_size && end.is_multiple_of(8);
        self.size == 0 || self.offset.is_multiple_of(8) && ends_cleanly
    }
}

impl<'m> Plan<'m> {
    /// Plans the `blocks` of `view`, each of which comes after those that dominate it.
    pub fn new(
        m: &mut Machine<'m>,
        view: View<'m>,
        args: &[Type],
        blocks: &[BlockId],
    ) -> Step<Self> {
        let mut plan = Self {
            view,
            specialization: Specialization::new(&m.concrete, view, args),
            first_label: m.labels.len() as u32,
            regs: IdMap::filled(view.value_capacity(), None),
            undefs: Vec::new(),
            parameters: 0,
            registers: 0,
            type_slots: HashMap::new(),
            owner_slots: HashMap::new(),
            error_slots: HashMap::new(),
            local_types: HashMap::new(),
        };
        for &parameter in view.args(view.entry()) {
            plan.size(m, parameter)?;
            plan.assign(m, parameter);
        }
        plan.parameters = plan.registers;
        for &block in blocks {
            view.args(block).iter().for_each(|&arg| plan.assign(m, arg));
            view.insts(block).for_each(|inst| plan.add(m, inst));
        }
        if plan.registers >= MAX_REGISTERS {
            return unsupported(format!(
                "the values of @{} are too large",
                &view.cx()[view.name()]
            ));
        }
        Ok(plan)
    }

    pub fn label(&self, block: BlockId) -> u32 {
        self.first_label + block.index() as u32
    }

    /// The types that `inst` depends on and that only the running function knows.
    pub fn local_types(&self, inst: InstId) -> &[(Name, u32)] {
        self.local_types.get(&inst).map_or(&[], Vec::as_slice)
    }

    pub fn lowered(&self, m: &mut Machine<'m>, ty: Type, locals: &[LocalType]) -> Type {
        self.specialization.lowered(&mut m.concrete, ty, locals)
    }

    /// How many bytes `value` takes in registers.
    pub fn size(&self, m: &mut Machine<'m>, value: ValueId) -> Step<u32> {
        let ty = self.view.ty(value);
        if ty.is_address() {
            return Ok(8);
        }
        let ty = self.lowered(m, ty.ty(), &[]);
        Ok(m.concrete.layout(ty)?.size)
    }

    /// What an observer needs to find each value.
    pub fn whereabouts(&self, m: &mut Machine<'m>) -> crate::observe::Whereabouts {
        let mut found = IdMap::filled(self.view.value_capacity(), None);
        for value in self.view.all_values() {
            let ty = self.view.ty(value);
            let pointee = ty.is_address().then(|| self.lowered(m, ty.ty(), &[]));
            let size = pointee.and_then(|ty| Some(m.concrete.layout(ty).ok()?.size));
            found[value] = self.regs[value].map(|reg| (reg, size));
        }
        found
    }

    fn take_registers(&mut self, len: u32) -> Reg {
        let reg = Reg { at: self.registers, len };
        self.registers = (self.registers + len).min(MAX_REGISTERS);
        reg
    }

    fn assign(&mut self, m: &mut Machine<'m>, value: ValueId) {
        if self.regs[value].is_none() {
            let size = self.size(m, value).ok();
            self.regs[value] = size.map(|size| self.take_registers(word::count(size) as u32));
        }
    }

    fn add(&mut self, m: &mut Machine<'m>, inst: InstId) {
        let view = self.view;
        if view.opcode(inst).is(Traits::DEBUG) {
            return;
        }
        for operand in view.operand_values(inst) {
            if view.def(operand) == Def::Undef && self.regs[operand].is_none() {
                self.assign(m, operand);
                self.undefs.extend(self.regs[operand].filter(|reg| reg.len > 0));
            }
        }
        for result in view.results(inst) {
            match self.part(m, result) {
                Some(part) if part.is_shared() => {
                    let len = word::count(part.size) as u32;
                    let shared = |whole: Reg| Reg { at: whole.at + part.offset / 8, len };
                    self.regs[result] = self.regs[part.whole].map(shared);
                }
                _ => self.assign(m, result),
            }
            let has_user = |opcode| view.users(result).any(|user| view.opcode(user) == opcode);
            if has_user(Opcode::BeginBorrow) && has_user(Opcode::DestroyValue) {
                let slot = self.take_registers(1).at;
                self.owner_slots.insert(result, slot);
            }
        }
        if matches!(view.opcode(inst), Opcode::SlotApply | Opcode::SlotReturn)
            && let slot = view.ty(view.operand(inst, 1))
            && slot.is_address()
            && let ty = self.lowered(m, slot.ty(), &[])
            && let Ok(layout) = m.concrete.layout(ty)
        {
            let reg = self.take_registers(layout.words() as u32);
            self.error_slots.insert(inst, reg);
        }
        self.find_local_types(m, inst);
    }

    fn find_local_types(&mut self, m: &Machine<'m>, inst: InstId) {
        let (view, mut found) = (self.view, Vec::new());
        for name in m.concrete.local_types(view, inst) {
            if !self.type_slots.contains_key(&name) {
                let slot = self.take_registers(1).at;
                self.type_slots.insert(name, slot);
            }
            if view.archetype_definition(name).and_then(|value| view.def_inst(value)) != Some(inst)
            {
                found.push((name, self.type_slots[&name]));
            }
        }
        if !found.is_empty() {
            self.local_types.insert(inst, found);
        }
    }

    /// The position of the stored property `field` in the struct that `value` is or points to.
    pub fn field_index(&self, m: &mut Machine<'m>, value: ValueId, field: Member) -> Option<usize> {
        let ty = self.lowered(m, self.view.ty(value).ty(), &[]);
        m.concrete.field_index(ty, field)
    }

    /// The operand whose bytes the result `value` is, if its instruction only picks or renames.
    pub fn part(&self, m: &mut Machine<'m>, value: ValueId) -> Option<Part> {
        use Opcode::*;
        let view = self.view;
        let inst = view.def_inst(value)?;
        let whole = view.operand_values(inst).next()?;
        let index = match view.opcode(inst) {
            StructExtract => {
                self.field_index(m, whole, view.get::<self::StructExtract>(inst)?.field)
            }
            TupleExtract => Some(view.get::<self::TupleExtract>(inst)?.index as usize),
            DestructureStruct | DestructureTuple => Some(view.position(value)),
            StructElementAddr => {
                let field = view.get::<self::StructElementAddr>(inst)?.field;
                (self.field_index(m, whole, field)? == 0).then_some(None)?
            }
            TupleElementAddr => {
                (view.get::<self::TupleElementAddr>(inst)?.index == 0).then_some(None)?
            }
            Struct | Tuple if view.operands(inst).len() == 1 => None,
            BeginCowMutation if view.position(value) == 1 => None,
            StoreBorrow => {
                return Some(Part {
                    whole: view.operand(inst, 1),
                    whole_size: 8,
                    offset: 0,
                    size: 8,
                });
            }
            opcode if keeps_bytes(opcode) => None,
            _ => return None,
        };
        let offset = match index {
            Some(index) => {
                let ty = self.lowered(m, view.ty(whole).ty(), &[]);
                m.concrete.layout(ty).ok()?.fields().get(index)?.offset
            }
            None => 0,
        };
        Some(Part {
            whole,
            whole_size: self.size(m, whole).ok()?,
            offset,
            size: self.size(m, value).ok()?,
        })
    }
}
