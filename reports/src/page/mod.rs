//! The HTML report: a page with plots and a trace for each function, and a ranking of several. [`Job`] writes it.
//!
//! A page is one file that fetches nothing. Its size has a bound, whatever the length of the code or of the run.

mod charts;
mod chip;
mod costs;
mod faults;
mod folder;
mod job;
mod listing;
mod markup;
mod palette;
mod ranking;
mod recording;
mod runs;
mod summary;
mod timelines;

pub use folder::FolderError;
pub use job::{Job, LaunchSettings, Written};
pub use ranking::{DEFAULT_PAGES, MOST_PAGES};

use crate::plot::{Figure, label};
use crate::trace::Trace;
use crate::verdicts::Verdicts;
use crate::wording::{count, shortened};
use crate::{Subject, Totals, printable, run};
use analysis::flow::InstIndex;
use folder::Files;
use listing::Listing;
use markup::{Block, Page, Prose};
use recording::{CloseUpRecorder, Recording};
use scenarios::forecast::NoForecast;
use scenarios::launch::Timed;
use sim::profile::Calibration;
use sim::survey::{Series, Survey};
use sim::verify::Judgement;
use std::ffi::OsString;

const PAGE: &str = "index.html";
const TRACE: &str = "trace.json";
/// Every plot that a report may have. A name that is ever dropped must stay here, so that its old files go.
const PLOTS: [&str; 13] = [
    "units",
    "roofline",
    "causes",
    "waits",
    "fix",
    "timeline",
    "operations",
    "counters",
    "latencies",
    "seeds",
    "memory-latency",
    "occupancy",
    "kernels",
];

/// A page that would be larger gets a shorter listing.
const MOST_PAGE_BYTES: usize = 8 << 20;
const MOST_LISTED: usize = 10_000;
const MOST_TITLE_BYTES: usize = 300;
const MOST_NAME_BYTES: usize = 4000;

/// All that the page of one function shows.
struct Kernel<'a> {
    subject: Subject<'a>,
    verdicts: &'a Verdicts,
    survey: &'a Survey,
    /// Its times after `fix` and after `fix --trim`, or why there are none.
    repairs: &'a [Result<Series, NoForecast>; 2],
    /// The preset or the file that the latencies come from, unless they are a chip's.
    latencies: &'a str,
    /// The checked run of a launch, and the options with which `run` repeats it.
    launch: Option<(&'a run::Report<'a>, Vec<OsString>)>,
    /// That launch's time on a chip. The survey is then of its slowest compute unit.
    timed: Option<&'a Timed>,
    /// Whether a ranking stands in the folder above.
    is_ranked: bool,
}

/// The plots of one page, as they are drawn.
struct Plots {
    subtitle: String,
    files: Files,
}

impl Plots {
    fn add(&mut self, name: &'static str, figure: &Figure) -> Block {
        let picture = figure.draw(&self.subtitle);
        self.files.push((format!("{name}.svg"), picture.svg.clone().into_bytes()));
        self.files.push((format!("{name}.png"), picture.png));
        Block::Plot { name, title: figure.title.clone(), svg: picture.svg }
    }
}

/// The functions and their faults, in one line.
fn headline(totals: &Totals) -> String {
    totals.to_string().lines().next().unwrap_or_default().to_owned()
}

/// A C++ name without its namespaces, which would fill a label.
fn unqualified(name: &str) -> &str {
    let name = name.strip_prefix("void ").unwrap_or(name).trim_start_matches("(anonymous namespace)::");
    let path = &name[..name.find(['<', '(']).unwrap_or(name.len())];
    &name[path.rfind("::").map_or(0, |at| at + 2)..]
}

impl Subject<'_> {
    /// As [`Subject::locate`], but short enough for a table.
    pub(crate) fn brief(&self, address: u64) -> String {
        let mut place = self.place(address);
        place.function = place.function.map(|name| shortened(&name, 16));
        self.input.line(address).map_or_else(|| place.to_string(), |line| format!("line {line}"))
    }
}

impl Kernel<'_> {
    /// The plots, the trace, and last the page.
    fn files(&self) -> Files {
        let (setup, waits) = (&self.survey.setup, self.costliest_waits());
        let awaits_memory = |index: &InstIndex| {
            let mut causes = self.survey.series.sum.insts[*index].causes().into_iter();
            causes.any(|(cause, _)| matches!(cause, sim::profile::StallCause::Memory(_)))
        };
        let mut recorder =
            CloseUpRecorder::new(&setup.workload, waits.iter().map(|wait| wait.index).find(awaits_memory));
        let mut trace = Trace::new(self.subject, setup);
        self.survey.replay(&mut |event| {
            recorder.see(&event);
            trace.see(&event);
        });
        let (recording, (trace, cut_at)) = (Recording::of(self.survey, recorder), trace.finish());

        let mut plots = Plots { subtitle: self.subtitle(), files: vec![(TRACE.to_owned(), trace)] };
        let mut rows = MOST_LISTED;
        loop {
            let listing = Listing::new(self, &waits, rows);
            let mut sections = vec![summary::section(self, &listing, &waits)];
            sections.extend(self.timed.map(|timed| chip::section(self, timed, &listing, &mut plots)));
            sections.extend([
                costs::causes(self, &listing, &mut plots),
                costs::waits(self, &listing, &waits, &mut plots),
                costs::repairs(self, &mut plots),
                runs::timeline(self, &recording, cut_at, &mut plots),
                runs::memory(self, &recording, &mut plots),
                runs::variations(self, &mut plots),
            ]);
            sections.extend(faults::section(self, &listing));
            sections.push(listing.section());
            let title = printable(&shortened(&self.subject.readable_name(), MOST_TITLE_BYTES)).into_owned();
            let page = Page { title, about: self.about(), sections }.bytes();
            if page.len() <= MOST_PAGE_BYTES || rows == 0 {
                plots.files.push((PAGE.to_owned(), page));
                return plots.files;
            }
            plots.files.truncate(1);
            rows /= 2;
        }
    }

    /// The waits and nops that took any time, the costliest first.
    fn costliest_waits(&self) -> Vec<Wait<'_>> {
        let wait = |judgement| {
            let &Judgement { address, .. } = judgement;
            let index = self.survey.setup.graph.index_of(address)?;
            let cycles = self.survey.per_wave(self.survey.series.sum.insts[index].cycles());
            (cycles > 0.0).then_some(Wait { judgement, index, cycles })
        };
        let mut waits: Vec<_> = self.verdicts.report.waits.iter().filter_map(wait).collect();
        waits.sort_by(|a, b| b.cycles.total_cmp(&a.cycles));
        waits
    }

    /// The mean time from the start of a wave to its end.
    fn lifetime(&self) -> f64 {
        self.survey.per_wave(self.survey.series.sum.total.cycles())
    }

    fn subtitle(&self) -> String {
        let target = &self.subject.function().target;
        let is_calibrated = self.timed.map_or(Calibration::of(target).traced_on.is_some(), Timed::is_calibrated);
        let trust = if is_calibrated { "" } else { ", uncalibrated" };
        let chip = self.timed.map_or(target.processor.name.into(), |timed| label(&timed.chip.name, 24));
        let waves = count(self.survey.setup.waves_per_simd().into(), "wave");
        let name = label(unqualified(&self.subject.readable_name()), 56);
        format!("{name} on {chip}, {waves} per SIMD; simulated{trust}")
    }

    fn about(&self) -> Vec<Prose> {
        let (function, name) = (self.subject.function(), self.subject.readable_name());
        let kind = if function.is_entry { "Kernel" } else { "Function" };
        let size = count(self.verdicts.totals.instructions, "instruction");
        let what = format!("{kind} of {size} for {}, wave{}, in ", function.target, function.target.lanes());
        let mut lines = vec![Prose::new(what).code(&self.subject.input.to_string())];
        if name != function.name || name.len() > MOST_TITLE_BYTES {
            lines.push(Prose::new("Symbol: ").code(&shortened(&function.name, MOST_NAME_BYTES)));
        }
        lines.extend(self.is_ranked.then(|| Prose::default().link(format!("../{PAGE}"), "All functions")));
        lines
    }
}

/// A wait or nop that took some time.
struct Wait<'a> {
    judgement: &'a Judgement,
    /// Its place in the graph.
    index: InstIndex,
    /// The mean for one wave, over all of its executions.
    cycles: f64,
}
