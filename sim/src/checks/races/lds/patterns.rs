//! Where the lanes of an access lie relative to each other.
//!
//! A kernel uses the same few registers of addresses again and again, with different offsets. So each pattern is kept
//! once, with a bitmap of the words that it covers, and an access is only a pattern and where it starts.

use crate::alu::Lanes;
use crate::execute::memory::{Footprint, LdsAccess, StridedOffsets};
use std::cell::{Cell, OnceCell};
use std::ops::Range;
use std::rc::Rc;

/// The latest patterns are kept in a table of 2 to this power.
const TABLE_BITS: u32 = 10;
const WORD_BYTES: usize = 4;
const MASK_BITS: usize = u64::BITS as usize;
const CHUNK_MASKS: usize = 8;
/// The bytes of LDS that a [`Chunk`] stands for.
pub(super) const CHUNK_BYTES: usize = CHUNK_MASKS * MASK_BITS * WORD_BYTES;

/// A bit for each word of a stretch of LDS. It fills the widest vector of a host.
pub(super) type Chunk = [u64; CHUNK_MASKS];

struct Pattern {
    offsets: Box<Lanes>,
    /// The same in short, if the access has come with that.
    strided: Option<StridedOffsets>,
    lanes: u64,
    bytes: u32,
    /// The offset of the lane that comes first in LDS, and the bytes from there to past the last lane.
    first: u32,
    length: u32,
    /// A bit for each word from `first` on, between zeros for a whole chunk on either side. It is made on demand.
    words: OnceCell<Vec<u64>>,
}

impl Pattern {
    #[inline(always)]
    fn of(footprint: Footprint, strided: Option<StridedOffsets>) -> Pattern {
        let (Footprint { offsets: &offsets, add, lanes, bytes, .. }, bounds) = (footprint, footprint.bounds());
        let (first, length) = ((bounds.start as u32).wrapping_sub(add), bounds.len() as u32);
        Pattern { offsets: Box::new(offsets), strided, lanes, bytes, first, length, words: OnceCell::new() }
    }

    #[inline(always)]
    fn is_that_of(&self, footprint: Footprint, strided: Option<StridedOffsets>) -> bool {
        if (self.lanes, self.bytes) != (footprint.lanes, footprint.bytes) {
            return false;
        }
        if strided.is_some() {
            return self.strided == strided;
        }
        let mut differs = 0;
        for (own, other) in self.offsets.0.iter().zip(&footprint.offsets.0) {
            differs |= own ^ other;
        }
        differs == 0
    }

    #[inline(always)]
    fn at(&self, add: u32) -> Footprint<'_> {
        Footprint { add, ..Footprint::new(&self.offsets, self.lanes, self.bytes) }
    }

    #[cold]
    fn find_words(&self) -> Vec<u64> {
        let mut masks = vec![0; (self.length as usize).div_ceil(WORD_BYTES * MASK_BITS) + 2 * CHUNK_MASKS + 1];
        self.at(self.first.wrapping_neg()).for_each_run(|_, bytes| {
            let (mut word, end) = (bytes.start / WORD_BYTES, bytes.end.div_ceil(WORD_BYTES));
            while word < end {
                let count = (end - word).min(MASK_BITS - word % MASK_BITS);
                masks[CHUNK_MASKS + word / MASK_BITS] |= u64::MAX >> (MASK_BITS - count) << (word % MASK_BITS);
                word += count;
            }
        });
        masks
    }

    /// Visits the words that it covers if it starts at the word `start` of LDS, with the number of each chunk.
    #[inline(always)]
    fn for_each_chunk(&self, start: usize, visit: &mut impl FnMut(usize, &Chunk)) {
        const CHUNK_WORDS: usize = CHUNK_BYTES / WORD_BYTES;
        let masks = self.words.get_or_init(|| self.find_words());
        let (end, shift) = (start + (self.length as usize).div_ceil(WORD_BYTES), start % MASK_BITS);
        for number in start / CHUNK_WORDS..end.div_ceil(CHUNK_WORDS) {
            // Each mask takes some bits from the one before it.
            let before = (number + 1) * CHUNK_MASKS - start / MASK_BITS - 1;
            let masks: &[u64; CHUNK_MASKS + 1] = masks[before..].first_chunk().expect("zeros follow the last word");
            let mut chunk = [0; CHUNK_MASKS];
            for (at, mask) in chunk.iter_mut().enumerate() {
                *mask = masks[at + 1] << shift | masks[at] >> 1 >> (MASK_BITS - 1 - shift);
            }
            visit(number, &chunk);
        }
    }
}

/// The bytes of LDS that one access covers.
#[derive(Clone)]
pub(super) struct Reach {
    pattern: Rc<Pattern>,
    /// What each of its one or two addresses adds to the pattern's offsets.
    add: u32,
    second: Option<u32>,
    /// LDS is cut into at most 64 equal blocks. This has a bit for each from the first that it touches to the last.
    pub blocks: u64,
}

impl Reach {
    /// For each of its addresses, the row where the data starts, and the bytes that it covers.
    #[inline(always)]
    pub fn parts(&self) -> impl Iterator<Item = (usize, Footprint<'_>)> {
        let second = self.second.map(|add| (self.pattern.bytes as usize / WORD_BYTES, self.pattern.at(add)));
        [(0, self.pattern.at(self.add))].into_iter().chain(second)
    }

    /// The bytes from the first that it touches to the last.
    #[inline(always)]
    pub fn bounds(&self) -> Range<usize> {
        let start = |add: u32| self.pattern.first.wrapping_add(add);
        let (a, b) = (start(self.add), start(self.second.unwrap_or(self.add)));
        a.min(b) as usize..(a.max(b) + self.pattern.length) as usize
    }

    /// Visits all the bytes that it covers, in runs.
    #[inline(always)]
    pub fn visit(&self, mut visit: impl FnMut(Range<usize>)) {
        self.parts().for_each(|(_, footprint)| footprint.for_each_run(|_, bytes| visit(bytes)));
    }

    /// Visits bitmaps that together have every word that it touches, and some beside those if it starts inside a word.
    /// They may go on for one word past the end of LDS.
    #[inline(always)]
    pub fn for_each_chunk(&self, mut visit: impl FnMut(usize, &Chunk)) {
        for add in [Some(self.add), self.second] {
            let Some(add) = add else { break };
            let start = self.pattern.first.wrapping_add(add) as usize;
            for word in start / WORD_BYTES..start.div_ceil(WORD_BYTES) + 1 {
                self.pattern.for_each_chunk(word, &mut visit);
            }
        }
    }

    /// The exponent of the greatest power of two at whose multiples each run of lanes starts and ends.
    pub fn alignment(&self) -> u32 {
        let mut bits = 0;
        self.visit(|bytes| bits |= bytes.start | bytes.end);
        bits.trailing_zeros()
    }
}

type Table = Box<[Option<Rc<Pattern>>]>;

thread_local! {
    /// The workgroups that follow each other on a thread have the same patterns. No result depends on which are known.
    static LAST_TABLE: Cell<Option<Table>> = const { Cell::new(None) };
}

/// The latest patterns, by a hash of some of their offsets.
pub(in super::super) struct Patterns {
    table: Table,
    /// A [block](Reach::blocks) has 2 to this power bytes.
    block_shift: u32,
}

impl Drop for Patterns {
    fn drop(&mut self) {
        // This fails only in a thread that is ending.
        let _ = LAST_TABLE.try_with(|last| last.set(Some(std::mem::take(&mut self.table))));
    }
}

impl Patterns {
    pub fn new(lds_bytes: u32) -> Patterns {
        let table = LAST_TABLE.try_with(Cell::take).ok().flatten();
        Patterns {
            table: table.unwrap_or_else(|| vec![None; 1 << TABLE_BITS].into()),
            block_shift: lds_bytes.div_ceil(u64::BITS).next_power_of_two().ilog2(),
        }
    }

    /// The access must have an active lane.
    #[inline(always)]
    pub(super) fn reach(&mut self, &LdsAccess { footprint, strided, second, .. }: &LdsAccess) -> Reach {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let offset = |lane: usize| u64::from(footprint.offsets.0[lane]);
        let key = offset(0)
            ^ offset(1) << 18
            ^ offset(31) << 36
            ^ u64::from(footprint.bytes) << 56
            ^ footprint.lanes.rotate_left(7);
        let pattern = match &mut self.table[(key.wrapping_mul(GOLDEN_RATIO) >> (u64::BITS - TABLE_BITS)) as usize] {
            Some(known) if known.is_that_of(footprint, strided) => known,
            other => other.insert(Rc::new(Pattern::of(footprint, strided))),
        };
        let reach = Reach { pattern: Rc::clone(pattern), add: footprint.add, second, blocks: 0 };
        let bytes = reach.bounds();
        let (first, last) = (bytes.start >> self.block_shift, (bytes.end - 1) >> self.block_shift);
        Reach { blocks: u64::MAX << first & u64::MAX >> (MASK_BITS - 1 - last), ..reach }
    }
}
