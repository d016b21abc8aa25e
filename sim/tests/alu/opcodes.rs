//! Every opcode, with random operands, modifiers, modes and values.

use super::{target, wave};
use decoder::isa::opcodes;
use decoder::reg::Mode;
use decoder::{Inst, Kind, Reg, RegSet, Regs, Target, Unit};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sim::alu::{AluOp, Registers, Simd};
use std::collections::BTreeSet;

const CHIPS: &str = "gfx600 gfx700 gfx803 gfx900 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030-w64 gfx1100 gfx1151-w64 \
                     gfx1170 gfx1200 gfx1201-w64 gfx1250 gfx1251";
const ROUNDS: usize = 6;

/// Zeros, denormals, ties, limits, infinities and NaNs of `f32`, and of the high word of `f64`.
const EDGES: [u32; 20] = [
    0,
    1,
    31,
    32,
    0x007f_ffff,
    0x0080_0000,
    0x0010_0000,
    0x3300_0000,
    0x3880_0000,
    0x3f00_0000,
    0x3f80_0000,
    0x3f80_1000,
    0x477f_f000,
    0x4f00_0000,
    0x7f7f_ffff,
    0x7f80_0000,
    0x7f80_0001,
    0x7fc1_2345,
    0x7ff0_0000,
    0x7fff_ffff,
];
const HALF_EDGES: [u32; 10] = [0, 1, 0x3ff, 0x400, 0x3c00, 0x3c01, 0x7bff, 0x7c00, 0x7c01, 0x7e12];

fn value(random: &mut ChaCha8Rng) -> u32 {
    let bits: u32 = random.random();
    let pick = |values: &[u32], shift: u32| values[(bits >> shift) as usize % values.len()];
    match random.random_range(0..8) {
        0 | 1 => pick(&EDGES, 0) | bits & 1 << 31,
        2 => pick(&HALF_EDGES, 0) | pick(&HALF_EDGES, 16) << 16 | bits & 0x8000_8000,
        3 => (bits as i32 >> 25) as u32,
        4 | 5 => bits & 0x87ff_ffff | pick(&[2f32.to_bits(), 0x3800_0000], 0),
        _ => bits,
    }
}

fn randomize(registers: &mut Registers, regs: Regs, random: &mut ChaCha8Rng) {
    for reg in regs.iter() {
        if reg.is_vector() {
            registers.vector_mut(reg).0.fill_with(|| value(random));
        } else if reg.is_scalar() {
            registers.set_scalar(reg, value(random));
        }
    }
}

fn all_registers() -> impl Iterator<Item = Reg> {
    (0..=Reg::SCC.0).chain(Reg::AGPR0.0..Reg::vgpr(256).0).map(Reg)
}

fn differs(a: &Registers, b: &Registers, reg: Reg) -> bool {
    let lanes = a.lane_count();
    if reg.is_vector() { a.vector(reg).0[..lanes] != b.vector(reg).0[..lanes] } else { a.scalar(reg) != b.scalar(reg) }
}

fn copy(to: &mut Registers, from: &Registers, reg: Reg) {
    if reg.is_vector() { *to.vector_mut(reg) = *from.vector(reg) } else { to.set_scalar(reg, from.scalar(reg)) }
}

/// Much quicker than a clone, which allocates.
fn assign(to: &mut Registers, from: &Registers) {
    all_registers().for_each(|reg| copy(to, from, reg));
    to.mode = from.mode;
}

/// `waves` are two that differ in every register. They are made to agree in those that `inst` names.
fn check(
    inst: &Inst,
    op: &AluOp,
    waves: &[Registers; 2],
    spares: &mut [Registers; 4],
    random: &mut ChaCha8Rng,
) -> Result<(), String> {
    let [before, other, reference, fast] = spares;
    assign(before, &waves[0]);
    assign(other, &waves[1]);
    let (mut named, mut written) = (RegSet::default(), RegSet::default());
    for access in inst.accesses() {
        randomize(before, access.regs(), random);
        named.insert(access.reach());
        if access.writes() {
            written.insert(access.reach());
        }
    }
    before.set_scc(random.random());
    before.set_pair(Reg::EXEC_LO, [u64::MAX, u64::MAX, random.random(), 0xffff_ffff, 0][random.random_range(0..5)]);
    before.mode = [0x3f0, 0x3f0, 0x3c0, 0, random.random::<u32>() & 0x80_03ff][random.random_range(0..5)];
    if inst.accesses().iter().any(|access| access.mode.contains(Mode::INDEXED)) {
        before.set_scalar(Reg::M0, random.random_range(0..3) * 0x1_0001);
        // What a source past the end of its file reads.
        named.insert(Regs::new(Reg::sgpr(0), 2));
        named.insert(Regs::one(Reg::VGPR0));
    }
    let has = |set: &RegSet, reg| set.overlaps(Regs::one(reg));
    all_registers().filter(|&reg| has(&named, reg)).for_each(|reg| copy(other, before, reg));
    other.mode = before.mode;

    assign(reference, before);
    reference.simd = Simd::SCALAR;
    op.execute(reference);
    let fail = |what: &str, reg: Option<Reg>| reg.map_or(Ok(()), |reg| Err(format!("{what} {}", Regs::one(reg))));
    fail("writes the unnamed", all_registers().find(|&reg| !has(&written, reg) && differs(before, reference, reg)))?;
    op.execute(other);
    let difference =
        |wave: &Registers| all_registers().find(|&reg| has(&written, reg) && differs(wave, reference, reg));
    for simd in Simd::available().into_iter().skip(1) {
        assign(fast, before);
        fast.simd = simd;
        op.execute(fast);
        fail(&format!("with MODE {:#x}, {} differs in", before.mode, simd.name()), difference(fast))?;
    }
    fail("reads an unnamed register for", difference(other))
}

#[test]
fn every_level_agrees_and_only_named_registers_are_touched() {
    let (mut failures, mut executed) = (Vec::new(), 0);
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for chip in CHIPS.split(' ') {
        let target = target(chip);
        let mut waves = [wave(&target), wave(&target)];
        for wave in &mut waves {
            all_registers().for_each(|reg| randomize(wave, Regs::one(reg), &mut random));
        }
        let mut spares = [(); 4].map(|()| wave(&target));
        for opcode in opcodes(&target).filter(|opcode| matches!(opcode.unit(), Unit::Salu | Unit::Valu)) {
            for round in 0..ROUNDS {
                let inst = opcode.instance(&mut |limit| if round == 0 { 0 } else { random.random_range(0..limit) });
                let Some((inst, Ok(op))) = inst.map(|inst| (inst, AluOp::new(&inst, &target))) else { continue };
                executed += 1;
                if let Err(error) = check(&inst, &op, &waves, &mut spares, &mut random) {
                    failures.push(format!("{chip}: {}: {error}", inst.text(&target)));
                    break;
                }
            }
        }
    }
    assert!(executed > 20_000 && failures.is_empty(), "{} of {executed}:\n{}", failures.len(), failures.join("\n"));
}

/// The opcodes of the VALU, and the SALU's plain ones with a type in their name, that don't execute.
fn refused(target: &Target) -> Vec<&'static str> {
    let is_typed = |inst: &Inst| inst.mnemonic().ends_with(|last: char| last.is_ascii_digit());
    let is_arithmetic = |inst: &Inst| match inst.unit() {
        Unit::Salu => matches!(inst.kind(), Kind::Plain | Kind::Arith(_)) && is_typed(inst),
        unit => unit == Unit::Valu,
    };
    let plain = opcodes(target).filter_map(|opcode| Some((opcode.mnemonic(), opcode.instance(&mut |_| 0)?)));
    plain.filter(|(_, inst)| is_arithmetic(inst) && AluOp::new(inst, target).is_err()).map(|(name, _)| name).collect()
}

#[test]
fn the_manual_page_lists_what_is_unsupported() {
    let page = include_str!("../../../docs/instructions.md");
    let section = page.split("\n## ").find(|section| section.starts_with("Not executed")).unwrap();
    let patterns: Vec<&str> = section.split('`').skip(1).step_by(2).filter(|text| text.starts_with("v_")).collect();
    let matches =
        |pattern: &str, name: &str| pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start));
    let names: BTreeSet<_> = CHIPS.split(' ').flat_map(|chip| refused(&target(chip))).collect();
    let unlisted: Vec<_> = names.iter().filter(|name| !patterns.iter().any(|pattern| matches(pattern, name))).collect();
    let stale: Vec<_> = patterns.iter().filter(|pattern| !names.iter().any(|name| matches(pattern, name))).collect();
    assert!(unlisted.is_empty() && stale.is_empty(), "not listed: {unlisted:?}\nlisted, but executed: {stale:?}");
}
