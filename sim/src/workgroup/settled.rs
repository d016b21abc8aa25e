//! An index by address over the old part of a long history, so that a new access is compared only with those near it.

use super::footprint::Footprints;
use super::history::Record;
use std::ops::Range;

/// The records that share one entry of the index.
const CHUNK: usize = 32;

/// The bytes of LDS from the first that some accesses may touch up to the last.
#[derive(Clone, Copy)]
struct Span {
    start: i32,
    end: i32,
}

impl Span {
    fn of(record: &Record, footprints: &Footprints) -> Span {
        let bounds = record.access.footprint.and_then(|footprint| footprints.bounds(footprint));
        let Range { start, end } = bounds.unwrap_or(i32::MIN..i32::MAX);
        Span { start, end }
    }

    fn join(self, other: Span) -> Span {
        Span { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    fn touches(self, other: Span) -> bool {
        self.start <= other.end && other.start <= self.end
    }
}

/// The first records of a history, in chunks of which none has an access in flight. No wait and no other access changes
/// those. It holds for as long as they keep their places.
#[derive(Default)]
pub struct Settled {
    chunks: Vec<Span>,
    /// The span of each [`CHUNK`] chunks, once it has that many.
    groups: Vec<Span>,
}

impl Settled {
    /// The place of the first record that it doesn't cover.
    pub fn end(&self) -> usize {
        CHUNK * self.chunks.len()
    }

    /// Takes in the further chunks of `records` that have settled.
    pub fn extend(&mut self, records: &[Record], footprints: &Footprints) {
        let is_settled = |chunk: &&[Record]| chunk.iter().rev().all(|record| record.access.age.is_none());
        for chunk in records[self.end()..].chunks_exact(CHUNK).take_while(is_settled) {
            self.chunks.extend(chunk.iter().map(|record| Span::of(record, footprints)).reduce(Span::join));
        }
        for group in self.chunks[CHUNK * self.groups.len()..].chunks_exact(CHUNK) {
            self.groups.extend(group.iter().copied().reduce(Span::join));
        }
    }

    /// Forgets the records from `place` on, which have moved.
    pub fn truncate(&mut self, place: usize) {
        self.chunks.truncate(place / CHUNK);
        self.groups.truncate(self.chunks.len() / CHUNK);
    }

    /// The places, in order, of those of `count` records that may share a byte with `new`.
    pub fn near(&self, new: &Record, count: usize, footprints: &Footprints) -> Places {
        let (span, mut places, mut chunk) = (Span::of(new, footprints), Places::new(), 0);
        while let Some(own) = self.chunks.get(chunk) {
            if self.groups.get(chunk / CHUNK).is_some_and(|group| !group.touches(span)) {
                chunk += CHUNK;
                continue;
            }
            places.extend(own.touches(span).then(|| CHUNK * chunk..CHUNK * (chunk + 1)));
            chunk += 1;
        }
        places.push(self.end()..count);
        places
    }
}

/// Some places in a history, in order.
pub type Places = smallvec::SmallVec<[Range<usize>; 4]>;
