//! MFMA, SMFMAC, WMMA and SWMMAC. They use every lane, whatever EXEC is.

mod build;
mod layout;

use super::float::{FloatMode, Format, Rules, e8m0, propagate};
use super::name::Type;
use super::operand::{AluSource, OperandLocation};
use super::vector::real;
use super::{Lanes, Registers};
use decoder::Reg;
use layout::{ElementPosition, Layout, Row};

/// The most columns of a result.
const COLUMNS: usize = 32;
/// The most elements of one block of B.
const B_ELEMENTS: usize = 2048;

/// Where the scales of a row of A or a column of B are. An item is a byte.
#[derive(Clone, Copy, Debug)]
struct Scale {
    place: OperandLocation,
    /// Their format, unless it is E8M0.
    format: Option<Format>,
    /// How many values along k share a scale.
    block: u8,
    first: ElementPosition,
    /// From one scale to the next.
    step: ElementPosition,
}

/// A or B.
#[derive(Clone, Copy, Debug)]
struct Factor {
    reg: Reg,
    ty: Type,
    /// Whether the even and the odd items are negated.
    neg: [bool; 2],
    scale: Option<Scale>,
}

/// How products are added up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sum {
    /// One `f32` FMA for each k, in order.
    Single,
    /// One `f64` FMA for each k, in order.
    Double,
    /// In `f64`, which holds each product exactly, with one rounding to the result's format at the end.
    Wide,
}

/// D = A × B + C.
#[derive(Clone, Debug)]
pub struct Multiply {
    layout: Layout,
    factors: [Factor; 2],
    /// The lane that stands in for each lane of B.
    b_lanes: [u8; 64],
    /// For a sparse A: the register and the first bit of its indices.
    indices: Option<(Reg, u32)>,
    addend: OperandLocation,
    /// The type of C, which is that of D unless D is narrowed.
    addend_type: Type,
    /// `abs` and `neg` of C.
    addend_signs: (bool, bool),
    destination: Reg,
    result: Type,
    /// The bits from one item of C or D to the next, and the first bit of the first.
    item_bits: (u32, u32),
    columns: usize,
    sum: Sum,
    /// xf32: A and B keep 10 bits of their fractions.
    truncates: bool,
    /// Whether all denormals are flushed.
    flushes: bool,
    /// Whether MODE can flush the denormals of A and B.
    follows_mode: bool,
    clamp: bool,
    /// Whether FP16_OVFL makes the result saturate.
    overflow_mode: bool,
}

/// The registers of a result, before they are written.
type Staged = [Lanes; 32];

impl Multiply {
    pub fn execute(&self, registers: &mut Registers) {
        let first = self.destination;
        let items = self.layout.blocks.iter().flatten().map(|row| u32::from(row.spot.item) + 1).max().unwrap_or(0);
        let count = (items * self.item_bits.0 / 32) as u16;
        let mut staged: Staged = [Lanes::ZERO; _];
        if self.item_bits.0 > self.result.width() {
            (0..count).for_each(|word| staged[usize::from(word)] = *registers.vector(Reg(first.0 + word)));
        }
        let shared = &*registers;
        shared.simd.run(
            #[inline(always)]
            || match self.columns {
                4 => self.multiply::<4>(shared, &mut staged),
                16 => self.multiply::<16>(shared, &mut staged),
                _ => self.multiply::<COLUMNS>(shared, &mut staged),
            },
        );
        for (word, values) in (0..count).zip(&staged) {
            registers.store(Reg(first.0 + word), registers.all_lanes(), values);
        }
    }

    #[inline(always)]
    fn multiply<const N: usize>(&self, registers: &Registers, staged: &mut Staged) {
        let flush = self.flushes || self.follows_mode && FloatMode(registers.mode).rules(Format::F32).flush_inputs;
        let (mut a, mut b) = ([0.0; 128], [0.0; B_ELEMENTS]);
        let (a, b) = (&mut a[..self.layout.a.len()], &mut b.as_chunks_mut::<N>().0[..self.layout.b.len()]);
        for (block, rows) in self.layout.blocks.iter().enumerate() {
            for (k, (values, spot)) in b.iter_mut().zip(&self.layout.b).enumerate() {
                let lanes = &self.b_lanes[usize::from(spot.lane) + block * N..][..N];
                self.read_b(registers, k, spot.item, lanes, flush, values);
            }
            for row in rows {
                let mut sums = [0.0; N];
                self.read_a(registers, row, flush, a);
                self.read_c(registers, row.spot, &mut sums);
                for (stored, &a) in a.iter().enumerate() {
                    let terms = sums.iter_mut().zip(&b[self.dense_k(registers, row, stored)]);
                    match self.sum {
                        Sum::Single => {
                            terms.for_each(|(sum, &b)| *sum = (a as f32).mul_add(b as f32, *sum as f32).into())
                        }
                        Sum::Double => terms.for_each(|(sum, &b)| *sum = a.mul_add(b, *sum)),
                        Sum::Wide => terms.for_each(|(sum, &b)| *sum += a * b),
                    }
                }
                self.stage(registers.mode, row.spot, &sums, staged);
            }
        }
    }

    /// The k of the element of a row of A that is stored as number `stored`.
    #[inline(always)]
    fn dense_k(&self, registers: &Registers, row: &Row, stored: usize) -> usize {
        let Some((reg, first)) = self.indices else { return stored };
        let spot = self.layout.indices[stored];
        let bit = first + 2 * u32::from(spot.item);
        let indices = registers.vector(Reg(reg.0 + (bit / 32) as u16)).0[usize::from(spot.lane + row.a_lane)];
        stored / 2 * 4 + (indices >> (bit % 32) & 3) as usize
    }

    /// One element of A or B. `index` is its row or column.
    #[inline(always)]
    fn element(
        &self,
        registers: &Registers,
        factor: &Factor,
        (lane, item): (u8, u8),
        (index, k): (usize, usize),
        flush: bool,
    ) -> f64 {
        let (width, bit) = (factor.ty.width(), u32::from(item) * factor.ty.width());
        let place = OperandLocation::Vector(Reg(factor.reg.0 + (bit / 32) as u16));
        let bits = place.read(registers, lane.into(), bit % 32 + width > 32) >> (bit % 32);
        let mut value = match factor.ty {
            Type::F16 => real(Type::F16, bits, flush),
            ty => real(ty, if self.truncates { bits & !0x1fff } else { bits }, flush),
        };
        if let Some(Scale { place, format, block, first, step }) = factor.scale {
            let (lane, byte) = (first.lane + k as u8 / block * step.lane, first.item + k as u8 / block * step.item);
            let bits = (place.read(registers, index + usize::from(lane), byte > 3) >> (8 * byte)) as u8;
            value *= format.map_or(e8m0(bits), |format| format.value(bits.into()));
        }
        if factor.neg[usize::from(item % 2)] { -value } else { value }
    }

    #[inline(never)]
    fn read_a(&self, registers: &Registers, row: &Row, flush: bool, values: &mut [f64]) {
        let (first_item, index) = (row.a_set * (values.len() / 2) as u8, row.a_lane + 16 * row.a_set);
        for (k, (value, spot)) in values.iter_mut().zip(&self.layout.a).enumerate() {
            let (at, element) = ((spot.lane + row.a_lane, first_item + spot.item), (index.into(), k));
            *value = self.element(registers, &self.factors[0], at, element, flush);
        }
    }

    #[inline(never)]
    fn read_b(&self, registers: &Registers, k: usize, item: u8, lanes: &[u8], flush: bool, values: &mut [f64]) {
        for (column, (value, &lane)) in values.iter_mut().zip(lanes).enumerate() {
            *value = self.element(registers, &self.factors[1], (lane, item), (column, k), flush);
        }
    }

    fn first_bit(&self, spot: ElementPosition) -> u32 {
        u32::from(spot.item) * self.item_bits.0 + self.item_bits.1
    }

    #[inline(always)]
    fn read_c(&self, registers: &Registers, spot: ElementPosition, sums: &mut [f64]) {
        let (first, (abs, neg)) = (usize::from(spot.lane), self.addend_signs);
        let bit = match self.addend {
            OperandLocation::Vector(_) if self.addend_type == self.result => self.first_bit(spot),
            OperandLocation::Vector(_) => u32::from(spot.item) * self.addend_type.width(),
            _ => 0,
        };
        let source = AluSource::new(self.addend, self.addend_type, bit).with_signs(abs, neg);
        match source.place {
            OperandLocation::Vector(reg) if self.addend_type == Type::F32 && !(abs || neg || self.flushes) => {
                let words = &registers.vector(reg).0[first..];
                sums.iter_mut().zip(words).for_each(|(sum, &word)| *sum = f32::from_bits(word).into());
            }
            _ => self.read_any_c(registers, &source, first, sums),
        }
    }

    #[inline(never)]
    fn read_any_c(&self, registers: &Registers, source: &AluSource, first: usize, sums: &mut [f64]) {
        for (lane, sum) in (first..).zip(sums) {
            *sum = real(self.addend_type, source.read(registers, lane), self.flushes);
        }
    }

    #[inline(always)]
    fn stage(&self, mode: u32, spot: ElementPosition, sums: &[f64], staged: &mut Staged) {
        let saturate = self.clamp || self.overflow_mode && mode & FloatMode::FP16_OVERFLOW != 0;
        if self.result != Type::F32 || saturate || self.flushes {
            return self.stage_any(saturate, spot, sums, staged);
        }
        for (word, &sum) in staged[usize::from(spot.item)].0[spot.lane.into()..].iter_mut().zip(sums) {
            *word = if sum.is_nan() { 0xffc0_0000 } else { (sum as f32).to_bits() };
        }
    }

    #[inline(never)]
    fn stage_any(&self, saturate: bool, spot: ElementPosition, sums: &[f64], staged: &mut Staged) {
        let (word, shift) = (self.first_bit(spot) as usize / 32, self.first_bit(spot) % 32);
        let mask = (u64::MAX >> (64 - self.result.width())) as u32;
        for (lane, &sum) in (usize::from(spot.lane)..).zip(sums) {
            let bits = match self.result {
                Type::Float(format) => {
                    Rules { flush_results: self.flushes, saturate, ..Rules::ieee(format) }.write(propagate(sum, []))
                }
                ty if saturate => ty.saturate((sum as i64).into()) as u64,
                _ => sum as i64 as u64,
            };
            let low: &mut u32 = &mut staged[word].0[lane];
            *low = *low & !(mask << shift) | (bits as u32 & mask) << shift;
            if self.result == Type::F64 {
                staged[word + 1].0[lane] = (bits >> 32) as u32;
            }
        }
    }
}
