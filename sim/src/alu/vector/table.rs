//! What each vector operation computes for one lane.

use super::part::{Function, Lane};
use super::steps::{div_fixup, div_fmas, div_scale, exp2, sine, trig_preop, with_poles};
use super::stochastic::{prng, round_stochastically};
use crate::alu::float::{FloatMode, Format, Nans, Round, Rules, e8m0, is_signalling, power_of_two, propagate};
use crate::alu::name::{Relation, extend, lists};
use crate::alu::scalar::{highest_one, lowest_one};

/// How an operation treats denormals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denormals {
    /// As MODE says.
    Mode,
    Keep,
    Flush,
    /// Flushed in `f32`, and as MODE says in other formats.
    FlushF32,
    /// The result is one of the sources. Those follow MODE from gfx9 on, and are kept before.
    Select,
    /// Only the result follows MODE.
    KeepSources,
}

use Denormals::{Flush, FlushF32, Keep, KeepSources, Mode, Select};

/// An operation, for whichever types its name has.
#[derive(Clone, Copy)]
pub struct VectorOperation {
    /// The first of its stems.
    pub name: &'static str,
    /// The type of the result, `=`, and those of the sources, in the letters of `Name::type_of`.
    pub signature: &'static [u8],
    pub denormals: Denormals,
    pub function: Function,
}

impl VectorOperation {
    /// Whether the transcendental unit computes it, which always rounds to the nearest.
    pub fn is_transcendental(&self) -> bool {
        lists("rcp sqrt rsq exp log sin cos tanh", self.name)
    }

    /// The operation with this stem: one on floats if `is_real`, and otherwise preferably one on integers.
    pub fn find(stem: &str, is_real: bool) -> Option<VectorOperation> {
        let operation = |names: &'static str, signature: &'static str, denormals, function| {
            let name = names.split(' ').next().unwrap_or(names);
            VectorOperation { name, signature: signature.as_bytes(), denormals, function }
        };
        let integer = INTEGER.iter().find(|row| !is_real && lists(row.0, stem));
        integer.map(|row| operation(row.0, row.1, Keep, Function::Integer(row.2))).or_else(|| {
            let row = REAL.iter().find(|row| lists(row.0, stem) && (is_real || row.0.starts_with("cvt")))?;
            Some(operation(row.0, row.1, row.2, Function::Real(row.3)))
        })
    }
}

type Integer = fn(&Lane, [i128; 3]) -> i128;
type Real = fn(&mut Lane, [f64; 3]) -> f64;

#[rustfmt::skip]
const INTEGER: &[(&str, &str, Integer)] = &[
    ("mov accvgpr_read accvgpr_write accvgpr_mov movrels movreld movrelsd movrelsd_2", "R=S", |_, [a, ..]| a),
    ("cndmask", "R=SS", |x, [a, b, _]| if x.carry { b } else { a }),
    ("cmp", "0=SS", |x, [a, b, _]| Relation(x.immediate as u8).holds(a, b).into()),

    ("add addc add_ci", "R=SS", |x, [a, b, _]| a + b + i128::from(x.carry)),
    ("sub subb sub_ci", "R=SS", |x, [a, b, _]| a - b - i128::from(x.carry)),
    ("subrev subbrev subrev_ci", "R=SS", |x, [a, b, _]| b - a - i128::from(x.carry)),
    ("mul mul_lo", "R=SS", |_, [a, b, _]| a.wrapping_mul(b)),
    ("mul_hi", "R=SS", |_, [a, b, _]| (a * b) >> 32),
    ("mad", "R=SSR", |_, [a, b, c]| a * b + c),
    ("add3", "b=SSS", |_, [a, b, c]| a + b + c),
    ("xad", "b=SSS", |_, [a, b, c]| (a ^ b) + c),
    ("add_lshl", "b=SSS", |_, [a, b, c]| (a + b) << (c & 31)),
    ("lshl_add", "R=SuS", |x, [a, b, c]| {
        let count = if x.immediate == 31 { b & 31 } else if b & 7 <= 4 { b & 7 } else { 0 };
        (a << count) + c
    }),

    ("min", "R=SS", |_, [a, b, _]| a.min(b)),
    ("max", "R=SS", |_, [a, b, _]| a.max(b)),
    ("min3", "R=SSS", |_, [a, b, c]| a.min(b).min(c)),
    ("max3", "R=SSS", |_, [a, b, c]| a.max(b).max(c)),
    ("med3", "R=SSS", |_, [a, b, c]| a.min(b).max(a.max(b).min(c))),
    ("minmax", "R=SSS", |_, [a, b, c]| a.min(b).max(c)),
    ("maxmin", "R=SSS", |_, [a, b, c]| a.max(b).min(c)),
    ("add_min", "R=SSS", |x, [a, b, c]| x.last.saturate(a + b).min(c)),
    ("add_max", "R=SSS", |x, [a, b, c]| x.last.saturate(a + b).max(c)),

    ("not", "R=S", |_, [a, ..]| !a),
    ("and", "R=SS", |_, [a, b, _]| a & b),
    ("or", "R=SS", |_, [a, b, _]| a | b),
    ("xor", "R=SS", |_, [a, b, _]| a ^ b),
    ("xnor", "R=SS", |_, [a, b, _]| !(a ^ b)),
    ("or3", "R=SSS", |_, [a, b, c]| a | b | c),
    ("xor3", "R=SSS", |_, [a, b, c]| a ^ b ^ c),
    ("and_or", "R=SSS", |_, [a, b, c]| a & b | c),
    ("bfi", "R=SSS", |_, [a, b, c]| a & b | !a & c),
    ("bitop3", "R=SSS", truth_table),
    ("bitop2", "R=SS", truth_table),
    ("lshl", "R=Sm", |x, [a, b, _]| a << count(x, b)),
    ("lshr ashr", "R=Sm", |x, [a, b, _]| a >> count(x, b)),
    ("lshlrev", "R=mS", |x, [a, b, _]| b << count(x, a)),
    ("lshrrev ashrrev", "R=mS", |x, [a, b, _]| b >> count(x, a)),
    ("lshl_or", "R=SSS", |x, [a, b, c]| a << count(x, b) | c),
    ("bfm", "R=SS", |x, [a, b, _]| ((1 << count(x, a)) - 1) << count(x, b)),
    ("bfe", "R=Suu", |x, [a, b, c]| {
        x.last.integer(extend((a >> count(x, b)) as u64, count(x, c), x.last.is_signed()))
    }),
    ("alignbit", "R=SSh", |_, [a, b, c]| (a << 32 | b) >> (c & 31)),
    ("alignbyte", "R=SSh", |_, [a, b, c]| (a << 32 | b) >> (c % 4 * 8)),
    ("perm", "R=SSS", |_, [a, b, c]| bytes(|at| permuted_byte(a << 32 | b, c >> at & 255) << at)),
    ("perm_pk16", "R=bbS", |x, [a, b, c]| {
        let low_bits = if x.immediate == 4 { 32 } else { 64 };
        (a << low_bits | b) >> (c as u32 * x.immediate)
    }),
    ("bfrev", "R=S", |_, [a, ..]| (a as u32).reverse_bits().into()),
    ("ffbh clz cls", "b=S", |_, [a, ..]| highest_one(a.max(!a) as u64, 32).into()),
    ("ffbl ctz", "b=S", |_, [a, ..]| lowest_one(a as u64).into()),
    ("bcnt", "b=SS", |_, [a, b, _]| i128::from(a.count_ones()) + b),
    ("mbcnt_lo", "b=SS", |x, [a, b, _]| i128::from((a & ((1 << x.index) - 1)).count_ones()) + b),
    ("mbcnt_hi", "b=SS", |x, [a, b, _]| i128::from((a << 32 & ((1 << x.index) - 1)).count_ones()) + b),
    ("permlane_idx_gen", "b=SS", |x, [a, b, _]| ((a & 63 & (b - 1)) + (i128::from(x.index) & !(b - 1))) << 2),
    ("prng", "b=S", |_, [a, ..]| prng(a as u32).into()),

    ("lerp", "b=bbb", |_, [a, b, c]| bytes(|at| (((a >> at & 255) + (b >> at & 255) + (c >> at & 1)) / 2) << at)),
    ("sad", "u=bbu", |x, [a, b, c]| differences(a, b, x.last.width()) + c),
    ("sad_hi", "u=bbu", |_, [a, b, c]| (differences(a, b, 8) << 16) + c),
    ("msad", "u=bbu", masked_differences),
    ("qsad_pk", "R=bbR", |_, [a, b, c]| differences(a, b, 8) + c),
    ("mqsad mqsad_pk", "R=bbR", masked_differences),
];

fn count(lane: &Lane, count: i128) -> u32 {
    count as u32 & lane.immediate
}

/// The sum of `term` at the lowest bit of each byte.
fn bytes(term: impl Fn(u32) -> i128) -> i128 {
    term(0) + term(8) + term(16) + term(24)
}

fn truth_table(lane: &Lane, sources: [i128; 3]) -> i128 {
    let term =
        |row: u32| (0..3).fold(-1, |all, bit| all & if row << bit & 4 != 0 { sources[bit] } else { !sources[bit] });
    (0..8).filter(|row| lane.immediate >> row & 1 != 0).fold(0, |any, row| any | term(row))
}

fn permuted_byte(data: i128, selector: i128) -> i128 {
    match selector {
        0..8 => data >> (8 * selector) & 255,
        8..12 => (data >> (16 * (selector - 8) + 15) & 1) * 255,
        12 => 0,
        _ => 255,
    }
}

fn differences(a: i128, b: i128, width: u32) -> i128 {
    let element = |word: i128, at: u32| word >> at & ((1 << width) - 1);
    (0..32).step_by(width as usize).map(|at| (element(a, at) - element(b, at)).abs()).sum()
}

fn masked_differences(_: &Lane, [a, b, c]: [i128; 3]) -> i128 {
    bytes(|at| if b >> at & 255 == 0 { 0 } else { ((a >> at & 255) - (b >> at & 255)).abs() }) + c
}

#[rustfmt::skip]
const REAL: &[(&str, &str, Denormals, Real)] = &[
    ("cmp", "0=SS", Mode, |x, [a, b, _]| flag(x, Relation(x.immediate as u8).holds(a, b))),
    ("class", "0=Sm", Keep, |x, [a, b, _]| flag(x, b as u32 >> class(x.rules.format, a) & 1 != 0)),

    ("add", "R=SS", Mode, |x, [a, b, _]| x.rules.add(a, b)),
    ("sub", "R=SS", Mode, |x, [a, b, _]| propagate(x.rules.add(a, -b), [a, b])),
    ("subrev", "R=SS", Mode, |x, [a, b, _]| propagate(x.rules.add(b, -a), [b, a])),
    ("mul", "R=SS", Mode, |x, [a, b, _]| x.rules.mul(a, b)),
    ("fma fmaak fmamk", "R=SSS", Mode, |x, [a, b, c]| x.rules.fma(a, b, c)),
    ("fmac", "R=SSD", Mode, |x, [a, b, c]| x.rules.fma(a, b, c)),
    ("mad madak madmk", "R=SSS", Flush, |x, sources| unfused(x.rules, sources)),
    ("mac", "R=SSD", Flush, |x, sources| unfused(x.rules, sources)),
    ("fma_mix", "R=SSS", Mode, |x, [a, b, c]| x.rules.fma(a, b, c)),
    ("mad_mix", "R=SSS", FlushF32, |x, sources| {
        // It rounds to `f32` first, whatever its result's format.
        let rules = x.mode.rules(Format::F32);
        rules.rounded(unfused(Rules { flush_results: true, ..rules }, sources))
    }),
    ("mul_legacy mul_dx9_zero", "R=SS", Mode, |x, [a, b, _]| if a == 0.0 || b == 0.0 { 0.0 } else { x.rules.mul(a, b) }),
    ("mad_legacy", "R=SSS", Flush, unfused_dx9),
    ("mac_legacy", "R=SSD", Flush, unfused_dx9),
    ("fma_legacy fma_dx9_zero", "R=SSS", Flush, fused_dx9),
    ("fmac_legacy fmac_dx9_zero", "R=SSD", Flush, fused_dx9),
    ("mullit", "R=SSS", Mode, |x, [a, b, c]| match f64::from(f32::MIN) {
        lowest if b > lowest && c > 0.0 => if a == 0.0 || b == 0.0 { 0.0 } else { x.rules.mul(a, b) },
        lowest => lowest,
    }),
    ("ldexp", "R=Sn", Mode, |x, [a, b, _]| x.rules.ldexp(a, b as i32)),

    ("min", "R=SS", Select, |x, [a, b, _]| nans(x).min(a, b)),
    ("max", "R=SS", Select, |x, [a, b, _]| nans(x).max(a, b)),
    ("min3", "R=SSS", Select, |x, [a, b, c]| nans(x).min(nans(x).min(a, b), c)),
    ("max3", "R=SSS", Select, |x, [a, b, c]| nans(x).max(nans(x).max(a, b), c)),
    ("minmax", "R=SSS", Select, |x, [a, b, c]| nans(x).max(nans(x).min(a, b), c)),
    ("maxmin", "R=SSS", Select, |x, [a, b, c]| nans(x).min(nans(x).max(a, b), c)),
    ("med3", "R=SSS", Select, |x, sources| median(nans(x), sources)),
    ("min_legacy", "R=SS", Select, |_, [a, b, _]| if a < b { a } else { b }),
    ("max_legacy", "R=SS", Select, |_, [a, b, _]| if a > b { a } else { b }),

    ("trunc", "R=S", Mode, |_, [a, ..]| propagate(a.trunc(), [a])),
    ("floor", "R=S", Mode, |_, [a, ..]| propagate(a.floor(), [a])),
    ("ceil", "R=S", Mode, |_, [a, ..]| propagate(a.ceil(), [a])),
    ("rndne", "R=S", Mode, |_, [a, ..]| propagate(a.round_ties_even(), [a])),
    ("fract", "R=S", Mode, |x, [a, ..]| {
        let below_one = 1.0 - power_of_two(-1 - x.rules.format.fraction() as i32);
        if a.is_finite() { x.rules.add(a, -a.floor()).min(below_one) } else { propagate(f64::NAN, [a]) }
    }),
    ("frexp_mant", "R=S", Mode, |_, [a, ..]| if a.is_finite() { libm::frexp(a).0 } else { a }),
    ("frexp_exp", "R=S", Mode, |_, [a, ..]| if a.is_finite() { libm::frexp(a).1.into() } else { 0.0 }),

    ("rcp rcp_iflag", "R=S", FlushF32, |x, [a, ..]| with_poles(x, a, 1.0 / a)),
    ("sqrt", "R=S", FlushF32, |_, [a, ..]| propagate(a.sqrt(), [a])),
    ("rsq", "R=S", FlushF32, |x, [a, ..]| with_poles(x, a, 1.0 / a.sqrt())),
    ("exp exp_legacy", "R=S", FlushF32, |_, [a, ..]| if a.is_finite() { exp2(a) } else { propagate(a.exp2(), [a]) }),
    ("log log_legacy", "R=S", FlushF32, |x, [a, ..]| with_poles(x, a, libm::log2(a))),
    ("sin", "R=S", Mode, |x, [a, ..]| sine(x, a, 0)),
    ("cos", "R=S", Mode, |x, [a, ..]| sine(x, a, 1)),
    ("tanh", "R=S", Mode, |_, [a, ..]| propagate(libm::tanh(a), [a])),
    ("div_scale", "R=SSS", Mode, div_scale),
    ("div_fmas", "R=SSS", KeepSources, div_fmas),
    ("div_fixup", "R=SSS", Mode, div_fixup),
    ("trig_preop", "R=Su", Mode, trig_preop),

    ("cubeid", "R=SSS", Flush, |_, sources| cube(sources)[0]),
    ("cubesc", "R=SSS", Flush, |_, sources| cube(sources)[1]),
    ("cubetc", "R=SSS", Flush, |_, sources| cube(sources)[2]),
    ("cubema", "R=SSS", Flush, |_, sources| cube(sources)[3]),

    ("cvt cvt_hi cvt_rtz sat", "R=S", Mode, |_, [a, ..]| propagate(a, [a])),
    ("pack", "S=S", Mode, |_, [a, ..]| a),
    ("cvt_shift", "R=S", Keep, |_, [a, ..]| a),
    ("cvt_floor cvt_flr", "R=S", Mode, |_, [a, ..]| a.floor()),
    ("cvt_nearest cvt_rpi", "R=S", Mode, |_, [a, ..]| (a + 0.5).floor()),
    ("cvt_off", "R=S", Mode, |_, [a, ..]| a / 16.0),
    ("cvt_snorm", "R=S", Mode, |_, [a, ..]| (a.clamp(-1.0, 1.0) * 32767.0).round_ties_even()),
    ("cvt_unorm", "R=S", Mode, |_, [a, ..]| (a.clamp(0.0, 1.0) * 65535.0).round_ties_even()),
    ("cvt_ashr", "R=Su", Mode, |_, [a, b, _]| (a as i32 >> (b as u32 % 32)).into()),
    ("cvt_byte", "u=Suu", Mode, insert_byte),
    ("cvt_pkaccum", "u=SuD", Mode, insert_byte),
    ("cvt_widen", "R=Sf", Mode, |_, [a, b, _]| propagate(a * block_scale(b), [a])),
    ("cvt_scale", "R=Su", Mode, |_, [a, b, _]| propagate(a * e8m0(b as u8), [a])),
    ("cvt_narrow", "R=Sf", Mode, |x, [a, b, _]| scaled_down(x, a, b)),
    ("cvt_sr", "R=Su", Mode, |x, [a, b, _]| round_stochastically(x, a, x.last.format().unwrap_or(Format::F32), b as u32)),
    ("cvt_narrow_sr", "R=Suf", Mode, |x, [a, b, c]| round_stochastically(x, scaled_down(x, a, c), Format::F32, b as u32)),
];

fn flag(lane: &mut Lane, holds: bool) -> f64 {
    lane.carry = holds;
    0.0
}

/// The bit that `v_cmp_class` tests.
fn class(format: Format, value: f64) -> u32 {
    if value.is_nan() {
        return (!is_signalling(value)).into();
    }
    let size = value.abs();
    let rank = u32::from(size > 0.0) + u32::from(size >= format.smallest_normal()) + u32::from(size.is_infinite());
    if value.is_sign_negative() { 5 - rank } else { 6 + rank }
}

fn unfused(rules: Rules, [a, b, c]: [f64; 3]) -> f64 {
    rules.add(rules.rounded(rules.mul(a, b)), c)
}

fn unfused_dx9(lane: &mut Lane, [a, b, c]: [f64; 3]) -> f64 {
    unfused(lane.rules, if a == 0.0 || b == 0.0 { [0.0, 0.0, c] } else { [a, b, c] })
}

fn fused_dx9(lane: &mut Lane, [a, b, c]: [f64; 3]) -> f64 {
    if a == 0.0 || b == 0.0 { propagate(c, [c]) } else { lane.rules.fma(a, b, c) }
}

/// The immediates of the `_num` and the `minimum` forms of a minimum or a maximum.
pub const NUMBERS_WIN: u32 = 1;
pub const NANS_WIN: u32 = 2;

fn nans(lane: &Lane) -> Nans {
    match lane.immediate {
        NUMBERS_WIN => Nans::LoseQuietly,
        NANS_WIN => Nans::Win,
        _ if lane.mode.0 & FloatMode::IEEE != 0 => Nans::SignallingWin,
        _ => Nans::Lose,
    }
}

fn median(nans: Nans, [a, b, c]: [f64; 3]) -> f64 {
    match nans.max(nans.max(a, b), c) {
        _ if a.is_nan() || b.is_nan() || c.is_nan() => nans.min(nans.min(a, b), c),
        largest if largest == a => nans.max(b, c),
        largest if largest == b => nans.max(a, c),
        _ => nans.max(a, b),
    }
}

/// The face of a cube map that a direction points at, the two coordinates on it, and twice the major axis.
fn cube([x, y, z]: [f64; 3]) -> [f64; 4] {
    let (face, major, s, t) = match () {
        () if z.abs() >= x.abs() && z.abs() >= y.abs() => (4, z, if z < 0.0 { -x } else { x }, -y),
        () if y.abs() >= x.abs() => (2, y, x, if y < 0.0 { -z } else { z }),
        () => (0, x, if x < 0.0 { z } else { -z }, -y),
    };
    [(face + u8::from(major < 0.0)).into(), s, t, propagate(2.0 * major, [major])]
}

fn insert_byte(lane: &mut Lane, [value, byte, word]: [f64; 3]) -> f64 {
    let whole = match lane.rules.round {
        Round::Nearest => value.round_ties_even(),
        Round::Up => value.ceil(),
        Round::Down | Round::Zero => value.floor(),
    };
    let shift = byte as u32 % 4 * 8;
    (word as u32 & !(255 << shift) | u32::from(whole as u8) << shift).into()
}

/// The E8M0 scale in the exponent of an `f32`.
fn block_scale(value: f64) -> f64 {
    if value.is_finite() { power_of_two(((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).max(-127)) } else { f64::NAN }
}

/// A flag in the immediate of a scaled conversion: FP16_OVFL turns an infinity into an 8-bit NaN, not into a number.
pub const INFINITY_IS_NAN: u32 = 1 << 9;

fn scaled_down(lane: &Lane, value: f64, scale: f64) -> f64 {
    let is_lost = lane.immediate & INFINITY_IS_NAN != 0 && lane.rules.saturate && value.is_infinite();
    if is_lost { f64::NAN.copysign(value) } else { propagate(value / block_scale(scale), [value]) }
}
