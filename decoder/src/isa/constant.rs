//! Inline constants and literals.

use super::chip::Chip;
use super::table::Element;
use crate::Generation;

/// The source number of the first inline float.
pub(super) const FIRST_FLOAT: u16 = 240;
/// 1/(2π), as the hardware has it.
const INVERSE_TWO_PI: f64 = f64::from_bits(0x3fc4_5f30_6dc9_c882);
const FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, INVERSE_TWO_PI];
const HALVES: [u16; 9] = [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118];

/// The integer that a source number stands for.
#[inline]
pub(super) fn inline_integer(number: u16) -> Option<i64> {
    match number {
        128..=192 => Some(i64::from(number) - 128),
        193..=208 => Some(192 - i64::from(number)),
        _ => None,
    }
}

/// The source numbers of the chip's inline floats.
#[inline]
pub(super) fn inline_floats(chip: Chip) -> std::ops::Range<u16> {
    FIRST_FLOAT..FIRST_FLOAT + if chip.since(Generation::Gfx8) { 9 } else { 8 }
}

/// Rounds to the nearest value of a 16-bit float with this many fraction bits. None if it is too large or small.
fn narrow(value: f64, fraction: i32) -> Option<u64> {
    if !value.is_finite() {
        return None;
    }
    let bias = (1 << (14 - fraction)) - 1;
    let exponent = ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).max(1 - bias);
    let exact = value.abs() * 2f64.powi(fraction - exponent);
    let rounded = exact.round_ties_even();
    // The leading one of a normal number carries into the exponent.
    let bits = (((exponent + bias - 1) as u64) << fraction) + rounded as u64;
    let underflows = bits >> fraction == 0 && rounded != exact;
    (bits < (2 * bias as u64 + 1) << fraction && !underflows).then_some(bits | value.to_bits() >> 63 << 15)
}

impl Element {
    /// The bits of a constant of this type.
    pub fn bits(self) -> u32 {
        match self {
            Element::I16 | Element::F16 | Element::Bf16 => 16,
            Element::I64 | Element::F64 => 64,
            _ => 32,
        }
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The bits that an inline constant stands for.
    pub fn inline_value(self, number: u16) -> u64 {
        if self == Element::RepeatedF16 {
            return Element::F16.inline_value(number) * 0x1_0001;
        }
        if let Some(integer) = inline_integer(number) {
            return integer as u64 & self.mask();
        }
        let index = usize::from(number - FIRST_FLOAT);
        let single = u64::from((FLOATS[index] as f32).to_bits());
        match self {
            Element::I16 | Element::F16 | Element::PackedF16 | Element::PackedRaw => HALVES[index].into(),
            Element::Bf16 | Element::PackedBf16 => single >> 16,
            Element::I64 | Element::F64 => FLOATS[index].to_bits(),
            _ => single,
        }
    }

    /// The source number of the inline constant with these bits.
    pub fn inline_number(self, chip: Chip, bits: u64) -> Option<u16> {
        // A 16-bit integer is the low half of a 32-bit constant.
        let unused = 64 - if self == Element::I16 { 32 } else { self.bits() };
        match (bits << unused) as i64 >> unused {
            _ if self == Element::PackedRaw => None,

            integer @ 0..=64 => Some(128 + integer as u16),
            integer @ -16..0 => Some((192 - integer) as u16),
            _ if self == Element::I16 => None,
            _ if self == Element::RepeatedF16 => {
                Element::F16.inline_number(chip, bits & 0xffff).filter(|_| bits >> 16 == bits & 0xffff)
            }
            // All but 1/(2π) end in zeros, which settles most literals at once.
            _ if bits & 0x7f != 0 && bits != self.inline_value(FIRST_FLOAT + 8) => None,
            _ => inline_floats(chip).find(|&number| self.inline_value(number) == bits),
        }
    }

    /// The bits of a number that was written as a float.
    pub fn float_bits(self, value: f64) -> Option<u64> {
        match self {
            Element::I64 | Element::F64 => Some(value.to_bits()),
            Element::F16 | Element::PackedF16 | Element::PackedRaw | Element::RepeatedF16 => narrow(value, 10),
            // The inline 1/(2π) is cut off, not rounded.
            Element::Bf16 | Element::PackedBf16 if value as f32 == INVERSE_TWO_PI as f32 => Some(0x3e22),
            Element::Bf16 | Element::PackedBf16 => narrow(value, 7),
            _ => {
                let single = value as f32;
                (single.is_normal() || f64::from(single) == value).then_some(single.to_bits().into())
            }
        }
    }

    /// The value that a 32-bit literal stands for: the high half of a double, the low half of anything else.
    pub fn literal_value(self, literal: u32) -> u64 {
        if self == Element::F64 { u64::from(literal) << 32 } else { u64::from(literal) & self.mask() }
    }
}
