//! The steps from which compilers build division and transcendental functions.

use super::part::Lane;
use crate::alu::float::{DEFAULT_NAN, Format, Round, Rules, power_of_two, propagate};

/// The exponent field of `value` in `format`.
fn exponent(format: Format, value: f64) -> i32 {
    ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023 + format.bias()).clamp(0, 2 * format.bias() + 1)
}

/// The power of two by which a division is moved into the safe range.
fn division_scale(format: Format) -> i32 {
    if format == Format::F64 { 128 } else { 64 }
}

/// `v_div_scale`: scales `value`, which is one of the other two, so that no step of the division underflows or
/// overflows. The carry says that the quotient is scaled, because only one of the two is.
///
/// The chips decide by the exponent fields alone, zeros included, and not as the manuals write it.
pub fn div_scale(lane: &mut Lane, [value, denominator, numerator]: [f64; 3]) -> f64 {
    let format = lane.rules.format;
    let (up, far) = (division_scale(format), (format.bias() + 1) * 3 / 4);
    let (above, below) = (exponent(format, numerator), exponent(format, denominator));
    let is_tiny_quotient = above - below <= -far;
    let is_tiny_numerator = above <= format.fraction() as i32 + 1;
    let (scale, only) = match () {
        () if above - below >= far => (up, Some(denominator)),
        () if below == 0 => (up, None),
        () if below >= 2 * format.bias() - 1 => (-up, is_tiny_quotient.then_some(denominator)),
        () if is_tiny_quotient => (up, Some(numerator)),
        () if is_tiny_numerator => (up, None),
        () => (0, None),
    };
    lane.carry = only.is_some();
    match () {
        () if numerator == 0.0 || denominator == 0.0 => DEFAULT_NAN,
        () if scale != 0 && only.is_none_or(|only| only == value) => lane.rules.ldexp(value, scale),
        () => propagate(value, [value]),
    }
}

/// `v_div_fmas`: the last step, which undoes the scaling of the quotient `c`, with one rounding.
///
/// The manuals give one fixed factor, which can't undo both directions of `v_div_scale`.
pub fn div_fmas(lane: &mut Lane, [a, b, c]: [f64; 3]) -> f64 {
    if !lane.carry {
        return lane.rules.fma(a, b, c);
    }
    let scale = division_scale(lane.rules.format);
    lane.rules.scaled_fma(a, b, c, if c.abs() >= 2.0 { scale } else { -scale })
}

/// `v_div_fixup`: the special cases of a division.
pub fn div_fixup(lane: &mut Lane, [quotient, denominator, numerator]: [f64; 3]) -> f64 {
    let (rules, format) = (lane.rules, lane.rules.format);
    let sign = if denominator.is_sign_negative() == numerator.is_sign_negative() { 1.0 } else { -1.0 };
    if [numerator, denominator].iter().any(|x| *x == 0.0 || !x.is_finite()) {
        return propagate(numerator / denominator, [numerator, denominator]);
    }
    let lowest = -(format.bias() + format.fraction() as i32);
    let underflows = format != Format::F16 && exponent(format, numerator) - exponent(format, denominator) < lowest;
    match () {
        () if underflows => rules.ldexp(sign, i32::MIN),
        () if !quotient.is_finite() => rules.ldexp(sign, i32::MAX),
        () => quotient.copysign(sign),
    }
}

/// The first 1,201 bits of 2/π after the binary point.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// `v_trig_preop`: 53 bits of 2/π, from where they matter for `value`.
pub fn trig_preop(lane: &mut Lane, [value, segment, _]: [f64; 3]) -> f64 {
    let exponent = exponent(Format::F64, value);
    let first = (segment as usize % 32) * 53 + (exponent - 1077).max(0) as usize;
    let word = |index: usize| u128::from(TWO_OVER_PI.get(index).copied().unwrap_or(0));
    let bits = ((word(first / 64) << 64 | word(first / 64 + 1)) << (first % 64) >> (128 - 53)) as u64;
    let scale = if exponent >= 1968 { 128 } else { 0 } - first as i32;
    Rules { round: Round::Zero, ..lane.rules }.ldexp(bits as f64 * power_of_two(-53), scale)
}

/// The result of a transcendental. FP16_OVFL also saturates the infinity at a pole, where `source` is finite.
pub fn with_poles(lane: &Lane, source: f64, result: f64) -> f64 {
    let saturates = lane.rules.saturate && source.is_finite() && result.is_infinite();
    if saturates { f64::MAX.copysign(result) } else { propagate(result, [source]) }
}

/// The sine of `turns` whole turns and `quarters` quarter turns, exact at every quarter.
pub fn sine(lane: &Lane, turns: f64, quarters: i32) -> f64 {
    if !turns.is_finite() {
        return propagate(f64::NAN, [turns]);
    }
    if turns == 0.0 && quarters == 0 {
        return turns;
    }
    let limited = lane.immediate != 0 && turns.abs() > 256.0;
    let fraction = if limited { 0.0 } else { turns - turns.round_ties_even() };
    let nearest = (fraction * 4.0).round_ties_even();
    let angle = (fraction - nearest / 4.0) * std::f64::consts::TAU;
    match (nearest as i32 + quarters) & 3 {
        0 => libm::sin(angle),
        1 => libm::cos(angle),
        2 => 0.0 - libm::sin(angle),
        _ => -libm::cos(angle),
    }
}

/// 2 to the power of `value`, far more precisely than an `f32` needs. It has no branch, so loops over it vectorise.
#[inline(always)]
pub fn exp2(value: f64) -> f64 {
    // Adding this leaves the nearest integer in the low bits.
    const ROUNDER: f64 = 1.5 * power_of_two(52);
    let limited = value.clamp(-512.0, 512.0);
    let shifted = limited + ROUNDER;
    let small = (limited - (shifted - ROUNDER)) * std::f64::consts::LN_2;
    // The series up to the 12th power, as an even and an odd half that don't wait for each other.
    let square = small * small;
    let term = |factorial: f64, rest: f64| 1.0 / factorial + square * rest;
    let even = term(2.0, term(24.0, term(720.0, term(40_320.0, term(3_628_800.0, 1.0 / 479_001_600.0)))));
    let odd = term(1.0, term(6.0, term(120.0, term(5_040.0, term(362_880.0, 1.0 / 39_916_800.0)))));
    let series = 1.0 + (small * odd + square * even);
    series * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
}
