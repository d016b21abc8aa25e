//! `wavesim time`.

use crate::args::{ALL_FORMATS, InputOptions, Jobs, TimingOptions, check_stdin, format_among, without_sarif};
use crate::output;
use crate::progress::Progress;
use clap::Args;
use regex_lite::Regex;
use reports::time::{Document, Entry};
use reports::{Allowance, Style, Waits};
use scenarios::output::Sources;
use scenarios::time::{Job, Offsets};
use scenarios::{Error, Status};
use std::path::PathBuf;

#[derive(Args)]
pub struct Time {
    /// Assembly, a code object, a bundle, a HIP program or library, a directory, or - for standard input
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
    /// Let one rule be broken at one place, as `verify` does
    #[arg(long, value_name = "RULE@FUNCTION+OFFSET")]
    allow: Vec<Allowance>,
    /// The format of the report: text or json
    #[arg(long, default_value = "text", hide_possible_values = true, value_parser = format_among(ALL_FORMATS))]
    format: reports::Format,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    timing: TimingOptions,
    #[command(flatten)]
    input: InputOptions,
}

pub fn run(args: Time) -> Result<Status, Error> {
    let format = without_sarif(args.format, "the report of `time`")?;
    let files = [Some(args.file.as_path()), args.path.as_deref(), args.timing.latency_file()].into_iter().flatten();
    check_stdin(files.clone())?;
    Sources::from_iter(files).check_stdout()?;
    let job = Job {
        sweep: args.input.sweep(&[args.file], args.kernel, &args.jobs),
        settings: args.timing.settings()?,
        path: args.path.as_deref().map(Offsets::read).transpose()?,
    };
    let waits = if args.summary { Waits::None } else { Waits::Advice };
    let style = Style { format, waits, allowances: args.allow, ..Style::default() };
    let (mut document, progress) = (Document::new(format, output::stdout()), Progress::of_sweep("timed"));
    let unchecked = job.run(
        |timed, report| Entry::new(&style, timed, report),
        |entry| Ok(progress.aside(|| document.add(entry))?),
        &|notice| progress.show(notice),
    )?;
    Ok(document.finish(&unchecked)?.status(&[]))
}
