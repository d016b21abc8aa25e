//! Stands in for the descriptor of a kernel whose text has none, with what the code shows of it.
//!
//! The proof for LDS asks a descriptor three things: which SGPRs are the same in all waves of a workgroup, whether the y
//! and z ids are used, and how many waves the registers leave room for. Where the code leaves one open, the answer here is
//! the one from which less can be proved. No wave could be started with such a descriptor.

use crate::class::Arith;
use crate::descriptor::{KERNARG_SIZE, MEM_ORDERED, VGPR_BLOCKS, WAVE32, WGP_MODE, WORKITEM_ID, user_sgpr_count};
use crate::{Descriptor, Feature, Function, Inst, Kind, Module, Operand, Reg, RegSet, Regs, Role, Unit};
use crate::{Target, WaveSize, WorkgroupSize};
use std::sync::OnceLock;

/// No descriptor has more user SGPRs on every chip.
const MOST_USER_SGPRS: u16 = 31;

/// The bits of the packed ids that hold x.
const X_MASK: u64 = 0x3ff;

/// A module in which each kernel has a descriptor.
pub(crate) struct Described {
    pub module: Module,
    /// The indexes of the functions whose descriptors are inferred, sorted.
    inferred: Vec<usize>,
    /// Whether the text is spelt for the wave size of its code.
    is_spelt_for_wave: bool,
    /// See [`Described::most_lenient`].
    lenient: OnceLock<Module>,
}

impl Described {
    /// Infers a descriptor for each entry point that lacks one, and for which `is_kernel` holds.
    pub(super) fn new(mut module: Module, is_spelt_for_wave: bool, is_kernel: impl Fn(&Function) -> bool) -> Described {
        let mut inferred = Vec::new();
        for index in 0..module.functions.len() {
            let function = &module.functions[index];
            if function.is_entry && function.descriptor.is_none() && is_kernel(function) {
                let descriptor = descriptor(function, &instructions(&module, function));
                let function = &mut module.functions[index];
                function.descriptor = descriptor;
                if descriptor.is_some() {
                    inferred.push(index);
                    if function.workgroup == WorkgroupSize::Unstated {
                        function.workgroup = WorkgroupSize::AtMost(Target::LARGEST_WORKGROUP);
                    }
                }
            }
        }
        Described { module, inferred, is_spelt_for_wave, lenient: OnceLock::new() }
    }

    /// Whether the descriptor of the function with this index is inferred.
    pub fn is_inferred(&self, index: usize) -> bool {
        self.inferred.binary_search(&index).is_ok()
    }

    /// The module with the other answer to what the code of each inferred descriptor leaves open: all SGPRs are the same
    /// in all waves, and the waves are wide if they may be.
    pub fn most_lenient(&self) -> &Module {
        self.lenient.get_or_init(|| {
            let mut module = self.module.clone();
            self.inferred.iter().for_each(|&index| self.make_lenient(&mut module.functions[index]));
            module
        })
    }

    fn make_lenient(&self, function: &mut Function) {
        let (target, code) = (function.target, instructions(&self.module, function));
        let is_narrow =
            self.is_spelt_for_wave || code.iter().any(|(_, inst)| shows_wave32(&inst.text(&target).to_string(), false));
        function.target = target.with_wave(WaveSize::Wave64).ok().filter(|_| !is_narrow).unwrap_or(target);
        if let Some(Descriptor(bytes)) = &mut function.descriptor {
            user_sgpr_count(&target).set(bytes, MOST_USER_SGPRS.into());
        }
    }
}

/// Whether an instruction has a lane mask of 32 bits, or is a pair that only wave32 can issue. A disassembler that
/// doesn't know the wave size spells the masks of all vector instructions as those of wave32.
pub(super) fn shows_wave32(text: &str, is_spelt_for_wave: bool) -> bool {
    let has_narrow_mask = ["vcc_lo", "exec_lo"].iter().any(|mask| text.contains(mask));
    text.starts_with("v_dual_") || has_narrow_mask && (is_spelt_for_wave || text.starts_with("s_"))
}

/// The instructions of a function with their addresses, up to the first word that is none.
fn instructions(module: &Module, function: &Function) -> Vec<(u64, Inst)> {
    let at = |address| {
        let bytes = module.bytes_from(address).filter(|_| address < function.range.end)?;
        Some((address, Inst::decode(&function.target, bytes).ok()?))
    };
    std::iter::successors(at(function.range.start), |(address, inst)| at(inst.next_pc(*address))).collect()
}

/// A fragment has none, nor has a stage of graphics, whose waves start with other registers.
fn descriptor(function: &Function, code: &[(u64, Inst)]) -> Option<Descriptor> {
    let (target, insts) = (&function.target, || code.iter().map(|(_, inst)| inst));
    if !insts().any(|inst| inst.kind() == Kind::EndPgm) || insts().any(|inst| inst.unit() == Unit::Export) {
        return None;
    }
    let vgpr_blocks = vector_registers(function, code).max(1).div_ceil(target.vgpr_granule()) - 1;
    let mut bytes = [0; size_of::<Descriptor>()];
    for (field, value) in [
        (user_sgpr_count(target), uniform_sgprs(function, code).into()),
        (WORKITEM_ID, if may_use_y_or_z(function, code) { 2 } else { 0 }),
        (VGPR_BLOCKS, vgpr_blocks.into()),
        // The arguments may hold the apertures.
        (KERNARG_SIZE, u32::MAX.into()),
        (WAVE32, u64::from(!target.is_wave64())),
        (WGP_MODE, 1),
        (MEM_ORDERED, 1),
    ] {
        field.set(&mut bytes, value);
    }
    Some(Descriptor(bytes))
}

/// A wave has at least those that the code names.
fn vector_registers(function: &Function, code: &[(u64, Inst)]) -> u16 {
    let named = |file: std::ops::Range<u16>| {
        let all = code.iter().flat_map(|(_, inst)| inst.accesses()).map(|access| access.regs());
        all.filter(|regs| file.contains(&regs.first.0)).map(|regs| regs.end() - file.start).max().unwrap_or(0)
    };
    let (agprs, vgprs) = (named(Reg::AGPR0.0..Reg::VGPR0.0), named(Reg::VGPR0.0..Reg::COUNT as u16));
    if function.target.has(Feature::UnifiedAgprs) { vgprs + agprs } else { vgprs.max(agprs) }
}

/// Each read of a register that no earlier one of `insts` has written.
fn first_reads<'a>(insts: impl Iterator<Item = &'a Inst>) -> Vec<(&'a Inst, Reg)> {
    let (mut written, mut reads) = (RegSet::default(), Vec::new());
    for inst in insts {
        let sources = inst.sources().flat_map(|source| source.regs().iter());
        reads.extend(sources.filter(|&reg| !written.contains(reg)).map(|reg| (inst, reg)));
        inst.results().for_each(|result| written.insert(result.regs()));
    }
    reads
}

/// The path from the entry that takes no conditional branch, up to a jump backwards or out of the function.
fn straight_path(code: &[(u64, Inst)]) -> impl Iterator<Item = &Inst> {
    let next = |&index: &usize| {
        let (address, inst) = &code[index];
        let next = match inst.kind() {
            Kind::Branch => code.binary_search_by_key(&inst.branch_target(*address)?, |&(at, _)| at).ok()?,
            Kind::EndPgm | Kind::SetPc | Kind::SwapPc | Kind::AddPc | Kind::Call => return None,
            _ => index + 1,
        };
        (index < next && next < code.len()).then_some(next)
    };
    std::iter::successors(Some(0), next).map(|index| &code[index].1)
}

/// How many SGPRs, from the first, are surely the same in all waves of a workgroup.
///
/// Those that differ are the last that a wave starts with: the workgroup's info and then the offset into scratch. So all
/// are the same below the last that are read, and up to any that is the address of a scalar load.
fn uniform_sgprs(function: &Function, code: &[(u64, Inst)]) -> u16 {
    if function.target.has(Feature::ArchitectedIds) {
        return MOST_USER_SGPRS;
    }
    let mut reads = first_reads(straight_path(code));
    reads.retain(|&(_, reg)| reg.0 < MOST_USER_SGPRS);
    let is_address = |&&(inst, reg): &&(&Inst, Reg)| {
        let is_pair = |regs: Regs| regs.count == 2 && regs.overlaps(Regs::one(reg));
        inst.unit() == Unit::Smem && inst.sources().any(|source| is_pair(source.regs()))
    };
    let after_addresses = reads.iter().filter(is_address).map(|(_, reg)| reg.0 + 1).max().unwrap_or(0);
    let last = reads.iter().map(|(_, reg)| reg.0).max().unwrap_or(0);
    let has_scratch_offset = !function.target.has(Feature::ArchitectedScratch);
    last.saturating_sub(has_scratch_offset.into()).max(after_addresses)
}

/// Whether the workgroup is known to have a shape, or the code takes the y or z id from where a wave would have it.
fn may_use_y_or_z(function: &Function, code: &[(u64, Inst)]) -> bool {
    if matches!(function.workgroup, WorkgroupSize::Exactly([_, y, z]) if y > 1 || z > 1) {
        return true;
    }
    let insts = || code.iter().map(|(_, inst)| inst);
    let reads = first_reads(insts());
    if !function.target.has(Feature::PackedIds) {
        return reads.iter().any(|&(_, reg)| reg == Reg::vgpr(1) || reg == Reg::vgpr(2));
    }
    // A copy is followed to all that read its register, whatever that then holds. A copy of the copy is not.
    let passes_on = |copy: Regs| insts().any(|inst| inst.reads(copy) && (unpacks(inst) || copied_to(inst).is_some()));
    let mut readers = reads.iter().filter(|&&(_, reg)| reg == Reg::VGPR0).map(|&(inst, _)| inst);
    readers.any(|inst| unpacks(inst) || copied_to(inst).is_some_and(passes_on))
}

fn copied_to(inst: &Inst) -> Option<Regs> {
    inst.regs(Role::Dst).filter(|_| matches!(inst.kind(), Kind::Arith(Arith::Move) | Kind::AccWrite | Kind::AccRead))
}

/// Whether an instruction that reads the packed ids takes them apart, or may pass them on to one that does.
fn unpacks(inst: &Inst) -> bool {
    /// A shift by less may give the wave's number. By this much, it may give y times 4.
    const LEAST_SHIFT: u64 = 8;
    let constant = |role| if let Some(Operand::Const(value)) = inst.operand(role) { Some(value) } else { None };
    let mut constants = [Role::Src0, Role::Src1].into_iter().filter_map(constant);
    match inst.kind() {
        Kind::Arith(Arith::ShiftRight | Arith::ShiftRightRev | Arith::BitField) => {
            constants.any(|shift| shift >= LEAST_SHIFT)
        }
        Kind::Arith(Arith::And | Arith::AndOr) => constants.any(|mask| mask >= X_MASK),
        // A function gets them in v31.
        _ => inst.writes(Regs::one(Reg::vgpr(31))) && inst.kind() == Kind::Arith(Arith::Move),
    }
}
