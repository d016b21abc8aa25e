//! The fast path of common operations: whole registers at a time.
//!
//! Sources become rows of 32-bit integers or of `f32` (two rows for 64 bits), a kernel turns rows into rows, and a
//! 16-bit float result is rounded from `f32`. A kernel names the lanes that it can't be sure of, every NaN among them,
//! and those take the general path. So no result depends on what the host does with a NaN.

use super::kernels::{self, Kernel, Rows};
use super::part::{Active, Part, Results};
use crate::alu::float::{FloatMode, Round};
use crate::alu::name::Type;
use crate::alu::operand::{Place, Source};
use crate::alu::{Lanes, Registers, Simd};
use decoder::Reg;

/// How a part is computed for all lanes at once.
#[derive(Clone, Copy, Debug)]
pub struct Fast {
    kernel: Kernel,
    /// The bits of MODE that matter, and the value that they must have.
    mode: (u32, u32),
    /// For each source, whether its registers are already the rows that the kernel wants, denormals aside.
    is_plain: [bool; 3],
    narrows: bool,
}

impl Fast {
    pub fn new(name: &str, part: &Part) -> Option<Fast> {
        let sources = &part.sources[..part.count.into()];
        let fits = |source: &Source| match source.ty {
            Type::F16 | Type::BF16 | Type::F32 | Type::F64 => true,
            Type::Float(_) => false,
            _ => source.is_wide() == (source.ty.width() == 64) && source.halves.is_none(),
        };
        if part.clamp
            || part.omod != 0
            || part.round.is_some_and(|round| round != Round::Nearest)
            || !sources.iter().all(fits)
        {
            return None;
        }
        let mut mode = (0, 0);
        let result = part.result.format();
        if part.round.is_none() {
            mode.0 |= result.and_then(FloatMode::fields).map_or(0, |shift| 3 << shift);
        }
        if name.ends_with("_mix") {
            mode.0 |= 3;
        }
        let narrows = result.is_some_and(|format| format.width() == 16);
        if narrows {
            mode.0 |= FloatMode::FP16_OVERFLOW;
        }
        if part.result == Type::F64 || sources.iter().any(|source| source.ty == Type::F64) {
            mode = (mode.0 | 0xc0, 0xc0);
        }
        let is_plain = part.sources.map(|source| {
            source.width >= 32 && u32::from(source.width) == source.ty.width() && source.abs | source.neg == 0
        });
        Some(Fast { kernel: kernels::find(name, part)?, mode, is_plain, narrows })
    }
}

/// Computes what it can of `part`, and returns the lanes that are left.
#[inline(always)]
pub fn compute(part: &Part, registers: &Registers, active: &Active, results: &mut Results) -> u64 {
    let (mode, simd) = (registers.mode, registers.simd);
    let Some(fast) = part.fast.as_ref().filter(|fast| mode & fast.mode.0 == fast.mode.1 && !simd.is_scalar()) else {
        return u64::MAX;
    };
    let mut spares = [const { None }; 6];
    let mut rows = Rows {
        sources: [[&Lanes::ZERO; 2]; 3],
        mask: if let Place::Const(mask) = part.mask_in { mask } else { part.mask_in.read(registers, 0, true) },
        immediate: part.immediate,
        halves: registers.lane_count() / 32,
    };
    for (index, [low, high]) in spares.as_chunks_mut::<2>().0.iter_mut().enumerate().take(part.count.into()) {
        let (source, flush) = (&part.sources[index], part.keep[index].flushes(mode));
        let dpp = active.dpp.filter(|_| index == 0);
        let is_wide = source.width == 64;
        let rows = &mut rows.sources[index];
        match source.place {
            Place::Vector(reg) if fast.is_plain[index] && !flush && dpp.is_none() => {
                rows[0] = registers.vector(reg);
                if is_wide {
                    rows[1] = registers.vector(Reg(reg.0 + 1));
                }
            }
            Place::Vector(reg) => {
                let fetch = |reg| match dpp {
                    Some((dpp, readable)) => dpp.gather(registers.vector(reg), readable),
                    None => *registers.vector(reg),
                };
                let (low, high) = (low.insert(fetch(reg)), is_wide.then(|| high.insert(fetch(Reg(reg.0 + 1)))));
                match high {
                    Some(high) => {
                        let (abs, neg) = ((source.abs >> 32) as u32, (source.neg >> 32) as u32);
                        high.0.iter_mut().for_each(|word| *word = *word & !abs ^ neg);
                        rows[1] = high;
                    }
                    None => widen_row(simd, source, flush, low),
                }
                rows[0] = low;
            }
            _ => {
                let bits = source.read(registers, 0);
                let word =
                    if source.width >= 32 && !flush { bits as u32 } else { widen(source.ty, flush, bits as u32) };
                rows[0] = low.insert(Lanes([word; 64]));
                if is_wide {
                    rows[1] = high.insert(Lanes([(bits >> 32) as u32; 64]));
                }
            }
        }
    }
    let unsure = (fast.kernel)(simd, &rows, results);
    let flush = part.keep[3].flushes(mode);
    if fast.narrows || flush {
        narrow_row(simd, part.result, flush, &mut results.low);
    }
    unsure
}

#[inline(always)]
fn flushed(bits: u32, exponent: u32, sign: u32, flush: bool) -> u32 {
    if flush & (bits & exponent == 0) { bits & sign } else { bits }
}

#[inline(always)]
fn f16_to_f32(bits: u32) -> u32 {
    let size = bits & 0x7fff;
    let normal = (size << 13) + if size >= 0x7c00 { 224 << 23 } else { 112 << 23 };
    let denormal = (size as i32 as f32 * f32::from_bits(103 << 23)).to_bits();
    (bits & 0x8000) << 16 | if size < 0x400 { denormal } else { normal }
}

/// Rounds to nearest even. A NaN gives infinity.
#[inline(always)]
fn f32_to_f16(bits: u32) -> u32 {
    let size = (bits & 0x7fff_ffff).min(143 << 23);
    let normal = (size.wrapping_sub(112 << 23).wrapping_add(0xfff + (size >> 13 & 1))) >> 13;
    // Beside 0.5, the last place of an `f32` is that of a denormal `f16`.
    let denormal = (f32::from_bits(size) + 0.5).to_bits() - 0.5f32.to_bits();
    bits >> 16 & 0x8000 | if size < 113 << 23 { denormal } else { normal }
}

/// The 32-bit integer or the `f32` for the low bits of `bits`.
#[inline(always)]
fn widen(ty: Type, flush: bool, bits: u32) -> u32 {
    let unused = 32u32.saturating_sub(ty.width());
    match ty {
        Type::F16 => f16_to_f32(flushed(bits, 0x7c00, 0x8000, flush)),
        Type::Float(_) => flushed(bits << unused, 0x7f80_0000, 1 << 31, flush),
        Type::Signed(_) => ((bits << unused) as i32 >> unused) as u32,
        _ => bits << unused >> unused,
    }
}

#[inline(never)]
fn widen_row(simd: Simd, source: &Source, flush: bool, row: &mut Lanes) {
    let (ty, abs, neg) = (source.ty, source.abs as u32, source.neg as u32);
    let (shift, mask) = (source.shift, u32::MAX >> (32 - source.width));
    let sign =
        if source.sext || ty.is_signed() && u32::from(source.width) == ty.width() { mask ^ mask >> 1 } else { 0 };
    let kept = if ty.is_signed() { u32::MAX } else { u32::MAX >> (32 - ty.width()) };
    simd.run(
        #[inline(always)]
        move || {
            let field = |word: u32| (word >> shift & mask ^ sign).wrapping_sub(sign) & kept & !abs ^ neg;
            let words = row.0.iter_mut();
            match ty {
                Type::F16 => words.for_each(|word| *word = widen(Type::F16, flush, field(*word))),
                Type::BF16 => words.for_each(|word| *word = widen(Type::BF16, flush, field(*word))),
                Type::F32 => words.for_each(|word| *word = widen(Type::F32, flush, field(*word))),
                _ => words.for_each(|word| *word = field(*word)),
            }
        },
    );
}

#[inline(never)]
fn narrow_row(simd: Simd, ty: Type, flush: bool, row: &mut Lanes) {
    simd.run(
        #[inline(always)]
        move || {
            let words = row.0.iter_mut();
            match ty {
                Type::F16 => words.for_each(|word| *word = flushed(f32_to_f16(*word), 0x7c00, 0x8000, flush)),
                Type::BF16 => words.for_each(|word| *word = word.wrapping_add(0x7fff + (*word >> 16 & 1)) >> 16),
                _ => words.for_each(|word| *word = flushed(*word, 0x7f80_0000, 1 << 31, flush)),
            }
        },
    );
}
