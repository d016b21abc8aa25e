//! `wavesim time`.

use clap::Args;
use clap::builder::RangedU64ValueParser;
use scenarios::profile::{FileError, Latencies};
use sim::profile::{Occupancy, Route};
use std::path::PathBuf;

const MAX_RUNS: u64 = 100_000;
/// No SIMD holds more.
const MAX_WAVES: u32 = 20;

/// The options of each command that uses the profiler.
#[derive(Args)]
#[command(next_help_heading = "Timing")]
pub struct TimingOptions {
    /// The memory latencies: hot, typical, cold, or a TOML file
    #[arg(long, value_name = "PRESET|FILE", default_value = "typical")]
    pub latency: PathBuf,
    /// The waves that share a SIMD, or `full` for as many as the kernel's occupancy allows
    #[arg(long, value_name = "N|full", value_parser = waves)]
    pub waves: Option<Waves>,
    /// How often a path that wavesim chooses goes through each loop
    #[arg(long, value_name = "N", default_value_t = 8)]
    #[arg(value_parser = RangedU64ValueParser::<u32>::new().range(1..=Route::MOST_INSTRUCTIONS))]
    pub trips: u32,
    /// The seed of the runs with random latencies
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// How many of those runs to make
    #[arg(long, value_name = "N", default_value_t = 20)]
    #[arg(value_parser = RangedU64ValueParser::<u32>::new().range(0..=MAX_RUNS))]
    pub runs: u32,
}

#[derive(Clone, Copy)]
pub enum Waves {
    Count(u32),
    Full,
}

impl Waves {
    pub fn at(self, occupancy: &Occupancy) -> u32 {
        match self {
            Waves::Count(count) => count,
            Waves::Full => occupancy.waves,
        }
    }
}

fn waves(text: &str) -> Result<Waves, String> {
    match text.parse() {
        Ok(count @ 1..=MAX_WAVES) => Ok(Waves::Count(count)),
        _ if text == "full" => Ok(Waves::Full),
        _ => Err(format!("expected a number from 1 to {MAX_WAVES}, or `full`")),
    }
}

impl TimingOptions {
    pub fn latencies(&self) -> Result<Latencies, FileError> {
        Latencies::choose(&self.latency)
    }
}
