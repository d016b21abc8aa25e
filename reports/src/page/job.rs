//! The whole of `wavesim report`: chooses the functions that get pages, studies them, and fills the folder.

use super::Kernel;
use super::folder::{Files, Folder};
use super::ranking::{Candidate, Ranking};
use crate::verdicts::Verdicts;
use crate::{Allowance, Subject, Totals, run};
use scenarios::launch::Plan;
use scenarios::output::{Sources, check_folder};
use scenarios::study::Study;
use scenarios::sweep::{self, Notice, Sweep};
use scenarios::time::Settings;
use scenarios::{Error, Status};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Where a report goes, and how its functions are judged and timed.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// The folder. An earlier report in it is replaced, and other files stay.
    pub output: PathBuf,
    /// The latencies, the waves and the random runs.
    pub settings: Settings,
    /// The preset or the file that the latencies come from, as the pages name it.
    pub latencies: String,
    /// What is allowed, beside what comments allow.
    pub allowances: Vec<Allowance>,
}

/// How a [`Job`] ended.
#[derive(Clone, Debug)]
pub struct Written {
    /// A few lines on what was found and which page to open. It is empty if no input could be read.
    pub receipt: String,
    /// The worse of the verifier's status and that of any launch.
    pub status: Status,
}

impl Job {
    /// Checks that the report can be written. It changes nothing.
    ///
    /// # Errors
    /// If something is in the way, or the report would remove a read-only file or one of `sources`.
    pub fn check_output(&self, sources: &Sources) -> Result<(), Error> {
        sources.check_stdout()?;
        Folder::check(&self.output, 0)?;
        check_folder(&self.output)?;
        for file in Folder::earlier_files(&self.output)? {
            sources.destination(&file)?;
        }
        Ok(())
    }

    /// Writes the page of the only function of `sweep`, or a ranking of several with `pages` for the worst.
    ///
    /// ```
    /// use reports::page::Job;
    /// use scenarios::{Status, sweep::Sweep};
    ///
    /// let folder = tempfile::tempdir()?;
    /// let job = Job { output: folder.path().into(), latencies: "typical".into(), ..Job::default() };
    /// let written = job.of_code(&Sweep::of(["../scenarios/examples/compiled/saxpy-gfx942.s"]), 1, &|_| {})?;
    /// assert!(written.status == Status::Clean && folder.path().join("index.html").exists());
    /// # Ok::<(), scenarios::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Sweep::run`] and [`Job::check_output`], or if a file can't be written.
    pub fn of_code(&self, sweep: &Sweep, pages: usize, notify: &dyn Fn(Notice)) -> Result<Written, Error> {
        let (mut ranking, sources) = self.rank(sweep, pages, notify)?;
        let (mut totals, chosen) = (ranking.totals(), ranking.take_chosen());
        if chosen.is_empty() {
            return Ok(Written { receipt: String::new(), status: Status::Unusable });
        }
        let is_alone = totals.kernels == 1 && totals.unreadable + totals.skipped == 0;
        self.check_output(&sources)?;
        let mut page = |it: &Candidate, is_ranked| {
            let study = Study::of_function(&it.input, it.index, &sweep.reading, &self.settings);
            let is_endless = study.survey.setup.route.as_ref().is_some_and(|route| !route.is_whole);
            totals.incomplete += u64::from(is_endless && it.verdicts.totals.incomplete == 0);
            (Kernel { is_ranked, ..self.kernel(it.subject(), &it.verdicts, &study) }.files(), study.survey)
        };
        if is_alone {
            let (files, _) = page(&chosen[0], false);
            return finish(&Folder::clear(&self.output, 0)?, &files, &totals, None);
        }
        let folder = Folder::clear(&self.output, chosen.len())?;
        for (rank, candidate) in (1..).zip(&chosen) {
            let (files, survey) = page(candidate, true);
            folder.write(Some(rank), &files)?;
            ranking.add_page(&survey, files);
            notify(Notice::Progress(rank as f64 / chosen.len() as f64, format_args!("drawing")));
        }
        notify(Notice::Done);
        finish(&folder, &ranking.files(&sweep.paths[0]), &totals, None)
    }

    /// Runs the launch `file` once, and writes the page of its kernel with the waves of that run. `reading` holds the
    /// options for its code, and `replay_options` those with which `wavesim run` repeats it.
    ///
    /// # Errors
    /// As [`Plan::record`] and [`Job::check_output`], or if a file can't be read or written.
    pub fn of_launch(
        &self,
        file: &Path,
        reading: &decoder::asm::Options,
        options: &sim::run::Options,
        replay_options: Vec<OsString>,
        notify: &dyn Fn(Notice),
    ) -> Result<Written, Error> {
        let plan = Plan::read(file, reading)?;
        self.check_output(&plan.sources)?;
        let launch = plan.launch()?;
        let mut progress = |share| notify(Notice::Progress(share, format_args!("running")));
        let (findings, workload) = plan.record(&launch, options, &mut progress)?;
        notify(Notice::Done);
        let mut ran = run::Report::new(file, options, &plan, &findings);
        ran.outputs.iter_mut().for_each(|output| output.saved = None);

        let verdicts = self.verify(ran.subject);
        let study = Study::of_launch(&plan.input, plan.function, reading, &self.settings, &launch, workload);
        let page = Kernel { launch: Some((&ran, replay_options)), ..self.kernel(ran.subject, &verdicts, &study) };
        let files = page.files();
        finish(&Folder::clear(&self.output, 0)?, &files, &verdicts.totals, Some(&ran))
    }

    /// Verifies every function, and also gives the files that were read.
    fn rank(&self, sweep: &Sweep, pages: usize, notify: &dyn Fn(Notice)) -> Result<(Ranking, Sources), Error> {
        let (mut ranking, mut sources) = (Ranking::new(pages), Sources::default());
        let unchecked = sweep.run(
            |input, index| Candidate { verdicts: self.verify(Subject { input, index }), input: input.clone(), index },
            |candidate| {
                sources.add_code(&candidate.input);
                ranking.add(candidate);
                Ok(())
            },
            notify,
        )?;
        unchecked.iter().filter(|input| !input.is_skipped).for_each(|input| sources.add(&input.path));
        ranking.set_unchecked(&unchecked);
        Ok((ranking, sources))
    }

    fn verify(&self, subject: Subject<'_>) -> Verdicts {
        let options = sim::verify::Options { seed: self.settings.seed, ..Default::default() };
        Verdicts::new(&subject, sweep::verify(subject.input, subject.index, &options), &self.allowances)
    }

    fn kernel<'a>(&'a self, subject: Subject<'a>, verdicts: &'a Verdicts, study: &'a Study) -> Kernel<'a> {
        let Study { survey, repairs } = study;
        Kernel { subject, verdicts, survey, repairs, latencies: &self.latencies, launch: None, is_ranked: false }
    }
}

fn finish(folder: &Folder, files: &Files, totals: &Totals, ran: Option<&run::Report>) -> Result<Written, Error> {
    folder.write(None, files)?;
    let status = match (totals.status(&[]), ran.map(|ran| ran.status(false))) {
        (_, Some(Status::Errors)) => Status::Errors,
        (Status::Clean, Some(of_launch)) => of_launch,
        (status, _) => status,
    };
    Ok(Written { receipt: folder.receipt(totals, ran), status })
}
