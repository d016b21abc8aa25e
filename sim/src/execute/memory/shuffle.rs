//! Exchanges between lanes that pass through the memory units: swizzles, permutes and transposing loads.

use super::lanes_of;
use crate::alu::{Lanes, UnsupportedCause};
use crate::execute::writeback::Block;
use decoder::{Feature, Inst, Target, Unit};

/// The lane that `ds_swizzle_b32` reads for `lane`. No pattern reaches beyond 32 lanes.
pub(super) fn swizzled(pattern: u32, lane: u32, target: &Target) -> u32 {
    let (low, field) = (lane & 31, |at: u32| pattern >> at & 31);
    let from = match pattern {
        0xe000.. if target.has(Feature::SwizzleRotation) => {
            (low.reverse_bits() >> 27 >> field(0).count_ones()) | low & field(0)
        }
        0xc000.. if target.has(Feature::SwizzleRotation) => {
            let turned = if pattern >> 10 & 1 == 0 { low + field(5) } else { low.wrapping_sub(field(5)) };
            low & field(0) | turned & !field(0)
        }
        0x8000.. => low & !3 | pattern >> (2 * (low & 3)) & 3,
        _ => (low & field(0) | field(5)) ^ field(10),
    };
    lane & 32 | from & 31
}

/// For each active lane, the value of the lane that `source` names; zero if that is not `readable`.
pub(super) fn pull(values: &Lanes, active: u64, readable: u64, source: impl Fn(usize) -> usize, to: &mut Lanes) {
    for lane in lanes_of(active) {
        let from = source(lane) % 64;
        to.0[lane] = if readable >> from & 1 != 0 { values.0[from] } else { 0 };
    }
}

/// A load that deals its elements out across lanes. With `n` elements in a lane, lane `l` gets element `l % n` of
/// each of `n` lanes.
///
/// AMD's guides give these patterns only as pictures. They agree with the layouts that Triton compiles for, and
/// those of 6-bit elements, which it doesn't use, with AMD's emulator rocjitsu.
#[derive(Clone, Copy, Debug)]
pub(super) struct Transpose {
    element_bits: usize,
    elements: usize,
    group_lanes: usize,
    /// The lane that gives a lane its element of some number. Both count within their group of `group_lanes`.
    source: fn(usize, usize) -> usize,
}

impl Transpose {
    pub fn of(inst: &Inst, target: &Target) -> Result<Option<Transpose>, UnsupportedCause> {
        let Some((_, form)) = inst.mnemonic().split_once("_tr") else { return Ok(None) };
        let is_cdna = inst.unit() == Unit::Ds && target.has(Feature::MfmaTransposes);
        let (element_bits, elements, source): (_, _, fn(usize, usize) -> usize) = match form {
            "_b16" if is_cdna => (16, 4, |lane, element| 4 * element + lane / 4),
            "_b8" if is_cdna => (8, 8, |lane, element| 2 * element + lane / 8),
            "_b4" if is_cdna => (4, 16, |_, element| element),
            "_b6" if is_cdna => (6, 16, |_, element| element),
            "4_b64" => (4, 16, |lane, element| element / 8 * 16 + lane / 16 * 8 + element % 8),
            "6_b96" => (6, 16, |lane, element| element / 4 * 8 + lane / 16 * 4 + element % 4),
            "_b128" | "16_b128" if !target.is_wave64() => (16, 8, |lane, element| lane & 8 | element),
            "_b64" | "8_b64" if !target.is_wave64() => {
                (8, 8, |lane, element| lane / 8 * 4 + element / 4 * 8 + element % 4)
            }
            _ => return Err(UnsupportedCause::NoSemantics),
        };
        let group_lanes = if elements == 16 && !is_cdna { 32 } else { 16 };
        Ok(Some(Transpose { element_bits, elements, group_lanes, source }))
    }

    pub fn apply(self, block: &mut Block) {
        let bits_of = |lane: usize| block.iter().rev().fold(0, |bits, row| bits << 32 | u128::from(row.0[lane]));
        let loaded: [u128; 64] = std::array::from_fn(bits_of);
        let mask = (1 << self.element_bits) - 1;
        for lane in 0..64 {
            let (place, from_bit) = (lane % self.group_lanes, lane % self.elements * self.element_bits);
            let element = |number: usize| loaded[lane - place + (self.source)(place, number)] >> from_bit & mask;
            let bits = (0..self.elements).rev().fold(0, |bits, number| bits << self.element_bits | element(number));
            (0..).zip(&mut *block).for_each(|(word, row)| row.0[lane] = (bits >> (32 * word)) as u32);
        }
    }
}
