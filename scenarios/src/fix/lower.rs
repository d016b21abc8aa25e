//! Lowers `fence`, `sync(...)`, `volatile` and `nontemporal`, before any other repair.

use super::document::{Document, Script};
use super::script::{Edits, edit_at, texts};
use super::sites::Sites;
use super::{ChangeKind, FixCause, FixError, Obstacle, references, suffix};
use analysis::flow::Graph;
use decoder::asm::{FileId, Pseudo, Statement};
use decoder::{Inst, Kind, Module, Target};
use passes::memory::{self, Legalizer, Lowering, Mode, Position, Request};
use passes::{Form, Plan};
use std::collections::BTreeMap;

/// One expansion of a line with a pseudo-instruction.
struct Use<'a> {
    statement: &'a Statement,
    pseudo: &'a Pseudo,
    target: Target,
    /// What it was assembled to.
    inst: Inst,
    lowering: Lowering,
}

/// Each pseudo-instruction, by its address.
type Uses<'a> = BTreeMap<u64, Use<'a>>;

pub(super) fn lower(document: &mut Document) -> Result<(), FixError> {
    let uses = find(document)?;
    if uses.is_empty() {
        return Ok(());
    }
    references::revise(document, script(document, uses)?)?;
    merge(document)
}

fn graphs(module: &Module) -> impl Iterator<Item = Graph> {
    (0..module.functions.len()).map(|function| Graph::build(module, function))
}

fn find<'a>(document: &'a Document) -> Result<Uses<'a>, FixError> {
    let module = &document.assembly.module;
    // A function with no descriptor may be called by any kernel.
    let modes = module.functions.iter().map(|function| Mode::of(&function.target, function.descriptor.as_ref()));
    let widest = modes.fold(Mode::of(&module.target, None), Mode::max);
    let statements = document.assembly.map.statements();
    let has_relays = statements.iter().any(|statement| match statement.pseudo.as_deref() {
        Some(Pseudo::Fence(operands)) => memory::names_a_relay(operands),
        Some(Pseudo::Suffixes(suffixes)) => suffixes.iter().any(|suffix| memory::names_a_relay(suffix)),
        _ => false,
    });
    let mut uses = Uses::new();
    for statement in statements {
        let Some(pseudo) = statement.pseudo.as_deref() else { continue };
        let refusal = |cause| document.error(Some(statement.address), cause);
        let function = module.function_at(statement.address).map(|function| &module.functions[function]);
        let target = function.map_or(module.target, |function| function.target);
        let descriptor = function.and_then(|function| function.descriptor.as_ref());
        let mode = descriptor.map_or(widest, |descriptor| Mode::of(&target, Some(descriptor)));
        let inst = module.bytes_from(statement.address).and_then(|bytes| Inst::decode(&target, bytes).ok());
        let inst = inst.ok_or_else(|| refusal(FixCause::SideEffect))?;
        let legalizer = Legalizer::new(&target, mode).map(|it| if has_relays { it } else { it.without_relays() });
        let lowering =
            legalizer.and_then(|it| lowering(&it, pseudo, &inst)).map_err(|error| refusal(FixCause::Request(error)))?;
        uses.insert(statement.address, Use { statement, pseudo, target, inst, lowering });
    }
    Ok(uses)
}

fn lowering(legalizer: &Legalizer, pseudo: &Pseudo, inst: &Inst) -> Result<Lowering, memory::Error> {
    match pseudo {
        Pseudo::Fence(operands) => legalizer.fence(operands.parse()?),
        Pseudo::Suffixes(suffixes) => {
            let request = suffixes.iter().try_fold(Request::default(), |request, it| request.with_suffix(it))?;
            legalizer.access(inst, request)
        }
        Pseudo::Frame(..) => unreachable!("frames are lowered first"),
    }
}

fn script(document: &Document, mut uses: Uses) -> Result<Script, FixError> {
    let (module, sites) = (&document.assembly.module, Sites::new(document));
    let graphs: Vec<Graph> = graphs(module).filter(|it| it.addresses.iter().any(|at| uses.contains_key(at))).collect();
    let mut needed = BTreeMap::<u64, u32>::new();
    for graph in &graphs {
        let address = |index: u32| graph.addresses[index as usize];
        for (index, steps) in memory::needed_steps(graph, |index| Some(&uses.get(&address(index))?.lowering)) {
            *needed.entry(address(index)).or_default() |= steps;
        }
    }
    // A line keeps each wait that any of its expansions needs. Where no path leads, it keeps them all.
    let mut lines = BTreeMap::<_, (u64, u32)>::new();
    for (&address, this) in &uses {
        let (first, steps) = lines.entry(this.statement.location).or_insert((address, 0));
        *steps |= needed.get(&address).copied().unwrap_or(u32::MAX);
        if !this.is_like(&uses[first]) {
            let site = sites.site(this.statement.location);
            let shared = |line| Obstacle::Shared(document.input_number(line));
            return Err(this.refusal(document, site.map_or_else(|obstacle| obstacle, |site| shared(site.line))));
        }
    }
    for this in uses.values_mut() {
        let steps = lines[&this.statement.location].1;
        this.lowering = this.lowering.retaining(|number| (steps >> number) & 1 == 1);
    }

    let mut script = hints(&graphs, &uses).script(&sites)?;
    for this in lines.values().map(|(first, _)| &uses[first]) {
        this.write(&sites, &mut script).map_err(|obstacle| this.refusal(document, obstacle))?;
    }
    Ok(script)
}

/// What keeps each `s_clause` and `s_delay_alu` true around the lowerings.
fn hints(graphs: &[Graph], uses: &Uses) -> Edits {
    let mut edits = Edits::default();
    for graph in graphs {
        let own = || graph.own_indices().zip(&graph.addresses).filter_map(|(index, at)| Some((index, uses.get(at)?)));
        let mut plan = Plan::default();
        for (index, Use { lowering, .. }) in own() {
            let form = lowering.access().map_or(Form::Removed, Form::Rewritten);
            *plan.edit(index) =
                passes::Edit { before: lowering.at(Position::Before), form, after: lowering.at(Position::After) };
        }
        passes::mend_hints(graph, &mut plan);
        for (index, _) in own() {
            let edit = std::mem::take(plan.edit(index));
            plan.edit(index).before.extend(edit.before.into_iter().filter(|inst| inst.kind() == Kind::Clause));
        }
        edits.add(graph, &plan, ChangeKind::Adjusted);
    }
    edits
}

impl Use<'_> {
    /// The cache-policy modifiers that the access gains.
    fn gains(&self) -> Vec<String> {
        self.lowering.access().map(|access| suffix::gained(&self.target, &self.inst, &access)).unwrap_or_default()
    }

    fn is_like(&self, other: &Use) -> bool {
        self.lowering.steps() == other.lowering.steps() && self.gains() == other.gains()
    }

    fn refusal(&self, document: &Document, obstacle: Obstacle) -> FixError {
        document.error(Some(self.statement.address), FixCause::Unlowerable(obstacle))
    }

    fn write(&self, sites: &Sites, script: &mut Script) -> Result<(), Obstacle> {
        let site = sites.site(self.statement.location)?;
        let substituted = || Obstacle::Substituted(sites.document.input_number(site.line));
        let texts = |place| texts(&self.target, &self.lowering.at(place));
        let source = sites.document.assembly.map.text(self.statement.location);
        let (mut before, mut after) = (texts(Position::Before), texts(Position::After));
        // A fence's first instruction takes its place, beside its label and its comment.
        let mut first = String::new();
        if let Pseudo::Fence(_) = self.pseudo {
            let mut all = std::mem::take(&mut before).into_iter();
            (first, after) = (all.next().unwrap_or_default(), all.collect());
        }
        let text = suffix::rewritten(source, self.pseudo, first, &self.gains()).ok_or_else(substituted)?;
        if !before.is_empty() && sites.hides_label(self.statement.address, self.statement.location) {
            return Err(substituted());
        }
        let edit = edit_at(script, &site);
        edit.before.splice(0..0, before);
        edit.after.splice(0..0, after);
        edit.form = Some((text, ChangeKind::Lowered));
        Ok(())
    }
}

/// Merges the waits that were just written with their neighbours.
fn merge(document: &mut Document) -> Result<(), FixError> {
    let (map, sites) = (&document.assembly.map, Sites::new(document));
    let is_new =
        |statement: &Statement| statement.location.file == FileId::TOP && document.has_changed(statement.location.line);
    let mut edits = Edits::default();
    for graph in graphs(&document.assembly.module) {
        let address = |index: u32| graph.addresses[index as usize];
        let plan = memory::merge_waits(
            &graph,
            &|index| map.statement_at(address(index)).is_some_and(is_new),
            &|index| sites.is_editable(address(index)),
            &|index| !map.labels_at(address(index)).is_empty(),
        );
        edits.add(&graph, &plan, ChangeKind::Strengthened);
    }
    if edits.is_empty() {
        return Ok(());
    }
    references::revise(document, edits.script(&sites)?)
}
