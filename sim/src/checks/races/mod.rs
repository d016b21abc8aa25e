//! Finds races in global memory by the order that barriers, flags and locks give, and not by the timing of the run.
//!
//! Each wave has a vector [`clock`]. A barrier joins those of a workgroup ([`order`]), and a read of a flag those of
//! its writers; [`atomicity`] says which loads can be one. A [`shadow`] keeps the latest accesses to each byte, and
//! [`conflict`] judges a pair of them. LDS is not checked here, but its flags and locks order accesses too.
//!
//! A buffer has no shadow until a wave writes to it. Its first loads wait in a list until then.

mod atomicity;
mod clock;
mod conflict;
mod dead_words;
mod order;
mod report;
mod shadow;

pub use atomicity::Atomicities;

use super::FaultLog;
use crate::alu::Lanes;
use crate::caches::{Action, Level};
use crate::execute::memory::{Area, BufferAccess, Footprint, LdsAccess, Loaded, Use};
use crate::execute::writeback::Block;
use crate::execute::{Context, NewWorkgroup, Observer, WaveState};
use conflict::Access;
use decoder::Traits;
use hardware::counters::Slot;
use order::{InFlight, WaveOrder, WorkgroupOrder};
use report::Reporter;
use shadow::{Pieces, Shadow};
use std::cell::Cell;
use std::rc::Rc;

/// How many loads of a buffer are kept until its first write. Most buffers that are read this often are never written.
const MOST_EARLY_LOADS: usize = 4096;
/// When this many bytes of host memory have been allocated, all accesses so far are forgotten.
const MOST_HOST_BYTES: usize = 512 << 20;
/// More accesses than a wave's counters can hold.
const MOST_IN_FLIGHT: usize = 512;
const NEVER: u64 = u64::MAX;

/// A load of a buffer that no wave had written yet.
struct EarlyLoad {
    access: Rc<Access>,
    offsets: Lanes,
    add: u32,
    lanes: u64,
    bytes: u32,
    dead_words: u32,
}

#[derive(Default)]
struct RegionState {
    early_loads: Vec<EarlyLoad>,
    shadow: Option<Shadow>,
}

pub struct Races<'r> {
    code: &'r Atomicities,
    reporter: Reporter<'r>,
    waves_per_workgroup: u32,
    /// One for each workgroup slot.
    workgroups: Vec<WorkgroupOrder>,
    regions: Vec<RegionState>,
    /// Those of the access at hand.
    pieces: Pieces,
    time: u64,
    host_bytes: usize,
}

impl<'r> Races<'r> {
    pub fn new(log: &'r FaultLog, code: &'r Atomicities, workgroup_slots: u32, waves_per_workgroup: u32) -> Self {
        Races {
            code,
            reporter: Reporter::new(log, workgroup_slots * waves_per_workgroup),
            waves_per_workgroup,
            workgroups: (0..workgroup_slots).map(|_| WorkgroupOrder::default()).collect(),
            regions: Vec::new(),
            pieces: Pieces::default(),
            time: 0,
            host_bytes: 0,
        }
    }

    /// An estimate of the host memory that the check takes, for a launch that writes `bytes` of buffers.
    pub fn host_bytes(bytes: u64) -> u64 {
        (4 * bytes).min(MOST_HOST_BYTES as u64)
    }

    fn tick(&mut self) -> u64 {
        self.time += 1;
        self.time
    }

    #[inline(always)]
    fn wave(&mut self, wave: &WaveState) -> &mut WaveOrder {
        &mut self.workgroups[wave.workgroup_slot].waves[usize::from(wave.id.wave)]
    }

    #[inline(always)]
    fn region(&mut self, number: usize) -> &mut RegionState {
        if number >= self.regions.len() {
            self.regions.resize_with(number + 1, RegionState::default);
        }
        &mut self.regions[number]
    }

    /// The instruction at hand as an access. With `awaited_on`, it is in flight until a wait for that slot.
    fn begin(&mut self, cx: &Context, purpose: Use, awaited_on: Option<Slot>) -> Rc<Access> {
        if self.host_bytes > MOST_HOST_BYTES {
            self.regions.clear();
            self.host_bytes = 0;
        }
        let (time, atomicity) = (self.tick(), self.code.insts[cx.index]);
        let wave = self.wave(cx.wave);
        let allocated = size_of::<Access>() + wave.clock.unshared_bytes();
        let access = Rc::new(Access {
            wave: wave.number,
            id: cx.wave.id,
            index: cx.index,
            purpose,
            atomicity,
            time,
            completed: Cell::new(if awaited_on.is_some() { NEVER } else { time }),
            clock: wave.clock.clone(),
        });
        if let Some(slot) = awaited_on {
            wave.in_flight.push(InFlight { slot, place: cx.wave.progress.issued(slot.queue), access: access.clone() });
        }
        if wave.in_flight.len() > MOST_IN_FLIGHT {
            self.retire(cx, false);
        }
        self.host_bytes += allocated;
        access
    }

    /// Checks an access that covers `footprint`, and keeps it. [`Races::pieces`] has its bytes.
    fn check(&mut self, cx: &Context, region: usize, access: &Rc<Access>, footprint: Footprint) {
        let Some(shadow) = self.regions.get_mut(region).and_then(|region| region.shadow.as_mut()) else { return };
        let wave = &mut self.workgroups[cx.wave.workgroup_slot].waves[usize::from(cx.wave.id.wave)];
        let has_own_cache = self.code.policy.splits_workgroups && access.atomicity.is_cached;
        let mut rivals = Vec::new();
        shadow.find_rivals(access, &self.pieces, has_own_cache.then_some(&wave.fresh), &mut rivals);
        // What only gets a warning may be the read of a flag, and then what that guards is no error either.
        let may_read_flag = access.atomicity.returns && rivals.iter().any(|it| access.may_be_atomic_with(&it.access));
        if access.atomicity.acquires() || may_read_flag {
            shadow.acquire(&self.pieces, &mut wave.clock);
        }
        self.host_bytes += shadow.record(access, &self.pieces);
        rivals.into_iter().for_each(|rival| self.reporter.report(cx, region, access, footprint, rival));
    }

    /// Gives a region its shadow before its first write.
    fn start_shadow(&mut self, number: usize) {
        if self.region(number).shadow.is_some() {
            return;
        }
        let mut shadow = Shadow::default();
        for EarlyLoad { access, offsets, add, lanes, bytes, dead_words } in
            std::mem::take(&mut self.regions[number].early_loads)
        {
            self.pieces.clear();
            self.pieces.add(Footprint { add, ..Footprint::new(&offsets, lanes, bytes) }, dead_words);
            self.host_bytes += shadow.record(&access, &self.pieces);
        }
        self.regions[number].shadow = Some(shadow);
    }

    #[inline(never)]
    fn load(&mut self, cx: &Context, BufferAccess { region, footprint }: BufferAccess) {
        let is_read_only = matches!(cx.memory.regions[region].area, Area::Kernarg | Area::Packet | Area::Queue);
        if is_read_only || footprint.is_swizzled() {
            return;
        }
        if self.code.has_compare_exchange {
            self.reporter.note_load(cx, region, footprint);
        }
        // A range check can cut a vector load into parts, whose words are not numbered as its registers are.
        let is_whole = !cx.inst().is_vmem_or_ds() || footprint.bytes == cx.inst().access_bytes();
        let dead_words = if is_whole { self.code.dead_words[cx.index] } else { 0 };
        let state = self.region(region);
        if state.shadow.is_some() {
            let access = self.begin(cx, Use::Read, None);
            self.pieces.clear();
            self.pieces.add(footprint, dead_words);
            self.check(cx, region, &access, footprint);
        } else if state.early_loads.len() < MOST_EARLY_LOADS {
            let (access, Footprint { offsets, add, lanes, bytes, .. }) = (self.begin(cx, Use::Read, None), footprint);
            self.region(region).early_loads.push(EarlyLoad {
                access,
                offsets: *offsets,
                add,
                lanes,
                bytes,
                dead_words,
            });
            self.host_bytes += size_of::<EarlyLoad>();
        }
    }

    /// Passes order on through what may be a flag or a lock in LDS: an atomic, a poll, or a store to one place.
    #[inline(never)]
    fn access_lds(&mut self, cx: &Context, &LdsAccess { footprint, purpose, is_copy_into_lds, .. }: &LdsAccess) {
        if footprint.lanes == 0 || is_copy_into_lds {
            return;
        }
        let (time, order) = (self.tick(), &mut self.workgroups[cx.wave.workgroup_slot]);
        if self.code.insts[cx.index].acquires() {
            order.acquire_in_lds(cx.wave.id.wave);
        }
        if purpose == Use::Update || purpose == Use::Write && footprint.bounds().len() <= size_of::<u64>() {
            order.release_in_lds(cx.wave.id.wave, time);
        }
    }

    /// Completes the wave's accesses that its waits have shown complete, or `all` of them.
    fn retire(&mut self, cx: &Context, all: bool) {
        let time = self.tick();
        self.wave(cx.wave).retire(cx, time, all);
    }

    /// The wave signals a barrier, or ends.
    fn arrive(&mut self, cx: &Context, has_ended: bool) {
        self.retire(cx, has_ended);
        self.workgroups[cx.wave.workgroup_slot].signal(cx.wave.id.wave, self.time);
    }
}

impl Observer for Races<'_> {
    fn workgroup_starts(&mut self, workgroup: &NewWorkgroup) {
        let order = WorkgroupOrder::new((workgroup.number * self.waves_per_workgroup..).take(workgroup.waves.len()));
        self.workgroups[workgroup.slot] = order;
        workgroup.waves.iter().for_each(|wave| self.reporter.wave_starts(wave.slot));
    }

    #[inline(always)]
    fn accesses_lds(&mut self, cx: &Context, access: &LdsAccess, _: &Block) {
        if self.code.has_lds_flags {
            self.access_lds(cx, access);
        }
    }

    #[inline(never)]
    fn stores(&mut self, cx: &Context, BufferAccess { region, footprint }: BufferAccess, data: &[Lanes]) {
        if footprint.is_swizzled() {
            return;
        }
        let purpose = if cx.inst().is(Traits::ATOMIC) { Use::Update } else { Use::Write };
        // One queue for the whole workgroup keeps a store ahead of whatever follows a barrier.
        let awaited_on = cx.slots.first().copied().filter(|_| !self.code.policy.shares_queue());
        let access = self.begin(cx, purpose, awaited_on);
        if access.atomicity.is_compare_exchange {
            self.reporter.match_guesses(cx, region, footprint);
        }
        self.start_shadow(region);
        self.pieces.clear();
        match purpose {
            Use::Write => self.pieces.add_store(footprint, data, &cx.memory.regions[region].bytes),
            _ => self.pieces.add(footprint, 0),
        }
        self.check(cx, region, &access, footprint);
    }

    #[inline(always)]
    fn loaded(&mut self, cx: &Context, access: BufferAccess, _: &mut Loaded) {
        self.load(cx, access);
    }

    #[inline(always)]
    fn waited(&mut self, cx: &Context) {
        if !self.wave(cx.wave).in_flight.is_empty() {
            self.retire(cx, false);
        }
    }

    fn controls_caches(&mut self, cx: &Context) {
        if let Some(Action::Maintain { invalidates, .. }) = self.code.policy.action(cx.inst())
            && invalidates.contains(&Level::Vector)
        {
            let wave = self.wave(cx.wave);
            wave.fresh = wave.clock.clone();
        }
    }

    fn signals_barrier(&mut self, cx: &Context) {
        self.arrive(cx, false);
    }

    fn passes_barrier(&mut self, wave: &WaveState) {
        self.workgroups[wave.workgroup_slot].pass_barrier(wave.id.wave);
    }

    fn wave_ends(&mut self, cx: &mut Context) {
        self.arrive(cx, true);
        self.reporter.wave_ends();
    }
}
