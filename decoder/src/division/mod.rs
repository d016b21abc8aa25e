//! Divides an executable section into functions, in the same way for text and for code objects.
//!
//! The file declares some functions, by descriptors and typed symbols. All other code becomes functions too:
//!
//! - A declared function ends at its stated size, or else before the next one.
//! - Code of unknown size is cut at each label of a function, and wherever no path can lead from one side to the other.
//! - Code that a function runs on into is part of that function, whatever its size says.
//!
//! What stays inside a function though no path reaches it is left to the analysis of control flow.

mod bytes;
mod ending;
mod ranges;

pub use bytes::{Likeness, is_idle, is_padding, is_return, runs_on};
pub(crate) use bytes::{end_before_padding, is_whole_code};
pub use ranges::{merged, outside, overlapping};

use crate::module::{Abi, Section};
use crate::pc_relative::{Addend, PcTracker, Usage, nearest_address};
use crate::{Descriptor, Function, Inst, Kind, Module, Target};
use bytes::{FallThrough, first_unpadded, is_abort, is_call, is_padding_word, sweep};
use ending::Ending;
use hashbrown::HashSet;
use ranges::within;
use std::cell::LazyCell;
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
    /// Whether the metadata lists it as a function that other code enters.
    pub is_callable: bool,
}

/// A symbol in code that is no data object.
pub(crate) struct Label<'a> {
    pub name: &'a str,
    pub address: u64,
    pub is_exported: bool,
    /// Whether its name is the mangled one of a C++ function.
    pub is_cpp_function: bool,
}

impl Label<'_> {
    /// Whether it is known to be no mere place inside a function.
    fn names_function(&self) -> bool {
        self.is_exported || self.is_cpp_function
    }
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
        // PAL's metadata names one shader of each stage, however many the file has.
        let has_unlisted_shaders =
            matches!(self.abi, Abi::Mesa | Abi::Pal) || self.abi == Abi::Unspecified && !has_kernels;
        let referenced = LazyCell::new(|| self.referenced_addresses());
        let function = |(number, (section, Piece { range, declared })): (usize, &(&Section, Piece))| {
            let target = declared.and_then(|declared| declared.modes).unwrap_or(self.target);
            let ending = || Ending::of(section, range, &target);
            let is_entry = match declared {
                Some(Declared { modes: Some(_), .. }) => true,
                Some(declared) if has_unlisted_shaders => {
                    !declared.is_callable && ending().is_shader(declared.is_exported)
                }
                None if !has_kernels => match self.labels_at(range.start) {
                    [] => ending().is_bare_kernel(number == 0),
                    labels => {
                        let is_cpp_function = labels.iter().any(|label| label.is_cpp_function);
                        ending().is_labelled_kernel(number == 0, is_cpp_function, || referenced.contains(&range.start))
                    }
                },
                _ => false,
            };
            let name = match declared {
                Some(declared) => declared.name.clone(),
                None => self.name(section, range, is_entry && number == 0, pieces.len() == 1),
            };
            let descriptor = declared.and_then(|it| it.descriptor);
            Function { name, range: range.clone(), is_entry, target, descriptor, workgroup: Default::default() }
        };
        pieces.iter().enumerate().map(function).collect()
    }

    fn labels_at(&self, address: u64) -> &[Label<'_>] {
        within(self.labels.as_slice(), |label| label.address, &(address..address + 1))
    }

    /// The addresses that code calls, or computes from the PC as it does for a call.
    fn referenced_addresses(&self) -> HashSet<u64> {
        let mut referenced = HashSet::new();
        for section in self.sections {
            let mut tracker = PcTracker::default();
            let whole = section.address..section.address + section.bytes.len() as u64;
            for (address, inst) in self.instructions(section, whole, &self.target) {
                let Some(inst) = inst else { continue };
                referenced.extend(inst.branch_target(address).filter(|_| inst.kind() == Kind::Call));
                if let Some(used) = tracker.step(&inst, address).filter(|used| used.usage == Usage::Offset)
                    && let Some(addend) = Addend::of(&inst).filter(|addend| !addend.is_subtracted)
                {
                    referenced.insert(nearest_address(address, used.pc().wrapping_add(addend.value) as u32));
                }
            }
        }
        referenced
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
        // Each cut, and whether it is at the label of a function, which holds though calls cross it.
        let mut cuts: Vec<(u64, bool)> = Vec::new();
        // The furthest address that the code so far branches to, and that it calls.
        let mut reach = piece.range.start + if has_prologue { Descriptor::PRELOAD_PROLOGUE_BYTES } else { 0 };
        let mut furthest_callee = 0;
        let (mut has_computed_jump, mut has_call) = (false, false);
        // The instruction before, padding apart, and its address, if execution may not pass it.
        let mut last_ending: Option<(u64, Inst)> = None;
        // Where the code after the last ending starts, until it proves to be more than waits, nops and an `s_endpgm`.
        let mut candidate = None;
        let mut next_exit = (0, None);
        for (address, inst) in self.instructions(section, piece.range.clone(), &target) {
            let labels = self.labels_at(address);
            let is_filler = inst.is_some_and(|inst| is_padding_word(inst.words()[0], &target));
            if let Some((ending, last)) = last_ending.take_if(|_| !is_filler || !labels.is_empty())
                && ends_function(&last, labels)
            {
                if next_exit.0 < address {
                    next_exit = self.next_exit(section, address..piece.range.end, &target);
                }
                let is_named = labels.iter().any(Label::names_function);
                // After a call, only a named kernel is known to be no local subroutine.
                let is_kernel = !labels.is_empty()
                    && piece.declared.is_none()
                    && matches!(next_exit.1, Some(Kind::EndPgm | Kind::Trap));
                let may_be_entered = furthest_callee > ending || has_computed_jump || has_call && !is_kernel;
                // With no way out, it may be a table of numbers.
                let is_apart = !may_be_entered && next_exit.1.is_some();
                candidate = (reach <= ending && (is_named || is_apart)).then_some((address, is_named));
            }
            let Some(inst) = inst else {
                // In a binary, what follows a word that is no instruction may well be data.
                candidate = candidate.filter(|&(_, is_named)| is_named);
                cuts.extend(candidate.take());
                continue;
            };
            if let Some(cut) = candidate.take_if(|&mut (_, is_named)| is_named || !is_idle(&inst, &target)) {
                cuts.push(cut);
                (has_computed_jump, has_call) = (false, false);
            }
            if let Some(to) = inst.branch_target(address).filter(|to| piece.range.contains(to)) {
                let is_local_call = inst.kind() == Kind::Call;
                let furthest = if is_local_call { &mut furthest_callee } else { &mut reach };
                *furthest = to.max(*furthest);
                candidate = candidate.filter(|&(start, _)| to >= start);
                while cuts.pop_if(|&mut (start, is_named)| to < start && !(is_local_call && is_named)).is_some() {}
            }
            match inst.kind() {
                Kind::SwapPc if is_call(&inst) => has_call = true,
                Kind::SetPc if is_return(&inst) => {}
                Kind::SetPc | Kind::SwapPc | Kind::AddPc | Kind::ForkJoin => has_computed_jump = true,
                _ => {}
            }
            if FallThrough::of(&inst) != FallThrough::Yes {
                last_ending = Some((address, inst));
            }
        }
        cuts.into_iter().map(|(address, _)| address).collect()
    }

    /// The address and kind of the first `s_endpgm`, `s_setpc` or aborting trap in a range. It has no kind if the range
    /// ends first, or has a word that is no instruction.
    fn next_exit(&self, section: &Section, range: Range<u64>, target: &Target) -> (u64, Option<Kind>) {
        let is_exit = |inst: &Inst| matches!(inst.kind(), Kind::EndPgm | Kind::SetPc) || is_abort(inst);
        let exit =
            self.instructions(section, range.clone(), target).find(|(_, inst)| inst.as_ref().is_none_or(is_exit));
        exit.map_or((range.end, None), |(address, inst)| (address, inst.map(|inst| inst.kind())))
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

/// Whether a function may end in `last`, where the next instruction has `labels`. A cut after a call that does return
/// would hide what is pending across it, so only a C++ name shows that it doesn't.
fn ends_function(last: &Inst, labels: &[Label<'_>]) -> bool {
    match FallThrough::of(last) {
        FallThrough::Never => true,
        FallThrough::OnReturn if is_abort(last) => !labels.is_empty(),
        FallThrough::OnReturn => labels.iter().any(|label| label.is_cpp_function),
        FallThrough::Yes => false,
    }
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
