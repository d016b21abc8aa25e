//! Floating-point arithmetic as the chip does it, with the same bits on every host.
//!
//! Values travel as `f64`. [`Rules::read`] widens an operand, an operation gives a result that is exact or rounded to
//! odd, and [`Rules::write`] rounds that once more, which gives the correctly rounded answer.

mod format;
mod words;

pub(super) use format::power_of_two;
pub use format::{Format, Round};
pub(super) use words::{DEFAULT_NAN_WORD, Narrowing, Widening, flushed_word, rounded_to_odd};

use format::Exact;

/// The result of an invalid operation.
pub const DEFAULT_NAN: f64 = f64::from_bits(0xfff8 << 48);
const QUIET: u64 = 1 << 51;

/// A value of the MODE register, seen as the rules of floating-point arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatMode(pub u32);

impl FloatMode {
    /// What compilers ask for: round to nearest even, keep denormals, DX10 clamp and IEEE mode.
    pub const DEFAULT: FloatMode = FloatMode(0x3f0);
    pub(super) const DX10_CLAMP: u32 = 1 << 8;
    pub(super) const IEEE: u32 = 1 << 9;
    pub(super) const FP16_OVERFLOW: u32 = 1 << 23;

    /// The rules for one format. `f32` has its own fields, and `f16` and `f64` share theirs. All other formats round
    /// to nearest and keep denormals.
    #[inline]
    pub fn rules(self, format: Format) -> Rules {
        let fields = Self::fields(format).map_or(0x30, |shift| self.0 >> shift);
        Rules {
            format,
            round: [Round::Nearest, Round::Up, Round::Down, Round::Zero][fields as usize & 3],
            flush_inputs: fields & 0x10 == 0,
            flush_results: fields & 0x20 == 0,
            saturate: format.width() <= 16 && self.0 & Self::FP16_OVERFLOW != 0,
        }
    }

    /// How far a format's rounding and denormal fields are above bits 1:0 and 5:4.
    #[inline]
    pub(super) fn fields(format: Format) -> Option<u32> {
        match format {
            Format::F32 => Some(0),
            Format::F16 | Format::F64 => Some(2),
            _ => None,
        }
    }
}

/// How the numbers of one format are read, rounded and written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    /// The format of operands and results.
    pub format: Format,
    /// The rounding direction.
    pub round: Round,
    /// Whether a denormal operand counts as zero.
    pub flush_inputs: bool,
    /// Whether a denormal result becomes zero.
    pub flush_results: bool,
    /// Whether an overflow gives the largest finite number.
    pub saturate: bool,
}

impl Rules {
    /// Round to nearest even, and keep denormals.
    pub const fn ieee(format: Format) -> Rules {
        Rules { format, round: Round::Nearest, flush_inputs: false, flush_results: false, saturate: false }
    }

    /// The value of an operand, from the low bits of `bits`.
    #[inline]
    pub fn read(self, bits: u64) -> f64 {
        self.format.value(if self.flush_inputs { self.format.flushed(bits) } else { bits })
    }

    /// The bits of a result.
    #[inline]
    pub fn write(self, value: f64) -> u64 {
        let bits = self.format.bits(value, self.round, self.saturate);
        if self.flush_results { self.format.flushed(bits) } else { bits }
    }

    /// `value` as it would be after being written and read again.
    #[inline]
    pub fn rounded(self, value: f64) -> f64 {
        self.format.value(self.write(value))
    }

    /// `a + b`, for [`Rules::write`].
    #[inline]
    pub fn add(self, a: f64, b: f64) -> f64 {
        self.fma(a, 1.0, b)
    }

    /// The bits of the sum of the numbers in the low bits of `a` and `b`.
    #[inline(always)]
    pub fn add_bits(self, a: u64, b: u64) -> u64 {
        // For the narrower formats, rounding to `f32` first changes nothing.
        #[inline(always)]
        fn on_host(format: Format, operands: [u64; 2], widen: impl Fn(u32) -> u32) -> Option<u64> {
            let sum = f32::from_bits(widen(operands[0] as u32)) + f32::from_bits(widen(operands[1] as u32));
            let narrow =
                |word| if format == Format::F32 { word } else { Narrowing::new(format, false, false).apply(word) };
            sum.is_finite().then(|| narrow(sum.to_bits()).into())
        }
        let quick = match self.format {
            _ if self != Rules::ieee(self.format) => None,
            Format::F32 => on_host(Format::F32, [a, b], |bits| bits),
            Format::BF16 => on_host(Format::BF16, [a, b], |bits| bits << 16),
            Format::F16 => on_host(Format::F16, [a, b], |bits| Widening::new(Format::F16, false).apply(bits)),
            _ => None,
        };
        quick.unwrap_or_else(|| self.write(self.add(self.read(a), self.read(b))))
    }

    /// `a * b`, for [`Rules::write`].
    #[inline]
    pub fn mul(self, a: f64, b: f64) -> f64 {
        // Adding this zero keeps the sign of a zero product.
        self.fma(a, b, if self.round == Round::Down { 0.0 } else { -0.0 })
    }

    /// `a * b + c` with one rounding, for [`Rules::write`].
    #[inline]
    pub fn fma(self, a: f64, b: f64, c: f64) -> f64 {
        if self.format == Format::F64 {
            return match self.round {
                Round::Nearest => propagate_fma(a.mul_add(b, c), [a, b, c]),
                _ => self.scaled_fma(a, b, c, 0),
            };
        }
        let product = a * b;
        let sum = product + c;
        if !sum.is_finite() {
            return propagate_fma(sum, [a, b, c]);
        }
        if sum == 0.0 && self.round == Round::Down {
            return -(-product - c);
        }
        let from_c = sum - product;
        let error = (product - (sum - from_c)) + (c - from_c);
        if error == 0.0 { sum } else { f64::from_bits((sum.to_bits() - u64::from((error < 0.0) != (sum < 0.0))) | 1) }
    }

    /// `a * b + c`, times 2 to the power of `scale`, with one rounding.
    pub(super) fn scaled_fma(self, a: f64, b: f64, c: f64, scale: i32) -> f64 {
        if !(a.is_finite() && b.is_finite() && c.is_finite()) {
            return propagate_fma(a.mul_add(b, c), [a, b, c]);
        }
        let [a, b, c] = [a, b, c].map(Exact::of);
        let (significand, exponent) = (a.significand * b.significand, a.exponent + b.exponent);
        let mut terms =
            [Exact { negative: a.negative != b.negative, significand, exponent }, c].map(|x| x.aligned(125));
        terms.sort_by_key(|term| (term.significand != 0, term.exponent, term.significand));
        let [small, large] = terms;
        let addend = small.with_exponent(large.exponent).significand;
        let mut sum = Exact { exponent: large.exponent + scale, ..large };
        if small.negative == large.negative {
            sum.significand += addend;
        } else {
            sum.significand -= addend;
            sum.negative = if sum.significand == 0 { self.round == Round::Down } else { sum.negative };
        }
        self.format.value(self.format.exact_bits(sum, self.round))
    }

    /// `value` times 2 to the power of `scale`, for [`Rules::write`].
    pub(super) fn ldexp(self, value: f64, scale: i32) -> f64 {
        match self.format {
            Format::F64 => self.scaled_fma(value, 1.0, 0f64.copysign(value), scale.clamp(-4096, 4096)),
            _ => propagate(value * power_of_two(scale.clamp(-512, 512)), [value]),
        }
    }
}

/// Whether `value` is a signalling NaN.
#[inline]
pub fn is_signalling(value: f64) -> bool {
    value.is_nan() && value.to_bits() & QUIET == 0
}

/// The quiet form of a NaN.
#[inline]
pub fn quiet(nan: f64) -> f64 {
    f64::from_bits(nan.to_bits() | QUIET)
}

/// Replaces the host's NaN with the chip's: the first NaN among the operands, made quiet, or else [`DEFAULT_NAN`].
#[inline]
pub(super) fn propagate<const N: usize>(result: f64, operands: [f64; N]) -> f64 {
    if result.is_nan() { operands.into_iter().find(|x| x.is_nan()).map_or(DEFAULT_NAN, quiet) } else { result }
}

/// The same for `a * b + c`, where zero times infinity comes before a NaN in `c`.
#[inline]
fn propagate_fma(result: f64, [a, b, c]: [f64; 3]) -> f64 {
    if (a * b).is_nan() { propagate(result, [a, b]) } else { propagate(result, [c]) }
}

/// The factor that an E8M0 scale stands for.
#[inline]
pub(super) fn e8m0(bits: u8) -> f64 {
    if bits == u8::MAX { f64::NAN } else { power_of_two(i32::from(bits) - 127) }
}

/// What a minimum or a maximum does with a NaN. In each, −0 is less than +0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nans {
    /// The other operand wins: `v_min_f32` outside IEEE mode.
    Lose,
    /// A signalling NaN wins, and a quiet one loses: `v_min_f32` in IEEE mode.
    SignallingWin,
    /// The other operand wins, and two NaNs give a quiet one: `v_min_num_f32`.
    LoseQuietly,
    /// Any NaN wins: `v_minimum_f32`.
    Win,
}

impl Nans {
    /// The smaller of two values.
    #[inline]
    pub fn min(self, a: f64, b: f64) -> f64 {
        self.of(a, b).unwrap_or(if a.total_cmp(&b).is_le() { a } else { b })
    }

    /// The larger of two values.
    #[inline]
    pub fn max(self, a: f64, b: f64) -> f64 {
        self.of(a, b).unwrap_or(if a.total_cmp(&b).is_ge() { a } else { b })
    }

    #[inline]
    fn of(self, a: f64, b: f64) -> Option<f64> {
        (a.is_nan() || b.is_nan()).then(|| match self {
            Nans::SignallingWin | Nans::Win if is_signalling(a) => quiet(a),
            Nans::SignallingWin | Nans::Win if is_signalling(b) => quiet(b),
            Nans::Win if a.is_nan() => a,
            Nans::Win => b,
            Nans::LoseQuietly if a.is_nan() && b.is_nan() => quiet(a),
            _ if a.is_nan() => b,
            _ => a,
        })
    }
}
