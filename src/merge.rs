//! `wavesim merge`.

use crate::args::check_stdin;
use crate::output;
use crate::verify::DenyOption;
use clap::Args;
use reports::baseline_summary;
use reports::merge::Merged;
use scenarios::output::Sources;
use scenarios::{Error, Status};
use std::path::PathBuf;

#[derive(Args)]
pub struct Merge {
    /// The JSON reports, the SARIF reports or the baselines of all shards
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Where to write the whole, in the same format, or - for standard output [default: print only the totals]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    deny: DenyOption,
}

pub fn run(args: Merge) -> Result<Status, Error> {
    check_stdin(args.files.iter().map(PathBuf::as_path))?;
    let sources = Sources::from_iter(&args.files);
    sources.check_stdout()?;
    let destination = args.output.as_deref().map(|path| sources.destination(path)).transpose()?;
    let merged = Merged::read(&args.files)?;
    if let Some(destination) = destination {
        destination.write(|out| merged.write(out))?;
    }
    let (summary, status) = match &merged {
        Merged::Report(report) => (format!("{}\n", report.totals()), report.totals().status(&args.deny.denied())),
        Merged::Baseline(baseline) => (baseline_summary(baseline, args.output.as_deref()), Status::Clean),
    };
    if args.output.as_deref().is_some_and(output::is_stdout) {
        output::complain(|_| summary);
        return Ok(status);
    }
    output::print(&summary, status)
}
