//! `wavesim fuzz`.

mod against;

use crate::args::Jobs;
use crate::progress::Progress;
use crate::run::FormatName;
use crate::{Failure, Status};
use against::Against;
use clap::Args;
use decoder::{Target, WaveSize};
use reports::{Format, fuzz as report, printable, shell_word};
use scenarios::fuzz::{self, Campaign, Coverage, Event, OwnPasses, Summary, Trial};
use scenarios::generate;
use scenarios::output::{check_folder, save_beside_others};
use scenarios::sweep::Shard;
use signal_hook::consts::{SIGINT, SIGTERM};
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const PROGRAMS: u64 = 10_000;
/// The most programs of a campaign with no time limit. They take one core about two days.
const MAX_PROGRAMS: u64 = 100_000_000;
/// The most of a cause that goes into a file's name.
const NAME_LENGTH: usize = 60;

#[derive(Args)]
pub struct Fuzz {
    /// The seed of the programs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many programs to try, over all shards [default: 10000; 1000 for another compiler; no limit with --time]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    programs: Option<u64>,
    /// Stop after this time: 90s, 10m, 8h
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    time: Option<Duration>,
    /// Try only the program with this number, as a replay command does
    #[arg(long, value_name = "N", conflicts_with_all = ["programs", "time", "shard"],
        value_parser = clap::value_parser!(u64).range(..u64::MAX))]
    only: Option<u64>,
    /// Try only share I of N
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// The chips: gfx942, gfx90a:xnack+ [default: one of each family, in each mode]
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    target: Vec<Target>,
    /// Make only wave64 programs
    #[arg(long)]
    wave64: bool,
    /// Where to save the failures
    #[arg(short, long, value_name = "DIR", default_value = "fuzz-failures")]
    output: PathBuf,
    /// Save failures as they are found, which is quicker
    #[arg(long)]
    no_shrink: bool,
    /// List each rule, and how often it was met
    #[arg(long)]
    coverage: bool,
    /// The format of the report
    #[arg(long, default_value = "text")]
    format: FormatName,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    against: Against,
}

/// A bare number is seconds.
fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))
}

impl Fuzz {
    fn targets(&self) -> Result<Vec<Target>, Failure> {
        if self.target.is_empty() {
            return Ok(generate::targets().into_iter().filter(|target| target.is_wave64() || !self.wave64).collect());
        }
        let sized = |target: &Target| if self.wave64 { target.with_wave(WaveSize::Wave64) } else { Ok(*target) };
        self.target.iter().map(sized).collect::<Result<_, _>>().map_err(|error| Failure::Usage(error.to_string()))
    }

    /// The command that tries one program of this campaign again.
    fn replay(&self, number: u64) -> String {
        let mut words: Vec<OsString> = ["wavesim", "fuzz"].map(OsString::from).into();
        words.extend(["--seed", &self.seed.to_string(), "--only", &number.to_string()].map(OsString::from));
        words.extend(self.target.iter().flat_map(|target| ["--target".into(), target.to_string().into()]));
        words.extend(self.wave64.then(|| "--wave64".into()));
        words.extend(self.against.words());
        Vec::from_iter(words.iter().map(|word| shell_word(word))).join(" ")
    }

    /// The name of a failure's files, without their extensions.
    fn stem(&self, failure: &fuzz::Failure) -> String {
        let words = failure.finding.cause.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut name = Vec::from_iter(words).join("-");
        name.truncate(NAME_LENGTH);
        // Campaigns may share a folder, and only the same failure of the same campaign gets the same name.
        let mut hasher = DefaultHasher::new();
        (self.replay(failure.number), &failure.finding.cause, self.no_shrink).hash(&mut hasher);
        format!("{name}-{}-{:08x}", failure.targets[0].processor.name, hasher.finish() as u32)
    }

    fn save(&self, failure: &fuzz::Failure) -> Result<Vec<PathBuf>, Failure> {
        let remarks = [
            format!("{}: {}", failure.finding.cause, failure.finding.message),
            format!("Found by wavesim {}. Replay: {}", env!("CARGO_PKG_VERSION"), self.replay(failure.number)),
        ];
        let remarks = remarks.map(|remark| printable(&remark).into_owned());
        let files = Vec::from_iter(failure.finding.files.iter().map(|it| (it.extension, it.with_remarks(&remarks))));
        Ok(save_beside_others(&self.output, &self.stem(failure), &files)?)
    }

    /// Runs the campaign, and also gives the files that each of its failures was saved in.
    fn conduct(
        &self,
        campaign: &Campaign,
        trial: &impl Trial,
        signalled: &AtomicBool,
    ) -> Result<(Summary, Vec<Vec<PathBuf>>), Failure> {
        let (start, mut progress) = (Instant::now(), Progress::new());
        let is_interrupted = || signalled.load(Ordering::Relaxed);
        let is_over = || is_interrupted() || self.time.is_some_and(|time| start.elapsed() >= time);
        let mut saved = Vec::new();
        let summary = campaign.run(trial, &is_over, &is_interrupted, |event| match event {
            Event::Found(failure) => self.save(failure).map(|paths| saved.push(paths)),
            Event::Progress(share, Summary { tally, failed, .. }) => {
                let by_time = self.time.map_or(0.0, |time| start.elapsed().div_duration_f64(time).min(1.0));
                progress.set(share.max(by_time), format_args!("{} programs, {failed} failed", tally.programs));
                Ok(())
            }
        })?;
        Ok((summary, saved))
    }

    fn cause(&self, failure: &fuzz::Failure, files: &[PathBuf]) -> report::Cause {
        report::Cause {
            cause: failure.finding.cause.clone(),
            message: failure.finding.message.clone(),
            programs: failure.programs,
            targets: failure.targets.iter().map(generate::target_words).collect(),
            instructions: failure.instructions,
            files: files.iter().map(|path| path.display().to_string()).collect(),
            replay: self.replay(failure.number),
        }
    }
}

fn coverage(met: &Coverage, targets: &[Target]) -> report::Coverage {
    let mut coverage = report::Coverage::default();
    let mut all = if met.rules.is_empty() { Coverage::default() } else { Coverage::of(targets) }.rules;
    all.extend(&met.rules);
    for rows in Vec::from_iter(all).chunk_by(|a, b| a.0[..2] == b.0[..2]) {
        let [name, evidence, _] = rows[0].0;
        coverage.rules.push(report::Rule {
            name,
            evidence,
            broken: rows.iter().map(|row| row.1.broken).sum(),
            boundary: rows.iter().map(|row| row.1.boundary).sum(),
            missed_on: rows.iter().filter(|row| row.1.boundary == 0).map(|row| row.0[2]).collect(),
        });
    }
    for (name, &(seen, possible)) in &met.counts {
        let seen = (0..possible).filter(|count| seen >> count & 1 == 1).collect();
        coverage.counters.insert(name, report::Counter { seen, possible });
    }
    coverage
}

pub fn run(args: &Fuzz) -> Result<Status, Failure> {
    if let Some(programs) = args.programs.filter(|&programs| programs > MAX_PROGRAMS && args.time.is_none()) {
        return Err(Failure::Usage(format!(
            "--programs {programs} is over the limit of {MAX_PROGRAMS} for a campaign without --time"
        )));
    }
    // The first failure may come hours later.
    check_folder(&args.output)?;
    let signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&signalled))?;
    }
    let mut targets = args.targets()?;
    let other = args
        .against
        .trial(&mut targets, args.target.is_empty(), &signalled)
        .map_err(|it| Failure::Usage(it.to_string()))?;
    let usual = if other.is_some() { against::PROGRAMS } else { PROGRAMS };
    let all = 0..args.programs.unwrap_or(if args.time.is_some() { u64::MAX } else { usual });
    let programs = args.only.map_or(all, |number| number..number + 1);
    let (jobs, shrinks) = (args.jobs.count(), !args.no_shrink);
    let campaign = Campaign { seed: args.seed, targets, programs, shard: args.shard, jobs, shrinks };

    let (Summary { tally, failed, failures }, saved) = match &other {
        Some(other) => args.conduct(&campaign, other, &signalled)?,
        None => args.conduct(&campaign, &OwnPasses::new(&campaign.targets), &signalled)?,
    };
    let fuzz::Mutants { tried, caught, exempt } = tally.mutants;
    let report = report::Campaign {
        seed: args.seed,
        programs: tally.programs,
        instructions: tally.instructions,
        failures: failed,
        interrupted: signalled.load(Ordering::Relaxed),
        mutants: report::Mutants { tried, caught, exempt },
        counts: &tally.counts,
        causes: failures.iter().zip(&saved).map(|(failure, files)| args.cause(failure, files)).collect(),
        coverage: coverage(&tally.coverage, &campaign.targets),
    };
    let format = if args.format == FormatName::Json { Format::Json } else { Format::Text };
    io::stdout().write_all(report.render(format, args.coverage).as_bytes())?;
    Ok(match () {
        _ if failed > 0 => Status::Errors,
        _ if report.interrupted => Status::Incomplete,
        _ => Status::Clean,
    })
}
