//! Lowers `.frame_slot`, `spill`, `restore` and `frame_address`, before anything else.

use super::document::{Document, Script};
use super::script::{Edits, edit_at, texts};
use super::sites::{Site, Sites};
use super::{ChangeKind, FixCause, FixError, Obstacle, references, resources};
use analysis::flow::Graph;
use decoder::Inst;
use decoder::asm::{FrameSlot, Location, Pseudo, Statement};
use hashbrown::HashMap;
use passes::frame::{self, Lowering, Route, Setup, Subject};
use std::collections::{BTreeMap, BTreeSet};

/// Gives the routes that were taken.
pub(super) fn lower(document: &mut Document) -> Result<BTreeSet<Route>, FixError> {
    if document.assembly.map.frames().slots.is_empty() {
        return Ok(BTreeSet::new());
    }
    let lowering = plan(document)?;
    let sites = Sites::new(document);
    let mut script = hints(document, &lowering).script(&sites)?;
    remove_slots(&sites, &mut script)?;
    write_requests(&sites, &lowering, &mut script)?;
    write_additions(&sites, &lowering, &mut script)?;
    resources::raise(&sites, &lowering, &mut script)?;
    let before = resources::occupancies(document, &lowering);
    references::revise(document, script)?;
    resources::check(document, &lowering)?;
    resources::add_notes(document, &lowering, before);
    Ok(lowering.routes)
}

fn slot_error(document: &Document, slot: &FrameSlot, cause: FixCause) -> FixError {
    FixError { line: Some(document.input_number(slot.line)), ..document.error(None, cause) }
}

fn plan(document: &Document) -> Result<Lowering, FixError> {
    let (mut module, slots) = (document.assembly.module.clone(), &document.assembly.map.frames().slots);
    // A slot that is declared again, as in a macro, is the same slot.
    let mut first = HashMap::new();
    let numbers = (0..).zip(slots).map(|(number, slot)| *first.entry((&slot.name, slot.bytes)).or_insert(number));
    let numbers: Vec<usize> = numbers.collect();
    module.frame_requests.values_mut().for_each(|request| request.slot = numbers[request.slot]);
    let sizes: Vec<u32> = slots.iter().map(|slot| slot.bytes).collect();
    let planned = frame::plan(&module, &sizes, &|function| resources::linkage(&document.assembly, function));
    planned.map_err(|frame::Error { subject, cause }| match (subject, &cause) {
        (Subject::Slot(slot), _) => slot_error(document, &slots[slot], FixCause::Frame(cause)),
        (Subject::Code(address), frame::Refusal::Incomplete(gap))
            if let Some(function) = module.function_at(address) =>
        {
            document.incomplete(function, address, gap.to_string())
        }
        (Subject::Code(address), _) => document.error(Some(address), FixCause::Frame(cause)),
    })
}

/// What keeps each `s_clause` and `s_delay_alu` true around the new code.
fn hints(document: &Document, lowering: &Lowering) -> Edits {
    let (module, mut edits) = (&document.assembly.module, Edits::default());
    for function in BTreeSet::from_iter(lowering.code.keys().filter_map(|&address| module.function_at(address))) {
        let graph = Graph::build(module, function);
        let mut plan = lowering.edits(&graph);
        let is_written = |address| lowering.code.contains_key(address) || lowering.beside.contains_key(address);
        for (index, _) in graph.own_indices().zip(&graph.addresses).filter(|(_, address)| is_written(*address)) {
            *plan.edit(index) = passes::Edit::default();
        }
        edits.add(&graph, &plan, ChangeKind::Adjusted);
    }
    edits
}

/// The site of a statement that is to go, unless a label would go with it.
fn replaceable(sites: &Sites, location: Location) -> Result<Site, Obstacle> {
    let site = sites.site(location)?;
    // Where macro arguments change a line, the location covers its labels. Only those put a colon outside brackets.
    let text = sites.document.assembly.map.text(location);
    let has_label = text.split([',', '[']).next().is_some_and(|start| start.contains(':') && !start.contains("/*"));
    if has_label { Err(Obstacle::Substituted(sites.document.input_number(site.line))) } else { Ok(site) }
}

fn remove_slots(sites: &Sites, script: &mut Script) -> Result<(), FixError> {
    for slot in &sites.document.assembly.map.frames().slots {
        let site = replaceable(sites, slot.location);
        let site = site.map_err(|obstacle| slot_error(sites.document, slot, FixCause::Unlowerable(obstacle)))?;
        edit_at(script, &site).form = Some((String::new(), ChangeKind::Removed));
    }
    Ok(())
}

fn write_requests(sites: &Sites, lowering: &Lowering, script: &mut Script) -> Result<(), FixError> {
    let assembly = &sites.document.assembly;
    let mut lines = BTreeMap::<Location, BTreeMap<u32, &Statement>>::new();
    for statement in assembly.map.statements() {
        if let Some(&Pseudo::Frame(_, number)) = statement.pseudo.as_deref() {
            lines.entry(statement.location).or_default().insert(number, statement);
        }
    }
    for (location, expansions) in lines {
        let expansions: Vec<&Statement> = expansions.into_values().collect();
        let refusal = |obstacle| sites.document.error(Some(expansions[0].address), FixCause::Unlowerable(obstacle));
        let site = replaceable(sites, location).map_err(refusal)?;
        let code = |it: &&Statement| lowering.code.get(&it.address).map(|code| texts(&assembly.module.target, code));
        let mut codes: Vec<Vec<String>> = expansions.iter().map(|it| code(it).unwrap_or_default()).collect();
        let edit = edit_at(script, &site);
        let mut lines = match codes.iter().all(|code| *code == codes[0]) && !expansions[0].is_substituted {
            true => codes.swap_remove(0),
            false => {
                let counter = unused_symbol(sites, sites.document.input_number(site.line));
                let (lines, heads) = by_expansion(&counter, codes);
                edit.stand_ins = heads.into_iter().map(|head| head - 1).collect();
                lines
            }
        }
        .into_iter();
        edit.form = Some((lines.next().unwrap_or_default(), ChangeKind::Lowered));
        edit.after.splice(0..0, lines);
    }
    Ok(())
}

fn unused_symbol(sites: &Sites, line: u32) -> String {
    let mut name = format!(".Lframe_{line}_turn");
    while sites.document.assembly.map.files().iter().any(|file| file.text().contains(&name)) {
        name.push('_');
    }
    name
}

/// Lines that count their own expansions and give each its code, and the places of the codes' first instructions.
fn by_expansion(counter: &str, codes: Vec<Vec<String>>) -> (Vec<String>, Vec<usize>) {
    let mut lines = vec![format!(".ifndef {counter}"), format!(".set {counter}, 0"), ".endif".to_owned()];
    let mut heads = Vec::new();
    for (turn, code) in codes.into_iter().enumerate() {
        lines.push(format!("{} {counter} == {turn}", if turn == 0 { ".if" } else { ".elseif" }));
        heads.push(lines.len());
        lines.extend(if code.is_empty() { vec!["s_nop 0".to_owned()] } else { code });
    }
    let guard = ".error \"this spill code was lowered for fewer expansions\"";
    lines.extend([".else", guard, ".endif"].map(str::to_owned));
    lines.push(format!(".set {counter}, {counter} + 1"));
    (lines, heads)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    After,
    Before,
    /// Before the instruction, and before what else goes there.
    Prologue,
    /// After the kernel's own label, and before those of a loop.
    BeforeLoop,
}

fn prologue_site(sites: &Sites, setup: &Setup) -> Result<(Site, Side), Obstacle> {
    let assembly = &sites.document.assembly;
    if !setup.is_in_loop {
        return Ok((sites.before(setup.entry)?.pop().ok_or(Obstacle::Raw)?, Side::Prologue));
    }
    let name = &assembly.module.functions[setup.function].name;
    let label = assembly.map.labels_at(setup.entry).iter().find(|label| *label.name == **name).ok_or(Obstacle::Raw)?;
    let site = sites.site(label.location)?;
    let first = assembly.map.statement_at(setup.entry).ok_or(Obstacle::Raw)?;
    if assembly.map.stack(first).map(|step| step.location).chain([first.location]).any(|at| at.line == site.line) {
        return Err(Obstacle::LoopAtEntry);
    }
    let end = sites.document.source().line(site.line).map_or(site.span.end, str::len);
    Ok((Site { span: site.span.start..end, ..site }, Side::BeforeLoop))
}

/// Writes the prologues, and what moves the stack pointer. Every expansion of a line must want the same.
fn write_additions(sites: &Sites, lowering: &Lowering, script: &mut Script) -> Result<(), FixError> {
    let module = &sites.document.assembly.module;
    let mut wanted = Vec::new();
    for (&address, edit) in &lowering.beside {
        let site = sites.before(address).and_then(|mut all| all.pop().ok_or(Obstacle::Raw));
        wanted.push((address, &edit.before, site.map(|site| (site, Side::Before))));
        let size = module.bytes_from(address).and_then(|bytes| Inst::decode(&module.target, bytes).ok());
        let site = size.ok_or(Obstacle::Raw).and_then(|inst| sites.after(address + u64::from(inst.size())));
        wanted.push((address, &edit.after, site.map(|site| (site, Side::After))));
    }
    wanted.extend(lowering.kernels.iter().map(|setup| (setup.entry, &setup.prologue, prologue_site(sites, setup))));

    let refusal = |address, lines: &[String], obstacle| {
        sites.document.error(Some(address), FixCause::Unwritable { text: lines[0].clone(), obstacle })
    };
    let mut groups = BTreeMap::new();
    for (address, code, site) in wanted.into_iter().filter(|(_, code, _)| !code.is_empty()) {
        let lines = texts(&module.target, code);
        let (site, side) = site.map_err(|obstacle| refusal(address, &lines, obstacle))?;
        groups.entry((site.line, side)).or_insert((site, address, Vec::new())).2.push(lines);
    }
    for ((line, side), (site, address, mut all)) in groups {
        if all.len() < sites.uses(line) as usize || all.iter().any(|lines| *lines != all[0]) {
            return Err(refusal(address, &all[0], Obstacle::Shared(sites.document.input_number(line))));
        }
        let (edit, lines) = (edit_at(script, &site), all.swap_remove(0));
        match side {
            Side::Before => edit.before.extend(lines),
            Side::Prologue => drop(edit.before.splice(0..0, lines)),
            Side::After | Side::BeforeLoop => edit.after.extend(lines),
        }
        edit.is_entry |= side == Side::BeforeLoop;
    }
    Ok(())
}
