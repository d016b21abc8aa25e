//! Which GPU a device is, and what a runtime tells programs about it.

use crate::Error;
use crate::chip::{self, Chip};
use crate::escape::command_line;
use crate::launch::{OnChip, Timings, memory};
use decoder::target::PROCESSORS;
use decoder::{Feature, Target};
use hardware::occupancy::{Capacity, SIMDS};
use sim::run::Options;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::LazyLock;

/// Programs work out the bandwidth from a clock and the width of a bus. A chip has only the bandwidth, so this is made up.
const BUS_BITS: u32 = 1024;

/// Asking takes as long as a small launch.
static CORES: LazyLock<NonZeroUsize> =
    LazyLock::new(|| std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN));

/// A product, or a processor that is timed as the product nearest to it.
#[derive(Clone, Debug)]
pub struct Gpu {
    /// The name of the product or of the processor.
    pub name: String,
    /// The code that it runs.
    pub target: Target,
    /// The product that it is, unless it is only a processor.
    product: Option<Chip>,
}

/// What `hipGetDeviceProperties` and its like say.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Properties {
    /// As [`Gpu::name`].
    pub name: String,
    /// The processor, such as `gfx942`.
    pub processor: &'static str,
    /// The same with its modes, such as `gfx942:xnack-`.
    pub target: String,
    /// The first two numbers in the processor's name: 9 and 4 for gfx942.
    pub capability: (u32, u32),
    /// The lanes of a wave, unless a kernel asks for another size.
    pub wave_size: u32,
    /// The compute units; on RDNA, the workgroup processors.
    pub multiprocessors: u32,
    /// The dies that those are on.
    pub dies: u32,
    /// The work-items that one multiprocessor can hold.
    pub threads_per_multiprocessor: u32,
    /// Its VGPRs, counted by lane, and without the half that can be AGPRs.
    pub registers_per_multiprocessor: u32,
    /// Its LDS.
    pub lds_bytes_per_multiprocessor: u32,
    /// The most LDS that a workgroup may have.
    pub lds_bytes: u32,
    /// The L2 of one die.
    pub l2_bytes: u32,
    /// The peak shader clock.
    pub clock_khz: u32,
    /// With two transfers a cycle on [`Properties::memory_bus_bits`], it gives the chip's bandwidth for reads.
    pub memory_clock_khz: u32,
    /// See [`Properties::memory_clock_khz`].
    pub memory_bus_bits: u32,
    /// The memory that the host has left, since that is all that the device can have.
    pub memory_bytes: u64,
}

impl Gpu {
    /// A built-in chip such as `mi300x`, a chip file, or a target such as `gfx1250`. As on ROCm, xnack is off unless the
    /// target says otherwise.
    ///
    /// # Errors
    /// If it is none of those.
    pub fn named(name: &str) -> Result<Gpu, Error> {
        let product =
            if name.starts_with("gfx") && !name.ends_with(".toml") { None } else { Some(chip::choose(name.as_ref())?) };
        let (name, id) = product.as_ref().map_or((name, name), |chip| (&chip.name, &chip.target));
        let target: Target = id.parse().map_err(Error::usage)?;
        let target = format!("{id}:xnack-").parse().ok().filter(|_| !id.contains("xnack")).unwrap_or(target);
        Ok(Gpu { name: name.to_owned(), target, product })
    }

    /// The targets such as gfx11-generic whose code it runs too.
    pub(super) fn generic_targets(&self) -> impl Iterator<Item = Target> {
        let generics = PROCESSORS.iter().filter(|processor| processor.may_stand_for(self.target.processor));
        generics.map(Target::new).filter(|generic| generic.is_related_to(&self.target))
    }

    /// The product whose figures it has.
    pub fn chip(&self) -> &Chip {
        self.product.as_ref().unwrap_or_else(|| Chip::nearest_to(&self.target))
    }

    pub(super) fn multiprocessors(&self) -> u32 {
        (self.chip().compute_units / Chip::compute_units_per_workgroup(&self.target)).max(1)
    }

    /// One timing on every core. It has all the chip's compute units, since a kernel may count on as many workgroups
    /// being resident as on the chip.
    pub fn timings(&self) -> Timings {
        let options = Options { compute_units: self.multiprocessors(), ..Options::default() };
        Timings { options, jobs: *CORES, ..Timings::default() }
    }

    /// The options with which `wavesim run` has the same machine as a launch with `timings`, but for the seed.
    pub fn run_options(&self, timings: &Timings) -> Vec<OsString> {
        let Options { compute_units, budget, .. } = timings.options;
        let mut words = format!("--target {} --compute-units {compute_units}", self.target);
        if budget != Options::default().budget {
            words += &format!(" --budget {budget}");
        }
        words.split(' ').map(OsString::from).collect()
    }

    /// The command that repeats a launch with `timings` that was saved as `file`.
    pub fn replay_command(&self, file: &Path, timings: &Timings) -> String {
        let command = command_line("wavesim run", [file.into()].into_iter().chain(self.run_options(timings)));
        format!("{command} --seed {} --runs {}", timings.options.seed, timings.runs)
    }

    /// The default way to time a launch on it.
    pub fn on_chip(&self) -> OnChip {
        OnChip { chip: self.product.clone(), ..OnChip::default() }
    }

    /// What a runtime says of it.
    pub fn properties(&self) -> Properties {
        let (chip, target, capacity) = (self.chip(), &self.target, Capacity::of(&self.target));
        let digits = target.processor.name.trim_start_matches("gfx");
        let (major, rest) = digits.split_at(digits.len().saturating_sub(2));
        let minor = rest.chars().next().and_then(|digit| digit.to_digit(16));
        let register_halves = if target.has(Feature::UnifiedAgprs) { 2 } else { 1 };
        Properties {
            name: self.name.clone(),
            processor: target.processor.name,
            target: target.to_string(),
            capability: (major.parse().unwrap_or(0), minor.unwrap_or(0)),
            wave_size: target.lanes(),
            multiprocessors: self.multiprocessors(),
            dies: chip.dies,
            threads_per_multiprocessor: SIMDS * capacity.most_waves * target.lanes(),
            registers_per_multiprocessor: SIMDS * capacity.vector_registers * target.lanes() / register_halves,
            lds_bytes_per_multiprocessor: capacity.lds_bytes,
            lds_bytes: capacity.workgroup_lds_bytes,
            l2_bytes: chip.l2_kib.saturating_mul(1024),
            clock_khz: (chip.peak_mhz * 1e3) as u32,
            memory_clock_khz: (chip.dram_read_gb_per_s * 1e6 / f64::from(2 * BUS_BITS / 8)) as u32,
            memory_bus_bits: BUS_BITS,
            memory_bytes: memory::available_bytes().unwrap_or(u32::MAX.into()),
        }
    }
}
