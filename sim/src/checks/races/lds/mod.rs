//! Races in the LDS of one workgroup.
//!
//! An access comes before one of another wave only if it was complete at a release that the other has heard of. The DS
//! operations of a wave execute in order, so a flag in LDS covers the earlier ones with no wait. A barrier doesn't.
//!
//! Most loads are complete for every wave before the next write. So loads are parked, and get into the [`cells`] only
//! if a write comes that they could race with.

mod cells;
mod reach;

use super::Common;
use super::code::AccessFacts;
use super::flags::Flags;
use super::order::{Order, Place};
use super::recent::Space;
use super::report::PossibleGuess;
use crate::checks::fault::{Detail, Fault, FaultKind, LDS_RACE};
use crate::execute::Context;
use crate::execute::abi::is_unset;
use crate::execute::memory::{LdsAccess, Use, lanes_of};
use crate::execute::writeback::Block;
use cells::{Cells, Stamp};
use hardware::counters::Queue;
use reach::{ParkedLoads, Reach};

/// Each time that a wave has parked this many more loads, those that can race no more are dropped.
const PARKED_BETWEEN_DROPS: usize = 64;
const MOST_PARKED: usize = 512;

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

/// The accesses of one class that complete in one queue.
struct Plane {
    class: Class,
    queue: Queue,
    cells: Cells,
}

/// The access at hand.
struct Access<'a> {
    class: Class,
    stamp: Stamp,
    reach: Reach<'a>,
    /// What it stores, if it is a store.
    data: &'a Block,
}

#[derive(Default)]
pub(super) struct Lds {
    /// Each is made for the first access that needs it.
    planes: Vec<Plane>,
    /// One for each wave.
    parked: Vec<ParkedLoads>,
    /// What the latest stores wrote. LDS itself gets the data of a copy only later.
    values: Vec<u8>,
    flags: Flags,
}

impl Lds {
    /// Gets ready for another workgroup.
    pub fn restart(&mut self, waves: usize) {
        self.planes.iter_mut().for_each(|plane| plane.cells.restart(waves));
        self.parked.resize_with(waves, ParkedLoads::default);
        self.parked.iter_mut().for_each(ParkedLoads::clear);
        self.flags.clear();
    }

    /// Checks an access, and keeps it. If it is a store, `data` has its values.
    #[inline(always)]
    pub fn access(&mut self, common: &mut Common, cx: &Context, request: &LdsAccess, data: &Block) {
        let (facts, queue) = (&common.code.insts[cx.index], request.slot.queue);
        if self.parked.len() < 2 || request.footprint.lanes == 0 || facts.dead_words == u32::MAX {
            return;
        }
        let stamp =
            Stamp { place: Place::latest(cx.wave, queue), index: cx.index, wave: cx.wave.id.wave, unlocks: false };
        let mut access = Access { class: Class::Load, stamp, reach: Reach::of(request), data };
        if request.purpose != Use::Read || facts.polls || queue != Queue::Lds {
            return self.access_at_once(common, cx, request, &mut access);
        }
        if common.code.in_lds.prepared_atomics {
            common.recent[cx.wave.slot].add_load(cx.index, Space::Lds, request.footprint);
        }
        self.check(common, cx, &access);
        let parked = &mut self.parked[usize::from(stamp.wave)];
        parked.push(stamp, &access.reach);
        if parked.len().is_multiple_of(PARKED_BETWEEN_DROPS) {
            self.unpark(&mut common.order, cx, stamp.wave.into(), MOST_PARKED);
        }
    }

    /// The same for an access that is not parked.
    #[inline(never)]
    fn access_at_once(&mut self, common: &mut Common, cx: &Context, request: &LdsAccess, access: &mut Access) {
        let (facts, LdsAccess { footprint, purpose, slot, .. }) = (common.code.insts[cx.index], *request);
        access.class = classify(common, cx, request, &facts);
        let recent = &mut common.recent[cx.wave.slot];
        match access.class {
            Class::Load if common.code.in_lds.prepared_atomics => recent.add_load(cx.index, Space::Lds, footprint),
            Class::FlagStore => access.stamp.unlocks = recent.is_unlock(Space::Lds, footprint),
            Class::Atomic if facts.is_exchange => {
                common.reporter.guesses.extend(recent.add_exchange(cx.index, Space::Lds, footprint));
            }
            Class::Atomic if facts.is_min_or_max => {
                let pairs = recent.loads_of(Space::Lds, footprint).map(|load| PossibleGuess { load, write: cx.index });
                common.reporter.pretests.extend(pairs);
            }
            _ => {}
        }
        if purpose != Use::Read {
            self.values.resize(cx.lds.len(), 0);
            for wave in 0..self.parked.len() {
                if self.parked[wave].has_any_after(common.order.of(cx.wave).completed.of(Queue::Lds)[wave]) {
                    self.unpark(&mut common.order, cx, wave, 1);
                }
            }
        }
        // The check comes first, since a flag can't order its own first value before its read.
        self.check(common, cx, access);
        self.pass_order_on(common, cx, request, access.class);

        let completed = common.order.of(cx.wave).completed.of(slot.queue);
        let cells = cells_of(&mut self.planes, access.class, slot.queue, cx.lds.len(), self.parked.len());
        cells.record(access.stamp, &access.reach, completed);
        if purpose == Use::Write {
            access.reach.parts().for_each(|(row, footprint)| footprint.store(&mut self.values, &access.data[row..]));
        }
    }

    /// Takes an access as the read or the write of a flag, if it can be one.
    fn pass_order_on(&mut self, common: &mut Common, cx: &Context, request: &LdsAccess, class: Class) {
        if !common.code.in_lds.acquires || matches!(class, Class::Load | Class::Store) {
            return;
        }
        let (order, footprint) = (&mut common.order, request.footprint);
        let time = order.tick();
        if common.code.insts[cx.index].acquires {
            order.acquire(cx.wave, Some(request.slot.queue), |clock| self.flags.read(footprint, clock, time));
        }
        if class != Class::Poll {
            order.release(cx.wave, time, |queue| queue == request.slot.queue);
        }
        match class {
            Class::FlagStore => self.flags.store(footprint, order.of(cx.wave), time),
            Class::Atomic => self.flags.update(footprint, order.of(cx.wave), time),
            _ => {}
        }
    }

    /// Drops the parked loads of a wave that can race no more. If at least `least` are left, they go into the cells.
    #[inline(never)]
    fn unpark(&mut self, order: &mut Order, cx: &Context, wave: usize, least: usize) {
        let (settled, waves) = (order.settled(cx.wave).of(Queue::Lds), self.parked.len());
        let parked = &mut self.parked[wave];
        parked.drop_up_to(settled[wave]);
        if parked.len() >= least {
            let cells = cells_of(&mut self.planes, Class::Load, Queue::Lds, cx.lds.len(), waves);
            parked.drain(|stamp, reach| cells.record(stamp, reach, settled));
        }
    }

    #[inline(always)]
    fn check(&self, common: &mut Common, cx: &Context, access: &Access) {
        for plane in self.planes.iter().filter(|plane| plane.class.may_race_with(access.class)) {
            let completed = common.order.of(cx.wave).completed.of(plane.queue);
            if plane.cells.has_open(completed) && plane.cells.has_open_in(&access.reach, completed) {
                self.report_first_race(common, cx, access, plane);
            }
        }
    }

    #[cold]
    fn report_first_race(&self, common: &mut Common, cx: &Context, access: &Access, plane: &Plane) {
        let Some((lane, byte, rival)) = self.first_race(common, cx, access, plane) else { return };
        let (own, other) = (access.class.purpose(), plane.class.purpose());
        let detail = Detail::Race { byte: byte as u32, own, other, other_wave: rival.wave };
        let fault = common.reporter.log.fault(cx, FaultKind::Race, &LDS_RACE, detail);
        let excuse = match [(access.class, access.stamp), (plane.class, rival)] {
            [(Class::Load, load), (class, write)] | [(class, write), (Class::Load, load)]
                if common.code.in_lds.prepared_atomics && (class == Class::Atomic || write.unlocks) =>
            {
                Some(PossibleGuess { load: load.index, write: write.index })
            }
            _ => None,
        };
        let producer = Some(cx.address_of(rival.index));
        common.reporter.add(Fault { producer, lane: Some(lane as u8), ..fault }, excuse);
    }

    /// The first lane and byte in which the access races with one of `plane`, and that one.
    fn first_race(
        &self,
        common: &Common,
        cx: &Context,
        access: &Access,
        plane: &Plane,
    ) -> Option<(usize, usize, Stamp)> {
        let completed = common.order.of(cx.wave).completed.of(plane.queue);
        let are_stores = [access.class, plane.class].map(Class::purpose) == [Use::Write; 2];
        let is_lock = |rival: &Stamp| match [(access.class, access.stamp), (plane.class, *rival)] {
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
                    if let Some(&rival) = plane.cells.open_at(byte, completed).find(|rival| !is_lock(rival)) {
                        return Some((lane, byte, rival));
                    }
                }
            }
        }
        None
    }
}

fn classify(common: &Common, cx: &Context, request: &LdsAccess, facts: &AccessFacts) -> Class {
    let LdsAccess { footprint, second, purpose, is_copy_into_lds, .. } = *request;
    let has_reader = common.code.in_lds.polls || common.code.in_lds.exchanges;
    let is_narrow = !is_copy_into_lds && second.is_none() && footprint.bytes as usize <= size_of::<u64>();
    // The first store to a word sets no flag, since a wave that came too early would find garbage there.
    let is_first = || lanes_of(footprint.lanes).any(|lane| is_unset(cx.lds, footprint.span(lane).start));
    match purpose {
        Use::Read if facts.polls => Class::Poll,
        Use::Read => Class::Load,
        Use::Write if has_reader && is_narrow && !is_first() => Class::FlagStore,
        Use::Write => Class::Store,
        Use::Update => Class::Atomic,
    }
}

fn cells_of(planes: &mut Vec<Plane>, class: Class, queue: Queue, lds_bytes: usize, waves: usize) -> &mut Cells {
    let position = planes.iter().position(|plane| (plane.class, plane.queue) == (class, queue)).unwrap_or_else(|| {
        planes.push(Plane { class, queue, cells: Cells::new(lds_bytes, waves) });
        planes.len() - 1
    });
    &mut planes[position].cells
}
