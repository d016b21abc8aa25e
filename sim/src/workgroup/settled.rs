//! The old part of a long history. States share it, so a branch doesn't copy it, and it knows which bytes its parts
//! touch, so a new access is compared only with those near it.

use super::access::Record;
use super::footprint::Footprints;
use super::symbols::{Birth, Symbols};
use crate::execute::memory::Use;
use analysis::flow::BlockIndex;
use smallvec::SmallVec;
use std::ops::Range;
use std::rc::Rc;

/// How many records are settled at a time.
pub const CHUNK: usize = 32;

/// The bytes of LDS from the first that some accesses may touch up to the last.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Span {
    start: i32,
    end: i32,
}

impl Span {
    const EMPTY: Span = Span { start: i32::MAX, end: i32::MIN };

    fn join(self, other: Span) -> Span {
        Span { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    fn touches(self, other: Span) -> bool {
        self.start.max(other.start) <= self.end.min(other.end)
    }
}

/// What holds for some records together.
#[derive(Clone, Copy)]
struct Summary {
    touched: Span,
    written: Span,
}

impl Summary {
    const EMPTY: Summary = Summary { touched: Span::EMPTY, written: Span::EMPTY };

    fn of(record: &Record, footprints: &Footprints) -> Summary {
        let bounds = record.access.footprint.and_then(|footprint| footprints.bounds(footprint));
        let Range { start, end } = bounds.unwrap_or(i32::MIN..i32::MAX);
        let touched = Span { start, end };
        Summary { touched, written: if record.access.purpose == Use::Read { Span::EMPTY } else { touched } }
    }

    fn join(self, other: Summary) -> Summary {
        Summary { touched: self.touched.join(other.touched), written: self.written.join(other.written) }
    }

    fn may_conflict(self, other: Summary) -> bool {
        self.written.touches(other.touched) || self.touched.touches(other.written)
    }
}

pub struct Chunk {
    pub records: Vec<Record>,
    /// How many chunks are older.
    pub depth: usize,
    own: Summary,
    with_older: Summary,
    /// The latest [`Record::birth`] here and in the older chunks.
    birth: Birth,
    older: Settled,
}

/// A stack of chunks of complete accesses. No wait and no other access changes those; a barrier does.
#[derive(Clone, Default)]
pub struct Settled(Option<Rc<Chunk>>);

impl Settled {
    /// How many chunks it has.
    pub fn depth(&self) -> usize {
        self.0.as_ref().map_or(0, |chunk| chunk.depth + 1)
    }

    /// The chunks, the latest first.
    fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        std::iter::successors(self.0.as_deref(), |chunk| chunk.older.0.as_deref())
    }

    fn summary(&self) -> Summary {
        self.0.as_ref().map_or(Summary::EMPTY, |chunk| chunk.with_older)
    }

    pub fn has_writes(&self) -> bool {
        self.summary().written != Span::EMPTY
    }

    pub fn push(&mut self, records: Vec<Record>, footprints: &Footprints, symbols: &Symbols) {
        let own = records.iter().map(|record| Summary::of(record, footprints)).fold(Summary::EMPTY, Summary::join);
        let older_birth = self.0.as_ref().map_or(Birth::ENTRY, |chunk| chunk.birth);
        let birth = records.iter().map(|record| record.birth(footprints, symbols)).fold(older_birth, Birth::max);
        let (depth, with_older) = (self.depth(), own.join(self.summary()));
        self.0 = Some(Rc::new(Chunk { records, depth, own, with_older, birth, older: std::mem::take(self) }));
    }

    /// Keeps the oldest `depth` chunks, and gives the records of the others, the oldest first.
    pub fn split_off(&mut self, depth: usize) -> Vec<Record> {
        let taken: Vec<&Chunk> = self.chunks().take_while(|chunk| chunk.depth >= depth).collect();
        let records = taken.iter().rev().flat_map(|chunk| &chunk.records).cloned().collect();
        if let Some(oldest) = taken.last() {
            *self = oldest.older.clone();
        }
        records
    }

    /// How many of the oldest chunks it shares with `other`.
    pub fn shared_depth(&self, other: &Settled) -> usize {
        let depth = self.depth().min(other.depth());
        let [own, theirs] = [self, other].map(|it| it.chunks().skip_while(move |chunk| chunk.depth >= depth));
        depth - own.zip(theirs).take_while(|&(own, theirs)| !std::ptr::eq(own, theirs)).count()
    }

    /// How many of the oldest chunks have nothing that is stale at `header`.
    pub fn current_depth(&self, header: BlockIndex) -> usize {
        self.depth() - self.chunks().take_while(|chunk| chunk.birth.is_stale_at(header)).count()
    }

    /// The chunks that may conflict with `new`, the oldest first, and how many were looked at to find them.
    pub fn near(&self, new: &Record, footprints: &Footprints) -> (SmallVec<[&Chunk; 4]>, usize) {
        let (mut near, mut seen) = (SmallVec::new(), 0);
        if self.0.is_some() {
            let new = Summary::of(new, footprints);
            for chunk in self.chunks().take_while(|chunk| chunk.with_older.may_conflict(new)) {
                near.extend(chunk.own.may_conflict(new).then_some(chunk));
                seen += 1;
            }
            near.reverse();
        }
        (near, seen)
    }
}

impl Drop for Settled {
    /// One chunk after the other, since a long history would overflow the stack.
    fn drop(&mut self) {
        while let Some(mut chunk) = self.0.take().and_then(Rc::into_inner) {
            self.0 = chunk.older.0.take();
        }
    }
}
