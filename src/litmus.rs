//! `wavesim litmus`.

use crate::args::Jobs;
use crate::run::FormatName;
use crate::{Failure, Status};
use clap::Args;
use decoder::Target;
use regex_lite::Regex;
use reports::{Format, litmus as report};
use scenarios::litmus::{self, Findings, Judgement, Test};
use scenarios::output::Sources;
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(Args)]
pub struct Litmus {
    /// Tests, or - for standard input; without any, the built-in suite
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The chip of the built-in suite, and of files that name none: gfx942, gfx1100
    #[arg(long, value_name = "ID")]
    target: Option<Target>,
    /// Run only the tests in whose name this regular expression is found, and print their outcomes
    #[arg(long, value_name = "PATTERN")]
    test: Option<Regex>,
    /// Also print each wave's instructions, and a schedule for each weak outcome
    #[arg(long)]
    details: bool,
    /// Leave out each step of the legalizer in turn, and name a built-in test that then fails
    #[arg(long, conflicts_with_all = ["files", "test", "details"])]
    necessity: bool,
    /// The format of the report
    #[arg(long, default_value = "text")]
    format: FormatName,
    #[command(flatten)]
    jobs: Jobs,
}

impl Litmus {
    fn tests(&self) -> Result<Vec<Test>, Failure> {
        let mut tests: Vec<_> =
            self.files.iter().map(|file| Test::read(file, self.target)).collect::<Result<_, _>>()?;
        if self.files.is_empty() {
            for target in self.target.map_or_else(litmus::targets, |target| vec![target]) {
                tests.extend(litmus::suite(&target)?);
            }
        }
        if let Some(pattern) = &self.test {
            tests.retain(|test| pattern.is_match(&test.name));
            if tests.is_empty() {
                return Err(Failure::Usage(format!("no test matches `{pattern}`")));
            }
        }
        Ok(tests)
    }
}

fn entry<'a>(test: &'a Test, findings: &'a Findings, details: bool) -> report::Test<'a> {
    let is_shown = details || findings.shows(Judgement::Forbidden);
    let waves = findings.code.iter().filter(|_| is_shown);
    let code: Vec<Vec<_>> =
        waves.map(|wave| wave.iter().map(|it| it.text(&test.target).to_string()).collect()).collect();
    let outcomes = findings.outcomes.iter().map(|outcome| {
        let forbidden = outcome.judgement == Judgement::Forbidden;
        let events = outcome.schedule.iter().filter(|_| details || forbidden);
        report::Outcome {
            values: outcome.values.iter().map(|(name, value)| (name.as_str(), *value)).collect(),
            forbidden,
            weak: outcome.judgement == Judgement::Weak,
            schedule: events.map(|event| report::Step::new(event, &code, &test.locations)).collect(),
        }
    });
    report::Test {
        name: &test.name,
        target: test.target.processor.name,
        states: findings.states,
        complete: findings.is_complete,
        weak_seen: test.asks_for(Judgement::Weak).then(|| findings.shows(Judgement::Weak)),
        outcomes: outcomes.collect(),
        code: if details { code } else { Vec::new() },
    }
}

fn need(litmus::Need { target, mode, job, step, witness, reason }: &litmus::Need) -> report::Need<'_> {
    report::Need { target, mode, job, step, witness: witness.as_deref(), reason: *reason }
}

pub fn run(args: &Litmus) -> Result<Status, Failure> {
    Sources::from_iter(&args.files).check_stdout()?;
    let (tests, jobs) = (args.tests()?, args.jobs.count());
    let format = if args.format == FormatName::Json { Format::Json } else { Format::Text };
    if args.necessity {
        let needs = litmus::necessity(&tests, jobs)?;
        let entries: Vec<_> = needs.iter().map(need).collect();
        io::stdout().write_all(report::render_needs(&entries, tests.len(), format).as_bytes())?;
        let is_settled = entries.iter().all(|need| need.witness.or(need.reason).is_some());
        return Ok(if is_settled { Status::Clean } else { Status::Errors });
    }
    let findings = litmus::run_all(&tests, jobs)?;
    let entries: Vec<_> = tests.iter().zip(&findings).map(|(test, found)| entry(test, found, args.details)).collect();
    let summary = args.files.is_empty() && args.test.is_none() && !args.details;
    io::stdout().write_all(report::render(&entries, summary, format).as_bytes())?;
    Ok(match () {
        _ if entries.iter().any(report::Test::fails) => Status::Errors,
        _ if entries.iter().any(|entry| !entry.complete) => Status::Incomplete,
        _ => Status::Clean,
    })
}
