//! `wavesim verify`.

use crate::args::{
    ALL_FORMATS, InputOptions, Jobs, MAX_RUNS, WorkgroupOption, check_stdin, format_among, without_sarif,
};
use crate::output;
use crate::progress::Progress;
use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use decoder::input::Input;
use regex_lite::Regex;
use reports::{
    Allowance, BaselineUse, CodeOffset, Denied, Document, Entry, Shown, Style, Subject, Waits, baseline_summary,
};
use scenarios::baseline::{Baseline, Comparison, Recording};
use scenarios::output::Sources;
use scenarios::sweep::{self, Shard, Sweep};
use scenarios::{Error, Status};
use sim::verify::{Options, ReportCache, Verdict};
use std::cell::Cell;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;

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
    /// Show these findings in full, and not only what fits a screen
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    show: Vec<ShownName>,
    #[command(flatten)]
    deny: DenyOption,
    /// Let a rule be broken everywhere, or at one place. In assembly, `; wavesim: allow(RULE)` marks a place
    #[arg(long, value_name = "RULE[@FUNCTION+OFFSET]")]
    allow: Vec<Allowance>,
    /// Fail only for the findings that this file does not hold
    #[arg(long, value_name = "FILE")]
    baseline: Vec<PathBuf>,
    /// Write the present findings to this file, for --baseline
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
    /// Print the timeline of the witness for the fault or needed wait at this offset
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["summary", "waits", "deny", "shard"])]
    #[arg(conflicts_with_all = ["baseline", "write_baseline"])]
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

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ShownName {
    /// Every pattern of errors
    Errors,
    /// Every pattern of warnings, the disputed ones too
    Warnings,
    /// Every wait and nop that can be weaker or go
    Advice,
    /// All of these, and each repeat of a pattern by itself
    All,
}

#[derive(Args)]
pub struct DenyOption {
    /// Exit with 1 for these too
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    deny: Vec<DeniedName>,
}

impl DenyOption {
    pub fn denied(&self) -> Vec<Denied> {
        self.deny.iter().copied().map(Denied::from).collect()
    }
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

impl Verify {
    /// What fails the job is shown too.
    fn shown(&self) -> Shown {
        let (repeats, denied) = (self.show.contains(&ShownName::All), self.deny.denied());
        let is_named = |name| repeats || self.show.contains(&name);
        Shown {
            errors: is_named(ShownName::Errors),
            warnings: is_named(ShownName::Warnings) || denied.contains(&Denied::Warnings),
            advice: is_named(ShownName::Advice) || denied.iter().any(|it| matches!(it, Denied::Verdict(_))),
            repeats,
        }
    }

    fn baseline(&self) -> Result<Option<BaselineUse>, Error> {
        if let Some(path) = &self.write_baseline {
            if output::is_stdout(path) {
                return Err(Error::usage("--write-baseline needs a file, since the report goes to standard output"));
            }
            let verdict = |denied| if let Denied::Verdict(verdict) = denied { Some(verdict) } else { None };
            return Ok(Some(BaselineUse::Record(self.deny.denied().into_iter().filter_map(verdict).collect())));
        }
        if self.baseline.is_empty() {
            return Ok(None);
        }
        check_stdin(self.files.iter().chain(&self.baseline).map(PathBuf::as_path))?;
        Sources::from_iter(&self.baseline).check_stdout()?;
        let mut all = Baseline::default();
        for path in &self.baseline {
            all.add(Baseline::read(path)?);
        }
        Ok(Some(BaselineUse::Compare(Comparison::new(all, &self.files).into())))
    }
}

pub fn run(args: Verify) -> Result<Status, Error> {
    let (baseline, shown) = (args.baseline()?, args.shown());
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
        baseline,
        shown,
    };
    if let Some(place) = &args.replay {
        without_sarif(args.format, "a replay")?;
        let (timelines, status) = style.replay(&sweep, place, &|notice| Progress::without_bar().show(notice))?;
        return output::print(&timelines, status);
    }
    let cache = ReportCache::new(Options { seed: args.seed, runs: args.runs });
    let read = args.files.iter().map(PathBuf::as_path).chain(args.input.chip.file());
    let mut recording = args.write_baseline.as_deref().map(|path| Recording::new(path, read.collect())).transpose()?;
    let (mut document, progress, share) =
        (Document::new(style.format, output::stdout()), Progress::new(), Cell::new(None));
    let is_watched = io::stdout().is_terminal();
    let print = |(mut entry, input): (Entry, Arc<Input>)| {
        if let Some(recording) = &mut recording {
            recording.add(&input, entry.take_baseline());
        }
        if is_watched && !entry.is_silent() {
            progress.aside(|| document.add(entry).and_then(|()| document.flush()))?;
        } else {
            document.add(entry)?;
        }
        Ok(())
    };
    let unchecked = sweep.run(
        |input, index| {
            let report = sweep::verify_cached(input, index, &cache);
            (style.entry(&Subject { input, index }, report), Arc::clone(input))
        },
        print,
        &|notice| match notice {
            sweep::Notice::Shared(own) => share.set(Some(own)),
            _ => progress.show(notice),
        },
    )?;
    let totals = document.of_share(share.get()).finish(&unchecked)?;
    if let Some(recording) = recording {
        let baseline = recording.write(&unchecked)?;
        output::complain(|_| baseline_summary(&baseline, args.write_baseline.as_deref()));
    }
    Ok(totals.status(&args.deny.denied()))
}
