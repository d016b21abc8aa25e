//! `wavesim verify`.

use crate::args::{ALL_FORMATS, InputOptions, Jobs, MAX_RUNS, WorkgroupOption, format_among, without_sarif};
use crate::output;
use crate::progress::Progress;
use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use regex_lite::Regex;
use reports::{Allowance, CodeOffset, Denied, Document, Entry, Style, Subject, Waits};
use scenarios::sweep::{self, Shard, Sweep};
use scenarios::{Error, Status};
use sim::verify::{Options, ReportCache, Verdict};
use std::io::{self, IsTerminal};
use std::path::PathBuf;

#[derive(Args)]
pub struct Verify {
    /// Assembly, code objects, bundles, HIP programs and libraries, directories, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Check only the functions in whose symbol or C++ name this regular expression is found
    #[arg(long, value_name = "PATTERN")]
    kernel: Option<Regex>,
    /// Check only share I of N
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// The seed of the random runs
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,
    /// The random runs of each function
    #[arg(long, value_name = "N", default_value_t = Options::default().runs)]
    #[arg(value_parser = RangedU64ValueParser::<u32>::new().range(0..=MAX_RUNS))]
    runs: u32,
    /// Report faults and totals, and nothing on single waits
    #[arg(long)]
    summary: bool,
    /// List every wait and nop with its verdict and the reason
    #[arg(long, conflicts_with = "summary")]
    waits: bool,
    /// Exit with 1 for these too
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    deny: Vec<DeniedName>,
    /// Let a rule be broken everywhere, or at one place. In assembly, `; wavesim: allow(RULE)` marks a place
    #[arg(long, value_name = "RULE[@FUNCTION+OFFSET]")]
    allow: Vec<Allowance>,
    /// Print the timeline of the witness for the fault or needed wait at this offset
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["summary", "waits", "deny", "shard"])]
    replay: Option<CodeOffset>,
    /// The format of the report
    #[arg(long, default_value = "text", value_parser = format_among(ALL_FORMATS))]
    format: reports::Format,
    #[command(flatten)]
    size: WorkgroupOption,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    input: InputOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum DeniedName {
    /// Faults that are warnings
    Warnings,
    /// Waits and nops that can be deleted
    Redundant,
    /// Waits and nops that can be weaker
    TooStrong,
}

impl From<DeniedName> for Denied {
    fn from(name: DeniedName) -> Denied {
        match name {
            DeniedName::Warnings => Denied::Warnings,
            DeniedName::Redundant => Denied::Verdict(Verdict::Redundant),
            DeniedName::TooStrong => Denied::Verdict(Verdict::TooStrong),
        }
    }
}

pub fn run(args: Verify) -> Result<Status, Error> {
    let mut sweep = Sweep { shard: args.shard, ..args.input.sweep(&args.files, args.kernel, &args.jobs)? };
    sweep.reading.workgroup = args.size.workgroup;
    let style = Style {
        format: args.format,
        waits: match (args.summary, args.waits) {
            (true, _) => Waits::None,
            (_, true) => Waits::Explained,
            _ => Waits::Advice,
        },
        color: output::has_color(&io::stdout()),
        replay_options: args.input.words().into_iter().chain(args.size.words()).collect(),
        allowances: args.allow,
    };
    if let Some(place) = &args.replay {
        without_sarif(args.format, "a replay")?;
        let (timelines, status) = style.replay(&sweep, place, &|notice| Progress::without_bar().show(notice))?;
        return output::print(&timelines, status);
    }
    let cache = ReportCache::new(Options { seed: args.seed, runs: args.runs });
    let (mut document, progress) = (Document::new(style.format, output::stdout()), Progress::new());
    let is_watched = io::stdout().is_terminal();
    let print = |entry: Entry| {
        if is_watched && !entry.is_silent() {
            progress.aside(|| document.add(entry).and_then(|()| document.flush()))?;
        } else {
            document.add(entry)?;
        }
        Ok(())
    };
    let unchecked = sweep.run(
        |input, index| style.entry(&Subject { input, index }, sweep::verify_cached(input, index, &cache)),
        print,
        &|notice| progress.show(notice),
    )?;
    let denied = Vec::from_iter(args.deny.into_iter().map(Denied::from));
    Ok(document.finish(&unchecked)?.status(&denied))
}
