//! The index of several functions, worst first. It takes little memory however many there are.

use super::charts::{Bar, ROW_COLUMNS, bars, percent, rounded};
use super::folder::subfolder;
use super::markup::{Block, Cell, Column, Page, Prose, Row, Section, Table, Tile};
use super::palette::{Activity, Amounts};
use super::summary::NO_GPU;
use super::{Files, MOST_TITLE_BYTES, PAGE, Plots, TRACE, Verdicts, headline, unqualified};
use crate::plot::label;
use crate::wording::{count, grouped, shortened};
use crate::{Subject, Totals, printable, shell_word};
use decoder::Target;
use decoder::input::Input;
use scenarios::sweep::Unchecked;
use sim::profile::Calibration;
use sim::survey::Survey;
use sim::verify::Verdict;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

/// The most functions that can have pages.
pub const MOST_PAGES: usize = 1000;
/// How many get one unless the user says.
pub const DEFAULT_PAGES: usize = 10;
const MOST_ROWS: usize = 5000;
const MOST_BARS: usize = 20;
const MOST_UNREADABLE: usize = 25;
/// With every character escaped, the rows still fit on a page.
const MOST_ROW_NAME_BYTES: usize = 200;

/// A function that has been verified, and may get a page.
pub(super) struct Candidate {
    /// Its file or code object.
    pub input: Arc<Input>,
    /// Its index in that.
    pub index: usize,
    /// What the verifier says.
    pub verdicts: Verdicts,
}

impl Candidate {
    pub fn subject(&self) -> Subject<'_> {
        Subject { input: &self.input, index: self.index }
    }
}

struct Entry {
    name: String,
    target: Target,
    totals: Totals,
}

/// Keeps the worst of the functions that it is given.
#[derive(Default)]
pub(super) struct Ranking {
    pages: usize,
    #[expect(clippy::vec_box, reason = "each insertion moves the rest")]
    entries: Vec<Box<Entry>>,
    /// Those of the first entries, which get pages.
    chosen: Vec<Candidate>,
    /// For each page that is made: how a wave's time is divided, and the total cycles.
    times: Vec<(Amounts, u64)>,
    /// The trace of the first page.
    trace: Files,
    totals: Totals,
    uncalibrated: BTreeSet<&'static str>,
    unreadable: Vec<String>,
}

fn badness(totals: &Totals) -> impl Ord {
    Reverse((totals.errors, totals.incomplete, totals.warnings, totals.needless_cycles, totals.cycles))
}

fn needless(totals: &Totals) -> u64 {
    totals.with_verdict(Verdict::Redundant) + totals.with_verdict(Verdict::TooStrong)
}

fn number(value: u64) -> Cell {
    Cell { key: Some(value), ..grouped(value).into() }
}

impl Ranking {
    /// A ranking whose first `pages` functions get pages.
    pub fn new(pages: usize) -> Ranking {
        Ranking { pages: pages.clamp(1, MOST_PAGES), ..Ranking::default() }
    }

    /// Of equally bad functions, the earlier stays ahead.
    pub fn add(&mut self, candidate: Candidate) {
        let (totals, target) = (candidate.verdicts.totals, candidate.subject().function().target);
        self.totals += totals;
        self.uncalibrated.extend(Calibration::of(&target).traced_on.is_none().then_some(target.processor.name));
        let rank = self.entries.partition_point(|entry| badness(&entry.totals) <= badness(&totals));
        if rank < MOST_ROWS {
            let name = shortened(&printable(&candidate.subject().readable_name()), MOST_ROW_NAME_BYTES);
            self.entries.truncate(MOST_ROWS - 1);
            self.entries.insert(rank, Box::new(Entry { name, target, totals }));
        }
        if rank < self.pages {
            self.chosen.truncate(self.pages - 1);
            self.chosen.insert(rank, candidate);
        }
    }

    /// Records the inputs that were not checked.
    pub fn set_unchecked(&mut self, unchecked: &[Unchecked]) {
        self.totals = self.totals.with_unchecked(unchecked);
        self.unreadable = unchecked.iter().take(MOST_UNREADABLE).map(|input| input.message.clone()).collect();
    }

    /// The sums over all functions.
    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// Hands over the functions that get pages, worst first. Give [`Ranking::add_page`] each in turn.
    pub fn take_chosen(&mut self) -> Vec<Candidate> {
        std::mem::take(&mut self.chosen)
    }

    /// Takes note of the next page.
    pub fn add_page(&mut self, survey: &Survey, files: Files) {
        self.trace.extend(files.into_iter().filter(|(name, _)| name == TRACE && self.times.is_empty()));
        self.times.push((Activity::amounts(&survey.series.sum.total), survey.series.sample().mean().unwrap_or(0)));
    }

    /// The plot, the trace of the first page, and last the index of `file`.
    pub fn files(&self, file: &Path) -> Files {
        let name = file.display().to_string();
        let trust = if self.uncalibrated.is_empty() { "" } else { ", with uncalibrated chips" };
        let mut plots =
            Plots { subtitle: format!("{}; simulated{trust}", label(&name, 90)), files: self.trace.clone() };
        let sections = vec![self.summary(file), self.causes(&mut plots), self.table()];
        let about = vec![Prose::new(headline(&self.totals))];
        let title = printable(&shortened(&name, MOST_TITLE_BYTES)).into_owned();
        plots.files.push((PAGE.to_owned(), Page { title, about, sections }.bytes()));
        plots.files
    }

    fn summary(&self, file: &Path) -> Section {
        let (totals, mut blocks) = (&self.totals, Vec::new());
        let mut alert = |severity, is_due: bool, prose| blocks.extend(is_due.then_some(Block::Alert(severity, prose)));
        let errors = format!("{}: some of this code can give wrong results.", count(totals.errors, "error"));
        alert("error", totals.errors > 0, Prose::new(errors));
        for message in &self.unreadable {
            alert("error", true, Prose::new("Not read, and so not checked: ").plain(&shortened(message, 1000)));
        }
        let more = totals.unreadable + totals.skipped - self.unreadable.len() as u64;
        alert("error", more > 0, Prose::new(format!("{} could not be read.", count(more, "more input"))));
        let incomplete = format!("{} could not be checked completely.", count(totals.incomplete, "function"));
        alert("warning", totals.incomplete > 0, Prose::new(incomplete));
        let chips = Vec::from_iter(self.uncalibrated.iter().copied()).join(", ");
        let text = format!("Uncalibrated: {chips}. The timings are published figures, which no trace has checked.");
        alert("warning", !chips.is_empty(), Prose::new(text));

        let judged: u64 = Verdict::ALL.into_iter().map(|verdict| totals.with_verdict(verdict)).sum();
        let lost = percent(totals.needless_cycles as f64, totals.cycles as f64);
        blocks.push(Block::Tiles(vec![
            Tile::new(
                grouped(totals.kernels),
                format!("functions, with {}", count(totals.instructions, "instruction")),
            ),
            Tile::new(count(totals.errors, "error"), format!("and {}", count(totals.warnings, "warning"))),
            Tile::new(grouped(needless(totals)), format!("of {} waits and nops can be weaker or go", grouped(judged))),
            Tile::new(lost, "of the time of a lone wave is lost to those, by a quick estimate"),
        ]));
        if totals.kernels > self.times.len() as u64 {
            let rows = match totals.kernels > self.entries.len() as u64 {
                true => format!(", and the table has room for the worst {}", grouped(self.entries.len() as u64)),
                false => String::new(),
            };
            let command = format!("wavesim report {} --kernel PATTERN -o DIR", shell_word(file.as_os_str()));
            let text = format!("Only the worst {} have pages (`--pages`){rows}. For any other, run ", self.times.len());
            blocks.push(Block::Text(Prose::new(text).code(&command).words(". `--target` picks one chip.")));
        }
        blocks.push(Block::Alert("note", Prose::new(NO_GPU)));
        Section { id: "summary", title: "Summary", blocks }
    }

    fn causes(&self, plots: &mut Plots) -> Section {
        let times = &self.times[..self.times.len().min(MOST_BARS)];
        let bar = |(rank, ((amounts, cycles), entry)): (usize, (&(Amounts, u64), &Entry))| {
            let name =
                label(&format!("{rank}  {}  {}", entry.target.processor.name, unqualified(&entry.name)), ROW_COLUMNS);
            Bar::divided(name, 100.0, amounts, format!("{} cycles", rounded(*cycles as f64)))
        };
        let legend = Activity::legend(times.iter().map(|it| &it.0));
        let rows = (1..).zip(times.iter().zip(self.entries.iter().map(Box::as_ref))).map(bar).collect();
        let figure = bars("Where the time goes in the worst functions", "share of a wave's time (%)", legend, rows);
        let text = Prose::new(
            "Each bar divides a wave's time into issuing and the causes of its stalls. After it stand the cycles \
             until the last wave of a SIMD ends, as on the function's page. ",
        );
        let text = text.link(TRACE, TRACE).plain(" is that of the first.");
        let blocks = vec![Block::Text(text), plots.add("kernels", &figure)];
        Section { id: "causes", title: "Where the time goes", blocks }
    }

    fn table(&self) -> Section {
        let row = |(rank, entry): (usize, &Entry)| {
            let Entry { name, target, totals } = entry;
            let name = match rank <= self.times.len() {
                true => Prose::default().link(format!("{}/{PAGE}", subfolder(rank)), name),
                false => Prose::default().plain(name),
            };
            let name = if totals.incomplete > 0 { name.plain(" ").tag("incomplete") } else { name };
            let share = Cell {
                key: Some((1e6 * totals.needless_cycles as f64 / totals.cycles.max(1) as f64) as u64),
                ..percent(totals.needless_cycles as f64, totals.cycles as f64).into()
            };
            let Totals { instructions, errors, warnings, cycles, needless_cycles, .. } = *totals;
            let figures = [instructions, errors, warnings, needless(totals), cycles, needless_cycles];
            let cells = [number(rank as u64), name.into(), target.to_string().into()];
            let cells: Vec<Cell> = cells.into_iter().chain(figures.map(number)).chain([share]).collect();
            Row { class: (totals.errors > 0).then_some("fault"), ..Row::new(cells) }
        };
        let figures = ["Instructions", "Errors", "Warnings", "Needless waits", "Cycles", "Cycles lost", "Share lost"];
        let columns = [Column::Number("Rank"), Column::Text("Function"), Column::Word("Target")];
        let columns = columns.into_iter().chain(figures.map(Column::Number)).collect();
        let text = "Worst first: by errors, then incomplete functions, warnings, the cycles lost to needless waits \
            and nops, and all cycles. Click a heading to sort. The cycles here are the quick estimate of `verify`, \
            for a lone wave on short random paths. Those on the pages come from the full model, and differ.";
        let rows = (1..).zip(self.entries.iter().map(Box::as_ref)).map(row).collect();
        let blocks = vec![Block::words(text), Block::Table(Table { class: "sortable", columns, rows })];
        Section { id: "functions", title: "Functions", blocks }
    }
}
