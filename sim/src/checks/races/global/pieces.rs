//! The bytes of an access, line by line.

use crate::alu::Lanes;
use crate::execute::memory::{Footprint, lanes_of};
use std::ops::Range;

pub(super) const LINE_BYTES: usize = u64::BITS as usize;

/// The bytes of one line that an access touches, a bit for each.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub line: usize,
    pub bytes: u64,
    /// Those of them that a store gives another value.
    pub changed: u64,
}

/// The pieces of one access. Neighbouring lanes share one where they can.
#[derive(Default)]
pub(super) struct Pieces(pub Vec<Piece>);

impl Pieces {
    /// Makes them those of a load or an atomic, without the words of each lane that have a bit in `dead_words`.
    pub fn set(&mut self, footprint: Footprint, dead_words: u32) {
        self.0.clear();
        if dead_words == 0 {
            return footprint.contiguous_spans().for_each(|span| self.add(span, false));
        }
        for span in lanes_of(footprint.lanes).map(|lane| footprint.span(lane)) {
            for (word, start) in (0..u32::BITS).zip(span.clone().step_by(4)) {
                if dead_words >> word & 1 == 0 {
                    self.add(start..span.end.min(start + 4), false);
                }
            }
        }
    }

    /// Makes them those of a store of `data` to `memory`, which has the old values.
    pub fn set_store(&mut self, footprint: Footprint, data: &[Lanes], memory: &[u8]) {
        self.0.clear();
        // Neighbours nearly always agree on whether they change their bytes.
        let (mut run, mut run_changes) = (0..0, false);
        for lane in lanes_of(footprint.lanes) {
            let span = footprint.span(lane);
            let (mut start, width) = (span.start, span.len().min(4));
            for row in &data[..span.len().div_ceil(4)] {
                let new = row.0[lane].to_le_bytes();
                let changes = match memory[start..start + width] {
                    [a, b, c, d] => [a, b, c, d] != new,
                    [a, b] => [a, b] != [new[0], new[1]],
                    _ => memory[start] != new[0],
                };
                if (start, changes) != (run.end, run_changes) {
                    self.add(run, run_changes);
                    (run, run_changes) = (start..start, changes);
                }
                start += width;
                run.end = start;
            }
        }
        self.add(run, run_changes);
    }

    #[inline(always)]
    fn add(&mut self, Range { mut start, end }: Range<usize>, changes: bool) {
        while start < end {
            let (line, first) = (start / LINE_BYTES, start % LINE_BYTES);
            let count = (end - start).min(LINE_BYTES - first);
            let bytes = u64::MAX >> (LINE_BYTES - count) << first;
            let changed = if changes { bytes } else { 0 };
            match self.0.last_mut() {
                Some(last) if last.line == line => {
                    last.bytes |= bytes;
                    last.changed |= changed;
                }
                _ => self.0.push(Piece { line, bytes, changed }),
            }
            start += count;
        }
    }

    /// Whether the whole wave touches one value of `bytes`, as it does with a flag.
    pub fn is_one_value(&self, bytes: u32) -> bool {
        matches!(self.0[..], [piece] if piece.bytes.count_ones() <= bytes)
    }
}
