//! Vector clocks: which accesses of other waves are sure to come before what a wave does next.

use std::rc::Rc;

/// A clock names at most this many waves, so that a counter which a whole grid adds to takes linear time.
const MOST_WAVES: usize = 128;

/// A wave's number in the grid.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct WaveNumber(pub u32);

/// For each wave, the time up to which its accesses come first. Time counts the events of the run, from 1.
#[derive(Clone, Default)]
struct Times {
    /// This holds for every wave. It rises when the oldest of `waves` make room, which can only hide a race.
    floor: u64,
    /// Sorted by wave. Each time is above the floor.
    waves: Vec<(WaveNumber, u64)>,
}

/// A vector clock. Copies share their memory until one changes.
#[derive(Clone, Default)]
pub(super) struct VectorClock(Rc<Times>);

impl VectorClock {
    #[inline]
    pub fn time_of(&self, wave: WaveNumber) -> u64 {
        let Times { floor, waves } = &*self.0;
        waves.binary_search_by_key(&wave, |&(wave, _)| wave).map_or(*floor, |place| waves[place].1)
    }

    /// The bytes of host memory that another copy would keep alive, and that no copy keeps so far.
    pub fn unshared_bytes(&self) -> usize {
        if Rc::strong_count(&self.0) == 1 { size_of_val(&self.0.waves[..]) } else { 0 }
    }

    /// Takes in a release of `wave` at `time`, and the clock that the wave had then.
    pub fn take_in(&mut self, wave: WaveNumber, time: u64, clock: &VectorClock) {
        self.join(clock);
        self.raise(wave, time);
    }

    fn raise(&mut self, wave: WaveNumber, time: u64) {
        if self.time_of(wave) >= time {
            return;
        }
        let times = Rc::make_mut(&mut self.0);
        match times.waves.binary_search_by_key(&wave, |&(wave, _)| wave) {
            Ok(place) => times.waves[place].1 = time,
            Err(place) => times.waves.insert(place, (wave, time)),
        }
        times.make_room();
    }

    /// Takes in all that `other` has.
    pub fn join(&mut self, other: &VectorClock) {
        if Rc::ptr_eq(&self.0, &other.0) || self.0.covers(&other.0) {
            return;
        }
        if other.0.covers(&self.0) {
            return self.clone_from(other);
        }
        let floor = self.0.floor.max(other.0.floor);
        let mut waves = [&self.0.waves[..], &other.0.waves[..]].concat();
        // A stable sort merges two sorted runs in linear time.
        waves.sort_by_key(|&(wave, time)| (wave, std::cmp::Reverse(time)));
        waves.dedup_by_key(|&mut (wave, _)| wave);
        waves.retain(|&(_, time)| time > floor);
        let mut times = Times { floor, waves };
        times.make_room();
        times.waves.shrink_to_fit();
        self.0 = Rc::new(times);
    }
}

impl Times {
    fn covers(&self, other: &Times) -> bool {
        let mut own = self.waves.iter().peekable();
        self.floor >= other.floor
            && other.waves.iter().all(|&(wave, time)| {
                while own.next_if(|(earlier, _)| *earlier < wave).is_some() {}
                time <= self.floor || own.peek().is_some_and(|&&(same, known)| same == wave && known >= time)
            })
    }

    fn make_room(&mut self) {
        if self.waves.len() > MOST_WAVES {
            let mut times = Vec::from_iter(self.waves.iter().map(|&(_, time)| time));
            let dropped = times.len() - MOST_WAVES / 2;
            let floor = *times.select_nth_unstable(dropped).1;
            self.waves.retain(|&(_, time)| time > floor);
            self.floor = floor;
        }
    }
}
