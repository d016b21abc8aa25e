//! Makes a module of a listing. Where a line shows its encoding that is the code, and the text only has to bear it out.

use super::data::Kernels;
use super::dump::{self, Dump, KERNEL_ALIGNMENT, MOST_ZEROS, Placed, Row, Run};
use super::inferred::{Described, shows_wave32};
use super::{mesa, relocations};
use crate::asm::{AsmError, Cause, Options, target_id};
use crate::division::{Declared, Label, Layout, end_before_padding};
use crate::module::{Abi, Section};
use crate::object::is_cpp_function;
use crate::pc_relative::Addend;
use crate::{Feature, Function, Inst, Module, Regs, Target, Unit, WaveSize, WorkgroupSize};
use std::collections::BTreeMap;

/// The target is taken to be wrong if the text contradicts the encoding in this many lines, and in a tenth of all.
const LEAST_CONTRADICTIONS: usize = 3;

/// The code of a listing.
pub(crate) struct Dumped {
    /// It has no descriptors, since a listing can't be launched, and those that it shows may lack some bits.
    pub module: Module,
    pub described: Described,
    /// The address and the line of each instruction, by address.
    lines: Vec<(u64, u32)>,
}

impl Dumped {
    /// The line of the instruction at `address`.
    pub fn line(&self, address: u64) -> Option<u32> {
        let index = self.lines.binary_search_by_key(&address, |&(address, _)| address).ok()?;
        Some(self.lines[index].1)
    }
}

/// The instruction that `text` is, in the target's wave size or else in wave64, and whether that took wave64.
fn parse(target: &Target, text: &str) -> Result<(Inst, bool), String> {
    let in_wave64 = || Inst::parse(&target.with_wave(WaveSize::Wave64).ok()?, text).ok();
    let own = Inst::parse(target, text).map(|inst| (inst, false));
    own.or_else(|error| in_wave64().map(|inst| (inst, true)).ok_or(error.cause))
}

/// Whether a line names a lane mask of 64 bits, or sets both halves of EXEC, on a chip whose waves may have 32 lanes.
fn shows_wave64(target: &Target, row: &Row) -> bool {
    let sets_exec = |inst: Inst| inst.unit() == Unit::Salu && inst.results().any(|result| result.regs() == Regs::EXEC);
    target.has(Feature::Wave32)
        && ["vcc", "s[", "exec"].iter().any(|mask| row.text.contains(mask))
        && parse(target, row.text).is_ok_and(|(inst, is_wave64)| is_wave64 || sets_exec(inst))
}

/// Whether the text of a line is that of another instruction than its encoding is on `target`.
fn is_contradicted(target: &Target, row: &Row) -> bool {
    match Inst::decode(target, &row.bytes) {
        _ if !row.text.split(' ').next().is_some_and(|word| word.contains('_')) => false,
        Ok(inst) if row.text.starts_with(inst.mnemonic()) => false,
        Ok(inst) => !parse(target, row.text).is_ok_and(|(other, _)| other.same_opcode(&inst)),
        Err(_) => true,
    }
}

/// The bytes of a line that shows none. `size` is the distance to the next line.
fn encode(target: &Target, text: &str, size: Option<u64>) -> Result<Vec<u8>, Cause> {
    if let Some(word) = text.strip_prefix(".long 0x").and_then(|digits| u32::from_str_radix(digits, 16).ok()) {
        return Ok(word.to_le_bytes().into());
    }
    let (mut inst, _) = parse(target, text).map_err(Cause::Instruction)?;
    // A linker fills in literals, which older disassemblers print as if they were inline constants.
    if size == Some(8) && inst.size() == 4 && Addend::of(&inst).is_some() {
        let as_literal = text.rsplit_once(' ').map(|(head, value)| format!("{head} lit({value})"));
        inst = as_literal.and_then(|text| Inst::parse(target, &text).ok()).unwrap_or(inst);
    }
    Ok(inst.words().iter().flat_map(|word| word.to_le_bytes()).collect())
}

impl Dump<'_> {
    /// Its code, divided into functions as that of a stripped code object is.
    ///
    /// # Errors
    /// If `options` give no target or the wrong one, or the lines don't fit together.
    pub fn module(mut self, options: &Options) -> Result<Dumped, AsmError> {
        self.runs = std::mem::take(&mut self.runs).into_iter().flat_map(split_at_gaps).collect();
        let first_line = self.runs.first().map_or(1, |run| run.rows[0].line);
        let refusal = |cause| dump::error(self.source, first_line, cause);
        let mut target = self.target(options.target, first_line)?.ok_or_else(|| refusal(Cause::ListingNeedsTarget))?;
        if options.wave64 {
            target = target.with_wave(WaveSize::Wave64).map_err(|cause| refusal(cause.into()))?;
        }
        self.check(&target)?;
        let mut placed = self.place(&target)?;
        let unresolved = relocations::apply(&mut placed, &target);
        placed.sort_by_key(|it| it.section.address);

        let lines = placed.iter().flat_map(|it| it.run.rows.iter().map(|row| (it.address_of(row), row.line))).collect();
        let sections = Vec::from_iter(placed.iter().map(|it| it.section.clone()));
        let kernels = Vec::from_iter(self.data.iter().map(|data| data.kernels(&target)));
        let functions = functions(&placed, &sections, &kernels, target, self.is_spelt_for_wave);
        let mut module = Module { unresolved, ..Module::of_sections(target, sections, functions) };
        module.give_workgroup_size(options.workgroup);
        let is_kernel = |function: &Function| {
            let (start, home) = (function.range.start, home_of(&placed, function));
            !home.run.is_graphics && start.wrapping_sub(home.shift).is_multiple_of(KERNEL_ALIGNMENT)
        };
        let described = Described::new(module.clone(), self.is_spelt_for_wave, is_kernel);
        module.functions.iter_mut().for_each(|function| function.descriptor = None);
        Ok(Dumped { module, described, lines })
    }

    /// The target that the listing names, with the features that it leaves open taken from `wanted`.
    fn target(&self, wanted: Option<Target>, first_line: u32) -> Result<Option<Target>, AsmError> {
        let in_metadata = self.data.iter().filter_map(|data| Some((first_line, data.target_id()?)));
        let mut ids = self.target_ids.iter().map(|&(line, id)| (line, id.to_owned())).chain(in_metadata);
        ids.try_fold(wanted, |known, (line, id)| {
            let refusal = |cause| dump::error(self.source, line, cause);
            let (named, _) = target_id::parse(&id).map_err(refusal)?;
            let known = known.unwrap_or(named);
            if named.processor != known.processor {
                let (named, known) = (named.processor.name, known.processor.name);
                let why = format!("this code is for {named}, not {known}; check --target, and list one target's files");
                return Err(refusal(Cause::Listing(why)));
            }
            target_id::merge(named, known).map(Some).map_err(|cause| refusal(cause.into()))
        })
    }

    /// Refuses encodings that are another chip's, and branches that have lost their targets.
    fn check(&self, target: &Target) -> Result<(), AsmError> {
        let refusal = |line, why| Err(dump::error(self.source, line, Cause::Listing(why)));
        let encoded = || self.runs.iter().flat_map(|run| &run.rows).filter(|row| !row.bytes.is_empty());
        let wrong = Vec::from_iter(encoded().filter(|row| is_contradicted(target, row)));
        if wrong.len() >= LEAST_CONTRADICTIONS.max(encoded().count() / 10) {
            let (name, more) = (target.processor.name, wrong.len() - 1);
            let why = format!("on {name} this encoding and {more} more are other instructions; check --target");
            return refusal(wrong[0].line, why);
        }
        match self.runs.iter().find_map(|run| mesa::stray_branch(run, target)) {
            Some(line) => refusal(line, "this branch's encoding does not lead to its label; is a line missing?".into()),
            None => Ok(()),
        }
    }

    /// Gives each run its section: at its own address, unless an earlier one is in the way.
    fn place(&self, target: &Target) -> Result<Vec<Placed<'_>>, AsmError> {
        let (mut placed, mut ends) = (Vec::new(), BTreeMap::<u64, u64>::new());
        for run in &self.runs {
            let (start, bytes) = (run.rows[0].address, self.bytes(run, target)?);
            let is_taken = ends.range(..=start + bytes.len() as u64).next_back().is_some_and(|(_, &end)| end >= start);
            let free = ends.last_key_value().map_or(0, |(_, end)| (end + 1).next_multiple_of(KERNEL_ALIGNMENT));
            let address = if is_taken { free + start % KERNEL_ALIGNMENT } else { start };
            ends.insert(address, address + bytes.len() as u64);
            let name = run.section.unwrap_or(".text").to_owned();
            placed.push(Placed { run, shift: address.wrapping_sub(start), section: Section { name, address, bytes } });
        }
        Ok(placed)
    }

    fn bytes(&self, run: &Run, target: &Target) -> Result<Vec<u8>, AsmError> {
        let (start, mut bytes) = (run.rows[0].address, Vec::new());
        for (index, row) in run.rows.iter().enumerate() {
            let (end, refusal) = (start + bytes.len() as u64, |cause| dump::error(self.source, row.line, cause));
            if row.address < end || row.address > end && !row.follows_zeros {
                let why = format!("the line before this one ends at {end:#x}; is a line missing, or --target wrong?");
                return Err(refusal(Cause::Listing(why)));
            }
            bytes.resize((row.address - start) as usize, 0);
            let size = run.rows.get(index + 1).and_then(|next| next.address.checked_sub(row.address));
            match &row.bytes[..] {
                [] => bytes.extend(encode(target, row.text, size).map_err(refusal)?),
                shown => bytes.extend(shown),
            }
        }
        Ok(bytes)
    }
}

/// The run that holds a function.
fn home_of<'a, 'b>(placed: &'a [Placed<'b>], function: &Function) -> &'a Placed<'b> {
    &placed[placed.partition_point(|it| it.section.address <= function.range.start) - 1]
}

/// The functions of the runs, which are in the order of `sections`. `kernels` are by [`Run::file`].
fn functions(
    placed: &[Placed],
    sections: &[Section],
    kernels: &[Kernels],
    target: Target,
    is_spelt_for_wave: bool,
) -> Vec<Function> {
    let (mut labels, mut declared) = (Vec::new(), Vec::new());
    for it in placed {
        for (index, name, row) in it.run.symbols.iter().filter_map(|&(at, name)| Some((at, name, it.run.rows.get(at)?)))
        {
            let address = it.address_of(row);
            let is_exported = index == 0 || address.is_multiple_of(KERNEL_ALIGNMENT);
            labels.push(Label { name, address, is_exported, is_cpp_function: is_cpp_function(name) });
            let own = kernels.get(it.run.file).filter(|_| !(it.run.is_excerpt && index == 0));
            declared.extend(own.and_then(|own| own.descriptor(name, row.address)).map(|descriptor| Declared {
                name: name.to_owned(),
                start: address,
                end: None,
                modes: Some(target.with_modes(descriptor.modes())),
                descriptor: Some(descriptor),
                is_exported: true,
                is_callable: false,
            }));
        }
    }
    declared.dedup_by_key(|kernel| kernel.start);
    let names = BTreeMap::from_iter(labels.iter().rev().map(|label| (label.address, label.name)));
    // A callable function runs in the modes of the kernels that call it.
    let stated = declared.first().and_then(|kernel| kernel.modes);
    let target = stated.unwrap_or(target);
    let shows_wave64 = |rows: &[Row]| rows.iter().any(|row| shows_wave64(&target, row));
    let is_wave64_usual = is_spelt_for_wave || placed.iter().any(|it| shows_wave64(&it.run.rows));
    let settle = |function: Function| {
        let (start, home) = (function.range.start, home_of(placed, &function));
        let end = end_before_padding(&home.section, &function.range, &target);
        let [first, after] = [start, end].map(|at| home.run.rows.partition_point(|row| home.address_of(row) < at));
        let rows = &home.run.rows[first..after];
        let is_wave64 = stated.is_none()
            && is_wave64_usual
            && (shows_wave64(rows) || !rows.iter().any(|row| shows_wave32(row.text, is_spelt_for_wave)));
        let name = names.get(&start).map_or(function.name, |&name| name.to_owned());
        let in_metadata = kernels.get(home.run.file).and_then(|own| own.workgroup(&name));
        let in_log = home.run.workgroup.map(WorkgroupSize::Exactly).filter(|size| size.is_possible());
        Function {
            name,
            range: start..end,
            is_entry: function.is_entry && !(home.run.is_excerpt && first == 0),
            target: target.with_wave(WaveSize::Wave64).ok().filter(|_| is_wave64).unwrap_or(function.target),
            workgroup: in_metadata.or(in_log).filter(|_| function.is_entry).unwrap_or_default(),
            ..function
        }
    };
    let layout = Layout { abi: Abi::Unspecified, target, sections, declared, labels, objects: &[], data: &[] };
    layout.functions().into_iter().map(settle).collect()
}

/// The parts of a run between its long gaps. None is empty.
fn split_at_gaps(mut run: Run<'_>) -> Vec<Run<'_>> {
    let mut parts = Vec::new();
    let is_gap =
        |[before, row]: &[Row; 2]| row.follows_zeros && row.address.saturating_sub(before.address) > MOST_ZEROS;
    while let Some(cut) = run.rows.array_windows().rposition(is_gap).map(|before| before + 1) {
        let rows = run.rows.split_off(cut);
        let symbols = run.symbols.split_off(run.symbols.partition_point(|&(row, _)| row < cut));
        let relocations = run.relocations.split_off(run.relocations.partition_point(|it| it.address < rows[0].address));
        let symbols = symbols.into_iter().map(|(row, name)| (row - cut, name)).collect();
        parts.push(Run { rows, symbols, relocations, blocks: Vec::new(), is_excerpt: false, ..run });
    }
    parts.extend((!run.rows.is_empty()).then_some(run));
    parts.reverse();
    parts
}
