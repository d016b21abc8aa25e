//! `wavesim time`.

use crate::args::{ALL_FORMATS, InputOptions, Jobs, check_stdin, format_among, without_sarif};
use crate::output;
use crate::progress::Progress;
use crate::timing_args::{ChipTiming, TimingOptions, is_launch, refuse_options};
use clap::{Args, value_parser};
use regex_lite::Regex;
use reports::time::{Document, Entry, launch};
use reports::{Allowance, Style, Totals, Waits};
use scenarios::launch::{OnChip, Plan, Timing};
use scenarios::output::Sources;
use scenarios::time::{Job, Offsets};
use scenarios::{Error, Status};
use sim::run::Options;
use std::path::PathBuf;

#[derive(Args)]
pub struct Time {
    /// A launch file, whose name ends in .toml, or any code that `verify` takes
    #[arg(value_name = "FILE|LAUNCH.toml")]
    file: PathBuf,
    /// Time only the functions in whose symbol or C++ name this regular expression is found
    #[arg(long, value_name = "PATTERN")]
    kernel: Option<Regex>,
    /// A file with the path to follow: the hexadecimal byte offset of each instruction, one a line
    #[arg(long, value_name = "OFFSETS", conflicts_with = "trips")]
    path: Option<PathBuf>,
    /// Give the sums, and no listing
    #[arg(long)]
    summary: bool,
    /// Let a rule be broken everywhere, or at one place, as `verify` does
    #[arg(long, value_name = "RULE[@FUNCTION+OFFSET]")]
    allow: Vec<Allowance>,
    /// The format of the report: text or json
    #[arg(long, default_value = "text", hide_possible_values = true, value_parser = format_among(ALL_FORMATS))]
    format: reports::Format,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    timing: TimingOptions,
    #[command(flatten)]
    on_chip: ChipTiming,
    /// Time this launch too, and show the two side by side
    #[arg(long, value_name = "OTHER.toml", help_heading = "Launch")]
    compare: Option<PathBuf>,
    /// Stop after this many instructions in which no wave has ended
    #[arg(long, value_name = "N", help_heading = "Launch", value_parser = value_parser!(u64).range(1..))]
    budget: Option<u64>,
    #[command(flatten)]
    input: InputOptions,
}

pub fn run(args: Time) -> Result<Status, Error> {
    let format = without_sarif(args.format, "the report of `time`")?;
    let files = [Some(args.file.as_path()), args.path.as_deref(), args.timing.latency_file(), args.input.chip.file()];
    check_stdin(files.into_iter().flatten())?;
    Sources::from_iter(files.into_iter().flatten()).check_stdout()?;
    let waits = if args.summary { Waits::None } else { Waits::Advice };
    let style = Style { format, waits, allowances: args.allow.clone(), ..Style::default() };
    if is_launch(&args.file) { time_launch(&args, style) } else { time_code(args, &style) }
}

fn time_launch(args: &Time, style: Style) -> Result<Status, Error> {
    let own = [("kernel", args.kernel.is_some()), ("path", args.path.is_some())];
    refuse_options(&args.file, &[&own[..], &args.timing.only_for_code(), &args.timing.not_for_chips()].concat())?;
    let options = Options { budget: args.budget.unwrap_or(Options::default().budget), ..Options::default() };
    let on_chip = OnChip { budget: options.budget, ..args.on_chip.on_chip(&args.input)? };
    let mut launches = Vec::new();
    for file in [&args.file].into_iter().chain(&args.compare) {
        let plan = Plan::read(file, &args.input.options()?)?;
        plan.sources.check_stdout()?;
        match plan.time(&on_chip)? {
            Timing::Done(timed) => launches.push((file, plan, timed)),
            Timing::Stopped(findings) => {
                let report = reports::run::Report::new(file, &options, &plan, &findings);
                let style = Style { replay_options: args.input.words(), ..style };
                return output::print(&report.render(&style), report.status(false));
            }
        }
    }
    let reports = Vec::from_iter(
        launches.iter().map(|(file, plan, timed)| launch::Report::new(file, plan, timed, &style.allowances)),
    );
    let mut totals = Totals::default();
    reports.iter().for_each(|report| totals += report.totals());
    output::print(&reports[0].render(&style, reports.get(1)), totals.status(&[]))
}

fn time_code(args: Time, style: &Style) -> Result<Status, Error> {
    let own = [("compare", args.compare.is_some()), ("budget", args.budget.is_some())];
    refuse_options(&args.file, &[own, args.on_chip.given()].concat())?;
    let job = Job {
        sweep: args.input.sweep(&[args.file], args.kernel, &args.jobs)?,
        settings: args.timing.settings()?,
        path: args.path.as_deref().map(Offsets::read).transpose()?,
    };
    let (mut document, progress) = (Document::new(style.format, output::stdout()), Progress::of_sweep("timed"));
    let unchecked = job.run(
        |timed, report| Entry::new(style, timed, report),
        |entry| Ok(progress.aside(|| document.add(entry))?),
        &|notice| progress.show(notice),
    )?;
    Ok(document.finish(&unchecked)?.status(&[]))
}
