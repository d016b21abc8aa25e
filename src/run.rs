//! `wavesim run` and `wavesim unsupported`.

use crate::args::{InputOptions, Jobs, MAX_RUNS};
use crate::progress::Progress;
use crate::{Failure, Status, output};
use clap::builder::TypedValueParser;
use clap::{Args, ValueEnum, value_parser};
use decoder::{Target, WaveSize};
use reports::run::{Difference, Output, Report, Runs};
use reports::{Format, Style, Subject};
use scenarios::launch::{self, Findings, Plan, Seen, Timings};
use sim::run::Options;
use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

const MAX_COMPUTE_UNITS: i64 = 512;

#[derive(Args)]
pub struct Run {
    /// The launch file, or - for standard input
    #[arg(value_name = "LAUNCH.toml")]
    file: PathBuf,
    /// The seed of the first timing; each further run takes the next
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,
    /// The timings to try
    #[arg(long, value_name = "N", default_value_t = NonZeroU32::MIN)]
    #[arg(value_parser = value_parser!(u32).range(1..=MAX_RUNS as i64).try_map(NonZeroU32::try_from))]
    runs: NonZeroU32,
    #[command(flatten)]
    machine: Machine,
    /// Exit with 1 for these too
    #[arg(long, value_name = "WHAT")]
    deny: Option<Denied>,
    /// The format of the report
    #[arg(long, default_value = "text")]
    format: FormatName,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    input: InputOptions,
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

#[derive(Clone, Copy, ValueEnum)]
enum Denied {
    /// Outputs that depend on timing
    Warnings,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum FormatName {
    Text,
    Json,
}

#[derive(Args)]
pub struct Unsupported {
    /// The chip: gfx942, gfx1100
    #[arg(long, value_name = "ID")]
    target: Target,
    /// On RDNA, list those of wave64
    #[arg(long)]
    wave64: bool,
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

fn runs<T>(seen: &Seen<T>) -> (&T, Runs) {
    (&seen.first, Runs { seed: seen.seed, seen_in_runs: seen.runs })
}

fn difference(seen: &Option<Seen<launch::Difference>>) -> Option<Difference<'_>> {
    let (launch::Difference { count, total, index, found, expected }, runs) = runs(seen.as_ref()?);
    Some(Difference { count: *count, total: *total, index, found, expected, runs })
}

pub fn report<'a>(file: &'a Path, options: &Options, plan: &'a Plan, findings: &'a Findings) -> Report<'a> {
    let outputs = findings.outputs.iter().zip(plan.buffers()).map(|(output, (index, buffer))| Output {
        argument: plan.buffer_name(index).is_none().then_some(index + 1),
        buffer: plan.buffer_name(index),
        saved: buffer.save.as_ref().map(|path| path.display().to_string()),
        checked: buffer.expect.is_some(),
        wrong: difference(&output.wrong),
        varies: difference(&output.varies),
    });
    Report {
        file,
        subject: Subject { input: &plan.input, index: plan.function },
        seed: options.seed,
        runs: findings.runs,
        instructions: findings.instructions,
        cycles: findings.cycles,
        budget: options.budget,
        faults: findings.faults.iter().map(runs).collect(),
        stop: findings.stop.as_ref().map(runs),
        outputs: outputs.collect(),
        buffer_names: plan.named.iter().map(|named| named.name.as_str()).collect(),
    }
}

pub fn run(args: &Run) -> Result<Status, Failure> {
    let plan = Plan::read(&args.file, &args.input.options())?;
    plan.sources.check_stdout()?;
    let destinations = plan.destinations()?;
    let options = args.machine.options(args.seed);
    let mut progress = Progress::new();
    let timings = Timings { options, runs: args.runs, jobs: args.jobs.count() };
    let findings = plan.run(&timings, &mut |share| progress.set(share, "running"))?;
    drop(progress);
    for (output, destination) in findings.outputs.iter().zip(destinations) {
        if let Some(destination) = destination {
            destination.write(|out| output.array.write(out))?;
        }
    }
    let style = Style {
        format: if args.format == FormatName::Json { Format::Json } else { Format::Text },
        color: output::has_color(&io::stdout()),
        replay_options: args.machine.replay_options(&args.input),
        ..Style::default()
    };
    let report = report(&args.file, &options, &plan, &findings);
    io::stdout().write_all(report.render(&style).as_bytes())?;
    Ok(match () {
        _ if report.errors() > 0 || args.deny.is_some() && report.warnings() > 0 => Status::Errors,
        _ if report.stop.is_some() => Status::Incomplete,
        _ => Status::Clean,
    })
}

pub fn unsupported(args: &Unsupported) -> Result<Status, Failure> {
    let wave = if args.wave64 { WaveSize::Wave64 } else { args.target.wave };
    let target = args.target.with_wave(wave).map_err(|error| Failure::Usage(error.to_string()))?;
    let lines: String =
        sim::run::unsupported(&target).iter().map(|it| format!("{} {}\n", it.mnemonic, it.cause)).collect();
    io::stdout().write_all(lines.as_bytes())?;
    Ok(Status::Clean)
}
