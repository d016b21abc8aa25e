//! Races in the LDS of one workgroup.
//!
//! An access comes before one of another wave only if it was complete at a release that the other has heard of. The DS
//! operations of a wave execute in order, so a flag in LDS covers the earlier ones with no wait. A barrier doesn't.
//!
//! A [`plane`] keeps the accesses of each class.

mod cells;
mod overtaking;
mod patterns;
mod plane;

use super::Common;
use super::flags::Flags;
use super::handover::FlagAccess;
use super::order::{Completed, Place};
use super::recent::Space;
use crate::barrier::WaveInGroup;
use crate::checks::fault::{Detail, Fault, FaultKind, LDS_RACE};
use crate::execute::Context;
use crate::execute::abi::is_unset;
use crate::execute::memory::{LdsAccess, Use, lanes_of};
use crate::execute::writeback::Block;
use cells::{Cells, Stamp};
use hardware::counters::Queue;
pub(super) use patterns::Patterns;
use patterns::Reach;
use plane::{Parked, Plane};

/// What an access is meant as.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Load,
    /// A load that a spin loop repeats.
    Poll,
    Store,
    /// A store that may set a flag or give back a lock.
    FlagStore,
    Atomic,
}

impl Class {
    fn purpose(self) -> Use {
        match self {
            Class::Load | Class::Poll => Use::Read,
            Class::Store | Class::FlagStore => Use::Write,
            Class::Atomic => Use::Update,
        }
    }

    #[inline(always)]
    fn may_race_with(self, other: Class) -> bool {
        use Class::*;
        match (self, other) {
            (Store, _) | (_, Store) => true,
            (Poll, _) | (_, Poll) | (Load, Load) | (Atomic, Atomic) => false,
            (Load | FlagStore | Atomic, Load | FlagStore | Atomic) => true,
        }
    }
}

/// The access at hand.
struct Access<'a> {
    class: Class,
    stamp: Stamp,
    reach: Reach,
    /// What it stores, if it is a store.
    data: &'a Block,
}

impl Access<'_> {
    /// Whether both it and the accesses of class `other` are stores.
    #[inline(always)]
    fn is_store_like(&self, other: Class) -> bool {
        self.class.purpose() == Use::Write && other.purpose() == Use::Write
    }

    /// Whether all that it stores is in `values` already.
    #[inline(always)]
    fn repeats(&self, values: &[u8]) -> bool {
        self.reach.parts().all(|(row, footprint)| footprint.holds(values, &self.data[row..]))
    }
}

#[derive(Default)]
pub(super) struct Lds {
    /// Each is made for the first access that needs it.
    planes: Vec<Plane>,
    waves: usize,
    /// What the latest copies wrote. LDS itself gets their data only later.
    copied: Vec<u8>,
    flags: Flags,
}

impl Lds {
    /// Gets ready for another workgroup.
    pub fn restart(&mut self, waves: usize) {
        self.waves = waves;
        self.planes.iter_mut().for_each(|plane| plane.restart(waves));
        self.flags.clear();
    }

    /// A wave has passed a barrier, and `completed` is what it knows now.
    pub fn pass_barrier(&mut self, wave: WaveInGroup, completed: &Completed) {
        self.planes.iter_mut().for_each(|plane| plane.narrow_open_blocks(wave, completed.of(plane.queue)));
    }

    /// Checks an access, and keeps it. If it is a store, `data` has its values.
    #[inline(always)]
    pub fn access(&mut self, common: &mut Common, cx: &Context, request: &LdsAccess, data: &Block) {
        let (facts, can_race) = (&common.code.insts[cx.index], self.waves > 1 || common.code.mixes_copies_and_ds);
        if !can_race || request.footprint.lanes == 0 || facts.dead_words == u32::MAX {
            return;
        }
        let (queue, wave, reach) = (request.slot.queue, cx.wave.in_group(), common.patterns.reach(request));
        let mut stamp = Stamp { place: Place::latest(cx.wave, queue), index: cx.index, wave, unlocks: false };
        let mut class = Class::Load;

        // Most accesses are loads that have no part in an atomic, and lie far from all that is being written.
        let is_plain_load =
            request.purpose == Use::Read && queue == Queue::Lds && !facts.polls && !common.code.in_lds.prepared_atomics;
        let is_clear =
            |plane: &Plane| !plane.class.may_race_with(Class::Load) || plane.is_clear_for(wave, reach.blocks);
        if !is_plain_load || !self.planes.iter().all(is_clear) {
            (class, stamp.unlocks) = self.examine(common, cx, *request, stamp, reach.clone(), data);
        }

        let plane = self.plane(class, queue, cx.lds.len());
        if plane.park(Parked { stamp, reach, barriers: common.order.of(cx.wave).signalled() }) {
            // What its own wave may yet overtake stays parked.
            let keep_after = overtaking::awaited(common, cx, plane).unwrap_or(Place::LAST);
            plane.trim(wave, common.order.settled(cx.wave).of(queue), keep_after);
        }
    }

    /// Checks an access, and gives its class and whether it gives back a lock.
    #[inline(never)]
    fn examine(
        &mut self,
        common: &mut Common,
        cx: &Context,
        request: LdsAccess,
        stamp: Stamp,
        reach: Reach,
        data: &Block,
    ) -> (Class, bool) {
        let class = classify(common, cx, &request);
        let is_unlock = common.note_intent(cx, Space::Lds, request.purpose, request.footprint);
        let unlocks = is_unlock && class == Class::FlagStore;
        let access = Access { class, stamp: Stamp { unlocks, ..stamp }, reach, data };

        // The check comes first, since a flag can't order its own first value before its read.
        cx.wave.registers.simd.run(
            #[inline(always)]
            || self.check(common, cx, &access),
        );
        if common.code.in_lds.acquires && !matches!(class, Class::Load | Class::Store) {
            self.pass_order_on(common, cx, &request, class);
        }
        overtaking::check(common, cx, &access, request.slot.queue, &self.planes);
        if request.is_copy_into_lds {
            self.copied.resize(cx.lds.len(), 0);
            request.footprint.store(&mut self.copied, data);
        }
        (class, unlocks)
    }

    #[inline(always)]
    fn plane(&mut self, class: Class, queue: Queue, lds_bytes: usize) -> &mut Plane {
        let known = self.planes.iter().position(|plane| (plane.class, plane.queue) == (class, queue));
        let position = known.unwrap_or_else(|| {
            self.planes.push(Plane::new(class, queue, lds_bytes, self.waves));
            self.planes.len() - 1
        });
        &mut self.planes[position]
    }

    /// Takes an access as the read or the write of a flag.
    #[inline(never)]
    fn pass_order_on(&mut self, common: &mut Common, cx: &Context, request: &LdsAccess, class: Class) {
        let (footprint, queue) = (request.footprint, Some(request.slot.queue));
        let flag = FlagAccess { space: Space::Lds, footprint, queue, time: common.order.tick() };
        if common.code.insts[cx.index].acquires {
            common.read_flag(cx, flag, &mut self.flags, |_| {});
        }
        match class {
            Class::FlagStore => {
                common.release(cx, flag);
                self.flags.store(footprint, common.order.of(cx.wave), flag.time);
            }
            Class::Atomic => common.update_flag(cx, flag, &mut self.flags),
            Class::Load | Class::Poll | Class::Store => {}
        }
    }

    #[inline(always)]
    fn check(&mut self, common: &mut Common, cx: &Context, access: &Access) {
        for plane in self.planes.iter_mut().filter(|plane| plane.class.may_race_with(access.class)) {
            if plane.is_clear_for(access.stamp.wave, access.reach.blocks) {
                continue;
            }
            let completed = common.order.of(cx.wave).completed.of(plane.queue);
            let open = plane.open_waves(completed);
            let is_of_copies = !overtaking::is_ds(plane.queue) && !self.copied.is_empty();
            let values = if is_of_copies { &self.copied } else { &*cx.lds };
            if open == 0 || access.is_store_like(plane.class) && access.repeats(values) {
                continue;
            }
            if plane.may_meet_parked(&access.reach, open, completed) {
                let settled = common.order.settled(cx.wave).of(plane.queue);
                WaveInGroup::in_set(open).for_each(|wave| plane.move_to_cells(wave, settled));
            }
            if let Some(cells) =
                plane.cells_that_meet(&access.reach, common.order.of(cx.wave).completed.of(plane.queue))
            {
                Rivals { class: plane.class, queue: plane.queue, cells, values }.report_first_race(common, cx, access);
            }
        }
    }
}

/// The accesses of one plane that the one at hand may race with.
struct Rivals<'a> {
    class: Class,
    queue: Queue,
    cells: &'a Cells,
    /// If they are stores, LDS as they leave it.
    values: &'a [u8],
}

impl Rivals<'_> {
    #[cold]
    fn report_first_race(&self, common: &mut Common, cx: &Context, access: &Access) {
        let Some((lane, byte, rival)) = self.first_race(common, cx, access) else { return };
        let (own, other) = (access.class.purpose(), self.class.purpose());
        let detail = Detail::Race { byte: byte as u32, own, other, other_wave: rival.wave.0 };
        let fault = common.reporter.log.fault(cx, FaultKind::Race, &LDS_RACE, detail);
        let excuse = match [(access.class, access.stamp), (self.class, rival)] {
            [(Class::Load, load), (class, write)] | [(class, write), (Class::Load, load)]
                if class == Class::Atomic || write.unlocks =>
            {
                common.excuse(Space::Lds, load.index, write.index)
            }
            _ => None,
        };
        let producer = Some(cx.address_of(rival.index));
        common.reporter.add(Fault { producer, lane: Some(lane as u8), ..fault }, excuse);
    }

    /// The first lane and byte in which the access races with one of them, and that one.
    fn first_race(&self, common: &Common, cx: &Context, access: &Access) -> Option<(usize, usize, Stamp)> {
        let completed = common.order.of(cx.wave).completed.of(self.queue);
        let are_stores = access.is_store_like(self.class);
        let is_lock = |rival: &Stamp| match [(access.class, access.stamp), (self.class, *rival)] {
            [(Class::FlagStore, store), (Class::Atomic, atomic)]
            | [(Class::Atomic, atomic), (Class::FlagStore, store)] => {
                store.unlocks || common.code.insts[atomic.index].polls
            }
            _ => false,
        };
        for (row, footprint) in access.reach.parts() {
            for lane in lanes_of(footprint.lanes) {
                for (at, byte) in footprint.span(lane).enumerate() {
                    // Triton has every wave that holds a copy of an element store it.
                    if are_stores && access.data[row + at / 4].0[lane].to_le_bytes()[at % 4] == self.values[byte] {
                        continue;
                    }
                    if let Some(&rival) = self.cells.open_at(byte, completed).find(|rival| !is_lock(rival)) {
                        return Some((lane, byte, rival));
                    }
                }
            }
        }
        None
    }
}

#[inline(always)]
fn classify(common: &Common, cx: &Context, request: &LdsAccess) -> Class {
    let LdsAccess { footprint, second, purpose, is_copy_into_lds, .. } = *request;
    let has_reader = common.code.in_lds.polls || common.code.in_lds.exchanges;
    let is_narrow = !is_copy_into_lds && second.is_none() && footprint.bytes as usize <= size_of::<u64>();
    // The first store to a word sets no flag, since a wave that came too early would find garbage there.
    let is_first = || lanes_of(footprint.lanes).any(|lane| is_unset(cx.lds, footprint.span(lane).start));
    match purpose {
        Use::Read if common.code.insts[cx.index].polls => Class::Poll,
        Use::Read => Class::Load,
        Use::Write if has_reader && is_narrow && !is_first() => Class::FlagStore,
        Use::Write => Class::Store,
        Use::Update => Class::Atomic,
    }
}
