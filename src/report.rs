//! `wavesim report`.

use crate::args::{InputOptions, Jobs, Machine, TimingOptions, check_stdin};
use crate::output;
use crate::progress::Progress;
use clap::Args;
use clap::builder::RangedU64ValueParser;
use regex_lite::Regex;
use reports::Allowance;
use reports::page::{Job, MOST_PAGES};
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
    #[arg(long, value_name = "N", default_value_t = 10)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_PAGES as u64))]
    pages: usize,
    /// Let one rule be broken at one place, as `verify` does
    #[arg(long, value_name = "RULE@FUNCTION+OFFSET")]
    allow: Vec<Allowance>,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    timing: TimingOptions,
    #[command(flatten, next_help_heading = "Launch")]
    machine: Machine,
    #[command(flatten)]
    input: InputOptions,
}

impl Report {
    fn is_launch(&self) -> bool {
        self.file.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")) && !self.file.is_dir()
    }

    /// Fails if an option is given that a launch file leaves no room for.
    fn check_launch_options(&self) -> Result<(), Error> {
        let given = [
            ("kernel", self.kernel.is_some()),
            ("waves", self.timing.waves.is_some()),
            ("workgroup", self.timing.workgroup.is_some()),
            ("lds-bytes", self.timing.lds_bytes.is_some()),
        ];
        let Some((option, _)) = given.into_iter().find(|&(_, is_given)| is_given) else { return Ok(()) };
        let file = self.file.display();
        Err(Error::Usage(format!("{file}: a launch file decides that itself, so --{option} does not apply")))
    }
}

pub fn run(args: Report) -> Result<Status, Error> {
    if output::is_stdout(&args.output) {
        return Err(Error::usage("a report is a folder, so it can't go to standard output"));
    }
    let files = args.timing.latency_file().into_iter().chain([args.file.as_path()]);
    check_stdin(files.clone())?;
    let latencies = args.timing.latency.display().to_string();
    let mut job = Job { output: args.output.clone(), latencies, allowances: args.allow.clone(), ..Job::default() };
    job.check_output(&files.collect())?;
    job.settings = args.timing.settings()?;
    let progress = Progress::new();
    let written = if args.is_launch() {
        args.check_launch_options()?;
        let (options, replay) = (args.machine.options(args.timing.seed), args.machine.replay_options(&args.input));
        job.of_launch(&args.file, &args.input.options(), &options, replay, &|notice| progress.show(notice))?
    } else {
        let sweep = args.input.sweep(&[args.file], args.kernel, &args.jobs);
        job.of_code(&sweep, args.pages, &|notice| progress.show(notice))?
    };
    output::print(&written.receipt, written.status)
}
