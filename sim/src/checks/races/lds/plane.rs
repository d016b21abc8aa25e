//! The accesses to LDS of one class that complete in one queue.
//!
//! Nearly every access is complete for all waves before any other comes to its bytes. So an access is only *parked* in a
//! queue of its wave. A bit for each 64th of LDS mostly shows that a new access meets none of them, or else a bitmap of the
//! words that they cover does. Only if it does meet one, or if they get too many, do they go into the [`Cells`], which
//! tell about single bytes.

use super::super::order::Place;
use super::Class;
use super::cells::{Cells, Stamp};
use super::patterns::{CHUNK_BYTES, Chunk, Reach};
use crate::barrier::WaveInGroup;
use hardware::counters::Queue;
use std::collections::VecDeque;

/// Each time that a wave has parked this many more accesses, those that can race no more are dropped.
const PARKED_BETWEEN_DROPS: usize = 64;
const MOST_PARKED: usize = 512;

pub(super) struct Parked {
    pub stamp: Stamp,
    pub reach: Reach,
    /// How many barriers its wave had signalled.
    pub barriers: u32,
}

/// The parked accesses of one wave.
#[derive(Default)]
struct WaveQueue {
    /// The oldest comes first.
    parked: VecDeque<Parked>,
    /// How many at the start of those the cells have too.
    in_cells: usize,
    /// The wave's bitmap has those before number `mapped` whose places are after `map_start`, and maybe others.
    mapped: usize,
    map_start: Place,
}

/// Wherever `completed` or `settled` is asked for, it has the place in this plane's queue for each wave.
pub(super) struct Plane {
    pub class: Class,
    pub queue: Queue,
    lds_bytes: usize,
    /// For each wave, the [blocks](Reach::blocks) in which another may have an access that is not complete for it.
    open_blocks: Vec<u64>,
    /// For each wave, blocks that all the others have among theirs.
    told_blocks: Vec<u64>,
    /// One of each for each wave.
    latest: Vec<Place>,
    waves: Vec<WaveQueue>,
    /// For each chunk of LDS, the bitmap of each wave. It is empty until it is needed.
    maps: Vec<Chunk>,
    cells: Option<Cells>,
}

impl Plane {
    pub fn new(class: Class, queue: Queue, lds_bytes: usize, waves: usize) -> Plane {
        Plane {
            class,
            queue,
            lds_bytes,
            open_blocks: vec![0; waves],
            told_blocks: vec![0; waves],
            latest: vec![Place::NONE; waves],
            waves: (0..waves).map(|_| WaveQueue::default()).collect(),
            maps: Vec::new(),
            cells: None,
        }
    }

    /// Gets ready for another workgroup.
    pub fn restart(&mut self, waves: usize) {
        self.latest.clear();
        self.latest.resize(waves, Place::NONE);
        self.waves.resize_with(waves, WaveQueue::default);
        for wave in &mut self.waves {
            wave.parked.clear();
            (wave.in_cells, wave.mapped, wave.map_start) = (0, 0, Place::NONE);
        }
        (self.open_blocks, self.told_blocks) = (vec![0; waves], vec![0; waves]);
        self.maps.clear();
        self.cells.iter_mut().for_each(|cells| cells.restart(waves));
    }

    /// Keeps an access, and tells whether it is time to [`Plane::trim`] those of its wave.
    #[inline(always)]
    pub fn park(&mut self, access: Parked) -> bool {
        let (wave, place) = (access.stamp.wave, access.stamp.place);
        self.latest[wave] = place;
        if access.reach.blocks & !self.told_blocks[wave] != 0 {
            self.tell_others(wave, access.reach.blocks);
        }
        let parked = &mut self.waves[wave].parked;
        parked.push_back(access);
        parked.len().is_multiple_of(PARKED_BETWEEN_DROPS)
    }

    #[inline(never)]
    fn tell_others(&mut self, wave: WaveInGroup, blocks: u64) {
        let own = self.open_blocks[wave];
        self.open_blocks.iter_mut().for_each(|open| *open |= blocks);
        self.open_blocks[wave] = own;
        self.told_blocks[wave] |= blocks;
    }

    /// Drops what no other wave can meet of a wave's accesses, but for those after the place `keep_after`.
    #[inline(never)]
    pub fn trim(&mut self, wave: WaveInGroup, settled: &[Place], keep_after: Place) {
        if self.waves[wave].parked.len() >= MOST_PARKED {
            self.move_to_cells(wave, settled);
        }
        let queue = &mut self.waves[wave];
        let up_to = |place: Place| queue.parked.partition_point(|access| access.stamp.place <= place);
        let count = up_to(settled[wave]).max(queue.in_cells).min(up_to(keep_after));
        queue.parked.drain(..count);
        (queue.in_cells, queue.mapped) = (queue.in_cells.saturating_sub(count), queue.mapped.saturating_sub(count));
    }

    /// The accesses of a wave after `place`, as far as [`Plane::trim`] has kept them, the latest first.
    #[inline(always)]
    pub fn parked_after(&self, wave: WaveInGroup, place: Place) -> impl Iterator<Item = &Parked> {
        self.waves[wave].parked.iter().rev().take_while(move |access| access.stamp.place > place)
    }

    /// Whether no other wave has an access in `blocks` that is not complete for `wave`.
    #[inline(always)]
    pub fn is_clear_for(&self, wave: WaveInGroup, blocks: u64) -> bool {
        self.open_blocks[wave] & blocks == 0
    }

    /// Takes in that more has become complete for `wave`.
    pub fn narrow_open_blocks(&mut self, wave: WaveInGroup, completed: &[Place]) {
        // The cells don't say where their accesses are.
        if self.cells.as_ref().is_some_and(|cells| cells.has_open(completed)) {
            return;
        }
        let others = WaveInGroup::in_set(self.open_waves(completed));
        let open = others.flat_map(|other| self.parked_after(other, completed[other]));
        let blocks = open.fold(0, |blocks, access| blocks | access.reach.blocks);
        self.open_blocks[wave] = blocks;
        self.told_blocks.iter_mut().for_each(|told| *told &= blocks);
    }

    /// A bit for each wave that has an access which is not complete.
    #[inline(always)]
    pub fn open_waves(&self, completed: &[Place]) -> u32 {
        let are_open = self.latest.iter().zip(completed).map(|(latest, completed)| latest > completed);
        are_open.enumerate().fold(0, |waves, (wave, is_open)| waves | u32::from(is_open) << wave)
    }

    /// Whether `reach` may meet a parked access of the `open` waves that is not complete.
    #[inline(always)]
    pub fn may_meet_parked(&mut self, reach: &Reach, open: u32, completed: &[Place]) -> bool {
        if self.maps.is_empty() {
            self.maps.resize((self.lds_bytes / CHUNK_BYTES + 2) * self.waves.len(), Chunk::default());
        }
        // A bitmap goes on growing for as long as its older accesses are in nobody's way.
        for must_be_exact in [false, true] {
            for wave in WaveInGroup::in_set(open) {
                let start = self.waves[wave].map_start;
                if completed[wave] < start || must_be_exact {
                    self.clear_map(wave, completed[wave]);
                }
                self.extend_map(wave);
            }
            let (mut shared, count) = (Chunk::default(), self.waves.len());
            reach.for_each_chunk(
                #[inline(always)]
                |number, chunk| {
                    for wave in WaveInGroup::in_set(open) {
                        let map = &self.maps[number * count..][wave];
                        (0..chunk.len()).for_each(|at| shared[at] |= chunk[at] & map[at]);
                    }
                },
            );
            if shared.iter().fold(0, |all, mask| all | mask) == 0 {
                return false;
            }
        }
        true
    }

    /// Starts the bitmap of a wave anew, for its accesses after `start`.
    fn clear_map(&mut self, wave: WaveInGroup, start: Place) {
        let count = self.waves.len();
        self.maps.iter_mut().skip(wave.0.into()).step_by(count).for_each(|chunk| *chunk = Chunk::default());
        let queue = &mut self.waves[wave];
        queue.mapped = queue.parked.partition_point(|access| access.stamp.place <= start).max(queue.in_cells);
        queue.map_start = start;
    }

    #[inline(always)]
    fn extend_map(&mut self, wave: WaveInGroup) {
        let count = self.waves.len();
        let queue = &mut self.waves[wave];
        while let Some(Parked { reach, .. }) = queue.parked.get(queue.mapped) {
            queue.mapped += 1;
            reach.for_each_chunk(
                #[inline(always)]
                |number, chunk| {
                    let map = &mut self.maps[number * count..][wave];
                    (0..chunk.len()).for_each(|at| map[at] |= chunk[at]);
                },
            );
        }
    }

    /// Puts the parked accesses of a wave into the cells, unless they are `settled`.
    #[inline(never)]
    pub fn move_to_cells(&mut self, wave: WaveInGroup, settled: &[Place]) {
        let cells = self.cells.get_or_insert_with(|| Cells::new(self.lds_bytes, self.waves.len()));
        let queue = &mut self.waves[wave];
        let open = queue.parked.range(queue.in_cells..).filter(|access| access.stamp.place > settled[wave]);
        open.for_each(|access| cells.record(access.stamp, &access.reach, settled));
        (queue.in_cells, queue.mapped) = (queue.parked.len(), queue.parked.len());
    }

    /// The cells, if one of their accesses that is not complete meets `reach`.
    #[inline(always)]
    pub fn cells_that_meet(&self, reach: &Reach, completed: &[Place]) -> Option<&Cells> {
        self.cells.as_ref().filter(|cells| cells.has_open(completed) && cells.has_open_in(reach, completed))
    }
}
