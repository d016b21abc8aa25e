//! `wavesim report`.

use crate::args::{InputOptions, Jobs};
use crate::progress::Progress;
use crate::run::Machine;
use crate::time::{TimingOptions, Waves};
use crate::{Failure, Status, output, verify};
use clap::Args;
use clap::builder::RangedU64ValueParser;
use regex_lite::Regex;
use reports::page::{Candidate, Files, Folder, Kernel, Ranking, Verdicts};
use reports::{Allowance, Subject, Totals};
use scenarios::fix;
use scenarios::launch::Plan;
use scenarios::output::{Sources, check_folder};
use scenarios::study::{self, Settings};
use scenarios::sweep::{self, Event, Sweep};
use sim::survey::Survey;
use std::io::{self, Write};
use std::ops::ControlFlow;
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
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=Ranking::MOST_PAGES as u64))]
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

pub fn run(args: &Report) -> Result<Status, Failure> {
    if output::is_stdout(&args.output) {
        return Err(Failure::Usage("a report is a folder, so it can't go to standard output".to_owned()));
    }
    if args.file == args.timing.latency && output::is_stdout(&args.file) {
        return Err(Failure::Usage("only one file can be standard input".to_owned()));
    }
    args.check_output(&args.timing.latency_file().into_iter().chain([args.file.as_path()]).collect())?;
    let TimingOptions { waves, workgroup, lds_bytes, trips, seed, runs, .. } = args.timing;
    let settings = Settings {
        latencies: args.timing.latencies()?,
        waves: if let Some(Waves::Count(count)) = waves { Some(count) } else { None },
        workgroup,
        lds_bytes: lds_bytes.unwrap_or(0),
        trips,
        seed,
        runs,
    };
    let is_launch = args.file.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")) && !args.file.is_dir();
    if is_launch { args.of_launch(&settings) } else { args.of_code(&settings) }
}

impl Report {
    /// Fails if the report can't be written, or would remove a read-only file or one of `sources`.
    fn check_output(&self, sources: &Sources) -> Result<(), Failure> {
        sources.check_stdout()?;
        Folder::check(&self.output, 0)?;
        check_folder(&self.output)?;
        for file in Folder::earlier_files(&self.output)? {
            sources.destination(&file)?;
        }
        Ok(())
    }

    fn verify(&self, subject: Subject<'_>) -> Verdicts {
        let options = sim::verify::Options { seed: self.timing.seed, ..Default::default() };
        Verdicts::new(&subject, sweep::verify(subject.input, subject.index, &options), &self.allow)
    }

    fn kernel<'a>(&self, subject: Subject<'a>, verdicts: &'a Verdicts, survey: &'a Survey) -> Kernel<'a> {
        let repairs = [false, true].map(|trim| {
            let options = fix::Options { trim, input: self.input.options() };
            study::forecast(subject.input, subject.index, survey, &options).map_err(|error| error.to_string())
        });
        let latencies = self.timing.latency.display().to_string();
        Kernel { subject, verdicts, survey, repairs, latencies, launch: None, is_ranked: false }
    }

    fn of_launch(&self, settings: &Settings) -> Result<Status, Failure> {
        let given = [
            ("kernel", self.kernel.is_some()),
            ("waves", self.timing.waves.is_some()),
            ("workgroup", self.timing.workgroup.is_some()),
            ("lds-bytes", self.timing.lds_bytes.is_some()),
        ];
        if let Some((option, _)) = given.into_iter().find(|&(_, is_given)| is_given) {
            let file = self.file.display();
            return Err(Failure::Usage(format!(
                "{file}: a launch file decides that itself, so --{option} does not apply"
            )));
        }
        let (plan, options) = (Plan::read(&self.file, &self.input.options())?, self.machine.options(self.timing.seed));
        self.check_output(&plan.sources)?;
        let (launch, mut progress) = (plan.launch()?, Progress::new());
        let (findings, workload) = plan.record(&launch, &options, &mut |share| progress.set(share, "running"))?;
        drop(progress);
        let mut ran = crate::run::report(&self.file, &options, &plan, &findings);
        ran.outputs.iter_mut().for_each(|output| output.saved = None);

        let (verdicts, survey) = (self.verify(ran.subject), settings.survey_launch(&launch, workload));
        let replay_options = self.machine.replay_options(&self.input);
        let files =
            Kernel { launch: Some((&ran, replay_options)), ..self.kernel(ran.subject, &verdicts, &survey) }.files();
        let status = finish(&Folder::clear(&self.output, 0)?, &files, &verdicts.totals, Some(&ran))?;
        Ok(match status {
            _ if ran.errors() > 0 => Status::Errors,
            Status::Clean if ran.stop.is_some() => Status::Incomplete,
            status => status,
        })
    }

    fn rank(&self, progress: &mut Progress, sources: &mut Sources) -> Ranking {
        let sweep =
            Sweep { reading: self.input.options(), kernel: self.kernel.clone(), shard: None, jobs: self.jobs.count() };
        let mut ranking = Ranking::new(self.pages);
        let _: ControlFlow<(), _> = sweep.run_shared(
            std::slice::from_ref(&self.file),
            |input, index| Candidate { verdicts: self.verify(Subject { input, index }), input: input.clone(), index },
            |event| {
                match event {
                    Event::Visited(candidate) => {
                        sources.add_code(&candidate.input);
                        ranking.add(candidate);
                    }
                    Event::Unreadable(error) => {
                        sources.add(&error.path);
                        ranking.add_unreadable(&error);
                        progress.aside(|| output::complain(|style| style.input_error(&error)));
                    }
                    Event::Skipped(error) => {
                        ranking.add_skipped(&error);
                        progress.aside(|| output::complain(|style| style.skipped(&error)));
                    }
                    Event::Progress(share) => progress.set(share, format_args!("{} checked", ranking.totals().kernels)),
                }
                ControlFlow::Continue(())
            },
        );
        ranking
    }

    fn of_code(&self, settings: &Settings) -> Result<Status, Failure> {
        let mut sources = Sources::default();
        let mut ranking = self.rank(&mut Progress::new(), &mut sources);
        let (mut totals, chosen) = (ranking.totals(), ranking.take_chosen());
        if chosen.is_empty() {
            let pattern = self.kernel.as_ref().filter(|_| totals.unreadable == 0);
            return pattern.map_or(Ok(Status::Unusable), |it| Err(Failure::no_match(&self.file.display(), it)));
        }
        let is_alone = totals.kernels == 1 && totals.unreadable + totals.skipped == 0;
        self.check_output(&sources)?;
        let mut page = |it: &Candidate, is_ranked| {
            let survey = settings.survey(&it.input, it.index);
            let is_endless = survey.setup.route.as_ref().is_some_and(|route| !route.is_whole);
            totals.incomplete += u64::from(is_endless && it.verdicts.totals.incomplete == 0);
            (Kernel { is_ranked, ..self.kernel(it.subject(), &it.verdicts, &survey) }.files(), survey)
        };
        if is_alone {
            let (files, _) = page(&chosen[0], false);
            return finish(&Folder::clear(&self.output, 0)?, &files, &totals, None);
        }
        let (folder, mut progress) = (Folder::clear(&self.output, chosen.len())?, Progress::new());
        for (rank, candidate) in (1..).zip(&chosen) {
            let (files, survey) = page(candidate, true);
            folder.write(Some(rank), &files)?;
            ranking.add_page(&survey, files);
            progress.set(rank as f64 / chosen.len() as f64, "drawing");
        }
        drop(progress);
        finish(&folder, &ranking.files(&self.file), &totals, None)
    }
}

fn finish(
    folder: &Folder,
    files: &Files,
    totals: &Totals,
    ran: Option<&reports::run::Report>,
) -> Result<Status, Failure> {
    folder.write(None, files)?;
    io::stdout().write_all(folder.receipt(totals, ran).as_bytes())?;
    Ok(verify::status(totals, &[]))
}
