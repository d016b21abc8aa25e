//! The options that several commands share.

use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use clap::{Args, value_parser};
use decoder::WorkgroupSize;
use decoder::{Target, asm};
use regex_lite::Regex;
use reports::Format;
use scenarios::Error;
use scenarios::sweep::Sweep;
use scenarios::time::{Latencies, Settings, Waves};
use sim::profile::{Preset, Route};
use sim::run::Options;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

const MAX_COMPUTE_UNITS: i64 = 512;
const MAX_TIMED_RUNS: u64 = 100_000;
/// No SIMD holds more.
const MAX_WAVES: u32 = 20;
const MAX_JOBS: u64 = 1024;
/// The most runs that `verify` and `run` make.
pub const MAX_RUNS: u64 = 1_000_000;

/// Parses the name of a format, which must be one of `names`.
pub fn format_among(names: &'static [&'static str]) -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(names).map(|name| match name.as_str() {
        "json" => Format::Json,
        "sarif" => Format::Sarif,
        _ => Format::Text,
    })
}

pub const ALL_FORMATS: &[&str] = &["text", "json", "sarif"];
pub const TEXT_OR_JSON: &[&str] = &["text", "json"];

/// The format of something that has no SARIF form; `what` names it in the error.
pub fn without_sarif(format: Format, what: &str) -> Result<Format, Error> {
    if format == Format::Sarif { Err(Error::Usage(format!("{what} is text or JSON, not SARIF"))) } else { Ok(format) }
}

#[derive(Args)]
pub struct Jobs {
    /// The threads to use [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_JOBS))]
    jobs: Option<usize>,
}

impl Jobs {
    pub fn count(&self) -> NonZeroUsize {
        let given = self.jobs.and_then(NonZeroUsize::new);
        given.or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputOptions {
    /// The target of assembly that names none, and the one to pick from a bundle: gfx942, gfx90a:xnack-
    #[arg(long, value_name = "ID")]
    target: Option<Target>,
    /// On RDNA, take code that states no wave size to be wave64
    #[arg(long)]
    wave64: bool,
    /// Search this directory for .include files
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Define an assembler symbol
    #[arg(long, value_name = "NAME=VALUE", value_parser = definition)]
    defsym: Vec<(String, i64)>,
}

fn definition(text: &str) -> Result<(String, i64), &'static str> {
    const EXPECTED: &str = "expected a name and an integer, such as TILE=64 or MASK=0xff";
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or(EXPECTED)?;
    let value = match value.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).map(u64::cast_signed),
        None => value.parse(),
    };
    Ok((name.to_owned(), value.map_err(|_| EXPECTED)?))
}

/// The option of each command that proves a workgroup's accesses to LDS.
#[derive(Args)]
pub struct WorkgroupOption {
    /// The work-items of a workgroup, for each kernel whose metadata allows that size [default: from the metadata]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = extent)]
    pub workgroup: Option<[u32; 3]>,
}

impl WorkgroupOption {
    /// This option again, for a replay command.
    pub fn words(&self) -> impl Iterator<Item = OsString> {
        self.workgroup.into_iter().flat_map(|[x, y, z]| ["--workgroup".into(), format!("{x},{y},{z}").into()])
    }
}

fn extent(text: &str) -> Result<[u32; 3], String> {
    let sizes: Option<Vec<u32>> = text.split(',').map(|size| size.parse().ok()).collect();
    let extent =
        sizes.filter(|sizes| sizes.len() <= 3).map(|sizes| [0, 1, 2].map(|axis| *sizes.get(axis).unwrap_or(&1)));
    extent.filter(|&extent| WorkgroupSize::Exactly(extent).is_possible()).ok_or_else(|| {
        format!("expected up to three sizes, such as 256 or 64,4, for 1 to {} work-items", Target::LARGEST_WORKGROUP)
    })
}

impl InputOptions {
    pub fn options(&self) -> asm::Options {
        asm::Options {
            target: self.target,
            wave64: self.wave64,
            workgroup: None,
            include_dirs: self.include.clone(),
            defsyms: self.defsym.clone(),
            takes_pseudos: false,
        }
    }

    /// The sweep over the functions in `paths` that `kernel` selects.
    pub fn sweep(&self, paths: &[PathBuf], kernel: Option<Regex>, jobs: &Jobs) -> Sweep {
        Sweep { reading: self.options(), kernel, jobs: jobs.count(), ..Sweep::of(paths) }
    }

    /// The same options as words of a command.
    pub fn words(&self) -> Vec<OsString> {
        let mut words = Vec::new();
        words.extend(self.target.iter().flat_map(|target| ["--target".into(), target.to_string().into()]));
        words.extend(self.wave64.then(|| "--wave64".into()));
        words.extend(self.include.iter().map(|dir| ["-I".as_ref(), dir.as_os_str()].into_iter().collect()));
        words.extend(self.defsym.iter().map(|(name, value)| format!("--defsym={name}={value}").into()));
        words
    }
}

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
    /// The work-items of a workgroup [default: the most that the metadata allows]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<u32>::new().range(1..=1024))]
    pub workgroup: Option<u32>,
    /// The LDS of a workgroup beyond what the kernel states
    #[arg(long, value_name = "N")]
    pub lds_bytes: Option<u32>,
    /// How often a path that wavesim chooses goes through each loop
    #[arg(long, value_name = "N", default_value_t = Settings::default().trips)]
    #[arg(value_parser = RangedU64ValueParser::<u32>::new().range(1..=Route::MOST_INSTRUCTIONS))]
    pub trips: u32,
    /// The seed of the runs with random latencies
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// How many of those runs to make
    #[arg(long, value_name = "N", default_value_t = Settings::default().runs)]
    #[arg(value_parser = RangedU64ValueParser::<u32>::new().range(0..=MAX_TIMED_RUNS))]
    pub runs: u32,
}

fn waves(text: &str) -> Result<Waves, String> {
    match text.parse() {
        Ok(count @ 1..=MAX_WAVES) => Ok(Waves::Count(count)),
        _ if text == "full" => Ok(Waves::Full),
        _ => Err(format!("expected a number from 1 to {MAX_WAVES}, or `full`")),
    }
}

impl TimingOptions {
    /// Reads the latency file, if one is named.
    pub fn settings(&self) -> Result<Settings, Error> {
        let &TimingOptions { ref latency, waves, workgroup, lds_bytes, trips, seed, runs } = self;
        Ok(Settings { latencies: Latencies::choose(latency)?, waves, workgroup, lds_bytes, trips, seed, runs })
    }

    /// The file that the latencies come from, unless they are a preset.
    pub fn latency_file(&self) -> Option<&Path> {
        self.latency.to_str().and_then(Preset::named).is_none().then_some(&self.latency)
    }
}

/// Fails if `-` stands for more than one of the files to read.
pub fn check_stdin<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<(), Error> {
    if paths.into_iter().filter(|path| *path == "-").count() > 1 {
        return Err(Error::usage("only one file can be standard input"));
    }
    Ok(())
}

/// The options of each command that executes a launch.
#[derive(Args)]
pub struct Machine {
    /// The compute units of the simulated chip; on RDNA, its workgroup processors
    #[arg(long, value_name = "N", default_value_t = Options::default().compute_units,
        value_parser = value_parser!(u32).range(1..=MAX_COMPUTE_UNITS))]
    compute_units: u32,
    /// Stop after this many instructions in which no wave has ended
    #[arg(long, value_name = "N", default_value_t = Options::default().budget, value_parser = value_parser!(u64).range(1..))]
    budget: u64,
}

impl Machine {
    pub fn options(&self, seed: u64) -> Options {
        Options { seed, compute_units: self.compute_units, budget: self.budget }
    }

    /// The options, but for the seed, with which another command makes the same run.
    pub fn replay_options(&self, input: &InputOptions) -> Vec<OsString> {
        let default = Options::default();
        let mut words = input.words();
        let machine = [
            ("compute-units", self.compute_units.into(), default.compute_units.into()),
            ("budget", self.budget, default.budget),
        ];
        let changed = machine.into_iter().filter(|(_, value, default)| value != default);
        words.extend(changed.flat_map(|(name, value, _)| [format!("--{name}").into(), value.to_string().into()]));
        words
    }
}
