//! How long memory takes: for each class of operation, a mixture of ranges.

use super::Class;
use crate::schedule::Seeded;
use decoder::Target;
use hardware::counters::Queue;
use hardware::timing::{Level, Timing};
use std::ops::RangeInclusive;

/// How often the caches hit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Preset {
    /// Every load hits the first cache.
    Hot,
    /// Most scalar loads hit their cache, and most vector loads one of the caches.
    #[default]
    Typical,
    /// Every access goes to DRAM.
    Cold,
}

impl Preset {
    /// Every preset, the fastest first.
    pub const ALL: [Preset; 3] = [Preset::Hot, Preset::Typical, Preset::Cold];

    /// Its name on the command line and in latency files.
    pub fn name(self) -> &'static str {
        ["hot", "typical", "cold"][self as usize]
    }

    /// The preset with a name.
    pub fn named(name: &str) -> Option<Preset> {
        Preset::ALL.into_iter().find(|preset| preset.name() == name)
    }

    /// The weight of each level. Those of `Typical` are our choice, and no measurement.
    fn mixture(self, class: Class) -> &'static [(u32, Level)] {
        match (self, class) {
            (Preset::Cold, _) => &[(1, Level::Dram)],
            // The first cache passes every store on.
            (_, Class::Store) => &[(1, Level::L2)],
            (Preset::Hot, _) => &[(1, Level::First)],
            (_, Class::Scalar) => &[(80, Level::First), (15, Level::L2), (5, Level::Dram)],
            _ => &[(25, Level::First), (45, Level::L2), (10, Level::Mall), (20, Level::Dram)],
        }
    }
}

/// Some of the accesses of a class. Each latency in their range is as likely as any other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// How many they are, beside the other parts.
    pub weight: u32,
    /// How long they take.
    pub cycles: RangeInclusive<u32>,
}

/// The latencies of one class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Distribution {
    parts: Vec<Part>,
    weight: u32,
    mean: u32,
}

impl Distribution {
    /// The longest latency.
    pub const MOST_CYCLES: u32 = 1_000_000;

    /// A mixture. There is none if the weights add up to 0 or overflow, or a range is empty or past the limit.
    pub fn new(parts: Vec<Part>) -> Option<Distribution> {
        let weight = parts.iter().try_fold(0, |sum: u32, part| sum.checked_add(part.weight))?;
        if parts.iter().any(|part| part.cycles.is_empty() || *part.cycles.end() > Self::MOST_CYCLES) {
            return None;
        }
        let twice = |part: &Part| u64::from(part.weight) * u64::from(part.cycles.start() + part.cycles.end());
        let mean = (parts.iter().map(twice).sum::<u64>() + u64::from(weight)).checked_div(2 * u64::from(weight))?;
        Some(Distribution { parts, weight, mean: mean as u32 })
    }

    /// The ranges of latencies that it mixes.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// Its mean, which is the nominal latency.
    pub fn mean(&self) -> u32 {
        self.mean
    }

    pub(super) fn draw(&self, draws: &mut Seeded) -> u32 {
        let mut rest = draws.below(self.weight);
        let is_drawn = |part: &&Part| rest.checked_sub(part.weight).map(|left| rest = left).is_none();
        let cycles = &self.parts.iter().find(is_drawn).expect("the draw is below the sum of the weights").cycles;
        cycles.start() + draws.below(cycles.end() - cycles.start() + 1)
    }
}

/// The latencies of every class: from the issue of an access to the release of its wait, with nothing else in flight.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LatencyProfile {
    /// By the number of the [`Class`].
    pub classes: [Distribution; Class::ALL.len()],
}

impl LatencyProfile {
    /// The published latencies of a target's family, mixed as `preset` says.
    pub fn preset(target: &Target, preset: Preset) -> LatencyProfile {
        let timing = Timing::of(target);
        let part =
            |class, &(weight, level)| Part { weight, cycles: timing.caches.latency(level, class == Class::Scalar) };
        let parts = |class| match class {
            Class::Lds => vec![Part { weight: 1, cycles: timing.caches.lds..=timing.caches.lds }],
            Class::Other => vec![Part { weight: 1, cycles: timing.memory(Queue::ColourExport) }],
            _ => preset.mixture(class).iter().map(|share| part(class, share)).collect(),
        };
        LatencyProfile { classes: Class::ALL.map(|class| Distribution::new(parts(class)).expect("a preset is sound")) }
    }

    /// The latencies of one class.
    pub fn of(&self, class: Class) -> &Distribution {
        &self.classes[class as usize]
    }

    /// The same with every scalar and vector latency multiplied by `factor`. LDS is on the compute unit, and stays.
    #[must_use]
    pub fn scaled(&self, factor: f64) -> LatencyProfile {
        let scale = |cycles: &u32| ((f64::from(*cycles) * factor).round() as u32).clamp(1, Distribution::MOST_CYCLES);
        let mut scaled = self.clone();
        for class in [Class::Scalar, Class::Load, Class::Store] {
            let part =
                |it: &Part| Part { weight: it.weight, cycles: scale(it.cycles.start())..=scale(it.cycles.end()) };
            let parts = self.of(class).parts.iter().map(part).collect();
            scaled.classes[class as usize] = Distribution::new(parts).expect("scaling keeps the weights and the order");
        }
        scaled
    }
}

/// Where the latencies of a run come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Draw {
    /// Each is the mean of its class.
    Nominal,
    /// Each is random. A wave draws from its own stream, so a change to the waits changes no latency.
    Seeded {
        /// The seed that all runs of a series share.
        seed: u64,
        /// The number of the run.
        run: u32,
    },
}
