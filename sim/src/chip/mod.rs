//! The time of a whole launch on a chip.
//!
//! 1. The kernel is cut down to what its branches and addresses need (`slice`, `outline`), which the `tracer` executes.
//! 2. A `census` of scattered workgroups gives the instructions of the launch, and how long each workgroup is.
//! 3. The accesses of a window of workgroups go through the caches of the whole chip (`walk`). That gives the `traffic`
//!    of each memory instruction at each level.
//! 4. The busiest compute `units` are timed in the [profiler](crate::profile), with their share of each level.
//! 5. If that would draw too much power, the clock falls, and they are timed again.
//!
//! [`crate::run::Launch::time`] is the way in.

mod cache;
mod census;
mod dispatch;
mod estimate;
mod lines;
mod outline;
mod recorder;
mod slice;
mod tracer;
mod traffic;
mod units;
mod usage;
mod walk;

pub use estimate::{Bottleneck, InstCost, LaunchTime, Sample};
pub use hardware::chips::{Chip, ImpossibleFact, KernelKind};
pub use usage::{HitRates, InstKind, Resource, Usage};
pub use walk::{DRAM, L2, MALL, Traffic};

use crate::checks::fault::{Fault, Stop};
use crate::execute::abi::LaunchSetup;
use crate::execute::code::Code;
use crate::execute::memory::Memory;
pub(crate) use estimate::time;
pub(crate) use slice::feeding;
use std::sync::atomic::AtomicBool;

/// What an earlier launch has left in the caches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Caches {
    /// Nothing that this one uses.
    #[default]
    Cold,
    /// What the same launch leaves, as in a benchmark that repeats it.
    Warm,
}

/// How much of a launch is simulated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sampling {
    /// As much as takes about a second.
    #[default]
    Quick,
    /// Every instruction on every compute unit.
    Full,
}

impl Sampling {
    /// The most instructions of a launch that is simulated in full, and the most lines that its accesses touch.
    pub const MOST_IN_FULL: u64 = 1 << 27;
}

/// Where and how to time a launch.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// Its compute units are taken to be of the kernel's target, whatever its own is.
    pub chip: &'a Chip,
    /// What the launch finds in the caches.
    pub caches: Caches,
    /// How much of it to simulate.
    pub sampling: Sampling,
    /// As [`crate::run::Options::budget`], for the instructions that branches and addresses need.
    pub budget: u64,
}

/// Why a launch has no time.
#[derive(Clone, Debug)]
pub enum NoTime {
    /// A workgroup did not reach its end.
    Stopped {
        /// The reason.
        stop: Stop,
        /// If that is a fault, what it was.
        faults: Vec<Fault>,
        /// How many had executed, of those that branches and addresses need.
        instructions: u64,
    },
    /// The chip has a figure that none could have.
    Chip(ImpossibleFact),
    /// It is over [`Sampling::MOST_IN_FULL`].
    TooLongForFull {
        /// About how many it executes.
        instructions: u64,
        /// About how many its accesses touch.
        lines: u64,
    },
}

/// The launch to time.
pub(crate) struct Subject<'a> {
    pub code: &'a Code<'a>,
    pub setup: &'a LaunchSetup<'a>,
    /// As the launch finds it.
    pub memory: &'a Memory<'a>,
    pub cancel: &'a AtomicBool,
}
