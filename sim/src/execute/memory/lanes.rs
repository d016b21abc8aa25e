//! Moves the data of many lanes between rows of registers and one stretch of bytes.

use super::Use;
use super::atomic::{Atomic, add_floats};
use crate::alu::{Lanes, Simd};
use std::ops::Range;

/// Sixteen lanes fill the widest vector of a host, and a row of a tile seldom has fewer.
const CHUNK: usize = 16;

/// The lanes of a mask, the lowest first.
#[inline(always)]
pub fn lanes_of(mask: u64) -> impl Iterator<Item = usize> + Clone {
    // The remainder spares each user a check of its index.
    hardware::set_bits(mask).map(|lane| usize::from(lane) % 64)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MemoryOperation {
    Load,
    Store,
    /// Rows 0 and 1 hold the operand and receive the old value. Rows 2 and 3 hold a second operand.
    Atomic(Atomic),
}

impl MemoryOperation {
    #[inline]
    pub fn purpose(self) -> Use {
        match self {
            MemoryOperation::Load => Use::Read,
            MemoryOperation::Store => Use::Write,
            MemoryOperation::Atomic(_) => Use::Update,
        }
    }
}

/// Where in a stretch of bytes each active lane reaches.
#[derive(Clone, Copy)]
pub struct Footprint<'a> {
    pub offsets: &'a Lanes,
    /// What is added to each offset.
    pub add: u32,
    pub lanes: u64,
    /// For each lane: 1, 2, or up to four words.
    pub bytes: u32,
    /// From one word of a lane to its next. It is more than 4 in swizzled memory.
    pub step: u32,
}

#[inline(always)]
fn bytes_at<const N: usize>(memory: &[u8], at: usize) -> [u8; N] {
    *memory[at..].first_chunk().expect("the access was checked")
}

#[inline(always)]
fn word_at(memory: &[u8], at: usize) -> u32 {
    words_at::<1>(memory, at)[0]
}

/// Whether each offset is `stride` more than the one before.
#[inline(always)]
fn has_stride(offsets: &[u32; CHUNK], stride: u32) -> bool {
    let mut differs = 0;
    for (lane, offset) in offsets.iter().enumerate() {
        differs |= offset ^ offsets[0].wrapping_add(stride * lane as u32);
    }
    differs == 0
}

/// The offsets of a whole wave, where they rise evenly within each 16 lanes, as in most tiles.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct StridedOffsets {
    /// A wave of 32 lanes has its two twice.
    pub firsts: [u32; 4],
    pub stride: u32,
}

impl StridedOffsets {
    #[inline(always)]
    pub fn of(offsets: &Lanes, lanes: u64) -> Option<StridedOffsets> {
        const LONGEST_STRIDE: u32 = 1 << 16;
        let Lanes(offsets) = offsets;
        let (stride, mut differs) = (offsets[1].wrapping_sub(offsets[0]), false);
        let firsts = match lanes {
            u64::MAX => [offsets[0], offsets[CHUNK], offsets[2 * CHUNK], offsets[3 * CHUNK]],
            0xffff_ffff => [offsets[0], offsets[CHUNK], offsets[0], offsets[CHUNK]],
            _ => return None,
        };
        // Only as one loop over all lanes is this sure to be vectorised.
        for lane in 0..offsets.len() {
            let expected = offsets[lane & !(CHUNK - 1)].wrapping_add(stride.wrapping_mul((lane % CHUNK) as u32));
            differs |= (offsets[lane] != expected) & Lanes::is_set(lanes, lane);
        }
        (!differs && stride <= LONGEST_STRIDE).then_some(StridedOffsets { firsts, stride })
    }

    /// The greatest offset, were none to wrap.
    #[inline(always)]
    pub fn greatest(&self) -> u64 {
        u64::from(self.firsts.into_iter().fold(0, u32::max)) + u64::from(self.stride * (CHUNK as u32 - 1))
    }

    /// Loads one word for each lane.
    #[inline(always)]
    pub fn load(&self, memory: &[u8], add: u32, row: &mut Lanes) {
        let (at, chunks) = (|chunk: usize| (self.firsts[chunk] + add) as usize, row.0.as_chunks_mut::<CHUNK>().0);
        match self.stride as usize {
            0 => {
                for (chunk, values) in chunks.iter_mut().enumerate() {
                    *values = [word_at(memory, at(chunk)); CHUNK];
                }
            }
            4 => {
                for (chunk, values) in chunks.iter_mut().enumerate() {
                    *values = words_at(memory, at(chunk));
                }
            }
            stride => {
                for (chunk, values) in chunks.iter_mut().enumerate() {
                    (0..CHUNK).for_each(|lane| values[lane] = word_at(memory, at(chunk) + stride * lane));
                }
            }
        }
    }
}

/// A plain loop, since an iterator's `fold` may not be inlined, and would then miss the host's widest vectors.
#[inline(always)]
fn greatest_of(offsets: &[u32], measure: impl Fn(&u32) -> u32) -> u32 {
    let mut greatest = 0;
    for offset in offsets {
        greatest = greatest.max(measure(offset));
    }
    greatest
}

/// The bytes of so many words. In this form each lane of an access takes one compare to stay inside `size`.
#[inline(always)]
fn span_of_words(size: usize, at: usize, words: usize) -> Range<usize> {
    assert!(size.checked_sub(4 * words).is_some_and(|last| at <= last), "the access was checked");
    at..at + 4 * words
}

#[inline(always)]
fn words_at<const WORDS: usize>(memory: &[u8], at: usize) -> [u32; WORDS] {
    let mut words = [0; WORDS];
    for (word, bytes) in words.iter_mut().zip(memory[span_of_words(memory.len(), at, WORDS)].as_chunks().0) {
        *word = u32::from_le_bytes(*bytes);
    }
    words
}

#[inline(always)]
fn set_words_at<const WORDS: usize>(memory: &mut [u8], at: usize, words: &[u32; WORDS]) {
    let span = span_of_words(memory.len(), at, WORDS);
    memory[span].copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
}

impl<'a> Footprint<'a> {
    #[inline(always)]
    pub fn new(offsets: &'a Lanes, lanes: u64, bytes: u32) -> Footprint<'a> {
        Footprint { offsets, add: 0, lanes, bytes, step: 4 }
    }

    #[inline(always)]
    fn at(&self, lane: usize) -> usize {
        self.offsets.0[lane].wrapping_add(self.add) as usize
    }

    /// From the first byte of a lane to past its last.
    #[inline(always)]
    pub fn reach(&self) -> u32 {
        if self.bytes <= 4 || self.step == 4 { self.bytes } else { (self.bytes / 4 - 1) * self.step + 4 }
    }

    /// Whether the words of a lane lie apart.
    #[inline(always)]
    pub fn is_swizzled(&self) -> bool {
        self.reach() != self.bytes
    }

    #[inline]
    pub fn span(&self, lane: usize) -> Range<usize> {
        self.at(lane)..self.at(lane) + self.reach() as usize
    }

    /// The greatest of `measure` over the offsets of the active lanes, or zero.
    #[inline(always)]
    fn greatest(&self, measure: impl Fn(u32) -> u32) -> u32 {
        let of = |offset: &u32| measure(offset.wrapping_add(self.add));
        match self.lanes {
            u64::MAX => greatest_of(&self.offsets.0, of),
            0xffff_ffff => greatest_of(&self.offsets.0[..32], of),
            lanes => lanes_of(lanes).map(|lane| of(&self.offsets.0[lane])).fold(0, u32::max),
        }
    }

    /// The bytes from the first that is touched to the last.
    #[inline(always)]
    pub fn bounds(&self) -> Range<usize> {
        !self.greatest(|offset| !offset) as usize..self.greatest(|offset| offset) as usize + self.reach() as usize
    }

    /// The lanes that reach past `size`.
    #[inline(always)]
    pub fn outside(&self, size: u64) -> u64 {
        if u64::from(self.greatest(|offset| offset)) + u64::from(self.reach()) <= size {
            return 0;
        }
        lanes_of(self.lanes).filter(|&lane| self.span(lane).end as u64 > size).fold(0, |all, lane| all | 1 << lane)
    }

    /// The lanes whose offsets are no multiple of `align`, a power of two.
    #[inline]
    pub fn misaligned(&self, align: u32) -> u64 {
        lanes_of(self.lanes).fold(0, |all, lane| all | u64::from(self.at(lane) as u32 & (align - 1) != 0) << lane)
    }

    #[inline(always)]
    pub(super) fn apply(&self, operation: MemoryOperation, memory: &mut [u8], rows: &mut [Lanes]) {
        match operation {
            MemoryOperation::Load => self.load(memory, rows),
            MemoryOperation::Store => self.store(memory, rows),
            MemoryOperation::Atomic(atomic) => self.update(atomic, memory, rows),
        }
    }

    /// Narrow values are extended with zeros.
    pub fn load(&self, memory: &[u8], rows: &mut [Lanes]) {
        match (self.bytes, self.step) {
            (8, 4) => self.load_wide::<2>(memory, rows),
            (16, 4) => self.load_wide::<4>(memory, rows),
            _ => Simd::best().run(
                #[inline(always)]
                move || self.load_lanes(memory, rows),
            ),
        }
    }

    #[inline(always)]
    fn load_lanes(&self, memory: &[u8], rows: &mut [Lanes]) {
        match (self.bytes, self.step) {
            (1, _) => {
                let row = &mut rows[0];
                self.for_each_lane(|lane, at| row.0[lane] = memory[at].into());
            }
            (2, _) => {
                let row = &mut rows[0];
                self.for_each_lane(|lane, at| row.0[lane] = u16::from_le_bytes(bytes_at(memory, at)).into());
            }
            _ => {
                for (word, row) in (0..self.bytes / 4).zip(rows) {
                    self.load_words(memory, self.add.wrapping_add(word * self.step), row);
                }
            }
        }
    }

    /// How many lanes it has, if they are a whole wave.
    #[inline(always)]
    fn whole_wave(&self) -> Option<usize> {
        matches!(self.lanes, u64::MAX | 0xffff_ffff).then(|| self.lanes.count_ones() as usize)
    }

    /// Visits the active lanes with their offsets, the lowest lane first.
    #[inline(always)]
    fn for_each_lane(self, mut visit: impl FnMut(usize, usize)) {
        let Some(count) = self.whole_wave() else {
            return lanes_of(self.lanes).for_each(|lane| visit(lane, self.at(lane)));
        };
        for first in (0..count.min(64) / CHUNK).map(|chunk| chunk * CHUNK) {
            for lane in 0..CHUNK {
                visit(first + lane, self.at(first + lane));
            }
        }
    }

    /// Copies the words of each lane in one piece, and then deals them all out to the rows.
    #[inline(always)]
    fn load_wide<const WORDS: usize>(&self, memory: &[u8], rows: &mut [Lanes]) {
        let rows: &mut [Lanes; WORDS] = rows.first_chunk_mut().expect("a row for each word");
        let Some(count) = self.whole_wave() else {
            for lane in lanes_of(self.lanes) {
                let words = words_at::<WORDS>(memory, self.at(lane));
                (0..WORDS).for_each(|word| rows[word].0[lane] = words[word]);
            }
            return;
        };
        let Footprint { offsets, add, .. } = *self;
        Simd::best().words_to_rows(
            count,
            #[inline(always)]
            move |lane| words_at(memory, offsets.0[lane].wrapping_add(add) as usize),
            rows,
        );
    }

    #[inline(always)]
    fn store_wide<const WORDS: usize>(&self, memory: &mut [u8], rows: &[Lanes]) {
        let (mut lanes, count) = ([[0; WORDS]; 64], self.whole_wave());
        let rows = rows.first_chunk().expect("a row for each word");
        Simd::best().rows_to_words(rows, &mut lanes[..count.unwrap_or(64)]);
        self.for_each_lane(|lane, at| set_words_at(memory, at, &lanes[lane]));
    }

    #[inline(always)]
    fn load_words(&self, memory: &[u8], add: u32, row: &mut Lanes) {
        let chunks = self.offsets.0.as_chunks::<CHUNK>().0.iter().zip(row.0.as_chunks_mut::<CHUNK>().0);
        for (number, (offsets, values)) in chunks.enumerate() {
            let at = |lane: usize| offsets[lane % CHUNK].wrapping_add(add) as usize;
            match (self.lanes >> (CHUNK * number)) as u16 {
                u16::MAX if has_stride(offsets, 0) => *values = [word_at(memory, at(0)); CHUNK],
                u16::MAX if has_stride(offsets, 4) => *values = words_at(memory, at(0)),
                u16::MAX => (0..CHUNK).for_each(|lane| values[lane] = word_at(memory, at(lane))),
                some => lanes_of(some.into()).for_each(|lane| values[lane % CHUNK] = word_at(memory, at(lane))),
            }
        }
    }

    /// Of two lanes with one address, the higher wins.
    pub fn store(&self, memory: &mut [u8], rows: &[Lanes]) {
        Simd::best().run(
            #[inline(always)]
            move || self.store_lanes(memory, rows),
        );
    }

    #[inline(always)]
    fn store_lanes(&self, memory: &mut [u8], rows: &[Lanes]) {
        match (self.bytes, self.step) {
            (1, _) => {
                let row = &rows[0];
                self.for_each_lane(|lane, at| memory[at] = row.0[lane] as u8);
            }
            (8, 4) => self.store_wide::<2>(memory, rows),
            (16, 4) => self.store_wide::<4>(memory, rows),
            (2, _) => {
                let row = &rows[0];
                self.for_each_lane(|lane, at| memory[at..at + 2].copy_from_slice(&(row.0[lane] as u16).to_le_bytes()));
            }
            _ => {
                for (word, row) in (0..self.bytes / 4).zip(rows) {
                    self.store_words(memory, self.add.wrapping_add(word * self.step), row);
                }
            }
        }
    }

    #[inline(always)]
    fn store_words(&self, memory: &mut [u8], add: u32, row: &Lanes) {
        let chunks = self.offsets.0.as_chunks::<CHUNK>().0.iter().zip(row.0.as_chunks::<CHUNK>().0);
        for (number, (offsets, values)) in chunks.enumerate() {
            let at = |lane: usize| offsets[lane % CHUNK].wrapping_add(add) as usize;
            match (self.lanes >> (CHUNK * number)) as u16 {
                u16::MAX if has_stride(offsets, 4) => set_words_at(memory, at(0), values),
                u16::MAX => (0..CHUNK).for_each(|lane| set_words_at(memory, at(lane), &[values[lane]])),
                some => {
                    for lane in lanes_of(some.into()) {
                        memory[at(lane)..at(lane) + 4].copy_from_slice(&values[lane % CHUNK].to_le_bytes());
                    }
                }
            }
        }
    }

    /// Whether a store of `rows` would leave `memory` as it is. A lane's words must lie together.
    #[inline]
    pub fn holds(&self, memory: &[u8], rows: &[Lanes]) -> bool {
        let (row, words) = (&rows[0].0, &rows[..self.bytes as usize / 4]);
        lanes_of(self.lanes).all(|lane| match (self.bytes, self.at(lane)) {
            (1, at) => memory[at] == row[lane] as u8,
            (2, at) => u16::from_le_bytes(bytes_at(memory, at)) == row[lane] as u16,
            (_, at) => words.iter().enumerate().all(|(word, row)| word_at(memory, at + 4 * word) == row.0[lane]),
        })
    }

    fn update(&self, atomic: Atomic, memory: &mut [u8], rows: &mut [Lanes]) {
        // A split-K product adds whole tiles, so sums get a loop of their own.
        match atomic.rules_of_sum() {
            Some(rules) => self.update_by(
                #[inline(always)]
                move |old, data, _| add_floats(rules, old, data),
                memory,
                rows,
            ),
            None => self.update_by(|old, data, other| atomic.apply(old, data, other), memory, rows),
        }
    }

    /// The lanes take turns, the lowest first.
    #[inline(always)]
    fn update_by(&self, new_value: impl Fn(u64, u64, u64) -> u64, memory: &mut [u8], rows: &mut [Lanes]) {
        let words = self.bytes as usize / 4;
        for lane in lanes_of(self.lanes) {
            let at = |word: usize| self.at(lane) + word * self.step as usize;
            let join = |[low, high]: [u32; 2]| u64::from(low) | u64::from(high) << 32;
            let of_rows =
                |row: usize, word: usize| rows.get(row + word).filter(|_| word < words).map_or(0, |it| it.0[lane]);
            let operand = |row: usize| join([of_rows(row, 0), of_rows(row, 1)]);
            let old = join([word_at(memory, at(0)), if words > 1 { word_at(memory, at(1)) } else { 0 }]);
            let new = new_value(old, operand(0), operand(2));
            for (word, row) in rows[..words].iter_mut().enumerate() {
                memory[at(word)..][..4].copy_from_slice(&((new >> (32 * word)) as u32).to_le_bytes());
                row.0[lane] = (old >> (32 * word)) as u32;
            }
        }
    }
}
