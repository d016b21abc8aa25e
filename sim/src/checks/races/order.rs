//! What each wave is sure to come after.
//!
//! A wave *releases* when it signals a barrier, writes what may be a flag, or ends. Whoever passes that barrier or reads
//! that flag gets the time of the release into its vector clock, and so comes after all that the wave had *issued* by
//! then. What had also *completed* by then is less, and each wave keeps a list of that for the others of its workgroup.

use super::clock::{VectorClock, WaveNumber};
use crate::barrier::{BarrierId, WaveInGroup};
use crate::caches::Level;
use crate::execute::abi::LaunchSetup;
use crate::execute::{NewWorkgroup, WaveState, WorkgroupSlot};
use hardware::counters::Queue;
use hashbrown::HashMap;

/// A wave's list of releases is thinned out when it is this long.
const MOST_RELEASES: usize = 256;
/// A wave keeps the oldest of its flag reads in flight, up to this many.
const MOST_FLAG_READS: usize = 64;
/// Once this many flags for other workgroups have been written, what was complete at them is forgotten.
const MOST_PUBLISHED: usize = 1 << 16;

/// An operation's number among those of its wave in its queue, from 1.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place(u32);

impl Place {
    /// It is before the first operation.
    pub const NONE: Place = Place(0);
    pub const LAST: Place = Place(u32::MAX);

    #[inline(always)]
    fn new(number: u64) -> Place {
        Place(u32::try_from(number).unwrap_or(u32::MAX))
    }

    /// That of the wave's latest operation in `queue`.
    #[inline(always)]
    pub fn latest(wave: &WaveState, queue: Queue) -> Place {
        Place::new(wave.progress.issued(queue))
    }
}

/// A queue in which a kernel accesses memory or LDS.
#[derive(Clone, Copy)]
pub(super) struct UsedQueue {
    pub queue: Queue,
    /// An operation is complete once this many later ones have issued, since a full counter stalls issue.
    pub capacity: u64,
}

impl UsedQueue {
    /// The place up to which the wave's waits have shown its operations complete.
    #[inline(always)]
    pub fn awaited(self, wave: &WaveState) -> Place {
        Place::new(wave.progress.completed(self.queue, self.capacity))
    }
}

/// For each queue and each wave of a workgroup, the place up to which its operations are complete.
#[derive(Default)]
pub(super) struct Completed {
    pub waves: usize,
    places: Vec<Place>,
}

impl Completed {
    fn restart(&mut self, waves: usize) {
        self.waves = waves;
        self.places.clear();
        self.places.resize(Queue::COUNT * waves, Place::NONE);
    }

    /// A place for each wave.
    #[inline(always)]
    pub fn of(&self, queue: Queue) -> &[Place] {
        &self.places[queue as usize * self.waves..][..self.waves]
    }

    fn of_mut(&mut self, queue: Queue) -> &mut [Place] {
        &mut self.places[queue as usize * self.waves..][..self.waves]
    }
}

/// What was complete of a wave's operations in its releases from `time` on.
#[derive(Default)]
struct Release {
    time: u64,
    completed: [Place; Queue::COUNT],
}

/// A read of a flag that its wave has not awaited. Its value may yet come from a write that is still to be made.
struct FlagRead {
    queue: Queue,
    place: Place,
    /// What the wave comes after without it.
    clock: VectorClock,
}

/// What one wave is sure to come after.
#[derive(Default)]
pub(super) struct WaveOrder {
    pub number: WaveNumber,
    pub clock: VectorClock,
    /// Its own operations count as complete, since other checks judge a wave against itself.
    pub completed: Completed,
    /// Its clock when it last invalidated its scalar cache, and its vector cache.
    fresh: [VectorClock; 2],
    /// The oldest comes first.
    flag_reads: Vec<FlagRead>,
    /// How many barriers it has signalled, and how many it has passed.
    signalled: u32,
    passed: u32,
}

impl WaveOrder {
    /// Its clock when it last invalidated the scalar cache or the vector cache.
    pub fn fresh(&self, cache: Level) -> &VectorClock {
        &self.fresh[cache as usize]
    }

    /// How many times it has signalled the barrier of its workgroup. The count wraps.
    #[inline(always)]
    pub fn signalled(&self) -> u32 {
        self.signalled
    }

    /// Takes in what comes before a barrier, which holds at once.
    fn pass(&mut self, barrier: &VectorClock) {
        self.clock.join(barrier);
        self.flag_reads.iter_mut().for_each(|read| read.clock.join(barrier));
    }

    fn drop_awaited_reads(&mut self, wave: &WaveState, queues: &[UsedQueue]) {
        if !self.flag_reads.is_empty() {
            let completed = completed_places(wave, queues, |_| false);
            self.flag_reads.retain(|read| read.place > completed[read.queue as usize]);
        }
    }
}

/// What comes before all the signals of a named barrier or of a cluster's, and before its latest completion.
#[derive(Default)]
struct CountedOrder {
    signalled: VectorClock,
    completed: VectorClock,
}

#[derive(Default)]
struct WorkgroupOrder {
    waves: Vec<WaveOrder>,
    /// For each wave, the oldest first. The first is from time 0.
    releases: Vec<Vec<Release>>,
    /// What comes before the even barriers, and the odd ones. A wave may signal the next before all have passed one.
    barriers: [VectorClock; 2],
    /// By the number of a named barrier. The first workgroup of a cluster has that of the cluster at 0.
    counted: Vec<CountedOrder>,
    /// What is complete for every wave that has not ended, unless that is out of date.
    settled: Completed,
    is_settled_current: bool,
}

/// For each queue, the place up to which a wave's waits have shown it complete, or its latest if `is_covered` picks it.
fn completed_places(
    wave: &WaveState,
    queues: &[UsedQueue],
    is_covered: impl Fn(Queue) -> bool,
) -> [Place; Queue::COUNT] {
    let mut completed = [Place::NONE; Queue::COUNT];
    for used @ &UsedQueue { queue, .. } in queues {
        completed[queue as usize] = if is_covered(queue) { Place::latest(wave, queue) } else { used.awaited(wave) };
    }
    completed
}

/// The place in `releases` of the one that holds at `time`.
fn release_at(releases: &[Release], time: u64) -> usize {
    match releases {
        [.., last] if last.time <= time => releases.len() - 1,
        [.., before_last, _] if before_last.time <= time => releases.len() - 2,
        _ => releases.partition_point(|release| release.time <= time) - 1,
    }
}

impl WorkgroupOrder {
    /// Brings [`WaveOrder::completed`] up to date with the wave's clock.
    fn learn(&mut self, wave: WaveInGroup, queues: &[UsedQueue]) {
        let first = self.waves[0].number;
        let WaveOrder { clock, completed, .. } = &mut self.waves[wave];
        for (other, releases) in self.releases.iter().enumerate() {
            let time = clock.time_of(WaveNumber(first.0 + other as u32));
            let release = &releases[release_at(releases, time)];
            for &UsedQueue { queue, .. } in queues {
                let known = &mut completed.of_mut(queue)[other];
                *known = release.completed[queue as usize].max(*known);
            }
        }
        self.is_settled_current = false;
    }

    /// Drops the older releases of a wave, but for those that a wave or a barrier of the workgroup is at. The next one
    /// that stays takes the place of each, so a flag that is read very late may seem to cover more than it does.
    #[cold]
    fn thin_releases(&mut self, wave: WaveInGroup) {
        let (number, releases) = (self.waves[wave].number, &mut self.releases[wave]);
        let clocks = self.waves.iter().map(|it| &it.clock).chain(&self.barriers);
        let in_use = Vec::from_iter(clocks.map(|clock| release_at(releases, clock.time_of(number))));
        let mut dropped_since = None;
        for (position, release) in std::mem::take(releases).into_iter().enumerate() {
            let time = dropped_since.take().unwrap_or(release.time);
            if position >= MOST_RELEASES / 2 || in_use.contains(&position) {
                releases.push(Release { time, ..release });
            } else {
                dropped_since = Some(time);
            }
        }
    }
}

/// The order among all waves of a run.
pub(super) struct Order<'r> {
    queues: &'r [UsedQueue],
    waves_per_workgroup: u32,
    cluster_size: u32,
    /// One for each workgroup slot.
    workgroups: Vec<WorkgroupOrder>,
    /// By its time, what was complete of the writer's operations at each write of a flag for other workgroups.
    published: HashMap<(WaveNumber, u64), [Place; Queue::COUNT]>,
    time: u64,
}

impl<'r> Order<'r> {
    pub fn new(queues: &'r [UsedQueue], setup: &LaunchSetup, workgroup_slots: u32) -> Self {
        let workgroups = (0..workgroup_slots).map(|_| WorkgroupOrder::default()).collect();
        let (waves_per_workgroup, cluster_size) = (setup.most_waves(), setup.clusters.size());
        Order { queues, waves_per_workgroup, cluster_size, workgroups, published: HashMap::new(), time: 0 }
    }

    /// A workgroup starts, and nothing comes before its waves.
    pub fn start(&mut self, workgroup: &NewWorkgroup) {
        let (order, count) = (&mut self.workgroups[workgroup.slot], workgroup.waves.len());
        let empty = VectorClock::default();
        order.waves.resize_with(count, WaveOrder::default);
        order.releases.resize_with(count, Vec::new);
        for (own, (wave, releases)) in order.waves.iter_mut().zip(&mut order.releases).enumerate() {
            wave.number = WaveNumber(workgroup.number * self.waves_per_workgroup + own as u32);
            (wave.clock, wave.fresh) = (empty.clone(), [empty.clone(), empty.clone()]);
            (wave.signalled, wave.passed) = (0, 0);
            wave.flag_reads.clear();
            wave.completed.restart(count);
            self.queues.iter().for_each(|used| wave.completed.of_mut(used.queue)[own] = Place::LAST);
            releases.clear();
            releases.push(Release::default());
        }
        order.barriers = [empty.clone(), empty];
        order.counted.clear();
        order.settled.restart(count);
        order.is_settled_current = false;
    }

    /// The time of a new event.
    #[inline]
    pub fn tick(&mut self) -> u64 {
        self.time += 1;
        self.time
    }

    #[inline(always)]
    pub fn of(&self, wave: &WaveState) -> &WaveOrder {
        &self.workgroups[wave.workgroup_slot].waves[wave.in_group()]
    }

    /// The number in the grid of a wave's workgroup, and the wave's number in that.
    pub fn locate(&self, wave: WaveNumber) -> (u32, WaveInGroup) {
        (wave.0 / self.waves_per_workgroup, WaveInGroup((wave.0 % self.waves_per_workgroup) as u8))
    }

    /// What is complete for every wave of this wave's workgroup. No access to come can race with that.
    pub fn settled(&mut self, wave: &WaveState) -> &Completed {
        let order = &mut self.workgroups[wave.workgroup_slot];
        if !std::mem::replace(&mut order.is_settled_current, true) {
            for &UsedQueue { queue, .. } in self.queues {
                let settled = order.settled.of_mut(queue);
                settled.fill(Place::LAST);
                for wave in &order.waves {
                    settled.iter_mut().zip(wave.completed.of(queue)).for_each(|(all, &one)| *all = one.min(*all));
                }
            }
        }
        &order.settled
    }

    /// The wave releases at `time` what its waits have shown complete, and all that it has issued in the queues that
    /// `is_covered` picks.
    pub fn release(&mut self, wave: &WaveState, time: u64, is_covered: impl Fn(Queue) -> bool) {
        let completed = completed_places(wave, self.queues, is_covered);
        let (order, own) = (&mut self.workgroups[wave.workgroup_slot], wave.in_group());
        let releases = &mut order.releases[own];
        if releases.last().is_some_and(|last| last.completed != completed) {
            releases.push(Release { time, completed });
        }
        if releases.len() >= MOST_RELEASES {
            order.thin_releases(own);
        }
    }

    /// The wave's release at `time` writes a flag that other workgroups may read.
    pub fn publish(&mut self, wave: &WaveState, time: u64) {
        if self.published.len() == MOST_PUBLISHED {
            self.published.clear();
        }
        self.published.insert((self.of(wave).number, time), completed_places(wave, self.queues, |_| false));
    }

    /// Whether the last that `clock` has heard of `writer` is such a flag, with this operation still in flight at it.
    pub fn is_published_early(&self, clock: &VectorClock, writer: WaveNumber, queue: Queue, place: Place) -> bool {
        self.published.get(&(writer, clock.time_of(writer))).is_some_and(|completed| place > completed[queue as usize])
    }

    /// The wave's latest operation in `queue` reads flags, whose clocks `join` adds to its own.
    pub fn acquire(&mut self, wave: &WaveState, queue: Option<Queue>, join: impl FnOnce(&mut VectorClock)) {
        let (order, own) = (&mut self.workgroups[wave.workgroup_slot], wave.in_group());
        let reader = &mut order.waves[own];
        reader.drop_awaited_reads(wave, self.queues);
        if let Some(queue) = queue.filter(|_| reader.flag_reads.len() < MOST_FLAG_READS) {
            reader.flag_reads.push(FlagRead { queue, place: Place::latest(wave, queue), clock: reader.clock.clone() });
        }
        join(&mut reader.clock);
        order.learn(own, self.queues);
    }

    /// The wave invalidates these caches. That is no acquire for a flag whose read it has not awaited.
    pub fn invalidate(&mut self, wave: &WaveState, caches: &[Level]) {
        let order = &mut self.workgroups[wave.workgroup_slot].waves[wave.in_group()];
        order.drop_awaited_reads(wave, self.queues);
        let clock = order.flag_reads.first().map_or(&order.clock, |read| &read.clock);
        for &cache in caches.iter().filter(|&&cache| cache <= Level::Vector) {
            order.fresh[cache as usize].clone_from(clock);
        }
    }

    /// The order of a barrier, unless it is the workgroup's own.
    fn counted(&mut self, workgroup: WorkgroupSlot, barrier: BarrierId) -> Option<&mut CountedOrder> {
        let (workgroup, number) = match barrier {
            BarrierId::Workgroup => return None,
            BarrierId::Cluster => (WorkgroupSlot(workgroup.0 - workgroup.0 % self.cluster_size), 0),
            BarrierId::Named(number) => (workgroup, usize::from(number)),
        };
        let counted = &mut self.workgroups[workgroup].counted;
        if counted.len() <= number {
            counted.resize_with(number + 1, CountedOrder::default);
        }
        Some(&mut counted[number])
    }

    /// The wave signals a barrier.
    pub fn signal(&mut self, wave: &WaveState, barrier: BarrierId) {
        if barrier == BarrierId::Workgroup {
            return self.arrive(wave, false);
        }
        let time = self.tick();
        self.release(wave, time, |_| false);
        let (number, clock) = (self.of(wave).number, self.of(wave).clock.clone());
        if let Some(counted) = self.counted(wave.workgroup_slot, barrier) {
            counted.signalled.take_in(number, time, &clock);
        }
    }

    /// A named barrier or that of a cluster has all its signals.
    pub fn complete(&mut self, workgroup: WorkgroupSlot, barrier: BarrierId) {
        if let Some(counted) = self.counted(workgroup, barrier) {
            counted.completed.clone_from(&counted.signalled);
        }
    }

    /// The wave ends. That completes all that it has in flight, and counts for every barrier to come.
    pub fn end(&mut self, wave: &WaveState) {
        self.arrive(wave, true);
        let order = &mut self.workgroups[wave.workgroup_slot];
        order.waves[wave.in_group()].completed.places.fill(Place::LAST);
        order.is_settled_current = false;
    }

    fn arrive(&mut self, wave: &WaveState, has_ended: bool) {
        let time = self.tick();
        self.release(wave, time, |_| has_ended);
        let order = &mut self.workgroups[wave.workgroup_slot];
        let wave = &mut order.waves[wave.in_group()];
        order.barriers[wave.signalled as usize % 2].take_in(wave.number, time, &wave.clock);
        wave.signalled = wave.signalled.wrapping_add(1);
    }

    pub fn pass_barrier(&mut self, wave: &WaveState, barrier: BarrierId) {
        let counted = self.counted(wave.workgroup_slot, barrier).map(|counted| counted.completed.clone());
        let (order, own) = (&mut self.workgroups[wave.workgroup_slot], wave.in_group());
        let wave = &mut order.waves[own];
        wave.pass(counted.as_ref().unwrap_or(&order.barriers[wave.passed as usize % 2]));
        wave.passed = wave.passed.wrapping_add(counted.is_none().into());
        order.learn(own, self.queues);
    }
}
