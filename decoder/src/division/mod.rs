//! Divides an executable section into functions, in the same way for text and for code objects.
//!
//! The file declares some functions, by descriptors and typed symbols. All other code becomes functions too:
//!
//! - A declared function ends at its stated size, or else before the next one.
//! - Code of unknown size is cut at each exported label, and wherever no path can lead from one side to the other.
//! - Code that a function runs on into is part of that function, whatever its size says.
//!
//! What stays inside a function though no path reaches it is left to the analysis of control flow.

use crate::Descriptor;
use crate::module::{Abi, Section};
use crate::{Feature, Function, Inst, Kind, Module, Regs, Role, Target};
use std::ops::Range;

/// A function that a descriptor or a typed symbol declares.
pub(crate) struct Declared {
    pub name: String,
    pub start: u64,
    /// Where its stated size ends.
    pub end: Option<u64>,
    /// The modes of a kernel or shader that the file describes as one.
    pub modes: Option<Target>,
    pub descriptor: Option<Descriptor>,
    pub is_exported: bool,
}

/// A symbol in code that is no data object.
pub(crate) struct Label<'a> {
    pub name: &'a str,
    pub address: u64,
    pub is_exported: bool,
}

/// What a file says of its executable sections. Every list is sorted by address, and no ranges in one overlap.
pub(crate) struct Layout<'a> {
    pub abi: Abi,
    /// The target of functions that state no modes.
    pub target: Target,
    pub sections: &'a [Section],
    pub declared: Vec<Declared>,
    pub labels: Vec<Label<'a>>,
    /// Data objects and kernel headers, which no function ends in.
    pub objects: &'a [Range<u64>],
    /// Those and all other known data, at which no function starts.
    pub data: &'a [Range<u64>],
}

/// A stretch of code on its way to being a function.
struct Piece<'a> {
    range: Range<u64>,
    declared: Option<&'a Declared>,
}

impl Layout<'_> {
    /// Every function, by address.
    pub fn functions(&self) -> Vec<Function> {
        let pieces =
            self.sections.iter().flat_map(|section| self.pieces(section).into_iter().map(move |it| (section, it)));
        let pieces: Vec<_> = pieces.collect();
        let has_kernels = self.declared.iter().any(|declared| declared.modes.is_some());
        let function = |(number, (section, Piece { range, declared })): (usize, &(&Section, Piece))| {
            let target = declared.and_then(|declared| declared.modes).unwrap_or(self.target);
            let ending = || Ending::of(section, range, &target);
            let is_entry = match declared {
                Some(Declared { modes: Some(_), .. }) => true,
                Some(declared) if self.abi == Abi::Mesa || self.abi == Abi::Unspecified && !has_kernels => {
                    ending().is_shader(declared.is_exported)
                }
                None if !has_kernels => ending().is_bare_kernel(number == 0),
                _ => false,
            };
            let name = match declared {
                Some(declared) => declared.name.clone(),
                None => self.name(section, range, is_entry && number == 0, pieces.len() == 1),
            };
            Function { name, range: range.clone(), is_entry, target, descriptor: declared.and_then(|it| it.descriptor) }
        };
        pieces.iter().enumerate().map(function).collect()
    }

    fn pieces(&self, section: &Section) -> Vec<Piece<'_>> {
        let end = section.address + section.bytes.len() as u64;
        let declared = within(&self.declared, |declared| declared.start, &(section.address..end));
        let mut pieces = Vec::new();
        let first_start = declared.first().map_or(end, |first| first.start);
        self.add_undeclared(section, section.address..first_start, &mut pieces);
        for (index, function) in declared.iter().enumerate() {
            let limit = declared.get(index + 1).map_or(end, |next| next.start);
            let covered = match function.end {
                Some(end) => end.min(limit),
                None => self.end_before_objects(section, function.start..limit),
            };
            let piece = Piece { range: function.start..covered, declared: Some(function) };
            match function.end {
                Some(_) => pieces.push(piece),
                None => self.add_cut(section, piece, &mut pieces),
            }
            self.add_undeclared(section, covered..limit, &mut pieces);
        }
        pieces
    }

    /// Adds the code in a part of the section that no declared function covers.
    fn add_undeclared<'p>(&self, section: &Section, gap: Range<u64>, pieces: &mut Vec<Piece<'p>>) {
        let opens_bare_file = self.declared.is_empty() && gap.start == section.address;
        let first_code = self.first_code(section, gap.clone());
        let start = match first_code {
            // A bare list is code from its first word on, even if that is unknown. Nops that open a section are its own.
            _ if opens_bare_file && overlapping(self.objects, &(gap.start..gap.start + 1)).is_empty() => gap.start,
            Some(code) if gap.start == section.address && overlapping(self.data, &(gap.start..code)).is_empty() => {
                gap.start
            }
            Some(code) => code,
            None => return,
        };
        let mut piece = Piece { range: start..self.end_before_objects(section, start..gap.end), declared: None };
        if overlapping(self.data, &(gap.start..start)).is_empty()
            && let Some(before) = pieces.pop_if(|before| self.runs_on(section, &before.range))
        {
            piece = Piece { range: before.range.start..piece.range.end, ..before };
        }
        if !piece.range.is_empty() {
            self.add_cut(section, piece, pieces);
        }
    }

    /// Adds code of unknown size, as several functions if it is several.
    fn add_cut<'p>(&self, section: &Section, mut piece: Piece<'p>, pieces: &mut Vec<Piece<'p>>) {
        for cut in self.cuts(section, &piece) {
            let end = self.end_before_objects(section, piece.range.start..cut);
            pieces.push(Piece { range: piece.range.start..end, declared: piece.declared.take() });
            piece.range.start = cut;
        }
        pieces.push(piece);
    }

    /// The addresses inside a piece at which another function starts.
    fn cuts(&self, section: &Section, piece: &Piece) -> Vec<u64> {
        let target = piece.declared.and_then(|declared| declared.modes).unwrap_or(self.target);
        let has_prologue =
            piece.declared.and_then(|it| it.descriptor).is_some_and(|it| !it.preloaded_words().is_empty());
        // Each cut, and whether it is at an exported label, which holds though calls cross it.
        let mut cuts: Vec<(u64, bool)> = Vec::new();
        // The furthest address that the code so far branches to, and that it calls.
        let mut reach = piece.range.start + if has_prologue { Descriptor::PRELOAD_PROLOGUE_BYTES } else { 0 };
        let mut furthest_callee = 0;
        let (mut has_computed_jump, mut has_call) = (false, false);
        // The address of the instruction before, padding apart, if execution doesn't pass it.
        let mut last_ending = None;
        // Where the code after the last ending starts, until it proves to be more than waits, nops and an `s_endpgm`.
        let mut candidate = None;
        let mut next_exit = (0, None);
        for (address, inst) in self.instructions(section, piece.range.clone(), &target) {
            let labels = within(&self.labels, |label| label.address, &(address..address + 1));
            let is_filler = inst.is_some_and(|inst| is_padding_word(inst.words()[0], &target));
            if let Some(ending) = last_ending.take_if(|_| !is_filler || !labels.is_empty()) {
                if next_exit.0 < address {
                    next_exit = self.next_exit(section, address..piece.range.end, &target);
                }
                let is_exported = labels.iter().any(|label| label.is_exported);
                // After a call, only a named kernel is known to be no local subroutine.
                let is_kernel = !labels.is_empty() && piece.declared.is_none() && next_exit.1 == Some(Kind::EndPgm);
                let may_be_entered = furthest_callee > ending || has_computed_jump || has_call && !is_kernel;
                // With no way out, it may be a table of numbers.
                let is_apart = !may_be_entered && next_exit.1.is_some();
                candidate = (reach <= ending && (is_exported || is_apart)).then_some((address, is_exported));
            }
            let Some(inst) = inst else {
                // In a binary, what follows a word that is no instruction may well be data.
                candidate = candidate.filter(|&(_, is_exported)| is_exported);
                cuts.extend(candidate.take());
                continue;
            };
            if let Some(cut) = candidate.take_if(|&mut (_, is_exported)| is_exported || !is_idle(&inst, &target)) {
                cuts.push(cut);
                (has_computed_jump, has_call) = (false, false);
            }
            if let Some(to) = inst.branch_target(address).filter(|to| piece.range.contains(to)) {
                let is_call = inst.kind() == Kind::Call;
                let furthest = if is_call { &mut furthest_callee } else { &mut reach };
                *furthest = to.max(*furthest);
                candidate = candidate.filter(|&(start, _)| to >= start);
                while cuts.pop_if(|&mut (start, is_exported)| to < start && !(is_call && is_exported)).is_some() {}
            }
            match inst.kind() {
                Kind::SwapPc if inst.regs(Role::Dst) == Some(Regs::RETURN_ADDRESS) => has_call = true,
                Kind::SetPc if is_return(&inst) => {}
                Kind::SetPc | Kind::SwapPc | Kind::AddPc | Kind::ForkJoin => has_computed_jump = true,
                _ => {}
            }
            if is_ending(inst.kind()) {
                last_ending = Some(address);
            }
        }
        cuts.into_iter().map(|(address, _)| address).collect()
    }

    /// The address and kind of the first `s_endpgm` or `s_setpc` in a range. It has no kind if the range ends first, or
    /// has a word that is no instruction.
    fn next_exit(&self, section: &Section, range: Range<u64>, target: &Target) -> (u64, Option<Kind>) {
        let mut kinds =
            self.instructions(section, range.clone(), target).map(|(at, inst)| (at, inst.map(|it| it.kind())));
        kinds.find(|(_, kind)| matches!(kind, None | Some(Kind::EndPgm | Kind::SetPc))).unwrap_or((range.end, None))
    }

    /// The instructions of a range, outside known data. A word that is no instruction gives none.
    fn instructions<'s>(
        &'s self,
        section: &'s Section,
        range: Range<u64>,
        target: &'s Target,
    ) -> impl Iterator<Item = (u64, Option<Inst>)> + 's {
        outside(self.data, range).flat_map(move |part| sweep(section.bytes_in(&part), part.start, target))
    }

    /// The first word in a range that is neither padding nor known data.
    fn first_code(&self, section: &Section, range: Range<u64>) -> Option<u64> {
        outside(self.data, range).find_map(|part| first_unpadded(section, &part, &self.target))
    }

    /// Where code of unknown size ends: before the data objects that no code follows.
    fn end_before_objects(&self, section: &Section, range: Range<u64>) -> u64 {
        if overlapping(self.objects, &range).is_empty() {
            return range.end;
        }
        let has_code = |part: &Range<u64>| first_unpadded(section, part, &self.target).is_some();
        outside(self.objects, range.clone()).filter(has_code).last().map_or(range.end, |part| part.end)
    }

    /// Whether execution may pass the end of a range.
    fn runs_on(&self, section: &Section, range: &Range<u64>) -> bool {
        let code = self.instructions(section, range.clone(), &self.target).filter_map(|(_, inst)| inst);
        let last = code.filter(|inst| !is_padding_word(inst.words()[0], &self.target)).last();
        runs_on(last.iter(), &self.target)
    }

    /// The name of code that nothing declares: its first exported label, or else the label at its start.
    fn name(&self, section: &Section, range: &Range<u64>, is_first_kernel: bool, is_alone: bool) -> String {
        let labels = within(&self.labels, |label| label.address, range);
        let local = labels.first().filter(|label| label.address == range.start && !(is_first_kernel && is_alone));
        match labels.iter().find(|label| label.is_exported).or(local) {
            Some(label) => label.name.to_owned(),
            None if is_first_kernel => "kernel".to_owned(),
            None => format!("{}+{:#x}", section.name, range.start - section.address),
        }
    }
}

/// The ways in which some code ends, which tell a kernel from a callable function.
#[derive(Default)]
struct Ending {
    ends_wave: bool,
    has_jump: bool,
    has_return: bool,
    /// Whether it writes the return address, so that a return may be that of a local subroutine.
    sets_return_address: bool,
}

impl Ending {
    fn of(section: &Section, range: &Range<u64>, target: &Target) -> Ending {
        let mut ending = Ending::default();
        for inst in sweep(section.bytes_in(range), range.start, target).filter_map(|(_, inst)| inst) {
            ending.ends_wave |= inst.kind() == Kind::EndPgm;
            ending.has_jump |= inst.kind() == Kind::SetPc;
            ending.has_return |= is_return(&inst);
            ending.sets_return_address |= inst.writes(Regs::RETURN_ADDRESS);
        }
        ending
    }

    /// Where nothing describes the entry points, they are the function symbols that end the wave, and the exported
    /// ones that don't return.
    fn is_shader(&self, is_exported: bool) -> bool {
        self.ends_wave || is_exported && !self.has_jump
    }

    /// Code with no symbol type is a function if it returns. The first code of a file may also be a fragment.
    fn is_bare_kernel(&self, is_first: bool) -> bool {
        let returns = self.has_return && !(self.ends_wave && self.sets_return_address);
        !returns && (self.ends_wave || is_first)
    }
}

/// Whether an instruction is the return of LLVM's calling convention.
pub fn is_return(inst: &Inst) -> bool {
    inst.kind() == Kind::SetPc && inst.regs(Role::Src0) == Some(Regs::RETURN_ADDRESS)
}

/// Whether execution never goes on to the next instruction.
fn is_ending(kind: Kind) -> bool {
    matches!(kind, Kind::EndPgm | Kind::Branch | Kind::SetPc | Kind::AddPc | Kind::Rfe | Kind::RfeRestore)
}

/// How much some bytes look like code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    /// They hold nothing but padding and instructions that are [idle](is_idle).
    Idle,
    /// They hold an `s_endpgm`, or end in a jump.
    Code,
    /// Every word decodes, as it does in many a table of numbers too.
    Decodable,
    /// None of these.
    Data,
}

impl Likeness {
    /// Judges bytes that start on a word.
    pub fn of(bytes: &[u8], target: &Target) -> Likeness {
        if sweep(bytes, 0, target).all(|(_, inst)| inst.is_some_and(|inst| is_idle(&inst, target))) {
            return Likeness::Idle;
        }
        let (mut last, mut all_decode) = (None, true);
        for (_, inst) in sweep(bytes, 0, target) {
            match inst {
                Some(inst) if inst.kind() == Kind::EndPgm => return Likeness::Code,
                Some(inst) if is_padding_word(inst.words()[0], target) => {}
                _ => (last, all_decode) = (inst, all_decode && inst.is_some()),
            }
        }
        match last {
            Some(last) if is_ending(last.kind()) => Likeness::Code,
            _ if all_decode => Likeness::Decodable,
            _ => Likeness::Data,
        }
    }
}

/// Each instruction of `bytes`, which are at `address`. A word that is no instruction gives none, unless it is padding.
fn sweep<'a>(bytes: &'a [u8], address: u64, target: &'a Target) -> impl Iterator<Item = (u64, Option<Inst>)> + 'a {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = bytes.get(at..).filter(|rest| !rest.is_empty())?;
            let (start, inst) = (at, Inst::decode(target, rest).ok());
            at += inst.map_or(4, |inst| inst.size() as usize);
            if inst.is_some() || !is_padding(rest, target) {
                return Some((address + start as u64, inst));
            }
        }
    })
}

fn first_unpadded(section: &Section, range: &Range<u64>, target: &Target) -> Option<u64> {
    let words = section.bytes_in(range).chunks(4).position(|word| !is_padding(word, target))?;
    Some(range.start + 4 * words as u64)
}

/// Whether the first word of `bytes` is padding. Assemblers fill with `s_nop 0` and `s_code_end`, and linkers with zeros.
pub fn is_padding(bytes: &[u8], target: &Target) -> bool {
    is_padding_word(u32::from_le_bytes(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0))), target)
}

fn is_padding_word(word: u32, target: &Target) -> bool {
    const S_NOP_0: u32 = 0xbf80_0000;
    const S_CODE_END: u32 = 0xbf9f_0000;
    word == 0 || word == S_NOP_0 || word == S_CODE_END && target.has(Feature::CodeEnd)
}

/// Whether an instruction can be at neither end of a fault, so that code of nothing else needs no check.
pub fn is_idle(inst: &Inst, target: &Target) -> bool {
    is_padding_word(inst.words()[0], target)
        || matches!(inst.kind(), Kind::Nop | Kind::Wait(_) | Kind::WaitAlu | Kind::EndPgm | Kind::Branch)
}

/// Whether execution may pass the end of some code.
pub fn runs_on<'a>(code: impl DoubleEndedIterator<Item = &'a Inst>, target: &Target) -> bool {
    let last = code.rev().find(|inst| !is_padding_word(inst.words()[0], target));
    // Compiled code may end in a call that never returns, or in a trap.
    last.is_none_or(|inst| !is_ending(inst.kind()) && !matches!(inst.kind(), Kind::SwapPc | Kind::Call | Kind::Trap))
}

/// Whether the code before a function of `module`, by its index, runs on into it.
pub fn is_run_into(module: &Module, function: usize) -> bool {
    let start = module.functions[function].range.start;
    module.functions[..function].last().filter(|before| before.range.end == start).is_some_and(|before| {
        let Range { start: address, end } = before.range;
        let bytes = module.bytes_from(address).and_then(|bytes| bytes.get(..(end - address) as usize));
        let code: Vec<Inst> = sweep(bytes.unwrap_or_default(), address, &before.target).filter_map(|it| it.1).collect();
        runs_on(code.iter(), &before.target)
    })
}

/// The items of a sorted list whose address is in `range`.
fn within<'l, T>(sorted: &'l [T], address: impl Fn(&T) -> u64, range: &Range<u64>) -> &'l [T] {
    let from = &sorted[sorted.partition_point(|item| address(item) < range.start)..];
    &from[..from.partition_point(|item| address(item) < range.end)]
}

/// Those of some sorted, disjoint ranges that share a byte with `range`.
pub fn overlapping<'r>(sorted: &'r [Range<u64>], range: &Range<u64>) -> &'r [Range<u64>] {
    let from = &sorted[sorted.partition_point(|other| other.end <= range.start)..];
    &from[..from.partition_point(|other| other.start < range.end)]
}

/// The parts of `range` that none of some sorted, disjoint ranges covers. Each starts on a word.
pub fn outside(sorted: &[Range<u64>], range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let mut next = range.start;
    let holes = overlapping(sorted, &range).iter().cloned().chain(std::iter::once(range.end..range.end));
    let parts = holes.map(move |hole| std::mem::replace(&mut next, hole.end).next_multiple_of(4)..hole.start);
    parts.filter(|part| part.start < part.end)
}

/// Sorts ranges, and joins those that touch.
pub fn merged(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|later, kept| {
        let touches = later.start <= kept.end;
        if touches {
            kept.end = kept.end.max(later.end);
        }
        touches
    });
    ranges
}
