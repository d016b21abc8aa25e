//! `wavesim time`.

use crate::args::{FormatName, InputOptions, Jobs};
use crate::progress::Progress;
use crate::{Failure, Status, output};
use analysis::flow::Graph;
use clap::Args;
use clap::builder::RangedU64ValueParser;
use decoder::input::Input;
use regex_lite::Regex;
use reports::time::{Document, Entry, Timed};
use reports::{Allowance, Format, Style, Subject, Waits};
use scenarios::output::Sources;
use scenarios::profile::{FileError, Latencies, Offsets, WorkgroupSizes, repaired_cycles};
use scenarios::sweep::{self, Event, Sweep};
use sim::profile::{Conditions, Demand, Occupancy, Preset, Profiler, Route};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

const MAX_RUNS: u64 = 100_000;
/// The most instructions that the random runs of one function may simulate together, which takes some minutes.
const MAX_SIMULATED_INSTRUCTIONS: u64 = 1 << 32;
/// No SIMD holds more.
const MAX_WAVES: u32 = 20;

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
    #[arg(long, default_value = "text", hide_possible_values = true)]
    format: FormatName,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    timing: TimingOptions,
    #[command(flatten)]
    input: InputOptions,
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
    #[arg(long, value_name = "N", default_value_t = 8)]
    #[arg(value_parser = RangedU64ValueParser::<u32>::new().range(1..=Route::MOST_INSTRUCTIONS))]
    pub trips: u32,
    /// The seed of the runs with random latencies
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// How many of those runs to make
    #[arg(long, value_name = "N", default_value_t = 20)]
    #[arg(value_parser = RangedU64ValueParser::<u32>::new().range(0..=MAX_RUNS))]
    pub runs: u32,
}

#[derive(Clone, Copy)]
pub enum Waves {
    Count(u32),
    Full,
}

impl Waves {
    pub fn at(self, occupancy: &Occupancy) -> u32 {
        match self {
            Waves::Count(count) => count,
            Waves::Full => occupancy.waves,
        }
    }
}

fn waves(text: &str) -> Result<Waves, String> {
    match text.parse() {
        Ok(count @ 1..=MAX_WAVES) => Ok(Waves::Count(count)),
        _ if text == "full" => Ok(Waves::Full),
        _ => Err(format!("expected a number from 1 to {MAX_WAVES}, or `full`")),
    }
}

impl TimingOptions {
    pub fn latencies(&self) -> Result<Latencies, FileError> {
        Latencies::choose(&self.latency)
    }

    /// The file that the latencies come from, unless they are a preset.
    pub fn latency_file(&self) -> Option<&Path> {
        self.latency.to_str().and_then(Preset::named).is_none().then_some(&self.latency)
    }
}

/// What is the same for every function.
struct Job<'a> {
    args: &'a Time,
    style: Style,
    latencies: Latencies,
    offsets: Option<Offsets>,
    sizes: WorkgroupSizes,
}

impl Job<'_> {
    fn conditions(&self, graph: &Graph, Subject { input, index }: Subject) -> Conditions {
        let TimingOptions { waves, workgroup, lds_bytes, seed, runs, .. } = self.args.timing;
        let mut demand = Demand::of(graph, workgroup.or_else(|| self.sizes.of(input, index)));
        demand.lds_bytes = demand.lds_bytes.saturating_add(lds_bytes.unwrap_or(0));
        let occupancy = Occupancy::of(&graph.target, demand);
        let waves = waves.map_or(1, |waves| waves.at(&occupancy));
        Conditions { latencies: self.latencies.on(&graph.target), occupancy, waves, seed, runs }
    }

    fn time(&self, input: &Input, index: usize) -> Result<Entry, Failure> {
        Sources::of_code(input).check_stdout()?;
        let (subject, graph) = (Subject { input, index }, &Graph::build(input.module(), index));
        let (profiler, given, chosen) = (Profiler::new(graph), &mut None, &mut None);
        let path = match &self.offsets {
            Some(offsets) => given.insert(offsets.follow(graph, subject.function().range.start)?),
            None => &chosen.insert(profiler.route(self.args.timing.trips)).path,
        };
        let conditions = self.conditions(graph, subject);
        let most_runs = MAX_SIMULATED_INSTRUCTIONS / (path.instructions() * u64::from(conditions.waves)).max(1);
        if u64::from(conditions.runs) > most_runs {
            let (name, length) = (&subject.function().name, path.instructions());
            return Err(Failure::Usage(format!(
                "{input}: the path through `{name}` has {length} instructions, so --runs can be at most {most_runs}"
            )));
        }
        let estimate = &profiler.estimate(path, conditions);
        let report = sweep::verify(input, index, &sim::verify::Options { runs: 0, ..Default::default() });
        let repair = || repaired_cycles(graph, path, &estimate.conditions).map_err(|error| error.to_string());
        let repaired = (!report.faults.is_empty()).then(repair);
        Ok(Timed { subject, graph, route: chosen.as_ref(), estimate, repaired }.entry(&self.style, report))
    }
}

pub fn run(args: &Time) -> Result<Status, Failure> {
    let (format, file) = (Format::from(args.format), args.file.display());
    if format == Format::Sarif {
        return Err(Failure::Usage("the report of `time` is text or JSON, not SARIF".to_owned()));
    }
    if [&args.file, &args.timing.latency].into_iter().chain(&args.path).filter(|path| *path == "-").count() > 1 {
        return Err(Failure::Usage("only one file can be standard input".to_owned()));
    }
    let named = [Some(args.file.as_path()), args.path.as_deref(), args.timing.latency_file()];
    Sources::from_iter(named.into_iter().flatten()).check_stdout()?;
    let waits = if args.summary { Waits::None } else { Waits::Advice };
    let job = Job {
        args,
        style: Style { format, waits, allowances: args.allow.clone(), ..Style::default() },
        latencies: args.timing.latencies()?,
        offsets: args.path.as_deref().map(Offsets::read).transpose()?,
        sizes: WorkgroupSizes::default(),
    };
    let sweep =
        Sweep { reading: args.input.options(), kernel: args.kernel.clone(), shard: None, jobs: args.jobs.count() };
    let (mut document, mut progress) = (Document::new(format, output::stdout()), Progress::new());
    // With a path, the function is held back until it is known to be the only one.
    let mut only = None;
    let mut take = |event: Event<Result<Entry, Failure>>| {
        match event {
            Event::Visited(_) if only.is_some() => {
                let hint = "pick one with --kernel, and in a bundle with --target";
                return Err(Failure::Usage(format!(
                    "{file}: --path is for one function, and there are several; {hint}"
                )));
            }
            Event::Visited(entry) if args.path.is_some() => only = Some(entry),
            Event::Visited(entry) => progress.aside(|| Ok::<_, Failure>(document.add(entry?)?))?,
            Event::Unreadable(error) => {
                document.add_unreadable(&error);
                progress.aside(|| output::complain(|style| style.input_error(&error)));
            }
            Event::Skipped(error) => {
                document.add_skipped(&error);
                progress.aside(|| output::complain(|style| style.skipped(&error)));
            }
            Event::Progress(share) => progress.set(share, format_args!("{} timed", document.totals().kernels)),
        }
        Ok(())
    };
    let emit = |event| take(event).err().map_or(ControlFlow::Continue(()), ControlFlow::Break);
    let flow = sweep.run(std::slice::from_ref(&args.file), |input, index| job.time(input, index), emit);
    drop(progress);
    match (flow, &args.kernel) {
        (ControlFlow::Break(failure), _) => return Err(failure),
        (ControlFlow::Continue(0), Some(pattern)) if document.totals().unreadable == 0 => {
            return Err(Failure::no_match(&file, pattern));
        }
        _ => only.transpose()?.into_iter().try_for_each(|entry| document.add(entry))?,
    }
    document.finish()?;
    Ok(crate::verify::status(&document.totals(), &[]))
}
