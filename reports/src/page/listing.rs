//! The annotated listing, and the links into it.

use super::charts::rounded;
use super::markup::{Block, Cell, Column, Prose, Row, Section, Table};
use super::{Kernel, Wait, costs, faults};
use crate::wording::{self, count, grouped, shortened};
use analysis::flow::{Graph, InstIndex, InstRange};
use decoder::Kind;
use decoder::asm::StatementKind;
use sim::profile::Tally;
use sim::verify::Judgement;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// The longest text from the input in one cell.
pub(super) const MOST_TEXT_BYTES: usize = 200;
/// The instructions before and after a costly one, in a listing that has no room for all.
const CONTEXT: u32 = 4;
const MOST_LINKS: usize = 3;

pub(super) struct Listing<'a> {
    kernel: &'a Kernel<'a>,
    graph: &'a Graph,
    /// The places in the graph that would be listed if there were room.
    all: Vec<InstIndex>,
    /// Those that are.
    shown: BTreeSet<InstIndex>,
    by_address: BTreeMap<u64, InstIndex>,
    /// For each instruction, the memory instructions that it stalled for, the costliest first.
    producers: BTreeMap<InstIndex, Vec<InstIndex>>,
    /// The other way round.
    waiters: BTreeMap<InstIndex, Vec<InstIndex>>,
}

impl<'a> Listing<'a> {
    /// A listing of at most `rows` instructions. What other sections point to goes first, and then what takes most
    /// time.
    pub fn new(kernel: &'a Kernel<'a>, waits: &[Wait], rows: usize) -> Listing<'a> {
        let (graph, tallies) = (&kernel.survey.setup.graph, &kernel.survey.series.sum.insts);
        let (reached, is_executed) = (graph.reached(), |index: InstIndex| tallies[index].executions > 0);
        let is_fill =
            |&index: &InstIndex| !reached[index] && matches!(graph.insts[index].kind(), Kind::Nop | Kind::CodeEnd);
        let last_own = graph.own_indices().rev().find(|index| !is_fill(index));
        let own = last_own.map_or(InstRange::default(), |last| InstIndex::FIRST.through(last));
        let called =
            graph.own_end().up_to(InstIndex::new(graph.insts.len())).iter().filter(|&index| is_executed(index));
        let all: Vec<InstIndex> = own.iter().chain(called).collect();
        let by_address: BTreeMap<u64, InstIndex> = all.iter().map(|&it| (graph.addresses[it], it)).collect();

        let (mut producers, mut waiters) =
            (BTreeMap::<InstIndex, Vec<InstIndex>>::new(), BTreeMap::<InstIndex, Vec<InstIndex>>::new());
        let mut awaited = Vec::from_iter(&kernel.survey.awaited);
        awaited.sort_by_key(|&(pair, cycles)| (Reverse(cycles), pair));
        for (&(waiter, producer), _) in awaited {
            producers.entry(waiter).or_default().push(producer);
            waiters.entry(producer).or_default().push(waiter);
        }

        let faults = faults::shown(kernel).into_iter().map(|(_, fault)| &fault.dependence);
        let places = faults.flat_map(|it| [it.consumer].into_iter().chain(it.producer));
        let with_producers = |index: InstIndex| {
            [index].into_iter().chain(producers.get(&index).into_iter().flatten().copied().take(MOST_LINKS))
        };
        let mut hottest = all.clone();
        hottest.sort_by_key(|&index| Reverse(tallies[index].cycles()));
        let wanted = (places.filter_map(|address| by_address.get(&address).copied()))
            .chain(waits.iter().take(costs::MOST_WAITS).flat_map(|wait| with_producers(wait.index)))
            .chain(costs::costliest_loops(kernel).into_iter().flat_map(|it| [it.first, it.last]))
            .chain(hottest);
        let mut shown = BTreeSet::new();
        for index in wanted.flat_map(|index| index.saturating_minus(CONTEXT).through(index.plus(CONTEXT))) {
            if shown.len() >= rows.min(all.len()) {
                break;
            }
            shown.extend(all.binary_search(&index).is_ok().then_some(index));
        }
        Listing { kernel, graph, all, shown, by_address, producers, waiters }
    }

    /// The place of an instruction, as a link if it is listed.
    pub fn link(&self, index: InstIndex) -> Prose {
        let place = self.kernel.subject.brief(self.graph.addresses[index]);
        match self.shown.contains(&index) {
            true => Prose::default().link(format!("#i{index}"), &place),
            false => Prose::default().plain(&place),
        }
    }

    /// The same for a module address.
    pub fn link_to(&self, address: u64) -> Prose {
        let unlisted = || Prose::default().plain(&self.kernel.subject.brief(address));
        self.by_address.get(&address).map_or_else(unlisted, |&index| self.link(index))
    }

    fn named_link(&self, address: u64) -> Prose {
        Prose::new(self.kernel.subject.mnemonic(address) + " at ").then(self.link_to(address))
    }

    /// What the instruction stalled for in the runs.
    fn awaited(&self, index: InstIndex) -> Option<Prose> {
        let producers = self.producers.get(&index)?;
        let links = producers.iter().take(MOST_LINKS).map(|&it| self.named_link(self.graph.addresses[it]));
        let more = if producers.len() > MOST_LINKS { " and others." } else { "." };
        Some(Prose::new("Stalls for ").then(Prose::join(links, ", ")).plain(more))
    }

    /// The verdict on a wait or nop, its reason, and what it stalled for.
    pub fn verdict(&self, index: InstIndex, wait: &Judgement) -> Prose {
        let subject = &self.kernel.subject;
        let mut parts = vec![Prose::default().tag(wait.verdict.name())];
        parts.extend(
            wait.suggestion.as_ref().map(|weaker| Prose::default().code(&subject.spell(weaker)).plain(" will do.")),
        );
        parts.push(match wait.reason.as_ref().filter(|reason| reason.consumer != wait.address) {
            Some(reason) => {
                let after =
                    reason.producer.map(|it| Prose::new(" after ").then(self.named_link(it))).unwrap_or_default();
                let on = reason.registers.map(|registers| format!(" on {registers}")).unwrap_or_default();
                let rule = format!(" ({}{on}).", reason.rule.name);
                Prose::new("Keeps ").then(self.named_link(reason.consumer)).then(after).plain(&rule)
            }
            None => Prose::new(format!("({}).", wording::reason(subject, wait))),
        });
        let rivals = [wait.covers, wait.covered_by].into_iter().flatten();
        parts.extend(rivals.map(|other| Prose::new("Change either this or ").then(self.link_to(other)).plain(".")));
        let named = wait.reason.as_ref().and_then(|reason| self.by_address.get(&reason.producer?));
        let is_news = self.producers.get(&index).is_some_and(|all| all.iter().any(|it| Some(it) != named));
        parts.extend(self.awaited(index).filter(|_| is_news));
        Prose::join(parts, " ")
    }

    /// The instruction as the user wrote it, unless a macro or a directive made it.
    fn text(&self, index: InstIndex) -> String {
        let (subject, address) = (&self.kernel.subject, self.graph.addresses[index]);
        let written = subject
            .statement(address)
            .filter(|(_, it)| it.kind == StatementKind::Instruction && it.address == address && !it.is_substituted);
        match written {
            Some((map, statement)) => shortened(map.text(statement.location), MOST_TEXT_BYTES),
            None => subject.spell(&self.graph.insts[index]),
        }
    }

    /// The rows that stand before an instruction: the name of a function that is called, and labels.
    fn headings(&self, index: InstIndex, function: &mut Option<usize>) -> Vec<Row> {
        let (input, address) = (self.kernel.subject.input, self.graph.addresses[index]);
        let here = input.module().function_at(address);
        let entered =
            here.filter(|_| std::mem::replace(function, here) != here).map(|it| &input.module().functions[it].name);
        let labels = input.assembly().map_or(&[][..], |assembly| assembly.map.labels_at(address));
        let names = entered.map(String::as_str).filter(|_| labels.is_empty()).into_iter();
        let names = names.chain(labels.iter().take(MOST_LINKS).map(|label| &*label.name));
        // A compiler marks the ends of its debug ranges with these.
        let names = names.filter(|name| !name.starts_with(".Ltmp") && !name.starts_with(".Lfunc_"));
        names
            .map(|name| Row::across("label", Prose::default().code(&(shortened(name, MOST_TEXT_BYTES) + ":"))))
            .collect()
    }

    fn notes(&self, index: InstIndex, faults: &[(u64, Prose)], source: &mut String) -> Prose {
        let (kernel, address) = (self.kernel, self.graph.addresses[index]);
        let here = faults[faults.partition_point(|it| it.0 < address)..].iter().take_while(|it| it.0 == address);
        let mut notes: Vec<Prose> = here.take(MOST_LINKS).map(|(_, prose)| prose.clone()).collect();
        let waits = &kernel.verdicts.report.waits;
        match waits.binary_search_by_key(&address, |wait| wait.address) {
            Ok(found) => notes.push(self.verdict(index, &waits[found])),
            Err(_) => notes.extend(self.awaited(index)),
        }
        if let Some(waiters) = self.waiters.get(&index) {
            let links = Prose::join(waiters.iter().take(MOST_LINKS).map(|&it| self.link(it)), ", ");
            notes.push(Prose::new("Awaited at ").then(links).plain("."));
        }
        let conflicts = kernel.survey.conflicts.get(&index).map(|&cycles| rounded(kernel.survey.per_wave(cycles)));
        notes.extend(conflicts.map(|cycles| Prose::new(format!("Bank conflicts add {cycles} cycles."))));
        let target = self.graph.insts[index].branch_target(address).filter(|it| self.by_address.contains_key(it));
        notes.extend(target.map(|target| Prose::new("Goes to ").then(self.link_to(target)).plain(".")));
        if let Some(line) = kernel.subject.input.source_lines(address).first().filter(|it| it.line > 0) {
            let file = line.file.rsplit(['/', '\\']).next().unwrap_or_default();
            let place = format!("{}:{}", shortened(file, MOST_TEXT_BYTES), line.line);
            if place != *source {
                notes.push(Prose::default().code(&place));
                *source = place;
            }
        }
        Prose::join(notes, " ")
    }

    /// The note for each fault, by address.
    fn fault_notes(&self) -> Vec<(u64, Prose)> {
        let explained: Vec<usize> = faults::shown(self.kernel).into_iter().map(|(number, _)| number).collect();
        let note = |(number, fault): (usize, &sim::verify::Fault)| {
            let (tag, rule) = (faults::tag(fault).plain(" "), fault.dependence.rule.name);
            let prose = if explained.contains(&number) {
                tag.link(format!("#{}", faults::id(number)), rule)
            } else {
                tag.plain(rule)
            };
            let after = fault.dependence.producer.map(|it| Prose::new(" after ").then(self.named_link(it)));
            (fault.dependence.consumer, prose.then(after.unwrap_or_default()).plain("."))
        };
        self.kernel.verdicts.report.faults.iter().enumerate().map(note).collect()
    }

    fn figures(&self, tally: &Tally, most: u64) -> [Cell; 3] {
        if tally.executions == 0 {
            return Default::default();
        }
        let survey = self.kernel.survey;
        let cycles =
            Cell { bar: (100 * tally.cycles() / most) as u8, ..rounded(survey.per_wave(tally.cycles())).into() };
        let cause =
            tally.causes().first().filter(|_| 2 * tally.stalled() >= tally.cycles()).map_or("", |it| it.0.name());
        [rounded(survey.per_wave(tally.executions)).into(), cycles, cause.to_owned().into()]
    }

    pub fn section(&self) -> Section {
        let (subject, tallies) = (&self.kernel.subject, &self.kernel.survey.series.sum.insts);
        let (most, faults) = (tallies.iter().map(Tally::cycles).max().unwrap_or(0).max(1), self.fault_notes());
        let is_text = subject.input.assembly().is_some();
        let (mut rows, mut function, mut source) = (Vec::new(), Some(subject.index), String::new());
        for run in self.all.chunk_by(|a, b| self.shown.contains(a) == self.shown.contains(b)) {
            if !self.shown.contains(&run[0]) {
                rows.push(Row::across("gap", Prose::new(count(run.len() as u64, "instruction") + " left out")));
                continue;
            }
            for &index in run {
                let (address, tally) = (self.graph.addresses[index], &tallies[index]);
                rows.extend(self.headings(index, &mut function));
                let line = is_text.then(|| subject.input.line(address).map(|it| it.to_string()).unwrap_or_default());
                let places = line.into_iter().chain([format!("{:#x}", subject.place(address).offset)]).map(Cell::from);
                let words = [Prose::default().code(&self.text(index)), self.notes(index, &faults, &mut source)];
                let class = match faults.binary_search_by_key(&address, |it| it.0) {
                    Ok(_) => Some("fault"),
                    Err(_) => (tally.executions == 0).then_some("idle"),
                };
                let cells = places.chain(self.figures(tally, most)).chain(words.map(Cell::from)).collect();
                rows.push(Row { id: Some(format!("i{index}")), class, cells });
            }
        }
        let mut text =
            "Times and cycles are those of one wave, over its whole life. A cause is given where stalls take most \
            of the cycles. No wave executes a line without figures."
                .to_owned();
        if self.shown.len() < self.all.len() {
            let (shown, all) = (grouped(self.shown.len() as u64), grouped(self.all.len() as u64));
            text += &format!(
                " There is room for the {shown} costliest of {all} instructions; `wavesim time` lists all that a wave \
                executes."
            );
        }
        let numbers = ["Line", "Offset", "Times", "Cycles"].into_iter().skip(usize::from(!is_text)).map(Column::Number);
        let columns =
            numbers.chain([Column::Word("Cause"), Column::Text("Instruction"), Column::Text("Notes")]).collect();
        let blocks = vec![Block::words(text), Block::Table(Table { class: "listing", columns, rows })];
        Section { id: "listing", title: "Listing", blocks }
    }
}
