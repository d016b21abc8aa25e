//! `wavesim report`.

use crate::args::{InputOptions, Jobs, Machine, check_stdin};
use crate::output;
use crate::progress::Progress;
use crate::timing_args::{ChipTiming, TimingOptions, is_launch, refuse_options};
use clap::Args;
use clap::builder::RangedU64ValueParser;
use regex_lite::Regex;
use reports::Allowance;
use reports::page::{DEFAULT_PAGES, Job, LaunchSettings, MOST_PAGES};
use scenarios::{Error, Status};
use std::path::PathBuf;

#[derive(Args)]
pub struct Report {
    /// A launch file, whose name ends in .toml, or any code that `verify` takes
    #[arg(value_name = "FILE|LAUNCH.toml")]
    file: PathBuf,
    /// The folder for the page, the plots and the trace. An earlier report in it is replaced, and other files stay
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Report only on the functions in whose symbol or C++ name this regular expression is found
    #[arg(long, value_name = "PATTERN")]
    kernel: Option<Regex>,
    /// Of several functions, how many of the worst get a page
    #[arg(long, value_name = "N", default_value_t = DEFAULT_PAGES)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_PAGES as u64))]
    pages: usize,
    /// Let a rule be broken everywhere, or at one place, as `verify` does
    #[arg(long, value_name = "RULE[@FUNCTION+OFFSET]")]
    allow: Vec<Allowance>,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    timing: TimingOptions,
    #[command(flatten)]
    on_chip: ChipTiming,
    /// Only time the launch, and don't execute all of it with the checks of `run`
    #[arg(long, help_heading = "Launch")]
    no_run: bool,
    #[command(flatten, next_help_heading = "Launch")]
    machine: Machine,
    #[command(flatten)]
    input: InputOptions,
}

pub fn run(args: Report) -> Result<Status, Error> {
    if output::is_stdout(&args.output) {
        return Err(Error::usage("a report is a folder, so it can't go to standard output"));
    }
    let files = args.timing.latency_file().into_iter().chain(args.input.chip.file()).chain([args.file.as_path()]);
    check_stdin(files.clone())?;
    let latencies = args.timing.latencies().display().to_string();
    let mut job = Job { output: args.output.clone(), latencies, allowances: args.allow.clone(), ..Job::default() };
    job.check_output(&files.collect())?;
    job.settings = args.timing.settings()?;
    let progress = Progress::new();
    let written = if is_launch(&args.file) {
        refuse_options(&args.file, &[&[("kernel", args.kernel.is_some())][..], &args.timing.only_for_code()].concat())?;
        job.launch = LaunchSettings {
            on_chip: args.on_chip.on_chip(&args.input)?,
            has_own_latencies: args.timing.latency.is_some(),
            runs: !args.no_run,
            jobs: args.jobs.count(),
        };
        let (options, replay) = (args.machine.options(job.settings.seed), args.machine.replay_options(&args.input));
        job.of_launch(&args.file, &args.input.options()?, &options, replay, &|notice| progress.show(notice))?
    } else {
        refuse_options(&args.file, &[&[("no-run", args.no_run)][..], &args.on_chip.given()].concat())?;
        let sweep = args.input.sweep(&[args.file], args.kernel, &args.jobs)?;
        job.of_code(&sweep, args.pages, &|notice| progress.show(notice))?
    };
    output::print(&written.receipt, written.status)
}
