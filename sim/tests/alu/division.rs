//! The compilers' division sequence gives the correctly rounded quotient, as the host does.

use super::{program, target, wave};
use decoder::Reg;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sim::alu::float::Format;

/// Each divides `v0` by `v2` into `v4`.
const SINGLE: &str = "v_div_scale_f32 v6, s[0:1], v2, v2, v0; v_rcp_f32 v8, v6; v_div_scale_f32 v10, vcc, v0, v2, v0;
    v_fma_f32 v12, -v6, v8, 1.0; v_fma_f32 v8, v12, v8, v8; v_mul_f32 v12, v10, v8; v_fma_f32 v14, -v6, v12, v10;
    v_fma_f32 v12, v14, v8, v12; v_fma_f32 v6, -v6, v12, v10; v_div_fmas_f32 v6, v6, v8, v12;
    v_div_fixup_f32 v4, v6, v2, v0";
const DOUBLE: &str = "v_div_scale_f64 v[6:7], s[0:1], v[2:3], v[2:3], v[0:1]; v_rcp_f64 v[8:9], v[6:7];
    v_fma_f64 v[10:11], -v[6:7], v[8:9], 1.0; v_fma_f64 v[8:9], v[8:9], v[10:11], v[8:9];
    v_fma_f64 v[10:11], -v[6:7], v[8:9], 1.0; v_fma_f64 v[8:9], v[8:9], v[10:11], v[8:9];
    v_div_scale_f64 v[10:11], vcc, v[0:1], v[2:3], v[0:1]; v_mul_f64 v[12:13], v[10:11], v[8:9];
    v_fma_f64 v[6:7], -v[6:7], v[12:13], v[10:11]; v_div_fmas_f64 v[6:7], v[6:7], v[8:9], v[12:13];
    v_div_fixup_f64 v[4:5], v[6:7], v[2:3], v[0:1]";

/// Any value, with the ends of the exponent's range and short fractions more often than their share.
pub fn operand(format: Format, random: &mut ChaCha8Rng) -> u64 {
    let (top, near) = (2 * format.bias() as u64 + 1, random.random_range(0..4));
    let exponent = [near, top - near, top / 2 + near, random.random_range(0..=top), random.random_range(0..=top)];
    let fraction = random.random::<u64>() >> (64 - format.fraction());
    let fraction = [0, fraction >> random.random_range(0..format.fraction()), fraction, fraction];
    let sign = format.sign() * random.random_range(0..2);
    sign | exponent[random.random_range(0..5)] << format.fraction() | fraction[random.random_range(0..4)]
}

fn check(format: Format, text: &str, divide: fn(u64, u64) -> u64) {
    let target = target("gfx942");
    let (ops, mut registers) = (program(&target, text).unwrap(), wave(&target));
    let mut random = ChaCha8Rng::seed_from_u64(2);
    for _ in 0..4000 {
        let operands: [[u64; 2]; 64] = std::array::from_fn(|_| [(); 2].map(|()| operand(format, &mut random)));
        for word in 0..4 {
            registers.vector_mut(Reg::vgpr(word)).0 =
                operands.map(|pair| (pair[usize::from(word / 2)] >> (word % 2 * 32)) as u32);
        }
        ops.iter().for_each(|op| op.execute(&mut registers));
        for (lane, [a, b]) in operands.into_iter().enumerate() {
            let word = |number| u64::from(registers.vector(Reg::vgpr(number)).0[lane]);
            let (actual, expected) = (word(4) | word(5) << 32, divide(a, b));
            let both_nan = format.value(actual).is_nan() && format.value(expected).is_nan();
            assert!(actual == expected || both_nan, "{a:#x} / {b:#x} gave {actual:#x}, not {expected:#x}");
        }
    }
}

#[test]
fn single_precision() {
    check(Format::F32, SINGLE, |a, b| (f32::from_bits(a as u32) / f32::from_bits(b as u32)).to_bits().into());
}

#[test]
fn double_precision() {
    check(Format::F64, DOUBLE, |a, b| (f64::from_bits(a) / f64::from_bits(b)).to_bits());
}
