//! The parts of conversions.

use super::build::{Builder, Parts};
use super::part::{Keep, ScaleSelect};
use super::stochastic::HALF_SEEDS;
use super::table::INFINITY_IS_NAN;
use crate::alu::UnsupportedCause;
use crate::alu::float::{Format, Round};
use crate::alu::name::Type;
use crate::alu::operand::{Fill, SOURCES};
use decoder::{Feature, Field, Role};

const FP8: Type = Type::Float(Format::FP8);

/// How many values a scaled conversion with this stem converts.
fn element_count(stem: &str) -> u32 {
    match stem.rsplit('_').next() {
        Some("pk") => 2,
        Some("pk8") => 8,
        Some("pk16") => 16,
        Some("pk32" | "2xpk16") => 32,
        _ => 1,
    }
}

impl Builder<'_> {
    /// A conversion of one value, or of several that are packed in the result, in the sources or in both.
    pub fn conversion(&self, stem: &str) -> Parts {
        let (to, from) = (self.type_of(b'R')?, self.type_of(b'S')?);
        let is_small = |ty: Type| ty.format().is_some_and(|format| format.width() <= 8);
        let normalized = if to.is_signed() { "cvt_snorm" } else { "cvt_unorm" };
        let scaled = if is_small(to) { "cvt_narrow" } else { "cvt_widen" };
        let (operation, count) = match stem {
            "cvt_pk" if to == Type::Unsigned(8) => return self.plain("cvt_byte"),
            "cvt_pkaccum" => return self.plain(stem),
            "cvt_pk" | "cvt_pkrtz" | "cvt_pk_rtz" | "sat_pk" => ("cvt", 2),
            "sat_pk4" => ("cvt", 4),
            "pack" => (stem, 2),
            "ashr_pk" => ("cvt_ashr", 2),
            "cvt" if from == Type::BF16 => ("cvt_shift", 1),
            "cvt_norm" => (normalized, 1),
            "cvt_pknorm" | "cvt_pk_norm" => (normalized, 2),
            "cvt_sr_pk" => ("cvt_sr", 2),
            _ if stem.starts_with("cvt_scale_") => ("cvt_scale", element_count(stem)),
            _ if stem.starts_with("cvt_scalef32_sr") => ("cvt_narrow_sr", element_count(stem)),
            _ if stem.starts_with("cvt_scalef32") => (scaled, element_count(stem)),
            _ if stem.starts_with("cvt_ubyte") => ("cvt", 1),
            _ => (stem, 1),
        };
        // How SDWA places a packed result is not defined.
        if count > 1 && self.half.field(Field::DstSel).is_some_and(|selector| selector < 6) {
            return Err(UnsupportedCause::Modifier);
        }
        // gfx1250 takes `clamp` between fp8 and `f32` to mean the format E5M3; the others ignore it.
        let is_e5m3 =
            (is_small(to) || is_small(from)) && self.bits(Field::Clamp) != 0 && self.target.has(Feature::Fp8E5m3);
        if is_e5m3 && (to, from) != (FP8, Type::F32) && (to, from, count) != (Type::F32, FP8, 1) {
            return Err(UnsupportedCause::Modifier);
        }
        let scale_select = if operation == "cvt_scale" { Some(self.scale_select(from)?) } else { None };
        let is_stochastic = operation.ends_with("_sr");
        let is_block_scaled = self.target.has(Feature::BlockScaleConversions);
        let mut flags = if is_block_scaled && count > 1 { HALF_SEEDS } else { 0 };
        if is_block_scaled && to.width() == 8 {
            flags |= INFINITY_IS_NAN;
        }
        let operation = self.operation(operation)?;
        let to = self.type_of(operation.0.signature[0])?;
        let letters = &operation.0.signature[2..];
        let inputs = if SOURCES.get(letters.len()).is_some_and(|&role| self.half.operands(role).next().is_some()) {
            2
        } else {
            1
        };
        let op_sel = self.half.raw_field(Field::OpSel);
        let first_from = match from.width() * count / inputs {
            _ if let Some(byte) = stem.strip_prefix("cvt_ubyte") => {
                8 * byte.parse::<u32>().map_err(|_| UnsupportedCause::NoSemantics)?
            }
            _ if stem == "cvt_hi" => 16,
            8 if stem.contains("scale") => 8 * (op_sel & 3),
            8 if self.target.has(Feature::SwappedByteSelect) => 8 * ((op_sel & 1) << 1 | op_sel >> 1 & 1),
            _ => 0,
        };
        let first_to = match to.width() * count {
            8 => 8 * (op_sel >> 2),
            width => self.first_bit(Role::Dst, width),
        };
        let part = |index: u32| {
            let slot = (index % inputs) as usize;
            let bit = first_from
                + self.first_bit(SOURCES[slot], from.width() * count / inputs)
                + from.width() * (index / inputs);
            let mut sources = vec![(slot as u8, self.source(slot, from, bit)?)];
            for (slot, &letter) in (inputs as usize..).zip(&letters[1..]) {
                sources.push((slot as u8, self.source(slot, self.type_of(letter)?, 0)?));
            }
            let mut destination = self.destination(to, first_to + to.width() * index, count)?;
            // The first part is written last, so only the last part may clear the rest of the register.
            let clears = stem == "sat_pk" && !self.target.has(Feature::SatPackKeepsHalf);
            if count > 1 {
                destination.fill = if clears && index == count - 1 { Fill::Zero } else { Fill::Preserve };
            }
            let (name, mut part) = self.part((operation.0, flags | index), &sources, to, destination)?;
            part.scale_select = scale_select;
            part.round = if stem.ends_with("rtz") { Some(Round::Zero) } else { (count > 1).then_some(Round::Nearest) };
            if count > 1 {
                part.omod = 0;
            }
            if is_small(to) || is_small(from) || is_stochastic {
                (part.clamp, part.omod, part.round) = (false, 0, Some(Round::Nearest));
            }
            if is_small(from) {
                part.keep[3] = Keep::ALWAYS;
            }
            if is_e5m3 {
                let narrow = if is_small(to) { &mut part.result } else { &mut part.sources[0].ty };
                *narrow = Type::Float(Format::E5M3);
            }
            Ok((name, part))
        };
        (0..count).map(part).collect()
    }

    /// What `scale_sel` means for a conversion of values of this type (AMD's CDNA5 guide, 7.6.3).
    fn scale_select(&self, from: Type) -> Result<ScaleSelect, UnsupportedCause> {
        let select = self.bits(Field::ScaleSel) as u8;
        let [upper_lanes, second, third, fourth] = [0, 1, 2, 3].map(|bit| select >> bit & 1);
        let bytes = match from.width() {
            8 if fourth == 0 => [2 * second + third; 2],
            8 if select == 8 => [0, 1],
            // The guide and the compilers disagree on the other selections for blocks of 16.
            8 => return Err(UnsupportedCause::Modifier),
            _ if third == 0 => [2 * second, 2 * second + 1],
            _ => [second, second + 2],
        };
        Ok(ScaleSelect { first_lane: 16 * upper_lanes, bytes })
    }
}
