//! Repairs the waits and nops of assembly text, with the passes and the verifier together.
//!
//! A repair goes in rounds. Each plans changes to the code, writes them into the text, assembles
//! that, and puts every address back on its target. Rounds end when nothing more is planned, and
//! the verifier has the last word.

mod document;
mod error;
mod frame;
mod lower;
mod moves;
mod operand;
mod references;
mod resources;
mod script;
mod sites;
mod suffix;
mod trim;

use crate::allow::AllowedRules;
use crate::output::Sources;
use crate::{Error, Status};
use analysis::flow::{Graph, Unreached};
use decoder::asm::{self, Assembly, SourceFile};
use decoder::input::Input;
use decoder::{Feature, Function};
use document::Document;
pub use error::{FixCause, FixError, Obstacle};
use hardware::counters::LackingWaits;
use passes::frame::Route;
use script::Edits;
use serde::Serialize;
use sim::verify::{self, Dependence, Fault, FaultKind, Repair, Report};
use sites::Sites;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Each round reaches one level further up the calls, or follows one shift of the layout.
const MOST_ROUNDS: usize = 100;
/// Trimming shifts alignment fill, which may open a hazard, whose nop shifts the fill again.
const MOST_TRIMS: usize = 3;

/// How to repair.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether to apply the verifier's advice too, which weakens and removes.
    pub trim: bool,
    /// The options that the input was read with.
    pub input: asm::Options,
}

/// The faults that a repair may leave. The default is none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Leave {
    /// Whether to add nothing for the hazards that are only warnings; see [`Fault::is_disputed`].
    pub disputed: bool,
    /// The rules whose faults don't stop the repair if no wait or nop cures them, such as a lacking barrier.
    pub incurable: AllowedRules,
}

impl Leave {
    fn holds(&self, fault: &Fault) -> bool {
        self.disputed && fault.is_disputed()
            || matches!(fault.fix, Repair::Manual(_)) && self.incurable.contains(fault.dependence.rule.name)
    }
}

/// What a repair writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emit {
    /// The edited text, or the edited listing of a code object.
    Assembly,
    /// What that assembles and links to.
    CodeObject,
}

impl Emit {
    /// What the name of a file calls for: a code object if it ends in `.hsaco` or `.co`.
    pub fn for_name(output: &Path) -> Emit {
        let is_object =
            output.extension().is_some_and(|it| ["hsaco", "co"].iter().any(|own| it.eq_ignore_ascii_case(own)));
        if is_object { Emit::CodeObject } else { Emit::Assembly }
    }
}

/// A repaired file, which the verifier has found free of errors, and of warnings but for those that it may [`Leave`].
#[derive(Clone, Debug)]
pub struct Fixed {
    /// The text, in the input's encoding.
    pub bytes: Vec<u8>,
    /// What the text assembles to.
    pub assembly: Assembly,
    /// Whether the input is a code object, so that lines are those of its listing.
    pub is_disassembled: bool,
    /// What differs from the input, by line.
    pub changes: Vec<Change>,
    /// What the repair could not do, by line.
    pub notes: Vec<Note>,
    /// How many faults of each rule were left, as [`Leave`] permits.
    pub left: BTreeMap<&'static str, u64>,
    /// The ways in which spills were lowered.
    pub routes: BTreeSet<Route>,
    /// A message for each other member of the input that may hold GPU code, and that was neither read nor repaired.
    pub skipped: Vec<String>,
}

impl Fixed {
    /// How the command ends: incomplete if a member was skipped.
    pub fn status(&self) -> Status {
        if self.skipped.is_empty() { Status::Clean } else { Status::Incomplete }
    }
}

/// One instruction that was added, rewritten or removed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    /// The line of the input, from 1; for a code object, of its listing. An addition stands before it.
    pub line: u32,
    /// What kind of change it is.
    pub kind: ChangeKind,
    /// The old text; none for an addition.
    pub before: Option<String>,
    /// The new text; none for a removal.
    pub after: Option<String>,
}

/// What happened to an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum ChangeKind {
    /// A wait, nop or other mitigation is new.
    Added,
    /// One waits for more.
    Strengthened,
    /// One waits for less.
    Weakened,
    /// One is gone.
    Removed,
    /// An offset, a clause, a scheduling hint or a count in a descriptor follows the other changes.
    Adjusted,
    /// A pseudo-instruction has become machine code.
    Lowered,
}

/// The past participle by which reports call it.
impl From<ChangeKind> for &'static str {
    fn from(kind: ChangeKind) -> &'static str {
        match kind {
            ChangeKind::Added => "added",
            ChangeKind::Strengthened => "strengthened",
            ChangeKind::Weakened => "weakened",
            ChangeKind::Removed => "removed",
            ChangeKind::Adjusted => "adjusted",
            ChangeKind::Lowered => "lowered",
        }
    }
}

/// Something that the user should know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Note {
    /// The line of the input, as in [`Change::line`].
    pub line: u32,
    /// The sentence, in lower case and with no full stop.
    pub text: String,
}

/// Repairs `file`, and writes the result to `output`. Either may be `-`, and assembly may be repaired in place.
/// The name of `output` says [what is written](Emit::for_name).
///
/// ```
/// use scenarios::fix::{ChangeKind, Options, fix_file};
///
/// let folder = tempfile::tempdir()?;
/// let file = folder.path().join("load.s");
/// let code = "global_load_dword v1, v[2:3], off\nv_mov_b32 v0, v1\ns_endpgm\n";
/// std::fs::write(&file, format!(".amdgcn_target \"amdgcn-amd-amdhsa--gfx950\"\n{code}"))?;
/// let fixed = fix_file(&file, &file, &Options::default())?;
/// assert_eq!(fixed.changes[0].kind, ChangeKind::Added);
/// assert!(std::fs::read_to_string(file)?.contains("vmcnt(0)"));
/// # Ok::<(), scenarios::Error>(())
/// ```
///
/// # Errors
/// If `file` can't be read or repaired, or `output` can't be written or is another input. Nothing is written then.
pub fn fix_file(file: &Path, output: &Path, options: &Options) -> Result<Fixed, Error> {
    fix_file_with(file, output, options, &Leave::default(), Emit::for_name(output))
}

/// As [`fix_file`], with a choice of what to leave and what to write.
///
/// # Errors
/// As for [`fix_file`].
pub fn fix_file_with(file: &Path, output: &Path, options: &Options, leave: &Leave, emit: Emit) -> Result<Fixed, Error> {
    let options = Options { input: asm::Options { takes_pseudos: true, ..options.input.clone() }, ..*options };
    let (input, skipped) = Input::read_with_skipped(file, &options.input)?;
    let input = input.for_analysis()?;
    if emit == Emit::CodeObject && input.is_listing() {
        let why = "a listing lacks the data and the descriptors of a code object; repair that, or write assembly";
        return Err(Error::Usage(format!("{input}: {why}")));
    }
    Sources::of_code(&input).check_stdout()?;
    let sources = if emit == Emit::Assembly { Sources::of_repair(&input) } else { Sources::of_code(&input) };
    let destination = sources.destination(output)?;
    let fixed = repair_input(&input, &options, leave)?;
    let object = (emit == Emit::CodeObject).then(|| fixed.assembly.to_code_object()).transpose();
    let object = object.map_err(|cause| Error::Usage(format!("{input}: {cause}")))?;
    destination.write(|out| out.write_all(object.as_ref().unwrap_or(&fixed.bytes)))?;
    Ok(Fixed { skipped: skipped.iter().map(ToString::to_string).collect(), ..fixed })
}

/// Repairs assembly, or the listing of a code object.
///
/// # Errors
/// As [`fix_assembly`], or if a code object has no listing that assembles.
pub fn fix(input: &Input, options: &Options) -> Result<Fixed, FixError> {
    repair_input(input, options, &Leave::default())
}

fn repair_input(input: &Input, options: &Options, leave: &Leave) -> Result<Fixed, FixError> {
    if let Some(assembly) = input.assembly() {
        let mut fixed = repair(assembly.clone(), options, leave)?;
        if !input.member.is_empty() {
            // Empty lines stand in for the parts before this one.
            fixed.bytes.drain(..fixed.bytes.iter().take_while(|&&byte| byte == b'\n').count());
        }
        return Ok(fixed);
    }
    let unlisted = |error: &dyn std::error::Error| FixError {
        path: input.path.clone(),
        line: None,
        cause: FixCause::Listing(error.to_string()),
    };
    let mut text = Vec::new();
    input.listing().map_err(|error| unlisted(&error.cause))?.write(&mut text).map_err(|error| unlisted(&error))?;
    // The listing of another tool may show a wave size, and has no descriptor to keep it.
    let is_wave64 = |function: &Function| function.target.is_wave64() && function.target.has(Feature::Wave32);
    let wave64 = options.input.wave64 || input.is_listing() && input.module().functions.iter().any(is_wave64);
    let options = &Options { input: asm::Options { wave64, ..options.input.clone() }, ..*options };
    let assembly = asm::assemble(&SourceFile::new(&input.path, text), &options.input);
    let fixed = repair(assembly.map_err(|error| unlisted(&error))?, options, leave)?;
    Ok(Fixed { is_disassembled: true, ..fixed })
}

/// Repairs the text that `assembly` was made from, with [`Options::input`].
///
/// # Errors
/// If a function can't be checked completely, or the text has no place for a repair. [`FixCause`] lists the reasons.
pub fn fix_assembly(assembly: Assembly, options: &Options) -> Result<Fixed, FixError> {
    repair(assembly, options, &Leave::default())
}

fn repair(assembly: Assembly, options: &Options, leave: &Leave) -> Result<Fixed, FixError> {
    let mut document = Document::new(assembly, &options.input, leave);
    let routes = frame::lower(&mut document)?;
    lower::lower(&mut document)?;
    add_what_is_missing(&mut document)?;
    for _ in (0..MOST_TRIMS).filter(|_| options.trim) {
        if !trim::trim(&mut document)? || !add_what_is_missing(&mut document)? {
            break;
        }
    }
    let reports = document.reports();
    for (function, report) in reports.iter().enumerate() {
        check(&document, function, report)?;
        for remark in &report.assumptions {
            document.note(Some(remark.address), format!("assumption: {}", remark.text));
        }
        let graph = document.graph(function);
        for barrier in passes::stores_at_barriers(&graph) {
            document.note(Some(graph.addresses[barrier]), BARE_BARRIER.to_owned());
        }
    }
    let leftovers = if options.trim { trim::leftovers(&document, &reports) } else { Vec::new() };
    let mut left = BTreeMap::new();
    for fault in reports.iter().flat_map(|report| &report.faults).filter(|fault| leave.holds(fault)) {
        *left.entry(fault.dependence.rule.name).or_default() += 1;
    }
    Ok(Fixed { left, ..document.finish(leftovers, routes) })
}

/// Tells whether anything was missing.
///
/// Most functions lack no wait for LDS, and the verifier has to prove that of the result anyway. So the passes get
/// proofs of their own only in another attempt, for the functions that turn out to need them.
fn add_what_is_missing(document: &mut Document) -> Result<bool, FixError> {
    let mut gets_proofs = vec![false; document.assembly.module.functions.len()];
    while gets_proofs.contains(&false) {
        let mut attempt = document.clone();
        // A wait for LDS may stand in for the addition that has no place.
        let Ok(has_added) = add_in_rounds(&mut attempt, &gets_proofs) else { break };
        let mut is_final = true;
        for (gets_proofs, report) in gets_proofs.iter_mut().zip(&*attempt.reports()) {
            if !*gets_proofs && may_lack_lds_waits(report, document.leave) {
                (*gets_proofs, is_final) = (true, false);
            }
        }
        if is_final {
            *document = attempt;
            return Ok(has_added);
        }
    }
    gets_proofs.fill(true);
    add_in_rounds(document, &gets_proofs)
}

fn may_lack_lds_waits(report: &Report, leave: &Leave) -> bool {
    let is_lacking = |fault: &Fault| fault.kind == FaultKind::MissingWait && fault.lds.is_some();
    // The proofs for the passes ask less, and so may come further within their budget.
    let may_hide_some = |fault: &Fault| fault.is_cut_short() && leave.holds(fault);
    report.faults.iter().any(|fault| is_lacking(fault) || may_hide_some(fault))
}

/// `gets_proofs` says of each function whether to add the waits that only its addresses in LDS call for.
fn add_in_rounds(document: &mut Document, gets_proofs: &[bool]) -> Result<bool, FixError> {
    for round in 0..MOST_ROUNDS {
        let sites = Sites::new(document);
        let edits = plan_all(document, &sites, gets_proofs)?;
        if edits.is_empty() {
            return Ok(round > 0);
        }
        references::revise(document, edits.script(&sites)?)?;
    }
    Err(document.error(None, FixCause::Unsettled))
}

/// Plans each function, but for those that call one which changes: they wait for the next round.
fn plan_all(document: &Document, sites: &Sites, gets_proofs: &[bool]) -> Result<Edits, FixError> {
    let module = &document.assembly.module;
    let mut order: Vec<usize> = (0..module.functions.len()).collect();
    // A graph holds the code that it calls, so this puts callees first.
    order.sort_by_cached_key(|&function| match module.functions[function].is_entry {
        true => usize::MAX,
        false => document.graph(function).insts.len(),
    });
    let plan = |function: usize, graph: &Graph| {
        let lds_waits = |graph: &Graph, wanted| match gets_proofs.get(function) {
            Some(false) => LackingWaits::default(),
            _ => verify::lds_waits(module, function, graph, wanted),
        };
        let address = |index: u32| graph.addresses[index as usize];
        // Only the verifier can weigh a hazard on every path.
        let padded = document.leave.disputed.then(|| {
            let reports = document.reports();
            let faults = reports[function].faults.iter();
            let errors = faults.filter(|fault| fault.kind == FaultKind::Hazard && !fault.is_disputed());
            BTreeSet::from_iter(errors.map(|fault| fault.dependence.consumer))
        });
        let is_padded = |index| padded.as_ref().is_none_or(|padded| padded.contains(&address(index)));
        let scope = passes::Scope { is_padded: &is_padded, may_stay: &|rule| document.leave.incurable.contains(rule) };
        let plan = passes::plan_partly(graph, &|index| sites.is_editable(address(index)), &lds_waits, scope);
        plan.map_err(|error| match error {
            passes::Error::Incomplete(gap) => document.incomplete(function, gap.address, gap.cause.to_string()),
            passes::Error::Incurable { index, .. } => {
                document.error(Some(graph.addresses[index as usize]), FixCause::Passes(error))
            }
            _ => document.error(Some(module.functions[function].range.start), FixCause::Passes(error)),
        })
    };
    let mut edits = Edits::default();
    for function in order {
        let graph = document.graph(function);
        if graph.addresses.iter().any(|&address| edits.touches(address)) {
            continue;
        }
        edits.add(&graph, &plan(function, &graph)?, ChangeKind::Strengthened);
    }
    // Paths from unreached code lead into the rest, so they wait until that is repaired.
    if !edits.is_empty() {
        return Ok(edits);
    }
    for function in 0..module.functions.len() {
        let graph = document.graph(function);
        if let Some(unreached) = Unreached::of(module, function, &graph).graph(module, function, &graph)
            && !unreached.addresses.iter().any(|&address| edits.touches(address))
            && !document.reports()[function].faults.is_empty()
        {
            edits.add(&unreached, &plan(function, &unreached)?, ChangeKind::Strengthened);
        }
    }
    Ok(edits)
}

fn check(document: &Document, function: usize, report: &Report) -> Result<(), FixError> {
    if let Some(remark) = report.incomplete.first() {
        return Err(document.incomplete(function, remark.address, remark.text.clone()));
    }
    let is_disputed_choice_of_operands = |fault: &&Fault| {
        let has_no_cure = matches!(fault.fix, Repair::Manual(_)) && fault.dependence.producer.is_none();
        fault.kind == FaultKind::Hazard && fault.doubt.is_some() && has_no_cure
    };
    let Some(fault) =
        report.faults.iter().find(|fault| !is_disputed_choice_of_operands(fault) && !document.leave.holds(fault))
    else {
        return Ok(());
    };
    let Dependence { rule, producer, consumer, .. } = fault.dependence;
    let cause = match (fault.kind, fault.doubt, producer) {
        // The proof for LDS may give up at another place once the code has changed.
        (_, Some(doubt), _) if fault.kind == FaultKind::Race || rule.name == verify::COPY_UNPLACED.name => {
            let reason = format!("{doubt}; `--allow {}` repairs the rest", rule.name);
            return Err(document.incomplete(function, consumer, reason));
        }
        (FaultKind::Race, None, Some(other)) => FixCause::LacksBarrier(document.input_line(other).unwrap_or(1)),
        (FaultKind::Race, None, None) => FixCause::UnpairedBarrier,
        _ => FixCause::Remains(rule.name),
    };
    Err(document.error(Some(consumer), cause))
}

const BARE_BARRIER: &str = "a global store may still be in flight at this barrier; if other waves read it afterwards, \
    write `fence release, workgroup` before the barrier and `fence acquire, workgroup` after it, and run `fix` again";
