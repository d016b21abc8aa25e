//! What makes a program a kernel that can be launched: its descriptor, its set-up and its arguments.
//!
//! `templates.txt` describes the registers and the memory.

use super::templates::SINKS;
use decoder::asm;
use decoder::{Descriptor, Feature, Inst, Reg, RegSet, Regs, Target, Traits, Unit};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sim::run::{Argument, Dispatch};

const ITEM_BYTES: u32 = 64;
const MOST_ITEMS: u32 = 128;
const ARGUMENT_WORDS: usize = 14;
/// With the registers that stand for slots in the code that shows what a spill means.
const VGPRS: u32 = SINKS.end + 16;
const AGPRS: u32 = 32;
const SGPRS: u32 = 56;

/// The sizes in which the descriptors of generated kernels differ.
#[derive(Clone, Copy)]
pub(super) struct Segments {
    pub lds_bytes: u32,
    pub argument_bytes: u32,
}

/// Those of a random kernel. In LDS, after the work-items' own bytes, each has a word that copies go to.
pub(super) const SEGMENTS: Segments =
    Segments { lds_bytes: MOST_ITEMS * (ITEM_BYTES + 4), argument_bytes: 8 + 4 * ARGUMENT_WORDS as u32 };

/// What all kernels of a target share.
#[derive(Debug)]
pub(super) struct Harness {
    pub descriptor: Descriptor,
    pub set_up: Vec<Inst>,
    pub results: Vec<Inst>,
    buffer: Vec<u8>,
    /// What follows the buffer's address in the arguments: the rest of its resource, and data.
    words: Vec<u8>,
}

/// The lines before a kernel's code.
pub(super) fn head(target: &Target) -> String {
    format!("\t.amdgcn_target \"amdgcn-amd-amdhsa--{target}\"\n\t.globl k\n\t.p2align 8\n\t.type k,@function\nk:\n")
}

fn directives(target: &Target, segments: Segments) -> Vec<(&'static str, u64)> {
    let (is_unified, has_scratch) = (target.has(Feature::UnifiedAgprs), target.has(Feature::ArchitectedScratch));
    let fields = [
        Some(("next_free_vgpr", VGPRS + if is_unified { AGPRS } else { 0 })),
        Some(("next_free_sgpr", SGPRS)),
        is_unified.then_some(("accum_offset", VGPRS)),
        Some(("user_sgpr_kernarg_segment_ptr", 1)),
        Some(("kernarg_size", segments.argument_bytes)),
        Some(("group_segment_fixed_size", segments.lds_bytes)),
        has_scratch.then_some(("private_segment_fixed_size", 16)),
        has_scratch.then_some(("enable_private_segment", 1)),
        (target.has(Feature::Wave32)).then_some(("wavefront_size32", u32::from(!target.is_wave64()))),
    ];
    fields.into_iter().flatten().map(|(name, value)| (name, value.into())).collect()
}

/// The lines after it.
pub(super) fn tail(target: &Target, segments: Segments) -> String {
    let lines = directives(target, segments).into_iter().map(|(name, value)| format!("\t\t.amdhsa_{name} {value}\n"));
    format!("\t.rodata\n\t.p2align 6\n\t.amdhsa_kernel k\n{}\t.end_amdhsa_kernel\n", String::from_iter(lines))
}

pub(super) fn descriptor(target: &Target, segments: Segments) -> Descriptor {
    Descriptor::from_directives(target, &directives(target, segments)).expect("it suits every target")
}

/// The last word of a resource for plain bytes, with a range check by bytes.
pub(super) fn raw_format(target: &Target) -> u32 {
    match () {
        _ if target.has(Feature::WideBuffers) => 0,
        _ if target.has(Feature::OobSelect) => 0x3101_4fac,
        _ => 0x0002_7fac,
    }
}

pub(super) fn options(target: &Target) -> asm::Options {
    asm::Options { target: Some(*target), wave64: target.is_wave64(), takes_pseudos: true, ..Default::default() }
}

impl Harness {
    pub fn new(target: &Target, set_up: Vec<Inst>, results: Vec<Inst>) -> Harness {
        let descriptor = descriptor(target, SEGMENTS);
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        // Small floats, which stay finite for a while.
        let mut data = || rng.random_range(-2.0..2.0_f32).to_bits();
        let word = |at: u32| if at.is_multiple_of(ITEM_BYTES) { at } else { data() };
        let buffer = (0..MOST_ITEMS * ITEM_BYTES).step_by(4).map(word).flat_map(u32::to_le_bytes).collect();
        let words = [MOST_ITEMS * ITEM_BYTES, raw_format(target)].into_iter().chain(std::iter::repeat_with(data));
        let words = words.take(ARGUMENT_WORDS).flat_map(u32::to_le_bytes).collect();
        Harness { descriptor, set_up, results, buffer, words }
    }

    /// Those instructions of the set-up that `code` depends on.
    pub fn set_up_for<'a>(&'a self, code: impl Iterator<Item = &'a Inst>) -> Vec<Inst> {
        let (mut read, mut reads_lds) = (RegSet::default(), false);
        // What branches test.
        [Regs::VCC, Regs::one(Reg::SCC)].into_iter().for_each(|regs| read.insert(regs));
        for inst in code.chain(&self.results) {
            // A write under EXEC, or of half a register, keeps the rest.
            inst.accesses().iter().for_each(|access| read.insert(access.regs()));
            reads_lds |= matches!(inst.unit(), Unit::Ds | Unit::Flat) && inst.is(Traits::LOAD);
        }
        let is_needed = |inst: &&Inst| {
            let is_needed = inst.results().next().map_or(reads_lds, |result| read.overlaps(result.regs()));
            inst.sources().filter(|_| is_needed).for_each(|source| read.insert(source.regs()));
            is_needed
        };
        let mut needed: Vec<Inst> = self.set_up.iter().rev().filter(is_needed).copied().collect();
        needed.reverse();
        needed
    }

    pub fn dispatch(&self, items: u32) -> Dispatch<'_> {
        let arguments = vec![Argument::Buffer(&self.buffer), Argument::Value(self.words.clone(), None)];
        Dispatch { grid: [items, 1, 1], workgroup: [items, 1, 1], lds_bytes: 0, arguments }
    }
}
