//! A and B: from their registers to panels of `f64`, which hold every element and every product exactly.
//!
//! The rows of A and the columns of B lie in neighbouring lanes, so 16 lanes are converted at a time, with no shuffle.

use super::layout::{ElementPosition, GROUP, Placement};
use crate::alu::float::{Format, Widening, e8m0, flushed_word};
use crate::alu::name::Type;
use crate::alu::operand::OperandLocation;
use crate::alu::{Lanes, Registers};
use decoder::Reg;

/// The most registers of a factor, and of its scales.
const ELEMENT_WORDS: usize = 16;
const SCALE_WORDS: usize = 2;
/// How many panels of each factor are kept. A wave's tile seldom has more instructions along one side.
const KEPT_PANELS: usize = 8;

/// One value for each of 16 rows of A, or columns of B.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Strip(pub [f64; GROUP]);

/// Where the scales of a row of A or a column of B are. An item is a byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scale {
    pub place: OperandLocation,
    /// Their format, unless it is E8M0.
    pub format: Option<Format>,
    /// How many values along k share a scale.
    pub block: u8,
    pub first: ElementPosition,
    /// From one scale to the next.
    pub step: ElementPosition,
}

/// All that decides a panel besides the contents of the registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    pub reg: Reg,
    pub ty: Type,
    pub placement: Placement,
    /// xf32: an element keeps 10 bits of its fraction.
    pub truncates: bool,
    /// Whether the even and the odd items are negated.
    pub neg: [bool; 2],
    pub scale: Option<Scale>,
}

/// Where the elements of one [`Strip`] are.
#[derive(Clone, Copy, Debug)]
struct Source {
    word: u8,
    /// Which 16 lanes of that register.
    group: u8,
    shift: u8,
    is_negated: bool,
}

/// A or B.
#[derive(Clone, Debug)]
pub struct Factor {
    encoding: Encoding,
    sources: Box<[Source]>,
    words: usize,
}

/// The registers of a factor, and after them those of its scales.
type Words = [Lanes; ELEMENT_WORDS + SCALE_WORDS];

/// A converted factor, with what it was made from.
struct Panel {
    /// Its encoding, and whether denormals were flushed.
    recipe: Option<(Encoding, bool)>,
    words: Box<Words>,
    /// For each 16 rows or columns, a strip for each k.
    strips: Vec<Strip>,
}

/// The panels that were made last. One is used again only for the same bits, so nothing has to tell it of a write.
pub struct Panels {
    kept: Vec<Panel>,
    /// The first register of each.
    regs: [Option<Reg>; KEPT_PANELS],
    oldest: usize,
}

impl Panels {
    pub const fn new() -> Panels {
        Panels { kept: Vec::new(), regs: [None; _], oldest: 0 }
    }

    /// The strips of `factor`, as its registers are now.
    #[inline(always)]
    pub fn strips(&mut self, factor: &Factor, registers: &Registers, flush: bool) -> &[Strip] {
        let reg = factor.encoding.reg;
        let place = self.regs.iter().position(|&it| it == Some(reg)).unwrap_or_else(|| self.make_room(reg));
        let panel = &mut self.kept[place];
        let has_changed = match registers.lane_count() {
            32 => factor.fetch::<32>(registers, &mut panel.words),
            _ => factor.fetch::<64>(registers, &mut panel.words),
        };
        if has_changed || panel.recipe.as_ref().is_none_or(|it| it.1 != flush || it.0 != factor.encoding) {
            panel.recipe = Some((factor.encoding, flush));
            panel.strips.resize(factor.sources.len(), Strip([0.0; GROUP]));
            factor.convert(&panel.words, flush, &mut panel.strips);
        }
        &panel.strips
    }

    fn make_room(&mut self, reg: Reg) -> usize {
        let place = self.oldest;
        (self.regs[place], self.oldest) = (Some(reg), (place + 1) % KEPT_PANELS);
        if place == self.kept.len() {
            self.kept.push(Panel { recipe: None, words: Box::new([Lanes::ZERO; _]), strips: Vec::new() });
        }
        place
    }
}

#[inline(always)]
fn group_of(words: &Words, word: u8, group: u8) -> &[u32; GROUP] {
    &words[usize::from(word)].0.as_chunks().0[usize::from(group % 4)]
}

#[inline(always)]
fn convert_each(words: [u32; GROUP], convert: impl Fn(u32) -> f64) -> [f64; GROUP] {
    let mut values = [0.0; GROUP];
    for lane in 0..GROUP {
        values[lane] = convert(words[lane]);
    }
    values
}

/// Copies the first `LANES` of `row`, and adds the bits that this changes in each lane to `changes`.
#[inline(always)]
fn update<const LANES: usize>(kept: &mut Lanes, row: &Lanes, changes: &mut [u32; LANES]) {
    // With copies, the compiler need not fear that the rows overlap.
    let (old, new): ([u32; LANES], [u32; LANES]) = (kept.0.as_chunks().0[0], row.0.as_chunks().0[0]);
    for lane in 0..LANES {
        changes[lane] |= old[lane] ^ new[lane];
    }
    kept.0[..LANES].copy_from_slice(&new);
}

impl Factor {
    pub fn new(encoding: Encoding) -> Factor {
        let width = encoding.ty.width();
        let first_bit = |spot: ElementPosition| u32::from(spot.item) * width;
        let source = |spot: ElementPosition| Source {
            word: (first_bit(spot) / 32) as u8,
            group: spot.lane / GROUP as u8,
            shift: (first_bit(spot) % 32) as u8,
            is_negated: encoding.neg[usize::from(spot.item % 2)],
        };
        let bits = encoding.placement.strips().map(|spot| first_bit(spot) + width).fold(0, u32::max);
        Factor {
            encoding,
            sources: encoding.placement.strips().map(source).collect(),
            words: bits.div_ceil(32) as usize,
        }
    }

    /// How many values of k it stores.
    #[inline]
    pub fn depth(&self) -> usize {
        self.encoding.placement.depth.into()
    }

    /// Copies its registers to `words`, and tells whether that has changed them.
    #[inline(always)]
    fn fetch<const LANES: usize>(&self, registers: &Registers, words: &mut Words) -> bool {
        let (elements, scales) = words.split_at_mut(ELEMENT_WORDS);
        let mut changes = [0; LANES];
        for (number, kept) in (self.encoding.reg.0..).zip(&mut elements[..self.words]) {
            update(kept, registers.vector(Reg(number)), &mut changes);
        }
        if let Some(Scale { place, block, .. }) = self.encoding.scale {
            // Blocks of 16 have a pair of registers.
            for (word, kept) in (0..32 / u32::from(block)).zip(scales) {
                update(kept, &place.after(word).row(registers), &mut changes);
            }
        }
        changes.into_iter().fold(0, |all, bits| all | bits) != 0
    }

    #[inline(always)]
    fn convert(&self, words: &Words, flush: bool, strips: &mut [Strip]) {
        let Encoding { ty, truncates, neg, scale, .. } = self.encoding;
        let unused = 32 - ty.width().min(32);
        match ty {
            Type::F64 => {
                for (strip, &Source { word, group, .. }) in strips.iter_mut().zip(&self.sources) {
                    let words = group_of(words, word, group).iter().zip(group_of(words, word + 1, group));
                    for (value, (&low, &high)) in strip.0.iter_mut().zip(words) {
                        *value = f64::from_bits(u64::from(high) << 32 | u64::from(low));
                    }
                }
            }
            Type::F32 | Type::BF16 => {
                let kept = if truncates { !0x1fff } else { u32::MAX };
                self.unpack::<false>(words, strips, |bits| f32::from_bits(flushed_word(bits << unused & kept, flush)));
            }
            Type::Float(format) => {
                let widening = Widening::new(format, flush);
                match format.width() {
                    6 => self.unpack::<true>(words, strips, |bits| f32::from_bits(widening.apply(bits))),
                    _ => self.unpack::<false>(words, strips, |bits| f32::from_bits(widening.apply(bits))),
                }
            }
            _ => {
                let kept = if ty.is_signed() { -1 } else { (u32::MAX >> unused) as i32 };
                self.unpack::<false>(words, strips, |bits| ((bits << unused) as i32 >> unused & kept) as f32);
            }
        }
        if let Some(scale) = scale {
            self.scale(scale, words, strips);
        }
        if neg != [false; 2] {
            for (strip, _) in strips.iter_mut().zip(&self.sources).filter(|(_, source)| source.is_negated) {
                strip.0 = strip.0.map(|value| -value);
            }
        }
    }

    /// `value` is given a word whose low bits are an element. With `STRADDLES`, one can lie in two registers.
    #[inline(always)]
    fn unpack<const STRADDLES: bool>(&self, words: &Words, strips: &mut [Strip], value: impl Fn(u32) -> f32) {
        for (strip, &Source { word, group, shift, .. }) in strips.iter_mut().zip(&self.sources) {
            let low = group_of(words, word, group);
            let high = if STRADDLES { group_of(words, word + 1, group) } else { &[0; GROUP] };
            // In two steps, the first has twice as many lanes in a vector.
            let mut values = [0.0; GROUP];
            for lane in 0..GROUP {
                values[lane] = value(low[lane] >> shift | high[lane] << 1 << (31 - shift));
            }
            for (wide, narrow) in strip.0.iter_mut().zip(values) {
                *wide = narrow.into();
            }
        }
    }

    #[inline(always)]
    fn scale(&self, Scale { format, block, first, step, .. }: Scale, words: &Words, strips: &mut [Strip]) {
        let widening = format.map(|format| Widening::new(format, false));
        for (group, strips) in (0..).zip(strips.chunks_mut(self.depth())) {
            for (number, strips) in (0..).zip(strips.chunks_mut(block.into())) {
                let (lane, byte) = (first.lane + number * step.lane, first.item + number * step.item);
                let bytes = group_of(words, ELEMENT_WORDS as u8 + byte / 4, group + lane / GROUP as u8);
                let bytes = bytes.map(|word| word >> (byte % 4 * 8) & 0xff);
                let scales = match widening {
                    Some(widening) => convert_each(bytes, |bits| f32::from_bits(widening.apply(bits)).into()),
                    None => convert_each(bytes, |bits| e8m0(bits as u8)),
                };
                for strip in &mut *strips {
                    // Left alone, the compiler vectorises across strips, with gathers and scatters.
                    for (value, scale) in std::hint::black_box(strip).0.iter_mut().zip(scales) {
                        *value *= scale;
                    }
                }
            }
        }
    }
}
