//! Compares the length of each lowering with llc 22's for the same spill and restore in MIR.

use super::target;
use crate::assert_none;
use crate::common::TARGETS;
use decoder::module::FrameAction as Action;
use decoder::{Descriptor, Family, Feature, Generation, Inst, Kind, Reg, Regs, Target};
use passes::frame::{self, Item, Kernel, Request};
use std::process::Command;

/// What is live throughout, besides the registers that are spilled.
#[derive(Clone, Copy, PartialEq)]
enum Live {
    Little,
    /// Every vector register.
    Vectors,
    /// Every SGPR and VCC too.
    All,
}

/// A name, the registers, the bytes of frame below their place, and what else is live.
type Case = (&'static str, Regs, u32, Live);

const SGPRS: Regs = Regs::new(Reg::sgpr(8), 4);
const VGPRS: Regs = Regs::new(Reg::vgpr(4), 4);
const CASES: [Case; 10] = [
    ("4 SGPRs", SGPRS, 0, Live::Little),
    ("4 SGPRs, no free VGPR", SGPRS, 0, Live::Vectors),
    ("4 SGPRs, nothing free", SGPRS, 0, Live::All),
    ("1 VGPR", Regs::one(Reg::vgpr(4)), 0, Live::Little),
    ("16 VGPRs", Regs::new(Reg::vgpr(4), 16), 0, Live::Little),
    ("4 VGPRs, no free VGPR or AGPR", VGPRS, 0, Live::Vectors),
    ("The same at offset 8192", VGPRS, 8192, Live::Vectors),
    ("The same, nothing free", VGPRS, 8192, Live::All),
    ("4 AGPRs", Regs::new(Reg::agpr(4), 4), 0, Live::Little),
    ("4 AGPRs, no free VGPR or AGPR", Regs::new(Reg::agpr(4), 4), 0, Live::Vectors),
];

fn has_agprs(target: &Target) -> bool {
    target.has(Feature::Agprs)
}

/// The registers that are live at the end. `s[0:3]` is left for the resource where there is one.
fn live(target: &Target, &(_, regs, _, live): &Case) -> Vec<Reg> {
    let mut all: Vec<Reg> = regs.iter().collect();
    if live != Live::Little {
        all.extend((0..256).map(Reg::vgpr).chain((0..256).map(Reg::agpr).filter(|_| has_agprs(target))));
    }
    // On gfx908 llc keeps a VGPR for the way to AGPRs, and overwrites it also if it is live.
    if regs.first.is_agpr() && target.has(Feature::SeparateAgprs) {
        all.retain(|&reg| reg != Reg::vgpr(255));
    }
    if live == Live::All {
        let first = if target.has(Feature::ArchitectedScratch) { 0 } else { 4 };
        let end = [102, 102, 102, 102, 106, 106, 106][target.generation() as usize];
        all.extend((first..end).map(Reg::sgpr).chain(Regs::VCC.iter()));
    }
    all
}

fn ours(target: &Target, case: &Case) -> usize {
    let &(name, regs, offset, _) = case;
    let (live, inst) = (live(target, case), |text: String| Item::Inst(Inst::parse(target, &text).unwrap()));
    let scalars = || live.iter().filter(|reg| !reg.is_vector()).map(|&reg| Regs::one(reg));
    let mut code: Vec<Item> = scalars().map(|reg| inst(format!("s_mov_b32 {reg}, 0"))).collect();
    code.extend(
        [Action::Spill, Action::Restore].map(|action| Item::Request(Request { action, regs, slot: 0, offset })),
    );
    code.extend(live.iter().map(|&reg| {
        inst(match Regs::one(reg) {
            regs if reg.is_agpr() => format!("v_accvgpr_read_b32 v0, {regs}"),
            regs if reg.is_vgpr() => format!("v_xor_b32 v0, {regs}, v0"),
            regs => format!("s_cmp_eq_u32 {regs}, 0"),
        })
    }));
    code.push(inst("s_endpgm".to_owned()));
    let is_unified = target.has(Feature::UnifiedAgprs);
    let directives = [
        ("next_free_vgpr", if is_unified { 512 } else { 256 }, true),
        ("next_free_sgpr", 16, true),
        ("accum_offset", 256, is_unified),
        ("user_sgpr_private_segment_buffer", 1, !target.has(Feature::ArchitectedScratch)),
        ("user_sgpr_flat_scratch_init", 1, !target.has(Feature::ArchitectedScratch)),
    ];
    let directives: Vec<_> = directives.into_iter().filter(|it| it.2).map(|(name, value, _)| (name, value)).collect();
    let descriptor = Descriptor::from_directives(target, &directives).unwrap();
    let slots = [offset + 4 * u32::from(regs.count)];
    let kernel = Kernel {
        target: *target,
        code: &code,
        slots: &slots,
        descriptor: Some(descriptor),
        largest_workgroup: Some(64),
    };
    let lowered = frame::lower(&kernel).unwrap_or_else(|error| panic!("{name} on {target}: {error}"));
    lowered.code.len() + 2 - code.len()
}

fn in_mir(regs: Regs) -> String {
    let name = |reg: Reg| match Regs::one(reg).to_string().split_at(1) {
        (file, number) if number.parse::<u16>().is_ok() => format!("{file}gpr{number}"),
        (first, rest) => format!("{first}{rest}"),
    };
    format!("${}", regs.iter().map(name).collect::<Vec<_>>().join("_"))
}

fn mir(target: &Target, case: &Case) -> String {
    let &(_, regs, offset, _) = case;
    let each = |flag: &str| -> String {
        live(target, case).into_iter().map(|reg| format!(", {flag} {}", in_mir(Regs::one(reg)))).collect()
    };
    let (bits, tuple) = (32 * regs.count, in_mir(regs));
    let (class, kind, operands) = match regs.first {
        reg if reg.is_vector() => (if reg.is_agpr() { 'A' } else { 'V' }, "", "%stack.1, $sgpr32, 0, implicit $exec"),
        _ => ('S', ", stack-id: sgpr-spill", "%stack.1, implicit $exec, implicit $sgpr32"),
    };
    let below = if offset > 0 { format!("  - {{ id: 0, size: {offset}, alignment: 4 }}\n") } else { String::new() };
    let (stack, resource) = (
        format!("{below}  - {{ id: 1, type: spill-slot, size: {}, alignment: 4{kind} }}", bits / 8),
        "'$sgpr0_sgpr1_sgpr2_sgpr3'",
    );
    format!(
        "--- |
  define amdgpu_kernel void @k() \"amdgpu-flat-work-group-size\"=\"1,64\" {{ ret void }}
...
---
name: k
tracksRegLiveness: true
stack:
{stack}
machineFunctionInfo:
  isEntryFunction: true
  hasSpilledSGPRs: true
  hasSpilledVGPRs: true
  scratchRSrcReg: {resource}
  stackPtrOffsetReg: '$sgpr32'
  argumentInfo:
    privateSegmentBuffer: {{ reg: {resource} }}
    flatScratchInit: {{ reg: '$sgpr4_sgpr5' }}
    privateSegmentWaveByteOffset: {{ reg: '$sgpr7' }}
body: |
  bb.0:
    S_NOP 0{}
    SI_SPILL_{class}{bits}_SAVE {tuple}, {operands} :: (store (s{bits}) into %stack.1, align 4, addrspace 5)
    {tuple} = SI_SPILL_{class}{bits}_RESTORE {operands} :: (load (s{bits}) from %stack.1, align 4, addrspace 5)
    S_ENDPGM 0{}
...
",
        each("implicit-def"),
        each("implicit"),
    )
}

/// None if llc gives up.
fn theirs(target: &Target, case: &Case, is_flat: bool) -> Option<usize> {
    let file = tempfile::Builder::new().suffix(".mir").tempfile().unwrap();
    std::fs::write(&file, mir(target, case)).unwrap();
    // Scalars that the first of these passes doesn't put into lanes go to scratch in the second.
    let first_pass = if case.3 == Live::Little { "si-lower-sgpr-spills" } else { "prologepilog" };
    let mut llc = Command::new("llc-22");
    llc.args(["-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={}", target.processor.name), "-o", "-"]);
    llc.arg(format!("-start-before={first_pass}")).arg(file.path()).env("LLVM_DISABLE_SYMBOLIZATION", "1");
    llc.args((target.generation() >= Generation::Gfx10 && target.is_wave64()).then_some("-mattr=+wavefrontsize64"));
    let done = llc.args(is_flat.then_some("-mattr=+enable-flat-scratch")).output().expect("llc-22 is installed");
    if !done.status.success() {
        let message = String::from_utf8_lossy(&done.stderr);
        assert!(case.3 == Live::All, "{} on {target}: {message}", case.0);
        return None;
    }
    let text = String::from_utf8(done.stdout).unwrap();
    let lines = text.lines().filter(|line| line.starts_with('\t')).map(|line| line.split(';').next().unwrap().trim());
    let insts = lines
        .filter(|line| !line.is_empty() && !line.starts_with('.'))
        .map(|line| Inst::parse(target, line).expect(line));
    let is_counted = |inst: &Inst| match inst.kind() {
        Kind::Nop | Kind::VNop | Kind::Wait(_) | Kind::WaitAlu | Kind::DelayAlu | Kind::Clause | Kind::EndPgm => false,
        // Every kernel of gfx1250 starts by setting a mode.
        Kind::SetReg => target.family() != Family::Cdna5,
        _ => true,
    };
    Some(insts.filter(is_counted).count())
}

/// Prints the table of docs/spills.md. Where llc has both ways to scratch, its shorter one counts.
#[test]
#[ignore = "needs llc 22"]
fn no_lowering_is_longer_than_llvms() {
    const TWINS: [&str; 4] = ["gfx700", "gfx906", "gfx950", "gfx1151"];
    let (mut failures, names) = (Vec::new(), TARGETS.into_iter().filter(|name| !TWINS.contains(name)));
    println!("| | {} |", names.clone().collect::<Vec<_>>().join(" | "));
    for case in &CASES {
        let mut cell = |target: Target| {
            if case.1.first.is_agpr() && !has_agprs(&target) {
                return String::new();
            }
            let has_both = target.generation() >= Generation::Gfx9 && !target.has(Feature::ArchitectedScratch);
            let ways = [false, true].into_iter().filter(|&is_flat| !is_flat || has_both);
            let (ours, theirs) = (ours(&target, case), ways.filter_map(|is_flat| theirs(&target, case, is_flat)).min());
            failures.extend(
                theirs
                    .filter(|&theirs| ours > theirs)
                    .map(|theirs| format!("{} on {target}: {ours} > {theirs}", case.0)),
            );
            format!("{ours} / {}", theirs.map_or("fails".to_owned(), |count| count.to_string()))
        };
        println!("| {} | {} |", case.0, names.clone().map(|name| cell(target(name))).collect::<Vec<_>>().join(" | "));
    }
    assert_none(failures);
}
