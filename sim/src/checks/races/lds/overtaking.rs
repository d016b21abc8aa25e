//! A copy and a DS access of one wave may overtake each other until a wait has completed the earlier. A DS access to the
//! bytes of a copy *into* LDS is left to the late results, which hold those bytes.

use super::plane::{Parked, Plane};
use super::{Access, Common};
use crate::checks::fault::{Detail, Fault, FaultKind};
use crate::checks::overlap::{lanes_that_meet, overlap};
use crate::checks::races::order::Place;
use crate::execute::Context;
use crate::execute::memory::{Footprint, Use, lanes_of};
use crate::workgroup::ResultUse;
use hardware::counters::{COPY_OVERLAP, Queue, is_lds_copy};

pub(super) fn is_ds(queue: Queue) -> bool {
    matches!(queue, Queue::Lds | Queue::FlatLds)
}

/// The place up to which the waits of a wave have completed the accesses of `plane`, if others can overtake those.
#[inline(always)]
pub(super) fn awaited(common: &Common, cx: &Context, plane: &Plane) -> Option<Place> {
    let is_followed = || plane.queue == Queue::Lds || !is_ds(plane.queue) && plane.class.purpose() == Use::Read;
    if common.code.mixes_copies_and_ds && is_followed() { common.code.awaited(cx.wave, plane.queue) } else { None }
}

/// Reports the accesses of its own wave that `later`, which is in `queue`, may overtake.
#[inline(always)]
pub(super) fn check(common: &Common, cx: &Context, later: &Access, queue: Queue, planes: &[Plane]) {
    let only_reads = later.class.purpose() == Use::Read;
    let may_overtake = || if is_ds(queue) { !only_reads } else { is_lds_copy(cx.inst()) };
    if !common.code.mixes_copies_and_ds || !may_overtake() {
        return;
    }
    for plane in planes.iter().filter(|plane| is_ds(plane.queue) != is_ds(queue)) {
        let purpose = plane.class.purpose();
        let Some(awaited) = awaited(common, cx, plane).filter(|_| !only_reads || purpose != Use::Read) else {
            continue;
        };
        let bounds = later.reach.bounds();
        for earlier in plane.parked_after(later.stamp.wave, awaited) {
            if overlap(&earlier.reach.bounds(), &bounds) {
                let is_ds_load = is_ds(plane.queue) && purpose == Use::Read;
                later.reach.parts().for_each(|(_, part)| judge(common, cx, part, earlier, is_ds_load));
            }
        }
    }
}

#[inline(never)]
fn judge(common: &Common, cx: &Context, later: Footprint, earlier: &Parked, is_ds_load: bool) {
    let lanes = earlier.reach.parts().fold(0, |lanes, (_, part)| lanes | lanes_that_meet(later, part));
    let Some(lane) = lanes_of(lanes).next() else { return };
    // A load whose result no path reads is in no plane. Here the path is known too, up to the copy.
    let (index, barriers) = (earlier.stamp.index, common.order.of(cx.wave).signalled().wrapping_sub(earlier.barriers));
    if is_ds_load && common.result_uses.borrow_mut().past(index, cx.index, barriers) == ResultUse::Never {
        return;
    }
    let (log, detail) = (common.reporter.log, Detail::Early { registers: None, saw: None, value: None });
    let fault = log.fault(cx, FaultKind::MissingWait, &COPY_OVERLAP, detail);
    log.add(Fault { producer: Some(cx.address_of(index)), lane: Some(lane as u8), ..fault });
}
