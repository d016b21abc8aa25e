//! `wavesim run` and `wavesim unsupported`.

use crate::args::{ChipOption, InputOptions, Jobs, MAX_RUNS, Machine, TEXT_OR_JSON, format_among};
use crate::output;
use crate::progress::Progress;
use clap::builder::TypedValueParser;
use clap::{Args, ValueEnum, value_parser};
use decoder::{Target, WaveSize};
use reports::Style;
use reports::run::Report;
use scenarios::allow::AllowedRules;
use scenarios::launch::{Plan, Timings};
use scenarios::{Error, Status};
use sim::run::Options;
use std::io;
use std::num::NonZeroU32;
use std::path::PathBuf;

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
    /// Let a rule be broken. A fault that stops the run still fails it
    #[arg(long, value_name = "RULE")]
    allow: Vec<AllowedRules>,
    /// The format of the report
    #[arg(long, default_value = "text", value_parser = format_among(TEXT_OR_JSON))]
    format: reports::Format,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    input: InputOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Denied {
    /// Outputs that depend on timing
    Warnings,
}

#[derive(Args)]
pub struct Unsupported {
    /// The target: gfx942, gfx1100
    #[arg(long, value_name = "ID")]
    target: Option<Target>,
    #[command(flatten)]
    chip: ChipOption,
    /// On RDNA, list those of wave64
    #[arg(long)]
    wave64: bool,
}

pub fn run(args: Run) -> Result<Status, Error> {
    let (mut plan, allowed) = (Plan::read(&args.file, &args.input.options()?)?, AllowedRules::from_iter(args.allow));
    plan.allow(&allowed);
    let (options, progress) = (args.machine.options(args.seed), Progress::new());
    let timings = Timings { options, runs: args.runs, jobs: args.jobs.count() };
    let mut findings = plan.run_and_save(&timings, &mut |share| progress.set(share, "running"))?;
    drop(progress);
    findings.allow(&allowed);
    let style = Style {
        format: args.format,
        color: output::has_color(&io::stdout()),
        replay_options: args.machine.replay_options(&args.input),
        ..Style::default()
    };
    let report = Report::new(&args.file, &options, &plan, &findings);
    output::print(&report.render(&style), report.status(args.deny.is_some()))
}

pub fn unsupported(args: Unsupported) -> Result<Status, Error> {
    let target = args.chip.target(args.target)?.ok_or_else(|| Error::usage("name a --target or a --chip"))?;
    let wave = if args.wave64 { WaveSize::Wave64 } else { target.wave };
    let target = target.with_wave(wave).map_err(Error::usage)?;
    let lines: String =
        sim::run::unsupported(&target).iter().map(|it| format!("{} {}\n", it.mnemonic, it.cause)).collect();
    output::print(&lines, Status::Clean)
}
