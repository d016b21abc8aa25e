//! Prints the nanoseconds that common instructions take at each SIMD level: the best of 200 batches.

use decoder::{Inst, Reg, Target};
use sim::alu::{AluOp, Registers, Simd};
use std::hint::black_box;
use std::time::Instant;

const INSTRUCTIONS: &[(&str, &str)] = &[
    ("gfx942", "s_add_u32 s0, s1, 4"),
    ("gfx942", "s_and_b64 s[0:1], s[2:3], exec"),
    ("gfx942", "v_mov_b32 v0, v2"),
    ("gfx942", "v_add_u32 v0, 0x400, v2"),
    ("gfx942", "v_addc_co_u32 v0, vcc, v2, v4, vcc"),
    ("gfx942", "v_lshl_add_u64 v[0:1], v[2:3], 2, s[0:1]"),
    ("gfx942", "v_mad_u64_u32 v[0:1], s[0:1], v2, v4, v[6:7]"),
    ("gfx942", "v_cmp_lt_u32 vcc, v2, v4"),
    ("gfx942", "v_cndmask_b32 v0, v2, v4, vcc"),
    ("gfx942", "v_fma_f32 v0, v2, v4, v6"),
    ("gfx942", "v_fma_f32 v0, -v2, s4, v6"),
    ("gfx942", "v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[6:7] op_sel_hi:[0,1,1]"),
    ("gfx942", "v_fma_f64 v[0:1], v[2:3], v[4:5], v[6:7]"),
    ("gfx942", "v_cvt_f16_f32 v0, v2"),
    ("gfx942", "v_pk_fma_f16 v0, v2, v4, v6"),
    ("gfx942", "v_add_f32 v0, v2, v4 row_shr:1"),
    ("gfx942", "v_exp_f32 v0, v2"),
    ("gfx942", "v_readlane_b32 s0, v2, 5"),
    ("gfx942", "v_med3_f32 v0, v2, v4, v6"),
    ("gfx942", "v_mfma_f32_32x32x8_f16 a[0:15], v[2:3], v[4:5], a[16:31]"),
    ("gfx1100", "v_fmac_f32 v0, v2, v4"),
    ("gfx1100", "v_dual_mul_f32 v0, v2, v4 :: v_dual_add_f32 v1, v3, v5"),
    ("gfx1100", "v_permlanex16_b32 v0, v2, s0, s1"),
    ("gfx1100", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[24:31]"),
];

fn nanoseconds(op: &AluOp, target: &Target, simd: Simd) -> f64 {
    let mut registers = Registers::new(target, 32, 32);
    registers.simd = simd;
    registers.set_mask(Reg::EXEC_LO, u64::MAX);
    for number in 2..32 {
        registers.vector_mut(Reg::vgpr(number)).0 = std::array::from_fn(|lane| 0x3f80_3c00 + 0x1_0001 * lane as u32);
    }
    let mut batch = |count: u32| {
        let start = Instant::now();
        (0..count).for_each(|_| black_box(op).execute(black_box(&mut registers)));
        start.elapsed().as_secs_f64() * 1e9 / f64::from(count)
    };
    let count = (20_000.0 / batch(4).min(batch(4))) as u32 + 1;
    (0..200).map(|_| batch(count)).fold(f64::INFINITY, f64::min)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let levels = Simd::available();
    println!("{}", levels.iter().map(|simd| format!("{:>9}", simd.name())).collect::<String>());
    for (chip, text) in INSTRUCTIONS {
        let target: Target = chip.parse()?;
        let op = AluOp::new(&Inst::parse(&target, text)?, &target)?;
        let times = levels.iter().map(|&simd| format!("{:9.1}", nanoseconds(&op, &target, simd)));
        println!("{}  {chip} {text}", times.collect::<String>());
    }
    Ok(())
}
