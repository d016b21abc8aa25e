//! The latest accesses to each byte of one buffer.
//!
//! A line has lists of stores, atomics and loads, each with the bytes for which it still counts. A store that changes a
//! byte takes the place of all before it. Of the others a byte keeps a few of each kind. A load or an atomic is not
//! compared with those of its own kind, which keeps gathers and histograms fast.

use super::clock::VectorClock;
use super::conflict::{Access, Conflict};
use crate::alu::Lanes;
use crate::execute::memory::{Footprint, Use, lanes_of};
use hashbrown::HashMap;
use std::ops::Range;
use std::rc::Rc;

const LINE_BYTES: usize = u64::BITS as usize;
const PAGE_LINES: usize = 64;
/// How many unordered accesses of one kind a byte keeps, beside the latest.
const MOST_PEERS: usize = 3;
/// Waves whose numbers are this far apart may keep more of their accesses than they need.
const WAVES_TOLD_APART: usize = 16;
/// An atomic on more lines than this is no flag of its own, and shares one clock with all such.
const MOST_FLAG_LINES: usize = 2;
/// Likewise for the words of a line, and for all words after this many.
const MOST_FLAG_BYTES: u32 = 8;
const MOST_FLAGS: usize = 1 << 14;

/// The bytes of one line that an access touches, a bit for each.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    line: usize,
    bytes: u64,
    /// Those of them that a store gives another value.
    changed: u64,
}

impl Piece {
    /// The words that it touches, by their offsets in bytes.
    fn words(self) -> impl Iterator<Item = usize> {
        const FIRST_BYTES: u64 = 0x1111_1111_1111_1111;
        let touched = (self.bytes | self.bytes >> 1 | self.bytes >> 2 | self.bytes >> 3) & FIRST_BYTES;
        lanes_of(touched).map(move |byte| self.line * LINE_BYTES + byte)
    }
}

/// The pieces of one access. Neighbouring lanes share one where they can.
#[derive(Default)]
pub(super) struct Pieces(Vec<Piece>);

impl Pieces {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Adds a load or an atomic, without the words of each lane that have a bit in `dead_words`.
    pub fn add(&mut self, footprint: Footprint, dead_words: u32) {
        for lane in lanes_of(footprint.lanes) {
            let span = footprint.span(lane);
            if dead_words == 0 {
                self.add_span(span, false);
                continue;
            }
            for (_, start) in
                (0..u32::BITS).zip(span.clone().step_by(4)).filter(|(word, _)| dead_words >> word & 1 == 0)
            {
                self.add_span(start..span.end.min(start + 4), false);
            }
        }
    }

    /// Adds a store of `data` to `memory`, which has the old values.
    pub fn add_store(&mut self, footprint: Footprint, data: &[Lanes], memory: &[u8]) {
        for lane in lanes_of(footprint.lanes) {
            let span = footprint.span(lane);
            for (start, row) in span.clone().step_by(4).zip(data) {
                let (new, end) = (row.0[lane].to_le_bytes(), span.end.min(start + 4));
                let changes = match memory[start..end] {
                    [a, b, c, d] => [a, b, c, d] != new,
                    [a, b] => [a, b] != [new[0], new[1]],
                    _ => memory[start] != new[0],
                };
                self.add_span(start..end, changes);
            }
        }
    }

    #[inline(always)]
    fn add_span(&mut self, Range { mut start, end }: Range<usize>, changes: bool) {
        while start < end {
            let (line, first) = (start / LINE_BYTES, start % LINE_BYTES);
            let count = (end - start).min(LINE_BYTES - first);
            let bytes = u64::MAX >> (LINE_BYTES - count) << first;
            let changed = if changes { bytes } else { 0 };
            match self.0.last_mut() {
                Some(last) if last.line == line => {
                    (last.bytes, last.changed) = (last.bytes | bytes, last.changed | changed)
                }
                _ => self.0.push(Piece { line, bytes, changed }),
            }
            start += count;
        }
    }
}

/// An access, and the bytes of a line for which it counts.
struct Entry {
    bytes: u64,
    /// Whether it is a store that gave them another value. One that didn't can't change what a load sees.
    has_changed: bool,
    access: Rc<Access>,
}

/// Each list has its oldest entry first.
#[derive(Default)]
struct Line {
    stores: Vec<Entry>,
    atomics: Vec<Entry>,
    loads: Vec<Entry>,
}

impl Line {
    fn capacity(&self) -> usize {
        self.stores.capacity() + self.atomics.capacity() + self.loads.capacity()
    }

    /// The lists that an access may conflict with.
    fn rivals_of(&self, purpose: Use) -> [&[Entry]; 3] {
        match purpose {
            Use::Read => [&self.stores, &self.atomics, &[]],
            Use::Update => [&self.stores, &self.loads, &[]],
            Use::Write => [&self.stores, &self.atomics, &self.loads],
        }
    }

    fn record(&mut self, access: &Rc<Access>, piece: &Piece) {
        match access.purpose {
            Use::Read => append(&mut self.loads, access, piece),
            Use::Update => append(&mut self.atomics, access, piece),
            Use::Write => {
                for entries in [&mut self.atomics, &mut self.loads] {
                    entries.retain_mut(|entry| {
                        entry.bytes &= !piece.changed;
                        entry.bytes != 0
                    });
                }
                record_store(&mut self.stores, access, piece);
            }
        }
    }

    /// The atomics on `bytes` have been read, and so are in flight no more.
    fn complete_atomics(&self, bytes: u64) {
        for entry in self.atomics.iter().rev().filter(|entry| entry.bytes & bytes != 0) {
            entry.access.complete(entry.access.time);
            // One that has read these bytes itself has completed those before it.
            if entry.access.atomicity.returns && entry.bytes & bytes == bytes {
                break;
            }
        }
    }
}

/// Adds a load or an atomic to the list of its kind.
fn append(entries: &mut Vec<Entry>, access: &Rc<Access>, piece: &Piece) {
    if entries.len() == entries.capacity() {
        thin(entries);
        // Room for as many again makes the time for each access constant.
        entries.reserve_exact(entries.len().max(1));
    }
    entries.push(Entry { bytes: piece.bytes, has_changed: false, access: access.clone() });
}

/// Keeps for each byte only the latest accesses of a few different waves.
fn thin(entries: &mut Vec<Entry>) {
    // Element `n` has the bytes with more than `n` later accesses.
    let mut covered = [0; MOST_PEERS + 1];
    let mut by_wave = [(None, 0); WAVES_TOLD_APART];
    for Entry { bytes, access, .. } in entries.iter_mut().rev() {
        *bytes &= !covered[MOST_PEERS];
        if *bytes == 0 {
            continue;
        }
        // A load that is no atomic races with more than one that is, so neither takes the other's place.
        let source = Some((access.wave, access.atomicity.shown));
        let (known, touched_later) = &mut by_wave[access.wave.0 as usize % WAVES_TOLD_APART];
        if *known != source {
            (*known, *touched_later) = (source, 0);
        }
        *bytes &= !*touched_later;
        *touched_later |= *bytes;
        let mut carry = *bytes;
        for level in &mut covered {
            (*level, carry) = (*level | carry, *level & carry);
        }
    }
    entries.retain(|entry| entry.bytes != 0);
}

/// An earlier access that the one at hand may not meet.
pub(super) struct Rival {
    pub access: Rc<Access>,
    pub conflict: Conflict,
    /// The offset of a byte that both touch.
    pub byte: usize,
}

#[derive(Default)]
pub(super) struct Shadow {
    /// A page is allocated when it is first touched.
    pages: Vec<Option<Box<[Line; PAGE_LINES]>>>,
    /// By the offset of a word, what came before the atomics on it.
    flags: HashMap<usize, VectorClock>,
    /// The same for the atomics that have no place there.
    other_atomics: VectorClock,
}

impl Shadow {
    fn line(&self, line: usize) -> Option<&Line> {
        self.pages.get(line / PAGE_LINES)?.as_ref().map(|page| &page[line % PAGE_LINES])
    }

    /// Adds to `rivals` what `access` conflicts with, once for each instruction. `fresh` is as for
    /// [`Access::conflict_with`].
    pub fn find_rivals(&self, access: &Access, pieces: &Pieces, fresh: Option<&VectorClock>, rivals: &mut Vec<Rival>) {
        for piece in &pieces.0 {
            let Some(line) = self.line(piece.line) else { continue };
            for entry in
                line.rivals_of(access.purpose).into_iter().flatten().filter(|entry| entry.bytes & piece.bytes != 0)
            {
                let Some(conflict) = access.conflict_with(&entry.access, fresh) else { continue };
                let contested = match (access.purpose, entry.access.purpose) {
                    (Use::Update, _) | (_, Use::Update) => piece.bytes,
                    (Use::Write, _) => piece.changed,
                    _ if !entry.has_changed => 0,
                    // The load may be sure of the same value from another store.
                    _ => {
                        let is_seen = |it: &&Entry| access.conflict_with(&it.access, fresh).is_none();
                        line.stores.iter().filter(is_seen).fold(piece.bytes, |bytes, seen| bytes & !seen.bytes)
                    }
                };
                let is_known = |rival: &Rival| (rival.access.index, rival.conflict) == (entry.access.index, conflict);
                if let Some(byte) = lanes_of(contested & entry.bytes).next()
                    && !rivals.iter().any(is_known)
                {
                    rivals.push(Rival { access: entry.access.clone(), conflict, byte: piece.line * LINE_BYTES + byte });
                }
            }
        }
    }

    /// Has `clock` take in the writes whose values these bytes hold, and all that came before those.
    pub fn acquire(&self, pieces: &Pieces, clock: &mut VectorClock) {
        let mut last_time = 0;
        for piece in &pieces.0 {
            let Some(line) = self.line(piece.line) else { continue };
            line.complete_atomics(piece.bytes);
            for Entry { bytes, access, .. } in &line.stores {
                if bytes & piece.bytes == 0 || access.time == last_time {
                    continue;
                }
                // What has been read is in flight no more.
                access.complete(access.time);
                release(access, clock);
                last_time = access.time;
            }
            if !self.flags.is_empty() {
                piece.words().filter_map(|word| self.flags.get(&word)).for_each(|flag| clock.join(flag));
            }
        }
        clock.join(&self.other_atomics);
    }

    /// Keeps an access, and tells how many bytes of host memory that has taken.
    pub fn record(&mut self, access: &Rc<Access>, pieces: &Pieces) -> usize {
        let mut allocated = 0;
        for piece in &pieces.0 {
            let page = piece.line / PAGE_LINES;
            self.pages.resize_with(self.pages.len().max(page + 1), || None);
            let lines = self.pages[page].get_or_insert_with(|| {
                allocated += size_of::<[Line; PAGE_LINES]>();
                Box::new(std::array::from_fn(|_| Line::default()))
            });
            let line = &mut lines[piece.line % PAGE_LINES];
            let capacity = line.capacity();
            line.record(access, piece);
            allocated += (line.capacity() - capacity) * size_of::<Entry>();
        }
        if access.purpose == Use::Update {
            self.release_atomic(access, &pieces.0);
        }
        allocated
    }

    fn release_atomic(&mut self, access: &Access, pieces: &[Piece]) {
        let is_narrow = |piece: &Piece| piece.bytes.count_ones() <= MOST_FLAG_BYTES;
        if pieces.len() > MOST_FLAG_LINES || !pieces.iter().all(is_narrow) || self.flags.len() >= MOST_FLAGS {
            return release(access, &mut self.other_atomics);
        }
        for word in pieces.iter().flat_map(|piece| piece.words()) {
            release(access, self.flags.entry(word).or_default());
        }
    }
}

/// Has `clock` take in a write, and all that came before it.
fn release(write: &Access, clock: &mut VectorClock) {
    clock.join(&write.clock);
    clock.raise(write.wave, write.time);
}

fn record_store(line: &mut Vec<Entry>, access: &Rc<Access>, piece: &Piece) {
    let (unchanged, mut peers, mut dropped_stores) = (piece.bytes & !piece.changed, 0, 0);
    line.retain_mut(|entry| {
        entry.bytes &= !piece.changed;
        if entry.bytes & unchanged != 0 && !entry.has_changed {
            // A store that is no atomic races with more than one that is.
            let is_outdated = access.follows(&entry.access) && access.atomicity.shown <= entry.access.atomicity.shown;
            peers += usize::from(!is_outdated);
            if is_outdated || peers > MOST_PEERS {
                if entry.access.wave != access.wave {
                    dropped_stores |= entry.bytes & unchanged;
                }
                entry.bytes &= !unchanged;
            }
        }
        entry.bytes != 0
    });
    // The waves of those stores are sure of the value, and can't be told from the others any more.
    line.iter_mut().filter(|entry| entry.bytes & dropped_stores != 0).for_each(|entry| entry.has_changed = false);
    for (bytes, has_changed) in [(piece.changed, true), (unchanged, false)] {
        if bytes != 0 {
            line.push(Entry { bytes, has_changed, access: access.clone() });
        }
    }
}
