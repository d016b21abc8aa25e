//! Finds races in LDS, whatever the timing of the run.
//!
//! An access lasts from the barrier that its wave last passed before it, to the barrier that its wave first
//! signals after a wait has shown it complete. Two accesses of different waves are ordered only if those spans
//! are apart. Spans are counted in epochs, which the barriers divide.
//!
//! An access is checked once its span has ended, against those that ended before it. For each kind of access
//! and each granule of LDS, the shadow keeps the two that end last and belong to different waves: whatever races
//! with another races with one of those. Reads enter the shadow only if a write comes that they could race with.
//!
//! Writes of the same value don't race: Triton has every wave that holds a copy of an element store it.

use crate::alu::Lanes;
use crate::checks::fault::Detail;
use crate::execute::kernel::INDEX_BITS;
use crate::execute::memory::{Footprint, LdsAccess, StridedOffsets, Use, lanes_of};
use crate::execute::writeback::{Block, Pool};
use analysis::flow::InstIndex;
use hardware::counters::Queue;
use std::ops::Range;

const MOST_PARKED: usize = 2048;
/// No access is wider than this power of two.
const WIDEST_GRANULE: u32 = 4;
const WAVE_BITS: u32 = 5;
const ENDED: u64 = u64::MAX;

/// Who makes an access.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub wave: u8,
    pub index: InstIndex,
    /// The queue by which a wait shows that it is complete, and its place there, from 1.
    pub queue: Queue,
    pub number: u64,
}

#[derive(Clone, Copy)]
enum Addresses {
    Strided(StridedOffsets),
    /// An offset for each lane, in this row of [`Shadow::rows`].
    Row(u32),
}

/// One access of one wave.
#[derive(Clone, Copy)]
struct LoggedAccess {
    origin: Origin,
    addresses: Addresses,
    /// What is added to them: once, or for each address of a pair.
    offsets: [u32; 2],
    is_pair: bool,
    lanes: u64,
    bytes: u8,
    purpose: Use,
    /// For a write, its values in [`Shadow::data`].
    data: u32,
    start: u64,
    end: u64,
}

impl LoggedAccess {
    #[inline(always)]
    fn offsets(&self) -> &[u32] {
        &self.offsets[..1 + usize::from(self.is_pair)]
    }

    fn addresses(&self, rows: &[Lanes]) -> Lanes {
        match self.addresses {
            Addresses::Strided(strided) => strided.offsets(),
            Addresses::Row(row) => rows[row as usize],
        }
    }

    /// For each of its one or two addresses, the row where the data starts, and the bytes that it covers.
    fn parts<'a>(&'a self, addresses: &'a Lanes) -> impl Iterator<Item = (usize, Footprint<'a>)> {
        let footprint = Footprint::new(addresses, self.lanes, self.bytes.into());
        let part = move |(part, &add)| (part * usize::from(self.bytes) / 4, Footprint { add, ..footprint });
        self.offsets().iter().enumerate().map(part)
    }

    /// Visits all the granules that it covers, in as few ranges as are quick to find.
    #[inline(always)]
    fn granules(&self, rows: &[Lanes], shift: u32, mut visit: impl FnMut(Range<usize>)) {
        let mut visit = |bytes: Range<usize>| visit(bytes.start >> shift..bytes.end >> shift);
        for &add in self.offsets() {
            if let Addresses::Strided(strided) = self.addresses
                && let Some(runs) = strided.runs(add, self.bytes.into())
            {
                runs.into_iter().for_each(&mut visit);
            } else {
                let addresses = self.addresses(rows);
                let footprint = Footprint { add, ..Footprint::new(&addresses, self.lanes, self.bytes.into()) };
                lanes_of(self.lanes).for_each(|lane| visit(footprint.span(lane)));
            }
        }
    }
}

/// The end of an access, its wave and its instruction, so that a later end is a greater stamp.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct Stamp(u64);

impl Stamp {
    fn of(access: &LoggedAccess) -> Stamp {
        let index = u32::from(access.origin.index);
        Stamp((access.end << WAVE_BITS | u64::from(access.origin.wave)) << INDEX_BITS | u64::from(index))
    }

    fn end(self) -> u64 {
        self.0 >> (WAVE_BITS + INDEX_BITS)
    }

    fn wave(self) -> u8 {
        (self.0 >> INDEX_BITS) as u8 & ((1 << WAVE_BITS) - 1)
    }

    fn index(self) -> InstIndex {
        InstIndex::from(self.0 as u32 & ((1 << INDEX_BITS) - 1))
    }
}

#[derive(Default)]
struct Log {
    /// The accesses whose spans may not have ended, the oldest first.
    accesses: Vec<LoggedAccess>,
    /// The epoch after the last barrier that the wave has passed.
    start: u64,
    /// The epoch before the next barrier that it signals.
    end: u64,
}

pub(super) struct Race {
    /// The two instructions.
    pub index: InstIndex,
    pub other_index: InstIndex,
    pub lane: usize,
    pub detail: Detail,
}

/// The accesses of one workgroup to its LDS.
#[derive(Default)]
pub(super) struct Shadow {
    logs: Vec<Log>,
    /// Reads that have been checked, and are not in `cells` yet.
    parked: Vec<LoggedAccess>,
    rows: Vec<Lanes>,
    free_rows: Vec<u32>,
    data: Pool,
    /// What the writes in `cells` wrote.
    values: Vec<u8>,
    /// By [`Use`] and granule; empty until it is needed.
    cells: [Vec<[Stamp; 2]>; 3],
    /// By [`Use`], the latest end in `cells`.
    latest: [u64; 3],
    /// A granule has 2 to this power bytes. It shrinks when a finer access comes.
    shift: u32,
    pub races: Vec<Race>,
}

impl Shadow {
    /// Gets ready for another workgroup. Epochs go on counting, so that no cell needs clearing.
    pub fn restart(&mut self, waves: usize, lds_bytes: u32) {
        if self.logs.is_empty() {
            (self.shift, self.values) = (WIDEST_GRANULE, vec![0; lds_bytes as usize]);
        }
        let epoch = self.latest.iter().fold(0, |a, &b| b.max(a)) + 1;
        while let Some(access) = self.parked.pop() {
            self.forget(&access);
        }
        self.logs.resize_with(waves, Log::default);
        self.logs.iter_mut().for_each(|log| (log.start, log.end) = (epoch, epoch));
    }

    pub fn pass_barrier(&mut self, wave: usize) {
        self.logs[wave].start += 1;
    }

    /// The wave signals a barrier, or ends.
    pub fn signal(&mut self, wave: u8, has_ended: bool) {
        let log = &mut self.logs[usize::from(wave)];
        log.end += 1;
        if has_ended {
            log.start = ENDED;
        }
    }

    /// Logs an access, of which `data` is what a write stores. It tells how many of the wave's are not checked yet.
    #[inline(always)]
    pub fn log(&mut self, origin: Origin, access: &LdsAccess, data: &Block) -> usize {
        let LdsAccess { footprint: Footprint { offsets, add, lanes, bytes, .. }, strided, second, purpose, .. } =
            *access;
        if self.logs.len() < 2 || lanes == 0 {
            return 0;
        }
        let strided = if strided.is_some() { strided } else { StridedOffsets::of(offsets, lanes) };
        let addresses = match strided {
            Some(strided) => Addresses::Strided(strided),
            None => {
                let row = self.free_rows.pop().unwrap_or_else(|| {
                    self.rows.push(Lanes::ZERO);
                    self.rows.len() as u32 - 1
                });
                self.rows[row as usize] = *offsets;
                Addresses::Row(row)
            }
        };
        let (offsets, is_pair, mut kept) = ([add, second.unwrap_or(0)], second.is_some(), 0);
        if purpose == Use::Write {
            kept = self.data.take();
            let words = bytes.div_ceil(4) as usize * (1 + usize::from(is_pair));
            self.data.blocks[kept].iter_mut().zip(data).take(words).for_each(|(to, from)| *to = *from);
        }
        let (log, bytes, data) = (&mut self.logs[usize::from(origin.wave)], bytes as u8, kept as u32);
        log.accesses.push(LoggedAccess {
            origin,
            addresses,
            offsets,
            is_pair,
            lanes,
            bytes,
            purpose,
            data,
            start: log.start,
            end: 0,
        });
        log.accesses.len()
    }

    /// Ends the spans of those accesses of a wave that `is_complete` picks, and checks them.
    pub fn retire(&mut self, wave: usize, is_complete: impl Fn(&Origin) -> bool) {
        let (log, mut kept) = (&mut self.logs[wave], 0);
        let (end, last_change) = (log.end, self.latest[Use::Write as usize].max(self.latest[Use::Update as usize]));
        let is_safe = |it: &LoggedAccess| it.purpose == Use::Read && it.start > last_change && is_complete(&it.origin);
        if self.parked.len() < MOST_PARKED && log.accesses.iter().all(is_safe) {
            log.accesses.iter_mut().for_each(|access| access.end = end);
            return self.parked.append(&mut log.accesses);
        }
        // An access that stays in the log meanwhile keeps the reads that it could race with from being dropped.
        for place in 0..log.accesses.len() {
            let access = self.logs[wave].accesses[place];
            if is_complete(&access.origin) {
                self.check(&LoggedAccess { end, ..access });
            } else {
                self.logs[wave].accesses[kept] = access;
                kept += 1;
            }
        }
        self.logs[wave].accesses.truncate(kept);
    }

    fn check(&mut self, access: &LoggedAccess) {
        if access.purpose != Use::Read || self.parked.len() >= MOST_PARKED {
            self.unpark();
        }
        for other in [Use::Write, Use::Update, Use::Read] {
            if (other == Use::Write || other != access.purpose) && self.latest[other as usize] >= access.start {
                self.refine(access);
                let (cells, mut meets) = (&self.cells[other as usize], false);
                access.granules(&self.rows, self.shift, |granules| {
                    meets = cells[granules].iter().fold(meets, |meets, cell| meets | rival(cell, access).is_some());
                });
                if meets {
                    self.races.extend(self.find_race(access, other));
                }
            }
        }
        if access.purpose == Use::Read { self.parked.push(*access) } else { self.record(access) }
    }

    /// Records the parked reads, but for those that ended before any write that is still to be checked began.
    fn unpark(&mut self) {
        if self.parked.is_empty() {
            return;
        }
        let earliest =
            |log: &Log| log.accesses.iter().find(|it| it.purpose != Use::Read).map_or(log.start, |it| it.start);
        let horizon = self.logs.iter().map(earliest).min().unwrap_or(ENDED);
        let mut parked = std::mem::take(&mut self.parked);
        for access in &parked {
            if access.end >= horizon { self.record(access) } else { self.forget(access) }
        }
        parked.clear();
        self.parked = parked;
    }

    #[inline]
    fn forget(&mut self, access: &LoggedAccess) {
        if let Addresses::Row(row) = access.addresses {
            self.free_rows.push(row);
        }
    }

    /// Makes the granules small enough that `access` covers whole ones.
    fn refine(&mut self, access: &LoggedAccess) {
        let bits = match access.addresses {
            Addresses::Strided(StridedOffsets { firsts, stride }) => {
                firsts.iter().fold(stride, |bits, first| bits | first)
            }
            Addresses::Row(row) => lanes_of(access.lanes).fold(0, |bits, lane| bits | self.rows[row as usize].0[lane]),
        };
        let shift = (bits | u32::from(access.bytes) | access.offsets[0] | access.offsets[1]).trailing_zeros();
        if shift < self.shift {
            let parts = 1 << (self.shift - shift);
            for cells in &mut self.cells {
                *cells = cells.iter().flat_map(|&cell| std::iter::repeat_n(cell, parts)).collect();
            }
            self.shift = shift;
        }
    }

    fn find_race(&self, access: &LoggedAccess, other: Use) -> Option<Race> {
        let (cells, addresses, own) = (&self.cells[other as usize], access.addresses(&self.rows), access.purpose);
        for (first_word, footprint) in access.parts(&addresses) {
            for lane in lanes_of(access.lanes) {
                for (at, byte) in footprint.span(lane).enumerate() {
                    let written =
                        || self.data.blocks[access.data as usize][first_word + at / 4].0[lane].to_le_bytes()[at % 4];
                    if !(own == Use::Write && other == Use::Write && written() == self.values[byte])
                        && let Some(rival) = rival(&cells[byte >> self.shift], access)
                    {
                        let detail = Detail::Race { byte: byte as u32, own, other, other_wave: rival.wave() };
                        return Some(Race { index: access.origin.index, other_index: rival.index(), lane, detail });
                    }
                }
            }
        }
        None
    }

    fn record(&mut self, access: &LoggedAccess) {
        self.refine(access);
        let (cells, stamp) = (&mut self.cells[access.purpose as usize], Stamp::of(access));
        if cells.is_empty() {
            cells.resize(self.values.len().next_multiple_of(1 << WIDEST_GRANULE) >> self.shift, Default::default());
        }
        access.granules(&self.rows, self.shift, |granules| {
            for [last, second] in &mut cells[granules] {
                if last.wave() == stamp.wave() {
                    *last = stamp;
                } else if stamp.end() >= last.end() {
                    *second = std::mem::replace(last, stamp);
                } else if stamp.end() >= second.end() {
                    *second = stamp;
                }
            }
        });
        if access.purpose == Use::Write {
            for (first_word, footprint) in access.parts(&access.addresses(&self.rows)) {
                footprint.store(&mut self.values, &self.data.blocks[access.data as usize][first_word..]);
            }
            self.data.give_back(access.data as usize);
        }
        self.latest[access.purpose as usize] = self.latest[access.purpose as usize].max(access.end);
        self.forget(access);
    }
}

/// The access in a cell that is another wave's and not ordered before `access`.
#[inline(always)]
fn rival(&[last, second]: &[Stamp; 2], access: &LoggedAccess) -> Option<Stamp> {
    Some(if last.wave() == access.origin.wave { second } else { last }).filter(|other| other.end() >= access.start)
}
