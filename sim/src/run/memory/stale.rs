//! Loads that lack an acquire: they find the old value in a cache, and are told which store they missed.
//!
//! As in a litmus test, a cache holds the oldest value that it may. That matters only once a workgroup has read a flag
//! that was written after the store, so all other loads get the newest value. Time is counted in writes.
//!
//! Keeping old values would slow every run down. So a run only notes which unit has stored to each line, and starts
//! again if a load can be stale by that.

use super::lanes::{Spread, lanes_of};
use super::{Memory, Region};
use crate::alu::Lanes;
use crate::caches::{Action, Hierarchy, Level, Policy};
use crate::run::fault::MISSING_ACQUIRE;
use crate::run::turn::Turn;
use crate::run::{Detail, FaultKind, Kernel, WaveId};
use decoder::{Features, Inst, Role, Unit};
use hashbrown::HashMap;

const LINE_BYTES: usize = 64;
const WIDEST_ACCESS_BYTES: usize = 64 * 16;
const SEVERAL_UNITS: u16 = u16::MAX;
/// With more words than this, the writes so far are forgotten.
const MOST_WRITES: usize = 1 << 20;

/// What an instruction does in the caches, and whether it can read a flag.
#[derive(Clone, Copy)]
pub(in crate::run) struct Caching {
    action: Action,
    reads_flag: bool,
}

impl Caching {
    /// That of each instruction; or nothing, if the kernel can't read a flag.
    pub fn of(kernel: &Kernel) -> Vec<Option<Caching>> {
        let target = &kernel.graph.target;
        // Bit 16 of COMPUTE_PGM_RSRC3 selects tgsplit mode. The bits of other families mean the same in any mode.
        let splits_workgroups = target.has(Features::GFX942) && kernel.descriptor.0[46] & 1 != 0;
        let policy = Policy { hierarchy: Hierarchy::of(target), splits_workgroups, has_several_dies: false };
        let caching = |inst: &Inst| {
            let action = policy.action(inst).filter(|_| inst.unit() != Unit::Scratch)?;
            let is_coherent = matches!(action, Action::Load(Level::L2 | Level::Memory) | Action::Atomic(_));
            Some(Caching { action, reads_flag: is_coherent && inst.regs(Role::Dst).is_some() })
        };
        let all: Vec<_> = kernel.graph.insts.iter().map(caching).collect();
        if all.iter().flatten().any(|it| it.reads_flag) { all } else { Vec::new() }
    }
}

/// The last write to a word.
struct Write {
    time: u64,
    old: u32,
    index: u32,
    wave: WaveId,
    is_atomic: bool,
    /// The units that have the new value, modulo 64.
    known_to: u64,
}

/// The vector caches and the GL1 of each compute unit.
pub(in crate::run) struct Caches {
    time: u64,
    /// For each unit, the time up to which its vector cache, and its GL1, have every write.
    fresh: Vec<[u64; 2]>,
    /// By region and line, the unit that has stored to it, from 1.
    storers: Vec<Vec<u16>>,
    /// By region and word, if the run keeps old values.
    writes: Option<HashMap<(usize, usize), Write>>,
    /// Whether the run must start again, and keep them.
    pub needs_old_values: bool,
}

impl Caches {
    pub fn new(units: u32, memory: &Memory, keeps_old_values: bool) -> Caches {
        Caches {
            time: 0,
            fresh: vec![[0; 2]; units as usize],
            storers: vec![Vec::new(); memory.regions.len()],
            writes: keeps_old_values.then(HashMap::new),
            needs_old_values: false,
        }
    }
}

/// Each lane of an access, with each block of `size` bytes that it touches.
#[inline(always)]
fn blocks(spread: Spread, size: usize) -> impl Iterator<Item = (usize, usize)> {
    lanes_of(spread.lanes).flat_map(move |lane| {
        let span = spread.span(lane);
        (span.start / size..span.end.div_ceil(size)).map(move |block| (lane, block))
    })
}

/// Visits the lines that an access touches, and if those are close together the ones between them too.
#[inline(always)]
fn visit_lines(spread: Spread, mut visit: impl FnMut(usize)) {
    let bounds = spread.bounds();
    if bounds.len() <= WIDEST_ACCESS_BYTES {
        (bounds.start / LINE_BYTES..bounds.end.div_ceil(LINE_BYTES)).for_each(visit);
    } else {
        blocks(spread, LINE_BYTES).for_each(|(_, line)| visit(line));
    }
}

/// A buffer may end inside its last word.
fn word_of(region: &Region, word: usize) -> u32 {
    region.bytes[4 * word..].iter().take(4).rev().fold(0, |word, &byte| word << 8 | u32::from(byte))
}

impl Turn<'_, '_> {
    #[inline]
    pub(super) fn caching(&self) -> Option<Caching> {
        *self.launch.code.caching.get(self.index as usize)?
    }

    pub fn maintain_caches(&mut self) {
        let Some(Caching { action: Action::Maintain { invalidates, .. }, .. }) = self.caching() else { return };
        let (has_gl1, caches) = (Hierarchy::of(self.target()).has_gl1, &mut self.shared.caches);
        let [vector, gl1] = &mut caches.fresh[self.wave.seat.unit as usize];
        if invalidates.contains(&Level::Gl1) || !has_gl1 {
            *gl1 = caches.time;
        }
        if invalidates.contains(&Level::Vector) {
            *vector = *gl1;
        }
    }

    /// Takes note of an access that lies inside a region, where each lane's bytes are in one piece. It tells whether
    /// this was a load that has filled `rows` already.
    #[inline(always)]
    pub(super) fn pass_caches(&mut self, caching: Caching, number: usize, spread: Spread, rows: &mut [Lanes]) -> bool {
        let fresh = self.shared.caches.fresh[self.wave.seat.unit as usize];
        let fresh = match caching.action {
            Action::Load(Level::Vector) => fresh[0],
            Action::Load(Level::Gl1) => fresh[1],
            _ => u64::MAX,
        };
        if self.shared.caches.writes.is_none() {
            self.note_lines(caching, number, spread, fresh);
            return false;
        }
        match caching.action {
            Action::Load(Level::Scalar) | Action::Maintain { .. } => {}
            Action::Load(_) => {
                self.load_cached(caching, number, spread, fresh, rows);
                return true;
            }
            Action::Store(_) => self.write_words(number, spread, false),
            Action::Atomic(_) => {
                self.read_words(caching, number, spread, fresh, rows);
                self.write_words(number, spread, true);
            }
        }
        false
    }

    #[inline(always)]
    fn note_lines(&mut self, caching: Caching, number: usize, spread: Spread, fresh: u64) {
        let (caches, unit) = (&mut self.shared.caches, self.wave.seat.unit as u16 + 1);
        let storers = &mut caches.storers[number];
        if caching.reads_flag {
            caches.time += 1;
            self.group.flag_time = caches.time;
        } else if let Action::Store(_) = caching.action {
            if storers.is_empty() {
                *storers = vec![0; self.shared.memory.regions[number].bytes.len().div_ceil(LINE_BYTES)];
            }
            visit_lines(spread, |line| {
                storers[line] = if storers[line] == 0 || storers[line] == unit { unit } else { SEVERAL_UNITS };
            });
        } else if self.group.flag_time > fresh && !storers.is_empty() {
            visit_lines(spread, |line| caches.needs_old_values |= storers[line] != 0 && storers[line] != unit);
        }
    }

    #[inline(never)]
    fn load_cached(&mut self, caching: Caching, number: usize, spread: Spread, fresh: u64, rows: &mut [Lanes]) {
        spread.load(&self.shared.memory.regions[number].bytes, rows);
        self.read_words(caching, number, spread, fresh, rows);
    }

    fn write_words(&mut self, number: usize, spread: Spread, is_atomic: bool) {
        let Caches { time, writes: Some(writes), .. } = &mut self.shared.caches else { return };
        if writes.len() > MOST_WRITES {
            writes.clear();
        }
        *time += 1;
        let (index, wave, known_to) = (self.index, self.wave.id, 1 << (self.wave.seat.unit % 64));
        for (_, word) in blocks(spread, 4) {
            let old = word_of(&self.shared.memory.regions[number], word);
            writes.insert((number, word), Write { time: *time, old, index, wave, is_atomic, known_to });
        }
    }

    /// Puts the old values into `rows` where the caches lack a store. They have every write up to the time `fresh`.
    fn read_words(&mut self, caching: Caching, number: usize, spread: Spread, fresh: u64, rows: &mut [Lanes]) {
        let Some(writes) = &mut self.shared.caches.writes else { return };
        let (region, unit) = (&self.shared.memory.regions[number], 1 << (self.wave.seat.unit % 64));
        let mut missed = None;
        for (lane, word) in blocks(spread, 4) {
            let Some(write) = writes.get_mut(&(number, word)) else { continue };
            if caching.reads_flag && write.wave.workgroup != self.wave.id.workgroup {
                self.group.flag_time = self.group.flag_time.max(write.time);
            }
            // Right code peeks at what atomics change, as before a compare-exchange.
            if write.is_atomic || write.known_to & unit != 0 || write.time <= fresh || write.time > self.group.flag_time
            {
                write.known_to |= unit;
                continue;
            }
            let (span, right) = (spread.span(lane), word_of(region, word));
            for at in span.start.max(4 * word)..span.end.min(4 * word + 4) {
                let (place, change) = (at - span.start, (write.old ^ right) >> (8 * (at % 4)) & 0xff);
                rows[place / 4].0[lane] ^= change << (8 * (place % 4));
                if change != 0 && missed.is_none() {
                    let (area, size, offset) = (region.area, region.bytes.len() as u64, 4 * word as i64);
                    let detail = Detail::Missed { area, offset, size, stale: write.old, right, writer: write.wave };
                    missed = Some((write.index, lane, detail));
                }
            }
        }
        if let Some((store, lane, detail)) = missed {
            self.report(FaultKind::StaleRead, &MISSING_ACQUIRE, Some(store), Some(lane), detail);
        }
    }
}
