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

use super::fault::LDS_RACE;
use super::kernel::INDEX_BITS;
use super::late::{Block, Pool};
use super::memory::{Spread, lanes_of};
use super::turn::Turn;
use super::{Detail, FaultKind, Use};
use crate::alu::Lanes;
use decoder::rules::counters::{Queue, Slot};

/// The queues of the operations that touch LDS.
pub(super) const LDS_QUEUES: [Queue; 5] =
    [Queue::Lds, Queue::FlatLds, Queue::Vector, Queue::AsyncLoad, Queue::AsyncStore];

/// More accesses than all those queues can hold.
const LONGEST_LOG: usize = 512;
const MOST_PARKED: usize = 2048;
/// No access is wider than this power of two.
const WIDEST_GRANULE: u32 = 4;
const WAVE_BITS: u32 = 5;
const ENDED: u64 = u64::MAX;

/// For each queue, how many operations a wave has issued, and how many of them its waits have shown complete.
#[derive(Default)]
pub(super) struct Progress {
    issued: [u64; Queue::COUNT],
    awaited: [u64; Queue::COUNT],
}

impl Progress {
    #[inline]
    pub fn enter(&mut self, queue: Queue) {
        self.issued[queue as usize] += 1;
    }

    /// Takes in a wait that leaves at most `count` operations on the queue's counter.
    #[inline]
    pub fn wait(&mut self, queue: Queue, count: u8) {
        if queue.is_ordered() || count == 0 {
            let (issued, awaited) = (self.issued[queue as usize], &mut self.awaited[queue as usize]);
            *awaited = issued.saturating_sub(count.into()).max(*awaited);
        }
    }
}

/// One access of one wave.
#[derive(Clone, Copy)]
struct Touch {
    /// Its addresses, in [`Shadow::rows`].
    row: u32,
    /// What is added to them: once, or for each address of a pair.
    offsets: [u32; 2],
    is_pair: bool,
    /// For a write, its values in [`Shadow::data`].
    data: u32,
    lanes: u64,
    bytes: u8,
    purpose: Use,
    queue: Queue,
    wave: u8,
    index: u32,
    /// Its place in its queue, from 1.
    number: u64,
    start: u64,
    end: u64,
}

/// The end of an access, its wave and its instruction, so that a later end is a greater stamp.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct Stamp(u64);

impl Stamp {
    fn of(touch: &Touch) -> Stamp {
        Stamp((touch.end << WAVE_BITS | u64::from(touch.wave)) << INDEX_BITS | u64::from(touch.index))
    }

    fn end(self) -> u64 {
        self.0 >> (WAVE_BITS + INDEX_BITS)
    }

    fn wave(self) -> u8 {
        (self.0 >> INDEX_BITS) as u8 & ((1 << WAVE_BITS) - 1)
    }

    fn index(self) -> u32 {
        self.0 as u32 & ((1 << INDEX_BITS) - 1)
    }
}

#[derive(Default)]
struct Log {
    /// The accesses whose spans may not have ended, the oldest first.
    touches: Vec<Touch>,
    /// The epoch after the last barrier that the wave has passed.
    start: u64,
    /// The epoch before the next barrier that it signals.
    end: u64,
}

struct Race {
    own: Touch,
    lane: usize,
    byte: u32,
    other: Stamp,
    other_purpose: Use,
}

/// The accesses of one workgroup to its LDS.
#[derive(Default)]
pub(super) struct Shadow {
    logs: Vec<Log>,
    /// Reads that have been checked, and are not in `cells` yet.
    parked: Vec<Touch>,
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
    races: Vec<Race>,
}

impl Shadow {
    /// Gets ready for another workgroup. Epochs go on counting, so that no cell needs clearing.
    pub fn restart(&mut self, waves: usize, lds_bytes: u32) {
        if self.logs.is_empty() {
            (self.shift, self.values) = (WIDEST_GRANULE, vec![0; lds_bytes as usize]);
        }
        let epoch = self.latest.iter().fold(0, |a, &b| b.max(a)) + 1;
        self.free_rows.extend(self.parked.drain(..).map(|touch| touch.row));
        self.logs.resize_with(waves, Log::default);
        self.logs.iter_mut().for_each(|log| (log.start, log.end) = (epoch, epoch));
    }

    pub fn pass_barrier(&mut self, wave: usize) {
        self.logs[wave].start += 1;
    }

    /// Logs an access that lies inside LDS. `second` is the other offset of a pair, and `data` what a write stores.
    #[inline(always)]
    pub fn log(&mut self, origin: Origin, access: Spread, second: Option<u32>, purpose: Use, data: &Block) {
        if self.logs.len() < 2 || access.lanes == 0 {
            return;
        }
        let row = self.free_rows.pop().unwrap_or_else(|| {
            self.rows.push(Lanes::ZERO);
            self.rows.len() as u32 - 1
        });
        self.rows[row as usize] = *access.offsets;
        let kept = if purpose == Use::Write { self.data.take() } else { 0 };
        if purpose == Use::Write {
            let words = (access.bytes.div_ceil(4) as usize) << usize::from(second.is_some());
            self.data.blocks[kept].iter_mut().zip(data).take(words).for_each(|(to, from)| *to = *from);
        }
        let (Origin { wave, index, queue, number }, log) = (origin, &mut self.logs[usize::from(origin.wave)]);
        log.touches.push(Touch {
            row,
            offsets: [access.add, second.unwrap_or(0)],
            is_pair: second.is_some(),
            data: kept as u32,
            lanes: access.lanes,
            bytes: access.bytes as u8,
            purpose,
            queue,
            wave,
            index,
            number,
            start: log.start,
            end: 0,
        });
    }

    /// Ends the spans of those accesses of a wave that `is_complete` picks.
    fn retire(&mut self, wave: usize, mut is_complete: impl FnMut(&Touch) -> bool) {
        let (end, mut kept) = (self.logs[wave].end, 0);
        // An access that stays in the log meanwhile keeps the reads that it could race with from being dropped.
        for place in 0..self.logs[wave].touches.len() {
            let touch = self.logs[wave].touches[place];
            if is_complete(&touch) {
                self.check(Touch { end, ..touch });
            } else {
                self.logs[wave].touches[kept] = touch;
                kept += 1;
            }
        }
        self.logs[wave].touches.truncate(kept);
    }

    #[inline]
    fn check(&mut self, touch: Touch) {
        if touch.purpose != Use::Read || self.parked.len() >= MOST_PARKED {
            self.unpark();
        }
        for other in [Use::Write, Use::Update, Use::Read] {
            if (other == Use::Write || other != touch.purpose) && self.latest[other as usize] >= touch.start {
                self.look_for_race(&touch, other);
            }
        }
        if touch.purpose == Use::Read { self.parked.push(touch) } else { self.record(&touch) }
    }

    /// Records the parked reads, but for those that ended before any write that is still to be checked began.
    fn unpark(&mut self) {
        if self.parked.is_empty() {
            return;
        }
        let earliest =
            |log: &Log| log.touches.iter().find(|it| it.purpose != Use::Read).map_or(log.start, |it| it.start);
        let horizon = self.logs.iter().map(earliest).min().unwrap_or(ENDED);
        let mut parked = std::mem::take(&mut self.parked);
        for touch in parked.drain(..) {
            if touch.end >= horizon { self.record(&touch) } else { self.free_rows.push(touch.row) }
        }
        self.parked = parked;
    }

    /// Makes the granules small enough that `touch` covers whole ones.
    fn refine(&mut self, touch: &Touch) {
        let row = &self.rows[touch.row as usize].0;
        let bits = lanes_of(touch.lanes).fold(u32::from(touch.bytes), |bits, lane| bits | row[lane]);
        let shift = (bits | touch.offsets[0] | touch.offsets[1]).trailing_zeros();
        if shift < self.shift {
            let parts = 1 << (self.shift - shift);
            for cells in &mut self.cells {
                *cells = cells.iter().flat_map(|&cell| std::iter::repeat_n(cell, parts)).collect();
            }
            self.shift = shift;
        }
    }

    fn look_for_race(&mut self, touch: &Touch, other_purpose: Use) {
        self.refine(touch);
        let (cells, shift) = (&self.cells[other_purpose as usize], self.shift);
        let are_writes = touch.purpose == Use::Write && other_purpose == Use::Write;
        for (first_word, spread) in touch.parts(&self.rows) {
            for lane in lanes_of(touch.lanes) {
                let span = spread.span(lane);
                for granule in span.start >> shift..span.end >> shift {
                    let [last, second] = cells[granule];
                    let other = if last.wave() == touch.wave { second } else { last };
                    if other.end() < touch.start {
                        continue;
                    }
                    let differs = |&byte: &usize| {
                        let (data, at) = (&self.data.blocks[touch.data as usize], byte - span.start);
                        self.values[byte] != data[first_word + at / 4].0[lane].to_le_bytes()[at % 4]
                    };
                    let mut bytes = granule << shift..(granule + 1) << shift;
                    if let Some(byte) = bytes.find(|byte| !are_writes || differs(byte)) {
                        return self.races.push(Race { own: *touch, lane, byte: byte as u32, other, other_purpose });
                    }
                }
            }
        }
    }

    fn record(&mut self, touch: &Touch) {
        self.refine(touch);
        let (cells, stamp, shift) = (&mut self.cells[touch.purpose as usize], Stamp::of(touch), self.shift);
        if cells.is_empty() {
            cells.resize(self.values.len().next_multiple_of(1 << WIDEST_GRANULE) >> shift, Default::default());
        }
        for (first_word, spread) in touch.parts(&self.rows) {
            for span in lanes_of(touch.lanes).map(|lane| spread.span(lane)) {
                for [last, second] in &mut cells[span.start >> shift..span.end >> shift] {
                    if last.wave() == touch.wave {
                        *last = stamp;
                    } else if stamp.end() >= last.end() {
                        *second = std::mem::replace(last, stamp);
                    } else if stamp.end() >= second.end() {
                        *second = stamp;
                    }
                }
            }
            if touch.purpose == Use::Write {
                spread.store(&mut self.values, &self.data.blocks[touch.data as usize][first_word..]);
            }
        }
        if touch.purpose == Use::Write {
            self.data.give_back(touch.data as usize);
        }
        self.latest[touch.purpose as usize] = self.latest[touch.purpose as usize].max(touch.end);
        self.free_rows.push(touch.row);
    }
}

impl Touch {
    /// For each of its one or two addresses, the row where the data starts, and the bytes that it covers.
    #[inline(always)]
    fn parts<'a>(&self, rows: &'a [Lanes]) -> impl Iterator<Item = (usize, Spread<'a>)> + use<'a> {
        let spread = Spread::new(&rows[self.row as usize], self.lanes, self.bytes.into());
        let offsets = self.offsets.into_iter().take(1 + usize::from(self.is_pair)).enumerate();
        offsets.map(move |(part, add)| (part * spread.bytes as usize / 4, Spread { add, ..spread }))
    }
}

impl Turn<'_, '_> {
    /// Who makes the access at hand, and by which of its slots a wait shows that it is complete.
    #[inline]
    pub fn origin(&mut self, slot: Slot) -> Origin {
        if self.group.shadow.logs[usize::from(self.wave.id.wave)].touches.len() >= LONGEST_LOG {
            self.retire_lds_accesses(false);
        }
        let number = self.wave.progress.issued[slot.queue as usize];
        Origin { wave: self.wave.id.wave, index: self.index, queue: slot.queue, number }
    }

    /// At a barrier signal, or at the end of the wave, which waits for everything.
    pub fn publish_lds_accesses(&mut self, has_ended: bool) {
        self.retire_lds_accesses(has_ended);
        let log = &mut self.group.shadow.logs[usize::from(self.wave.id.wave)];
        log.end += 1;
        if has_ended {
            log.start = ENDED;
        }
    }

    /// When the run stops early. An access in flight lasts at least until now.
    pub fn check_unfinished_lds_accesses(&mut self) {
        if usize::from(self.wave.id.wave) < self.group.shadow.logs.len() {
            self.retire_lds_accesses(true);
        }
    }

    fn retire_lds_accesses(&mut self, all: bool) {
        let (progress, counters) = (&mut self.wave.progress, self.launch.facts.program().counters);
        for queue in LDS_QUEUES {
            // A full counter stalls issue.
            let capacity = counters.capacity(Slot::of(&self.launch.kernel.graph.target, queue).counter);
            let (issued, awaited) = (progress.issued[queue as usize], &mut progress.awaited[queue as usize]);
            let room = if queue.is_ordered() { u64::from(capacity) } else { LONGEST_LOG as u64 / 2 };
            *awaited = issued.saturating_sub(room).max(*awaited);
        }
        let is_complete = |touch: &Touch| all || touch.number <= progress.awaited[touch.queue as usize];
        self.group.shadow.retire(self.wave.id.wave.into(), is_complete);
        let at_hand = self.index;
        for Race { own, lane, byte, other, other_purpose } in std::mem::take(&mut self.group.shadow.races) {
            self.index = own.index;
            let detail = Detail::Race { byte, own: own.purpose, other: other_purpose, other_wave: other.wave() };
            self.report(FaultKind::Race, &LDS_RACE, Some(other.index()), Some(lane), detail);
        }
        self.index = at_hand;
    }
}

/// See [`Turn::origin`].
#[derive(Clone, Copy)]
pub(super) struct Origin {
    wave: u8,
    index: u32,
    queue: Queue,
    number: u64,
}
