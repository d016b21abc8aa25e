//! The time of a launch file on a chip.

use super::memory::{self, Size};
use super::{Findings, LaunchError, Plan};
use decoder::Target;
use sim::chip::{Caches, Chip, ImpossibleFact, LaunchTime, NoTime, Request, Sampling};
use sim::run::Options;

/// Where and how to time a launch.
#[derive(Clone, Debug)]
pub struct OnChip {
    /// By default, the [nearest](Chip::nearest_to) to the kernel's target.
    pub chip: Option<Chip>,
    /// What the launch finds in the caches.
    pub caches: Caches,
    /// How much of it to simulate.
    pub sampling: Sampling,
    /// As [`Options::budget`].
    pub budget: u64,
}

impl Default for OnChip {
    fn default() -> OnChip {
        OnChip {
            chip: None,
            caches: Caches::default(),
            sampling: Sampling::default(),
            budget: Options::default().budget,
        }
    }
}

/// The time of a launch, and what it holds for.
#[derive(Clone, Debug)]
pub struct Timed {
    /// The estimate, with its reasons.
    pub time: LaunchTime,
    /// The chip that was given or chosen.
    pub chip: Chip,
    /// Whether that only stands in for one that has the kernel's target.
    pub is_stand_in: bool,
    /// What the launch found in the caches.
    pub caches: Caches,
}

/// How [`Plan::time`] has ended.
#[derive(Clone, Debug)]
pub enum Timing {
    /// With a time.
    Done(Box<Timed>),
    /// With a workgroup that did not reach its end, as [`Plan::run`] would report it.
    Stopped(Box<Findings>),
}

impl Timed {
    /// Whether measured times of such kernels on this chip back the estimate.
    pub fn is_calibrated(&self) -> bool {
        !self.is_stand_in && self.time.kind().is_some_and(|kind| self.chip.is_calibrated_for(kind))
    }
}

impl Plan {
    /// Estimates how long the launch takes on a chip. Nothing is checked, and no file is written.
    ///
    /// ```
    /// use scenarios::launch::{OnChip, Plan, Timing};
    ///
    /// let plan = Plan::read("examples/launch/saxpy.toml".as_ref(), &Default::default())?;
    /// let Timing::Done(timed) = plan.time(&OnChip::default())? else { panic!("it has stopped") };
    /// println!("{:.1} µs on {}", timed.time.microseconds, timed.chip.name);
    /// assert!(timed.time.microseconds > timed.chip.launch_us);
    /// # Ok::<(), scenarios::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the launch contradicts its kernel, the chip is of another family, the launch is too long for
    /// [`Sampling::Full`], or the host has too little memory.
    pub fn time(&self, on: &OnChip) -> Result<Timing, LaunchError> {
        // Where a store steers the kernel, its buffer is copied.
        let sizes = self
            .buffers()
            .map(|(_, it)| Size { bytes: it.array.bytes.len() as u64, is_zeros: it.array.bytes.is_zeros });
        memory::check_buffers(sizes)
            .map_err(|lack| LaunchError::new(&self.path, None, format!("copies of the buffers take {lack}")))?;
        let launch = self.launch()?;
        on.time(self.graph().target, |request| launch.time(request))
            .map_err(|why| LaunchError::new(&self.path, None, why))
    }
}

impl OnChip {
    /// Picks the chip for a kernel of `target`, and has `estimate` time the launch on it.
    pub(crate) fn time(
        &self,
        target: Target,
        estimate: impl FnOnce(&Request) -> Result<LaunchTime, NoTime>,
    ) -> Result<Timing, String> {
        let chip = self.chip.as_ref().unwrap_or_else(|| Chip::nearest_to(&target));
        let is_stand_in = !chip.is_of_the_family_of(&target);
        if is_stand_in && self.chip.is_some() {
            return Err(format!("the kernel is for {}, and {} is a {}", target.processor.name, chip.name, chip.target));
        }
        // A relative in the same family has another number of compute units.
        let is_stand_in = is_stand_in || self.chip.is_none() && chip.target != target.processor.name;
        let &OnChip { caches, sampling, budget, .. } = self;
        match estimate(&Request { chip, caches, sampling, budget }) {
            Ok(time) => Ok(Timing::Done(Box::new(Timed { time, chip: chip.clone(), is_stand_in, caches }))),
            Err(NoTime::Stopped { stop, faults, instructions }) => {
                Ok(Timing::Stopped(Box::new(Findings { instructions, ..Findings::of_stop(stop, faults) })))
            }
            Err(NoTime::Chip(ImpossibleFact { key, expected })) => {
                Err(format!("the chip's `{key}` must be {expected}"))
            }
            Err(NoTime::TooLongForFull { instructions, lines }) => {
                let limit = Sampling::MOST_IN_FULL;
                Err(format!(
                    "it executes {instructions} instructions and touches {lines} lines; --full takes up to {limit} of each"
                ))
            }
        }
    }
}
