//! The bytes of LDS that one access covers, and a queue that keeps those of loads for later.

use super::super::order::Place;
use super::cells::Stamp;
use crate::alu::Lanes;
use crate::execute::memory::{Footprint, LdsAccess, StridedOffsets, lanes_of};
use std::collections::VecDeque;
use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) struct Reach<'a> {
    footprint: Footprint<'a>,
    /// The same offsets in short, if they rise evenly.
    strided: Option<StridedOffsets>,
    /// What a second access adds to the same offsets.
    second: Option<u32>,
}

impl<'a> Reach<'a> {
    #[inline(always)]
    pub fn of(&LdsAccess { footprint, strided, second, .. }: &LdsAccess<'a>) -> Reach<'a> {
        let strided = if strided.is_some() { strided } else { StridedOffsets::of(footprint.offsets, footprint.lanes) };
        Reach { footprint, strided, second }
    }

    /// For each of its one or two addresses, the row where the data starts, and the bytes that it covers.
    #[inline(always)]
    pub fn parts(&self) -> impl Iterator<Item = (usize, Footprint<'a>)> {
        let first = self.footprint;
        let second = self.second.map(|add| (first.bytes as usize / 4, Footprint { add, ..first }));
        [(0, first)].into_iter().chain(second)
    }

    /// Visits all the bytes that it covers, in as few ranges as are quick to find.
    #[inline(always)]
    pub fn visit(&self, mut visit: impl FnMut(Range<usize>)) {
        for (_, footprint) in self.parts() {
            match self.strided.and_then(|strided| strided.runs(footprint.add, footprint.bytes)) {
                Some(runs) => runs.into_iter().for_each(&mut visit),
                None => lanes_of(footprint.lanes).for_each(|lane| visit(footprint.span(lane))),
            }
        }
    }

    /// The exponent of the greatest power of two at whose multiples each lane starts and ends.
    pub fn alignment(&self) -> u32 {
        let Footprint { offsets, add, lanes, bytes, .. } = self.footprint;
        let bits = match self.strided {
            Some(StridedOffsets { firsts, stride }) => firsts.iter().fold(stride, |bits, first| bits | first),
            None => lanes_of(lanes).fold(0, |bits, lane| bits | offsets.0[lane]),
        };
        (bits | bytes | add | self.second.unwrap_or(0)).trailing_zeros()
    }
}

/// A [`Reach`] without its offsets.
struct ParkedLoad {
    stamp: Stamp,
    strided: Option<StridedOffsets>,
    add: u32,
    second: Option<u32>,
    lanes: u64,
    bytes: u32,
}

/// The DS loads of one wave that are in no cells yet, the oldest first.
#[derive(Default)]
pub(super) struct ParkedLoads {
    loads: VecDeque<ParkedLoad>,
    /// The offsets of those that are not strided.
    offsets: VecDeque<Lanes>,
}

impl ParkedLoads {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.loads.len()
    }

    pub fn clear(&mut self) {
        self.loads.clear();
        self.offsets.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, stamp: Stamp, &Reach { footprint, strided, second }: &Reach) {
        let Footprint { offsets, add, lanes, bytes, .. } = footprint;
        self.loads.push_back(ParkedLoad { stamp, strided, add, second, lanes, bytes });
        if strided.is_none() {
            self.offsets.push_back(*offsets);
        }
    }

    pub fn has_any_after(&self, place: Place) -> bool {
        self.loads.back().is_some_and(|load| load.stamp.place > place)
    }

    pub fn drop_up_to(&mut self, place: Place) {
        let count = self.loads.partition_point(|load| load.stamp.place <= place);
        let rows = self.loads.drain(..count).filter(|load| load.strided.is_none()).count();
        self.offsets.drain(..rows);
    }

    /// Hands every load to `take`, and forgets it.
    pub fn drain(&mut self, mut take: impl FnMut(Stamp, &Reach)) {
        for ParkedLoad { stamp, strided, add, second, lanes, bytes } in self.loads.drain(..) {
            let offsets = strided.map(|strided| strided.offsets()).or_else(|| self.offsets.pop_front());
            let offsets = offsets.expect("a load that is not strided has a row");
            let footprint = Footprint { add, ..Footprint::new(&offsets, lanes, bytes) };
            take(stamp, &Reach { footprint, strided, second });
        }
    }
}
