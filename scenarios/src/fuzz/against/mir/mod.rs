//! Gives a machine program to llc's last passes, as MIR.
//!
//! llc starts at its wait insertion and prints assembly. That must hold the program as it was given, which checks the
//! translation. Any opcode that doesn't get through is left out of the program, and counted.

mod opcode;
mod operands;

use super::compare::Padded;
use super::llc::{Llc, ToolError};
use super::machine::{Compiled, Compiler, NoOutput};
use super::process::Failure;
use crate::fuzz::Reproducer;
use crate::fuzz::listing::{Line, Listing, essence};
use decoder::{Inst, Kind, Target, Unit};
use hashbrown::HashMap;
use operands::{Form, ParsedInst};
use std::fmt::Write;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Without optimization, no later pass moves or deletes an instruction. Those under test work alike at every level.
const OPTIONS: [&str; 5] = ["-mtriple=amdgcn", "-O0", FIRST_PASS, "-x", "mir"];
const FIRST_PASS: &str = "-start-before=si-insert-waitcnts";

/// The wait and hazard passes of one llc.
pub struct Passes {
    llc: Llc,
    assembler: PathBuf,
    cache: Mutex<ToolCache>,
}

/// What llvm-mc and llc have said so far. It only spares processes: no result depends on what is in it.
#[derive(Default)]
struct ToolCache {
    /// By target and shape.
    forms: HashMap<(String, String), Form>,
    /// By target and text, where the form doesn't hold for the whole shape or llvm-mc has none.
    single_forms: HashMap<(String, String), Option<Form>>,
    /// The implicit operands that a pseudo-instruction needs beyond our guess; `None` if llc lacks it.
    pseudos: HashMap<String, Option<Vec<String>>>,
}

/// An instruction of the MIR.
struct MirInst {
    pseudo: String,
    implicit: Vec<String>,
    text: String,
}

impl Passes {
    /// Finds the llvm-mc that belongs to `llc`.
    pub fn new(llc: Llc) -> Result<Passes, ToolError> {
        Ok(Passes { assembler: llc.assembler()?, llc, cache: Mutex::default() })
    }

    fn cache(&self) -> MutexGuard<'_, ToolCache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Asks llvm-mc for the instructions that are new.
    fn learn(&self, target: &Target, samples: &[ParsedInst]) -> Result<(), Failure> {
        let cache = self.cache();
        let new = Vec::from_iter(samples.iter().filter(|sample| cache.form(target, sample).is_none()));
        drop(cache);
        if new.is_empty() {
            return Ok(());
        }
        let input = String::from_iter(new.iter().flat_map(|sample| [&sample.text, "\n"]));
        let said = self.llc.assemble(&self.assembler, target, &input)?;
        let forms = operands::forms(&new, &said.stdout, &said.stderr);
        if let Err(crash @ Failure::Crash(..)) = said.output() {
            return Err(crash);
        }
        let mut cache = self.cache();
        for (sample, form) in new.into_iter().zip(forms) {
            match form {
                Some(form) if form.is_general => _ = cache.forms.insert(key(target, &sample.shape), form),
                form => _ = cache.single_forms.insert(key(target, &sample.text), form),
            }
        }
        Ok(())
    }

    /// One try. The error names the lines that are to be left out; if none, something was learned for the next try.
    fn attempt(&self, given: &Listing) -> Result<(String, Result<Padded, NoOutput>), Vec<usize>> {
        let target = &given.target;
        let samples = Vec::from_iter(given.lines.iter().map(|line| {
            ParsedInst::new(if line.to.is_some() { essence(target, line) } else { line.inst.text(target).to_string() })
        }));
        if let Err(failure) = self.learn(target, &samples) {
            return Ok((given.text(|_| None), Err(NoOutput::Failed(failure))));
        }
        let (blocks, cache) = (block_starts(given), self.cache());
        let written = given.lines.iter().zip(&samples).map(|(line, sample)| {
            let block = line.to.and_then(|to| blocks.iter().rposition(|&start| start == to));
            cache.write(target, &line.inst, sample, block)
        });
        let written = Vec::from_iter(written);
        drop(cache);
        let unknown = Vec::from_iter((0..written.len()).filter(|&at| written[at].is_none()));
        let written: Vec<MirInst> = written.into_iter().collect::<Option<_>>().ok_or(unknown)?;

        let (mut mir, mut places) = (self.llc.header(target, &OPTIONS, '#') + &start(given), Vec::new());
        for (at, inst) in written.iter().enumerate() {
            (0..blocks.len()).filter(|&block| blocks[block] == at).for_each(|block| _ = writeln!(mir, "  bb.{block}:"));
            _ = writeln!(mir, "    {}", inst.text);
            places.push(mir.lines().count());
        }
        mir += "...\n";
        let padded = match self.llc.compile(target, &OPTIONS, &mir) {
            Ok(text) => match Listing::read(*target, &text) {
                Ok(output) => Ok(Padded::new(given, output).map_err(|changed| vec![changed])?),
                Err(error) => Err(NoOutput::Unreadable(error, text)),
            },
            Err(failure) => match &failure {
                Failure::Refusal(_, said) | Failure::Crash(_, said) => {
                    match self.heed(said, &written, &places).or_else(|| self.unprintable(given, &mir, &places)) {
                        Some(blamed) => return Err(blamed),
                        None => Err(NoOutput::Failed(failure)),
                    }
                }
                _ => Err(NoOutput::Failed(failure)),
            },
        };
        Ok((mir, padded))
    }

    /// If llc fails even without the passes under test, then the MIR is at fault, as with a pseudo-instruction that
    /// has no encoding for the target. This finds the first such line.
    fn unprintable(&self, given: &Listing, mir: &str, places: &[usize]) -> Option<Vec<usize>> {
        let options =
            OPTIONS.map(|option| if option == FIRST_PASS { "-start-before=branch-relaxation" } else { option });
        let plain = Vec::from_iter((0..places.len()).filter(|&at| !ends_block(&given.lines[at])));
        let prints_without = |gone: &[usize]| {
            let lines =
                (1..).zip(mir.split_inclusive('\n')).filter(|(line, _)| gone.iter().all(|&at| places[at] != *line));
            self.llc.compile(&given.target, &options, &String::from_iter(lines.map(|(_, text)| text))).is_ok()
        };
        if prints_without(&[]) || !prints_without(&plain) {
            return None;
        }
        let first = Vec::from_iter(0..plain.len()).partition_point(|&last| prints_without(&plain[last + 1..]));
        Some(vec![*plain.get(first)?])
    }

    /// If llc's parser or verifier complains of instructions: learns from that, or else names their lines.
    fn heed(&self, said: &str, written: &[MirInst], places: &[usize]) -> Option<Vec<usize>> {
        if said.contains("Bad machine code") {
            let shown = Vec::from_iter(said.lines().filter(|line| line.starts_with("- instruction:")));
            let is_shown = |pseudo: &str| shown.iter().any(|line| line.split(' ').any(|word| word == pseudo));
            let blamed = Vec::from_iter((0..written.len()).filter(|&at| is_shown(&written[at].pseudo)));
            return (!blamed.is_empty()).then_some(blamed);
        }
        let (line, complaint) = said.split_once("<stdin>:")?.1.lines().next()?.split_once(':')?;
        let at = places.binary_search(&line.parse().ok()?).ok()?;
        let MirInst { pseudo, implicit, .. } = &written[at];
        let missing =
            complaint.split_once("missing implicit register operand '").map(|(_, rest)| rest.trim_end_matches('\''));
        let mut cache = self.cache();
        match (missing, cache.pseudos.entry(pseudo.clone()).or_insert(Some(Vec::new()))) {
            (Some(operand), Some(needed)) if !implicit.iter().any(|given| given == operand) => {
                needed.push(operand.to_owned());
                needed.sort();
                needed.dedup();
            }
            (_, known) if complaint.contains("unknown machine instruction name") => *known = None,
            _ => return Some(vec![at]),
        }
        Some(Vec::new())
    }
}

impl Compiler for Passes {
    fn relies_on_fences(&self) -> bool {
        true
    }

    fn compile(&self, program: &Listing) -> Compiled {
        let mut left_out: Vec<Inst> = Vec::new();
        loop {
            let is_out = |inst: &Inst| {
                opcode::is_foreign(&program.target, inst) || left_out.iter().any(|it| it.same_opcode(inst))
            };
            let mut given = program.without(|_, inst| is_out(inst));
            // llc deletes these at every level.
            while let Some(idle) = (0..given.lines.len()).find(|&at| jumps_to_next(&given, at)) {
                given = given.without(|at, _| at == idle);
            }
            let (text, padded) = match self.attempt(&given) {
                Ok(done) => done,
                Err(blamed) if blamed.is_empty() => continue,
                Err(blamed) if blamed.iter().any(|&at| !is_out(&given.lines[at].inst)) => {
                    left_out.extend(blamed.iter().map(|&at| given.lines[at].inst));
                    continue;
                }
                Err(blamed) => (given.text(|_| None), Err(NoOutput::Changed(blamed[0], String::new()))),
            };
            let left_out = program.lines.iter().filter(|line| is_out(&line.inst)).map(|line| line.inst.mnemonic());
            let input = Reproducer { extension: "mir", comment: "#", text };
            return Compiled { left_out: left_out.collect(), given, input, padded };
        }
    }
}

/// The MIR before the first block. LLVM applies the rules for exports only to graphics stages.
fn start(listing: &Listing) -> String {
    let stage = if listing.lines.iter().any(|line| line.inst.unit() == Unit::Export) { "ps" } else { "kernel" };
    format!(
        "--- |\n  define amdgpu_{stage} void @k() {{ ret void }}\n...\n---\nname: k\n\
         machineFunctionInfo: {{ isEntryFunction: true }}\nbody: |\n"
    )
}

fn jumps_to_next(listing: &Listing, at: usize) -> bool {
    listing.lines[at].inst.kind() == Kind::Branch && listing.lines[at].to == Some(at + 1)
}

fn ends_block(line: &Line) -> bool {
    line.to.is_some() || line.inst.kind() == Kind::EndPgm
}

fn key(target: &Target, text: &str) -> (String, String) {
    (format!("{target} {:?}", target.wave), text.to_owned())
}

impl ToolCache {
    /// `None` if llvm-mc has yet to be asked.
    fn form(&self, target: &Target, sample: &ParsedInst) -> Option<Option<&Form>> {
        let general = self.forms.get(&key(target, &sample.shape)).map(Some);
        general.or_else(|| self.single_forms.get(&key(target, &sample.text)).map(Option::as_ref))
    }

    /// An instruction as MIR. If it is a branch, it leads to `block`.
    fn write(&self, target: &Target, inst: &Inst, sample: &ParsedInst, block: Option<usize>) -> Option<MirInst> {
        let form = self.form(target, sample)??;
        let mut names = opcode::names(target, inst, &form.opcode).into_iter();
        let pseudo = names.find(|name| self.pseudos.get(name).is_none_or(Option::is_some))?;
        let mut operands = block.map_or_else(|| form.operands(sample), |block| vec![format!("%bb.{block}")]);
        opcode::adapt(target, inst, &mut operands);
        let mut implicit = opcode::implicit(inst);
        for needed in self.pseudos.get(&pseudo).into_iter().flatten().flatten() {
            implicit.extend((!implicit.contains(needed)).then(|| needed.clone()));
        }

        let (results, sources) = operands.split_at_checked(opcode::results(inst))?;
        let tied = results.first().filter(|_| opcode::preserves(inst)).map(|old| format!("implicit {old}(tied-def 0)"));
        let sources = Vec::from_iter(sources.iter().chain(&implicit).chain(&tied).map(String::as_str));
        let mut text = if results.is_empty() { String::new() } else { results.join(", ") + " = " };
        text += format!("{pseudo} {}", sources.join(", ")).trim_end();
        let memory = opcode::memory(inst);
        if !memory.is_empty() {
            _ = write!(text, " :: {}", memory.join(", "));
        }
        Some(MirInst { pseudo, implicit, text })
    }
}

/// The first line of each block. Nothing may branch to the entry block, so that may be empty.
fn block_starts(listing: &Listing) -> Vec<usize> {
    let labels = listing.labels();
    let follows_end = |at: usize| at > 0 && ends_block(&listing.lines[at - 1]);
    [0].into_iter().chain((0..listing.lines.len()).filter(|&at| labels.contains(&at) || follows_end(at))).collect()
}
