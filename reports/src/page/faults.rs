//! The section on faults, each with the timeline of its witness, and on what was not checked.

use super::Kernel;
use super::listing::{Listing, MOST_TEXT_BYTES};
use super::markup::{Block, Column, Prose, Row, Section, Table};
use crate::Style;
use crate::wording::{self, count, severity_name, shortened};
use hardware::Severity;
use sim::verify::{Fault, Moment, Remark, Replay};

/// Each is replayed, and shown with its timeline.
pub(super) const MOST_FAULTS: usize = 25;
const MOST_REMARKS: usize = 25;
/// A longer witness is shown for this many instructions from each end.
const MOMENTS_AT_END: usize = 12;
const MOST_LAUNCH_BYTES: usize = 100_000;

/// The faults that are shown in full, each with its place among all. Errors go first.
pub(super) fn shown<'a>(kernel: &Kernel<'a>) -> Vec<(usize, &'a Fault)> {
    let mut faults = Vec::from_iter(kernel.verdicts.report.faults.iter().enumerate());
    faults.sort_by_key(|(_, fault)| fault.severity != Severity::Error);
    faults.truncate(MOST_FAULTS);
    faults
}

pub(super) fn tag(fault: &Fault) -> Prose {
    Prose::default().tag(severity_name(fault.severity))
}

pub(super) fn id(number: usize) -> String {
    format!("fault-{}", number + 1)
}

pub(super) fn section(kernel: &Kernel, listing: &Listing) -> Option<Section> {
    let (report, mut blocks) = (&kernel.verdicts.report, Vec::new());
    let mut remarks = |opening: &str, all: &[Remark]| {
        let item =
            |it: &Remark| listing.link_to(it.address).words(format!(": {}.", shortened(&it.text, MOST_TEXT_BYTES)));
        let more = (all.len() > MOST_REMARKS).then(|| Prose::new(format!("And {} more.", all.len() - MOST_REMARKS)));
        if !all.is_empty() {
            let items = all.iter().take(MOST_REMARKS).map(item).chain(more).collect();
            blocks.extend([Block::words(opening), Block::List(items)]);
        }
    };
    remarks("The function is incomplete:", &report.incomplete);
    remarks("The verdicts take this on trust:", &report.assumptions);
    for ((number, fault), replays) in shown(kernel).into_iter().zip(replays(kernel)) {
        blocks.extend(describe(kernel, listing, number, fault, replays));
    }
    if report.faults.len() > MOST_FAULTS {
        let more = count((report.faults.len() - MOST_FAULTS) as u64, "more fault");
        blocks.push(Block::words(format!("There is no room here for {more}. `wavesim verify` explains all.")));
    }
    if kernel.verdicts.totals.allowed > 0 {
        let allowed = count(kernel.verdicts.totals.allowed, "fault");
        blocks.push(Block::words(format!("Allowed, and not shown: {allowed}.")));
    }
    if let Some((launch, options)) =
        kernel.launch.as_ref().filter(|(launch, _)| launch.errors() > 0 || launch.has_stopped())
    {
        let style = Style { replay_options: options.clone(), ..Style::default() };
        let text = shortened(&launch.render(&style), MOST_LAUNCH_BYTES);
        blocks.push(Block::Heading("launch".to_owned(), Prose::new("What the launch showed")));
        blocks.push(Block::Terminal(wording::printable_lines(text.lines())));
    }
    (!blocks.is_empty()).then_some(Section { id: "faults", title: "Faults and limits", blocks })
}

/// The replays at each fault that is shown.
fn replays(kernel: &Kernel) -> Vec<Vec<Replay>> {
    let consumers = Vec::from_iter(shown(kernel).into_iter().map(|(_, fault)| fault.dependence.consumer));
    if consumers.is_empty() {
        return Vec::new();
    }
    sim::verify::replay_each(kernel.subject.input.module_to_verify(), kernel.subject.index, &consumers)
}

fn describe(kernel: &Kernel, listing: &Listing, number: usize, fault: &Fault, replays: Vec<Replay>) -> Vec<Block> {
    let (subject, dependence) = (&kernel.subject, &fault.dependence);
    let heading = tag(fault).plain(" ").then(listing.link_to(dependence.consumer));
    let rule = &dependence.rule;
    let mut items = vec![
        Prose::new(format!("Rule `{}`: {}.", rule.name, rule.summary)),
        Prose::new(format!("Evidence: {}.", rule.evidence)),
    ];
    items.extend(fault.doubt.map(|doubt| Prose::new(format!("Doubt: {doubt}."))));
    items.push(Prose::new(format!("Fix: {}.", wording::repair(subject, &fault.fix))));
    let mut replays = replays.into_iter().filter(|it| it.weakened.is_none() && it.dependence.rule.name == rule.name);
    let replay = replays.find(|it| it.dependence.producer == dependence.producer);
    items.extend(replay.as_ref().map(|replay| {
        let saw = wording::sighting(replay.saw);
        Prose::new(format!("Witness: the simulator ran from the producer to this instruction, as below, and {saw}."))
    }));
    let heading = heading.words(format!(": {}", wording::headline(subject, fault)));
    let blocks = [Block::Heading(id(number), heading), Block::List(items)];
    blocks.into_iter().chain(replay.map(|replay| Block::Table(witness(kernel, listing, &replay)))).collect()
}

fn witness(kernel: &Kernel, listing: &Listing, replay: &Replay) -> Table {
    let last = replay.timeline.len().saturating_sub(1);
    let producer = replay.timeline.iter().position(|moment| Some(moment.address) == replay.dependence.producer);
    let row = |(nth, moment): (usize, &Moment)| {
        let (class, role) = match nth {
            _ if nth == last => ("fault", Some("too early")),
            _ if Some(nth) == producer => ("flight", Some("the producer")),
            _ => ("flight", None),
        };
        let wave = moment.wave.map(|wave| format!("wave {wave}"));
        let role = Vec::from_iter(wave.as_deref().into_iter().chain(role)).join(": ");
        let cells = [
            wording::grouped(moment.cycle).into(),
            listing.link_to(moment.address).into(),
            wording::counters(moment).into(),
            Prose::default().code(&kernel.subject.spell(&moment.inst)).into(),
            role.into(),
        ];
        Row { class: Some(class), ..Row::new(cells) }
    };
    let moments = replay.timeline.iter().enumerate();
    let hidden = if last > 2 * MOMENTS_AT_END { MOMENTS_AT_END..last + 1 - MOMENTS_AT_END } else { 0..0 };
    let mut rows: Vec<Row> = moments.filter(|(nth, _)| !hidden.contains(nth)).map(row).collect();
    if !hidden.is_empty() {
        rows.insert(hidden.start, Row::across("gap", Prose::new(count(hidden.len() as u64, "more instruction"))));
    }
    let words = ["Place", "Counters"].map(Column::Word);
    let columns = [&[Column::Number("Cycle")], &words[..], &["Instruction", "Role"].map(Column::Text)[..]].concat();
    Table { class: "witness", columns, rows }
}
