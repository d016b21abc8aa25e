//! The caches in a run: a load that lacks a release or an acquire finds an old value, and is told what it missed.
//!
//! Memory always has the newest values. [`release`] tracks how far each store is sure to have come, and [`stale`] gives
//! a load the oldest value that it may see. That matters only once a workgroup has read a flag that was written after
//! the store, so other loads get the newest value. Time is counted in events, in the order of the simulation.
//!
//! Keeping old values would slow every run down. So a run only notes which unit has stored to each line, and starts
//! again if a load can be stale by that.

mod release;
mod stale;

use super::Memory;
use super::lanes::{Spread, lanes_of};
use crate::alu::Lanes;
use crate::caches::{Action, Hierarchy, L2, Level, Policy};
use crate::run::turn::Turn;
use crate::run::{Fault, Kernel};
use decoder::{Inst, Role, Unit};
use release::{Journal, Pending};

const LINE_BYTES: usize = 64;
const WIDEST_ACCESS_BYTES: usize = 64 * 16;
const SEVERAL_UNITS: u16 = u16::MAX;
/// Where each die has an L2, the compute units are dealt out to this many, as MI300X deals out workgroups.
const DIES: u32 = 8;

/// What an instruction does in the caches, and whether it can read a flag.
#[derive(Clone, Copy)]
pub(in crate::run) struct Caching {
    action: Action,
    reads_flag: bool,
}

/// What the bits of a kernel mean.
fn policy(kernel: &Kernel) -> Policy {
    let (target, descriptor) = (&kernel.graph.target, &kernel.descriptor);
    let hierarchy = Hierarchy::of(target);
    let splits_workgroups = descriptor.is_wgp_mode(target) || descriptor.is_tg_split(target);
    Policy { hierarchy, splits_workgroups, has_several_dies: hierarchy.l2 == L2::PerDie }
}

impl Caching {
    /// That of each instruction; or nothing, if the kernel can't read a flag.
    pub fn of(kernel: &Kernel) -> Vec<Option<Caching>> {
        let policy = policy(kernel);
        let caching = |inst: &Inst| {
            let action = policy.action(inst).filter(|_| inst.unit() != Unit::Scratch)?;
            let is_coherent = matches!(action, Action::Load(Level::L2 | Level::Memory) | Action::Atomic(_));
            Some(Caching { action, reads_flag: is_coherent && inst.regs(Role::Dst).is_some() })
        };
        let all: Vec<_> = kernel.graph.insts.iter().map(caching).collect();
        if all.iter().flatten().any(|it| it.reads_flag) { all } else { Vec::new() }
    }
}

/// How new the lines of a cache are.
#[derive(Clone, Copy, Default)]
struct Freshness {
    /// It has what had arrived by this time. An invalidate is only sure to come after what its workgroup has heard of.
    since: u64,
    /// When it was last invalidated in this run.
    invalidated: u64,
}

/// The caches of the chip.
pub(in crate::run) struct Caches {
    policy: Policy,
    time: u64,
    /// For each unit, and each level before L2.
    fresh: Vec<[Freshness; Level::L2 as usize]>,
    /// By region and line, the unit that has stored to it, from 1.
    storers: Vec<Vec<u16>>,
    /// The writes, if the run keeps old values.
    journal: Option<Journal>,
    /// Whether the run must start again, and keep them.
    pub needs_old_values: bool,
}

impl Caches {
    pub fn new(kernel: &Kernel, units: u32, memory: &Memory, keeps_old_values: bool) -> Caches {
        Caches {
            policy: policy(kernel),
            time: 0,
            fresh: vec![Default::default(); units as usize],
            storers: vec![Vec::new(); memory.regions.len()],
            journal: keeps_old_values.then(Journal::default),
            needs_old_values: false,
        }
    }

    fn tick(&mut self) -> u64 {
        self.time += 1;
        self.time
    }
}

/// What a workgroup knows of the others, and what its waves have in flight.
#[derive(Default)]
pub(in crate::run) struct View {
    /// When the latest flag that it has read was written. It counts on the stores before that.
    flag_time: u64,
    /// The number of that write.
    flag: usize,
    /// The same time for any write that it has read. Whatever was done by then can't be undone.
    heard_time: u64,
    /// When its waves last met: at a barrier, in LDS or in memory.
    met_time: u64,
    /// By wave, if the run keeps old values.
    trails: Vec<Trail>,
}

#[derive(Default)]
struct Trail {
    pending: Vec<Pending>,
    /// How many LDS accesses it had made at its last write.
    lds_accesses: u64,
    /// Old values that it has read where relaxed atomics may, by region and word. A second look excuses them.
    doubts: Vec<((usize, usize), Fault)>,
}

impl View {
    fn trail(&mut self, wave: u8) -> &mut Trail {
        let wave = usize::from(wave);
        if self.trails.len() <= wave {
            self.trails.resize_with(wave + 1, Trail::default);
        }
        &mut self.trails[wave]
    }

    /// A wave signals the barrier.
    pub fn meet(&mut self, caches: &Caches) {
        self.met_time = caches.time;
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

impl Turn<'_, '_> {
    #[inline]
    pub(super) fn caching(&self) -> Option<Caching> {
        *self.launch.code.caching.get(self.index as usize)?
    }

    /// Executes an invalidate or a write-back.
    pub fn maintain_caches(&mut self) {
        if self.shared.caches.journal.is_some()
            && let Some(Caching { action: Action::Maintain { writes_back, invalidates }, .. }) = self.caching()
        {
            if writes_back {
                self.write_back();
            }
            self.invalidate(invalidates);
        }
    }

    /// Takes note of an access that lies inside a region, where each lane's bytes are in one piece. It tells whether
    /// this was a load that has filled `rows` already.
    #[inline(always)]
    pub(super) fn pass_caches(&mut self, caching: Caching, number: usize, spread: Spread, rows: &mut [Lanes]) -> bool {
        if self.shared.caches.journal.is_some() {
            return self.keep_words(caching, number, spread, rows);
        }
        self.note_lines(caching, number, spread);
        false
    }

    /// The same for a scalar load that has put the newest values into `words`.
    #[inline(never)]
    pub(super) fn pass_scalar_cache(&mut self, caching: Caching, address: u64, words: &mut [u32]) {
        let (number, extent) = (Memory::region_number(address), self.shared.memory.extent(address, &self.wave.scratch));
        let offset = address.wrapping_sub(extent.address);
        let bytes = extent.size.saturating_sub(offset).min(4 * words.len() as u64) as u32 & !3;
        if number >= self.shared.memory.regions.len() || bytes == 0 {
            return;
        }
        let offsets = Lanes([offset as u32; 64]);
        let spread = Spread::new(&offsets, 1, bytes);
        match self.shared.caches.journal {
            Some(_) => self.read_words(caching, number, spread, &mut |_, word, change| words[word] ^= change),
            None => self.note_lines(caching, number, spread),
        }
    }

    #[inline(always)]
    fn note_lines(&mut self, caching: Caching, number: usize, spread: Spread) {
        let (caches, unit) = (&mut self.shared.caches, self.wave.seat.unit as u16 + 1);
        let (storers, view) = (&mut caches.storers[number], &mut self.group.view);
        view.flag_time |= u64::from(caching.reads_flag);
        match caching.action {
            Action::Store(_) => {
                if storers.is_empty() {
                    *storers = vec![0; self.shared.memory.regions[number].bytes.len().div_ceil(LINE_BYTES)];
                }
                visit_lines(spread, |line| {
                    storers[line] = if storers[line] == 0 || storers[line] == unit { unit } else { SEVERAL_UNITS };
                });
            }
            Action::Load(level) if view.flag_time > 0 && !storers.is_empty() => {
                // The scalar cache doesn't get the stores of its own unit.
                let own = if level == Level::Scalar { 0 } else { unit };
                visit_lines(spread, |line| caches.needs_old_values |= storers[line] != 0 && storers[line] != own);
            }
            _ => {}
        }
    }

    #[inline(never)]
    fn keep_words(&mut self, caching: Caching, number: usize, spread: Spread, rows: &mut [Lanes]) -> bool {
        let is_load = matches!(caching.action, Action::Load(_));
        if is_load {
            spread.load(&self.shared.memory.regions[number].bytes, rows);
        }
        if is_load || caching.reads_flag {
            self.read_words(caching, number, spread, &mut |lane, word, change| rows[word].0[lane] ^= change);
        }
        if !is_load {
            self.write_words(caching.action, number, spread);
        }
        is_load
    }
}
