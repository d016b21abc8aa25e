//! Races in buffers and global variables, within a workgroup and between workgroups.
//!
//! A [`shadow`] keeps the latest accesses to each byte, and [`conflict`] judges a pair of them. Most buffers get only
//! loads, or only atomics, and those can't race. So the first such accesses wait in a list until one of another kind
//! comes, and the rest are dropped. If that turns out to be wrong, [`Buffers::partly_checked`] says so.

mod conflict;
mod pieces;
mod shadow;

use super::Common;
use super::clock::WaveNumber;
use super::flags::{Flags, few_words};
use super::handover::FlagAccess;
use super::order::Place;
use super::recent::Space;
use crate::alu::Lanes;
use crate::caches::{Level, Scope};
use crate::checks::fault::{
    CACHED_POLL, GLOBAL_RACE, LOAD_IN_FLIGHT, STALE_IN_WORKGROUP, STALE_SCALAR, STORE_IN_FLIGHT, TENSOR_ORDER,
};
use crate::checks::fault::{Detail, Fault, FaultKind};
use crate::execute::abi::LaunchSetup;
use crate::execute::memory::{BufferAccess, Footprint, Regions, Use, lanes_of};
use crate::execute::{Context, WaveId};
use conflict::{Access, Conflict, Current};
use decoder::Traits;
use hardware::Severity;
use pieces::LineParts;
use shadow::{Rival, Shadow};

/// How many accesses of a buffer wait for one of another kind.
const MOST_WAITING: usize = 4096;
/// When the shadows have allocated this many bytes of host memory, all accesses so far are forgotten.
const MOST_HOST_BYTES: usize = 512 << 20;
const MAY_BE_ATOMIC: &str = "on this target, relaxed atomics have the same encoding as these two accesses";

/// What becomes of the accesses to a region that has had only loads, or only atomics.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unmixed {
    /// Some wait for an access of another kind.
    Wait,
    /// They are dropped, since the workgroup's draft finds out if one of another kind meets them. It also finds out if anything
    /// meets a store, so those are dropped too.
    LeftToDraft,
}

/// A load or an atomic that is not in the shadow yet.
struct Waiting {
    access: Access,
    offsets: Lanes,
    add: u32,
    lanes: u64,
    bytes: u32,
    dead_words: u32,
}

/// The kinds of access that a region has had.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Kinds {
    #[default]
    None,
    Only(Use),
    /// Its accesses can race, so each goes into the shadow.
    Mixed,
}

#[derive(Default)]
struct Region {
    kinds: Kinds,
    waiting: Vec<Waiting>,
    has_dropped: bool,
    shadow: Shadow,
    /// Those that atomics have written. A store carries its clock in the shadow.
    flags: Flags,
}

impl Region {
    /// Notes an access, and tells whether all so far have been loads, or all atomics.
    #[inline(always)]
    fn stays_unmixed(&mut self, purpose: Use) -> bool {
        let is_alike = purpose != Use::Write && [Kinds::None, Kinds::Only(purpose)].contains(&self.kinds);
        self.kinds = if is_alike { Kinds::Only(purpose) } else { Kinds::Mixed };
        is_alike
    }

    fn postpone(&mut self, access: Access, Footprint { offsets, add, lanes, bytes, .. }: Footprint, dead_words: u32) {
        self.waiting.push(Waiting { access, offsets: *offsets, add, lanes, bytes, dead_words });
    }
}

pub(super) struct Buffers<'r> {
    setup: &'r LaunchSetup<'r>,
    regions: Vec<Region>,
    unmixed: Unmixed,
    /// Those of the access at hand.
    pieces: LineParts,
    host_bytes: usize,
}

impl<'r> Buffers<'r> {
    pub fn new(setup: &'r LaunchSetup<'r>, watched: &Regions, unmixed: Unmixed) -> Self {
        let mut buffers = Buffers { setup, regions: Vec::new(), unmixed, pieces: LineParts::default(), host_bytes: 0 };
        watched.iter().for_each(|&number| buffers.region(number).kinds = Kinds::Mixed);
        buffers
    }

    pub fn host_bytes(bytes: u64) -> u64 {
        (2 * bytes).min(MOST_HOST_BYTES as u64)
    }

    /// The regions that have had accesses dropped, and later one of another kind.
    pub fn partly_checked(&self) -> Regions {
        let regions = self.regions.iter().enumerate();
        regions.filter(|(_, it)| it.has_dropped && it.kinds == Kinds::Mixed).map(|(number, _)| number).collect()
    }

    /// Empties the shadows.
    pub fn forget(&mut self) {
        self.regions.iter_mut().for_each(|region| region.shadow.clear());
        self.host_bytes = 0;
    }

    #[inline(always)]
    fn region(&mut self, number: usize) -> &mut Region {
        if number >= self.regions.len() {
            self.regions.resize_with(number + 1, Region::default);
        }
        &mut self.regions[number]
    }

    #[inline(never)]
    pub fn load(&mut self, common: &mut Common, cx: &Context, request: BufferAccess) {
        let BufferAccess { region: number, footprint } = request;
        if cx.memory.regions[number].writable.is_empty() || footprint.is_swizzled() {
            return;
        }
        common.note_intent(cx, Space::Region(number), Use::Read, footprint);
        let (unmixed, region) = (self.unmixed, self.region(number));
        let is_unmixed = region.stays_unmixed(Use::Read);
        if is_unmixed && (unmixed == Unmixed::LeftToDraft || region.waiting.len() == MOST_WAITING) {
            region.has_dropped = true;
            return;
        }
        // A range check can cut a vector load into parts, whose words are not numbered as its registers are.
        let is_whole = !cx.inst().is_vmem_or_ds() || footprint.bytes == cx.inst().access_bytes();
        let dead_words = common.code.insts[cx.index].dead_words;
        let dead_words = if is_whole || dead_words == u32::MAX { dead_words } else { 0 };
        let access = begin(common, cx, Use::Read);
        if is_unmixed {
            return region.postpone(access, footprint, dead_words);
        }
        self.stop_waiting(number);
        self.pieces.set(footprint, dead_words);
        self.check(common, cx, request, access);
    }

    /// A store of `data`, or an atomic.
    #[inline(never)]
    pub fn write(&mut self, common: &mut Common, cx: &Context, request: BufferAccess, data: &[Lanes]) {
        let BufferAccess { region: number, footprint } = request;
        if footprint.is_swizzled() {
            return;
        }
        if cx.inst().is(Traits::ATOMIC) {
            return self.update(common, cx, request);
        }
        if self.unmixed == Unmixed::LeftToDraft && self.region(number).kinds != Kinds::Mixed {
            return;
        }
        let mut access = begin(common, cx, Use::Write);
        if common.note_intent(cx, Space::Region(number), Use::Write, footprint) {
            access.shown = access.plausible;
        }
        self.region(number).kinds = Kinds::Mixed;
        self.stop_waiting(number);
        cx.wave.registers.simd.run(
            #[inline(always)]
            || {
                let mut old = [Lanes::ZERO; 4];
                cx.memory.peek(request, &mut old);
                self.pieces.set_store(footprint, data, &old);
            },
        );
        self.check(common, cx, request, access);
    }

    fn update(&mut self, common: &mut Common, cx: &Context, request: BufferAccess) {
        let (BufferAccess { region: number, footprint }, facts) = (request, common.code.insts[cx.index]);
        common.note_intent(cx, Space::Region(number), Use::Update, footprint);
        let (access, unmixed, region) = (begin(common, cx, Use::Update), self.unmixed, self.region(number));
        let (is_unmixed, is_narrow) = (region.stays_unmixed(Use::Update), few_words(footprint).is_some());
        if is_unmixed && !is_narrow {
            // The latest atomics stay too, since what reads their result comes at the end.
            if region.waiting.len() == MOST_WAITING {
                region.waiting.drain(MOST_WAITING / 4..3 * MOST_WAITING / 4);
                region.has_dropped = true;
            }
            if unmixed == Unmixed::Wait {
                region.postpone(access, footprint, 0);
            }
            if facts.acquires {
                common.read_flag(cx, as_flag(request, &access), &mut region.flags, |_| {});
            }
        } else {
            if !is_unmixed {
                self.stop_waiting(number);
            }
            self.pieces.set(footprint, 0);
            self.check(common, cx, request, access);
        }
        if is_narrow || common.code.in_buffers.acquires {
            common.update_flag(cx, as_flag(request, &access), &mut self.regions[number].flags);
            publish(common, cx, &access);
        }
    }

    /// Puts the waiting accesses of a region into its shadow.
    #[inline]
    fn stop_waiting(&mut self, number: usize) {
        let Region { waiting, shadow, .. } = &mut self.regions[number];
        self.host_bytes -= shadow.host_bytes();
        for Waiting { mut access, offsets, add, lanes, bytes, dead_words } in std::mem::take(waiting) {
            self.pieces.set(Footprint { add, ..Footprint::new(&offsets, lanes, bytes) }, dead_words);
            if !self.pieces.is_one_value(bytes) {
                access.plausible = access.shown;
            }
            shadow.record_load_or_atomic(&access, &self.pieces, self.setup.most_waves());
        }
        self.host_bytes += shadow.host_bytes();
    }

    /// Checks an access, and keeps it. [`Buffers::pieces`] has its bytes.
    fn check(&mut self, common: &mut Common, cx: &Context, request: BufferAccess, mut access: Access) {
        if self.host_bytes > MOST_HOST_BYTES {
            self.forget();
        }
        let (Region { shadow, flags, .. }, pieces) = (&mut self.regions[request.region], &self.pieces);
        let (facts, is_store) = (common.code.insts[cx.index], access.purpose == Use::Write);
        // An array is data, and a load and a store of one word are no atomic change of it even if each is atomic.
        let is_one_value = pieces.is_one_value(request.footprint.bytes);
        if !is_one_value || is_store && shadow.has_plain_load(&access, pieces) {
            access.plausible = access.shown;
        }
        let (mut rivals, before) = (Vec::new(), current(common, cx, access));
        shadow.find_rivals(&before, pieces, flags, &mut rivals);
        // What only gets a warning may be the read of a flag, and then what that guards is no error either.
        let may_read_flag = facts.returns && rivals.iter().any(|rival| before.may_be_atomic_with(&rival.access));
        if facts.acquires || may_read_flag {
            common.read_flag(cx, as_flag(request, &access), flags, |clock| shadow.acquire_stores(pieces, clock));
        }
        if is_store && (is_one_value || common.code.in_buffers.acquires) {
            common.release(cx, as_flag(request, &access));
            publish(common, cx, &access);
        }

        self.host_bytes -= shadow.host_bytes();
        if is_store {
            shadow.record_store(&current(common, cx, access), pieces);
        } else {
            shadow.record_load_or_atomic(&access, pieces, self.setup.most_waves());
        }
        self.host_bytes += shadow.host_bytes();
        rivals.into_iter().for_each(|rival| self.report(common, cx, request, access, rival));
    }

    #[cold]
    fn report(&self, common: &mut Common, cx: &Context, request: BufferAccess, access: Access, rival: Rival) {
        let (BufferAccess { region, footprint }, Rival { access: earlier, conflict, byte }) = (request, rival);
        let (kind, rule) = match conflict {
            Conflict::Overtaken => (FaultKind::MissingWait, &TENSOR_ORDER),
            Conflict::Unordered => (FaultKind::Race, &GLOBAL_RACE),
            Conflict::InFlight if earlier.purpose == Use::Read => (FaultKind::Race, &LOAD_IN_FLIGHT),
            Conflict::InFlight => (FaultKind::Race, &STORE_IN_FLIGHT),
            Conflict::CachedPoll => (FaultKind::Race, &CACHED_POLL),
            Conflict::StaleLine(Level::Scalar) => (FaultKind::StaleRead, &STALE_SCALAR),
            Conflict::StaleLine(_) => (FaultKind::StaleRead, &STALE_IN_WORKGROUP),
        };
        let (space, region, (workgroup, wave)) =
            (Space::Region(region), &cx.memory.regions[region], common.order.locate(earlier.wave));
        let detail = Detail::GlobalRace {
            area: region.area,
            offset: byte as i64,
            size: region.bytes.len() as u64,
            own: access.purpose,
            other: earlier.purpose,
            other_wave: WaveId { workgroup: self.setup.workgroup_at(workgroup), wave: wave.0 },
        };
        let lane = lanes_of(footprint.lanes).find(|&lane| footprint.span(lane).contains(&byte));
        let lane = lane.filter(|_| cx.inst().is_vmem_or_ds()).map(|lane| lane as u8);
        let producer = Some(cx.address_of(earlier.index));
        let mut fault = Fault { producer, lane, ..common.reporter.log.fault(cx, kind, rule, detail) };
        if conflict == Conflict::Overtaken {
            let detail = Detail::Early { registers: None, saw: None, value: None };
            return common.reporter.add(Fault { detail, ..fault }, None);
        }
        let is_unordered = conflict == Conflict::Unordered;
        if is_unordered && current(common, cx, access).may_be_atomic_with(&earlier) {
            (fault.severity, fault.doubt) = (Severity::Warning, Some(MAY_BE_ATOMIC));
        }
        let (load, write) = if access.purpose == Use::Read { (access, earlier) } else { (earlier, access) };
        let may_be_guess =
            load.purpose == Use::Read && write.plausible > Scope::Wave && conflict != Conflict::CachedPoll;
        let excuse = common.excuse(space, load.index, write.index).filter(|_| may_be_guess);
        common.reporter.add(fault, excuse);
    }
}

/// The instruction at hand as an access.
fn begin(common: &mut Common, cx: &Context, purpose: Use) -> Access {
    let facts = &common.code.insts[cx.index];
    let queue = cx.slots.first().map(|slot| slot.queue);
    Access {
        time: common.order.tick(),
        wave: common.order.of(cx.wave).number,
        index: cx.index,
        queue,
        place: queue.map_or(Place::NONE, |queue| Place::latest(cx.wave, queue)),
        // No fence waits for a scalar load.
        must_complete: purpose != Use::Read || cx.inst().is_vmem_or_ds(),
        purpose,
        shown: facts.shown,
        plausible: facts.possible,
    }
}

fn as_flag<'a>(BufferAccess { region, footprint }: BufferAccess<'a>, access: &Access) -> FlagAccess<'a> {
    FlagAccess { space: Space::Region(region), footprint, queue: access.queue, time: access.time }
}

/// Keeps what was complete at the write of a flag, if other workgroups may read that.
fn publish(common: &mut Common, cx: &Context, write: &Access) {
    if common.code.in_buffers.acquires && write.plausible >= Scope::Agent {
        common.order.publish(cx.wave, write.time);
    }
}

fn current<'a>(common: &'a Common, cx: &'a Context, access: Access) -> Current<'a> {
    let order = common.order.of(cx.wave);
    let first_wave = WaveNumber(order.number.0 - u32::from(cx.wave.id.wave));
    Current {
        access,
        wave: cx.wave,
        order,
        all_waves: &common.order,
        first_wave,
        waves: order.completed.waves,
        shares_queue: common.code.policy.shares_queue(),
        code: common.code,
    }
}
