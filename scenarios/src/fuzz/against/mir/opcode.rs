//! What MIR needs beyond the MC layer: the pseudo-instruction on which LLVM's passes work, its implicit operands, and
//! the memory that it touches. These are first guesses, which llc's complaints correct.

use decoder::isa::HwReg;
use decoder::reg::Mode;
use decoder::{Feature, Field, Inst, Kind, Reg, Regs, Role, Setting, Target, Traits, Unit};

/// Parts of an encoding's name that the pseudo-instruction spells in another way.
const RENAMED: &[(&str, &str)] = &[
    ("_ADD_NC_", "_ADD_"),
    ("_SUB_NC_", "_SUB_"),
    ("_SUBREV_NC_", "_SUBREV_"),
    ("V_ADD_CO_CI_", "V_ADDC_"),
    ("V_SUB_CO_CI_", "V_SUBB_"),
    ("V_SUBREV_CO_CI_", "V_SUBBREV_"),
    ("V_ADDC_CO_", "V_ADDC_"),
    ("V_SUBB_CO_", "V_SUBB_"),
    ("V_SUBBREV_CO_", "V_SUBBREV_"),
    ("_NUM_F", "_F"),
    ("DS_LOAD", "DS_READ"),
    ("DS_STORE", "DS_WRITE"),
    ("_LOAD_B32_", "_LOAD_DWORD_"),
    ("_LOAD_B64_", "_LOAD_DWORDX2_"),
    ("_LOAD_B96_", "_LOAD_DWORDX3_"),
    ("_LOAD_B128_", "_LOAD_DWORDX4_"),
    ("_LOAD_B256_", "_LOAD_DWORDX8_"),
    ("_LOAD_B512_", "_LOAD_DWORDX16_"),
    ("V_READLANE_B32_e64", "V_READLANE_B32"),
    ("V_WRITELANE_B32_e64", "V_WRITELANE_B32"),
];

/// Whether an instruction has no fair place in MIR. It leaves the function, where LLVM relies on its calling
/// convention; or LLVM writes it itself, in these passes or later; or it sets a mode or an index that LLVM must know of.
pub fn is_foreign(target: &Target, inst: &Inst) -> bool {
    use Kind::*;
    const VSKIP: u32 = 1 << 28;
    let changes_the_rules = |reg: HwReg| {
        target.has(Feature::ExpertMode) && reg.id == HwReg::SCHED_MODE
            || target.has(Feature::Vskip) && reg.id == HwReg::MODE && reg.bits & VSKIP != 0
    };
    matches!(inst.kind(), Call | SwapPc | SetPc | GetPc | AddPc | ForkJoin | Rfe | RfeRestore | SetVgprMsb | SetVskip)
        // llvm-mc takes those of gfx12.0 for gfx1250 too, which lacks them.
        || target.has(Feature::LongWmma) && inst.matrix().is_some_and(|shape| shape.k == 16)
        || inst.accesses().iter().any(|access| access.mode.contains(Mode::INDEXED) && access.regs().first.is_vector())
 || inst.frees_vgprs(target)
        // With SRAM ECC it clears the other half, and LLVM doesn't use it.
        || loads_half(inst) && target.sramecc != Setting::Off
        // Its wait comes from the memory legalizer, which has run by then.
        || inst.is(Traits::WRITE_BACK)
        // So does the wait for xcnt before an atomic.
        || target.has(Feature::Xcnt) && inst.unit().is_vmem() && inst.is(Traits::ATOMIC)
        || inst.kind() == SetReg && HwReg::of(inst).is_some_and(changes_the_rules)
}

/// The name of an opcode or a register, without the suffixes that say for which chips it is encoded.
pub fn without_encoding(name: &str) -> &str {
    match name.rsplit_once('_') {
        Some((start, end)) if end.starts_with("gfx") || ["si", "ci", "vi"].contains(&end) => without_encoding(start),
        _ => name,
    }
}

/// What the pseudo-instruction of an opcode may be called, the likeliest first.
pub fn names(target: &Target, inst: &Inst, opcode: &str) -> Vec<String> {
    if inst.unit() == Unit::Image {
        return vec![opcode.to_owned()];
    }
    if inst.is(Traits::DUAL) {
        let family = if target.has(Feature::VgprBanks) { "1250" } else { &target.processor.name[3..5] };
        return vec![format!("{}_gfx{family}", without_encoding(opcode)), opcode.to_owned()];
    }
    let plain = match opcode.rsplit_once('_') {
        Some((start, "vcd")) => format!("{}_vgprcd", without_encoding(start)),
        Some((start, "acd")) => without_encoding(start).to_owned(),
        _ => without_encoding(opcode).to_owned(),
    };
    let mut name = RENAMED.iter().fold(plain.clone(), |name, (encoded, pseudo)| name.replacen(encoded, pseudo, 1));
    // Before gfx9 these have a carry, which their names don't show.
    if !target.has(Feature::AddWithoutCarry) && inst.regs(Role::MaskOut).is_some() {
        for operation in ["V_ADD_", "V_SUB_", "V_SUBREV_"] {
            for kind in ["U32", "I32"] {
                name = name.replace(&format!("{operation}{kind}"), &format!("{operation}CO_U32"));
            }
        }
    }
    if inst.is(Traits::CMPX) && target.has(Feature::CmpxOnlyExec) {
        name = name.replace("_e32", "_nosdst_e32").replace("_e64", "_nosdst_e64");
    }
    if inst.is(Traits::WMMA) && inst.regs(Role::Src2).is_some_and(|addend| Some(addend) != inst.regs(Role::Dst)) {
        name = name.replace("twoaddr", "threeaddr");
    }
    let likely = match inst.unit() {
        // From gfx9 on, a variant that doesn't read M0. From gfx10 on, only that one has an encoding.
        Unit::Ds if target.has(Feature::UnalignedLds) && (target.has(Feature::Wave32) || !inst.reads(Regs::M0)) => {
            Some(format!("{name}_gfx9"))
        }
        Unit::Valu if !["_e32", "_e64", "_dpp", "_sdwa", "addr"].iter().any(|suffix| name.ends_with(suffix)) => {
            let is_bare = matches!(inst.kind(), Kind::ReadLane | Kind::ReadFirstLane | Kind::WriteLane)
                || inst.is(Traits::INTERP | Traits::WMMA)
                || name.starts_with("V_PK_")
                || name.starts_with("V_DOT");
            (!is_bare).then(|| format!("{name}_e64"))
        }
        _ => None,
    };
    let others =
        [Some(name.clone()), name.strip_suffix("_e64").map(str::to_owned), Some(format!("{name}_e64")), Some(plain)];
    likely.into_iter().chain(others.into_iter().flatten()).collect()
}

/// How many of the explicit operands, from the first on, are results.
pub fn results(inst: &Inst) -> usize {
    inst.results().filter(|result| !result.mode.contains(Mode::IMPLICIT)).count()
}

fn loads_half(inst: &Inst) -> bool {
    inst.is(Traits::LOAD) && inst.mnemonic().contains("d16")
}

/// Turns the operands of an encoding into those of its pseudo-instruction.
pub fn adapt(target: &Target, inst: &Inst, operands: &mut Vec<String>) {
    if loads_half(inst) && matches!(inst.unit(), Unit::Flat | Unit::Global | Unit::Scratch) {
        // The assembler leaves the tied source open.
        operands.pop();
        operands.push(operands[0].clone());
    }
    if inst.is(Traits::DPP) && target.has(Feature::FetchInactive) && inst.field(Field::Fi) == Some(0) {
        operands.pop();
    }
    // After the resource come two offsets, any format, the cache policy, and but for an atomic the swizzle bit.
    // Releases of llvm-mc differ on that last one.
    if inst.unit() == Unit::Buffer
        && let Some(resource) = operands.iter().rposition(|operand| operand.matches("_sgpr").count() == 3)
    {
        let optional = usize::from(inst.field(Field::Format).is_some()) + usize::from(!inst.is(Traits::ATOMIC));
        operands.resize(resource + 4 + optional, "0".to_owned());
    }
    let is_signed = inst.unit() == Unit::Salu && inst.field(Field::Simm16).is_some();
    if is_signed && !inst.mnemonic().ends_with("_u32") && inst.kind() != Kind::GetReg {
        operands.pop();
        operands.push((inst.immediate() as i16).to_string());
    }
}

/// The operands that the text doesn't name, or that have no bits in the encoding.
pub fn implicit(inst: &Inst) -> Vec<String> {
    let name = |reg| match reg {
        Reg::VCC_LO | Reg::VCCZ => Some("vcc"),
        Reg::EXEC_LO | Reg::EXECZ => Some("exec"),
        Reg::SCC => Some("scc"),
        Reg::M0 => Some("m0"),
        _ => None,
    };
    let hidden = || inst.accesses().iter().filter(|access| access.mode.contains(Mode::IMPLICIT));
    let mut written = Vec::from_iter(hidden().filter(|it| it.writes()).filter_map(|it| name(it.regs().first)));
    let mut read = Vec::from_iter(hidden().filter(|it| it.reads()).filter_map(|it| name(it.regs().first)));
    read.retain(|&name| name != "vcc" || !inst.is_valu() || !inst.reads(Regs::one(Reg::VCCZ)));
    let is_float = |name: &str| ["_f16", "_f32", "_f64"].iter().any(|kind| name.contains(kind));
    let sets_mode = matches!(inst.kind(), Kind::SetReg | Kind::DenormMode);
    let computes = inst.is_valu() && !inst.is(Traits::WMMA) && inst.halves().any(|half| is_float(half.mnemonic()));
    written.extend(sets_mode.then_some("mode"));
    read.extend((sets_mode || computes || inst.is(Traits::MFMA) || inst.kind() == Kind::GetReg).then_some("mode"));
    read.extend(matches!(inst.unit(), Unit::Flat | Unit::Scratch).then_some("flat_scr"));
    let written = written.iter().map(|name| format!("implicit-def ${name}"));
    written.chain(read.iter().map(|name| format!("implicit ${name}"))).collect()
}

/// Whether the result keeps bits of the old value, which only an implicit operand can say.
pub fn preserves(inst: &Inst) -> bool {
    inst.is(Traits::SDWA)
        && inst.results().any(|result| result.role == Role::Dst && result.reads())
        && !inst.mnemonic().contains("mac")
}

/// The memory operands, with the address spaces that instruction selection would give them.
pub fn memory(inst: &Inst) -> Vec<String> {
    const LDS: u8 = 3;
    let space = match inst.unit() {
        Unit::Flat => 0,
        Unit::Ds if inst.is(Traits::GDS) => 2,
        Unit::Ds => LDS,
        Unit::Smem => 4,
        Unit::Scratch => 5,
        Unit::Buffer | Unit::Image => 8,
        Unit::Global => 1,
        _ => return Vec::new(),
    };
    let operand = |access: &str, space| format!("({access} (s{}), addrspace {space})", 8 * inst.access_bytes().max(1));
    match (inst.is(Traits::LOAD), inst.is(Traits::STORE)) {
        _ if inst.is(Traits::TO_LDS) => vec![operand("load", space), operand("store", LDS)],
        _ if inst.is(Traits::FROM_LDS) => vec![operand("load", LDS), operand("store", space)],
        (true, true) => vec![operand("load store", space)],
        (true, false) => vec![operand("load", space)],
        (false, true) => vec![operand("store", space)],
        (false, false) => Vec::new(),
    }
}
