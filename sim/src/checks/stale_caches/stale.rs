//! The oldest value that a load may see, and what the kernel lacks if that is not the newest.

use super::release::{Job, NEVER, Write, word_of};
use super::{Caching, DIES, Freshness, StaleCaches, WorkgroupView, blocks};
use crate::caches::{Action, Level};
use crate::checks::fault::{Detail, Fault, FaultKind, Lack, MISSING_ACQUIRE, MISSING_RELEASE, RELEASE_OR_RELAXED};
use crate::execute::memory::{BufferAccess, Loaded};
use crate::execute::{Context, WaveId};
use analysis::flow::InstIndex;
use hardware::Severity;

/// A wave keeps no more unconfirmed faults than this.
const MOST_UNCONFIRMED: usize = 64;

/// A load or an atomic, as far as it decides what is seen.
struct Reader<'a> {
    wave: WaveId,
    unit: u32,
    engine: u32,
    is_in_cluster: bool,
    /// The nearest level at which it may hit.
    level: Level,
    has_several_dies: bool,
    /// Whether it is an atomic. That hides the store from all later readers, so it is judged as if it ran on another die.
    is_atomic: bool,
    fresh: Freshness,
    view: &'a WorkgroupView,
    /// The wave that wrote the workgroup's latest flag.
    flagger: Option<WaveId>,
}

impl Reader<'_> {
    /// Where [`Write::known_to`] has its cache.
    fn cache(&self) -> (usize, u64) {
        (usize::from(self.level != Level::Scalar), 1 << (self.unit % 64))
    }

    /// Whether the load and a write could both be relaxed atomics, which need no order.
    fn may_be_relaxed(&self, write: &Write) -> bool {
        self.level >= Level::L2 && !write.is_dirty
    }

    /// What keeps a write from the load, if anything does. `address_of` gives that of an instruction.
    fn lack(&self, write: &Write, address_of: impl Fn(InstIndex) -> u64) -> Option<Lack> {
        let (&WorkgroupView { flag_time, heard_time, .. }, (cache, bit)) = (self.view, self.cache());
        let is_known = !self.is_atomic && write.known_to[cache] & bit != 0;
        if write.is_instant || write.wave.workgroup == self.wave.workgroup || is_known {
            return None;
        }
        if write.missed <= self.fresh.invalidated {
            return None;
        }
        let is_same_cluster = self.is_in_cluster && write.engine == self.engine;
        let may_be_apart = self.is_atomic && !is_same_cluster || write.engine % DIES != self.engine % DIES;
        let is_far = self.has_several_dies && may_be_apart;
        let arrived = match () {
            _ if write.unit == self.unit && !self.is_atomic => write.time,
            _ if is_far => write.published,
            _ => write.completed,
        };
        let is_due = write.time < flag_time && (!self.may_be_relaxed(write) || self.flagger == Some(write.wave));
        // A flag itself must get past the L2 of its die.
        let is_stuck = self.level >= Level::L2 && is_far && write.is_dirty && arrived == NEVER;
        if (is_due || is_stuck) && arrived > heard_time {
            return Some(match write.write_back {
                _ if !is_far || !write.is_dirty => Lack::Wait,
                Some((time, index)) if time < flag_time => Lack::WaitForWriteBack(address_of(index)),
                _ if write.is_passed_over => Lack::Wait,
                _ => Lack::WriteBack,
            });
        }
        let is_cached = is_due && arrived > self.fresh.since;
        is_cached.then_some(Lack::Invalidate(self.level))
    }
}

impl StaleCaches<'_> {
    /// It acts at once, so it covers no flag that its wave is still reading.
    pub(super) fn invalidate(&mut self, cx: &Context, levels: &[Level]) {
        let unheard =
            self.views[cx.wave.workgroup_slot].wave(cx).pending.iter().find_map(|pending| match pending.job {
                Job::Flag(heard_time) => Some(heard_time),
                _ => None,
            });
        let (heard_time, invalidated) = (unheard.unwrap_or(self.views[cx.wave.workgroup_slot].heard_time), self.tick());
        let (fresh, has_gl1) = (&mut self.fresh[cx.wave.hw_id.compute_unit as usize], self.policy.hierarchy.has_gl1);
        for &level in levels.iter().filter(|&&level| level < Level::L2) {
            // A cache is filled from the next.
            let next = if has_gl1 && level < Level::Gl1 { fresh[Level::Gl1 as usize].since } else { NEVER };
            let since = fresh[level as usize].since.max(heard_time.min(next));
            fresh[level as usize] = Freshness { since, invalidated };
        }
    }

    /// Reports the stores that a load or an atomic may miss. A load gets the old bytes in `values`, while an atomic goes on
    /// with the newest.
    pub(super) fn read_words(
        &mut self,
        cx: &Context,
        caching: Caching,
        access: BufferAccess,
        mut values: Option<&mut Loaded>,
    ) {
        let (BufferAccess { region: number, footprint }, time) = (access, self.tick());
        if !self.journal.has_writes(number) {
            return;
        }
        let (wave, unit, region) = (cx.wave.id, cx.wave.hw_id.compute_unit, &cx.memory.regions[number]);
        let (journal, view) = (&mut self.journal, &self.views[cx.wave.workgroup_slot]);
        let level = if let Action::Load(level) | Action::Atomic(level) = caching.action { Some(level) } else { None };
        let reader = level.map(|level| Reader {
            wave,
            unit,
            engine: cx.wave.hw_id.shader_engine,
            is_in_cluster: cx.wave.cluster_status != 0,
            level,
            has_several_dies: self.policy.has_several_dies,
            is_atomic: matches!(caching.action, Action::Atomic(_)),
            fresh: self.fresh[unit as usize]
                .get(level as usize)
                .copied()
                .unwrap_or(Freshness { since: NEVER, invalidated: time - 1 }),
            view,
            flagger: journal.write(view.flag).map(|flag| flag.wave),
        });
        let (mut latest, mut met_time, mut misses) = ((0, 0), view.met_time, Vec::new());
        // Neighbours mostly come from one write.
        let mut seen = None;
        for (lane, word) in blocks(footprint, 4) {
            let Some((last, old)) = journal.last_write(number, word) else { continue };
            let Some(write) = journal.write(last).filter(|_| seen != Some(last)) else { continue };
            let lack = reader.as_ref().and_then(|it| it.lack(write, |index| cx.address_of(index)));
            let (Some(reader), Some(lack)) = (&reader, lack) else {
                seen = Some(last);
                reader.iter().map(Reader::cache).for_each(|(cache, bit)| write.known_to[cache] |= bit);
                // An atomic also passes on what was written before it.
                if write.wave.workgroup != wave.workgroup || write.is_instant {
                    latest = latest.max((write.time, last));
                }
                if write.wave.workgroup == wave.workgroup && write.wave != wave {
                    met_time = met_time.max(write.time);
                }
                continue;
            };
            let (span, right, mut differs) = (footprint.span(lane), word_of(&region.bytes, word), false);
            for at in span.start.max(4 * word)..span.end.min(4 * word + 4) {
                let (place, change) = (at - span.start, (old ^ right) >> (8 * (at % 4)) & 0xff);
                if let Some(values) = &mut values {
                    *values.word_mut(lane, place / 4) ^= change << (8 * (place % 4));
                }
                differs |= change != 0;
            }
            let rule = match lack {
                Lack::Invalidate(_) => &MISSING_ACQUIRE,
                _ if reader.may_be_relaxed(write) => &RELEASE_OR_RELAXED,
                _ => &MISSING_RELEASE,
            };
            if *rule != MISSING_ACQUIRE {
                write.missed = write.missed.min(time);
            }
            if differs && misses.iter().all(|(_, fault): &(_, Fault)| fault.rule != rule) {
                let (area, size, offset) = (region.area, region.bytes.len() as u64, 4 * word as i64);
                let detail = Detail::Missed { area, offset, size, stale: old, right, writer: write.wave, lack };
                let (producer, lane) =
                    (Some(cx.address_of(write.index)), cx.inst().is_vmem_or_ds().then_some(lane as u8));
                // Machine code doesn't show whether relaxed atomics are meant.
                let severity = if *rule == RELEASE_OR_RELAXED { Severity::Warning } else { Severity::Error };
                let fault =
                    Fault { severity, producer, lane, ..self.log.fault(cx, FaultKind::StaleRead, rule, detail) };
                misses.push(((number, word), fault));
            }
        }
        if values.is_some() || caching.reads_flag {
            self.views[cx.wave.workgroup_slot].met_time = met_time;
            self.hear(cx, latest, caching.reads_flag);
        }
        self.report_misses(cx, access, misses);
    }

    /// The workgroup has read a write, given by its time and its number.
    fn hear(&mut self, cx: &Context, (time, write): (u64, usize), is_flag: bool) {
        let view = &mut self.views[cx.wave.workgroup_slot];
        let heard_time = view.heard_time;
        view.heard_time = heard_time.max(time);
        if is_flag && time > view.flag_time {
            (view.flag_time, view.flag) = (time, write);
            self.start(cx, Job::Flag(heard_time));
        }
    }

    fn report_misses(&mut self, cx: &Context, access: BufferAccess, misses: Vec<((usize, usize), Fault)>) {
        let unconfirmed = &mut self.views[cx.wave.workgroup_slot].wave(cx).unconfirmed;
        unconfirmed.retain(|&((region, word), _)| {
            region != access.region || blocks(access.footprint, 4).all(|(_, read)| read != word)
        });
        for (place, fault) in misses {
            if fault.is_error() {
                self.log.add(fault);
            } else if unconfirmed.len() < MOST_UNCONFIRMED {
                unconfirmed.push((place, fault));
            }
        }
    }
}
