//! What one workgroup does to memory while it executes apart from the others.
//!
//! It finds memory as the launch did, and its writes go to a draft, which a [`Ledger`](super::Ledger) takes in later. An
//! atomic waits there too, unless it returns a value.
//!
//! Most regions are only loaded from, or only written. So loads are noted byte by byte only in *watched* regions, and a
//! region that turns out to be both must be watched in another attempt. So must one in which a workgroup stores to a byte
//! twice. No access to any other region can race, and the race check passes them by.

use super::lanes::MemoryOperation;
use super::{BufferAccess, Footprint, LINE_BYTES, Piece, Regions};
use crate::alu::{Lanes, Simd};
use crate::execute::writeback::Block;
use hashbrown::HashMap;

/// Why the workgroups of a launch can't go on apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The region with this number is both loaded from and written, or has a byte stored twice, and is not watched.
    Unwatched(usize),
    /// They may depend on each other, or one of them does what a draft can't hold.
    NeedsOneChip,
}

/// How a region has been used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    Unused,
    Loaded,
    Written,
    Watched,
}

impl Usage {
    /// That of each of so many regions at the start of a launch.
    pub fn at_start(regions: usize, watched: &Regions) -> Vec<Usage> {
        (0..regions).map(|region| if watched.contains(&region) { Usage::Watched } else { Usage::Unused }).collect()
    }

    /// Takes in a load from `region`, or a write to it.
    pub fn add(&mut self, new: Usage, region: usize) -> Result<(), Obstacle> {
        match *self {
            Usage::Unused => *self = new,
            old if old == new || old == Usage::Watched => {}
            _ => return Err(Obstacle::Unwatched(region)),
        }
        Ok(())
    }
}

/// The bytes of a line that have had each kind of access, a bit for each.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    pub loaded: u64,
    pub stored: u64,
    pub updated: u64,
}

pub(super) struct Line {
    pub region: usize,
    /// Its number in the region.
    pub number: usize,
    pub marks: Marks,
    /// What the workgroup finds there, but for its atomics.
    pub data: [u8; LINE_BYTES],
}

/// An atomic that has yet to take effect.
pub(super) struct Update {
    pub region: usize,
    pub operation: MemoryOperation,
    pub offsets: Lanes,
    pub add: u32,
    pub lanes: u64,
    pub bytes: u32,
    pub operands: Block,
}

#[derive(Default)]
pub struct Draft {
    /// How it has used the regions that no earlier draft of its drafter has.
    pub(super) usage: Vec<(usize, Usage)>,
    pub(super) lines: Vec<Line>,
    /// The oldest comes first.
    pub(super) updates: Vec<Update>,
}

impl Draft {
    /// The drafts of one drafter may together take this many bytes of host memory.
    pub const MOST_HOST_BYTES: usize = 64 << 20;

    fn host_bytes(&self) -> usize {
        size_of_val(&self.lines[..]) + size_of_val(&self.updates[..])
    }
}

/// The data of an access, lane after lane.
struct Packed([u8; size_of::<Block>()]);

impl Packed {
    /// Where the lanes of `footprint` have their bytes in it.
    #[inline(always)]
    fn offsets(footprint: Footprint) -> Lanes {
        Lanes(std::array::from_fn(|lane| lane as u32 * footprint.bytes))
    }
}

/// Copies the usual sizes with no call.
#[inline(always)]
fn copy_piece(to: &mut [u8], from: &[u8]) {
    match to.len() {
        4 => to[..4].copy_from_slice(&from[..4]),
        16 => to[..16].copy_from_slice(&from[..16]),
        _ => to.copy_from_slice(from),
    }
}

/// Writes one draft after another.
pub(super) struct Drafter {
    draft: Draft,
    /// By region and number, the place of each line in the draft.
    places: HashMap<(u32, u32), u32>,
    /// One for each region.
    usage: Vec<Usage>,
    /// The host memory of the drafts that it has given away.
    taken_bytes: usize,
    pub obstacle: Option<Obstacle>,
}

impl Drafter {
    pub fn new(regions: usize, watched: &Regions) -> Drafter {
        let usage = Usage::at_start(regions, watched);
        Drafter { draft: Draft::default(), places: HashMap::new(), usage, taken_bytes: 0, obstacle: None }
    }

    pub fn take(&mut self) -> Draft {
        self.places.clear();
        self.taken_bytes += self.draft.host_bytes();
        std::mem::take(&mut self.draft)
    }

    #[cold]
    fn give_up(&mut self, obstacle: Obstacle) {
        self.obstacle.get_or_insert(obstacle);
    }

    /// Notes how a region is used, and tells whether it is watched.
    #[inline(always)]
    fn uses(&mut self, region: usize, usage: Usage) -> bool {
        let known = &mut self.usage[region];
        if *known == usage || *known == Usage::Watched {
            return *known == Usage::Watched;
        }
        match known.add(usage, region) {
            Ok(()) => self.draft.usage.push((region, usage)),
            Err(obstacle) => self.give_up(obstacle),
        }
        false
    }

    #[inline(always)]
    fn find(&self, region: usize, number: usize) -> Option<&Line> {
        self.places.get(&(region as u32, number as u32)).map(|&place| &self.draft.lines[place as usize])
    }

    /// The line with this number of a region whose bytes were `original`.
    #[inline(always)]
    fn line(&mut self, original: &[u8], region: usize, number: usize) -> &mut Line {
        let lines = &mut self.draft.lines;
        let place = *self.places.entry((region as u32, number as u32)).or_insert(lines.len() as u32) as usize;
        if place == lines.len() {
            let rest = &original[number * LINE_BYTES..];
            let last_line = || std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
            let data = rest.first_chunk().copied().unwrap_or_else(last_line);
            lines.push(Line { region, number, marks: Marks::default(), data });
        }
        &mut lines[place]
    }

    fn limit_size(&mut self) {
        if self.taken_bytes + self.draft.host_bytes() > Draft::MOST_HOST_BYTES {
            self.give_up(Obstacle::NeedsOneChip);
        }
    }

    /// If the draft has stored any of the bytes of an access, it fills `rows` and tells so.
    #[inline(always)]
    pub fn peek(&self, original: &[u8], access: BufferAccess, rows: &mut [Lanes]) -> bool {
        let BufferAccess { region, footprint } = access;
        let mut is_stored = false;
        footprint.for_each_piece(|piece| {
            is_stored |= self.find(region, piece.line).is_some_and(|line| line.marks.stored & piece.mask() != 0);
        });
        if is_stored {
            self.gather(original, access, rows);
        }
        is_stored
    }

    /// The same for a load, which is noted.
    #[inline(always)]
    pub fn load(&mut self, original: &[u8], access: BufferAccess, rows: &mut [Lanes]) -> bool {
        self.uses(access.region, Usage::Loaded) && self.load_watched(original, access, rows)
    }

    #[inline(never)]
    fn load_watched(&mut self, original: &[u8], access: BufferAccess, rows: &mut [Lanes]) -> bool {
        let BufferAccess { region, footprint } = access;
        if footprint.is_swizzled() {
            self.give_up(Obstacle::NeedsOneChip);
            return false;
        }
        let mut is_stored = false;
        footprint.for_each_piece(|piece| {
            let marks = &mut self.line(original, region, piece.line).marks;
            marks.loaded |= piece.mask();
            is_stored |= marks.stored & piece.mask() != 0;
        });
        if is_stored {
            self.gather(original, access, rows);
        }
        self.limit_size();
        is_stored
    }

    #[inline(never)]
    fn gather(&self, original: &[u8], BufferAccess { region, footprint }: BufferAccess, rows: &mut [Lanes]) {
        let mut packed = Packed([0; _]);
        footprint.for_each_piece(|piece| {
            let line = self.find(region, piece.line).map_or(&original[piece.line * LINE_BYTES..], |line| &line.data);
            packed.0[piece.in_access()].copy_from_slice(&line[piece.in_line()]);
        });
        Footprint::new(&Packed::offsets(footprint), footprint.lanes, footprint.bytes).load(&packed.0, rows);
    }

    /// Notes a load from `offset` on, and brings the original bytes in `to` up to date.
    #[inline]
    pub fn load_bytes(&mut self, original: &[u8], region: usize, offset: usize, to: &mut [u8]) {
        if self.uses(region, Usage::Loaded) {
            Piece::cut(offset..offset + to.len(), 0, |piece| {
                let line = self.line(original, region, piece.line);
                line.marks.loaded |= piece.mask();
                to[piece.in_access()].copy_from_slice(&line.data[piece.in_line()]);
            });
            self.limit_size();
        }
    }

    #[inline(never)]
    pub fn write(
        &mut self,
        original: &[u8],
        access: BufferAccess,
        operation: MemoryOperation,
        returns: bool,
        rows: &[Lanes],
    ) {
        let BufferAccess { region, footprint } = access;
        let is_watched = self.uses(region, Usage::Written);
        if returns || footprint.is_swizzled() {
            return self.give_up(Obstacle::NeedsOneChip);
        }
        if operation == MemoryOperation::Store {
            let stores_again = Simd::best().run(
                #[inline(always)]
                || self.store(original, access, rows),
            );
            if stores_again && !is_watched {
                self.give_up(Obstacle::Unwatched(region));
            }
        } else {
            self.postpone(original, access, operation, rows);
        }
        self.limit_size();
    }

    /// Tells whether any of the bytes has been stored before.
    #[inline(always)]
    fn store(&mut self, original: &[u8], BufferAccess { region, mut footprint }: BufferAccess, rows: &[Lanes]) -> bool {
        // Often a whole wave stores one value. The highest lane wins.
        if footprint.bounds().len() == footprint.bytes as usize {
            footprint.lanes = 1 << footprint.lanes.ilog2();
        }
        let (mut packed, mut stored_before) = (Packed([0; _]), 0);
        Footprint::new(&Packed::offsets(footprint), footprint.lanes, footprint.bytes).store(&mut packed.0, rows);
        footprint.for_each_piece(
            #[inline(always)]
            |piece| {
                let line = self.line(original, region, piece.line);
                stored_before |= line.marks.stored & piece.mask();
                line.marks.stored |= piece.mask();
                copy_piece(&mut line.data[piece.in_line()], &packed.0[piece.in_access()]);
            },
        );
        stored_before != 0
    }

    fn postpone(&mut self, original: &[u8], access: BufferAccess, operation: MemoryOperation, rows: &[Lanes]) {
        let BufferAccess { region, footprint } = access;
        footprint.for_each_piece(|piece| self.line(original, region, piece.line).marks.updated |= piece.mask());
        let Footprint { offsets: &offsets, add, lanes, bytes, .. } = footprint;
        let operands = std::array::from_fn(|row| rows.get(row).copied().unwrap_or(Lanes::ZERO));
        self.draft.updates.push(Update { region, operation, offsets, add, lanes, bytes, operands });
    }
}
